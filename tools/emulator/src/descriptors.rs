//! The descriptors of images and samplers: as the runtime writes them, and as instructions read them.

use wavelift_amdgpu::isa::Format;
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::ImageShape;

use crate::error::{Checked, FaultKind};
use crate::execute::unsupported;
use crate::semantics::number::low_bits;
use crate::semantics::texel::Texel;
use crate::{Addressing, Sampler};

/// The first bit of a field, and how many it has.
#[derive(Clone, Copy)]
struct Field(u32, u32);

impl Field {
    fn get(self, words: &[u32]) -> u64 {
        let (at, shift) = (self.0 as usize / 32, self.0 % 32);
        let pair = u64::from(words[at]) | u64::from(words.get(at + 1).copied().unwrap_or(0)) << 32;
        pair >> shift & low_bits(self.1)
    }

    fn set(self, words: &mut [u32], value: u64) {
        for bit in 0..self.1 {
            words[(self.0 + bit) as usize / 32] |=
                (value >> bit & 1).wrapping_shl((self.0 + bit) % 32) as u32;
        }
    }
}

const BASE: Field = Field(0, 40);
const SELECTS: Field = Field(96, 12);
const TILING: Field = Field(116, 5);
const TYPE: Field = Field(124, 4);
/// The types count the shapes from here.
const FIRST_IMAGE_TYPE: u64 = 8;

/// The fields that differ between generations.
struct Fields {
    format: Field,
    /// The width, the height and the depth, each less one.
    size: [Field; 3],
    last_level: Field,
    /// Without one, an image that has no depth keeps its pitch there.
    pitch: Option<Field>,
}

fn fields(target: &Target) -> Fields {
    let (height, depth, last_level) = (Field(78, 14), Field(128, 13), Field(112, 4));
    if target.has(Feature::WideImageResources) {
        let size = [Field(62, 16), Field(78, 16), Field(128, 14)];
        Fields { format: Field(49, 8), size, last_level: Field(111, 5), pitch: None }
    } else if target.has(Feature::UnifiedFormats) {
        let format = Field(52, 8 + extra_format_bits(target));
        Fields { format, size: [Field(62, 14), height, depth], last_level, pitch: None }
    } else {
        let size = [Field(64, 14), height, depth];
        Fields { format: Field(52, 10), size, last_level, pitch: Some(Field(141, 16)) }
    }
}

/// With all the packed formats, there are more than 64.
fn extra_format_bits(target: &Target) -> u32 {
    target.has(Feature::AllPackedFormats).into()
}

/// For the format with this code in a typed access.
pub(crate) fn texel(code: u8, selects: u32, target: &Target) -> Checked<Texel> {
    let texel = Format::from_code(code, target).map(|layout| Texel { layout, selects });
    texel.filter(|it| it.is_modelled()).ok_or_else(|| unsupported(format_args!("format {code}")))
}

/// In a buffer's resource, the kind of number comes before the sizes.
pub(crate) fn buffer_texel(resource: u128, target: &Target) -> Checked<Texel> {
    let (selects, field) = ((resource >> 96) as u32 & 0xfff, (resource >> 108) as u8);
    let code = if target.has(Feature::UnifiedFormats) {
        field & low_bits(6 + extra_format_bits(target)) as u8
    } else {
        field >> 3 & 15 | (field & 7) << 4
    };
    texel(code, selects, target)
}

/// An image of one level, whose rows lie one after another.
#[derive(Clone, Copy)]
pub(crate) struct Surface {
    pub(crate) base: u64,
    pub(crate) shape: ImageShape,
    /// The layers of an array of any shape are its depth.
    pub(crate) size: [u32; 3],
    /// In texels.
    pub(crate) pitch: u32,
    pub(crate) texel: Texel,
}

impl Surface {
    /// The most texels across and down, and the most slices or layers.
    pub(crate) fn largest(target: &Target) -> [u32; 3] {
        fields(target).size.map(|field| 1 << field.1)
    }

    pub(crate) fn shape_of(words: &[u32; 8]) -> Checked<ImageShape> {
        let number = TYPE.get(words).checked_sub(FIRST_IMAGE_TYPE);
        number
            .map(|it| ImageShape::ALL[it as usize])
            .ok_or_else(|| FaultKind::Memory.because("the resource is not that of an image"))
    }

    pub(crate) fn decode(words: &[u32; 8], target: &Target) -> Checked<Self> {
        let (shape, fields) = (Self::shape_of(words)?, fields(target));
        if shape == ImageShape::Cube
            || shape.coordinates() > shape.axes() + u8::from(shape.is_layered())
        {
            return Err(unsupported("cubes and multisampled images"));
        } else if fields.last_level.get(words) != 0 || TILING.get(words) != 0 {
            return Err(unsupported("images with tiles or with several levels"));
        }
        let [width, height, depth] = fields.size.map(|it| it.get(words) as u32 + 1);
        let is_deep = shape == ImageShape::Volume || shape.is_layered();
        let pitch = fields
            .pitch
            .map_or(if is_deep { width } else { depth.max(width) }, |it| it.get(words) as u32 + 1);
        let format = fields.format.get(words);
        let code = if fields.pitch.is_some() { format & 15 | format >> 6 << 4 } else { format };
        let code = u8::try_from(code).map_err(|_| unsupported(format_args!("format {code}")))?;
        let texel = texel(code, SELECTS.get(words) as u32, target)?;
        let size = [width, height, if is_deep { depth } else { 1 }];
        Ok(Self { base: BASE.get(words) << 8, shape, size, pitch, texel })
    }

    pub(crate) fn encode(&self, target: &Target) -> [u32; 8] {
        let (mut words, fields) = ([0; 8], fields(target));
        let code = u64::from(self.texel.layout.code(target));
        let [width, height, depth] = self.size.map(|it| u64::from(it - 1));
        let values = [
            (BASE, self.base >> 8),
            (fields.format, if fields.pitch.is_some() { code & 15 | code >> 4 << 6 } else { code }),
            (fields.size[0], width),
            (fields.size[1], height),
            (fields.size[2], depth),
            (SELECTS, self.texel.selects.into()),
            (TYPE, FIRST_IMAGE_TYPE + self.shape as u64),
        ];
        for (field, value) in values.into_iter().chain(fields.pitch.map(|it| (it, width))) {
            field.set(&mut words, value);
        }
        words
    }

    /// A line as a buffer of texels, which is how OpenCL's `image1d_buffer_t` is read.
    pub(crate) fn encode_as_buffer(&self, target: &Target) -> [u32; 8] {
        let code = u32::from(self.texel.layout.code(target));
        let format =
            if target.has(Feature::UnifiedFormats) { code } else { (code & 15) << 3 | code >> 4 };
        let high = (self.base >> 32) as u32 | (self.texel.bytes() as u32) << 16;
        [self.base as u32, high, self.size[0], self.texel.selects | format << 12, 0, 0, 0, 0]
    }
}

const UNNORMALIZED: Field = Field(15, 1);
const LAST_DETAIL: Field = Field(44, 12);
/// For magnifying and for minifying; then that between slices.
const FILTERS: [Field; 2] = [Field(84, 2), Field(86, 2)];
const SLICE_FILTER: Field = Field(88, 2);
const BORDER: Field = Field(126, 2);
const ADDRESSING: [(Addressing, u64); 4] = [
    (Addressing::Repeat, 0),
    (Addressing::Mirror, 1),
    (Addressing::Edge, 2),
    (Addressing::Border, 6),
];

/// What a sampler's descriptor says.
pub(crate) struct Filter {
    pub(crate) addressing: [Addressing; 3],
    pub(crate) normalized: bool,
    pub(crate) linear: bool,
    /// Which channels of the border are 1.
    pub(crate) border: [bool; 4],
}

impl Filter {
    pub(crate) fn decode(words: &[u32; 4]) -> Checked<Self> {
        let mut addressing = [Addressing::Edge; 3];
        for (axis, mode) in (0..).zip(&mut addressing) {
            let code = Field(3 * axis, 3).get(words);
            let known = ADDRESSING.iter().find(|it| it.1 == code);
            *mode =
                known.ok_or_else(|| unsupported(format_args!("clamp mode {code} of a sampler")))?.0;
        }
        let ([magnify, minify], border) = (FILTERS.map(|it| it.get(words)), BORDER.get(words));
        if magnify != minify || magnify > 1 || border == 3 {
            return Err(unsupported(
                "samplers with two filters, an anisotropic one or a table of border colours",
            ));
        }
        let border = [border == 2, border == 2, border == 2, border != 0];
        Ok(Self {
            addressing,
            normalized: UNNORMALIZED.get(words) == 0,
            linear: magnify == 1,
            border,
        })
    }

    pub(crate) fn encode(sampler: &Sampler) -> [u32; 4] {
        let mut words = [0; 4];
        let code = ADDRESSING.iter().find(|it| it.0 == sampler.addressing).map_or(0, |it| it.1);
        (0..3).for_each(|axis| Field(3 * axis, 3).set(&mut words, code));
        FILTERS.iter().for_each(|field| field.set(&mut words, sampler.linear.into()));
        SLICE_FILTER.set(&mut words, 1 + u64::from(sampler.linear));
        UNNORMALIZED.set(&mut words, (!sampler.normalized).into());
        LAST_DETAIL.set(&mut words, u64::MAX);
        words
    }
}

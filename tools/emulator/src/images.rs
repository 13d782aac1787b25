//! Images and samplers as arguments: their spelling, and the objects that the runtime makes of them.

use std::str::FromStr;

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Format, Number};
use wavelift_mir::ImageShape;

use crate::Error;
use crate::descriptors::{Filter, Surface};
use crate::semantics::texel::Texel;

/// Each type of channel: its name, its bits, its kind of number, and HSA's number for it.
const CHANNEL_TYPES: [(&str, u32, Number, u32); 12] = [
    ("f32", 32, Number::Float, 15),
    ("f16", 16, Number::Float, 14),
    ("u8", 8, Number::Uint, 11),
    ("u16", 16, Number::Uint, 12),
    ("u32", 32, Number::Uint, 13),
    ("i8", 8, Number::Sint, 8),
    ("i16", 16, Number::Sint, 9),
    ("i32", 32, Number::Sint, 10),
    ("unorm8", 8, Number::Unorm, 2),
    ("unorm16", 16, Number::Unorm, 3),
    ("snorm8", 8, Number::Snorm, 0),
    ("snorm16", 16, Number::Snorm, 1),
];

/// Each order of channels, with HSA's number for it.
const CHANNEL_ORDERS: [(&str, u32); 3] = [("r", 1), ("rg", 3), ("rgba", 8)];

/// The size of an image and the format of its texels, spelled as in `64x64:rgba:f32`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    size: Vec<u32>,
    format: Format,
    /// HSA's numbers for the type and the order of the channels.
    channels: [u32; 2],
}

impl FromStr for Image {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let wrong = |cause: &str| Error::Launch(cause.into());
        let [size, order, ty] = text.split(':').collect::<Vec<_>>()[..] else {
            return Err(wrong(
                "expected image:SIZE:CHANNELS:TYPE:BUFFER, as in image:8x8:rgba:f32:f32[256]",
            ));
        };
        let size = size
            .split('x')
            .map(|it| it.parse().ok().filter(|&it| it > 0))
            .collect::<Option<Vec<u32>>>();
        let size = size
            .filter(|it| it.len() <= 3)
            .ok_or_else(|| wrong("the size of an image is W, WxH or WxHxD"))?;
        let order = CHANNEL_ORDERS.iter().find(|it| it.0 == order);
        let order = order.ok_or_else(|| wrong("the channels of an image are r, rg or rgba"))?;
        let known =
            CHANNEL_TYPES.iter().find(|it| it.0 == ty).and_then(|&(_, bits, number, code)| {
                Some(Self {
                    size,
                    format: Format::new(order.0.len(), bits, number)?,
                    channels: [code, order.1],
                })
            });
        known.ok_or_else(|| {
            wrong(&format!(
                "`{ty}` is not a type of channel; use {}",
                CHANNEL_TYPES.map(|it| it.0).join(", ")
            ))
        })
    }
}

impl Image {
    /// Reads the three words of an image, and gives what follows them: the spelling of its texels.
    pub fn split(text: &str) -> Result<(Self, &str), Error> {
        let end = text.match_indices(':').nth(2).map_or(0, |it| it.0);
        Ok((text[..end].parse()?, &text[end + 1..]))
    }

    /// The bytes of all its texels.
    pub fn bytes(&self) -> u128 {
        self.size.iter().map(|&it| u128::from(it)).product::<u128>()
            * u128::from(self.format.bytes())
    }

    /// What an argument of OpenCL's type `type_name` points at, for texels at `base`. The sampler
    /// after it makes it one of HIP's texture objects too.
    pub(crate) fn object(
        &self,
        base: u64,
        type_name: &str,
        target: &Target,
    ) -> Result<Vec<u8>, String> {
        let (is_array, is_buffer) = (type_name.contains("_array"), type_name.contains("_buffer"));
        let (shape, size) = match (&self.size[..], is_array) {
            (&[width, layers], true) => (ImageShape::Lines, [width, 1, layers]),
            (&[width, height, layers], true) => (ImageShape::Planes, [width, height, layers]),
            (&[width, height, depth], _) => (ImageShape::Volume, [width, height, depth]),
            (&[width, height], _) => (ImageShape::Plane, [width, height, 1]),
            _ => (ImageShape::Line, [self.size[0], 1, 1]),
        };
        let largest = Surface::largest(target);
        let axes =
            type_name.strip_prefix("image").and_then(|it| it.get(..1)?.parse::<usize>().ok());
        if let Some(wanted) =
            axes.map(|it| it + usize::from(is_array)).filter(|&it| it != self.size.len())
        {
            return Err(format!(
                "is an {type_name}, whose size is {}",
                &"WxHxD"[..(2 * wanted).clamp(2, 6) - 1]
            ));
        } else if !is_buffer && (0..3).any(|axis| size[axis] > largest[axis]) {
            return Err(format!("is larger than the {largest:?} texels that an image can have"));
        }
        let surface =
            Surface { base, shape, size, pitch: size[0], texel: Texel::in_order(self.format) };
        let descriptor =
            if is_buffer { surface.encode_as_buffer(target) } else { surface.encode(target) };
        let words = descriptor.into_iter().chain(self.channels).chain([size[0], 0]);
        Ok(words.flat_map(u32::to_le_bytes).chain(Sampler::default().object()).collect())
    }
}

/// What a sampler makes of a coordinate outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Addressing {
    #[default]
    Edge,
    Border,
    Repeat,
    Mirror,
}

/// How an image is sampled, spelled as in `linear,normalized,repeat`. By default a coordinate counts
/// texels, the nearest one is taken, and the edge goes on for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    pub(crate) linear: bool,
    pub(crate) normalized: bool,
    pub(crate) addressing: Addressing,
}

impl FromStr for Sampler {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.split(',').try_fold(Self::default(), |sampler, word| {
            Ok(match word.trim() {
                "nearest" => Self { linear: false, ..sampler },
                "linear" => Self { linear: true, ..sampler },
                "normalized" => Self { normalized: true, ..sampler },
                "edge" => Self { addressing: Addressing::Edge, ..sampler },
                "border" => Self { addressing: Addressing::Border, ..sampler },
                "repeat" => Self { addressing: Addressing::Repeat, ..sampler },
                "mirror" => Self { addressing: Addressing::Mirror, ..sampler },
                _ => return Err(Error::Launch(format!(
                    "`{word}` is not a word of a sampler; use nearest, linear, normalized, edge, border, repeat or mirror"
                ))),
            })
        })
    }
}

impl Sampler {
    /// What an argument points at: the descriptor, in room for two.
    pub(crate) fn object(&self) -> Vec<u8> {
        Filter::encode(self).into_iter().chain([0; 4]).flat_map(u32::to_le_bytes).collect()
    }
}

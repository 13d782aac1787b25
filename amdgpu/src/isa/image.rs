//! The modifiers of image instructions, and the sizes that they give the operands.
//!
//! The sources are any data, the address, the resource, any sampler, and then further parts of the
//! address. Those are `Off` unless the address is scattered, with a register for each part.

use super::modifiers::Field;
use super::{Flags, Illegal, MachineInst, Memory, Modifiers, Op, Operand, OperandType};
use crate::{Feature, Target};
use wavelift_mir::ImageShape;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// A bit for each channel that is moved. A gather names the one that it takes from four texels.
    pub channels: u8,
    /// With [`Feature::ImageShapes`]. Other GPUs go by the resource, and are told only `layered`.
    pub shape: ImageShape,
    pub layered: bool,
    pub unnormalized: bool,
    /// Two channels share a dword.
    pub halves: bool,
}

impl Image {
    /// The largest offset that stands for one.
    pub(super) const LAST: i32 = 0x3ff;

    pub fn new(channels: u8, shape: ImageShape, target: &Target) -> Self {
        match target.has(Feature::ImageShapes) {
            true => Self { channels, shape, ..Self::default() },
            false => Self { channels, layered: shape.is_layered(), ..Self::default() },
        }
    }

    /// The channels that are moved.
    pub fn count(self, op: Op) -> u8 {
        if op == Op::IMAGE_GATHER4_LZ { 4 } else { self.channels.count_ones().max(1) as u8 }
    }

    pub fn data_dwords(self, op: Op) -> u8 {
        self.count(op).div_ceil(1 + u8::from(self.halves))
    }
}

impl From<Image> for Memory {
    fn from(image: Image) -> Self {
        let fields = [
            (Field::CHANNELS, image.channels),
            (Field::SHAPE, image.shape as u8),
            (Field::LAYERED, image.layered.into()),
            (Field::UNNORMALIZED, image.unnormalized.into()),
            (Field::HALVES, image.halves.into()),
        ];
        fields
            .into_iter()
            .fold(Modifiers::NONE, |all, (field, value)| all.set(field, value.into()))
            .memory()
    }
}

impl Memory {
    pub fn image(self) -> Image {
        let word = Modifiers::from(self);
        Image {
            channels: word.get(Field::CHANNELS) as u8,
            shape: ImageShape::ALL[word.get(Field::SHAPE) as usize],
            layered: word.get(Field::LAYERED) != 0,
            unnormalized: word.get(Field::UNNORMALIZED) != 0,
            halves: word.get(Field::HALVES) != 0,
        }
    }
}

impl Op {
    /// The dwords of an address before the coordinates, and in all.
    pub fn image_address(self, shape: ImageShape) -> (u8, u8) {
        let gradients = if self == Self::IMAGE_SAMPLE_D { 2 * shape.axes() } else { 0 };
        let has_level =
            matches!(self, Self::IMAGE_LOAD_MIP | Self::IMAGE_STORE_MIP | Self::IMAGE_SAMPLE_L);
        let all = gradients + shape.coordinates() + u8::from(has_level);
        (gradients, if self == Self::IMAGE_GET_RESINFO { 1 } else { all })
    }

    /// The dwords in each part of a scattered address, if the target can scatter it.
    pub fn image_address_parts(self, shape: ImageShape, target: &Target) -> Option<[u8; 5]> {
        let (wanted, has_fields) =
            (self.image_address(shape).1, target.has(Feature::ImageAddressFields));
        // Only the last field can name several registers, and only where halves are registers too.
        let last = if has_fields && self.has(Flags::SAMPLES) { 3 } else { 4 };
        let most = |part: u8| {
            if part == last && target.has(Feature::True16) {
                u8::MAX
            } else {
                u8::from(part <= last)
            }
        };
        let parts = [0, 1, 2, 3, 4].map(|part| wanted.saturating_sub(part).min(most(part)));
        (target.has(Feature::ScatteredImageAddresses) && parts.iter().sum::<u8>() == wanted)
            .then_some(parts)
    }

    /// The sources that are parts of the address, in order.
    pub fn image_address_sources(self) -> impl Iterator<Item = usize> {
        let further =
            (0..self.sources().len()).filter(move |&index| self.sources()[index].optional);
        std::iter::once(usize::from(self.has(Flags::MAY_STORE))).chain(further)
    }
}

impl MachineInst {
    pub(super) fn image_data_type(&self, ty: OperandType) -> OperandType {
        ty.wide(self.modifiers.memory().image().data_dwords(self.op))
    }

    /// A part of the address has the size of its operand. Without one yet, it has all that is left.
    pub(super) fn image_source_type(&self, index: usize, ty: OperandType) -> OperandType {
        let Some(part) = self.op.image_address_sources().position(|it| it == index) else {
            return if index == 0 { self.image_data_type(ty) } else { ty };
        };
        let left = self
            .op
            .image_address(self.modifiers.memory().image().shape)
            .1
            .saturating_sub(part as u8);
        ty.wide(
            self.sources.get(index).and_then(|it| it.reg()).map_or(left.max(1), |reg| reg.dwords()),
        )
    }

    pub(super) fn check_image(&self, target: &Target) -> Result<(), Illegal> {
        let (op, image) = (self.op, self.modifiers.memory().image());
        let has_channels = match op {
            Op::IMAGE_GATHER4_LZ => image.channels.count_ones() == 1,
            Op::IMAGE_ATOMIC_CMPSWAP => matches!(image.channels, 3 | 15),
            _ if op.has(Flags::ATOMIC) => matches!(image.channels, 1 | 3),
            _ => image.channels != 0,
        };
        let has_shapes = target.has(Feature::ImageShapes);
        let is_foreign = if has_shapes { image.layered } else { image.shape != ImageShape::Line };
        if !has_channels
            || is_foreign
            || image.unnormalized
                && target.has(Feature::ImageAddressFields)
                && !op.has(Flags::SAMPLES)
            || image.halves && (op.has(Flags::ATOMIC) || op == Op::IMAGE_GET_RESINFO)
        {
            return Err(Illegal::Modifier);
        }
        let sizes: Vec<u8> = op
            .image_address_sources()
            .map(|it| self.sources[it].reg().map_or(0, |reg| reg.dwords()))
            .collect();
        let (total, wanted) = (sizes.iter().sum::<u8>(), op.image_address(image.shape).1);
        let fits = match total != sizes[0] || target.has(Feature::ImageAddressFields) {
            true => {
                total == wanted
                    && op
                        .image_address_parts(image.shape, target)
                        .is_some_and(|parts| parts.starts_with(&sizes))
            }
            false if has_shapes => total == wanted,
            // The encoding does not hold the length, so disassemblers print the least that they know.
            false => (1..=op.image_address(ImageShape::Volume).1.max(4)).contains(&total),
        };
        let first = usize::from(op.has(Flags::MAY_STORE));
        let is_odd = |source: Operand| source.reg().is_some_and(|reg| reg.index() % 2 != 0);
        let is_aligned = !target.has(Feature::AlignedVgprTuples) || !is_odd(self.sources[first]);
        if fits && is_aligned { Ok(()) } else { Err(Illegal::Source(first)) }
    }
}

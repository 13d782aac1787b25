//! The fields of image instructions.

use super::{Bits, Layout, Slot};
use crate::isa::modifiers::Field;
use crate::isa::{Flags, Op};

impl Layout {
    pub(super) fn gfx9_image(&mut self, op: Op) {
        self.image(op, 53, 13, 63);
        self.modifiers.extend([(Field::UNNORMALIZED, 12), (Field::LAYERED, 14), (Field::SLC, 25)]);
    }

    pub(super) fn gfx10_image(&mut self, op: Op) {
        self.image(op, 53, 13, 63);
        self.modifiers.extend([
            (Field::SHAPE, 3),
            (Field::DLC, 7),
            (Field::UNNORMALIZED, 12),
            (Field::SLC, 25),
        ]);
    }

    pub(super) fn gfx12_image(&mut self, op: Op) {
        let (data, samples) = (Slot::Vgpr(32), op.has(Flags::SAMPLES));
        self.operands(&[data], &[data][..usize::from(op.has(Flags::MAY_STORE))]);
        self.sources.extend([Slot::AddressField(0, 64), super::gfx12::RESOURCE]);
        self.sources.extend(samples.then_some(Slot::Code(Bits(55, 9))));
        self.sources
            .extend((1..).zip([72, 80, 88, 56]).map(|(part, bit)| Slot::AddressField(part, bit)));
        self.modifiers.extend([(Field::SHAPE, 0), (Field::CHANNELS, 22)]);
        self.modifier_if(!op.has(Flags::ATOMIC) && op != Op::IMAGE_GET_RESINFO, Field::HALVES, 5);
        self.modifier_if(samples, Field::UNNORMALIZED, 13);
    }

    pub(super) fn gfx11_image(&mut self, op: Op) {
        self.image(op, 58, 14, 17);
        self.modifiers.extend([
            (Field::SHAPE, 2),
            (Field::UNNORMALIZED, 7),
            (Field::SLC, 12),
            (Field::DLC, 13),
        ]);
    }

    /// The rest, given where the sampler, `glc` and `d16` are.
    fn image(&mut self, op: Op, sampler: u32, glc: u32, halves: u32) {
        let (data, is_atomic) = (Slot::Vgpr(40), op.has(Flags::ATOMIC));
        self.operands(&[data], &[data][..usize::from(op.has(Flags::MAY_STORE))]);
        self.sources.extend([Slot::ImageAddress(0), Slot::Aligned(Bits(48, 5), 2)]);
        self.sources.extend(op.has(Flags::SAMPLES).then_some(Slot::Aligned(Bits(sampler, 5), 2)));
        self.sources.extend((1..=4).map(Slot::ImageAddress));
        self.modifiers.push((Field::CHANNELS, 8));
        self.modifier_if(!is_atomic && op != Op::IMAGE_GET_RESINFO, Field::HALVES, halves);
        self.modifier_if(!is_atomic, Field::GLC, glc);
        self.returns = is_atomic.then_some(Bits(glc, 1));
    }
}

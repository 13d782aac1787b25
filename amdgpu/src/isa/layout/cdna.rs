//! The fields that CDNA adds to gfx9's encodings, and those that it takes away.

use super::{Bits, HIGH_HALVES, Layout, Slot};
use crate::isa::modifiers::Field;
use crate::isa::{Encoding, Flags, Op};
use crate::{Feature, Target};

impl Layout {
    pub(super) fn matrix(&mut self) {
        self.operands(&[Slot::Vgpr(0)], &[32, 41, 50].map(|bit| Slot::Code(Bits(bit, 9))));
        self.modifiers.extend([(Field::CBSZ, 8), (Field::ABID, 11), (Field::BLGP, 61)]);
        self.implied |= Field::IN_PLACE.mask();
    }

    pub(super) fn cdna(&mut self, op: Op, target: &Target) {
        let encoding = op.encoding();
        if encoding == Encoding::Vop3p
            && target.has(Feature::DotWithoutSelects)
            && op.has(Flags::DOT)
        {
            let selects = Field::OP_SEL.mask() | Field::OP_SEL_HI.mask();
            self.modifiers.retain(|(field, _)| field.mask() & selects == 0);
            self.fixed |= HIGH_HALVES;
        }
        if encoding.is_vmem() && target.has(Feature::ScopeBits) {
            self.modifier_if(op.sources().is_empty(), Field::GLC, 14);
            self.modifiers.push((Field::SC1, if encoding == Encoding::Mubuf { 15 } else { 25 }));
        }
    }
}

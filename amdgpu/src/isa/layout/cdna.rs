//! The fields that CDNA adds to gfx9's encodings, and those that it takes away.

use super::{Bits, HIGH_HALVES, Layout, Slot};
use crate::isa::modifiers::Field;
use crate::isa::{Encoding, Flags, Op, Select};
use crate::{Feature, Target};

impl Layout {
    pub(super) fn matrix(&mut self, op: Op) {
        self.operands(&[Slot::Vgpr(0)], &[32, 41, 50].map(|bit| Slot::Code(Bits(bit, 9))));
        self.modifiers.extend([(Field::CBSZ, 8), (Field::ABID, 11)]);
        if op.sources().len() == 4 {
            // A sparse product adds to its def, and has its indices in the addend's field.
            return self.sources.insert(2, Slot::Def(0));
        }
        self.modifiers.push((Field::BLGP, 61));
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
        if op.has(Flags::EIGHT_BIT) {
            self.eight_bit(op);
        }
        if encoding.is_vmem() && target.has(Feature::ScopeBits) {
            self.modifier_if(op.sources().is_empty(), Field::GLC, 14);
            let buffer = if op.has(Flags::TYPED) { 53 } else { 15 };
            self.modifiers
                .push((Field::SC1, if encoding == Encoding::Mubuf { buffer } else { 25 }));
        }
    }

    fn eight_bit(&mut self, op: Op) {
        let mut absent = Field::DST_SEL.mask() | Field::DST_UNUSED.mask() | Field::SEXT.mask();
        // A byte of the def takes two bits to choose, and a half one.
        let idle = if matches!(op, Op::V_CVT_SR_FP8_F32 | Op::V_CVT_SR_BF8_F32) { 2 } else { 3 };
        (0..idle).for_each(|bit| absent |= Field::OP_SEL.bit(bit).mask());
        let is_whole = |(field, _): &&(Field, u32)| field.mask() == Field::DST_SEL.mask();
        if let Some(&(field, bit)) = self.modifiers.iter().find(is_whole) {
            self.fixed |= Bits(bit, field.width()).place(Select::Dword as u32);
        }
        self.modifiers.retain(|(field, _)| field.mask() & absent != field.mask());
    }
}

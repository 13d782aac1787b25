//! The fields that CDNA adds to gfx9's encodings, and those that it takes away.

use super::{Bits, HIGH_HALVES, Layout, Slot};
use crate::isa::modifiers::Field;
use crate::isa::{Encoding, Flags, Op, Select};
use crate::{Feature, Target};

impl Layout {
    #[inline(never)]
    pub(super) fn matrix(&mut self, op: Op) {
        let start = 64 * u32::from(op.is_scaled());
        self.operands(
            &[Slot::Vgpr(start)],
            &[32, 41, 50].map(|bit| Slot::Code(Bits(start + bit, 9))),
        );
        self.modifiers.push((Field::CBSZ, start + 8));
        self.modifier_if(!op.has(Flags::FORMAT_FIELDS), Field::ABID, 11);
        if op.is_scaled() {
            // Two dwords that load the scales come first. A bit of `abid` says that they count.
            self.fixed |= (0xd380_0000 | 1 << 11) << start;
            self.sources.extend([32, 41].map(|bit| Slot::Code(Bits(bit, 9))));
            for source in 0..2 {
                self.modifiers.push((Field::OP_SEL.bit(source), 11 + source as u32));
                self.modifiers.push((Field::OP_SEL_HI.bit(source), 59 + source as u32));
            }
        } else if op.is_sparse() {
            // A sparse product adds to its def, and has its indices in the addend's field.
            return self.sources.insert(2, Slot::Def(0));
        }
        self.modifiers.push((Field::BLGP, start + 61));
        self.implied |= Field::IN_PLACE.mask();
    }

    pub(super) fn cdna(&mut self, op: Op, own: Encoding, target: &Target) {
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
            self.eight_bit(op, own, target);
        }
        if encoding.is_vmem() && target.has(Feature::ScopeBits) {
            self.modifier_if(op.sources().is_empty(), Field::GLC, 14);
            let buffer = if op.has(Flags::TYPED) { 53 } else { 15 };
            self.modifiers
                .push((Field::SC1, if encoding == Encoding::Mubuf { buffer } else { 25 }));
        }
    }

    fn eight_bit(&mut self, op: Op, encoding: Encoding, target: &Target) {
        let mut absent = Field::DST_SEL.mask()
            | Field::DST_UNUSED.mask()
            | Field::SEXT.mask()
            | Field::OP_SEL.mask();
        if !target.has(Feature::Sdwa) {
            absent |= Field::CLAMP.mask() | Field::OMOD.mask();
        }
        let is_whole = |(field, _): &&(Field, u32)| field.mask() == Field::DST_SEL.mask();
        if let Some(&(field, bit)) = self.modifiers.iter().find(is_whole) {
            self.fixed |= Bits(bit, field.width()).place(Select::Dword as u32);
        }
        self.modifiers.retain(|(field, _)| field.mask() & absent != field.mask());
        if encoding == Encoding::Vop3
            && !(op.encoding() == Encoding::Vop1 && target.has(Feature::Sdwa))
        {
            let [source, def] = op.part_selects();
            let first =
                if op.encoding() == Encoding::Vop1 && source == 3 { [12, 11] } else { [11, 12] };
            for (bit, place) in first.into_iter().chain([13, 14]).enumerate() {
                self.modifier_if((source | def) >> bit & 1 != 0, Field::OP_SEL.bit(bit), place);
            }
        }
    }
}

//! The fields that CDNA adds to gfx9's encodings, and those that it takes away.

use super::{Bits, Layout, Slot};
use crate::isa::modifiers::Field;
use crate::isa::{Encoding, Flags, Op};
use crate::{Feature, Target};

/// Every bit of `op_sel_hi`.
const HIGH_HALVES: u128 = 3 << 59 | 1 << 14;

impl Layout {
    pub(super) fn matrix(&mut self) {
        self.operands(&[Slot::Vgpr(0)], &[32, 41, 50].map(|bit| Slot::Code(Bits(bit, 9))));
        self.modifiers.extend([(Field::CBSZ, 8), (Field::ABID, 11), (Field::BLGP, 61)]);
        self.implied |= Field::TIED.mask();
    }

    pub(super) fn cdna(&mut self, op: Op, target: &Target) {
        let encoding = op.encoding();
        if encoding == Encoding::Vop3p && target.has(Feature::ForwardingHazards) && op.is_dot() {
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

impl Op {
    /// Whether it is an atomic that cannot have its optional def on this target.
    pub fn never_returns(self, target: &Target) -> bool {
        let sums = matches!(
            self,
            Self::BUFFER_ATOMIC_ADD_F32
                | Self::GLOBAL_ATOMIC_ADD_F32
                | Self::BUFFER_ATOMIC_PK_ADD_F16
                | Self::GLOBAL_ATOMIC_PK_ADD_F16
        );
        sums && !target.has(Feature::AtomicAddF32Returns)
    }

    /// Whether it is one of the dot products within a lane.
    pub(crate) fn is_dot(self) -> bool {
        self.encoding().is_valu() && !self.has(Flags::MFMA) && self.name().starts_with("V_DOT")
    }
}

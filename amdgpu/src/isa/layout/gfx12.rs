//! RDNA 4's memory instructions. Its others are laid out as RDNA 3's.

use super::rdna::{self, NULL_CODE};
use super::{Bits, Format, Layout, SMEM_SOFFSET, Slot, row};
use crate::isa::modifiers::Field;
use crate::isa::{Encoding, Flags, Op};

const OPCODE: Bits = Bits(14, 8);
const SCALAR: Bits = Bits(0, 7);
pub(super) const RESOURCE: Slot = Slot::Code(Bits(41, 9));

pub(super) const FORMATS: [Format; 18] = {
    let [sop1, sopc, sopp, sopk, sop2, _, vop1, vopc, vop2, vop3p, vop3, ds, ..] = rdna::FORMATS;
    [
        sop1,
        sopc,
        sopp,
        sopk,
        sop2,
        vop1,
        vopc,
        vop2,
        vop3p,
        vop3,
        ds,
        row(Encoding::Smem, 0xfc00_0000, 0xf400_0000, Bits(13, 6), 2),
        row(Encoding::Mimg, 0xfc00_0000, 0xd000_0000, OPCODE, 3),
        row(Encoding::Sample, 0xfc00_0000, 0xe400_0000, OPCODE, 3),
        row(Encoding::Mubuf, 0xfc00_0000, 0xc400_0000, OPCODE, 3),
        row(Encoding::Flat, 0xff00_0000, 0xec00_0000, OPCODE, 3),
        row(Encoding::Global, 0xff00_0000, 0xee00_0000, OPCODE, 3),
        row(Encoding::Scratch, 0xff00_0000, 0xed00_0000, OPCODE, 3),
    ]
};

impl Layout {
    pub(super) fn gfx12_memory(&mut self, op: Op) {
        let stores = usize::from(op.has(Flags::MAY_STORE));
        match op.encoding() {
            Encoding::Ds => return self.memory(op),
            Encoding::Smem if op.sources().is_empty() => return,
            Encoding::Smem => {
                self.operands(
                    &[Slot::Code(Bits(6, 7))],
                    &[Slot::Aligned(Bits(0, 6), 1), Slot::Saddr(SMEM_SOFFSET)],
                );
                self.modifiers.extend([
                    (Field::ENGINE, 21),
                    (Field::SC1, 22),
                    (Field::GLC, 23),
                    (Field::SLC, 24),
                ]);
                return self.offset = Some(Bits(32, 24));
            }
            Encoding::Mimg => self.gfx12_image(op),
            Encoding::Mubuf => {
                self.operands(&[Slot::Vgpr(32)], &[Slot::Vgpr(32)][..stores]);
                self.operands(&[], &[Slot::BufferAddress(64), RESOURCE, Slot::Code(SCALAR)]);
                // An access that has no format still names the first.
                self.sources.extend(op.has(Flags::TYPED).then_some(Slot::Field(Bits(55, 7))));
                self.fixed |= u128::from(!op.has(Flags::TYPED)) << 55;
                self.modifiers.extend([(Field::OFFEN, 62), (Field::IDXEN, 63)]);
            }
            encoding => {
                let address = if encoding == Encoding::Scratch {
                    Slot::OptionalVgpr(64, 49)
                } else {
                    Slot::Vgpr(64)
                };
                self.operands(&[Slot::Vgpr(32)], &[address, Slot::Vgpr(55)][..=stores]);
                self.sources.push(Slot::Saddr(SCALAR));
                if encoding == Encoding::Flat || op.sources().is_empty() {
                    self.fixed |= SCALAR.place(NULL_CODE);
                }
            }
        }
        self.offset =
            (op.encoding() != Encoding::Mimg && !op.sources().is_empty()).then_some(Bits(72, 24));
        self.modifiers.extend([(Field::ENGINE, 50), (Field::SC1, 51)]);
        self.modifier_if(!op.has(Flags::ATOMIC) && !op.sources().is_empty(), Field::GLC, 52);
        self.modifier_if(!op.sources().is_empty(), Field::SLC, 53);
        self.modifier_if(!op.sources().is_empty(), Field::DLC, 54);
        self.returns = op.has(Flags::ATOMIC).then_some(Bits(52, 1));
    }
}

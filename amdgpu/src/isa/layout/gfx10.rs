//! Where RDNA 2 departs from the layouts of gfx9.

use super::{Bits, Format, Layout, SADDR, SMEM_OFFSET, SMEM_SOFFSET, Slot, row};
use crate::isa::modifiers::Field;
use crate::isa::{Encoding, Flags, Modifiers, Op};

const NULL_CODE: u32 = 125;

pub(super) const FORMATS: [Format; 20] = [
    row(Encoding::Sop1, 0xff80_0000, 0xbe80_0000, Bits(8, 8), 1),
    row(Encoding::Sopc, 0xff80_0000, 0xbf00_0000, Bits(16, 7), 1),
    row(Encoding::Sopp, 0xff80_0000, 0xbf80_0000, Bits(16, 7), 1),
    row(Encoding::Sopk, 0xf000_0000, 0xb000_0000, Bits(23, 5), 1),
    row(Encoding::Sop2, 0xc000_0000, 0x8000_0000, Bits(23, 7), 1),
    row(Encoding::Smem, 0xfc00_0000, 0xf400_0000, Bits(18, 8), 2),
    row(Encoding::Vop1, 0xfe00_0000, 0x7e00_0000, Bits(9, 8), 1),
    row(Encoding::Vopc, 0xfe00_0000, 0x7c00_0000, Bits(17, 8), 1),
    row(Encoding::Vop2, 0x8000_0000, 0x0000_0000, Bits(25, 6), 1),
    row(Encoding::Vop3p, 0xff80_0000, 0xcc00_0000, Bits(16, 7), 2),
    row(Encoding::Vop3, 0xfc00_0000, 0xd400_0000, Bits(16, 10), 2),
    row(Encoding::Ds, 0xfc00_0000, 0xd800_0000, Bits(18, 8), 2),
    row(Encoding::Mimg, 0xfc00_0000, 0xf000_0000, Bits(18, 7), 2),
    Format { top: Bits(53, 1), ..row(Encoding::Mtbuf, 0xfc00_0000, 0xe800_0000, Bits(16, 3), 2) },
    row(Encoding::MubufToLds, 0xfc01_0000, 0xe001_0000, Bits(18, 8), 2),
    row(Encoding::GlobalToLds, 0xfc00_e000, 0xdc00_a000, Bits(18, 7), 2),
    row(Encoding::Mubuf, 0xfc00_0000, 0xe000_0000, Bits(18, 8), 2),
    row(Encoding::Flat, 0xfc00_c000, 0xdc00_0000, Bits(18, 7), 2),
    row(Encoding::Global, 0xfc00_c000, 0xdc00_8000, Bits(18, 7), 2),
    row(Encoding::Scratch, 0xfc00_c000, 0xdc00_4000, Bits(18, 7), 2),
];

impl Layout {
    pub(super) fn gfx10_vector(&mut self, op: Op, encoding: Encoding, modifiers: Modifiers) {
        self.lanes_and_exec(op, encoding, modifiers);
        if op.permutes_rows() || matches!(op, Op::V_ADD_U16 | Op::V_SUB_U16) {
            self.long_halves(op);
        }
    }

    pub(super) fn gfx10_memory(&mut self, op: Op) {
        match op.encoding() {
            Encoding::Ds => self.memory(op),
            _ if op.sources().is_empty() && op.defs().is_empty() => {}
            Encoding::Mimg => self.gfx10_image(op),
            Encoding::Smem if op.sources().is_empty() => {
                self.operands(&[Slot::Code(Bits(6, 7))], &[])
            }
            Encoding::Smem => {
                let sources = [Slot::Aligned(Bits(0, 6), 1), Slot::Saddr(SMEM_SOFFSET)];
                self.operands(&[Slot::Code(Bits(6, 7))], &sources);
                self.modifiers.extend([(Field::GLC, 16), (Field::DLC, 14)]);
                self.offset = Some(SMEM_OFFSET);
            }
            Encoding::Mubuf => {
                self.memory(op);
                self.modifiers.retain(|(field, _)| field.mask() != Field::SLC.mask());
                self.modifiers.push((Field::SLC, 54));
                self.modifier_if(!op.has(Flags::ATOMIC), Field::DLC, 15);
            }
            encoding => {
                self.memory(op);
                self.fixed |= if encoding == Encoding::Flat { SADDR.place(NULL_CODE) } else { 0 };
                self.modifier_if(!op.has(Flags::ATOMIC), Field::DLC, 12);
                self.offset = Some(Bits(0, 12));
            }
        }
    }
}

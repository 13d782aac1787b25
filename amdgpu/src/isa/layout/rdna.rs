//! Where RDNA 3 departs from the layouts of gfx9.

use std::ops::Range;

use super::{Bits, DPP_CODE, DPP8_CODES, Format, LONG_SRC0, Layout, SADDR, SMEM_OFFSET};
use super::{SMEM_SOFFSET, Slot, row};
use crate::isa::modifiers::Field;
use crate::isa::register::EXEC_CODE;
use crate::isa::{Dpp, Encoding, Flags, Modifiers, Op};

pub(super) const NULL_CODE: u32 = 124;

pub(super) const FORMATS: [Format; 18] = [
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
    row(Encoding::Mimg, 0xfc00_0000, 0xf000_0000, Bits(18, 8), 2),
    row(Encoding::Mtbuf, 0xfc00_0000, 0xe800_0000, Bits(15, 4), 2),
    row(Encoding::Mubuf, 0xfc00_0000, 0xe000_0000, Bits(18, 8), 2),
    row(Encoding::Flat, 0xfc03_0000, 0xdc00_0000, Bits(18, 7), 2),
    row(Encoding::Global, 0xfc03_0000, 0xdc02_0000, Bits(18, 7), 2),
    row(Encoding::Scratch, 0xfc03_0000, 0xdc01_0000, Bits(18, 7), 2),
];

pub(super) const PROMOTED: [(Encoding, Range<u16>); 3] =
    [(Encoding::Vopc, 0..0x100), (Encoding::Vop2, 0x100..0x140), (Encoding::Vop1, 0x180..0x200)];

impl Layout {
    /// Amends the layout that gfx9 would give a vector ALU instruction in this encoding.
    pub(super) fn rdna_vector(&mut self, op: Op, encoding: Encoding, modifiers: Modifiers) {
        self.lanes_and_exec(op, encoding, modifiers);
        match encoding {
            Encoding::Vop3p => {}
            Encoding::Vop3 => self.long_halves(op),
            _ => self.short_halves(op),
        }
    }

    /// What every RDNA has of that.
    pub(super) fn lanes_and_exec(&mut self, op: Op, encoding: Encoding, modifiers: Modifiers) {
        let long = matches!(encoding, Encoding::Vop3 | Encoding::Vop3p);
        if let Some(dpp) = modifiers.dpp() {
            if long {
                self.long_dpp(dpp);
            }
            let bit = 32 * u32::from(self.dwords) - 14;
            self.modifier_if(!dpp.is_dpp8(), Field::FETCH_INACTIVE, bit);
        }
        if op.has(Flags::WRITES_EXEC) {
            self.defs[0] = Slot::Exec;
            self.fixed |= if long { EXEC_CODE.into() } else { 0 };
        }
    }

    fn long_dpp(&mut self, dpp: Dpp) {
        self.implied |= Field::LONG_DPP.mask();
        if dpp.is_dpp8() {
            self.dpp8(LONG_SRC0, dpp);
        } else {
            self.dpp_dword(LONG_SRC0, DPP_CODE);
            self.dpp_controls();
        }
    }

    pub(super) fn dpp8(&mut self, src0: Bits, dpp: Dpp) {
        self.implied |= Field::DPP8.mask() | Field::FETCH_INACTIVE.mask();
        self.modifiers.push((Field::DPP8_LANES, 32 * u32::from(self.dwords) + 8));
        self.dpp_dword(src0, DPP8_CODES[usize::from(dpp.fetch_inactive)]);
    }

    /// Each 16-bit operand has its bit of `op_sel`, and no other has.
    pub(super) fn long_halves(&mut self, op: Op) {
        self.modifiers.retain(|(field, _)| field.mask() & Field::OP_SEL.mask() == 0);
        let present = if op.permutes_rows() { 0b11 } else { op.half_operands() };
        for index in 0..4 {
            self.modifier_if(
                present >> index & 1 != 0,
                Field::OP_SEL.bit(index),
                11 + index as u32,
            );
        }
    }

    /// The top bit of a 16-bit operand's VGPR number picks the half.
    fn short_halves(&mut self, op: Op) {
        let halves = op.half_operands() | u8::from(op.has(Flags::SOURCE_WORD));
        let sources = self.sources.iter_mut().enumerate().take(3);
        for (index, slot) in sources.chain(self.defs.first_mut().map(|def| (3, def))) {
            match *slot {
                _ if halves >> index & 1 == 0 => {}
                Slot::Vgpr(bit) => {
                    *slot = Slot::LowVgpr(bit);
                    self.modifiers.push((Field::OP_SEL.bit(index), bit + 7));
                }
                _ => {
                    *slot = Slot::HalfSource;
                    self.implied |= Field::OP_SEL.bit(0).mask();
                }
            }
        }
    }

    pub(super) fn rdna_memory(&mut self, op: Op) {
        match op.encoding() {
            Encoding::Ds => self.memory(op),
            _ if op.sources().is_empty() => {}
            Encoding::Mimg => self.gfx11_image(op),
            Encoding::Smem => {
                let sources = [Slot::Aligned(Bits(0, 6), 1), Slot::Saddr(SMEM_SOFFSET)];
                self.operands(&[Slot::Code(Bits(6, 7))], &sources);
                self.modifiers.extend([(Field::GLC, 14), (Field::DLC, 13)]);
                self.offset = Some(SMEM_OFFSET);
            }
            Encoding::Mubuf => {
                self.memory(op);
                self.modifiers.clear();
                self.modifiers.extend([(Field::OFFEN, 54), (Field::IDXEN, 55)]);
                self.cache_bits(op, 12);
            }
            encoding => {
                self.flat_operands(op, 55);
                self.fixed |= if encoding == Encoding::Flat { SADDR.place(NULL_CODE) } else { 0 };
                self.offset = Some(Bits(0, 13));
                self.cache_bits(op, 15);
            }
        }
    }

    fn cache_bits(&mut self, op: Op, slc: u32) {
        self.modifiers.extend([(Field::SLC, slc), (Field::DLC, 13)]);
        self.modifier_if(!op.has(Flags::ATOMIC), Field::GLC, 14);
        self.returns = op.has(Flags::ATOMIC).then_some(Bits(14, 1));
    }
}

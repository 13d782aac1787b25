//! Where each operand and modifier sits in an instruction's bits. The encoder and the decoder both
//! follow this, so a field is placed once, and what has no place here is not legal.

mod cdna;
mod gfx10;
mod gfx12;
mod image;
mod rdna;

use std::ops::{Range, RangeInclusive};

use smallvec::SmallVec;

use super::Image;
use super::modifiers::Field;
use super::register::null_code;
use super::{Encoding, Flags, Form, Kind, Modifiers, Op, Value};
use crate::{Feature, Target};

/// A run of bits in an instruction: the lowest one, and how many.
#[derive(Clone, Copy)]
pub(super) struct Bits(pub u32, pub u32);

impl Bits {
    pub const fn mask(self) -> u128 {
        ((1 << self.1) - 1) << self.0
    }

    pub const fn get(self, word: u128) -> u32 {
        ((word & self.mask()) >> self.0) as u32
    }

    pub const fn place(self, value: u32) -> u128 {
        (value as u128) << self.0 & self.mask()
    }
}

/// What identifies an encoding, and where its opcode is.
pub(super) struct Format {
    pub encoding: Encoding,
    pub tag_mask: u32,
    pub tag: u32,
    opcode: Bits,
    /// Further bits of the opcode, which lie elsewhere.
    top: Bits,
    pub dwords: u8,
}

impl Format {
    pub fn opcode_of(&self, word: u128) -> u16 {
        (self.opcode.get(word) | self.top.get(word) << self.opcode.1) as u16
    }

    fn word_of(&self, opcode: u16) -> u128 {
        u128::from(self.tag)
            | self.opcode.place(opcode.into())
            | self.top.place(u32::from(opcode) >> self.opcode.1)
    }
}

const fn row(encoding: Encoding, tag_mask: u32, tag: u32, opcode: Bits, dwords: u8) -> Format {
    Format { encoding, tag_mask, tag, opcode, top: Bits(0, 0), dwords }
}

/// Where tags overlap, the longer one comes first.
pub(super) const FORMATS: [Format; 21] = [
    row(Encoding::Sop1, 0xff80_0000, 0xbe80_0000, Bits(8, 8), 1),
    row(Encoding::Sopc, 0xff80_0000, 0xbf00_0000, Bits(16, 7), 1),
    row(Encoding::Sopp, 0xff80_0000, 0xbf80_0000, Bits(16, 7), 1),
    row(Encoding::Sopk, 0xf000_0000, 0xb000_0000, Bits(23, 5), 1),
    row(Encoding::Sop2, 0xc000_0000, 0x8000_0000, Bits(23, 7), 1),
    row(Encoding::Smem, 0xfc00_0000, 0xc000_0000, Bits(18, 8), 2),
    row(Encoding::Vop1, 0xfe00_0000, 0x7e00_0000, Bits(9, 8), 1),
    row(Encoding::Vopc, 0xfe00_0000, 0x7c00_0000, Bits(17, 8), 1),
    row(Encoding::Vop2, 0x8000_0000, 0x0000_0000, Bits(25, 6), 1),
    row(Encoding::ScaledMfma, 0xffff_0000, 0xd3ac_0000, Bits(80, 7), 4),
    row(Encoding::Vop3p, 0xff80_0000, 0xd380_0000, Bits(16, 7), 2),
    row(Encoding::Vop3, 0xfc00_0000, 0xd000_0000, Bits(16, 10), 2),
    row(Encoding::Ds, 0xfc00_0000, 0xd800_0000, Bits(17, 8), 2),
    row(Encoding::Mimg, 0xfc00_0000, 0xf000_0000, Bits(18, 7), 2),
    row(Encoding::Mtbuf, 0xfc00_0000, 0xe800_0000, Bits(15, 4), 2),
    row(Encoding::MubufToLds, 0xfc01_0000, 0xe001_0000, Bits(18, 7), 2),
    row(Encoding::GlobalToLds, 0xfc00_e000, 0xdc00_a000, Bits(18, 7), 2),
    row(Encoding::Mubuf, 0xfc00_0000, 0xe000_0000, Bits(18, 7), 2),
    row(Encoding::Flat, 0xfc00_c000, 0xdc00_0000, Bits(18, 7), 2),
    row(Encoding::Global, 0xfc00_c000, 0xdc00_8000, Bits(18, 7), 2),
    row(Encoding::Scratch, 0xfc00_c000, 0xdc00_4000, Bits(18, 7), 2),
];

/// Where the short encodings' opcodes start among VOP3's.
const PROMOTED: [(Encoding, Range<u16>); 3] =
    [(Encoding::Vopc, 0..0x100), (Encoding::Vop2, 0x100..0x140), (Encoding::Vop1, 0x140..0x1c0)];

/// How one generation lays out its instructions.
pub(crate) struct Encodings {
    pub(super) formats: &'static [Format],
    pub(super) promoted: &'static [(Encoding, Range<u16>)],
    /// The bit that says that an image's address goes on in a third dword.
    pub(super) scattered: Bits,
    memory: fn(&mut Layout, Op),
    /// Amends what all generations' vector ALU instructions have in common.
    vector: fn(&mut Layout, Op, Encoding, Modifiers),
}

impl Encodings {
    pub const GFX9: Self = Self {
        formats: &FORMATS,
        promoted: &PROMOTED,
        scattered: Bits(0, 0),
        memory: Layout::memory,
        vector: |_, _, _, _| {},
    };
    pub const GFX11: Self = Self {
        formats: &rdna::FORMATS,
        promoted: &rdna::PROMOTED,
        scattered: Bits(0, 1),
        memory: Layout::rdna_memory,
        vector: Layout::rdna_vector,
    };
    pub const GFX10: Self = Self {
        formats: &gfx10::FORMATS,
        promoted: &rdna::PROMOTED,
        scattered: Bits(1, 1),
        memory: Layout::gfx10_memory,
        vector: Layout::gfx10_vector,
    };
    pub const GFX12: Self =
        Self { formats: &gfx12::FORMATS, memory: Layout::gfx12_memory, ..Self::GFX11 };
}

/// The code of a `saddr` that is off.
pub(super) fn no_saddr(target: &Target) -> u32 {
    if target.has(Feature::NullRegister) { null_code(target) } else { 0x7f }
}

pub(super) const SRC0: Bits = Bits(0, 9);
pub(super) const SDWA_CODE: u32 = 0xf9;
pub(super) const DPP_CODE: u32 = 0xfa;
pub(super) const LITERAL_CODE: u32 = 0xff;
pub(super) const LONG_SRC0: Bits = Bits(32, 9);
pub(super) const LONG_SOURCES: [Bits; 3] = [LONG_SRC0, Bits(41, 9), Bits(50, 9)];
/// Without and with `fi`.
pub(super) const DPP8_CODES: [u32; 2] = [0xe9, 0xea];
/// In a short encoding, this bit of a 16-bit operand's VGPR number picks the high half.
pub(super) const HIGH_HALF: u32 = 0x80;
/// A truth table, from its lowest bits up, takes the places of `neg`, `abs` and `omod`.
pub(super) const TRUTH_TABLE: [Bits; 3] = [Bits(61, 3), Bits(8, 3), Bits(59, 2)];
const SADDR: Bits = Bits(48, 7);
pub(super) const SDWA_SDST: Bits = Bits(40, 7);
pub(super) const SDWA_HAS_SDST: Bits = Bits(47, 1);
pub(super) const SMEM_HAS_IMMEDIATE: Bits = Bits(17, 1);
pub(super) const SMEM_HAS_BOTH: Bits = Bits(14, 1);
pub(super) const SMEM_OFFSET: Bits = Bits(32, 21);
pub(super) const SMEM_SOFFSET: Bits = Bits(57, 7);
/// Every bit of `op_sel_hi`.
const HIGH_HALVES: u128 = 3 << 59 | 1 << 14;

/// How one operand is encoded.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// An operand code: 7 bits reach scalar registers, 8 constants too, and 9 VGPRs too.
    Code(Bits),
    /// The number of a VGPR, at this bit.
    Vgpr(u32),
    /// One of the first 128 VGPRs, at this bit.
    LowVgpr(u32),
    /// The first source of a short encoding, where a VGPR's code also holds its `op_sel` bit.
    HalfSource,
    /// A VGPR at the first bit if the second is set, and otherwise `Off`.
    OptionalVgpr(u32, u32),
    /// An SGPR tuple's code, less its low bits.
    Aligned(Bits, u32),
    /// A VGPR at the first bit; or, if the second is set, a scalar register or inline constant.
    SdwaSource(u32, u32),
    SdwaMask,
    /// A scalar register, or `Off` as [`no_saddr`].
    Saddr(Bits),
    /// Shares a field with the immediate offset when that is zero.
    SmemOffset,
    /// A VGPR at this bit, if `offen` or `idxen` is set.
    BufferAddress(u32),
    /// This part of an image's address. The first has a field, and the others a last dword.
    ImageAddress(u8),
    /// This part of an image's address, at this bit. The last field takes all that is left.
    AddressField(u8, u32),
    TruthTable,
    /// An immediate or a label.
    Field(Bits),
    Literal,
    /// Not encoded: it is VCC.
    Vcc,
    /// Not encoded: it is exec.
    Exec,
    /// Not encoded: it is the same register as this def.
    Def(usize),
}

pub(super) struct Layout {
    pub fixed: u128,
    /// The modifiers that `fixed` or a slot stands for.
    pub implied: u64,
    pub dwords: u8,
    pub defs: SmallVec<[Slot; 2]>,
    pub sources: SmallVec<[Slot; 4]>,
    /// Modifier fields, each with its lowest bit.
    pub modifiers: SmallVec<[(Field, u32); 16]>,
    /// Those fields as an instruction without modifiers has them.
    pub neutral: u128,
    pub offset: Option<Bits>,
    /// The bit that says that an atomic has a def.
    pub returns: Option<Bits>,
}

/// The immediate offsets that a memory instruction can have.
pub fn offset_range(op: Op, target: &Target) -> RangeInclusive<i32> {
    let offsets = &target.generation().offsets;
    match op.encoding() {
        _ if op.sources().is_empty() && !op.has(Flags::ATOMIC) => &(0..=0),
        Encoding::Mimg => &(0..=Image::LAST),
        Encoding::Smem if op.sources()[0].dwords == 2 => &offsets.scalar,
        Encoding::Smem => &offsets.scalar_buffer,
        Encoding::Ds => &offsets.lds,
        Encoding::Mubuf => &offsets.buffer,
        Encoding::Flat => &offsets.flat,
        Encoding::Global | Encoding::Scratch => &offsets.segment,
        _ => &(0..=0),
    }
    .clone()
}

impl Layout {
    /// The layout of a form that `op` has. It may have slots to spare after the last operand.
    pub fn of(op: Op, modifiers: Modifiers, target: &Target) -> Self {
        let (form, encodings) = (modifiers.form(), &target.generation().encodings);
        let (mut encoding, mut opcode) = op.opcode(target).expect("the target has the instruction");
        if (form == Form::E64 || modifiers.is_long_dpp())
            && !op.has(Flags::E32_ONLY)
            && let Some((_, opcodes)) = encodings.promoted.iter().find(|row| row.0 == encoding)
        {
            (encoding, opcode) = (Encoding::Vop3, opcodes.start + opcode);
        }
        let format = encodings.formats.iter().find(|format| format.encoding == encoding);
        let format = format.expect("every encoding has a format");
        let mut layout = Self {
            fixed: format.word_of(opcode),
            implied: 0,
            dwords: format.dwords,
            defs: SmallVec::new(),
            sources: SmallVec::new(),
            modifiers: SmallVec::new(),
            neutral: 0,
            offset: None,
            returns: None,
        };
        match encoding {
            _ if op.has(Flags::MFMA) => layout.matrix(op),
            Encoding::Vop3 | Encoding::Vop3p => layout.long_vector(op),
            _ if encoding.is_valu() => layout.short_vector(op, modifiers),
            _ if encoding.is_salu() => layout.scalar(op),
            _ => (encodings.memory)(&mut layout, op),
        }
        if encoding.is_valu() {
            (encodings.vector)(&mut layout, op, encoding, modifiers);
        }
        layout.cdna(op, encoding, target);
        if op.ties_last() {
            layout.sources.truncate(op.sources().len() - 1);
        } else {
            layout.sources.truncate(op.sources().len());
        }
        layout.sources.push(Slot::Def(0));
        for &(field, bit) in &layout.modifiers {
            layout.neutral |= Bits(bit, field.width()).place(Modifiers::NONE.get(field));
        }
        layout
    }

    fn operands(&mut self, defs: &[Slot], sources: &[Slot]) {
        self.defs.extend_from_slice(defs);
        self.sources.extend_from_slice(sources);
    }

    fn modifier_if(&mut self, present: bool, field: Field, bit: u32) {
        if present {
            self.modifiers.push((field, bit));
        }
    }

    fn scalar(&mut self, op: Op) {
        let (sdst, simm16) = (Slot::Code(Bits(16, 7)), Slot::Field(Bits(0, 16)));
        let (ssrc0, ssrc1) = (Slot::Code(Bits(0, 8)), Slot::Code(Bits(8, 8)));
        let sources: &[Slot] = match op.encoding() {
            _ if op == Op::S_SETREG_IMM32_B32 => &[Slot::Literal, simm16],
            _ if op == Op::S_SET_GPR_IDX_ON => &[Slot::Code(Bits(0, 8)), Slot::Field(Bits(8, 4))],
            _ if op == Op::S_FMAAK_F32 => &[ssrc0, ssrc1, Slot::Literal],
            _ if op == Op::S_FMAMK_F32 => &[ssrc0, Slot::Literal, ssrc1],
            Encoding::Sop1 if op.sources().iter().any(|ty| ty.kind == Kind::UnsignedField) => {
                &[Slot::Field(Bits(0, 8))]
            }
            Encoding::Sopk if op.tied_source(Modifiers::NONE) == Some(0) => &[Slot::Def(0), simm16],
            Encoding::Sopk if op.defs().is_empty() => &[sdst, simm16],
            Encoding::Sopk | Encoding::Sopp => &[simm16],
            _ => &[ssrc0, ssrc1],
        };
        self.operands(&[sdst], sources);
    }

    fn short_vector(&mut self, op: Op, modifiers: Modifiers) {
        let form = modifiers.form();
        let def = match op.defs().first().map(|ty| ty.kind) {
            Some(Kind::Mask) if form == Form::Sdwa => Slot::SdwaMask,
            Some(Kind::Mask) => Slot::Vcc,
            Some(Kind::Scalar) => Slot::Code(Bits(17, 7)),
            _ => Slot::Vgpr(17),
        };
        let is_literal =
            |index: usize| op.sources().get(index).is_some_and(|ty| ty.kind == Kind::Literal);
        let (src0, vsrc1) = (Slot::Code(SRC0), Slot::Vgpr(9));
        match form {
            _ if op.swaps() => self.operands(&[def, src0], &[Slot::Def(1), Slot::Def(0)]),
            _ if is_literal(1) => self.operands(&[def], &[src0, Slot::Literal, vsrc1]),
            _ if is_literal(2) => self.operands(&[def], &[src0, vsrc1, Slot::Literal]),
            Form::E32 | Form::E64 => self.operands(&[def, Slot::Vcc], &[src0, vsrc1, Slot::Vcc]),
            Form::Sdwa => {
                let sources = [Slot::SdwaSource(32, 55), Slot::SdwaSource(9, 63), Slot::Vcc];
                self.operands(&[def, Slot::Vcc], &sources);
                self.sdwa(op);
            }
            Form::Dpp => {
                self.operands(&[def, Slot::Vcc], &[src0, vsrc1, Slot::Vcc]);
                match modifiers.dpp() {
                    Some(dpp) if dpp.is_dpp8() => self.dpp8(SRC0, dpp),
                    _ => self.dpp(op),
                }
            }
        }
    }

    fn sdwa(&mut self, op: Op) {
        (self.fixed, self.dwords) = (self.fixed | SRC0.place(SDWA_CODE), 2);
        if op.encoding() != Encoding::Vopc {
            self.modifiers.extend([
                (Field::DST_SEL, 40),
                (Field::DST_UNUSED, 43),
                (Field::CLAMP, 45),
            ]);
            self.modifier_if(op.defs()[0].value.is_float(), Field::OMOD, 46);
        }
        for source in 0..op.sources().len().min(2) {
            let (base, float) = (48 + 8 * source as u32, op.takes_sign_modifiers(source));
            self.modifiers.push((Field::SRC_SEL[source], base));
            self.modifier_if(!float, Field::SEXT.bit(source), base + 3);
            self.modifier_if(float, Field::NEG.bit(source), base + 4);
            self.modifier_if(float, Field::ABS.bit(source), base + 5);
        }
    }

    /// Adds a last dword, which holds the first source. `code` stands in that source's usual place.
    fn dpp_dword(&mut self, src0: Bits, code: u32) {
        self.fixed |= src0.place(code);
        self.sources[0] = Slot::Vgpr(32 * u32::from(self.dwords));
        self.dwords += 1;
    }

    fn dpp_controls(&mut self) {
        let fields = [
            (Field::DPP_CTRL, 8),
            (Field::BOUND_CTRL, 19),
            (Field::BANK_MASK, 24),
            (Field::ROW_MASK, 28),
        ];
        let base = 32 * (u32::from(self.dwords) - 1);
        self.modifiers.extend(fields.map(|(field, bit)| (field, base + bit)));
    }

    fn dpp(&mut self, op: Op) {
        self.dpp_dword(SRC0, DPP_CODE);
        self.dpp_controls();
        for source in (0..2).filter(|&source| op.takes_sign_modifiers(source)) {
            let base = 52 + 2 * source as u32;
            self.modifiers
                .extend([(Field::NEG.bit(source), base), (Field::ABS.bit(source), base + 1)]);
        }
    }

    fn long_vector(&mut self, op: Op) {
        let def =
            if op.defs()[0].kind == Kind::Vector { Slot::Vgpr(0) } else { Slot::Code(Bits(0, 7)) };
        let [a, b, c] = LONG_SOURCES.map(Slot::Code);
        self.operands(&[def, Slot::Code(Bits(8, 7))], &[a, b, c]);
        self.sources.push(if op.has(Flags::TRUTH_TABLE) { Slot::TruthTable } else { Slot::Vcc });
        self.modifier_if(op.has(Flags::CLAMP), Field::CLAMP, 15);
        self.modifier_if(op.has(Flags::OMOD), Field::OMOD, 59);
        let vop3p = op.encoding() == Encoding::Vop3p;
        if vop3p
            && (op.has(Flags::WMMA)
                || op.defs()[0].dwords == 1 && op.sources()[0].value == Value::Int32)
        {
            return self.unpacked(op);
        }
        self.modifier_if(op.has(Flags::OP_SEL), Field::OP_SEL.bit(3), 14);
        let packed = vop3p && !op.has(Flags::MIX);
        for source in 0..op.sources().len().min(3) {
            let (at, float) = (source as u32, op.takes_sign_modifiers(source));
            self.modifier_if(float, Field::NEG.bit(source), 61 + at);
            // A second def takes the place of `abs`.
            let second = if packed { Field::NEG_HI } else { Field::ABS };
            self.modifier_if(float && op.defs().len() == 1, second.bit(source), 8 + at);
            self.modifier_if(vop3p || op.has(Flags::OP_SEL), Field::OP_SEL.bit(source), 11 + at);
            self.modifier_if(vop3p, Field::OP_SEL_HI.bit(source), [59, 60, 14][source]);
        }
        if vop3p && op.sources().len() == 2 {
            self.fixed |= 1 << 14;
        }
    }

    /// A VOP3P instruction whose sources are not pairs of halves. `op_sel_hi` is all ones.
    fn unpacked(&mut self, op: Op) {
        self.fixed |= HIGH_HALVES;
        self.modifier_if(op.has(Flags::OP_SEL), Field::OP_SEL.bit(2), 13);
        self.modifier_if(op.has(Flags::SIGN_MODIFIERS), Field::NEG.bit(0), 61);
        self.modifier_if(op.has(Flags::SIGN_MODIFIERS), Field::NEG.bit(1), 62);
        self.implied |= if op.has(Flags::WMMA) { Field::IN_PLACE.mask() } else { 0 };
        if op.takes_sign_modifiers(2) {
            self.modifiers.extend([(Field::NEG.bit(2), 63), (Field::NEG_HI.bit(2), 10)]);
        } else if op.is_sparse() {
            // It adds to its def, has its indices in the addend's field, and chooses a set of them.
            self.sources.insert(2, Slot::Def(0));
            self.modifiers.extend([0, 1].map(|bit| (Field::OP_SEL.bit(bit), 11 + bit as u32)));
        }
    }

    fn memory(&mut self, op: Op) {
        let stores = op.has(Flags::MAY_STORE);
        let (address, data, vdst) = (Slot::Vgpr(32), Slot::Vgpr(40), Slot::Vgpr(56));
        match op.encoding() {
            Encoding::Ds => {
                self.operands(&[vdst], &[address, data, Slot::Vgpr(48)]);
                self.offset = Some(Bits(0, 16));
            }
            Encoding::Smem => {
                self.operands(
                    &[Slot::Code(Bits(6, 7))],
                    &[Slot::Aligned(Bits(0, 6), 1), Slot::SmemOffset],
                );
                self.modifier_if(op.has(Flags::MAY_LOAD), Field::GLC, 16);
            }
            _ if op.sources().is_empty() => {}
            Encoding::Mimg => self.gfx9_image(op),
            Encoding::Mubuf => {
                let rest = [
                    Slot::BufferAddress(32),
                    Slot::Aligned(Bits(48, 5), 2),
                    Slot::Code(Bits(56, 8)),
                ];
                self.operands(&[data], &[data][..usize::from(stores)]);
                self.operands(&[], &rest);
                self.sources.extend(op.has(Flags::TYPED).then_some(Slot::Field(Bits(19, 7))));
                self.modifiers.extend([(Field::OFFEN, 12), (Field::IDXEN, 13)]);
                self.vector_memory(op, Bits(0, 12), 14);
            }
            _ => {
                self.flat_operands(op, 13);
                self.vector_memory(op, Bits(0, 13), 16);
            }
        }
    }

    /// A scratch instruction has a bit that says whether it has a `vaddr`.
    fn flat_operands(&mut self, op: Op, has_vaddr: u32) {
        let address = match op.encoding() {
            Encoding::Scratch => Slot::OptionalVgpr(32, has_vaddr),
            _ => Slot::Vgpr(32),
        };
        let count = 1 + usize::from(op.has(Flags::MAY_STORE));
        self.operands(&[Slot::Vgpr(56)], &[address, Slot::Vgpr(40)][..count]);
        self.operands(&[], &[Slot::Saddr(SADDR)]);
    }

    fn vector_memory(&mut self, op: Op, offset: Bits, glc: u32) {
        self.offset = Some(offset);
        self.modifiers.push((Field::SLC, if op.has(Flags::TYPED) { 54 } else { 17 }));
        self.modifier_if(!op.has(Flags::ATOMIC), Field::GLC, glc);
        self.returns = op.has(Flags::ATOMIC).then_some(Bits(glc, 1));
    }
}

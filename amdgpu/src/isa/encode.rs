//! Instructions to bytes.

use smallvec::SmallVec;

use super::constant::inline_code;
use super::layout::{self, Bits, Layout, Slot};
use super::modifiers::Field;
use super::register::{self, VGPR_CODE};
use super::{
    Encoding, Form, Illegal, MachineInst, Modifiers, Op, Operand, OperandType, dual, literal_for,
};
use crate::Target;

/// One instruction's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    bytes: [u8; 16],
    len: u8,
}

impl Encoded {
    pub(super) fn new(word: u128, dwords: u8) -> Self {
        Self { bytes: word.to_le_bytes(), len: 4 * dwords }
    }

    pub(super) fn word(&self) -> u128 {
        u128::from_le_bytes(self.bytes)
    }

    /// A label's distance goes in the first two bytes, and a symbol's value in the last four.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

pub fn encode(inst: &MachineInst, target: &Target) -> Result<Encoded, Illegal> {
    Encoder::new(target).encode(inst)
}

/// Encodes instructions for one target, and keeps the layouts that it has worked out.
pub struct Encoder<'t> {
    pub target: &'t Target,
    /// Each with the opcode and the modifiers that choose it.
    layouts: SmallVec<[(Op, Modifiers, Layout); 1]>,
    /// By a hash of those, the last entry that was wanted.
    recent: [u8; 256],
}

impl<'t> Encoder<'t> {
    pub fn new(target: &'t Target) -> Self {
        Self { target, layouts: SmallVec::new(), recent: [0; 256] }
    }

    pub fn encode(&mut self, inst: &MachineInst) -> Result<Encoded, Illegal> {
        match &inst.partner {
            Some(partner) => {
                let halves = [self.alone(inst)?, self.alone(partner)?];
                dual::encode_pair(inst, partner, halves, self.target)
            }
            None => self.alone(inst),
        }
    }

    fn alone(&mut self, inst: &MachineInst) -> Result<Encoded, Illegal> {
        if !inst.concerns_agprs() || !inst.op.exists(self.target) {
            return self.on_vgprs(inst, 0);
        }
        let (plain, agpr_bits) = inst.without_agprs(self.target)?;
        self.on_vgprs(&plain, agpr_bits)
    }

    fn on_vgprs(&mut self, inst: &MachineInst, agpr_bits: u128) -> Result<Encoded, Illegal> {
        let target = self.target;
        inst.check_operands(target)?;
        write(inst, self.layout(inst), agpr_bits, target)
    }

    fn layout(&mut self, inst: &MachineInst) -> &Layout {
        let (op, form) = (inst.op, inst.modifiers.form());
        let key = if form == Form::Dpp { inst.modifiers } else { Modifiers::NONE.with_form(form) };
        let recent = &mut self.recent[(usize::from(op.index()) + 101 * form as usize) % 256];
        let is_wanted = |kept: &(Op, Modifiers, Layout)| (kept.0, kept.1) == (op, key);
        if !self.layouts.get(usize::from(*recent)).is_some_and(is_wanted) {
            if self.layouts.len() > u8::MAX.into() {
                self.layouts.clear();
            }
            *recent = self.layouts.iter().position(is_wanted).unwrap_or_else(|| {
                self.layouts.push((op, key, Layout::of(op, key, self.target)));
                self.layouts.len() - 1
            }) as u8;
        }
        &self.layouts[usize::from(*recent)].2
    }
}

fn write(
    inst: &MachineInst,
    layout: &Layout,
    agpr_bits: u128,
    target: &Target,
) -> Result<Encoded, Illegal> {
    let mut writer = Writer {
        inst,
        target,
        word: layout.fixed | agpr_bits,
        literal: None,
        has_more_address: false,
    };
    for (index, (&def, &slot)) in inst.defs.iter().zip(&layout.defs).enumerate() {
        writer.operand(slot, def, inst.op.defs()[index]).ok_or(match slot {
            Slot::Vcc => Illegal::DefNotVcc(index),
            _ => Illegal::Def(index),
        })?;
    }
    for (index, (&source, &slot)) in inst.sources.iter().zip(&layout.sources).enumerate() {
        let earlier = writer.literal;
        writer.operand(slot, source, inst.source_type(index)).ok_or(match slot {
            Slot::Vcc => Illegal::SourceNotVcc(index),
            Slot::Def(_) => Illegal::NotTied(index),
            _ => Illegal::Source(index),
        })?;
        if earlier.is_some() && writer.literal != earlier {
            return Err(Illegal::TwoLiterals);
        }
    }
    if let (Some(tied), Some(def)) = (inst.op.tied_source(inst.modifiers), inst.defs.first())
        && inst.sources[tied] != *def
    {
        return Err(Illegal::NotTied(tied));
    }
    writer.modifiers(layout)?;
    let literal = writer.literal.map(|literal| literal.imm().unwrap_or(0) as u128);
    let word = writer.word | literal.map_or(0, |literal| literal << (32 * layout.dwords));
    Ok(Encoded::new(word, layout.dwords + u8::from(literal.is_some() || writer.has_more_address)))
}

struct Writer<'a> {
    inst: &'a MachineInst,
    target: &'a Target,
    word: u128,
    /// The literal dword, or the symbol that stands for it.
    literal: Option<Operand>,
    has_more_address: bool,
}

impl Writer<'_> {
    fn put(&mut self, bits: Bits, value: u32) -> Option<()> {
        self.word |= bits.place(value);
        (value >> bits.1 == 0).then_some(())
    }

    #[inline(always)]
    fn register(&self, operand: Operand) -> Option<u32> {
        register::code(operand.reg()?, self.target)
    }

    fn code(&mut self, operand: Operand, ty: OperandType) -> Option<u32> {
        match operand {
            Operand::Reg(_) => self.register(operand),
            _ => operand
                .imm()
                .and_then(|bits| inline_code(bits, ty.value))
                .or_else(|| self.literal(operand, ty).map(|()| layout::LITERAL_CODE)),
        }
    }

    fn literal(&mut self, operand: Operand, ty: OperandType) -> Option<()> {
        self.literal = Some(match operand {
            Operand::Imm(bits) => Operand::Imm(literal_for(bits, ty)?.into()),
            Operand::Symbol { .. } => operand,
            _ => return None,
        });
        (self.inst.has_room_for_literal(self.target) && !ty.tile).then_some(())
    }

    fn operand(&mut self, slot: Slot, operand: Operand, ty: OperandType) -> Option<()> {
        let modifiers = self.inst.modifiers;
        match slot {
            Slot::Code(bits) => self.code(operand, ty).and_then(|code| self.put(bits, code)),
            Slot::Vgpr(bit) => {
                self.put(Bits(bit, 8), self.register(operand)?.checked_sub(VGPR_CODE)?)
            }
            Slot::LowVgpr(bit) => {
                self.put(Bits(bit, 7), self.register(operand)?.checked_sub(VGPR_CODE)?)
            }
            Slot::HalfSource => {
                let (code, high) = (self.code(operand, ty)?, modifiers.op_sel() & 1 != 0);
                let fits = if code < VGPR_CODE { !high } else { code & layout::HIGH_HALF == 0 };
                self.put(layout::SRC0, code | if high { layout::HIGH_HALF } else { 0 })?;
                fits.then_some(())
            }
            Slot::OptionalVgpr(..) if operand == Operand::Off => Some(()),
            Slot::OptionalVgpr(bit, present) => {
                self.put(Bits(present, 1), 1)?;
                self.operand(Slot::Vgpr(bit), operand, ty)
            }
            Slot::Aligned(bits, shift) => self.put(bits, self.register(operand)? >> shift),
            Slot::SdwaSource(bit, scalar) => {
                let code = self.code(operand, ty)?;
                self.put(Bits(scalar, 1), u32::from(code < VGPR_CODE))?;
                self.put(Bits(bit, 8), code % VGPR_CODE)
            }
            Slot::SdwaMask if operand == self.target.vcc().into() => Some(()),
            Slot::SdwaMask => {
                self.put(layout::SDWA_HAS_SDST, 1)?;
                self.put(layout::SDWA_SDST, self.register(operand)?)
            }
            Slot::Saddr(bits) if operand == Operand::Off => {
                self.put(bits, layout::no_saddr(self.target))
            }
            Slot::Saddr(bits) => {
                let off = layout::no_saddr(self.target);
                self.put(bits, self.register(operand).filter(|&code| code != off)?)
            }
            Slot::SmemOffset => self.smem_offset(operand),
            Slot::BufferAddress(bit) if modifiers.memory().offen || modifiers.memory().idxen => {
                self.operand(Slot::Vgpr(bit), operand, ty)
            }
            Slot::AddressField(..) if operand == Operand::Off => Some(()),
            Slot::AddressField(_, bit) => self.operand(Slot::Vgpr(bit), operand, ty),
            Slot::TruthTable => {
                let table = u8::try_from(operand.imm()?).ok()?;
                (0..)
                    .step_by(3)
                    .zip(layout::TRUTH_TABLE)
                    .try_for_each(|(low, bits)| self.put(bits, u32::from(table) >> low & 7))
            }
            Slot::BufferAddress(_) => (operand == Operand::Off).then_some(()),
            Slot::ImageAddress(0) => self.operand(Slot::Vgpr(32), operand, ty),
            Slot::ImageAddress(_) if operand == Operand::Off => Some(()),
            Slot::ImageAddress(part) => {
                self.has_more_address = true;
                self.put(self.target.generation().encodings.scattered, 1)?;
                self.operand(Slot::Vgpr(56 + 8 * u32::from(part)), operand, ty)
            }
            Slot::Field(bits) => match operand {
                Operand::Wait(wait) => {
                    self.put(bits, wait.encode(self.inst.op, self.target)?.into())
                }
                _ => self.put(bits, u32::from(operand.imm().unwrap_or(0) as u16)),
            },
            Slot::Literal => self.literal(operand, ty),
            Slot::Vcc => (operand == self.target.vcc().into()).then_some(()),
            Slot::Exec => (operand == self.target.exec().into()).then_some(()),
            Slot::Def(def) => (self.inst.defs.get(def) == Some(&operand)).then_some(()),
        }
    }

    fn smem_offset(&mut self, soffset: Operand) -> Option<()> {
        let offset = self.inst.modifiers.memory().offset;
        if soffset != Operand::Off {
            let code = self.register(soffset)?;
            if offset == 0 {
                return self.put(Bits(layout::SMEM_OFFSET.0, 7), code);
            }
            self.put(layout::SMEM_SOFFSET, code)?;
            self.put(layout::SMEM_HAS_BOTH, 1)?;
        }
        self.word |= layout::SMEM_OFFSET.place(offset as u32);
        self.put(layout::SMEM_HAS_IMMEDIATE, 1)
    }

    fn modifiers(&mut self, layout: &Layout) -> Result<(), Illegal> {
        let (op, modifiers) = (self.inst.op, self.inst.modifiers);
        self.word |= layout.returns.map_or(0, |bit| bit.place(self.inst.defs.len() as u32));
        if modifiers.bits() & !Field::FORM.mask() == 0 {
            self.word |= layout.neutral;
            return Ok(());
        }
        let mut placed = Field::FORM.mask()
            | Field::TAG.mask()
            | layout.implied
            | match op.encoding() {
                Encoding::Sopp | Encoding::Sopk if op.is_counter_wait(self.target) => {
                    Field::SOFT.mask()
                }
                // The bit of a source that is not there means nothing.
                Encoding::Vop3p => Field::OP_SEL_HI.mask(),
                encoding if encoding.is_memory() => Field::OFFSET.mask(),
                _ => 0,
            };
        for &(field, bit) in &layout.modifiers {
            let value = modifiers.get(field);
            if value != 0 {
                self.word |= Bits(bit, field.width()).place(value);
            }
            placed |= field.mask();
        }
        self.word |= layout.offset.map_or(0, |bits| bits.place(modifiers.memory().offset as u32));
        let legal =
            modifiers.bits() & !placed == 0 && modifiers.suits(op) && modifiers.selects_exist();
        if legal { Ok(()) } else { Err(Illegal::Modifier) }
    }
}

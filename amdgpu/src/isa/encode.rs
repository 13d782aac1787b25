//! Instructions to bytes.

use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

use super::check::Signature;
use super::constant::inline_code;
use super::layout::{self, Bits, Layout, Slot};
use super::modifiers::Field;
use super::register::{self, VGPR_CODE};
use super::{
    Encoding, Flags, Form, Illegal, MachineInst, Modifiers, Op, Operand, OperandType, dual,
    literal_for,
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

/// What is the same for all instructions of one opcode and form.
struct Recipe {
    signature: Signature,
    layout: Layout,
}

/// Encodes instructions for one target, and keeps the recipes that it has worked out.
pub struct Encoder<'t> {
    pub target: &'t Target,
    recipes: FxHashMap<(Op, Modifiers), Box<Recipe>>,
}

impl<'t> Encoder<'t> {
    pub fn new(target: &'t Target) -> Self {
        Self { target, recipes: FxHashMap::default() }
    }

    #[inline]
    pub fn encode(&mut self, inst: &MachineInst) -> Result<Encoded, Illegal> {
        match &inst.partner {
            Some(partner) => {
                let halves = [self.alone(inst)?, self.alone(partner)?];
                dual::encode_pair(inst, partner, halves, self.target)
            }
            None => self.alone(inst),
        }
    }

    #[inline]
    fn alone(&mut self, inst: &MachineInst) -> Result<Encoded, Illegal> {
        // An AGPR suits no operand's type, so only what fails need be searched for one.
        let is_plain = !inst.op.has(Flags::MFMA) && !inst.op.moves_agpr();
        match is_plain.then(|| self.on_vgprs(inst, 0)) {
            Some(Ok(encoded)) => Ok(encoded),
            _ => self.on_any_registers(inst),
        }
    }

    fn on_any_registers(&mut self, inst: &MachineInst) -> Result<Encoded, Illegal> {
        if !inst.concerns_agprs() || !inst.op.exists(self.target) {
            return self.on_vgprs(inst, 0);
        }
        let (plain, agpr_bits) = inst.without_agprs(self.target)?;
        self.on_vgprs(&plain, agpr_bits)
    }

    fn on_vgprs(&mut self, inst: &MachineInst, agpr_bits: u128) -> Result<Encoded, Illegal> {
        let (op, form, target) = (inst.op, inst.modifiers.form(), self.target);
        let key = if form == Form::Dpp { inst.modifiers } else { Modifiers::NONE.with_form(form) };
        let recipe = match self.recipes.entry((op, key)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let signature = Signature::of(op, key, target)?;
                place.insert(Box::new(Recipe { signature, layout: Layout::of(op, key, target) }))
            }
        };
        inst.check_operands(&recipe.signature, target)?;
        write(inst, recipe, agpr_bits, target)
    }
}

#[inline]
fn write(
    inst: &MachineInst,
    Recipe { signature, layout }: &Recipe,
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
        if !writer.plain_register(slot, def) {
            writer.operand(slot, def, signature.defs[index]).ok_or(match slot {
                Slot::Vcc => Illegal::DefNotVcc(index),
                _ => Illegal::Def(index),
            })?;
        }
    }
    for (index, (&source, &slot)) in inst.sources.iter().zip(&layout.sources).enumerate() {
        if writer.plain_register(slot, source) {
            continue;
        }
        let earlier = writer.literal;
        writer.operand(slot, source, signature.source_type(inst, index)).ok_or(match slot {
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

    /// Writes a register that has a field to itself in the first two dwords, as most do. Returns
    /// whether it was one.
    #[inline(always)]
    fn plain_register(&mut self, slot: Slot, operand: Operand) -> bool {
        let (low, value) = match (slot, self.register(operand)) {
            (Slot::Code(Bits(low @ ..56, width)), Some(code)) if code >> width == 0 => (low, code),
            (Slot::Vgpr(low @ ..=56), Some(code @ VGPR_CODE..)) => (low, code - VGPR_CODE),
            _ => return false,
        };
        self.word |= u128::from(u64::from(value) << low);
        true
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

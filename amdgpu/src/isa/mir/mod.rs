//! Target instructions as MIR holds them.

mod rdna;
mod syntax;
mod template;
mod verify;

pub use syntax::Syntax;
pub use verify::verify;

use smallvec::SmallVec;
use wavelift_mir::{self as mir, Function, Inst, Opcode, Reloc, SourceLoc};

use super::dual::short_form;
use super::modifiers::Field;
use super::{Flags, MachineInst, Modifiers, Op, Operand, SymbolPart};
use crate::Target;

const RELOCS: [(Reloc, SymbolPart); 6] = [
    (Reloc::Abs32Lo, SymbolPart::Abs32Lo),
    (Reloc::Abs32Hi, SymbolPart::Abs32Hi),
    (Reloc::Rel32Lo, SymbolPart::Rel32Lo),
    (Reloc::Rel32Hi, SymbolPart::Rel32Hi),
    (Reloc::GotPcRel32Lo, SymbolPart::GotPcRel32Lo),
    (Reloc::GotPcRel32Hi, SymbolPart::GotPcRel32Hi),
];

impl Op {
    /// The target instruction that a MIR opcode stands for, if it is not generic.
    #[inline]
    pub fn of(opcode: Opcode) -> Option<Self> {
        if let Opcode::Target(index) = opcode { Self::from_index(index) } else { None }
    }

    /// Whether MIR lists the registers passed, after the instruction's own operands.
    fn passes_registers(self) -> bool {
        self.has(Flags::CALL) || self == Self::S_SETPC_B64
    }
}

impl From<Op> for Opcode {
    fn from(op: Op) -> Self {
        Self::Target(op.index())
    }
}

impl MachineInst {
    /// A target instruction whose operands are all physical. Labels and symbols keep MIR's indices.
    #[inline]
    pub fn from_mir(function: &Function, inst: Inst) -> Option<Self> {
        Self::lower(function, inst, |operand, _| physical(operand))
    }

    /// Becomes what [`Self::from_mir`] gives, and says whether that is anything. It must have no operands yet.
    #[inline]
    pub fn read_mir(&mut self, function: &Function, inst: Inst) -> bool {
        self.fill(function, inst, |operand, _| physical(operand)).is_some()
    }

    /// Makes this an instruction of `function` that is in no block yet.
    pub fn add_to(&self, function: &mut Function, loc: SourceLoc, target: &Target) -> Inst {
        if let Some(encoded) = self.with_wait_encoded(target) {
            return encoded.add_to(function, loc, target);
        }
        let raise = |operands: &[Operand]| -> SmallVec<[_; 4]> {
            operands.iter().map(|&operand| in_mir(operand)).collect()
        };
        let (mut defs, mut sources) = (raise(&self.defs), raise(&self.sources));
        let mut modifiers = self.modifiers;
        if let Some(partner) = &self.partner {
            defs.extend(raise(&partner.defs));
            sources.extend(raise(&partner.sources));
            modifiers = with_partner(modifiers, partner.op);
        }
        let inst = function.new_inst(self.op.into(), &defs, &sources, loc);
        function[inst].modifiers = modifiers.bits();
        inst
    }

    /// `lower` is given each operand and its position, the defs counted first.
    fn lower(
        function: &Function,
        inst: Inst,
        lower: impl FnMut(mir::Operand, usize) -> Option<Operand>,
    ) -> Option<Self> {
        let mut lowered = Self::new(Op::S_NOP, Modifiers::NONE, &[], &[]);
        lowered.fill(function, inst, lower).map(|()| lowered)
    }

    #[inline]
    fn fill(
        &mut self,
        function: &Function,
        inst: Inst,
        mut lower: impl FnMut(mir::Operand, usize) -> Option<Operand>,
    ) -> Option<()> {
        let op = Op::of(function.opcode(inst))?;
        let (mut defs, mut sources) = function.defs_and_sources(inst);
        if op.passes_registers() {
            (defs, sources) = (defs.get(..op.defs().len())?, sources.get(..op.sources().len())?);
        }
        (self.op, self.modifiers) = (op, Modifiers::from_bits(function[inst].modifiers));
        for (index, &def) in defs.iter().enumerate() {
            self.defs.push(lower(def, index)?);
        }
        for (index, &source) in sources.iter().enumerate() {
            self.sources.push(lower(source, defs.len() + index)?);
        }
        partner_of(self.modifiers).map_or(Some(()), |partner| self.split_off(partner))
    }

    /// Moves the operands of a dual-issue instruction's Y half, which follow X's, to a partner.
    #[cold]
    fn split_off(&mut self, partner: Op) -> Option<()> {
        let count = self.op.sources().len();
        let (defs, sources) = (self.defs.get(1..)?, self.sources.get(count..)?);
        self.partner = Some(Box::new(Self::new(partner, short_form(partner), defs, sources)));
        self.modifiers = short_form(self.op);
        self.defs.truncate(1);
        self.sources.truncate(count);
        Some(())
    }
}

fn with_partner(modifiers: Modifiers, partner: Op) -> Modifiers {
    modifiers.set(Field::PARTNER, partner.index().into())
}

fn partner_of(modifiers: Modifiers) -> Option<Op> {
    // The first row is a scalar instruction, so 0 is free to mean none.
    Some(modifiers.get(Field::PARTNER) as u16).filter(|&index| index != 0).and_then(Op::from_index)
}

#[inline]
fn physical(operand: mir::Operand) -> Option<Operand> {
    Some(match operand {
        mir::Operand::Phys(reg) => Operand::Reg(reg),
        mir::Operand::Imm(bits) => Operand::Imm(bits),
        mir::Operand::Off => Operand::Off,
        mir::Operand::Block(block) => Operand::Label(block.as_u32()),
        mir::Operand::Symbol { symbol, reloc, offset } => {
            let &(_, part) = RELOCS.iter().find(|row| row.0 == reloc)?;
            Operand::Symbol { symbol: symbol.as_u32(), part, addend: offset }
        }
        _ => return None,
    })
}

fn in_mir(operand: Operand) -> mir::Operand {
    match operand {
        Operand::Reg(reg) => mir::Operand::Phys(reg),
        Operand::Imm(bits) => mir::Operand::Imm(bits),
        Operand::Off | Operand::Wait(_) => mir::Operand::Off,
        Operand::Label(label) => mir::Block::from_u32(label).into(),
        Operand::Symbol { symbol, part, addend } => {
            let reloc = RELOCS.iter().find(|row| row.1 == part).map_or(Reloc::None, |row| row.0);
            mir::Operand::Symbol { symbol: mir::Symbol::from_u32(symbol), reloc, offset: addend }
        }
    }
}

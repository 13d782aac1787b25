//! One instruction on physical registers.

use smallvec::SmallVec;
use wavelift_mir::PhysReg;

use super::{Encoding, Flags, Form, Modifiers, Op, Operand, OperandType, Value};

#[derive(Debug, PartialEq, Eq)]
pub struct MachineInst {
    pub op: Op,
    pub modifiers: Modifiers,
    pub defs: SmallVec<[Operand; 2]>,
    pub sources: SmallVec<[Operand; 4]>,
    /// The second half of a dual-issue (VOPD) instruction. Both halves are in their short forms,
    /// and both read their sources before either writes.
    pub partner: Option<Box<MachineInst>>,
}

/// The derived one would copy the operands one by one.
impl Clone for MachineInst {
    #[inline]
    fn clone(&self) -> Self {
        let partner = self.partner.clone();
        Self { partner, ..Self::new(self.op, self.modifiers, &self.defs, &self.sources) }
    }
}

/// A few operands, copied without a loop.
#[inline]
fn list<const N: usize>(operands: &[Operand]) -> SmallVec<[Operand; N]> {
    if operands.len() > N {
        return SmallVec::from_slice(operands);
    }
    let padded = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Operand::Off));
    SmallVec::from_buf_and_len(padded, operands.len())
}

impl Op {
    /// Whether the type of a source may depend on modifiers or on other operands.
    #[inline]
    pub(super) fn has_varying_types(self) -> bool {
        matches!(self.encoding(), Encoding::Global | Encoding::Mubuf | Encoding::Mimg)
            || self.has(Flags::FORMAT_FIELDS | Flags::MIX)
    }
}

impl MachineInst {
    #[inline]
    pub fn new(op: Op, modifiers: Modifiers, defs: &[Operand], sources: &[Operand]) -> Self {
        Self { op, modifiers, defs: list(defs), sources: list(sources), partner: None }
    }

    /// The type of source `index`, given this instruction's modifiers and absent operands.
    ///
    /// # Panics
    /// If the opcode has no such source in this form.
    #[inline(always)]
    pub fn source_type(&self, index: usize) -> OperandType {
        let Some(&ty) = self.op.sources().get(index) else { return self.op.defs()[0] };
        if self.op.has_varying_types() { self.refined(index, ty) } else { ty }
    }

    #[inline(always)]
    pub fn def_type(&self, index: usize) -> OperandType {
        let ty = self.op.defs()[index];
        if self.op.encoding() == Encoding::Mimg { self.image_data_type(ty) } else { ty }
    }

    #[inline(never)]
    fn refined(&self, index: usize, ty: OperandType) -> OperandType {
        match self.op.encoding() {
            Encoding::Mimg => self.image_source_type(index, ty),
            Encoding::Global if index == 0 && self.scalar_base().is_some() => {
                OperandType { value: Value::Int32, dwords: 1, ..ty }
            }
            Encoding::Mubuf
                if ty.optional
                    && self.modifiers.memory().offen
                    && self.modifiers.memory().idxen =>
            {
                OperandType { value: Value::Int64, dwords: 2, ..ty }
            }
            Encoding::Vop3p if index < 2 && self.op.has(Flags::FORMAT_FIELDS) => {
                ty.wide(self.factor_bits(index))
            }
            Encoding::Vop3p
                if self.op.has(Flags::MIX) && self.modifiers.op_sel_hi() >> index & 1 != 0 =>
            {
                OperandType { value: Value::F16, ..ty }
            }
            _ => ty,
        }
    }

    /// The `saddr` of a global instruction.
    pub(super) fn scalar_base(&self) -> Option<PhysReg> {
        self.sources.get(1 + usize::from(self.op.has(Flags::MAY_STORE)))?.reg()
    }

    /// Whether a vector ALU instruction is in a VOP1, VOP2 or VOPC encoding.
    pub fn is_short(&self) -> bool {
        match self.modifiers.form() {
            Form::E64 => self.op.has(Flags::E32_ONLY),
            Form::Dpp => !self.modifiers.is_long_dpp(),
            Form::E32 | Form::Sdwa => true,
        }
    }

    /// This instruction, and its partner if it has one.
    pub fn halves(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.partner.as_deref())
    }

    /// Visits each register that is an operand of either half, but `null`.
    #[inline]
    pub fn for_each_named(&self, mut visit: impl FnMut(PhysReg)) {
        self.for_each(|inst| &inst.defs, &[], &mut visit);
        self.for_each(|inst| &inst.sources, &[], visit);
    }

    /// Every register that either half reads, the implicit ones too.
    pub fn reads(&self) -> impl Iterator<Item = PhysReg> + '_ {
        self.registers(|inst| &inst.sources, IMPLICIT_READS)
    }

    /// Every register that either half writes, the implicit ones too.
    pub fn writes(&self) -> impl Iterator<Item = PhysReg> + '_ {
        self.registers(|inst| &inst.defs, IMPLICIT_WRITES)
    }

    /// Visits what [`Self::reads`] gives, in a tighter loop.
    #[inline(always)]
    pub fn for_each_read(&self, visit: impl FnMut(PhysReg)) {
        self.for_each(|inst| &inst.sources, IMPLICIT_READS, visit);
    }

    #[inline(always)]
    pub fn for_each_write(&self, visit: impl FnMut(PhysReg)) {
        self.for_each(|inst| &inst.defs, IMPLICIT_WRITES, visit);
    }

    fn registers<'a>(
        &'a self,
        explicit: impl Fn(&'a Self) -> &'a [Operand],
        implicit: &'static Implicit,
    ) -> impl Iterator<Item = PhysReg> + 'a {
        let implicit = implicit.iter().filter(|(flag, _)| self.op.has(*flag)).map(|&(_, reg)| reg);
        let second = self.partner.as_deref().map_or(&[][..], &explicit);
        let named = explicit(self).iter().chain(second).filter_map(|operand| operand.reg());
        named.filter(|&reg| reg != PhysReg::NULL).chain(implicit)
    }

    #[inline(always)]
    fn for_each(
        &self,
        explicit: impl Fn(&Self) -> &[Operand],
        implicit: &Implicit,
        mut visit: impl FnMut(PhysReg),
    ) {
        let mut next = Some(self);
        while let Some(half) = next {
            for reg in explicit(half).iter().filter_map(|operand| operand.reg()) {
                if reg != PhysReg::NULL {
                    visit(reg);
                }
            }
            next = half.partner.as_deref();
        }
        if self.op.has(implicit.iter().fold(Flags::empty(), |all, &(flag, _)| all | flag)) {
            implicit.iter().filter(|(flag, _)| self.op.has(*flag)).for_each(|&(_, reg)| visit(reg));
        }
    }
}

/// Registers that no operand names, each with the flag of the instructions that have it.
type Implicit = [(Flags, PhysReg)];

const IMPLICIT_READS: &Implicit = &[
    (Flags::READS_EXEC, PhysReg::EXEC),
    (Flags::READS_SCC, PhysReg::SCC),
    (Flags::READS_VCC, PhysReg::VCC),
    (Flags::READS_M0, PhysReg::M0),
];

const IMPLICIT_WRITES: &Implicit = &[
    (Flags::WRITES_EXEC, PhysReg::EXEC),
    (Flags::WRITES_SCC, PhysReg::SCC),
    (Flags::WRITES_M0, PhysReg::M0),
];

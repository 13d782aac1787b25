//! Virtual registers, constants and aliases.

use crate::{Function, Inst, Name, Operand, Reg, Type};
use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;

/// Where a value lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    /// Not chosen yet.
    None,
    /// One value for the wave. A boolean here is 0 or 1.
    Sgpr,
    Vgpr,
    /// An accumulator of matrix instructions. The allocator chooses these among the VGPR values.
    Agpr,
    /// A boolean for each lane, as bits of SGPRs. Bits of lanes that were inactive are garbage.
    Mask,
}

/// What gives a register its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegDef {
    /// Nothing yet.
    None,
    Param,
    Inst(Inst),
    /// A constant of at most 64 bits, zero-extended. It is in no block and is valid everywhere.
    Const(u64),
    /// `undef` or `poison`. It is in no block and is valid everywhere.
    Undef,
    /// Replaced by another register. It keeps its name, so reports can follow it.
    Alias(Reg),
}

#[derive(Clone, Debug)]
pub(super) struct RegData {
    ty: Type,
    bank: Bank,
    pub(super) def: RegDef,
    name: PackedOption<Name>,
}

impl Function {
    #[inline]
    pub fn new_reg(&mut self, ty: Type) -> Reg {
        self.new_reg_in(Bank::None, ty)
    }

    #[inline]
    pub fn new_reg_in(&mut self, bank: Bank, ty: Type) -> Reg {
        self.regs.push(RegData { ty, bank, def: RegDef::None, name: None.into() })
    }

    /// The one register that holds these bits in this type, which is a scalar or pointer of at
    /// most 64 bits. Wider constants and vectors are built by instructions.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        debug_assert!(!ty.is_vector() && ty.bits() <= 64);
        self.intern(ty, Some(bits & ty.mask()))
    }

    /// The one undefined register of a type.
    pub fn undef(&mut self, ty: Type) -> Reg {
        self.intern(ty, None)
    }

    /// The registers that [`Self::constant`] and [`Self::undef`] have given, in no order.
    pub fn constants(&self) -> impl Iterator<Item = Reg> + '_ {
        self.constants.values().copied()
    }

    fn intern(&mut self, ty: Type, bits: Option<u64>) -> Reg {
        let def = bits.map_or(RegDef::Undef, RegDef::Const);
        let regs = &mut self.regs;
        *self
            .constants
            .entry((ty, bits))
            .or_insert_with(|| regs.push(RegData { ty, bank: Bank::None, def, name: None.into() }))
    }

    /// The size for a table with an entry for each register.
    #[inline]
    pub fn reg_count(&self) -> usize {
        self.regs.len()
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.regs[reg].ty
    }

    #[inline]
    pub fn set_ty(&mut self, reg: Reg, ty: Type) {
        self.regs[reg].ty = ty;
    }

    #[inline]
    pub fn bank(&self, reg: Reg) -> Bank {
        self.regs[reg].bank
    }

    #[inline]
    pub fn set_bank(&mut self, reg: Reg, bank: Bank) {
        self.regs[reg].bank = bank;
    }

    #[inline]
    pub fn def(&self, reg: Reg) -> RegDef {
        self.regs[reg].def
    }

    /// Creating an instruction does this for its defs.
    #[inline]
    pub fn set_def(&mut self, reg: Reg, def: RegDef) {
        self.regs[reg].def = def;
    }

    #[inline]
    pub fn def_inst(&self, reg: Reg) -> Option<Inst> {
        if let RegDef::Inst(inst) = self.def(reg) { Some(inst) } else { None }
    }

    /// The bits of a constant, zero-extended.
    #[inline]
    pub fn const_bits(&self, reg: Reg) -> Option<u64> {
        if let RegDef::Const(bits) = self.def(reg) { Some(bits) } else { None }
    }

    /// The value of a constant, read as signed.
    #[inline]
    pub fn const_signed(&self, reg: Reg) -> Option<i64> {
        self.const_bits(reg).map(|bits| self.ty(reg).sign_extend(bits))
    }

    #[inline]
    pub fn is_undef(&self, reg: Reg) -> bool {
        self.def(reg) == RegDef::Undef
    }

    /// The source's name for the value, without the `%`.
    pub fn reg_name(&self, reg: Reg) -> Option<&str> {
        self.regs[reg].name.expand().map(|name| self.name(name))
    }

    pub fn set_reg_name(&mut self, reg: Reg, name: &str) {
        self.regs[reg].name = self.add_name(name).into();
    }

    /// Gives `reg` the source name of `from`, unless it has one.
    pub fn inherit_name(&mut self, reg: Reg, from: Reg) {
        if self.regs[reg].name.is_none() {
            self.regs[reg].name = self.regs[from].name;
        }
    }

    /// Replaces `old` by `new`. The caller drops the instruction that defined `old`. Uses change
    /// at [`Self::resolve_sources`] or [`Self::resolve_aliases`], which a pass calls before it ends.
    #[inline]
    pub fn alias(&mut self, old: Reg, new: Reg) {
        let new = self.resolve(new);
        debug_assert!(old != new, "{old} would stand for itself");
        self.regs[old].def = RegDef::Alias(new);
        self.has_pending_aliases = true;
    }

    /// The register that `reg` now stands for.
    #[inline]
    pub fn resolve(&self, mut reg: Reg) -> Reg {
        while let RegDef::Alias(next) = self.def(reg) {
            reg = next;
        }
        reg
    }

    /// Brings one instruction's sources up to date with the aliases.
    #[inline(always)]
    pub fn resolve_sources(&mut self, inst: Inst) {
        if self.has_pending_aliases {
            let sources = self[inst].sources();
            follow_aliases(&mut self.regs, &mut self.operands[sources]);
        }
    }

    /// The same as [`Self::resolve_aliases`], for a pass that has resolved the sources of all
    /// instructions in an order where definitions come first. Only phis can be behind then.
    pub fn resolve_aliases_in_phis(&mut self) {
        for position in 0..self.layout.len() {
            let block = self.layout[position];
            for index in 0..self.phis(block).len() {
                self.resolve_sources(self.insts(block)[index]);
            }
        }
        self.has_pending_aliases = false;
    }

    /// Brings the sources of every instruction in the layout up to date with the aliases.
    pub fn resolve_aliases(&mut self) {
        if !std::mem::take(&mut self.has_pending_aliases) {
            return;
        }
        for &block in &self.layout {
            for &inst in &self.blocks[block].insts {
                follow_aliases(&mut self.regs, &mut self.operands[self.insts[inst].sources()]);
            }
        }
    }
}

#[inline]
fn follow_aliases(regs: &mut PrimaryMap<Reg, RegData>, operands: &mut [Operand]) {
    for reg in operands.iter_mut().filter_map(Operand::reg_mut) {
        if let RegDef::Alias(next) = regs[*reg].def {
            *reg = if let RegDef::Alias(_) = regs[next].def { shorten(regs, *reg) } else { next };
        }
    }
}

/// Points a chain of aliases straight at its end, and returns that.
#[cold]
fn shorten(regs: &mut PrimaryMap<Reg, RegData>, mut reg: Reg) -> Reg {
    let mut end = reg;
    while let RegDef::Alias(next) = regs[end].def {
        end = next;
    }
    while let RegDef::Alias(next) = &mut regs[reg].def {
        reg = std::mem::replace(next, end);
    }
    end
}

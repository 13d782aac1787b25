//! Creating, reading and editing instructions.

use crate::{
    Block, Flags, Function, Inst, InstData, Intrinsic, MemAccess, Opcode, Operand, Predicate, Reg,
    RegDef, SourceLoc, Symbol,
};
use std::ops::{Index, IndexMut};

const NO_ACCESS: u32 = u32::MAX;

impl Index<Inst> for Function {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}

impl Function {
    /// Creates an instruction that is in no block yet, as the definition of its defs.
    #[inline]
    pub fn new_inst(
        &mut self,
        opcode: Opcode,
        defs: &[Operand],
        sources: &[Operand],
        loc: SourceLoc,
    ) -> Inst {
        let inst = self.insts.push(InstData {
            opcode,
            flags: Flags::NONE,
            loc,
            modifiers: 0,
            first_operand: self.operands.len() as u32,
            defs: defs.len() as u32,
            sources: sources.len() as u32,
            access: NO_ACCESS,
        });
        for &def in defs {
            self.operands.push(def);
            if let Some(reg) = def.reg() {
                self.set_def(reg, RegDef::Inst(inst));
            }
        }
        sources.iter().for_each(|&source| self.operands.push(source));
        self.summary.add(inst, opcode);
        if let [Operand::Intrinsic(intrinsic), ..] = *sources {
            self.summary.add_intrinsic(intrinsic);
        }
        inst
    }

    /// A fence, a mark among asynchronous loads or a wait for one: the generic instructions that
    /// outlast register allocation.
    pub fn awaits_last_passes(&self, inst: Inst) -> bool {
        self.opcode(inst) == Opcode::Fence
            || matches!(self.intrinsic(inst), Some(Intrinsic::AsyncMark | Intrinsic::WaitAsyncMark))
    }

    /// The size for a table with an entry for each instruction.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self[inst].opcode
    }

    #[inline]
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        self[inst].opcode = opcode;
        self.summary.add(inst, opcode);
    }

    /// The defs, and then the sources.
    #[inline(always)]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self[inst].operands()]
    }

    #[inline(always)]
    pub fn defs_and_sources(&self, inst: Inst) -> (&[Operand], &[Operand]) {
        self.operands(inst).split_at(self[inst].defs as usize)
    }

    #[inline(always)]
    pub fn defs_and_sources_mut(&mut self, inst: Inst) -> (&mut [Operand], &mut [Operand]) {
        let (all, defs) = (self[inst].operands(), self[inst].defs as usize);
        self.operands[all].split_at_mut(defs)
    }

    #[inline(always)]
    pub fn defs(&self, inst: Inst) -> &[Operand] {
        &self.operands[self[inst].defs()]
    }

    /// A caller that puts another virtual register here also calls [`Self::set_def`].
    #[inline]
    pub fn defs_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let range = self[inst].defs();
        &mut self.operands[range]
    }

    #[inline(always)]
    pub fn sources(&self, inst: Inst) -> &[Operand] {
        &self.operands[self[inst].sources()]
    }

    #[inline]
    pub fn sources_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let range = self[inst].sources();
        &mut self.operands[range]
    }

    /// Replaces the sources with a list of any length.
    pub fn set_sources(&mut self, inst: Inst, sources: &[Operand]) {
        if sources.len() > self[inst].sources().len() {
            let defs = self[inst].defs();
            self.insts[inst].first_operand = self.operands.len() as u32;
            self.operands.extend_from_within(defs);
            self.operands.extend_from_slice(sources);
        }
        self.insts[inst].sources = sources.len() as u32;
        self.sources_mut(inst).copy_from_slice(sources);
    }

    #[inline]
    pub fn def_regs(&self, inst: Inst) -> impl Iterator<Item = Reg> + '_ {
        self.defs(inst).iter().filter_map(|operand| operand.reg())
    }

    #[inline]
    pub fn source_regs(&self, inst: Inst) -> impl Iterator<Item = Reg> + '_ {
        self.sources(inst).iter().filter_map(|operand| operand.reg())
    }

    /// The first def, which the opcode's shape says is a register.
    #[inline]
    pub fn result(&self, inst: Inst) -> Reg {
        self.defs(inst)[0].reg().expect("the def is a virtual register")
    }

    /// A source that the opcode's shape says is a register.
    #[inline]
    pub fn source(&self, inst: Inst, index: usize) -> Reg {
        self.sources(inst)[index].reg().expect("the source is a virtual register")
    }

    /// The predicate of a `G_ICMP` or `G_FCMP`, whose values are sources 1 and 2.
    #[inline]
    pub fn predicate(&self, inst: Inst) -> Option<Predicate> {
        if let [Operand::Predicate(predicate), ..] = *self.sources(inst) {
            Some(predicate)
        } else {
            None
        }
    }

    /// The intrinsic of a `G_INTRINSIC`, whose arguments start at source 1.
    #[inline]
    pub fn intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        if let [Operand::Intrinsic(intrinsic), ..] = *self.sources(inst) {
            Some(intrinsic)
        } else {
            None
        }
    }

    /// The symbol that a direct `G_CALL` calls, or that a `G_GLOBAL_VALUE` names.
    pub fn named_symbol(&self, inst: Inst) -> Option<Symbol> {
        if let [Operand::Symbol { symbol, .. }, ..] = *self.sources(inst) {
            Some(symbol)
        } else {
            None
        }
    }

    /// The address of a generic load, store or atomic operation.
    #[inline(always)]
    pub fn address(&self, inst: Inst) -> Option<Reg> {
        let index = match self.opcode(inst) {
            Opcode::Store => 1,
            Opcode::Load | Opcode::SExtLoad => 0,
            opcode => opcode.is_atomic().then_some(0)?,
        };
        Some(self.source(inst, index))
    }

    /// A phi's values, each with the predecessor that it comes from.
    #[inline]
    pub fn phi_inputs(&self, phi: Inst) -> impl Iterator<Item = (Reg, Block)> + '_ {
        self.sources(phi).chunks_exact(2).filter_map(|pair| pair[0].reg().zip(pair[1].block()))
    }

    #[inline]
    pub fn access(&self, inst: Inst) -> Option<&MemAccess> {
        self.accesses.get(self[inst].access as usize)
    }

    pub fn set_access(&mut self, inst: Inst, access: MemAccess) {
        match self.accesses.get_mut(self.insts[inst].access as usize) {
            Some(own) => *own = access,
            None => {
                self.insts[inst].access = self.accesses.len() as u32;
                self.accesses.push(access);
            }
        }
    }

    /// Whether a generic instruction may read memory, or order accesses to it.
    #[inline]
    pub fn reads_memory(&self, inst: Inst) -> bool {
        match self.opcode(inst) {
            Opcode::Intrinsic => self.intrinsic(inst).is_some_and(Intrinsic::orders_memory),
            opcode => opcode.loads() && !self[inst].flags.contains(Flags::READ_NONE),
        }
    }

    /// Whether memory may read differently after a generic instruction. Barriers, fences and
    /// loads that are volatile or atomic count, since other threads' stores can appear there.
    #[inline]
    pub fn writes_memory(&self, inst: Inst) -> bool {
        match self.opcode(inst) {
            Opcode::Intrinsic => self.intrinsic(inst).is_some_and(Intrinsic::orders_memory),
            opcode if opcode.is_load() => self.access(inst).is_some_and(|it| !it.is_simple()),
            opcode => opcode.stores() && !self[inst].flags.contains(Flags::READ_ONLY),
        }
    }

    /// Whether the instruction must stay even if its results are unused. True of every target
    /// instruction: only the target's table knows better.
    #[inline(always)]
    pub fn has_effect(&self, inst: Inst) -> bool {
        match self.opcode(inst) {
            Opcode::Intrinsic => self.intrinsic(inst).is_some_and(Intrinsic::has_effect),
            opcode if opcode.is_load() => self.writes_memory(inst),
            opcode => opcode.has_effect() && !self[inst].flags.contains(Flags::READ_ONLY),
        }
    }

    /// Whether the result or effect depends on which lanes run the instruction together.
    #[inline]
    pub fn is_convergent(&self, inst: Inst) -> bool {
        self[inst].flags.contains(Flags::CONVERGENT)
            || self.intrinsic(inst).is_some_and(Intrinsic::is_convergent)
    }

    /// Whether the results depend only on the sources, so equal instructions give equal values.
    #[inline(always)]
    pub fn is_pure(&self, inst: Inst) -> bool {
        let InstData { opcode, flags, .. } = self[inst];
        let is_plain =
            opcode.only_computes() && !flags.intersects(Flags::TEMPORAL | Flags::CONVERGENT);
        is_plain || self.is_pure_by_its_details(inst)
    }

    fn is_pure_by_its_details(&self, inst: Inst) -> bool {
        let positional =
            self.opcode(inst) == Opcode::Phi || self[inst].flags.contains(Flags::TEMPORAL);
        !(positional
            || self.has_effect(inst)
            || self.reads_memory(inst)
            || self.is_convergent(inst))
    }

    /// Whether the instruction is pure, and harmless where the source would not have run it.
    pub fn is_speculatable(&self, inst: Inst) -> bool {
        self.is_pure(inst) && !self.opcode(inst).may_trap() && self.opcode(inst) != Opcode::Call
    }
}

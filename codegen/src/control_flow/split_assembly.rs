//! `split-assembly`: leaves only inline assembly that is straight code and has all its inputs.
//!
//! Requires legalised code, and may add to the thread CFG. A register that one call of assembly sets
//! and another reads is a variable of the function, and so is each register of a call that has
//! branches. Such a call is cut into runs without labels or branches. Each run becomes a call that
//! names its registers as operands, and the branches become ordinary ones.
//!
//! ```text
//! asm "s_mov_b32 m0, $0", "s"(%a)            %m0 = asm "s_mov_b32 m0, s0", "={m0},{s0}"(%a)
//! asm "s_sendmsg 1", ""()             ->     asm "s_sendmsg 1", "{m0}"(%m0)
//! ```

use crate::pass::{Context, PassResult};
use crate::shared::assembly::{Assembly, Statement, Template, is_renamed, texts, widened};
use crate::shared::edges::remove_unreachable_blocks;
use crate::shared::ssa::SsaBuilder;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use wavelift_amdgpu::isa::{Flags, Op, register_name};
use wavelift_amdgpu::{Constraint, Place, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{
    Bank, Block, Builder, Error, Function, Inst, Opcode, Operand, PhysReg, PhysSet, Predicate, Reg,
    Type,
};

pub(crate) fn concerns(module: &wavelift_mir::Module) -> bool {
    module.functions.values().any(|function| function.may_have(Opcode::InlineAsm))
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.may_have(Opcode::InlineAsm) {
        return Ok(Changed::Nothing);
    }
    let mut chosen = choose(function, context.target)?;
    if chosen.is_empty() {
        return Ok(Changed::Nothing);
    }
    let (current, reads, writes) = Default::default();
    let mut splitter = Splitter {
        block: function.entry(),
        builder: Builder::new(function),
        target: context.target,
        current,
        reads,
        writes,
    };
    for original in std::mem::take(&mut splitter.builder.function.layout) {
        splitter.enter(original);
        for inst in splitter.builder.take(original) {
            match chosen.remove(&inst) {
                Some(assembly) => splitter.split(inst, assembly)?,
                None => splitter.builder.keep(inst),
            }
        }
        let last = splitter.leave();
        let function = &mut *splitter.builder.function;
        let successors: Vec<Block> = function.branch_targets(last).collect();
        successors.into_iter().for_each(|it| function.rename_phi_predecessor(it, original, last));
    }
    let Splitter { reads, writes, .. } = splitter;
    remove_unreachable_blocks(function);
    context.invalidate(Changed::Cfg);
    let (cfg, dominators) = (context.analyses.cfg(function), context.analyses.dominators(function));
    let (mut ssa, mut variables) = (SsaBuilder::new(&cfg, &dominators), FxHashMap::default());
    for &(reg, ..) in writes.iter().chain(&reads) {
        variables.entry(reg).or_insert_with(|| ssa.variable(Bank::None, Type::S32));
    }
    for &(reg, block, value) in writes.iter().filter(|write| cfg.is_reachable(write.1)) {
        ssa.assign(variables[&reg], block, value);
    }
    for (reg, block, placeholder) in reads {
        let value = ssa.value_at_entry(function, variables[&reg], block);
        function.alias(placeholder, value);
    }
    ssa.finish(function);
    Ok(Changed::Cfg)
}

fn dwords(reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    (0..reg.dwords()).map(move |index| reg.part(index, 1))
}

fn written(statement: &Statement) -> impl Iterator<Item = PhysReg> + '_ {
    statement.inst.writes().filter(|&reg| is_renamed(reg)).flat_map(dwords)
}

/// A branch on VCC is said to read all of it, whatever the wave's size.
fn read<'s>(statement: &'s Statement, target: &'s Target) -> impl Iterator<Item = PhysReg> + 's {
    let own = move |reg| {
        if statement.inst.op.has(Flags::READS_VCC) && reg == PhysReg::VCC {
            target.vcc()
        } else {
            reg
        }
    };
    statement.inst.reads().filter(|&reg| is_renamed(reg)).map(own).flat_map(dwords)
}

/// The calls that have branches, or that share a register with another.
fn choose(function: &Function, target: &Target) -> Result<FxHashMap<Inst, Assembly>, Error> {
    let (mut calls, mut named) = (Vec::new(), PhysSet::default());
    for inst in function.insts_with(Opcode::InlineAsm) {
        let Some([text, constraints]) = texts(function, inst) else { continue };
        let mut own = Template::new(text).named_registers();
        let values = function.def_regs(inst).chain(function.source_regs(inst));
        for (constraint, value) in Constraint::list(constraints).flatten().zip(values) {
            if let Some(Place::Named(reg)) = constraint.place {
                widened(reg, function.ty(value).dwords() as u8).inspect(|&reg| own.insert(reg));
            }
        }
        named.union_with(&own);
        let has_branch = text.to_ascii_lowercase().contains("branch");
        calls.push((inst, has_branch || own.iter().next().is_some()));
    }
    // Some instructions read M0 without naming it.
    calls.retain(|&(_, may_matter)| may_matter || named.overlaps(PhysReg::M0));
    let (mut assemblies, mut set, mut unset) = (Vec::new(), PhysSet::default(), PhysSet::default());
    for (inst, _) in calls {
        let assembly =
            Assembly::read(function, inst, target, named, |reg| constant(function, reg))?;
        let operands = assembly.inputs.iter().chain(&assembly.outputs);
        let mut known: PhysSet = operands.map(|operand| operand.1).collect();
        let mut needs = Vec::new();
        for (index, statement) in assembly.statements.iter().enumerate() {
            // A partial write keeps the rest, and need not have been given one.
            let tied = statement
                .inst
                .op
                .tied_source(statement.inst.modifiers)
                .and(statement.inst.defs.first());
            let is_old =
                |reg: PhysReg| tied.and_then(|def| def.reg()).is_some_and(|def| def.overlaps(reg));
            needs.extend(
                read(statement, target)
                    .filter(|&it| !known.overlaps(it) && !is_old(it))
                    .map(|it| (index, it)),
            );
            written(statement).for_each(|reg| known.insert(reg));
        }
        needs.iter().for_each(|&(_, reg)| unset.insert(reg));
        let mut named_here = known;
        named_here.intersect_with(&named);
        set.union_with(&named_here);
        assemblies.push((inst, assembly, known, needs));
    }
    let mut chosen = FxHashMap::default();
    for (inst, assembly, known, needs) in assemblies {
        if let Some(&(index, reg)) =
            needs.iter().find(|need| !set.overlaps(need.1) && !known.overlaps(need.1))
        {
            return Err(assembly
                .refusal(index, &format!("reads {} without an input there", register_name(reg))));
        }
        let has_branch = assembly.statements.iter().any(|it| it.target.is_some());
        if has_branch || !needs.is_empty() || known.iter().any(|reg| unset.overlaps(reg)) {
            chosen.insert(inst, assembly);
        }
    }
    Ok(chosen)
}

/// The legaliser has not folded everything.
fn constant(function: &Function, reg: Reg) -> Option<i64> {
    function.const_signed(reg).or_else(|| {
        let def = function.def_inst(reg)?;
        let is_copy = function.intrinsic(def) == Some(wavelift_mir::Intrinsic::Pin);
        function.const_signed(function.source_regs(def).next().filter(|_| is_copy)?)
    })
}

struct Splitter<'a> {
    builder: Builder<'a>,
    target: &'a Target,
    block: Block,
    /// What the block has put in each dword so far.
    current: BTreeMap<u16, Reg>,
    /// Registers that stand for what a dword holds where a block starts, and values where one ends.
    reads: Vec<(PhysReg, Block, Reg)>,
    writes: Vec<(PhysReg, Block, Reg)>,
}

impl Splitter<'_> {
    fn enter(&mut self, block: Block) {
        self.builder.function.layout.push(block);
        self.block = block;
    }

    fn leave(&mut self) -> Block {
        let values = std::mem::take(&mut self.current).into_iter();
        self.writes
            .extend(values.map(|(unit, value)| (PhysReg::from_unit(unit, 1), self.block, value)));
        self.builder.finish(self.block);
        self.block
    }

    fn get(&mut self, reg: PhysReg) -> Reg {
        self.current.get(&reg.unit()).copied().unwrap_or_else(|| {
            let placeholder = self.builder.function.new_reg(Type::S32);
            self.reads.push((reg, self.block, placeholder));
            placeholder
        })
    }

    #[inline(never)]
    fn split(&mut self, inst: Inst, mut assembly: Assembly) -> Result<(), Error> {
        self.builder.loc = self.builder.function[inst].loc;
        let zero = self.builder.constant(Type::S32, 0);
        let outputs = assembly.outputs.iter().flat_map(|output| dwords(output.1));
        self.current.extend(outputs.map(|reg| (reg.unit(), zero)));
        for &(value, place) in &assembly.inputs {
            let is_dword = self.builder.ty(value) == Type::S32;
            let parts =
                if is_dword { [value][..].into() } else { self.builder.unmerge(Type::S32, value) };
            for (reg, mut part) in dwords(place).zip(parts) {
                if reg.is_scalar() {
                    part = self.builder.intrinsic(
                        wavelift_mir::Intrinsic::ReadFirstLane,
                        Type::S32,
                        &[part],
                    );
                }
                self.current.insert(reg.unit(), part);
            }
        }
        let scc = assembly.lend_sgprs(1, self.target);
        let scc = scc.ok_or_else(|| {
            Error::unsupported(self.builder.loc, "assembly that names every SGPR")
        })?;
        let statements = &assembly.statements;
        let branches = (1..).zip(statements).filter_map(|(after, it)| Some([after, it.target?]));
        let starts: BTreeMap<usize, Block> =
            branches.flatten().map(|at| (at, self.builder.function.new_block())).collect();
        let mut start = 0;
        for (&end, &next) in &starts {
            match &statements[start..end] {
                [run @ .., Statement { inst: branch, target: Some(to), .. }] => {
                    self.straight(inst, run, Some(scc));
                    self.branch(branch.op, scc, starts[to], next);
                }
                run => {
                    self.straight(inst, run, Some(scc));
                    self.builder.branch(next);
                }
            }
            self.leave();
            self.enter(next);
            start = end;
        }
        self.straight(inst, &statements[start..], Some(scc).filter(|_| !starts.is_empty()));
        for &(result, place) in &assembly.outputs {
            let parts: Vec<Operand> = dwords(place).map(|reg| self.get(reg).into()).collect();
            self.builder.inst(
                if parts.len() == 1 { Opcode::Copy } else { Opcode::Merge },
                &[result.into()],
                &parts,
            );
        }
        Ok(())
    }

    /// From one run to the next, SCC is kept in the register `scc`.
    fn straight(&mut self, like: Inst, run: &[Statement], scc: Option<PhysReg>) {
        if run.is_empty() {
            return;
        }
        let mut lines: Vec<String> = run.iter().map(|it| it.text.clone()).collect();
        let mut outputs: PhysSet = run.iter().flat_map(written).collect();
        let mut inputs = outputs;
        run.iter().flat_map(|it| read(it, self.target)).for_each(|reg| inputs.insert(reg));
        if let Some(scc) = scc {
            let mut users = run
                .iter()
                .map(|it| it.inst.op)
                .filter(|op| op.has(Flags::READS_SCC | Flags::WRITES_SCC));
            if users.next().is_some_and(|first| first.has(Flags::READS_SCC)) {
                lines.insert(0, format!("s_cmp_lg_u32 {}, 0", register_name(scc)));
                inputs.insert(scc);
            }
            if run.iter().any(|it| it.inst.op.has(Flags::WRITES_SCC)) {
                lines.push(format!("s_cselect_b32 {}, 1, 0", register_name(scc)));
                outputs.insert(scc);
            }
        }
        let constraints =
            outputs.iter().map(|reg| ("=", reg)).chain(inputs.iter().map(|reg| ("", reg)));
        let constraints: Vec<String> =
            constraints.map(|(kind, reg)| format!("{kind}{{{}}}", register_name(reg))).collect();
        let mut sources: Vec<Operand> = [lines.join("\n"), constraints.join(",")]
            .map(|it| Operand::Text(self.builder.function.add_name(&it)))
            .into();
        sources.extend(inputs.iter().map(|reg| Operand::Reg(self.get(reg))));
        let mut defs = Vec::new();
        for reg in outputs.iter() {
            let value = self.builder.function.new_reg(Type::S32);
            self.current.insert(reg.unit(), value);
            defs.push(value.into());
        }
        let call = self.builder.inst(Opcode::InlineAsm, &defs, &sources);
        self.builder.function[call].flags = self.builder.function[like].flags;
    }

    fn jump(&mut self, to: Block) {
        self.builder.branch(to);
    }

    /// Some lane is always active.
    fn branch(&mut self, op: Op, scc: PhysReg, taken: Block, next: Block) {
        let (tested, predicate) = match op {
            Op::S_CBRANCH_SCC0 => (scc, Predicate::Eq),
            Op::S_CBRANCH_SCC1 => (scc, Predicate::Ne),
            Op::S_CBRANCH_VCCZ => (self.target.vcc(), Predicate::Eq),
            Op::S_CBRANCH_VCCNZ => (self.target.vcc(), Predicate::Ne),
            Op::S_BRANCH | Op::S_CBRANCH_EXECNZ => return self.jump(taken),
            _ => return self.jump(next),
        };
        if taken == next {
            return self.jump(next);
        }
        let parts: Vec<Reg> = dwords(tested).map(|reg| self.get(reg)).collect();
        let bits = parts.into_iter().reduce(|a, b| self.builder.binary(Opcode::Or, a, b));
        let zero = self.builder.constant(Type::S32, 0);
        let holds = self.builder.compare(predicate, bits.unwrap_or(zero), zero);
        self.builder.branch_if(holds, taken, next);
    }
}

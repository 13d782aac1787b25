//! `gather-whole-wave`: puts what each `strict.wwm` computes between two marks, just before it.
//!
//! Requires legalised code in its final order of blocks, and does not change the thread CFG. The
//! instructions are copied, so the originals serve any other users and are otherwise swept away.
//!
//! ```text
//! %all = set.inactive %x, 0              %on = enter.whole.wave
//! %next = update.dpp %all                %all = select (inverse.ballot %on), %x, 0
//! %sum = add %all, %next         ->      %next = update.dpp %all
//! %r = strict.wwm %sum                   %sum = add %all, %next
//!                                        %r = leave.whole.wave %on, %sum
//! ```
//!
//! Only the active lanes' results are wanted. An operation across lanes wants its data from all of
//! them, and so on back. What is wanted from all lanes must be uniform, come from `set.inactive`, or
//! be arithmetic on such values.

use crate::pass::{Context, PassResult};
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_analysis::{Changed, Uniformity};
use wavelift_mir::{Block, Builder, Error, Function, Inst, Intrinsic, Opcode, Operand, Reg, Type};

pub(crate) fn concerns(module: &wavelift_mir::Module) -> bool {
    module.functions.values().any(|it| it.may_use(Intrinsic::WholeWave))
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.may_use(Intrinsic::WholeWave) {
        return Ok(Changed::Nothing);
    }
    let uniformity = context.analyses.uniformity(function, context.target);
    let mut places: SecondaryMap<Inst, Option<(usize, Block)>> = sized(function.inst_count());
    let insts = function
        .layout
        .iter()
        .flat_map(|&it| function.insts(it).iter().map(move |&inst| (inst, it)));
    insts.enumerate().for_each(|(position, (inst, block))| places[inst] = Some((position, block)));
    let mut regions = FxHashMap::default();
    for root in
        function.all_insts().filter(|&it| function.intrinsic(it) == Some(Intrinsic::WholeWave))
    {
        regions.insert(
            root,
            Finder { function, uniformity: &uniformity, places: &places, root }.find()?,
        );
    }
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            match regions.get(&inst) {
                Some(region) => region.emit(&mut builder, inst, context.target.mask_ops().ty),
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    Ok(Changed::Instructions)
}

struct Region {
    /// In their order.
    insts: Vec<Inst>,
    /// The uniform values that come from outside and that all lanes need.
    broadcast: Vec<Reg>,
}

struct Finder<'a> {
    function: &'a Function,
    uniformity: &'a Uniformity,
    places: &'a SecondaryMap<Inst, Option<(usize, Block)>>,
    root: Inst,
}

/// Whether an active lane reads this register of an instruction in other lanes.
fn is_data(intrinsic: Intrinsic, index: usize) -> bool {
    use Intrinsic::*;
    match intrinsic {
        DsBpermute => index == 1,
        UpdateDpp | Permlane16 | PermlaneX16 => index == 1,
        MovDpp | MovDpp8 | DsSwizzle | ReadLane => index == 0,
        _ => true,
    }
}

impl Finder<'_> {
    fn crosses_lanes(&self, inst: Inst) -> bool {
        let block = |inst| self.places[inst].map(|place| place.1);
        let is_own_mode = self.function.intrinsic(inst).is_none_or(|it| it == Intrinsic::WholeWave);
        self.function.is_convergent(inst)
            && !is_own_mode
            && !self.function.has_effect(inst)
            && block(inst) == block(self.root)
    }

    fn may_be_copied(&self, inst: Inst) -> bool {
        let is_input = self.function.intrinsic(inst).is_some_and(Intrinsic::is_input);
        self.crosses_lanes(inst) || self.function.is_speculatable(inst) && !is_input
    }

    /// Each source that is computed in the mode, and whether all lanes of it are wanted.
    fn needs(&self, inst: Inst, all: bool) -> impl Iterator<Item = (Reg, bool)> {
        let crossing = self.function.intrinsic(inst).filter(|_| self.crosses_lanes(inst));
        let sources = self.function.source_regs(inst).enumerate();
        sources.skip((crossing == Some(Intrinsic::SetInactive)).into()).map(move |(index, reg)| {
            (
                reg,
                all || crossing
                    .is_some_and(|it| it != Intrinsic::SetInactive && is_data(it, index)),
            )
        })
    }

    #[inline(never)]
    fn find(&self) -> Result<Region, Error> {
        let (function, mut wanted) = (self.function, FxHashMap::<Inst, bool>::default());
        let (mut work, mut leaves) = (vec![(function.source(self.root, 1), false)], Vec::new());
        while let Some((reg, all)) = work.pop() {
            match function.def_inst(reg).filter(|&def| self.may_be_copied(def)) {
                Some(def) if wanted.get(&def).is_none_or(|&known| all && !known) => {
                    wanted.insert(def, all);
                    work.extend(self.needs(def, all));
                }
                Some(_) => {}
                None => leaves.push(reg),
            }
        }
        self.check_leaves(leaves)?;
        let mut order: Vec<(Inst, bool)> = wanted.into_iter().collect();
        order.sort_unstable_by_key(|&(inst, _)| self.places[inst].map(|place| place.0));
        let (mut region, mut inside) =
            (Region { insts: Vec::new(), broadcast: Vec::new() }, FxHashSet::default());
        for (inst, all) in order {
            let belongs = self.crosses_lanes(inst)
                || function.source_regs(inst).any(|reg| inside.contains(&reg))
                || all && self.uniformity.has_divergent_result(function, inst);
            if !belongs {
                continue;
            }
            for (reg, _) in
                self.needs(inst, all).filter(|&(reg, all)| all && !inside.contains(&reg))
            {
                let block = self.places[self.root].map_or(function.entry(), |place| place.1);
                if self.uniformity.is_divergent_in(reg, block) {
                    return Err(
                        self.refusal("on inactive lanes that no set.inactive has given a value")
                    );
                } else if function.const_bits(reg).is_none() && !function.is_undef(reg) {
                    region.broadcast.push(reg);
                }
            }
            inside.extend(function.def_regs(inst));
            region.insts.push(inst);
        }
        Ok(region)
    }

    /// What stays outside must not have been meant for the mode.
    fn check_leaves(&self, mut work: Vec<Reg>) -> Result<(), Error> {
        let mut seen = FxHashSet::default();
        while let Some(reg) = work.pop() {
            let Some(def) = self.function.def_inst(reg).filter(|&def| seen.insert(def)) else {
                continue;
            };
            match self.function.intrinsic(def) {
                Some(Intrinsic::SetInactive) => {
                    return Err(self.refusal("across a branch or an access to memory"));
                }
                Some(Intrinsic::WholeWave) => {}
                _ => work.extend(self.function.source_regs(def)),
            }
        }
        Ok(())
    }

    fn refusal(&self, how: &str) -> Error {
        Error::unsupported(self.function[self.root].loc, format_args!("whole-wave mode {how}"))
    }
}

impl Region {
    #[inline(never)]
    fn emit(&self, builder: &mut Builder, root: Inst, mask: Type) {
        let (result, value) = (builder.function.result(root), builder.function.source(root, 1));
        builder.loc = builder.function[root].loc;
        if self.insts.is_empty() {
            builder.inst(Opcode::Copy, &[result.into()], &[value.into()]);
            return;
        }
        let mut copies = FxHashMap::default();
        for &reg in &self.broadcast {
            copies.entry(reg).or_insert_with(|| in_sgprs(builder, reg));
        }
        let were_on = builder.intrinsic(Intrinsic::EnterWholeWave, mask, &[]);
        let is_active = builder.intrinsic(Intrinsic::InverseBallot, Type::S1, &[were_on]);
        for &inst in &self.insts {
            let function = &mut *builder.function;
            let (data, mut sources) = (function[inst], function.sources(inst).to_vec());
            let is_choice = function.intrinsic(inst) == Some(Intrinsic::SetInactive);
            // The active lanes' value is computed before the mode begins.
            for reg in
                sources.iter_mut().skip(2 * usize::from(is_choice)).filter_map(Operand::reg_mut)
            {
                *reg = copies.get(reg).copied().unwrap_or(*reg);
            }
            let mut defs = function.defs(inst).to_vec();
            for reg in defs.iter_mut().filter_map(Operand::reg_mut) {
                let copy = function.new_reg(function.ty(*reg));
                function.inherit_name(copy, *reg);
                copies.insert(std::mem::replace(reg, copy), copy);
            }
            if is_choice {
                sources[0] = is_active.into();
            }
            builder.loc = data.loc;
            let copy = builder.inst(
                if is_choice { Opcode::Select } else { builder.function.opcode(inst) },
                &defs,
                &sources,
            );
            builder.function[copy].flags = data.flags;
        }
        let value = copies.get(&value).copied().unwrap_or(value);
        let sources = [Intrinsic::LeaveWholeWave.into(), were_on.into(), value.into()];
        builder.inst(Opcode::Intrinsic, &[result.into()], &sources);
    }
}

/// A uniform value may be in the active lanes of a VGPR.
fn in_sgprs(builder: &mut Builder, value: Reg) -> Reg {
    let ty = builder.ty(value);
    let mut dwords = match ty {
        Type::S1 => [builder.cast(Opcode::ZExt, Type::S32, value)][..].into(),
        Type::S16 | Type::S32 => [builder.cast(Opcode::AnyExt, Type::S32, value)][..].into(),
        _ => builder.unmerge(Type::S32, value),
    };
    dwords
        .iter_mut()
        .for_each(|it| *it = builder.intrinsic(Intrinsic::ReadFirstLane, Type::S32, &[*it]));
    match ty {
        Type::S1 => {
            let zero = builder.constant(Type::S32, 0);
            builder.compare(wavelift_mir::Predicate::Ne, dwords[0], zero)
        }
        Type::S16 | Type::S32 => builder.cast(Opcode::Trunc, ty, dwords[0]),
        _ => builder.join(Opcode::Merge, ty, &dwords),
    }
}

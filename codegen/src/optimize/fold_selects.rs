//! Makes a phi of a select that asks again which way a branch went.
//!
//! ```text
//! if c { a = ... }                 if c { a = ... }
//! p = phi a, 0              =>     s = phi a, old
//! s = select c, p, old
//! ```
//!
//! The last trips of a pipelined loop end so, with a select for each accumulator. Requires legalised
//! code, and keeps it so. The CFG does not change.

use super::loops::input_from;
use super::simplify::defined_by;
use crate::pass::{Context, PassResult};
use cranelift_entity::SecondaryMap;
use wavelift_analysis::{Changed, Dominators};
use wavelift_mir::{Block, Cfg, Function, Inst, Opcode, Operand, Reg};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let has_phi = |inst| {
        function.source_regs(inst).skip(1).any(|it| defined_by(function, it, Opcode::Phi).is_some())
    };
    let selects: Vec<Inst> =
        function.insts_with(Opcode::Select).filter(|&it| has_phi(it)).collect();
    if selects.is_empty() {
        return Ok(Changed::Nothing);
    }
    let (cfg, dominators) = (context.analyses.cfg(function), context.analyses.dominators(function));
    let joins = Joins { cfg: &cfg, dominators: &dominators, homes: super::home_blocks(function) };
    let uses = context.analyses.uses(function);
    let folded = |select| {
        let mut sole = function.source_regs(select).skip(1).filter(|&arm| uses.count(arm) == 1);
        let (join, inputs) = sole.find_map(|arm| joins.inputs(function, select, arm))?;
        Some((select, join, inputs))
    };
    let phis: Vec<_> = selects.into_iter().filter_map(folded).collect();
    if phis.is_empty() {
        return Ok(Changed::Nothing);
    }
    log::debug!("{} selects become phis", phis.len());
    for (select, join, inputs) in phis {
        let old = function.result(select);
        let new = function.new_reg(function.ty(old));
        let phi = function.new_inst(
            Opcode::Phi,
            &[new.into()],
            inputs.as_flattened(),
            function[select].loc,
        );
        function.insts_mut(join).insert(0, phi);
        function.inherit_name(new, old);
        function.alias(old, new);
    }
    function.resolve_aliases();
    super::dead_code::eliminate(function);
    Ok(Changed::Instructions)
}

struct Joins<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    homes: SecondaryMap<Inst, Option<Block>>,
}

impl Joins<'_> {
    /// The block of `phi`, and what the select gives by way of each of its predecessors.
    fn inputs(
        &self,
        function: &Function,
        select: Inst,
        phi: Reg,
    ) -> Option<(Block, [[Operand; 2]; 2])> {
        let join = self.homes[defined_by(function, phi, Opcode::Phi)?]?;
        let (fork, &[a, b]) = (self.dominators.idom(join)?, self.cfg.predecessors(join)) else {
            return None;
        };
        let &[condition, if_true, if_false] = function.sources(function.terminator(fork)) else {
            return None;
        };
        (condition == function.sources(select)[0]).then_some(())?;
        let input = |from: Block| {
            let leads = |target: Operand| {
                target.block().is_some_and(|to| match to == join {
                    true => from == fork,
                    false => {
                        self.cfg.predecessors(to).len() == 1 && self.dominators.dominates(to, from)
                    }
                })
            };
            let arm = function.source(select, 1 + [if_true, if_false].into_iter().position(leads)?);
            let value = match function.def_inst(arm).map(|def| (def, self.homes[def])) {
                Some((def, home)) if home == Some(join) && function.opcode(def) == Opcode::Phi => {
                    input_from(function, def, from)
                }
                Some((_, home)) if !self.dominators.dominates(home?, fork) => return None,
                _ => arm,
            };
            Some([value.into(), from.into()])
        };
        Some((join, [input(a)?, input(b)?]))
    }
}

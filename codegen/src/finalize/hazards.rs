//! Puts a nop or a wait just before each instruction that a hazard would harm, by the sets of rules
//! that the GPU has.
//!
//! Requires the final instructions in their final order, since hazards are measured in those. Walks
//! the wave CFG. No hazard is left open across a call or a return.

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::hazards::{CdnaStates, Dependencies, Hazards, SoftClause, WaitStates};
use wavelift_amdgpu::isa::{Flags, MachineInst, Op, Operand};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Function};

use super::{Change, Pending, Planned, insert_where_needed};
use crate::pass::{Context, PassResult};
use crate::shared::code::{Code, control};

/// In wait states.
const LONGEST_NOP: u8 = 16;
/// After so many instructions, it seldom still matters how a block was entered.
const USUAL_REACH: usize = 20;

#[derive(Clone, Default, PartialEq)]
struct Recent {
    states: WaitStates,
    matrix: CdnaStates,
    clause: SoftClause,
    dependencies: Dependencies,
}

impl Pending for Recent {
    fn merge(&mut self, other: &Self) -> bool {
        self.states.merge(&other.states)
            | self.matrix.merge(&other.matrix)
            | self.clause.merge(&other.clause)
            | self.dependencies.merge(&other.dependencies)
    }
}

pub(crate) fn run(code: &mut Code, function: &mut Function, context: &mut Context) -> PassResult {
    let (cfg, target) = (context.analyses.cfg(function), context.target);
    let has = |rules| target.generation().hazards.contains(rules);
    // For a long block, the state at that distance when it was last planned.
    let mut midway = SecondaryMap::<Block, Option<Box<Recent>>>::new();
    insert_where_needed(
        code,
        &function.layout,
        &cfg,
        target,
        |code, block, recent: &mut Recent, plan| {
            if has(Hazards::DEPENDENCIES) && block == function.entry() && !function.is_kernel() {
                recent.dependencies.merge(&Dependencies::after_other_code(target));
            }
            for (index, item) in code.of(block).enumerate() {
                if index == USUAL_REACH && code.blocks[block].len() > 2 * USUAL_REACH {
                    if midway[block].as_deref() == Some(recent) {
                        return Planned::AsBeforeFrom(index);
                    }
                    midway[block] = Some(Box::new(recent.clone()));
                }
                let mut insert = |recent: &mut Recent, inst: MachineInst| {
                    recent.issue(&inst, target);
                    plan.push((index, Change::InsertBefore(inst, item.loc)));
                };
                if has(Hazards::DEPENDENCIES) {
                    recent.end_dependencies(item.inst(), target, &mut insert);
                }
                let mut missing = recent.missing_wait_states(item.inst(), target);
                while missing > 0 {
                    let idle = missing.min(LONGEST_NOP);
                    insert(recent, control(Op::S_NOP, u16::from(idle - 1)));
                    missing -= idle;
                }
                recent.issue(item.inst(), target);
            }
            Planned::Whole
        },
    );
    if has(Hazards::DEPENDENCIES) && function.may_have(Op::S_GETPC_B64) {
        function.layout.iter().for_each(|&block| correct_addends(code, block));
    }
    Ok(Changed::Instructions)
}

fn leaves(inst: &MachineInst) -> bool {
    inst.op.has(Flags::CALL) || inst.op == Op::S_SETPC_B64
}

impl Recent {
    fn end_dependencies(
        &mut self,
        inst: &MachineInst,
        target: &Target,
        insert: &mut impl FnMut(&mut Self, MachineInst),
    ) {
        if leaves(inst) {
            self.dependencies.cures_before_other_code().for_each(|cure| insert(self, cure));
        }
        while let Some(hazard) = self.dependencies.missing(inst, target) {
            let cure = hazard.cure(inst);
            // A cure that is a vector instruction can meet a hazard of its own.
            let first = self.dependencies.missing(&cure, target);
            insert(self, first.map_or(cure, |first| first.cure(inst)));
        }
    }

    fn missing_wait_states(&self, inst: &MachineInst, target: &Target) -> u8 {
        let missing = match self.states.missing(inst) {
            // The jump is one wait state, and a callee's opening wait another.
            _ if leaves(inst) => {
                let open = self.states.missing_before_other_code();
                open.max(self.matrix.missing_before_other_code())
                    .saturating_sub(1 + u8::from(inst.op.has(Flags::CALL)))
            }
            // Only assembly has it, so it is not worth looking for the atomic operation.
            _ if inst.op == Op::S_DENORM_MODE && target.has(Feature::AtomicModeHazard) => 3,
            Some((_, missing)) => missing,
            None => u8::from(self.clause.must_end_before(inst, target)),
        };
        missing.max(self.matrix.missing(inst, target).map_or(0, |rule| rule.1))
    }

    fn issue(&mut self, inst: &MachineInst, target: &Target) {
        let (rules, calls) = (target.generation().hazards, inst.op.has(Flags::CALL));
        match rules.contains(Hazards::WAIT_STATES) {
            true if calls => self.states = WaitStates::after_call(),
            true => self.states.issue(inst),
            false => {}
        }
        match rules.contains(Hazards::DEPENDENCIES) {
            true if leaves(inst) => self.dependencies = Dependencies::after_other_code(target),
            true => self.dependencies.issue(inst, target),
            false => {}
        }
        if calls {
            self.matrix = CdnaStates::after_call(target);
        } else {
            self.matrix.issue(inst, target);
        }
        if target.may_replay() {
            self.clause.issue(inst);
        }
    }
}

/// A relocation's addend is its distance from the end of `s_getpc_b64`, which a wait lengthens.
fn correct_addends(code: &mut Code, block: Block) {
    let mut added = None;
    for index in 0..code.blocks[block].len() {
        let id = code.blocks[block][index];
        added = match (code[id].inst().op, added) {
            (Op::S_GETPC_B64, _) => Some(0),
            (Op::S_WAITCNT_DEPCTR, Some(bytes)) => Some(bytes + 4),
            (Op::S_SEXT_I32_I16, _) => added,
            (op @ (Op::S_ADD_U32 | Op::S_ADDC_U32), Some(bytes)) => {
                for source in &mut code[id].inst_mut().sources {
                    if let Operand::Symbol { addend, .. } = source {
                        *addend = addend.wrapping_add(bytes);
                    }
                }
                added.filter(|_| op == Op::S_ADD_U32)
            }
            _ => None,
        };
    }
}

//! Inserts `s_nop` where the hardware needs wait states, or a soft clause has to end.
//!
//! Requires the final instructions, waits included, since each one counts as a wait state. Walks
//! the wave CFG. No hazard is left open across a call or a return. RDNA has no wait states, and
//! goes to [`super::dependencies`].

use wavelift_amdgpu::Feature;
use wavelift_amdgpu::hazards::{CdnaStates, SoftClause, WaitStates};
use wavelift_amdgpu::isa::{Flags, Op};
use wavelift_analysis::Changed;
use wavelift_mir::Function;

use super::{Pending, Planned, control, insert_where_needed, lower};
use crate::pass::{Context, PassResult};

/// In wait states.
const LONGEST_NOP: u8 = 16;

#[derive(Clone, Default)]
struct Recent {
    states: WaitStates,
    cdna: CdnaStates,
    clause: SoftClause,
}

impl Pending for Recent {
    fn merge(&mut self, other: &Self) -> bool {
        self.states.merge(&other.states)
            | self.cdna.merge(&other.cdna)
            | self.clause.merge(&other.clause)
    }
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if context.target.has(Feature::DependencyCounters) {
        return super::dependencies::run(function, context);
    }
    let cfg = context.analyses.cfg(function);
    insert_where_needed(function, &cfg, |function, block, recent: &mut Recent, planned| {
        for &inst in function.insts(block) {
            let lowered = lower(function, inst)?;
            let calls = lowered.op.has(Flags::CALL);
            let missing = match recent.states.missing(&lowered) {
                // The jump is one wait state, and a callee's opening wait another.
                _ if calls || lowered.op == Op::S_SETPC_B64 => {
                    let open = recent.states.missing_before_other_code();
                    open.max(recent.cdna.missing_before_other_code())
                        .saturating_sub(1 + u8::from(calls))
                }
                Some((_, missing)) => missing,
                None => u8::from(recent.clause.must_end_before(&lowered, context.target)),
            };
            let mut missing =
                missing.max(recent.cdna.missing(&lowered, context.target).map_or(0, |rule| rule.1));
            while missing > 0 {
                let idle = missing.min(LONGEST_NOP);
                let extra = u16::from(idle - 1);
                planned.push(Planned::Insert(Op::S_NOP, extra, function[inst].loc));
                recent.states.idle(idle);
                recent.cdna.idle(idle);
                recent.clause.issue(&control(Op::S_NOP, extra));
                missing -= idle;
            }
            planned.push(Planned::Keep(inst));
            recent.states.issue(&lowered);
            recent.cdna.issue(&lowered, context.target);
            recent.clause.issue(&lowered);
            if calls {
                recent.states = WaitStates::after_call();
                recent.cdna = CdnaStates::after_call(context.target);
            }
        }
        Ok(())
    })?;
    Ok(Changed::Instructions)
}

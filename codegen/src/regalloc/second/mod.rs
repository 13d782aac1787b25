//! The second allocator: regalloc2's Ion, as an independent check on ours.
//!
//! regalloc2 has three classes of registers, and knows nothing of tuples or aliasing. So its classes
//! stand for values of 1, 2 and 4 dwords, and each gets a part of the file to itself. It spreads
//! values over every register that it is offered, so the parts are cut from measured pressure.
//!
//! `lower` restates the problem as a `program`, `partition` cuts the file, and `lift` turns the
//! answer into a plan.

mod lift;
mod lower;
mod partition;
mod program;

use super::plan::Plan;
use super::problem::{Failure, Problem};
use partition::Partition;
use regalloc2::{Algorithm, Edit, Output, RegallocOptions};

/// Ion may spill although the pressure fits, so it is offered more registers this many times.
const RETRIES: usize = 4;

pub(super) fn assign(problem: Problem) -> Result<Plan, Failure> {
    let mut program = lower::lower(problem)?;
    let (least, crowded) = program.least_registers();
    let mut sizes = program.pressure();
    let options = RegallocOptions {
        verbose_log: false,
        validate_ssa: problem.context.options.verify,
        algorithm: Algorithm::Ion,
    };
    let mut attempt = |sizes| {
        let partition =
            Partition::cut(problem.file, least, sizes).ok_or(Failure::Crowded(crowded))?;
        program.bind(&partition);
        let output = regalloc2::run(&program, &partition.environment(), &options);
        Ok::<_, Failure>((partition, output.map_err(Failure::Rejected)?))
    };
    let mut best = attempt(sizes)?;
    for _ in 0..RETRIES {
        if best.1.num_spillslots == 0 || !best.0.has(sizes) {
            break;
        }
        for class in spilled_classes(&best.1) {
            sizes[class] += 2 + sizes[class] / 4;
        }
        let next = attempt(sizes)?;
        if next.1.num_spillslots < best.1.num_spillslots {
            best = next;
        }
    }
    lift::lift(problem, &program, &best.0, &best.1)
}

fn spilled_classes(output: &Output) -> impl Iterator<Item = usize> + use<> {
    let mut spilled = [false; 3];
    for (_, Edit::Move { from, to }) in &output.edits {
        if let Some(reg) = from.as_reg().or(to.as_reg())
            && (from.is_stack() || to.is_stack())
        {
            spilled[reg.class() as usize] = true;
        }
    }
    // A value that is only ever gathered can live in a slot without any edit.
    let is_unknown = spilled == [false; 3];
    (0..3).filter(move |&class| spilled[class] || is_unknown)
}

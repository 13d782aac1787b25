//! Gives AGPRs to the accumulators of MFMA instructions, where they are needed or where they pay.
//!
//! Selection leaves every vector value in the VGPR class. Accumulators change class here:
//!
//! - on a GPU whose MFMA takes nothing else;
//! - where lanes that wait still need registers, a caller's included. An MFMA's def is written in
//!   all lanes, so it must be in a class that holds nothing of theirs;
//! - where VGPRs would run out, and the budget has AGPRs beyond them.
//!
//! `choose` picks the values, `convert` puts a move wherever one meets the other class, and the
//! allocator then assigns AGPRs as it does any class.

mod choose;
mod convert;
mod waiting;

use super::{allocate, apply_with_scratch};
use crate::pass::Context;
use crate::shared::machine::{modifiers_of, named_registers, op_of};
use crate::shared::registers::file::{Class, File, HELD_BACK};
use crate::shared::registers::{Budget, Live};
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::Flags;
use wavelift_amdgpu::isa::Op;
use wavelift_analysis::Changed;
use wavelift_mir::{Error, Function, Inst};

/// An MFMA's sources are its two factors, and then this.
const ADDEND: usize = 2;
/// VGPRs beyond the pressure, so that tuples find room without moves.
const SLACK: u32 = 8;

fn is_product(function: &Function, inst: Inst) -> bool {
    op_of(function, inst).is_some_and(|op| op.has(Flags::MFMA))
}

/// Returns how many AGPRs the function has afterwards.
#[inline(never)]
pub(super) fn assign(
    function: &mut Function,
    context: &mut Context,
    budget: &Budget,
) -> Result<u32, Error> {
    let target = context.target;
    if !target.has(Feature::Mfma)
        || !function.may_have_any(Op::all_matrix())
        || !function.all_insts().any(|inst| is_product(function, inst))
    {
        return Ok(0);
    }
    let (cfg, live) = (context.analyses.cfg(function), context.live_vgprs(function));
    let Some(choice) = choose::choose(function, context, budget, &live) else { return Ok(0) };
    convert::convert(function, &cfg, target, &live.values, &choice);
    context.invalidate(Changed::Instructions);

    let vgprs = context.live_vgprs(function).pressures(function).into_iter().max().unwrap_or(0);
    let products: Vec<Inst> = function.all_insts().filter(|&it| is_product(function, it)).collect();
    let widest =
        products.iter().map(|&it| function.ty(function.result(it)).dwords()).max().unwrap_or(0);
    let file = File::accumulator(budget, vgprs + SLACK, widest);
    if u32::from(file.limit) < 2 * widest + u32::from(HELD_BACK) {
        // There is no room for a result beside its addend.
        for inst in products {
            let has_addend = function.sources(inst)[ADDEND].reg().is_some();
            function[inst].modifiers =
                modifiers_of(function, inst).accumulating_in_place(has_addend).bits();
        }
    }
    let live = Live::new(function, &cfg, Class::Accumulator, target);
    let (file, plan) = allocate(function, context, &cfg, file, &live, |_| false)?;
    apply_with_scratch(function, &file, &live, &plan, 0..0);
    context.invalidate(Changed::Instructions);
    let ends = named_registers(function).filter(|reg| reg.is_agpr());
    Ok(ends.map(|reg| u32::from(reg.index()) + u32::from(reg.dwords())).max().unwrap_or(0))
}

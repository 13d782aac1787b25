//! Replaces a load by the value that was last stored or loaded at its address on every path of the
//! thread CFG, and deletes the stores to stack slots that nothing reads.
//!
//! Pointer offsets say which stores in between are elsewhere. The search back from a load is bounded.
//! Requires generic code.

mod dead_stores;
mod memory;
mod search;

use super::preoptimized::is_preoptimized;
use crate::pass::{Context, PassResult};
use crate::shared::repack;
use cranelift_entity::{EntityRef, EntitySet};
use memory::Memory;
use search::Search;
use wavelift_analysis::{Changed, PointerBase};
use wavelift_mir::{Block, Builder, Cfg, Function, Inst, Opcode, Reg, Symbols};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.has(Opcode::Load) && !function.has(Opcode::FrameIndex)
        || is_preoptimized(function) && !reloads(function, &context.analyses.cfg(function))
    {
        return Ok(Changed::Nothing);
    }
    let changed = super::keep_reachable_blocks(function, context);
    let cfg = context.analyses.cfg(function);
    let memory = Memory::new(function, context.symbols, &mut context.analyses);
    let mut forwarded: Vec<(Inst, Reg)> = Vec::new();
    let mut phis: Vec<(Block, Inst)> = Vec::new();
    for &block in cfg.reverse_postorder() {
        for (index, event) in memory.events(block).iter().enumerate() {
            let Some(address) =
                event.address.filter(|_| function.opcode(event.inst) == Opcode::Load)
            else {
                continue;
            };
            let value =
                initial_value(function, context.symbols, event.inst, address).or_else(|| {
                    let search = memory
                        .may_be_known(function, address)
                        .then(|| Search::new(&memory, &cfg, event.inst));
                    search?.run(function, block, index, address, &mut phis)
                });
            forwarded.extend(value.map(|value| (event.inst, value)));
        }
    }
    let mut replacements = vec![None; function.inst_count()];
    forwarded.iter().for_each(|&(load, value)| replacements[load.index()] = Some(value));
    let dead = dead_stores::find(function, &memory, |load| replacements[load.index()].is_some());
    if forwarded.is_empty() && dead.is_empty() {
        return Ok(changed);
    }
    log::debug!("{} loads have known values, and {} stores are dead", forwarded.len(), dead.len());
    phis.sort_by_key(|&(block, _)| cfg.position(block));
    let mut phis = phis.into_iter().peekable();
    let mut builder = Builder::new(function);
    for &block in cfg.reverse_postorder() {
        while let Some((_, phi)) = phis.next_if(|&(home, _)| home == block) {
            builder.keep(phi);
        }
        for inst in builder.take(block) {
            match replacements[inst.index()] {
                Some(value) => replace_load(&mut builder, inst, value),
                None if dead.contains(&inst) => {}
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    function.resolve_aliases();
    // Device libraries choose their code by such constants.
    if forwarded.iter().any(|&(_, value)| function.const_bits(value).is_some()) {
        context.invalidate(Changed::Instructions);
        super::number_values::run(function, context)?;
    }
    Ok(changed.max(Changed::Instructions))
}

/// Whether a load has the very pointer of an earlier access. LLVM's own search back is short, so it
/// leaves some of those.
fn reloads(function: &Function, cfg: &Cfg) -> bool {
    let mut accessed = EntitySet::with_capacity(function.reg_count());
    cfg.reverse_postorder().iter().any(|&block| {
        function.insts(block).iter().any(|&inst| {
            let is_repeat = function.address(inst).is_some_and(|it| !accessed.insert(it));
            is_repeat && function.opcode(inst) == Opcode::Load
        })
    })
}

fn replace_load(builder: &mut Builder, load: Inst, value: Reg) {
    let result = builder.function.result(load);
    builder.loc = builder.function[load].loc;
    let value = repack::reinterpret(builder, builder.ty(result), value);
    builder.function.alias(result, value);
}

/// What a load reads from a variable that is never written.
fn initial_value(
    function: &mut Function,
    symbols: &Symbols,
    load: Inst,
    address: memory::Address,
) -> Option<Reg> {
    let PointerBase::Symbol(symbol) = address.base else { return None };
    let variable = symbols[symbol].variable().filter(|variable| variable.constant)?;
    let initializer =
        variable.initializer.as_ref().filter(|_| symbols[symbol].has_exact_definition())?;
    let ty = function.ty(function.result(load));
    let start = u64::try_from(address.offset).ok()?;
    let bytes = start..start + u64::from(address.bytes);
    if ty.is_vector()
        || ty.bits() > 64
        || bytes.end > variable.size
        || !initializer.addresses.is_empty()
    {
        return None;
    }
    let byte = |at: u64| initializer.bytes.get(at as usize).copied().unwrap_or(0);
    Some(function.constant(ty, bytes.rev().fold(0, |high, at| high << 8 | u64::from(byte(at)))))
}

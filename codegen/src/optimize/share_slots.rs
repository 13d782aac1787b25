//! Makes one stack slot of several whose lifetimes never overlap, and drops the marks of lifetimes.
//!
//! Requires generic code in which no access has been given an object yet. Each lane has a stack of its
//! own, so it walks the thread CFG. A slot that has no start is in use throughout.

use crate::pass::{Context, PassResult};
use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Cfg, Function, Inst, Opcode, Operand, SlotKind, StackSlot};

/// A bit for each of the largest slots.
type Set = u128;

fn is_mark(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::LifetimeStart | Opcode::LifetimeEnd)
}

fn slot_of(function: &Function, inst: Inst) -> Option<StackSlot> {
    if let [Operand::Slot(slot)] = *function.sources(inst) { Some(slot) } else { None }
}

/// For each slot, whether anything takes its address.
fn named_slots(function: &Function) -> SecondaryMap<StackSlot, bool> {
    let mut named = SecondaryMap::new();
    let addresses = function.insts_with(Opcode::FrameIndex);
    addresses.filter_map(|inst| slot_of(function, inst)).for_each(|slot| named[slot] = true);
    named
}

fn drop_marks(function: &mut Function, goes: impl Fn(Option<StackSlot>) -> bool) {
    for block in function.layout.clone() {
        let mut insts = std::mem::take(function.insts_mut(block));
        insts.retain(|&inst| !(is_mark(function, inst) && goes(slot_of(function, inst))));
        *function.insts_mut(block) = insts;
    }
}

/// Marks are effects, which would keep branches and loops alive that have nothing else in them.
pub(super) fn drop_marks_of_unused(function: &mut Function) {
    let named = named_slots(function);
    let is_any_named = named.values().any(|&it| it);
    drop_marks(function, |slot| !slot.map_or(is_any_named, |slot| named[slot]));
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.slots().is_empty() {
        return Ok(Changed::Nothing);
    }
    let slots = candidates(function).unwrap_or_default();
    if slots.len() > 1 {
        let conflicts = conflicts(function, &context.analyses.cfg(function), &slots);
        share(function, &slots, &conflicts);
    }
    drop_marks(function, |_| true);
    Ok(Changed::Instructions)
}

/// Largest first. `None` if a mark does not say which slot it is for.
fn candidates(function: &Function) -> Option<Vec<StackSlot>> {
    let (named, mut slots) = (named_slots(function), Vec::new());
    for inst in function.all_insts().filter(|&inst| is_mark(function, inst)) {
        let slot = slot_of(function, inst)?;
        let is_local = named[slot] && function.slots()[slot].kind == SlotKind::Local;
        slots.extend((is_local && function.opcode(inst) == Opcode::LifetimeStart).then_some(slot));
    }
    slots.sort_unstable_by_key(|&slot| (std::cmp::Reverse(function.slots()[slot].size), slot));
    slots.dedup();
    slots.truncate(Set::BITS as usize);
    Some(slots)
}

/// For each slot, those that may be in use when it starts.
fn conflicts(function: &Function, cfg: &Cfg, slots: &[StackSlot]) -> Vec<Set> {
    let mut numbers = SecondaryMap::<StackSlot, Option<usize>>::new();
    slots.iter().enumerate().for_each(|(number, &slot)| numbers[slot] = Some(number));
    let (mut conflicts, mut at_end) = (vec![0; slots.len()], SecondaryMap::<Block, Set>::new());
    let mut is_settled = false;
    while !std::mem::replace(&mut is_settled, true) {
        for &block in cfg.reverse_postorder() {
            let mut in_use =
                cfg.predecessors(block).iter().fold(0, |all, &from| all | at_end[from]);
            for &inst in function.insts(block).iter().filter(|&&inst| is_mark(function, inst)) {
                let Some(number) = slot_of(function, inst).and_then(|it| numbers[it]) else {
                    continue;
                };
                in_use &= !(1 << number);
                if function.opcode(inst) == Opcode::LifetimeStart {
                    conflicts[number] |= in_use;
                    in_use |= 1 << number;
                }
            }
            is_settled &= std::mem::replace(&mut at_end[block], in_use) == in_use;
        }
    }
    conflicts
}

fn share(function: &mut Function, slots: &[StackSlot], conflicts: &[Set]) {
    // The first slot of each group, its members, and those that they conflict with.
    let mut groups = Vec::<(StackSlot, Set, Set)>::new();
    let mut hosts = vec![None; function.slots().len()];
    for (number, (&slot, &own)) in slots.iter().zip(conflicts).enumerate() {
        match groups.iter_mut().find(|group| group.1 & own == 0 && group.2 >> number & 1 == 0) {
            Some((host, members, theirs)) => {
                log::debug!("{slot} shares the bytes of {host}");
                (*members, *theirs) = (*members | 1 << number, *theirs | own);
                let align = function.slots()[slot].align.max(function.slots()[*host].align);
                function.slot_mut(*host).align = align;
                hosts[slot.index()] = Some(*host);
            }
            None => groups.push((slot, 1 << number, own)),
        }
    }
    for inst in function.list_insts() {
        if let Some(host) = slot_of(function, inst).and_then(|slot| hosts[slot.index()]) {
            function.sources_mut(inst)[0] = host.into();
        }
    }
}

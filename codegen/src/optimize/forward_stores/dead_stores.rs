//! Finds the writes to stack slots that no read can see.

use super::memory::Memory;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use std::ops::Range;
use wavelift_analysis::{PointerBase, PointerUse, UseKind};
use wavelift_mir::{Function, Inst, Opcode, StackSlot};

/// How many later accesses of its block a write is compared with.
const WINDOW: usize = 32;

type Bytes = Range<i64>;

/// `is_gone` names the loads that are about to be replaced.
#[inline(never)]
pub(super) fn find(
    function: &Function,
    memory: &Memory,
    is_gone: impl Fn(Inst) -> bool,
) -> FxHashSet<Inst> {
    if !function.may_have(Opcode::FrameIndex) {
        return FxHashSet::default();
    }
    let is_relevant =
        |used: &&PointerUse| private_slot(memory, used).is_some() && !is_gone(used.inst);
    let uses: Vec<&PointerUse> = memory.offsets.uses(function).iter().filter(is_relevant).collect();
    if uses.is_empty() {
        return FxHashSet::default();
    }
    let homes = crate::optimize::home_blocks(function);
    let reads = Reads::new(memory, &uses);
    let mut dead = FxHashSet::default();
    for in_block in uses.chunk_by(|a, b| homes[a.inst] == homes[b.inst]) {
        let returns = homes[in_block[0].inst]
            .is_some_and(|block| function.opcode(function.terminator(block)) == Opcode::Return);
        let mut later = in_block;
        for own in in_block.chunk_by(|a, b| a.inst == b.inst) {
            later = &later[own.len()..];
            let writes = || own.iter().filter(|used| matches!(used.kind, UseKind::Write(_)));
            let only_private = writes().next().is_some_and(|first| {
                memory.offsets.pointees(first.pointer).len() == writes().count()
            });
            let is_unseen = |write: &&PointerUse| {
                !reads.overlap(memory, write) || dies_in_block(memory, write, later, returns)
            };
            if only_private
                && function.access(own[0].inst).is_some_and(|access| access.is_simple())
                && writes().all(is_unseen)
            {
                dead.insert(own[0].inst);
            }
        }
    }
    dead
}

fn private_slot(memory: &Memory, used: &PointerUse) -> Option<StackSlot> {
    let PointerBase::Slot(slot) = used.base else { return None };
    memory.is_private(slot).then_some(slot)
}

/// The bytes that an access touches, if they are known.
fn exact_bytes(used: &PointerUse) -> Option<Bytes> {
    let (UseKind::Read(size) | UseKind::Write(size) | UseKind::Update(size)) = used.kind else {
        return None;
    };
    let start = used.offset.known()?;
    Some(start..start.checked_add_unsigned(size?)?)
}

fn bytes(used: &PointerUse) -> Bytes {
    exact_bytes(used).unwrap_or(i64::MIN..i64::MAX)
}

/// Whether the bytes are overwritten, or the function returns, before anything may read them.
fn dies_in_block(
    memory: &Memory,
    write: &PointerUse,
    later: &[&PointerUse],
    returns: bool,
) -> bool {
    let written = bytes(write);
    let mut covered_by = None;
    // A copy reads before it writes, so the rest of the covering instruction is still looked at.
    for (distance, next) in later.iter().enumerate() {
        match covered_by {
            Some(inst) if inst != next.inst => break,
            None if distance == WINDOW => return false,
            _ if next.base != write.base => continue,
            _ => {}
        }
        let touched = bytes(next);
        if !matches!(next.kind, UseKind::Write(_)) {
            if touched.start < written.end && written.start < touched.end {
                return false;
            }
        } else if memory.offsets.pointees(next.pointer).len() == 1
            && exact_bytes(next)
                .is_some_and(|own| own.start <= written.start && written.end <= own.end)
        {
            covered_by = Some(next.inst);
        }
    }
    covered_by.is_some() || returns
}

/// The bytes of each slot that anything may read, as sorted ranges with gaps between them.
struct Reads(SecondaryMap<StackSlot, Vec<Bytes>>);

impl Reads {
    fn new(memory: &Memory, uses: &[&PointerUse]) -> Self {
        let mut slots = SecondaryMap::<StackSlot, Vec<Bytes>>::new();
        for used in uses.iter().filter(|used| !matches!(used.kind, UseKind::Write(_))) {
            if let Some(slot) = private_slot(memory, used) {
                slots[slot].push(bytes(used));
            }
        }
        for ranges in slots.values_mut() {
            ranges.sort_unstable_by_key(|range| range.start);
            ranges.dedup_by(|next, kept| {
                let joins = next.start <= kept.end;
                kept.end = if joins { kept.end.max(next.end) } else { kept.end };
                joins
            });
        }
        Self(slots)
    }

    fn overlap(&self, memory: &Memory, write: &PointerUse) -> bool {
        let Some(slot) = private_slot(memory, write) else { return true };
        let (ranges, written) = (&self.0[slot], bytes(write));
        ranges
            .get(ranges.partition_point(|read| read.end <= written.start))
            .is_some_and(|read| read.start < written.end)
    }
}

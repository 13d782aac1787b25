//! A hash table of instructions, by what they compute.

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use wavelift_mir::{Block, Dominators, Function, Inst, Intrinsic, Opcode, Operand};

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    inst: Inst,
    /// `None` marks a free entry.
    block: PackedOption<Block>,
}

/// Blocks must be visited in dominator preorder. An entry that does not dominate the current block
/// then dominates no later one, so the newest instruction of a kind is the only one to keep.
pub(super) struct Table {
    entries: Vec<Entry>,
    used: usize,
}

impl Table {
    pub fn with_capacity(insts: usize) -> Self {
        let free = Entry { hash: 0, inst: Inst::from_u32(0), block: None.into() };
        Self { entries: vec![free; (insts + insts / 2 + 8).next_power_of_two()], used: 0 }
    }

    /// An equal instruction that dominates `inst`. If there is none, `inst` is remembered.
    pub fn find_or_insert(
        &mut self,
        function: &Function,
        dominators: &Dominators,
        block: Block,
        inst: Inst,
    ) -> Option<Inst> {
        if self.used * 4 > self.entries.len() * 3 {
            self.grow();
        }
        let hash = hash(function, inst);
        let slot = self.probe(hash, |old| old.hash == hash && equal(function, old.inst, inst));
        let entry = &mut self.entries[slot];
        let is_local = || function.opcode(inst) == Opcode::Phi || reads_first_lane(function, inst);
        match entry.block.expand() {
            Some(home) if home == block || !is_local() && dominators.dominates(home, block) => {
                return Some(entry.inst);
            }
            Some(_) => {}
            None => self.used += 1,
        }
        *entry = Entry { hash, inst, block: block.into() };
        None
    }

    /// The first entry on the way of `hash` that is free or accepted.
    fn probe(&self, hash: u32, accept: impl Fn(&Entry) -> bool) -> usize {
        let mask = self.entries.len() - 1;
        let mut slot = hash as usize & mask;
        while self.entries[slot].block.is_some() && !accept(&self.entries[slot]) {
            slot = (slot + 1) & mask;
        }
        slot
    }

    fn grow(&mut self) {
        let larger = Self::with_capacity(self.entries.len()).entries;
        for entry in std::mem::replace(&mut self.entries, larger) {
            if entry.block.is_some() {
                let slot = self.probe(entry.hash, |_| false);
                self.entries[slot] = entry;
            }
        }
    }
}

/// Whole-wave code may change the first lane within a block.
pub(super) fn reads_first_lane(function: &Function, inst: Inst) -> bool {
    function.intrinsic(inst) == Some(Intrinsic::ReadFirstLane)
        && !function.may_use(Intrinsic::WholeWave)
        && !function.may_use(Intrinsic::EnterWholeWave)
}

/// The first two sources of a commutative operation are sorted, so their order does not count.
#[inline]
fn hash(function: &Function, inst: Inst) -> u32 {
    let (opcode, mut sources) = (function.opcode(inst), function.sources(inst));
    let mut hasher = FxHasher::with_seed(opcode.index());
    if let [Operand::Reg(a), Operand::Reg(b), rest @ ..] = sources
        && opcode.is_commutative()
    {
        hasher.write_u64(u64::from(a.min(b).as_u32()) << 32 | u64::from(a.max(b).as_u32()));
        sources = rest;
    }
    for source in sources {
        match source {
            Operand::Reg(reg) => reg.hash(&mut hasher),
            other => other.hash(&mut hasher),
        }
    }
    hasher.finish() as u32
}

fn equal(function: &Function, a: Inst, b: Inst) -> bool {
    let opcode = function.opcode(a);
    let same_sources = match (function.sources(a), function.sources(b)) {
        ([a0, a1], [b0, b1]) if opcode.is_commutative() && (a0, a1) == (b1, b0) => true,
        (first, second) => first == second,
    };
    let types = |inst| function.def_regs(inst).map(|reg| function.ty(reg));
    let bytes = |inst| function.access(inst).map(|access| (access.space, access.bytes));
    opcode == function.opcode(b) && same_sources && types(a).eq(types(b)) && bytes(a) == bytes(b)
}

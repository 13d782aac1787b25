//! The loads and writes of each block, and which of them can touch the same bytes.

use crate::shared::repack::can_repack;
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_analysis::{Analyses, Offset, Pointee, PointerBase, PointerOffsets, UseKind};
use wavelift_mir::{Block, Function, Inst, Opcode, Reg, StackSlot, Symbols};

/// The longest chain of constant additions that is looked through.
const MAX_STEPS: usize = 8;

/// Bytes at a constant distance from a base. The base `Value` can be any pointer here.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub base: PointerBase,
    pub offset: i64,
    pub bytes: u32,
}

/// A load, or anything after which memory may read differently.
pub(super) struct Event {
    pub inst: Inst,
    /// Set for a plain load or store of a whole value, which tells what the bytes hold.
    pub address: Option<Address>,
}

pub(super) struct Memory<'m> {
    pub offsets: PointerOffsets,
    symbols: &'m Symbols,
    events: Vec<Event>,
    spans: Vec<std::ops::Range<usize>>,
    accesses_at: FxHashMap<Address, u32>,
    escaped: Vec<bool>,
    noalias: FxHashSet<Reg>,
}

impl<'m> Memory<'m> {
    pub fn new(function: &Function, symbols: &'m Symbols, analyses: &mut Analyses) -> Self {
        let noalias = function.params.iter().filter(|param| param.attributes.has("noalias"));
        let mut memory = Self {
            offsets: PointerOffsets::new(function, analyses),
            symbols,
            events: Vec::new(),
            spans: vec![0..0; function.block_count()],
            accesses_at: FxHashMap::default(),
            escaped: vec![false; function.slots().len()],
            noalias: noalias.flat_map(|param| &param.parts).map(|part| part.0).collect(),
        };
        let uses = function.may_have(Opcode::FrameIndex).then(|| memory.offsets.uses(function));
        for used in uses.into_iter().flatten() {
            if let (PointerBase::Slot(slot), UseKind::Escape(_) | UseKind::Argument(_)) =
                (used.base, used.kind)
            {
                memory.escaped[slot.index()] = true;
            }
        }
        function.layout.iter().for_each(|&block| memory.list_events(function, block));
        memory
    }

    fn list_events(&mut self, function: &Function, block: Block) {
        let start = self.events.len();
        for &inst in function.insts(block) {
            let address = self.whole_access(function, inst);
            if let Some(address) = address {
                *self.accesses_at.entry(address).or_default() += 1;
            }
            if address.is_some() || function.writes_memory(inst) {
                self.events.push(Event { inst, address });
            }
        }
        self.spans[block.index()] = start..self.events.len();
    }

    fn whole_access(&self, function: &Function, inst: Inst) -> Option<Address> {
        let ty = function.ty(value_moved(function, inst)?);
        let access = function.access(inst).filter(|access| access.is_simple())?;
        let pointer =
            function.address(inst).filter(|_| access.bytes == ty.bytes() && can_repack(ty))?;
        Some(self.address(function, pointer, 0, access.bytes))
    }

    /// The address `offset` bytes past `pointer`.
    pub fn address(
        &self,
        function: &Function,
        mut pointer: Reg,
        mut offset: i64,
        bytes: u32,
    ) -> Address {
        // An opaque base may be from an earlier trip of a cycle, so only its own register names it.
        if let &[Pointee { base, offset: Offset::Known(known) }] = self.offsets.pointees(pointer)
            && !matches!(base, PointerBase::Value(_))
        {
            return Address { base, offset: offset.wrapping_add(known), bytes };
        }
        for _ in 0..MAX_STEPS {
            let addition =
                function.def_inst(pointer).filter(|&def| function.opcode(def) == Opcode::PtrAdd);
            let Some((def, step)) = addition
                .and_then(|def| Some((def, function.const_signed(function.source(def, 1))?)))
            else {
                break;
            };
            pointer = function.source(def, 0);
            offset = function.ty(pointer).sign_extend(offset.wrapping_add(step) as u64);
        }
        Address { base: PointerBase::Value(pointer), offset, bytes }
    }

    pub fn events(&self, block: Block) -> &[Event] {
        &self.events[self.spans[block.index()].clone()]
    }

    /// A quick test of whether a search can succeed: another access has this address, or it has
    /// other names before a phi of stack addresses.
    pub fn may_be_known(&self, function: &Function, address: Address) -> bool {
        let is_slot = |pointee: &Pointee| matches!(pointee.base, PointerBase::Slot(_));
        self.accesses_at.get(&address) > Some(&1)
            || matches!(address.base, PointerBase::Value(root)
                if function.def_inst(root).is_some_and(|def| function.opcode(def) == Opcode::Phi)
                    && self.offsets.pointees(root).iter().any(is_slot))
    }

    /// Whether only the accesses that pointer offsets list can touch the slot.
    pub fn is_private(&self, slot: StackSlot) -> bool {
        !self.escaped[slot.index()]
    }

    /// Whether `event` can change what `load` reads. `address` is that place as it is named there.
    pub fn clobbers(
        &self,
        function: &Function,
        event: &Event,
        load: Inst,
        address: Address,
    ) -> bool {
        let inst = event.inst;
        if !function.writes_memory(inst) {
            return false;
        }
        if let Some(written) = event.address.filter(|written| written.base == address.base) {
            return overlaps(
                written.offset,
                written.bytes.into(),
                address.offset,
                address.bytes.into(),
            );
        }
        let exact = [Pointee { base: address.base, offset: Offset::Known(address.offset) }];
        let read = match address.base {
            PointerBase::Value(_) => self.offsets.pointees(function.source(load, 0)),
            _ => &exact,
        };
        let is_private = |pointee: &Pointee| matches!(pointee.base, PointerBase::Slot(slot) if self.is_private(slot));
        let (pointer, bytes) = match function.opcode(inst) {
            Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet => {
                (Some(function.source(inst, 0)), function.const_bits(function.source(inst, 2)))
            }
            _ => (function.address(inst), function.access(inst).map(|access| access.bytes.into())),
        };
        // Other threads' stores can appear at a call, barrier, fence, or atomic or volatile access.
        let is_plain =
            pointer.is_some() && function.access(inst).is_some_and(|access| access.is_simple());
        if !is_plain && !read.iter().all(is_private) {
            return true;
        }
        let Some(pointer) = pointer else { return false };
        let space = |reg| function.ty(reg).address_space();
        if space(pointer).zip(space(function.source(load, 0))).is_some_and(|(a, b)| !a.may_alias(b))
        {
            return false;
        }
        let meet = |written: &Pointee, read: &Pointee| match (written.offset, read.offset, bytes) {
            _ if written.base != read.base => !self.are_apart(written.base, read.base),
            _ if matches!(read.base, PointerBase::Value(_)) => true,
            (Offset::Known(a), Offset::Known(b), Some(bytes)) => {
                overlaps(a, bytes, b, address.bytes.into())
            }
            _ => true,
        };
        self.offsets
            .pointees(pointer)
            .iter()
            .any(|written| read.iter().any(|read| meet(written, read)))
    }

    /// Whether two different bases are different objects.
    fn are_apart(&self, a: PointerBase, b: PointerBase) -> bool {
        use PointerBase::*;
        [(a, b), (b, a)].into_iter().any(|pair| match pair {
            (Slot(slot), Value(_)) => self.is_private(slot),
            (_, Value(_)) => false,
            (Slot(_), _) => true,
            (Param(param), _) => self.noalias.contains(&param),
            // Variables that are only declared, such as launch-sized LDS, can share an address.
            (Symbol(a), Symbol(b)) => {
                [a, b].iter().all(|&name| self.symbols[name].has_exact_definition())
            }
            _ => false,
        })
    }
}

/// The register that a load defines or a store writes.
pub(super) fn value_moved(function: &Function, inst: Inst) -> Option<Reg> {
    match function.opcode(inst) {
        Opcode::Load => Some(function.result(inst)),
        Opcode::Store => Some(function.source(inst, 0)),
        _ => None,
    }
}

fn overlaps(a: i64, a_bytes: u64, b: i64, b_bytes: u64) -> bool {
    (b.wrapping_sub(a) as u64) < a_bytes || (a.wrapping_sub(b) as u64) < b_bytes
}

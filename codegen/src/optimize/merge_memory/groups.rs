//! Finds the accesses of a block that share a base and may be brought together.

use crate::optimize::annotate_memory::{is_unchanging, may_overlap};
use smallvec::SmallVec;
use std::ops::Range;
use wavelift_mir::{AddressSpace, Block, Flags, Function, Inst, MemAccess, Opcode, Reg};

/// These bound the work for each access.
const MAX_OPEN_GROUPS: usize = 32;
const MAX_MEMBERS: usize = 256;
const MAX_STEPS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Inst,
    /// Its index in the block.
    pub position: usize,
    pub offset: i64,
    pub access: MemAccess,
}

impl Member {
    pub fn end(&self) -> i64 {
        self.offset + i64::from(self.access.bytes)
    }

    fn overlaps(&self, bytes: &Range<i64>) -> bool {
        self.offset < bytes.end && bytes.start < self.end()
    }
}

/// Loads that may each move up to any earlier one, or stores that may each move down to any later one.
pub(super) struct Group {
    /// `None` for constant addresses.
    pub base: Option<Reg>,
    pub stores: bool,
    pub members: SmallVec<[Member; 2]>,
    /// For loads, what has been stored from the same base since the first.
    overwritten: Vec<Range<i64>>,
}

impl Group {
    fn access(&self) -> &MemAccess {
        &self.members[0].access
    }

    fn is_from(&self, base: Option<Reg>, access: &MemAccess) -> bool {
        self.base == base && self.access().space == access.space
    }

    fn touches(&self, member: &Member) -> bool {
        self.members.iter().any(|own| own.overlaps(&(member.offset..member.end())))
    }
}

/// Whether one description is true of both, but for size and alignment.
fn are_alike(a: &MemAccess, b: &MemAccess) -> bool {
    let kind = |it: &MemAccess| (it.nontemporal, it.invariant, it.no_clobber, it.object);
    kind(a) == kind(b)
}

/// An address as a base and a distance that is far from wrapping.
fn split(function: &Function, mut address: Reg) -> (Option<Reg>, i64) {
    let near = |reg| function.const_signed(reg).filter(|step| step.unsigned_abs() < 1 << 28);
    let mut offset = 0;
    for _ in 0..MAX_STEPS {
        if let Some(constant) = near(address) {
            return (None, offset + constant);
        }
        let adds = |&def: &Inst| match function.opcode(def) {
            Opcode::Or => function[def].flags.contains(Flags::DISJOINT),
            opcode => opcode == Opcode::Add,
        };
        let Some(add) = function.def_inst(address).filter(adds) else { break };
        let Some(step) = near(function.source(add, 1)) else { break };
        (address, offset) = (function.source(add, 0), offset + step);
    }
    (Some(address), offset)
}

#[derive(Default)]
pub(super) struct Scanner {
    open: Vec<Group>,
    closed: Vec<Group>,
}

impl Scanner {
    /// The groups that have several members.
    pub fn groups(function: &Function, block: Block) -> Vec<Group> {
        let mut scanner = Self::default();
        for (position, &inst) in function.insts(block).iter().enumerate() {
            let opcode = function.opcode(inst);
            if matches!(opcode, Opcode::Load | Opcode::SExtLoad | Opcode::Store)
                && let Some(&access) = function.access(inst).filter(|access| access.is_simple())
                && let Some(address) = function.address(inst)
            {
                let (base, offset) = split(function, address);
                let member = Member { inst, position, offset, access };
                scanner.add(base, member, opcode == Opcode::Store);
            } else if function.has_effect(inst) {
                scanner
                    .close(|group| group.stores || group.access().space != AddressSpace::CONSTANT);
            } else if function.reads_memory(inst) {
                scanner.close(|group| group.stores);
            }
        }
        scanner.close(|_| true);
        scanner.closed
    }

    fn close(&mut self, ends: impl FnMut(&mut Group) -> bool) {
        self.closed.extend(self.open.extract_if(.., ends).filter(|group| group.members.len() > 1));
    }

    fn add(&mut self, base: Option<Reg>, member: Member, stores: bool) {
        let access = &member.access;
        let is_own = |group: &Group| {
            group.stores == stores
                && group.is_from(base, access)
                && are_alike(group.access(), access)
        };
        let mut excess = self.open.len() >= MAX_OPEN_GROUPS;
        self.close(|group| {
            let is_full = group.members.len() + group.overwritten.len() >= MAX_MEMBERS;
            let conflicts = match (group.stores, stores) {
                (false, false) => {
                    is_own(group) && group.overwritten.iter().any(|bytes| member.overlaps(bytes))
                }
                (true, false) if is_unchanging(access) => false,
                (false, true) if is_unchanging(group.access()) => false,
                _ if !group.is_from(base, access) => may_overlap(group.access(), access),
                (true, _) => group.touches(&member),
                (false, true) => {
                    group.overwritten.push(member.offset..member.end());
                    false
                }
            };
            std::mem::take(&mut excess) || is_full || conflicts
        });
        match self.open.iter_mut().find(|group| is_own(group)) {
            Some(group) => group.members.push(member),
            None => {
                let members = SmallVec::from_slice(&[member]);
                self.open.push(Group { base, stores, members, overwritten: Vec::new() });
            }
        }
    }
}

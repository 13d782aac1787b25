//! XNACK replay. Consecutive scalar, or consecutive vector, memory instructions form a *soft
//! clause*, and after a page fault any of them may be issued again when others have already
//! returned. So a clause of several must not write a register that it reads, nor store after it
//! has loaded. Any other instruction ends the clause.

use wavelift_mir::PhysSet;

use crate::Target;
use crate::isa::{Encoding, Flags, MachineInst};

/// The clause that the instructions issued so far leave open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SoftClause {
    kind: Option<Kind>,
    reads: PhysSet,
    writes: PhysSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Scalar,
    Vector,
}

fn kind(inst: &MachineInst) -> Option<Kind> {
    match inst.op.encoding() {
        Encoding::Smem => Some(Kind::Scalar),
        encoding => encoding.is_vmem().then_some(Kind::Vector),
    }
}

impl SoftClause {
    /// Whether issuing `inst` next would make a clause that cannot be replayed.
    pub fn must_end_before(&self, inst: &MachineInst, target: &Target) -> bool {
        if !target.may_replay()
            || self.kind != kind(inst)
            || self.kind.is_none()
            || self.writes.is_empty()
        {
            return false;
        }
        let (mut reads, mut writes) = (self.reads, self.writes);
        inst.for_each_read(|reg| reads.insert(reg));
        inst.for_each_write(|reg| writes.insert(reg));
        reads.intersect_with(&writes);
        inst.op.has(Flags::MAY_STORE) || !reads.is_empty()
    }

    /// Adds the clause that another path leaves open. Returns whether that was news.
    pub fn merge(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.kind = self.kind.or(other.kind);
        self.reads.union_with(&other.reads);
        self.writes.union_with(&other.writes);
        *self != before
    }

    pub fn issue(&mut self, inst: &MachineInst) {
        if self.kind != kind(inst) {
            *self = Self { kind: kind(inst), ..Self::default() };
        }
        if self.kind.is_some() {
            inst.for_each_read(|reg| self.reads.insert(reg));
            inst.for_each_write(|reg| self.writes.insert(reg));
        }
    }
}

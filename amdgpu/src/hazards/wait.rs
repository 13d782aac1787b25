//! A wait on counters. It is a set of counts until it is encoded.

use std::fmt;

use wavelift_mir::PhysReg;

use super::{Counter, Event, WaitField};
use crate::Target;
use crate::isa::{MachineInst, Modifiers, Op, Operand};

/// For each counter, how many operations may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait([u8; Counter::ALL.len()]);

/// The fields of the operand of `op`, if it is a wait on counters.
#[inline]
fn fields_of(op: Op, target: &Target) -> Option<&'static [WaitField]> {
    let counters = &target.generation().counters;
    counters.waits.iter().chain(counters.joint_waits).find(|wait| wait.0 == op).map(|wait| wait.1)
}

impl Op {
    /// Whether its last operand is a [`Wait`], or the bits of one.
    #[inline]
    pub fn is_counter_wait(self, target: &Target) -> bool {
        fields_of(self, target).is_some()
    }
}

impl Wait {
    pub const NONE: Self = Self([u8::MAX; Counter::ALL.len()]);
    pub const EVERYTHING: Self = Self([0; Counter::ALL.len()]);

    /// What `inst` waits for, if it is a wait on counters.
    #[inline]
    pub fn of(inst: &MachineInst, target: &Target) -> Option<Self> {
        match *inst.sources.last()? {
            Operand::Wait(wait) => Some(wait),
            _ if inst.op == Op::S_WAIT_IDLE => Some(Self::EVERYTHING),
            Operand::Imm(bits) => Self::decode(inst.op, bits as u16, target),
            _ => None,
        }
    }

    /// The wait after which every operation of these kinds has finished.
    pub fn for_all(events: &[Event], target: &Target) -> Self {
        let counters = events.iter().flat_map(|event| event.tracking(target).counters);
        counters.fold(Self::NONE, |wait, &counter| wait.and(counter, 0))
    }

    /// What a function waits for when it is entered, and before it returns.
    pub fn between_functions(target: &Target) -> Self {
        Self::EVERYTHING.only(|counter| !counter.is_open_across_calls(target))
    }

    /// The instructions that do this wait.
    pub fn instructions(mut self, target: &Target) -> impl Iterator<Item = MachineInst> + use<> {
        let counters = &target.generation().counters;
        let joint = counters.joint_waits.iter().map(|wait| (wait, true));
        let all = joint.chain(counters.waits.iter().map(|wait| (wait, false)));
        all.filter_map(move |(&(op, fields), is_joint)| {
            let mut counts =
                fields.iter().filter_map(|it| Some((it.counter, self.get(it.counter)?)));
            if counts.clone().count() < if is_joint { fields.len() } else { 1 } {
                return None;
            }
            let own = counts
                .by_ref()
                .fold(Self::NONE, |own, (counter, count)| own.and(counter, count.into()));
            self = self.only(|counter| own.get(counter).is_none());
            let sources = [PhysReg::NULL.into(), Operand::Wait(own)];
            Some(MachineInst::new(
                op,
                Modifiers::NONE,
                &[],
                &sources[sources.len() - op.sources().len()..],
            ))
        })
    }

    /// The counters that `op` can wait on.
    pub(crate) fn counters_of(op: Op, target: &Target) -> impl Iterator<Item = Counter> + use<> {
        fields_of(op, target).unwrap_or_default().iter().map(|field| field.counter)
    }

    /// The count waited for, if this counter is waited on.
    #[inline]
    pub fn get(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count < u8::MAX)
    }

    /// This wait, and also one for at most `count` operations on `counter`. A count too large for
    /// its field is encoded as the largest that still waits.
    #[inline]
    #[must_use]
    pub fn and(mut self, counter: Counter, count: u32) -> Self {
        let count = count.min(u32::from(u8::MAX) - 1) as u8;
        self.0[counter as usize] = self.0[counter as usize].min(count);
        self
    }

    /// The part of this wait that is on some counters.
    #[inline]
    #[must_use]
    pub fn only(self, is_kept: impl Fn(Counter) -> bool) -> Self {
        Self(Counter::ALL.map(|it| if is_kept(it) { self.0[it as usize] } else { u8::MAX }))
    }

    /// The weakest wait that implies both.
    #[inline]
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].min(other.0[index])))
    }

    /// The operand with which `op` does its part of this wait, if it is a wait on counters.
    pub fn encode(self, op: Op, target: &Target) -> Option<u16> {
        let place = |field: &WaitField| {
            let count = self.get(field.counter);
            count.map_or(field.bits, |count| field.place(count.min(field.limit() - 1)))
        };
        Some(fields_of(op, target)?.iter().map(place).sum())
    }

    fn decode(op: Op, bits: u16, target: &Target) -> Option<Self> {
        let waited = fields_of(op, target)?.iter().filter(|field| bits & field.bits != field.bits);
        Some(
            waited.fold(Self::NONE, |wait, field| wait.and(field.counter, field.read(bits).into())),
        )
    }

    /// The wait whose text stands for exactly `bits`, if there is one.
    pub(crate) fn spelled(op: Op, bits: i64, target: &Target) -> Option<Self> {
        let wait = Self::decode(op, bits as u16, target).filter(|&wait| wait != Self::NONE)?;
        (i64::from(wait.encode(op, target)?) == bits).then_some(wait)
    }
}

impl MachineInst {
    /// This instruction with the bits of its wait in place of the counts, if it has counts.
    pub fn with_wait_encoded(&self, target: &Target) -> Option<Self> {
        let Operand::Wait(wait) = *self.sources.last()? else { return None };
        let mut encoded = self.clone();
        *encoded.sources.last_mut()? = Operand::Imm(wait.encode(self.op, target)?.into());
        Some(encoded)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for counter in Counter::ALL {
            if let Some(count) = self.get(counter) {
                write!(out, "{separator}{}({count})", counter.name())?;
                separator = " ";
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_are_encoded_as_llvm_mc_has_them() {
        let wait = Wait::NONE.and(Counter::Vm, 17).and(Counter::Lgkm, 99);
        for (gpu, bits, text) in [
            ("gfx900", 0x4e71, "vmcnt(17) lgkmcnt(14)"),
            ("gfx1100", 0x47e7, "vmcnt(17) lgkmcnt(62)"),
        ] {
            let target = Target::parse(gpu, "").unwrap();
            assert_eq!(wait.encode(Op::S_WAITCNT, &target), Some(bits));
            assert_eq!(Wait::decode(Op::S_WAITCNT, bits, &target).unwrap().to_string(), text);
        }
        let scalar = Wait::decode(Op::S_WAITCNT, 0xc07f, &Target::default());
        assert_eq!(scalar, Some(Wait::NONE.and(Counter::Lgkm, 0)));
    }

    #[test]
    fn a_wait_takes_an_instruction_for_each_that_the_generation_splits_it_into() {
        for (gpu, expected) in [
            ("gfx900", &["s_waitcnt vmcnt(0)"][..]),
            ("gfx1100", &["s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0x0"]),
            ("gfx1201", &["s_wait_loadcnt 0", "s_wait_storecnt 0"]),
        ] {
            let target = Target::parse(gpu, "").unwrap();
            let wait = Wait::for_all(&[Event::VectorLoad, Event::VectorStore], &target);
            let texts = wait.instructions(&target).map(|inst| inst.text(&target).to_string());
            assert_eq!(texts.collect::<Vec<_>>(), expected);
        }
    }
}

//! Pairs nearby vector instructions that can be issued as one, by moving the first down to the
//! second or the second up to the first.
//!
//! Requires short encodings, and the waits for loads: nothing moves up past one, so no pair stalls
//! sooner than its halves did. Changes no result and walks no CFG.

use wavelift_amdgpu::hazards::errata;
use wavelift_amdgpu::isa::{Flags, MachineInst, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Error, Function, Inst, PhysSet};

use super::lower;
use crate::pass::{Context, PassResult};

/// How many instructions after one are searched for its partner.
const WINDOW: usize = 24;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let target = context.target;
    if !target.has(Feature::DualIssue) || target.wave_size() != 32 {
        return Ok(Changed::Nothing);
    }
    for block in function.layout.clone() {
        let entries = function
            .insts(block)
            .iter()
            .map(|&inst| Ok(Some(Entry::new(inst, lower(function, inst)?, target))));
        let mut entries = entries.collect::<Result<Vec<_>, Error>>()?;
        for first in 0..entries.len() {
            let Some(found) = find_partner(&entries[first..], target) else { continue };
            let second = first + found.distance;
            let (at, gone) = if found.sinks { (second, first) } else { (first, second) };
            let loc = entries[gone].take().map_or(function.loc, |entry| function[entry.inst].loc);
            entries[at] = Some(Entry::new(found.pair.add_to(function, loc), found.pair, target));
        }
        *function.insts_mut(block) = entries.iter().flatten().map(|entry| entry.inst).collect();
    }
    Ok(Changed::Instructions)
}

struct Entry {
    inst: Inst,
    lowered: MachineInst,
    may_be_dual: bool,
}

impl Entry {
    fn new(inst: Inst, lowered: MachineInst, target: &Target) -> Self {
        Self { inst, may_be_dual: lowered.may_be_dual(target), lowered }
    }
}

/// The registers of the instructions that a move would pass.
#[derive(Default)]
struct Passed {
    named: PhysSet,
    written: PhysSet,
    has_wait: bool,
}

impl Passed {
    fn add(&mut self, inst: &MachineInst) {
        inst.reads().for_each(|reg| self.named.insert(reg));
        for reg in inst.writes() {
            self.named.insert(reg);
            self.written.insert(reg);
        }
        self.has_wait |= inst.op == Op::S_WAITCNT;
    }

    fn allows(&self, inst: &MachineInst) -> bool {
        !inst.writes().any(|reg| self.named.overlaps(reg))
            && !inst.reads().any(|reg| self.written.overlaps(reg))
    }
}

struct Found {
    pair: MachineInst,
    distance: usize,
    /// The pair takes the second instruction's place.
    sinks: bool,
}

/// The nearest partner for the first of `entries`.
fn find_partner(entries: &[Option<Entry>], target: &Target) -> Option<Found> {
    let first = &entries[0].as_ref().filter(|entry| entry.may_be_dual)?.lowered;
    let result = first.defs.first()?.reg()?;
    let mut passed = Passed::default();
    for (distance, entry) in entries.iter().enumerate().skip(1).take(WINDOW) {
        let Some(Entry { lowered: second, may_be_dual, .. }) = entry else { continue };
        if *may_be_dual && !second.reads().any(|reg| reg.overlaps(result)) {
            let rises = !passed.has_wait && passed.allows(second);
            if (rises || passed.allows(first))
                && let Some(pair) = pair(first, second, target)
            {
                return Some(Found { pair, distance, sinks: !rises });
            }
        }
        if second.op.has(Flags::SIDE_EFFECTS | Flags::BRANCH | Flags::CALL)
            && second.op != Op::S_WAITCNT
        {
            return None;
        }
        passed.add(second);
    }
    None
}

/// Tries each as X, and each with its sources exchanged, which moves them to other read ports.
fn pair(a: &MachineInst, b: &MachineInst, target: &Target) -> Option<MachineInst> {
    let [a_def, b_def] = [a, b].map(|inst| inst.defs[0].reg().map(|reg| reg.index() % 2));
    if a_def == b_def {
        return None;
    }
    let (a_forms, b_forms) = (orders(a), orders(b));
    let both = a_forms.iter().flatten().flat_map(|a| b_forms.iter().flatten().map(move |b| (a, b)));
    let both = both.filter(|&(a, b)| !errata::shares_source_parity([a, b], target));
    let (x, y) = both.flat_map(|(a, b)| [(a, b), (b, a)]).find(|(x, y)| x.pairs_with(y, target))?;
    Some(MachineInst { partner: Some(Box::new(y.clone())), ..x.clone() })
}

fn orders(inst: &MachineInst) -> [Option<MachineInst>; 2] {
    let in_vgpr = inst.sources[0].reg().is_some_and(|reg| reg.is_vgpr());
    let exchanged = inst.op.commuted().filter(|_| in_vgpr).map(|op| {
        let mut exchanged = MachineInst { op, ..inst.clone() };
        exchanged.sources.swap(0, 1);
        exchanged
    });
    [Some(inst.clone()), exchanged]
}

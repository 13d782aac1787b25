//! Finds what depends on a register, or on scratch, that nothing has written.
//!
//! Good code reads such registers all the time: it saves them, selects around them and masks them
//! off. So no rule says what an instruction depends on. Instead each wave has a twin whose
//! registers and scratch started as zero where its own started as junk. An instruction that touches
//! a register in which the two differ runs for both. They must agree on every address, branch and
//! store.
//!
//! A store to scratch may be a spill, so there they need not agree. The difference is kept, and
//! comes back with the load.

use std::ops::Range;

use wavelift_amdgpu::isa::{Encoding, Flags, Form, MachineInst, Op};
use wavelift_mir::{PhysReg, PhysSet};

use crate::error::{Checked, FaultKind, Violation};
use crate::execute::{Action, Machine, Transfer, transpose};
use crate::memory::Scratch;
use crate::program::Touched;
use crate::wave::{LANES, Wave, lanes_of};

/// For each dword of each register, the bits in which the twin differs.
pub(crate) struct Twin {
    /// The dwords that differ in some lane, or have not been touched.
    suspects: PhysSet,
    /// By the register's unit. A scalar register uses the first lane.
    differences: Vec<Option<Box<[u32; LANES]>>>,
    /// By unit, the lanes that differ: all or none for a scalar register. `None` until it is first
    /// touched, when it still holds what the wave started with.
    lanes: Vec<Option<u64>>,
    /// By lane, the same for each byte of scratch, up to the last that has been accessed.
    scratch: Vec<Vec<u8>>,
}

impl Default for Twin {
    fn default() -> Self {
        let (differences, lanes, scratch) = Default::default();
        Self { suspects: PhysSet::all(), differences, lanes, scratch }
    }
}

fn dwords(reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    (0..reg.dwords()).map(move |index| reg.part(index, 1))
}

impl Twin {
    fn set(&mut self, dword: PhysReg, difference: [u32; LANES]) {
        let lanes =
            difference.iter().rev().fold(0, |lanes, &bits| lanes << 1 | u64::from(bits != 0));
        let unit = usize::from(dword.unit());
        self.lanes[unit] = Some(if dword.is_scalar() && lanes != 0 { u64::MAX } else { lanes });
        self.differences[unit] = (lanes != 0).then(|| difference.into());
        if lanes == 0 { self.suspects.remove(dword) } else { self.suspects.insert(dword) }
    }

    /// In some lanes of a vector register, or in a scalar one, only the `kept` bits still differ.
    fn keep(&mut self, dword: PhysReg, lanes: u64, kept: u32) {
        let (unit, lanes) =
            (usize::from(dword.unit()), if dword.is_scalar() { u64::MAX } else { lanes });
        if kept == 0 && self.lanes[unit].is_some_and(|differing| differing & !lanes == 0) {
            (self.lanes[unit], self.differences[unit]) = (Some(0), None);
            self.suspects.remove(dword);
        } else {
            let mut difference = self.get(dword);
            lanes_of(lanes).for_each(|lane| difference[lane] &= kept);
            self.set(dword, difference);
        }
    }

    fn get(&self, dword: PhysReg) -> [u32; LANES] {
        self.differences[usize::from(dword.unit())].as_deref().copied().unwrap_or([0; LANES])
    }

    fn scratch_difference(&mut self, own: &Scratch, lane: usize, bytes: Range<usize>) -> &mut [u8] {
        self.scratch.resize(LANES, Vec::new());
        let known = &mut self.scratch[lane];
        known.extend(own.first_bytes(lane, known.len()..bytes.end));
        &mut known[bytes]
    }
}

impl Wave {
    /// The lanes in which a dword differs from the twin's.
    #[inline]
    fn differing_lanes(&mut self, dword: PhysReg) -> u64 {
        let unit = usize::from(dword.unit());
        if let Some(&Some(lanes)) = self.twin.lanes.get(unit) {
            return lanes;
        }
        self.meet(dword)
    }

    #[cold]
    fn meet(&mut self, dword: PhysReg) -> u64 {
        let unit = usize::from(dword.unit());
        let units = self.twin.lanes.len().max(unit + 1);
        self.twin.lanes.resize(units, None);
        self.twin.differences.resize(units, None);
        self.twin.set(dword, self.unwritten_bits(dword));
        self.twin.lanes[unit].unwrap_or(0)
    }

    #[inline]
    fn differs(&mut self, reg: PhysReg, lanes: u64) -> bool {
        self.twin.suspects.overlaps(reg)
            && dwords(reg).fold(0, |all, dword| all | self.differing_lanes(dword)) & lanes != 0
    }
}

fn fault(what: &str, reg: PhysReg) -> Violation {
    FaultKind::Unwritten.because(format!(
        "{what} depends, through {reg}, on a register or scratch that was never written"
    ))
}

/// Runs an instruction through `run`, and keeps the twin up to date.
pub(crate) fn execute(
    machine: &mut Machine<'_>,
    (inst, touched): (&MachineInst, &Touched),
    action: &Action,
    run: impl Fn(&mut Machine<'_>) -> Checked,
) -> Checked {
    let crosses_lanes = !matches!(action, Action::Vector(_) | Action::Transfer(_))
        || inst.modifiers.form() == Form::Dpp;
    let lanes = if crosses_lanes { u64::MAX } else { machine.wave.exec() };
    let suspects =
        if machine.wave.twin.suspects.intersects(&touched.set) { touched.all() } else { &[] };
    let differing = suspects.iter().fold(None, |first, &reg| {
        let differs = machine.wave.differs(reg, lanes);
        first.or(differs.then_some(reg))
    });
    if inst.op.encoding().is_memory() {
        return access(machine, inst, action, differing.is_some(), run);
    }
    let Some(culprit) = differing.filter(|_| inst.op != Op::S_SENDMSG) else { return run(machine) };

    let wave = &mut *machine.wave;
    if matches!(action, Action::Vector(action) if action.replaces_results(wave, inst))
        && touched.reads().iter().all(|&reg| !wave.differs(reg, lanes))
    {
        // Only what is overwritten differs.
        inst.writes().flat_map(dwords).for_each(|dword| wave.twin.keep(dword, lanes, 0));
        return run(machine);
    }

    let mut touched: Vec<PhysReg> = inst.reads().chain(inst.writes()).flat_map(dwords).collect();
    touched.sort_unstable_by_key(|dword| dword.unit());
    touched.dedup();
    let wave = &mut *machine.wave;
    let own: Vec<[u32; LANES]> = touched.iter().map(|&dword| wave.row_of(dword)).collect();
    for (&dword, own) in touched.iter().zip(&own) {
        let difference = wave.twin.get(dword);
        wave.set_row(dword, std::array::from_fn(|lane| own[lane] ^ difference[lane]));
    }
    let (before, tolerated) =
        ((wave.pc, wave.time.clock, wave.mode), wave.tolerated.violations.len());
    // A check on the twin's operands says nothing about the kernel.
    _ = run(machine);
    let wave = &mut *machine.wave;
    let twin_pc = wave.pc;
    (wave.pc, wave.time.clock, wave.mode) = before;
    wave.tolerated.violations.truncate(tolerated);
    let twins: Vec<[u32; LANES]> = touched.iter().map(|&dword| wave.row_of(dword)).collect();
    touched.iter().zip(own).for_each(|(&dword, row)| wave.set_row(dword, row));
    run(machine)?;
    let wave = &mut *machine.wave;
    for (&dword, twin) in touched.iter().zip(twins) {
        let own = wave.row_of(dword);
        wave.twin.set(dword, std::array::from_fn(|lane| own[lane] ^ twin[lane]));
    }
    let exec = wave.target.exec();
    if wave.pc != twin_pc {
        Err(fault("a branch", culprit))
    } else if wave.differs(exec, u64::MAX) {
        Err(fault("the set of active lanes", culprit))
    } else {
        Ok(())
    }
}

/// Runs a memory instruction, once. `differs` says whether any of its registers does.
fn access(
    machine: &mut Machine<'_>,
    inst: &MachineInst,
    action: &Action,
    differs: bool,
    run: impl Fn(&mut Machine<'_>) -> Checked,
) -> Checked {
    // A load may overwrite its address, so this comes first.
    let in_scratch = match action {
        Action::Transfer(_) => machine.wave.scratch_accesses(inst),
        _ => Vec::new(),
    };
    if differs {
        let spilling = in_scratch.iter().fold(0, |lanes, (lane, _)| lanes | 1 << lane);
        check_access(machine.wave, inst, action, spilling)?;
    }
    run(machine)?;
    if differs {
        note_load(machine.wave, inst, action);
    }
    if let Action::Transfer(transfer) = action
        && !in_scratch.is_empty()
    {
        follow_scratch(machine.wave, inst, transfer, &in_scratch);
    }
    Ok(())
}

/// The sources that hold what an instruction stores.
fn data_sources(inst: &MachineInst) -> Range<usize> {
    match inst.op.encoding() {
        _ if !inst.op.has(Flags::MAY_STORE) => 0..0,
        Encoding::Ds => 1..3,
        Encoding::Mubuf | Encoding::Mimg => 0..1,
        _ => 1..2,
    }
}

/// The lanes that are `spilling` may store anything.
fn check_access(wave: &mut Wave, inst: &MachineInst, action: &Action, spilling: u64) -> Checked {
    let (lanes, stored_bits) = match action {
        Action::Transfer(transfer) => (wave.exec(), transfer.stored_bits()),
        Action::ToLds(_) => (wave.exec(), 0),
        Action::Transposed(_) => (wave.exec() & transpose::Load::reading_lanes(inst), 0),
        Action::Formatted(access) => (wave.exec(), access.stored_bits()),
        Action::Image(_) => {
            (wave.exec(), if inst.modifiers.memory().image().halves { 0xffff } else { u32::MAX })
        }
        _ if inst.op.encoding() == Encoding::Smem => (1, 0),
        // The LDS instructions that only move data between lanes.
        _ => return Ok(()),
    };
    let data = data_sources(inst);
    let kept = inst.op.tied_source(inst.modifiers).filter(|&index| index > 0);
    for (index, reg) in
        inst.sources.iter().enumerate().filter_map(|(index, it)| Some((index, it.reg()?)))
    {
        let is_data = data.contains(&index);
        if Some(index) == kept || reg == PhysReg::NULL {
            continue;
        }
        let (lanes, bits) =
            if is_data { (lanes & !spilling, stored_bits) } else { (lanes, u32::MAX) };
        for dword in dwords(reg) {
            let differing = wave.differing_lanes(dword) & lanes;
            let difference = wave.twin.get(dword);
            if let Some(lane) =
                lanes_of(differing).find(|&lane| dword.is_scalar() || difference[lane] & bits != 0)
            {
                let fault = fault(if is_data { "a stored value" } else { "an address" }, dword);
                return Err(if dword.is_scalar() { fault } else { fault.in_lane(lane) });
            }
        }
    }
    Ok(())
}

/// What a load writes is the same for the twin, but for what [`follow_scratch`] adds.
fn note_load(wave: &mut Wave, inst: &MachineInst, action: &Action) {
    let kept = match action {
        Action::Transfer(transfer) if wave.target.d16_loads_preserve() => transfer.kept_bits(),
        _ => 0,
    };
    let exec = wave.exec();
    inst.writes().flat_map(dwords).for_each(|dword| wave.twin.keep(dword, exec, kept));
}

/// Carries differences between registers and scratch. What an atomic leaves there is taken to agree.
fn follow_scratch(
    wave: &mut Wave,
    inst: &MachineInst,
    transfer: &Transfer,
    accesses: &[(usize, usize)],
) {
    let (twin, scratch, size) = (&mut wave.twin, &wave.scratch, transfer.bytes);
    for (index, dword) in inst.writes().flat_map(dwords).enumerate() {
        let mut difference = twin.get(dword);
        for &(lane, offset) in accesses {
            let bytes = twin.scratch_difference(scratch, lane, offset..offset + size).iter();
            let loaded =
                transfer.loaded(bytes.rfold(0, |bits, &byte| bits << 8 | u128::from(byte)));
            difference[lane] |= (loaded >> (32 * index)) as u32;
        }
        twin.set(dword, difference);
    }
    for data in inst.sources[data_sources(inst)].iter().filter_map(|source| source.reg()) {
        let rows: Vec<_> = dwords(data).map(|dword| twin.get(dword)).collect();
        for &(lane, offset) in accesses {
            let bits = rows.iter().rev().fold(0, |bits, row| bits << 32 | u128::from(row[lane]));
            let stored = transfer.stored(bits).unwrap_or(0).to_le_bytes();
            twin.scratch_difference(scratch, lane, offset..offset + size)
                .copy_from_slice(&stored[..size]);
        }
    }
}

//! The state of one wave.

use std::ops::Range;

use wavelift_amdgpu::Target;
use wavelift_amdgpu::hazards::{CdnaStates, Dependencies, SoftClause, WaitStates};
use wavelift_amdgpu::isa::{Op, Operand};
use wavelift_mir::PhysReg;

use crate::Launch;
use crate::barrier::Arrival;
use crate::counters::Counters;
use crate::llvm_bugs::{Tolerated, gpu_with_shorter_hazards};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE, Scratch, junk};
use crate::semantics::columns::Column;
use crate::semantics::number::{Mode, low_bits};
use crate::semantics::vector::Accuracy;
use crate::timing::Timeline;
use crate::unwritten::Twin;

/// The widest wave.
pub(crate) const LANES: usize = 64;

/// How far back llc looks in a soft clause.
const CLAUSE_WINDOW: usize = 5;

const SCALAR_UNITS: usize = PhysReg::vgpr(0, 1).unit() as usize;

/// The lanes whose bits are set, in order.
#[inline]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Calls `each` on the same lanes. Where they are side by side, the loop looks at no bit.
#[inline(always)]
pub(crate) fn for_lanes(mask: u64, each: impl FnMut(usize)) {
    match span(mask) {
        lanes if lanes.len() == mask.count_ones() as usize => lanes.for_each(each),
        _ => lanes_of(mask).for_each(each),
    }
}

/// From the first lane of a mask to its last.
pub(crate) fn span(mask: u64) -> Range<usize> {
    let end = LANES - mask.leading_zeros() as usize;
    (mask.trailing_zeros() as usize).min(end)..end
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Running,
    /// It can run, but has offered its turn to the other waves.
    Sleeping,
    AtBarrier,
    Ended,
}

pub(crate) struct Wave {
    pub(crate) target: Target,
    pub(crate) status: Status,
    pub(crate) arrival: Arrival,
    /// The cycle of its signal, or of the last wave's once the barrier is complete.
    pub(crate) signalled_at: u64,
    /// The address of the next instruction.
    pub(crate) pc: u64,
    pub(crate) mode: Mode,
    /// What was written to TRAPSTS. No instruction raises a flag.
    pub(crate) trap_status: u32,
    /// SGPRs and special registers, by unit.
    scalars: [u32; SCALAR_UNITS],
    /// VGPRs, then AGPRs.
    vectors: Vec<[u32; LANES]>,
    first_agpr: usize,
    pub(crate) lanes: usize,
    pub(crate) scratch: Scratch,
    pub(crate) counters: Counters,
    pub(crate) wait_states: WaitStates,
    pub(crate) cdna_states: CdnaStates,
    /// The same for the GPU that LLVM takes this one for, if that is another.
    pub(crate) shorter_states: Option<(Target, CdnaStates)>,
    pub(crate) clause: SoftClause,
    /// The addresses of the last instructions, oldest first; zero before the first.
    pub(crate) recent: [u64; CLAUSE_WINDOW],
    pub(crate) dependencies: Dependencies,
    pub(crate) released_vgprs: bool,
    /// The last write-back of L2 and its address, if nothing has been stored since.
    pub(crate) write_back: Option<(Op, u64)>,
    pub(crate) time: Timeline,
    seed: u64,
    pub(crate) twin: Twin,
    pub(crate) accuracy: Accuracy,
    pub(crate) tolerated: Tolerated,
}

fn initial_junk(seed: u64, unit: usize, lane: usize) -> u32 {
    junk(seed << 16 | (unit * LANES + lane) as u64)
}

impl Wave {
    /// A wave whose registers hold junk that depends on `seed`.
    pub(crate) fn new(
        seed: u64,
        target: Target,
        (vgprs, agprs): (u32, u32),
        scratch: Scratch,
        launch: &Launch,
    ) -> Self {
        let junk = |register: usize, lane: usize| initial_junk(seed, register, lane);
        let vector = |index| std::array::from_fn(|lane| junk(SCALAR_UNITS + index, lane));
        let mut wave = Self {
            target,
            status: Status::Running,
            arrival: Arrival::default(),
            signalled_at: 0,
            pc: 0,
            mode: Mode::default(),
            trap_status: 0,
            scalars: std::array::from_fn(|unit| junk(unit, 0)),
            vectors: (0..(vgprs + agprs) as usize).map(vector).collect(),
            first_agpr: vgprs as usize,
            cdna_states: CdnaStates::default(),
            shorter_states: gpu_with_shorter_hazards(&target)
                .map(|gpu| (gpu, CdnaStates::default())),
            lanes: target.wave_size() as usize,
            scratch,
            counters: Counters::default(),
            wait_states: WaitStates::default(),
            clause: SoftClause::default(),
            recent: [0; CLAUSE_WINDOW],
            dependencies: Dependencies::default(),
            released_vgprs: false,
            write_back: None,
            time: Timeline::default(),
            seed,
            twin: Twin::default(),
            accuracy: Accuracy { side: launch.reciprocal_error, rough_doubles: launch.rough_f64 },
            tolerated: Tolerated::new(launch.strict),
        };
        wave.scalars[usize::from(PhysReg::NULL.unit())] = 0;
        wave.set_scc(wave.scalar(PhysReg::SCC) & 1 != 0);
        for (base, limit, aperture) in [
            (PhysReg::SHARED_BASE, PhysReg::SHARED_LIMIT, SHARED_APERTURE),
            (PhysReg::PRIVATE_BASE, PhysReg::PRIVATE_LIMIT, PRIVATE_APERTURE),
        ] {
            wave.set_scalar(base, u64::from(aperture) << 32);
            wave.set_scalar(limit, u64::from(aperture) << 32 | u64::from(u32::MAX));
        }
        wave
    }

    /// Adds the instruction at `pc` to the recent ones.
    pub(crate) fn note_issue(&mut self) {
        self.recent.copy_within(1.., 0);
        self.recent[CLAUSE_WINDOW - 1] = self.pc;
    }

    fn row(&self, reg: PhysReg) -> usize {
        usize::from(reg.index()) + if reg.is_agpr() { self.first_agpr } else { 0 }
    }

    /// Each lane's value of a one-dword register. A scalar's is in the first lane.
    pub(crate) fn row_of(&self, dword: PhysReg) -> [u32; LANES] {
        match dword.is_scalar() {
            true => std::array::from_fn(|lane| if lane == 0 { self.dword(dword, 0, 0) } else { 0 }),
            false => self.vectors[self.row(dword)],
        }
    }

    pub(crate) fn set_row(&mut self, dword: PhysReg, values: [u32; LANES]) {
        if dword.is_scalar() {
            return self.set_dword(dword, 0, 0, values[0]);
        }
        let row = self.row(dword);
        self.vectors[row] = values;
    }

    /// As [`Self::row_of`] where the register still holds its first junk, and zero elsewhere.
    pub(crate) fn unwritten_bits(&self, dword: PhysReg) -> [u32; LANES] {
        let unit =
            if dword.is_scalar() { dword.unit().into() } else { SCALAR_UNITS + self.row(dword) };
        let row = self.row_of(dword);
        let mut bits = [0; LANES];
        for lane in 0..if dword.is_scalar() { 1 } else { self.lanes } {
            bits[lane] =
                if row[lane] == initial_junk(self.seed, unit, lane) { row[lane] } else { 0 };
        }
        bits[0] = if dword == PhysReg::SCC { 1 } else { bits[0] };
        bits
    }

    /// One dword of a register of any file, as `lane` sees it.
    #[inline]
    pub(crate) fn dword(&self, reg: PhysReg, index: usize, lane: usize) -> u32 {
        let unit = usize::from(reg.unit()) + index;
        if reg.is_scalar() { self.scalars[unit] } else { self.vectors[self.row(reg) + index][lane] }
    }

    #[inline]
    pub(crate) fn set_dword(&mut self, reg: PhysReg, index: usize, lane: usize, value: u32) {
        let unit = usize::from(reg.unit()) + index;
        if !reg.is_scalar() {
            let row = self.row(reg) + index;
            self.vectors[row][lane] = value;
        } else if reg != PhysReg::NULL {
            self.scalars[unit] = value;
        }
    }

    /// The first 64 bits of a register.
    #[inline]
    pub(crate) fn get(&self, reg: PhysReg, lane: usize) -> u64 {
        let high = if reg.dwords() > 1 { self.dword(reg, 1, lane) } else { 0 };
        u64::from(high) << 32 | u64::from(self.dword(reg, 0, lane))
    }

    #[inline]
    pub(crate) fn set(&mut self, reg: PhysReg, lane: usize, value: u64) {
        self.set_dword(reg, 0, lane, value as u32);
        if reg.dwords() > 1 {
            self.set_dword(reg, 1, lane, (value >> 32) as u32);
        }
    }

    /// Writes a register of up to four dwords.
    pub(crate) fn set_tuple(&mut self, reg: PhysReg, lane: usize, value: u128) {
        for index in 0..reg.dwords().into() {
            self.set_dword(reg, index, lane, (value >> (32 * index)) as u32);
        }
    }

    /// The first 64 bits of an operand; zero if it is absent.
    #[inline]
    pub(crate) fn read(&self, operand: Operand, lane: usize) -> u64 {
        match operand {
            Operand::Reg(reg) => self.get(reg, lane),
            other => other.imm().unwrap_or(0) as u64,
        }
    }

    /// Each lane's [`Self::read`].
    #[inline]
    pub(crate) fn read_column(&self, operand: Operand, column: &mut Column) {
        let column = &mut column[..self.lanes];
        let Some(reg) = operand.reg().filter(|reg| !reg.is_scalar()) else {
            return column.fill(self.read(operand, 0));
        };
        let rows = &self.vectors[self.row(reg)..];
        column.iter_mut().zip(&rows[0]).for_each(|(value, &low)| *value = low.into());
        if reg.dwords() > 1 {
            column
                .iter_mut()
                .zip(&rows[1])
                .for_each(|(value, &high)| *value |= u64::from(high) << 32);
        }
    }

    /// Each active lane's [`Self::write`].
    pub(crate) fn write_column(&mut self, operand: Operand, active: u64, column: &Column) {
        let Some(reg) = operand.reg().filter(|reg| !reg.is_scalar()) else {
            return lanes_of(active).for_each(|lane| self.write(operand, lane, column[lane]));
        };
        for index in 0..reg.dwords().min(2) {
            let row = &mut self.rows_mut(reg)[usize::from(index)];
            for_lanes(active, |lane| row[lane] = (column[lane] >> (32 * index)) as u32);
        }
    }

    /// The dwords of a vector register.
    #[inline]
    pub(crate) fn rows(&self, reg: PhysReg) -> &[[u32; LANES]] {
        &self.vectors[self.row(reg)..][..reg.dwords().into()]
    }

    #[inline]
    pub(crate) fn rows_mut(&mut self, reg: PhysReg) -> &mut [[u32; LANES]] {
        let first = self.row(reg);
        &mut self.vectors[first..][..reg.dwords().into()]
    }

    /// Does nothing if the operand is absent.
    pub(crate) fn write(&mut self, operand: Operand, lane: usize, value: u64) {
        if let Operand::Reg(reg) = operand {
            self.set(reg, lane, value);
        }
    }

    pub(crate) fn scalar(&self, reg: PhysReg) -> u64 {
        self.get(reg, 0)
    }

    pub(crate) fn set_scalar(&mut self, reg: PhysReg, value: u64) {
        self.set(reg, 0, value);
    }

    /// A register that holds one bit for each lane.
    pub(crate) fn mask(&self, reg: PhysReg) -> u64 {
        self.scalar(reg) & low_bits(self.lanes as u32)
    }

    pub(crate) fn exec(&self) -> u64 {
        self.mask(PhysReg::EXEC)
    }

    pub(crate) fn scc(&self) -> bool {
        self.scalar(PhysReg::SCC) != 0
    }

    pub(crate) fn set_scc(&mut self, value: bool) {
        self.set_scalar(PhysReg::SCC, value.into());
    }
}

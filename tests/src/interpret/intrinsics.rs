//! Target intrinsics: inputs, integer and packed arithmetic, and operations across a wave.

use super::arithmetic::{Meaning, name_of, single};
use super::cell::Cell;
use super::floats::{self, Mode};
use super::frame::Frame;
use super::memory::{KERNARG, LDS, SCRATCH};
use super::{Result, Workgroup};
use crate::float::{BFLOAT, SINGLE};
use crate::integer::{Int, Operation};
use crate::random::CrossLane;
use crate::rows::each_lane;
use wavelift_mir::Intrinsic::{self, *};
use wavelift_mir::{Inst, Opcode, Reg};

/// The meaning of an intrinsic that needs only its own lane's operands.
pub(super) fn meaning(intrinsic: Intrinsic, mode: Mode, wave_size: usize) -> Option<Meaning> {
    let constant = |bits: u64| single(move |_| Some(bits.into()));
    let integer = |opcode| {
        let operation = Operation::named(name_of(opcode)?);
        // A packed shift takes the low bits of its amount.
        let amounts = if operation.shifts() { 15 } else { !0 };
        packed(single(move |x| Some(operation.apply(&[x[0], Int::new(16, x[1].u & amounts)])?.u))?)
    };
    let float = |opcode| packed(floats::uniform_format(opcode, mode)?);
    match intrinsic {
        WorkitemIdY | WorkitemIdZ | WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ => constant(0),
        KernargSegmentPtr => constant(KERNARG << 32),
        WavefrontSize => constant(wave_size as u64),
        SharedAperture => constant(LDS),
        PrivateAperture => constant(SCRATCH),
        IsShared => single(|x| Some((x[0].u >> 32 == LDS.into()).into())),
        IsPrivate => single(|x| Some((x[0].u >> 32 == SCRATCH.into()).into())),
        SFfbh => single(|x| {
            let differing = (x[0].s() ^ x[0].s() >> 31) as u32;
            Some(if differing == 0 { !0 } else { differing.leading_zeros().into() })
        }),
        PackHalves => single(|x| Some(x[1].u << 16 | x[0].u & 0xffff)),
        CvtPkBf16 => single(|x| {
            let [low, high] = [0, 1].map(|at| BFLOAT.round(SINGLE.value(x[at].u)));
            Some(high << 16 | low)
        }),
        PkFAdd => float(Opcode::FAdd),
        PkFMul => float(Opcode::FMul),
        PkFma => float(Opcode::Fma),
        PkFMin => float(Opcode::FMinNum),
        PkFMax => float(Opcode::FMaxNum),
        PkAdd => integer(Opcode::Add),
        PkSub => integer(Opcode::Sub),
        PkMul => integer(Opcode::Mul),
        PkShl => integer(Opcode::Shl),
        PkLShr => integer(Opcode::LShr),
        PkAShr => integer(Opcode::AShr),
        PkSMin => integer(Opcode::SMin),
        PkSMax => integer(Opcode::SMax),
        PkUMin => integer(Opcode::UMin),
        PkUMax => integer(Opcode::UMax),
        PkUAddSat => integer(Opcode::UAddSat),
        PkSAddSat => integer(Opcode::SAddSat),
        PkUSubSat => integer(Opcode::USubSat),
        PkSSubSat => integer(Opcode::SSubSat),
        _ => floats::intrinsic(intrinsic, mode),
    }
}

/// The same operation on each half of a dword.
fn packed(half: Meaning) -> Option<Meaning> {
    single(move |x| {
        let at = |shift: u32| {
            let halves: Vec<Int> = x.iter().map(|it| Int::new(16, it.u >> shift)).collect();
            Some((half(&halves)?[0] & 0xffff) << shift)
        };
        Some(at(0)? | at(16)?)
    })
}

/// One element of an operation across a wave, seen from one lane. Lanes count from the wave's start.
struct View<'a> {
    lane: usize,
    active: u64,
    /// A source in any lane that is active.
    source: &'a dyn Fn(usize, usize) -> Cell,
}

impl View<'_> {
    fn own(&self, source: usize) -> u128 {
        (self.source)(source, self.lane).bits
    }

    /// Nothing is known of a lane that is not active.
    fn read(&self, source: usize, lane: usize) -> Option<Cell> {
        (self.active >> lane & 1 != 0).then(|| (self.source)(source, lane))
    }

    /// `first` is the source that the operation calls its first, if it has two.
    fn apply(&self, operation: CrossLane, first: usize) -> Option<Cell> {
        let value = |source, lane| (self.source)(source ^ first, lane).bits;
        operation.apply(self.lane, self.active, value).map(Cell::of)
    }

    /// The outer `None` is for an intrinsic that is not known, and the inner one is poison.
    fn result(&self, intrinsic: Intrinsic, wave_start: usize) -> Option<Option<Cell>> {
        let count_below = |first: usize| {
            let below = ((1u128 << self.lane) - 1) >> first;
            Some(Cell::of(self.own(1) + u128::from((self.own(0) & below).count_ones())))
        };
        let reduce = |name| self.apply(CrossLane::Reduce(name), 0);
        Some(match intrinsic {
            WorkitemIdX => Some(Cell::of((wave_start + self.lane) as u128)),
            MbcntLo => count_below(0),
            MbcntHi => count_below(32),
            Ballot => self.apply(CrossLane::Ballot, 0),
            InverseBallot => Some(Cell::of(self.own(0) >> self.lane)),
            ReadFirstLane => self.read(0, self.active.trailing_zeros() as usize),
            ReadLane => self.read(0, self.own(1) as usize % 64),
            DsBpermute => self.read(1, self.own(0) as usize / 4 % 64),
            DsSwizzle if self.own(1) & 0x83ff == 31 => {
                self.apply(CrossLane::Swizzle((self.own(1) >> 10) as u8), 0)
            }
            UpdateDpp if self.own(2) < 0x130 && self.own(4) == 15 => {
                let (control, row_mask) = (self.own(2) as u16, self.own(3) as u8);
                self.apply(CrossLane::Dpp { control, row_mask, zeroes: self.own(5) != 0 }, 1)
            }
            WaveAdd => reduce("add"),
            WaveAnd => reduce("and"),
            WaveOr => reduce("or"),
            WaveXor => reduce("xor"),
            WaveUMin => reduce("umin"),
            WaveUMax => reduce("umax"),
            _ => return None,
        })
    }
}

impl Workgroup<'_> {
    /// Runs an intrinsic whose result depends on the lane, or on other lanes.
    pub(super) fn across_lanes(
        &self,
        frame: &mut Frame,
        inst: Inst,
        intrinsic: Intrinsic,
    ) -> Result {
        let unknown = || format!("the interpreter does not know this {}", intrinsic.name());
        let result = frame.function.def_regs(inst).next().ok_or_else(unknown)?;
        let sources: Vec<Reg> = frame.function.source_regs(inst).collect();
        let ty = frame.function.ty(result);
        for wave in self.waves(frame.active) {
            let start = wave.trailing_zeros() as usize / self.wave_size * self.wave_size;
            for lane in each_lane(wave) {
                let element = |element: usize| {
                    let source = |source: usize, lane: usize| {
                        let cells = frame.read(sources[source], start + lane);
                        cells[element % cells.len()]
                    };
                    let view = View { lane: lane - start, active: wave >> start, source: &source };
                    let cell = view.result(intrinsic, start).ok_or_else(unknown)?;
                    Ok(Cell::computed(ty, cell.map(|it| it.bits), cell.as_slice()))
                };
                let cells: Vec<Cell> =
                    (0..ty.lanes() as usize).map(element).collect::<Result<_>>()?;
                frame.write(result, lane, &cells);
            }
        }
        Ok(())
    }
}

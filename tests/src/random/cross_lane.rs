//! Operations across the lanes of a wave: how each is spelled, and what it means.

use super::types::Type;
use crate::integer::{Int, Operation};
use fastrand::Rng;

#[derive(Clone, Copy)]
pub(crate) enum CrossLane {
    Ballot,
    /// How many lower lanes have the condition.
    CountBelow,
    First,
    /// Takes a value and a uniform lane.
    Read,
    Reduce(&'static str),
    /// Takes a value and a lane below 32, which counts from the start of the lane's own 32.
    Permute,
    /// Reads the lane whose number differs in these of the low five bits.
    Swizzle(u8),
    /// Takes a value and the one to keep where there is no source.
    Dpp {
        control: u16,
        row_mask: u8,
        zeroes: bool,
    },
}

const ROW_SHIFT_LEFT: u16 = 0x100;
const ROW_SHIFT_RIGHT: u16 = 0x110;
const ROW_ROTATE_RIGHT: u16 = 0x120;

impl CrossLane {
    pub fn random(random: &mut Rng) -> Self {
        match random.u8(..12) {
            0 | 1 => Self::Ballot,
            2 => Self::CountBelow,
            3 | 4 => Self::First,
            5 => Self::Read,
            6 => Self::Reduce(["add", "xor", "and", "or", "umin", "umax"][random.usize(..6)]),
            7 => Self::Permute,
            8 => Self::Swizzle(random.u8(..32)),
            _ => {
                let in_rows = ROW_SHIFT_LEFT + 16 * random.u16(..3) + random.u16(1..16);
                let control = if random.u8(..3) == 0 { random.u16(..256) } else { in_rows };
                let row_mask = if random.u8(..4) == 0 { random.u8(..16) } else { 15 };
                Self::Dpp { control, row_mask, zeroes: random.bool() }
            }
        }
    }

    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Ballot | Self::First | Self::Read | Self::Reduce(_))
    }

    /// The result in `lane`. `value` gives an operand in any lane of the wave that is `active`.
    pub fn apply(
        self,
        lane: usize,
        active: u64,
        value: impl Fn(usize, usize) -> u128,
    ) -> Option<u128> {
        let lanes = || (0..64).filter(|other| active >> other & 1 != 0);
        let from = |other: usize| (other < 64 && active >> other & 1 != 0).then(|| value(0, other));
        match self {
            Self::Ballot => Some(lanes().map(|other| value(0, other) << other).sum()),
            Self::CountBelow => Some((0..lane).filter_map(from).sum()),
            Self::First => from(active.trailing_zeros() as usize),
            Self::Read if lanes().any(|other| value(1, other) != value(1, lane)) => None,
            Self::Read => from(value(1, lane) as usize),
            Self::Reduce(name) => {
                let (operation, mut values) =
                    (Operation::named(name), lanes().map(|other| Int::new(32, value(0, other))));
                let first = values.next()?;
                Some(values.try_fold(first, |sum, next| operation.apply(&[sum, next]))?.u)
            }
            // The compiler may take a permutation of a uniform value for that value.
            Self::Permute => from(lane & 32 | Some(value(1, lane)).filter(|&it| it < 32)? as usize),
            Self::Swizzle(bits) => from(lane ^ usize::from(bits)),
            Self::Dpp { row_mask, .. } if row_mask >> (lane / 16) & 1 == 0 => Some(value(1, lane)),
            Self::Dpp { control, zeroes, .. } => {
                let (row, within, by) = (lane & !15, lane & 15, usize::from(control & 15));
                let source = match control & !15 {
                    ROW_SHIFT_LEFT => Some(within + by).filter(|&it| it < 16),
                    ROW_SHIFT_RIGHT => within.checked_sub(by),
                    ROW_ROTATE_RIGHT => Some((within + 16 - by) % 16),
                    _ => Some(within & 12 | usize::from(control) >> (2 * (lane & 3)) & 3),
                };
                let otherwise = if zeroes { 0 } else { value(1, lane) };
                Some(source.and_then(|source| from(row + source)).unwrap_or(otherwise))
            }
        }
    }

    /// The lines that define `result`, from operands with their types.
    pub(super) fn spell(self, result: &str, ty: Type, typed: &[String]) -> String {
        let call = format!("call {ty} @llvm.amdgcn");
        let (first, all) = (&typed[0], typed.join(", "));
        match self {
            Self::Ballot => format!("{result} = {call}.ballot.{ty}({first})"),
            Self::CountBelow => format!(
                "{result}.all = call i64 @llvm.amdgcn.ballot.i64({first})
  {result}.lo = trunc i64 {result}.all to i32
  {result}.up = lshr i64 {result}.all, 32
  {result}.hi = trunc i64 {result}.up to i32
  {result}.n = {call}.mbcnt.lo(i32 {result}.lo, i32 0)
  {result} = {call}.mbcnt.hi(i32 {result}.hi, i32 {result}.n)"
            ),
            Self::First => format!("{result} = {call}.readfirstlane.{ty}({all})"),
            Self::Read => format!("{result} = {call}.readlane.{ty}({all})"),
            Self::Reduce(name) => {
                format!("{result} = {call}.wave.reduce.{name}.{ty}({all}, i32 0)")
            }
            Self::Permute => format!(
                "{result}.lo = {call}.mbcnt.lo(i32 -1, i32 0)
  {result}.id = {call}.mbcnt.hi(i32 -1, i32 {result}.lo)
  {result}.half = and i32 {result}.id, 32
  {result}.lane = or {}, {result}.half
  {result}.at = shl i32 {result}.lane, 2
  {result} = {call}.ds.bpermute(i32 {result}.at, {first})",
                typed[1]
            ),
            Self::Swizzle(bits) => {
                format!("{result} = {call}.ds.swizzle({first}, i32 {})", u32::from(bits) << 10 | 31)
            }
            Self::Dpp { control, row_mask, zeroes } => format!(
                "{result} = {call}.update.dpp.{ty}({}, {first}, i32 {control}, i32 {row_mask}, i32 15, i1 {zeroes})",
                typed[1]
            ),
        }
    }
}

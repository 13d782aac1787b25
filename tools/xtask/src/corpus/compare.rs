//! What counts as the same result.

use super::number::Number;
use crate::context::Result;

/// Words of LLVM IR that leave the rounding or the order of float operations to the compiler.
const LATITUDE: [&str; 13] = [
    " fast ",
    " contract ",
    " reassoc ",
    " arcp ",
    " afn ",
    "!fpmath",
    "@llvm.fmuladd",
    "@llvm.exp",
    "@llvm.log",
    "@llvm.pow",
    "@llvm.sin",
    "@llvm.cos",
    "atomicrmw fadd",
];

/// How far a float may be from the expected one.
#[derive(Clone, Copy)]
pub(crate) enum Tolerance {
    Exact,
    /// A few roundings of the result, or of the terms that cancelled to make it.
    Rounding,
}

/// The part of itself by which each float of the input is changed, to see how much a result moves.
pub(super) const SHAKE: f64 = 1.0 / 32.0;
/// The changes have random signs, so any one set of them may cancel too.
const SHAKES: u64 = 3;

pub(super) type Buffers = Vec<Vec<u8>>;

impl Tolerance {
    /// What two correct compilations of this IR may differ by.
    pub(crate) fn allowed_by(source: &str) -> Self {
        if LATITUDE.iter().any(|word| source.contains(word)) { Self::Rounding } else { Self::Exact }
    }

    /// Whether `actual` is within a few roundings of numbers of this `size`.
    fn accepts(self, number: Number, actual: f64, expected: f64, size: f64) -> bool {
        let Some(epsilon) = number.epsilon() else { return false };
        // Narrow floats are computed in `f32`, and few roundings are to their own precision.
        let roundings = if number.bytes() == 2 { 2.0 } else { 16.0 };
        let near = (actual - expected).abs() <= roundings * epsilon * size;
        actual.is_nan() && expected.is_nan()
            || matches!(self, Self::Rounding) && expected.is_finite() && near
    }

    /// Names the first element of the compared buffers that is too far from what `judge` gives.
    ///
    /// A result that cancels keeps the absolute error of its terms. Their size is measured: `shaken`
    /// gives the judge's results with the input changed by [`SHAKE`], and a result then moves by that
    /// part of its terms. One that is small without cancelling moves little, and gets no allowance.
    pub(crate) fn compare(
        self,
        compared: &[(usize, Number)],
        [actual, expected]: [&[Vec<u8>]; 2],
        judge: &str,
        shaken: impl Fn(u64) -> Result<Buffers>,
    ) -> Result {
        let mut shakes: Vec<Buffers> = Vec::new();
        for &(arg, number) in compared {
            let buffers = [&actual[arg], &expected[arg]];
            for index in number.differences(buffers[0], buffers[1]) {
                let [actual, expected] = buffers.map(|buffer| number.read(buffer, index));
                // Inputs are near 1, so a larger move is a jump and says nothing of rounding.
                let is_near = |terms: f64| {
                    self.accepts(number, actual, expected, expected.abs().max(terms.min(1.0)))
                };
                let mut terms = 0.0;
                for seed in 0..SHAKES {
                    if is_near(terms) || !is_near(1.0) {
                        break;
                    }
                    if shakes.len() as u64 == seed {
                        shakes.push(shaken(seed)?);
                    }
                    let moved = number.read(&shakes[seed as usize][arg], index) - expected;
                    terms = f64::max(terms, moved.abs() / SHAKE);
                }
                if !is_near(terms) {
                    let place = format!("element {index} of argument {arg}");
                    return Err(format!("{place} is {actual}, but {judge} gives {expected}").into());
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_result_that_cancels_may_be_off_by_more_than_its_own_roundings() {
        let accepts = |actual: f32, of: fn(f32) -> f32| {
            let buffers = |value: f32| vec![value.to_le_bytes().to_vec()];
            let both = [&buffers(actual)[..], &buffers(of(1.0))];
            let shaken = |_| Ok(buffers(of(1.0 + SHAKE as f32)));
            Tolerance::Rounding.compare(&[(0, Number::Single)], both, "the test", shaken).is_ok()
        };
        let (small, cancelling) = (|x| x * 1e-7, |x| x - 1f32.next_down());
        assert!(
            accepts(1e-7f32.next_up(), small) && !accepts(0.0, small) && !accepts(1.001e-7, small)
        );
        assert!(accepts(0.0, cancelling) && !accepts(1e-5, cancelling));
    }
}

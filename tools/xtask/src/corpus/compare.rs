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
pub(super) enum Tolerance {
    Exact,
    /// A few roundings. Inputs are near 1, so a result that cancels to less than that keeps the
    /// absolute error of its terms.
    Rounding,
}

impl Tolerance {
    /// What two correct compilations of this IR may differ by.
    pub(super) fn allowed_by(source: &str) -> Self {
        if LATITUDE.iter().any(|word| source.contains(word)) { Self::Rounding } else { Self::Exact }
    }

    fn accepts(self, number: Number, actual: f64, expected: f64) -> bool {
        let Some(epsilon) = number.epsilon() else { return false };
        // Narrow floats are computed in `f32`, and few roundings are to their own precision.
        let roundings = if number.bytes() == 2 { 2.0 } else { 16.0 };
        let near = (actual - expected).abs() <= roundings * epsilon * expected.abs().max(1.0);
        actual.is_nan() && expected.is_nan()
            || matches!(self, Self::Rounding) && expected.is_finite() && near
    }

    /// Names the first element of the compared buffers that is too far from what `judge` gives.
    pub(super) fn compare(
        self,
        compared: &[(usize, Number)],
        [actual, expected]: [&[Vec<u8>]; 2],
        judge: &str,
    ) -> Result {
        for &(arg, number) in compared {
            let buffers = [&actual[arg], &expected[arg]];
            for index in number.differences(buffers[0], buffers[1]) {
                let [actual, expected] = buffers.map(|buffer| number.read(buffer, index));
                if !self.accepts(number, actual, expected) {
                    let place = format!("element {index} of argument {arg}");
                    return Err(format!("{place} is {actual}, but {judge} gives {expected}").into());
                }
            }
        }
        Ok(())
    }
}

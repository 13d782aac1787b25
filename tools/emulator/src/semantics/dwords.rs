//! The usual vector operation: dwords to a dword, with no mask result and no output modifier.
//!
//! Each formula runs in one loop from the registers' own bits to the result's. If any lane meets a NaN
//! or a denormal to flush, the whole instruction is left to [`super::columns`].

use std::ops::Range;

use super::columns::Extension;
use super::number::{Format, Mode, Type};
use super::vector::{Controls, Formula, Operation};
use super::{float, integer};
use crate::wave::LANES;

/// Each lane's dword of an operand.
pub(crate) type Row = [u32; LANES];

/// What an instruction computes on. The sources that it lacks are zero.
pub(crate) struct Rows {
    pub(crate) sources: [Row; 3],
    pub(crate) lanes: Range<usize>,
}

impl Rows {
    #[inline(always)]
    fn map(&self, results: &mut Row, each: impl Fn(usize, [u32; 3]) -> u32) {
        let [a, b, c] = &self.sources;
        for at in self.lanes.start..self.lanes.end.min(LANES) {
            results[at] = each(at, [a[at], b[at], c[at]]);
        }
    }

    #[inline(always)]
    pub(super) fn integers(
        &self,
        operation: &Operation,
        results: &mut Row,
        formula: impl Fn(&integer::Lane) -> i128,
    ) {
        let [x, y, z] = operation.sources.map(|ty| {
            let Extension { kept, sign } = Extension::of(ty);
            let (kept, sign) = (kept as u32, sign as u32);
            move |raw: u32| i128::from(i64::from(raw & kept ^ sign) - i64::from(sign))
        });
        // The remainder changes nothing, but lets shifts be compiled as narrow ones.
        let bits = (operation.named.bits() - 1) % 32 + 1;
        self.map(results, |index, [a, b, c]| {
            formula(&integer::Lane { a: x(a), b: y(b), c: z(c), bits, index, truth_table: 0 })
                as u32
        });
    }

    #[inline(always)]
    pub(super) fn singles(
        &self,
        ieee: bool,
        results: &mut Row,
        formula: impl Fn(&float::Lane) -> f64,
    ) {
        let (format, value) = (Format::Single, |raw| f64::from(f32::from_bits(raw)));
        self.map(results, |_, [a, b, c]| {
            let (a, b, c) = (value(a), value(b), value(c));
            (formula(&float::Lane { a, b, c, flag: false, format, ieee }) as f32).to_bits()
        });
    }
}

/// Whether none of the singles is a NaN, or a denormal that is not kept.
fn are_ordinary(values: &[u32], keeps_denormals: bool) -> bool {
    let least = if keeps_denormals { 0 } else { f32::MIN_POSITIVE.to_bits() as i32 };
    let is_special =
        |size: i32| (size > f32::INFINITY.to_bits() as i32) | (size > 0) & (size < least);
    values.iter().fold(0, |any, &bits| any | u32::from(is_special(bits as i32 & i32::MAX))) == 0
}

impl Operation {
    pub(crate) fn is_on_dwords(&self) -> bool {
        let all = |holds: fn(Type) -> bool| self.sources.into_iter().chain([self.named]).all(holds);
        match self.formula {
            // An operand of 16 bits may be either half of its register.
            Formula::Integer(_) => {
                self.result.bits() == 32 && all(|ty| matches!(ty.bits(), 24 | 32))
            }
            Formula::Float(_) => self.result == Type::F32 && all(|ty| ty == Type::F32),
            _ => false,
        }
    }

    /// For an operation [on dwords](Self::is_on_dwords) with `count` sources. Returns whether the results are right.
    pub(crate) fn apply_to_rows(
        &self,
        rows: &Rows,
        count: usize,
        how: Controls,
        results: &mut Row,
    ) -> bool {
        match self.formula {
            Formula::Integer(formula) if !how.clamp => {
                formula.of_rows(self, rows, results);
                true
            }
            Formula::Float(formula) if self.only_rounds_to_nearest(how) => {
                formula.of_rows(how.mode.has(Mode::IEEE), rows, results);
                let keeps_sources = self.keeps_denormal_sources(Format::Single, how.mode);
                let keeps_results =
                    how.mode.keeps_denormal_results(Format::Single) && !self.always_flushes();
                let holds = |row: &Row, keeps| are_ordinary(&row[rows.lanes.clone()], keeps);
                holds(results, keeps_results)
                    && rows.sources[..count].iter().all(|row| holds(row, keeps_sources))
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::junk;
    use crate::semantics::tests::{MODES, vector_operations};

    /// Random bits, with zeros, denormals, infinities, NaNs, small integers and floats near one.
    fn value(seed: u64) -> u32 {
        let (random, exponent) = (junk(seed), f32::INFINITY.to_bits());
        match junk(!seed) % 12 {
            0 => random & !exponent,
            1 => random | exponent,
            2 => random & 1 << 31,
            3 => exponent | random & 1 << 31,
            4 => random % 70,
            5..9 => random & 0x81ff_ffff | 0x3e00_0000,
            _ => random,
        }
    }

    #[test]
    fn a_row_gives_what_each_lane_gives_alone() {
        let (mut seed, mut done) = (0, 0);
        for (operation, name) in vector_operations().filter(|it| it.0.is_on_dwords()) {
            for (mode, first) in MODES
                .into_iter()
                .flat_map(|mode| (0..LANES).step_by(2).map(move |first| (mode, first)))
            {
                seed += 1;
                let sources = [0, 1, 2]
                    .map(|at| std::array::from_fn(|lane| value(seed << 8 | at << 6 | lane as u64)));
                let (rows, mut results) = (Rows { sources, lanes: first..first + 2 }, [0; LANES]);
                let how = Controls { mode: Mode(mode), ..Controls::default() };
                if operation.apply_to_rows(&rows, 3, how, &mut results) {
                    done += 1;
                    for lane in rows.lanes {
                        let raw = sources.map(|source| source[lane].into());
                        let alone = operation.apply(raw, false, lane, how).0;
                        assert_eq!(
                            u64::from(results[lane]),
                            alone,
                            "{name} of {raw:x?} in mode {mode:#x}"
                        );
                    }
                }
            }
        }
        assert!(seed > 10_000 && done > seed / 2 && done < seed);
    }
}

//! A vector operation on many lanes at once.
//!
//! [`Operation::apply`] defines what a lane computes. Here the same formulas run in tight loops, with
//! every choice made beforehand. A lane that meets a NaN or a denormal to flush, and an instruction
//! with an unusual mode or modifier, goes back to that definition.

use super::dwords::{Row, Rows};
use super::number::{Format, Mode, Type, low_bits};
use super::vector::{Controls, Denormals, Formula, Operation, Relation};
use super::{float, integer};
use crate::wave::{LANES, lanes_of, span};

/// Each lane's value of an operand.
pub(crate) type Column = [u64; LANES];

/// What an instruction computes on.
pub(crate) struct Batch<'a> {
    pub(crate) sources: &'a [Column; 3],
    /// The sources that the instruction has. The others are zero.
    pub(crate) count: usize,
    /// Results are wanted for these lanes.
    pub(crate) active: u64,
    /// Each lane's `flag`.
    pub(crate) flags: u64,
    /// Whether the mask result is wanted.
    pub(crate) has_mask: bool,
    pub(crate) how: Controls,
}

/// [`Type::extend`] without a branch.
#[derive(Clone, Copy)]
pub(super) struct Extension {
    pub(super) kept: u64,
    pub(super) sign: u64,
}

impl Extension {
    pub(super) fn of(ty: Type) -> Self {
        let is_signed = matches!(ty, Type::Signed(_));
        Self { kept: low_bits(ty.bits()), sign: u64::from(is_signed) << (ty.bits() - 1) }
    }

    #[inline(always)]
    fn apply(self, raw: u64) -> i128 {
        i128::from(raw & self.kept ^ self.sign).wrapping_sub(self.sign.into())
    }
}

pub(crate) trait OnIntegers: Sync {
    fn of(&self, lane: &integer::Lane) -> i128;

    /// Wraps each result, and returns the lanes that carry if those are wanted.
    fn of_all(&self, operation: &Operation, batch: &Batch<'_>, results: &mut Column) -> u64;

    fn of_rows(&self, operation: &Operation, rows: &Rows, results: &mut Row);
}

impl<F: Fn(&integer::Lane) -> i128 + Sync> OnIntegers for F {
    fn of(&self, lane: &integer::Lane) -> i128 {
        self(lane)
    }

    fn of_all(&self, operation: &Operation, batch: &Batch<'_>, results: &mut Column) -> u64 {
        let ([a, b, c], [x, y, z]) = (operation.sources.map(Extension::of), batch.sources);
        let (bits, truth_table) = (operation.named.bits(), batch.how.truth_table);
        let result = Extension::of(operation.result);
        let lane = |index: usize| {
            let (a, b, c) = (a.apply(x[index]), b.apply(y[index]), c.apply(z[index]));
            integer::Lane { a, b, c, bits, index, truth_table }
        };
        let mut carries = 0;
        if batch.has_mask {
            for index in span(batch.active) {
                let exact = self(&lane(index));
                results[index] = exact as u64 & result.kept;
                carries |= u64::from(result.apply(exact as u64) != exact) << index;
            }
        } else {
            for index in span(batch.active) {
                results[index] = self(&lane(index)) as u64 & result.kept;
            }
        }
        carries
    }

    fn of_rows(&self, operation: &Operation, rows: &Rows, results: &mut Row) {
        rows.integers(operation, results, self);
    }
}

type Floats = [[f64; LANES]; 3];

pub(crate) trait OnFloats: Sync {
    fn of(&self, lane: &float::Lane) -> f64;

    /// Puts each exact result in the place of the first source.
    fn of_all(&self, format: Format, batch: &Batch<'_>, values: &mut Floats);

    fn of_rows(&self, ieee: bool, rows: &Rows, results: &mut Row);
}

impl<F: Fn(&float::Lane) -> f64 + Sync> OnFloats for F {
    fn of(&self, lane: &float::Lane) -> f64 {
        self(lane)
    }

    fn of_all(&self, format: Format, batch: &Batch<'_>, [a, b, c]: &mut Floats) {
        let ieee = batch.how.mode.has(Mode::IEEE);
        for at in span(batch.active) {
            let flag = batch.flags >> at & 1 != 0;
            a[at] = self(&float::Lane { a: a[at], b: b[at], c: c[at], flag, format, ieee });
        }
    }

    fn of_rows(&self, ieee: bool, rows: &Rows, results: &mut Row) {
        rows.singles(ieee, results, self);
    }
}

impl Operation {
    /// Writes the active lanes' results, and perhaps others. Returns the mask result.
    pub(crate) fn apply_to_all(&self, batch: &Batch<'_>, results: &mut Column) -> u64 {
        let (mut mask, left) = match self.formula {
            Formula::Integer(formula) if !batch.how.clamp => {
                (formula.of_all(self, batch, results), 0)
            }
            Formula::Compare(relation) => (self.compare_all(relation, batch), 0),
            Formula::Float(formula) if self.only_rounds_to_nearest(batch.how) => {
                (0, self.compute_floats(formula, batch, results))
            }
            _ => (0, u64::MAX),
        };
        for lane in lanes_of(left & batch.active) {
            let raw = [0, 1, 2].map(|index| batch.sources[index][lane]);
            let (value, bit) = self.apply(raw, batch.flags >> lane & 1 != 0, lane, batch.how);
            results[lane] = value;
            mask |= u64::from(bit) << lane;
        }
        mask & batch.active
    }

    pub(super) fn only_rounds_to_nearest(&self, how: Controls) -> bool {
        let is_mixed = self.denormals == Denormals::Flushed && self.result != self.named;
        !(is_mixed
            || how.clamp
            || how.scale != 0
            || how.mode.has(Mode::ROUNDING | Mode::FP16_OVERFLOW))
    }

    fn compare_all(&self, relation: Relation, batch: &Batch<'_>) -> u64 {
        let lanes = span(batch.active);
        if self.named.format().is_none() {
            // With the sign bit flipped, signed values order as unsigned ones.
            let Extension { kept, sign } = Extension::of(self.named);
            let [a, b, _] = batch.sources;
            let holds =
                |at: usize| relation.holds(Some((a[at] & kept ^ sign).cmp(&(b[at] & kept ^ sign))));
            return lanes.fold(0, |mask, at| mask | u64::from(holds(at)) << at);
        }
        let mut values = [[0.0; LANES]; 3];
        self.decode_all(batch, &mut values);
        let holds = |at: usize| relation.holds(values[0][at].partial_cmp(&values[1][at]));
        lanes.fold(0, |mask, at| mask | u64::from(holds(at)) << at)
    }

    fn decode_all(&self, batch: &Batch<'_>, values: &mut Floats) {
        let lanes = span(batch.active);
        for (index, (ty, values)) in self.sources.iter().zip(values).enumerate().take(batch.count) {
            let (raw, values) = (&batch.sources[index][lanes.clone()], &mut values[lanes.clone()]);
            let Some(format) = ty.format() else {
                let extension = Extension::of(*ty);
                convert(raw, values, |raw| extension.apply(raw) as i64 as f64);
                continue;
            };
            let has_nan = match format {
                Format::Single => widen_all(Format::Single, raw, values),
                Format::Half => widen_all(Format::Half, raw, values),
                Format::Brain | Format::Double => true,
            };
            if has_nan {
                convert(raw, values, |raw| format.decode(raw));
            }
            if !self.keeps_denormal_sources(format, batch.how.mode) {
                values.iter_mut().for_each(|value| *value = format.flush(*value));
            }
        }
    }

    /// Returns the lanes that are left to [`Self::apply`].
    fn compute_floats(
        &self,
        formula: &dyn OnFloats,
        batch: &Batch<'_>,
        results: &mut Column,
    ) -> u64 {
        let (mut values, lanes) = ([[0.0; LANES]; 3], span(batch.active));
        self.decode_all(batch, &mut values);
        formula.of_all(self.format(), batch, &mut values);
        let (exact, results) = (&values[0][lanes.clone()], &mut results[lanes.clone()]);
        let Some(format) = self.result.format() else {
            convert(exact, results, |exact| {
                self.result.wrap(self.result.saturate((exact as i64).into()))
            });
            return 0;
        };
        let flushes = !batch.how.mode.keeps_denormal_results(format) || self.always_flushes();
        let least = if flushes { format.min_normal() } else { 0.0 };
        let is_left = |exact: f64| exact.is_nan() | (exact.abs() < least) & (exact != 0.0);
        match format {
            Format::Single => convert(exact, results, |exact| (exact as f32).to_bits().into()),
            Format::Half => convert(exact, results, |exact| Format::Half.encode(exact)),
            _ => convert(exact, results, |exact| format.encode(exact)),
        }
        // A sum is the quickest way to look for a NaN. It may find infinities of both signs too.
        let (fours, last) = exact.as_chunks::<4>();
        let sums =
            fours.iter().fold([0.0; 4], |sums, more| std::array::from_fn(|at| sums[at] + more[at]));
        if !flushes && !sums.iter().chain(last).sum::<f64>().is_nan() {
            return 0;
        }
        lanes.fold(0, |left, at| left | u64::from(is_left(values[0][at])) << at)
    }
}

/// Returns whether there was a NaN, whose payload is lost.
#[inline(always)]
fn widen_all(format: Format, raw: &[u64], values: &mut [f64]) -> bool {
    let mut nans = 0;
    for (value, &raw) in values.iter_mut().zip(raw) {
        let single = format.widen(raw as u32);
        nans |= u32::from(single.is_nan());
        *value = single.into();
    }
    nans != 0
}

#[inline(always)]
fn convert<A: Copy, B>(from: &[A], into: &mut [B], each: impl Fn(A) -> B) {
    into.iter_mut().zip(from).for_each(|(into, &from)| *into = each(from));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::junk;
    use crate::semantics::tests::{MODES, vector_operations};

    /// Random bits, among which each float format has zeros, denormals, infinities and NaNs.
    fn value(seed: u64) -> u64 {
        let random = u64::from(junk(seed)) << 32 | u64::from(junk(!seed));
        let exponents = [0x7c00, 0x7f80_0000, 0x7ff << 52][junk(seed << 8) as usize % 3];
        match junk(seed << 16) % 8 {
            0 => random & !exponents,
            1 => random | exponents,
            2 => random & exponents,
            3 => exponents,
            4 => random % 70,
            _ => random,
        }
    }

    #[test]
    fn many_lanes_give_what_each_gives_alone() {
        let mut tried = 0;
        for (operation, name) in vector_operations() {
            for mode in MODES {
                tried += 1;
                let sources = [0, 1, 2].map(|at| {
                    std::array::from_fn(|lane| value(tried << 8 | at << 6 | lane as u64))
                });
                let how =
                    Controls { mode: Mode(mode), truth_table: tried as u8, ..Controls::default() };
                let (active, flags) = (value(tried) | 0x0ff0_0000_ffff_fff0, value(tried + 1));
                for has_mask in [false, true] {
                    let batch = Batch { sources: &sources, count: 3, active, flags, has_mask, how };
                    let mut results = [0; LANES];
                    let mask = operation.apply_to_all(&batch, &mut results);
                    assert_eq!(mask & !active, 0, "{name}");
                    for lane in lanes_of(active) {
                        let raw = sources.map(|source| source[lane]);
                        let (value, bit) = operation.apply(raw, flags >> lane & 1 != 0, lane, how);
                        assert_eq!(results[lane], value, "{name} of {raw:x?} in mode {mode:#x}");
                        assert!(!has_mask || bit == (mask >> lane & 1 != 0), "{name} of {raw:x?}");
                    }
                }
            }
        }
        assert!(tried > 2000);
    }
}

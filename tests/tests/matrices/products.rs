//! Whole matrices, their products, and their elements in registers.

use fastrand::Rng;

use crate::formats::Float;
use crate::registers::Registers;

/// Rows of A, or columns of B, C and D.
pub type Lines = Vec<Vec<f64>>;

/// For a lane's element, its line and its number in that line; `None` if the lane holds nothing.
pub type Layout<'a> = &'a dyn Fn(usize, usize) -> Option<(usize, usize)>;

#[derive(Clone, Copy)]
pub enum Element {
    Float(Float),
    Integer { bits: usize, is_signed: bool },
}

impl Element {
    /// Reads `f16`, `fp8`, `i8` or `u4`.
    pub fn named(name: &str) -> Self {
        match name.strip_prefix(['i', 'u']) {
            Some(bits) => {
                Self::Integer { bits: bits.parse().unwrap(), is_signed: name.starts_with('i') }
            }
            None => Self::Float(Float::named(name)),
        }
    }

    pub fn bits(self) -> usize {
        match self {
            Self::Float(Float { bits, .. }) | Self::Integer { bits, .. } => bits,
        }
    }

    fn code(self, value: f64) -> u32 {
        match self {
            Self::Float(format) => format.code(value),
            Self::Integer { .. } => value as i32 as u32,
        }
    }

    /// Numbers so simple that a sum of their products is exact in `sum`, in any order.
    pub fn lines(self, count: usize, length: usize, sum: Self, random: &mut Rng) -> Lines {
        let mut number = || match self {
            Self::Float(_) if sum.bits() == 16 => f64::from(random.i32(-2..=2)),
            Self::Float(_) => [0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -2.0, 3.0][random.usize(..8)],
            Self::Integer { bits, is_signed } => {
                let range = 1 << bits.min(16);
                f64::from(random.i32(0..range) - if is_signed { range / 2 } else { 0 })
            }
        };
        (0..count).map(|_| (0..length).map(|_| number()).collect()).collect()
    }

    /// Bits that hold no element are junk.
    pub fn pack(
        self,
        lines: &Lines,
        (lanes, items): (usize, usize),
        layout: Layout<'_>,
    ) -> Registers {
        let mut registers = Registers::random(lanes, &mut Rng::with_seed(1));
        for (lane, item) in places(lanes, items) {
            if let Some((line, at)) = layout(lane, item) {
                registers.set(lane, item, self.bits(), self.code(lines[line][at]));
            }
        }
        registers
    }

    pub fn check(
        self,
        found: &Registers,
        expected: &Lines,
        items: usize,
        layout: Layout<'_>,
        what: &str,
    ) {
        for (lane, item) in places(found.lanes(), items) {
            let (column, row) = layout(lane, item).unwrap();
            let value = match (self, found.get(lane, item, self.bits())) {
                (Self::Float(format), code) => format.value(code),
                (Self::Integer { .. }, code) => f64::from(code as i32),
            };
            let wanted = expected[column][row];
            let agree = value == wanted || value.is_nan() && wanted.is_nan();
            assert!(agree, "row {row} of column {column} is {value}, not {wanted}: {what}");
        }
    }
}

pub fn places(lanes: usize, items: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..lanes).flat_map(move |lane| (0..items).map(move |item| (lane, item)))
}

/// `A * B + C`.
pub fn multiply(a: &Lines, b: &Lines, c: &Lines) -> Lines {
    let dot = |row: &[f64], column: &[f64]| row.iter().zip(column).map(|(a, b)| a * b).sum::<f64>();
    let column =
        |(b, c): (&Vec<f64>, &Vec<f64>)| a.iter().zip(c).map(|(a, c)| dot(a, b) + c).collect();
    b.iter().zip(c).map(column).collect()
}

/// Spreads each two elements of `given` over four columns. Returns their indices, and the whole matrix.
pub fn scatter(given: &Lines, random: &mut Rng) -> (Lines, Lines) {
    const CHOICES: [[usize; 2]; 6] = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
    let row = |given: &Vec<f64>| {
        let indices: Vec<usize> =
            (0..given.len() / 2).flat_map(|_| CHOICES[random.usize(..6)]).collect();
        let mut whole = vec![0.0; 2 * given.len()];
        for (at, index) in indices.iter().enumerate() {
            whole[at / 2 * 4 + index] = given[at];
        }
        (indices.into_iter().map(|index| index as f64).collect(), whole)
    };
    given.iter().map(row).unzip()
}

/// The register of indices, with those of a lane's `items` as set number `set`.
pub fn pack_indices(
    indices: &Lines,
    (lanes, items): (usize, usize),
    set: usize,
    layout: Layout<'_>,
) -> Registers {
    let in_set = |lane, item: usize| layout(lane, item.checked_sub(set * items)?);
    Element::named("u2").pack(indices, (lanes, (set + 1) * items), &in_set)
}

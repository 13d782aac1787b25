//! RDNA's matrix instructions: `D = A * B + C` with a result of 16 by 16, whatever exec holds.
//!
//! On RDNA 3, lane `i` holds row `i` of A and column `i` of B, packed, and each further 16 lanes
//! hold a copy. C and D have one element in each dword: their rows are dealt out to the groups of
//! 16 lanes in turn, and then to the next register.
//!
//! On RDNA 4, the rows of A and the columns of the others are [`spread`] over lanes, with no copies
//! and no gaps. AMD numbers the columns of A and the rows of B in another order for some types,
//! which pairs the same elements.

use std::array;

use wavelift_amdgpu::isa::MachineInst;
use wavelift_mir::PhysReg;

use super::elements::{Place, element, set_element, spread, spread_share};
use super::{def, require_nearest, source, unsupported};
use crate::error::Checked;
use crate::semantics::products::Term;
use crate::wave::Wave;

const SIDE: usize = 16;
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Wmma {
    sum: Term,
    factors: [Term; 2],
    /// The columns of A, and the rows of B.
    depth: usize,
}

impl Wmma {
    /// Reads a mnemonic without its `v_`: `wmma_f32_16x16x16_f16`, `swmmac_f32_16x16x32_fp8_bf8`.
    pub(super) fn named(name: &str) -> Option<Self> {
        let mut words = name.split('_').skip(1);
        let sum = Term::parse(words.next()?)?;
        let depth = words.next()?.strip_prefix("16x16x")?.parse().ok()?;
        let first = Term::parse(words.next()?)?;
        Some(Self {
            sum,
            factors: [first, words.next().and_then(Term::parse).unwrap_or(first)],
            depth,
        })
    }

    pub(super) fn execute(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        require_nearest(wave, self.sum.is_float())?;
        let (Some(result), Some(a), Some(b)) =
            (def(inst, 0).reg(), source(inst, 0).reg(), source(inst, 1).reg())
        else {
            return Err(unsupported("a WMMA whose factors or result are not registers"));
        };
        let repeats = 32 * usize::from(b.dwords()) == self.depth * self.factors[1].bits() as usize;
        if repeats {
            [a, b].into_iter().try_for_each(|reg| require_copies(wave, reg))?;
        }
        let [rows, columns] = [0, 1].map(|index| -> [_; SIDE] {
            array::from_fn(|line| self.line(wave, inst, index, line, repeats))
        });
        let (modifiers, bits) = (inst.modifiers, self.sum.bits());
        let elements: [_; SIDE * SIDE] = array::from_fn(|at| {
            let (row, column) = (at / SIDE, at % SIDE);
            let place = match repeats {
                true => self.dealt_place(wave.lanes, inst, at),
                false => spread(wave.lanes, column, row, SIDE, bits),
            };
            // On C, `neg_hi` stands for `abs`.
            let start = element(wave, source(inst, 2), place, bits);
            let start = start & !(u64::from(modifiers.neg_hi(2)) << (bits - 1));
            let start = self.sum.decode(start, modifiers.neg(2));
            let pairs = rows[row][..self.depth].iter().zip(&columns[column]);
            let sum =
                pairs.filter_map(|(a, b)| Some((*a)? * (*b)?)).fold(start, |sum, it| sum + it);
            (place, self.sum.encode(sum, modifiers.clamp(), wave.mode))
        });
        for (place, value) in elements {
            set_element(wave, result, place, bits, value);
        }
        Ok(())
    }

    /// Where RDNA 3 has element `at` of C and D, row after row. `op_sel` chooses the half of a dword.
    fn dealt_place(&self, lanes: usize, inst: &MachineInst, at: usize) -> Place {
        let (lane, register) = (at % lanes, at / lanes);
        match self.sum.bits() {
            16 => (lane, 2 * register + usize::from(inst.modifiers.op_sel() & 4 != 0)),
            _ => (lane, register),
        }
    }

    /// A row of A, or a column of B. The elements that a sparse A leaves out take no part.
    fn line(
        &self,
        wave: &Wave,
        inst: &MachineInst,
        index: usize,
        line: usize,
        repeats: bool,
    ) -> [Option<f64>; MAX_DEPTH] {
        let (ty, modifiers) = (self.factors[index].on(&wave.target), inst.modifiers);
        let is_sparse = index == 0 && inst.op.is_sparse();
        let (given, bits) = (self.depth >> u8::from(is_sparse), ty.bits());
        let mut values = [None; MAX_DEPTH];
        for at in 0..given {
            let (lane, item) =
                if repeats { (line, at) } else { spread(wave.lanes, line, at, given, bits) };
            let high = bits == 16 && at % 2 == 1;
            let neg = if high { modifiers.neg_hi(index) } else { modifiers.neg(index) };
            let value = ty.decode(element(wave, source(inst, index), (lane, item), bits), neg);
            let mut k = at;
            if is_sparse {
                // The lane that has an element has its index too, in the set that `op_sel` chooses.
                let first = usize::from(modifiers.op_sel()) * spread_share(wave.lanes, given, bits);
                k = at / 2 * 4 + element(wave, source(inst, 3), (lane, first + item), 2) as usize;
            }
            values[k] = Some(values[k].map_or(value, |other| other + value));
        }
        values
    }
}

fn require_copies(wave: &Wave, reg: PhysReg) -> Checked {
    let same = |lane, dword| wave.dword(reg, dword, lane) == wave.dword(reg, dword, lane % SIDE);
    let is_copy = |&lane: &usize| (0..reg.dwords().into()).all(|dword| same(lane, dword));
    (SIDE..wave.lanes).find(|lane| !is_copy(lane)).map_or(Ok(()), |lane| {
        let what = format!("a WMMA factor, {reg}, that does not repeat its first 16 lanes");
        Err(unsupported(what).in_lane(lane))
    })
}

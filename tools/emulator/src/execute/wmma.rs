//! RDNA 3's matrix instructions: `D = A * B + C` on 16 by 16 matrices, whatever exec holds.
//!
//! Lane `i` holds row `i` of A and column `i` of B, packed, and each further 16 lanes hold a copy.
//! C and D have one element in each dword: their rows are dealt out to the groups of 16 lanes in
//! turn, and then to the next register.

use std::array;

use wavelift_amdgpu::isa::{MachineInst, Operand};

use super::{def, require_nearest, source, unsupported};
use crate::error::Checked;
use crate::semantics::products::Term;
use crate::wave::Wave;

const SIDE: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Wmma {
    sum: Term,
    factor: Term,
}

impl Wmma {
    /// Reads a mnemonic without its `v_`: `wmma_f32_16x16x16_f16`.
    pub(super) fn named(name: &str) -> Option<Self> {
        let (sum, factor) = name.strip_prefix("wmma_")?.split_once("_16x16x16_")?;
        Some(Self { sum: Term::parse(sum)?, factor: Term::parse(factor)? })
    }

    pub(super) fn execute(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        require_nearest(wave, self.sum.is_float())?;
        let (rows, columns) = (self.factors(wave, inst, 0)?, self.factors(wave, inst, 1)?);
        let result = def(inst, 0).reg().ok_or_else(|| unsupported("a WMMA without a result"))?;
        let (modifiers, groups) = (inst.modifiers, wave.lanes / SIDE);
        let narrow = self.sum.bits() == 16;
        let first = if narrow && modifiers.op_sel() & 4 != 0 { 16 } else { 0 };
        let place = |element: usize| (element / wave.lanes, element % wave.lanes);
        let elements: [_; SIDE * SIDE] = array::from_fn(|element| {
            let (register, lane) = place(element);
            let start = match source(inst, 2) {
                Operand::Reg(reg) => u64::from(wave.dword(reg, register, lane)) >> first,
                constant => wave.read(constant, lane),
            };
            // On C, `neg_hi` stands for `abs`.
            let start = start & !(u64::from(modifiers.neg_hi(2)) << (self.sum.bits() - 1));
            let start = self.sum.decode(start, modifiers.neg(2));
            let pairs = rows[register * groups + lane / SIDE].iter().zip(&columns[lane % SIDE]);
            let sum = pairs.fold(start, |sum, (a, b)| sum + a * b);
            let kept =
                if narrow { wave.dword(result, register, lane) & !(0xffff << first) } else { 0 };
            (
                register,
                lane,
                kept | (self.sum.encode(sum, modifiers.clamp(), wave.mode) as u32) << first,
            )
        });
        for (register, lane, value) in elements {
            wave.set_dword(result, register, lane, value);
        }
        Ok(())
    }

    /// The rows of A, or the columns of B.
    fn factors(
        &self,
        wave: &Wave,
        inst: &MachineInst,
        index: usize,
    ) -> Checked<[[f64; SIDE]; SIDE]> {
        let reg = source(inst, index).reg().ok_or_else(|| unsupported("a constant WMMA factor"))?;
        let same =
            |lane, dword| wave.dword(reg, dword, lane) == wave.dword(reg, dword, lane % SIDE);
        let is_copy = |&lane: &usize| (0..reg.dwords().into()).all(|dword| same(lane, dword));
        if let Some(lane) = (SIDE..wave.lanes).find(|lane| !is_copy(lane)) {
            let what = format!("a WMMA factor, {reg}, that does not repeat its first 16 lanes");
            return Err(unsupported(what).in_lane(lane));
        }
        let bits = self.factor.bits() as usize;
        let element = |lane, at: usize| {
            let high = bits == 16 && at % 2 == 1;
            let neg = if high { inst.modifiers.neg_hi(index) } else { inst.modifiers.neg(index) };
            self.factor
                .decode((wave.dword(reg, at * bits / 32, lane) >> (at * bits % 32)).into(), neg)
        };
        Ok(array::from_fn(|lane| array::from_fn(|at| element(lane, at))))
    }
}

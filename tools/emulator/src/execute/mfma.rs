//! CDNA's matrix instructions: for each of some blocks, `D = A * B + C`, with the elements spread
//! over all 64 lanes whatever exec holds.

use wavelift_amdgpu::isa::{Flags, MachineInst, Op};

use super::elements::{Place, element};
use super::{def, require_nearest, source, unsupported};
use crate::error::Checked;
use crate::semantics::minifloat::{Minifloat, scale};
use crate::semantics::number::{Format, Mode, Type, low_bits};
use crate::wave::{LANES, Wave};

/// So many consecutive elements of a row of A, or of a column of B, share a scale.
const SCALED_RUN: usize = 32;

/// The type of the elements of A or B.
#[derive(Clone, Copy)]
enum Factor {
    Plain(Type),
    /// An `f32` of which only ten bits of fraction count.
    Xf32,
    Small(Minifloat),
}

impl Factor {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "xf32" => Some(Self::Xf32),
            // The instruction's fields choose.
            "f8f6f4" => Self::parse("fp8"),
            _ => Type::parse(word).map(Self::Plain).or(Minifloat::parse(word).map(Self::Small)),
        }
    }

    fn bits(self) -> u32 {
        match self {
            Self::Plain(ty) => ty.bits(),
            Self::Xf32 => 32,
            Self::Small(format) => format.bits(),
        }
    }

    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Plain(Type::Float(format)) => format.decode(bits),
            Self::Plain(integer) => integer.extend(bits) as f64,
            Self::Xf32 => Format::Single.decode(bits & !low_bits(13)),
            Self::Small(format) => format.decode(bits),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Product {
    /// The rows and the columns of a block's result.
    side: usize,
    /// The columns of A, and the rows of B.
    depth: usize,
    blocks: usize,
    factors: [Factor; 2],
    sum: Type,
    /// Of each four elements in a row of A, two are given, and a further source says which.
    is_sparse: bool,
}

impl Product {
    /// Reads a name such as `v_mfma_f32_32x32x8f16` or `v_mfma_f32_16x16x32_fp8_bf8`.
    pub(super) fn named(name: &str, op: Op) -> Option<Self> {
        let sparse = name.strip_prefix("v_smfmac_");
        let dense = name.strip_prefix("v_mfma_scale_").or(name.strip_prefix("v_mfma_"));
        let (sum, shape) = sparse.or(dense)?.split_once('_')?;
        let (sum, mut sizes) = (Type::parse(sum)?, shape.splitn(3, 'x'));
        let (side, rest): (usize, _) = (sizes.next()?.parse().ok()?, sizes.nth(1)?);
        let (depth, types) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let mut types = types.split('_').filter_map(Factor::parse);
        let first = types.next()?;
        let elements = LANES * 32 * usize::from(op.defs()[0].dwords) / sum.bits() as usize;
        let (blocks, factors) = (elements / (side * side), [first, types.next().unwrap_or(first)]);
        Some(Self {
            side,
            depth: depth.parse().ok()?,
            blocks,
            factors,
            sum,
            is_sparse: sparse.is_some(),
        })
    }

    /// Where element `k` of a row of A, or of a column of B, is. A factor of eight registers is
    /// laid out as two of four, one for each half of `k`.
    fn factor_place(&self, index: usize, block: usize, line: usize, k: usize) -> Place {
        let per_lane = self.depth * self.side * self.blocks / LANES;
        let is_compressed = self.is_sparse && index == 0;
        let is_split = per_lane * self.factors[index].bits() as usize == 256 && !is_compressed;
        let (run, span) = (per_lane >> u8::from(is_split), self.depth >> u8::from(is_split));
        (line + self.side * (block + self.blocks * (k % span / run)), k / span * run + k % run)
    }

    /// What scales element `k` of a row of A, or of a column of B. `op_sel` and `op_sel_hi` choose
    /// a byte.
    fn scale(&self, wave: &Wave, inst: &MachineInst, index: usize, line: usize, k: usize) -> f64 {
        if !inst.op.is_scaled() {
            return 1.0;
        }
        let [low, high] =
            [inst.modifiers.op_sel(), inst.modifiers.op_sel_hi()].map(|it| it >> index & 1);
        let place = (line + self.side * (k / SCALED_RUN), usize::from(low + 2 * high));
        scale(element(wave, source(inst, 3 + index), place, 8) as u8)
    }

    /// The given elements of a sparse A that stand for the one at a place in the dense matrix.
    fn given_at(
        &self,
        wave: &Wave,
        inst: &MachineInst,
        (lane, item): Place,
    ) -> impl Iterator<Item = Place> {
        let (matrix, set_bits) = (inst.modifiers.matrix(), self.depth * self.side / LANES);
        let set = if matrix.cbsz & 3 == 0 { usize::from(matrix.abid) } else { 0 };
        let indices = wave.read(source(inst, 3), lane) as usize >> (set * set_bits % 32);
        let pair = item / 4 * 2..item / 4 * 2 + 2;
        pair.filter(move |given| indices >> (2 * given) & 3 == item % 4)
            .map(move |given| (lane, given))
    }

    fn sum_place(&self, block: usize, row: usize, column: usize) -> Place {
        // Rows go in runs, of four or of one, first across the lanes and then down the registers.
        let run = if self.sum.bits() == 64 { 1 } else { 4 };
        let number = match run {
            1 => block + self.blocks * row,
            _ => (block * self.side + row) / run,
        };
        let across = LANES / self.side;
        (column + self.side * (number % across), run * (number / across) + row % run)
    }

    pub(super) fn execute(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        let (matrix, mut factors) = (inst.modifiers.matrix(), self.factors);
        for (factor, field) in factors.iter_mut().zip([matrix.cbsz, matrix.blgp]) {
            if inst.op.has(Flags::FORMAT_FIELDS) {
                let format = Minifloat::ALL.get(usize::from(field));
                *factor =
                    Factor::Small(*format.ok_or_else(|| unsupported("this format of factor"))?);
            } else if let Factor::Small(format) = factor {
                *format = format.on(&wave.target);
            }
        }
        Self { factors, ..*self }.multiply(wave, inst)
    }

    fn multiply(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        // The others round to nearest in every mode.
        require_nearest(wave, self.sum.bits() == 64)?;
        let saturates = wave.mode.has(Mode::FP16_OVERFLOW) && self.sum.bits() == 32;
        let modifiers = inst.modifiers;
        let (pattern, signs) = match modifiers.matrix().blgp {
            _ if inst.op.has(Flags::FORMAT_FIELDS) => (0, 0),
            signs if inst.op.blgp_negates(&wave.target) => (0, signs),
            pattern => (pattern, 0),
        };
        let sign = |index: usize| if signs >> index & 1 == 0 { 1.0 } else { -1.0 };
        let factor = |index: usize, place| {
            let ty = self.factors[index];
            ty.decode(element(wave, source(inst, index), place, ty.bits()))
        };
        let group = low_bits(modifiers.matrix().cbsz.into()) as usize & (self.blocks - 1);
        let mut results = Vec::with_capacity(self.blocks * self.side * self.side);
        for block in 0..self.blocks {
            let shared = block & !group | usize::from(modifiers.matrix().abid) & group;
            let lines = || (0..self.side * self.depth).map(|at| (at / self.depth, at % self.depth));
            let a = lines().map(|(row, k)| {
                let place = self.factor_place(0, shared, row, k);
                match self.is_sparse {
                    true => self.given_at(wave, inst, place).map(|it| factor(0, it)).sum(),
                    false => sign(0) * factor(0, place) * self.scale(wave, inst, 0, row, k),
                }
            });
            let b = lines().map(|(column, k)| {
                let (lane, item) = self.factor_place(1, block, column, k);
                let value = factor(1, (rearranged(lane, pattern), item));
                sign(1) * value * self.scale(wave, inst, 1, column, k)
            });
            let (a, b): (Vec<f64>, Vec<f64>) = (a.collect(), b.collect());
            for (row, a) in a.chunks(self.depth).enumerate() {
                for (column, b) in b.chunks(self.depth).enumerate() {
                    let place = self.sum_place(block, row, column);
                    let addend = element(wave, source(inst, 2), place, self.sum.bits());
                    let addend = addend ^ u64::from(signs >> 2) << 63;
                    results.push((place, self.accumulate(a, b, addend, saturates)));
                }
            }
        }
        let dwords = (self.sum.bits() / 32) as u8;
        for ((lane, item), value) in results {
            if let Some(reg) = def(inst, 0).reg() {
                wave.set(reg.part(item as u8 * dwords, dwords), lane, value);
            }
        }
        Ok(())
    }

    /// Full-width factors make a chain of fused steps. Narrower ones are summed, and rounded once.
    fn accumulate(&self, a: &[f64], b: &[f64], addend: u64, saturates: bool) -> u64 {
        let pairs = a.iter().zip(b);
        let Some(format) = self.sum.format() else {
            let sum = self.sum.extend(addend) + pairs.map(|(a, b)| (a * b) as i128).sum::<i128>();
            return self.sum.wrap(if saturates { self.sum.saturate(sum) } else { sum });
        };
        let round = |exact| format.round(if saturates { format.saturate(exact) } else { exact });
        let sum = match self.factors[0] {
            Factor::Plain(ty) if ty == self.sum => {
                pairs.fold(format.decode(addend), |sum, (&a, &b)| round(format.fused(a, b, sum)))
            }
            _ => round(pairs.fold(format.decode(addend), |sum, (a, b)| sum + a * b)),
        };
        format.encode(if sum.is_nan() { f64::NAN } else { sum })
    }
}

/// The lane whose part of B a lane gets, under a `blgp` pattern.
fn rearranged(lane: usize, pattern: u8) -> usize {
    match usize::from(pattern) {
        0 => lane,
        half @ (1 | 2) => lane % 32 + 32 * (half - 1),
        3 => (lane + 16) % LANES,
        quarter => lane % 16 + 16 * (quarter - 4),
    }
}

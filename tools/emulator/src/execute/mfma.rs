//! CDNA's matrix instructions: for each of some blocks, `D = A * B + C`, with the elements spread
//! over all 64 lanes whatever exec holds.

use wavelift_amdgpu::isa::{MachineInst, Op, Operand};

use super::{def, require_nearest, source};
use crate::error::Checked;
use crate::semantics::number::{Format, Mode, Type, eight_bit_float, low_bits};
use crate::wave::{LANES, Wave};

/// The type of the elements of A or B.
#[derive(Clone, Copy)]
enum Factor {
    Plain(Type),
    /// An `f32` of which only ten bits of fraction count.
    Xf32,
    /// With so many bits of exponent.
    EightBit(u32),
}

impl Factor {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "xf32" => Some(Self::Xf32),
            "fp8" => Some(Self::EightBit(4)),
            "bf8" => Some(Self::EightBit(5)),
            _ => Type::parse(word).map(Self::Plain),
        }
    }

    fn bits(self) -> u32 {
        match self {
            Self::Plain(ty) => ty.bits(),
            Self::Xf32 => 32,
            Self::EightBit(_) => 8,
        }
    }

    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Plain(Type::Float(format)) => format.decode(bits),
            Self::Plain(integer) => integer.extend(bits) as f64,
            Self::Xf32 => Format::Single.decode(bits & !low_bits(13)),
            Self::EightBit(exponent_bits) => eight_bit_float(bits as u8, exponent_bits),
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

/// A lane, and the number of an element among those that the operand has in each lane.
type Place = (usize, usize);

impl Product {
    /// Reads a name such as `v_mfma_f32_32x32x8f16` or `v_mfma_f32_16x16x32_fp8_bf8`.
    pub(super) fn named(name: &str, op: Op) -> Option<Self> {
        let sparse = name.strip_prefix("v_smfmac_");
        let (sum, shape) = sparse.or(name.strip_prefix("v_mfma_"))?.split_once('_')?;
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

    /// Where element `k` of a row of A, or of a column of B, is.
    fn factor_place(&self, block: usize, line: usize, k: usize) -> Place {
        let per_lane = self.depth * self.side * self.blocks / LANES;
        (line + self.side * (block + self.blocks * (k / per_lane)), k % per_lane)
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
        // The others round to nearest in every mode.
        require_nearest(wave, self.sum.bits() == 64)?;
        let saturates = wave.mode.has(Mode::FP16_OVERFLOW) && self.sum.bits() == 32;
        let modifiers = inst.modifiers;
        let negates = inst.op.blgp_negates(&wave.target);
        let (pattern, signs) =
            if negates { (0, modifiers.matrix().blgp) } else { (modifiers.matrix().blgp, 0) };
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
            let a = lines().map(|(row, k)| self.factor_place(shared, row, k));
            let a: Vec<f64> = match self.is_sparse {
                true => a
                    .map(|at| self.given_at(wave, inst, at).map(|it| factor(0, it)).sum())
                    .collect(),
                false => a.map(|place| sign(0) * factor(0, place)).collect(),
            };
            let b = lines().map(|(column, k)| self.factor_place(block, column, k));
            let b: Vec<f64> = b
                .map(|(lane, item)| sign(1) * factor(1, (rearranged(lane, pattern), item)))
                .collect();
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

/// A constant stands for every element.
fn element(wave: &Wave, operand: Operand, (lane, item): Place, bits: u32) -> u64 {
    let first = item as u32 * bits;
    let value = match operand {
        Operand::Reg(reg) => {
            wave.get(reg.part((first / 32) as u8, bits.div_ceil(32) as u8), lane) >> (first % 32)
        }
        constant => wave.read(constant, lane),
    };
    value & low_bits(bits)
}

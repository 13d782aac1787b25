//! The shapes of the MFMA instructions, which compute `D = A * B + C` across a wave.

use super::table::MATRIX_ROWS;
use super::{Flags, MachineInst, Matrix, Modifiers, Op, Timing};
use crate::{Feature, Target};

/// The kind of number in the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factors {
    F32,
    F64,
    /// Any type that is narrower than `f32`.
    Narrow,
}

/// One block of a product. The size of the result says how many blocks an instruction has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The rows, and the columns, of the result.
    pub side: u8,
    /// The columns of A, and the rows of B.
    pub depth: u8,
    pub factors: Factors,
}

/// The pipeline that a matrix instruction runs in. Hazards go by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatrixUnit {
    Single,
    Double,
    /// The dot-product array.
    Xdl,
}

impl Op {
    /// The matrix instruction of an intrinsic such as `mfma.f32.32x32x8f16`.
    pub fn from_matrix_intrinsic(name: &str) -> Option<Self> {
        let op = Self::from_name(&format!("V_{}", name.replace('.', "_").to_ascii_uppercase()))?;
        op.has(Flags::MFMA | Flags::WMMA).then_some(op)
    }

    /// The MFMA and WMMA instructions, and those that move their accumulators.
    pub fn all_matrix() -> impl Iterator<Item = Self> {
        MATRIX_ROWS.map(Self)
    }

    /// # Panics
    /// If it is not an MFMA.
    pub fn shape(self) -> Shape {
        let Timing::Mfma(shape) = self.timing() else { panic!("{self} is not an MFMA") };
        shape
    }

    pub(crate) fn matrix_unit(self, target: &Target) -> MatrixUnit {
        match self.shape().factors {
            Factors::F64 => MatrixUnit::Double,
            Factors::F32 if target.has(Feature::MfmaSingleUnit) => MatrixUnit::Single,
            _ => MatrixUnit::Xdl,
        }
    }

    /// Whether A has only two of each four columns, and a last source says which.
    pub fn is_sparse(self) -> bool {
        self.has(Flags::MFMA | Flags::WMMA) && self.sources().len() == 4
    }

    /// How many sets of indices the last source of a sparse WMMA holds.
    pub fn index_sets(self, target: &Target) -> u8 {
        match self {
            Self::V_SWMMAC_I32_16X16X32_IU4 => 2,
            Self::V_SWMMAC_I32_16X16X64_IU4 => target.mask_dwords(),
            _ => 2 * target.mask_dwords(),
        }
    }

    /// Whether its last two sources hold the exponents that A and B are scaled by.
    pub fn is_scaled(self) -> bool {
        self.has(Flags::MFMA) && self.sources().len() == 5
    }

    /// Whether the bits of `blgp` negate A, B and C, in place of rearranging B.
    pub fn blgp_negates(self, target: &Target) -> bool {
        self.shape().factors == Factors::F64 && target.has(Feature::MfmaNegatesDoubles)
    }

    /// The passes, of four cycles each, for which an MFMA instruction occupies its pipeline.
    pub fn matrix_passes(self, target: &Target) -> u8 {
        let Shape { side, factors, .. } = self.shape();
        let is_one_block = u32::from(self.defs()[0].dwords) * 64 == u32::from(side).pow(2);
        match factors {
            Factors::F64 if side == 4 => 4,
            Factors::F64 if target.has(Feature::LongMatrixHazards) => 16,
            Factors::F64 => 8,
            Factors::Narrow if is_one_block && target.has(Feature::MfmaDoubleRate) => side / 4,
            _ => side / 2,
        }
    }

    /// [`Op::matrix_passes`], which are doubled by a factor whose format field names 8 bits.
    pub fn passes_with(self, modifiers: Modifiers, target: &Target) -> u8 {
        let is_slow = self.has(Flags::FORMAT_FIELDS)
            && (0..2).any(|it| modifiers.matrix().factor_bits(it) == 8);
        self.matrix_passes(target) << u8::from(is_slow)
    }
}

impl Matrix {
    /// With [`Flags::FORMAT_FIELDS`], the bits of an element of A or B. A lane has 32 of them.
    pub fn factor_bits(self, index: usize) -> u8 {
        match [self.cbsz, self.blgp][index] {
            2 | 3 => 6,
            4 => 4,
            _ => 8,
        }
    }
}

impl MachineInst {
    /// See [`Matrix::factor_bits`].
    pub fn factor_bits(&self, index: usize) -> u8 {
        self.modifiers.matrix().factor_bits(index)
    }

    /// See [`Op::passes_with`].
    pub fn matrix_passes(&self, target: &Target) -> u8 {
        self.op.passes_with(self.modifiers, target)
    }
}

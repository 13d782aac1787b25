//! The shapes of the MFMA instructions, which compute `D = A * B + C` across a wave.

use super::table::NAMES;
use super::{Flags, Op};
use crate::{Feature, Target};

/// The kind of number in the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Factors {
    F32,
    F64,
    /// Any type that is narrower than `f32`.
    Narrow,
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
        let spelled =
            name.bytes().map(|byte| if byte == b'.' { b'_' } else { byte.to_ascii_uppercase() });
        let mut matrix = Self::all().filter(|op| op.has(Flags::MFMA));
        matrix.find(|op| op.name().bytes().skip("V_".len()).eq(spelled.clone()))
    }

    fn factors(self) -> Factors {
        match NAMES[usize::from(self.0)] {
            name if name.ends_with("F64") => Factors::F64,
            name if name.ends_with("F32") && !name.ends_with("XF32") => Factors::F32,
            _ => Factors::Narrow,
        }
    }

    pub(crate) fn matrix_unit(self, target: &Target) -> MatrixUnit {
        match self.factors() {
            Factors::F64 => MatrixUnit::Double,
            Factors::F32 if target.has(Feature::MfmaFp8) => MatrixUnit::Single,
            _ => MatrixUnit::Xdl,
        }
    }

    /// Whether the bits of `blgp` negate A, B and C, in place of rearranging B.
    pub fn blgp_negates(self, target: &Target) -> bool {
        self.factors() == Factors::F64 && target.has(Feature::MfmaFp8)
    }

    /// The passes, of four cycles each, for which an MFMA instruction occupies its pipeline.
    pub fn matrix_passes(self, target: &Target) -> u8 {
        let rows = self.name().as_bytes().get("V_MFMA_F32_".len());
        let passes = match (rows, self.factors()) {
            (Some(b'4'), Factors::F64) => return 4,
            (_, Factors::F64) => return 8,
            (Some(b'4'), _) => return 2,
            (Some(b'1'), _) => 8,
            _ => 16,
        };
        // With one block, a result has a quarter or a half of the registers that it has with more.
        let one_block = self.defs()[0].dwords == if passes == 8 { 4 } else { 16 };
        let doubled = self.factors() != Factors::F32 && target.has(Feature::MfmaFp8);
        if one_block && doubled { passes / 2 } else { passes }
    }
}

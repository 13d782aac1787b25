//! The scalar instructions that work on a whole lane mask, for each wave size.

use wavelift_mir::{PhysReg, Type};

use super::Op;
use crate::Target;

macro_rules! mask_ops {
    ($($(#[$doc:meta])* $name:ident: $narrow:ident $wide:ident,)+) => {
        /// What [`Target::mask_ops`] gives.
        #[derive(Debug)]
        pub struct MaskOps {
            /// The type of a register that holds a mask.
            pub ty: Type,
            pub exec: PhysReg,
            pub vcc: PhysReg,
            $($(#[$doc])* pub $name: Op,)+
        }

        static WAVE32: MaskOps = MaskOps {
            ty: Type::S32,
            exec: PhysReg::EXEC.part(0, 1),
            vcc: PhysReg::VCC.part(0, 1),
            $($name: Op::$narrow),+
        };
        static WAVE64: MaskOps =
            MaskOps { ty: Type::S64, exec: PhysReg::EXEC, vcc: PhysReg::VCC, $($name: Op::$wide),+ };
    };
}

mask_ops! {
    mov: S_MOV_B32 S_MOV_B64,
    not: S_NOT_B32 S_NOT_B64,
    and: S_AND_B32 S_AND_B64,
    or: S_OR_B32 S_OR_B64,
    xor: S_XOR_B32 S_XOR_B64,
    nand: S_NAND_B32 S_NAND_B64,
    nor: S_NOR_B32 S_NOR_B64,
    xnor: S_XNOR_B32 S_XNOR_B64,
    andn2: S_ANDN2_B32 S_ANDN2_B64,
    orn2: S_ORN2_B32 S_ORN2_B64,
    and_saveexec: S_AND_SAVEEXEC_B32 S_AND_SAVEEXEC_B64,
    or_saveexec: S_OR_SAVEEXEC_B32 S_OR_SAVEEXEC_B64,
    xor_saveexec: S_XOR_SAVEEXEC_B32 S_XOR_SAVEEXEC_B64,
    andn1_saveexec: S_ANDN1_SAVEEXEC_B32 S_ANDN1_SAVEEXEC_B64,
    andn2_saveexec: S_ANDN2_SAVEEXEC_B32 S_ANDN2_SAVEEXEC_B64,
    cselect: S_CSELECT_B32 S_CSELECT_B64,
    /// Sets SCC if two masks are equal.
    cmp_eq: S_CMP_EQ_U32 S_CMP_EQ_U64,
    cmp_lg: S_CMP_LG_U32 S_CMP_LG_U64,
    /// Counts the lanes that are set.
    bcnt: S_BCNT1_I32_B32 S_BCNT1_I32_B64,
    /// Finds the lowest lane that is set.
    ff1: S_FF1_I32_B32 S_FF1_I32_B64,
    bitset0: S_BITSET0_B32 S_BITSET0_B64,
    lshl: S_LSHL_B32 S_LSHL_B64,
}

impl Target {
    /// The instructions and registers for masks of this target's wave size.
    pub fn mask_ops(&self) -> &'static MaskOps {
        if self.wave_size() == 32 { &WAVE32 } else { &WAVE64 }
    }
}

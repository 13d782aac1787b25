//! Intrinsics that are each one instruction of narrow use: dot products, packing conversions, cube
//! coordinates, operations on masks, and the control of caches and counters.

use super::Selector;
use super::value::Value;
use smallvec::SmallVec;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::{AddressSpace, Bank, Intrinsic, MemAccess, Operand};

/// The trap that a debugger may resume from.
const DEBUG_TRAP_ID: i64 = 3;

impl Selector<'_> {
    pub(super) fn special(&mut self, intrinsic: Intrinsic) -> Option<Value> {
        use Intrinsic::*;
        let is_wide = self.source_value(1).len() == 2;
        let op = match intrinsic {
            CubeId => Op::V_CUBEID_F32,
            CubeMa => Op::V_CUBEMA_F32,
            CubeSc => Op::V_CUBESC_F32,
            CubeTc => Op::V_CUBETC_F32,
            FmaLegacy => Op::V_FMA_LEGACY_F32,
            CvtPkI16 => Op::V_CVT_PK_I16_I32,
            CvtPkU16 => Op::V_CVT_PK_U16_U32,
            CvtPkNormI16 => Op::V_CVT_PKNORM_I16_F32,
            CvtPkNormU16 => Op::V_CVT_PKNORM_U16_F32,
            CvtPkU8 => Op::V_CVT_PK_U8_F32,
            CvtOffI4 => Op::V_CVT_OFF_F32_I4,
            QsadPk => Op::V_QSAD_PK_U16_U8,
            MqsadPk => Op::V_MQSAD_PK_U16_U8,
            Wqm if is_wide => Op::S_WQM_B64,
            Wqm => Op::S_WQM_B32,
            QuadMask if is_wide => Op::S_QUADMASK_B64,
            QuadMask => Op::S_QUADMASK_B32,
            BitReplicate => Op::S_BITREPLICATE_B64_B32,
            DsAppend => return self.count_lanes_in_lds(Op::DS_APPEND),
            DsConsume => return self.count_lanes_in_lds(Op::DS_CONSUME),
            _ => return self.eight_bit(intrinsic).or_else(|| self.dot_product(intrinsic)),
        };
        self.fits_signature(op)?;
        Some(self.on_own_sources(op))
    }

    /// After the sum to add to comes `clamp`. A product of mixed signs has a flag before each factor.
    fn dot_product(&mut self, intrinsic: Intrinsic) -> Option<Value> {
        use Intrinsic::*;
        let forms: &[Op] = match intrinsic {
            FDot2 => &[Op::V_DOT2_F32_F16],
            FDot2Half => &[Op::V_DOT2_F16_F16],
            FDot2Brain => &[Op::V_DOT2_BF16_BF16],
            FDot2OfBrains => &[Op::V_DOT2_F32_BF16],
            UDot4 => &[Op::V_DOT4_U32_U8],
            UDot8 => &[Op::V_DOT8_U32_U4],
            SDot2 => &[Op::V_DOT2_I32_I16],
            UDot2 => &[Op::V_DOT2_U32_U16],
            SDot4 => &[Op::V_DOT4_I32_I8, Op::V_DOT4_I32_IU8],
            SDot8 => &[Op::V_DOT8_I32_I4, Op::V_DOT8_I32_IU4],
            SUDot4 => &[Op::V_DOT4_I32_IU8],
            SUDot8 => &[Op::V_DOT8_I32_IU4],
            _ => return None,
        };
        let op = forms.iter().copied().find(|op| op.exists(self.out.target))?;
        let mut values: SmallVec<[Value; 6]> =
            self.function().source_regs(self.inst).map(|reg| self.value(reg)).collect();
        let is_set = |value: Value| value.bits().is_some_and(|bits| bits != 0);
        let signs = match intrinsic {
            SUDot4 | SUDot8 => [0, 1].map(|index| is_set(values.remove(index))),
            _ => [matches!(op, Op::V_DOT4_I32_IU8 | Op::V_DOT8_I32_IU4); 2],
        };
        let clamp = values.get(3).is_some_and(|&clamp| is_set(clamp));
        let modifiers =
            Modifiers::NONE.with_neg(0, signs[0]).with_neg(1, signs[1]).with_clamp(clamp);
        // GPUs differ on what an inline constant means in a packed source.
        for factor in values[..2].iter_mut().filter(|factor| is_set(**factor)) {
            *factor = self.out.sgpr(*factor);
        }
        Some(self.out.build(op, modifiers, &values[..3])[0])
    }

    fn count_lanes_in_lds(&mut self, op: Op) -> Option<Value> {
        self.out.set_m0(self.source_value(1));
        let mut access = MemAccess::new(AddressSpace::LOCAL, 4, 4);
        access.volatile = true;
        let old = self.out.access(op, Modifiers::NONE, &[], access)?;
        Some(self.out.value_of(old))
    }

    pub(super) fn special_effect(&mut self, intrinsic: Intrinsic) -> Option<()> {
        use Intrinsic::*;
        let (op, field) = match intrinsic {
            SetReg => {
                let value = self.source_value(2);
                let (op, source) = match value.constant() {
                    Some(bits) => (Op::S_SETREG_IMM32_B32, Operand::Imm(bits)),
                    None => (Op::S_SETREG_B32, self.out.register(value, Bank::Sgpr)),
                };
                self.out.raw(op, Modifiers::NONE, &[], &[source, self.field(1)?]);
                return Some(());
            }
            DebugTrap => (Op::S_TRAP, Some(Operand::Imm(DEBUG_TRAP_ID))),
            EndProgram => (Op::S_ENDPGM, Some(Operand::Imm(0))),
            SetHalt => (Op::S_SETHALT, Some(self.field(1)?)),
            IncPerfLevel => (Op::S_INCPERFLEVEL, Some(self.field(1)?)),
            DecPerfLevel => (Op::S_DECPERFLEVEL, Some(self.field(1)?)),
            DcacheInv => (Op::S_DCACHE_INV, None),
            DcacheInvVol if Op::S_DCACHE_INV_VOL.exists(self.out.target) => {
                (Op::S_DCACHE_INV_VOL, None)
            }
            // The volatile lines go with all the others.
            DcacheInvVol => (Op::S_DCACHE_INV, None),
            // Without scalar stores there is nothing to write back.
            DcacheWb | DcacheWbVol if !Op::S_DCACHE_WB.exists(self.out.target) => return Some(()),
            DcacheWb => (Op::S_DCACHE_WB, None),
            DcacheWbVol => (Op::S_DCACHE_WB_VOL, None),
            WbInvL1 => (Op::BUFFER_WBINVL1, None),
            WbInvL1Vol => (Op::BUFFER_WBINVL1_VOL, None),
            _ => return None,
        };
        self.out.raw(op, Modifiers::NONE, &[], field.as_slice());
        Some(())
    }
}

//! Atomic read-modify-write operations.

use super::Selector;
use smallvec::SmallVec;
use wavelift_amdgpu::isa::Op;
use wavelift_mir::{AddressSpace, Flags, Opcode, Operand};

/// The global instructions of 32 and 64 bits, then the flat ones.
#[rustfmt::skip]
fn in_memory(opcode: Opcode) -> Option<[Op; 4]> {
    use Opcode::*;
    Some(match opcode {
        AtomicXchg    => [Op::GLOBAL_ATOMIC_SWAP, Op::GLOBAL_ATOMIC_SWAP_X2, Op::FLAT_ATOMIC_SWAP, Op::FLAT_ATOMIC_SWAP_X2],
        AtomicCmpXchg => [Op::GLOBAL_ATOMIC_CMPSWAP, Op::GLOBAL_ATOMIC_CMPSWAP_X2, Op::FLAT_ATOMIC_CMPSWAP, Op::FLAT_ATOMIC_CMPSWAP_X2],
        AtomicAdd     => [Op::GLOBAL_ATOMIC_ADD, Op::GLOBAL_ATOMIC_ADD_X2, Op::FLAT_ATOMIC_ADD, Op::FLAT_ATOMIC_ADD_X2],
        AtomicSub     => [Op::GLOBAL_ATOMIC_SUB, Op::GLOBAL_ATOMIC_SUB_X2, Op::FLAT_ATOMIC_SUB, Op::FLAT_ATOMIC_SUB_X2],
        AtomicAnd     => [Op::GLOBAL_ATOMIC_AND, Op::GLOBAL_ATOMIC_AND_X2, Op::FLAT_ATOMIC_AND, Op::FLAT_ATOMIC_AND_X2],
        AtomicOr      => [Op::GLOBAL_ATOMIC_OR, Op::GLOBAL_ATOMIC_OR_X2, Op::FLAT_ATOMIC_OR, Op::FLAT_ATOMIC_OR_X2],
        AtomicXor     => [Op::GLOBAL_ATOMIC_XOR, Op::GLOBAL_ATOMIC_XOR_X2, Op::FLAT_ATOMIC_XOR, Op::FLAT_ATOMIC_XOR_X2],
        AtomicMin     => [Op::GLOBAL_ATOMIC_SMIN, Op::GLOBAL_ATOMIC_SMIN_X2, Op::FLAT_ATOMIC_SMIN, Op::FLAT_ATOMIC_SMIN_X2],
        AtomicMax     => [Op::GLOBAL_ATOMIC_SMAX, Op::GLOBAL_ATOMIC_SMAX_X2, Op::FLAT_ATOMIC_SMAX, Op::FLAT_ATOMIC_SMAX_X2],
        AtomicUMin    => [Op::GLOBAL_ATOMIC_UMIN, Op::GLOBAL_ATOMIC_UMIN_X2, Op::FLAT_ATOMIC_UMIN, Op::FLAT_ATOMIC_UMIN_X2],
        AtomicUMax    => [Op::GLOBAL_ATOMIC_UMAX, Op::GLOBAL_ATOMIC_UMAX_X2, Op::FLAT_ATOMIC_UMAX, Op::FLAT_ATOMIC_UMAX_X2],
        AtomicIncWrap => [Op::GLOBAL_ATOMIC_INC, Op::GLOBAL_ATOMIC_INC_X2, Op::FLAT_ATOMIC_INC, Op::FLAT_ATOMIC_INC_X2],
        AtomicDecWrap => [Op::GLOBAL_ATOMIC_DEC, Op::GLOBAL_ATOMIC_DEC_X2, Op::FLAT_ATOMIC_DEC, Op::FLAT_ATOMIC_DEC_X2],
        AtomicFAdd    => [Op::GLOBAL_ATOMIC_ADD_F32, Op::GLOBAL_ATOMIC_ADD_F64, Op::FLAT_ATOMIC_ADD_F32, Op::FLAT_ATOMIC_ADD_F64],
        AtomicFMin    => [Op::GLOBAL_ATOMIC_MIN_F32, Op::GLOBAL_ATOMIC_MIN_F64, Op::FLAT_ATOMIC_MIN_F32, Op::FLAT_ATOMIC_MIN_F64],
        AtomicFMax    => [Op::GLOBAL_ATOMIC_MAX_F32, Op::GLOBAL_ATOMIC_MAX_F64, Op::FLAT_ATOMIC_MAX_F32, Op::FLAT_ATOMIC_MAX_F64],
        _ => return None,
    })
}

/// The LDS instructions with and without a result, of 32 and then of 64 bits.
#[rustfmt::skip]
fn in_lds(opcode: Opcode) -> &'static [Op] {
    use Opcode::*;
    match opcode {
        AtomicXchg    => &[Op::DS_WRXCHG_RTN_B32, Op::DS_WRXCHG_RTN_B32, Op::DS_WRXCHG_RTN_B64, Op::DS_WRXCHG_RTN_B64],
        AtomicCmpXchg => &[Op::DS_CMPST_RTN_B32, Op::DS_CMPST_B32, Op::DS_CMPST_RTN_B64, Op::DS_CMPST_B64],
        AtomicAdd     => &[Op::DS_ADD_RTN_U32, Op::DS_ADD_U32, Op::DS_ADD_RTN_U64, Op::DS_ADD_U64],
        AtomicSub     => &[Op::DS_SUB_RTN_U32, Op::DS_SUB_U32, Op::DS_SUB_RTN_U64, Op::DS_SUB_U64],
        AtomicAnd     => &[Op::DS_AND_RTN_B32, Op::DS_AND_B32, Op::DS_AND_RTN_B64, Op::DS_AND_B64],
        AtomicOr      => &[Op::DS_OR_RTN_B32, Op::DS_OR_B32, Op::DS_OR_RTN_B64, Op::DS_OR_B64],
        AtomicXor     => &[Op::DS_XOR_RTN_B32, Op::DS_XOR_B32, Op::DS_XOR_RTN_B64, Op::DS_XOR_B64],
        AtomicMin     => &[Op::DS_MIN_RTN_I32, Op::DS_MIN_I32, Op::DS_MIN_RTN_I64, Op::DS_MIN_I64],
        AtomicMax     => &[Op::DS_MAX_RTN_I32, Op::DS_MAX_I32, Op::DS_MAX_RTN_I64, Op::DS_MAX_I64],
        AtomicUMin    => &[Op::DS_MIN_RTN_U32, Op::DS_MIN_U32, Op::DS_MIN_RTN_U64, Op::DS_MIN_U64],
        AtomicUMax    => &[Op::DS_MAX_RTN_U32, Op::DS_MAX_U32, Op::DS_MAX_RTN_U64, Op::DS_MAX_U64],
        AtomicIncWrap => &[Op::DS_INC_RTN_U32, Op::DS_INC_U32, Op::DS_INC_RTN_U64, Op::DS_INC_U64],
        AtomicDecWrap => &[Op::DS_DEC_RTN_U32, Op::DS_DEC_U32, Op::DS_DEC_RTN_U64, Op::DS_DEC_U64],
        AtomicFMin    => &[Op::DS_MIN_RTN_F32, Op::DS_MIN_F32, Op::DS_MIN_RTN_F64, Op::DS_MIN_F64],
        AtomicFMax    => &[Op::DS_MAX_RTN_F32, Op::DS_MAX_F32, Op::DS_MAX_RTN_F64, Op::DS_MAX_F64],
        AtomicFAdd    => &[Op::DS_ADD_RTN_F32, Op::DS_ADD_F32, Op::DS_ADD_RTN_F64, Op::DS_ADD_F64],
        _ => &[],
    }
}

/// The sum of pairs of halves, or of bfloats.
fn on_pairs(space: AddressSpace, is_used: bool) -> [Op; 2] {
    match space {
        AddressSpace::LOCAL if is_used => [Op::DS_PK_ADD_RTN_F16, Op::DS_PK_ADD_RTN_BF16],
        AddressSpace::LOCAL => [Op::DS_PK_ADD_F16, Op::DS_PK_ADD_BF16],
        AddressSpace::FLAT => [Op::FLAT_ATOMIC_PK_ADD_F16, Op::FLAT_ATOMIC_PK_ADD_BF16],
        _ => [Op::GLOBAL_ATOMIC_PK_ADD_F16, Op::GLOBAL_ATOMIC_PK_ADD_BF16],
    }
}

/// What RDNA 3 has for `DS_CMPST_*`, with the new value first.
const LDS_COMPARE_STORE: [Op; 4] =
    [Op::DS_CMPSTORE_RTN_B32, Op::DS_CMPSTORE_B32, Op::DS_CMPSTORE_RTN_B64, Op::DS_CMPSTORE_B64];

impl Selector<'_> {
    #[inline(never)]
    pub(super) fn atomic(&mut self, opcode: Opcode) -> Option<()> {
        let (pointer, result) = (self.source(0), self.result());
        let access = self.checked_access(pointer)?;
        let wide = [32, 64].iter().position(|&bits| bits == self.function().ty(result).bits())?;
        let is_used = self.uses.count(result) > 0;
        let flags = self.function()[self.inst].flags;
        let mut op = match access.space {
            space if flags.contains(Flags::PAIR) => {
                on_pairs(space, is_used)[usize::from(flags.contains(Flags::BFLOAT))]
            }
            AddressSpace::GLOBAL => in_memory(opcode)?[wide],
            AddressSpace::FLAT => in_memory(opcode)?[2 + wide],
            AddressSpace::LOCAL => *in_lds(opcode).get(2 * wide + usize::from(!is_used))?,
            _ => return None,
        };
        let mut data = SmallVec::<[_; 2]>::from_slice(&[self.source_value(1)]);
        if opcode == Opcode::AtomicCmpXchg {
            // LDS takes the expected value and then the new one; memory takes one tuple, new first.
            match access.space {
                AddressSpace::LOCAL if op.exists(self.out.target) => {
                    data.push(self.source_value(2))
                }
                AddressSpace::LOCAL => {
                    op = LDS_COMPARE_STORE[2 * wide + usize::from(!is_used)];
                    data.insert(0, self.source_value(2));
                }
                _ => data[0] = self.source_value(2).join(data[0]),
            }
        }
        let (modifiers, sources) = self.memory_operands(op, access.space, (pointer, 0), &data);
        let def =
            op.defs().first().filter(|ty| is_used || !ty.optional).map(|&ty| self.out.new_def(ty));
        let inst = self.out.raw(op, modifiers, def.map(Operand::Reg).as_slice(), &sources);
        self.out.function.set_access(inst, access);
        if let Some(def) = def {
            self.define_result(self.out.value_of(def));
        }
        Some(())
    }
}

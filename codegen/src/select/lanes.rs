//! Operations that read other lanes, or ask which lanes are active.

use super::Selector;
use super::operands::Operands;
use super::value::{Dword, Value};
use wavelift_amdgpu::isa::{Memory, Modifiers, Op};
use wavelift_mir::{Bank, Intrinsic, Opcode, Predicate, Reg, Type};

/// The number that LLVM gives its first integer predicate. The float ones start at zero.
const FIRST_INTEGER_PREDICATE: u64 = 32;

fn numbered_predicate(number: u64, float: bool) -> Option<Predicate> {
    use Predicate::*;
    const FLOAT: [Predicate; 16] = [
        FFalse, FOeq, FOgt, FOge, FOlt, FOle, FOne, FOrd, FUno, FUeq, FUgt, FUge, FUlt, FUle, FUne,
        FTrue,
    ];
    const INTEGER: [Predicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
    let index = if float { number } else { number.checked_sub(FIRST_INTEGER_PREDICATE)? };
    if float { &FLOAT[..] } else { &INTEGER[..] }.get(index as usize).copied()
}

impl Selector<'_> {
    pub(super) fn cross_lane(&mut self, intrinsic: Intrinsic) -> Option<Value> {
        let first = self.source_value(1);
        match intrinsic {
            Intrinsic::Ballot => self.ballot(self.source(1)),
            Intrinsic::InverseBallot => (first.len() == self.out.target.mask_dwords().into())
                .then(|| self.out.mask_op(self.out.masks.mov, [first])),
            Intrinsic::ICmp | Intrinsic::FCmp => {
                let number = self.function().const_bits(self.source(3))?;
                let Some(predicate) = numbered_predicate(number, intrinsic == Intrinsic::FCmp)
                else {
                    return Some(
                        (0..self.out.target.mask_dwords()).map(|_| Dword::Undef).collect(),
                    );
                };
                let regs = [self.source(1), self.source(2)];
                (self.function().ty(regs[0]) == self.function().ty(regs[1])).then_some(())?;
                let mask = self.compare_lanes(predicate, regs)?;
                self.as_integer(mask)
            }
            _ if self.function().ty(self.source(1)) != Type::S32 => None,
            Intrinsic::ReadFirstLane | Intrinsic::ReadLane if first.is_scalar() => Some(first),
            // Which lane is first depends on the place, so no earlier read can be reused.
            Intrinsic::ReadFirstLane => Some(self.out.op(Op::V_READFIRSTLANE_B32, [first])),
            Intrinsic::ReadLane => {
                Some(self.out.op(Op::V_READLANE_B32, [first, self.source_value(2).low()]))
            }
            Intrinsic::WriteLane => Some(self.write_lane(first)),
            Intrinsic::DsSwizzle => {
                let pattern = self.function().const_bits(self.source(2))? & 0xffff;
                let source = self.out.register(first, Bank::Vgpr);
                let modifiers = Modifiers::from(Memory::at(pattern as i32));
                Some(self.out.raw_value(Op::DS_SWIZZLE_B32, modifiers, &[source]))
            }
            Intrinsic::MovDpp => self.dpp(Value::UNDEF, 1),
            Intrinsic::UpdateDpp => self.dpp(first, 2),
            Intrinsic::MovDpp8 => self.dpp8(),
            Intrinsic::Permlane16 => self.permute_rows(Op::V_PERMLANE16_B32),
            Intrinsic::PermlaneX16 => self.permute_rows(Op::V_PERMLANEX16_B32),
            Intrinsic::Permlane16Var => self.permute_rows(Op::V_PERMLANE16_VAR_B32),
            Intrinsic::PermlaneX16Var => self.permute_rows(Op::V_PERMLANEX16_VAR_B32),
            // A wave of 32 lanes has no other half.
            Intrinsic::Permlane64 if self.out.target.wave_size() == 32 => Some(first),
            Intrinsic::Permlane64 => Some(self.out.op(Op::V_PERMLANE64_B32, [first])),
            _ => {
                let op = if intrinsic == Intrinsic::DsPermute {
                    Op::DS_PERMUTE_B32
                } else {
                    Op::DS_BPERMUTE_B32
                };
                let sources = [first, self.source_value(2).low()]
                    .map(|value| self.out.register(value, Bank::Vgpr));
                Some(self.out.raw_value(op, Modifiers::NONE, &sources))
            }
        }
    }

    /// Makes the compare that just defined `mask` define a plain integer.
    fn as_integer(&mut self, mask: Value) -> Option<Value> {
        let reg = mask[0].reg()?;
        self.out.function.set_bank(reg, Bank::Sgpr);
        Some(self.out.value_of(reg))
    }

    /// A compare made here clears the bits of inactive lanes. Any other mask must be cut to them.
    fn ballot(&mut self, condition: Reg) -> Option<Value> {
        (self.function().ty(condition) == Type::S1).then_some(())?;
        if let Some((Opcode::ICmp | Opcode::FCmp, compare)) = self.definition(condition) {
            let mask = self.vector_compare(compare, false)?;
            return self.as_integer(mask);
        }
        let mask = self.mask(condition);
        Some(match mask.constant() {
            Some(0) => mask.iter().copied().take(self.out.target.mask_dwords().into()).collect(),
            Some(_) => self.out.op(self.out.masks.mov, [Value::EXEC]),
            None => self.out.op(self.out.masks.and, [mask, Value::EXEC]),
        })
    }

    /// `v_writelane_b32` ignores exec, and could overwrite what a waiting lane keeps in the register.
    /// `keep-written-lanes` has seen to the reads of lanes that this leaves out.
    fn write_lane(&mut self, value: Value) -> Value {
        let lane = self.source_value(2).low();
        let mask = self.out.mask_op(self.out.masks.lshl, [Value::imm64(1), lane]);
        self.out.op(Op::V_CNDMASK_B32, [self.source_value(3).low(), value, mask])
    }

    /// The arguments are the old value, the source, the selects, `fi` and `bound_ctrl`. The selects
    /// are two scalar dwords, or one for each lane.
    fn permute_rows(&mut self, op: Op) -> Option<Value> {
        let last = op.sources().len() + 2;
        let [fetch_inactive, bound] =
            [last - 1, last].map(|index| self.function().const_bits(self.source(index)));
        let flags = (fetch_inactive? | bound? << 1) as u8;
        // With either flag, every active lane is written.
        let old = if flags == 0 { self.source_value(1) } else { Value::UNDEF };
        let mut sources =
            Operands::from_slice(&[self.out.register(self.source_value(2), Bank::Vgpr)]);
        if op.sources().len() == 3 {
            sources.push(self.out.register(self.source_value(3), Bank::Vgpr));
        } else {
            // Like a scalar instruction, it takes one literal.
            let selects = [3, 4].map(|index| self.source_value(index).low());
            sources.extend(self.out.scalar_operands(Op::S_OR_B32, &selects));
        }
        sources.push(self.out.old_value(old));
        Some(self.out.raw_value(op, Modifiers::NONE.with_op_sel(flags), &sources))
    }

    /// Exchanges rows, or halves of the wave, between two values. `fi` and `bound_ctrl` must be clear.
    pub(super) fn swap_lanes(&mut self, intrinsic: Intrinsic) -> Option<()> {
        let op = match intrinsic {
            Intrinsic::Permlane16Swap => Op::V_PERMLANE16_SWAP_B32,
            Intrinsic::Permlane32Swap => Op::V_PERMLANE32_SWAP_B32,
            _ => return None,
        };
        [3, 4]
            .iter()
            .all(|&at| self.function().const_bits(self.source(at)) == Some(0))
            .then_some(())?;
        let sources = [2, 1].map(|at| self.out.register(self.source_value(at), Bank::Vgpr));
        let defs = [0, 1].map(|_| self.out.new_reg(Bank::Vgpr, 1));
        self.out.raw(op, Modifiers::NONE, &defs.map(Into::into), &sources);
        let results: Vec<Reg> = self.function().def_regs(self.inst).collect();
        for (result, def) in results.into_iter().zip(defs) {
            self.define(result, &self.out.value_of(def));
        }
        Some(())
    }
}

//! Operations that read other lanes, or ask which lanes are active.

use super::Selector;
use super::value::Value;
use wavelift_amdgpu::isa::{self, Form, MachineInst, Modifiers, Op};
use wavelift_mir::{Bank, Intrinsic, Opcode, PhysReg, Predicate, Reg, Type};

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
            Intrinsic::InverseBallot => {
                (first.len() == 2).then(|| self.out.mask_op(Op::S_MOV_B64, [first]))
            }
            Intrinsic::ICmp | Intrinsic::FCmp => {
                let number = self.function().const_bits(self.source(3))?;
                let predicate = numbered_predicate(number, intrinsic == Intrinsic::FCmp)?;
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
                let modifiers = Modifiers::NONE.with_offset(pattern as i32);
                Some(self.out.raw_value(Op::DS_SWIZZLE_B32, modifiers, &[source]))
            }
            Intrinsic::MovDpp => self.dpp(Value::UNDEF, 1),
            Intrinsic::UpdateDpp => self.dpp(first, 2),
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
            Some(0) => mask,
            Some(_) => self.out.op(Op::S_MOV_B64, [Value::EXEC]),
            None => self.out.op(Op::S_AND_B64, [mask, Value::EXEC]),
        })
    }

    /// `v_writelane_b32` ignores exec, and could overwrite what a waiting lane keeps in the register.
    fn write_lane(&mut self, value: Value) -> Value {
        let lane = self.source_value(2).low();
        let mask = self.out.mask_op(Op::S_LSHL_B64, [Value::imm64(1), lane]);
        self.out.op(Op::V_CNDMASK_B32, [self.source_value(3).low(), value, mask])
    }

    /// The arguments from `first` on are the source, the control, two masks and `bound_ctrl`.
    fn dpp(&mut self, old: Value, first: usize) -> Option<Value> {
        let constant = |index| self.function().const_bits(self.source(first + index));
        let modifiers = Modifiers::NONE
            .with_form(Form::Dpp)
            .with_dpp_ctrl(u16::try_from(constant(1)?).ok().filter(|&control| control < 1 << 9)?)
            .with_row_mask(constant(2)? as u8)
            .with_bank_mask(constant(3)? as u8)
            .with_bound_ctrl(constant(4)? != 0);
        let any = isa::Operand::Reg(PhysReg::vgpr(0, 1));
        MachineInst::new(Op::V_MOV_B32, modifiers, &[any], &[any, any])
            .check(self.out.target)
            .ok()?;
        let source = self.out.register(self.source_value(first).low(), Bank::Vgpr);
        let old = if old.is_undef() { source } else { self.out.register(old, Bank::Vgpr) };
        Some(self.out.raw_value(Op::V_MOV_B32, modifiers, &[source, old]))
    }
}

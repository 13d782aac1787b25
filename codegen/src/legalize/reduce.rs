//! Reductions over the active lanes of a wave, as a loop that reads one lane after another.

use super::value::Value;
use super::{Legalizer, Regs, S1};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Error, Flags, Intrinsic, Predicate, Reg, Type};

/// How each lane's value is combined with the result so far.
pub(super) fn combiner(intrinsic: Intrinsic) -> Option<Opcode> {
    Some(match intrinsic {
        Intrinsic::WaveAdd => Add,
        Intrinsic::WaveSub => Sub,
        Intrinsic::WaveAnd => And,
        Intrinsic::WaveOr => Or,
        Intrinsic::WaveXor => Xor,
        Intrinsic::WaveMin => SMin,
        Intrinsic::WaveMax => SMax,
        Intrinsic::WaveUMin => UMin,
        Intrinsic::WaveUMax => UMax,
        Intrinsic::WaveFAdd => FAdd,
        Intrinsic::WaveFSub => FSub,
        Intrinsic::WaveFMin => FMinNum,
        Intrinsic::WaveFMax => FMaxNum,
        _ => return None,
    })
}

impl Legalizer<'_> {
    pub(super) fn reduce_wave(&mut self, opcode: Opcode, value: Value) -> Result<Value, Error> {
        let bits = value.bits;
        if !matches!(bits, 32 | 64) {
            return self.refuse(format_args!("a wave reduction of {bits} bits"));
        }
        let mask = Type::scalar(self.context.target.wave_size());
        let all = self.builder.constant(S1, 1);
        let active = self.builder.intrinsic(Intrinsic::Ballot, mask, &[all]);
        let (start, limbs) = (self.neutral(opcode, bits), self.limbs(value));
        let total = self.repeat(&[start, active], |this, state| {
            let (total, waiting) = (Value::new(bits, state[0]), state[1]);
            let lane = this.count_zeros(Cttz, Flags::EDGE_POISON, Value::new(mask.bits(), waiting));
            let lane = this.dword(ZExt, lane);
            let read = |&limb: &Reg| this.intrinsic(Intrinsic::ReadLane, &[limb, lane]);
            let own: Regs = limbs.iter().map(read).collect();
            let own = this.assemble(bits, &own);
            let total = match opcode {
                SMin | SMax | UMin | UMax => this.min_or_max(opcode, total, own).reg(),
                _ => this.op(opcode, total.reg(), own.reg()),
            };
            let below = this.op_imm(Sub, waiting, 1);
            let rest = this.op(And, waiting, below);
            (Regs::from_slice(&[total, rest]), this.compare_imm(Predicate::Ne, rest, 0))
        });
        Ok(Value::new(bits, total[0]))
    }

    fn neutral(&mut self, opcode: Opcode, bits: u32) -> Reg {
        match opcode {
            SMin | UMin | And => self.limits(opcode == SMin, bits).1.reg(),
            SMax => self.limits(true, bits).0.reg(),
            FAdd => self.float_constant(Type::scalar(bits), -0.0),
            FMinNum | FMaxNum => self.float_constant(Type::scalar(bits), f64::NAN),
            _ => self.constant(bits, 0).reg(),
        }
    }
}

//! Intrinsics that are other spellings of ordinary operations: those that LLVM has since replaced
//! by `atomicrmw`, and registers read by name.

use super::{Access, Annotation, Body, Call, Kind, TypeId, Value};
use crate::Result;
use wavelift_mir::{Flags, Intrinsic, Opcode, Ordering, Scope, Type};

/// The operation of an atomic intrinsic, by its name after `llvm.amdgcn.`.
pub(super) fn atomic_opcode(stem: &str) -> Option<Opcode> {
    let prefixes = ["global.atomic.", "flat.atomic.", "atomic.", "ds."];
    Some(match prefixes.iter().find_map(|prefix| stem.strip_prefix(prefix))? {
        "inc" => Opcode::AtomicIncWrap,
        "dec" => Opcode::AtomicDecWrap,
        "csub" => Opcode::AtomicSubSat,
        "cond.sub.u32" => Opcode::AtomicSubCond,
        "fadd" => Opcode::AtomicFAdd,
        "fmin" | "fmin.num" => Opcode::AtomicFMin,
        "fmax" | "fmax.num" => Opcode::AtomicFMax,
        _ => return None,
    })
}

impl Body<'_> {
    /// The arguments may go on with an ordering, a scope that never had an effect, and `volatile`.
    pub(super) fn legacy_atomic(&mut self, opcode: Opcode, call: &Call) -> Result<Value> {
        let constant = |index: usize| {
            self.out.function.const_bits(self.reg(*call.arguments.get(index)?).ok()?)
        };
        let ordering = match constant(2) {
            Some(2) => Ordering::Monotonic,
            Some(4) => Ordering::Acquire,
            Some(5) => Ordering::Release,
            Some(6) => Ordering::AcqRel,
            _ => Ordering::SeqCst,
        };
        let volatile = call.arguments.len() > 4 && constant(4) != Some(0);
        let access = Access { ordering, scope: Scope::Agent, volatile, ..Access::default() };
        let (pointer, value) = (call.arguments[0], call.arguments[1]);
        // Pairs of bfloats were spelled as integers.
        let is_brain = self.unit.types[value.ty].kind == Kind::Vector(TypeId::I16, 2);
        let old = if opcode == Opcode::AtomicFAdd && is_brain {
            let old = self.atomic(opcode, Flags::BFLOAT, pointer, &[value], access)?;
            Value::single(value.ty, old)
        } else {
            self.atomic_rmw(opcode, pointer, value, access)?
        };
        self.annotate(Annotation::Atomic(Flags::COARSE_GRAINED | Flags::IGNORES_DENORMALS));
        Ok(old)
    }

    /// Only the mask of active lanes means the same whoever allocates the registers.
    pub(super) fn read_register(&mut self, call: &Call) -> Result<Value> {
        let name = call.named.as_deref().unwrap_or_default();
        let shift = match (name, call.result) {
            ("exec", TypeId::I64) | ("exec_lo", TypeId::I32) => 0,
            ("exec_hi", TypeId::I32) => 32,
            _ => {
                let name = format!("llvm.read_register of `{name}`");
                return self.unsupported(&name, call.result, &[], call.effects.flags());
            }
        };
        let (all, shift) = (self.out.constant(Type::S1, 1), self.out.constant(Type::S64, shift));
        let mask = self.out.intrinsic(Intrinsic::Ballot, Type::S64, &[all]);
        let mask = self.out.binary(Opcode::LShr, mask, shift);
        let ty = self.leaf_types(call.result)?[0].0;
        Ok(Value::single(call.result, self.out.cast(Opcode::Trunc, ty, mask)))
    }
}

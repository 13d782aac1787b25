//! Intrinsics: which opcode, or which short sequence, stands for each.

use super::address::flag_if;
use super::body::{Operands, Regs};
use super::{
    Access, Body, Call, Cast, Class, Constant, ConstantKind, Float, TypeId, Value, buffer, legacy,
    signature,
};
use crate::Result;
use smallvec::smallvec;
use wavelift_mir::{Flags, Intrinsic, Opcode, Operand, Predicate, Type};

pub(super) const CONSTRAINED: &str = "experimental.constrained.";

/// An intrinsic that can be translated, or `None`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Builtin(Option<(Lowering, &'static str)>);

#[derive(Clone, Copy, Debug)]
enum Lowering {
    Target(Intrinsic),
    Buffer(buffer::Buffer),
    MakeResource,
    LegacyAtomic(Opcode),
    ReadRegister,
    /// A division to within 2.5 ulp.
    FastDivide,
    /// The opcode takes the arguments and gives the results as they are.
    Direct(Opcode),
    Float(Opcode),
    /// The last argument says whether the edge case is poison.
    Edge(Opcode),
    Cast(Cast),
    RoundToInteger(Opcode),
    Frexp,
    SinCos,
    FpClass,
    FromHalfBits,
    ToHalfBits,
    /// A three-way comparison, given its "less than".
    Order(Predicate),
    SaturatingShift {
        signed: bool,
    },
    Reduce(Opcode),
    StepVector,
    Reverse,
    Subvector,
    Block(Opcode),
    Trap,
    FirstArgument,
    IsConstant,
    ObjectSize,
    True,
    /// A hint that may be dropped. Nothing may depend on its result.
    Nothing,
}

impl Builtin {
    /// Looks up a name that starts with `llvm.`.
    pub fn named(name: &str) -> Self {
        let mut stem = name.strip_prefix("llvm.").unwrap_or(name);
        loop {
            match (row(stem), stem.rsplit_once('.')) {
                (None, Some((shorter, suffix))) if is_type_suffix(suffix) => stem = shorter,
                (row, _) => return Self(row),
            }
        }
    }
}

/// Whether a part of a name spells an overloaded type, as `v4f32` and `p1i8` do.
fn is_type_suffix(part: &str) -> bool {
    let numbered = |prefix| {
        part.strip_prefix(prefix)
            .is_some_and(|rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["i", "f", "bf", "v", "p"].into_iter().any(numbered)
        || matches!(part, "half" | "bfloat" | "float" | "double")
}

fn row(stem: &str) -> Option<(Lowering, &'static str)> {
    use Lowering::*;
    use Opcode as O;
    if let Some(intrinsic) = stem.strip_prefix("amdgcn.").and_then(Intrinsic::from_name) {
        return Some((Target(intrinsic), signature::of_target_intrinsic(intrinsic)?));
    }
    if let Some((buffer, signature)) = stem.strip_prefix("amdgcn.").and_then(buffer::row) {
        return Some((Buffer(buffer), signature));
    }
    if let Some(opcode) = stem.strip_prefix("amdgcn.").and_then(legacy::atomic_opcode) {
        return Some((LegacyAtomic(opcode), "t:pt*"));
    }
    if let Some(stem) = stem.strip_prefix(CONSTRAINED) {
        return constrained_row(stem);
    }
    Some(match stem {
        "amdgcn.fdiv.fast" => (FastDivide, "s:ss"),
        "debugtrap" => (Target(Intrinsic::DebugTrap), ":"),
        "read_register" | "read_volatile_register" => (ReadRegister, "x:x"),
        "amdgcn.make.buffer.rsrc" => (MakeResource, "x:pnmw"),
        "smin" => (Direct(O::SMin), "i:ii"),
        "smax" => (Direct(O::SMax), "i:ii"),
        "umin" => (Direct(O::UMin), "i:ii"),
        "umax" => (Direct(O::UMax), "i:ii"),
        "fshl" => (Direct(O::FShl), "i:iii"),
        "fshr" | "amdgcn.alignbit" => (Direct(O::FShr), "i:iii"),
        "ctpop" => (Direct(O::Ctpop), "i:i"),
        "bswap" => (Direct(O::BSwap), "i:i"),
        "bitreverse" => (Direct(O::BitReverse), "i:i"),
        "abs" => (Edge(O::Abs), "i:iB"),
        "ctlz" => (Edge(O::Ctlz), "i:iB"),
        "cttz" => (Edge(O::Cttz), "i:iB"),
        "uadd.sat" => (Direct(O::UAddSat), "i:ii"),
        "sadd.sat" => (Direct(O::SAddSat), "i:ii"),
        "usub.sat" => (Direct(O::USubSat), "i:ii"),
        "ssub.sat" => (Direct(O::SSubSat), "i:ii"),
        "ushl.sat" => (SaturatingShift { signed: false }, "i:ii"),
        "sshl.sat" => (SaturatingShift { signed: true }, "i:ii"),
        "uadd.with.overflow" => (Direct(O::UAddO), "ic:ii"),
        "sadd.with.overflow" => (Direct(O::SAddO), "ic:ii"),
        "usub.with.overflow" => (Direct(O::USubO), "ic:ii"),
        "ssub.with.overflow" => (Direct(O::SSubO), "ic:ii"),
        "umul.with.overflow" => (Direct(O::UMulO), "ic:ii"),
        "smul.with.overflow" => (Direct(O::SMulO), "ic:ii"),
        "scmp" => (Order(Predicate::Slt), "j:ii"),
        "ucmp" => (Order(Predicate::Ult), "j:ii"),
        "ptrmask" => (Direct(O::PtrMask), "t:tj"),
        "amdgcn.addrspacecast.nonnull" => (Cast(super::Cast::AddrSpace), "p:p"),

        "fma" => (Float(O::Fma), "f:fff"),
        "fmuladd" => (Float(O::FMulAdd), "f:fff"),
        "fabs" => (Float(O::FAbs), "f:f"),
        "copysign" => (Float(O::FCopySign), "f:ff"),
        "canonicalize" => (Float(O::FCanonicalize), "f:f"),
        "minnum" => (Float(O::FMinNum), "f:ff"),
        "maxnum" => (Float(O::FMaxNum), "f:ff"),
        "minimum" => (Float(O::FMinimum), "f:ff"),
        "maximum" => (Float(O::FMaximum), "f:ff"),
        "minimumnum" => (Float(O::FMinimumNum), "f:ff"),
        "maximumnum" => (Float(O::FMaximumNum), "f:ff"),
        "floor" => (Float(O::FFloor), "f:f"),
        "ceil" => (Float(O::FCeil), "f:f"),
        "trunc" => (Float(O::FTrunc), "f:f"),
        "round" => (Float(O::FRound), "f:f"),
        "roundeven" | "rint" | "nearbyint" => (Float(O::FRoundEven), "f:f"),
        "lround" | "llround" => (RoundToInteger(O::FRound), "j:f"),
        "lrint" | "llrint" => (RoundToInteger(O::FRoundEven), "j:f"),
        "sqrt" => (Float(O::FSqrt), "f:f"),
        "exp" => (Float(O::FExp), "f:f"),
        "exp2" => (Float(O::FExp2), "f:f"),
        "exp10" => (Float(O::FExp10), "f:f"),
        "log" => (Float(O::FLog), "f:f"),
        "log2" => (Float(O::FLog2), "f:f"),
        "log10" => (Float(O::FLog10), "f:f"),
        "sin" => (Float(O::FSin), "f:f"),
        "cos" => (Float(O::FCos), "f:f"),
        "sincos" => (SinCos, "ff:f"),
        "pow" => (Float(O::FPow), "f:ff"),
        "powi" => (Float(O::FPowI), "f:fn"),
        "ldexp" | "amdgcn.ldexp" => (Float(O::FLdexp), "f:fj"),
        "frexp" => (Frexp, "fj:f"),
        "is.fpclass" => (FpClass, "c:fW"),
        "fptosi.sat" => (Cast(super::Cast::FloatToInt(O::FpToSiSat)), "j:f"),
        "fptoui.sat" => (Cast(super::Cast::FloatToInt(O::FpToUiSat)), "j:f"),
        "convert.from.fp16" => (FromHalfBits, "f:n"),
        "convert.to.fp16" => (ToHalfBits, "n:f"),

        "vector.reduce.add" => (Reduce(O::Add), "x:i"),
        "vector.reduce.mul" => (Reduce(O::Mul), "x:i"),
        "vector.reduce.and" => (Reduce(O::And), "x:i"),
        "vector.reduce.or" => (Reduce(O::Or), "x:i"),
        "vector.reduce.xor" => (Reduce(O::Xor), "x:i"),
        "vector.reduce.smin" => (Reduce(O::SMin), "x:i"),
        "vector.reduce.smax" => (Reduce(O::SMax), "x:i"),
        "vector.reduce.umin" => (Reduce(O::UMin), "x:i"),
        "vector.reduce.umax" => (Reduce(O::UMax), "x:i"),
        "vector.reduce.fadd" => (Reduce(O::FAdd), "f:fx"),
        "vector.reduce.fmul" => (Reduce(O::FMul), "f:fx"),
        "vector.reduce.fmin" => (Reduce(O::FMinNum), "x:f"),
        "vector.reduce.fmax" => (Reduce(O::FMaxNum), "x:f"),
        "vector.reduce.fminimum" => (Reduce(O::FMinimum), "x:f"),
        "vector.reduce.fmaximum" => (Reduce(O::FMaximum), "x:f"),
        "stepvector" => (StepVector, "i:"),
        "vector.reverse" => (Reverse, "t:t"),
        "vector.extract" => (Subvector, "x:tQ"),
        "vector.insert" => (Subvector, "t:txQ"),

        "memcpy" | "memcpy.inline" => (Block(O::MemCpy), ":ppnB"),
        "memmove" => (Block(O::MemMove), ":ppnB"),
        "memset" | "memset.inline" => (Block(O::MemSet), ":pynB"),
        "assume" => (Direct(O::Assume), ":b"),
        "trap" | "ubsantrap" => (Trap, ":*"),
        "readcyclecounter" => (Target(Intrinsic::CycleCounter), "q:"),
        "readsteadycounter" => (Target(Intrinsic::SteadyCounter), "q:"),

        "expect"
        | "expect.with.probability"
        | "ssa.copy"
        | "annotation"
        | "ptr.annotation"
        | "launder.invariant.group"
        | "strip.invariant.group" => (FirstArgument, "t:t*"),
        "is.constant" => (IsConstant, "b:x"),
        "objectsize" => (ObjectSize, "n:pB*"),
        "allow.runtime.check" | "allow.ubsan.check" => (True, "b:*"),
        "lifetime.start"
        | "lifetime.end"
        | "invariant.end"
        | "dbg.value"
        | "dbg.declare"
        | "dbg.assign"
        | "dbg.label"
        | "dbg.addr"
        | "donothing"
        | "amdgcn.unreachable"
        | "sideeffect"
        | "prefetch"
        | "var.annotation"
        | "fake.use"
        | "pseudoprobe"
        | "amdgcn.sched.group.barrier"
        | "amdgcn.iglp.opt"
        | "experimental.noalias.scope.decl" => (Nothing, ":*"),
        "invariant.start"
        | "experimental.convergence.entry"
        | "experimental.convergence.anchor"
        | "experimental.convergence.loop" => (Nothing, "x:*"),
        _ => return None,
    })
}

fn constrained_row(stem: &str) -> Option<(Lowering, &'static str)> {
    use Lowering::{Cast as Convert, Float};
    Some(match stem {
        "fadd" => (Float(Opcode::FAdd), "f:ff"),
        "fsub" => (Float(Opcode::FSub), "f:ff"),
        "fmul" => (Float(Opcode::FMul), "f:ff"),
        "fdiv" => (Float(Opcode::FDiv), "f:ff"),
        "frem" => (Float(Opcode::FRem), "f:ff"),
        "fpext" => (Convert(Cast::FpExt), "x:f"),
        "fptrunc" => (Convert(Cast::FpTrunc), "x:f"),
        "fptosi" => (Convert(Cast::FloatToInt(Opcode::FpToSi)), "j:f"),
        "fptoui" => (Convert(Cast::FloatToInt(Opcode::FpToUi)), "j:f"),
        "sitofp" => (Convert(Cast::IntToFloat(Opcode::SiToFp)), "x:i"),
        "uitofp" => (Convert(Cast::IntToFloat(Opcode::UiToFp)), "x:i"),
        _ if stem.contains('.') => return None,
        _ => {
            return row(stem)
                .filter(|(it, _)| matches!(it, Float(_) | Lowering::RoundToInteger(_)));
        }
    })
}

impl Body<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, builtin: Builtin, call: &Call) -> Result<Value> {
        let types = call.arguments.iter().map(|argument| argument.ty).chain([call.result]);
        let classes = types.map(|ty| self.unit.types[ty].class);
        let known = builtin.0.filter(|&(lowering, signature)| {
            classes.clone().all(|class| match (class, lowering) {
                (Class::Float(Float::Extended(_)), _) => false,
                (_, Lowering::MakeResource) => self.is_resource(call.result),
                // The hardware's 16-bit arithmetic is on half floats.
                (Class::Float(Float::Brain), Lowering::Target(_)) => {
                    signature.starts_with(['t', 'x']) || signature.contains('z')
                }
                _ => true,
            })
        });
        let Some((lowering, signature)) = known else {
            return self.unsupported(name, call.result, &call.arguments, call.effects.flags());
        };
        if !self.has_signature(call, signature) {
            return self.malformed(format!("the arguments or the result do not suit @{name}"));
        }
        let result = self.lower(lowering, call)?;
        self.expect_type(result, call.result)?;
        Ok(result)
    }

    fn lower(&mut self, lowering: Lowering, call: &Call) -> Result<Value> {
        let (arguments, ty, flags) = (&call.arguments[..], call.result, call.flags);
        match lowering {
            Lowering::Target(intrinsic) => {
                let mut sources: Operands = smallvec![intrinsic.into()];
                for &argument in arguments {
                    sources.push(self.reg(argument)?.into());
                }
                self.op_giving(Opcode::Intrinsic, flags, ty, &sources)
            }
            Lowering::Buffer(buffer) => self.buffer_access(buffer, call),
            Lowering::MakeResource => self.make_resource(call),
            Lowering::LegacyAtomic(opcode) => self.legacy_atomic(opcode, call),
            Lowering::ReadRegister => self.read_register(call),
            Lowering::FastDivide => {
                self.float_op(Opcode::FDiv, flags | Flags::ULP_1 | Flags::ULP_2_5, arguments)
            }
            Lowering::Direct(opcode) => self.direct(opcode, Flags::NONE, ty, arguments),
            Lowering::Edge(opcode) => {
                let poison = flag_if(self.immediate(arguments[1])? != 0, Flags::EDGE_POISON);
                self.direct(opcode, poison, ty, &arguments[..1])
            }
            Lowering::Float(opcode) => self.float_op(opcode, flags, arguments),
            Lowering::Cast(cast) => self.cast(cast, Flags::NONE, arguments[0], ty),
            Lowering::RoundToInteger(opcode) => {
                let rounded = self.float_op(opcode, Flags::NONE, arguments)?;
                self.cast(Cast::FloatToInt(Opcode::FpToSi), Flags::NONE, rounded, ty)
            }
            Lowering::Frexp => self.frexp(arguments[0], ty),
            Lowering::SinCos => {
                let sine = self.float_op(Opcode::FSin, flags, arguments)?;
                let cosine = self.float_op(Opcode::FCos, flags, arguments)?;
                Ok(self.value_of(ty, &[self.reg(sine)?, self.reg(cosine)?]))
            }
            Lowering::FpClass => {
                let classes = Operand::Imm(self.immediate(arguments[1])? as i64 & 0x3ff);
                let value = self.widened(arguments[0])?;
                self.op_giving(Opcode::IsFpClass, Flags::NONE, ty, &[value.into(), classes])
            }
            Lowering::FromHalfBits => {
                let half = self.cast(Cast::Bitcast, Flags::NONE, arguments[0], TypeId::HALF)?;
                self.cast(Cast::FpExt, Flags::NONE, half, ty)
            }
            Lowering::ToHalfBits => {
                let half = self.cast(Cast::FpTrunc, Flags::NONE, arguments[0], TypeId::HALF)?;
                self.cast(Cast::Bitcast, Flags::NONE, half, ty)
            }
            Lowering::Order(less) => self.three_way(less, arguments, ty),
            Lowering::SaturatingShift { signed } => self.saturating_shift(signed, arguments),
            Lowering::Reduce(opcode) => self.reduce(opcode, flags, arguments),
            Lowering::StepVector => {
                let vector = self.leaf_types(ty)?[0].0;
                let steps: Regs = (0..vector.lanes())
                    .map(|lane| self.integer(vector.element(), lane.into()))
                    .collect();
                Ok(Value::single(ty, self.build_vector(&steps)))
            }
            Lowering::Reverse => {
                let mut elements = self.elements(self.reg(arguments[0])?);
                elements.reverse();
                Ok(Value::single(ty, self.build_vector(&elements)))
            }
            Lowering::Subvector => self.subvector(arguments, ty),
            Lowering::Block(opcode) => {
                let volatile = self.immediate(arguments[3])? != 0;
                let access = Access { volatile, align: call.aligns[0], ..Access::default() };
                self.block_op(opcode, &arguments[..3], access, call.aligns[1].unwrap_or(1))?;
                Ok(Value::VOID)
            }
            Lowering::Trap => self.direct(Opcode::Trap, Flags::NONE, ty, &[]),
            Lowering::FirstArgument => Ok(arguments[0]),
            Lowering::IsConstant => {
                let known = self
                    .regs(arguments[0])
                    .iter()
                    .all(|&reg| self.out.function.const_bits(reg).is_some());
                self.number(ty, known.into())
            }
            // Each answer means that the size is unknown.
            Lowering::ObjectSize => self.number(ty, self.immediate(arguments[1])? as i64 - 1),
            Lowering::True => self.number(ty, 1),
            Lowering::Nothing => self.constant(Constant { ty, kind: ConstantKind::Undef }),
        }
    }

    /// The value of an argument that the signature says is a constant.
    fn immediate(&self, argument: Value) -> Result<u64> {
        Ok(self.out.function.const_bits(self.reg(argument)?).unwrap_or(0))
    }

    fn number(&mut self, ty: TypeId, number: i64) -> Result<Value> {
        Ok(Value::single(ty, self.integer(self.leaf_types(ty)?[0].0, number)))
    }

    fn direct(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        ty: TypeId,
        arguments: &[Value],
    ) -> Result<Value> {
        let element = || self.leaf_types(arguments[0].ty).map(|leaves| leaves[0].0.element());
        if opcode == Opcode::BSwap && element()?.bits() % 16 != 0 {
            return self.malformed("bswap needs an even number of bytes");
        }
        if opcode == Opcode::PtrMask {
            let (pointer, mask) = (element()?, self.out.ty(self.reg(arguments[1])?).element());
            if !pointer.is_pointer() {
                return self.wrong_type(arguments[0], "a pointer");
            } else if pointer.bits() != mask.bits() {
                return self.unsupported("llvm.ptrmask on part of a pointer", ty, arguments, flags);
            }
        }
        self.op_giving(opcode, flags, ty, &self.operands(arguments))
    }

    fn frexp(&mut self, value: Value, ty: TypeId) -> Result<Value> {
        let (source, exponent) = (self.widened(value)?, self.leaf_types(ty)?[1].0);
        let [mantissa, exponent] =
            [self.out.ty(source), exponent].map(|ty| self.out.function.new_reg(ty));
        self.out.inst(Opcode::FFrexp, &[mantissa.into(), exponent.into()], &[source.into()]);
        let mantissa = self.narrowed(value.ty, mantissa);
        Ok(self.value_of(ty, &[self.reg(mantissa)?, exponent]))
    }

    fn three_way(&mut self, less: Predicate, arguments: &[Value], ty: TypeId) -> Result<Value> {
        let (a, b, result) =
            (self.reg(arguments[0])?, self.reg(arguments[1])?, self.leaf_types(ty)?[0].0);
        let (below, above) = (self.out.compare(less, a, b), self.out.compare(less, b, a));
        let (minus_one, above) =
            (self.integer(result, -1), self.out.cast(Opcode::ZExt, result, above));
        Ok(Value::single(ty, self.out.select(below, minus_one, above)))
    }

    /// The shift overflowed if shifting back gives another number.
    fn saturating_shift(&mut self, signed: bool, arguments: &[Value]) -> Result<Value> {
        let (value, amount) = (self.reg(arguments[0])?, self.reg(arguments[1])?);
        let ty: Type = self.out.ty(value);
        let shifted = self.out.binary(Opcode::Shl, value, amount);
        let back =
            self.out.binary(if signed { Opcode::AShr } else { Opcode::LShr }, shifted, amount);
        let mut limit = self.integer(ty, -1);
        if signed {
            let (one, top) =
                (self.integer(ty, 1), self.integer(ty, i64::from(ty.element().bits()) - 1));
            let largest = self.out.binary(Opcode::LShr, limit, one);
            let sign = self.out.binary(Opcode::AShr, value, top);
            limit = self.out.binary(Opcode::Xor, largest, sign);
        }
        let exact = self.out.compare(Predicate::Eq, back, value);
        Ok(Value::single(arguments[0].ty, self.out.select(exact, shifted, limit)))
    }

    /// Combines the elements in order, after the start value if there is one.
    fn reduce(&mut self, opcode: Opcode, flags: Flags, arguments: &[Value]) -> Result<Value> {
        let (start, vector) = arguments.split_at(arguments.len() - 1);
        let (vector, element, _) = self.vector(vector[0])?;
        let elements = self.elements(vector).into_iter().map(|reg| Value::single(element, reg));
        let mut terms = start.iter().copied().chain(elements);
        let first = terms.next().expect("a vector has an element");
        self.expect_type(first, element)?;
        terms.try_fold(first, |total, term| match self.class(term) {
            Class::Int => self.integer_binary(opcode, Flags::NONE, total, term),
            _ => self.float_op(opcode, flags, &[total, term]),
        })
    }

    /// `vector.extract`, or `vector.insert` if there are three arguments.
    fn subvector(&mut self, arguments: &[Value], ty: TypeId) -> Result<Value> {
        let inserted = arguments.get(2).map(|_| arguments[1]);
        let (whole, element, lanes) = self.vector(arguments[0])?;
        let part = inserted.unwrap_or(Value::empty(ty));
        let (_, part_element, part_lanes) = self.vector(part)?;
        let start = self.immediate(arguments[arguments.len() - 1])?;
        if part_element != element || start.saturating_add(part_lanes.into()) > u64::from(lanes) {
            return self.malformed("the part does not lie within the vector");
        }
        let range = start as usize..start as usize + part_lanes as usize;
        let mut elements = self.elements(whole);
        let Some(inserted) = inserted else {
            return Ok(Value::single(ty, self.build_vector(&elements[range])));
        };
        elements[range].copy_from_slice(&self.elements(self.reg(inserted)?));
        Ok(Value::single(ty, self.build_vector(&elements)))
    }
}

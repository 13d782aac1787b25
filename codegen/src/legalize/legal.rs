//! What the selector accepts: the rule of the `Legalized` stage.

use super::{S1, S16, S32, S64};
use crate::shared::overlap::is_unchanging;
use crate::shared::widths::has_access;
use wavelift_amdgpu::isa::Op;
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{
    AddressSpace, BufferOperands, Cfg, Error, Flags, Function, Inst, Intrinsic, MemAccess, Opcode,
    Predicate, Type,
};

/// Names the first thing in a function that breaks the rule.
pub(crate) fn verify(function: &Function, target: &Target) -> Result<(), Error> {
    let fail = |what: &str| Err(Error::new(function.loc, format!("{what} is not legal")));
    let cfg = Cfg::new(function);
    if !function.layout.iter().all(|&block| cfg.is_reachable(block)) {
        return fail("an unreachable block");
    }
    let parts = function.params.iter().flat_map(|param| &param.parts);
    let mut passed = parts.map(|&(reg, _)| function.ty(reg)).chain(function.returns.clone());
    if passed.any(|ty| ty != S32) {
        return fail("a parameter or result other than s32");
    }
    let Some(inst) = function.all_insts().find(|&inst| !is_legal(function, inst, target)) else {
        return Ok(());
    };
    let regs = function.def_regs(inst).chain(function.source_regs(inst));
    let types: Vec<Type> = regs.map(|reg| function.ty(reg)).collect();
    let name = function.intrinsic(inst).map_or(function.opcode(inst).name(), Intrinsic::name);
    Err(Error::new(function[inst].loc, format!("{name} on {types:?} is not legal")))
}

/// Whether the selector takes a well-formed generic instruction as it stands.
pub(crate) fn is_legal(function: &Function, inst: Inst, target: &Target) -> bool {
    use Opcode::*;
    let result = || function.ty(function.result(inst));
    let source = |index| function.ty(function.source(inst, index));
    let defs_are_dwords = || function.def_regs(inst).all(|reg| function.ty(reg) == S32);
    let dwords_from = |first: usize| {
        let regs = function.sources(inst)[first..].iter().filter_map(|operand| operand.reg());
        regs.map(|reg| function.ty(reg)).all(|ty| ty == S32)
    };
    match function.opcode(inst) {
        Phi | Freeze | And | Or | Xor => is_plain(result()),
        Copy => is_plain(result()) && source(0) == result(),
        Select => is_plain(result()) && source(0) == S1,
        Add | Sub | Mul | Ctpop => is_integer(result()),
        Shl | LShr | AShr => is_integer(result()) && source(1) == S32,
        UMulH | SMulH | FShr | SMin | SMax | UMin | UMax | Abs | FindFirstHigh | FindFirstLow
        | BSwap | BitReverse | UAddSat | SAddSat | USubSat | SSubSat | UAddO | USubO | UAddE
        | USubE | SExtInReg | FrameIndex | DynStackAlloc => result() == S32,
        ICmp => is_integer(source(1)),
        Trunc => matches!((source(0), result()), (S64, S32) | (S32, S16)),
        ZExt | SExt => matches!((source(0), result()), (S1, S32) | (S32, S64)),
        AnyExt => matches!((source(0), result()), (S16, S32) | (S32, S64)),
        GlobalValue => result() == S64,
        Merge => is_tuple(result()) && dwords_from(0),
        Unmerge => is_tuple(source(0)) && defs_are_dwords(),

        FMinimum | FMaximum => has_strict_extrema(source(0), target),
        FAdd | FSub | FMul | Fma | FNeg | FAbs | FCopySign | FCanonicalize | FMinNum | FMaxNum
        | FFloor | FCeil | FTrunc | FRoundEven => is_float(result()),
        FLdexp => is_float(result()) && source(1) == S32,
        FCmp => {
            is_float(source(1))
                && !matches!(function.predicate(inst), Some(Predicate::FFalse | Predicate::FTrue))
        }
        IsFpClass => is_float(source(0)),
        FpExt => matches!((source(0), result()), (S16, S32) | (S32, S64)),
        FpTrunc => matches!((source(0), result()), (S64, S32) | (S32, S16)),
        FpToSi | FpToUi => is_integer(source(0)) && result() == S32,
        SiToFp | UiToFp => source(0) == S32 && is_integer(result()),

        Load | SExtLoad => is_legal_access(function, inst, result(), source(0), target),
        Store => is_legal_access(function, inst, source(0), source(1), target),
        opcode if opcode.is_atomic() => function.access(inst).is_some_and(|access| {
            address_type(access.space) == Some(source(0))
                && is_integer(result())
                && access.bytes == result().bytes()
                && has_atomic(opcode, function[inst].flags, access, target)
        }),
        LoadToLds => source(0) == S64 && source(1) == S32,
        BufferLoadToLds => dwords_from(0),
        BufferLoadFormat | BufferStoreFormat | ImageLoad | ImageStore | ImageAtomic => true,
        opcode if opcode.is_buffer_access() => is_legal_buffer_access(function, inst, target),

        Opcode::Intrinsic => is_legal_intrinsic(function, inst, target),
        Call => {
            function.sources(inst)[0].reg().is_none_or(|callee| function.ty(callee) == S64)
                && defs_are_dwords()
                && dwords_from(2)
        }
        InlineAsm => {
            let regs = function.def_regs(inst).chain(function.source_regs(inst));
            regs.map(|reg| function.ty(reg)).all(|ty| ty == S32 || is_tuple(ty))
        }
        Return => dwords_from(0),
        Fence | Trap | Br | BrCond | Unreachable => true,
        _ => false,
    }
}

/// The types that any instruction may move about.
pub(super) fn is_plain(ty: Type) -> bool {
    matches!(ty, S1 | S32 | S64)
}

fn is_integer(ty: Type) -> bool {
    matches!(ty, S32 | S64)
}

fn is_float(ty: Type) -> bool {
    matches!(ty, S16 | S32 | S64)
}

fn is_tuple(ty: Type) -> bool {
    ty == S64 || (ty.element() == S32 && (3..=32).contains(&ty.lanes()))
}

/// The type of addresses in a space that instructions can reach.
pub(super) fn address_type(space: AddressSpace) -> Option<Type> {
    match space {
        AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT => Some(S64),
        AddressSpace::LOCAL | AddressSpace::PRIVATE => Some(S32),
        _ => None,
    }
}

fn is_legal_access(
    function: &Function,
    inst: Inst,
    value: Type,
    address: Type,
    target: &Target,
) -> bool {
    let Some(access) = function.access(inst) else { return false };
    let opcode = function.opcode(inst);
    let filled = match access.bytes {
        1 | 2 => value == S32,
        bytes => {
            opcode != Opcode::SExtLoad
                && bytes == value.bytes()
                && (value == S32 || is_tuple(value))
        }
    };
    let scalar_only =
        opcode == Opcode::Load && is_unchanging(access) && matches!(access.bytes, 32 | 64);
    address_type(access.space) == Some(address)
        && filled
        && (scalar_only || has_access(access, target))
}

fn is_legal_buffer_access(function: &Function, inst: Inst, target: &Target) -> bool {
    let Some((operands, access)) = BufferOperands::of(function, inst).zip(function.access(inst))
    else {
        return false;
    };
    let mut values = function.def_regs(inst).chain(operands.data);
    has_access(access, target)
        && (!function.opcode(inst).is_buffer_atomic() || matches!(access.bytes, 4 | 8))
        && values.all(|reg| function.ty(reg) == Type::of_dwords(access.bytes.div_ceil(4)))
}

/// Whether one instruction performs this atomic operation.
pub(super) fn has_atomic(
    opcode: Opcode,
    flags: Flags,
    access: &MemAccess,
    target: &Target,
) -> bool {
    use Opcode::*;
    let in_lds = access.space == AddressSpace::LOCAL;
    let exists = match opcode {
        AtomicCmpXchg | AtomicXchg | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr | AtomicXor
        | AtomicMax | AtomicMin | AtomicUMax | AtomicUMin | AtomicIncWrap | AtomicDecWrap => true,
        AtomicFAdd | AtomicFMin | AtomicFMax => {
            float_atomic_needs(opcode, flags, access).is_none_or(|feature| target.has(feature))
                && (opcode == AtomicFAdd || !flags.contains(Flags::PAIR))
        }
        _ => false,
    };
    let shared = in_lds || matches!(access.space, AddressSpace::FLAT | AddressSpace::GLOBAL);
    exists && shared && matches!(access.bytes, 4 | 8) && access.align >= access.bytes
}

/// The feature that brings a float atomic instruction, unless every GPU has it.
fn float_atomic_needs(opcode: Opcode, flags: Flags, access: &MemAccess) -> Option<Feature> {
    let (is_sum, is_global) = (opcode == Opcode::AtomicFAdd, access.space == AddressSpace::GLOBAL);
    Some(match (access.space, access.bytes) {
        _ if flags.contains(Flags::PAIR) && is_global && !flags.contains(Flags::BFLOAT) => {
            Feature::AtomicAddHalves
        }
        _ if flags.contains(Flags::PAIR) => Feature::AtomicPacked16,
        (AddressSpace::LOCAL, bytes) if bytes == 4 || !is_sum => return None,
        (_, 8) if is_sum => Feature::AtomicF64,
        (_, 8) => Feature::AtomicMinMaxF64,
        _ if !is_sum => Feature::AtomicMinMaxF32,
        _ if is_global => Feature::AtomicAddF32,
        _ => Feature::FlatAtomicAddF32,
    })
}

/// Whether an instruction computes `minimum` and `maximum` of this type.
pub(super) fn has_strict_extrema(ty: Type, target: &Target) -> bool {
    match ty {
        S32 => target.has(Feature::Minimum3),
        S16 | S64 => Op::V_MINIMUM_F64.exists(target),
        _ => false,
    }
}

fn is_legal_intrinsic(function: &Function, inst: Inst, target: &Target) -> bool {
    use Intrinsic::*;
    let mask = Type::scalar(target.wave_size());
    let result = || function.def_regs(inst).next().map(|reg| function.ty(reg));
    let argument = || function.source_regs(inst).next().map(|reg| function.ty(reg));
    let mut types =
        function.def_regs(inst).chain(function.source_regs(inst)).map(|reg| function.ty(reg));
    let takes_tuples = function.intrinsic(inst).is_some_and(Intrinsic::takes_tuples);
    types.all(|ty| is_plain(ty) || if takes_tuples { is_tuple(ty) } else { ty == S16 })
        && match function.intrinsic(inst) {
            Some(intrinsic) if super::reduce::combiner(intrinsic).is_some() => false,
            None
            | Some(
                IsShared | IsPrivate | WavefrontSize | Dead | RsqClamp | CycleCounter
                | SteadyCounter | WaveShuffle | TruncateRounding | StackSave | StackRestore,
            ) => false,
            Some(Ballot | FCmp) => result() == Some(mask),
            Some(ICmp) => result() == Some(mask) && argument().is_some_and(is_integer),
            Some(InverseBallot) => argument() == Some(mask),
            Some(it) if it == FrexpExp || super::intrinsic::moves_across_lanes(it) => {
                result() == Some(S32)
            }
            Some(_) => true,
        }
}

//! What integer and pointer opcodes compute on one element.

use super::cell::GARBAGE;
use super::memory;
use crate::integer::{Form, Int, OPERATIONS, Operation};
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{Flags, Function, Inst};

/// From an element of each register source to an element of each result. `None` is poison.
pub(super) type Meaning = Box<dyn Fn(&[Int]) -> Option<[u128; 2]>>;

pub(super) fn single(meaning: impl Fn(&[Int]) -> Option<u128> + 'static) -> Option<Meaning> {
    Some(Box::new(move |x| Some([meaning(x)?, 0])))
}

/// The name in [`OPERATIONS`].
pub(super) fn name_of(opcode: Opcode) -> Option<&'static str> {
    Some(match opcode {
        Add | AtomicAdd => "add",
        Sub | AtomicSub => "sub",
        Mul => "mul",
        UDiv => "udiv",
        SDiv => "sdiv",
        URem => "urem",
        SRem => "srem",
        And | AtomicAnd => "and",
        Or | AtomicOr => "or",
        Xor | AtomicXor => "xor",
        Shl => "shl",
        LShr => "lshr",
        AShr => "ashr",
        FShl => "fshl",
        FShr => "fshr",
        SMin | AtomicMin => "smin",
        SMax | AtomicMax => "smax",
        UMin | AtomicUMin => "umin",
        UMax | AtomicUMax => "umax",
        Abs => "abs",
        Ctpop => "ctpop",
        Ctlz => "ctlz",
        Cttz => "cttz",
        BSwap => "bswap",
        BitReverse => "bitreverse",
        UAddSat => "uadd.sat",
        SAddSat => "sadd.sat",
        USubSat | AtomicSubSat => "usub.sat",
        SSubSat => "ssub.sat",
        _ => return None,
    })
}

/// An operation of the table, which is poison if a promise of its flags is broken.
fn with_promises(name: &'static str, flags: Flags) -> Option<Meaning> {
    let promised = |row: &&Operation| match row.name.split_once(' ') {
        Some((plain, flag)) => plain == name && flags.spellings().any(|it| it == flag),
        None => {
            row.name == name
                && row.form == Form::Flagged(true)
                && flags.contains(Flags::EDGE_POISON)
        }
    };
    let promises: Vec<&Operation> = OPERATIONS.iter().filter(promised).collect();
    let operation = Operation::named(name);
    single(move |x| {
        promises.iter().try_for_each(|promise| promise.apply(x).map(drop))?;
        Some(operation.apply(x)?.u)
    })
}

pub(super) fn meaning(function: &Function, inst: Inst) -> Option<Meaning> {
    let (opcode, flags) = (function.opcode(inst), function[inst].flags);
    let with_overflow = |plain, overflows| -> Option<Meaning> {
        let operations = [plain, overflows].map(Operation::named);
        Some(Box::new(move |x| Some([operations[0].apply(x)?.u, operations[1].apply(x)?.u])))
    };
    match opcode {
        Trunc | PtrToInt | IntToPtr => single(|x| Some(x[0].u)),
        ZExt => single(move |x| (x[0].s() >= 0 || !flags.contains(Flags::NNEG)).then_some(x[0].u)),
        SExt => single(|x| Some(x[0].s() as u128)),
        AnyExt => single(|x| Some(x[0].u | GARBAGE.unbounded_shl(x[0].bits))),
        SExtInReg => {
            let bits = function.sources(inst)[1].imm()? as u32;
            single(move |x| Some(Int::new(bits, x[0].u).s() as u128))
        }
        PtrAdd => single(|x| Some(x[0].u.wrapping_add_signed(x[1].s()))),
        PtrMask => single(|x| Some(x[0].u & x[1].s() as u128)),
        AddrSpaceCast => {
            let from = function.ty(function.source(inst, 0)).address_space()?;
            let to = function.ty(function.result(inst)).address_space()?;
            single(move |x| Some(memory::pointer(to, memory::flat(from, x[0].u))))
        }
        UMulH => single(|x| Some(x[0].u.checked_mul(x[1].u)? >> x[0].bits.min(64))),
        SMulH => single(|x| Some((x[0].s().checked_mul(x[1].s())? >> x[0].bits.min(64)) as u128)),
        FindFirstHigh => {
            single(|x| Some(x[0].u.checked_ilog2().map_or(!0, |top| (x[0].bits - 1 - top).into())))
        }
        FindFirstLow => {
            single(|x| Some(if x[0].u == 0 { !0 } else { x[0].u.trailing_zeros().into() }))
        }
        UAddO => with_overflow("add", "uadd"),
        SAddO => with_overflow("add", "sadd"),
        USubO => with_overflow("sub", "usub"),
        SSubO => with_overflow("sub", "ssub"),
        UMulO => with_overflow("mul", "umul"),
        SMulO => with_overflow("mul", "smul"),
        UAddE | USubE => Some(Box::new(move |x| {
            let rest = x[1].u + x[2].u;
            let exact = if opcode == UAddE { x[0].u + rest } else { x[0].u.wrapping_sub(rest) };
            Some([exact, exact >> x[0].bits])
        })),
        ICmp => {
            let compare = Operation::named(&format!("icmp {}", function.predicate(inst)?.name()));
            let same_sign = flags.contains(Flags::SAME_SIGN);
            single(move |x| {
                (!same_sign || (x[0].s() < 0) == (x[1].s() < 0)).then_some(compare.apply(x)?.u)
            })
        }
        Shl | LShr | AShr => {
            let shift = with_promises(name_of(opcode)?, flags)?;
            Some(Box::new(move |x| shift(&[x[0], Int { bits: x[0].bits, u: x[1].u }])))
        }
        _ => with_promises(name_of(opcode)?, flags),
    }
}

/// What an atomic operation leaves in memory. It takes the old value, then its other sources.
pub(super) fn update(opcode: Opcode) -> Option<Meaning> {
    match opcode {
        AtomicXchg => single(|x| Some(x[1].u)),
        AtomicCmpXchg => single(|x| Some(if x[0] == x[1] { x[2].u } else { x[0].u })),
        AtomicNand => single(|x| Some(!(x[0].u & x[1].u))),
        AtomicIncWrap => single(|x| Some(if x[0].u >= x[1].u { 0 } else { x[0].u + 1 })),
        AtomicDecWrap => single(|x| Some(x[0].u.wrapping_sub(1).min(x[1].u))),
        AtomicSubCond => single(|x| x[0].u.checked_sub(x[1].u).or(Some(x[0].u))),
        _ => with_promises(name_of(opcode)?, Flags::NONE),
    }
}

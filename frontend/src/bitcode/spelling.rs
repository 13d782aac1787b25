//! What the numbers of LLVM's enumerations mean, and how text spells them and strings.

use super::stream::Fields;
use crate::translate::{Cast, GepFlags};
use crate::{Result, malformed};
use std::borrow::Cow;
use std::fmt::Write;
use wavelift_mir::{Flags, Opcode, Ordering, Predicate};

/// A string as it stands between quotes.
pub(super) fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text
}

/// A string that is not UTF-8 keeps its escapes, as it does when it is read from text.
#[inline]
pub(super) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| escaped(bytes).into(), Cow::Borrowed)
}

/// From the logarithm plus one. Zero states none, and a smaller alignment promises less.
#[inline]
pub(super) fn alignment(field: u64) -> Option<u32> {
    field.checked_sub(1).map(|log| 1 << log.min(31))
}

/// The flags that a field's bits stand for, from the lowest up.
#[inline]
pub(super) fn flags(bits: u64, meanings: &[Flags]) -> Flags {
    if bits == 0 {
        return Flags::NONE;
    }
    let set = meanings.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
    set.fold(Flags::NONE, |all, (_, &flag)| all | flag)
}

pub(super) fn gep_flags(bits: u64) -> GepFlags {
    let [in_bounds, no_signed_wrap, no_unsigned_wrap] = [1, 2, 4].map(|bit| bits & bit != 0);
    GepFlags { in_bounds, no_signed_wrap, no_unsigned_wrap }
}

#[rustfmt::skip]
pub(super) const FAST_MATH: &[Flags] = &[
    Flags::FAST, Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN, Flags::REASSOC,
];
const WRAPS: &[Flags] = &[Flags::NUW, Flags::NSW];

/// A keyword, its meaning, and its flags.
pub(super) type Row<T> = (&'static str, T, &'static [Flags]);

/// An operation on integers, and the one with the same number on floats.
pub(super) type Binary = (Row<Opcode>, Option<(&'static str, Opcode)>);

pub(super) static BINARY: [Binary; 13] = [
    (("add", Opcode::Add, WRAPS), Some(("fadd", Opcode::FAdd))),
    (("sub", Opcode::Sub, WRAPS), Some(("fsub", Opcode::FSub))),
    (("mul", Opcode::Mul, WRAPS), Some(("fmul", Opcode::FMul))),
    (("udiv", Opcode::UDiv, &[Flags::EXACT]), None),
    (("sdiv", Opcode::SDiv, &[Flags::EXACT]), Some(("fdiv", Opcode::FDiv))),
    (("urem", Opcode::URem, &[]), None),
    (("srem", Opcode::SRem, &[]), Some(("frem", Opcode::FRem))),
    (("shl", Opcode::Shl, WRAPS), None),
    (("lshr", Opcode::LShr, &[Flags::EXACT]), None),
    (("ashr", Opcode::AShr, &[Flags::EXACT]), None),
    (("and", Opcode::And, &[]), None),
    (("or", Opcode::Or, &[Flags::DISJOINT]), None),
    (("xor", Opcode::Xor, &[]), None),
];

pub(super) static CASTS: [Row<Cast>; 14] = [
    ("trunc", Cast::Trunc, WRAPS),
    ("zext", Cast::ZExt, &[Flags::NNEG]),
    ("sext", Cast::SExt, &[]),
    ("fptoui", Cast::FloatToInt(Opcode::FpToUi), &[]),
    ("fptosi", Cast::FloatToInt(Opcode::FpToSi), &[]),
    ("uitofp", Cast::IntToFloat(Opcode::UiToFp), &[Flags::NNEG]),
    ("sitofp", Cast::IntToFloat(Opcode::SiToFp), &[]),
    ("fptrunc", Cast::FpTrunc, FAST_MATH),
    ("fpext", Cast::FpExt, FAST_MATH),
    ("ptrtoint", Cast::PtrToInt, &[]),
    ("inttoptr", Cast::IntToPtr, &[]),
    ("bitcast", Cast::Bitcast, &[]),
    ("addrspacecast", Cast::AddrSpace, &[]),
    ("ptrtoaddr", Cast::PtrToInt, &[]),
];

#[rustfmt::skip]
pub(super) const ATOMIC_OPERATIONS: [(&str, Opcode); 21] = {
    use Opcode::*;
    [
        ("xchg", AtomicXchg), ("add", AtomicAdd), ("sub", AtomicSub), ("and", AtomicAnd), ("nand", AtomicNand),
        ("or", AtomicOr), ("xor", AtomicXor), ("max", AtomicMax), ("min", AtomicMin), ("umax", AtomicUMax),
        ("umin", AtomicUMin), ("fadd", AtomicFAdd), ("fsub", AtomicFSub), ("fmax", AtomicFMax),
        ("fmin", AtomicFMin), ("uinc_wrap", AtomicIncWrap), ("udec_wrap", AtomicDecWrap),
        ("usub_cond", AtomicSubCond), ("usub_sat", AtomicSubSat), ("fmaximum", AtomicFMaximum),
        ("fminimum", AtomicFMinimum),
    ]
};

/// The ordering of something atomic, and its keyword.
pub(super) fn ordering(fields: &mut Fields) -> Result<(&'static str, Ordering)> {
    Ok(match fields.take()? {
        1 => ("unordered", Ordering::Unordered),
        2 => ("monotonic", Ordering::Monotonic),
        3 => ("acquire", Ordering::Acquire),
        4 => ("release", Ordering::Release),
        5 => ("acq_rel", Ordering::AcqRel),
        6 => ("seq_cst", Ordering::SeqCst),
        number => return malformed(fields.loc, format!("there is no ordering {number}")),
    })
}

#[rustfmt::skip]
pub(super) fn predicate(fields: &mut Fields) -> Result<Predicate> {
    use Predicate::*;
    const FLOAT: [Predicate; 16] =
        [FFalse, FOeq, FOgt, FOge, FOlt, FOle, FOne, FOrd, FUno, FUeq, FUgt, FUge, FUlt, FUle, FUne, FTrue];
    const INTEGER: [Predicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
    match fields.take()? {
        number @ 0..16 => Ok(FLOAT[number as usize]),
        number @ 32..42 => Ok(INTEGER[number as usize - 32]),
        _ => malformed(fields.loc, "a comparison has an unknown predicate"),
    }
}

/// Empty for external linkage.
pub(super) fn linkage(number: u64) -> &'static str {
    match number {
        1 | 16 => "weak",
        2 => "appending",
        3 => "internal",
        4 | 18 => "linkonce",
        7 => "extern_weak",
        8 => "common",
        9 | 13 | 14 => "private",
        10 | 17 => "weak_odr",
        11 | 19 => "linkonce_odr",
        12 => "available_externally",
        _ => "",
    }
}

/// The calling conventions of kernels.
pub(super) const SPIR_KERNEL: u64 = 76;
pub(super) const AMDGPU_KERNEL: u64 = 91;

/// `None` for the default.
pub(super) fn calling_convention(number: u64) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match number {
        0 => return None,
        8 => "fastcc",
        9 => "coldcc",
        75 => "spir_func",
        SPIR_KERNEL => "spir_kernel",
        87 => "amdgpu_vs",
        88 => "amdgpu_gs",
        89 => "amdgpu_ps",
        90 => "amdgpu_cs",
        AMDGPU_KERNEL => "amdgpu_kernel",
        93 => "amdgpu_hs",
        95 => "amdgpu_ls",
        96 => "amdgpu_es",
        100 => "amdgpu_gfx",
        104 => "amdgpu_cs_chain",
        105 => "amdgpu_cs_chain_preserve",
        _ => return Some(format!("cc{number}").into()),
    }))
}

/// Appends the characters of a record as UTF-8, and says where they are.
#[inline]
pub(super) fn append_text(text: &mut Vec<u8>, fields: &[u64]) -> std::ops::Range<usize> {
    let start = text.len();
    text.extend(fields.iter().map(|&field| field as u8));
    if !text[start..].is_ascii() {
        let odd = text.split_off(start);
        text.extend(text_of(&odd).bytes());
    }
    start..text.len()
}

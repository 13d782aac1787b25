//! How the text of LLVM IR spells names, strings and the numbers of its enumerations.

use std::fmt::{self, Display, Write};

/// Appends to a string, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        _ = std::fmt::Write::write_fmt(&mut $out, format_args!($($format)*));
    }};
}
pub(super) use put;

pub(super) fn quoted(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_char('"')?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.write_char(byte.into())?,
                _ => write!(out, "\\{byte:02X}")?,
            }
        }
        out.write_char('"')
    })
}

pub(super) fn is_word(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|first| !first.is_ascii_digit())
        && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(byte))
}

/// A name without its sigil.
pub(super) fn name(bytes: &[u8]) -> String {
    if is_word(bytes) { String::from_utf8_lossy(bytes).into() } else { quoted(bytes).to_string() }
}

/// `, align N`, from the logarithm plus one. Zero states none.
pub(super) fn alignment(field: u64) -> impl Display {
    fmt::from_fn(move |out| match field {
        0 => Ok(()),
        _ => write!(out, ", align {}", 1u64 << (field - 1).min(32)),
    })
}

pub(super) fn address_space(space: u64) -> impl Display {
    fmt::from_fn(move |out| if space == 0 { Ok(()) } else { write!(out, " addrspace({space})") })
}

/// The words whose bits are set, each after a space. A bit with an empty word is ignored.
pub(super) fn flags(bits: u64, words: &'static [&'static str]) -> impl Display {
    fmt::from_fn(move |out| {
        let set =
            words.iter().enumerate().filter(|(bit, word)| bits >> bit & 1 != 0 && !word.is_empty());
        set.into_iter().try_for_each(|(_, word)| write!(out, " {word}"))
    })
}

pub(super) const FAST_MATH: &[&str] =
    &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];
pub(super) const WRAPS: &[&str] = &["nuw", "nsw"];
pub(super) const GEP_FLAGS: &[&str] = &["inbounds", "nusw", "nuw"];

/// A binary operation on integers, its flags, and its name on floats.
pub(super) const BINARY: [(&str, &[&str], &str); 13] = [
    ("add", WRAPS, "fadd"),
    ("sub", WRAPS, "fsub"),
    ("mul", WRAPS, "fmul"),
    ("udiv", &["exact"], "udiv"),
    ("sdiv", &["exact"], "fdiv"),
    ("urem", &[], "urem"),
    ("srem", &[], "frem"),
    ("shl", WRAPS, "shl"),
    ("lshr", &["exact"], "lshr"),
    ("ashr", &["exact"], "ashr"),
    ("and", &[], "and"),
    ("or", &["disjoint"], "or"),
    ("xor", &[], "xor"),
];

/// A cast and its flags.
pub(super) const CASTS: [(&str, &[&str]); 14] = [
    ("trunc", WRAPS),
    ("zext", &["nneg"]),
    ("sext", &[]),
    ("fptoui", &[]),
    ("fptosi", &[]),
    ("uitofp", &["nneg"]),
    ("sitofp", &[]),
    ("fptrunc", FAST_MATH),
    ("fpext", FAST_MATH),
    ("ptrtoint", &[]),
    ("inttoptr", &[]),
    ("bitcast", &[]),
    ("addrspacecast", &[]),
    ("ptrtoaddr", &[]),
];

#[rustfmt::skip]
pub(super) const ATOMIC_OPERATIONS: [&str; 21] = [
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax",
    "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
];

pub(super) const ORDERINGS: [&str; 7] =
    ["", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

/// The instruction and the predicate.
#[rustfmt::skip]
pub(super) fn comparison(number: u64) -> Option<(&'static str, &'static str)> {
    const FLOAT: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
    ];
    const INTEGER: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
    match number {
        0..16 => Some(("fcmp", FLOAT[number as usize])),
        32..42 => Some(("icmp", INTEGER[number as usize - 32])),
        _ => None,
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

/// After a space, unless it is the default.
pub(super) fn calling_convention(number: u64) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_str(match number {
            0 => "",
            8 => " fastcc",
            9 => " coldcc",
            75 => " spir_func",
            SPIR_KERNEL => " spir_kernel",
            87 => " amdgpu_vs",
            88 => " amdgpu_gs",
            89 => " amdgpu_ps",
            90 => " amdgpu_cs",
            AMDGPU_KERNEL => " amdgpu_kernel",
            93 => " amdgpu_hs",
            95 => " amdgpu_ls",
            96 => " amdgpu_es",
            100 => " amdgpu_gfx",
            104 => " amdgpu_cs_chain",
            105 => " amdgpu_cs_chain_preserve",
            _ => return write!(out, " cc {number}"),
        })
    })
}

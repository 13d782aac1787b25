//! The codes and assembly names of registers.

use std::fmt;

use wavelift_mir::PhysReg;

use crate::{Feature, Target};

pub(super) const VGPR_CODE: u32 = 256;
pub(super) const EXEC_CODE: u32 = 126;
const M0_CODE: u32 = 124;

pub(super) fn null_code(target: &Target) -> u32 {
    swap_null(M0_CODE + 1, target)
}

/// Pairs whose halves can also be named alone.
const PAIRS: [(u32, PhysReg, &str); 4] = [
    (102, PhysReg::FLAT_SCRATCH, "flat_scratch"),
    (104, PhysReg::XNACK_MASK, "xnack_mask"),
    (106, PhysReg::VCC, "vcc"),
    (EXEC_CODE, PhysReg::EXEC, "exec"),
];

const WHOLE: [(u32, PhysReg, &str); 11] = [
    (110, PhysReg::TTMP2, "ttmp2"),
    (115, PhysReg::TTMP7, "ttmp7"),
    (116, PhysReg::TTMP8, "ttmp8"),
    (117, PhysReg::TTMP9, "ttmp9"),
    (M0_CODE, PhysReg::M0, "m0"),
    (M0_CODE + 1, PhysReg::NULL, "null"),
    (235, PhysReg::SHARED_BASE, "src_shared_base"),
    (236, PhysReg::SHARED_LIMIT, "src_shared_limit"),
    (237, PhysReg::PRIVATE_BASE, "src_private_base"),
    (238, PhysReg::PRIVATE_LIMIT, "src_private_limit"),
    (253, PhysReg::SCC, "src_scc"),
];

/// A special register's code, name and suffix.
fn special(reg: PhysReg) -> Option<(u32, &'static str, &'static str)> {
    let half = PAIRS.iter().find_map(|&(code, pair, name)| {
        let parts = [(pair, 0, ""), (pair.part(0, 1), 0, "_lo"), (pair.part(1, 1), 1, "_hi")];
        parts.iter().find(|part| part.0 == reg).map(|&(_, at, suffix)| (code + at, name, suffix))
    });
    half.or_else(|| WHOLE.iter().find(|row| row.1 == reg).map(|&(code, _, name)| (code, name, "")))
}

/// The special register with this name. The prefix `src_` may be left out.
pub(super) fn special_named(name: &str) -> Option<PhysReg> {
    let half = PAIRS.iter().find_map(|&(_, pair, own)| match name.strip_prefix(own)? {
        "" => Some(pair),
        "_lo" => Some(pair.part(0, 1)),
        "_hi" => Some(pair.part(1, 1)),
        _ => None,
    });
    let is_named = |own: &str| own == name || own.strip_prefix("src_") == Some(name);
    half.or_else(|| WHOLE.iter().find(|row| is_named(row.2)).map(|row| row.1))
}

/// The 9-bit operand code of a register, if the target has it and it is aligned.
#[inline(always)]
pub(super) fn code(reg: PhysReg, target: &Target) -> Option<u32> {
    let is_usual =
        reg.is_vgpr() && reg.dwords() == 1 && u32::from(reg.index()) < target.addressable_vgprs();
    if is_usual { Some(VGPR_CODE + u32::from(reg.index())) } else { checked_code(reg, target) }
}

fn checked_code(reg: PhysReg, target: &Target) -> Option<u32> {
    let (first, dwords) = (u32::from(reg.index()), u32::from(reg.dwords()));
    if reg.is_vgpr() {
        let aligned =
            dwords == 1 || first.is_multiple_of(2) || !target.has(Feature::AlignedVgprTuples);
        (aligned && first + dwords <= target.addressable_vgprs()).then_some(VGPR_CODE + first)
    } else if reg.is_sgpr() {
        let aligned = first.is_multiple_of(dwords.next_power_of_two().min(4));
        (aligned && first + dwords <= target.addressable_sgprs()).then_some(first)
    } else {
        let (code, ..) = special(reg)?;
        let exists = code >= target.addressable_sgprs()
            && (reg != PhysReg::NULL || target.has(Feature::NullRegister));
        exists.then(|| swap_null(code, target))
    }
}

/// Between the codes of `WHOLE` and the target's, in either direction.
fn swap_null(code: u32, target: &Target) -> u32 {
    code ^ u32::from(code & !1 == M0_CODE && target.has(Feature::NullBeforeM0))
}

pub(super) fn from_code(code: u32, dwords: u8, target: &Target) -> Option<PhysReg> {
    if code >= VGPR_CODE {
        return Some(PhysReg::vgpr((code - VGPR_CODE) as u16, dwords));
    }
    if code < target.addressable_sgprs() {
        return Some(PhysReg::sgpr(code as u16, dwords));
    }
    let code = swap_null(code, target);
    let half =
        PAIRS.iter().find(|row| row.0 == code & !1).map(|row| row.1.part(code as u8 & 1, dwords));
    half.or_else(|| WHOLE.iter().find(|row| row.0 == code).map(|row| row.1))
}

/// A register as assembly names it.
pub fn register_name(reg: PhysReg) -> String {
    fmt::from_fn(|out| print(reg, out)).to_string()
}

pub(super) fn print(reg: PhysReg, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let file = match reg {
        _ if reg.is_sgpr() => 's',
        _ if reg.is_vgpr() => 'v',
        _ if reg.is_agpr() => 'a',
        _ => {
            return match special(reg) {
                Some((_, name, suffix)) => write!(out, "{name}{suffix}"),
                None => write!(out, "<{reg:?}>"),
            };
        }
    };
    match reg.dwords() {
        0 | 1 => write!(out, "{file}{}", reg.index()),
        dwords => write!(out, "{file}[{}:{}]", reg.index(), reg.index() + u16::from(dwords) - 1),
    }
}

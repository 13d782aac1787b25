//! The text of the operands of `s_delay_alu` and `s_waitcnt_depctr`.

use std::fmt::{self, Formatter};

use super::Op;

const DELAYS: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// Each field's name and lowest bit, its mask, and the names of its values. Zero is neutral.
pub(super) const DELAY_FIELDS: [(&str, u32, i64, &[&str]); 3] =
    [("instid0", 0, 15, DELAYS), ("instskip", 4, 7, SKIPS), ("instid1", 7, !0, DELAYS)];

/// Each counter's name, lowest bit and mask. All ones is neutral.
pub(super) const COUNTERS: [(&str, u32, i64); 7] = [
    ("hold_cnt", 7, 1),
    ("sa_sdst", 0, 1),
    ("va_vdst", 12, 15),
    ("va_sdst", 9, 7),
    ("va_ssrc", 8, 1),
    ("va_vcc", 1, 1),
    ("vm_vsrc", 2, 7),
];
pub(super) const COUNTER_BITS: i64 = 0xff9f;

/// Writes the operand by its fields, if it has such a spelling.
pub(super) fn print(op: Op, bits: i64, out: &mut Formatter<'_>) -> Option<fmt::Result> {
    match op {
        Op::S_DELAY_ALU if bits != 0 => {
            let [first, skip, second] = DELAY_FIELDS.map(|(name, low, mask, values)| {
                let value = (bits >> low & mask) as usize;
                values.get(value).map(|text| (name, text, value))
            });
            let fields = [first?, skip?, second?].into_iter().filter(|field| field.2 != 0);
            Some(fields.enumerate().try_for_each(|(index, (name, text, _))| {
                write!(out, "{} {name}({text})", if index == 0 { "" } else { " |" })
            }))
        }
        Op::S_WAITCNT_DEPCTR if bits != COUNTER_BITS && bits & !COUNTER_BITS == 0 => {
            let mut waited =
                COUNTERS.into_iter().filter(|&(_, low, mask)| bits >> low & mask != mask);
            Some(waited.try_for_each(|(name, low, mask)| {
                write!(out, " depctr_{name}({})", bits >> low & mask)
            }))
        }
        _ => None,
    }
}

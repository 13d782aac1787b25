//! Faults of piglit's tests themselves, which its own runner does not notice.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flaw {
    /// It expects a NaN or an infinity where C gives something else. Its finite values still count.
    SpecialValues,
    /// It runs past the end of a buffer, so its buffers get room to spare.
    ShortBuffer,
    /// It races on one `local` variable, so each work-item gets a workgroup to itself.
    Race,
    /// It expects `vstorea_half3` to store three values, and ROCm's device library stores four.
    OtherLibrary,
}

/// Patterns for `PROGRAM: TEST`, in which `*` stands for any text.
const FLAWS: &[(Flaw, &str)] = &[
    (Flaw::SpecialValues, "builtin-float-copysign-*"),
    (Flaw::SpecialValues, "builtin-float-fmod-*"),
    (Flaw::SpecialValues, "builtin-float-pow-*"),
    (Flaw::SpecialValues, "builtin-float-lgamma-*"),
    (Flaw::SpecialValues, "builtin-float-lgamma_r-*"),
    (Flaw::SpecialValues, "builtin-float-tgamma-*"),
    (Flaw::SpecialValues, "*fdiv 4.0, y"),
    (Flaw::ShortBuffer, "vload* offset *3"),
    (Flaw::ShortBuffer, "*v_bswap_v2u16"),
    (Flaw::ShortBuffer, "*v_clz_u16"),
    (Flaw::ShortBuffer, "*v_firstbit_u16"),
    (Flaw::ShortBuffer, "*global write int"),
    (Flaw::ShortBuffer, "pyrit*Full"),
    (Flaw::Race, "builtin-float-*_local float*"),
    (Flaw::OtherLibrary, "vstorea_half-*3"),
];

impl Flaw {
    pub(super) fn is_in(self, test: &str) -> bool {
        FLAWS.iter().any(|&(flaw, pattern)| flaw == self && matches(pattern, test))
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(head).is_some_and(|text| {
        (0..=text.len()).filter_map(|at| text.get(at..)).any(|tail| matches(rest, tail))
    })
}

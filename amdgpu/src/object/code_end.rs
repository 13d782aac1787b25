//! Instructions are fetched ahead of the program counter, so padding must follow the last of them.

use crate::isa::Op;
use crate::{Feature, Target};

const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

/// The padding at the end of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeEnd {
    /// The bytes of a cache line. The last line of code is filled first.
    pub line: u64,
    /// The bytes that follow that line.
    pub padding: u64,
    /// The instruction that fills them.
    pub word: u32,
}

impl CodeEnd {
    /// `None` if the GPU needs no padding.
    pub fn of(target: &Target) -> Option<Self> {
        let launch = &target.generation().launch;
        let lines = if target.has(Feature::DeepPrefetch) { 16 } else { launch.lines_ahead? };
        let word = if Op::S_CODE_END.exists(target) { S_CODE_END } else { S_NOP };
        Some(Self {
            line: launch.code_line.into(),
            padding: (lines * launch.code_line).into(),
            word,
        })
    }
}

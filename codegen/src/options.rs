//! The choices that a compilation is made under.

use wavelift_amdgpu::Target;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub target: Target,
    /// `-O2` as opposed to `-O0`.
    pub optimize: bool,
    /// 4, 5 or 6.
    pub code_object_version: u8,
    /// Check the IR, the analyses and the allocation after every pass.
    pub verify: bool,
    /// The output does not depend on it.
    pub threads: usize,
}

impl Options {
    pub fn new(target: Target) -> Self {
        Self { target, optimize: true, code_object_version: 6, verify: false, threads: 1 }
    }
}

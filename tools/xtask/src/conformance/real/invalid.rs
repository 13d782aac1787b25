//! The kernels whose guessed launch has no defined result, so that two correct compilers may differ.

use crate::context::{matches, matches_any};

/// In a name, `*` stands for any text. Several kernels have spaces between them.
#[derive(PartialEq)]
pub(super) struct Row {
    pub(super) module: &'static str,
    pub(super) kernel: &'static str,
    pub(super) reason: &'static str,
}

pub(super) const ROWS: &[Row] = &[
    Row {
        module: "clblast/*/invert_32",
        kernel: "TripleMatMul64*",
        reason: "a block of 64 holds no page of 128, and the kernel divides by the number that it holds",
    },
    Row {
        module: "ggml/*/topk-moe",
        kernel: "*topk_moe_cudaILi4E* *topk_moe_cudaILi32E*",
        reason: "it picks 64 experts of fewer, so two waves store to the same ids",
    },
];

pub(super) fn row_for(module: &str, kernel: &str) -> Option<&'static Row> {
    ROWS.iter().find(|row| matches(row.module, module) && matches_any(row.kernel, kernel))
}

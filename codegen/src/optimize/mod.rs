//! Clean-up of generic code: the passes that remove work without knowing the target's instructions.

pub(crate) mod dead_code;
pub(crate) mod fold;
pub(crate) mod number_values;
pub(crate) mod prepare;
mod simplify;

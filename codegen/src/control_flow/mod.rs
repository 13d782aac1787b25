//! Passes that bring control flow into the normal form that `normal_form` describes.

pub(crate) mod close_cycles;
pub(crate) mod edges;
pub(crate) mod linearize;
pub(crate) mod lower_branches;
mod normal_form;
pub(crate) mod normalize_cycles;
pub(crate) mod order_blocks;
pub(crate) mod split_edges;
pub(crate) mod unify_exits;

//! Analyses of Wavelift's machine IR. None of them changes a function, and each result owns its data.

mod cache;

pub use cache::{Analyses, Changed};

//! llc reads our allocated MIR, and judges how it is encoded and where it waits.

mod mask_writes;
mod rows;
mod waits;

use super::Report;
use crate::context::{Context, Result};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    rows::check(cx, report)?;
    waits::check(cx, report)
}

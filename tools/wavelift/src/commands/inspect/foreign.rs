//! The report on code for a GPU that Wavelift does not know.

use super::Arguments;
use super::resources::{argument_table, kernel_table};
use crate::commands::output;
use crate::error::Result;
use crate::names;
use crate::reports::foreign::Foreign;
use crate::text::printable;
use std::cmp::Reverse;

pub(super) fn show(arguments: &Arguments, mut foreign: Foreign) -> Result {
    let Foreign { target, kernels } = &mut foreign;
    output::note(format_args!("Wavelift does not know {target}, so this is only its metadata"));
    if let Some(wanted) = &arguments.kernel {
        let name = names::resolve(wanted, kernels.iter().map(|it| &it.name))?.to_owned();
        kernels.retain(|kernel| kernel.name == name);
    }
    if arguments.json {
        return output::json(&foreign);
    }
    kernels.sort_by_key(|it| Reverse((it.vgpr_spills, it.vgprs)));
    let rows = kernels.iter().map(|it| {
        let figures = [it.vgprs, it.sgprs, it.vgpr_spills, it.scratch_bytes, it.lds_bytes];
        (figures.map(u64::from), &*it.name)
    });
    let table = kernel_table(&["VGPRs", "SGPRs", "spills", "scratch", "LDS"], rows);
    let pages = kernels.iter().filter(|_| !arguments.summary).map(|it| {
        format!(
            "\n{} for {}\n{}",
            names::heading(&it.name),
            printable(target),
            argument_table(&it.args)
        )
    });
    output::print(table + &pages.collect::<String>())
}

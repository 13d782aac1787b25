//! The report on code for a GPU that Wavelift does not know.

use super::Arguments;
use super::resources::argument_table;
use crate::commands::output;
use crate::commands::table::{Row, lay_out};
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
    let heading = Row::new(["VGPRs", "SGPRs", "spills", "scratch", "LDS", "kernel"]);
    let rows = kernels.iter().map(|it| {
        let figures = [it.vgprs, it.sgprs, it.vgpr_spills, it.scratch_bytes, it.lds_bytes];
        Row::new(
            figures.map(|figure| figure.to_string()).into_iter().chain([names::short(&it.name)]),
        )
    });
    let table = lay_out(&[heading].into_iter().chain(rows).collect::<Vec<_>>(), 0..5);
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

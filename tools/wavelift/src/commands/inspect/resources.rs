//! What kernels take of the GPU, as tables.

use super::Report;
use crate::commands::table::{Row, lay_out};
use crate::names;
use crate::reports::{Argument, Kernel, Limit};
use std::cmp::Reverse;

/// A line for each kernel. Those with spills come first, and then those with the fewest waves.
pub(super) fn summary(reports: &[Report]) -> String {
    let mut kernels: Vec<&Kernel> = reports.iter().map(|report| &report.kernel).collect();
    kernels.sort_by_key(|it| (Reverse(it.vgpr_spills), it.occupancy, Reverse(it.vgprs)));
    let rows = kernels.into_iter().map(|it| {
        let figures =
            [it.occupancy, it.vgprs, it.sgprs, it.vgpr_spills, it.scratch_bytes, it.lds_bytes];
        (figures.map(u64::from).into_iter().chain([it.code_bytes]), &*it.name)
    });
    kernel_table(&["waves", "VGPRs", "SGPRs", "spills", "scratch", "LDS", "code"], rows)
}

/// Each row has a figure for each column, and then its kernel's name.
pub(super) fn kernel_table<'a>(
    columns: &[&str],
    rows: impl Iterator<Item = (impl IntoIterator<Item = u64>, &'a str)>,
) -> String {
    let heading = Row::new(columns.iter().copied().chain(["kernel"]));
    let rows = rows.map(|(figures, name)| {
        Row::new(figures.into_iter().map(|it| it.to_string()).chain([names::short(name)]))
    });
    lay_out(&[heading].into_iter().chain(rows).collect::<Vec<_>>(), 0..columns.len())
}

pub(super) fn resources(kernel: &Kernel, whole_descriptor: bool) -> String {
    let with_spills = |count: u32, spills: u32| {
        if spills == 0 { count.to_string() } else { format!("{count}, and {spills} spilled") }
    };
    let dynamic = if kernel.dynamic_stack { ", and a dynamic stack" } else { "" };
    let given = kernel.descriptor.iter().filter(|&(name, &value)| {
        value == 1 && name.contains("_sgpr_") && !name.ends_with("_count")
    });
    let given: Vec<&str> =
        given.filter_map(|(name, _)| Some(name.split_once("_sgpr_")?.1)).collect();
    let rows = [
        ("VGPRs", Some(with_spills(kernel.vgprs, kernel.vgpr_spills))),
        ("AGPRs", (kernel.agprs > 0).then(|| kernel.agprs.to_string())),
        ("SGPRs", Some(with_spills(kernel.sgprs, kernel.sgpr_spills))),
        ("LDS", Some(format!("{} bytes", kernel.lds_bytes))),
        ("scratch", Some(format!("{} bytes for each lane{dynamic}", kernel.scratch_bytes))),
        ("code", Some(format!("{} bytes, in waves of {}", kernel.code_bytes, kernel.wave_size))),
        ("inputs", Some(given.join(", "))),
        ("occupancy", Some(occupancy(kernel))),
    ];
    let rows: Vec<Row> =
        rows.into_iter().filter_map(|(label, value)| Some(Row::new([label, &value?]))).collect();
    let fields = kernel
        .descriptor
        .iter()
        .filter(|_| whole_descriptor)
        .map(|(name, value)| Row::new([name.to_string(), value.to_string()]));
    lay_out(&rows, 0..0)
        + &argument_table(&kernel.args)
        + &lay_out(&fields.collect::<Vec<_>>(), 1..2)
}

pub(super) fn argument_table(args: &[Argument]) -> String {
    let heading = (!args.is_empty()).then(|| Row::new(["offset", "size", "argument"]));
    let rows = args.iter().map(|arg| {
        let name = arg.name.as_ref().map(|name| format!(" %{name}")).unwrap_or_default();
        Row::new([arg.offset.to_string(), arg.size.to_string(), format!("{}{name}", arg.kind)])
    });
    lay_out(&heading.into_iter().chain(rows).collect::<Vec<_>>(), 0..2)
}

fn occupancy(kernel: &Kernel) -> String {
    let limit = |&Limit { resource, used, most }: &Limit| {
        let resource = [("vgprs", "VGPRs"), ("sgprs", "SGPRs")]
            .iter()
            .find(|it| it.0 == resource)
            .map_or("bytes of LDS", |it| it.1);
        format!("at most {most} {resource} ({} fewer)", used - most)
    };
    match &kernel.occupancy_limits.iter().map(limit).collect::<Vec<_>>()[..] {
        [] => {
            format!("{} waves for each SIMD, the most that its workgroups allow", kernel.occupancy)
        }
        limits => format!(
            "{} waves for each SIMD; more would take {}",
            kernel.occupancy,
            limits.join(" and ")
        ),
    }
}

//! The headline figures, over the corpora of which both compilers get the same IR.

use super::cost::Cost;
use super::{Pair, Row, mean_ratio, total};

/// A kernel that issues this many times the rival's instructions is named.
const OUTLIER: f64 = 1.3;

pub(super) fn is_headline(row: &Row) -> bool {
    ["opencl", "hip", "tinygrad", "triton-llvm22"].contains(&row.kernel.corpus.name)
}

pub(super) fn print(all: &[Row]) {
    let rows: Vec<&Row> = all.iter().filter(|row| is_headline(row)).collect();
    if !rows.is_empty() {
        println!("\n{} kernels of opencl, hip, tinygrad and triton-llvm22", rows.len());
        print_costs(&rows.iter().filter_map(|row| row.cost.as_ref()).collect::<Vec<_>>());
        print_code(&rows);
    }
    let raw = all.iter().filter(|row| row.kernel.corpus.name == "tinygrad-raw");
    if let Some(ratio) = mean_ratio(raw.map(|row| row.code.instructions)) {
        println!("\nIssued instructions of tinygrad-raw: {ratio:.3}");
    }
}

fn print_costs(costs: &[&Cost]) {
    let Some(whole) = mean_ratio(costs.iter().map(|cost| cost.whole)) else { return };
    let sum = |figure: fn(&Cost) -> Pair| total(costs.iter().map(|cost| figure(cost)));
    let speed = |[ours, rival]: Pair| rival / ours;
    let (all, net) = (sum(|cost| cost.whole), sum(|cost| cost.net));
    let start = [0, 1].map(|side| (all[side] - net[side]) / costs.len() as f64);
    let instructions: usize = costs.iter().map(|cost| cost.ir_instructions).sum();
    let each = net.map(|time| 1e3 * time / instructions as f64);
    let memory = mean_ratio(costs.iter().map(|cost| cost.peak_mib)).unwrap_or(f64::NAN);
    println!(
        "  whole processes        {:.2} times as fast in total, {:.2} in the geometric mean",
        speed(all),
        whole.recip()
    );
    println!("  start-up               {:.2} / {:.2} ms", start[0], start[1]);
    println!("  net of start-up        {:.2} times as fast in total", speed(net));
    println!(
        "  net, beside -O0        {:.2} times as fast in total",
        speed(sum(|cost| cost.net_beside_o0))
    );
    println!("  each IR instruction    {:.2} / {:.2} µs, net", each[0], each[1]);
    println!("  peak memory            {memory:.3}");
}

fn print_code(rows: &[&Row]) {
    let mean = |label: &str, figure: fn(&Row) -> Pair| {
        let ratio = mean_ratio(rows.iter().map(|row| figure(row))).unwrap_or(f64::NAN);
        println!("  {label:23}{ratio:.3}");
    };
    let list = |label: &str, holds: fn(&Row) -> bool| {
        let found = rows.iter().filter(|row| holds(row));
        let names: Vec<String> = found.map(|row| row.kernel.to_string()).collect();
        let line = format!("  {label:23}{} kernels  {}", names.len(), names.join(" "));
        println!("{}", line.trim_end());
    };
    mean("issued instructions", |row| row.code.instructions);
    mean("estimated cycles", |row| row.code.estimated_cycles);
    mean("VGPRs", |row| row.code.vgprs);
    list(&format!("instructions over {OUTLIER}"), |row| {
        row.code.instructions[0] > OUTLIER * row.code.instructions[1]
    });
    list("lower occupancy", |row| row.code.occupancy[0] < row.code.occupancy[1]);
    list("scratch only in ours", |row| row.code.scratch[0] > 0.0 && row.code.scratch[1] == 0.0);
}

//! A row for each kernel of one corpus and GPU.

use super::{Pair, Row, mean_ratio, total};

/// A heading, the decimals shown under it, and the figure if it was measured.
type Column = (&'static str, usize, fn(&Row) -> Option<Pair>);

const COLUMNS: [Column; 9] = [
    ("CPU ms", 1, |row| Some(row.cost.as_ref()?.whole)),
    ("net ms", 1, |row| Some(row.cost.as_ref()?.net)),
    ("peak MiB", 1, |row| Some(row.cost.as_ref()?.peak_mib)),
    ("instructions", 0, |row| Some(row.code.instructions)),
    ("est. cycles", 0, |row| Some(row.code.estimated_cycles)),
    ("VGPRs", 0, |row| Some(row.code.vgprs)),
    ("SGPRs", 0, |row| Some(row.code.sgprs)),
    ("scratch", 0, |row| Some(row.code.scratch)),
    ("occupancy", 0, |row| Some(row.code.occupancy)),
];

pub(super) fn print(rows: &[Row]) {
    let title = format!("{}/{}", rows[0].kernel.corpus.name, rows[0].kernel.gpu);
    let names = rows.iter().map(|row| row.kernel.name.as_str());
    let labels = [title.as_str()].into_iter().chain(names).chain(["total", "geometric mean"]);
    let mut lines: Vec<String> = labels.map(|label| format!("{label:22}")).collect();
    for (heading, decimals, figure) in COLUMNS {
        let Some(pairs) = rows.iter().map(figure).collect::<Option<Vec<Pair>>>() else { continue };
        let total = total(pairs.iter().copied());
        let digits = format!("{:.decimals$}", total[1]).len();
        let show = |[ours, rival]: &Pair| format!("{ours:.decimals$} / {rival:digits$.decimals$}");
        let mut cells = vec![heading.to_owned()];
        cells.extend(pairs.iter().chain([&total]).map(show));
        cells.push(mean_ratio(pairs).map_or("-".into(), |ratio| format!("{ratio:.3}")));
        let width = cells.iter().map(String::len).max().unwrap_or(0) + 3;
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!("{cell:>width$}");
        }
    }
    println!("{}\n", lines.join("\n"));
}

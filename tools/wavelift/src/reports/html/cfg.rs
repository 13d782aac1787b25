//! The picture of a CFG: its blocks in a column, in the order of the source beside it.
//!
//! Edges that skip ahead run down the right, and those that go back run up the left.

use super::escaped;
use crate::reports::FunctionReport;
use std::collections::HashMap;
use wavelift_mir::SourceLoc;

const ROW: usize = 38;
const BOX: [usize; 2] = [104, 22];
const LANE: usize = 8;
/// Longer edges share the outermost lane.
const LANES: usize = 8;
/// The shades of more cycles around one block could not be told apart.
const SHADES: usize = 6;
const LABEL_CHARACTERS: usize = 13;

/// `link` gives the attribute that ties an element to a place in the source.
pub(super) fn draw(report: &FunctionReport, link: impl Fn(SourceLoc) -> String) -> String {
    let (function, cycles, uniformity) = (report.function, &report.cycles, &report.uniformity);
    let rows: HashMap<_, _> = function.layout.iter().copied().zip(0usize..).collect();
    let mut edges: Vec<_> = function
        .layout
        .iter()
        .flat_map(|&from| report.cfg.successors(from).iter().map(move |&to| (from, to)))
        .collect();
    edges.sort_by_key(|(from, to)| rows[from].abs_diff(rows[to]));
    // For each side and row, the lanes that are taken.
    let mut taken = [vec![0; rows.len()], vec![0; rows.len()]];
    let (mut paths, top) = (String::new(), |row: usize| ROW * row + 8);
    for (from, to) in edges {
        let (start, end) = (rows[&from], rows[&to]);
        let class = if uniformity.has_divergent_branch(from) { "edge divergent" } else { "edge" };
        let path = if end == start + 1 {
            format!("M{} {}V{}m-3 -5l3 5l3 -5", BOX[0] / 2, top(start) + BOX[1], top(end))
        } else {
            let passed = &mut taken[usize::from(end > start)][start.min(end)..=start.max(end)];
            let lane = LANES.min(1 + passed.iter().max().unwrap_or(&0));
            passed.fill(lane);
            let (x, sign, head) = if end > start {
                (BOX[0], "", "m5 -3l-5 3l5 3")
            } else {
                (0, "-", "m-5 -3l5 3l-5 3")
            };
            format!(
                "M{x} {}h{sign}{}V{}H{x}{head}",
                top(start) + BOX[1] - 5,
                LANE * lane + 6,
                top(end) + 5
            )
        };
        paths += &format!("<path class=\"{class}\" d=\"{path}\"/>");
    }
    let (mut shades, mut boxes) = (String::new(), String::new());
    for (row, &block) in function.layout.iter().enumerate() {
        for cycle in Vec::from_iter(cycles.around(block).take(SHADES)).into_iter().rev() {
            let is_divergent = uniformity.has_divergent_exit(cycles.header(cycle));
            shades += &format!(
                "<rect class=\"cycle{}\" x=\"-7\" y=\"{}\" width=\"{}\" height=\"{ROW}\"/>",
                if is_divergent { " divergent" } else { "" },
                ROW * row,
                BOX[0] + 14
            );
        }
        let (name, divergent) =
            (&report.block_names[block], uniformity.has_divergent_branch(block));
        let notes = [
            (divergent, ", ends in a divergent branch"),
            (cycles.innermost(block).is_some(), ", in a cycle"),
        ];
        let notes: String = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
        boxes += &format!(
            "<g class=\"block{}\"{}><title>{}{notes}</title><rect y=\"{}\" width=\"{}\" height=\"{}\" rx=\"4\"/><text x=\"{}\" y=\"{}\">{}</text></g>",
            if divergent { " divergent" } else { "" },
            link(function[function.insts(block)[0]].loc),
            escaped(name),
            top(row),
            BOX[0],
            BOX[1],
            BOX[0] / 2,
            top(row) + 15,
            escaped(&name.chars().take(LABEL_CHARACTERS).collect::<String>()),
        );
    }
    let [left, right] = taken.map(|lanes| LANE * lanes.into_iter().max().unwrap_or(0) + 16);
    let (width, height) = (left + BOX[0] + right, ROW * rows.len());
    format!(
        "<svg width=\"{width}\" height=\"{height}\" viewBox=\"-{left} 0 {width} {height}\">{shades}{paths}{boxes}</svg>\
         <p class=\"note\">Red: a divergent branch. Shaded: a cycle, red if lanes leave it at different times.</p>"
    )
}

//! Two scatter plots as SVG, with a point for each kernel: llc's figure across, and ours up.

use super::summary::is_headline;
use super::{Pair, Row};

/// The side of a plot, and the room around it, in pixels.
const SIDE: f64 = 300.0;
const MARGIN: f64 = 60.0;
/// By corpus. They stay apart for colour-blind readers.
const COLOURS: [(&str, &str); 4] = [
    ("opencl", "#0072b2"),
    ("hip", "#cc79a7"),
    ("tinygrad", "#009e73"),
    ("triton-llvm22", "#d55e00"),
];

struct Panel {
    title: &'static str,
    figure: fn(&Row) -> Option<Pair>,
    /// The lines on which llc's figure is so many times ours.
    guides: &'static [(f64, &'static str)],
}

const PANELS: [Panel; 2] = [
    Panel {
        title: "Compile time, CPU ms of the process",
        figure: |row| Some(row.cost.as_ref()?.whole),
        guides: &[(1.0, "same"), (20.0, "20 times as fast")],
    },
    Panel {
        title: "Instructions issued on the emulator",
        figure: |row| Some(row.code.instructions),
        guides: &[(1.0, "same")],
    },
];

pub(super) fn draw(rows: &[Row]) -> String {
    let (cell, rows) = (SIDE + 2.0 * MARGIN, rows.iter().filter(|row| is_headline(row)));
    let rows: Vec<&Row> = rows.collect();
    let mut parts = vec![format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {cell}" font-family="sans-serif" font-size="12" fill="#333"><rect width="100%" height="100%" fill="#fff"/>"##,
        2.0 * cell
    )];
    for (index, panel) in PANELS.iter().enumerate() {
        let left = index as f64 * cell + MARGIN + 10.0;
        parts.push(format!(r#"<g transform="translate({left} {})">"#, MARGIN - 15.0));
        parts.extend(panel.draw(&rows));
        parts.push("</g>".into());
    }
    for (index, (corpus, colour)) in COLOURS.iter().enumerate() {
        let (x, y) = (cell - 170.0 + 85.0 * index as f64, cell - 10.0);
        parts.push(format!(r#"<text x="{x}" y="{y}" fill="{colour}">● {corpus}</text>"#));
    }
    parts.join("\n") + "\n</svg>\n"
}

impl Panel {
    /// Both axes are logarithmic, and span the same whole powers of ten.
    fn draw(&self, rows: &[&Row]) -> Vec<String> {
        let points: Vec<_> = rows
            .iter()
            .filter_map(|row| Some((row, (self.figure)(row)?.map(f64::log10))))
            .collect();
        let logs = || points.iter().flat_map(|point| point.1);
        let low = logs().reduce(f64::min).unwrap_or(0.0).floor();
        let high = logs().fold(low + 1.0, f64::max).ceil();
        let x = |log: f64| (SIDE * (log - low) / (high - low)).round();
        let (y, middle) = (|log: f64| SIDE - x(log), SIDE / 2.0);
        let mut parts = vec![
            format!(r#"<text y="-16" font-size="14" font-weight="bold">{}</text>"#, self.title),
            format!(
                r#"<text x="{middle}" y="{}" text-anchor="middle">llc -O2</text>"#,
                SIDE + 36.0
            ),
            format!(
                r#"<text transform="rotate(-90)" x="-{middle}" y="-44" text-anchor="middle">Wavelift</text>"#
            ),
        ];
        for power in low as i32..=high as i32 {
            let (x, y, label) = (x(power.into()), y(power.into()), power_of_ten(power));
            parts.push(format!(
                r##"<path d="M{x} 0V{SIDE}M0 {y}H{SIDE}" stroke="#e4e4e4"/><text x="{x}" y="{}" text-anchor="middle">{label}</text><text x="-6" y="{}" text-anchor="end">{label}</text>"##,
                SIDE + 18.0,
                y + 4.0
            ));
        }
        for (factor, label) in self.guides {
            let (left, top) = (x(low + factor.log10()), y(high - factor.log10()));
            parts.push(format!(
                r##"<path d="M{left} {SIDE}L{SIDE} {top}" stroke="#777" stroke-dasharray="4 3"/><text transform="translate({SIDE} {top}) rotate(-45)" x="-14" y="-6" text-anchor="end" fill="#777">{label}</text>"##
            ));
        }
        for (row, [ours, llc]) in &points {
            let colour = COLOURS.iter().find(|it| it.0 == row.kernel.corpus.name);
            let (x, y, colour) = (x(*llc), y(*ours), colour.map_or("#333", |it| it.1));
            parts
                .push(format!(r#"<circle cx="{x}" cy="{y}" r="3" fill="{colour}" opacity=".7"/>"#));
        }
        parts
    }
}

fn power_of_ten(power: i32) -> String {
    match power {
        ..3 => 10f64.powi(power).to_string(),
        3..6 => format!("{}k", 10f64.powi(power - 3)),
        6.. => format!("{}M", 10f64.powi(power - 6)),
    }
}

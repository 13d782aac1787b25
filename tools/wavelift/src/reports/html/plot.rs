//! The plot of one file's register pressure, with the steps at which occupancy falls.

use crate::reports::occupancy::Occupancy;

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 96.0;
/// The most strips that link to the source. Each stands for its busiest instruction.
const STRIPS: usize = 260;
const LABEL_HEIGHT: f64 = 11.0;

/// `file` is 0 for VGPRs and 1 for SGPRs. A point is an instruction's pressure and its link.
pub(super) fn draw(
    file: usize,
    points: &[(u32, String)],
    peak: u32,
    occupancy: Option<&Occupancy>,
) -> String {
    let (name, class) = [("VGPRs", "vgpr"), ("SGPRs", "sgpr")][file];
    let falls_after = |count: u32| {
        occupancy
            .map(|it| it.waves_by(file, count))
            .filter(|&it| occupancy.is_some_and(|o| o.waves_by(file, count + 1) < it))
    };
    let next_step = (peak..=2 * peak + 24).find(|&count| falls_after(count).is_some());
    let top = next_step.unwrap_or(peak).max(4);
    let y = |count: u32| HEIGHT * (1.0 - f64::from(count) / f64::from(top)) + 8.0;
    let strips: Vec<_> = points
        .chunks(points.len().div_ceil(STRIPS).max(1))
        .filter_map(|strip| strip.iter().max_by_key(|it| it.0))
        .collect();
    let width = WIDTH / strips.len().max(1) as f64;
    let outline: String =
        strips.iter().map(|(live, _)| format!("V{:.1}h{width:.3}", y(*live))).collect();
    let mut body = format!("<path class=\"area\" d=\"M0 {0}{outline}V{0}z\"/>", y(0));
    let mut labelled = f64::MIN;
    for (count, waves) in (1..=top).rev().filter_map(|count| Some((count, falls_after(count)?))) {
        if y(count) >= labelled + LABEL_HEIGHT {
            labelled = y(count);
            body += &format!(
                "<path class=\"step\" d=\"M0 {labelled:.1}h{WIDTH}\"/><text x=\"{}\" y=\"{:.1}\">≤{count}: {waves} waves</text>",
                WIDTH + 6.0,
                labelled + 3.5
            );
        }
    }
    for (index, (live, link)) in strips.iter().enumerate() {
        body += &format!(
            "<rect{link} x=\"{:.2}\" y=\"8\" width=\"{width:.2}\" height=\"{HEIGHT}\"><title>{live} live</title></rect>",
            width * index as f64
        );
    }
    let own_peak = strips.iter().map(|it| it.0).max().unwrap_or(0);
    format!(
        "<figure><figcaption>Live {name} along the machine code, at most {own_peak}</figcaption>\
         <svg class=\"plot {class}\" role=\"img\" aria-label=\"Live {name}\" viewBox=\"0 0 {} {}\">{body}</svg></figure>",
        WIDTH + 92.0,
        HEIGHT + 12.0
    )
}

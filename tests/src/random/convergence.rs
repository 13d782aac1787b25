//! Where it is certain which lanes run a block together.
//!
//! The evaluator always runs the lowest block that any lane waits at. Outside loops, that is what
//! a wave does. In a loop it is only if the loop has one way in and one latch, and no iteration can
//! pass the block by: otherwise a compiler may choose another header, or move the block out.

use super::Function;

/// For each block.
pub(super) fn certain_blocks(function: &Function) -> Vec<bool> {
    let blocks = function.blocks.iter().enumerate();
    let edges: Vec<(usize, usize)> =
        blocks.flat_map(|(from, it)| it.exit.targets().iter().map(move |&to| (from, to))).collect();
    let mut certain = vec![true; function.blocks.len()];
    for &(latch, header) in edges.iter().filter(|(from, to)| to <= from) {
        let inside = header..=latch;
        for &(from, to) in edges.iter().filter(|&&edge| edge != (latch, header)) {
            let is_tangled = match (inside.contains(&from), inside.contains(&to)) {
                (false, true) => to != header || from > latch,
                (true, _) => to <= header,
                (false, false) => false,
            };
            if is_tangled {
                certain[inside.clone()].fill(false);
            } else if inside.contains(&from) && inside.contains(&to) && from < to {
                certain[from + 1..to].fill(false);
            }
        }
    }
    certain
}

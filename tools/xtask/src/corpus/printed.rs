//! What the corpus's printing kernels must print.

use wavelift_emulator::{Arg, Launch, Scalar};

use crate::context::{Result, ensure};

/// `None` for a kernel that does not print.
pub(super) fn expected(kernel: &str, launch: &Launch) -> Option<String> {
    let Arg::Buffer(bytes) = launch.args.first()? else { return None };
    let numbers = f32::read_all(bytes).into_iter().enumerate();
    match (kernel, &launch.args[1..]) {
        ("printf", [Arg::Value(count)]) => {
            let negative = numbers.take(u32::read_all(count)[0] as usize).filter(|&(_, x)| x < 0.0);
            Some(negative.map(|(index, x)| format!("x[{index}] = {x:.6}\n")).collect())
        }
        // Every work-item prints, and there are more of those than numbers.
        ("device_print", _) => {
            let lines = numbers.cycle().take(launch.block[0] as usize);
            Some(
                lines
                    .map(|(index, x)| format!("pid (0, 0, 0) idx ({index:2}) value: {x:.6}\n"))
                    .collect(),
            )
        }
        _ => None,
    }
}

/// The lines may come in any order.
pub(super) fn compare(ours: &str, theirs: &str, judge: &str) -> Result {
    let [a, b] = [ours, theirs].map(|text| {
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        lines.sort_unstable();
        lines
    });
    ensure(a == b, format_args!("it prints {ours:?}, and {judge} {theirs:?}"))
}

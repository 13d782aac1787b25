//! The answers to `--why`, as sentences.

use super::Report;
use crate::names;
use crate::reports::why::Answer;
use crate::text::printable;
use std::cmp::Reverse;

/// Kernels go together if their chains end at the same place.
pub(super) fn explanations_by_cause(reports: &[Report]) -> String {
    let mut groups: Vec<(&Answer, Vec<&str>)> = Vec::new();
    for (answer, kernel) in reports.iter().filter_map(|it| Some((it.why.as_ref()?, &it.kernel))) {
        let is_alike = |other: &Answer| {
            let [own, other] = [answer, other].map(|it| {
                let end = it.steps.last();
                (it.present, end.map(|step| step.origin.as_ref().unwrap_or(&step.place)))
            });
            own == other
        };
        match groups.iter_mut().find(|group| is_alike(group.0)) {
            Some(group) => group.1.push(&kernel.name),
            None => groups.push((answer, vec![&kernel.name])),
        }
    }
    groups.sort_by_key(|(answer, kernels)| (!answer.present, Reverse(kernels.len())));
    let text = |(answer, kernels): &(&Answer, Vec<&str>)| {
        let first = explanation(&names::heading(kernels[0]), answer);
        let others = kernels[1..].iter().map(|it| format!("    {}\n", names::heading(it)));
        let link = match (answer.present, answer.steps.is_empty()) {
            _ if kernels.len() == 1 => String::new(),
            (true, false) => format!("  the same cause gives it to {} more:\n", others.len()),
            _ => format!("  the same holds for {} more:\n", others.len()),
        };
        first + &link + &others.collect::<String>()
    };
    groups.iter().map(text).collect::<Vec<_>>().join("\n")
}

pub(super) fn explanation(
    kernel: &str,
    Answer { name, present, steps, offset, offsets_read }: &Answer,
) -> String {
    let mut text = match (present, steps.is_empty()) {
        (false, _) => format!("{kernel} does not have {name}\n"),
        (true, true) => format!("{kernel} has {name}; inspect its LLVM IR to see why\n"),
        (true, false) => format!("{kernel} has {name}, because\n"),
    };
    for step in steps {
        text += &format!(
            "  {}: {}\n",
            printable(step.origin.as_ref().unwrap_or(&step.place)),
            names::readable(&step.text)
        );
    }
    if let Some((offset, read)) = offset.zip(offsets_read.as_ref()).filter(|_| !present) {
        let read = match &read.iter().map(i64::to_string).collect::<Vec<_>>()[..] {
            [] => "none of them".to_owned(),
            [only] => format!("only at byte {only}"),
            several => format!("only at bytes {}", several.join(", ")),
        };
        text += &format!(
            "  that is at byte {offset} of the implicit arguments, and the kernel reads {read}\n"
        );
    }
    text
}

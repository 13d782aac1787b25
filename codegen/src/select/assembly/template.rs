//! The text of inline assembly: its comments, labels and operands.

use super::Argument;
use wavelift_amdgpu::isa::{parse_register, register_name};
use wavelift_mir::PhysSet;

/// The text without its comments.
pub(super) struct Template(String);

impl Template {
    pub fn new(text: &str) -> Self {
        let text = text.replace("${:comment}", ";");
        let (mut kept, mut rest) = (String::new(), &*text);
        while let Some(start) = rest.find([';', '#', '/']) {
            kept.push_str(&rest[..start]);
            rest = match &rest[start..] {
                block if block.starts_with("/*") => {
                    kept.push(' ');
                    block[2..].split_once("*/").map_or("", |(_, after)| after)
                }
                division if division.starts_with('/') && !division.starts_with("//") => {
                    kept.push('/');
                    &division[1..]
                }
                line => &line[line.find(['\n', '\r']).unwrap_or(line.len())..],
            };
        }
        Self(kept + rest)
    }

    /// Those that no operand may be lent.
    pub fn named_registers(&self) -> PhysSet {
        let (mut named, mut rest) = (PhysSet::default(), &*self.0);
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        while let Some(start) = rest.find(is_in_word) {
            rest = &rest[start..];
            let word = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
            let is_range = rest[word..].trim_start().starts_with('[');
            let end = if is_range { rest.find(']').map_or(word, |close| close + 1) } else { word };
            parse_register(&rest[..end]).inspect(|&reg| named.insert(reg));
            rest = &rest[word..];
        }
        named
    }

    /// Each instruction as it is written, and with its operands filled in.
    pub fn statements(&self, arguments: &[Argument]) -> Result<Vec<(&str, String)>, String> {
        let lines = self.0.split(['\n', '\r']).map(without_labels).filter(|it| !it.is_empty());
        let statement = |line| match fill(line, arguments) {
            _ if line.starts_with('.') => {
                Err(format!("a directive in inline assembly, such as `{line}`, is not supported"))
            }
            Ok(filled) => Ok((line, filled)),
            Err(why) => Err(format!("in the assembly `{line}`: {why}")),
        };
        lines.map(statement).collect()
    }
}

/// No branch is accepted, so a label means nothing.
fn without_labels(mut line: &str) -> &str {
    loop {
        line = line.trim();
        let name = line.replace("${:uid}", "0000000").replace("${:private}", "00000000000");
        let end = name.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c));
        match end.filter(|&end| end > 0).and_then(|end| line[end..].strip_prefix(':')) {
            Some(rest) => line = rest,
            None => return line,
        }
    }
}

fn fill(line: &str, arguments: &[Argument]) -> Result<String, String> {
    let (mut filled, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once('$') {
        filled.push_str(before);
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (reference, after) = braced.unwrap_or(after.split_at(digits));
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let argument = number.parse().ok().and_then(|index: usize| arguments.get(index));
        filled.push_str(&match (argument, modifier) {
            (None, _) => return Err(format!("there is no operand ${reference}")),
            (Some(&Argument::Reg(reg)), "" | "r") => register_name(reg),
            (Some(Argument::Number(value)), "" | "c" | "r") => value.to_string(),
            (Some(Argument::Number(value)), "n") => value.wrapping_neg().to_string(),
            _ => return Err(format!("operand {number} has no modifier `{modifier}`")),
        });
        rest = after;
    }
    Ok(filled + rest)
}

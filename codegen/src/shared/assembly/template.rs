//! The text of inline assembly: its comments, labels and operands.

use super::Argument;
use wavelift_amdgpu::isa::{parse_register, register_name};
use wavelift_mir::PhysSet;

/// The text, with spaces in the place of its comments.
pub(crate) struct Template(String);

/// A line without its labels. It may be empty.
pub(super) struct Line<'t> {
    pub labels: Vec<&'t str>,
    pub text: &'t str,
    /// Where `text` is in the template.
    pub at: usize,
}

/// A line with its operands filled in.
pub(super) struct Filled {
    pub text: String,
    /// Pairs of offsets, here and in the line, from which on the two agree until the next operand.
    anchors: Vec<(usize, usize)>,
}

impl Template {
    pub fn new(text: &str) -> Self {
        const COMMENT: &str = "${:comment}";
        let text = text.replace(COMMENT, &format!("{:1$}", ";", COMMENT.len()));
        let (mut kept, mut rest) = (String::new(), &*text);
        while let Some(start) = rest.find([';', '#', '/']) {
            kept.push_str(&rest[..start]);
            rest = &rest[start..];
            let length = match rest.strip_prefix('/') {
                Some(block) if block.starts_with('*') => {
                    rest[2..].find("*/").map_or(rest.len(), |end| end + 4)
                }
                Some(after) if !after.starts_with('/') => {
                    kept.push('/');
                    rest = after;
                    continue;
                }
                _ => rest.find(['\n', '\r']).unwrap_or(rest.len()),
            };
            kept.extend(std::iter::repeat_n(' ', length));
            rest = &rest[length..];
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

    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.0.split_inclusive(['\n', '\r']).scan(0, |end, whole| {
            *end += whole.len();
            let (mut labels, mut rest) = (Vec::new(), whole.trim_start());
            while let Some((label, after)) = split_label(rest) {
                labels.push(label);
                rest = after.trim_start();
            }
            Some(Line { labels, text: rest.trim_end(), at: *end - rest.len() })
        })
    }
}

fn split_label(line: &str) -> Option<(&str, &str)> {
    let name = line.replace("${:uid}", "0000000").replace("${:private}", "00000000000");
    let end = name.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c));
    let (label, rest) = line.split_at(end.filter(|&end| end > 0)?);
    Some((label, rest.strip_prefix(':')?))
}

impl Filled {
    /// A fault comes with its offset in the line.
    pub fn new(line: &str, arguments: &[Argument]) -> Result<Self, (usize, String)> {
        let (mut filled, mut rest) = (Self { text: String::new(), anchors: vec![(0, 0)] }, line);
        while let Some((before, after)) = rest.split_once('$') {
            filled.text.push_str(before);
            let at = line.len() - after.len() - 1;
            let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
            let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (reference, after) = braced.unwrap_or(after.split_at(digits));
            let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
            let argument = number.parse().ok().and_then(|index: usize| arguments.get(index));
            filled.text.push_str(&match (argument, modifier) {
                (None, _) => return Err((at, format!("there is no operand ${reference}"))),
                (Some(&Argument::Reg(reg)), "" | "r") => register_name(reg),
                (Some(Argument::Number(value)), "" | "c" | "r") => value.to_string(),
                (Some(Argument::Number(value)), "n") => value.wrapping_neg().to_string(),
                _ => return Err((at, format!("operand {number} has no modifier `{modifier}`"))),
            });
            filled.anchors.push((filled.text.len(), line.len() - after.len()));
            rest = after;
        }
        filled.text.push_str(rest);
        Ok(filled)
    }

    /// The offset in the line of what is at an offset here.
    pub fn origin(&self, at: usize) -> usize {
        self.anchors
            .iter()
            .rfind(|anchor| anchor.0 <= at)
            .map_or(at, |&(own, line)| line + (at - own))
    }
}

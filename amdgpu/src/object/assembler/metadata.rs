//! `.amdgpu_metadata` blocks: YAML, which becomes a note in MessagePack.

use std::collections::BTreeMap;

use rmpv::Value;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::Marker;

use super::text::METADATA_END;
use super::{Assembler, Result, fault};
use crate::abi::Metadata;
use crate::isa::symbolic::number;
use crate::object::sections::{SectionKind, metadata_note};

/// Known metadata nests five deep.
const MAX_DEPTH: usize = 16;

/// The keys that a map must have, by the key of the list that holds it.
const REQUIRED: [(&str, &str); 3] = [
    ("", "amdhsa.version amdhsa.kernels"),
    (
        "amdhsa.kernels",
        ".name .symbol .kernarg_segment_size .kernarg_segment_align .group_segment_fixed_size \
         .private_segment_fixed_size .wavefront_size .sgpr_count .vgpr_count .max_flat_workgroup_size",
    ),
    (".args", ".offset .size .value_kind"),
];

impl Assembler<'_> {
    pub(super) fn metadata(&mut self, at: usize) -> Result {
        let Some((start, text)) = self.statements.until(METADATA_END) else {
            return fault(at, format_args!("the block has no `{METADATA_END}`"));
        };
        let tree = Reader { parser: Parser::new_from_str(text), text, start }.document()?;
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, &tree).expect("writing to a Vec cannot fail");
        Metadata::from_msgpack(&bytes).or_else(|why| fault(at, format_args!("metadata: {why}")))?;
        let note = metadata_note(&bytes);
        self.sections.spend(at, note.len() as u64)?;
        self.sections.all[SectionKind::Note as usize].append(4, &note, note.len() as u64, &[]);
        Ok(())
    }
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    text: &'a str,
    /// The offset of the text in the file.
    start: usize,
}

impl Reader<'_> {
    fn fault<T>(&self, mark: Marker, message: impl std::fmt::Display) -> Result<T> {
        let offset = self.text.char_indices().nth(mark.index()).map_or(self.text.len(), |it| it.0);
        fault(self.start + offset, message)
    }

    fn next(&mut self) -> Result<(Event, Marker)> {
        loop {
            match self.parser.next_token() {
                Ok((Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _)) => {}
                Ok(event) => return Ok(event),
                Err(error) => {
                    return self.fault(*error.marker(), format_args!("metadata: {}", error.info()));
                }
            }
        }
    }

    fn document(mut self) -> Result<Value> {
        let first = self.next()?;
        let tree = self.node(first, "", 0)?;
        match self.next()? {
            (Event::StreamEnd, _) => Ok(tree),
            (_, mark) => self.fault(mark, "the metadata must be one document"),
        }
    }

    /// The node that starts with this event, as the value of `key` or an item of that.
    fn node(&mut self, (event, mark): (Event, Marker), key: &str, depth: usize) -> Result<Value> {
        match event {
            _ if depth == MAX_DEPTH => self.fault(mark, "the metadata is nested too deeply"),
            Event::Scalar(text, _, _, Some(tag)) if tag.suffix == "str" => Ok(text.into()),
            Event::Scalar(text, ..) => Ok(guess(text)),
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        (Event::SequenceEnd, _) => return Ok(Value::Array(items)),
                        item => items.push(self.node(item, key, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(..) => self.map(mark, key, depth),
            Event::Alias(_) => self.fault(mark, "an alias in the metadata is not supported"),
            _ => self.fault(mark, "the metadata is empty"),
        }
    }

    /// Its keys come out in byte order, as LLVM writes them.
    fn map(&mut self, start: Marker, holder: &str, depth: usize) -> Result<Value> {
        let (mut entries, mut first) = (BTreeMap::new(), None);
        loop {
            let (key, mark) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, ..), mark) if !entries.contains_key(&key) => (key, mark),
                (_, mark) => {
                    return self.fault(mark, "expected a key that the map does not have yet");
                }
            };
            let event = self.next()?;
            let value = self.node(event, &key, depth + 1)?;
            entries.insert(key, value);
            first.get_or_insert(mark);
        }
        let mut required =
            REQUIRED.iter().filter(|it| it.0 == holder).flat_map(|it| it.1.split(' '));
        match required.find(|&key| !entries.contains_key(key)) {
            Some(key) => self.fault(
                first.unwrap_or(start),
                format_args!("this part of the metadata needs `{key}`"),
            ),
            None => Ok(Value::Map(entries.into_iter().map(|(key, it)| (key.into(), it)).collect())),
        }
    }
}

/// Like LLVM, takes a scalar's type from its text, even in quotes.
fn guess(text: String) -> Value {
    let negative = || 0i64.checked_sub_unsigned(number(text.strip_prefix('-')?)?);
    if let Some(whole) = number(&text).map(Value::from).or_else(|| negative().map(Value::from)) {
        whole
    } else if let Ok(truth) = text.parse::<bool>() {
        truth.into()
    } else if let Ok(float) = text.parse::<f64>() {
        if (float as f32).is_normal() { Value::F32(float as f32) } else { Value::F64(float) }
    } else {
        text.into()
    }
}

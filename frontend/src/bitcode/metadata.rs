//! Metadata: tuples, and the debug nodes that line tables need. Any other node is an empty tuple.

use super::Bitcode;
use super::codes::{constant, metadata};
use super::constants::{Meaning, Text};
use super::spelling::{is_word, put, quoted};
use super::stream::{Bits, Record, Span, bytes_of, item};
use crate::{Result, malformed};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use wavelift_mir::SourceLoc;

#[derive(Clone)]
enum Node<'a> {
    String(&'a [u8]),
    Constant(u64),
    /// A record's code, where its fields are in [`Metadata::fields`], and the shift that applies to them.
    Record(u64, Range<usize>, u64),
}

#[derive(Default)]
pub(super) struct Metadata<'a> {
    /// The module's nodes, and then those of each function that has been read.
    nodes: Vec<Node<'a>>,
    fields: Vec<u64>,
    module_nodes: u64,
    /// Every function numbers its own nodes from the module's last. This takes the current one's to `nodes`.
    shift: u64,
    kinds: FxHashMap<u64, String>,
    pub named: Vec<(Vec<u8>, Vec<u64>)>,
    /// The nodes that text refers to, and those among them that are not written yet.
    mentioned: FxHashSet<u64>,
    unwritten: Vec<u64>,
}

/// What a field of a debug node holds.
#[derive(Clone, Copy)]
enum Holds {
    Number,
    /// A node's number.
    Node,
    /// A node's number plus one, or zero.
    Optional,
}

/// A field's label, its index in the record, and what it holds.
type Field = (&'static str, usize, Holds);

/// The name of a debug node, and the fields that are kept of it.
fn debug_node(code: u64) -> Option<(&'static str, &'static [Field])> {
    use Holds::*;
    Some(match code {
        metadata::LOCATION => {
            ("DILocation", &[("line", 1, Number), ("column", 2, Number), ("scope", 3, Node)])
        }
        metadata::FILE => ("DIFile", &[("filename", 1, Optional), ("directory", 2, Optional)]),
        metadata::COMPILE_UNIT => {
            ("DICompileUnit", &[("file", 2, Optional), ("emissionKind", 8, Number)])
        }
        metadata::SUBPROGRAM => (
            "DISubprogram",
            &[
                ("name", 2, Optional),
                ("file", 4, Optional),
                ("line", 5, Number),
                ("unit", 12, Optional),
            ],
        ),
        metadata::LEXICAL_BLOCK => {
            ("DILexicalBlock", &[("scope", 1, Optional), ("file", 2, Optional)])
        }
        metadata::LEXICAL_BLOCK_FILE => {
            ("DILexicalBlockFile", &[("scope", 1, Optional), ("file", 2, Optional)])
        }
        _ => return None,
    })
}

impl<'a> Metadata<'a> {
    pub fn read_kind(&mut self, record: &Record) -> Result {
        let mut fields = record.read();
        let (number, name) = (fields.take()?, bytes_of(fields.rest));
        if is_word(&name) {
            self.kinds.insert(number, String::from_utf8_lossy(&name).into());
        }
        Ok(())
    }

    /// The nodes read so far are the module's.
    pub fn end_module(&mut self) {
        self.module_nodes = self.nodes.len() as u64;
    }

    pub fn start_function(&mut self) {
        self.shift = self.nodes.len() as u64 - self.module_nodes;
    }

    pub fn read(&mut self, record: &Record<'a>) -> Result {
        match record.code {
            metadata::VALUE => self.nodes.push(Node::Constant(record.field(1))),
            metadata::NAME => self.named.push((bytes_of(&record.fields), Vec::new())),
            metadata::NAMED_TUPLE => {
                self.named.last_mut().into_iter().for_each(|last| last.1.clone_from(&record.fields))
            }
            metadata::STRINGS => self.read_strings(record)?,
            metadata::KIND
            | metadata::GLOBAL_ATTACHMENT
            | metadata::INDEX_OFFSET
            | metadata::INDEX => {}
            code => {
                let start = self.fields.len();
                self.fields.extend(&record.fields);
                self.nodes.push(Node::Record(code, start..self.fields.len(), self.shift));
            }
        }
        Ok(())
    }

    /// The blob has the lengths, and then the characters.
    fn read_strings(&mut self, record: &Record<'a>) -> Result {
        let [count, offset] = record.read().take_array()?;
        let damaged = || malformed(record.loc, "the metadata's strings are damaged");
        let Some((lengths, mut characters)) = record.blob.split_at_checked(offset as usize) else {
            return damaged();
        };
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            let string =
                lengths.variable(6).ok().and_then(|length| characters.split_off(..length as usize));
            let Some(string) = string else { return damaged() };
            self.nodes.push(Node::String(string));
        }
        Ok(())
    }
}

impl<'a> Bitcode<'a> {
    pub(super) fn read_metadata(&mut self, span: Span<'a>) -> Result {
        self.shared.each_record(span, |record| self.metadata.read(record))
    }

    /// Writes a reference to a node, as the current function numbers it.
    pub(super) fn node(&mut self, number: u64, out: &mut String, loc: SourceLoc) -> Result {
        self.shifted_node(number, self.metadata.shift, out, loc)
    }

    fn shifted_node(
        &mut self,
        number: u64,
        shift: u64,
        out: &mut String,
        loc: SourceLoc,
    ) -> Result {
        let number =
            if number < self.metadata.module_nodes { number } else { number.saturating_add(shift) };
        self.check_growth(out, loc)?;
        match *item(&self.metadata.nodes, number, "metadata node", loc)? {
            Node::String(bytes) => put!(*out, "!{}", quoted(bytes)),
            Node::Constant(value) => {
                match self.values[..self.module_values].get(value as usize).map(|it| &it.meaning) {
                    // Metadata alone does not keep a global, so only a name may stand for one.
                    Some(
                        Meaning::Global(_)
                        | Meaning::Constant(constant::NULL..=constant::FLOAT | constant::POISON, _),
                    ) => {
                        let mut text = Text::default();
                        self.typed_constant(value, &mut text, loc, 0)?;
                        out.push_str(&text.text);
                    }
                    _ => out.push_str("null"),
                }
            }
            Node::Record(..) => {
                if self.metadata.mentioned.insert(number) {
                    self.metadata.unwritten.push(number);
                }
                put!(*out, "!{number}");
            }
        }
        Ok(())
    }

    /// Writes pairs of a kind and a node, each after `separator`.
    pub(super) fn attachments(
        &mut self,
        pairs: &[u64],
        separator: &str,
        loc: SourceLoc,
    ) -> Result<String> {
        let mut out = String::new();
        for &[kind, node] in pairs.as_chunks().0 {
            if let Some(kind) = self.metadata.kinds.get(&kind) {
                put!(out, "{separator}!{kind} ");
                self.node(node, &mut out, loc)?;
            }
        }
        Ok(out)
    }

    /// Writes the named metadata, and every node that has been referred to.
    pub(super) fn write_metadata(&mut self, out: &mut String) -> Result {
        for (name, nodes) in
            std::mem::take(&mut self.metadata.named).iter().filter(|it| is_word(&it.0))
        {
            put!(*out, "!{} = ", String::from_utf8_lossy(name));
            self.tuple(nodes.iter().copied().map(Some), 0, out)?;
        }
        while let Some(number) = self.metadata.unwritten.pop() {
            let Node::Record(code, range, shift) = self.metadata.nodes[number as usize].clone()
            else {
                continue;
            };
            let fields = self.metadata.fields[range].to_vec();
            put!(*out, "!{number} = ");
            let Some((name, kept)) = debug_node(code) else {
                let items = fields
                    .iter()
                    .filter(|_| matches!(code, metadata::TUPLE | metadata::DISTINCT_TUPLE))
                    .map(|it| it.checked_sub(1));
                self.tuple(items, shift, out)?;
                continue;
            };
            put!(*out, "!{name}(");
            let mut separator = "";
            for &(label, index, holds) in kept {
                let field = fields.get(index).copied().unwrap_or(0);
                if matches!(holds, Holds::Optional) && field == 0 {
                    continue;
                }
                put!(*out, "{}{label}: ", std::mem::replace(&mut separator, ", "));
                let start = out.len();
                match holds {
                    Holds::Number => put!(*out, "{field}"),
                    Holds::Node => self.shifted_node(field, shift, out, SourceLoc::UNKNOWN)?,
                    Holds::Optional => {
                        self.shifted_node(field - 1, shift, out, SourceLoc::UNKNOWN)?
                    }
                }
                // The string of a field has no sigil.
                if out[start..].starts_with("!\"") {
                    out.remove(start);
                }
            }
            out.push_str(")\n");
        }
        Ok(())
    }

    fn tuple(
        &mut self,
        items: impl Iterator<Item = Option<u64>>,
        shift: u64,
        out: &mut String,
    ) -> Result {
        out.push_str("!{");
        for (index, item) in items.enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            match item {
                Some(number) => self.shifted_node(number, shift, out, SourceLoc::UNKNOWN)?,
                None => out.push_str("null"),
            }
        }
        out.push_str("}\n");
        Ok(())
    }
}

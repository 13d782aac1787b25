//! The metadata of a module or of a function, as the file has it.

use super::bits::Bits;
use super::codes::metadata;
use super::stream::{Entry, Fields, Pool, Record, Span, Stream};
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use std::mem::take;
use std::ops::Range;

pub(super) enum Node {
    /// Where it is in the file.
    String(Range<usize>),
    Value(u64),
    Record(Record),
}

#[derive(Default)]
pub(super) struct Metadata {
    pub nodes: Vec<Node>,
    /// Each name, and the record that lists its nodes.
    pub named: Vec<(Vec<u8>, Record)>,
    /// By the number of a global. After that number, the record has pairs of a kind and a node.
    pub of_globals: FxHashMap<u64, Record>,
}

impl Metadata {
    pub fn read(&mut self, stream: &Stream, span: Span, pool: &mut Pool) -> Result {
        let (mut block, mut name) = (stream.enter(span), Vec::new());
        while let Some(entry) = block.advance(pool)? {
            let Entry::Record(record) = entry else { continue };
            let fields = pool.fields(&record);
            match record.code {
                metadata::VALUE => self.nodes.push(Node::Value(fields.get(1))),
                metadata::NAME => name = fields.bytes(),
                metadata::NAMED_TUPLE => self.named.push((take(&mut name), record)),
                metadata::STRINGS => {
                    self.read_strings(fields, &stream.bytes, take(&mut block.blob))?
                }
                metadata::GLOBAL_ATTACHMENT => drop(self.of_globals.insert(fields.get(0), record)),
                metadata::KIND | metadata::INDEX_OFFSET | metadata::INDEX => {}
                _ => self.nodes.push(Node::Record(record)),
            }
        }
        Ok(())
    }

    /// The blob has the lengths, and then the characters.
    fn read_strings(&mut self, mut fields: Fields, file: &[u8], blob: Range<usize>) -> Result {
        let [count, offset] = fields.take_array()?;
        let damaged = || malformed(fields.loc, "the metadata's strings are damaged");
        if offset > blob.len() as u64 {
            return damaged();
        }
        let mut start = blob.start + offset as usize;
        let mut lengths = Bits::new(&file[blob.start..start]);
        for _ in 0..count {
            let length = lengths.variable(6);
            if lengths.check().is_err() || length > (blob.end - start) as u64 {
                return damaged();
            }
            self.nodes.push(Node::String(start..start + length as usize));
            start += length as usize;
        }
        Ok(())
    }
}

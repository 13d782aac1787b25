//! The body of a function.
//!
//! Names and attached metadata come after the instructions, so the text is written with holes for them.

use super::Bitcode;
use super::codes::{block, body, name};
use super::constants::{Meaning, Text, Value};
use super::spelling::{self, put};
use super::stream::{Entry, Record, Span, bytes_of, item};
use super::types::{Shape, Type};
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use wavelift_mir::SourceLoc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Hole {
    Value(u64),
    Block(u64),
    /// The metadata of the instruction with this number.
    Attachments(u64),
}

#[derive(Default)]
pub(super) struct Body {
    pub parameters: Vec<String>,
    /// From the function's own attachments to the closing brace.
    pub text: Text,
}

pub(super) struct BodyWriter<'m, 'a> {
    pub module: &'m mut Bitcode<'a>,
    pub out: Text,
    holes: Vec<(usize, Hole)>,
    fillings: FxHashMap<Hole, String>,
    /// The arguments, blocks and results, in the order that unnamed ones are numbered.
    definitions: Vec<Hole>,
    blocks: u64,
    instructions: u64,
    in_block: bool,
    /// The operand bundles of the next call.
    pub bundles: Vec<u64>,
    last_location: String,
    own_attachments: String,
}

impl<'a> Bitcode<'a> {
    pub(super) fn body(&mut self, span: Span<'a>, params: &[Type]) -> Result<Body> {
        let fields = self.constant_fields.len();
        self.metadata.start_function();
        let mut writer = BodyWriter {
            module: self,
            out: Text::default(),
            holes: Vec::new(),
            fillings: FxHashMap::default(),
            definitions: Vec::new(),
            blocks: 0,
            instructions: 0,
            in_block: false,
            bundles: Vec::new(),
            last_location: String::new(),
            own_attachments: String::new(),
        };
        params.iter().for_each(|&ty| writer.define(ty));
        writer.read(span)?;
        let body = writer.finish(params.len());
        self.values.truncate(self.module_values);
        self.constant_fields.truncate(fields);
        body
    }
}

impl<'a> BodyWriter<'_, 'a> {
    fn read(&mut self, span: Span<'a>) -> Result {
        let mut records = self.module.shared.enter(span);
        while let Some(entry) = records.advance()? {
            match entry {
                Entry::Record => self.record(&records.record)?,
                Entry::Block(inner) if inner.id == block::CONSTANTS => {
                    self.module.read_constants(inner)?
                }
                Entry::Block(inner) if inner.id == block::METADATA => {
                    self.module.read_metadata(inner)?
                }
                Entry::Block(inner) if matches!(inner.id, block::NAMES | block::ATTACHMENTS) => {
                    let mut notes = self.module.shared.enter(inner);
                    while notes.advance()?.is_some() {
                        self.note(inner.id, &notes.record)?;
                    }
                }
                Entry::Block(_) => {}
            }
        }
        Ok(())
    }

    /// Takes a name, or the metadata of an instruction or of the function.
    fn note(&mut self, kind: u64, record: &Record) -> Result {
        let mut fields = record.read();
        let (hole, text) = match (kind, record.code) {
            (block::NAMES, name::VALUE) => {
                (Hole::Value(fields.take()?), spelling::name(&bytes_of(fields.rest)))
            }
            (block::NAMES, name::BLOCK) => {
                (Hole::Block(fields.take()?), spelling::name(&bytes_of(fields.rest)))
            }
            (block::NAMES, _) => return Ok(()),
            _ if fields.rest.len().is_multiple_of(2) => {
                self.own_attachments = self.module.attachments(fields.rest, " ", record.loc)?;
                return Ok(());
            }
            _ => (
                Hole::Attachments(fields.take()?),
                self.module.attachments(fields.rest, ", ", record.loc)?,
            ),
        };
        self.module.written += text.len();
        self.fillings.insert(hole, text);
        Ok(())
    }

    fn record(&mut self, record: &Record) -> Result {
        self.module.check_growth(&self.out.text, record.loc)?;
        match record.code {
            body::BLOCK_COUNT
            | body::BLOCK_ADDRESS_USERS
            | body::FIRST_DEBUG_RECORD..=body::LAST_DEBUG_RECORD => {}
            body::SAME_LOCATION => self.out.text += &self.last_location,
            body::LOCATION => {
                let [line, column, scope] = record.read().take_array()?;
                self.last_location =
                    format!(", !dbg !DILocation(line: {line}, column: {column}, scope: ");
                self.module.node(scope.wrapping_sub(1), &mut self.last_location, record.loc)?;
                self.last_location.push(')');
                self.out.text += &self.last_location;
            }
            body::OPERAND_BUNDLE => self.bundles.push(record.field(0)),
            _ => self.statement(record)?,
        }
        Ok(())
    }

    fn statement(&mut self, record: &Record) -> Result {
        if !std::mem::replace(&mut self.in_block, true) {
            self.out.text.push_str(if self.blocks == 0 { "\n" } else { "\n\n" });
            self.hole(Hole::Block(self.blocks));
            self.definitions.push(Hole::Block(self.blocks));
            self.out.text.push(':');
            self.blocks += 1;
        }
        self.out.text.push_str("\n  ");
        let (start, first_hole) = (self.out.text.len(), self.holes.len());
        let result = self.instruction(record)?;
        if let Some(ty) = result.filter(|&ty| *self.module.types.shape(ty) != Shape::Word("void")) {
            const ASSIGNMENT: &str = "% = ";
            self.out.text.insert_str(start, ASSIGNMENT);
            self.holes[first_hole..].iter_mut().for_each(|hole| hole.0 += ASSIGNMENT.len());
            self.holes
                .insert(first_hole, (start + 1, Hole::Value(self.module.values.len() as u64)));
            self.define(ty);
        }
        self.hole(Hole::Attachments(self.instructions));
        self.instructions += 1;
        Ok(())
    }

    pub fn end_block(&mut self) {
        self.in_block = false;
    }

    fn define(&mut self, ty: Type) {
        self.definitions.push(Hole::Value(self.module.values.len() as u64));
        self.module.values.push(Value { ty, meaning: Meaning::Local });
    }

    fn hole(&mut self, hole: Hole) {
        self.holes.push((self.out.text.len(), hole));
    }

    pub fn block(&mut self, number: u64) {
        self.out.text.push('%');
        self.hole(Hole::Block(number));
    }

    /// Writes a value without its type. It may be one that is defined later.
    pub fn value(&mut self, number: u64, loc: SourceLoc) -> Result {
        match item(&self.module.values, number, "value", loc).map(|value| &value.meaning) {
            Ok(Meaning::Local) | Err(_) => {
                self.out.text.push('%');
                self.hole(Hole::Value(number));
                Ok(())
            }
            Ok(_) => self.module.constant(number, &mut self.out, loc, 0),
        }
    }

    fn finish(mut self, parameters: usize) -> Result<Body> {
        let mut unnamed = 0u64..;
        for &definition in &self.definitions {
            self.fillings
                .entry(definition)
                .or_insert_with(|| unnamed.next().unwrap_or(0).to_string());
        }
        let (mut text, mut done) = (format!("{} {{", self.own_attachments), 0);
        for &(position, hole) in &self.holes {
            text += &self.out.text[std::mem::replace(&mut done, position)..position];
            match (self.fillings.get(&hole), hole) {
                (Some(filling), _) => text += filling,
                (None, Hole::Attachments(_)) => {}
                (None, Hole::Value(number) | Hole::Block(number)) => {
                    return malformed(
                        SourceLoc::UNKNOWN,
                        format!("a function lacks its value or block {number}"),
                    );
                }
            }
            self.module.check_growth(&text, SourceLoc::UNKNOWN)?;
        }
        put!(text, "{}\n}}", &self.out.text[done..]);
        let parameters =
            self.definitions[..parameters].iter().map(|it| self.fillings[it].clone()).collect();
        Ok(Body { parameters, text: Text { text, globals: self.out.globals } })
    }
}

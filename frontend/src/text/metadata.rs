//! The syntax of metadata. Most of it is only ever skipped.

use super::Reader;
use super::cursor::Name;
use super::debug::Located;
use crate::translate::{Annotation, Class, Item, Items, Tuples, TypeId, Unit};
use crate::{Result, malformed};
use wavelift_mir::{FuncId, SourceLoc};

/// A node is found by where it is written or referred to.
impl<'a> Tuples<'a> for Reader<'a> {
    fn tuple(&mut self, unit: &mut Unit, position: usize) -> Result<Items<'a>> {
        self.visit(position, |reader| reader.tuple_here(unit))
    }
}

impl<'a> Reader<'a> {
    /// Skips `!7`, `!"text"`, `!{...}` or `!DIThing(...)`.
    #[inline]
    pub(super) fn skip_metadata(&mut self) -> Result {
        self.input.eat_word("distinct");
        self.input.expect(b'!')?;
        if self.input.peek().is_ascii_digit() {
            return self.input.number::<u32>().map(drop);
        }
        self.input.word();
        if !matches!(self.input.peek(), b'{' | b'(' | b'"') {
            return self.input.expected("metadata");
        }
        self.input.skip().map(drop)
    }

    /// Reads the tuple that is written or referred to here. Any other node has no items.
    fn tuple_here(&mut self, unit: &mut Unit) -> Result<Items<'a>> {
        self.input.eat_word("distinct");
        let start = self.input;
        self.input.expect(b'!')?;
        if self.input.peek().is_ascii_digit() {
            let number: u32 = self.input.number()?;
            return match self.nodes.get(&number) {
                Some(&position) => self.tuple(unit, position),
                None => malformed(start.loc(), format!("!{number} is not defined")),
            };
        }
        let mut items = Items::new();
        if self.input.eat(b'{') {
            self.list(b'}', |reader| reader.item(unit).map(|item| items.push(item)))?;
        } else {
            self.input = start;
            self.skip_metadata()?;
        }
        Ok(items)
    }

    fn item(&mut self, unit: &mut Unit) -> Result<Item<'a>> {
        let position = self.input.position();
        if self.input.peek() == b'!' && self.input.peek_at(1) == b'"' {
            self.input.advance(1);
            return self.input.text_string().map(Item::Text);
        } else if self.input.peek() == b'!' {
            return self.skip_metadata().map(|()| Item::Node(position));
        } else if self.input.eat_word("null") {
            return Ok(Item::Other(TypeId::VOID));
        }
        let ty = self.ty(&mut unit.types)?;
        if self.input.peek() == b'@' {
            return Ok(Item::Global(self.input.name()?.text().into()));
        } else if unit.types[ty].class == Class::Pointer {
            // It may name a global that has not been read yet.
            return self.skip_operand().map(|()| Item::Other(ty));
        }
        Ok(Item::of(self.constant(unit, ty)?, unit))
    }

    /// Skips to the comma or bracket that ends an operand.
    pub(super) fn skip_operand(&mut self) -> Result {
        let mut open_vectors = 0usize;
        while open_vectors > 0 || !matches!(self.input.peek(), b',' | b')' | b'}') {
            match self.input.peek() {
                b'<' => open_vectors += 1,
                b'>' => open_vectors = open_vectors.saturating_sub(1),
                _ => {}
            }
            self.input.skip()?;
        }
        Ok(())
    }

    pub(super) fn named_metadata(&mut self, unit: &mut Unit, name: Name) -> Result {
        let name = name.text();
        if !Unit::reads_named_metadata(&name) {
            return self.skip_metadata();
        }
        let items = self.tuple_here(unit)?;
        unit.add_named_metadata(&name, &items, self)
    }

    /// The name of the attachment here. A name followed by `=` starts the next entity instead.
    #[inline]
    pub(super) fn attachment_name(&mut self) -> Option<&'a str> {
        let mut ahead = self.input;
        let name = if ahead.eat(b'!') { ahead.word() } else { return None };
        (!name.is_empty() && ahead.peek() != b'=').then(|| {
            self.input = ahead;
            name
        })
    }

    /// Reads the node of an attachment on a function.
    pub(super) fn function_attachment(
        &mut self,
        unit: &mut Unit,
        id: FuncId,
        name: &str,
    ) -> Result {
        let node = self.input.position();
        if name == "dbg" {
            self.debug.functions.push((unit.module.functions[id].loc, node));
        }
        unit.attach(id, name, node, self)?;
        self.skip_metadata()
    }

    /// Takes a `!dbg` that is written as LLVM writes it, and returns whether there was one.
    #[inline]
    pub(super) fn debug_location(&mut self, instruction: SourceLoc) -> Result<bool> {
        const ATTACHMENT: &[u8] = b"!dbg !";
        let Some([b'0'..=b'9', ..]) = self.input.rest().strip_prefix(ATTACHMENT) else {
            return Ok(false);
        };
        let digits = self.input.position() + ATTACHMENT.len();
        self.input.seek(digits);
        let number = Some(self.input.number()?);
        self.debug.instructions.push(Located { instruction, position: digits - 1, number });
        Ok(true)
    }

    /// Reads an attachment on an instruction, after its comma.
    #[inline]
    pub(super) fn annotation(
        &mut self,
        unit: &mut Unit,
        instruction: SourceLoc,
    ) -> Result<Option<Annotation>> {
        let Some(name) = self.attachment_name() else { return self.input.expected("metadata") };
        let node = self.input.position();
        if name == "dbg" {
            self.debug.instructions.push(Located { instruction, position: node, number: None });
        }
        let annotation = unit.annotation(name, node, self)?;
        self.skip_metadata().map(|()| annotation)
    }
}

//! The blocks and the values of a function's body, which may be used before they are defined.

use super::Reader;
use super::debug::Lines;
use crate::bitcode::codes::body;
use crate::bitcode::function::Meaning;
use crate::bitcode::instruction::{Decoder, Operand};
use crate::bitcode::types::Type;
use crate::translate::{Body, TypeId, Unit, Value};
use crate::{Result, malformed};
use wavelift_mir::{Block, FuncId, SourceLoc};

pub(super) struct BodyReader<'s, 'r, 'f> {
    pub reader: &'s mut Reader<'r>,
    pub body: Body<'f>,
    /// Parameters and results. One from `defined` on is a placeholder, or void if nothing has used it.
    values: Vec<Value>,
    defined: usize,
    /// The blocks that have been named or started, by their numbers.
    blocks: Vec<Option<Block>>,
    started: usize,
    /// The number that names the next block or value which has no name, in decimal.
    unnamed: String,
    /// The tags of the operand bundles of the next call.
    pub bundles: Vec<u64>,
}

impl Reader<'_> {
    pub(super) fn body(&mut self, unit: &mut Unit, id: FuncId) -> Result<Lines> {
        let (function, mut lines) = (self.scope.function, Lines::default());
        for &[kind, node] in function.own_attachments() {
            match self.scope.file.metadata_kind(kind)? {
                "dbg" => self.subprogram(node, &mut lines)?,
                name => unit.attach(id, name, node as usize, self)?,
            }
        }
        // Each block and each result has a record.
        let most = function.records.len();
        unit.define_function(id, most, |body| {
            let (values, blocks) =
                (vec![Value::VOID; function.parameters + most], vec![None; most]);
            let (unnamed, bundles) = ("0".into(), Vec::new());
            BodyReader {
                reader: self,
                body,
                values,
                defined: 0,
                blocks,
                started: 0,
                unnamed,
                bundles,
            }
            .read(&mut lines)
        })?;
        Ok(lines)
    }
}

/// Adds one to a decimal number, which costs less than writing each afresh.
fn count_up(digits: &mut String) {
    match digits.pop() {
        Some('9') => {
            count_up(digits);
            digits.push('0');
        }
        digit => digits.push(char::from(digit.unwrap_or('0') as u8 + 1)),
    }
}

impl BodyReader<'_, '_, '_> {
    fn read(mut self, lines: &mut Lines) -> Result {
        let (scope, own) = (self.reader.scope, self.reader.loc);
        let function = scope.function;
        for index in 0..function.parameters {
            let name = function.value_name(index);
            self.values[index] =
                self.body.parameter(index, name.unwrap_or(&self.unnamed), name.is_some())?;
            self.count(name);
        }
        self.defined = function.parameters;
        let first = (scope.first_result() - function.parameters) as u64;
        let (mut attachments, mut instructions) = (function.attachments().peekable(), 0);
        let (mut in_block, mut line) = (false, None);
        for record in &function.records {
            let fields = function.pool.fields(record);
            match record.code {
                body::LOCATION | body::SAME_LOCATION if instructions == 0 => {}
                body::LOCATION => {
                    line = self.reader.line(fields, lines)?;
                    lines.add(self.reader.loc, line);
                }
                body::SAME_LOCATION => lines.add(self.reader.loc, line),
                body::OPERAND_BUNDLE => self.bundles.push(fields.get(0)),
                code => {
                    if !in_block {
                        self.start_block()?;
                    }
                    self.reader.loc = record.loc;
                    self.body.begin(record.loc);
                    let next = first + self.defined as u64;
                    let value = self
                        .instruction(code, &mut Decoder { fields, tables: scope.tables, next })?;
                    if value.ty != TypeId::VOID {
                        self.define(value)?;
                    }
                    while let Some((_, pairs)) = attachments.next_if(|it| it.0 == instructions) {
                        self.annotate(pairs)?;
                    }
                    (in_block, instructions) = (!self.body.end(), instructions + 1);
                }
            }
        }
        if in_block || self.started == 0 {
            return malformed(self.reader.loc, "the function ends before its last block does");
        }
        self.check_all_defined(own)?;
        self.body.finish();
        Ok(())
    }

    /// Moves on to the next number, if the last one served as a name.
    #[inline]
    fn count(&mut self, name: Option<&str>) {
        if name.is_none() {
            count_up(&mut self.unnamed);
        }
    }

    fn start_block(&mut self) -> Result {
        let (block, name) =
            (self.block(self.started as u64)?, self.reader.scope.function.block_name(self.started));
        self.body.start_block(block, name.unwrap_or(&self.unnamed));
        self.count(name);
        self.started += 1;
        Ok(())
    }

    #[inline]
    fn define(&mut self, value: Value) -> Result {
        let name = self.reader.scope.function.value_name(self.defined);
        let value = self.body.name(value, name.unwrap_or(&self.unnamed));
        self.count(name);
        let placeholder = std::mem::replace(&mut self.values[self.defined], value);
        self.defined += 1;
        if placeholder.ty != TypeId::VOID {
            self.body.unit.types.expect(value.ty, placeholder.ty, self.reader.loc)?;
            self.body.resolve(placeholder, value);
        }
        Ok(())
    }

    fn annotate(&mut self, pairs: &[[u64; 2]]) -> Result {
        for &[kind, node] in pairs {
            let name = self.reader.scope.file.metadata_kind(kind)?;
            if let Some(annotation) = self.body.unit.annotation(name, node as usize, self.reader)? {
                self.body.annotate(annotation);
            }
        }
        Ok(())
    }

    fn check_all_defined(&self, loc: SourceLoc) -> Result {
        if self.values[self.defined..].iter().any(|value| value.ty != TypeId::VOID) {
            return malformed(loc, "the function uses a value that it does not define");
        } else if self.blocks[self.started..].iter().any(Option::is_some) {
            return malformed(loc, "the function names a block that it does not have");
        }
        Ok(())
    }

    pub fn block(&mut self, number: u64) -> Result<Block> {
        match usize::try_from(number).ok().and_then(|index| self.blocks.get_mut(index)) {
            Some(slot) => Ok(*slot.get_or_insert_with(|| self.body.new_block())),
            None => malformed(self.reader.loc, format!("there is no block {number}")),
        }
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) -> Result<TypeId> {
        self.reader.ty(&mut self.body.unit.types, ty)
    }

    #[inline]
    pub fn operand(&mut self, operand: Operand) -> Result<Value> {
        match operand.ty {
            None => self.any_value(operand.number, TypeId::VOID),
            Some(ty) => self.ty(ty).and_then(|ty| self.value(operand.number, ty)),
        }
    }

    /// An operand whose type the instruction implies.
    #[inline]
    pub fn value(&mut self, number: u64, ty: TypeId) -> Result<Value> {
        let value = self.any_value(number, ty)?;
        self.body.unit.types.expect(value.ty, ty, self.reader.loc).map(|()| value)
    }

    /// `ty` is the type that it is given if this is the first use of a later value.
    fn any_value(&mut self, number: u64, ty: TypeId) -> Result<Value> {
        let Meaning::Local(index) = self.reader.scope.meaning(number) else {
            let constant = self.reader.constant(self.body.unit, number)?;
            return self.body.constant(constant);
        };
        match self.values.get_mut(index) {
            Some(known) if known.ty != TypeId::VOID => Ok(*known),
            Some(_) if ty == TypeId::VOID => malformed(self.reader.loc, "a value cannot be void"),
            Some(slot) => self.body.placeholder(ty).inspect(|&placeholder| *slot = placeholder),
            None => malformed(self.reader.loc, format!("there is no value {number}")),
        }
    }
}

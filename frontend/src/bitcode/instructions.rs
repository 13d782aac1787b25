//! The records of instructions.
//!
//! An operand is the distance back from the next value's number. One that points forward is
//! followed by its type, unless the instruction implies that.

use super::attributes::RESULT;
use super::body::BodyWriter;
use super::codes::body;
use super::spelling::{self, ATOMIC_OPERATIONS, BINARY, CASTS, FAST_MATH, GEP_FLAGS, ORDERINGS};
use super::spelling::{address_space, alignment, flags, put, quoted};
use super::stream::{Fields, Record, item, signed};
use super::types::{Shape, Type};
use crate::{Result, malformed, unsupported};
use std::fmt::Display;
use wavelift_mir::SourceLoc;

#[derive(Clone, Copy)]
struct Operand {
    number: u64,
    ty: Type,
}

/// A part of an instruction's text.
#[derive(Clone, Copy)]
enum Part<'p> {
    Words(&'p dyn Display),
    Type(Type),
    Typed(Operand),
    Bare(u64),
    Label(u64),
}

use Part::{Bare, Label, Typed, Words};

const COMMA: Part = Words(&", ");

fn volatile(field: u64) -> &'static str {
    if field == 0 { "" } else { " volatile" }
}

impl BodyWriter<'_, '_> {
    fn number(&self, fields: &mut Fields) -> Result<u64> {
        Ok((self.module.values.len() as u32).wrapping_sub(fields.take()? as u32).into())
    }

    fn ty(&self, fields: &mut Fields) -> Result<Type> {
        self.module.types.numbered(fields.take()?, fields.loc)
    }

    fn operand(&self, fields: &mut Fields) -> Result<Operand> {
        let number = self.number(fields)?;
        let known = self.module.values.get(number as usize);
        Ok(Operand { number, ty: known.map_or_else(|| self.ty(fields), |value| Ok(value.ty))? })
    }

    fn operand_of(&self, ty: Type, fields: &mut Fields) -> Result<Operand> {
        Ok(Operand { number: self.number(fields)?, ty })
    }

    fn write(&mut self, parts: &[Part], loc: SourceLoc) -> Result {
        for &part in parts {
            match part {
                Words(words) => put!(self.out.text, "{words}"),
                Part::Type(ty) => self.out.text += self.module.types.text(ty),
                Typed(Operand { number, ty }) => {
                    self.write(&[Part::Type(ty), Words(&' '), Bare(number)], loc)?
                }
                Bare(number) => self.value(number, loc)?,
                Label(number) => {
                    self.out.text += "label ";
                    self.block(number);
                }
            }
        }
        Ok(())
    }

    /// Writes a keyword with its flags, and then the other parts.
    fn start(
        &mut self,
        keyword: &str,
        flags: impl Display,
        parts: &[Part],
        loc: SourceLoc,
    ) -> Result {
        put!(self.out.text, "{keyword}{flags} ");
        self.write(parts, loc)
    }

    /// Writes an instruction, and returns the type of its result if it may have one.
    pub(super) fn instruction(&mut self, record: &Record) -> Result<Option<Type>> {
        let fields = &mut record.read();
        match record.code {
            body::RETURN | body::BRANCH | body::SWITCH | body::UNREACHABLE => {
                self.end_block();
                self.terminator(record.code, fields).map(|()| None)
            }
            body::ALLOCA
            | body::LOAD
            | body::FENCE
            | body::ATOMIC_LOAD
            | body::STORE
            | body::ATOMIC_STORE
            | body::CMPXCHG
            | body::ATOMIC_RMW => self.memory(record.code, fields),
            body::CALL => self.call(fields).map(Some),
            body::INVOKE
            | body::RESUME
            | body::LANDING_PAD_OLD
            | body::LANDING_PAD..=body::CATCH_SWITCH => {
                unsupported(record.loc, "exception handling")
            }
            body::INDIRECT_BRANCH => unsupported(record.loc, "indirectbr"),
            body::CALLBR => unsupported(record.loc, "callbr"),
            code => self.computation(code, fields).map(Some),
        }
    }

    fn computation(&mut self, code: u64, fields: &mut Fields) -> Result<Type> {
        let loc = fields.loc;
        let first = match code {
            body::PHI => return self.phi(fields),
            body::GEP => return self.gep(fields),
            body::VA_ARG => {
                let list = self.ty(fields)?;
                let (list, ty) = (self.operand_of(list, fields)?, self.ty(fields)?);
                return self
                    .start("va_arg", "", &[Typed(list), COMMA, Part::Type(ty)], loc)
                    .map(|()| ty);
            }
            body::BINARY
            | body::CAST
            | body::EXTRACT_ELEMENT
            | body::INSERT_ELEMENT
            | body::SHUFFLE
            | body::EXTRACT_VALUE
            | body::INSERT_VALUE
            | body::COMPARE
            | body::SELECT
            | body::UNARY
            | body::FREEZE => self.operand(fields)?,
            _ => return unsupported(loc, format_args!("the kind of instruction {code}")),
        };
        let mut result = first.ty;
        match code {
            body::BINARY => {
                let second = self.number(fields)?;
                let (integer, words, float) = fields.choice(&BINARY, "operation")?;
                let (keyword, words) = if self.module.types.is_float(first.ty) {
                    (float, FAST_MATH)
                } else {
                    (integer, words)
                };
                self.start(
                    keyword,
                    flags(fields.optional(), words),
                    &[Typed(first), COMMA, Bare(second)],
                    loc,
                )?;
            }
            body::CAST => {
                result = self.ty(fields)?;
                let (keyword, words) = fields.choice(&CASTS, "cast")?;
                self.start(
                    keyword,
                    flags(fields.optional(), words),
                    &[Typed(first), Words(&" to "), Part::Type(result)],
                    loc,
                )?;
            }
            body::EXTRACT_ELEMENT => {
                result = self.module.types.scalar(first.ty);
                let index = self.operand(fields)?;
                self.start("extractelement", "", &[Typed(first), COMMA, Typed(index)], loc)?;
            }
            body::INSERT_ELEMENT | body::SHUFFLE => {
                let element = self.module.types.scalar(first.ty);
                let second = self.operand_of(
                    if code == body::INSERT_ELEMENT { element } else { first.ty },
                    fields,
                )?;
                let third = self.operand(fields)?;
                if code == body::SHUFFLE {
                    result = self.module.types.shaped_like(third.ty, element);
                }
                let keyword =
                    if code == body::INSERT_ELEMENT { "insertelement" } else { "shufflevector" };
                self.start(
                    keyword,
                    "",
                    &[Typed(first), COMMA, Typed(second), COMMA, Typed(third)],
                    loc,
                )?;
            }
            body::EXTRACT_VALUE => {
                self.start("extractvalue", "", &[Typed(first)], loc)?;
                result = self.indices(first.ty, fields)?;
            }
            body::INSERT_VALUE => {
                let member = self.operand(fields)?;
                self.start("insertvalue", "", &[Typed(first), COMMA, Typed(member)], loc)?;
                self.indices(first.ty, fields)?;
            }
            body::COMPARE => {
                let second = self.number(fields)?;
                let Some((keyword, predicate)) = spelling::comparison(fields.take()?) else {
                    return malformed(loc, "a comparison has an unknown predicate");
                };
                let flags = flags(
                    fields.optional(),
                    if keyword == "fcmp" { FAST_MATH } else { &["samesign"] },
                );
                self.start(
                    keyword,
                    format_args!("{flags} {predicate}"),
                    &[Typed(first), COMMA, Bare(second)],
                    loc,
                )?;
                let boolean = self.module.types.of(Shape::Int(1));
                result = self.module.types.shaped_like(first.ty, boolean);
            }
            body::SELECT => {
                let (second, condition) =
                    (self.operand_of(first.ty, fields)?, self.operand(fields)?);
                let parts = [Typed(condition), COMMA, Typed(first), COMMA, Typed(second)];
                self.start("select", flags(fields.optional(), FAST_MATH), &parts, loc)?;
            }
            body::UNARY => {
                fields.take()?;
                self.start("fneg", flags(fields.optional(), FAST_MATH), &[Typed(first)], loc)?;
            }
            _ => self.start("freeze", "", &[Typed(first)], loc)?,
        }
        Ok(result)
    }

    /// Writes the indices into an aggregate, and returns the type that they lead to.
    fn indices(&mut self, aggregate: Type, fields: &Fields) -> Result<Type> {
        fields.rest.iter().try_fold(aggregate, |ty, &index| {
            put!(self.out.text, ", {index}");
            self.module.types.member(ty, index, fields.loc)
        })
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Type> {
        let ty = self.ty(fields)?;
        let (inputs, rest) = fields.rest.as_chunks();
        self.start(
            "phi",
            flags(rest.first().copied().unwrap_or(0), FAST_MATH),
            &[Part::Type(ty)],
            fields.loc,
        )?;
        for (index, &[distance, block]) in inputs.iter().enumerate() {
            let number = (self.module.values.len() as i64).wrapping_sub(signed(distance)) as u64;
            self.write(
                &[Words(if index == 0 { &" [ " } else { &", [ " }), Bare(number), COMMA],
                fields.loc,
            )?;
            self.block(block);
            self.out.text += " ]";
        }
        Ok(ty)
    }

    fn gep(&mut self, fields: &mut Fields) -> Result<Type> {
        let (flags, source, base) =
            (flags(fields.take()?, GEP_FLAGS), self.ty(fields)?, self.operand(fields)?);
        self.start("getelementptr", flags, &[Part::Type(source), COMMA, Typed(base)], fields.loc)?;
        let mut result = base.ty;
        while !fields.rest.is_empty() {
            let index = self.operand(fields)?;
            self.write(&[COMMA, Typed(index)], fields.loc)?;
            if self.module.types.scalar(result) == result {
                result = self.module.types.shaped_like(index.ty, result);
            }
        }
        Ok(result)
    }

    fn terminator(&mut self, code: u64, fields: &mut Fields) -> Result {
        let loc = fields.loc;
        match (code, fields.rest) {
            (body::RETURN, []) => self.write(&[Words(&"ret void")], loc),
            (body::RETURN, _) => self.start("ret", "", &[Typed(self.operand(fields)?)], loc),
            (body::BRANCH, &[target]) => self.start("br", "", &[Label(target)], loc),
            (body::BRANCH, _) => {
                let ([if_true, if_false], condition) = (fields.take_array()?, self.number(fields)?);
                self.start(
                    "br i1",
                    "",
                    &[Bare(condition), COMMA, Label(if_true), COMMA, Label(if_false)],
                    loc,
                )
            }
            (body::SWITCH, _) => {
                let ty = self.ty(fields)?;
                let (value, default) = (self.operand_of(ty, fields)?, fields.take()?);
                self.start(
                    "switch",
                    "",
                    &[Typed(value), COMMA, Label(default), Words(&" [")],
                    loc,
                )?;
                for &[number, target] in fields.rest.as_chunks().0 {
                    self.write(
                        &[Words(&"\n    "), Typed(Operand { number, ty }), COMMA, Label(target)],
                        loc,
                    )?;
                }
                self.write(&[Words(&"\n  ]")], loc)
            }
            _ => self.write(&[Words(&"unreachable")], loc),
        }
    }

    /// An ordering and a scope, as they follow the operands.
    fn synchronization(&self, fields: &mut Fields) -> Result<String> {
        let ordering = fields.choice(&ORDERINGS, "ordering")?;
        Ok(match &item(&self.module.scopes, fields.take()?, "scope", fields.loc)?[..] {
            [] => format!(" {ordering}"),
            scope => format!(" syncscope({}) {ordering}", quoted(scope)),
        })
    }

    fn memory(&mut self, code: u64, fields: &mut Fields) -> Result<Option<Type>> {
        let loc = fields.loc;
        let pointer = match code {
            body::ALLOCA => return self.alloca(fields).map(Some),
            body::FENCE => {
                return self
                    .write(&[Words(&"fence"), Words(&self.synchronization(fields)?)], loc)
                    .map(|()| None);
            }
            _ => self.operand(fields)?,
        };
        if let body::LOAD | body::ATOMIC_LOAD | body::STORE | body::ATOMIC_STORE = code {
            let loads = matches!(code, body::LOAD | body::ATOMIC_LOAD);
            let atomic = matches!(code, body::ATOMIC_LOAD | body::ATOMIC_STORE);
            let (data, result) = match loads {
                true => self.ty(fields).map(|ty| (Part::Type(ty), Some(ty)))?,
                false => (Typed(self.operand(fields)?), None),
            };
            let [align, is_volatile] = fields.take_array()?;
            let order = if atomic { self.synchronization(fields)? } else { String::new() };
            let flags =
                format_args!("{}{}", if atomic { " atomic" } else { "" }, volatile(is_volatile));
            let parts = [data, COMMA, Typed(pointer), Words(&order), Words(&alignment(align))];
            return self
                .start(if loads { "load" } else { "store" }, flags, &parts, loc)
                .map(|()| result);
        }
        let value = self.operand(fields)?;
        if code == body::ATOMIC_RMW {
            let operation = fields.choice(&ATOMIC_OPERATIONS, "atomic operation")?;
            let (is_volatile, order) = (volatile(fields.take()?), self.synchronization(fields)?);
            let parts = [
                Typed(pointer),
                COMMA,
                Typed(value),
                Words(&order),
                Words(&alignment(fields.optional())),
            ];
            return self
                .start("atomicrmw", format_args!("{is_volatile} {operation}"), &parts, loc)
                .map(|()| Some(value.ty));
        }
        let (new, is_volatile) = (self.operand_of(value.ty, fields)?, volatile(fields.take()?));
        let order =
            format!("{} {}", self.synchronization(fields)?, fields.choice(&ORDERINGS, "ordering")?);
        let (_weak, align) = (fields.optional(), alignment(fields.optional()));
        let parts =
            [Typed(pointer), COMMA, Typed(value), COMMA, Typed(new), Words(&order), Words(&align)];
        self.start("cmpxchg", is_volatile, &parts, loc)?;
        let fields = vec![value.ty, self.module.types.of(Shape::Int(1))];
        Ok(Some(self.module.types.of(Shape::Struct { fields, packed: false })))
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Type> {
        let (ty, count_type) = (self.ty(fields)?, self.ty(fields)?);
        let [number, packed] = fields.take_array()?;
        let space = fields.rest.first().copied().unwrap_or(self.module.stack_space);
        let align = alignment(packed & 0x1f | (packed >> 8 & 7) << 5);
        let parts =
            [Part::Type(ty), COMMA, Typed(Operand { number, ty: count_type }), Words(&align)];
        self.start("alloca", "", &parts, fields.loc)?;
        put!(self.out.text, ", addrspace({space})");
        Ok(self.module.types.of(Shape::Pointer(space)))
    }

    fn call(&mut self, fields: &mut Fields) -> Result<Type> {
        const MUST_TAIL: u64 = 1 << 14;
        const HAS_FAST_MATH: u64 = 1 << 17;
        let (loc, [list, convention]) = (fields.loc, fields.take_array()?);
        let fast =
            flags(if convention & HAS_FAST_MATH == 0 { 0 } else { fields.take()? }, FAST_MATH);
        let (signature, callee) = (self.ty(fields)?, self.operand(fields)?);
        let types = &self.module.types;
        let (Shape::Function { result, params, variadic }, &Shape::Pointer(space)) =
            (types.shape(signature).clone(), types.shape(callee.ty))
        else {
            return malformed(loc, "a call needs a function type and a pointer");
        };
        let tail = if convention & MUST_TAIL == 0 { "" } else { "musttail " };
        let convention = spelling::calling_convention(convention >> 1 & 0x3ff);
        let attributes = self.module.attributes.at(list, RESULT, loc)?;
        put!(self.out.text, "{tail}call{fast}{convention}{attributes}{} ", address_space(space));
        let spelled = Part::Type(if variadic { signature } else { result });
        self.write(&[spelled, Words(&' '), Bare(callee.number), Words(&'(')], loc)?;
        let mut position = 0;
        while position < params.len() || !fields.rest.is_empty() {
            let Operand { number, ty } = match params.get(position) {
                Some(&ty) => self.operand_of(ty, fields)?,
                None => self.operand(fields)?,
            };
            let attributes = self.module.attributes.at(list, RESULT + 1 + position as u64, loc)?;
            let separator = if position == 0 { "" } else { ", " };
            put!(self.out.text, "{separator}{}{attributes} ", self.module.types.text(ty));
            match self.module.types.shape(ty) {
                Shape::Word("metadata") => self.module.node(number, &mut self.out.text, loc)?,
                _ => self.value(number, loc)?,
            }
            self.module.check_growth(&self.out.text, loc)?;
            position += 1;
        }
        self.out.text.push(')');
        self.module.function_attributes(list, &mut self.out.text, loc)?;
        // Any bundle but a convergence token's is refused, so their operands do not matter.
        for (index, &tag) in self.bundles.iter().enumerate() {
            let tag = quoted(item(&self.module.bundle_tags, tag, "bundle tag", loc)?);
            let close = if index + 1 == self.bundles.len() { " ]" } else { "" };
            put!(self.out.text, "{}{tag}(){close}", if index == 0 { " [ " } else { ", " });
            self.module.check_growth(&self.out.text, loc)?;
        }
        self.bundles.clear();
        Ok(result)
    }
}

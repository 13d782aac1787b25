//! The table of values, and the text of constants.

use super::Bitcode;
use super::codes::constant;
use super::spelling::{self, BINARY, CASTS, GEP_FLAGS, put, quoted};
use super::stream::{Fields, Span, bytes_of, item, signed};
use super::types::{Shape, Type};
use crate::translate::MAX_DEPTH;
use crate::{Result, malformed, unsupported};
use std::ops::Range;
use wavelift_mir::SourceLoc;

#[derive(Clone)]
pub(super) struct Value {
    pub ty: Type,
    pub meaning: Meaning,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Global(usize),
    /// A record's code, and where its fields are in [`Bitcode::constant_fields`].
    Constant(u64, Range<usize>),
    /// An argument or the result of an instruction.
    Local,
}

/// Text, and the globals that it names.
#[derive(Default)]
pub(super) struct Text {
    pub text: String,
    pub globals: Vec<usize>,
}

impl<'a> Bitcode<'a> {
    pub(super) fn read_constants(&mut self, span: Span<'a>) -> Result {
        let mut ty = self.types.of(Shape::Int(32));
        self.shared.each_record(span, |record| {
            if record.code == constant::SET_TYPE {
                ty = self.types.numbered(record.read().take()?, record.loc)?;
            } else {
                let start = self.constant_fields.len();
                self.constant_fields.extend(&record.fields);
                let meaning = Meaning::Constant(record.code, start..self.constant_fields.len());
                self.values.push(Value { ty, meaning });
            }
            Ok(())
        })
    }

    /// Refuses text out of all proportion to the file, which constants that share parts can give.
    pub(super) fn check_growth(&self, text: &str, loc: SourceLoc) -> Result {
        if self.written + text.len() > self.text_limit {
            return unsupported(
                loc,
                format_args!("bitcode whose text exceeds {} bytes", self.text_limit),
            );
        }
        Ok(())
    }

    pub(super) fn typed_constant(
        &self,
        number: u64,
        out: &mut Text,
        loc: SourceLoc,
        depth: u32,
    ) -> Result {
        put!(out.text, "{} ", self.types.text(item(&self.values, number, "value", loc)?.ty));
        self.constant(number, out, loc, depth)
    }

    pub(super) fn constant(
        &self,
        number: u64,
        out: &mut Text,
        loc: SourceLoc,
        depth: u32,
    ) -> Result {
        self.check_growth(&out.text, loc)?;
        if depth > MAX_DEPTH {
            return unsupported(loc, format_args!("nesting more than {MAX_DEPTH} deep"));
        }
        let value = item(&self.values, number, "value", loc)?;
        match &value.meaning {
            &Meaning::Global(index) => {
                out.globals.push(index);
                put!(out.text, "@{}", self.globals[index].spelling);
                Ok(())
            }
            Meaning::Constant(code, range) => {
                let fields = Fields { rest: &self.constant_fields[range.clone()], loc };
                self.constant_record(*code, value.ty, fields, out, depth + 1)
            }
            Meaning::Local => malformed(loc, "a constant refers to an instruction"),
        }
    }

    fn constant_record(
        &self,
        code: u64,
        ty: Type,
        mut fields: Fields,
        out: &mut Text,
        depth: u32,
    ) -> Result {
        let (shape, loc) = (self.types.shape(ty), fields.loc);
        match code {
            constant::NULL => out.text.push_str(match shape {
                Shape::Int(1) => "false",
                Shape::Int(_) => "0",
                Shape::Pointer(_) => "null",
                _ => "zeroinitializer",
            }),
            constant::UNDEF => out.text.push_str("undef"),
            constant::POISON => out.text.push_str("poison"),
            constant::INTEGER if *shape == Shape::Int(1) => {
                put!(out.text, "{}", fields.take()? != 0)
            }
            constant::INTEGER => put!(out.text, "{}", signed(fields.take()?)),
            constant::WIDE_INTEGER => {
                out.text.push_str("u0x0");
                fields.rest.iter().rev().for_each(|&word| put!(out.text, "{:016X}", signed(word)));
            }
            constant::FLOAT => number(shape, fields.take()?, fields.optional(), &mut out.text),
            constant::AGGREGATE | constant::DATA => {
                let (open, close) = match shape {
                    Shape::Vector(..) => ("<", ">"),
                    Shape::Struct { packed: true, .. } => ("<{ ", " }>"),
                    Shape::Struct { .. } => ("{ ", " }"),
                    _ => ("[", "]"),
                };
                out.text.push_str(open);
                for (index, &field) in fields.rest.iter().enumerate() {
                    out.text.push_str(if index == 0 { "" } else { ", " });
                    if code == constant::AGGREGATE {
                        self.typed_constant(field, out, loc, depth)?;
                    } else {
                        let element = self.types.member(ty, 0, loc)?;
                        put!(out.text, "{} ", self.types.text(element));
                        number(self.types.shape(element), field, 0, &mut out.text);
                    }
                }
                out.text.push_str(close);
            }
            constant::STRING | constant::C_STRING => {
                let mut bytes = bytes_of(fields.rest);
                bytes.extend((code == constant::C_STRING).then_some(0));
                put!(out.text, "c{}", quoted(&bytes));
            }
            constant::BLOCK_ADDRESS => out.text.push_str("blockaddress()"),
            constant::DSO_LOCAL_EQUIVALENT | constant::NO_CFI => {
                self.constant(fields.take_array::<2>()?[1], out, loc, depth)?
            }
            constant::ASM_OLD2 | constant::ASM_OLD3 | constant::ASM => {
                let flags = fields.take_many(if code == constant::ASM { 2 } else { 1 })?;
                put!(out.text, "asm{}", spelling::flags(flags[flags.len() - 1], &["sideeffect"]));
                for separator in [" ", ", "] {
                    let length = fields.take()?;
                    put!(out.text, "{separator}{}", quoted(&bytes_of(fields.take_many(length)?)));
                }
            }
            _ => self.expression(code, ty, fields, out, depth)?,
        }
        Ok(())
    }

    fn expression(
        &self,
        code: u64,
        ty: Type,
        mut fields: Fields,
        out: &mut Text,
        depth: u32,
    ) -> Result {
        let loc = fields.loc;
        let operands: Vec<u64> = match code {
            constant::BINARY => {
                put!(out.text, "{} (", fields.choice(&BINARY, "operation")?.0);
                fields.take_many(2)?.into()
            }
            constant::CAST => {
                put!(out.text, "{} (", fields.choice(&CASTS, "cast")?.0);
                fields.take_many(2)?[1..].into()
            }
            constant::COMPARE
                if let [_, a, b, predicate] = *fields.rest
                    && let Some((compare, predicate)) = spelling::comparison(predicate) =>
            {
                put!(out.text, "{compare} {predicate} (");
                vec![a, b]
            }
            constant::GEP_OLD
            | constant::IN_BOUNDS_GEP_OLD
            | constant::GEP_IN_RANGE_OLD
            | constant::GEP_IN_RANGE
            | constant::GEP => {
                let source = self.types.numbered(fields.take()?, loc)?;
                let flags = match code {
                    constant::GEP_OLD | constant::IN_BOUNDS_GEP_OLD => {
                        u64::from(code == constant::IN_BOUNDS_GEP_OLD)
                    }
                    constant::GEP_IN_RANGE_OLD => fields.take()? & 1,
                    _ => fields.take()?,
                };
                if code == constant::GEP_IN_RANGE {
                    let bits = fields.take()?;
                    fields.skip_range(bits)?;
                }
                let flags = spelling::flags(flags, GEP_FLAGS);
                put!(out.text, "getelementptr{flags} ({}, ", self.types.text(source));
                fields.rest.iter().copied().skip(1).step_by(2).collect()
            }
            _ => return unsupported(loc, format_args!("the kind of constant {code}")),
        };
        for (index, &operand) in operands.iter().enumerate() {
            out.text.push_str(if index == 0 { "" } else { ", " });
            self.typed_constant(operand, out, loc, depth)?;
        }
        if code == constant::CAST {
            put!(out.text, " to {}", self.types.text(ty));
        }
        out.text.push(')');
        Ok(())
    }
}

/// A scalar given by its bits. Only floats of more than 64 have a second word.
fn number(shape: &Shape, bits: u64, more: u64, out: &mut String) {
    // Rust writes the shortest decimal that reads back as the same number.
    let plain =
        |decimal: String| (decimal.contains('.') && !decimal.contains('e')).then_some(decimal);
    out.push_str(&match shape {
        Shape::Word("half") => format!("0xH{bits:04X}"),
        Shape::Word("bfloat") => format!("0xR{bits:04X}"),
        Shape::Word("float") => plain(format!("{:?}", f32::from_bits(bits as u32)))
            .unwrap_or_else(|| format!("f0x{bits:08X}")),
        Shape::Word("double") => {
            plain(format!("{:?}", f64::from_bits(bits))).unwrap_or_else(|| format!("0x{bits:016X}"))
        }
        Shape::Word("x86_fp80") => format!("0xK{bits:016X}{more:04X}"),
        Shape::Word(_) => format!("0xL{bits:016X}{more:016X}"),
        _ => bits.to_string(),
    });
}

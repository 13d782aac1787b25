//! The text of constants.

use super::{Printer, gep_flags, name, put, word_if};
use crate::bitcode::constants::Constant;
use crate::bitcode::function::Meaning;
use crate::bitcode::spelling::escaped;
use crate::bitcode::stream::signed;
use crate::bitcode::types::{Shape, Type};
use crate::translate::{Float, MAX_DEPTH};
use crate::{Result, malformed, unsupported};

impl Printer<'_> {
    pub(super) fn global_name(&mut self, global: usize) {
        match self.scope.file.index.globals[global].number {
            Some(number) => put!(self.out.text, "@{number}"),
            None => put!(self.out.text, "@{}", name(self.scope.file.name(global))),
        }
    }

    /// The type of a global's address or of a constant.
    pub(super) fn constant_type(&mut self, number: u64) -> Result<Type> {
        match self.scope.meaning(number) {
            Meaning::Global(global) => Ok(self
                .types
                .of(Shape::Pointer(self.scope.file.index.globals[global].space.into()))),
            Meaning::Constant(ty, ..) => Ok(ty),
            Meaning::Local(_) => malformed(self.loc, format!("value {number} is not a constant")),
        }
    }

    pub(super) fn typed_constants(
        &mut self,
        numbers: impl IntoIterator<Item = u64>,
        depth: u32,
    ) -> Result {
        for (index, number) in numbers.into_iter().enumerate() {
            let ty = self.constant_type(number)?;
            put!(self.out.text, "{}{} ", if index == 0 { "" } else { ", " }, self.types.text(ty));
            self.constant(number, depth)?;
        }
        Ok(())
    }

    pub(super) fn constant(&mut self, number: u64, depth: u32) -> Result {
        self.check_growth()?;
        if depth > MAX_DEPTH {
            return unsupported(self.loc, format_args!("nesting more than {MAX_DEPTH} deep"));
        }
        if let Meaning::Global(global) = self.scope.meaning(number) {
            self.named.push(global);
            self.global_name(global);
            return Ok(());
        }
        let Some((ty, constant)) = self.scope.constant(number)? else {
            return self.constant_type(number).map(drop);
        };
        let (shape, out) = (self.types.shape(ty), &mut self.out.text);
        let (open, close) = match (&constant, shape) {
            (Constant::Aggregate(_) | Constant::Data(_), Shape::Vector(..)) => ("<", ">"),
            (Constant::Aggregate(_), Shape::Struct { packed: true, .. }) => ("<{ ", " }>"),
            (Constant::Aggregate(_), Shape::Struct { .. }) => ("{ ", " }"),
            (Constant::Aggregate(_) | Constant::Data(_), _) => ("[", "]"),
            (
                Constant::Binary(..)
                | Constant::Cast(..)
                | Constant::Compare(..)
                | Constant::Gep(..),
                _,
            ) => ("", ")"),
            _ => ("", ""),
        };
        out.push_str(open);
        match constant {
            Constant::Null => match shape {
                Shape::Int(_) | Shape::Float(_) => number_text(shape, 0, out),
                Shape::Pointer(_) => out.push_str("null"),
                _ => out.push_str("zeroinitializer"),
            },
            Constant::Undef => out.push_str("undef"),
            Constant::Poison => out.push_str("poison"),
            Constant::Integer(value) => number_text(shape, value as u64, out),
            Constant::Float(bits) => number_text(shape, bits, out),
            Constant::WideInteger(words) => {
                out.push_str("u0x0");
                words.iter().rev().for_each(|&word| put!(*out, "{:016X}", signed(word)));
            }
            Constant::Data(elements) => {
                let element = self.types.member(ty, 0, self.loc)?;
                for (index, &bits) in elements.iter().enumerate() {
                    put!(
                        *out,
                        "{}{} ",
                        if index == 0 { "" } else { ", " },
                        self.types.text(element)
                    );
                    number_text(self.types.shape(element), bits, out);
                }
            }
            Constant::String(bytes) => put!(*out, "c\"{}\"", escaped(&bytes)),
            Constant::BlockAddress => out.push_str("blockaddress()"),
            Constant::Asm { text, constraints, has_side_effects } => {
                let effects = word_if(has_side_effects, "sideeffect");
                put!(*out, "asm{effects} \"{}\", \"{}\"", escaped(&text), escaped(&constraints));
            }
            Constant::Same(other) => self.constant(other, depth + 1)?,
            Constant::Aggregate(members) => {
                self.typed_constants(members.iter().copied(), depth + 1)?
            }
            Constant::Binary(((keyword, ..), _), operands) => {
                put!(*out, "{keyword} (");
                self.typed_constants(operands, depth + 1)?;
            }
            Constant::Cast((keyword, ..), operand) => {
                put!(*out, "{keyword} (");
                self.typed_constants([operand], depth + 1)?;
                put!(self.out.text, " to {}", self.types.text(ty));
            }
            Constant::Compare(predicate, operands) => {
                put!(
                    *out,
                    "{} {} (",
                    if predicate.is_float() { "fcmp" } else { "icmp" },
                    predicate.name()
                );
                self.typed_constants(operands, depth + 1)?;
            }
            Constant::Gep(source, flags, operands) => {
                put!(*out, "getelementptr{} ({}, ", gep_flags(flags), self.types.text(source));
                self.typed_constants(operands.iter().map(|pair| pair[1]), depth + 1)?;
            }
        }
        self.out.text.push_str(close);
        Ok(())
    }
}

/// A scalar given by its bits, or by the first 64 of them.
fn number_text(shape: &Shape, bits: u64, out: &mut String) {
    // Rust writes the shortest decimal that reads back as the same number.
    let plain =
        |decimal: String| (decimal.contains('.') && !decimal.contains('e')).then_some(decimal);
    out.push_str(&match shape {
        Shape::Int(1) => (bits != 0).to_string(),
        Shape::Float(Float::Half) => format!("0xH{bits:04X}"),
        Shape::Float(Float::Brain) => format!("0xR{bits:04X}"),
        Shape::Float(Float::Single) => plain(format!("{:?}", f32::from_bits(bits as u32)))
            .unwrap_or_else(|| format!("f0x{bits:08X}")),
        Shape::Float(Float::Double) => {
            plain(format!("{:?}", f64::from_bits(bits))).unwrap_or_else(|| format!("0x{bits:016X}"))
        }
        Shape::Float(Float::Extended(_)) => format!("0xL{bits:016X}..."),
        _ => (bits as i64).to_string(),
    });
}

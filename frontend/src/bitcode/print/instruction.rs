//! The text of instructions.

use super::body::BodyPrinter;
use super::{address_space, alignment, gep_flags, put, word_if};
use crate::Result;
use crate::bitcode::attributes::{FIRST_PARAMETER, FUNCTION, RESULT};
use crate::bitcode::instruction::{Access, Call, Decoder, Instruction, Operand};
use crate::bitcode::spelling::{self, FAST_MATH};
use crate::bitcode::types::{Shape, Type};
use smallvec::smallvec;
use std::fmt::Display;
use wavelift_mir::Flags;

/// A part of an instruction's text.
#[derive(Clone, Copy)]
enum Part<'p> {
    Words(&'p dyn Display),
    /// A keyword, its flags and a space.
    Opening(&'p str, Flags),
    Named(Type),
    Typed(Operand),
    Bare(u64),
    Label(u64),
}

use Part::{Bare, Label, Named, Opening, Typed, Words};

const COMMA: Part = Words(&", ");

fn typed(ty: Type, number: u64) -> Part<'static> {
    Typed(Operand { number, ty: Some(ty) })
}

fn flag_words(flags: Flags) -> String {
    if flags == Flags::FAST {
        " fast".into()
    } else {
        flags.spellings().flat_map(|word| [" ", word]).collect()
    }
}

impl BodyPrinter<'_, '_> {
    fn write(&mut self, parts: &[Part]) -> Result {
        for &part in parts {
            match part {
                Words(words) => put!(self.text.out.text, "{words}"),
                Opening(keyword, flags) => {
                    put!(self.text.out.text, "{keyword}{} ", flag_words(flags))
                }
                Named(ty) => self.text.out.text += self.text.types.text(ty),
                Typed(operand) => {
                    let ty = self.type_of(operand)?;
                    self.write(&[Named(ty), Words(&' '), Bare(operand.number)])?
                }
                Bare(number) => self.value(number)?,
                Label(number) => {
                    self.write(&[Words(&"label ")]).and_then(|()| self.block(number))?
                }
            }
        }
        Ok(())
    }

    /// Writes an instruction, and returns the type of its result if it may have one.
    pub(super) fn instruction(&mut self, code: u64, decoder: &mut Decoder) -> Result<Option<Type>> {
        let instruction = decoder.decode(code)?;
        let result = self.result_type(&instruction, decoder)?;
        // Where an operand's type is implied, it is most often the result's.
        let own = result.unwrap_or_default();
        match instruction {
            Instruction::Binary(&((keyword, _, meanings), on_floats), bits, a, b) => {
                let is_float =
                    matches!(self.text.types.shape(self.text.types.scalar(own)), Shape::Float(_));
                let (keyword, meanings) = on_floats
                    .filter(|_| is_float)
                    .map_or((keyword, meanings), |it| (it.0, FAST_MATH));
                self.write(&[
                    Opening(keyword, spelling::flags(bits, meanings)),
                    Typed(a),
                    COMMA,
                    Bare(b),
                ])
            }
            Instruction::Negate(flags, value) => {
                self.write(&[Opening("fneg", flags), Typed(value)])
            }
            Instruction::Cast((keyword, ..), flags, value, to) => {
                self.write(&[Opening(keyword, flags), Typed(value), Words(&" to "), Named(to)])
            }
            Instruction::Compare(predicate, flags, a, b) => {
                let keyword = Opening(if predicate.is_float() { "fcmp" } else { "icmp" }, flags);
                self.write(&[
                    keyword,
                    Words(&predicate.name()),
                    Words(&' '),
                    Typed(a),
                    COMMA,
                    Bare(b),
                ])
            }
            Instruction::Select(flags, condition, a, b) => self.write(&[
                Opening("select", flags),
                Typed(condition),
                COMMA,
                Typed(a),
                COMMA,
                typed(own, b),
            ]),
            Instruction::Freeze(value) => self.write(&[Words(&"freeze "), Typed(value)]),
            Instruction::ExtractElement(vector, index) => {
                self.write(&[Words(&"extractelement "), Typed(vector), COMMA, Typed(index)])
            }
            Instruction::InsertElement(vector, new, index) => {
                let new = typed(self.text.types.scalar(own), new);
                self.write(&[
                    Words(&"insertelement "),
                    Typed(vector),
                    COMMA,
                    new,
                    COMMA,
                    Typed(index),
                ])
            }
            Instruction::Shuffle(a, b, mask) => {
                let b = typed(self.type_of(a)?, b);
                self.write(&[Words(&"shufflevector "), Typed(a), COMMA, b, COMMA, Typed(mask)])
            }
            Instruction::ExtractValue(aggregate) => {
                self.write(&[Words(&"extractvalue "), Typed(aggregate), Words(&indices(decoder))])
            }
            Instruction::InsertValue(aggregate, new) => self.write(&[
                Words(&"insertvalue "),
                Typed(aggregate),
                COMMA,
                Typed(new),
                Words(&indices(decoder)),
            ]),
            Instruction::Phi(flags, ty) => {
                self.write(&[Opening("phi", flags), Named(ty)])?;
                decoder.phi_inputs().enumerate().try_for_each(|(index, (value, from))| {
                    self.write(&[
                        Words(if index == 0 { &" [ " } else { &", [ " }),
                        Bare(value),
                        COMMA,
                    ])?;
                    self.block(from).and_then(|()| self.write(&[Words(&" ]")]))
                })
            }
            Instruction::Gep(flags, source, base) => {
                let keyword = format!("getelementptr{} ", gep_flags(flags));
                self.write(&[Words(&keyword), Named(source), COMMA, Typed(base)])?;
                while let Some(index) = decoder.next_operand()? {
                    self.write(&[COMMA, Typed(index)])?;
                }
                Ok(())
            }
            Instruction::Call(call) => self.call(&call, decoder),
            Instruction::VaArg(list, ty) => {
                self.write(&[Words(&"va_arg "), Typed(list), COMMA, Named(ty)])
            }
            other => self.memory_or_terminator(other, decoder),
        }?;
        Ok(result)
    }

    fn memory_or_terminator(&mut self, instruction: Instruction, decoder: &Decoder) -> Result {
        match instruction {
            Instruction::Alloca { ty, count, align, space } => {
                let count = Typed(Operand { number: count, ty: None });
                let rest = format!("{}, addrspace({space})", alignment(align));
                self.write(&[Words(&"alloca "), Named(ty), COMMA, count, Words(&rest)])
            }
            Instruction::Load(ty, pointer, access) => {
                let keyword = format!("load{}", word_if(access.atomic.is_some(), "atomic"));
                self.access(&keyword, &[Named(ty), COMMA, Typed(pointer)], access, "")
            }
            Instruction::Store(value, pointer, access) => {
                let keyword = format!("store{}", word_if(access.atomic.is_some(), "atomic"));
                self.access(&keyword, &[Typed(value), COMMA, Typed(pointer)], access, "")
            }
            Instruction::Atomic((operation, _), pointer, value, access) => {
                let parts = [Opening(operation, Flags::NONE), Typed(pointer), COMMA, Typed(value)];
                self.access("atomicrmw", &parts, access, "")
            }
            Instruction::CompareExchange(pointer, expected, new, access, (on_failure, _)) => {
                let new = typed(self.type_of(expected)?, new);
                self.access(
                    "cmpxchg",
                    &[Typed(pointer), COMMA, Typed(expected), COMMA, new],
                    access,
                    on_failure,
                )
            }
            Instruction::Fence(access) => self.access("fence", &[], access, ""),
            Instruction::Return(None) => self.write(&[Words(&"ret void")]),
            Instruction::Return(Some(value)) => self.write(&[Words(&"ret "), Typed(value)]),
            Instruction::Branch(target) => self.write(&[Words(&"br "), Label(target)]),
            Instruction::BranchIf(condition, if_true, if_false) => self.write(&[
                Words(&"br i1 "),
                Bare(condition),
                COMMA,
                Label(if_true),
                COMMA,
                Label(if_false),
            ]),
            Instruction::Switch(ty, value, default) => {
                self.write(&[
                    Words(&"switch "),
                    typed(ty, value),
                    COMMA,
                    Label(default),
                    Words(&" ["),
                ])?;
                for &[value, target] in decoder.fields.rest.as_chunks().0 {
                    self.write(&[Words(&"\n    "), typed(ty, value), COMMA, Label(target)])?;
                }
                self.write(&[Words(&"\n  ]")])
            }
            _ => self.write(&[Words(&"unreachable")]),
        }
    }

    fn result_type(
        &mut self,
        instruction: &Instruction,
        decoder: &Decoder,
    ) -> Result<Option<Type>> {
        let loc = self.text.loc;
        let first = match *instruction {
            Instruction::Cast(.., ty)
            | Instruction::Phi(_, ty)
            | Instruction::Load(ty, ..)
            | Instruction::VaArg(_, ty) => return Ok(Some(ty)),
            Instruction::Alloca { space, .. } => {
                return Ok(Some(self.text.types.of(Shape::Pointer(space))));
            }
            Instruction::Call(Call { signature, .. }) => {
                return Ok(Some(decoder.tables.types.signature(signature, loc)?.0));
            }
            Instruction::Binary(_, _, first, _)
            | Instruction::Negate(_, first)
            | Instruction::Compare(_, _, first, _)
            | Instruction::Select(_, _, first, _)
            | Instruction::Freeze(first)
            | Instruction::ExtractElement(first, _)
            | Instruction::InsertElement(first, ..)
            | Instruction::Shuffle(first, ..)
            | Instruction::ExtractValue(first)
            | Instruction::InsertValue(first, _)
            | Instruction::Gep(_, _, first)
            | Instruction::Atomic(_, _, first, _)
            | Instruction::CompareExchange(_, first, ..) => self.type_of(first)?,
            _ => return Ok(None),
        };
        let (element, boolean) = (self.text.types.scalar(first), self.text.types.of(Shape::Int(1)));
        Ok(Some(match *instruction {
            Instruction::Compare(..) => self.text.types.shaped_like(first, boolean),
            Instruction::ExtractElement(..) => element,
            Instruction::Shuffle(.., mask) => {
                let mask = self.type_of(mask)?;
                self.text.types.shaped_like(mask, element)
            }
            Instruction::ExtractValue(_) => decoder
                .fields
                .rest
                .iter()
                .try_fold(first, |ty, &index| self.text.types.member(ty, index, loc))?,
            Instruction::Gep(..) => {
                let (mut indices, mut result) = (Decoder { ..*decoder }, first);
                while let Some(index) = indices.next_operand()?.filter(|_| result == element) {
                    let index = self.type_of(index)?;
                    result = self.text.types.shaped_like(index, element);
                }
                result
            }
            Instruction::CompareExchange(..) => self
                .text
                .types
                .of(Shape::Struct { fields: smallvec![first, boolean], packed: false }),
            _ => first,
        }))
    }

    fn access(
        &mut self,
        keyword: &str,
        operands: &[Part],
        access: Access,
        on_failure: &str,
    ) -> Result {
        let space = if operands.is_empty() { "" } else { " " };
        put!(self.text.out.text, "{keyword}{}{space}", word_if(access.volatile, "volatile"));
        self.write(operands)?;
        if let Some(((ordering, _), scope)) = access.atomic {
            let scope = self.text.scope.file.scope(scope, self.text.loc)?;
            let scope = word_if(!scope.is_empty(), format!("syncscope({scope:?})"));
            put!(
                self.text.out.text,
                "{scope} {ordering}{}",
                word_if(!on_failure.is_empty(), on_failure)
            );
        }
        self.write(&[Words(&alignment(access.align))])
    }

    fn call(&mut self, call: &Call, decoder: &mut Decoder) -> Result {
        let (scope, loc) = (self.text.scope, self.text.loc);
        let (result, params, variadic) = scope.tables.types.signature(call.signature, loc)?;
        let (list, callee) = (scope.attributes(call.attributes, loc)?, self.type_of(call.callee)?);
        put!(
            self.text.out.text,
            "{}call{}",
            if call.must_tail { "musttail " } else { "" },
            flag_words(call.flags)
        );
        self.text.convention(call.convention);
        self.text.attributes(list, RESULT)?;
        if let Shape::Pointer(space) = *self.text.types.shape(callee) {
            self.write(&[Words(&address_space(space))])?;
        }
        let spelled = Named(if variadic { call.signature } else { result });
        self.write(&[Words(&' '), spelled, Words(&' '), Bare(call.callee.number), Words(&'(')])?;
        let mut position = 0;
        while position < params.len() || !decoder.fields.rest.is_empty() {
            let argument = match params.get(position) {
                Some(&ty) => Operand { number: decoder.number()?, ty: Some(ty) },
                None => decoder.operand()?,
            };
            let ty = self.type_of(argument)?;
            self.write(&[if position == 0 { Words(&"") } else { COMMA }, Named(ty)])?;
            self.text.attributes(list, FIRST_PARAMETER + position as u64)?;
            self.text.out.text.push(' ');
            match self.text.types.shape(ty) {
                Shape::Marker("metadata") => self.node(argument.number)?,
                _ => self.value(argument.number)?,
            }
            position += 1;
        }
        self.text.out.text.push(')');
        self.text.attributes(list, FUNCTION)
    }
}

fn indices(decoder: &Decoder) -> String {
    decoder.fields.rest.iter().map(|index| format!(", {index}")).collect()
}

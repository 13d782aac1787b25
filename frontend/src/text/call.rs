//! The syntax of calls, of `va_arg`, and of the instructions that only analyses accept.

use super::Global;
use super::cursor::Cursor;
use super::function::BodyReader;
use crate::translate::{Builtin, Call, Callee, Effects, InlineAsm, Kind, Tuples, Value};
use crate::{Result, unsupported};
use wavelift_mir::{AddressSpace, Block, Flags};

/// Where an `invoke` or a `callbr` may go, once its result has been named.
pub(super) struct Targets {
    pub instruction: &'static str,
    pub blocks: Vec<Block>,
}

impl<'a> BodyReader<'_, 'a, '_> {
    pub(super) fn call(&mut self, must_tail: bool) -> Result<Value> {
        let flags = self.text.flags(Flags::FAST);
        let (mut convention, mut space) = (None, AddressSpace::FLAT);
        // Nothing else that may come here starts as the commonest types do.
        if !matches!(
            self.text.input.rest(),
            [b'<', ..] | [b'i', b'1'..=b'9', ..] | [b'f', b'l', b'o', ..] | [b'v', b'o', ..]
        ) {
            convention = self.text.calling_convention()?;
            while self.text.attribute(&mut self.body.unit.types)?.is_some() {}
            space = self.text.input.address_space()?.unwrap_or(space);
        }
        let mut call = Call::new(self.ty()?, flags);
        call.must_tail = must_tail;
        if let Kind::Function { result, fixed } = self.body.unit.types[call.result].kind {
            (call.result, call.fixed) = (result, fixed);
        }
        call.note_convention(convention.as_deref());

        let name;
        let callee = if let Some((intrinsic, builtin, effects)) = self.intrinsic_name()? {
            (name, call.effects) = (intrinsic, effects);
            Callee::Intrinsic(&name, builtin)
        } else {
            self.callee(space)?
        };
        self.arguments(&mut call)?;
        self.text.function_attributes(&mut self.body.unit.types, &mut call.effects, None)?;
        if self.text.input.peek() == b'[' {
            let tags = self.text.input.skip()?.split('"').skip(1).step_by(2);
            tags.for_each(|tag| call.note_bundle(tag));
        }
        self.body.call(callee, &mut call)
    }

    /// Takes the name of an intrinsic, which need not be declared.
    fn intrinsic_name(&mut self) -> Result<Option<(std::borrow::Cow<'a, str>, Builtin, Effects)>> {
        let mut ahead = self.text.input;
        if ahead.peek() != b'@' {
            return Ok(None);
        }
        let name = ahead.name()?.key();
        if !name.starts_with("llvm.") {
            return Ok(None);
        }
        let undeclared = || Global::Intrinsic(Builtin::named(&name), Effects::default());
        let global = *self.text.globals.entry(name.clone()).or_insert_with(undeclared);
        let Global::Intrinsic(builtin, effects) = global else { return Ok(None) };
        self.text.input = ahead;
        Ok(Some((name, builtin, effects)))
    }

    fn callee(&mut self, space: AddressSpace) -> Result<Callee<'a>> {
        let input = &mut self.text.input;
        if input.eat_word("asm") {
            let has_side_effects = input.eat_word("sideeffect");
            while input.eat_word("alignstack")
                || input.eat_word("inteldialect")
                || input.eat_word("unwind")
            {}
            let text = input.string()?;
            input.expect(b',')?;
            return Ok(Callee::Asm(InlineAsm {
                text,
                constraints: input.string()?,
                has_side_effects,
            }));
        }
        let pointer = self.body.unit.types.pointer(space, input.loc())?;
        match input.peek() {
            b'%' => self.value(pointer).map(Callee::Pointer),
            _ => self.text.constant(self.body.unit, pointer).map(Callee::Constant),
        }
    }

    fn arguments(&mut self, call: &mut Call) -> Result {
        self.text.input.expect(b'(')?;
        let mut more = self.text.input.peek() != b')';
        while more && !self.text.input.eat_word("...") {
            let (position, ty) = (call.arguments.len(), self.ty()?);
            while let Some(attribute) = self.text.attribute(&mut self.body.unit.types)? {
                attribute.add_to_argument(call, attribute.pointee);
            }
            call.arguments.push(match self.body.unit.types[ty].kind {
                Kind::Marker("metadata")
                    if self.text.input.peek() == b'!' && self.text.input.peek_at(1) == b'"' =>
                {
                    self.text.input.expect(b'!')?;
                    call.words.push(self.text.input.text_string()?.into_owned());
                    Value::empty(ty)
                }
                Kind::Marker("metadata") if position == 0 && self.text.input.peek() == b'!' => {
                    call.named =
                        self.text.first_text(self.body.unit, self.text.input.position())?;
                    self.text.skip_metadata().map(|()| Value::empty(ty))?
                }
                Kind::Marker("metadata") => self.text.skip_operand().map(|()| Value::empty(ty))?,
                _ => self.value(ty)?,
            });
            more = self.text.input.eat(b',');
        }
        self.text.input.expect(b')')
    }

    /// Reads the rest of a rare instruction, or fails on a word that is none.
    #[cold]
    pub(super) fn rare_instruction(
        &mut self,
        word: &str,
        start: Cursor,
    ) -> Result<(Value, Option<Box<Targets>>)> {
        let value = match word {
            "invoke" | "callbr" => {
                return self.branching_call(if word == "invoke" { "invoke" } else { "callbr" });
            }
            "indirectbr" | "resume" => {
                let operand = self.typed_value()?;
                let targets = if word == "resume" {
                    Vec::new()
                } else {
                    self.comma().and_then(|()| self.labels())?
                };
                self.body.unsupported_branch(word, &[operand], &targets)?;
                Value::VOID
            }
            "va_arg" => {
                let list = self.typed_value()?;
                self.comma()?;
                let ty = self.ty()?;
                self.body.next_variadic(list, ty)?
            }
            "landingpad" => {
                let ty = self.ty()?;
                self.text.input.eat_word("cleanup");
                while self.text.input.eat_word("catch") || self.text.input.eat_word("filter") {
                    self.text.typed_constant(self.body.unit)?;
                }
                self.body.unsupported(word, ty, &[], Flags::NONE)?
            }
            "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
                return unsupported(start.loc(), word);
            }
            _ if start.peek() == b'}' || start.clone().label().is_some() => {
                return start.expected("an instruction that ends the block");
            }
            _ => return start.expected("an instruction"),
        };
        Ok((value, None))
    }

    fn branching_call(
        &mut self,
        instruction: &'static str,
    ) -> Result<(Value, Option<Box<Targets>>)> {
        let result = self.call(false)?;
        self.text.input.expect_word("to")?;
        let mut blocks = vec![self.label()?];
        if self.text.input.eat_word("unwind") {
            blocks.push(self.label()?);
        } else {
            blocks.extend(self.labels()?);
        }
        Ok((result, Some(Box::new(Targets { instruction, blocks }))))
    }

    fn labels(&mut self) -> Result<Vec<Block>> {
        self.text.input.expect(b'[')?;
        let mut blocks = Vec::new();
        while !self.text.input.eat(b']') {
            if !blocks.is_empty() {
                self.comma()?;
            }
            blocks.push(self.label()?);
        }
        Ok(blocks)
    }
}

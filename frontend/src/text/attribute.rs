//! Attributes of functions, parameters and calls, and the groups that hold them.

use super::Reader;
use crate::translate::{Attribute, Effects, Types, is_attribute};
use crate::{Result, malformed};
use std::borrow::Cow;
use wavelift_mir::Attributes;

/// A numbered group, with as much of it as has been asked for: calls need only its effects.
#[derive(Clone)]
pub(super) struct Group {
    position: usize,
    effects: Option<Effects>,
    attributes: Option<Attributes>,
}

impl Group {
    pub fn at(position: usize) -> Self {
        Self { position, effects: None, attributes: None }
    }
}

impl<'a> Reader<'a> {
    /// The attribute here, if there is one. Outside a group only a list can tell it from the type,
    /// value or opcode that follows.
    #[inline(always)]
    pub(super) fn attribute(&mut self, types: &mut Types) -> Result<Option<Attribute<'a>>> {
        let present = match self.input.peek() {
            b'"' => self.input.clone().label().is_none(),
            b'a'..=b'z' => is_attribute(self.input.peek_word()),
            _ => false,
        };
        if present { self.any_attribute(types).map(Some) } else { Ok(None) }
    }

    fn any_attribute(&mut self, types: &mut Types) -> Result<Attribute<'a>> {
        if self.input.peek() == b'"' {
            let name = self.input.text_string()?;
            let value = if self.input.eat(b'=') { self.input.text_string()? } else { "".into() };
            return Ok(Attribute::quoted(name, value));
        }
        let (name, mut pointee) = (self.input.word(), None);
        let value = match (name, self.input.peek()) {
            ("", _) => return self.input.expected("an attribute"),
            ("align", next) => {
                let bracketed = next == b'(' && self.input.eat(b'(');
                self.input.eat(b'=');
                let digits = self.input.peek_word();
                self.input.alignment()?;
                if bracketed {
                    self.input.expect(b')')?;
                }
                digits
            }
            ("byval" | "byref", _) => {
                self.input.expect(b'(')?;
                pointee = Some(self.ty(types)?);
                self.input.expect(b')')?;
                ""
            }
            (_, b'(') => self.input.skip()?,
            (_, b'=') => {
                self.input.advance(1);
                self.input.word()
            }
            _ => "",
        };
        Ok(Attribute { name: name.into(), value: value.into(), pointee })
    }

    /// Reads the attributes after the parameters of a function or the arguments of a call, and
    /// adds them to `kept` if that is given.
    #[inline]
    pub(super) fn function_attributes(
        &mut self,
        types: &mut Types,
        effects: &mut Effects,
        mut kept: Option<&mut Attributes>,
    ) -> Result {
        loop {
            if self.input.peek() == b'#' && self.input.peek_at(1).is_ascii_digit() {
                effects.merge(self.group(types, kept.as_deref_mut())?);
            } else if let Some(attribute) = self.attribute(types)? {
                effects.add_attribute(&attribute.name, &attribute.value);
                kept.iter_mut().for_each(|kept| attribute.add_to(kept));
            } else {
                return Ok(());
            }
        }
    }

    fn group(&mut self, types: &mut Types, kept: Option<&mut Attributes>) -> Result<Effects> {
        self.input.advance(1);
        let number = self.input.number()?;
        // LLVM takes a group that is never defined as empty.
        let Some(group) = self.groups.get(&number) else { return Ok(Effects::default()) };
        match (group.effects, &group.attributes, kept) {
            (Some(effects), _, None) => Ok(effects),
            (Some(effects), Some(attributes), Some(kept)) => {
                kept.merge(attributes);
                Ok(effects)
            }
            (.., kept) => {
                let group = self.read_group(types, group.position, kept.is_some())?;
                kept.into_iter().zip(&group.attributes).for_each(|(kept, own)| kept.merge(own));
                let effects = group.effects.unwrap_or_default();
                self.groups.insert(number, group);
                Ok(effects)
            }
        }
    }

    fn read_group(&mut self, types: &mut Types, position: usize, keep: bool) -> Result<Group> {
        let (mut effects, mut attributes) = (Effects::default(), keep.then(Attributes::default));
        self.visit(position, |reader| {
            reader.input.expect(b'{')?;
            while !reader.input.eat(b'}') {
                let attribute = reader.any_attribute(types)?;
                effects.add_attribute(&attribute.name, &attribute.value);
                attributes.iter_mut().for_each(|kept| attribute.add_to(kept));
            }
            Ok(())
        })?;
        Ok(Group { position, effects: Some(effects), attributes })
    }

    /// The calling convention here under its name, or `cc` and its number.
    pub(super) fn calling_convention(&mut self) -> Result<Option<Cow<'a, str>>> {
        let named = |word: &'a str| {
            let prefixes = ["amdgpu_", "spir_", "ptx_", "x86_", "cc"];
            let known =
                word.ends_with("cc") || prefixes.iter().any(|prefix| word.starts_with(prefix));
            (known && !matches!(word, "x86_fp80" | "x86_amx" | "x86_mmx")).then_some(word)
        };
        let loc = self.input.loc();
        Ok(match self.input.keyword(named) {
            Some("cc") if self.input.peek().is_ascii_digit() => {
                Some(format!("cc{}", self.input.number::<u32>()?).into())
            }
            Some("cc") => return malformed(loc, "`cc` needs a number"),
            word => word.map(Cow::Borrowed),
        })
    }
}

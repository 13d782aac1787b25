//! Global variables and aliases, and what they share with functions.

use super::cursor::Name;
use super::{Global, Reader};
use crate::translate::{Alias, Binding, Heading, Role, TypeId, Unit, VariableHeader};
use crate::{Result, unsupported};
use wavelift_mir::AddressSpace;

/// What is left to read of a variable or an alias once every global has a name.
pub(super) struct Contents {
    position: usize,
    ty: TypeId,
    /// `None` for an alias.
    role: Option<Role>,
    initialized: bool,
}

impl<'a> Name<'a> {
    pub(super) fn heading(self, binding: Binding) -> Result<Heading<'a>> {
        Heading::new(self.text(), self.number, binding, self.loc)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn binding(&mut self) -> Result<Binding> {
        let mut binding = Binding::PLAIN;
        while let Some(word) = self.input.keyword(|word| binding.add_word(word).then_some(word)) {
            if word == "thread_local" && self.input.peek() == b'(' {
                self.input.skip()?;
            }
        }
        Ok(binding)
    }

    /// Reads up to the initialiser. Returns `None` for a variable that only carries notes for tools.
    #[inline(never)]
    pub(super) fn variable_header(
        &mut self,
        unit: &mut Unit,
        name: Name<'a>,
    ) -> Result<Option<Contents>> {
        let binding = self.binding()?;
        let space = self.input.address_space()?.unwrap_or(AddressSpace::FLAT);
        let host_writes = self.input.eat_word("externally_initialized");
        let start = self.input;
        let keyword = self.input.word();
        match keyword {
            "global" | "constant" | "alias" => {}
            "ifunc" => return unsupported(start.loc(), "an ifunc"),
            _ => return start.expected("`global`, `constant` or `alias`"),
        }
        let ty = self.ty(&mut unit.types)?;
        let mut role = None;
        if keyword == "alias" {
            self.input.expect(b',')?;
            self.define_global(name, Global::Alias(self.input.position()))?;
            self.aliases.push((name, binding, self.input.position()));
        } else {
            let header = VariableHeader { ty, space, constant: keyword == "constant", host_writes };
            match *role.insert(unit.add_variable(&name.heading(binding)?, header)?) {
                Role::Variable(symbol) => {
                    self.define_global(name, Global::Address(unit.address_of(symbol, space)?))?
                }
                Role::UsedList => {}
                Role::Note => return Ok(None),
            }
        }
        let (position, initialized) = (self.input.position(), !binding.external);
        Ok(Some(Contents { position, ty, role, initialized }))
    }

    /// Reads the aliasees, once all headers have been read.
    pub(super) fn settle_aliases(&mut self, unit: &mut Unit) -> Result<Vec<Alias>> {
        let unsettled = std::mem::take(&mut self.aliases);
        let settle = |(name, binding, position): (Name<'a>, _, _)| {
            let aliasee = self.visit(position, |reader| reader.aliasee(unit))?;
            let (alias, apart) = unit.add_alias(&name.heading(binding)?, aliasee);
            self.globals.extend(apart.map(|address| (name.key(), Global::Address(address))));
            Ok(alias)
        };
        unsettled.into_iter().map(settle).collect()
    }

    #[inline(never)]
    pub(super) fn variable_contents(&mut self, unit: &mut Unit, contents: Contents) -> Result {
        let Contents { position, ty, role, initialized } = contents;
        self.input.seek(position);
        unit.constants.clear();
        let loc = self.input.loc();
        match role {
            None => drop(self.aliasee(unit)?),
            Some(Role::Variable(symbol)) => {
                let constant = initialized.then(|| self.constant(unit, ty)).transpose()?;
                let (section, align) = self.variable_properties(unit)?;
                return unit.complete_variable(symbol, (constant, loc), section, align);
            }
            Some(_) => {
                let list = self.constant(unit, ty)?;
                unit.mark_used(list);
            }
        }
        self.variable_properties(unit).map(drop)
    }

    /// Reads what follows the initialiser, and returns the section and the alignment.
    fn variable_properties(&mut self, unit: &mut Unit) -> Result<(Option<String>, Option<u32>)> {
        let (mut section, mut align) = (None, None);
        while self.input.eat(b',') {
            if self.input.eat_word("align") {
                align = Some(self.input.alignment()?);
            } else if let Some(name) = self.attachment_name() {
                Unit::check_variable_attachment(name, self.input.loc())?;
                self.skip_metadata()?;
            } else if !self.placement(&mut section)? {
                return self.input.expected("a property of a variable");
            }
        }
        self.function_attributes(&mut unit.types, &mut Default::default(), None)?;
        Ok((section, align))
    }

    /// Takes a property that variables and functions share, and returns whether there was one.
    pub(super) fn placement(&mut self, section: &mut Option<String>) -> Result<bool> {
        let start = self.input;
        match self.input.word() {
            "section" => *section = Some(self.input.text_string()?.into_owned()),
            "partition" | "code_model" | "gc" => drop(self.input.string()?),
            "comdat" if self.input.peek() == b'(' => drop(self.input.skip()?),
            "comdat"
            | "no_sanitize_address"
            | "no_sanitize_hwaddress"
            | "sanitize_address_dyninit"
            | "sanitize_memtag" => {}
            _ => {
                self.input = start;
                return Ok(false);
            }
        }
        Ok(true)
    }
}

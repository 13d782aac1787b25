//! Finds where the entities of a module start and end, without reading them.

use super::attribute::Group;
use super::cursor::Name;
use super::{Lazy, Reader};
use crate::{Result, malformed};
use wavelift_mir::SourceLoc;

pub(super) struct Entity<'a> {
    pub kind: EntityKind<'a>,
    /// Just past the keyword or the `=`.
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy)]
pub(super) enum EntityKind<'a> {
    Definition,
    Declaration,
    /// A variable or an alias.
    Variable(Name<'a>),
    Type(Name<'a>),
    NamedMetadata(Name<'a>),
    Property(&'a str),
}

/// What a token at the top level starts.
enum Start<'a> {
    Entity(EntityKind<'a>),
    /// An entity that is read only if something uses it.
    OnDemand,
    Nothing,
}

impl<'a> Reader<'a> {
    pub(super) fn outline(&mut self) -> Result<Vec<Entity<'a>>> {
        let mut entities = Vec::new();
        let (mut open, mut started) = (None, false);
        while !self.input.at_end() {
            let before = self.input;
            let next = match self.entity_start()? {
                Start::Nothing if started => continue,
                Start::Nothing => return before.expected("a definition or a declaration"),
                Start::OnDemand => None,
                Start::Entity(kind) => Some((kind, self.input.position())),
            };
            entities.extend(open.map(|(kind, start)| Entity {
                kind,
                start,
                end: before.position(),
            }));
            (open, started) = (next, true);
        }
        entities.extend(open.map(|(kind, start)| Entity {
            kind,
            start,
            end: self.input.position(),
        }));
        Ok(entities)
    }

    /// Takes at least one token.
    fn entity_start(&mut self) -> Result<Start<'a>> {
        let (sigil, loc) = (self.input.peek(), self.input.loc());
        let is_node = sigil == b'!' && matches!(self.input.peek_at(1), b'{' | b'"' | b' ');
        if matches!(sigil, b'@' | b'%' | b'!' | b'$' | b'^') && !is_node {
            let name = self.input.name()?;
            return if self.input.eat(b'=') {
                self.assignment(sigil, name)
            } else {
                Ok(Start::Nothing)
            };
        }
        Ok(match self.input.word() {
            "define" => Start::Entity(EntityKind::Definition),
            "declare" => Start::Entity(EntityKind::Declaration),
            "module" if self.input.eat_word("asm") => Start::Entity(EntityKind::Property("asm")),
            "target" if self.input.peek() == b'(' => Start::Nothing,
            word @ ("target" | "source_filename") => {
                let name = if word == "target" { self.input.word() } else { word };
                self.input.expect(b'=')?;
                Start::Entity(EntityKind::Property(name))
            }
            "attributes" => self.group_definition(loc)?,
            "uselistorder" | "uselistorder_bb" => {
                self.skip_use_list_order().map(|()| Start::OnDemand)?
            }
            "" => self.input.skip().map(|_| Start::Nothing)?,
            _ => Start::Nothing,
        })
    }

    /// The directive ends with its list of indices.
    pub(super) fn skip_use_list_order(&mut self) -> Result {
        while !(self.input.eat(b',') && self.input.peek() == b'{') {
            self.input.skip()?;
        }
        self.input.skip().map(drop)
    }

    fn assignment(&mut self, sigil: u8, name: Name<'a>) -> Result<Start<'a>> {
        let twice = || malformed(name.loc, format!("{}{name} is defined twice", char::from(sigil)));
        match (sigil, name.number) {
            (b'@', _) => Ok(Start::Entity(EntityKind::Variable(name))),
            (b'%', _) => {
                self.input.expect_word("type")?;
                match self.types.insert(name.key(), Lazy::At(self.input.position())) {
                    Some(_) => twice(),
                    None => Ok(Start::Entity(EntityKind::Type(name))),
                }
            }
            (b'!', None) => Ok(Start::Entity(EntityKind::NamedMetadata(name))),
            (b'!', Some(number)) => {
                if self.nodes.insert(number, self.input.position()).is_some() {
                    return twice();
                }
                self.skip_metadata()?;
                self.on_demand()
            }
            (b'$', _) => {
                self.input.expect_word("comdat")?;
                self.input.word();
                self.on_demand()
            }
            _ => Ok(Start::OnDemand),
        }
    }

    fn group_definition(&mut self, loc: SourceLoc) -> Result<Start<'a>> {
        self.input.expect(b'#')?;
        let number = self.input.number()?;
        self.input.expect(b'=')?;
        if self.groups.insert(number, Group::at(self.input.position())).is_some() {
            return malformed(loc, format!("#{number} is defined twice"));
        }
        if self.input.peek() != b'{' {
            return self.input.expected("`{`");
        }
        self.input.skip()?;
        self.on_demand()
    }

    /// Nothing will read on from an entity that was skipped, so what follows it is checked here.
    fn on_demand(&self) -> Result<Start<'a>> {
        let mut ahead = self.input;
        let starts_entity = match ahead.peek() {
            b'@' | b'%' | b'!' | b'$' | b'^' => ahead.name().is_ok() && ahead.peek() == b'=',
            _ => matches!(
                ahead.word(),
                "define"
                    | "declare"
                    | "attributes"
                    | "target"
                    | "source_filename"
                    | "module"
                    | "uselistorder"
                    | "uselistorder_bb"
            ),
        };
        if starts_entity || self.input.at_end() {
            Ok(Start::OnDemand)
        } else {
            self.input.expected("a definition or a declaration")
        }
    }
}

//! The records of variables, functions and aliases.

use super::spelling::{self, AMDGPU_KERNEL, SPIR_KERNEL};
use super::stream::{Fields, Span};
use crate::{Result, malformed};
use std::ops::Range;
use wavelift_mir::SourceLoc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Variable,
    Function,
    Alias,
}

/// Numbers that refer to tables have not been checked. A field that its kind lacks is zero.
pub(super) struct Global {
    pub kind: Kind,
    pub loc: SourceLoc,
    /// Where it is in the file.
    pub name: Range<usize>,
    /// Its place among those that have no name.
    pub number: Option<u32>,
    pub ty: u32,
    pub space: u32,
    linkage: u32,
    visibility: u32,
    /// The number of its section plus one, or zero.
    pub section: u32,
    pub alignment: u32,
    /// The initialiser or the aliasee.
    pub value: Option<u32>,
    pub constant: bool,
    pub thread_local: bool,
    pub host_writes: bool,
    pub convention: u32,
    pub attributes: u32,
    is_declaration: bool,
    /// It has prefix or prologue data.
    pub has_data: bool,
    /// It is a `local_unnamed_addr` function.
    pub is_locally_unnamed: bool,
    pub body: Option<Span>,
}

impl Global {
    /// `names` is where the string table is in the file.
    pub fn read(kind: Kind, mut fields: Fields, names: &Range<usize>) -> Result<Self> {
        let [start, length] = fields.take_array()?;
        if start.saturating_add(length) > names.len() as u64 {
            return malformed(fields.loc, "a name is outside the string table");
        }
        let start = names.start + start as usize;
        let field = |index| u32::try_from(fields.get(index)).unwrap_or(u32::MAX);
        let any = Self {
            kind,
            loc: fields.loc,
            name: start..start + length as usize,
            number: None,
            ty: field(0),
            space: 0,
            linkage: field(3),
            visibility: 0,
            section: 0,
            alignment: 0,
            value: None,
            constant: false,
            thread_local: false,
            host_writes: false,
            convention: 0,
            attributes: 0,
            is_declaration: false,
            has_data: false,
            is_locally_unnamed: false,
            body: None,
        };
        Ok(match kind {
            Kind::Variable => Self {
                constant: field(1) & 1 != 0,
                space: field(1) >> 2,
                value: field(2).checked_sub(1),
                is_declaration: field(2) == 0,
                alignment: field(4),
                section: field(5),
                visibility: field(6),
                thread_local: field(7) != 0,
                host_writes: field(9) != 0,
                ..any
            },
            Kind::Function => Self {
                convention: field(1),
                is_declaration: field(2) != 0,
                attributes: field(4),
                alignment: field(5),
                section: field(6),
                visibility: field(7),
                is_locally_unnamed: field(9) == 2,
                has_data: field(10) != 0 || field(13) != 0,
                space: field(16),
                ..any
            },
            Kind::Alias => {
                Self { space: field(1), value: Some(field(2)), visibility: field(4), ..any }
            }
        })
    }

    fn linkage(&self) -> &'static str {
        spelling::linkage(self.linkage.into())
    }

    pub fn is_definition(&self) -> bool {
        !self.is_declaration
    }

    pub fn has_body(&self) -> bool {
        self.kind == Kind::Function && self.is_definition()
    }

    pub fn is_local(&self) -> bool {
        matches!(self.linkage(), "internal" | "private")
    }

    /// Whether it must stay even if nothing refers to it.
    pub fn is_root(&self) -> bool {
        let is_kernel = matches!(self.convention.into(), SPIR_KERNEL | AMDGPU_KERNEL);
        let optional =
            matches!(self.linkage(), "linkonce" | "linkonce_odr" | "available_externally");
        self.is_definition() && (is_kernel || !self.is_local() && !optional)
    }

    /// The words that open its text. A library's definition serves one link only.
    pub fn binding(&self, in_library: bool) -> impl Iterator<Item = &'static str> {
        let internal = in_library && self.is_definition();
        let linkage = match self.linkage() {
            _ if internal && !self.is_local() => "linkonce_odr",
            "" if self.kind == Kind::Variable && !self.is_definition() => "external",
            linkage => linkage,
        };
        let visibility = match self.visibility {
            _ if internal => "hidden",
            1 => "hidden",
            2 => "protected",
            _ => "",
        };
        let thread_local = if self.thread_local { "thread_local" } else { "" };
        [linkage, visibility, thread_local].into_iter().filter(|word| !word.is_empty())
    }
}

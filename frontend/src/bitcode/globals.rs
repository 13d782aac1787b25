//! Variables, aliases and the headers of functions.

use super::Bitcode;
use super::attributes::{FUNCTION, RESULT};
use super::constants::{Meaning, Text, Value};
use super::spelling::{self, AMDGPU_KERNEL, SPIR_KERNEL, address_space, alignment, put, quoted};
use super::stream::{Record, Span, item};
use super::types::{Shape, Type};
use crate::{Result, malformed, unsupported};
use wavelift_mir::SourceLoc;

/// The fields that the records of all globals have in the same place.
const TYPE: usize = 0;
const LINKAGE: usize = 3;

/// The other fields of a variable.
mod variable {
    /// Bit 0 says that it is constant, and the address space starts at bit 2.
    pub const FLAGS: usize = 1;
    pub const INITIALIZER: usize = 2;
    pub const ALIGNMENT: usize = 4;
    pub const SECTION: usize = 5;
    pub const VISIBILITY: usize = 6;
    pub const THREAD_LOCAL: usize = 7;
    pub const HOST_WRITES: usize = 9;
}

/// The other fields of a function.
mod function {
    pub const CONVENTION: usize = 1;
    pub const IS_DECLARATION: usize = 2;
    pub const ATTRIBUTES: usize = 4;
    pub const ALIGNMENT: usize = 5;
    pub const SECTION: usize = 6;
    pub const VISIBILITY: usize = 7;
    pub const PROLOGUE: usize = 10;
    pub const PREFIX: usize = 13;
    pub const SPACE: usize = 16;
}

/// The other fields of an alias.
mod alias {
    pub const SPACE: usize = 1;
    pub const ALIASEE: usize = 2;
    pub const VISIBILITY: usize = 4;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Variable,
    Function,
    Alias,
}

#[derive(Clone)]
pub(super) struct Global<'a> {
    kind: Kind,
    pub name: &'a [u8],
    pub spelling: String,
    /// Its record, without the two fields that find its name.
    record: Record<'a>,
    pub body: Option<Span<'a>>,
}

impl Global<'_> {
    fn linkage(&self) -> &'static str {
        spelling::linkage(self.record.field(LINKAGE))
    }

    pub fn is_definition(&self) -> bool {
        match self.kind {
            Kind::Variable => self.record.field(variable::INITIALIZER) != 0,
            Kind::Function => self.record.field(function::IS_DECLARATION) == 0,
            Kind::Alias => true,
        }
    }

    pub fn has_body(&self) -> bool {
        self.kind == Kind::Function && self.is_definition()
    }

    pub fn is_local(&self) -> bool {
        matches!(self.linkage(), "internal" | "private")
    }

    /// Whether it must stay even if nothing refers to it.
    pub fn is_root(&self) -> bool {
        let is_kernel = self.kind == Kind::Function
            && matches!(self.record.field(function::CONVENTION), SPIR_KERNEL | AMDGPU_KERNEL);
        let optional =
            matches!(self.linkage(), "linkonce" | "linkonce_odr" | "available_externally");
        self.is_definition() && (is_kernel || !self.is_local() && !optional)
    }

    /// The linkage and the visibility, each after a space.
    fn binding(&self, visibility_field: usize, internal: bool) -> String {
        let linkage = match self.linkage() {
            _ if internal && self.is_definition() && !self.is_local() => "linkonce_odr",
            "" if self.kind == Kind::Variable && !self.is_definition() => "external",
            linkage => linkage,
        };
        let visibility = match self.record.field(visibility_field) {
            _ if internal && self.is_definition() => "hidden",
            1 => "hidden",
            2 => "protected",
            _ => "",
        };
        [linkage, visibility]
            .iter()
            .filter(|word| !word.is_empty())
            .flat_map(|word| [" ", word])
            .collect()
    }
}

impl<'a> Bitcode<'a> {
    pub(super) fn add_global(
        &mut self,
        kind: Kind,
        record: &Record<'a>,
        names: &'a [u8],
    ) -> Result {
        let mut fields = record.read();
        let [start, length] = fields.take_array()?.map(|field| field as usize);
        let Some(name) = names.get(start..).and_then(|rest| rest.get(..length)) else {
            return malformed(record.loc, "a name is outside the string table");
        };
        let record = Record { fields: fields.rest.into(), ..*record };
        let space = match kind {
            Kind::Variable => record.field(variable::FLAGS) >> 2,
            Kind::Function => record.field(function::SPACE),
            Kind::Alias => record.field(alias::SPACE),
        };
        let spelling =
            if name.is_empty() { self.unnamed.to_string() } else { spelling::name(name) };
        self.unnamed += usize::from(name.is_empty());
        self.written += spelling.len();
        self.check_growth("", record.loc)?;
        let ty = self.types.of(Shape::Pointer(space));
        self.values.push(Value { ty, meaning: Meaning::Global(self.globals.len()) });
        self.globals.push(Global { kind, name, spelling, record, body: None });
        Ok(())
    }

    /// The text of a global. With `internal`, a definition serves this link only.
    pub(super) fn global(&mut self, index: usize, internal: bool) -> Result<Text> {
        let (global, mut out) = (self.globals[index].clone(), Text::default());
        let (record, name, loc) = (&global.record, &global.spelling, global.record.loc);
        let ty = self.types.numbered(record.field(TYPE), loc)?;
        match global.kind {
            Kind::Function => return self.function(&global, ty, internal),
            Kind::Alias => {
                put!(
                    out.text,
                    "@{name} ={} alias {}, ",
                    global.binding(alias::VISIBILITY, internal),
                    self.types.text(ty)
                );
                self.typed_constant(record.field(alias::ALIASEE), &mut out, loc, 0)?;
            }
            Kind::Variable => {
                let optional = |field, word| if record.field(field) == 0 { "" } else { word };
                put!(
                    out.text,
                    "@{name} ={}{}{}{} {} {}",
                    global.binding(variable::VISIBILITY, internal),
                    optional(variable::THREAD_LOCAL, " thread_local"),
                    address_space(record.field(variable::FLAGS) >> 2),
                    optional(variable::HOST_WRITES, " externally_initialized"),
                    if record.field(variable::FLAGS) & 1 == 0 { "global" } else { "constant" },
                    self.types.text(ty),
                );
                if let Some(initializer) = record.field(variable::INITIALIZER).checked_sub(1) {
                    out.text.push(' ');
                    self.constant(initializer, &mut out, loc, 0)?;
                }
                if let Some(section) = record.field(variable::SECTION).checked_sub(1) {
                    put!(
                        out.text,
                        ", section {}",
                        quoted(item(&self.sections, section, "section", loc)?)
                    );
                }
                put!(out.text, "{}", alignment(record.field(variable::ALIGNMENT)));
                let attached =
                    self.global_attachments.get(&(index as u64)).cloned().unwrap_or_default();
                out.text += &self.attachments(&attached, ", ", loc)?;
            }
        }
        out.text.push('\n');
        Ok(out)
    }

    fn function(&mut self, global: &Global<'a>, ty: Type, internal: bool) -> Result<Text> {
        let (record, loc) = (&global.record, global.record.loc);
        let list = record.field(function::ATTRIBUTES);
        let Shape::Function { result, params, variadic } = self.types.shape(ty).clone() else {
            return malformed(loc, "a function's type is not a function type");
        };
        if record.field(function::PROLOGUE) != 0 || record.field(function::PREFIX) != 0 {
            return unsupported(loc, "prefix or prologue data");
        }
        let body = match global.body {
            Some(span) => self.body(span, &params)?,
            None if global.has_body() => {
                return malformed(loc, format!("@{} has no body", global.spelling));
            }
            None => Default::default(),
        };
        let mut text = format!(
            "\n{}{}{}{} {} @{}(",
            if global.has_body() { "define" } else { "declare" },
            global.binding(function::VISIBILITY, internal),
            spelling::calling_convention(record.field(function::CONVENTION)),
            self.attributes.at(list, RESULT, loc)?,
            self.types.text(result),
            global.spelling,
        );
        for (index, &param) in params.iter().enumerate() {
            let attributes = self.attributes.at(list, RESULT + 1 + index as u64, loc)?;
            put!(
                text,
                "{}{}{attributes}",
                if index == 0 { "" } else { ", " },
                self.types.text(param)
            );
            body.parameters.get(index).inspect(|name| put!(text, " %{name}"));
            self.check_growth(&text, loc)?;
        }
        let dots = [", ...", "..."][usize::from(params.is_empty())];
        put!(
            text,
            "{}){}",
            if variadic { dots } else { "" },
            address_space(record.field(function::SPACE))
        );
        self.function_attributes(list, &mut text, loc)?;
        if let Some(section) = record.field(function::SECTION).checked_sub(1) {
            put!(text, " section {}", quoted(item(&self.sections, section, "section", loc)?));
        }
        put!(
            text,
            "{}",
            alignment(record.field(function::ALIGNMENT)).to_string().trim_start_matches(',')
        );
        put!(text, "{}\n", body.text.text);
        Ok(Text { text, globals: body.text.globals })
    }

    /// Writes the reference to the group that a list has for a function or a call.
    pub(super) fn function_attributes(
        &mut self,
        list: u64,
        out: &mut String,
        loc: SourceLoc,
    ) -> Result {
        if let Some((group, _)) = self.attributes.group(list, FUNCTION, loc)? {
            self.used_groups.insert(group);
            put!(*out, " #{group}");
        }
        Ok(())
    }
}

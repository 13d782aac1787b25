//! The text of variables, aliases and the headers of functions.

use super::body::BodyPrinter;
use super::{Printer, address_space, alignment, put, word_if};
use crate::Result;
use crate::bitcode::attributes::{FIRST_PARAMETER, FUNCTION, List, RESULT};
use crate::bitcode::globals::{Global, Kind};
use crate::bitcode::spelling;
use crate::bitcode::types::Type;
use crate::translate::is_attribute;

impl Printer<'_> {
    pub(super) fn global(&mut self, index: usize) -> Result {
        let file = self.scope.file;
        let global = &file.index.globals[index];
        let ty = self.scope.tables.types.numbered(global.ty.into(), self.loc)?;
        let binding: String =
            global.binding(file.is_library).flat_map(|word| [" ", word]).collect();
        if global.kind == Kind::Function {
            return self.function(index, &binding, ty);
        }
        self.mark();
        self.global_name(index);
        let keyword = match global.kind {
            Kind::Alias => "alias",
            _ if global.constant => "constant",
            _ => "global",
        };
        let space = address_space(if global.kind == Kind::Alias { 0 } else { global.space.into() });
        let host_writes = word_if(global.host_writes, "externally_initialized");
        put!(self.out.text, " ={binding}{space}{host_writes} {keyword} {}", self.types.text(ty));
        match global.value {
            Some(aliasee) if global.kind == Kind::Alias => {
                self.out.text.push_str(", ");
                self.typed_constants([aliasee.into()], 0)?;
            }
            Some(initializer) => {
                self.out.text.push(' ');
                self.constant(initializer.into(), 0)?;
            }
            None => {}
        }
        self.section(global, ",")?;
        put!(self.out.text, "{}\n", alignment(spelling::alignment(global.alignment.into())));
        self.check_growth()
    }

    fn section(&mut self, global: &Global, separator: &str) -> Result {
        if let Some(name) = self.scope.file.section(global.section, self.loc)? {
            put!(self.out.text, "{separator} section \"{}\"", spelling::escaped(name.as_bytes()));
        }
        Ok(())
    }

    fn function(&mut self, index: usize, binding: &str, ty: Type) -> Result {
        let (scope, global) = (self.scope, &self.scope.file.index.globals[index]);
        let (result, params, variadic) = scope.tables.types.signature(ty, self.loc)?;
        let list = scope.attributes(global.attributes.into(), self.loc)?;
        put!(self.out.text, "\n{}{binding}", if global.has_body() { "define" } else { "declare" });
        self.convention(global.convention.into());
        self.attributes(list, RESULT)?;
        put!(self.out.text, " {} ", self.types.text(result));
        self.mark();
        self.global_name(index);
        self.out.text.push('(');
        let mut body = BodyPrinter::new(self, if global.has_body() { params } else { &[] });
        for (position, &param) in params.iter().enumerate() {
            put!(
                body.text.out.text,
                "{}{}",
                if position == 0 { "" } else { ", " },
                body.text.types.text(param)
            );
            body.text.attributes(list, FIRST_PARAMETER + position as u64)?;
            if global.has_body() {
                body.text.out.text.push(' ');
                body.local(position);
            }
        }
        let dots = if params.is_empty() { "..." } else { ", ..." };
        put!(
            body.text.out.text,
            "{}){}{}",
            if variadic { dots } else { "" },
            if global.is_locally_unnamed { " local_unnamed_addr" } else { "" },
            address_space(global.space.into())
        );
        body.text.attributes(list, FUNCTION)?;
        body.text.section(global, "")?;
        spelling::alignment(global.alignment.into())
            .inspect(|align| put!(body.text.out.text, " align {align}"));
        if global.has_body() {
            body.blocks()?;
        }
        self.out.text.push('\n');
        Ok(())
    }

    pub(super) fn convention(&mut self, number: u64) {
        spelling::calling_convention(number).inspect(|name| put!(self.out.text, " {name}"));
    }

    /// Those at one position of a list, each after a space. A function's are the number of their group.
    pub(super) fn attributes(&mut self, list: List, position: u64) -> Result {
        let out = &mut self.out.text;
        list.at(position)?
            .filter(|_| position == FUNCTION)
            .inspect(|group| put!(*out, " #{}", group.number));
        for (attribute, ty) in list.members(position)? {
            match (&*attribute.name, &*attribute.value, ty) {
                (name, value, _) if !is_attribute(name) => put!(*out, " {name:?}={value:?}"),
                (name, _, &Some(ty)) => put!(*out, " {name}({})", self.types.text(ty)),
                (name, "", _) => put!(*out, " {name}"),
                ("align", bytes, _) => put!(*out, " align {bytes}"),
                (name, value, _) => put!(*out, " {name}({value})"),
            }
        }
        self.check_growth()
    }
}

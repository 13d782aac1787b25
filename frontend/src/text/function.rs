//! The headers of functions, and the blocks of their bodies.

use super::cursor::Name;
use super::locals::Locals;
use super::{Global, Reader};
use crate::translate::{Body, Builtin, Effects, FunctionHeader, Parameter, TypeId, Unit, Unread};
use crate::{Result, malformed, unsupported};
use wavelift_mir::{AddressSpace, Attributes};

/// Roughly the length of an instruction's text.
const BYTES_PER_INSTRUCTION: usize = 40;

/// A function whose header has been read.
pub(super) struct Definition<'a> {
    parameter_names: Vec<Option<Name<'a>>>,
    /// Where its `{` is.
    start: usize,
}

/// Reads one function's body.
pub(super) struct BodyReader<'r, 'a, 'f> {
    pub text: &'r mut Reader<'a>,
    pub body: Body<'f>,
    pub locals: Locals<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn declaration(&mut self, unit: &mut Unit) -> Result {
        while self.attachment_name().is_some() {
            self.skip_metadata()?;
        }
        self.header(unit, None).map(drop)
    }

    /// The body ends at `end`.
    pub(super) fn definition_header(
        &mut self,
        unit: &mut Unit,
        end: usize,
    ) -> Result<Unread<Definition<'a>>> {
        let loc = self.input.loc();
        self.header(unit, Some(end))?
            .map_or_else(|| malformed(loc, "an intrinsic cannot be defined"), Ok)
    }

    /// Returns `None` for an intrinsic, which is no function of the module.
    fn header(
        &mut self,
        unit: &mut Unit,
        body_end: Option<usize>,
    ) -> Result<Option<Unread<Definition<'a>>>> {
        let binding = self.binding()?;
        let convention = self.calling_convention()?;
        let mut attributes = Attributes::default();
        while let Some(attribute) = self.attribute(&mut unit.types)? {
            attribute.add_to_result(&mut attributes);
        }
        let result = self.ty(&mut unit.types)?;
        if self.input.peek() != b'@' {
            return self.input.expected("the name of a function");
        }
        let name = self.input.name()?;
        let is_intrinsic = name.text().starts_with("llvm.");
        let (parameters, parameter_names) = self.parameters(unit, is_intrinsic)?;
        let is_optimized = self.input.eat_word("local_unnamed_addr");
        let _ = is_optimized || self.input.eat_word("unnamed_addr");
        let space = self.input.address_space()?.unwrap_or(AddressSpace::FLAT);
        let (mut effects, mut section) = (Effects::default(), None);
        loop {
            self.function_attributes(
                &mut unit.types,
                &mut effects,
                (!is_intrinsic).then_some(&mut attributes),
            )?;
            if !self.placement(&mut section)? {
                break;
            }
        }
        self.personality(unit)?;
        if is_intrinsic {
            self.globals
                .insert(name.key(), Global::Intrinsic(Builtin::named(&name.text()), effects));
            return Ok(None);
        }

        let (convention, defined) = (convention.as_deref(), body_end.is_some());
        let header = FunctionHeader {
            convention,
            result,
            parameters,
            attributes,
            effects,
            section,
            defined,
            is_optimized,
        };
        let id = unit.add_function(&name.heading(binding)?, header)?;
        let address = unit.address_of(unit.module.functions[id].symbol, space)?;
        self.define_global(name, Global::Address(address))?;
        while let Some(attachment) = self.attachment_name() {
            self.function_attachment(unit, id, attachment)?;
        }
        let start = self.input.position();
        let size = body_end.unwrap_or(start).saturating_sub(start);
        Ok(Some(Unread { id, size, source: Definition { parameter_names, start } }))
    }

    fn parameters(
        &mut self,
        unit: &mut Unit,
        skip: bool,
    ) -> Result<(Vec<Parameter>, Vec<Option<Name<'a>>>)> {
        let (mut parameters, mut names) = (Vec::new(), Vec::new());
        if skip && self.input.peek() == b'(' {
            return self.input.skip().map(|_| (parameters, names));
        }
        self.input.expect(b'(')?;
        self.list(b')', |reader| {
            let loc = reader.input.loc();
            if reader.input.eat_word("...") {
                parameters.push(Parameter::variadic(loc));
                return if reader.input.peek() == b')' {
                    Ok(())
                } else {
                    reader.input.expected("`)`")
                };
            }
            let ty = reader.ty(&mut unit.types)?;
            let mut parameter =
                Parameter { ty, pointee: None, attributes: Attributes::default(), loc };
            while let Some(attribute) = reader.attribute(&mut unit.types)? {
                attribute.add_to_parameter(&mut parameter)?;
            }
            parameters.push(parameter);
            names.push((reader.input.peek() == b'%').then(|| reader.input.name()).transpose()?);
            Ok(())
        })?;
        Ok((parameters, names))
    }

    /// A personality matters only to `invoke`, which is refused where it stands.
    fn personality(&mut self, unit: &mut Unit) -> Result {
        if let word @ ("prefix" | "prologue") = self.input.peek_word() {
            return unsupported(self.input.loc(), format_args!("{word} data"));
        }
        if self.input.eat_word("personality") {
            self.ty(&mut unit.types)?;
            if self.input.peek() == b'@' {
                self.input.name()?;
            } else if !self.input.word().is_empty() && self.input.peek() == b'(' {
                self.input.skip()?;
            }
        }
        Ok(())
    }

    pub(super) fn body(&mut self, unit: &mut Unit, unread: &Unread<Definition<'a>>) -> Result {
        let Definition { parameter_names, start } = &unread.source;
        self.input.seek(*start);
        let instructions = unread.size / BYTES_PER_INSTRUCTION;
        let locals = Locals::new(instructions + parameter_names.len());
        unit.define_function(unread.id, instructions, |body| {
            BodyReader { text: self, body, locals }.read(parameter_names)
        })?;
        self.expect_end(start + unread.size)
    }
}

impl<'a> BodyReader<'_, 'a, '_> {
    fn read(mut self, parameter_names: &[Option<Name<'a>>]) -> Result {
        for (index, &name) in parameter_names.iter().enumerate() {
            let local = self.locals.declare(name, self.text.input.loc())?;
            let value = self.body.parameter(
                index,
                &local.name,
                name.is_some_and(|name| name.number.is_none()),
            )?;
            self.locals.define_value(&local, value, &mut self.body)?;
        }
        self.text.input.expect(b'{')?;
        loop {
            self.block()?;
            while self.text.input.eat_word("uselistorder") {
                self.text.skip_use_list_order()?;
            }
            if self.text.input.eat(b'}') {
                break;
            }
        }
        self.locals.check_all_defined()?;
        self.body.finish()
    }

    fn block(&mut self) -> Result {
        let label = self.text.input.label();
        let local = self.locals.declare(label, self.text.input.loc())?;
        let block = self.locals.define_block(&local, &mut self.body)?;
        self.body.start_block(block, &local.name);
        loop {
            self.statement()?;
            if self.body.end() {
                return Ok(());
            }
        }
    }

    /// An instruction with its name and its metadata.
    #[inline]
    fn statement(&mut self) -> Result {
        let input = &mut self.text.input;
        while input.peek() == b'#' {
            input.advance(1);
            if !input.word().starts_with("dbg_") {
                return input.expected("a debug record");
            }
            input.skip()?;
        }
        let loc = input.loc();
        self.body.begin(loc)?;
        let mut name = None;
        if input.peek() == b'%' {
            name = Some(input.name()?);
            input.expect(b'=')?;
        }
        let (value, targets) = self.instruction()?;
        if value.ty != TypeId::VOID {
            let local = self.locals.declare(name, loc)?;
            let value = self.body.name(value, &local.name);
            self.locals.define_value(&local, value, &mut self.body)?;
        } else if name.is_some() {
            return malformed(loc, "an instruction without a result cannot have a name");
        }
        if let Some(targets) = targets {
            self.body.unsupported_branch(targets.instruction, &[], &targets.blocks)?;
        }
        while self.text.input.eat(b',') {
            if !self.text.debug_location(loc)?
                && let Some(annotation) = self.text.annotation(self.body.unit, loc)?
            {
                self.body.annotate(annotation);
            }
        }
        Ok(())
    }
}

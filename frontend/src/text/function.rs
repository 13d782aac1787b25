//! The headers of functions, and the blocks of their bodies.

use super::cursor::Name;
use super::global::symbol_name;
use super::locals::Locals;
use super::{Global, Reader};
use crate::translate::{Body, Builtin, Constant, ConstantKind, Effects, Parameter, TypeId, Unit};
use crate::{Result, malformed, unsupported};
use wavelift_mir::{AddressSpace, Attributes, Convention, FuncId, Function};

/// Roughly the length of an instruction's text.
const BYTES_PER_INSTRUCTION: usize = 40;

/// A function whose header has been read.
pub(super) struct Definition<'a> {
    pub id: FuncId,
    parameter_names: Vec<Option<Name<'a>>>,
    /// Where its `{` is.
    pub body: usize,
}

/// Reads one function's body.
pub(super) struct BodyReader<'r, 'a, 'f> {
    pub text: &'r mut Reader<'a>,
    pub body: Body<'f>,
    pub locals: Locals<'a>,
}

pub(super) fn convention_named(name: Option<&str>) -> Convention {
    match name {
        None | Some("ccc" | "fastcc" | "coldcc" | "spir_func" | "cc0" | "cc8" | "cc9") => {
            Convention::Callable
        }
        Some("amdgpu_kernel" | "spir_kernel" | "cc91" | "cc76") => Convention::Kernel,
        Some(_) => Convention::Shader,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn declaration(&mut self, unit: &mut Unit) -> Result {
        while self.attachment_name().is_some() {
            self.skip_metadata()?;
        }
        self.header(unit, false).map(drop)
    }

    pub(super) fn definition_header(&mut self, unit: &mut Unit) -> Result<Definition<'a>> {
        let loc = self.input.loc();
        self.header(unit, true)?
            .map_or_else(|| malformed(loc, "an intrinsic cannot be defined"), Ok)
    }

    /// Returns `None` for an intrinsic, which is no function of the module.
    fn header(&mut self, unit: &mut Unit, defined: bool) -> Result<Option<Definition<'a>>> {
        let binding = self.binding()?;
        let convention = self.calling_convention()?;
        let mut attributes = Attributes::default();
        while let Some(attribute) = self.attribute(&mut unit.types)? {
            attributes.set(&format!("return.{}", attribute.name), &attribute.value);
        }
        let result = self.ty(&mut unit.types)?;
        if self.input.peek() != b'@' {
            return self.input.expected("the name of a function");
        }
        let name = self.input.name()?;
        let is_intrinsic = name.text().starts_with("llvm.");
        let (parameters, parameter_names) = self.parameters(unit, is_intrinsic)?;
        let _ = self.input.eat_word("local_unnamed_addr") || self.input.eat_word("unnamed_addr");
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

        let id =
            unit.declare_function(&symbol_name(name)?, result, parameters, effects, name.loc)?;
        let function = &mut unit.module.functions[id];
        function.convention = convention_named(convention.as_deref());
        if let (Convention::Shader, Some(name)) = (function.convention, &convention) {
            attributes.set("calling-convention", name);
        }
        if function.is_kernel() && result != TypeId::VOID {
            return malformed(name.loc, "a kernel cannot return a value");
        }
        if let Some(offsets) = unit.types.result_offsets(result, name.loc)? {
            attributes.set(Function::RESULT_OFFSETS, &offsets);
        }
        function.attributes = attributes;
        let symbol = function.symbol;
        binding.apply(&mut unit.module.symbols[symbol], defined);
        unit.module.symbols[symbol].section = section;
        let address = Constant {
            ty: unit.types.pointer(space, name.loc)?,
            kind: ConstantKind::Address(symbol),
        };
        self.define_global(name, Global::Address(address))?;
        while let Some(attachment) = self.attachment_name() {
            self.function_attachment(unit, id, attachment)?;
        }
        Ok(Some(Definition { id, parameter_names, body: self.input.position() }))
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
            if reader.input.eat_word("...") {
                return Ok(());
            }
            let loc = reader.input.loc();
            let ty = reader.ty(&mut unit.types)?;
            let mut parameter =
                Parameter { ty, pointee: None, attributes: Attributes::default(), loc };
            while let Some(attribute) = reader.attribute(&mut unit.types)? {
                if matches!(&*attribute.name, "inalloca" | "preallocated") {
                    return unsupported(loc, format_args!("the attribute {}", attribute.name));
                }
                attribute.add_to(&mut parameter.attributes);
                parameter.pointee = parameter.pointee.or(attribute.pointee);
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

    /// Translates the body of a function whose text ends at `end`.
    pub(super) fn body(
        &mut self,
        unit: &mut Unit,
        definition: &Definition<'a>,
        end: usize,
    ) -> Result {
        let &Definition { id, ref parameter_names, body: start } = definition;
        self.input.seek(start);
        let slot = &mut unit.module.functions[id];
        let mut function = std::mem::replace(slot, Function::new(slot.symbol));
        let instructions = end.saturating_sub(start) / BYTES_PER_INSTRUCTION;
        function.reserve(instructions);
        let locals = Locals::new(instructions + parameter_names.len());
        BodyReader { text: self, body: Body::new(unit, id, &mut function), locals }
            .read(parameter_names)?;
        wavelift_mir::verify_ssa(&function)?;
        unit.module.functions[id] = function;
        self.expect_end(end)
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
        self.body.finish();
        Ok(())
    }

    fn block(&mut self) -> Result {
        let label = self.text.input.label();
        let local = self.locals.declare(label, self.text.input.loc())?;
        let block = self.locals.define_block(&local, &mut self.body)?;
        self.body.start_block(block);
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
        self.body.begin(loc);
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
            if let Some(annotation) = self.text.annotation(self.body.unit, loc)? {
                self.body.annotate(annotation);
            }
        }
        Ok(())
    }
}

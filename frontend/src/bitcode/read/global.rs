//! The headers of functions, variables and aliases, and the contents of variables.

use super::{Definition, Known, Reader};
use crate::bitcode::Bitcode;
use crate::bitcode::attributes::{FIRST_PARAMETER, FUNCTION, RESULT};
use crate::bitcode::function::FunctionBlock;
use crate::bitcode::globals::{Global, Kind};
use crate::bitcode::spelling::{self, text_of};
use crate::translate::{
    Attribute, Binding, Builtin, Constant, ConstantKind, Effects, FunctionHeader, Heading,
    Parameter, Role, TypeId, Unit, VariableHeader,
};
use crate::{Result, malformed, unsupported};
use wavelift_mir::{Attributes, FuncId, Symbol};

/// What a global stands for.
#[derive(Clone, Copy)]
pub(super) enum Declared {
    /// With its address.
    Function(FuncId, Constant),
    Variable(Role, TypeId, Option<Constant>),
    /// With its address, if uses of it are not uses of its aliasee.
    Alias(Option<Constant>),
    Intrinsic(Builtin, Effects),
}

impl Known {
    /// The symbol that was made for a global, which has been declared.
    pub(super) fn symbol(&self, global: usize) -> Option<Symbol> {
        match self.globals[&global] {
            Declared::Function(_, Constant { kind: ConstantKind::Address(symbol), .. })
            | Declared::Variable(Role::Variable(symbol), ..) => Some(symbol),
            _ => self.aliases.get(&global)?.own,
        }
    }

    /// Translates a global's body or initialiser, if it has one.
    pub(super) fn define(
        &mut self,
        file: &Bitcode,
        unit: &mut Unit,
        global: usize,
    ) -> Result<Definition> {
        let header = &file.index.globals[global];
        let function = header.has_body().then(|| FunctionBlock::read(file, global)).transpose()?;
        let (function, outside) = (function.unwrap_or_default(), FunctionBlock::default());
        let declared = self.reader(file, &outside)?.declare(unit, global)?;
        let (mut reader, mut definition) = (self.reader(file, &function)?, Definition::default());
        reader.loc = header.loc;
        unit.constants.clear();
        match declared {
            Declared::Function(id, _) if header.has_body() => {
                definition.lines = reader.body(unit, id)?
            }
            Declared::Variable(role, ty, _) => reader.variable_contents(unit, global, role, ty)?,
            Declared::Alias(_) => drop(reader.aliasee(unit, header)?),
            Declared::Function(..) | Declared::Intrinsic(..) => {}
        }
        Ok(Definition { references: reader.references, ..definition })
    }
}

impl Reader<'_> {
    #[inline]
    pub(super) fn declare(&mut self, unit: &mut Unit, global: usize) -> Result<Declared> {
        if let Some(&declared) = self.known.globals.get(&global) {
            return Ok(declared);
        }
        let user = std::mem::replace(&mut self.loc, self.scope.file.index.globals[global].loc);
        let declared = self.header(unit, global)?;
        self.known.globals.insert(global, declared);
        self.loc = user;
        Ok(declared)
    }

    /// The address that a global stands for.
    pub(super) fn global_constant(&mut self, unit: &mut Unit, global: usize) -> Result<Constant> {
        let (file, header) = (self.scope.file, &self.scope.file.index.globals[global]);
        self.references.push(global);
        if header.kind == Kind::Alias && self.in_aliasee {
            return self.aliasee(unit, header);
        }
        match self.declare(unit, global)? {
            Declared::Function(_, address)
            | Declared::Variable(_, _, Some(address))
            | Declared::Alias(Some(address)) => Ok(address),
            Declared::Alias(None) => self.aliasee(unit, header),
            Declared::Intrinsic(..) => malformed(
                self.loc,
                format!("the intrinsic @{} can only be called", text_of(file.name(global))),
            ),
            Declared::Variable(..) => {
                malformed(self.loc, format!("@{} has no address", text_of(file.name(global))))
            }
        }
    }

    fn aliasee(&mut self, unit: &mut Unit, alias: &Global) -> Result<Constant> {
        let outer = std::mem::replace(&mut self.in_aliasee, true);
        let aliasee =
            self.nested(|reader| reader.constant(unit, alias.value.unwrap_or_default().into()));
        self.in_aliasee = outer;
        aliasee
    }

    fn header(&mut self, unit: &mut Unit, index: usize) -> Result<Declared> {
        let (file, loc) = (self.scope.file, self.loc);
        let (global, name, mut binding) =
            (&file.index.globals[index], file.name(index), Binding::PLAIN);
        self.spend(name.len())?;
        global.binding(file.is_library).for_each(|word| _ = binding.add_word(word));
        let heading = Heading::new(text_of(name), global.number, binding, loc)?;
        let ty = self.scope.tables.types.numbered(global.ty.into(), loc)?;
        let space = self.address_space(global.space.into())?;
        Ok(match global.kind {
            Kind::Function if name.starts_with(b"llvm.") => {
                if global.has_body() {
                    return malformed(loc, "an intrinsic cannot be defined");
                }
                let list = self.scope.attributes(global.attributes.into(), loc)?;
                let effects = list.at(FUNCTION)?.map(|group| group.effects).unwrap_or_default();
                Declared::Intrinsic(Builtin::named(&text_of(name)), effects)
            }
            Kind::Function => {
                let id = self.function_header(unit, global, &heading, ty)?;
                Declared::Function(id, unit.address_of(unit.module.functions[id].symbol, space)?)
            }
            Kind::Variable => {
                let (ty, &Global { constant, host_writes, .. }) =
                    (self.ty(&mut unit.types, ty)?, global);
                match unit
                    .add_variable(&heading, VariableHeader { ty, space, constant, host_writes })?
                {
                    role @ Role::Variable(symbol) => {
                        Declared::Variable(role, ty, Some(unit.address_of(symbol, space)?))
                    }
                    role => Declared::Variable(role, ty, None),
                }
            }
            Kind::Alias => {
                let aliasee = self.aliasee(unit, global)?;
                let (alias, apart) = unit.add_alias(&heading, aliasee);
                self.known.aliases.insert(index, alias);
                Declared::Alias(apart)
            }
        })
    }

    fn function_header(
        &mut self,
        unit: &mut Unit,
        global: &Global,
        heading: &Heading,
        ty: usize,
    ) -> Result<FuncId> {
        /// What a parameter costs, against a byte of a name.
        const PARAMETER_STEPS: usize = 16;
        let (scope, loc) = (self.scope, self.loc);
        if global.has_data {
            return unsupported(loc, "prefix or prologue data");
        }
        let (result, params, variadic) = scope.tables.types.signature(ty, loc)?;
        let (list, mut attributes) =
            (scope.attributes(global.attributes.into(), loc)?, Attributes::default());
        list.members(RESULT)?
            .iter()
            .for_each(|(attribute, _)| attribute.add_to_result(&mut attributes));
        let (result, group) = (self.ty(&mut unit.types, result)?, list.at(FUNCTION)?);
        group.inspect(|group| attributes.merge(&group.of_function));
        if let Some(align) = spelling::alignment(global.alignment.into()) {
            attributes.set("align", &align.to_string());
        }
        let mut parameters = Vec::with_capacity(params.len());
        for (position, &ty) in (FIRST_PARAMETER..).zip(params) {
            let (ty, members) = (self.ty(&mut unit.types, ty)?, list.members(position)?);
            self.spend(PARAMETER_STEPS * (1 + members.len()))?;
            let mut parameter =
                Parameter { ty, pointee: None, attributes: Attributes::default(), loc };
            for (Attribute { name, value, .. }, pointee) in members {
                let pointee = pointee.map(|ty| self.ty(&mut unit.types, ty)).transpose()?;
                Attribute { name: (&**name).into(), value: (&**value).into(), pointee }
                    .add_to_parameter(&mut parameter)?;
            }
            parameters.push(parameter);
        }
        parameters.extend(variadic.then(|| Parameter::variadic(loc)));
        let convention = spelling::calling_convention(global.convention.into());
        let header = FunctionHeader {
            convention: convention.as_deref(),
            result,
            parameters,
            attributes,
            effects: group.map(|group| group.effects).unwrap_or_default(),
            section: scope.file.section(global.section, loc)?,
            defined: global.has_body(),
            is_optimized: global.is_locally_unnamed,
        };
        unit.add_function(heading, header)
    }

    fn variable_contents(
        &mut self,
        unit: &mut Unit,
        index: usize,
        role: Role,
        ty: TypeId,
    ) -> Result {
        let (scope, loc) = (self.scope, self.loc);
        let global = &scope.file.index.globals[index];
        let value = global.value.filter(|_| !matches!(role, Role::Note));
        let constant = value.map(|value| self.constant(unit, value.into())).transpose()?;
        constant.iter().try_for_each(|constant| unit.types.expect(constant.ty, ty, loc))?;
        let Role::Variable(symbol) = role else {
            constant.inspect(|&list| unit.mark_used(list));
            return Ok(());
        };
        if let Some(record) = scope.tables.metadata.of_globals.get(&(index as u64)) {
            for &kind in scope.tables.pool.fields(record).rest.iter().skip(1).step_by(2) {
                Unit::check_variable_attachment(scope.file.metadata_kind(kind)?, loc)?;
            }
        }
        let section = scope.file.section(global.section, loc)?;
        let align = spelling::alignment(global.alignment.into());
        unit.complete_variable(symbol, (constant, loc), section, align)
    }
}

//! The module being built, and what LLVM knows about it beyond what MIR keeps.

use super::constant::Constants;
use super::{Body, Effects, Kind, TypeId, Types};
use crate::{Result, malformed, unsupported};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use wavelift_mir::{Attributes, FuncId, Function, Module, Param, RegDef, SourceLoc};

/// How the name starts of a module attribute that refuses a symbol.
pub(crate) const REFUSED: &str = "unsupported.";

/// A function that needs no more instructions than this until it is encoded gets room for all at once.
const ROOM_FOR_ALL_STAGES: usize = 2400;

#[derive(Clone, Default)]
pub(crate) struct Unit {
    pub module: Module,
    pub types: Types,
    pub constants: Constants,
    pub(super) signatures: PrimaryMap<FuncId, Signature>,
}

#[derive(Clone)]
pub(super) struct Signature {
    pub result: TypeId,
    pub params: Vec<TypeId>,
    /// The positions of the `inreg` parameters.
    pub in_registers: SmallVec<[usize; 2]>,
    pub effects: Effects,
}

/// A parameter as a function's header has it.
pub(crate) struct Parameter {
    pub ty: TypeId,
    /// What a `byval` or `byref` parameter points at.
    pub pointee: Option<TypeId>,
    pub attributes: Attributes,
    pub loc: SourceLoc,
}

impl Unit {
    /// Adds a function, with registers for its parameters.
    pub(super) fn declare_function(
        &mut self,
        name: &str,
        result: TypeId,
        parameters: Vec<Parameter>,
        mut effects: Effects,
        loc: SourceLoc,
    ) -> Result<FuncId> {
        let id = self.module.declare_function(name);
        let has_byval = parameters.iter().any(|parameter| parameter.attributes.has("byval"));
        // The callee reads the original to make its copy, which LLVM charges to the caller.
        effects.reads_arguments = has_byval;
        let params = parameters.iter().map(|parameter| parameter.ty).collect();
        let in_registers =
            (0..parameters.len()).filter(|&at| parameters[at].attributes.has("inreg")).collect();
        self.signatures.push(Signature { result, params, in_registers, effects });
        let function = &mut self.module.functions[id];
        function.loc = loc;
        function.returns = self.types.leaves(result, loc)?.iter().map(|&(ty, _)| ty).collect();
        self.module.symbols[function.symbol].loc = loc;
        for parameter in parameters {
            self.add_parameter(id, parameter)?;
        }
        Ok(id)
    }

    /// Takes a function out of the module, and leaves one with the same symbol and nothing else.
    pub(super) fn take_function(&mut self, id: FuncId) -> Function {
        let slot = &mut self.module.functions[id];
        std::mem::replace(slot, Function::new(slot.symbol))
    }

    /// Gives a function the body that `read` makes and finishes, of about so many instructions.
    pub fn define_function(
        &mut self,
        id: FuncId,
        instructions: usize,
        read: impl FnOnce(Body) -> Result,
    ) -> Result {
        let mut function = self.take_function(id);
        // Room that is never written costs no memory, and saves the passes from moving the tables.
        function.reserve((2 * instructions).max(ROOM_FOR_ALL_STAGES.min(6 * instructions)));
        read(Body::new(self, id, &mut function))?;
        self.module.functions[id] = function;
        Ok(())
    }

    /// Notes something about a symbol that analyses can live with and code generation cannot.
    pub(super) fn refuse_symbol(&mut self, name: &str, feature: &str) {
        self.module.attributes.set(&[REFUSED, name].concat(), feature);
    }

    fn add_parameter(&mut self, id: FuncId, parameter: Parameter) -> Result {
        let Parameter { ty, pointee, attributes, loc } = parameter;
        if ty == TypeId::VOID {
            return malformed(loc, "a parameter cannot be void");
        }
        if pointee.is_some() && !matches!(self.types[ty].kind, Kind::Pointer(_)) {
            return malformed(loc, "only a pointer can be byval or byref");
        }
        let in_memory = pointee.unwrap_or(ty);
        let is_marker = matches!(self.types[ty].kind, Kind::Marker(_));
        let size = if is_marker { 0 } else { self.types.size(in_memory, loc)? };
        let Ok(size) = u32::try_from(size) else {
            return unsupported(loc, "a parameter of 4 GiB or more");
        };
        let stated = attributes.numbers("align").filter(|_| pointee.is_some());
        let align = stated.map_or(self.types[in_memory].align, |[align]| align);
        let mut param = Param { size, align, attributes, ..Param::default() };
        // A kernel's metadata tells a pointer from an aggregate that holds one, which leaves do not.
        match self.types[in_memory].kind {
            Kind::Array(..) | Kind::Struct { .. } => param.attributes.set("aggregate", ""),
            Kind::Pointer(space) if pointee.is_some() => {
                param.attributes.set("kernarg-address-space", &space.0.to_string())
            }
            _ => {}
        }
        let function = &mut self.module.functions[id];
        for (leaf, offset) in self.types.leaves(ty, loc)? {
            let reg = function.new_reg(leaf);
            function.set_def(reg, RegDef::Param);
            param.parts.push((reg, offset as u32));
        }
        function.params.push(param);
        Ok(())
    }
}

//! A code object together with what is known of how it was made.

use super::bundles;
use crate::assembly::Assembly;
use crate::error::{Error, Result};
use crate::program::Program;
use crate::source::Input;
use crate::{Compiler, Emit, names, target};
use std::collections::HashMap;
use wavelift_amdgpu::object::{CodeObject, LoadedKernel, is_code_object};
use wavelift_analysis::{Attribution, CallGraph};
use wavelift_codegen::{Moment, Trace, attribution, observe};
use wavelift_mir::{FuncId, Module, SourceLoc, Symbol};

pub(crate) struct Build<'a> {
    pub object: CodeObject,
    /// `None` for an object that was only loaded.
    pub history: Option<History<'a>>,
}

pub(crate) struct History<'a> {
    /// With its module compiled.
    pub program: Program<'a>,
    pub written: Module,
    /// Once calls have been inlined, and before anything is optimised away.
    pub inlined: Module,
    /// The module as the attributor saw it, and what that found. MIR may start later than that.
    pub attributed: Option<(Module, CallGraph, Attribution)>,
    pub traces: HashMap<Symbol, Trace>,
    /// The definitions of `written`, in the order of the source.
    starts: Vec<(SourceLoc, FuncId)>,
}

impl History<'_> {
    /// The name of the last definition that `starts_by` some place of the source.
    pub fn last_defined(&self, starts_by: impl Fn(SourceLoc) -> bool) -> Option<&str> {
        let earlier = &self.starts[..self.starts.partition_point(|it| starts_by(it.0))];
        earlier.last().map(|it| self.written.name_of(it.1))
    }
}

impl<'a> Build<'a> {
    /// Loads a code object or assembly, or compiles anything else.
    pub fn load(inputs: &[Input<'a>], compiler: &Compiler) -> Result<Self> {
        match *inputs {
            [input] if is_code_object(input.bytes) => {
                Ok(Self { object: bundles::load(input, compiler.gpu.as_deref())?, history: None })
            }
            [input] if let Some(assembly) = Assembly::among(inputs) => {
                let object = CodeObject::load(&assembly.assemble(compiler, Emit::Obj)?.0, 0);
                Ok(Self { object: object.map_err(|why| input.error(why))?, history: None })
            }
            _ => Self::compile(Program::load(inputs, compiler, None)?),
        }
    }

    pub fn compile(mut program: Program<'a>) -> Result<Self> {
        let written = program.module.clone();
        let (mut inlined, mut attributed) = (None, None);
        let Program { module, options, .. } = &mut program;
        let mut watch = |moment, module: &Module| {
            match moment {
                Moment::Inlined => inlined = Some(module.clone()),
                Moment::BeforeAttribution => {
                    let attribution = attribution(module, options)?;
                    attributed = Some((module.clone(), CallGraph::new(module), attribution));
                }
            }
            Ok(())
        };
        let outcome =
            target::require_hsa(module).and_then(|()| observe(module, options, &mut watch));
        let (contents, traces) = outcome.map_err(|error| program.error(error))?;
        let object =
            CodeObject::load(&program.write(&contents, Emit::Obj)?, 0).map_err(Error::input)?;
        let inlined = inlined.unwrap_or_else(|| written.clone());
        let defined = written.functions.iter().filter(|(_, it)| !it.is_declaration());
        let mut starts: Vec<_> = defined.map(|(id, it)| (it.loc, id)).collect();
        starts.sort_unstable();
        Ok(Self {
            object,
            history: Some(History { program, written, inlined, attributed, traces, starts }),
        })
    }

    /// The kernels of one name, of which each file of a library may have one, or all.
    pub fn kernels(&self, only: Option<&str>) -> Result<Vec<&LoadedKernel>> {
        let all = self.object.kernels.iter();
        let Some(name) = only else { return Ok(all.collect()) };
        let name = names::resolve(name, all.clone().map(|kernel| &kernel.metadata.name))?;
        Ok(all.filter(|kernel| kernel.metadata.name == name).collect())
    }
}

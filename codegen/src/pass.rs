//! What a pass is, and what it is given.

use crate::{Options, Stress, Trace};
use std::cell::RefCell;
use wavelift_amdgpu::Target;
use wavelift_analysis::{Analyses, Changed};
use wavelift_mir::{
    Attributes, Error, FuncId, Function, Inst, Module, PhysSet, Stage, Symbol, Symbols,
};

pub(crate) type PassResult = Result<Changed, Error>;

/// What a function pass can see besides its function.
pub(crate) struct Context<'m> {
    pub options: &'m Options,
    /// The function's own.
    pub target: &'m Target,
    pub symbols: &'m Symbols,
    pub callees: &'m Callees,
    /// A pass that asks for an analysis again after editing first calls `invalidate`.
    pub analyses: Analyses,
    /// The function as it was before its VGPRs were assigned, and how many were set aside, in case
    /// SGPR spills turn out to need more.
    pub before_vgprs: Option<(Box<Function>, u32)>,
    /// What [`Self::note_merge`] has been told during this pass.
    pub merges: Vec<(Inst, Inst)>,
    /// Kept only for a report.
    pub trace: Option<RefCell<Trace>>,
}

/// What is known of the module's functions while they are being compiled.
#[derive(Default)]
pub(crate) struct Callees(pub cranelift_entity::SecondaryMap<FuncId, Callee>);

#[derive(Clone, Default)]
pub(crate) struct Callee {
    pub attributes: Attributes,
    /// For each register of its arguments.
    pub passing: Vec<crate::legalize::Passing>,
    /// The registers that a call changes, if the callee has been allocated and cannot be replaced.
    pub clobbers: Option<PhysSet>,
}

impl<'m> Context<'m> {
    pub fn new(
        function: &Function,
        options: &'m Options,
        symbols: &'m Symbols,
        callees: &'m Callees,
    ) -> Self {
        Self {
            options,
            target: options.target_of(function),
            symbols,
            callees,
            analyses: Analyses::new(options.stresses(Stress::Divergence)),
            before_vgprs: None,
            merges: Vec::new(),
            trace: None,
        }
    }

    /// Tells `--verify` that the memory access `new` now does the work of `old`.
    pub fn note_merge(&mut self, old: Inst, new: Inst) {
        if self.options.verify {
            self.merges.push((old, new));
        }
    }

    pub fn callee(&self, symbol: Symbol) -> Option<&Callee> {
        self.symbols[symbol].function().map(|function| &self.callees.0[function])
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Run {
    Module(fn(&mut Module, &Options) -> Result<(), Error>),
    /// Runs on each defined function, in parallel.
    Function(fn(&mut Function, &mut Context) -> PassResult),
}

#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub name: &'static str,
    /// The stage that the pass starts from. One that moves a function on sets `Function::stage`.
    pub stage: Stage,
    /// Whether it runs at `-O0` too.
    pub required: bool,
    pub run: Run,
}

impl Pass {
    pub fn is_skipped(&self, options: &Options) -> bool {
        !self.required && options.skipped.iter().any(|name| name == self.name)
    }

    /// Whether the pipeline runs it.
    pub fn is_wanted(&self, options: &Options) -> bool {
        self.required || options.optimize && !self.is_skipped(options)
    }
}

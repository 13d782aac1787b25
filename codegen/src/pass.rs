//! What a pass is, and what it is given.

use crate::shared::code::Code;
use crate::shared::registers::Live;
use crate::shared::registers::file::Class;
use crate::{Options, Stress, Trace};
use std::cell::RefCell;
use std::rc::Rc;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::Encoder;
use wavelift_analysis::{Analyses, Changed};
use wavelift_mir::{
    Attributes, Cfg, Error, FuncId, Function, Inst, Module, PhysSet, Stage, Symbol, Symbols,
};

pub(crate) type PassResult = Result<Changed, Error>;

/// What a function pass can see besides its function.
pub(crate) struct Context<'m> {
    pub options: &'m Options,
    /// The function's own.
    pub target: &'m Target,
    pub symbols: &'m Symbols,
    pub callees: &'m Callees,
    /// For a function that its callers save registers for, how many VGPRs it may change.
    pub free_vgprs: Option<u32>,
    /// A pass that asks for an analysis again after editing first calls [`Self::invalidate`].
    pub analyses: Analyses,
    live_vgprs: Option<Rc<Live>>,
    /// `choose-banks` has run with this context.
    pub has_banks: bool,
    pub encoder: Encoder<'m>,
    /// Kept while SGPR spills may yet turn out to need more VGPRs than are left.
    pub before_vgprs: Option<Box<Checkpoint>>,
    /// What [`Self::note_merge`] has been told during this pass.
    pub merges: Vec<(Inst, Inst)>,
    /// Kept only for a report.
    pub trace: Option<RefCell<Trace>>,
}

/// A function as it was just before its VGPRs were assigned.
pub(crate) struct Checkpoint {
    pub function: Function,
    pub terms: Terms,
}

/// What the assignment of VGPRs must allow for.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    /// The VGPRs that are left for SGPR spills.
    pub set_aside: u32,
    /// The AGPRs that the function has been given.
    pub agprs: u32,
    /// SGPR spills that find no lane go to scratch.
    pub overflows: bool,
}

/// What is known of the module's functions while they are being compiled.
#[derive(Default)]
pub(crate) struct Callees(pub cranelift_entity::SecondaryMap<FuncId, Callee>);

#[derive(Clone, Default)]
pub(crate) struct Callee {
    pub attributes: Attributes,
    /// For each register of its arguments.
    pub passing: Vec<crate::shared::passing::Passing>,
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
            free_vgprs: None,
            analyses: Analyses::new(options.stresses(Stress::Divergence)),
            live_vgprs: None,
            has_banks: false,
            encoder: Encoder::new(options.target_of(function)),
            before_vgprs: None,
            merges: Vec::new(),
            trace: None,
        }
    }

    /// Drops the analyses that read what has changed.
    pub fn invalidate(&mut self, changed: Changed) {
        self.analyses.invalidate(changed);
        if changed > Changed::Order {
            self.live_vgprs = None;
        }
    }

    /// For a selected function.
    pub fn live_vgprs(&mut self, function: &Function) -> Rc<Live> {
        let (cfg, target) = (self.analyses.cfg(function), self.target);
        let compute = || Rc::new(Live::new(function, &cfg, Class::Vector, target));
        self.live_vgprs.get_or_insert_with(compute).clone()
    }

    /// Recomputes what is cached, and names an analysis that is stale.
    pub fn verify_analyses(&self, function: &Function) -> Result<(), &'static str> {
        self.analyses.verify(function, self.target)?;
        let fresh = || Live::new(function, &Cfg::new(function), Class::Vector, self.target);
        let is_stale =
            self.live_vgprs.as_ref().is_some_and(|it| !it.agrees_with(&fresh(), function));
        if is_stale { Err("liveness") } else { Ok(()) }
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
    /// Only looks, at what the function passes around it do not change. So it need not part them:
    /// it runs before them all.
    Check(fn(&Module) -> Result<(), Error>),
    /// Runs on each defined function, in parallel.
    Function(fn(&mut Function, &mut Context) -> PassResult),
    /// The same on machine code. Of the function, only the layout and the attributes are current.
    Machine(fn(&mut Code, &mut Function, &mut Context) -> PassResult),
}

/// A place in the pipeline at which reports look at the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Calls are inlined, and nothing has been optimised away.
    Inlined,
    /// The attributor is next. Its promises would hide its reasons.
    BeforeAttribution,
}

#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub name: &'static str,
    /// The stage that the pass starts from. One that moves a function on sets `Function::stage`.
    pub stage: Stage,
    /// Whether it runs at `-O0` too.
    pub required: bool,
    /// Whether a module may have anything for it to do. If not, it need not have its turn.
    pub concerns: fn(&Module) -> bool,
    pub run: Run,
    /// The moment at which it starts, if that has a name.
    pub starts_at: Option<Moment>,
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

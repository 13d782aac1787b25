//! The attributor: what each function needs from its launch, and why.
//!
//! The fixpoint is optimistic. Every function starts out needing nothing; a need enters at the
//! instruction that causes it and climbs the call graph, so recursion alone adds none. An
//! `amdgpu-no-*` attribute stops a need that is only feared, of code or offsets that are out of
//! sight, and not one that an instruction shows. It walks no CFG: dead code counts until the
//! optimiser has removed it.

mod implicit_args;
mod limits;
mod need;

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use wavelift_mir::{
    AddressSpace, Error, FuncId, Function, Inst, Intrinsic, Module, Opcode, SourceLoc, Workers,
};

use crate::{CallGraph, Escape, PointerTracer, Vague};
pub use limits::LaunchLimits;
pub use need::{Need, Needs};

/// What the target's ABI says about the hidden arguments.
#[derive(Clone, Debug, Default)]
pub struct HiddenLayout {
    /// The arguments that must be asked for, with their bytes from the implicit-argument pointer.
    pub optional: Vec<(Need, Range<i64>)>,
    /// The runtime expects a kernel that has the queue pointer to list it as a hidden argument.
    pub lists_queue_ptr: bool,
}

/// Why a function has a need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// Every kernel has the x ids.
    Kernel,
    Intrinsic,
    /// The queue pointer is listed among the hidden arguments.
    QueuePtrListed,
    CastsPrivateToFlat,
    ReadsAt(i64),
    ReadsAtUnknownOffset(Vague),
    PointerEscapes(Escape),
    Sanitizer,
    /// The body is elsewhere, or can be replaced by another.
    UnknownBody,
    UnknownCallee,
    Calls(FuncId),
}

#[derive(Clone, Copy, Debug)]
struct Reason {
    cause: Cause,
    /// The function that holds the cause: another one if it was handed the implicit-argument pointer.
    user: FuncId,
    loc: SourceLoc,
}

#[derive(Clone, Debug, Default)]
struct Facts {
    allowed: Needs,
    needs: Needs,
    /// The needs that an instruction of the function or of a known callee shows.
    shown: Needs,
    /// The kernel says that no hidden arguments follow its own.
    lacks_hidden_args: bool,
    reasons: Vec<(Need, Reason)>,
    /// What is read through the implicit-argument pointer that the function itself takes.
    offsets: Vec<i64>,
}

/// The attributor's result for a module.
#[derive(Debug)]
pub struct Attribution {
    facts: SecondaryMap<FuncId, Facts>,
    limits: SecondaryMap<FuncId, Option<LaunchLimits>>,
    /// Needs that have not climbed to the callers yet. Oldest first keeps explanations short.
    pending: VecDeque<(FuncId, Need)>,
}

impl Attribution {
    pub fn new(
        module: &Module,
        graph: &CallGraph,
        hidden: &HiddenLayout,
        workers: &Workers,
    ) -> Result<Self, Error> {
        let limits = limits::propagate(module, graph);
        let mut result = Self { facts: SecondaryMap::new(), limits, pending: VecDeque::new() };
        let mut tracer = PointerTracer::new(module);
        let takes_pointer =
            |&id: &FuncId| module.functions[id].uses_intrinsic(Intrinsic::ImplicitArgPtr);
        tracer.expect(
            &mut module.functions.keys().filter(takes_pointer).collect::<Vec<_>>(),
            workers,
        )?;
        for (id, function) in &module.functions {
            result.facts[id].allowed = Needs::allowed_by(&function.attributes);
            result.facts[id].lacks_hidden_args = function.is_kernel()
                && function.attributes.get("amdgpu-implicitarg-num-bytes") == Some("0");
            result.add_unconditional(id, function);
            function
                .all_insts()
                .for_each(|inst| result.add_instruction(id, function, inst, hidden));
            if result.facts[id].needs.contains(Need::ImplicitArgPtr) {
                let offsets = &mut result.facts[id].offsets;
                for (need, reason) in implicit_args::reads(module, &mut tracer, id, hidden, offsets)
                {
                    result.add(id, need, reason);
                }
            }
            if !function.is_kernel() && !module.symbols[function.symbol].has_exact_definition() {
                result
                    .add_all(id, Reason { cause: Cause::UnknownBody, user: id, loc: function.loc });
            }
            if let Some(call) = graph.calls_from(id).iter().find(|call| call.callee.is_none()) {
                result.add_all(
                    id,
                    Reason { cause: Cause::UnknownCallee, user: id, loc: function[call.inst].loc },
                );
            }
        }
        while let Some((callee, need)) = result.pending.pop_front() {
            for call in graph.calls_to(callee) {
                let loc = module.functions[call.caller][call.inst].loc;
                result.add(
                    call.caller,
                    need,
                    Reason { cause: Cause::Calls(callee), user: call.caller, loc },
                );
            }
        }
        Ok(result)
    }

    /// What the function and its callees can use.
    pub fn needs(&self, function: FuncId) -> Needs {
        self.facts[function].needs
    }

    /// The known offsets at which the function and its callees read the implicit arguments.
    pub fn offsets_read(&self, graph: &CallGraph, function: FuncId) -> BTreeSet<i64> {
        let (mut seen, mut work) = (BTreeSet::from([function]), vec![function]);
        while let Some(caller) = work.pop() {
            let callees = graph.calls_from(caller).iter().filter_map(|call| call.callee);
            work.extend(callees.filter(|&callee| seen.insert(callee)));
        }
        seen.into_iter().flat_map(|id| self.facts[id].offsets.iter().copied()).collect()
    }

    /// `None` for a function that nothing can call.
    pub fn limits(&self, function: FuncId) -> Option<&LaunchLimits> {
        self.limits[function].as_ref()
    }

    /// The chain of calls from `function` to the cause of a need, a sentence and a place for each
    /// step. It is empty if the function does without.
    pub fn explain(
        &self,
        module: &Module,
        function: FuncId,
        need: Need,
    ) -> Vec<(SourceLoc, String)> {
        let mut steps = Vec::new();
        let mut next = Some(function);
        while let Some(id) = next.take()
            && let Some(&(_, reason)) = self.facts[id].reasons.iter().find(|known| known.0 == need)
        {
            let what = match reason.cause {
                Cause::Kernel => "is a kernel, and every kernel has it".into(),
                Cause::Intrinsic => "reads it".into(),
                Cause::QueuePtrListed => {
                    "reads the queue pointer, which is a hidden argument".into()
                }
                Cause::CastsPrivateToFlat => "makes a flat pointer to private memory".into(),
                Cause::ReadsAt(offset) => format!("reads the implicit arguments at byte {offset}"),
                Cause::ReadsAtUnknownOffset(why) => {
                    format!("reads the implicit arguments at an unknown offset: {why}")
                }
                Cause::PointerEscapes(how) => {
                    format!("lets the implicit-argument pointer escape: {how}")
                }
                Cause::Sanitizer => "is sanitized, and sanitizers report through hostcalls".into(),
                Cause::UnknownBody => "may be defined in another module".into(),
                Cause::UnknownCallee => "calls through a pointer that could be any function".into(),
                Cause::Calls(callee) => {
                    next = Some(callee);
                    format!("calls @{}", module.name_of(callee))
                }
            };
            let (name, user) = (module.name_of(id), module.name_of(reason.user));
            let subject = match reason.user == id {
                true => format!("@{name}"),
                false => {
                    format!("@{name} hands the implicit-argument pointer on to @{user}, which")
                }
            };
            steps.push((reason.loc, format!("{subject} {what}")));
        }
        steps
    }

    fn add(&mut self, function: FuncId, need: Need, reason: Reason) {
        let is_shown = match reason.cause {
            Cause::Calls(callee) => self.facts[callee].shown.contains(need),
            Cause::ReadsAtUnknownOffset(_)
            | Cause::PointerEscapes(_)
            | Cause::UnknownBody
            | Cause::UnknownCallee => false,
            _ => true,
        };
        let facts = &mut self.facts[function];
        let is_news = match is_shown {
            true => !facts.shown.contains(need),
            false => facts.allowed.contains(need) && !facts.needs.contains(need),
        };
        let is_absent = facts.lacks_hidden_args && need == Need::ImplicitArgPtr;
        if is_news && (!is_absent || reason.cause == Cause::Sanitizer) {
            if is_shown {
                facts.shown.insert(need);
                facts.reasons.retain(|known| known.0 != need);
            }
            facts.needs.insert(need);
            facts.reasons.push((need, reason));
            self.pending.push_back((function, need));
        }
    }

    fn add_all(&mut self, function: FuncId, reason: Reason) {
        Need::ALL.iter().for_each(|&need| self.add(function, need, reason));
    }

    /// Adds the needs that come with what the function is.
    fn add_unconditional(&mut self, id: FuncId, function: &Function) {
        const SANITIZERS: [&str; 5] = ["address", "thread", "memory", "hwaddress", "memtag"];
        let mut sanitizers =
            function.attributes.iter().filter_map(|(name, _)| name.strip_prefix("sanitize_"));
        let groups = [
            (function.is_kernel(), Cause::Kernel, [Need::WorkitemIdX, Need::WorkgroupIdX]),
            (
                sanitizers.any(|name| SANITIZERS.contains(&name)),
                Cause::Sanitizer,
                [Need::ImplicitArgPtr, Need::Hostcall],
            ),
        ];
        for (_, cause, needs) in groups.into_iter().filter(|group| group.0) {
            for need in needs {
                self.add(id, need, Reason { cause, user: id, loc: function.loc });
            }
        }
    }

    fn add_instruction(
        &mut self,
        id: FuncId,
        function: &Function,
        inst: Inst,
        hidden: &HiddenLayout,
    ) {
        let because = |cause| Reason { cause, user: id, loc: function[inst].loc };
        match function.opcode(inst) {
            Opcode::Intrinsic => {
                let Some(need) = function.intrinsic(inst).and_then(Need::of_intrinsic) else {
                    return;
                };
                // An id that can only be zero becomes a constant.
                if need
                    .workitem_dimension()
                    .is_none_or(|dimension| function.max_workitem_id(dimension) > 0)
                {
                    self.add(id, need, because(Cause::Intrinsic));
                }
                if need == Need::QueuePtr && hidden.lists_queue_ptr {
                    self.add(id, Need::ImplicitArgPtr, because(Cause::QueuePtrListed));
                }
            }
            Opcode::AddrSpaceCast
                if function.ty(function.source(inst, 0)).address_space()
                    == Some(AddressSpace::PRIVATE) =>
            {
                self.add(id, Need::FlatScratchInit, because(Cause::CastsPrivateToFlat));
            }
            _ => {}
        }
    }
}

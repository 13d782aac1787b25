//! The wave size and the modes of each function.
//!
//! A launch sets them for a kernel and all that it calls. So a function that is called in other modes
//! than its own gets an internal copy for each. One that is reached through its address, or that a
//! linker may replace, cannot be copied, and its callers must agree.

use super::{FEATURES, triple};
use crate::source::Source;
use std::collections::{HashMap, HashSet};
use wavelift_amdgpu::Target;
use wavelift_analysis::{Call, CallGraph};
use wavelift_codegen::Options;
use wavelift_mir::{Error, FuncId, Function, Linkage, Module, Operand, SymbolKind, Visibility};

/// A function's features. A device library serves every target, whatever it was built for.
pub(super) fn stated<'m>(source: &Source, module: &Module, function: &'m Function) -> &'m str {
    let counts = || !source.is_in_library(function.loc) && triple(module).is_for_amd();
    function.attributes.get(FEATURES).filter(|_| counts()).unwrap_or_default()
}

/// Gives each function the target that it states, with the features `given` over it.
/// What a callable function leaves unsaid is as in the kernels, if those agree.
pub(super) fn choose(
    given: &str,
    source: &Source,
    module: &Module,
    options: &mut Options,
) -> Result<(), Error> {
    let gpu = options.target;
    let (kernels, others): (Vec<_>, Vec<_>) = (module.functions.values())
        .filter(|function| !function.is_declaration())
        .partition(|function| function.is_kernel());
    let targets_of = |functions: &[&Function], base: Target| {
        let mut known = HashMap::new();
        let target_of = |function: &&Function| {
            let list = stated(source, module, function);
            let parse = || base.with_stated_features(list)?.with_features(given);
            let target = known.entry(list.to_owned()).or_insert_with(parse).clone();
            target.map_err(|message| Error::new(function.loc, message))
        };
        functions.iter().map(target_of).collect::<Result<Vec<_>, _>>()
    };
    let shared = |targets: &[Target]| {
        targets.first().copied().filter(|first| targets.iter().all(|target| target == first))
    };
    let of_kernels = targets_of(&kernels, gpu)?;
    let of_others = targets_of(&others, shared(&of_kernels).unwrap_or(gpu))?;
    let plain = gpu.with_features(given).map_err(|why| Error::new(Default::default(), why))?;
    options.target = of_kernels.first().or(of_others.first()).copied().unwrap_or(plain);
    let targets = of_kernels.into_iter().chain(of_others);
    for (function, target) in kernels.into_iter().chain(others).zip(targets) {
        if target != options.target {
            options.function_targets[function.symbol] = Some(target);
        }
    }
    Ok(())
}

pub(super) fn is_mixed(options: &Options) -> bool {
    options.function_targets.values().any(Option::is_some)
}

/// Makes each call reach code for the caller's target.
pub(super) fn follow_callers(
    given: &str,
    source: &Source,
    module: &mut Module,
    options: &mut Options,
) -> Result<(), Error> {
    let demand = |function| {
        let overridden = Target::wave_size_in(given).is_some();
        Target::wave_size_in(stated(source, module, function)).filter(|_| !overridden)
    };
    let lanes = options.target.wave_size();
    let mut declared = module.functions.values().filter(|function| function.is_declaration());
    if !is_mixed(options) && declared.all(|it| demand(it).is_none_or(|own| own == lanes)) {
        return Ok(());
    }
    let demands = module.functions.values().map(demand).collect();
    let own = module.functions.values().map(|function| *options.target_of(function)).collect();
    let graph = CallGraph::new(module);
    let names = module.symbols.values().map(|symbol| symbol.name.clone()).collect();
    let mut roots: Vec<FuncId> = module.functions.keys().collect();
    roots.retain(|&id| !module.functions[id].is_declaration());
    roots.sort_by_key(|&id| !module.functions[id].is_kernel());
    let (bodies, work) = Default::default();
    let mut copier = Copier { module, options, graph: &graph, own, demands, names, bodies, work };
    roots.into_iter().try_for_each(|root| copier.start_from(root))
}

struct Copier<'a> {
    module: &'a mut Module,
    options: &'a mut Options,
    /// Of the module as it was. A copy has its original's instructions under the same numbers.
    graph: &'a CallGraph,
    /// For each function of the input, its own target, and the wave size that it insists on.
    own: Vec<Target>,
    demands: Vec<Option<u32>>,
    names: HashSet<String>,
    /// For each function of the input that is in use, the body that serves each target.
    bodies: HashMap<FuncId, Vec<(Target, FuncId)>>,
    /// Functions of the input, each with a body whose calls have yet to be followed.
    work: Vec<(FuncId, FuncId)>,
}

impl Copier<'_> {
    #[inline(never)]
    fn start_from(&mut self, root: FuncId) -> Result<(), Error> {
        let function = &self.module.functions[root];
        let symbol = &self.module.symbols[function.symbol];
        let is_exported = !symbol.is_local() && symbol.linkage != Linkage::LinkOnceOdr;
        let has_other_callers =
            function.is_kernel() || is_exported || symbol.used || self.graph.is_address_taken(root);
        if has_other_callers && self.target_of_original(root).is_none() {
            self.assign(root, root, self.own[root.as_u32() as usize]);
        }
        while let Some((original, body)) = self.work.pop() {
            for &call in self.graph.calls_from(original) {
                self.follow(Call { caller: body, ..call })?;
            }
        }
        Ok(())
    }

    fn target_of_original(&self, id: FuncId) -> Option<Target> {
        self.bodies.get(&id)?.iter().find(|body| body.1 == id).map(|body| body.0)
    }

    fn assign(&mut self, original: FuncId, body: FuncId, target: Target) {
        self.options.function_targets[self.module.functions[body].symbol] = Some(target);
        self.bodies.entry(original).or_default().push((target, body));
        self.work.push((original, body));
    }

    fn follow(&mut self, call: Call) -> Result<(), Error> {
        let caller = &self.module.functions[call.caller];
        let (theirs, loc) = (*self.options.target_of(caller), caller[call.inst].loc);
        let clash = |this: &Self, callee: FuncId| {
            this.demands[callee.as_u32() as usize].filter(|&lanes| lanes != theirs.wave_size())
        };
        let is_direct = caller.named_symbol(call.inst).is_some();
        let Some(callee) = call.callee else {
            for callee in self.graph.address_taken() {
                if !self.module.functions[callee].is_kernel() && clash(self, callee).is_none() {
                    self.share(call, callee, &theirs)?;
                }
            }
            return Ok(());
        };
        if let Some(lanes) = clash(self, callee) {
            let [caller, callee] = [call.caller, callee].map(|id| self.module.name_of(id));
            let own = theirs.wave_size();
            let call = format!(
                "a call from @{caller}, in waves of {own}, to @{callee}, in waves of {lanes},"
            );
            return Err(Error::unsupported(loc, call));
        }
        if !is_direct
            || !self.module.symbols[self.module.functions[callee].symbol].has_exact_definition()
        {
            return self.share(call, callee, &theirs);
        }
        let own = self.own[callee.as_u32() as usize];
        let wanted = own.called_by(&theirs);
        let known = self.bodies.get(&callee).into_iter().flatten().find(|body| body.0 == wanted);
        let body = known.map(|body| body.1).unwrap_or_else(|| {
            let is_free = wanted == own && self.target_of_original(callee).is_none();
            let body = if is_free { callee } else { self.copy(callee, &wanted) };
            self.assign(callee, body, wanted);
            body
        });
        let symbol = self.module.functions[body].symbol;
        self.module.functions[call.caller].sources_mut(call.inst)[0] = Operand::symbol(symbol);
        Ok(())
    }

    /// Has the callee's one body serve a caller of this target.
    fn share(&mut self, call: Call, callee: FuncId, theirs: &Target) -> Result<(), Error> {
        if self.module.functions[callee].is_declaration() {
            return Ok(());
        }
        match self.target_of_original(callee) {
            None => {
                self.assign(callee, callee, self.own[callee.as_u32() as usize].called_by(theirs))
            }
            Some(target) if target.called_by(theirs) == target => {}
            Some(target) => {
                let [name, other] = [callee, call.caller].map(|id| self.module.name_of(id));
                let message = format!(
                    "@{name} runs with {}, and @{other} can call the same code with {}",
                    describe(&target),
                    describe(theirs)
                );
                return Err(Error::new(self.module.functions[call.caller][call.inst].loc, message));
            }
        }
        Ok(())
    }

    fn copy(&mut self, original: FuncId, target: &Target) -> FuncId {
        let mut function = self.module.functions[original].clone();
        let mut symbol = self.module.symbols[function.symbol].clone();
        symbol.name += &format!(".wave{}", target.wave_size());
        while !self.names.insert(symbol.name.clone()) {
            symbol.name += ".1";
        }
        symbol.kind = SymbolKind::Function(self.module.functions.next_key());
        (symbol.linkage, symbol.visibility) = (Linkage::Internal, Visibility::Default);
        symbol.used = false;
        function.symbol = self.module.symbols.push(symbol);
        self.module.functions.push(function)
    }
}

/// The wave size and the modes, for a message.
pub(super) fn describe(target: &Target) -> String {
    let features = target.mode_features();
    let modes = features.split(',').filter(|it| !it.is_empty() && !it.contains("wavefrontsize"));
    modes.fold(format!("waves of {}", target.wave_size()), |text, mode| text + " and " + mode)
}

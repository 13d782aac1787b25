//! Gives LDS variables their addresses.
//!
//! Requires generic MIR. Afterwards those addresses and `groupstaticsize` are constants, and each
//! kernel's size is in its `amdgpu-lds-size` attribute. It walks the call graph and no CFG.
//!
//! A variable that a callable function names has one address in every kernel, so the function
//! needs no table to find it. Two such variables share bytes unless some kernel reaches both. The
//! variables that only a kernel itself names fill the gaps. Launch-sized LDS comes last.

mod callers;

pub use callers::confined_functions;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Mode;
use wavelift_analysis::CallGraph;
use wavelift_mir::{
    AddressSpace, Error, FuncId, Function, Inst, Intrinsic, Module, Opcode, Operand, Symbol,
    Symbols, Variable,
};

use crate::Options;
use crate::shared::launch::{LAUNCH_SIZED_LDS, LDS_SIZE, static_lds_bytes};

/// What one function's own instructions name.
#[derive(Clone, Default)]
struct Uses {
    sized: Vec<Symbol>,
    /// The alignment that it needs of the end of static LDS; zero if it does not ask where that is.
    end_align: u64,
    launch_sized: bool,
}

/// One kernel's LDS.
#[derive(Default)]
struct Arena {
    /// The free ranges below `end`, from start to end.
    gaps: BTreeMap<u64, u64>,
    end: u64,
}

impl Arena {
    /// The lowest address from `from` on at which the variable fits.
    fn fit(&self, from: u64, variable: &Variable) -> u64 {
        let aligned = |start: u64| start.max(from).next_multiple_of(variable.align.max(1).into());
        let mut candidates = self.gaps.iter().map(|(&start, &end)| (aligned(start), end));
        candidates
            .find(|&(start, end)| start + variable.size <= end)
            .map_or(aligned(self.end), |gap| gap.0)
    }

    /// Takes bytes that [`Self::fit`] found free.
    fn take(&mut self, start: u64, size: u64) {
        let gap = self.gaps.range(..=start).next_back().filter(|_| start < self.end);
        let (low, high) = gap.map_or((self.end, start), |(&low, &high)| (low, high));
        self.gaps.remove(&low);
        self.gaps
            .extend([(low, start), (start + size, high)].into_iter().filter(|gap| gap.0 < gap.1));
        self.end = self.end.max(start + size);
    }
}

struct Kernel {
    id: FuncId,
    /// The kernel, then its callees.
    reached: Vec<FuncId>,
    arena: Arena,
    addresses: BTreeMap<Symbol, u64>,
}

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    let limit = u64::from(options.target.lds_bytes());
    let mut uses = SecondaryMap::<FuncId, Uses>::new();
    for (id, function) in &module.functions {
        uses[id] = find_uses(function, &module.symbols, limit)?;
    }
    let has_uses = |id: FuncId| !uses[id].sized.is_empty() || uses[id].end_align != 0;
    let in_callees =
        module.functions.iter().any(|(id, function)| !function.is_kernel() && has_uses(id));
    let graph = if in_callees { CallGraph::new(module) } else { CallGraph::default() };
    let kernels = module.functions.iter().filter(|(_, f)| f.is_kernel() && !f.is_declaration());
    let kernels = kernels.map(|(id, function)| Kernel {
        id,
        reached: graph.reachable(module, id),
        // Bytes that the input says are already laid out stay free of variables.
        arena: Arena { end: static_lds_bytes(function).into(), ..Arena::default() },
        addresses: BTreeMap::new(),
    });
    let mut kernels: Vec<Kernel> = kernels.collect();

    if in_callees {
        let users: Vec<FuncId> = module.functions.keys().filter(|&id| has_uses(id)).collect();
        let reached = kernels.iter().flat_map(|kernel| kernel.reached.iter().copied()).collect();
        callers::confine(module, &graph, &users, &reached)?;
    }
    let common = place_common(&mut kernels, &uses, &module.symbols);
    for kernel in &mut kernels {
        for (symbol, variable) in
            in_placing_order(uses[kernel.id].sized.iter().copied(), &module.symbols)
        {
            if !kernel.addresses.contains_key(&symbol) {
                let address = kernel.arena.fit(0, variable);
                kernel.arena.take(address, variable.size);
                kernel.addresses.insert(symbol, address);
            }
        }
    }
    let ends = agree_on_ends(&kernels, &uses);

    for kernel in &kernels {
        let (function, bytes) = (&mut module.functions[kernel.id], ends[kernel.id]);
        for (&variable, address) in &kernel.addresses {
            let name = |symbol| module.symbols[symbol].name.escape_debug();
            log::debug!("@{} is at {address} in @{}", name(variable), name(function.symbol));
        }
        if bytes > limit {
            let (name, gpu) = (&module.symbols[function.symbol].name, options.target.name());
            let message = format!("@{name} needs {bytes} bytes of LDS, and {gpu} has {limit}");
            return Err(Error::new(function.loc, message));
        }
        let launch_sized = kernel.reached.iter().any(|&id| uses[id].launch_sized);
        if (bytes != 0 || launch_sized) && options.target_of(function).is_in(Mode::SplitWorkgroups)
        {
            let name = &module.symbols[function.symbol].name;
            let message = format!("@{name} uses LDS, and a workgroup has none under `+tgsplit`");
            return Err(Error::new(function.loc, message));
        }
        if bytes != 0 {
            function.attributes.set(LDS_SIZE, &bytes.to_string());
        }
        if launch_sized {
            function.attributes.set(LAUNCH_SIZED_LDS, "");
        }
    }
    let mut own_addresses = SecondaryMap::<FuncId, Option<_>>::new();
    kernels.iter().for_each(|kernel| own_addresses[kernel.id] = Some(&kernel.addresses));
    let mut users: Vec<_> = module.functions.iter_mut().filter(|user| has_uses(user.0)).collect();
    options.workers.map(&mut users, |(id, function)| {
        rewrite(function, &module.symbols, own_addresses[*id].unwrap_or(&common), ends[*id]);
        Ok(())
    })?;
    Ok(())
}

/// The LDS variable whose address an instruction takes, and the offset into it.
fn named_variable<'m>(
    function: &Function,
    inst: Inst,
    symbols: &'m Symbols,
) -> Option<(Symbol, &'m Variable, i32)> {
    let (Opcode::GlobalValue, &[Operand::Symbol { symbol, offset, .. }]) =
        (function.opcode(inst), function.sources(inst))
    else {
        return None;
    };
    let variable =
        symbols[symbol].variable().filter(|variable| variable.space == AddressSpace::LOCAL)?;
    Some((symbol, variable, offset))
}

fn find_uses(function: &Function, symbols: &Symbols, limit: u64) -> Result<Uses, Error> {
    let asks_size = function.uses_intrinsic(Intrinsic::GroupStaticSize);
    let mut uses = Uses { end_align: asks_size.into(), ..Uses::default() };
    for inst in function.links() {
        let Some((symbol, variable, _)) = named_variable(function, inst, symbols) else { continue };
        let (name, loc) = (&symbols[symbol].name, symbols[symbol].loc);
        if variable.initializer.is_some() && variable.size != 0 {
            return Err(Error::new(
                loc,
                format!("@{name} is in LDS, which cannot have an initial value"),
            ));
        }
        if variable.size > limit {
            return Err(Error::new(
                loc,
                format!("@{name} needs {} bytes of LDS, and the GPU has {limit}", variable.size),
            ));
        }
        if variable.size == 0 {
            uses.end_align = uses.end_align.max(variable.align.max(1).into());
            uses.launch_sized = true;
        } else {
            uses.sized.push(symbol);
        }
    }
    uses.sized.sort_unstable();
    uses.sized.dedup();
    Ok(uses)
}

/// The most aligned first, which leaves the least padding.
fn in_placing_order(
    variables: impl Iterator<Item = Symbol>,
    symbols: &Symbols,
) -> Vec<(Symbol, &Variable)> {
    let mut order: Vec<_> =
        variables.filter_map(|symbol| Some((symbol, symbols[symbol].variable()?))).collect();
    order.sort_by_key(|&(symbol, variable)| (Reverse(variable.align), symbol));
    order
}

/// Places each variable that a kernel's callees name at the lowest address that is free in all the
/// kernels that reach it so.
fn place_common(
    kernels: &mut [Kernel],
    uses: &SecondaryMap<FuncId, Uses>,
    symbols: &Symbols,
) -> BTreeMap<Symbol, u64> {
    let mut users = BTreeMap::<Symbol, Vec<usize>>::new();
    for (index, kernel) in kernels.iter().enumerate() {
        for &symbol in kernel.reached[1..].iter().flat_map(|&callee| &uses[callee].sized) {
            let users = users.entry(symbol).or_default();
            users.extend((users.last() != Some(&index)).then_some(index));
        }
    }
    let mut addresses = BTreeMap::new();
    for (symbol, variable) in in_placing_order(users.keys().copied(), symbols) {
        let mut address = 0;
        while let Some(higher) = users[&symbol]
            .iter()
            .map(|&k| kernels[k].arena.fit(address, variable))
            .find(|&fit| fit > address)
        {
            address = higher;
        }
        for &user in &users[&symbol] {
            kernels[user].arena.take(address, variable.size);
            kernels[user].addresses.insert(symbol, address);
        }
        addresses.insert(symbol, address);
    }
    addresses
}

/// Where static LDS ends for each function. Kernels that share a callee which asks are padded to
/// the same size.
fn agree_on_ends(
    kernels: &[Kernel],
    uses: &SecondaryMap<FuncId, Uses>,
) -> SecondaryMap<FuncId, u64> {
    let mut ends = SecondaryMap::<FuncId, u64>::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for kernel in kernels {
            let askers = || {
                kernel
                    .reached
                    .iter()
                    .copied()
                    .filter(|&id| id == kernel.id || uses[id].end_align != 0)
            };
            let align = askers().fold(1, |align, id| uses[id].end_align.max(align));
            let end = askers()
                .fold(kernel.arena.end, |end, id| ends[id].max(end))
                .next_multiple_of(align);
            askers().for_each(|id| changed |= std::mem::replace(&mut ends[id], end) != end);
        }
    }
    ends
}

/// A variable without an address is launch-sized, or is in a function that no kernel reaches.
fn rewrite(
    function: &mut Function,
    symbols: &Symbols,
    addresses: &BTreeMap<Symbol, u64>,
    end: u64,
) {
    if !function.may_have(Opcode::GlobalValue) && !function.may_use(Intrinsic::GroupStaticSize) {
        return;
    }
    for block in function.layout.clone() {
        let mut insts = std::mem::take(function.insts_mut(block));
        insts.retain(|&inst| {
            let value = match named_variable(function, inst, symbols) {
                Some((symbol, _, offset)) => {
                    addresses.get(&symbol).unwrap_or(&end).wrapping_add_signed(offset.into())
                }
                None if function.intrinsic(inst) == Some(Intrinsic::GroupStaticSize) => end,
                None => return true,
            };
            let result = function.result(inst);
            let constant = function.constant(function.ty(result), value);
            function.alias(result, constant);
            false
        });
        *function.insts_mut(block) = insts;
    }
    function.resolve_aliases();
}

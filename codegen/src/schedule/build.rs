//! Makes the dependence graph of a block, before or after VGPRs are assigned, and turns an order of
//! its nodes back into instructions.
//!
//! Renamings are no nodes. Their users depend on what they rename, and each is put back just before
//! its first user.

use super::arrivals::Arrivals;
use super::graph::{Graph, Node, SGPRS, VGPRS, span};
use super::memory_order::MemoryOrder;
use super::units::{self, Role, Unit};
use crate::shared::machine::{modifiers_of, op_of};
use crate::shared::registers::Live;
use crate::shared::registers::values::{Input, Value};
use crate::shared::scratch::is_spill;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet};
use smallvec::SmallVec;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_amdgpu::timing::{Cost, Reading};
use wavelift_mir::{Bank, Block, Function, Inst, Operand, PhysReg, Reg};

/// How many nodes back the next value of a phi waits for the readers of the present one.
const HEIR_REACH: u32 = 64;

/// What the graph being made knows of a register or a value. It is stale unless `graph` is that one.
#[derive(Clone, Copy, Default)]
struct Known<T> {
    graph: u32,
    fact: T,
}

/// The instruction of the block that makes a register, and its node unless it is a renaming.
type Origin = Known<(Option<u32>, PackedOption<Inst>)>;

#[derive(Clone, Copy, Default)]
struct Fate {
    /// Once the block has met the value, its mortal, unless it lives on.
    mortal: Known<Option<u32>>,
    /// The phi that takes it over on a back edge.
    heir: PackedOption<Value>,
}

/// The last writer of an assigned register, and the readers since.
#[derive(Clone, Default)]
struct History {
    writer: Option<(u32, Inst)>,
    readers: SmallVec<[u32; 4]>,
}

/// A source of the instruction that is being added.
#[derive(Clone, Copy)]
struct Source {
    reader: Inst,
    index: usize,
}

pub(super) struct Graphs<'f> {
    function: &'f Function,
    target: &'f Target,
    /// For VGPRs, while they are virtual, and for SGPRs.
    live: [Option<&'f Live>; 2],
    arrivals: Arrivals,
    /// The instructions that keep their order because the source asks, and the last node of one.
    pub pinned: EntitySet<Inst>,
    last_pinned: Option<u32>,
    number: u32,
    block: Block,
    origins: Vec<Origin>,
    fates: [Vec<Fate>; 2],
    histories: Vec<Known<History>>,
    units: Vec<Unit>,
    memory: MemoryOrder,
    /// The mask that was last tied to VCC, and the nodes that use it.
    tied: (Option<Reg>, SmallVec<[u32; 4]>),
}

impl<'f> Graphs<'f> {
    pub fn new(
        function: &'f Function,
        target: &'f Target,
        live: [Option<&'f Live>; 2],
        arrivals: Arrivals,
    ) -> Self {
        Self {
            function,
            target,
            live,
            arrivals,
            pinned: EntitySet::new(),
            last_pinned: None,
            number: 0,
            block: function.entry(),
            origins: vec![Origin::default(); function.reg_count()],
            fates: live.map(|live| live.map(|it| fates(function, it)).unwrap_or_default()),
            histories: Vec::new(),
            units: Vec::new(),
            memory: MemoryOrder::default(),
            tied: Default::default(),
        }
    }

    /// `body` is the block's instructions but its phis, in any order that is right.
    pub fn of(&mut self, block: Block, body: Vec<Inst>) -> Graph {
        (self.number, self.block) = (self.number + 1, block);
        let mut units = std::mem::take(&mut self.units);
        units::split(self.function, &body, &mut units);
        let mut graph =
            Graph::with_room(units.len(), [VGPRS, SGPRS].map(|class| self.enter(class)));
        for unit in &units {
            let insts = &body[span(&unit.insts)];
            if let (Role::Renaming, &[inst]) = (unit.role, insts) {
                self.note_renaming(inst);
                continue;
            }
            graph.add_node(
                unit.insts.clone(),
                unit.role,
                cost_of(self.function, insts, self.target),
            );
            insts.iter().for_each(|&inst| self.add(&mut graph, inst));
            if unit.role > Role::Pure {
                self.memory.add(self.function, &body, &mut graph);
            }
            if self.pinned.contains(insts[0])
                && let Some(previous) = self.last_pinned.replace(graph.last())
            {
                graph.follow(previous, 0, 0);
            }
            graph.close_node();
        }
        self.units = units;
        (self.tied, self.last_pinned) = Default::default();
        self.memory.clear();
        graph.finish(body);
        graph
    }

    /// Notes the values that outlive the block, and counts those that it starts with.
    fn enter(&mut self, class: usize) -> i16 {
        let Some(live) = self.live[class] else { return 0 };
        for value in live.live_out(self.block) {
            self.fates[class][value.index()].mortal = Known { graph: self.number, fact: None };
        }
        let mut count = live.live_in(self.block).len();
        for &phi in self.function.phis(self.block) {
            live.values.for_each(self.function.defs(phi), |_| count += 1);
        }
        count.min(1 << 14) as i16
    }

    fn note_renaming(&mut self, inst: Inst) {
        for reg in self.function.def_regs(inst) {
            self.origins[reg.index()] = Known { graph: self.number, fact: (None, inst.into()) };
        }
    }

    /// Adds an instruction to the last node.
    #[inline(always)]
    fn add(&mut self, graph: &mut Graph, inst: Inst) {
        let (function, node) = (self.function, graph.last());
        let ((defs, sources), form) = (function.defs_and_sources(inst), form_of(function, inst));
        let counts = form.is_some() || !units::renames(function, inst);
        graph.last_node().is_plain &= form.is_none_or(|(op, it)| Reading::is_plain(op, it));
        let mut may_use_vcc = false;
        for (index, &operand) in sources.iter().enumerate() {
            let source = Source { reader: inst, index };
            if let Some(reg) = operand.reg() {
                self.read(graph, reg, source);
                may_use_vcc |= matches!(operand, Operand::Fixed(..)) || self.tied.0 == Some(reg);
                if counts {
                    self.count_source(graph, reg, operand);
                }
            } else if let Some(reg) = operand.phys().filter(|reg| !reg.is_scalar()) {
                self.read_assigned(graph, reg, source);
            }
        }
        for &operand in defs {
            if let Some(reg) = operand.reg() {
                self.origins[reg.index()] =
                    Known { graph: self.number, fact: (Some(node), inst.into()) };
                may_use_vcc |= matches!(operand, Operand::Fixed(..));
                self.count_def(graph, reg, operand, counts);
            } else if let Some(reg) = operand.phys().filter(|reg| !reg.is_scalar()) {
                self.write_assigned(graph, reg, inst);
            }
        }
        if may_use_vcc {
            self.keep_turns_in_vcc(graph, inst);
        }
    }

    #[inline(always)]
    fn read(&self, graph: &mut Graph, reg: Reg, source: Source) {
        let Known { graph: number, fact: (node, inst) } = self.origins[reg.index()];
        match (node, inst.expand().filter(|_| number == self.number)) {
            (Some(node), Some(maker)) => self.take_result(
                graph,
                (node, maker),
                source,
                self.function.bank(reg) != Bank::Vgpr,
            ),
            (None, Some(renaming)) => self.read_through(graph, renaming, source),
            (_, None) => {
                let node = graph.last_node();
                node.arrival = node.arrival.max(self.arrivals.of(reg, self.block));
            }
        }
    }

    fn read_through(&self, graph: &mut Graph, renaming: Inst, source: Source) {
        self.function.source_regs(renaming).for_each(|part| self.read(graph, part, source));
    }

    #[inline(always)]
    fn take_result(
        &self,
        graph: &mut Graph,
        (node, maker): (u32, Inst),
        source: Source,
        is_scalar: bool,
    ) {
        let (Node { cost, is_plain, .. }, reader) = (&graph.nodes[node as usize], graph.last());
        let is_free = !is_scalar && *is_plain && graph.nodes[reader as usize].is_plain;
        let states = if is_free { 0 } else { self.wait_states(maker, source, is_scalar) };
        graph.follow(node, cost.latency, states);
    }

    fn wait_states(&self, maker: Inst, source: Source, is_scalar: bool) -> u8 {
        let forms = form_of(self.function, maker).zip(form_of(self.function, source.reader));
        forms.map_or(0, |(maker, reader)| {
            Reading { maker, reader, source: source.index, is_scalar }.wait_states(self.target)
        })
    }

    fn history(&mut self, unit: usize) -> &mut History {
        self.histories.resize(PhysReg::UNITS, Known::default());
        let known = &mut self.histories[unit];
        if known.graph != self.number {
            *known = Known { graph: self.number, fact: History::default() };
        }
        &mut known.fact
    }

    fn read_assigned(&mut self, graph: &mut Graph, reg: PhysReg, source: Source) {
        for unit in reg.units() {
            let history = self.history(unit);
            history.readers.push(graph.last());
            if let Some(writer) = history.writer {
                self.take_result(graph, writer, source, false);
            }
        }
    }

    fn write_assigned(&mut self, graph: &mut Graph, reg: PhysReg, inst: Inst) {
        for unit in reg.units() {
            let new = History { writer: Some((graph.last(), inst)), readers: SmallVec::new() };
            let old = std::mem::replace(self.history(unit), new);
            let earlier = old.writer.map(|it| it.0).into_iter().chain(old.readers);
            earlier.for_each(|it| graph.follow(it, 0, 0));
        }
    }

    /// Two masks that must be in VCC would cost moves if they were live at once.
    fn keep_turns_in_vcc(&mut self, graph: &mut Graph, inst: Inst) {
        let function = self.function;
        let tied = function.operands(inst).iter().find_map(|operand| match *operand {
            Operand::Fixed(reg, place) if place.overlaps(PhysReg::VCC) => Some(reg),
            _ => None,
        });
        if tied.is_some() {
            self.tied.1.drain(..).for_each(|it| graph.follow(it, 0, 0));
            self.tied.0 = tied;
        }
        if tied.is_some()
            || self.tied.0.is_some_and(|mask| function.source_regs(inst).any(|it| it == mask))
        {
            self.tied.1.push(graph.last());
        }
    }

    /// The class of a virtual register, and the values that an operand names of it.
    #[inline(always)]
    fn values_of(&self, reg: Reg, operand: Operand) -> (usize, &'f [Value]) {
        let class = if self.function.bank(reg) == Bank::Vgpr { VGPRS } else { SGPRS };
        (class, self.live[class].map_or(&[], |live| live.values.of(operand)))
    }

    #[inline(always)]
    fn count_source(&mut self, graph: &mut Graph, reg: Reg, operand: Operand) {
        let (class, values) = self.values_of(reg, operand);
        for value in values {
            let Some(Fate { mortal, .. }) = self.fates[class].get_mut(value.index()) else {
                continue;
            };
            graph.last_node().concerns_vgprs |= class == VGPRS;
            // A value that the block has not met yet comes from an earlier one, and dies here.
            if mortal.graph != self.number {
                *mortal = Known { graph: self.number, fact: Some(graph.add_mortal(class, None)) };
            }
            mortal.fact.inspect(|&mortal| graph.add_read(mortal));
        }
    }

    #[inline(always)]
    fn count_def(&mut self, graph: &mut Graph, reg: Reg, operand: Operand, is_new: bool) {
        let ((class, values), last) = (self.values_of(reg, operand), graph.last());
        for value in values {
            let Some(Fate { mortal, heir }) = self.fates[class].get_mut(value.index()) else {
                continue;
            };
            if is_new {
                let node = graph.last_node();
                node.concerns_vgprs |= class == VGPRS;
                node.fills[class] += 1;
                if mortal.graph != self.number {
                    *mortal = Known {
                        graph: self.number,
                        fact: Some(graph.add_mortal(class, Some(last))),
                    };
                }
            }
            // The next value of a phi can have its register only once the present one is dead.
            if let Some(phi) = heir.expand()
                && let Known { graph: number, fact: Some(present) } =
                    self.fates[class][phi.index()].mortal
                && number == self.number
            {
                graph.follow_readers(present, last.saturating_sub(HEIR_REACH));
            }
        }
    }

    /// The instructions of a graph with its nodes in `order`.
    pub fn arrange(&mut self, graph: &Graph, order: &[u32]) -> Vec<Inst> {
        self.number += 1;
        let (mut renamings, mut end) = (Vec::new(), 0);
        for node in &graph.nodes {
            renamings.extend(graph.body[end..node.insts.start as usize].iter().copied());
            end = node.insts.end as usize;
        }
        renamings.iter().for_each(|&inst| self.note_renaming(inst));
        let mut insts = Vec::with_capacity(graph.body.len());
        for (place, &node) in order.iter().enumerate() {
            let own = graph.insts(node as usize);
            if place + 1 == order.len() {
                renamings
                    .iter()
                    .for_each(|&inst| self.rename(self.function.result(inst), &mut insts));
            } else if !renamings.is_empty() {
                for &inst in own {
                    self.function.source_regs(inst).for_each(|reg| self.rename(reg, &mut insts));
                }
            }
            own.iter().for_each(|&inst| insts.push(inst));
        }
        insts
    }

    #[inline(always)]
    fn rename(&mut self, reg: Reg, insts: &mut Vec<Inst>) {
        let origin = &mut self.origins[reg.index()];
        if origin.graph == self.number
            && let Some(renaming) = origin.fact.1.take()
        {
            self.put_back(renaming, insts);
        }
    }

    fn put_back(&mut self, renaming: Inst, insts: &mut Vec<Inst>) {
        self.function.source_regs(renaming).for_each(|part| self.rename(part, insts));
        insts.push(renaming);
    }
}

#[inline(always)]
fn form_of(function: &Function, inst: Inst) -> Option<(Op, Modifiers)> {
    Some((op_of(function, inst)?, modifiers_of(function, inst)))
}

fn fates(function: &Function, live: &Live) -> Vec<Fate> {
    let mut fates = vec![Fate::default(); live.values.len()];
    for edge in function.layout.iter().flat_map(|&block| live.values.phi_inputs(block)) {
        // Values are numbered in layout order, so these are the inputs of back edges.
        if let Input::Value(value) = edge.input
            && value > edge.phi
        {
            fates[value.index()].heir = edge.phi.into();
        }
    }
    fates
}

/// A unit of several instructions counts for the hardware unit of the last.
#[inline]
fn cost_of(function: &Function, insts: &[Inst], target: &Target) -> Cost {
    let cost =
        |&inst: &Inst| form_of(function, inst).map(|(op, modifiers)| op.cost(modifiers, target));
    if let [only] = insts {
        return cost(only).unwrap_or(Cost::NOTHING);
    }
    let after = |first: Cost, mut last: Cost| {
        last.holds[0].1 = last.holds[0].1.saturating_add(if first.unit() == last.unit() {
            first.holds[0].1
        } else {
            0
        });
        Cost {
            issue: first.issue.saturating_add(last.issue),
            latency: first.issue.saturating_add(last.latency),
            ..last
        }
    };
    insts.iter().filter_map(cost).reduce(after).unwrap_or(Cost::NOTHING)
}

/// Whether the allocator has added anything to a block that the first scheduling could not see.
pub(super) fn has_spills(function: &Function, block: Block) -> bool {
    function.insts(block).iter().any(|&inst| {
        function.access(inst).is_some_and(is_spill)
            || op_of(function, inst).is_some_and(|op| op.moves_agpr())
    })
}

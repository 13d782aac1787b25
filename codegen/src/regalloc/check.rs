//! Proves an allocation by running it on symbols, dword by dword.
//!
//! It knows nothing of liveness or of how the plan was made. Each register and slot holds the name
//! of a value; where paths meet, only what they agree on is kept. Every source must find its value.

use super::demand::{Demand, Want};
use super::liveness::Position;
use super::plan::{Edit, Place, Plan, Source};
use super::problem::Problem;
use crate::shared::registers::bits::{Bits, FILE_SIZE, Index};
use crate::shared::registers::values::{Input, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use wavelift_mir::{Block, Error, Inst};

/// The registers, and then the slots. Blocks share the pages that they agree on.
#[derive(Clone)]
struct State(Vec<Rc<[Option<Input>; PAGE]>>);

const PAGE: usize = 64;

impl State {
    fn new(slots: u32) -> Self {
        let empty = Rc::new([None; PAGE]);
        Self(vec![empty; (FILE_SIZE + slots as usize).div_ceil(PAGE)])
    }

    fn index(place: Place) -> usize {
        match place {
            Place::Reg(reg) => reg.into(),
            Place::Slot(slot) => FILE_SIZE + slot as usize,
        }
    }

    fn get(&self, place: Place) -> Option<Input> {
        self.0[Self::index(place) / PAGE][Self::index(place) % PAGE]
    }

    fn at(&mut self, place: Place) -> &mut Option<Input> {
        &mut Rc::make_mut(&mut self.0[Self::index(place) / PAGE])[Self::index(place) % PAGE]
    }

    fn edit(&mut self, edit: Edit) {
        match edit {
            Edit::Move { to, from: Source::Constant(bits) } => {
                *self.at(to) = Some(Input::Constant(bits))
            }
            Edit::Move { to, from: Source::Place(from) } => *self.at(to) = self.get(from),
            Edit::Swap(a, b) => {
                let [a, b] = [a, b].map(Place::Reg);
                (*self.at(a), *self.at(b)) = (self.get(b), self.get(a));
            }
        }
    }

    /// Returns whether anything was forgotten.
    fn meet(&mut self, other: &Self) -> bool {
        let mut forgot = false;
        for (own, theirs) in self.0.iter_mut().zip(&other.0).filter(|(a, b)| !Rc::ptr_eq(a, b)) {
            let agreed = std::array::from_fn(|at| own[at].filter(|_| own[at] == theirs[at]));
            if agreed != **own {
                (*own, forgot) = (Rc::new(agreed), true);
            }
        }
        forgot
    }
}

struct Checker<'a> {
    problem: Problem<'a>,
    plan: &'a Plan,
    phi_places: FxHashMap<Value, Place>,
    phis: SecondaryMap<Block, Vec<(Value, Place)>>,
    edge_edits: FxHashMap<(Block, Block), &'a [Edit]>,
    entries: SecondaryMap<Block, Option<State>>,
    trail: RefCell<Trail>,
}

/// What the run saw happen to each value, whichever allocator made the plan.
#[derive(Default)]
pub(super) struct Trail {
    /// The register that it is made in, or else the first that it is loaded into.
    pub registers: FxHashMap<Value, Index>,
    pub spilled: BTreeSet<Value>,
}

impl Trail {
    fn note(&mut self, value: Value, place: Place) {
        match place {
            Place::Reg(reg) => _ = self.registers.entry(value).or_insert(reg),
            Place::Slot(_) => _ = self.spilled.insert(value),
        }
    }
}

pub(super) fn check(problem: Problem, plan: &Plan) -> Result<Trail, Error> {
    let mut checker = Checker {
        problem,
        plan,
        phi_places: plan.phis.iter().map(|&(_, phi, place)| (phi, place)).collect(),
        phis: SecondaryMap::new(),
        edge_edits: plan
            .edge_edits
            .iter()
            .map(|(from, to, edits)| ((*from, *to), &edits[..]))
            .collect(),
        entries: SecondaryMap::new(),
        trail: RefCell::default(),
    };
    for &(block, phi, place) in &plan.phis {
        checker.phis[block].push((phi, place));
        checker.trail.get_mut().note(phi, place);
    }
    checker.entries[problem.function.entry()] = Some(State::new(plan.slots));
    // States only lose names, so a fault found in any round is a fault of the fixpoint.
    while checker.round()? {}
    Ok(checker.trail.into_inner())
}

impl Checker<'_> {
    /// Returns whether a block that was already visited has changed.
    fn round(&mut self) -> Result<bool, Error> {
        let Problem { function, cfg, demands, .. } = self.problem;
        let (mut operands, mut edits) =
            (&self.plan.operands[..], self.plan.edits.iter().peekable());
        let (mut demands, mut position, mut again): (_, Position, _) =
            (demands.all().peekable(), 0, false);
        let mut visited = SecondaryMap::<Block, bool>::new();
        for &block in &function.layout {
            let Some(mut state) = self.entries[block].clone() else {
                return Err(
                    self.fault(function.terminator(block), "a block precedes all its predecessors")
                );
            };
            visited[block] = true;
            for &inst in function.insts(block) {
                while let Some(&(_, edit)) = edits.next_if(|&&(at, _)| at == position) {
                    self.edit(&mut state, edit).map_err(|fault| self.fault(inst, fault))?;
                }
                position += 1;
                if let Some(demand) = demands.next_if(|demand| demand.position + 1 == position) {
                    let (own, rest) = operands.split_at(demand.sources.len() + demand.defs.len());
                    self.run(&mut state, &demand, own).map_err(|fault| self.fault(inst, fault))?;
                    operands = rest;
                }
            }
            for &to in cfg.successors(block) {
                let arriving = self
                    .cross_edge(state.clone(), block, to)
                    .map_err(|fault| self.fault(function.terminator(block), fault))?;
                match &mut self.entries[to] {
                    Some(entry) => again |= entry.meet(&arriving) && visited[to],
                    entry => *entry = Some(arriving),
                }
            }
        }
        Ok(again)
    }

    fn fault(&self, inst: Inst, fault: &str) -> Error {
        let file = self.problem.file.class.name();
        Error::new(
            self.problem.function[inst].loc,
            format!("internal error: the {file} allocation is wrong: {fault}"),
        )
    }

    fn name(&self, input: Input) -> Option<Input> {
        match input {
            Input::Value(value) => {
                Some(self.problem.values.constant(value).map_or(input, Input::Constant))
            }
            Input::Constant(_) => Some(input),
        }
    }

    fn dwords(&self, want: &Want, base: Index) -> impl Iterator<Item = (Place, Option<Input>)> {
        let members = (base..).zip(self.problem.values.members(want.group));
        members
            .filter(|&(_, &value)| value != Value::NONE)
            .map(|(reg, &value)| (Place::Reg(reg), self.name(Input::Value(value))))
    }

    fn edit(&self, state: &mut State, edit: Edit) -> Result<(), &'static str> {
        let file = self.problem.file;
        if !(edit.written() & !(file.allocatable | file.temporaries | file.vcc())).is_empty() {
            return Err("a move writes a register outside the budget");
        }
        state.edit(edit);
        if let Edit::Move { to, .. } = edit
            && let Some(Input::Value(value)) = state.get(to)
            && self.problem.context.trace.is_some()
        {
            self.trail.borrow_mut().note(value, to);
        }
        Ok(())
    }

    fn run(&self, state: &mut State, demand: &Demand, bases: &[Index]) -> Result<(), &'static str> {
        let file = self.problem.file;
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        for (want, &base) in demand.sources.iter().chain(demand.defs).zip(bases) {
            let regs: Bits = self
                .dwords(want, base)
                .filter_map(|(place, _)| if let Place::Reg(reg) = place { Some(reg) } else { None })
                .collect();
            require(
                want.fixed.is_none_or(|fixed| fixed == base),
                "an operand is not in its fixed register",
            )?;
            require(base % file.alignment(want.group.len()) == 0, "a tuple is misaligned")?;
            require(
                want.fixed.is_some() || (regs & !(file.allocatable | file.vcc())).is_empty(),
                "an operand is outside the budget",
            )?;
        }
        let (sources, defs) = bases.split_at(demand.sources.len());
        let mut read = Bits::EMPTY;
        for (index, (want, &base)) in demand.sources.iter().zip(sources).enumerate() {
            require(
                self.dwords(want, base).all(|(place, name)| state.get(place) == name),
                "a source's register holds another value",
            )?;
            if !demand.is_tied(index) {
                read = read | Bits::run(base, want.group.len());
            }
        }
        demand
            .clobbers
            .into_iter()
            .flat_map(|it| it.iter())
            .for_each(|reg| *state.at(Place::Reg(reg)) = None);
        let mut written = Bits::EMPTY;
        for (want, &base) in demand.defs.iter().zip(defs) {
            let is_apart = want.tied.is_some_and(|tied| sources[usize::from(tied)] != base);
            require(!is_apart, "a tied source is apart from its def")?;
            let own = Bits::run(base, want.group.len());
            let taken = if want.early_clobber { written | read } else { written };
            require((taken & own).is_empty(), "a def overlaps another operand")?;
            written = written | own;
            self.dwords(want, base).for_each(|(place, name)| *state.at(place) = name);
            if self.problem.context.trace.is_some() {
                let made = (base..).zip(self.problem.values.members(want.group));
                made.for_each(|(reg, &value)| self.trail.borrow_mut().note(value, Place::Reg(reg)));
            }
        }
        Ok(())
    }

    fn cross_edge(&self, mut state: State, from: Block, to: Block) -> Result<State, &'static str> {
        let edits = self.edge_edits.get(&(from, to)).copied().unwrap_or_default();
        edits.iter().try_for_each(|&edit| self.edit(&mut state, edit))?;
        for input in self.problem.values.phi_inputs(from).iter().filter(|input| input.block == to) {
            if self
                .phi_places
                .get(&input.phi)
                .is_some_and(|&place| state.get(place) != self.name(input.input))
            {
                return Err("a phi's place holds another value than its input");
            }
        }
        self.phis[to].iter().for_each(|&(phi, place)| *state.at(place) = Some(Input::Value(phi)));
        Ok(state)
    }
}

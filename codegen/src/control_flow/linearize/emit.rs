//! Writes the blocks, branches and mask code of the wave CFG.

use super::masks::{Masks, Side};
use super::route::{Ending, Rejoin, Routes};
use super::variables::{Variable, Variables};
use super::waiting::{Stop, Waiting};
use crate::shared::machine::Emit;
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::isa::{MaskOps, Op};
use wavelift_mir::{Bank, Block, Builder, Flags, Function, Inst, Opcode, Operand, Reg};

/// What a phi takes on one edge.
#[derive(Clone, Copy)]
struct PhiMove {
    target: Block,
    variable: Variable,
    value: Operand,
    is_mask: bool,
}

/// What is known of a thread block while the wave CFG is written.
#[derive(Clone, Copy)]
struct Station {
    /// Where the wave arrives from earlier blocks. Back edges go to the block itself.
    entrance: Block,
    /// The lanes that wait for it.
    gathered: Variable,
    saved_exec: Option<Reg>,
    /// The condition of its divergent branch.
    condition: Operand,
}

struct Emitter<'a> {
    builder: Builder<'a>,
    ops: &'static MaskOps,
    routes: &'a Routes,
    stations: Vec<Station>,
    variables: Variables,
    phi_variables: SecondaryMap<Inst, Option<Variable>>,
    /// By predecessor.
    phi_moves: SecondaryMap<Block, Vec<PhiMove>>,
    /// The wave block being written.
    current: Block,
}

pub(super) fn emit(function: &mut Function, routes: &Routes, ops: &'static MaskOps) {
    let mut variables = Variables::default();
    let stations = routes.0.iter().map(|route| {
        let has_own_entrance =
            route.is_skippable || route.skips_body || (route.is_header && route.rejoins());
        Station {
            entrance: if has_own_entrance { function.new_block() } else { route.block },
            gathered: variables.declare(ops.ty),
            saved_exec: None,
            condition: function
                .sources(function.terminator(route.block))
                .first()
                .copied()
                .unwrap_or(Operand::Off),
        }
    });
    let (stations, current) = (stations.collect(), function.entry());
    let (phi_variables, phi_moves) = (SecondaryMap::new(), SecondaryMap::new());
    let mut emitter = Emitter {
        builder: Builder::new(function),
        ops,
        routes,
        stations,
        variables,
        phi_variables,
        phi_moves,
        current,
    };
    emitter.collect_phis();
    emitter.builder.function.layout.clear();
    (0..routes.0.len()).for_each(|stop| emitter.block(stop));
    emitter.variables.into_ssa(emitter.builder.function, ops);
}

impl<'a> Emitter<'a> {
    fn masks(&mut self) -> Masks<'_, 'a> {
        Masks { builder: &mut self.builder, ops: self.ops }
    }

    fn collect_phis(&mut self) {
        let function = &*self.builder.function;
        for &target in &function.layout {
            for &phi in function.phis(target) {
                let is_mask = function.bank(function.result(phi)) == Bank::Mask;
                let variable = self.variables.declare(if is_mask {
                    self.ops.ty
                } else {
                    function.ty(function.result(phi))
                });
                self.phi_variables[phi] = Some(variable);
                for pair in function
                    .sources(phi)
                    .chunks_exact(2)
                    .filter(|pair| !pair[0].reg().is_some_and(|reg| function.is_undef(reg)))
                {
                    pair[1].block().inspect(|&from| {
                        self.phi_moves[from].push(PhiMove {
                            target,
                            variable,
                            value: pair[0],
                            is_mask,
                        })
                    });
                }
            }
        }
    }

    fn start(&mut self, block: Block) {
        self.current = block;
        self.builder.function.layout.push(block);
    }

    fn end(&mut self, opcode: Opcode, targets: &[Block]) {
        let targets: smallvec::SmallVec<[Operand; 2]> =
            targets.iter().map(|&target| target.into()).collect();
        self.builder.inst(opcode, &[], &targets);
        self.builder.finish(self.current);
    }

    fn read(&mut self, variable: Variable) -> Reg {
        self.variables.read(self.builder.function, variable, self.current)
    }

    fn assign(&mut self, variable: Variable, value: Operand) {
        self.variables.assign(self.builder.function, variable, self.current, value);
    }

    fn block(&mut self, stop: Stop) {
        let route = &self.routes.0[stop];
        let mut insts = self.builder.take(route.block);
        let Some(terminator) = insts.pop() else { return };
        self.builder.loc = self.builder.function[terminator].loc;
        let waiting = route.waiting.without(stop);
        let tail = route.skips_body.then(|| self.builder.function.new_block());
        self.enter(stop, &waiting, tail);
        insts.into_iter().for_each(|inst| self.body(inst));
        if let Some(tail) = tail {
            self.end(Opcode::Br, &[tail]);
            self.start(tail);
        }
        match route.ending {
            Ending::Exit => {
                self.builder.keep(terminator);
                self.builder.finish(self.current);
            }
            Ending::Uniform => self.uniform_branch(stop, &waiting),
            Ending::Divergent => self.divergent_branch(stop, waiting),
        }
    }

    /// Takes back the lanes that wait for a block, and skips it, or goes to its `tail`, if it has none.
    fn enter(&mut self, stop: Stop, waiting: &Waiting, tail: Option<Block>) {
        let (route, station) = (&self.routes.0[stop], self.stations[stop]);
        self.start(station.entrance);
        if route.rejoins() {
            match route.rejoin {
                Rejoin::AllOf(source) => {
                    let lanes = self.saved_exec(source);
                    self.masks().activate(lanes)
                }
                Rejoin::SideOf(fork) => {
                    let (lanes, side) = (self.saved_exec(fork), self.side(fork, stop));
                    self.masks().activate_side(lanes, side)
                }
                Rejoin::Gathered => {
                    let lanes = self.read(station.gathered).into();
                    if route.brings_lanes {
                        self.masks().activate_too(lanes)
                    } else {
                        self.masks().activate(lanes)
                    }
                }
            }
        }
        if station.entrance != route.block {
            let next = waiting.earliest().filter(|_| route.is_skippable);
            match tail.or_else(|| Some(self.arrive(next?, waiting))) {
                Some(skip) => self.end(Opcode::BranchExec, &[route.block, skip]),
                None => self.end(Opcode::Br, &[route.block]),
            }
            self.start(route.block);
        }
    }

    fn saved_exec(&self, stop: Stop) -> Operand {
        self.stations[stop].saved_exec.expect("the route says which blocks save exec").into()
    }

    /// The lanes of a divergent branch that go to `target`.
    fn side(&self, fork: Stop, target: Stop) -> Side {
        Side {
            condition: self.stations[fork].condition,
            when_set: self.routes.0[fork].targets[0] == target,
        }
    }

    fn body(&mut self, inst: Inst) {
        let function = &mut *self.builder.function;
        let value = if let Some(variable) = self.phi_variables[inst] {
            self.read(variable)
        } else if function.opcode(inst) == Opcode::Copy
            && function[inst].flags.contains(Flags::TEMPORAL)
        {
            // Lanes that have left the cycle keep the bit that they had on their last trip.
            let (variable, new) = (self.variables.declare(self.ops.ty), function.sources(inst)[0]);
            self.blend(variable, new)
        } else {
            return self.builder.keep(inst);
        };
        let function = &mut *self.builder.function;
        function.set_opcode(inst, Opcode::Copy);
        function[inst].flags = Flags::NONE;
        function.set_sources(inst, &[value.into()]);
        self.builder.keep(inst);
    }

    fn blend(&mut self, variable: Variable, new: Operand) -> Reg {
        let old = self.read(variable);
        let new = if new.reg().is_some_and(|reg| self.builder.function.is_undef(reg)) {
            Operand::Imm(0)
        } else {
            new
        };
        let blended = self.masks().blend(old, new);
        self.assign(variable, blended.into());
        blended
    }

    fn set_phis(&mut self, from: Stop, target: Stop, waiting: &Waiting) {
        let (from, block) = (self.routes.0[from].block, self.routes.0[target].block);
        for index in 0..self.phi_moves[from].len() {
            match self.phi_moves[from][index] {
                PhiMove { target: other, .. } if other != block => {}
                PhiMove { variable, value, is_mask: true, .. } if waiting.contains(target) => {
                    self.blend(variable, value);
                }
                PhiMove { variable, value, .. } => {
                    let value = self.movable(value, variable);
                    self.assign(variable, value);
                }
            }
        }
    }

    /// A variable's constant may become the source of one move, so a pair that no move takes is built here.
    fn movable(&mut self, value: Operand, variable: Variable) -> Operand {
        let ty = self.variables.ty(variable);
        let Some(bits) = value.imm().filter(|bits| ty.dwords() == 2 && !(-16..=64).contains(bits))
        else {
            return value;
        };
        let halves = [bits as i32, (bits >> 32) as i32]
            .map(|half| self.builder.emit_scalar(Op::S_MOV_B32, &[Operand::Imm(half.into())]));
        let pair = self.builder.join(Opcode::RegSequence, ty, &halves);
        self.builder.function.set_bank(pair, Bank::Sgpr);
        pair.into()
    }

    /// Leaves the active lanes, or one side of them, waiting for `target`.
    fn park(&mut self, target: Stop, side: Option<Side>, waiting: &mut Waiting) {
        if self.routes.0[target].gathers() {
            let gathered = self.stations[target].gathered;
            let all = match waiting.contains(target).then(|| self.read(gathered)) {
                Some(earlier) => self.masks().add_active(earlier, side),
                None => self.masks().active(side),
            };
            self.assign(gathered, all.into());
        }
        waiting.insert(target);
    }

    /// The block that an edge to `target` names. Masks that other edges bring are empty on this one.
    fn arrive(&mut self, target: Stop, waiting: &Waiting) -> Block {
        let routes = self.routes;
        for absent in
            routes.0[target].waiting.beyond(waiting).filter(|&stop| routes.0[stop].gathers())
        {
            self.assign(self.stations[absent].gathered, Operand::Imm(0));
        }
        self.stations[target].entrance
    }

    /// Goes to the earliest waiting block, once all the active lanes are parked.
    fn resume(&mut self, earliest: Stop, waiting: &Waiting) -> Block {
        let route = &self.routes.0[earliest];
        if route.gathers() && route.brings_lanes {
            self.masks().activate(Operand::Imm(0));
        }
        self.arrive(earliest, waiting)
    }

    /// Sends all the active lanes to `target`. Returns where the wave goes.
    fn follow(&mut self, from: Stop, target: Stop, waiting: &Waiting) -> Block {
        self.set_phis(from, target, waiting);
        match waiting.earliest().filter(|&earliest| earliest < target) {
            Some(earliest) => {
                let mut waiting = waiting.clone();
                self.park(target, None, &mut waiting);
                self.resume(earliest, &waiting)
            }
            None if target <= from => self.routes.0[target].block,
            None => self.arrive(target, waiting),
        }
    }

    fn uniform_branch(&mut self, stop: Stop, waiting: &Waiting) {
        let route = &self.routes.0[stop];
        if route.saves_exec {
            self.stations[stop].saved_exec = Some(self.masks().active(None));
        }
        if let [target] = route.targets[..] {
            let next = self.follow(stop, target, waiting);
            return self.end(Opcode::Br, &[next]);
        }
        // Mask code changes SCC, so each edge has a block for its own. Empty ones go at the end.
        let edges = [(); 2].map(|()| self.builder.function.new_block());
        self.end(Opcode::BranchScc, &edges);
        // A back edge comes first, so that what follows it in the layout is outside the loop.
        let order = if route.targets[1] < route.targets[0] { [1, 0] } else { [0, 1] };
        for index in order {
            self.start(edges[index]);
            let next = self.follow(stop, route.targets[index], waiting);
            self.end(Opcode::Br, &[next]);
        }
    }

    fn divergent_branch(&mut self, stop: Stop, mut waiting: Waiting) {
        let route = &self.routes.0[stop];
        let (near, far) = route.near_and_far();
        let side = self.side(stop, near);
        self.set_phis(stop, near, &waiting);
        self.set_phis(stop, far, &waiting);
        self.park(far, Some(self.side(stop, far)), &mut waiting);
        let earliest = waiting.earliest().unwrap_or(far);
        if earliest < near {
            self.stations[stop].saved_exec = route.saves_exec.then(|| self.masks().active(None));
            self.park(near, Some(side), &mut waiting);
            let next = self.resume(earliest, &waiting);
            return self.end(Opcode::Br, &[next]);
        }
        if route.saves_exec {
            self.stations[stop].saved_exec = Some(self.masks().save_and_narrow(side));
        } else {
            self.masks().narrow(side);
        }
        if near <= stop {
            let exit = self.arrive(earliest, &waiting);
            self.end(Opcode::BranchExec, &[self.routes.0[near].block, exit]);
        } else {
            let next = self.arrive(near, &waiting);
            self.end(Opcode::Br, &[next]);
        }
    }
}

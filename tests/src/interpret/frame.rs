//! One call of a function: its registers, its control flow, and the checks of uniformity.

use super::cell::{Cell, Column, shape};
use super::order::Waiting;
use super::{Lanes, Result, Workgroup};
use crate::rows::{LANES, each_lane};
use cranelift_entity::EntityRef;
use wavelift_analysis::{Cycles, DivergenceSources, Uniformity, Uses};
use wavelift_mir::{Bank, Block, Cfg, FuncId, Function, Inst, Opcode, Reg, RegDef, SlotKind};

/// The most instructions that the workgroup may run.
const STEP_LIMIT: usize = 500_000;

/// The analyses of a function.
pub(super) struct Prepared {
    cfg: Cfg,
    cycles: Cycles,
    uniformity: Uniformity,
}

impl Prepared {
    pub fn new(function: &Function, sources: &impl DivergenceSources) -> Option<Self> {
        let cfg = (!function.is_declaration()).then(|| Cfg::new(function))?;
        let cycles = Cycles::new(&cfg);
        let uniformity = Uniformity::new(function, &cfg, &cycles, &Uses::new(function), sources);
        Some(Self { uniformity, cfg, cycles })
    }
}

pub(super) struct Frame<'m> {
    pub function: &'m Function,
    pub active: Lanes,
    /// The address of each stack slot, except those of outgoing arguments.
    pub slots: Vec<u32>,
    /// Where outgoing arguments and the callee's frame start.
    pub stack_top: u32,
    registers: Vec<Column>,
}

impl<'m> Frame<'m> {
    fn new(function: &'m Function, active: Lanes, base: u32) -> Self {
        let column = |reg: Reg| {
            let ty = shape(function, reg);
            let cell = match function.def(reg) {
                RegDef::Const(bits) => Cell::of(bits.into()),
                RegDef::Undef => Cell::undefined(ty),
                _ => return Vec::new(),
            };
            vec![cell; LANES * ty.lanes() as usize]
        };
        let incoming = function.slots().values().filter(|slot| slot.kind == SlotKind::Incoming);
        let mut end = base + incoming.map(|slot| slot.size).max().unwrap_or(0);
        let mut slots = Vec::new();
        for slot in function.slots().values() {
            let is_local = slot.kind == SlotKind::Local;
            slots.push(if is_local { end.next_multiple_of(slot.align) } else { base });
            end = end.max(slots[slots.len() - 1] + if is_local { slot.size } else { 0 });
        }
        let registers = (0..function.reg_count()).map(Reg::new).map(column).collect();
        Self { function, active, slots, stack_top: end.next_multiple_of(16), registers }
    }

    /// The elements of a register in one lane.
    pub fn read(&self, reg: Reg, lane: usize) -> &[Cell] {
        let elements = shape(self.function, reg).lanes() as usize;
        &self.registers[reg.index()][lane * elements..][..elements]
    }

    /// The bits of a scalar source in one lane.
    pub fn source(&self, inst: Inst, index: usize, lane: usize) -> u128 {
        self.read(self.function.source(inst, index), lane)[0].bits
    }

    pub fn write(&mut self, reg: Reg, lane: usize, cells: &[Cell]) {
        let (ty, column) = (shape(self.function, reg), &mut self.registers[reg.index()]);
        column.resize(LANES * ty.lanes() as usize, Cell::undefined(ty));
        column[lane * cells.len()..][..ty.lanes() as usize].copy_from_slice(cells);
    }

    pub fn column(&self, reg: Reg) -> Column {
        self.registers[reg.index()].clone()
    }

    pub fn write_lanes(&mut self, reg: Reg, lanes: Lanes, column: &[Cell]) {
        let elements = shape(self.function, reg).lanes() as usize;
        each_lane(lanes)
            .for_each(|lane| self.write(reg, lane, &column[lane * elements..][..elements]));
    }

    /// The block that a lane goes to from a branch.
    fn successor(&self, branch: Inst, lane: usize) -> Result<Block> {
        let sources = self.function.sources(branch);
        let at = match self.function.opcode(branch) {
            Opcode::Br => 0,
            Opcode::BrCond => 2 - self.source(branch, 0, lane) as usize,
            Opcode::Switch => {
                let value = self.source(branch, 0, lane);
                let mut cases = (2..sources.len()).step_by(2);
                cases.find(|&at| self.source(branch, at, lane) == value).map_or(1, |at| at + 1)
            }
            opcode => return Err(format!("lane {lane} reaches {}", opcode.name())),
        };
        Ok(sources[at].block().expect("the verifier has seen a block here"))
    }

    /// Gives the phis of `to` their values, all at once, in the lanes that come from `from`.
    fn take_edge(&mut self, from: Block, to: Block, lanes: Lanes) {
        let function = self.function;
        let inputs = function.phis(to).iter().flat_map(|&phi| {
            let input = function.phi_inputs(phi).find(|&(_, block)| block == from);
            input.map(|(value, _)| (function.result(phi), self.column(value)))
        });
        for (phi, column) in inputs.collect::<Vec<_>>() {
            self.write_lanes(phi, lanes, &column);
        }
    }
}

impl Workgroup<'_> {
    /// Gives the function's results. Its frame starts at `base`.
    pub(super) fn call(
        &mut self,
        id: FuncId,
        arguments: Vec<Column>,
        active: Lanes,
        base: u32,
    ) -> Result<Vec<Column>> {
        let (function, name) = (&self.module.functions[id], self.module.name_of(id));
        let prepared = self.prepared[id.index()].as_ref().ok_or(format!("@{name} has no body"))?;
        if function.params.iter().any(|param| param.attributes.has("byval")) {
            return Err("the interpreter does not know byval".to_owned());
        }
        let mut frame = Frame::new(function, active, base);
        for (&(reg, _), column) in function.params.iter().flat_map(|it| &it.parts).zip(arguments) {
            frame.write_lanes(reg, active, &column);
            self.check_value(&frame, prepared, reg).map_err(|why| format!("in @{name}, {why}"))?;
        }
        let mut results = vec![Column::new(); function.returns.len()];
        let mut waiting = Waiting::default();
        waiting.add(&prepared.cfg, &prepared.cycles, None, function.entry(), active);
        while let Some((block, lanes)) = waiting.next() {
            frame.active = lanes;
            let edges = self.run_block(&mut frame, prepared, block, &mut results);
            for (to, lanes) in edges.map_err(|why| format!("in {block} of @{name}, {why}"))? {
                frame.take_edge(block, to, lanes);
                waiting.add(&prepared.cfg, &prepared.cycles, Some(block), to, lanes);
            }
        }
        Ok(results)
    }

    /// Gives the blocks that lanes go on to.
    fn run_block(
        &mut self,
        frame: &mut Frame,
        prepared: &Prepared,
        block: Block,
        results: &mut [Column],
    ) -> Result<Vec<(Block, Lanes)>> {
        let (function, last) = (frame.function, frame.function.terminator(block));
        self.steps += function.insts(block).len();
        if self.steps > STEP_LIMIT {
            return Err(format!("the kernel has run {STEP_LIMIT} instructions"));
        }
        for &inst in function.insts(block).iter().filter(|&&inst| inst != last) {
            self.execute(frame, inst)?;
            function.def_regs(inst).try_for_each(|reg| self.check_value(frame, prepared, reg))?;
        }
        if function.opcode(last) == Opcode::Return {
            for (result, reg) in results.iter_mut().zip(function.source_regs(last)) {
                for lane in each_lane(frame.active) {
                    let cells = frame.read(reg, lane);
                    result.resize(LANES * cells.len(), Cell::of(0));
                    result[lane * cells.len()..][..cells.len()].copy_from_slice(cells);
                }
            }
            return Ok(Vec::new());
        }
        let mut edges: Vec<(Block, Lanes)> = Vec::new();
        for lane in each_lane(frame.active) {
            let to = frame.successor(last, lane)?;
            match edges.iter_mut().find(|edge| edge.0 == to) {
                Some(edge) => edge.1 |= 1 << lane,
                None => edges.push((to, 1 << lane)),
            }
        }
        let parts = |wave: Lanes| edges.iter().filter(|edge| edge.1 & wave != 0).count() > 1;
        if !prepared.uniformity.has_divergent_branch(block) && self.waves(frame.active).any(parts) {
            return Err("the branch is called uniform, and lanes part at it".to_owned());
        }
        Ok(edges)
    }

    /// A value that is called uniform, or is put in SGPRs, must be equal across each wave.
    fn check_value(&self, frame: &Frame, prepared: &Prepared, reg: Reg) -> Result {
        let function = frame.function;
        if prepared.uniformity.cause(reg).is_some() && function.bank(reg) != Bank::Sgpr {
            return Ok(());
        }
        for wave in self.waves(frame.active) {
            for element in 0..shape(function, reg).lanes() as usize {
                let cells = each_lane(wave).map(|lane| (lane, frame.read(reg, lane)[element]));
                let mut known = cells.filter(|it| !it.1.is_loose).map(|it| (it.0, it.1.bits));
                if let Some((first, a)) = known.next()
                    && let Some((other, b)) = known.find(|it| it.1 != a)
                {
                    let name =
                        function.reg_name(reg).map_or(reg.to_string(), |it| format!("%{it}"));
                    return Err(format!(
                        "{name} is called uniform, and is {a:#x} in lane {first} but {b:#x} in lane {other}"
                    ));
                }
            }
        }
        Ok(())
    }
}

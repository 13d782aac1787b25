//! Runs a function as a wave does: always at the earliest block where a lane waits, with one
//! register for all lanes wherever the analysis says that one is enough.

use cranelift_entity::EntityRef;
use wavelift_analysis::Uniformity;
use wavelift_mir::{Block, Flags, Function, Inst, Opcode, Predicate, Reg, RegDef, Type};

/// `None` is undefined.
pub type Value = Option<u32>;

#[derive(Clone, Debug, Default)]
pub struct Lane {
    /// What it stored, and last what it returned.
    pub output: Vec<Value>,
    /// The step at which it returned.
    pub returned_at: Option<usize>,
    /// It branched on an undefined value, or reached `G_UNREACHABLE`.
    pub misbehaved: bool,
    waiting_at: Option<Block>,
    regs: Vec<Value>,
}

struct Wave<'a> {
    function: &'a Function,
    uniformity: Option<&'a Uniformity>,
    lanes: Vec<Lane>,
}

/// Runs a lane for each divergent argument, for at most `steps` blocks.
pub fn run(
    function: &Function,
    uniformity: Option<&Uniformity>,
    arguments: &[u32],
    steps: usize,
) -> Vec<Lane> {
    let start = |&argument: &u32| {
        let mut regs = vec![None; function.reg_count()];
        for (param, value) in function.params.iter().zip([argument, 3]) {
            regs[param.parts[0].0.index()] = Some(value);
        }
        Lane { waiting_at: Some(function.entry()), regs, ..Lane::default() }
    };
    let mut wave = Wave { function, uniformity, lanes: arguments.iter().map(start).collect() };
    for step in 0..steps {
        let waiting = |block| {
            (0..arguments.len()).filter(|&it| wave.lanes[it].waiting_at == Some(block)).collect()
        };
        let mut blocks = function.layout.iter().map(|&block| (block, waiting(block)));
        let Some((block, active)) = blocks.find(|(_, active): &(_, Vec<usize>)| !active.is_empty())
        else {
            break;
        };
        for &inst in &function.insts(block)[function.phis(block).len()..] {
            wave.execute(inst, block, &active, step);
        }
    }
    wave.lanes
}

impl Wave<'_> {
    fn is_shared(&self, reg: Reg) -> bool {
        self.uniformity.is_some_and(|uniformity| {
            self.function.def_inst(reg).map_or(uniformity.cause(reg).is_none(), |def| {
                !uniformity.has_divergent_result(self.function, def)
            })
        })
    }

    fn read(&self, lane: usize, reg: Reg) -> Value {
        match self.function.def(reg) {
            RegDef::Const(bits) => Some(bits as u32),
            _ => self.lanes[lane].regs[reg.index()],
        }
    }

    fn write(&mut self, inst: Inst, active: &[usize], values: &[Value]) {
        let reg = self.function.result(inst);
        let is_shared = self.is_shared(reg);
        let is_phi = self.function.opcode(inst) == Opcode::Phi;
        let merges = is_phi || self.function[inst].flags.contains(Flags::TEMPORAL);
        // A new mask says nothing of the lanes that are inactive.
        if is_shared || (self.function.ty(reg) == Type::S1 && !merges) {
            let value = values[0].filter(|_| is_shared);
            self.lanes.iter_mut().for_each(|lane| lane.regs[reg.index()] = value);
        }
        for (&lane, &value) in active.iter().zip(values).filter(|_| !is_shared) {
            self.lanes[lane].regs[reg.index()] = value;
        }
    }

    fn execute(&mut self, inst: Inst, block: Block, active: &[usize], step: usize) {
        let opcode = self.function.opcode(inst);
        if self.function.defs(inst).len() == 1 {
            let values: Vec<Value> = active.iter().map(|&it| self.evaluate(inst, it)).collect();
            return self.write(inst, active, &values);
        }
        let first = self.function.source_regs(inst).next();
        let mut targets: Vec<Block> = self.function.branch_targets(block).collect();
        for &index in active {
            let value = first.and_then(|reg| self.read(index, reg));
            let lane = &mut self.lanes[index];
            match opcode {
                Opcode::Store => lane.output.push(value),
                Opcode::Return => {
                    lane.output.push(value);
                    (lane.waiting_at, lane.returned_at) = (None, Some(step));
                }
                Opcode::Br => lane.waiting_at = Some(targets[0]),
                Opcode::BrCond if value.is_some() => {
                    lane.waiting_at = Some(targets[usize::from(value == Some(0))])
                }
                _ => (lane.waiting_at, lane.misbehaved) = (None, true),
            }
        }
        targets.dedup();
        for to in targets.into_iter().filter(|_| opcode.is_terminator()) {
            let taking = active.iter().copied().filter(|&it| self.lanes[it].waiting_at == Some(to));
            self.copy_on_edge(block, to, &taking.collect::<Vec<_>>());
        }
    }

    /// An undefined input makes no copy, so a shared register keeps what other lanes put there.
    fn copy_on_edge(&mut self, from: Block, to: Block, active: &[usize]) {
        let function = self.function;
        let values = |&phi: &Inst| {
            let (input, _) = function.phi_inputs(phi).find(|&(_, block)| block == from).unwrap();
            (phi, active.iter().map(|&lane| self.read(lane, input)).collect())
        };
        let copies: Vec<(Inst, Vec<Value>)> = function.phis(to).iter().map(values).collect();
        for (phi, values) in copies.into_iter().filter(|_| !active.is_empty()) {
            if !self.is_shared(function.result(phi)) || values[0].is_some() {
                self.write(phi, active, &values);
            }
        }
    }

    fn evaluate(&self, inst: Inst, lane: usize) -> Value {
        let source = |index| self.read(lane, self.function.source(inst, index));
        Some(match (self.function.opcode(inst), self.function.predicate(inst)) {
            (Opcode::Copy, _) => source(0)?,
            (Opcode::Add, _) => source(0)?.wrapping_add(source(1)?),
            (Opcode::And, _) => source(0)? & source(1)?,
            (Opcode::Select, _) => source(if source(0)? == 1 { 1 } else { 2 })?,
            (_, Some(Predicate::Eq)) => (source(1)? == source(2)?).into(),
            (_, Some(Predicate::Ult)) => (source(1)? < source(2)?).into(),
            other => panic!("no program has {other:?}"),
        })
    }
}

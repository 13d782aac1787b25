//! Runs a kernel in plain Rust, with all lanes in lock step.

use super::convergence::certain_blocks;
use super::types::Type;
use super::{
    Access, Action, Exit, Function, Kernel, Memory, Operand, ROW_BYTES, Statement, TALLIES,
    TALLY_AT, TALLY_ROWS, arithmetic,
};
use crate::integer::{Int, Operation};
use crate::rows::{self, LANES, each_lane};
use std::collections::BTreeSet;
use wavelift_emulator::Scalar;

/// The most statements and branches that the workgroup may run.
const STEP_LIMIT: usize = 3000;

/// How often the workgroup may allocate on the stack, and how much each time.
const ALLOCATION_LIMIT: usize = 24;
const MOST_ALLOCATED: u128 = 200;

/// A bit for each lane of the workgroup.
type Lanes = u64;

pub(super) struct Run {
    pub out: Vec<u32>,
    /// For each block of each function, whether any lane got there.
    pub reached: Vec<Vec<bool>>,
    /// The statements without one defined result, by function, block and position.
    pub faulty: BTreeSet<(usize, usize, usize)>,
}

/// `None` after a branch on nothing, an `unreachable`, or too many steps.
pub(super) fn evaluate(kernel: &Kernel) -> Option<Run> {
    let mut group = Workgroup {
        kernel,
        input: kernel.input.iter().flat_map(|word| word.to_le_bytes()).collect(),
        out: vec![0; LANES * ROW_BYTES],
        lds: vec![0; LANES * ROW_BYTES],
        steps: 0,
        allocations: 0,
        reached: kernel.functions.iter().map(|f| vec![false; f.blocks.len()]).collect(),
        faulty: BTreeSet::new(),
    };
    let ids = Column { values: (0..LANES as u128).collect(), defined: !0, vague: 0 };
    group.call(0, vec![ids, Column::filled(rows::N.into())], !0, true)?;
    Some(Run { out: u32::read_all(&group.out), reached: group.reached, faulty: group.faulty })
}

/// A value in each lane.
#[derive(Clone, Default)]
struct Column {
    /// Empty until it is assigned.
    values: Vec<u128>,
    defined: Lanes,
    /// Where it has a NaN of unknown bits.
    vague: Lanes,
}

impl Column {
    fn filled(value: u128) -> Self {
        Self { values: vec![value; LANES], defined: !0, vague: 0 }
    }

    /// Unless some lane has no result.
    fn of(lanes: Lanes, mut result: impl FnMut(usize) -> Option<u128>) -> Option<Self> {
        let mut column = Self::filled(0);
        for lane in each_lane(lanes) {
            column.values[lane] = result(lane)?;
        }
        Some(column)
    }

    fn assign(&mut self, lanes: Lanes, from: Self) {
        self.defined = self.defined & !lanes | from.defined & lanes;
        self.vague = self.vague & !lanes | from.vague & lanes;
        if self.values.is_empty() {
            self.values = from.values;
        } else {
            each_lane(lanes & from.defined).for_each(|lane| self.values[lane] = from.values[lane]);
        }
    }
}

struct Workgroup<'k> {
    kernel: &'k Kernel,
    input: Vec<u8>,
    out: Vec<u8>,
    lds: Vec<u8>,
    steps: usize,
    allocations: usize,
    reached: Vec<Vec<bool>>,
    faulty: BTreeSet<(usize, usize, usize)>,
}

struct Frame<'k> {
    function: &'k Function,
    variables: Vec<Column>,
    stack: Vec<u8>,
    active: Lanes,
    /// Whether a wave must run the present block with just the active lanes.
    is_certain: bool,
}

impl Frame<'_> {
    fn read(&self, operand: Operand) -> Column {
        match operand {
            Operand::Variable(variable) => self.variables[variable].clone(),
            Operand::Constant(_, value) => Column::filled(value),
        }
    }

    /// If every active lane knows its bits.
    fn read_known(&self, operand: Operand) -> Option<Column> {
        Some(self.read(operand)).filter(|it| self.active & (!it.defined | it.vague) == 0)
    }
}

impl Workgroup<'_> {
    fn call(
        &mut self,
        index: usize,
        mut variables: Vec<Column>,
        active: Lanes,
        is_certain: bool,
    ) -> Option<Column> {
        let function = &self.kernel.functions[index];
        variables.resize(function.types.len(), Column::default());
        let stack = vec![0; LANES * ROW_BYTES];
        let mut frame = Frame { function, variables, stack, active, is_certain };
        let (certain, mut result) = (certain_blocks(function), Column::default());
        let mut waiting = vec![0; function.blocks.len()];
        waiting[0] = active;
        while let Some(at) = waiting.iter().position(|&lanes| lanes != 0) {
            let (block, active) = (&function.blocks[at], std::mem::take(&mut waiting[at]));
            (frame.active, frame.is_certain) = (active, is_certain && certain[at]);
            self.reached[index][at] = true;
            self.steps += block.statements.len() + 1;
            if self.steps > STEP_LIMIT {
                return None;
            }
            for (position, statement) in block.statements.iter().enumerate() {
                let value = self.step(&mut frame, statement).unwrap_or_else(|| {
                    self.faulty.insert((index, at, position));
                    Column::filled(1)
                });
                frame.variables[statement.result].assign(active, value);
            }
            match &block.exit {
                Exit::Jump(target) => waiting[*target] |= active,
                Exit::Branch(condition, targets) => {
                    let values = frame.read_known(*condition)?.values;
                    each_lane(active)
                        .for_each(|it| waiting[targets[1 - values[it] as usize]] |= 1 << it);
                }
                Exit::Switch(value, cases, targets) => {
                    let values = frame.read_known(*value)?.values;
                    for lane in each_lane(active) {
                        let case = cases.iter().position(|&case| case == values[lane]);
                        waiting[targets[case.unwrap_or(cases.len())]] |= 1 << lane;
                    }
                }
                Exit::Return(value) => result.assign(active, frame.read_known(*value)?),
                Exit::Unreachable => return None,
            }
        }
        Some(result)
    }

    fn step(&mut self, frame: &mut Frame, statement: &Statement) -> Option<Column> {
        let (action, active) = (statement.action, frame.active);
        let ty = frame.function.types[statement.result];
        let operands = statement.operands.iter();
        match action {
            Action::Copy => return Some(frame.read(statement.operands[0])),
            Action::Freeze { .. } => return Some(Column::filled(0)),
            Action::Call(_) | Action::CrossLane(_) | Action::Tally(_) | Action::Allocate => {}
            _ if action.accesses().next().is_none() => return compute(frame, statement),
            _ => {}
        }
        if action.is_convergent() && !frame.is_certain {
            return None;
        }
        let columns: Vec<Column> =
            operands.map(|&it| frame.read_known(it)).collect::<Option<_>>()?;
        let value = |operand: usize, lane: usize| columns[operand].values[lane];
        let function = frame.function;
        let index = |operand: usize, lane: usize| {
            Int::new(function.ty(statement.operands[operand]).bits, value(operand, lane)).s()
        };
        let size = |ty: Type| u128::from(ty.all_bits() / 8);
        match action {
            Action::Call(callee) => self.call(callee, columns, active, frame.is_certain),
            Action::CrossLane(operation) => {
                let (size, mut last) = (self.kernel.wave_size, None);
                Column::of(active, |lane| {
                    let first = lane / size * size;
                    let together = active >> first & Lanes::MAX >> (LANES - size);
                    let known = last.filter(|&(wave, _)| wave == first && operation.is_uniform());
                    let result = known.map(|(_, result)| result).or_else(|| {
                        operation
                            .apply(lane - first, together, |it, other| value(it, first + other))
                    })?;
                    last = Some((first, result));
                    Some(result)
                })
            }
            Action::Load(access) => Column::of(active, |lane| {
                self.bytes(frame, access, lane, index(0, lane), size(ty)).map(|bytes| load(bytes))
            }),
            Action::Peek(access) if active == !0 => Column::of(active, |lane| {
                let row = Some(value(1, lane) as usize).filter(|&row| row < LANES)?;
                self.bytes(frame, access, row, index(0, lane), size(ty)).map(|bytes| load(bytes))
            }),
            Action::Store(access) => Column::of(active, |lane| {
                let ty = frame.function.ty(statement.operands[1]);
                store(self.bytes(frame, access, lane, index(0, lane), size(ty))?, value(1, lane));
                Some(0)
            }),
            Action::Update(operation, access) => Column::of(active, |lane| {
                update(
                    self.bytes(frame, access, lane, index(0, lane), size(ty))?,
                    operation,
                    value(1, lane),
                )
            }),
            Action::Fill(access) => Column::of(active, |lane| {
                let bytes = self.bytes(frame, access, lane, index(0, lane), value(2, lane))?;
                bytes.fill(value(1, lane) as u8);
                Some(0)
            }),
            Action::Transfer { to, from, may_overlap } => Column::of(active, |lane| {
                let length = value(2, lane);
                let distance = start(to, index(0, lane)).abs_diff(start(from, index(1, lane)));
                (may_overlap || to.memory != from.memory || distance >= length).then_some(())?;
                let moved = self.bytes(frame, from, lane, index(1, lane), length)?.to_vec();
                self.bytes(frame, to, lane, index(0, lane), length)?.copy_from_slice(&moved);
                Some(0)
            }),
            Action::Allocate => {
                self.allocations += 1;
                (self.allocations <= ALLOCATION_LIMIT).then_some(())?;
                Column::of(active, |lane| {
                    let byte = value(1, lane) as u8;
                    let fits = (1..=MOST_ALLOCATED).contains(&value(0, lane));
                    fits.then_some(byte.wrapping_sub(!byte).into())
                })
            }
            Action::Tally(row) => {
                let (operation, bytes) =
                    (Operation::named(TALLIES[row].0), TALLIES[row].1 as usize / 8);
                Column::of(active, |lane| {
                    let index = Some(value(0, lane) as usize).filter(|&it| it < TALLY_ROWS)?;
                    let at = (row * TALLY_ROWS + index) * ROW_BYTES + TALLY_AT;
                    update(&mut self.out[at..at + bytes], operation, value(1, lane))
                })
            }
            _ => None,
        }
    }

    fn bytes<'a>(
        &'a mut self,
        frame: &'a mut Frame,
        access: Access,
        lane: usize,
        index: i128,
        size: u128,
    ) -> Option<&'a mut [u8]> {
        let bytes = match access.memory {
            Memory::In => &mut self.input[..],
            Memory::Out => &mut self.out[lane * ROW_BYTES..][..TALLY_AT],
            Memory::Stack => &mut frame.stack[lane * ROW_BYTES..][..ROW_BYTES],
            Memory::Lds => &mut self.lds[lane * ROW_BYTES..][..ROW_BYTES],
        };
        let is_inside = (0..=bytes.len() as i128).contains(&(index * i128::from(access.stride)));
        (is_inside || !access.in_bounds).then_some(())?;
        let start = u16::try_from(start(access, index)).ok()?;
        u32::from(start).is_multiple_of(access.align).then_some(())?;
        bytes.get_mut(start.into()..)?.get_mut(..usize::try_from(size).ok()?)
    }
}

fn start(access: Access, index: i128) -> i128 {
    index * i128::from(access.stride) + i128::from(access.offset)
}

/// An action that each lane does on its own values.
fn compute(frame: &Frame, statement: &Statement) -> Option<Column> {
    let (action, ty) = (statement.action, frame.function.types[statement.result]);
    let types: Vec<Type> = statement.operands.iter().map(|&it| frame.function.ty(it)).collect();
    let (mut vague, mut columns) = (0, Vec::new());
    for &operand in &statement.operands {
        let column = Some(frame.read(operand)).filter(|it| frame.active & !it.defined == 0)?;
        vague |= column.vague & frame.active;
        columns.push(column.values);
    }
    match action {
        Action::Bitcast if vague != 0 => return None,
        Action::Float(_) | Action::Convert { .. } => vague = frame.active,
        _ => {}
    }
    // Neighbouring lanes often have the same operands.
    let (mut last, mut result) = (None, 0);
    let mut column = Column::of(frame.active, |lane| {
        let values = [0, 1, 2].map(|operand| columns.get(operand).map_or(0, |it| it[lane]));
        if last.replace(values) != Some(values) {
            result = arithmetic::apply(action, ty, &types, &values[..types.len()])?;
        }
        Some(result)
    })?;
    column.vague =
        each_lane(vague).filter(|&it| ty.has_nan(column.values[it])).map(|it| 1 << it).sum();
    Some(column)
}

fn load(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte))
}

fn store(bytes: &mut [u8], value: u128) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
}

/// Gives the old value.
fn update(bytes: &mut [u8], operation: &Operation, value: u128) -> Option<u128> {
    let (old, bits) = (load(bytes), 8 * bytes.len() as u32);
    store(bytes, operation.apply(&[Int::new(bits, old), Int::new(bits, value)])?.u);
    Some(old)
}

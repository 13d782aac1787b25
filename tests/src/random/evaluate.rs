//! Runs a kernel lane by lane, in plain Rust.

use super::{Action, Exit, Kernel, Memory, Operand, ROW_BYTES, Statement};
use crate::integer::Int;
use crate::rows;
use wavelift_emulator::Scalar;

/// The most statements and branches that one lane may run.
const STEP_LIMIT: usize = 2500;

pub(super) struct Run {
    pub out: Vec<u32>,
    /// For each block of each function, whether any lane got there.
    pub reached: Vec<Vec<bool>>,
}

#[derive(Debug)]
pub(super) enum Invalid {
    /// Poison or undefined behaviour, by function, block and position.
    Statement(usize, usize, usize),
    /// A branch on nothing, an `unreachable`, or too many steps.
    Path,
}

pub(super) fn evaluate(kernel: &Kernel) -> Result<Run, Invalid> {
    let mut lane = Lane {
        kernel,
        input: kernel.input.iter().flat_map(|word| word.to_le_bytes()).collect(),
        out: [0; ROW_BYTES],
        lds: [0; ROW_BYTES],
        steps: 0,
        reached: kernel.functions.iter().map(|f| vec![false; f.blocks.len()]).collect(),
    };
    let mut out = Vec::new();
    for id in 0..rows::LANES {
        (lane.out, lane.lds, lane.steps) = ([0; ROW_BYTES], [0; ROW_BYTES], 0);
        lane.call(0, &[Int::new(32, id as u128), Int::new(32, rows::N.into())])?;
        out.extend(u32::read_all(&lane.out));
    }
    Ok(Run { out, reached: lane.reached })
}

struct Lane<'k> {
    kernel: &'k Kernel,
    input: Vec<u8>,
    out: [u8; ROW_BYTES],
    lds: [u8; ROW_BYTES],
    steps: usize,
    reached: Vec<Vec<bool>>,
}

struct Frame {
    variables: Vec<Option<Int>>,
    stack: [u8; ROW_BYTES],
}

impl Frame {
    fn read(&self, operand: Operand) -> Option<Int> {
        match operand {
            Operand::Variable(variable) => self.variables[variable],
            Operand::Constant(value) => Some(value),
        }
    }
}

impl Lane<'_> {
    fn call(&mut self, index: usize, arguments: &[Int]) -> Result<Int, Invalid> {
        let function = &self.kernel.functions[index];
        let mut frame =
            Frame { variables: vec![None; function.widths.len()], stack: [0; ROW_BYTES] };
        frame.variables.iter_mut().zip(arguments).for_each(|(slot, &value)| *slot = Some(value));
        let mut at = 0;
        loop {
            let block = &function.blocks[at];
            self.reached[index][at] = true;
            self.steps += block.statements.len() + 1;
            if self.steps > STEP_LIMIT {
                return Err(Invalid::Path);
            }
            for (position, statement) in block.statements.iter().enumerate() {
                let bits = function.widths[statement.result];
                self.step(&mut frame, statement, bits, Invalid::Statement(index, at, position))?;
            }
            let read = |operand| frame.read(operand).ok_or(Invalid::Path);
            at = match &block.exit {
                Exit::Jump(target) => *target,
                Exit::Branch(condition, targets) => targets[usize::from(read(*condition)?.u == 0)],
                Exit::Switch(value, cases, targets) => {
                    let value = read(*value)?.u;
                    targets[cases.iter().position(|&case| case == value).unwrap_or(cases.len())]
                }
                Exit::Return(value) => return read(*value),
                Exit::Unreachable => return Err(Invalid::Path),
            };
        }
    }

    fn step(
        &mut self,
        frame: &mut Frame,
        statement: &Statement,
        bits: u32,
        invalid: Invalid,
    ) -> Result<(), Invalid> {
        if let Action::Copy = statement.action {
            frame.variables[statement.result] = frame.read(statement.operands[0]);
            return Ok(());
        }
        let operands: Option<Vec<Int>> =
            statement.operands.iter().map(|&operand| frame.read(operand)).collect();
        let Some(operands) = operands else { return Err(invalid) };
        let result = match statement.action {
            Action::Copy => Some(operands[0]),
            Action::Apply(operation) => operation.apply(&operands),
            Action::Select => Some(operands[2 - operands[0].u as usize]),
            Action::Resize { signed: true } => Some(Int::new(bits, operands[0].s() as u128)),
            Action::Resize { signed: false } => Some(Int::new(bits, operands[0].u)),
            Action::Call(callee) => Some(self.call(callee, &operands)?),
            Action::Load(memory) => self.bytes(frame, memory, operands[0], bits).map(|bytes| {
                Int::new(bits, bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte)))
            }),
            Action::Store(memory) => {
                let bytes =
                    self.bytes(frame, memory, operands[0], operands[1].bits).ok_or(invalid)?;
                bytes.copy_from_slice(&operands[1].u.to_le_bytes()[..bytes.len()]);
                return Ok(());
            }
        };
        frame.variables[statement.result] = Some(result.ok_or(invalid)?);
        Ok(())
    }

    fn bytes<'a>(
        &'a mut self,
        frame: &'a mut Frame,
        memory: Memory,
        index: Int,
        bits: u32,
    ) -> Option<&'a mut [u8]> {
        let bytes: &mut [u8] = match memory {
            Memory::In => &mut self.input,
            Memory::Out => &mut self.out,
            Memory::Stack => &mut frame.stack,
            Memory::Lds => &mut self.lds,
        };
        bytes.chunks_mut(bits as usize / 8).nth(usize::try_from(index.s()).ok()?)
    }
}

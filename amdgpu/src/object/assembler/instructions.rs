//! Instructions, and the count of the registers that they name.

use super::holes::Shape;
use super::value::Expression;
use super::{Assembler, Result, Wanted, fault};
use crate::Target;
use crate::abi::RegisterUse;
use crate::isa::symbolic::{self, Cursor};
use crate::isa::{Encoded, MachineInst, Operand};

/// The symbols that hold one more than the highest VGPR and SGPR so far. The text may reset them.
const COUNTERS: [&str; 2] = [".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"];

/// A kernel states its wave size only after its code, and a file may have both. No instruction has
/// an encoding that depends on it, so either is taken unless the caller names one.
pub(super) fn wave_sizes(target: Target, wanted: &Wanted) -> Vec<Target> {
    let others = [32, 64].into_iter().filter_map(|lanes| target.with_wave_size(lanes));
    let is_open = Target::wave_size_in(wanted.features).is_none();
    [target].into_iter().chain(others.filter(|&it| is_open && it != target)).collect()
}

impl<'a> Assembler<'a> {
    pub(super) fn instruction(&mut self, statement: &Cursor<'a>) -> Result {
        let (at, (inst, encoded)) = (statement.at(), self.parse(statement)?);
        let bytes = encoded.bytes();
        for &source in inst.halves().flat_map(|half| &half.sources) {
            let (start, offset, shape) = match source {
                Operand::Label(start) => (start, 0, Shape::Branch),
                Operand::Symbol { symbol: start, .. } => (start, bytes.len() - 4, Shape::Literal),
                _ => continue,
            };
            let mut cursor = statement.clone();
            cursor.take(start as usize - at);
            let expression = self.expression(&mut cursor)?;
            self.leave_hole(offset as u64, shape, expression)?;
        }
        self.lines.close_row(self.sections.here());
        self.sections.fill(at, bytes, 1)?;
        self.count_registers(at, &inst)
    }

    /// Leaves the wave size at which the instruction is legal first.
    fn parse(&mut self, statement: &Cursor) -> Result<(MachineInst, Encoded)> {
        let read =
            |target| symbolic::assemble(statement, target, &|name| self.symbols.constant(name));
        let first = read(&self.wave_sizes[0]);
        if first.is_err()
            && let Some(Ok(second)) = self.wave_sizes.get(1).map(read)
        {
            self.wave_sizes.reverse();
            return Ok(second);
        }
        first
    }

    pub(super) fn start_counting_registers(&mut self) -> Result {
        COUNTERS
            .iter()
            .try_for_each(|name| self.symbols.assign(0, name, Expression::constant(0, 0)))
    }

    fn count_registers(&mut self, at: usize, inst: &MachineInst) -> Result {
        let mut used = RegisterUse::default();
        inst.for_each_named(|reg| used.add(reg));
        for (name, count) in COUNTERS.into_iter().zip([used.vgprs, used.sgprs].map(i64::from)) {
            match self.symbols.constant(name) {
                Some(known) if known >= count => {}
                Some(_) => self.symbols.assign(at, name, Expression::constant(at, count))?,
                None => {
                    return fault(at, format_args!("`{name}` must be a number that is known here"));
                }
            }
        }
        Ok(())
    }
}

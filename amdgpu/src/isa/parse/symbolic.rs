//! What the assembler of whole files uses: instructions whose operands may name symbols.

pub(crate) use super::cursor::{Constants, Cursor};
pub(crate) use super::expression::{Name, Step, Steps, apply, number};
use super::{Result, Statement, fault};
use crate::Target;
use crate::isa::layout::SMEM_OFFSET;
use crate::isa::modifiers::Field;
use crate::isa::{Encoded, Encoding, Flags, Form, Illegal, MachineInst, Operand, encode};

/// Reads the rest of a statement as an instruction, and encodes it. An operand whose value is not known
/// becomes an `Operand::Label` or an `Operand::Symbol`, whose number is the offset of its expression.
pub(crate) fn assemble(
    statement: &Cursor,
    target: &Target,
    constants: Constants,
) -> Result<(MachineInst, Encoded)> {
    let (at, lower) = (statement.at(), statement.rest().to_ascii_lowercase());
    let mut cursor = statement.in_lower_case(&lower, constants);
    let first = Statement::read(&mut cursor, target)?;
    // Inline assembly may get the short encoding in place of this one, but a file's sizes must hold.
    if first.op.has(Flags::E32_ONLY) && matches!(first.shapes, Some([(Form::E64, _)])) {
        return fault(at, Illegal::Form(Form::E64));
    }
    let mut inst = first.assemble(target)?;
    if cursor.eat("::") {
        inst.partner = Some(Box::new(Statement::read(&mut cursor, target)?.assemble(target)?));
    }
    if !cursor.is_done() {
        return cursor.expected("the end of the instruction");
    }
    let states_zero = inst.op.encoding() == Encoding::Smem
        && matches!(inst.sources.last(), Some(Operand::Reg(_)))
        && inst.modifiers.memory().offset == 0
        && lower.contains("offset:");
    let encoded =
        if states_zero { with_both_offsets(&inst, target) } else { encode(&inst, target) };
    Ok((inst, encoded.or_else(|why| fault(at, why))?))
}

/// A scalar access in the encoding that adds a register and a number, although the number is zero.
fn with_both_offsets(inst: &MachineInst, target: &Target) -> std::result::Result<Encoded, Illegal> {
    const STAND_IN: u32 = 4;
    let modifiers = inst.modifiers.set(Field::OFFSET, STAND_IN);
    let encoded = encode(&MachineInst { modifiers, ..inst.clone() }, target)?;
    Ok(Encoded::new(encoded.word() ^ SMEM_OFFSET.place(STAND_IN), encoded.bytes().len() as u8 / 4))
}

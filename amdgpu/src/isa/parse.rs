//! Assembly text to instructions: what the printer writes, and the other spellings that `llvm-mc` takes.
//!
//! An instruction is read without regard to its opcode, as a list of operands and modifiers. Those
//! are then tried in each form that the text allows, shortest first, until one is legal.

mod cursor;
mod expression;
mod fields;
mod modifiers;
mod operands;
pub(crate) mod symbolic;

use std::fmt;

use wavelift_mir::PhysReg;

use super::dual::short_form;
use super::{Flags, Form, Kind, MachineInst, Modifiers, Op, Operand};
use crate::Target;
use cursor::Cursor;
use modifiers::Stated;
use operands::Written;

/// Text that is no instruction of the target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unparsable {
    /// The offset of the byte at fault.
    pub at: usize,
    pub message: String,
}

impl fmt::Display for Unparsable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Unparsable {}

type Result<T> = std::result::Result<T, Unparsable>;

fn fault<T>(at: usize, message: impl fmt::Display) -> Result<T> {
    Err(Unparsable { at, message: message.to_string() })
}

/// A form, and whether it is the DPP form of a long encoding.
type Shape = (Form, bool);

const SUFFIXES: [(&str, &[Shape]); 5] = [
    ("_e64_dpp", &[(Form::Dpp, true)]),
    ("_e32", &[(Form::E32, false)]),
    ("_e64", &[(Form::E64, false)]),
    ("_sdwa", &[(Form::Sdwa, false)]),
    ("_dpp", DPP_SHAPES),
];
const DPP_SHAPES: &[Shape] = &[(Form::Dpp, false), (Form::Dpp, true)];

/// Reads one instruction, in any letter case and without a comment or a label. The result is legal.
pub fn parse(text: &str, target: &Target) -> Result<MachineInst> {
    let text = text.to_ascii_lowercase();
    let mut cursor = Cursor::new(&text);
    let mut inst = Statement::read(&mut cursor, target)?.assemble(target)?;
    if cursor.eat("::") {
        inst.partner = Some(Box::new(Statement::read(&mut cursor, target)?.assemble(target)?));
        inst.check(target).or_else(|why| fault(0, why))?;
    }
    if cursor.is_done() { Ok(inst) } else { cursor.expected("the end of the instruction") }
}

/// Reads a register's name, such as `v[2:3]` or `vcc`.
pub fn parse_register(text: &str) -> Option<PhysReg> {
    let text = text.to_ascii_lowercase();
    let mut cursor = Cursor::new(&text);
    operands::register(&mut cursor).ok()?.filter(|_| cursor.is_done())
}

struct Statement {
    at: usize,
    op: Op,
    /// What its mnemonic says of its form.
    shapes: Option<&'static [Shape]>,
    is_dual: bool,
    operands: Vec<Written>,
    /// The parts of an image's address after the first, if it is written as a list.
    further: Vec<Written>,
    stated: Stated,
}

impl Statement {
    fn read(cursor: &mut Cursor, target: &Target) -> Result<Self> {
        let at = cursor.at();
        let Some(word) = cursor.word() else { return cursor.expected("an instruction") };
        let suffix = SUFFIXES.iter().find(|suffix| word.ends_with(suffix.0));
        let stem = &word[..word.len() - suffix.map_or(0, |suffix| suffix.0.len())];
        let alone = stem.strip_prefix("v_dual_").map(|rest| format!("v_{rest}"));
        let op = find(alone.as_deref().unwrap_or(stem), target).or_else(|why| fault(at, why))?;
        let (shapes, is_dual) = (suffix.map(|suffix| suffix.1), alone.is_some());
        let mut statement = Self {
            at,
            op,
            shapes,
            is_dual,
            operands: Vec::new(),
            further: Vec::new(),
            stated: Stated::default(),
        };
        while !cursor.is_done() && !cursor.starts_with("::") {
            if op.encoding() == super::Encoding::Mimg
                && statement.further.is_empty()
                && cursor.eat("[")
            {
                statement.operands.push(Written::read(cursor, op, target)?);
                while cursor.eat(",") {
                    statement.further.push(Written::read(cursor, op, target)?);
                }
                cursor.expect("]")?;
            } else if !statement.stated.read(cursor, op, target)? {
                statement.operands.push(Written::read(cursor, op, target)?);
            }
            cursor.eat(",");
        }
        if statement.stated.to_lds {
            let own = Op::from_name(&format!("{}_LDS", op.name())).filter(|it| it.says_lds(target));
            statement.op = own.map_or_else(|| fault(at, super::Illegal::Modifier), Ok)?;
        }
        Ok(statement)
    }

    fn assemble(&self, target: &Target) -> Result<MachineInst> {
        let only = [(short_form(self.op).form(), false)];
        let shapes: &[Shape] = match self.shapes {
            _ if self.is_dual => &only,
            // Where there is only one encoding, it is the default form whatever its length.
            Some([(Form::E32, _)]) if self.op.has(Flags::E32_ONLY) => &only,
            Some([(Form::E64, _)]) | None if self.stated.is_dpp() => DPP_SHAPES,
            Some(shapes) => shapes,
            None if self.stated.is_sdwa() || self.operands.iter().any(|it| it.sext) => {
                &[(Form::Sdwa, false)]
            }
            None => &[(Form::E32, false), (Form::E64, false)],
        };
        let mut outcome = fault(self.at, "it has no form");
        for &shape in shapes {
            outcome = outcome.or_else(|_| self.in_shape(shape, target));
        }
        outcome
    }

    fn in_shape(&self, shape: Shape, target: &Target) -> Result<MachineInst> {
        let op = self.op;
        let modifiers = self.stated.in_shape(op, shape).or_else(|why| fault(self.at, why))?;
        let mut inst = MachineInst::new(op, modifiers, &[], &[]);
        let has_defs = self.stated.returns || !op.defs().iter().any(|ty| ty.optional);
        inst.defs.extend(op.defs().iter().filter(|_| has_defs).map(|_| target.exec().into()));
        inst.sources.extend(op.sources().iter().map(|ty| match ty.kind {
            Kind::Mask => target.vcc().into(),
            _ if ty.optional => Operand::Off,
            _ => Operand::Imm(0),
        }));
        let mut defs: Vec<usize> = (0..inst.written_defs(target)).collect();
        let mut sources: Vec<usize> = inst.written_sources().collect();
        if self.operands.len() < defs.len() + sources.len() {
            // VCC may go unsaid, and so may a last operand that is zero.
            defs.iter().for_each(|&index| inst.defs[index] = target.vcc().into());
            defs.retain(|&index| !op.defs()[index].is_mask());
            sources.retain(|&index| !op.sources()[index].is_mask());
            let is_optional = op == Op::S_ENDPGM || op.encoding() == super::Encoding::Smem;
            sources.pop_if(|_| is_optional);
        }
        if self.operands.len() != defs.len() + sources.len() {
            return fault(self.at, super::Illegal::OperandCount);
        }
        let (written_defs, written_sources) = self.operands.split_at(defs.len());
        for (&index, written) in defs.iter().zip(written_defs) {
            written.place_def(&mut inst, index)?;
        }
        for (&index, written) in sources.iter().zip(written_sources) {
            written.place_source(&mut inst, index)?;
        }
        let mut places = op.image_address_sources().skip(1);
        for written in &self.further {
            let index =
                places.next().map_or_else(|| fault(self.at, super::Illegal::OperandCount), Ok)?;
            written.place_source(&mut inst, index)?;
        }
        if let Some(last) = inst.sources.last_mut().filter(|_| op.has(Flags::TYPED)) {
            *last = Operand::Imm(
                self.stated.format.unwrap_or(super::formats::Format::DEFAULT_CODE).into(),
            );
        }
        if let Some(last) = inst.sources.last_mut().filter(|_| op.has(Flags::TRUTH_TABLE)) {
            *last = Operand::Imm(self.stated.format.unwrap_or(0).into());
        }
        inst.tie_sources();
        inst.check(target).or_else(|why| fault(self.at, why))?;
        Ok(inst)
    }
}

impl MachineInst {
    /// Fills in the sources that text leaves out because they are the defs.
    fn tie_sources(&mut self) {
        if self.op.takes_old_value(self.modifiers) {
            self.sources.push(Operand::Off);
        }
        for (index, &def) in self.defs.iter().enumerate() {
            if let Some(source) = self.op.source_tied_to(index, self.modifiers) {
                self.sources[source] = def;
            }
        }
        if self.op.ties_last() && !self.op.has(Flags::EIGHT_BIT) {
            // An accumulator is read from the half that is written, and has no bit of its own.
            let own = self.modifiers.op_sel() & !(1 << (self.op.sources().len() - 1));
            let is_packed = self.op.encoding() == super::Encoding::Vop3p;
            if self.op.sources().len() == 3 && !is_packed {
                self.modifiers = self.modifiers.with_op_sel(own);
            }
        }
    }
}

/// The instruction that the target calls so, or that an earlier generation did.
fn find(name: &str, target: &Target) -> std::result::Result<Op, String> {
    let own = |op: &Op| op.mnemonic(target).eq_ignore_ascii_case(name) && op.exists(target);
    let known =
        Op::all().find(own).or_else(|| Op::all().find(|op| op.name().eq_ignore_ascii_case(name)));
    match known {
        Some(op) if op.exists(target) => Ok(op),
        Some(_) => Err(format!("{} does not have {name}", target.name())),
        None => Err(format!("{name} is not a known instruction")),
    }
}

impl Modifiers {
    fn selecting_high(self, bit: usize, high: bool) -> Self {
        self.with_op_sel(self.op_sel() | u8::from(high) << bit)
    }
}

#[cfg(test)]
mod tests;

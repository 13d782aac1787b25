//! Reads a call of inline assembly as machine instructions.
//!
//! Each operand is lent physical registers that the text does not name, and the text is assembled
//! with those. None of them is real: they only join what writes a value to what reads it.

mod template;

use template::Filled;
pub(crate) use template::Template;
use wavelift_amdgpu::isa::{self, Flags, MachineInst, Op, register_name};
use wavelift_amdgpu::{Constraint, Place, Target};
use wavelift_mir::{Error, Function, Inst, Operand, PhysReg, PhysSet, Reg, SourceLoc};

/// What stands in the text for an operand.
#[derive(Clone, Copy)]
enum Argument {
    Reg(PhysReg),
    Number(i64),
}

pub(crate) struct Statement {
    pub inst: MachineInst,
    /// With its operands filled in.
    pub text: String,
    /// Of a branch, the number of the statement that it goes to. That may be one past the last.
    pub target: Option<usize>,
    written: String,
    at: usize,
}

pub(crate) struct Assembly {
    pub statements: Vec<Statement>,
    /// The values that are in registers, each with its place.
    pub outputs: Vec<(Reg, PhysReg)>,
    pub inputs: Vec<(Reg, PhysReg)>,
    /// Every register that is named or lent.
    pub taken: PhysSet,
    loc: SourceLoc,
}

/// The text and the constraints of a call.
pub(crate) fn texts(function: &Function, inst: Inst) -> Option<[&str; 2]> {
    let [Operand::Text(text), Operand::Text(constraints), ..] = *function.sources(inst) else {
        return None;
    };
    Some([text, constraints].map(|name| function.name(name)))
}

fn pointing(mut error: Error, at: usize) -> Error {
    error.in_assembly = Some(at as u32);
    error
}

/// Whether the register is only a place to keep a value.
pub(crate) fn is_renamed(reg: PhysReg) -> bool {
    reg.is_sgpr() || !reg.is_scalar() || reg.overlaps(PhysReg::VCC) || reg == PhysReg::M0
}

impl Assembly {
    /// No operand is lent a register that is `taken`.
    pub fn read(
        function: &Function,
        inst: Inst,
        target: &Target,
        taken: PhysSet,
        constant: impl Fn(Reg) -> Option<i64>,
    ) -> Result<Self, Error> {
        let loc = function[inst].loc;
        let Some([text, constraints]) = texts(function, inst) else {
            return Err(Error::new(loc, "inline assembly needs its text and its constraints"));
        };
        let template = Template::new(text);
        let constraints: Vec<Constraint> = Constraint::list(constraints)
            .collect::<Result<_, _>>()
            .map_err(|it| Error::unsupported(loc, format_args!("the constraint `{it}`")))?;
        let outputs = function.defs(inst).len();
        let values: Vec<Reg> = function.def_regs(inst).chain(function.source_regs(inst)).collect();
        if !constraints.iter().map(|it| it.is_output).eq((0..values.len()).map(|at| at < outputs)) {
            return Err(Error::new(loc, "the constraints do not match the operands"));
        }
        let (statements, inputs) = Default::default();
        let mut assembly = Self { statements, outputs: Vec::new(), inputs, taken, loc };
        assembly.taken.union_with(&template.named_registers());
        let operands = constraints.iter().zip(&values).map(|(&it, &value)| {
            (
                it,
                function.ty(value).dwords() as u8,
                it.takes_constant.then(|| constant(value)).flatten(),
            )
        });
        let arguments = assembly.lend_registers(&operands.collect::<Vec<_>>(), target)?;
        for (index, (&value, argument)) in values.iter().zip(&arguments).enumerate() {
            if let &Argument::Reg(place) = argument {
                if index < outputs { &mut assembly.outputs } else { &mut assembly.inputs }
                    .push((value, place));
            }
        }
        assembly.assemble(&template, &arguments, target)?;
        Ok(assembly)
    }

    /// Each operand comes with its dwords, and its value if that is to stand in the text.
    fn lend_registers(
        &mut self,
        operands: &[(Constraint, u8, Option<i64>)],
        target: &Target,
    ) -> Result<Vec<Argument>, Error> {
        for &(constraint, dwords, _) in operands {
            if let Some(Place::Named(reg)) = constraint.place {
                widened(reg, dwords).inspect(|&reg| self.taken.insert(reg));
            }
        }
        let (mut arguments, loc) = (Vec::new(), self.loc);
        for (index, &(constraint, dwords, constant)) in operands.iter().enumerate() {
            let fault =
                |why: &str| Error::new(loc, format!("operand {index} of the assembly {why}"));
            let pairs = dwords.min(2);
            let reg = match (constant, constraint.place) {
                (Some(number), _) => {
                    arguments.push(Argument::Number(number));
                    continue;
                }
                (None, None) => return Err(fault("must be a constant")),
                (_, Some(Place::Sgprs)) => self.lend_sgprs(dwords, target),
                (_, Some(Place::Vgprs)) => {
                    self.lend(PhysReg::vgpr, target.addressable_vgprs(), dwords, pairs)
                }
                (_, Some(Place::Agprs)) => {
                    self.lend(PhysReg::agpr, target.addressable_agprs(), dwords, pairs)
                }
                (_, Some(Place::Named(reg))) => widened(reg, dwords),
                (_, Some(Place::Tied(output))) => match arguments.get(output) {
                    Some(&Argument::Reg(reg)) if operands[output].0.is_output => {
                        Some(reg).filter(|reg| reg.dwords() == dwords)
                    }
                    _ => return Err(fault("is tied to no output")),
                },
            };
            arguments.push(Argument::Reg(reg.ok_or_else(|| fault("does not fit its registers"))?));
        }
        Ok(arguments)
    }

    pub fn lend_sgprs(&mut self, dwords: u8, target: &Target) -> Option<PhysReg> {
        self.lend(
            PhysReg::sgpr,
            target.addressable_sgprs(),
            dwords,
            dwords.next_power_of_two().min(4),
        )
    }

    /// Takes the first run of a file of `count` that is free.
    fn lend(
        &mut self,
        file: fn(u16, u8) -> PhysReg,
        count: u32,
        dwords: u8,
        align: u8,
    ) -> Option<PhysReg> {
        let firsts = (0..=count.saturating_sub(dwords.into())).step_by(align.into());
        let mut choices = firsts.map(|first| file(first as u16, dwords));
        choices.find(|&reg| !self.taken.overlaps(reg)).inspect(|&reg| self.taken.insert(reg))
    }

    fn assemble(
        &mut self,
        template: &Template,
        arguments: &[Argument],
        target: &Target,
    ) -> Result<(), Error> {
        let (mut labels, mut branches, loc) = (Vec::new(), Vec::new(), self.loc);
        for line in template.lines() {
            labels.extend(line.labels.iter().map(|&label| (label, self.statements.len())));
            let (written, start) = (line.text, line.at);
            let fault = |(at, why): (usize, String)| {
                pointing(Error::new(loc, format!("in the assembly `{written}`: {why}")), start + at)
            };
            if written.is_empty() {
                continue;
            } else if written.starts_with('.') {
                let feature = format!("a directive in inline assembly, such as `{written}`,");
                return Err(pointing(Error::unsupported(loc, feature), start));
            }
            let (mnemonic, label) = written.split_once([' ', '\t']).unwrap_or((written, ""));
            let lower = mnemonic.to_ascii_lowercase();
            let filled = if lower == "s_branch" || lower.starts_with("s_cbranch_") {
                branches.push((self.statements.len(), label.trim()));
                Filled::new(&format!("{mnemonic} 0"), &[])
            } else {
                Filled::new(written, arguments)
            };
            let filled = filled.map_err(fault)?;
            let inst = isa::parse(&filled.text, target)
                .map_err(|it| fault((filled.origin(it.at), it.message)))?;
            self.statements.push(Statement {
                inst,
                text: filled.text,
                target: None,
                written: written.into(),
                at: start,
            });
            let last = self.statements.len() - 1;
            self.statements[last]
                .inst
                .halves()
                .try_for_each(check)
                .map_err(|why| self.refusal(last, &why))?;
        }
        for (index, name) in branches {
            let named = |name: &str, keep: &dyn Fn(usize) -> bool| -> Vec<usize> {
                labels.iter().filter(|it| it.0 == name && keep(it.1)).map(|it| it.1).collect()
            };
            let numeric = |suffix| name.strip_suffix(suffix).filter(|it| it.parse::<u32>().is_ok());
            let found = match (numeric('b'), numeric('f')) {
                (Some(number), _) => named(number, &|at| at <= index).last().copied(),
                (_, Some(number)) => named(number, &|at| at > index).first().copied(),
                _ => named(name, &|_| true).first().copied(),
            };
            self.statements[index].target =
                Some(found.ok_or_else(|| self.refusal(index, "branches to no label of its own"))?);
        }
        Ok(())
    }

    /// `why` comes after "assembly that".
    pub fn refusal(&self, statement: usize, why: &str) -> Error {
        let Statement { written, at, .. } = &self.statements[statement];
        let mut error = Error::unsupported(self.loc, format_args!("assembly that {why}"));
        error.message += &format!(", as in `{written}`");
        pointing(error, *at)
    }
}

/// The registers of a value that a constraint names, by all of them or by the first.
pub(crate) fn widened(named: PhysReg, dwords: u8) -> Option<PhysReg> {
    let end = u32::from(named.index()) + u32::from(dwords);
    let has_room = if named.is_sgpr() { end <= 106 } else { !named.is_scalar() && end <= 256 };
    (dwords <= named.dwords() || named.dwords() == 1 && has_room)
        .then(|| PhysReg::from_unit(named.unit(), dwords))
}

/// Refuses what means something only with real registers, or at a real place in the code.
fn check(inst: &MachineInst) -> Result<(), String> {
    let op = inst.op;
    let is_special = |reg: &PhysReg| !is_renamed(*reg) && *reg != PhysReg::NULL;
    let has_label =
        op.sources().iter().any(|ty| ty.kind == isa::Kind::Label) && !op.has(Flags::CALL);
    Err(match inst.defs.iter().filter_map(|def| def.reg()).find(is_special) {
        _ if op.has(Flags::WRITES_EXEC) => "writes exec".into(),
        Some(reg) => format!("writes {}", register_name(reg)),
        None if op.has(Flags::BRANCH | Flags::CALL) && !has_label || op == Op::S_CODE_END => {
            "jumps to an address".into()
        }
        None if op.name().contains("MOVREL") || op.name().contains("GPR_IDX") => {
            "indexes registers".into()
        }
        None if op.writes_all_lanes() && !op.has(Flags::MFMA) => "writes another lane".into(),
        None if op.encoding() == isa::Encoding::Scratch => "addresses scratch".into(),
        None => return Ok(()),
    })
}

//! Inline assembly, whose instructions become ordinary ones.
//!
//! Each operand is lent physical registers that the text does not name, and the text is assembled
//! with those. The instructions are then followed in order with a table of what each register holds,
//! and every result gets a new virtual register. So no register of the text is real, not even one that
//! it names: the allocator, the waits and the hazards treat the code as any other.
//!
//! ```text
//! asm "v_add_u32 v9, $1, $1 \n v_xor_b32 $0, v9, $1", "=v,v,~{v9}"
//!     is assembled as    v_add_u32 v9, v4, v4       v_xor_b32 v0, v9, v4
//!     and selected as    %5 = V_ADD_U32 %1, %1      %6 = V_XOR_B32 %5, %1
//! ```

mod rename;
mod template;

use super::Selector;
use super::value::{Dword, Value};
use rename::Renamer;
use smallvec::SmallVec;
use template::Template;
use wavelift_amdgpu::isa::{self, MachineInst};
use wavelift_amdgpu::{Constraint, Place};
use wavelift_mir::{Error, Operand, PhysReg, PhysSet, Reg, SourceLoc};

/// What stands in the text for an operand.
#[derive(Clone, Copy)]
enum Argument {
    Reg(PhysReg),
    Number(i64),
}

type Dwords = SmallVec<[Dword; 8]>;

impl Selector<'_> {
    pub(super) fn inline_assembly(&mut self) -> Result<(), Error> {
        let (function, loc) = (self.function(), self.out.loc);
        let [Operand::Text(text), Operand::Text(constraints), ..] = *function.sources(self.inst)
        else {
            return Err(Error::new(loc, "inline assembly needs its text and its constraints"));
        };
        let template = Template::new(function.name(text));
        let constraints: Vec<Constraint> = Constraint::list(function.name(constraints))
            .collect::<Result<_, _>>()
            .map_err(|it| Error::unsupported(loc, format_args!("the constraint `{it}`")))?;
        let outputs = function.defs(self.inst).len();
        let values: Vec<Reg> =
            function.def_regs(self.inst).chain(function.source_regs(self.inst)).collect();
        if !constraints.iter().map(|it| it.is_output).eq((0..values.len()).map(|at| at < outputs)) {
            return Err(Error::new(loc, "the constraints do not match the operands"));
        }
        let arguments = self.lend_registers(&template, &constraints, &values)?;
        let statements = template.statements(&arguments).map_err(|why| Error::new(loc, why))?;
        let target = self.out.target;
        let assemble = |(written, filled): &(&str, String)| {
            let fault = |why| Error::new(loc, format!("in the assembly `{written}`: {why}"));
            let mnemonic = filled.to_ascii_lowercase();
            if mnemonic.starts_with("s_branch") || mnemonic.starts_with("s_cbranch") {
                return Err(refusal(loc, "branches", written));
            }
            isa::parse(filled, target).map_err(fault)
        };
        let insts: Vec<MachineInst> = statements.iter().map(assemble).collect::<Result<_, _>>()?;

        let places =
            values.iter().zip(&arguments).filter_map(|(&value, argument)| match argument {
                Argument::Reg(place) => Some((value, *place)),
                Argument::Number(_) => None,
            });
        let places: Vec<(Reg, PhysReg)> = places.collect();
        let (results, inputs) = places.split_at(outputs);
        let inputs: Vec<_> =
            inputs.iter().map(|&(it, place)| (place, self.all_dwords(it))).collect();
        let mut renamer = Renamer::new(&mut self.out, results.iter().map(|it| it.1));
        inputs.iter().for_each(|(place, dwords)| renamer.receive(*place, dwords));
        for (index, (written, _)) in statements.iter().enumerate() {
            let refuse = |why: String| refusal(loc, &why, written);
            renamer.follow(&insts[index], &insts[index + 1..]).map_err(refuse)?;
        }
        let results: Result<Vec<_>, _> = results
            .iter()
            .map(|&(it, place)| renamer.read(place).map(|dwords| (it, dwords)))
            .collect();
        let results =
            results.map_err(|why| Error::unsupported(loc, format_args!("assembly that {why}")))?;
        results.iter().for_each(|(result, dwords)| self.define(*result, dwords));
        Ok(())
    }

    fn all_dwords(&self, reg: Reg) -> Dwords {
        (0..self.function().ty(reg).dwords()).map(|index| self.dword(reg, index)).collect()
    }

    fn lend_registers(
        &self,
        template: &Template,
        constraints: &[Constraint],
        values: &[Reg],
    ) -> Result<Vec<Argument>, Error> {
        let mut taken = template.named_registers();
        let size = |value: Reg| self.function().ty(value).dwords() as u8;
        for (constraint, &value) in constraints.iter().zip(values) {
            if let Some(Place::Named(reg)) = constraint.place {
                widened(reg, size(value)).inspect(|&reg| taken.insert(reg));
            }
        }
        let mut arguments = Vec::new();
        for (index, (constraint, &value)) in constraints.iter().zip(values).enumerate() {
            let fault = |why: &str| {
                Error::new(self.out.loc, format!("operand {index} of the assembly {why}"))
            };
            let dwords = size(value);
            let constant = (constraint.takes_constant && dwords <= 2)
                .then(|| self.all_dwords(value).into_iter().collect::<Value>().constant());
            let mut lend = |file: fn(u16, u8) -> PhysReg, count: u32, align: u8| {
                lend(
                    &mut taken,
                    (0..=count.saturating_sub(dwords.into()))
                        .step_by(align.into())
                        .map(|first| file(first as u16, dwords)),
                )
            };
            let (target, pairs) = (self.out.target, dwords.min(2));
            let reg = match (constant.flatten(), constraint.place) {
                (Some(number), _) => {
                    arguments.push(Argument::Number(number));
                    continue;
                }
                (None, None) => return Err(fault("must be a constant")),
                (_, Some(Place::Sgprs)) => lend(
                    PhysReg::sgpr,
                    target.addressable_sgprs(),
                    dwords.next_power_of_two().min(4),
                ),
                (_, Some(Place::Vgprs)) => lend(PhysReg::vgpr, target.addressable_vgprs(), pairs),
                (_, Some(Place::Agprs)) => lend(PhysReg::agpr, target.addressable_agprs(), pairs),
                (_, Some(Place::Named(reg))) => widened(reg, dwords),
                (_, Some(Place::Tied(output))) => match arguments.get(output) {
                    Some(&Argument::Reg(reg)) if constraints[output].is_output => {
                        Some(reg).filter(|reg| reg.dwords() == dwords)
                    }
                    _ => return Err(fault("is tied to no output")),
                },
            };
            arguments.push(Argument::Reg(reg.ok_or_else(|| fault("does not fit its registers"))?));
        }
        Ok(arguments)
    }
}

fn refusal(loc: SourceLoc, why: &str, statement: &str) -> Error {
    let mut error = Error::unsupported(loc, format_args!("assembly that {why}"));
    error.message += &format!(", as in `{statement}`");
    error
}

/// Takes the first choice that is free.
fn lend(taken: &mut PhysSet, mut choices: impl Iterator<Item = PhysReg>) -> Option<PhysReg> {
    choices.find(|&reg| !taken.overlaps(reg)).inspect(|&reg| taken.insert(reg))
}

/// The registers of a value that a constraint names, by all of them or by the first.
fn widened(named: PhysReg, dwords: u8) -> Option<PhysReg> {
    let end = u32::from(named.index()) + u32::from(dwords);
    let has_room = if named.is_sgpr() { end <= 106 } else { !named.is_scalar() && end <= 256 };
    (dwords <= named.dwords() || named.dwords() == 1 && has_room)
        .then(|| PhysReg::from_unit(named.unit(), dwords))
}

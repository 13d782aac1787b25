//! The verifier: what holds of every function at every stage. The operands of target instructions,
//! and the rules of each stage, are checked by the crates that know them.

mod operands;

use crate::{Block, Cfg, Dominators, Error, Function, Inst, Opcode, Reg, RegDef, Stage, Symbols};
use cranelift_entity::SecondaryMap;

/// Checks blocks, operands and SSA form. An error has the place of the instruction at fault.
pub fn verify(function: &Function, symbols: &Symbols) -> Result<(), Error> {
    if function.is_declaration() {
        return Ok(());
    }
    let places = place_insts(function)?;
    for inst in function.all_insts() {
        let fault = |message| {
            Error::new(function[inst].loc, format!("{}: {message}", function.opcode(inst).name()))
        };
        operands::check(function, symbols, inst).map_err(fault)?;
    }
    check_blocks(function)?;
    check_ssa(function, places)
}

/// Checks only that definitions dominate their uses and that phis match their predecessors. It is
/// much quicker than [`verify`], for a function whose blocks and operands are right by construction.
pub fn verify_ssa(function: &Function) -> Result<(), Error> {
    check_ssa(function, place_insts(function)?)
}

fn check_ssa(function: &Function, places: Places) -> Result<(), Error> {
    let cfg = Cfg::new(function);
    let ssa = Ssa { function, dominators: Dominators::new(&cfg), cfg, places };
    ssa.cfg.reverse_postorder().iter().try_for_each(|&block| ssa.check_block(block))
}

type Places = SecondaryMap<Inst, Option<(Block, u32)>>;

fn fault(function: &Function, inst: Inst, message: impl Into<String>) -> Result<(), Error> {
    Err(Error::new(function[inst].loc, message))
}

fn place_insts(function: &Function) -> Result<Places, Error> {
    let mut places = Places::with_capacity(function.inst_count());
    for &block in &function.layout {
        for (index, &inst) in function.insts(block).iter().enumerate() {
            if places[inst].replace((block, index as u32)).is_some() {
                fault(
                    function,
                    inst,
                    format!("a {} is in the function twice", function.opcode(inst).name()),
                )?;
            }
        }
    }
    Ok(places)
}

fn check_blocks(function: &Function) -> Result<(), Error> {
    let mut listed = SecondaryMap::<Block, bool>::new();
    function.layout.iter().for_each(|&block| listed[block] = true);
    for &block in &function.layout {
        let insts = function.insts(block);
        let terminated = insts.last().is_some_and(|&last| function.opcode(last).is_terminator());
        if !terminated && function.stage != Stage::Allocated {
            return Err(Error::new(
                insts.last().map_or(function.loc, |&last| function[last].loc),
                "the block has no terminator",
            ));
        }
        for (index, &inst) in insts.iter().enumerate().skip(function.phis(block).len()) {
            match function.opcode(inst) {
                Opcode::Phi => fault(function, inst, "a phi follows another kind of instruction")?,
                opcode if opcode.is_terminator() && index + 1 < insts.len() => {
                    fault(function, inst, "instructions follow a terminator")?
                }
                _ => {}
            }
        }
        for target in function.branch_targets(block) {
            if !listed[target] {
                fault(function, function.terminator(block), "the branch leads to a deleted block")?;
            } else if target == function.entry() {
                fault(
                    function,
                    function.terminator(block),
                    "a branch cannot lead to the entry block",
                )?;
            }
        }
    }
    match function.layout.last() {
        Some(&last) if function.falls_through(last) => {
            Err(Error::new(function.loc, "the last block falls through"))
        }
        _ => Ok(()),
    }
}

struct Ssa<'f> {
    function: &'f Function,
    cfg: Cfg,
    dominators: Dominators,
    places: Places,
}

impl Ssa<'_> {
    fn check_block(&self, block: Block) -> Result<(), Error> {
        let function = self.function;
        for (index, &inst) in function.insts(block).iter().enumerate() {
            if let Some(reg) =
                function.def_regs(inst).find(|&reg| function.def(reg) != RegDef::Inst(inst))
            {
                fault(function, inst, format!("{} is defined more than once", self.describe(reg)))?;
            }
            if function.opcode(inst) == Opcode::Phi {
                self.check_phi(block, inst)?;
            } else {
                function
                    .source_regs(inst)
                    .try_for_each(|reg| self.check_use(inst, reg, block, index as u32))?;
            }
        }
        Ok(())
    }

    fn check_phi(&self, block: Block, phi: Inst) -> Result<(), Error> {
        let function = self.function;
        let named = function.sources(phi).iter().filter_map(|operand| operand.block());
        let mut from: Vec<Block> = named.filter(|&from| self.cfg.is_reachable(from)).collect();
        from.sort_by_key(|&from| self.cfg.position(from));
        if from != self.cfg.predecessors(block) || from.is_empty() {
            fault(
                function,
                phi,
                "a phi needs exactly one value for each predecessor of its block",
            )?;
        }
        let mut inputs = function.phi_inputs(phi).filter(|&(_, from)| self.cfg.is_reachable(from));
        inputs.try_for_each(|(reg, from)| self.check_use(phi, reg, from, u32::MAX))
    }

    fn check_use(&self, user: Inst, reg: Reg, block: Block, index: u32) -> Result<(), Error> {
        let problem = match self.function.def(reg) {
            RegDef::Param | RegDef::Const(_) | RegDef::Undef => return Ok(()),
            RegDef::None => "is never defined",
            RegDef::Alias(_) => "has been replaced",
            RegDef::Inst(def) => match self.places[def] {
                None => "is defined by a deleted instruction",
                Some(_) if !self.function.def_regs(def).any(|own| own == reg) => {
                    "is no longer defined by its instruction"
                }
                Some((home, position)) if home == block && position < index => return Ok(()),
                Some((home, _))
                    if home != block
                        && self.cfg.is_reachable(home)
                        && self.dominators.dominates(home, block) =>
                {
                    return Ok(());
                }
                Some(_) => "is not defined on every path to this use",
            },
        };
        fault(self.function, user, format!("{} {problem}", self.describe(reg)))
    }

    fn describe(&self, reg: Reg) -> String {
        match self.function.reg_name(reg) {
            Some(name) => format!("%{name}"),
            None => format!("a value of type {}", self.function.ty(reg)),
        }
    }
}

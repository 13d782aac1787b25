//! Checks a function's target instructions, before or after allocation.

use smallvec::SmallVec;
use wavelift_mir::{self as mir, Bank, Error, Function, Inst, Opcode, PhysReg, Reg, Stage};

use super::physical;
use crate::Target;
use crate::isa::{Flags, Illegal, Kind, MachineInst, Op, Operand, OperandType};

/// Every target instruction must be legal, given some assignment of its virtual registers; and an
/// allocated function must be made of them, with branches only at the ends of its blocks.
pub fn verify(function: &Function, target: &Target) -> Result<(), Error> {
    for inst in function.all_insts() {
        let fault = |message: String| Error::new(function[inst].loc, message);
        match (function.opcode(inst), Op::of(function.opcode(inst))) {
            (_, Some(op)) => {
                let lowered = StandIns::new(function, target).lower(inst, op);
                let lowered = lowered.ok_or_else(|| {
                    fault(format!("{op} has an operand that no instruction takes"))
                })?;
                let legal =
                    lowered.check(target).and_then(|()| mask_sources_are_masks(function, inst, op));
                legal.map_err(|why| {
                    fault(format!("`{}` is illegal: {why}", lowered.text(target)))
                })?;
            }
            (Opcode::Target(index), None) => {
                return Err(fault(format!("there is no opcode {index}")));
            }
            (opcode, None)
                if function.stage == Stage::Allocated && !function.awaits_last_passes(inst) =>
            {
                return Err(fault(format!("{} is left after allocation", opcode.name())));
            }
            _ => {}
        }
    }
    if function.stage == Stage::Allocated { verify_branches(function) } else { Ok(()) }
}

/// A uniform `s1` holds 0 or 1, and would be read as lane 0 alone.
fn mask_sources_are_masks(function: &Function, inst: Inst, op: Op) -> Result<(), Illegal> {
    let is_flag = |reg: Reg| function.bank(reg) == Bank::Sgpr && function.ty(reg).bits() == 1;
    let mut sources = function.sources(inst).iter().zip(op.sources());
    let wrong = sources.position(|(source, ty)| ty.is_mask() && source.reg().is_some_and(is_flag));
    wrong.map_or(Ok(()), |index| Err(Illegal::Source(index)))
}

fn verify_branches(function: &Function) -> Result<(), Error> {
    let has = |inst: Inst, flags| Op::of(function.opcode(inst)).is_some_and(|op| op.has(flags));
    for &block in &function.layout {
        let insts = function.insts(block);
        for (index, &inst) in insts.iter().enumerate() {
            let in_place = match insts[index + 1..] {
                [] => true,
                [last] => !has(inst, Flags::BRANCH) || has(last, Flags::BRANCH),
                _ => !has(inst, Flags::BRANCH),
            };
            if !in_place {
                return Err(Error::new(
                    function[inst].loc,
                    "a branch is not at the end of its block",
                ));
            }
        }
        let stops = insts.last().is_some_and(|&last| has(last, Flags::NO_FALLTHROUGH));
        let branches = insts.last().is_some_and(|&last| has(last, Flags::BRANCH));
        let runs_off = Some(&block) == function.layout.last() && function.falls_through(block);
        if runs_off || (stops || branches) && stops == function.falls_through(block) {
            return Err(Error::new(
                function.loc,
                "a block's successors are not those of its branches",
            ));
        }
    }
    Ok(())
}

/// Gives each virtual register of one instruction a well-aligned place of its own.
struct StandIns<'a> {
    function: &'a Function,
    target: &'a Target,
    seen: SmallVec<[(Reg, u16); 6]>,
    /// The first free SGPR and VGPR.
    next: [u16; 2],
}

impl<'a> StandIns<'a> {
    fn new(function: &'a Function, target: &'a Target) -> Self {
        Self { function, target, seen: SmallVec::new(), next: [0; 2] }
    }

    fn lower(mut self, inst: Inst, op: Op) -> Option<MachineInst> {
        let function = self.function;
        if let Some(pair) = MachineInst::from_mir(function, inst).filter(|it| it.partner.is_some())
        {
            return Some(pair);
        }
        let defs = function.defs(inst).len();
        let mut lowered = MachineInst::lower(function, inst, |operand, position| {
            let ty = match position.checked_sub(defs) {
                None => op.defs().get(position),
                Some(source) => op.sources().get(source).or(op.defs().first()),
            };
            self.operand(operand, *ty?)
        })?;
        for (index, def) in lowered.defs.iter().enumerate() {
            if let (Some(tied), &Operand::Reg(def)) =
                (op.source_tied_to(index, lowered.modifiers), def)
                && function.sources(inst).get(tied).is_some_and(|source| source.reg().is_some())
                && let Some(Operand::Reg(source)) = lowered.sources.get_mut(tied)
                && (source.dwords(), source.is_vgpr()) == (def.dwords(), def.is_vgpr())
            {
                *source = def;
            }
        }
        // The allocator chooses the class of an accumulator.
        if op.has(Flags::MFMA) && function.stage == Stage::Selected {
            lowered.use_required_agprs(self.target);
        }
        Some(lowered)
    }

    fn operand(&mut self, operand: mir::Operand, ty: OperandType) -> Option<Operand> {
        let (reg, offset, dwords) = match operand {
            mir::Operand::Fixed(_, place) => return Some(place.into()),
            mir::Operand::Slot(_) if self.function.stage < Stage::Allocated => {
                // The address of a scratch instruction cannot be a constant.
                return Some(if ty.optional { Operand::Off } else { Operand::Imm(0) });
            }
            mir::Operand::Sub { reg, offset, dwords } => (reg, offset, dwords),
            mir::Operand::Reg(reg) if self.function.bank(reg) == Bank::Mask => {
                (reg, 0, self.target.mask_dwords())
            }
            mir::Operand::Reg(reg) => (reg, 0, u8::try_from(self.function.ty(reg).dwords()).ok()?),
            _ => return physical(operand),
        };
        let vector = match self.function.bank(reg) {
            Bank::None if self.function.is_undef(reg) => {
                matches!(ty.kind, Kind::Vector | Kind::Any)
            }
            Bank::None => return None,
            bank => bank == Bank::Vgpr,
        };
        // Each register stands behind the last one of its file, aligned as any tuple needs it.
        let whole = self.seen.iter().find(|it| it.0 == reg).map(|it| it.1).unwrap_or_else(|| {
            let size = self.function.ty(reg).dwords().max(2).next_multiple_of(4) as u16;
            let next = &mut self.next[usize::from(vector)];
            let first = std::mem::replace(next, *next + size);
            self.seen.push((reg, first));
            first
        });
        let place = if vector { PhysReg::vgpr } else { PhysReg::sgpr };
        Some(place(whole + u16::from(offset), dwords).into())
    }
}

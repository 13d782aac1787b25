//! The few constants that an index can be.

use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Function, Opcode, Reg, Type};

pub(super) type Values = SmallVec<[i64; 4]>;

/// The instructions that one query may look at. It also ends a walk round a recurrence.
const BUDGET: u32 = 24;

/// Every value of the index, read as signed, if it is made of constants, selects and phis.
pub(super) fn possible_values(function: &Function, index: Reg) -> Option<Values> {
    Walk { function, budget: BUDGET, phi: None }.values(index)
}

struct Walk<'f> {
    function: &'f Function,
    budget: u32,
    /// The innermost phi whose inputs are being looked at. To come back to it is to be in a recurrence.
    phi: Option<Reg>,
}

impl Walk<'_> {
    fn values(&mut self, reg: Reg) -> Option<Values> {
        let function = self.function;
        if let Some(value) = function.const_signed(reg) {
            return Some(smallvec![value]);
        }
        let ty = function.ty(reg);
        let inst = function.def_inst(reg).filter(|_| ty.is_scalar() && ty.bits() <= 64)?;
        self.budget = self.budget.checked_sub(1)?;
        let source = |index| function.source(inst, index);
        let mut values = match function.opcode(inst) {
            Opcode::ICmp | Opcode::FCmp => smallvec![0, -1],
            Opcode::Select => self.union([source(1), source(2)].into_iter())?,
            Opcode::Phi if self.phi == Some(reg) => return None,
            Opcode::Phi => {
                let outer = self.phi.replace(reg);
                let values = self.union(function.source_regs(inst))?;
                self.phi = outer;
                values
            }
            Opcode::Copy | Opcode::SExt | Opcode::Trunc | Opcode::ZExt => {
                let narrow = function.ty(source(0));
                let mut values =
                    if narrow == Type::S1 { smallvec![0, -1] } else { self.values(source(0))? };
                if function.opcode(inst) == Opcode::ZExt {
                    values.iter_mut().for_each(|value| *value &= narrow.mask() as i64);
                }
                values
            }
            Opcode::Add => self.pairs(source(0), source(1), i64::wrapping_add)?,
            Opcode::Sub => self.pairs(source(0), source(1), i64::wrapping_sub)?,
            Opcode::Mul => self.pairs(source(0), source(1), i64::wrapping_mul)?,
            Opcode::Or => self.pairs(source(0), source(1), |a, b| a | b)?,
            Opcode::And => self.pairs(source(0), source(1), |a, b| a & b)?,
            Opcode::Shl if function.const_bits(source(1))? < u64::from(ty.bits()) => {
                self.pairs(source(0), source(1), |a, b| a.wrapping_shl(b as u32))?
            }
            _ => return None,
        };
        values.iter_mut().for_each(|value| *value = ty.sign_extend(*value as u64));
        values.sort_unstable();
        values.dedup();
        (values.len() <= super::flow::MAX_POINTEES).then_some(values)
    }

    fn union(&mut self, regs: impl Iterator<Item = Reg>) -> Option<Values> {
        let mut all = Values::new();
        for reg in regs {
            all.extend(self.values(reg)?);
        }
        Some(all)
    }

    fn pairs(&mut self, a: Reg, b: Reg, combine: fn(i64, i64) -> i64) -> Option<Values> {
        let (a, b) = (self.values(a)?, self.values(b)?);
        Some(a.iter().flat_map(|&a| b.iter().map(move |&b| combine(a, b))).collect())
    }
}

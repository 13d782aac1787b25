//! The text of `print<predicates>`.

use super::{Bound, Origin, Predicates};
use std::fmt;
use wavelift_mir::{Block, Function, Reg};

impl Predicates {
    /// One line for each fact, under the source's names.
    pub fn display<'a>(&'a self, function: &'a Function) -> impl fmt::Display + 'a {
        let reg = |reg: Reg| function.reg_name(reg).map_or(reg.to_string(), |n| format!("%{n}"));
        let block = |b: Block| function.block_name(b).map_or(b.to_string(), |n| format!("%{n}"));
        fmt::from_fn(move |out| {
            let mut feeds_operand = vec![false; self.facts.len()];
            for fact in self.operands.iter().filter_map(|fact| fact.expand()) {
                feeds_operand[fact.as_u32() as usize] = true;
            }
            for (&(constraint, origin), used) in self.facts.values().zip(feeds_operand) {
                match origin {
                    Origin::Edge(from, to) => write!(out, "{} -> {}: ", block(from), block(to))?,
                    Origin::PhiEdge(..) if !used => continue,
                    Origin::PhiEdge(from, to) => {
                        write!(out, "{} -> phis of {}: ", block(from), block(to))?
                    }
                    Origin::Assume(home) => write!(out, "assumed in {}: ", block(home))?,
                }
                write!(out, "{} {} ", reg(constraint.value), constraint.predicate.name())?;
                let ty = function.ty(constraint.value);
                match constraint.bound {
                    Bound::Value(other, _) => writeln!(out, "{}", reg(other))?,
                    Bound::Constant(bits) if ty.bits() == 1 => writeln!(out, "{}", bits == 1)?,
                    Bound::Constant(bits) if constraint.predicate.is_float() => {
                        writeln!(out, "{bits:#x}")?
                    }
                    Bound::Constant(bits) => writeln!(out, "{}", ty.sign_extend(bits))?,
                }
            }
            Ok(())
        })
    }
}

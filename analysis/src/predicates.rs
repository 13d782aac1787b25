//! Predicate info: what branches, switches and assumptions say about a value where it is used.
//!
//! A [`Fact`] is one comparison that holds in a region of the thread CFG. Each operand is linked to
//! the innermost fact about its register, and each fact to the next one out. The function is not
//! changed, so there are no copies for a later pass to remove.

mod collect;
mod print;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use wavelift_mir::{Block, Cfg, Dominators, Function, Inst, Predicate, Reg};

/// A comparison that is known to hold of a value. A fact is numbered after those that it refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fact(u32);
entity_impl!(Fact, "fact");

/// What a value is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Bits in the value's type.
    Constant(u64),
    /// A register, and the innermost fact about it where the comparison came to hold.
    Value(Reg, Option<Fact>),
}

/// `value predicate bound` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub value: Reg,
    pub predicate: Predicate,
    pub bound: Bound,
    /// The fact about the same value that held already.
    pub outer: Option<Fact>,
}

impl Constraint {
    /// The constant whose very bits the value has, so that it can stand for the value.
    ///
    /// A float that equals a zero may be the other zero, or a denormal that is flushed. A pointer
    /// that equals another may point into a different object, so only null counts.
    pub fn constant(&self, function: &Function) -> Option<u64> {
        let Bound::Constant(bits) = self.bound else { return None };
        let ty = function.ty(self.value);
        let exact = match self.predicate {
            Predicate::Eq => !ty.is_pointer() || bits == 0,
            Predicate::FOeq => match ty.bits() {
                16 => bits & 0x7c00 != 0,
                32 => bits & 0x7f80_0000 != 0,
                64 => bits >> 52 & 0x7ff != 0,
                _ => false,
            },
            _ => false,
        };
        exact.then_some(bits)
    }
}

/// Where a fact comes from.
#[derive(Clone, Copy, Debug)]
enum Origin {
    /// It holds wherever the edge dominates.
    Edge(Block, Block),
    /// It holds of the phi inputs on an edge that dominates nothing else.
    PhiEdge(Block, Block),
    Assume(Block),
}

const NO_FACTS: u32 = u32::MAX;

/// The facts of one generic function. They describe its operands as they were when it was analysed.
#[derive(Clone, Debug, Default)]
pub struct Predicates {
    facts: PrimaryMap<Fact, (Constraint, Origin)>,
    /// Where each instruction's sources start in `operands`, or `NO_FACTS`.
    first_operand: Vec<u32>,
    operands: Vec<PackedOption<Fact>>,
}

impl Predicates {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        collect::collect(function, cfg, dominators)
    }

    /// The comparison that a fact stands for, whether it comes from a branch, a switch or an
    /// assumption. A condition itself is compared with true or false.
    #[inline]
    pub fn constraint(&self, fact: Fact) -> &Constraint {
        &self.facts[fact].0
    }

    /// The innermost fact about a source of an instruction. For a phi, it holds on that input's edge.
    #[inline]
    pub fn fact_at(&self, inst: Inst, source: usize) -> Option<Fact> {
        let first = *self.first_operand.get(inst.index()).filter(|&&first| first != NO_FACTS)?;
        self.operands[first as usize + source].expand()
    }

    /// Whether any source of the instruction may have a fact.
    #[inline]
    pub fn has_facts(&self, inst: Inst) -> bool {
        self.first_operand.get(inst.index()).is_some_and(|&first| first != NO_FACTS)
    }

    /// The constraints on a source of an instruction, innermost first.
    pub fn constraints_at(&self, inst: Inst, source: usize) -> impl Iterator<Item = &Constraint> {
        let constraint = |fact: Option<Fact>| fact.map(|fact| self.constraint(fact));
        std::iter::successors(constraint(self.fact_at(inst, source)), move |inner| {
            constraint(inner.outer)
        })
    }

    pub fn facts(&self) -> impl ExactSizeIterator<Item = Fact> + use<> {
        self.facts.keys()
    }
}

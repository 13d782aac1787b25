//! The uses of each register.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use wavelift_mir::{Block, Function, Inst, Reg};

/// One source operand that names a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use(u32);
entity_impl!(Use);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct UseData {
    user: Inst,
    block: Block,
    /// The previous use of the same register.
    previous: PackedOption<Use>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Chain {
    last: PackedOption<Use>,
    count: u32,
}

/// The uses by the instructions of the layout. A register made since the analysis ran has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uses {
    chains: Vec<Chain>,
    uses: PrimaryMap<Use, UseData>,
}

impl Uses {
    pub fn new(function: &Function) -> Self {
        let mut chains = vec![Chain::default(); function.reg_count()];
        let mut uses = PrimaryMap::<Use, _>::with_capacity(2 * function.inst_count());
        for &block in &function.layout {
            for &user in function.insts(block) {
                for reg in function.source_regs(user) {
                    let chain = &mut chains[reg.index()];
                    chain.last = uses.push(UseData { user, block, previous: chain.last }).into();
                    chain.count += 1;
                }
            }
        }
        Self { chains, uses }
    }

    #[inline]
    pub fn count(&self, reg: Reg) -> u32 {
        self.chains.get(reg.index()).map_or(0, |chain| chain.count)
    }

    /// Backwards through the layout.
    #[inline]
    pub fn of(&self, reg: Reg) -> impl Iterator<Item = Use> + '_ {
        let last = self.chains.get(reg.index()).and_then(|chain| chain.last.expand());
        std::iter::successors(last, |&later| self.uses[later].previous.expand())
    }

    #[inline]
    pub fn user(&self, place: Use) -> Inst {
        self.uses[place].user
    }

    /// A phi's uses are in the phi's own block.
    #[inline]
    pub fn block(&self, place: Use) -> Block {
        self.uses[place].block
    }
}

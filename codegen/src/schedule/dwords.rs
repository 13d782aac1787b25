//! The dwords behind VGPR operands. Copies and sequences only rename them, so these are what takes
//! up registers.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use std::ops::Range;
use wavelift_analysis::Cycles;
use wavelift_mir::{Bank, Block, Function, Operand, Reg};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Dword(u32);
entity_impl!(Dword);

struct Life {
    home: Block,
    /// The last block of the layout that needs it, unless a phi does.
    last: Option<Block>,
}

pub(super) struct Dwords {
    lives: PrimaryMap<Dword, Life>,
    /// `None` for an undefined part of a tuple.
    members: Vec<Option<Dword>>,
    spans: SecondaryMap<Reg, Range<usize>>,
}

impl Dwords {
    pub fn new(function: &Function) -> Self {
        let spans = SecondaryMap::with_capacity(function.reg_count());
        let mut dwords = Self { lives: PrimaryMap::new(), members: Vec::new(), spans };
        for &block in &function.layout {
            for &inst in function.insts(block) {
                let renames = super::units::renames(function, inst);
                for reg in function.def_regs(inst).filter(|&reg| function.bank(reg) == Bank::Vgpr) {
                    let start = dwords.members.len();
                    let end = start + function.ty(reg).dwords() as usize;
                    if renames {
                        function
                            .sources(inst)
                            .iter()
                            .for_each(|&part| dwords.rename(function, part));
                        dwords.members.resize(end, None);
                    }
                    while dwords.members.len() < end {
                        let dword = dwords.lives.push(Life { home: block, last: Some(block) });
                        dwords.members.push(Some(dword));
                    }
                    dwords.spans[reg] = start..end;
                }
                if !renames {
                    dwords.note_uses(function.sources(inst), Some(block));
                }
            }
        }
        for &phi in function.layout.iter().flat_map(|&block| function.phis(block)) {
            dwords.note_uses(function.sources(phi), None);
        }
        dwords
    }

    fn rename(&mut self, function: &Function, part: Operand) {
        let span = self.span(part);
        if span.is_empty() {
            let count = part.reg().map_or(0, |undefined| function.ty(undefined).dwords());
            self.members.extend((0..count).map(|_| None));
        }
        self.members.extend_from_within(span);
    }

    fn note_uses(&mut self, operands: &[Operand], block: Option<Block>) {
        for &operand in operands {
            for &dword in self.members[self.span(operand)].iter().flatten() {
                self.lives[dword].last = block;
            }
        }
    }

    fn span(&self, operand: Operand) -> Range<usize> {
        let whole = operand.reg().map_or(0..0, |reg| self.spans[reg].clone());
        match operand {
            Operand::Sub { offset, dwords, .. } if !whole.is_empty() => {
                let start = whole.start + usize::from(offset);
                start..start + usize::from(dwords)
            }
            _ => whole,
        }
    }

    pub fn named_by(&self, operands: &[Operand]) -> impl Iterator<Item = Dword> {
        operands
            .iter()
            .flat_map(|&operand| self.members[self.span(operand)].iter().flatten().copied())
    }

    /// Whether its last use in `block` is sure to free its register.
    pub fn dies_in(&self, dword: Dword, block: Block, cycles: &Cycles) -> bool {
        let life = &self.lives[dword];
        life.last == Some(block)
            && cycles.innermost(block).is_none_or(|cycle| cycles.contains(cycle, life.home))
    }
}

//! Blocks, and edits to the edges between them.

use crate::{Block, Function, Inst, Intrinsic, Name, Opcode, Operand, Stage};
use cranelift_entity::packed_option::PackedOption;

#[derive(Clone, Debug, Default)]
pub(super) struct BlockData {
    pub(super) insts: Vec<Inst>,
    name: PackedOption<Name>,
    falls_through: bool,
}

impl Function {
    /// Creates an empty block. The caller puts it in the layout.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// The size for a table with an entry for each block.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The first block. No branch leads to it.
    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// A block's instructions: phis first and, before [`Stage::Allocated`], one terminator last.
    #[inline]
    pub fn insts(&self, block: Block) -> &[Inst] {
        &self.blocks[block].insts
    }

    #[inline]
    pub fn insts_mut(&mut self, block: Block) -> &mut Vec<Inst> {
        &mut self.blocks[block].insts
    }

    /// Every instruction, in layout order.
    pub fn all_insts(&self) -> impl DoubleEndedIterator<Item = Inst> + '_ {
        self.layout.iter().flat_map(|&block| self.insts(block).iter().copied())
    }

    /// The same as a list.
    pub fn list_insts(&self) -> Vec<Inst> {
        let mut insts = Vec::with_capacity(self.size());
        self.layout.iter().for_each(|&block| insts.extend_from_slice(self.insts(block)));
        insts
    }

    /// Those of them with an opcode. It takes no time if there has never been one, and for an
    /// opcode that [links](Opcode::links) it reads as few as [`Self::links`] does.
    #[inline]
    pub fn insts_with(&self, opcode: Opcode) -> impl Iterator<Item = Inst> + '_ {
        let blocks = if self.may_have(opcode) { &self.layout[..] } else { &[] };
        let insts = blocks.iter().flat_map(|&block| self.insts(block).iter().copied());
        let is_possible = move |inst| !opcode.links() || self.summary.links.contains(inst);
        insts.filter(move |&inst| is_possible(inst) && self.opcode(inst) == opcode)
    }

    pub fn has(&self, opcode: Opcode) -> bool {
        self.insts_with(opcode).next().is_some()
    }

    pub fn uses_intrinsic(&self, intrinsic: Intrinsic) -> bool {
        self.may_use(intrinsic)
            && self.all_insts().any(|inst| self.intrinsic(inst) == Some(intrinsic))
    }

    /// The instructions that `is_wanted`, in layout order.
    #[inline]
    pub fn select_insts(&self, mut is_wanted: impl FnMut(Inst) -> bool) -> Vec<Inst> {
        let mut found = Vec::new();
        for &block in &self.layout {
            for &inst in self.insts(block) {
                if is_wanted(inst) {
                    found.push(inst);
                }
            }
        }
        found
    }

    /// How many instructions the layout has.
    pub fn size(&self) -> usize {
        self.layout.iter().map(|&block| self.insts(block).len()).sum()
    }

    #[inline]
    pub fn phis(&self, block: Block) -> &[Inst] {
        let insts = self.insts(block);
        &insts[..insts.iter().take_while(|&&inst| self.opcode(inst) == Opcode::Phi).count()]
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        *self.insts(block).last().expect("a block ends with a terminator")
    }

    /// The blocks that a block's branches name, in operand order and with repeats.
    pub fn branch_targets(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let insts = self.insts(block);
        // An allocated block can end with a conditional branch and then an unconditional one.
        let branches = if self.stage == Stage::Allocated { 2 } else { 1 };
        let last = &insts[insts.len().saturating_sub(branches)..];
        last.iter().flat_map(|&inst| self.sources(inst)).filter_map(|operand| operand.block())
    }

    /// Whether an allocated block can run on into the next one of the layout.
    pub fn falls_through(&self, block: Block) -> bool {
        self.blocks[block].falls_through
    }

    pub fn set_falls_through(&mut self, block: Block, falls_through: bool) {
        self.blocks[block].falls_through = falls_through;
    }

    /// The source's name for the block, without the `%`.
    pub fn block_name(&self, block: Block) -> Option<&str> {
        self.blocks[block].name.expand().map(|name| self.name(name))
    }

    pub fn set_block_name(&mut self, block: Block, name: &str) {
        self.blocks[block].name = self.add_name(name).into();
    }

    /// Makes the terminator of `block` go to `new` wherever it went to `old`. Phis do not change.
    pub fn retarget(&mut self, block: Block, old: Block, new: Block) {
        self.replace_block_operands(self.terminator(block), old, new);
    }

    /// Makes the phis of `block` take from `new` what they took from `old`.
    pub fn rename_phi_predecessor(&mut self, block: Block, old: Block, new: Block) {
        for index in 0..self.phis(block).len() {
            self.replace_block_operands(self.insts(block)[index], old, new);
        }
    }

    fn replace_block_operands(&mut self, inst: Inst, old: Block, new: Block) {
        let named =
            self.sources_mut(inst).iter_mut().filter(|operand| **operand == Operand::Block(old));
        named.for_each(|operand| *operand = Operand::Block(new));
    }

    /// Drops from the phis of `block` the inputs whose predecessor `keep` rejects.
    pub fn retain_phi_inputs(&mut self, block: Block, mut keep: impl FnMut(Block) -> bool) {
        for index in 0..self.phis(block).len() {
            let phi = self.insts(block)[index];
            let kept = self
                .sources(phi)
                .chunks_exact(2)
                .filter(|pair| pair[1].block().is_some_and(&mut keep));
            let kept: Vec<Operand> = kept.flatten().copied().collect();
            self.set_sources(phi, &kept);
        }
    }
}

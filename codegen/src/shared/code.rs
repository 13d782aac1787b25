//! An allocated function as machine instructions.
//!
//! MIR is converted once, after `lower-branches`. The last passes and the encoder work on this, and
//! it goes back to MIR only to be printed or verified.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use std::ops::{Index, IndexMut};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Encoded, Encoder, Illegal, MachineInst, Modifiers, Op, Operand};
use wavelift_mir::{Block, Error, Function, Inst, MemAccess, SourceLoc};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Id(u32);
entity_impl!(Id);

pub(crate) struct Item {
    inst: MachineInst,
    /// Its bytes, if a pass has had to work them out.
    encoded: Option<Encoded>,
    pub loc: SourceLoc,
    /// The instruction of MIR that it stands for, which has its memory access.
    pub origin: PackedOption<Inst>,
    /// It is a `G_FENCE` or concerns marks, which a pass has yet to replace. `inst` only holds its place.
    pub is_pseudo: bool,
}

impl Item {
    #[inline]
    pub fn inst(&self) -> &MachineInst {
        &self.inst
    }

    pub fn inst_mut(&mut self) -> &mut MachineInst {
        self.encoded = None;
        &mut self.inst
    }

    /// Makes it another instruction, if the target has that. Returns whether it has.
    pub fn replace_if_legal(&mut self, inst: MachineInst, encoder: &mut Encoder) -> bool {
        let Ok(encoded) = encoder.encode(&inst) else { return false };
        (self.inst, self.encoded) = (inst, Some(encoded));
        true
    }

    /// The same for another opcode and modifiers, perhaps with the first two sources exchanged.
    pub fn respell_if_legal(
        &mut self,
        mut spelling: (Op, Modifiers),
        is_exchanged: bool,
        encoder: &mut Encoder,
    ) -> bool {
        let mut toggle = |inst: &mut MachineInst| {
            std::mem::swap(&mut inst.op, &mut spelling.0);
            std::mem::swap(&mut inst.modifiers, &mut spelling.1);
            if is_exchanged {
                inst.sources.swap(0, 1);
            }
        };
        toggle(&mut self.inst);
        let encoded = encoder.encode(&self.inst);
        match encoded {
            Ok(encoded) => self.encoded = Some(encoded),
            Err(_) => toggle(&mut self.inst),
        }
        encoded.is_ok()
    }

    #[inline]
    pub fn encode(&self, encoder: &mut Encoder) -> Result<Encoded, Illegal> {
        self.encoded.map_or_else(|| encoder.encode(&self.inst), Ok)
    }

    #[inline]
    pub fn access<'f>(&self, function: &'f Function) -> Option<&'f MemAccess> {
        function.access(self.origin.expand()?)
    }
}

/// Instructions never move in the array. A block lists its own, so inserting one copies no other.
#[derive(Default)]
pub(crate) struct Code {
    items: PrimaryMap<Id, Item>,
    pub blocks: SecondaryMap<Block, Vec<Id>>,
}

impl Index<Id> for Code {
    type Output = Item;

    #[inline]
    fn index(&self, id: Id) -> &Item {
        &self.items[id]
    }
}

impl IndexMut<Id> for Code {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Item {
        &mut self.items[id]
    }
}

/// A program-control instruction and its immediate.
pub(crate) fn control(op: Op, immediate: u16) -> MachineInst {
    MachineInst::new(op, Modifiers::NONE, &[], &[Operand::Imm(immediate.into())])
}

impl Code {
    /// Replaces the contents with a function's, and keeps the memory.
    pub fn load(&mut self, function: &Function) -> Result<(), Error> {
        let count: usize = function.size();
        self.items.clear();
        self.items.reserve(count + count / 3);
        self.blocks.clear();
        for &block in &function.layout {
            let first = self.items.len() as u32;
            for &origin in function.insts(block) {
                // An item is too large to be worth making elsewhere and moving.
                let id = self.add(
                    MachineInst::new(Op::S_NOP, Modifiers::NONE, &[], &[]),
                    function[origin].loc,
                );
                let item = &mut self.items[id];
                item.origin = origin.into();
                if item.inst.read_mir(function, origin) {
                    continue;
                }
                if !function.awaits_last_passes(origin) {
                    let message = "this is not a target instruction on physical registers";
                    return Err(Error::new(item.loc, message));
                }
                (item.inst, item.is_pseudo) = (control(Op::S_NOP, 0), true);
            }
            self.blocks[block] = (first..self.items.len() as u32).map(Id).collect();
        }
        Ok(())
    }

    /// A large array would only add to the next function's peak.
    pub fn is_worth_keeping(&self) -> bool {
        self.items.len() < 2048
    }

    /// Makes these the instructions of the function that they came from.
    pub fn store(&self, function: &mut Function, target: &Target) {
        for block in function.layout.clone() {
            let insts = self.of(block).map(|item| match item.origin.expand() {
                Some(origin) if item.is_pseudo => origin,
                // A call names what it passes, which the hardware's instruction does not.
                Some(origin)
                    if MachineInst::from_mir(function, origin).as_ref() == Some(&item.inst) =>
                {
                    origin
                }
                _ => {
                    let inst = item.inst.add_to(function, item.loc, target);
                    item.access(function).copied().inspect(|&it| function.set_access(inst, it));
                    inst
                }
            });
            *function.insts_mut(block) = insts.collect();
        }
    }

    /// A new instruction, which is in no block yet.
    #[inline(always)]
    pub fn add(&mut self, inst: MachineInst, loc: SourceLoc) -> Id {
        self.items.push(Item { inst, encoded: None, loc, origin: None.into(), is_pseudo: false })
    }

    pub fn of(&self, block: Block) -> impl DoubleEndedIterator<Item = &Item> {
        self.blocks[block].iter().map(|&id| &self.items[id])
    }

    /// Every instruction, in layout order.
    pub fn all<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a Item> {
        function.layout.iter().flat_map(|&block| self.of(block))
    }

    /// The blocks that a block's branches name.
    pub fn branch_targets(&self, block: Block) -> impl Iterator<Item = Block> {
        self.of(block).rev().take(2).filter_map(|item| match item.inst.sources[..] {
            [Operand::Label(label)] => Some(Block::from_u32(label)),
            _ => None,
        })
    }

    /// Rebuilds each block's list. `visit` is given each instruction and the new list so far.
    pub fn rewrite(
        &mut self,
        layout: &[Block],
        mut visit: impl FnMut(&mut Self, Id, &mut Vec<Id>),
    ) {
        let mut spare = Vec::new();
        for &block in layout {
            let mut old = std::mem::take(&mut self.blocks[block]);
            spare.reserve(old.len());
            old.drain(..).for_each(|id| visit(self, id, &mut spare));
            self.blocks[block] = std::mem::replace(&mut spare, old);
        }
    }
}

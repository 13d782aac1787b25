//! What the units of a block need from each other, and the VGPRs that each takes and may free.

use super::conflicts;
use super::units::{self, Role};
use crate::shared::machine::operands_of;
use crate::shared::registers::Live;
use crate::shared::registers::values::Value;
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use std::cmp::Reverse;
use wavelift_mir::{Block, Function, Inst, Operand, Reg};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freedom {
    /// It is no instruction, and goes wherever its sources do.
    Follows,
    UpOrDown,
    /// A load, as far as memory allows.
    Down,
    /// It keeps its order with all others that stay.
    Stays,
    /// It stays, and may bar a load.
    Obstacle,
    /// Nothing passes it.
    Wall,
}

pub(super) struct Node<'f> {
    pub insts: &'f [Inst],
    pub freedom: Freedom,
    /// The one at the end of the longest chain comes first.
    pub makers: SmallVec<[u32; 4]>,
    pub users: SmallVec<[u32; 4]>,
    /// The dwords that it reads and that die in the block, as indices into `Graph::mortals`.
    pub reads: SmallVec<[u32; 4]>,
    /// The VGPRs that it fills with something that is used.
    pub fills: u32,
}

/// A dword that dies in the block.
#[derive(Clone, Copy)]
pub(super) struct Mortal {
    pub maker: Option<u32>,
    pub readers: u32,
    /// The exclusive or of its readers' numbers, which names the last when one is left.
    pub reader_bits: u32,
}

pub(super) struct Graph<'f> {
    pub nodes: Vec<Node<'f>>,
    pub mortals: Vec<Mortal>,
}

/// Makes the graphs of a function's blocks, at most one for each.
pub(super) struct Graphs<'f> {
    function: &'f Function,
    live: &'f Live,
    makers: SecondaryMap<Reg, Option<(Block, u32)>>,
    /// What has been found out about each value, and in which block.
    fates: Vec<Option<(Block, Fate)>>,
}

#[derive(Clone, Copy)]
enum Fate {
    LivesOn,
    /// An index into `Graph::mortals`.
    Dies(u32),
}

impl<'f> Graphs<'f> {
    pub fn new(function: &'f Function, live: &'f Live) -> Self {
        let mut makers = SecondaryMap::new();
        makers.resize(function.reg_count());
        Self { function, live, makers, fates: vec![None; live.values.len()] }
    }

    /// The block's phis are left out.
    pub fn of(&mut self, block: Block) -> Graph<'f> {
        let function = self.function;
        let body = &function.insts(block)[function.phis(block).len()..];
        let units = units::split(function, body);
        let mut graph = Graph { nodes: Vec::with_capacity(units.len()), mortals: Vec::new() };
        let leaving = self.live.live_out(block).iter();
        leaving.for_each(|value| self.fates[value.index()] = Some((block, Fate::LivesOn)));
        let mut depths = Vec::<u32>::with_capacity(units.len());
        for (index, unit) in (0..).zip(units) {
            let insts = &body[unit.insts];
            let regs = insts.iter().flat_map(|&inst| function.source_regs(inst));
            let makers = regs.filter_map(|reg| self.makers[reg]).filter(|it| it.0 == block);
            let mut makers: SmallVec<[u32; 4]> = makers.map(|it| it.1).collect();
            makers.sort_unstable_by_key(|&maker| (Reverse(depths[maker as usize]), maker));
            makers.dedup();
            depths.push(makers.first().map_or(0, |&maker| depths[maker as usize] + 1));
            makers.iter().for_each(|&maker| graph.nodes[maker as usize].users.push(index));
            let (users, reads) = Default::default();
            let freedom = self.freedom(insts, unit.role);
            let mut node = Node { insts, freedom, makers, users, reads, fills: 0 };
            for &inst in insts {
                function.def_regs(inst).for_each(|reg| self.makers[reg] = Some((block, index)));
                if !units::renames(function, inst) {
                    self.count(block, inst, index, &mut node, &mut graph.mortals);
                }
            }
            graph.nodes.push(node);
        }
        for mortal in graph.mortals.iter().filter(|mortal| mortal.readers == 0) {
            mortal.maker.into_iter().for_each(|maker| graph.nodes[maker as usize].fills -= 1);
        }
        graph
    }

    fn count(
        &mut self,
        block: Block,
        inst: Inst,
        index: u32,
        node: &mut Node,
        all: &mut Vec<Mortal>,
    ) {
        // A value that the block has not met yet is new to it, and dies in it.
        let mut mortal =
            |all: &mut Vec<Mortal>, value: Value, maker| match &mut self.fates[value.index()] {
                Some((known, Fate::LivesOn)) if *known == block => None,
                Some((known, Fate::Dies(mortal))) if *known == block => Some(*mortal),
                fate => {
                    *fate = Some((block, Fate::Dies(all.len() as u32)));
                    all.push(Mortal { maker, readers: 0, reader_bits: 0 });
                    Some(all.len() as u32 - 1)
                }
            };
        self.live.values.for_each(self.function.sources(inst), |value| {
            if let Some(mortal) = mortal(all, value, None).filter(|it| !node.reads.contains(it)) {
                node.reads.push(mortal);
                all[mortal as usize].readers += 1;
                all[mortal as usize].reader_bits ^= index;
            }
        });
        self.live.values.for_each(self.function.defs(inst), |value| {
            node.fills += 1;
            mortal(all, value, Some(index));
        });
    }

    fn freedom(&self, insts: &[Inst], role: Role) -> Freedom {
        let function = self.function;
        let operands = || insts.iter().flat_map(|&inst| operands_of(function, inst));
        let has_vgprs = |operands| self.live.values.named_by(operands).next().is_some();
        match role {
            Role::Fixed
                if insts.iter().all(|&inst| conflicts::only_concerns_memory(function, inst)) =>
            {
                Freedom::Obstacle
            }
            Role::Fixed => Freedom::Wall,
            _ if operands().any(|operand| matches!(operand, Operand::Fixed(..))) => Freedom::Stays,
            Role::Renaming => Freedom::Follows,
            Role::Load(_) if has_vgprs(function.defs(insts[0])) => Freedom::Down,
            Role::Pure if operands().any(|operand| has_vgprs(std::slice::from_ref(operand))) => {
                Freedom::UpOrDown
            }
            Role::Load(_) | Role::Pure => Freedom::Stays,
        }
    }
}

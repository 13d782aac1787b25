//! What the units of a block need from each other, how long that takes, and the registers that each
//! fills and may free. Nodes are numbered in the order that the block was given in.
//!
//! A graph is made in one pass, node by node. Each edge is in two lists: the needs of its user lie
//! side by side, and the edges from one node are chained. So are the readings of one dword.

use super::units::Role;
use std::ops::Range;
use wavelift_amdgpu::timing::Cost;
use wavelift_mir::Inst;

/// A count for VGPRs, and one for SGPRs.
pub(super) type Counts = [i16; 2];
pub(super) const VGPRS: usize = 0;
pub(super) const SGPRS: usize = 1;

/// Ends a chain, since no table is as long.
const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub need: u32,
    pub user: u32,
    /// The cycles from the start of the first node to that of the second.
    pub latency: u16,
    /// The instructions that must come between them, or else nops.
    pub states: u8,
    /// The edge from the same node to an earlier user.
    previous: u32,
}

pub(super) struct Node {
    /// In `Graph::body`.
    pub insts: Range<u32>,
    pub role: Role,
    pub cost: Cost,
    /// The cycle of the block by which what earlier blocks load for it has come.
    pub arrival: u32,
    /// The registers that it fills with something that is used.
    pub fills: Counts,
    /// The registers in use after it, in the given order.
    pub in_use: Counts,
    /// Whether it fills or frees a VGPR.
    pub concerns_vgprs: bool,
    /// Whether each of its instructions [is plain](wavelift_amdgpu::timing::Reading::is_plain).
    pub is_plain: bool,
    needs: Range<u32>,
    reads: Range<u32>,
    last_use: u32,
}

/// A dword that dies in the block.
#[derive(Clone, Copy)]
pub(super) struct Mortal {
    is_scalar: bool,
    pub maker: Option<u32>,
    pub readers: u32,
    last_read: u32,
}

impl Mortal {
    #[inline]
    pub fn class(&self) -> usize {
        self.is_scalar.into()
    }
}

#[derive(Clone, Copy)]
struct Read {
    mortal: u32,
    reader: u32,
    previous: u32,
}

pub(super) struct Graph {
    /// The instructions in the given order. Those between the nodes are renamings.
    pub body: Vec<Inst>,
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    reads: Vec<Read>,
    pub mortals: Vec<Mortal>,
    /// The registers in use before the first node.
    pub at_entry: Counts,
    /// The most VGPRs in use at once, in the given order.
    pub peak: i16,
}

pub(super) fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// Making a graph. All that is added belongs to the last node.
impl Graph {
    pub fn with_room(nodes: usize, at_entry: Counts) -> Self {
        let room = |each: usize| each * nodes.saturating_sub(1);
        Self {
            body: Vec::new(),
            nodes: Vec::with_capacity(nodes),
            edges: Vec::with_capacity(room(2)),
            reads: Vec::with_capacity(room(2)),
            mortals: Vec::with_capacity(room(1)),
            at_entry,
            peak: at_entry[VGPRS],
        }
    }

    #[inline]
    pub fn add_node(&mut self, insts: Range<u32>, role: Role, cost: Cost) {
        let [needs, reads] = [self.edges.len() as u32, self.reads.len() as u32];
        self.nodes.push(Node {
            insts,
            role,
            cost,
            arrival: 0,
            fills: [0; 2],
            in_use: [0; 2],
            concerns_vgprs: false,
            is_plain: true,
            needs: needs..needs,
            reads: reads..reads,
            last_use: END,
        });
    }

    #[inline]
    pub fn last(&self) -> u32 {
        self.nodes.len() as u32 - 1
    }

    #[inline]
    pub fn last_node(&mut self) -> &mut Node {
        self.nodes.last_mut().expect("a node has been added")
    }

    #[inline]
    pub fn follow(&mut self, need: u32, latency: u16, states: u8) {
        let (user, new) = (self.last(), self.edges.len() as u32);
        let last_use = &mut self.nodes[need as usize].last_use;
        match self.edges.get_mut(*last_use as usize) {
            _ if need == user => {}
            Some(known) if known.user == user => {
                (known.latency, known.states) =
                    (known.latency.max(latency), known.states.max(states));
            }
            _ => {
                let previous = std::mem::replace(last_use, new);
                self.edges.push(Edge { need, user, latency, states, previous });
            }
        }
    }

    #[inline]
    pub fn add_mortal(&mut self, class: usize, maker: Option<u32>) -> u32 {
        self.mortals.push(Mortal { is_scalar: class == SGPRS, maker, readers: 0, last_read: END });
        self.mortals.len() as u32 - 1
    }

    #[inline]
    pub fn add_read(&mut self, mortal: u32) {
        let (reader, own) = (self.last(), &mut self.mortals[mortal as usize]);
        if self.reads.get(own.last_read as usize).is_none_or(|last| last.reader != reader) {
            let previous = std::mem::replace(&mut own.last_read, self.reads.len() as u32);
            own.readers += 1;
            self.reads.push(Read { mortal, reader, previous });
        }
    }

    #[inline]
    pub fn close_node(&mut self) {
        let ends = (self.edges.len() as u32, self.reads.len() as u32);
        let node = self.last_node();
        (node.needs.end, node.reads.end) = ends;
    }

    /// Counts the registers in use, now that the last reader of each is known.
    pub fn finish(&mut self, body: Vec<Inst>) {
        self.body = body;
        for mortal in &self.mortals {
            match (self.reads.get(mortal.last_read as usize), mortal.maker) {
                (Some(last), _) => self.nodes[last.reader as usize].in_use[mortal.class()] -= 1,
                (None, Some(maker)) => self.nodes[maker as usize].fills[mortal.class()] -= 1,
                (None, None) => {}
            }
        }
        let mut live = self.at_entry;
        for node in &mut self.nodes {
            for class in [VGPRS, SGPRS] {
                live[class] = live[class].saturating_add(node.in_use[class] + node.fills[class]);
            }
            (node.in_use, self.peak) = (live, self.peak.max(live[VGPRS]));
        }
    }
}

impl Graph {
    #[inline]
    pub fn needs(&self, node: usize) -> &[Edge] {
        &self.edges[span(&self.nodes[node].needs)]
    }

    /// The edges from a node, to its last user first.
    #[inline]
    pub fn users(&self, node: usize) -> impl Iterator<Item = &Edge> {
        let mut next = self.nodes[node].last_use;
        std::iter::from_fn(move || self.edges.get(next as usize).inspect(|it| next = it.previous))
    }

    /// The mortals that a node reads, each once.
    #[inline]
    pub fn reads(&self, node: usize) -> impl Iterator<Item = usize> {
        self.reads[span(&self.nodes[node].reads)].iter().map(|read| read.mortal as usize)
    }

    /// The reader at a place in a chain. The place moves on to the reading before.
    #[inline]
    fn reading(&self, at: &mut u32) -> Option<u32> {
        self.reads.get(*at as usize).inspect(|it| *at = it.previous).map(|it| it.reader)
    }

    /// The nodes that read a mortal, the last first.
    #[inline]
    pub fn readers(&self, mortal: usize) -> impl Iterator<Item = u32> {
        let mut next = self.mortals[mortal].last_read;
        std::iter::from_fn(move || self.reading(&mut next))
    }

    /// Makes the last node follow those that read a mortal, from `first` on.
    pub fn follow_readers(&mut self, mortal: u32, first: u32) {
        let mut next = self.mortals[mortal as usize].last_read;
        while let Some(reader) = self.reading(&mut next).filter(|&it| it >= first) {
            self.follow(reader, 0, 0);
        }
    }

    pub fn insts(&self, node: usize) -> &[Inst] {
        &self.body[span(&self.nodes[node].insts)]
    }
}

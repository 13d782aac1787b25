//! The list scheduler. It runs the machine model, and at each step issues the node that can start
//! first, and of those the one whose deadline is earliest.
//!
//! A node's *deadline* is when it would start in the given order if nothing stalled, or sooner if a
//! user needs it by then. So the given order stays where no latency is in the way, a load moves up by
//! just its latency and takes its address along, and long chains go before short ones.
//!
//! The given order also keeps registers within a limit. A node may go before its turn only if the rest
//! of that order still fits afterwards, so the scheduler can never get stuck. With 3 registers:
//!
//! ```text
//! given order     room   scheduled
//! a = load        2      a = load
//! s = f(a)        2      b = load       it takes room in the two lines that it passes
//! b = load        1      c = load       and so does this, which leaves none
//! t = g(s, b)     2      s = f(a)
//! c = load        1      t = g(s, b)    frees one
//! u = g(t, c)     2      d = load       it has waited for that
//! d = load        1      u = g(t, c)
//! ```

use super::graph::{Counts, Graph, SGPRS, VGPRS};
use super::units::Role;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::timing::{Clock, Load, Unit};

/// How many nodes one may pass. It keeps the work linear.
const WINDOW: u32 = 768;
/// A node that passes more than so many must leave some registers to those that pass fewer.
const NEAR: u32 = 24;
/// That reserve, for a load and for anything else. Small nodes would otherwise starve wide loads.
const LOAD_RESERVE: i16 = 2;
const OTHER_RESERVE: i16 = 6;
/// The room at a place of the given order whose node has run.
const GONE: i16 = i16::MAX / 2;
/// The start of the block among deadlines, which may be before it.
const START: u32 = 1 << 31;

pub(super) struct Schedule {
    pub order: Vec<u32>,
    pub load: Load,
    /// More VGPRs would have let a node go earlier.
    pub is_cramped: bool,
}

/// Nodes by some time or place, least first.
#[derive(Default)]
struct Queue(BinaryHeap<Reverse<u64>>);

impl Queue {
    #[inline]
    fn push(&mut self, key: u32, node: u32) {
        self.0.push(Reverse(u64::from(key) << 32 | u64::from(node)));
    }

    #[inline]
    fn first(&self) -> Option<(u32, u32)> {
        self.0.peek().map(|&Reverse(both)| ((both >> 32) as u32, both as u32))
    }

    #[inline]
    fn pop_up_to(&mut self, key: u32) -> Option<u32> {
        let (_, node) = self.first().filter(|first| first.0 <= key)?;
        self.0.pop();
        Some(node)
    }
}

#[derive(Clone, Copy)]
struct State {
    deadline: u32,
    /// The needs that have not run.
    missing: u32,
    /// The cycle at which its sources are ready.
    ready: u32,
    /// The instructions that must have been issued, for it to need no nop.
    slot: u32,
    /// The nodes before this one must all have run.
    floor: u32,
    is_done: bool,
}

/// It keeps its tables from block to block.
pub(super) struct Scheduler<'t> {
    target: &'t Target,
    states: Vec<State>,
    /// The first node of the given order that has not run.
    head: u32,
    clock: Clock,
    issued: u32,
    /// The registers to spare now, and after each node that is left, if those ran in the given order.
    spare: Counts,
    room: [Vec<i16>; 2],
    /// How many readers of each mortal have not run.
    readers: Vec<u32>,
    /// A node whose needs have run waits in these in turn: for the head, for a cycle, for a slot.
    parked: Queue,
    pending: Queue,
    idle: Queue,
    /// Then for its unit, by deadline. The last holds those that also wait for the matrix unit.
    available: [Queue; QUEUES],
    /// A bit for each of those that is not empty.
    filled: u8,
    is_cramped: bool,
}

const QUEUES: usize = Unit::COUNT + 1;

impl<'t> Scheduler<'t> {
    pub fn new(target: &'t Target) -> Self {
        Self {
            target,
            states: Vec::new(),
            head: 0,
            clock: Clock::default(),
            issued: 0,
            spare: [0; 2],
            room: Default::default(),
            readers: Vec::new(),
            parked: Queue::default(),
            pending: Queue::default(),
            idle: Queue::default(),
            available: Default::default(),
            filled: 0,
            is_cramped: false,
        }
    }

    pub fn schedule(&mut self, graph: &Graph, limits: Counts) -> Schedule {
        (self.head, self.clock, self.issued, self.is_cramped) = Default::default();
        for class in [VGPRS, SGPRS] {
            self.spare[class] = limits[class] - graph.at_entry[class];
            self.room[class].clear();
            self.room[class].extend(graph.nodes.iter().map(|it| limits[class] - it.in_use[class]));
        }
        self.readers.clear();
        self.readers.extend(graph.mortals.iter().map(|it| it.readers));
        self.reset_states(graph);
        self.find_deadlines(graph);
        self.clock = Clock::default();
        for node in 0..graph.nodes.len() {
            if self.states[node].missing == 0 {
                self.offer(graph, node as u32);
            }
        }
        let mut order = Vec::with_capacity(graph.nodes.len());
        while (self.head as usize) < graph.nodes.len() {
            let node = self.choose(graph);
            self.issue(graph, node);
            order.push(node);
        }
        Schedule { order, load: self.clock.load(), is_cramped: self.is_cramped }
    }

    /// Runs the clock through the given order, without stalls.
    fn reset_states(&mut self, graph: &Graph) {
        let (mut matrix_work, mut wall) = (0, 0);
        self.states.clear();
        self.states.extend((0u32..).zip(&graph.nodes).map(|(index, node)| {
            let mut start = self.clock.start(&node.cost, 0) as u32;
            self.clock.issue(&node.cost, 0);
            // The matrix unit should never wait for work that can run beside it.
            if let [(Unit::Matrix, cycles), (_, blocked)] = node.cost.holds
                && blocked < cycles
            {
                start = matrix_work;
                matrix_work += u32::from(cycles);
            }
            let floor = if node.role == Role::Wall {
                index
            } else {
                wall.max(index.saturating_sub(WINDOW))
            };
            if node.role == Role::Wall {
                wall = index + 1;
            }
            State {
                deadline: START + start,
                missing: graph.needs(index as usize).len() as u32,
                ready: node.arrival,
                slot: 0,
                floor,
                is_done: false,
            }
        }));
    }

    fn find_deadlines(&mut self, graph: &Graph) {
        let (slot, end) = (u32::from(self.target.timings().slot), START + self.clock.now as u32);
        for (index, node) in graph.nodes.iter().enumerate().rev() {
            // Memory may take longer than the model says, so a load gets half as long again.
            let stretch = |latency: u16| {
                u32::from(latency)
                    + if node.role == Role::Load { u32::from(latency) / 2 } else { 0 }
            };
            let mut deadline =
                self.states[index].deadline.min(end.saturating_sub(stretch(node.cost.latency)));
            for edge in graph.users(index) {
                let lead = stretch(edge.latency).max(slot * (1 + u32::from(edge.states)));
                deadline =
                    deadline.min(self.states[edge.user as usize].deadline.saturating_sub(lead));
            }
            self.states[index].deadline = deadline;
        }
    }

    /// Puts a node whose needs have run in the first queue that holds it back.
    #[inline]
    fn offer(&mut self, graph: &Graph, node: u32) {
        let state = &self.states[node as usize];
        let (queue, key) = if state.floor > self.head {
            (&mut self.parked, state.floor)
        } else if u64::from(state.ready) > self.clock.now {
            (&mut self.pending, state.ready)
        } else if state.slot > self.issued {
            (&mut self.idle, state.slot)
        } else {
            let [(unit, _), second] = graph.nodes[node as usize].cost.holds;
            let queue = if second == (Unit::Matrix, 0) { Unit::COUNT } else { unit as usize };
            self.filled |= 1 << queue;
            (&mut self.available[queue], state.deadline)
        };
        queue.push(key, node);
    }

    /// Of the first nodes of the units' queues, the one that can start first, with its start and queue.
    #[inline]
    fn best_available(&self, graph: &Graph) -> Option<(u64, u32, usize)> {
        let (mut best, mut rest) = (None, self.filled);
        while rest != 0 {
            let index = rest.trailing_zeros() as usize % QUEUES;
            rest &= rest - 1;
            let Some((deadline, node)) = self.available[index].first() else { continue };
            let own = (self.clock.start(&graph.nodes[node as usize].cost, 0), deadline, node);
            if best.is_none_or(|(best, _)| own < best) {
                best = Some((own, index));
            }
        }
        best.map(|((start, _, node), queue)| (start, node, queue))
    }

    fn choose(&mut self, graph: &Graph) -> u32 {
        let slot = u64::from(self.target.timings().slot);
        loop {
            while let Some(node) = (self.parked.pop_up_to(self.head))
                .or_else(|| self.pending.pop_up_to(self.clock.now as u32))
                .or_else(|| self.idle.pop_up_to(self.issued))
            {
                self.offer(graph, node);
            }
            let loaded = self.pending.first().map_or(u64::MAX, |first| first.0.into());
            let nops = self.idle.first().map(|first| first.0 - self.issued);
            let idled = nops.map_or(u64::MAX, |nops| self.clock.now + slot * u64::from(nops));
            match self.best_available(graph) {
                Some((start, node, queue)) if start < loaded && start <= idled => {
                    self.available[queue].0.pop();
                    self.filled ^= u8::from(self.available[queue].0.is_empty()) << queue;
                    match self.obstacle(graph, node) {
                        Some(place) => self.parked.push(place + 1, node),
                        None => return node,
                    }
                }
                _ if loaded < idled => self.clock.wait_until(loaded),
                _ => {
                    self.issued += nops.expect("the head of the given order can always run");
                    self.clock.wait_until(idled);
                }
            }
        }
    }

    /// The last place of the given order that would be short of registers if the node ran now.
    #[inline]
    fn obstacle(&mut self, graph: &Graph, node: u32) -> Option<u32> {
        let (own, head) = (&graph.nodes[node as usize], self.head);
        if node == head || own.fills == [0; 2] {
            return None;
        }
        let mut growth = own.fills;
        for mortal in graph.reads(node as usize) {
            growth[graph.mortals[mortal].class()] -= i16::from(self.readers[mortal] == 1);
        }
        let reserve = if own.role == Role::Load { LOAD_RESERVE } else { OTHER_RESERVE };
        [VGPRS, SGPRS].into_iter().filter(|&class| growth[class] > 0).find_map(|class| {
            let room = &self.room[class][head as usize..node as usize];
            let needed = growth[class] + if node - head > NEAR { reserve } else { 0 };
            let short = last_below(room, needed);
            if short.is_none() && self.spare[class] >= needed {
                return None;
            }
            self.is_cramped |= class == VGPRS;
            let Some(short) = short else { return Some(head) };
            // Among the near ones, it need not leave the reserve.
            let far = short.min((node - head).saturating_sub(NEAR + 1) as usize);
            let near = last_below(&room[far..=short], growth[class]);
            Some(head + (far + near.unwrap_or(0)) as u32)
        })
    }

    fn issue(&mut self, graph: &Graph, node: u32) {
        let index = node as usize;
        let own = &graph.nodes[index];
        let start = self.clock.start(&own.cost, 0) as u32;
        self.clock.issue(&own.cost, 0);
        self.issued += own.insts.len() as u32;
        self.states[index].is_done = true;
        self.account(graph, index);
        while self.states.get(self.head as usize).is_some_and(|state| state.is_done) {
            self.head += 1;
        }
        for edge in graph.users(index) {
            let user = &mut self.states[edge.user as usize];
            user.ready = user.ready.max(start + u32::from(edge.latency));
            user.slot = user.slot.max(self.issued + u32::from(edge.states));
            user.missing -= 1;
            if user.missing == 0 {
                self.offer(graph, edge.user);
            }
        }
    }

    /// Its results take room in all that it has passed, and what it reads may die sooner.
    fn account(&mut self, graph: &Graph, node: usize) {
        let head = self.head as usize;
        let mut freed: Counts = [0; 2];
        for mortal in graph.reads(node) {
            let class = graph.mortals[mortal].class();
            self.readers[mortal] -= 1;
            if self.readers[mortal] == 0 {
                freed[class] += 1;
            } else if node > head {
                let mut readers = graph.readers(mortal).take(NEAR as usize);
                let last = readers.find(|&it| !self.states[it as usize].is_done);
                if let Some(shortened) =
                    last.and_then(|last| self.room[class].get_mut(last as usize..node))
                {
                    shortened.iter_mut().for_each(|room| *room += 1);
                }
            }
        }
        for class in [VGPRS, SGPRS] {
            let growth = graph.nodes[node].fills[class] - freed[class];
            self.spare[class] = self.spare[class].saturating_sub(growth);
            if growth != 0 && node > head {
                self.room[class][head..node]
                    .iter_mut()
                    .for_each(|room| *room = room.saturating_sub(growth));
            }
            self.room[class][node] = GONE;
        }
    }
}

/// The last place with less room than is needed. Whole chunks are compared at once.
#[inline]
fn last_below(room: &[i16], needed: i16) -> Option<usize> {
    let (mut rest, is_short) = (room, |&room: &i16| room < needed);
    while let Some((earlier, chunk)) = rest.split_last_chunk::<16>()
        && !chunk.iter().fold(false, |any, room| any | is_short(room))
    {
        rest = earlier;
    }
    rest.iter().rposition(is_short)
}

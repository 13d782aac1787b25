//! Where each value is used, and how many are live, in the function's present order.
//!
//! Instructions are numbered in layout order. One walk backwards finds all that assignment needs,
//! unless it has to spill: the full lists of uses are made when they are first asked for.

use super::demand::{Demand, Demands};
use crate::shared::registers::Live;
use crate::shared::registers::values::{Input, Value, Values};
use crate::shared::tables::sized;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use std::cell::OnceCell;
use wavelift_mir::{Block, Cfg, Function};

/// An instruction's number.
pub(super) type Position = u32;

#[derive(Clone, Default)]
pub(super) struct BlockLife<'a> {
    pub first: Position,
    pub last: Position,
    /// The block's own phis are not among these.
    pub live_in: &'a [Value],
    /// The inputs of its successors' phis are among these.
    pub live_out: &'a [Value],
    /// For a loop header, the last position of the loop.
    pub loop_end: Option<Position>,
    /// The most values live at once: in the block, or for a header in its whole loop.
    pub pressure: usize,
}

#[derive(Clone, Copy)]
struct Span {
    def: Position,
    /// The last position at which it is live.
    end: Position,
    first_use: Position,
    /// During the walk, the last block in which it was found to be needed further down.
    needed_in: PackedOption<Block>,
}

const UNUSED: Position = Position::MAX;

pub(super) struct Liveness<'a> {
    function: &'a Function,
    values: &'a Values,
    demands: &'a Demands,
    pub blocks: SecondaryMap<Block, BlockLife<'a>>,
    pub max_pressure: usize,
    /// For each position, the values that are live just after it or defined by it.
    pub pressures: Vec<u32>,
    spans: Vec<Span>,
    /// For each operand of the demands, a bit for each member that is not needed after it. Of
    /// several sources with the same value, one has the bit.
    dying: Vec<u32>,
    uses: OnceCell<Uses>,
}

/// Each value's uses in order. A phi's use is at the end of the predecessor.
struct Uses {
    positions: Vec<Position>,
    starts: Vec<u32>,
}

impl<'a> Liveness<'a> {
    pub fn new(function: &'a Function, cfg: &Cfg, live: &'a Live, demands: &'a Demands) -> Self {
        let span = Span { def: 0, end: 0, first_use: UNUSED, needed_in: None.into() };
        let mut liveness = Self {
            function,
            values: &live.values,
            demands,
            blocks: sized(function.block_count()),
            max_pressure: 0,
            pressures: vec![0; function.size()],
            spans: vec![span; live.values.len()],
            dying: vec![0; demands.operands()],
            uses: OnceCell::new(),
        };
        let mut end = liveness.pressures.len() as Position;
        for &block in function.layout.iter().rev() {
            let (first, last) = (end - function.insts(block).len() as Position, end - 1);
            let (live_in, live_out) = (live.live_in(block), live.live_out(block));
            let mut life = BlockLife { first, last, live_in, live_out, ..Default::default() };
            life.pressure = liveness.walk_back(block, &life, &live.left_out) as usize;
            liveness.max_pressure = liveness.max_pressure.max(life.pressure);
            (liveness.blocks[block], end) = (life, first);
        }
        for &(value, block) in &live.left_out {
            liveness.spans[value.index()].end = liveness.blocks[block].last;
        }
        liveness.measure_loops(function, cfg);
        liveness
    }

    /// Returns the most values that are live at once.
    fn walk_back(&mut self, block: Block, life: &BlockLife, left_out: &[(Value, Block)]) -> u32 {
        let (values, spans, here) = (self.values, &mut self.spans[..], block.into());
        for value in life.live_out {
            let span = &mut spans[value.index()];
            (span.needed_in, span.end) = (here, span.end.max(life.last));
        }
        let is_counted = |value: Value| {
            left_out.is_empty()
                || values.home(value) == block
                || left_out.binary_search_by_key(&value, |it| it.0).is_err()
        };
        let (mut live, mut most) = (life.live_out.len() as u32, life.live_in.len() as u32);
        for input in values.phi_inputs(block) {
            if let Input::Value(value) = input.input {
                let span = &mut spans[value.index()];
                live += u32::from(span.needed_in != here && is_counted(value));
                (span.needed_in, span.first_use) = (here, life.last);
            }
        }
        let mut done = life.last as usize + 1;
        for demand in self.demands.of(block).rev() {
            let (position, mut pressure) = (demand.position, live);
            if done > position as usize + 1 {
                self.pressures[position as usize + 1..done].fill(live);
                most = most.max(live);
            }
            for value in demand.defs.iter().flat_map(|def| values.members(def.group)) {
                let span = &mut spans[value.index()];
                (span.def, span.end) = (position, span.end.max(position));
                if span.needed_in == here { live -= 1 } else { pressure += 1 }
            }
            for (want, dying) in demand.sources.iter().zip(&mut self.dying[demand.first_operand..])
            {
                for (index, &value) in values.members(want.group).iter().enumerate() {
                    let Some(span) = spans.get_mut(value.index()) else { continue };
                    span.first_use = position;
                    if span.needed_in != here {
                        (span.needed_in, span.end) = (here, span.end.max(position));
                        *dying |= 1 << index;
                        live += u32::from(is_counted(value));
                    }
                }
            }
            (self.pressures[position as usize], done) = (pressure, position as usize);
            most = most.max(pressure);
        }
        if done > life.first as usize {
            self.pressures[life.first as usize..done].fill(live);
            for (position, &phi) in (life.first..).zip(self.function.phis(block)) {
                values.for_each(self.function.defs(phi), |value| {
                    let span = &mut spans[value.index()];
                    (span.def, span.end) = (life.first, span.end.max(position));
                    self.pressures[life.first as usize] += u32::from(span.needed_in != here);
                });
            }
            most = most.max(self.pressures[life.first as usize]);
        }
        most
    }

    fn list_uses(&self) -> Uses {
        let (values, mut all) = (self.values, Vec::with_capacity(self.demands.operands()));
        for &block in &self.function.layout {
            for demand in self.demands.of(block) {
                let members = demand.sources.iter().flat_map(|want| values.members(want.group));
                members
                    .filter(|&&it| it != Value::NONE)
                    .for_each(|&it| all.push((it, demand.position)));
            }
            for input in values.phi_inputs(block) {
                if let Input::Value(value) = input.input {
                    all.push((value, self.blocks[block].last));
                }
            }
        }
        // A counting sort by value.
        let (mut starts, mut positions) = (vec![0; values.len() + 2], vec![0; all.len()]);
        all.iter().for_each(|&(value, _)| starts[value.index() + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        for (value, position) in all {
            let next = &mut starts[value.index() + 1];
            positions[*next as usize] = position;
            *next += 1;
        }
        Uses { positions, starts }
    }

    /// Loops are contiguous in the layout, so a branch backwards marks out one.
    fn measure_loops(&mut self, function: &Function, cfg: &Cfg) {
        let mut open: Vec<Block> = Vec::new();
        for &block in &function.layout {
            let ends = cfg.predecessors(block).iter().map(|&from| self.blocks[from].last);
            self.blocks[block].loop_end = ends.max().filter(|&end| end >= self.blocks[block].first);
            if self.blocks[block].loop_end.is_some() {
                open.push(block);
            }
            let (mut pressure, last) = (self.blocks[block].pressure, self.blocks[block].last);
            while let Some(&header) = open.last() {
                pressure = pressure.max(self.blocks[header].pressure);
                self.blocks[header].pressure = pressure;
                if self.blocks[header].loop_end > Some(last) {
                    break;
                }
                open.pop();
            }
        }
    }

    #[inline]
    pub fn first_use(&self, value: Value) -> Option<Position> {
        Some(self.spans[value.index()].first_use).filter(|&at| at != UNUSED)
    }

    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.first_use(value).is_some()
    }

    /// For each source of an instruction, the bits of its members that die there.
    #[inline]
    pub fn dying(&self, demand: &Demand) -> &[u32] {
        &self.dying[demand.first_operand..][..demand.sources.len()]
    }

    /// A phi is defined at the first position of its block.
    #[inline]
    pub fn def(&self, value: Value) -> Position {
        self.spans[value.index()].def
    }

    /// The last position at which the value is live.
    #[inline]
    pub fn end(&self, value: Value) -> Position {
        self.spans[value.index()].end
    }

    /// The first use at or after a position.
    pub fn use_from(&self, value: Value, position: Position) -> Option<Position> {
        let Uses { positions, starts } = self.uses.get_or_init(|| self.list_uses());
        let uses = &positions[starts[value.index()] as usize..starts[value.index() + 1] as usize];
        uses.get(uses.partition_point(|&at| at < position)).copied()
    }
}

//! Where each value is used and live, on the function's present CFG.
//!
//! Instructions are numbered in layout order. Live sets come from walking up from each use to the
//! definition, so the work is proportional to their size.

use super::file::File;
use super::values::{Input, Value, Values, is_renaming};
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use wavelift_mir::{Block, Cfg, Function};

/// An instruction's number.
pub(super) type Position = u32;

#[derive(Clone, Default)]
pub(super) struct BlockLife {
    pub first: Position,
    pub last: Position,
    /// The block's own phis are not among these.
    pub live_in: SmallVec<[Value; 16]>,
    /// The inputs of its successors' phis are among these.
    pub live_out: SmallVec<[Value; 16]>,
    /// For a loop header, the last position of the loop.
    pub loop_end: Option<Position>,
    /// The most values live at once: in the block, or for a header in its whole loop.
    pub pressure: usize,
}

pub(super) struct Liveness {
    pub blocks: SecondaryMap<Block, BlockLife>,
    pub max_pressure: usize,
    /// For each position, the values that are live just after it or defined by it.
    pub pressures: Vec<u32>,
    /// For each value, where it is defined and the last position at which it is live.
    spans: Vec<(Position, Position)>,
    /// Each value's uses in order. A phi's use is at the end of the predecessor.
    uses: Vec<Position>,
    use_starts: Vec<u32>,
}

/// A definition or use, as one walk of the function finds them.
#[derive(Clone, Copy)]
struct Mention {
    value: Value,
    position: Position,
    block: Block,
    on_edge: bool,
}

impl Liveness {
    pub fn new(function: &Function, cfg: &Cfg, file: &File, values: &Values) -> Self {
        let mut liveness = Self {
            blocks: SecondaryMap::with_capacity(function.block_count()),
            max_pressure: 0,
            pressures: Vec::new(),
            spans: vec![(0, 0); values.len()],
            uses: Vec::new(),
            use_starts: vec![0; values.len() + 2],
        };
        liveness.blocks.resize(function.block_count());
        let (homes, uses) = liveness.number(function, file, values);
        let uses = liveness.sort_uses(&uses);
        liveness.find_live_sets(cfg, &homes, &uses);
        liveness.measure_blocks(function, &homes);
        liveness.measure_loops(function, cfg);
        liveness
    }

    /// Returns each value's block, and all uses in order.
    fn number(
        &mut self,
        function: &Function,
        file: &File,
        values: &Values,
    ) -> (Vec<Block>, Vec<Mention>) {
        let mut homes = vec![function.entry(); values.len()];
        let mut uses = Vec::with_capacity(2 * values.len());
        let mut next = 0;
        for &block in &function.layout {
            let first = next;
            let phis = function.phis(block).len() as Position;
            for &inst in function.insts(block) {
                let position = next;
                next += 1;
                let is_phi = position - first < phis;
                let renames = is_renaming(function, file, inst);
                if !renames && !is_phi {
                    uses.extend(values.named_by(function.sources(inst)).map(|value| Mention {
                        value,
                        position,
                        block,
                        on_edge: false,
                    }));
                }
                if !renames || is_phi {
                    for value in values.named_by(function.defs(inst)) {
                        let start = if is_phi { first } else { position };
                        (homes[value.index()], self.spans[value.index()]) =
                            (block, (start, position));
                    }
                }
            }
            for input in values.phi_inputs(block) {
                if let Input::Value(value) = input.input {
                    uses.push(Mention { value, position: next - 1, block, on_edge: true });
                }
            }
            (self.blocks[block].first, self.blocks[block].last) = (first, next - 1);
        }
        (homes, uses)
    }

    /// A counting sort by value.
    fn sort_uses(&mut self, uses: &[Mention]) -> Vec<Mention> {
        uses.iter().for_each(|mention| self.use_starts[mention.value.index() + 2] += 1);
        for index in 2..self.use_starts.len() {
            self.use_starts[index] += self.use_starts[index - 1];
        }
        let mut sorted = uses.to_vec();
        for &mention in uses {
            let next = &mut self.use_starts[mention.value.index() + 1];
            sorted[*next as usize] = mention;
            *next += 1;
        }
        self.uses = sorted.iter().map(|mention| mention.position).collect();
        sorted
    }

    /// The uses come value by value, so a set holds the value exactly if that is its last member.
    fn find_live_sets(&mut self, cfg: &Cfg, homes: &[Block], uses: &[Mention]) {
        let mut live_out_of = Vec::new();
        for &Mention { value, position, block, on_edge } in uses {
            let (home, end) = (homes[value.index()], &mut self.spans[value.index()].1);
            *end = position.max(*end);
            if on_edge {
                live_out_of.push(block);
            } else if block != home && self.blocks[block].live_in.last() != Some(&value) {
                self.blocks[block].live_in.push(value);
                live_out_of.extend_from_slice(cfg.predecessors(block));
            }
            while let Some(block) = live_out_of.pop() {
                let life = &mut self.blocks[block];
                if life.live_out.last() != Some(&value) {
                    life.live_out.push(value);
                    *end = life.last.max(*end);
                }
                if block != home && life.live_in.last() != Some(&value) {
                    life.live_in.push(value);
                    live_out_of.extend_from_slice(cfg.predecessors(block));
                }
            }
        }
    }

    fn measure_blocks(&mut self, function: &Function, homes: &[Block]) {
        let positions =
            function.layout.last().map_or(0, |&block| self.blocks[block].last as usize + 2);
        self.pressures.reserve(positions);
        let mut changes = vec![0isize; positions];
        let mut leaves = vec![None; homes.len()];
        // Values are numbered in layout order, so each block's own come together.
        let mut own = (0..homes.len()).map(Value::new).peekable();
        for &block in &function.layout {
            let life = &self.blocks[block];
            life.live_out.iter().for_each(|value| leaves[value.index()] = Some(block));
            let entering = life.live_in.iter().map(|&value| (value, life.first, life.first));
            let defined = std::iter::from_fn(|| own.next_if(|value| homes[value.index()] == block));
            let defined = defined.map(|value| (value, self.def(value), self.def(value) + 1));
            for (value, start, least_end) in entering.chain(defined) {
                let end = match leaves[value.index()] == Some(block) {
                    true => life.last + 1,
                    false => self.uses(value)
                        [..self.uses(value).partition_point(|&at| at <= life.last)]
                        .last()
                        .copied()
                        .unwrap_or(0),
                };
                changes[start as usize] += 1;
                changes[end.max(least_end) as usize] -= 1;
            }
            let (mut live, mut most) = (0, life.live_in.len() as isize);
            for change in &changes[life.first as usize..=life.last as usize] {
                live += change;
                most = most.max(live);
                self.pressures.push(live as u32);
            }
            changes[life.last as usize + 1] = 0;
            self.blocks[block].pressure = most as usize;
            self.max_pressure = self.max_pressure.max(most as usize);
        }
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
    pub fn uses(&self, value: Value) -> &[Position] {
        &self.uses
            [self.use_starts[value.index()] as usize..self.use_starts[value.index() + 1] as usize]
    }

    /// A phi is defined at the first position of its block.
    #[inline]
    pub fn def(&self, value: Value) -> Position {
        self.spans[value.index()].0
    }

    /// The last position at which the value is live.
    #[inline]
    pub fn end(&self, value: Value) -> Position {
        self.spans[value.index()].1
    }

    /// The first use at or after a position.
    pub fn use_from(&self, value: Value, position: Position) -> Option<Position> {
        let uses = self.uses(value);
        uses.get(uses.partition_point(|&at| at < position)).copied()
    }
}

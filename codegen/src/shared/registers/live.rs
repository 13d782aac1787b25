//! The values of one class that are live at the ends of each block, on the function's present CFG.
//!
//! None of this depends on the order within blocks, so the allocator takes over what the scheduler
//! found. Live sets come from walking up from the uses to the definitions, 64 values at a time, so
//! the work is proportional to their size.
//!
//! That is quadratic where thousands of masks or constants are live across thousands of blocks. Most
//! of them are spilled anyway, so then the SGPR values that go far are left out of the sets. The
//! allocator finds them in no register when a block starts, and loads them where they are used.

use super::file::Class;
use super::values::{Input, Value, Values, is_renaming};
use crate::Allocator;
use crate::pass::Context;
use crate::shared::tables::sized;
use cranelift_entity::EntityRef;
use wavelift_amdgpu::Target;
use wavelift_mir::{Block, Cfg, Function, Opcode};

pub(crate) struct Live {
    pub class: Class,
    pub values: Values,
    /// For each block, the values that are live into it and then those that are live out, in order.
    sets: Vec<Value>,
    /// Where each of the sets starts, and where the last ends.
    bounds: Vec<u32>,
    /// The values that are left out, each with a block after which it is not live.
    pub left_out: Vec<(Value, Block)>,
}

/// A use in another block than the value's own, or on an edge from that block.
type Use = (Value, Block, bool);

/// With more live in the average block, a function is crowded.
const CROWD: usize = 256;
/// In a crowded function, values that are live for more blocks of the layout are left out.
const FAR: usize = 16;

impl Live {
    pub fn new(function: &Function, cfg: &Cfg, class: Class, target: &Target) -> Self {
        let (values, uses) = Self::uses(function, class, target);
        Self::from_uses(function, cfg, class, values, uses)
    }

    /// The sets of a crowded function are not whole, unless regalloc2 is to use them.
    pub fn of_sgprs(function: &Function, cfg: &Cfg, context: &Context) -> Self {
        let (values, mut uses) = Self::uses(function, Class::Scalar, context.target);
        let [crowd, far] = [CROWD, FAR].map(|size| context.options.huge(size));
        let mut left_out = Vec::new();
        if uses.len() > crowd && context.options.allocator == Allocator::Ssa {
            left_out = going_far(function, cfg, &values, &uses, [crowd, far]);
            uses.retain(|(value, ..)| left_out.binary_search_by_key(value, |it| it.0).is_err());
        }
        Self { left_out, ..Self::from_uses(function, cfg, Class::Scalar, values, uses) }
    }

    /// They are sorted by value.
    fn uses(function: &Function, class: Class, target: &Target) -> (Values, Vec<Use>) {
        let mut values = Values::new(function, class, target);
        let far = std::mem::take(&mut values.far_uses);
        let mut uses: Vec<_> =
            far.into_iter().map(|(value, block)| (value, block, false)).collect();
        for &block in &function.layout {
            uses.extend(values.phi_inputs(block).iter().filter_map(|phi| match phi.input {
                Input::Value(value) => Some((value, block, true)),
                Input::Constant(_) => None,
            }));
        }
        uses.sort_by_key(|&(value, ..)| value);
        (values, uses)
    }

    fn from_uses(
        function: &Function,
        cfg: &Cfg,
        class: Class,
        values: Values,
        uses: Vec<Use>,
    ) -> Self {
        let by_value: Vec<&[Use]> = uses.chunk_by(|a, b| a.0 == b.0).collect();
        let mut walk = Walk::new(function, cfg);
        // Each set's part of each batch of values.
        let (mut parts, mut bounds) = (Vec::new(), vec![0; 2 * function.block_count() + 2]);
        let followed: Vec<Value> = by_value.iter().map(|own| own[0].0).collect();
        for (batch, names) in by_value.chunks(64).zip(followed.chunks(64)) {
            walk.follow(&values, batch, |set, members| {
                parts.push((set, members, names));
                bounds[set + 2] += members.count_ones();
            });
        }
        (1..bounds.len()).for_each(|set| bounds[set] += bounds[set - 1]);
        let mut sets = vec![Value::NONE; bounds[bounds.len() - 1] as usize];
        for (set, mut members, names) in parts {
            let start = bounds[set + 1];
            bounds[set + 1] += members.count_ones();
            for place in &mut sets[start as usize..bounds[set + 1] as usize] {
                *place = names[members.trailing_zeros() as usize];
                members &= members - 1;
            }
        }
        Self { class, values, sets, bounds, left_out: Vec::new() }
    }

    fn set(&self, index: usize) -> &[Value] {
        &self.sets[self.bounds[index] as usize..self.bounds[index + 1] as usize]
    }

    /// The block's own phis are not among these.
    pub fn live_in(&self, block: Block) -> &[Value] {
        self.set(2 * block.index())
    }

    /// The inputs of its successors' phis are among these.
    pub fn live_out(&self, block: Block) -> &[Value] {
        self.set(2 * block.index() + 1)
    }

    /// Whether another analysis of the function finds the same, however it numbers the values.
    pub fn agrees_with(&self, other: &Self, function: &Function) -> bool {
        let sizes = |it: &Self, block| [it.live_in(block).len(), it.live_out(block).len()];
        self.values.len() == other.values.len()
            && function.layout.iter().all(|&block| sizes(self, block) == sizes(other, block))
    }

    /// For each instruction in layout order, the values that are live just after it or defined by it.
    pub fn pressures(&self, function: &Function) -> Vec<u32> {
        let mut pressures = Vec::with_capacity(function.inst_count());
        // The block in which each value is known to be needed further down.
        let mut needed_in = vec![None; self.values.len()];
        for &block in &function.layout {
            let (first, mut live) = (pressures.len(), self.live_out(block).len() as u32);
            self.live_out(block).iter().for_each(|value| needed_in[value.index()] = Some(block));
            pressures.resize(first + function.insts(block).len(), 0);
            for (&inst, pressure) in function.insts(block).iter().zip(&mut pressures[first..]).rev()
            {
                *pressure = live;
                if function.opcode(inst) == Opcode::Phi || is_renaming(function, self.class, inst) {
                    continue;
                }
                self.values.for_each(function.defs(inst), |value| {
                    if needed_in[value.index()] == Some(block) { live -= 1 } else { *pressure += 1 }
                });
                self.values.for_each(function.sources(inst), |value| {
                    live += u32::from(needed_in[value.index()].replace(block) != Some(block));
                });
            }
        }
        pressures
    }
}

/// A bit for each value of a batch.
#[derive(Clone, Copy, Default)]
struct Masks {
    defined: u64,
    live_in: u64,
    live_out: u64,
    /// What is live in, and has yet to be passed to the predecessors.
    news: u64,
}

struct Walk<'a> {
    cfg: &'a Cfg,
    masks: Vec<Masks>,
    reached: Vec<Block>,
    /// A bit for each block with news, in reverse postorder. The last goes first, so that few are
    /// visited twice. No word after `last_word` has any.
    waiting: Vec<u64>,
    last_word: usize,
}

impl<'a> Walk<'a> {
    fn new(function: &Function, cfg: &'a Cfg) -> Self {
        let masks = vec![Masks::default(); function.block_count()];
        let waiting = vec![0; function.block_count().div_ceil(64)];
        Self { cfg, masks, reached: Vec::new(), waiting, last_word: 0 }
    }

    fn next_block(&mut self) -> Option<Block> {
        self.last_word = self.waiting[..=self.last_word].iter().rposition(|&word| word != 0)?;
        let bit = self.waiting[self.last_word].ilog2() as usize;
        self.waiting[self.last_word] ^= 1 << bit;
        Some(self.cfg.reverse_postorder()[64 * self.last_word + bit])
    }

    /// Given the uses of each value of a batch, reports the number of each set with its members.
    fn follow(&mut self, values: &Values, batch: &[&[Use]], mut report: impl FnMut(usize, u64)) {
        for (bit, uses) in batch.iter().enumerate() {
            let home = values.home(uses[0].0);
            self.masks[home.index()].defined |= 1 << bit;
            self.reached.push(home);
            uses.iter().for_each(|&(_, block, is_on_edge)| self.reach(block, 1 << bit, is_on_edge));
        }
        while let Some(block) = self.next_block() {
            let news = std::mem::take(&mut self.masks[block.index()].news);
            self.cfg.predecessors(block).iter().for_each(|&from| self.reach(from, news, true));
        }
        for block in self.reached.drain(..) {
            let Masks { live_in, live_out, .. } = std::mem::take(&mut self.masks[block.index()]);
            let sets = (2 * block.index()..).zip([live_in, live_out]);
            sets.filter(|it| it.1 != 0).for_each(|(set, members)| report(set, members));
        }
    }

    #[inline]
    fn reach(&mut self, block: Block, members: u64, is_at_end: bool) {
        let masks = &mut self.masks[block.index()];
        masks.live_out |= if is_at_end { members } else { 0 };
        let news = members & !masks.defined & !masks.live_in;
        if news != 0 && masks.news == 0 {
            self.reached.push(block);
            if self.cfg.is_reachable(block) {
                let position = self.cfg.position(block);
                self.waiting[position / 64] |= 1 << (position % 64);
                self.last_word = self.last_word.max(position / 64);
            }
        }
        masks.live_in |= news;
        masks.news |= news;
    }
}

/// What [`Live::left_out`] holds, in order. Loops are contiguous in the layout.
#[inline(never)]
fn going_far(
    function: &Function,
    cfg: &Cfg,
    values: &Values,
    uses: &[Use],
    [crowd, far]: [usize; 2],
) -> Vec<(Value, Block)> {
    let layout = &function.layout;
    let mut places = sized::<Block, usize>(function.block_count());
    layout.iter().enumerate().for_each(|(place, &block)| places[block] = place);
    // For each block, the end of the loop that it heads, and that of all the loops around it.
    let (mut own_ends, mut outer_ends) = (Vec::new(), Vec::new());
    for (place, &block) in layout.iter().enumerate() {
        let end = cfg.predecessors(block).iter().map(|&from| places[from]).fold(place, usize::max);
        own_ends.push(end);
        outer_ends.push(outer_ends.last().map_or(end, |&outer| end.max(outer)));
    }
    let (mut found, mut all) = (Vec::new(), 0);
    for own in uses.chunk_by(|a, b| a.0 == b.0) {
        let home = places[values.home(own[0].0)];
        let last = own.iter().map(|it| places[it.1]).fold(home, usize::max);
        let end = own_ends[home + 1..last + 1].iter().take(far).copied().fold(last, usize::max);
        all += end - home;
        if end - home > far {
            found.push((own[0].0, layout[outer_ends[last]]));
        }
    }
    if all > crowd * layout.len() { found } else { Vec::new() }
}

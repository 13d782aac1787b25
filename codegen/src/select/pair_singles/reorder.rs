//! Which instructions may meet, and an order of a block in which the two of each pair do.
//!
//! Plain vector arithmetic goes wherever its sources are ready. Everything else keeps its order.

use crate::shared::machine::{modifiers_of, op_of};
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::Flags;
use wavelift_amdgpu::timing::Unit;
use wavelift_mir::{Block, Builder, Function, Inst, Opcode, Operand, PhysReg};

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub position: u32,
    /// The run of instructions between walls that it is in, and the most candidates on a chain to it.
    pub rank: (u32, u32),
}

#[derive(Clone, Copy, Default)]
struct Entry {
    place: Place,
    is_candidate: bool,
    /// If it keeps its order, the one before it that does.
    follows: Option<Inst>,
    /// The number of its pair, and the other instruction of that.
    pair: Option<(usize, Inst)>,
    is_placed: bool,
}

pub(super) struct Places(SecondaryMap<Inst, Entry>);

#[derive(PartialEq, Eq)]
enum Freedom {
    Free,
    Ordered,
    Wall,
}

fn freedom(function: &Function, inst: Inst) -> Freedom {
    let is_tied = |it: &Operand| matches!(it, Operand::Fixed(..) | Operand::Phys(_));
    let is_plain = || !function.operands(inst).iter().any(is_tied);
    let Some(op) = op_of(function, inst) else {
        let renames = matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence);
        return if renames && is_plain() { Freedom::Free } else { Freedom::Wall };
    };
    let is_named = |def: &Operand| def.phys().is_some_and(|it| it != PhysReg::NULL);
    if op.has(Flags::SIDE_EFFECTS | Flags::WRITES_EXEC) || function.defs(inst).iter().any(is_named)
    {
        Freedom::Wall
    } else if op.encoding().is_valu() && !op.has(Flags::READS_M0) && is_plain() {
        Freedom::Free
    } else {
        Freedom::Ordered
    }
}

/// Packed arithmetic cannot run beside a matrix instruction, and the plain kind can.
fn hides_arithmetic(function: &Function, block: Block, target: &Target) -> bool {
    let (mut beside, mut vector) = (0u32, 0);
    for &inst in function.insts(block) {
        match op_of(function, inst).map(|op| op.cost(modifiers_of(function, inst), target).holds) {
            Some([(Unit::Matrix, all), (_, head)]) => beside += u32::from(all - head),
            Some([(Unit::Vector, cycles), _]) => vector += u32::from(cycles),
            _ => {}
        }
    }
    2 * beside > vector
}

impl Places {
    pub fn new(function: &Function, is_candidate: impl Fn(Inst) -> bool, target: &Target) -> Self {
        let mut entries = sized::<Inst, Entry>(function.inst_count());
        // Run 0 is that of the instructions which are made later.
        let (mut run, mut position) = (1, 0);
        for &block in &function.layout {
            let (is_hidden, mut ordered) = (hides_arithmetic(function, block, target), None);
            for &inst in function.insts(block) {
                let freedom = freedom(function, inst);
                if freedom == Freedom::Wall {
                    (run, ordered) = (run + 1, None);
                }
                let follows =
                    if freedom == Freedom::Ordered { ordered.replace(inst) } else { None };
                let ranks = needs(function, inst, follows).map(|it| entries[it].place.rank);
                let is_candidate = freedom == Freedom::Free && !is_hidden && is_candidate(inst);
                let depth = ranks.fold((run, 0), Ord::max).1 + u32::from(is_candidate);
                position += 1;
                let place = Place { position, rank: (run, depth) };
                entries[inst] = Entry { place, is_candidate, follows, ..Entry::default() };
            }
        }
        Self(entries)
    }

    pub fn of(&self, inst: Inst) -> Option<Place> {
        self.0[inst].is_candidate.then_some(self.0[inst].place)
    }

    pub fn join(&mut self, pair: usize, [a, b]: [Inst; 2]) {
        (self.0[a].pair, self.0[b].pair) = (Some((pair, b)), Some((pair, a)));
    }

    /// Puts each pair in the place of its first instruction, after all that the second needs.
    #[inline(never)]
    pub fn refill(
        &mut self,
        builder: &mut Builder,
        block: Block,
        mut emit: impl FnMut(&mut Builder, usize),
    ) {
        let mut stack = builder.take(block);
        stack.reverse();
        while let Some(&inst) = stack.last() {
            let (function, own) = (&*builder.function, self.0[inst]);
            let both = [Some(inst), own.pair.map(|it| it.1)].into_iter().flatten();
            let all = both.clone().flat_map(|it| needs(function, it, self.0[it].follows));
            let is_missing =
                |&it: &Inst| !self.0[it].is_placed && self.0[it].place.rank.0 == own.place.rank.0;
            let missing: SmallVec<[Inst; 4]> = all.filter(is_missing).collect();
            if !own.is_placed && !missing.is_empty() && function.opcode(inst) != Opcode::Phi {
                stack.extend(missing.into_iter().rev());
                continue;
            }
            stack.pop();
            both.for_each(|it| self.0[it].is_placed = true);
            match own.pair {
                _ if own.is_placed => {}
                Some((pair, _)) => emit(builder, pair),
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
}

fn needs(function: &Function, inst: Inst, follows: Option<Inst>) -> impl Iterator<Item = Inst> {
    function.source_regs(inst).filter_map(|reg| function.def_inst(reg)).chain(follows)
}

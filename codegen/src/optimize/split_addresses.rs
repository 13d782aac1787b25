//! Regroups the terms of each global and LDS address to suit the addressing modes.
//!
//! An address becomes a base, plus a 32-bit index where the terms that differ between lanes fit in
//! one, plus a constant. Neighbouring accesses then share all but the constant, and each partial sum
//! is made outside the cycles that it does not change in. Requires generic code. The thread CFG does
//! not change.

mod terms;

use super::dead_code;
use crate::pass::{Context, PassResult};
use crate::shared::tables::sized;
use rustc_hash::FxHashMap;
use terms::{Facts, Sum, Term};
use wavelift_amdgpu::isa::Op;
use wavelift_analysis::{Changed, Cycles, Dominators};
use wavelift_mir::{AddressSpace, Block, Function, Inst, Opcode, Operand, Reg, SourceLoc, Type};

/// How many cycles a partial sum is moved out of.
const MAX_LEVELS: usize = 4;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let accesses = function.select_insts(|inst| sum_accessed(function, inst).is_some());
    let accesses: Vec<(Inst, Reg)> =
        accesses.into_iter().filter_map(|inst| Some((inst, function.address(inst)?))).collect();
    if accesses.is_empty() {
        return Ok(Changed::Nothing);
    }
    let mut wanted = sized::<Reg, bool>(function.reg_count());
    accesses.iter().for_each(|&(_, address)| wanted[address] = true);
    let (dominators, cycles) =
        (context.analyses.dominators(function), context.analyses.cycles(function));
    let mut rebuilder = Rebuilder {
        facts: Facts::new(function, &context.analyses.cfg(function), &cycles, context.target),
        place: (function.entry(), SourceLoc::UNKNOWN),
        function,
        dominators: &dominators,
        cycles: &cycles,
        has_wide_sum: Op::V_LSHL_ADD_U64.exists(context.target),
        levels: MAX_LEVELS,
        made: FxHashMap::with_capacity_and_hasher(2 * accesses.len(), Default::default()),
    };
    let mut rebuilt = sized::<Reg, Option<Reg>>(rebuilder.function.reg_count());
    for &block in dominators.preorder() {
        let room = Vec::with_capacity(rebuilder.function.insts(block).len() * 3 / 2);
        for inst in std::mem::replace(rebuilder.function.insts_mut(block), room) {
            let function = &mut *rebuilder.function;
            function.insts_mut(block).push(inst);
            if function.opcode(inst) == Opcode::PtrAdd && wanted[function.result(inst)] {
                let address = function.result(inst);
                rebuilder.place = (block, function[inst].loc);
                rebuilt[address] = Some(rebuilder.address(address));
            }
        }
    }
    for (inst, old) in accesses {
        let index = usize::from(function.opcode(inst) == Opcode::Store);
        function.sources_mut(inst)[index] = rebuilt[old].unwrap_or(old).into();
    }
    dead_code::eliminate(function);
    Ok(Changed::Instructions)
}

/// Flat and scratch addresses are left alone: only `inbounds` lets their constants be folded.
fn sum_accessed(function: &Function, inst: Inst) -> Option<Reg> {
    let address = function.address(inst)?;
    let space = function.ty(address).address_space()?;
    (matches!(space, AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::LOCAL)
        && function.opcode(function.def_inst(address)?) == Opcode::PtrAdd)
        .then_some(address)
}

struct Rebuilder<'a> {
    function: &'a mut Function,
    dominators: &'a Dominators,
    cycles: &'a Cycles,
    facts: Facts<'a>,
    /// The block that is being refilled, and the address's place in the source.
    place: (Block, SourceLoc),
    has_wide_sum: bool,
    /// How many cycles the next partial sum may leave.
    levels: usize,
    made: FxHashMap<(Opcode, Type, Reg, Option<Reg>), Reg>,
}

impl Rebuilder<'_> {
    fn address(&mut self, address: Reg) -> Reg {
        let ty = Type::scalar(self.function.ty(address).bits());
        let mut sum = self.facts.sum(self.function, address, ty == Type::S64);
        let mut index = Vec::new();
        if ty == Type::S64 {
            let parted = self.take_index(&mut sum);
            // Widening several uniform terms one by one costs more than an address for each lane.
            // With a one-instruction wide sum, so does widening one.
            let cheap = usize::from(self.has_wide_sum);
            let depth = self.cycles.block_depth(self.place.0);
            let strides: Vec<Reg> =
                sum.terms.iter().map(|it| it.reg).filter(|&it| self.facts.is_stride(it)).collect();
            let is_widened = |it: &&Term| it.rank.depth >= depth && !strides.contains(&it.reg);
            let widened = |sum: &Sum| sum.terms.iter().filter(is_widened).count();
            let whole = (parted.is_none() || widened(&sum) + cheap > 1)
                .then(|| self.facts.sum(self.function, address, false))
                .filter(|whole| parted.is_none() || widened(whole) < widened(&sum) + cheap);
            match whole {
                Some(whole) => sum = whole,
                None => index = parted.unwrap_or_default(),
            }
        }
        let (terms, constant) = (sum.terms.len(), sum.constant as i64);
        log::debug!(
            "{address} is a base of {terms} more terms, an index of {}, and {constant}",
            index.len()
        );
        let mut pointer = sum.root;
        if let Some(bits) = self.function.const_bits(pointer) {
            sum.constant = sum.constant.wrapping_add(bits);
            pointer = self.function.constant(self.function.ty(pointer), 0);
        }
        let is_row = |term: &Term| ty == Type::S64 && self.facts.is_stride(term.reg);
        let rows: Vec<Term> = sum.terms.iter().copied().filter(is_row).collect();
        sum.terms.retain(|term| !is_row(term));
        for terms in sum.terms.chunk_by(|a, b| a.rank.depth == b.rank.depth) {
            let narrow = ty == Type::S32 || terms::fit_in_32_bits(terms);
            pointer = self.advance(pointer, terms, if narrow { Type::S32 } else { ty });
        }
        // Outside the cycle, each row would hold registers. In it, each is made from the one before.
        self.levels = 0;
        pointer = self.advance(pointer, &rows, ty);
        self.levels = if rows.is_empty() { MAX_LEVELS } else { 0 };
        pointer = self.advance(pointer, &index, Type::S32);
        self.levels = MAX_LEVELS;
        if sum.constant & ty.mask() == 0 {
            return pointer;
        }
        let constant = self.function.constant(ty, sum.constant);
        self.binary(Opcode::PtrAdd, pointer, constant)
    }

    /// Takes out the terms of the 32-bit index, if what is left is then uniform.
    fn take_index(&self, sum: &mut Sum) -> Option<Vec<Term>> {
        let varying = || sum.terms.iter().filter(|term| term.rank.varies);
        if self.facts.varies(sum.root) || !terms::fit_in_32_bits(varying()) {
            return None;
        }
        let small = sum.terms.iter().filter(|term| term.extent().is_some());
        let all = terms::fit_in_32_bits(small);
        let goes = |term: &Term| term.rank.varies || all && term.extent().is_some();
        let index = sum.terms.iter().copied().filter(goes).collect();
        sum.terms.retain(|term| !goes(term));
        Some(index)
    }

    /// Adds the terms up in `ty`, and then to `pointer`. Wide terms share one shift, which is not free.
    fn advance(&mut self, pointer: Reg, terms: &[Term], ty: Type) -> Reg {
        let mut total = None;
        for level in terms.chunk_by(|a, b| a.rank.depth == b.rank.depth) {
            let zeros = level.iter().map(|term| term.scale.trailing_zeros());
            let shift = zeros.min().filter(|_| ty == Type::S64).unwrap_or(0);
            let mut part = None;
            for term in level {
                let value = self.resized(term.extension, ty, term.reg);
                let value = self.scaled(value, (term.scale as i64 >> shift) as u64);
                part = Some(self.plus(part, value));
            }
            let part = part.map(|part| self.scaled(part, 1 << shift));
            total = part.map(|part| self.plus(total, part));
        }
        let Some(total) = total else { return pointer };
        let width = Type::scalar(self.function.ty(pointer).bits());
        let total = self.resized(Opcode::ZExt, width, total);
        self.binary(Opcode::PtrAdd, pointer, total)
    }

    fn plus(&mut self, sum: Option<Reg>, value: Reg) -> Reg {
        sum.map_or(value, |sum| self.binary(Opcode::Add, sum, value))
    }

    fn scaled(&mut self, value: Reg, scale: u64) -> Reg {
        let (opcode, bits) = match scale {
            1 => return value,
            _ if scale.is_power_of_two() && scale <= self.function.ty(value).mask() => {
                (Opcode::Shl, scale.trailing_zeros().into())
            }
            _ => (Opcode::Mul, scale),
        };
        let constant = self.function.constant(self.function.ty(value), bits);
        self.binary(opcode, value, constant)
    }

    fn resized(&mut self, extension: Opcode, ty: Type, value: Reg) -> Reg {
        match self.function.ty(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Less => self.make(extension, ty, value, None),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.make(Opcode::Trunc, ty, value, None),
        }
    }

    fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        self.make(opcode, self.function.ty(a), a, Some(b))
    }

    fn make(&mut self, opcode: Opcode, ty: Type, a: Reg, b: Option<Reg>) -> Reg {
        let (here, loc) = self.place;
        let key = (opcode, ty, a, b);
        if let Some(&reg) = self.made.get(&key)
            && self.facts.homes[reg].is_some_and(|home| self.dominators.dominates(home, here))
        {
            return reg;
        }
        let block = self.outermost_place([Some(a), b].map(|reg| self.facts.homes[reg?]));
        let (result, sources) = (self.function.new_reg(ty), [a, b.unwrap_or(a)].map(Operand::Reg));
        let sources = &sources[..1 + usize::from(b.is_some())];
        let inst = self.function.new_inst(opcode, &[result.into()], sources, loc);
        let insts = self.function.insts_mut(block);
        insts.insert(insts.len() - usize::from(block != here), inst);
        self.facts.homes[result] = Some(block);
        self.made.insert(key, result);
        result
    }

    /// The block before the outermost cycle that holds none of `homes`.
    fn outermost_place(&self, homes: [Option<Block>; 2]) -> Block {
        let (cycles, mut block) = (self.cycles, self.place.0);
        for cycle in cycles.around(block).take(self.levels) {
            let changes = homes.iter().flatten().any(|&home| cycles.contains(cycle, home));
            match self.dominators.idom(cycles.header(cycle)) {
                Some(before)
                    if !changes
                        && cycles.is_reducible(cycle)
                        && cycles.innermost(before) == cycles.parent(cycle) =>
                {
                    block = before;
                }
                _ => break,
            }
        }
        block
    }
}

//! An address as a pointer, a constant, and multiples of other values.

use crate::optimize::loops::counter::Counter;
use crate::optimize::simplify::defined_by;
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavelift_amdgpu::Target;
use wavelift_analysis::{Cycles, Divergence, DivergenceSources, KnownBits};
use wavelift_mir::{Block, Cfg, Flags, Function, Inst, Opcode, Reg, Type};

/// How many instructions are looked through for one address.
const MAX_STEPS: u32 = 32;
/// A uniform value is a stride if it is multiplied by so many constants.
const LEAST_MULTIPLES: u8 = 3;

/// How often a value changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// The cycles around its definition.
    pub depth: u32,
    pub varies: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Term {
    pub reg: Reg,
    /// How it is widened, if it is narrower than the address.
    pub extension: Opcode,
    pub scale: u64,
    pub rank: Rank,
    /// Its greatest value, if it is never negative.
    max: Option<u64>,
}

impl Term {
    /// The most that it adds, if that fits in 32 bits.
    pub fn extent(&self) -> Option<u32> {
        self.max?.max(1).checked_mul(self.scale)?.try_into().ok()
    }
}

pub(super) fn fit_in_32_bits<'a>(terms: impl IntoIterator<Item = &'a Term>) -> bool {
    terms.into_iter().try_fold(0u32, |sum, term| sum.checked_add(term.extent()?)).is_some()
}

pub(super) struct Sum {
    pub root: Reg,
    /// By rank.
    pub terms: SmallVec<[Term; 4]>,
    pub constant: u64,
    steps: u32,
    by_lanes: bool,
}

/// How the value being looked at reaches the width of the address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Widening {
    None,
    Signed,
    Unsigned,
    /// It is not negative, so both are right.
    Either,
}

pub(super) struct Facts<'a> {
    cycles: &'a Cycles,
    pub homes: SecondaryMap<Reg, Option<Block>>,
    /// A guess at divergence that looks at data only. It steers the grouping and nothing else.
    varying: SecondaryMap<Reg, bool>,
    /// Pointers that are computed whatever becomes of the addresses made from them.
    needed: SecondaryMap<Reg, bool>,
    /// The greatest value of a loop counter, and of sums and multiples of it.
    counter_max: SecondaryMap<Reg, Option<u64>>,
    multiples: SecondaryMap<Reg, u8>,
    known: KnownBits,
}

impl<'a> Facts<'a> {
    pub fn new(function: &Function, cfg: &Cfg, cycles: &'a Cycles, target: &Target) -> Self {
        let mut facts = Self {
            cycles,
            // Sums that are rebuilt make new registers.
            homes: sized(2 * function.reg_count()),
            varying: sized(function.reg_count()),
            needed: sized(function.reg_count()),
            counter_max: SecondaryMap::new(),
            multiples: SecondaryMap::new(),
            known: KnownBits::new(),
        };
        for (index, param) in function.params.iter().enumerate() {
            let varies = target.is_divergent_param(function, index);
            param.parts.iter().for_each(|&(reg, _)| facts.varying[reg] = varies);
        }
        for counter in cycles.iter().filter_map(|cycle| Counter::of(function, cfg, cycles, cycle)) {
            let Counter { phi, ends: [first, last], .. } = counter;
            facts.counter_max[phi] =
                u64::try_from(first.max(last)).ok().filter(|_| first.min(last) >= 0);
        }
        for &block in cfg.reverse_postorder() {
            function.insts(block).iter().for_each(|&it| facts.note(function, block, it, target));
        }
        facts
    }

    fn note(&mut self, function: &Function, block: Block, inst: Inst, target: &Target) {
        let inherited = function.source_regs(inst).any(|reg| self.varying[reg]);
        for (index, reg) in function.def_regs(inst).enumerate() {
            self.homes[reg] = Some(block);
            self.varying[reg] = match target.divergence(function, inst, index) {
                Divergence::Inherited => inherited,
                divergence => !matches!(divergence, Divergence::Never),
            };
        }
        if function.opcode(inst) == Opcode::Mul
            && function.const_bits(function.source(inst, 1)).is_some()
        {
            let count = &mut self.multiples[function.source(inst, 0)];
            *count = count.saturating_add(1);
        }
        if function.opcode(inst) == Opcode::Phi {
            function.source_regs(inst).for_each(|reg| self.needed[reg] = true);
        } else if matches!(
            function.opcode(inst),
            Opcode::Add | Opcode::Or | Opcode::Mul | Opcode::Shl
        ) && function.source_regs(inst).any(|reg| self.counter_max[reg].is_some())
            && let Some(most) = self.most(function, inst)
        {
            self.counter_max[function.result(inst)] = Some(most);
        }
    }

    fn max(&mut self, function: &Function, reg: Reg) -> u64 {
        self.known.get(function, reg).max().min(self.counter_max[reg].unwrap_or(u64::MAX))
    }

    /// The greatest result of a sum or product that is sure not to reach the sign bit.
    fn most(&mut self, function: &Function, inst: Inst) -> Option<u64> {
        let combine: fn(u64, u64) -> Option<u64> = match function.opcode(inst) {
            Opcode::Add | Opcode::Or => u64::checked_add,
            Opcode::Mul => u64::checked_mul,
            Opcode::Shl => |a, by| a.checked_mul(1u64.checked_shl(by.try_into().ok()?)?),
            _ => return None,
        };
        let ty = function.ty(function.result(inst));
        (ty.is_scalar() && ty.bits() <= 64).then_some(())?;
        let [a, b] = [0, 1].map(|index| self.max(function, function.source(inst, index)));
        combine(a, b).filter(|&most| most <= ty.mask() >> 1)
    }

    pub fn varies(&self, reg: Reg) -> bool {
        self.varying[reg]
    }

    /// Whether it is the distance between the rows of a tile, as far as can be told.
    pub fn is_stride(&self, reg: Reg) -> bool {
        self.multiples[reg] >= LEAST_MULTIPLES && !self.varies(reg)
    }

    fn depth(&self, reg: Reg) -> u32 {
        self.homes[reg].map_or(0, |home| self.cycles.block_depth(home))
    }

    /// With `by_lanes`, uniform terms are parted from the others.
    pub fn sum(&mut self, function: &Function, address: Reg, by_lanes: bool) -> Sum {
        let mut sum =
            Sum { root: address, terms: SmallVec::new(), constant: 0, steps: 0, by_lanes };
        let width = function.ty(address).bits();
        while let Some(add) = defined_by(function, sum.root, Opcode::PtrAdd)
            && let step = function.source(add, 1)
            && function.ty(step).bits() == width
            && !self.needed[sum.root]
            && sum.steps < MAX_STEPS
        {
            sum.steps += 1;
            self.expand(function, &mut sum, step, Widening::None, 1);
            sum.root = function.source(add, 0);
        }
        let (floor, mask) = (self.depth(sum.root), Type::scalar(width).mask());
        sum.terms.retain(|term| term.scale & mask != 0);
        if width > 32 && self.varies(sum.root) {
            sum.terms.iter_mut().for_each(|term| term.rank.depth = term.rank.depth.max(floor));
        }
        sum.terms.sort_by_key(|term| (term.rank, term.reg));
        sum
    }

    /// Adds `scale` times a value to the sum, and gives its greatest value if it is never negative.
    /// A value stays whole unless a constant, a stride or terms of different ranks are inside it.
    fn expand(
        &mut self,
        function: &Function,
        sum: &mut Sum,
        reg: Reg,
        widening: Widening,
        scale: u64,
    ) -> Option<u64> {
        let ty = function.ty(reg);
        let is_positive = |max: &u64| *max <= ty.mask() >> 1;
        if let Some(bits) = function.const_bits(reg) {
            let value =
                if widening == Widening::Unsigned { bits } else { ty.sign_extend(bits) as u64 };
            sum.constant = sum.constant.wrapping_add(value.wrapping_mul(scale));
            return Some(bits).filter(is_positive);
        }
        let (count, constant) = (sum.terms.len(), sum.constant);
        let opened =
            function.def_inst(reg).and_then(|it| self.open(function, sum, it, widening, scale));
        let max = self.max(function, reg).min(opened.flatten().unwrap_or(u64::MAX));
        let rank = Rank { depth: self.depth(reg), varies: sum.by_lanes && self.varies(reg) };
        let is_mixed =
            sum.terms[count..].iter().any(|it| it.rank != rank || self.is_stride(it.reg));
        // One term costs less scaled once, and in its own width, as long as that stays narrow.
        let is_cheaper =
            matches!(&sum.terms[count..], [only] if ty.bits() > 32 || only.extent().is_some());
        if opened.is_none() || !(is_mixed || is_cheaper || sum.constant != constant) {
            sum.terms.truncate(count);
            let is_signed = widening == Widening::Signed && !is_positive(&max);
            let extension = if is_signed { Opcode::SExt } else { Opcode::ZExt };
            sum.terms.push(Term { reg, extension, scale, rank, max: (!is_signed).then_some(max) });
        }
        Some(max).filter(is_positive)
    }

    /// Expands the sources of an instruction that widening distributes over. Then as [`Self::expand`].
    fn open(
        &mut self,
        function: &Function,
        sum: &mut Sum,
        inst: Inst,
        widening: Widening,
        scale: u64,
    ) -> Option<Option<u64>> {
        use Opcode::*;
        let opcode = function.opcode(inst);
        if sum.steps >= MAX_STEPS || !matches!(opcode, Add | Sub | Or | Shl | Mul | ZExt | SExt) {
            return None;
        }
        sum.steps += 1;
        let (a, flags) = (function.source(inst, 0), function[inst].flags);
        if matches!(opcode, ZExt | SExt) {
            let inner = match opcode {
                ZExt if flags.contains(Flags::NNEG) => Widening::Either,
                ZExt => Widening::Unsigned,
                _ if widening == Widening::Unsigned => return None,
                _ => Widening::Signed,
            };
            return Some(self.expand(function, sum, a, inner, scale));
        }
        let (b, ty) = (function.source(inst, 1), function.ty(a));
        let factor = match opcode {
            Shl => Some(1 << function.const_bits(b).filter(|&by| by < u64::from(ty.bits()) - 1)?),
            Mul => Some(function.const_bits(b)?),
            _ => None,
        };
        let inner = self.distributed(function, inst, widening)?;
        Some(if let Some(factor) = factor {
            let wide =
                if inner == Widening::Unsigned { factor } else { ty.sign_extend(factor) as u64 };
            let max = self.expand(function, sum, a, inner, scale.wrapping_mul(wide));
            max.and_then(|max| max.checked_mul(factor))
        } else {
            let first = self.expand(function, sum, a, inner, scale);
            let scale = if opcode == Sub { scale.wrapping_neg() } else { scale };
            let second = self.expand(function, sum, b, inner, scale).filter(|_| opcode != Sub);
            first.zip(second).and_then(|(a, b)| a.checked_add(b))
        })
    }

    /// How the sources are widened, if the instruction is a sum or product that does not wrap.
    fn distributed(
        &mut self,
        function: &Function,
        inst: Inst,
        widening: Widening,
    ) -> Option<Widening> {
        let mut flags = function[inst].flags;
        if function.opcode(inst) == Opcode::Or {
            let [a, b] = [0, 1].map(|index| self.known.get(function, function.source(inst, index)));
            let common = !(a.zeros() | b.zeros()) & function.ty(function.result(inst)).mask();
            (flags.contains(Flags::DISJOINT) || common == 0).then_some(())?;
            flags |= Flags::NSW | Flags::NUW;
        } else if self.most(function, inst).is_some() {
            flags |= Flags::NSW | Flags::NUW;
        }
        match widening {
            Widening::None => Some(widening),
            Widening::Unsigned | Widening::Either if flags.contains(Flags::NUW) => {
                Some(Widening::Unsigned)
            }
            Widening::Signed | Widening::Either if flags.contains(Flags::NSW) => {
                Some(Widening::Signed)
            }
            _ => None,
        }
    }
}

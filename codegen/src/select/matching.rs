//! Looking at the generic definitions of operands.
//!
//! A pattern uses the sources of a definition in the place of its result. That is only right while
//! control is still inside the cycles around the definition: once lanes leave a cycle at different
//! times, its scalar values no longer are what each lane saw.

use super::Selector;
use super::value::Value;
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use wavelift_amdgpu::isa::{self, Op};
use wavelift_analysis::{Bits, Cycles};
use wavelift_mir::{Bank, Block, Cfg, Flags, Function, Inst, Opcode, Operand, Reg, Type};

const COMMON_USES: u32 = 3;

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    block: PackedOption<Block>,
    /// The user that is selected last.
    pub last_user: PackedOption<Inst>,
    /// It is used outside the innermost cycle around its definition.
    pub leaves_cycle: bool,
    /// More than its low dword may matter.
    pub needs_high: bool,
    /// Its instruction already does the work of two. Folding it into a third would undo that.
    fused: bool,
}

pub(super) fn survey(function: &Function, cfg: &Cfg, cycles: &Cycles) -> SecondaryMap<Reg, Usage> {
    let mut usage = sized::<Reg, Usage>(function.reg_count());
    for &block in &function.layout {
        for &inst in function.insts(block) {
            function.def_regs(inst).for_each(|reg| usage[reg].block = block.into());
            // A phi is the one user that the backward walk can meet after the definition.
            if function.opcode(inst) == Opcode::Phi {
                function.source_regs(inst).for_each(|reg| usage[reg].needs_high = true);
            }
        }
    }
    for &block in cfg.reverse_postorder().iter().rev() {
        for &inst in function.insts(block).iter().rev() {
            let needs_high = match function.opcode(inst) {
                Opcode::Trunc => false,
                opcode if carries_only_upwards(opcode) => usage[function.result(inst)].needs_high,
                _ => true,
            };
            for reg in function.source_regs(inst) {
                let usage = &mut usage[reg];
                usage.last_user = usage.last_user.expand().or(Some(inst)).into();
                usage.needs_high |= needs_high;
                let cycle = usage.block.expand().and_then(|home| cycles.innermost(home));
                usage.leaves_cycle |= cycle.is_some_and(|cycle| !cycles.contains(cycle, block));
            }
        }
    }
    usage
}

/// The low dword of the result depends only on the low dwords of the sources.
fn carries_only_upwards(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Add | Sub | Mul | And | Or | Xor | Shl)
}

impl Selector<'_> {
    /// The definition of `reg`, if its sources may be used here.
    #[inline(always)]
    pub(super) fn definition(&self, reg: Reg) -> Option<(Opcode, Inst)> {
        let inst = self.function().def_inst(reg)?;
        self.is_visible(reg).then(|| (self.function().opcode(inst), inst))
    }

    fn is_visible(&self, reg: Reg) -> bool {
        let is_near = |home| home == self.out.block || self.out.is_inside_cycles_of(home);
        self.optimize && self.usage[reg].block.expand().is_some_and(is_near)
    }

    #[inline(always)]
    pub(super) fn defined_by(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        let inst = self.function().def_inst(reg)?;
        (self.function().opcode(inst) == opcode && self.is_visible(reg)).then_some(inst)
    }

    #[inline]
    pub(super) fn pair(&self, inst: Inst) -> [Reg; 2] {
        match *self.function().sources(inst) {
            [Operand::Reg(a), Operand::Reg(b), ..] => [a, b],
            _ => unreachable!("the first two sources are registers"),
        }
    }

    /// The two sources of the `opcode` that defines `reg`.
    pub(super) fn binary(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; 2]> {
        self.defined_by(reg, opcode).map(|inst| self.pair(inst))
    }

    /// The sources of an addition, or of an `or` that has no carries to lose.
    pub(super) fn sum(&self, reg: Reg) -> Option<[Reg; 2]> {
        let (opcode, inst) = self.definition(reg)?;
        let disjoint =
            opcode == Opcode::Or && self.function()[inst].flags.contains(Flags::DISJOINT);
        (opcode == Opcode::Add || disjoint).then(|| self.pair(inst))
    }

    /// The source of the `opcode` that defines `reg`, and the constant that is its other source.
    pub(super) fn with_constant(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, u64)> {
        self.split_constant(self.binary(reg, opcode)?, opcode.is_commutative())
    }

    pub(super) fn split_constant(&self, [a, b]: [Reg; 2], commutes: bool) -> Option<(Reg, u64)> {
        let constant = |reg| self.function().const_bits(reg);
        constant(b).map(|bits| (a, bits)).or_else(|| Some((b, constant(a).filter(|_| commutes)?)))
    }

    /// What `reg` is the complement of.
    pub(super) fn complement(&self, reg: Reg) -> Option<Reg> {
        let (source, bits) = self.with_constant(reg, Opcode::Xor)?;
        (bits == self.function().ty(reg).mask()).then_some(source)
    }

    /// Whether the instruction that makes `reg` goes away if this one does its work, and ran as often.
    pub(super) fn is_only_used_here(&self, reg: Reg) -> bool {
        let usage = self.usage[reg];
        let cycle = |block| self.out.cycles.innermost(block);
        self.uses.count(reg) == 1
            && usage.block.expand().is_some_and(|home| cycle(home) == cycle(self.out.block))
    }

    pub(super) fn can_absorb(&self, reg: Reg) -> bool {
        self.is_only_used_here(reg) && !self.usage[reg].fused
    }

    pub(super) fn mark_fused(&mut self, value: Value) -> Value {
        let result = self.result();
        self.usage[result].fused = true;
        value
    }

    /// One vector instruction in the place of two, unless its operands would need a move.
    pub(super) fn fuse(&mut self, op: Op, sources: [Value; 3]) -> Option<Value> {
        op.exists(self.out.target).then_some(())?;
        let pays = match self.out.moves_needed(op, &sources) {
            0 => true,
            1 => sources.iter().any(|&source| self.is_common_literal(op, source)),
            _ => false,
        };
        pays.then(|| {
            let value = self.out.op(op, sources);
            self.mark_fused(value)
        })
    }

    /// Whether moving the value serves several instructions.
    fn is_common_literal(&mut self, op: Op, value: Value) -> bool {
        let literal =
            value.bits().filter(|&bits| !isa::is_inline_constant(bits.into(), op.sources()[0]));
        literal.is_some_and(|bits| {
            let constant = self.out.function.constant(Type::S32, bits.into());
            self.uses.count(constant) >= COMMON_USES && !self.out.is_free_in(value, Bank::Sgpr)
        })
    }

    /// Fuses `inner(a, b)`, which is one source of this instruction, with the other source.
    pub(super) fn fuse_either(&mut self, inner: Opcode, op: Op) -> Option<Value> {
        both_orders(self.pair(self.inst)).into_iter().find_map(|[x, y]| {
            let sources = if inner == Opcode::Add { self.sum(x) } else { self.binary(x, inner) };
            let [a, b] = sources.filter(|_| self.can_absorb(x))?;
            // A wide shift can move the low dword out altogether.
            let is_wide_shift = inner == Opcode::Shl && self.function().ty(a).bits() > 32;
            (!is_wide_shift || self.bits(b).max() < 32).then_some(())?;
            self.fuse(op, [a, b, y].map(|reg| self.low(reg)))
        })
    }

    pub(super) fn bits(&mut self, reg: Reg) -> Bits {
        self.known.get(self.out.function, reg)
    }
}

pub(super) fn both_orders<T: Copy>([a, b]: [T; 2]) -> [[T; 2]; 2] {
    [[a, b], [b, a]]
}

//! Joins two `f32` sums, products or multiply-adds into one packed instruction, where that takes no
//! move: each source of the two is one value, or in one aligned pair of registers. Sums that are
//! carried by phis can be paired too, since the allocator is free to put those side by side.
//!
//! Requires selected MIR. The second instruction moves up to the first, which it can because its
//! sources are in the same registers. Walks the thread CFG in layout order.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Modifiers, Op, is_inline_constant};
use wavelift_analysis::{Changed, Uses};
use wavelift_mir::{Bank, Builder, Function, Inst, Opcode, Operand, Reg, RegDef, Type};

use crate::pass::{Context, PassResult};
use crate::shared::machine::{Emit, modifiers_of, op_of};

/// How far an instruction may move up. Its result takes a register all that way.
const REACH: usize = 48;

/// What two instructions must have in common in one source.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shared {
    Constant(i64),
    Single(Reg),
    /// The aligned pair that starts at this dword of a tuple.
    Pair(Reg, u8),
    /// Each has a phi of its own.
    Phis,
}

#[derive(Clone, Copy)]
struct Source {
    shared: Shared,
    operand: Operand,
    high: bool,
    negated: bool,
}

#[derive(Clone)]
struct Candidate {
    op: Op,
    def: Reg,
    sources: SmallVec<[Source; 3]>,
}

struct Pairing {
    uses: Rc<Uses>,
    /// For the result of a paired instruction: the pair, and whether it is the high half.
    halves: SecondaryMap<Reg, Option<(Reg, bool)>>,
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !context.target.has(Feature::PackedF32) {
        return Ok(Changed::Nothing);
    }
    let mut pairing =
        Pairing { uses: context.analyses.uses(function), halves: SecondaryMap::new() };
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        let insts = builder.take(block);
        let mut pairs = pairing.find(builder.function, &insts);
        for inst in insts {
            builder.loc = builder.function[inst].loc;
            match pairs.remove(&inst) {
                Some(Some((result, both))) => emit(&mut builder, result, &both),
                Some(None) => {}
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    Ok(Changed::Instructions)
}

/// For the first instruction of each pair, its result and its low and high halves. The second has none.
type Pairs = FxHashMap<Inst, Option<(Reg, [Candidate; 2])>>;

impl Pairing {
    fn find(&mut self, function: &mut Function, insts: &[Inst]) -> Pairs {
        let (mut pairs, mut waiting) = (Pairs::default(), FxHashMap::default());
        for (at, &inst) in insts.iter().enumerate() {
            let Some(second) = self.candidate(function, inst) else { continue };
            let key =
                (second.op, [0, 1, 2].map(|index| second.sources.get(index).map(|it| it.shared)));
            let Some((start, first)) =
                waiting.remove(&key).filter(|(start, _)| at - start <= REACH)
            else {
                waiting.insert(key, (at, second));
                continue;
            };
            // The halves keep the order of the last source that has one, so that chains stay in place.
            let mut both: [Candidate; 2] = [first, second];
            both.sort_by_key(|it| {
                it.sources.iter().rfold(0, |bits, source| bits << 1 | u8::from(source.high))
            });
            let result = function.new_reg_in(Bank::Vgpr, Type::S64);
            for (half, high) in both.iter().zip([false, true]) {
                self.halves[half.def] = Some((result, high));
            }
            pairs.extend([(insts[start], Some((result, both))), (inst, None)]);
        }
        pairs
    }

    fn candidate(&self, function: &Function, inst: Inst) -> Option<Candidate> {
        let (op, subtracted) = match op_of(function, inst)? {
            Op::V_ADD_F32 => (Op::V_PK_ADD_F32, None),
            Op::V_SUB_F32 => (Op::V_PK_ADD_F32, Some(1)),
            Op::V_MUL_F32 => (Op::V_PK_MUL_F32, None),
            Op::V_FMA_F32 => (Op::V_PK_FMA_F32, None),
            _ => return None,
        };
        let modifiers = modifiers_of(function, inst);
        let others = (0..3).fold(modifiers, |all, index| all.with_neg(index, false));
        let (Modifiers::NONE, &[Operand::Reg(def)]) = (others, function.defs(inst)) else {
            return None;
        };
        let mut sources = SmallVec::<[Source; 3]>::new();
        for (index, &operand) in function.sources(inst).iter().enumerate() {
            let (shared, high) = self.place(function, operand)?;
            let negated = modifiers.neg(index) != (subtracted == Some(index));
            sources.push(Source { shared, operand, high, negated });
        }
        let count = |test: &dyn Fn(&Source) -> bool| sources.iter().filter(|it| test(it)).count();
        let scalars =
            count(&|it| it.operand.reg().is_some_and(|reg| function.bank(reg) != Bank::Vgpr));
        let in_pairs = count(&|it| matches!(it.shared, Shared::Pair(..)));
        (scalars <= 1 && in_pairs > 0 && count(&|it| it.shared == Shared::Phis) <= 1)
            .then_some(Candidate { op, def, sources })
    }

    fn place(&self, function: &Function, operand: Operand) -> Option<(Shared, bool)> {
        let is_phi =
            |reg| function.def_inst(reg).is_some_and(|def| function.opcode(def) == Opcode::Phi);
        Some(match operand {
            Operand::Imm(bits) if is_inline_constant(bits, Op::V_ADD_F32.sources()[0]) => {
                (Shared::Constant(bits), false)
            }
            Operand::Sub { reg, offset, .. }
                if u32::from(offset | 1) < function.ty(reg).dwords() =>
            {
                (Shared::Pair(reg, offset & !1), offset & 1 != 0)
            }
            Operand::Reg(reg) => match self.halves[reg] {
                _ if function.is_undef(reg) => return None,
                Some((pair, high)) => (Shared::Pair(pair, 0), high),
                None if is_phi(reg)
                    && self.uses.count(reg) == 1
                    && function.bank(reg) == Bank::Vgpr =>
                {
                    (Shared::Phis, false)
                }
                None => (Shared::Single(reg), false),
            },
            _ => return None,
        })
    }
}

fn emit(builder: &mut Builder, result: Reg, [low, high]: &[Candidate; 2]) {
    let (mut modifiers, mut sources) = (Modifiers::NONE, SmallVec::<[Operand; 3]>::new());
    for (index, (low, high)) in low.sources.iter().zip(&high.sources).enumerate() {
        sources.push(match low.shared {
            Shared::Constant(bits) => Operand::Imm(bits),
            Shared::Pair(reg, _) if builder.ty(reg).dwords() == 2 => reg.into(),
            Shared::Pair(reg, offset) => Operand::Sub { reg, offset, dwords: 2 },
            Shared::Phis => sequence(builder, Bank::Vgpr, [low.operand, high.operand]),
            Shared::Single(reg) => {
                let bank = builder.function.bank(reg);
                let unused = builder.function.new_reg_in(bank, Type::S32);
                builder.function.set_def(unused, RegDef::Undef);
                sequence(builder, bank, [reg.into(), unused.into()])
            }
        });
        let reads_low = !high.high && high.shared != Shared::Phis;
        modifiers = modifiers
            .with_op_sel(modifiers.op_sel() | u8::from(low.high) << index)
            .with_op_sel_hi(modifiers.op_sel_hi() & !(u8::from(reads_low) << index))
            .with_neg(index, low.negated)
            .with_neg_hi(index, high.negated);
    }
    builder.emit_with(low.op, modifiers, &[result.into()], &sources);
    for (offset, def) in [(0, low.def), (1, high.def)] {
        builder.inst(
            Opcode::Copy,
            &[def.into()],
            &[Operand::Sub { reg: result, offset, dwords: 1 }],
        );
    }
}

fn sequence(builder: &mut Builder, bank: Bank, halves: [Operand; 2]) -> Operand {
    let pair = builder.function.new_reg_in(bank, Type::S64);
    builder.inst(Opcode::RegSequence, &[pair.into()], &halves);
    pair.into()
}

//! Computes cheap values again in each block that uses them, where they would otherwise be spilled.
//!
//! It pays for a family: values that are each one instruction away from the same VGPR, as the
//! indices and addresses of a tile are. Only that VGPR then has to stay live.

use crate::shared::machine::{modifiers_of, op_of, remove_unused};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_amdgpu::isa::{Form, Op};
use wavelift_analysis::{Cycle, Cycles};
use wavelift_mir::{Bank, Block, Builder, Function, Inst, Opcode, Operand, Reg, Type};

const SMALLEST_FAMILY: u32 = 3;
/// The most instructions that one use may cost.
const LONGEST_CHAIN: u8 = 2;

/// Returns whether anything changed. `pressure` has an entry for each instruction.
#[inline(never)]
pub(super) fn run(function: &mut Function, cycles: &Cycles, pressure: &[u32], limit: u32) -> bool {
    let chosen = choose(function, cycles, pressure, limit);
    if chosen.values().all(Option::is_none) {
        return false;
    }
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        let mut copies = Copies { chosen: &chosen, block, made: FxHashMap::default() };
        for inst in builder.take(block) {
            if builder.function.opcode(inst) != Opcode::Phi {
                for index in 0..builder.function.sources(inst).len() {
                    let source = builder.function.sources(inst)[index];
                    let local = copies.local(&mut builder, source);
                    builder.function.sources_mut(inst)[index] = local;
                }
            }
            builder.keep(inst);
        }
        builder.finish(block);
    }
    remove_unused(function, |function, inst| derivation(function, inst).is_some());
    true
}

/// A value to compute again: its block, and its instruction's sources before any was replaced.
#[derive(Clone)]
struct Recipe {
    home: Block,
    inst: Inst,
    sources: SmallVec<[Operand; 3]>,
    length: u8,
}

type Recipes = SecondaryMap<Reg, Option<Box<Recipe>>>;

/// The result of a cheap instruction, and the one VGPR that it reads.
fn derivation(function: &Function, inst: Inst) -> Option<(Reg, Reg)> {
    let is_cheap = matches!(
        op_of(function, inst)?,
        Op::V_OR_B32
            | Op::V_XOR_B32
            | Op::V_AND_B32
            | Op::V_ADD_U32
            | Op::V_LSHLREV_B32
            | Op::V_LSHRREV_B32
            | Op::V_LSHL_ADD_U32
            | Op::V_LSHL_OR_B32
            | Op::V_ADD_LSHL_U32
            | Op::V_AND_OR_B32
    );
    let is_plain = matches!(modifiers_of(function, inst).form(), Form::E32 | Form::E64);
    let &[Operand::Reg(result)] = function.defs(inst) else { return None };
    let mut vectors = function.source_regs(inst).filter(|&reg| function.bank(reg) == Bank::Vgpr);
    let parent = vectors.next().filter(|&reg| function.ty(reg).dwords() == 1)?;
    (is_cheap && is_plain && vectors.next().is_none()).then_some((result, parent))
}

fn choose(function: &Function, cycles: &Cycles, pressure: &[u32], limit: u32) -> Recipes {
    // Places are counted in the instructions before them that have too many values live.
    let (mut pressure, mut crowded) = (pressure.iter(), 0u32);
    let mut ends = SecondaryMap::<Block, u32>::new();
    let mut cycle_ends = SecondaryMap::<Cycle, u32>::new();
    let mut last_users = SecondaryMap::<Reg, Option<Block>>::new();
    let mut candidates = Vec::new();
    for &block in &function.layout {
        for &inst in function.insts(block) {
            crowded += u32::from(pressure.next().is_some_and(|&live| live > limit));
            function.source_regs(inst).for_each(|reg| last_users[reg] = Some(block));
            // An SGPR of a cycle may have changed by the time that a lane which left it gets there.
            let is_scalar = |reg| function.bank(reg) != Bank::Vgpr;
            let derived = derivation(function, inst).filter(|_| {
                cycles.innermost(block).is_none() || !function.source_regs(inst).any(is_scalar)
            });
            candidates.extend(derived.map(|regs| (block, inst, regs, crowded)));
        }
        ends[block] = crowded;
        cycles.innermost(block).into_iter().for_each(|cycle| cycle_ends[cycle] = crowded);
    }
    let end = |block| cycles.innermost(block).map_or(ends[block], |cycle| cycle_ends[cycle]);
    candidates.retain(|&(home, _, (result, _), start)| {
        last_users[result].is_some_and(|user| user != home && end(user) > start)
    });
    let mut families = SecondaryMap::<Reg, u32>::new();
    candidates.iter().for_each(|&(_, _, (_, parent), _)| families[parent] += 1);
    let mut recipes = Recipes::new();
    for (home, inst, (result, parent), _) in candidates {
        let length = recipes[parent].as_ref().map_or(0, |recipe| recipe.length) + 1;
        if length <= LONGEST_CHAIN && (length > 1 || families[parent] >= SMALLEST_FAMILY) {
            let sources = function.sources(inst).into();
            recipes[result] = Some(Box::new(Recipe { home, inst, sources, length }));
        }
    }
    recipes
}

struct Copies<'a> {
    chosen: &'a Recipes,
    block: Block,
    made: FxHashMap<Reg, Reg>,
}

impl Copies<'_> {
    /// What stands for an operand in this block.
    fn local(&mut self, builder: &mut Builder, mut operand: Operand) -> Operand {
        if let Some(reg) = operand.reg_mut()
            && let Some(recipe) = self.chosen[*reg].as_ref().filter(|it| it.home != self.block)
        {
            let copy = self.made.get(reg).copied().unwrap_or_else(|| self.make(builder, recipe));
            self.made.insert(std::mem::replace(reg, copy), copy);
        }
        operand
    }

    fn make(&mut self, builder: &mut Builder, recipe: &Recipe) -> Reg {
        let sources: SmallVec<[Operand; 3]> =
            recipe.sources.iter().map(|&source| self.local(builder, source)).collect();
        let data = builder.function[recipe.inst];
        let result = builder.function.new_reg_in(Bank::Vgpr, Type::S32);
        builder.function.inherit_name(result, builder.function.result(recipe.inst));
        builder.loc = data.loc;
        let copy = builder.inst(builder.function.opcode(recipe.inst), &[result.into()], &sources);
        builder.function[copy].modifiers = data.modifiers;
        result
    }
}

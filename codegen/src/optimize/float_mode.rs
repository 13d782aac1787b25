//! `pin-float-operations`: keeps each float operation under the mode that the source gives it.
//!
//! Requires generic code that has not been optimised. It walks no CFG. Most functions are left
//! alone. In one that writes MODE, calls one that does, or has a constrained operation with a dynamic
//! rounding mode, the sources and the result of each float operation go through a pin. No pass then
//! folds it, merges it with another, or moves it across a write.
//!
//! An operation that is several instructions is written for rounding to nearest. It runs under that,
//! and [`directed`] then moves its result to where the real mode would have put it.

mod directed;

use crate::Options;
use cranelift_entity::EntitySet;
use wavelift_mir::{
    Builder, Error, Flags, FuncId, Function, Inst, Intrinsic, Module, Opcode, Operand, Reg, Type,
    mode,
};

pub(crate) fn concerns(module: &Module) -> bool {
    let own = [Intrinsic::Pin, Intrinsic::TruncateRounding];
    module.functions.values().any(|it| writes_mode(it) || own.iter().any(|&used| it.may_use(used)))
}

pub(crate) fn run(module: &mut Module, _: &Options) -> Result<(), Error> {
    let writers = mode_writers(module);
    for (id, function) in module.functions.iter_mut() {
        let pins = writers.contains(id) || function.may_use(Intrinsic::Pin);
        if pins || function.may_use(Intrinsic::TruncateRounding) {
            rewrite(function, pins);
        }
    }
    Ok(())
}

fn mode_writers(module: &Module) -> EntitySet<FuncId> {
    let (mut writers, mut is_settled) = (EntitySet::new(), true);
    for (id, _) in module.functions.iter().filter(|(_, function)| writes_mode(function)) {
        is_settled = !writers.insert(id);
    }
    while !std::mem::replace(&mut is_settled, true) {
        for (id, function) in module.functions.iter() {
            let may_write = |call| {
                let callee =
                    function.named_symbol(call).and_then(|it| module.symbols[it].function());
                callee.is_none_or(|callee| writers.contains(callee))
            };
            let mut calls = function.insts_with(Opcode::Call);
            if calls.any(may_write) && writers.insert(id) {
                is_settled = false;
            }
        }
    }
    writers
}

fn writes_mode(function: &Function) -> bool {
    if !function.may_use(Intrinsic::SetReg) && !function.may_have(Opcode::InlineAsm) {
        return false;
    }
    function.all_insts().any(|inst| match (function.opcode(inst), function.sources(inst)) {
        (Opcode::InlineAsm, &[Operand::Text(text), ..]) => {
            let text = function.name(text).to_ascii_lowercase();
            ["s_setreg", "s_round_mode", "s_denorm_mode"].iter().any(|it| text.contains(it))
        }
        (_, &[Operand::Intrinsic(Intrinsic::SetReg), Operand::Reg(field), _]) => {
            let field = function.const_bits(field).unwrap_or(0);
            mode::is_in_mode(field)
                && !(field == mode::FP16_OVERFLOW && opening_of(function).contains(&inst))
        }
        _ => false,
    })
}

/// A kernel's entry block, up to the first instruction that `FP16_OVFL` could change. No pass moves
/// one of those up past a write there, so that needs no pins.
fn opening_of(function: &Function) -> &[Inst] {
    let insts = if function.is_kernel() { function.insts(function.entry()) } else { &[] };
    let is_indifferent = |&&inst: &&Inst| match function.opcode(inst) {
        Opcode::Call | Opcode::InlineAsm => false,
        Opcode::Intrinsic => function.intrinsic(inst).is_some_and(|it| {
            it.is_input() || matches!(it, Intrinsic::SetReg | Intrinsic::ReadFirstLane)
        }),
        Opcode::Load | Opcode::Trunc | Opcode::Bitcast => true,
        opcode if opcode.is_atomic() || opcode.is_buffer_atomic() => false,
        _ => function.def_regs(inst).all(|reg| function.ty(reg).element().bits() != 16),
    };
    &insts[..insts.iter().take_while(is_indifferent).count()]
}

/// How an instruction depends on MODE.
enum Dependence {
    None,
    /// The hardware applies the mode.
    Direct,
    /// Its expansion needs rounding to nearest.
    Expanded,
}

fn dependence(function: &Function, inst: Inst) -> Dependence {
    use Opcode::*;
    let bits = |reg| function.ty(reg).element().bits();
    match function.opcode(inst) {
        FpTrunc if bits(function.source(inst, 0)) > 2 * bits(function.result(inst)) => {
            Dependence::Expanded
        }
        SiToFp | UiToFp if bits(function.source(inst, 0)) > 32 => Dependence::Expanded,
        FAdd | FSub | FMul | Fma | FMulAdd | FLdexp | FCanonicalize | FMinNum | FMaxNum
        | FMinimum | FMaximum | FMinimumNum | FMaximumNum | FFloor | FCeil | FTrunc
        | FRoundEven | FFrexp | FCmp | FpExt | FpTrunc | SiToFp | UiToFp | InlineAsm => {
            Dependence::Direct
        }
        UDiv | SDiv | URem | SRem | FDiv | FRem | FSqrt | FRound | FExp | FExp2 | FExp10 | FLog
        | FLog2 | FLog10 | FSin | FCos | FPow | FPowI | Bf16Trunc | FpToSi | FpToUi | FpToSiSat
        | FpToUiSat => Dependence::Expanded,
        Intrinsic if function.is_pure(inst) && function.sources(inst).len() > 1 => {
            Dependence::Direct
        }
        _ => Dependence::None,
    }
}

#[inline(never)]
fn rewrite(function: &mut Function, pins: bool) {
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            builder.loc = builder.function[inst].loc;
            if builder.function.intrinsic(inst) == Some(Intrinsic::TruncateRounding) {
                truncate(&mut builder, inst, pins);
                continue;
            }
            match dependence(builder.function, inst) {
                Dependence::Direct if pins => pin(&mut builder, inst),
                Dependence::Expanded if pins => {
                    let result = builder.function.result(inst);
                    let bits = builder.ty(result).element().bits();
                    let is_brain = builder.function.opcode(inst) == Opcode::Bf16Trunc;
                    let rounding =
                        read(&mut builder, mode::rounding_of(if is_brain { 32 } else { bits }));
                    at_nearest(&mut builder, inst);
                    directed::correct(&mut builder, inst, result, rounding);
                }
                _ => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
}

fn truncate(builder: &mut Builder, inst: Inst, pins: bool) {
    let function = &mut *builder.function;
    let ([source, rounding], result) =
        ([1, 2].map(|it| function.source(inst, it)), function.result(inst));
    let is_brain = std::mem::take(&mut function[inst].flags).contains(Flags::BFLOAT);
    function.set_opcode(inst, if is_brain { Opcode::Bf16Trunc } else { Opcode::FpTrunc });
    function.set_sources(inst, &[source.into()]);
    if pins {
        at_nearest(builder, inst)
    } else {
        builder.keep(inst)
    }
    directed::correct(builder, inst, result, rounding);
}

/// Gives a def a new register, and returns that with the old one, which the caller defines.
fn redirect(function: &mut Function, inst: Inst, index: usize) -> (Reg, Reg) {
    let old = function.defs(inst)[index].reg().expect("a generic def is a register");
    let new = function.new_reg(function.ty(old));
    function.defs_mut(inst)[index] = new.into();
    function.set_def(new, wavelift_mir::RegDef::Inst(inst));
    (new, old)
}

fn pin(builder: &mut Builder, inst: Inst) {
    // The constants of an intrinsic may be fields of its instruction.
    let keeps_constants = builder.function.opcode(inst) == Opcode::Intrinsic;
    for index in 0..builder.function.sources(inst).len() {
        let source = builder.function.sources(inst)[index].reg();
        if let Some(source) =
            source.filter(|&it| !keeps_constants || builder.function.const_bits(it).is_none())
        {
            let pinned = builder.intrinsic(Intrinsic::Pin, builder.ty(source), &[source]);
            builder.function.sources_mut(inst)[index] = pinned.into();
        }
    }
    builder.keep(inst);
    for index in 0..builder.function.defs(inst).len() {
        let (new, old) = redirect(builder.function, inst, index);
        builder.inst(Opcode::Intrinsic, &[old.into()], &[Intrinsic::Pin.into(), new.into()]);
    }
}

fn read(builder: &mut Builder, field: u64) -> Reg {
    let field = builder.constant(Type::S32, field);
    builder.intrinsic(Intrinsic::GetReg, Type::S32, &[field])
}

fn at_nearest(builder: &mut Builder, inst: Inst) {
    let write = |builder: &mut Builder, modes: Reg| {
        let field = builder.constant(Type::S32, mode::ROUNDING);
        builder.inst(
            Opcode::Intrinsic,
            &[],
            &[Intrinsic::SetReg.into(), field.into(), modes.into()],
        );
    };
    let (modes, nearest) = (read(builder, mode::ROUNDING), builder.constant(Type::S32, 0));
    write(builder, nearest);
    pin(builder, inst);
    write(builder, modes);
}

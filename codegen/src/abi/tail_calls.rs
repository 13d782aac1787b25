//! `lower-tail-calls`: keeps the promise of `musttail`, that a chain of such calls needs no stack.
//!
//! Requires generic code, and changes the thread CFG. A function's call of itself becomes a loop.
//! Any other becomes a jump, if all the lanes that entered the function make it to one callee:
//!
//! ```text
//! entry:  %all = ballot true
//! ...     %here = ballot (%callee == readfirstlane %callee)
//!         br (%here == %all), %jump, %call
//! jump:   jump call %callee(...)        ; gives up the frame, and does not come back
//! call:   %r = call %callee(...)
//!         ret %r
//! ```
//!
//! A wave has one program counter, so it must come back for the lanes that went another way. Each
//! such call has fewer lanes than the one before, so a chain holds fewer frames than a wave has
//! lanes. The plain call is never removed: it is also how the callee's registers and stack are counted.

use crate::Options;
use crate::shared::edges::append_block;
use crate::shared::passing::private_copy;
use crate::shared::repack;
use wavelift_mir::{
    Block, Builder, Error, Flags, Function, Inst, Intrinsic, Module, Opcode, Operand, Predicate,
    Reg, RegDef, Type,
};

/// A `musttail` call, and its block.
type Site = (Block, Inst);

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    // A kernel starts the chain, and has no frame to give up.
    for function in module.functions.values_mut().filter(|function| !function.is_kernel()) {
        let mut sites = sites(function)?;
        if sites.is_empty() {
            continue;
        }
        if module.symbols[function.symbol].has_exact_definition() && can_loop(function) {
            let is_own = |site: &mut Site| function.named_symbol(site.1) == Some(function.symbol);
            let own: Vec<Site> = sites.extract_if(.., is_own).collect();
            if !own.is_empty() {
                log::debug!("{} calls of a function by itself become a loop", own.len());
                make_loop(function, &own);
            }
        }
        if !sites.is_empty() {
            log::debug!("{} calls become jumps", sites.len());
            let mask = options.target_of(function).mask_ops().ty;
            make_jumps(function, mask)?;
        }
    }
    Ok(())
}

fn sites(function: &Function) -> Result<Vec<Site>, Error> {
    let mut sites = Vec::new();
    for &block in &function.layout {
        let mut insts = function.insts(block).iter().copied();
        let Some(call) = insts.find(|&it| function[it].flags.contains(Flags::MUST_TAIL)) else {
            continue;
        };
        let returns_result = |last| {
            let results = function.def_regs(call).map(|reg| function.ty(reg));
            let is_result = |(result, reg)| reg == result || function.is_undef(reg);
            function.opcode(last) == Opcode::Return
                && results.eq(function.returns.iter().copied())
                && function.def_regs(call).zip(function.source_regs(last)).all(is_result)
        };
        if !insts.next().is_some_and(returns_result) {
            let message = "a musttail call must be followed by a ret of its result";
            return Err(Error::new(function[call].loc, message));
        }
        sites.push((block, call));
    }
    Ok(sites)
}

/// A trip of a loop has no stack of its own, and its lanes meet those of other trips afterwards.
fn can_loop(function: &Function) -> bool {
    let repeats = |inst: Inst| {
        function[inst].flags.contains(Flags::MUST_TAIL)
            && function.named_symbol(inst) == Some(function.symbol)
    };
    let forbids = |inst| {
        function.opcode(inst) == Opcode::DynStackAlloc
            || function.is_convergent(inst) && !repeats(inst)
    };
    !function.all_insts().any(forbids)
        && !function.params.iter().any(|param| param.attributes.has("byval"))
}

/// Makes the entry block the header of a loop, whose phis take the place of the parameters.
#[inline(never)]
fn make_loop(function: &mut Function, sites: &[Site]) {
    let (header, entry) = (function.entry(), function.new_block());
    function.layout.insert(0, entry);
    let mut params = std::mem::take(&mut function.params);
    let mut builder = Builder::new(function);
    builder.loc = builder.function.loc;
    builder.branch(header);
    builder.finish(entry);
    for (index, (reg, _)) in params.iter_mut().flat_map(|param| &mut param.parts).enumerate() {
        let first = builder.function.new_reg(builder.ty(*reg));
        builder.function.set_def(first, RegDef::Param);
        builder.function.inherit_name(first, *reg);
        let mut inputs = vec![first.into(), entry.into()];
        for &(block, call) in sites {
            inputs.extend([builder.function.sources(call)[2 + index], block.into()]);
        }
        builder.inst(Opcode::Phi, &[std::mem::replace(reg, first).into()], &inputs);
    }
    let body = builder.take(header);
    builder.pending().extend(body);
    builder.finish(header);
    builder.function.params = params;
    for &(block, call) in sites {
        builder.loc = builder.function[call].loc;
        take_call(builder.function, block);
        builder.branch(header);
        builder.finish(block);
    }
}

/// Removes the call and the return that end a block.
fn take_call(function: &mut Function, block: Block) -> Vec<Inst> {
    let insts = function.insts_mut(block);
    insts.split_off(insts.len() - 2)
}

#[inline(never)]
fn make_jumps(function: &mut Function, mask: Type) -> Result<(), Error> {
    let (sites, entry) = (sites(function)?, function.entry());
    let mut builder = Builder::new(function);
    builder.loc = builder.function.loc;
    let always = builder.constant(Type::S1, 1);
    let all = builder.intrinsic(Intrinsic::Ballot, mask, &[always]);
    let body = builder.take(entry);
    builder.pending().extend(body);
    builder.finish(entry);
    for (block, call) in sites {
        let rest = take_call(builder.function, block);
        let [jump, plain] = [(); 2].map(|()| append_block(builder.function));
        let data = &mut builder.function[call];
        data.flags = data.flags.difference(Flags::MUST_TAIL | Flags::READ_ONLY | Flags::READ_NONE);
        data.flags |= Flags::NO_INLINE;
        let flags = data.flags;
        builder.loc = data.loc;
        let mut sources = builder.function.sources(call).to_vec();
        let mut agrees = always;
        for shared in uniform_operands(&mut sources) {
            let own = *shared;
            *shared = builder.intrinsic(Intrinsic::ReadFirstLane, builder.ty(own), &[own]);
            let same = are_same(&mut builder, own, *shared);
            agrees = builder.binary(Opcode::And, agrees, same);
        }
        let here = builder.intrinsic(Intrinsic::Ballot, mask, &[agrees]);
        let is_all = builder.compare(Predicate::Eq, here, all);
        builder.branch_if(is_all, jump, plain);
        builder.finish(block);

        copy_by_value_arguments(&mut builder, &mut sources[2..]);
        let inst = builder.inst(Opcode::Call, &[], &sources);
        builder.function[inst].flags = flags | Flags::JUMP;
        builder.inst(Opcode::Unreachable, &[], &[]);
        builder.finish(jump);
        *builder.function.insts_mut(plain) = rest;
    }
    Ok(())
}

/// What the lanes of one jump must agree on: the callee, if it is in a register, and each `inreg` argument.
fn uniform_operands(sources: &mut [Operand]) -> impl Iterator<Item = &mut Reg> {
    let mask = u128::from(sources[1].imm().unwrap_or(0) as u64) << 2 | 1;
    let sources = sources.iter_mut().zip(0..u128::BITS);
    sources.filter(move |&(_, index)| mask >> index & 1 != 0).filter_map(|it| it.0.reg_mut())
}

fn are_same(builder: &mut Builder, a: Reg, b: Reg) -> Reg {
    let ty = builder.ty(a);
    let [a, b] = [a, b].map(|value| match ty.is_vector() {
        true => repack::reinterpret(builder, Type::scalar(ty.bits()), value),
        false => value,
    });
    builder.compare(Predicate::Eq, a, b)
}

/// The callee's arguments overwrite the function's own, which the originals may be.
fn copy_by_value_arguments(builder: &mut Builder, arguments: &mut [Operand]) {
    let params = builder.function.params.clone();
    let parts = params.iter().flat_map(|param| param.parts.iter().map(move |_| param));
    for (param, argument) in parts.zip(arguments) {
        if let Some(original) = argument.reg().filter(|_| param.attributes.has("byval")) {
            *argument = private_copy(builder, param, original).into();
        }
    }
}

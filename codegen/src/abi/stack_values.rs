//! `lower-stack-values`: prepares what goes through the stack by its size alone.
//!
//! Requires generic code. Afterwards no result is too large for registers, and a stack allocation
//! takes one size for the whole wave. It walks no CFG.

use crate::Options;
use crate::shared::passing::dword_count;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::convention::{RESULT_VGPRS, STACK_ALIGN};
use wavelift_analysis::Analyses;
use wavelift_mir::{
    AddressSpace, Builder, Error, Flags, Function, Inst, Intrinsic, MemAccess, Module, Opcode,
    Operand, Param, Predicate, Reg, RegDef, Type,
};

const PRIVATE: Type = Type::pointer(AddressSpace::PRIVATE);

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    module.functions.values_mut().try_for_each(|function| lower(function, options))
}

#[inline(never)]
fn lower(function: &mut Function, options: &Options) -> Result<(), Error> {
    super::stack_marks::lower(function);
    let by_value = function.params.iter().filter(|param| param.attributes.has("byval"));
    if by_value.flat_map(|param| &param.parts).any(|&(reg, _)| function.ty(reg) != PRIVATE) {
        return Err(Error::unsupported(function.loc, "a byval pointer outside address space 5"));
    }
    let pointer =
        is_too_large(function.returns.iter().copied()).then(|| add_result_pointer(function));
    let needs_work = |function: &Function, inst| match function.opcode(inst) {
        Opcode::Return => pointer.is_some(),
        Opcode::Call if function[inst].flags.contains(Flags::JUMP) => pointer.is_some(),
        Opcode::Call => is_too_large(function.def_regs(inst).map(|reg| function.ty(reg))),
        opcode => opcode == Opcode::DynStackAlloc,
    };
    let may_need_work =
        pointer.is_some() || function.may_have_any([Opcode::Call, Opcode::DynStackAlloc]);
    if !may_need_work || !function.all_insts().any(|inst| needs_work(function, inst)) {
        return Ok(());
    }
    let target = options.target_of(function);
    let uniformity = Analyses::default().uniformity(function, target);
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            builder.loc = builder.function[inst].loc;
            match (builder.function.opcode(inst), pointer) {
                _ if !needs_work(builder.function, inst) => builder.keep(inst),
                (Opcode::Return, Some(pointer)) => store_results(&mut builder, inst, pointer)?,
                (Opcode::Call, Some(pointer))
                    if builder.function[inst].flags.contains(Flags::JUMP) =>
                {
                    call_with_pointer(&mut builder, inst, pointer)?;
                }
                (Opcode::Call, _) => load_results(&mut builder, inst)?,
                _ => {
                    let varies =
                        uniformity.is_divergent_in(builder.function.source(inst, 0), block);
                    allocate_for_wave(&mut builder, inst, varies, target);
                }
            }
        }
        builder.finish(block);
    }
    function.resolve_aliases();
    Ok(())
}

fn is_too_large(results: impl Iterator<Item = Type>) -> bool {
    results.map(dword_count).sum::<usize>() > RESULT_VGPRS.len()
}

fn add_result_pointer(function: &mut Function) -> Reg {
    let pointer = function.new_reg(PRIVATE);
    function.set_def(pointer, RegDef::Param);
    let mut param = Param::default();
    (param.parts, param.size, param.align) = (vec![(pointer, 0)], 4, 4);
    function.params.insert(0, param);
    function.returns.clear();
    pointer
}

/// The access to each leaf of a result, with its offset. `stated` lists the offsets that the
/// result's type gives them. Without it they lie as the fields of one struct.
fn fields(
    builder: &Builder,
    values: &[Reg],
    stated: Option<&str>,
) -> Result<Vec<(Reg, u32, MemAccess)>, Error> {
    let (mut stated, mut end) = (stated.map(|list| list.split(',')), 0u32);
    let field = |&value: &Reg| {
        let ty = builder.ty(value);
        let size = ty.bytes().next_power_of_two();
        let natural = if ty.is_vector() { size } else { size.min(8) };
        let offset = match &mut stated {
            Some(offsets) => offsets.next()?.parse().ok().filter(|&offset| offset < 1 << 30)?,
            None => end.next_multiple_of(natural),
        };
        end = offset + ty.bytes().next_multiple_of(natural);
        let align = 1 << (offset | natural | STACK_ALIGN).trailing_zeros();
        Some((value, offset, MemAccess::new(AddressSpace::PRIVATE, ty.bytes(), align)))
    };
    let fields: Option<_> = values.iter().map(field).collect();
    fields.ok_or_else(|| {
        Error::new(builder.loc, "each leaf of the result needs an offset below 1 GiB")
    })
}

fn field_address(builder: &mut Builder, base: Reg, offset: u32) -> Reg {
    let offset = builder.constant(Type::S32, offset.into());
    builder.binary(Opcode::PtrAdd, base, offset)
}

fn store_results(builder: &mut Builder, ret: Inst, pointer: Reg) -> Result<(), Error> {
    let values: Vec<Reg> = builder.function.source_regs(ret).collect();
    let stated = builder.function.attributes.get(Function::RESULT_OFFSETS);
    for (value, offset, access) in fields(builder, &values, stated)? {
        let address = field_address(builder, pointer, offset);
        builder.store(value, address, access);
    }
    builder.inst(Opcode::Return, &[], &[]);
    Ok(())
}

fn load_results(builder: &mut Builder, call: Inst) -> Result<(), Error> {
    let results: Vec<Reg> = builder.function.def_regs(call).collect();
    let stated = match builder.function.sources(call) {
        &[.., Operand::Text(offsets)] => Some(builder.function.name(offsets)),
        _ => None,
    };
    let fields = fields(builder, &results, stated)?;
    // The callee may store the padding at the end too.
    let align = results.iter().map(|&it| builder.ty(it).bytes().next_power_of_two()).max();
    let end = fields.iter().map(|&(_, offset, access)| offset + access.bytes).max();
    let size = end.unwrap_or(0).next_multiple_of(align.unwrap_or(1));
    let slot = builder.function.new_slot(size, STACK_ALIGN);
    let pointer = builder.value(Opcode::FrameIndex, PRIVATE, &[slot.into()]);
    call_with_pointer(builder, call, pointer)?;
    for (result, offset, access) in fields {
        let address = field_address(builder, pointer, offset);
        let loaded = builder.load(builder.ty(result), address, access);
        builder.function.alias(result, loaded);
    }
    Ok(())
}

/// Makes the call again, with the place for its results as its first argument.
fn call_with_pointer(builder: &mut Builder, call: Inst, pointer: Reg) -> Result<(), Error> {
    let mut sources = builder.function.sources(call).to_vec();
    let in_sgprs = (sources[1].imm().unwrap_or(0) as u64).checked_mul(2);
    sources[1] = Operand::Imm(
        in_sgprs
            .ok_or_else(|| Error::unsupported(builder.loc, "an inreg argument after the 63rd"))?
            as i64,
    );
    sources.insert(2, pointer.into());
    sources.pop_if(|last| matches!(last, Operand::Text(_)));
    let new = builder.inst(Opcode::Call, &[], &sources);
    builder.function[new].flags =
        builder.function[call].flags.difference(Flags::READ_ONLY | Flags::READ_NONE);
    Ok(())
}

/// The wave has one stack pointer, so it moves by the most that any lane asks for.
#[inline(never)]
fn allocate_for_wave(builder: &mut Builder, inst: Inst, varies: bool, target: &Target) {
    let asked = builder.function.source(inst, 0);
    let [slack, mask] = [STACK_ALIGN - 1, !(STACK_ALIGN - 1)]
        .map(|bits| builder.constant(builder.ty(asked), bits.into()));
    let padded = builder.binary(Opcode::Add, asked, slack);
    let own = builder.binary(Opcode::And, padded, mask);
    let mut most = if varies { builder.constant(builder.ty(own), 0) } else { own };
    for bit in (STACK_ALIGN.ilog2()..=target.scratch_bytes().ilog2()).rev().filter(|_| varies) {
        let bit = builder.constant(builder.ty(own), 1 << bit);
        let larger = builder.binary(Opcode::Or, most, bit);
        let asks_as_much = builder.compare(Predicate::Uge, own, larger);
        let lanes = builder.intrinsic(Intrinsic::Ballot, target.mask_ops().ty, &[asks_as_much]);
        let none = builder.constant(target.mask_ops().ty, 0);
        let any = builder.compare(Predicate::Ne, lanes, none);
        most = builder.select(any, larger, most);
    }
    builder.function.sources_mut(inst)[0] = most.into();
    builder.keep(inst);
}

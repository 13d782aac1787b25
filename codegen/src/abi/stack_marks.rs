//! `llvm.stacksave` and `llvm.stackrestore`.
//!
//! A wave has one stack pointer, and lanes that have left a loop may still need what they allocated
//! in it. So each lane keeps the top of its own allocations in a slot, and a mark is a copy of that.
//! The stack pointer only rises, to the highest top so far. A loop that releases what it allocates
//! therefore takes the room of its largest round.

use wavelift_amdgpu::abi::convention::STACK_ALIGN;
use wavelift_mir::{
    AddressSpace, Builder, Function, Inst, Intrinsic, MemAccess, Opcode, Operand, Reg, Type,
};

const PRIVATE: Type = Type::pointer(AddressSpace::PRIVATE);

/// Afterwards the allocations that are left only raise the stack pointer.
pub(super) fn lower(function: &mut Function) {
    if !function.may_use(Intrinsic::StackSave) && !function.may_use(Intrinsic::StackRestore) {
        return;
    }
    let allocates = function.has(Opcode::DynStackAlloc);
    let mut builder = Builder::new(function);
    builder.loc = builder.function.loc;
    let access = MemAccess::new(AddressSpace::PRIVATE, 4, 4);
    let top = allocates.then(|| {
        let slot = builder.function.new_slot(4, 4);
        let top = builder.value(Opcode::FrameIndex, PRIVATE, &[slot.into()]);
        let bottom = stack_pointer(&mut builder);
        builder.store(bottom, top, access);
        top
    });
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            let function = &mut *builder.function;
            builder.loc = function[inst].loc;
            match (function.opcode(inst), function.intrinsic(inst), top) {
                (Opcode::DynStackAlloc, _, Some(top)) => allocate(&mut builder, inst, top, access),
                (_, Some(Intrinsic::StackSave), _) => {
                    let (result, none) = (function.result(inst), function.constant(PRIVATE, 0));
                    let mark = top.map_or(none, |top| builder.load(PRIVATE, top, access));
                    builder.function.alias(result, mark);
                }
                (_, Some(Intrinsic::StackRestore), _) => {
                    let mark = function.source(inst, 1);
                    top.inspect(|&top| _ = builder.store(mark, top, access));
                }
                _ => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    function.resolve_aliases();
}

fn raise(builder: &mut Builder, bytes: Reg) -> Reg {
    builder.value(Opcode::DynStackAlloc, PRIVATE, &[bytes.into(), Operand::Imm(STACK_ALIGN.into())])
}

fn stack_pointer(builder: &mut Builder) -> Reg {
    let nothing = builder.constant(Type::S32, 0);
    let pointer = raise(builder, nothing);
    builder.cast(Opcode::PtrToInt, Type::S32, pointer)
}

#[inline(never)]
fn allocate(builder: &mut Builder, inst: Inst, top: Reg, access: MemAccess) {
    let (result, bytes) = (builder.function.result(inst), builder.function.source(inst, 0));
    let slack = builder.function.sources(inst)[1].imm().unwrap_or(1).max(4) as u64 - 1;
    let [slack, mask] = [slack, !slack].map(|bits| builder.constant(Type::S32, bits));
    let old = builder.load(Type::S32, top, access);
    let padded = builder.binary(Opcode::Add, old, slack);
    let start = builder.binary(Opcode::And, padded, mask);
    let end = builder.binary(Opcode::Add, start, bytes);
    builder.store(end, top, access);
    let reached = stack_pointer(builder);
    let lacking = builder.binary(Opcode::USubSat, end, reached);
    raise(builder, lacking);
    builder.inst(Opcode::IntToPtr, &[result.into()], &[start.into()]);
}

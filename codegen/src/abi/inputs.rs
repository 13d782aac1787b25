//! Lowers the input intrinsics that need no register of their own.
//!
//! Requires generic MIR with the attributor's attributes. Afterwards every input intrinsic that is
//! left reads something that the function is given. It walks no CFG.

use wavelift_analysis::{Changed, Need, Needs};
use wavelift_mir::{Builder, Function, Intrinsic, Opcode, Reg, Type};

use super::kernel_arguments::{self, KERNARG_POINTER};
use crate::pass::{Context, PassResult};
use crate::shared::launch::{has_kernarg_segment, hidden_offset, lds_kernel_id};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let given = Needs::allowed_by(&function.attributes);
    let mut changed = Changed::Nothing;
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        let function = &*builder.function;
        if !function.insts(block).iter().any(|&inst| function.opcode(inst) == Opcode::Intrinsic) {
            continue;
        }
        for inst in builder.take(block) {
            builder.loc = builder.function[inst].loc;
            let intrinsic = builder.function.intrinsic(inst);
            let result = builder.function.def_regs(inst).next();
            let lowered = intrinsic.zip(result).and_then(|(intrinsic, result)| {
                let ty = builder.ty(result);
                Some((result, lower(&mut builder, intrinsic, ty, given, context)?))
            });
            match lowered {
                Some((result, value)) => {
                    builder.function.alias(result, value);
                    changed = Changed::Instructions;
                }
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    function.resolve_aliases();
    Ok(changed)
}

/// The value that replaces an intrinsic, if one does.
fn lower(
    builder: &mut Builder,
    intrinsic: Intrinsic,
    ty: Type,
    given: Needs,
    context: &Context,
) -> Option<Reg> {
    let function = &*builder.function;
    let need = Need::of_intrinsic(intrinsic);
    let only_zero = |dimension| function.max_workitem_id(dimension) == 0;
    let constant = match intrinsic {
        Intrinsic::WavefrontSize => context.target.wave_size(),
        _ if need.and_then(Need::workitem_dimension).is_some_and(only_zero) => 0,
        // A kernel without hidden arguments has no pointer to them.
        _ if need.is_some_and(|need| !given.contains(need)) => 0,
        Intrinsic::KernargSegmentPtr if !has_kernarg_segment(function, given) => 0,
        Intrinsic::LdsKernelId if function.is_kernel() => lds_kernel_id(function),
        Intrinsic::ImplicitArgPtr if function.is_kernel() => {
            let offset = hidden_offset(function);
            let base = builder.intrinsic(Intrinsic::KernargSegmentPtr, KERNARG_POINTER, &[]);
            return Some(kernel_arguments::address(builder, base, offset));
        }
        _ => return None,
    };
    Some(builder.constant(ty, constant.into()))
}

//! Lowers the input intrinsics that need no register of their own.
//!
//! Requires generic MIR with the attributor's attributes. Afterwards every input intrinsic that is
//! left reads something that the function is given. It walks no CFG.

use wavelift_amdgpu::abi::ArgKind;
use wavelift_analysis::{Changed, Need, Needs};
use wavelift_mir::{Builder, Function, Inst, Intrinsic, Opcode, Reg, Type};

use super::kernel_arguments::{self, KERNARG_POINTER};
use crate::pass::{Context, PassResult};
use crate::shared::launch::{has_kernarg_segment, hidden_offset, lds_kernel_id};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let given = Needs::allowed_by(&function.attributes);
    let mut changed = drop_remainders(function, context)?;
    let is_intrinsic = |function: &Function, inst| function.opcode(inst) == Opcode::Intrinsic;
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take_from(block, is_intrinsic) {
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

/// No workgroup is cut short where the function says that all have one size.
fn drop_remainders(function: &mut Function, context: &Context) -> PassResult {
    use ArgKind::{HiddenRemainderX, HiddenRemainderY, HiddenRemainderZ};
    if !context.options.optimize
        || !function.may_use(Intrinsic::ImplicitArgPtr)
        || function.attributes.get("uniform-work-group-size") != Some("true")
    {
        return Ok(Changed::Nothing);
    }
    let version = context.options.version()?;
    let places = [HiddenRemainderX, HiddenRemainderY, HiddenRemainderZ]
        .map(|kind| version.hidden_arg(kind).map(|it| (u64::from(it.offset), it.size)));
    let hidden_place = |load: Inst| {
        let access = function
            .access(load)
            .filter(|it| it.is_simple() && function.opcode(load) == Opcode::Load)?;
        let add = function
            .def_inst(function.source(load, 0))
            .filter(|&it| function.opcode(it) == Opcode::PtrAdd)?;
        let base = function.intrinsic(function.def_inst(function.source(add, 0))?)?;
        (base == Intrinsic::ImplicitArgPtr && function.ty(function.result(load)) == Type::S16)
            .then_some(())?;
        Some((function.const_bits(function.source(add, 1))?, access.bytes))
    };
    let is_remainder =
        |&inst: &Inst| hidden_place(inst).is_some_and(|it| places.contains(&Some(it)));
    for load in function.all_insts().filter(is_remainder).collect::<Vec<_>>() {
        let zero = function.constant(Type::S16, 0);
        function.alias(function.result(load), zero);
        for block in function.layout.clone() {
            function.insts_mut(block).retain(|&inst| inst != load);
        }
    }
    Ok(Changed::Instructions)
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

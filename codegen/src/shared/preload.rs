//! Kernel arguments that arrive in SGPRs: those marked `inreg` at the start of the list, as far as
//! the user SGPRs reach.

use super::scratch::uses_resource;
use wavelift_amdgpu::abi::{InitialSgpr, PRELOAD_ENTRY};
use wavelift_amdgpu::hazards::{Event, Wait};
use wavelift_amdgpu::isa::{MachineInst, Memory, Modifiers, Op, Operand};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Builder, Function, Intrinsic, Opcode, PhysReg, Reg, Type};

use super::launch::{initial_state, offsets};
use super::repack;

/// The function attribute that holds the choice.
const PRELOADED: &str = "kernarg-preloaded-dwords";
const MOST_DWORDS: u32 = 14;
/// The buffer resource, and the base of flat scratch.
const SCRATCH_SGPRS: u32 = 4 + 2;

/// Settles how many dwords are preloaded. Whether scratch takes user SGPRs is not known before
/// registers are assigned, so they are kept free for it.
pub(crate) fn choose(kernel: &mut Function, target: &Target) -> u32 {
    let wanted = |param: &wavelift_mir::Param| {
        let has = |name| param.attributes.has(name);
        has("inreg") && !has("byref") && !has("aggregate")
    };
    if !target.has(Feature::KernargPreload) {
        return 0;
    }
    kernel.attributes.set(PRELOADED, "0");
    let kept = if uses_resource(target) { SCRATCH_SGPRS } else { 0 };
    let room = initial_state(kernel, target).spare_user_sgprs().saturating_sub(kept);
    let ends =
        offsets(kernel).map_while(|(param, offset)| wanted(param).then_some(offset + param.size));
    let count = ends.map(|end| end.div_ceil(4)).take_while(|&end| end <= room).last().unwrap_or(0);
    log::debug!("{count} dwords of arguments are preloaded, with room for {room}");
    kernel.attributes.set(PRELOADED, &count.to_string());
    count
}

pub(crate) fn dwords(kernel: &Function) -> u32 {
    kernel.attributes.numbers(PRELOADED).map_or(0, |[count]: [u32; 1]| count.min(MOST_DWORDS))
}

/// A value of whole dwords, from dword `first` of the arguments.
pub(crate) fn read(builder: &mut Builder, ty: Type, first: u32) -> Reg {
    let dword = |number: u32| {
        let number = builder.constant(Type::S32, number.into());
        builder.intrinsic(Intrinsic::PreloadedArgument, Type::S32, &[number])
    };
    let dwords: Vec<Reg> = (first..first + ty.dwords()).map(dword).collect();
    let bits = match dwords[..] {
        [only] => only,
        _ => builder.join(Opcode::Merge, Type::scalar(ty.bits()), &dwords),
    };
    repack::from_bits(builder, ty, bits)
}

/// Where a kernel that has preloaded arguments finds the kernarg pointer, and those arguments.
pub(crate) fn registers(function: &Function, target: &Target) -> Option<(PhysReg, PhysReg)> {
    (function.is_kernel() && dwords(function) > 0).then_some(())?;
    let sgprs = initial_state(function, target).initial_sgprs(target);
    let place = |wanted| sgprs.iter().find(|(value, _)| *value == wanted).map(|&(_, reg)| reg);
    place(InitialSgpr::KernargSegmentPtr).zip(place(InitialSgpr::PreloadedKernargs))
}

/// The first [`PRELOAD_ENTRY`] bytes of such a kernel. Firmware that preloads skips them, and for
/// any other they load the same registers.
pub(crate) fn prologue(function: &Function, target: &Target) -> Vec<MachineInst> {
    let Some((segment, arguments)) = registers(function, target) else { return Vec::new() };
    let loads = [
        (8, Op::S_LOAD_DWORDX8),
        (4, Op::S_LOAD_DWORDX4),
        (2, Op::S_LOAD_DWORDX2),
        (1, Op::S_LOAD_DWORD),
    ];
    let (mut insts, mut done) = (Vec::new(), 0);
    let fits = |done: u8, size: u8| {
        let aligned = (arguments.index() + u16::from(done)).is_multiple_of(size.min(4).into());
        aligned && done + size <= arguments.dwords()
    };
    while let Some(&(size, op)) = loads.iter().find(|load| fits(done, load.0)) {
        let offset = Modifiers::from(Memory::at(4 * i32::from(done)));
        let def = arguments.part(done, size).into();
        insts.push(MachineInst::new(op, offset, &[def], &[segment.into(), Operand::Off]));
        done += size;
    }
    let control =
        |op, immediate| MachineInst::new(op, Modifiers::NONE, &[], &[Operand::Imm(immediate)]);
    let padding = PRELOAD_ENTRY as usize / 4 - 2 * insts.len() - 2;
    insts.extend(Wait::for_all(&[Event::ScalarMemory], target).instructions(target));
    insts.push(control(Op::S_BRANCH, padding as i64));
    insts.extend(std::iter::repeat_n(control(Op::S_NOP, 0), padding));
    insts
}

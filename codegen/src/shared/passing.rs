//! How the calling convention passes values, before they have registers.

use wavelift_mir::{AddressSpace, Builder, Function, MemAccess, Opcode, Operand, Param, Reg, Type};

/// The size and alignment of what a `byval` pointer points at.
#[derive(Clone, Copy)]
pub(crate) struct Pointee {
    pub size: u32,
    pub align: u32,
}

pub(crate) fn is_paired(ty: Type) -> bool {
    ty.is_vector() && ty.element().bits() == 16
}

pub(crate) fn dword_count(ty: Type) -> usize {
    (if is_paired(ty) { ty.dwords() } else { ty.lanes() * ty.element().dwords() }) as usize
}

/// How a parameter asks for one of its registers to be passed.
#[derive(Clone, Copy)]
pub(crate) enum Passing {
    Plain,
    SignExtended,
    Copied(Pointee),
}

pub(crate) fn passing(param: &Param) -> Passing {
    match &param.attributes {
        attributes if attributes.has("byval") => {
            Passing::Copied(Pointee { size: param.size, align: param.align.max(1) })
        }
        attributes if attributes.has("signext") => Passing::SignExtended,
        _ => Passing::Plain,
    }
}

/// For each register of a call's arguments.
pub(crate) fn passing_of_arguments(callee: &Function) -> Vec<Passing> {
    callee.params.iter().flat_map(|param| param.parts.iter().map(move |_| passing(param))).collect()
}

/// The copy that a callee is given of a `byval` argument.
pub(crate) fn private_copy(builder: &mut Builder, param: &Param, original: Reg) -> Reg {
    let (private, align) = (Type::pointer(AddressSpace::PRIVATE), param.align.max(1));
    let slot = builder.function.new_slot(param.size, align);
    let copy = builder.value(Opcode::FrameIndex, private, &[slot.into()]);
    let length = builder.constant(Type::S32, param.size.into());
    let sources = [copy.into(), original.into(), length.into(), Operand::Imm(align.into())];
    let inst = builder.inst(Opcode::MemCpy, &[], &sources);
    builder.function.set_access(inst, MemAccess::new(AddressSpace::PRIVATE, param.size, align));
    match builder.ty(original) {
        ty if ty == private => copy,
        ty => builder.cast(Opcode::AddrSpaceCast, ty, copy),
    }
}

//! Regroups the bytes of values as a store and a load of another type would. Only [`dwords`] and
//! [`from_dwords`] keep legalised code legal.

use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Builder, Opcode, Reg, Type};

pub(crate) type Units = SmallVec<[Reg; 4]>;

/// Whether the functions here take this type.
pub(crate) fn can_repack(ty: Type) -> bool {
    ty.bits() <= Type::MAX_BITS
}

fn without_pointers(ty: Type) -> Type {
    Type::scalar(ty.element().bits()).with_lanes(ty.lanes())
}

/// Cuts the bytes that a store of `value` writes into scalars of `unit` bytes.
pub(crate) fn split(builder: &mut Builder, value: Reg, unit: u32) -> Units {
    let (ty, part) = (without_pointers(builder.ty(value)), Type::scalar(8 * unit));
    let mut whole = match builder.ty(value) == ty {
        true => value,
        false => builder.cast(Opcode::PtrToInt, ty, value),
    };
    if ty.element() != part {
        whole = builder.cast(Opcode::Bitcast, Type::scalar(ty.bits()), whole);
        whole = builder.cast(Opcode::ZExt, Type::scalar(8 * ty.bytes()), whole);
    }
    if builder.ty(whole) == part { smallvec![whole] } else { builder.unmerge(part, whole) }
}

/// The value that a load of `ty` reads from these equal scalars.
pub(crate) fn join(builder: &mut Builder, ty: Type, units: &[Reg]) -> Reg {
    let plain = without_pointers(ty);
    let bits = if plain.is_vector() && builder.ty(units[0]) == plain.element() {
        builder.join(Opcode::BuildVector, plain, units)
    } else {
        let bytes = match *units {
            [only] => only,
            _ => builder.join(Opcode::Merge, Type::scalar(8 * ty.bytes()), units),
        };
        builder.cast(Opcode::Trunc, Type::scalar(ty.bits()), bytes)
    };
    from_bits(builder, ty, bits)
}

/// The value of `ty` with the bits of an integer, or a vector of them, that is just as wide.
pub(crate) fn from_bits(builder: &mut Builder, ty: Type, bits: Reg) -> Reg {
    let plain = without_pointers(ty);
    let whole = builder.cast(Opcode::Bitcast, plain, bits);
    if plain == ty { whole } else { builder.cast(Opcode::IntToPtr, ty, whole) }
}

/// The same bytes as another type that takes as many.
pub(crate) fn reinterpret(builder: &mut Builder, ty: Type, value: Reg) -> Reg {
    if builder.ty(value) == ty {
        return value;
    }
    let units = split(builder, value, ty.bytes());
    join(builder, ty, &units)
}

/// The dwords of an `s32`, `s64` or tuple.
pub(crate) fn dwords(builder: &mut Builder, value: Reg) -> Units {
    match builder.ty(value) {
        Type::S32 => smallvec![value],
        _ => builder.unmerge(Type::S32, value),
    }
}

/// The inverse of [`dwords`].
pub(crate) fn from_dwords(builder: &mut Builder, dwords: &[Reg]) -> Reg {
    match *dwords {
        [only] => only,
        _ => builder.join(Opcode::Merge, Type::of_dwords(dwords.len() as u32), dwords),
    }
}

//! Turns a kernel's parameters into loads from the kernarg segment.
//!
//! Requires generic MIR. Afterwards the parameters have no parts, and their values come from
//! invariant loads of whole, aligned dwords, which the scalar unit can do, or from the SGPRs that
//! they are preloaded into. Only the entry block changes.

use wavelift_analysis::Changed;
use wavelift_mir::{
    AddressSpace, Builder, Error, Function, Intrinsic, MemAccess, Opcode, Param, Reg, Type,
};

use crate::pass::{Context, PassResult};
use crate::shared::launch::{POINTS_INTO, offsets};
use crate::shared::{preload, repack};

pub(super) const KERNARG_POINTER: Type = Type::pointer(AddressSpace::CONSTANT);
/// The runtime aligns the segment at least this much.
const SEGMENT_ALIGN: u32 = 16;
/// Far beyond what a runtime takes, and it keeps every offset within an `i32`.
const MAX_SEGMENT_BYTES: u64 = 1 << 30;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.is_kernel() || function.params.is_empty() {
        return Ok(Changed::Nothing);
    }
    check(function)?;
    let places: Vec<u32> = offsets(function).map(|(_, offset)| offset).collect();
    let preloaded = preload::choose(function, context.target);
    log::debug!("the arguments are at the offsets {places:?}");
    let mut params = std::mem::take(&mut function.params);
    let entry = function.entry();
    let mut builder = Builder::new(function);
    builder.loc = builder.function.loc;
    let body = builder.take(entry);
    let base = builder.intrinsic(Intrinsic::KernargSegmentPtr, KERNARG_POINTER, &[]);
    let mut segment = Segment { builder, base, preloaded, last_load: None };
    for (param, offset) in params.iter_mut().zip(places) {
        segment.lower(param, offset);
    }
    segment.builder.pending().extend(body);
    segment.builder.finish(entry);
    function.params = params;
    function.resolve_aliases();
    Ok(Changed::Instructions)
}

fn check(kernel: &Function) -> Result<(), Error> {
    for attribute in ["byval", "amdgpu-hidden-argument"] {
        if kernel.params.iter().any(|param| param.attributes.has(attribute)) {
            return Err(Error::unsupported(
                kernel.loc,
                format!("a kernel argument marked `{attribute}`"),
            ));
        }
    }
    let bound: u64 = kernel.params.iter().map(|p| u64::from(p.size) + u64::from(p.align)).sum();
    if bound > MAX_SEGMENT_BYTES {
        return Err(Error::new(
            kernel.loc,
            format!("the kernel's arguments take more than {MAX_SEGMENT_BYTES} bytes"),
        ));
    }
    Ok(())
}

/// The address `offset` bytes into the segment at `base`.
pub(super) fn address(builder: &mut Builder, base: Reg, offset: u32) -> Reg {
    if offset == 0 {
        return base;
    }
    let offset = builder.constant(Type::S64, offset.into());
    builder.binary(Opcode::PtrAdd, base, offset)
}

struct Segment<'f> {
    builder: Builder<'f>,
    base: Reg,
    /// The dwords at its start that arrive in SGPRs.
    preloaded: u32,
    /// Small neighbours share the load of the dwords that hold them.
    last_load: Option<(u32, Reg)>,
}

impl Segment<'_> {
    fn lower(&mut self, param: &mut Param, offset: u32) {
        let by_reference = param.attributes.has("byref");
        if let [(reg, _)] = param.parts[..]
            && let ty = self.builder.ty(reg)
            && let Some(space) = ty.address_space()
            && ty.is_pointer()
            && !by_reference
            && !param.attributes.has("aggregate")
        {
            param.attributes.set(POINTS_INTO, &space.0.to_string());
        }
        for (reg, within) in std::mem::take(&mut param.parts) {
            let ty = self.builder.ty(reg);
            let value = if by_reference {
                self.reference(ty, offset)
            } else {
                self.value(ty, offset + within)
            };
            self.builder.function.inherit_name(value, reg);
            self.builder.function.alias(reg, value);
        }
    }

    fn reference(&mut self, ty: Type, offset: u32) -> Reg {
        let address = address(&mut self.builder, self.base, offset);
        if ty == KERNARG_POINTER {
            address
        } else {
            self.builder.cast(Opcode::AddrSpaceCast, ty, address)
        }
    }

    fn load(&mut self, ty: Type, offset: u32) -> Reg {
        if let Some((_, value)) =
            self.last_load.filter(|last| last.0 == offset && self.builder.ty(last.1) == ty)
        {
            return value;
        }
        if offset + ty.bytes() <= 4 * self.preloaded {
            return preload::read(&mut self.builder, ty, offset / 4);
        }
        let address = address(&mut self.builder, self.base, offset);
        let mut access =
            MemAccess::new(AddressSpace::CONSTANT, 0, SEGMENT_ALIGN).part(offset, ty.bytes());
        access.invariant = true;
        let value = self.builder.load(ty, address, access);
        self.last_load = Some((offset, value));
        value
    }

    /// Loads the dwords that hold a value, and cuts it out of them.
    fn value(&mut self, ty: Type, offset: u32) -> Reg {
        let skipped = offset % 4 * 8;
        let covering = (skipped + ty.bits()).next_multiple_of(32);
        if covering == ty.bits() || covering > Type::MAX_BITS {
            return self.load(ty, offset);
        }
        let mut bits = self.load(Type::scalar(covering), offset - offset % 4);
        let builder = &mut self.builder;
        if skipped != 0 {
            let amount = builder.constant(Type::S32, skipped.into());
            bits = builder.binary(Opcode::LShr, bits, amount);
        }
        let bits = builder.cast(Opcode::Trunc, Type::scalar(ty.bits()), bits);
        repack::from_bits(builder, ty, bits)
    }
}

//! Turns the copies and fills of promotable slots into loads and stores that fit their pieces.

use super::plan::{Place, Plan};
use crate::shared::repack;
use wavelift_mir::{AddressSpace, Builder, Function, Inst, MemAccess, Opcode, Reg, Type};

/// Returns whether there were any. The plan is stale then.
#[inline(never)]
pub(super) fn expand_block_operations(function: &mut Function, plan: &Plan) -> bool {
    if plan.block_operations.is_empty() {
        return false;
    }
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            match plan.block_operations.get(&inst) {
                Some(sides) => expand(&mut builder, plan, inst, sides),
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    true
}

/// Every load comes before the first store, so the two sides may overlap.
fn expand(builder: &mut Builder, plan: &Plan, inst: Inst, sides: &[Option<Place>; 2]) {
    let function = &*builder.function;
    let [destination, source, length] = [0, 1, 2].map(|index| function.source(inst, index));
    let (Some(length), Some(&written)) = (function.const_bits(length), function.access(inst))
    else {
        return builder.keep(inst);
    };
    let source_align = function.sources(inst).get(3).and_then(|align| align.imm());
    let source_space = function.ty(source).address_space().unwrap_or(AddressSpace::FLAT);
    let read = source_align.map(|align| MemAccess::new(source_space, 0, align.max(1) as u32));
    builder.loc = function[inst].loc;
    let mut values = Vec::new();
    let mut offset = 0;
    while u64::from(offset) < length {
        let ty = chunk(plan, sides, offset, length as u32 - offset);
        let value = match read {
            Some(read) => {
                let address = advance(builder, source, offset);
                builder.load(ty, address, read.part(offset, ty.bytes()))
            }
            None => repeat_byte(builder, ty, source),
        };
        values.push((offset, value));
        offset += ty.bytes();
    }
    for (offset, value) in values {
        let address = advance(builder, destination, offset);
        builder.store(value, address, written.part(offset, builder.ty(value).bytes()));
    }
}

/// The type to move at `offset`: that of a piece which starts there, if it crosses no end of another.
fn chunk(plan: &Plan, sides: &[Option<Place>; 2], offset: u32, left: u32) -> Type {
    let (mut room, mut typed, mut align) = (left, None, 4);
    for &(slot, start) in sides.iter().flatten() {
        let at = start + offset;
        align = align.min(1 << (at | 4).trailing_zeros());
        let next = plan.pieces_before((slot, at + 1));
        let nearby = plan.pieces[next.saturating_sub(1)..].iter().take(2);
        for piece in nearby.filter(|piece| piece.start.0 == slot) {
            let ends = [piece.start.1, piece.start.1 + piece.ty.bytes()].into_iter();
            room = ends.filter(|&end| end > at).fold(room, |room, end| room.min(end - at));
            typed = typed.or((piece.start.1 == at).then_some(piece.ty));
        }
    }
    typed.filter(|ty| ty.bytes() <= room).unwrap_or(Type::scalar(8 << room.min(align).ilog2()))
}

fn advance(builder: &mut Builder, pointer: Reg, offset: u32) -> Reg {
    if offset == 0 {
        return pointer;
    }
    let bits = builder.ty(pointer).address_space().map_or(64, |space| space.offset_bits().min(64));
    let step = builder.constant(Type::scalar(bits), offset.into());
    builder.binary(Opcode::PtrAdd, pointer, step)
}

fn repeat_byte(builder: &mut Builder, ty: Type, byte: Reg) -> Reg {
    let unit_bytes = 1 << (ty.bytes() | 4).trailing_zeros();
    let unit_ty = Type::scalar(8 * unit_bytes);
    let ones = builder.constant(unit_ty, 0x0101_0101);
    let wide = builder.cast(Opcode::ZExt, unit_ty, byte);
    let unit = builder.binary(Opcode::Mul, wide, ones);
    repack::join(builder, ty, &vec![unit; (ty.bytes() / unit_bytes) as usize])
}

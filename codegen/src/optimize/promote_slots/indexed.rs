//! Lets small arrays with variable indices be promoted: such an access becomes an access to every
//! element, with selects on the offset. If all lanes share the offset in a longer array, it becomes
//! an access to an element of one vector, which the hardware can index.

use crate::optimize::simplify::defined_by;
use crate::pass::Context;
use crate::shared::indexing::tuple_dwords;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavelift_analysis::{PointerBase, PointerOffsets, PointerUse, UseKind};
use wavelift_mir::{Builder, Function, Inst, MemAccess, Opcode, Predicate, Reg, StackSlot, Type};

const MAX_ELEMENTS: u32 = 32;
const MAX_SLOT_BYTES: u32 = 128;
/// The dwords of selects that one slot may cost.
const MAX_SELECTS: u32 = 256;
const MAX_STEPS: usize = 6;

/// Returns whether it changed anything.
#[inline(never)]
pub(super) fn expand(
    function: &mut Function,
    offsets: &PointerOffsets,
    context: &mut Context,
) -> bool {
    let in_vectors = in_vectors(function, offsets, context);
    let mut costs = SecondaryMap::<StackSlot, u32>::new();
    let mut slots = SecondaryMap::<Inst, Option<StackSlot>>::new();
    for used in offsets.uses(function) {
        let PointerBase::Slot(slot) = used.base else { continue };
        let cost = cost(function, offsets, slot, used);
        let cost = cost.map(|cost| if in_vectors.contains(used.inst) { cost.min(1) } else { cost });
        costs[slot] = costs[slot].saturating_add(cost.unwrap_or(u32::MAX));
        if cost.is_some_and(|cost| cost != 0) {
            slots[used.inst] = Some(slot);
        }
    }
    let chosen = |inst| slots[inst].filter(|&slot| costs[slot] <= MAX_SELECTS);
    if !offsets.uses(function).iter().any(|used| chosen(used.inst).is_some()) {
        return false;
    }
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            match chosen(inst).and_then(|slot| Element::of(&mut builder, inst, slot)) {
                Some(element) if in_vectors.contains(inst) => {
                    index_vector(&mut builder, inst, element)
                }
                Some(element) => spread(&mut builder, inst, element),
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
    function.resolve_aliases();
    true
}

/// The accesses whose array is best taken as one vector.
fn in_vectors(
    function: &Function,
    offsets: &PointerOffsets,
    context: &mut Context,
) -> EntitySet<Inst> {
    let mut fitting = EntitySet::<Inst>::new();
    for used in offsets.uses(function).iter().filter(|used| used.offset.known().is_none()) {
        if let (PointerBase::Slot(slot), Some(ty)) = (used.base, moved_type(function, used.inst))
            && !ty.is_vector()
            && tuple_dwords(ty, function.slots()[slot].size / ty.bytes(), context.options).is_some()
        {
            fitting.insert(used.inst);
        }
    }
    let mut uniform = EntitySet::new();
    if fitting.is_empty() {
        return uniform;
    }
    for &block in &function.layout {
        for &inst in function.insts(block).iter().filter(|&&inst| fitting.contains(inst)) {
            let uniformity = context.analyses.uniformity(function, context.target);
            if function.address(inst).is_some_and(|it| !uniformity.is_divergent_in(it, block)) {
                uniform.insert(inst);
            }
        }
    }
    uniform
}

fn moved_type(function: &Function, inst: Inst) -> Option<Type> {
    match function.opcode(inst) {
        Opcode::Load => Some(function.ty(function.result(inst))),
        Opcode::Store => Some(function.ty(function.source(inst, 0))),
        _ => None,
    }
}

/// Zero for a use that has one place already, and `None` for one that keeps the slot in memory.
fn cost(
    function: &Function,
    offsets: &PointerOffsets,
    slot: StackSlot,
    used: &PointerUse,
) -> Option<u32> {
    let (UseKind::Read(Some(bytes)) | UseKind::Write(Some(bytes))) = used.kind else { return None };
    let access = function.access(used.inst).filter(|access| access.is_simple())?;
    let (data, places) = (&function.slots()[slot], offsets.pointees(used.pointer).len());
    if places == 1 && used.offset.known().is_some() {
        return Some(0);
    }
    let ty = moved_type(function, used.inst)?;
    steps(function, used.pointer)?;
    // Only then is the offset sure to be that of an element.
    let is_aligned = bytes.is_power_of_two() && u64::from(access.align.min(data.align)) >= bytes;
    (is_aligned && u64::from(ty.bytes()) == bytes && data.size <= MAX_SLOT_BYTES).then_some(())?;
    let elements = data.size / ty.bytes();
    (1..=MAX_ELEMENTS).contains(&elements).then(|| (elements * ty.dwords()).div_ceil(places as u32))
}

/// The slot's address, and the offsets that lead from it to `pointer`.
fn steps(function: &Function, mut pointer: Reg) -> Option<(Reg, SmallVec<[Reg; 2]>)> {
    let mut steps = SmallVec::new();
    while let Some(add) = defined_by(function, pointer, Opcode::PtrAdd) {
        (steps.len() < MAX_STEPS && function.ty(function.source(add, 1)) == Type::S32)
            .then_some(())?;
        steps.push(function.source(add, 1));
        pointer = function.source(add, 0);
    }
    defined_by(function, pointer, Opcode::FrameIndex).map(|_| (pointer, steps))
}

/// What an access names of an array.
struct Element {
    base: Reg,
    offset: Reg,
    access: MemAccess,
    /// How many the array has.
    count: u32,
    /// The value that is stored or loaded.
    value: Reg,
}

impl Element {
    /// Builds the sum that is its offset.
    fn of(builder: &mut Builder, inst: Inst, slot: StackSlot) -> Option<Self> {
        let function = &*builder.function;
        let access = *function.access(inst)?;
        let count = function.slots()[slot].size / access.bytes;
        let (base, steps) = steps(function, function.address(inst)?)?;
        let stores = function.opcode(inst) == Opcode::Store;
        let value = if stores { function.source(inst, 0) } else { function.result(inst) };
        builder.loc = function[inst].loc;
        let offset = steps.into_iter().reduce(|a, b| builder.binary(Opcode::Add, a, b))?;
        Some(Self { base, offset, access, count, value })
    }
}

fn spread(
    builder: &mut Builder,
    inst: Inst,
    Element { base, offset, access, count, value }: Element,
) {
    let stores = builder.function.opcode(inst) == Opcode::Store;
    let mut chosen = None;
    for start in (0..count).map(|index| index * access.bytes) {
        let (place, access) =
            (builder.constant(Type::S32, start.into()), access.part(start, access.bytes));
        let address = builder.binary(Opcode::PtrAdd, base, place);
        let element = builder.load(builder.ty(value), address, access);
        let is_it = builder.compare(Predicate::Eq, offset, place);
        if stores {
            let new = builder.select(is_it, value, element);
            builder.store(new, address, access);
        } else {
            chosen = Some(chosen.map_or(element, |other| builder.select(is_it, element, other)));
        }
    }
    if let Some(chosen) = chosen {
        builder.function.alias(value, chosen);
    }
}

fn index_vector(
    builder: &mut Builder,
    inst: Inst,
    Element { base, offset, access, count, value }: Element,
) {
    let (element, ty) = (builder.ty(value), builder.ty(value).with_lanes(count));
    let shift = builder.constant(Type::S32, access.bytes.ilog2().into());
    let (index, whole) = (builder.binary(Opcode::LShr, offset, shift), access.part(0, ty.bytes()));
    let vector = builder.load(ty, base, whole);
    if builder.function.opcode(inst) == Opcode::Store {
        let changed =
            builder.value(Opcode::InsertElement, ty, &[vector, value, index].map(Into::into));
        builder.store(changed, base, whole);
    } else {
        let read = builder.value(Opcode::ExtractElement, element, &[vector.into(), index.into()]);
        builder.function.alias(value, read);
    }
}

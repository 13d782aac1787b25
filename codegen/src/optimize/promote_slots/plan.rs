//! Chooses the slots to promote, and cuts them into pieces.

use crate::shared::repack::can_repack;
use cranelift_entity::{EntityRef, SecondaryMap};
use std::ops::Range;
use wavelift_analysis::{PointerBase, PointerOffsets, PointerUse, UseKind};
use wavelift_mir::{Function, Inst, Opcode, StackSlot, Type};

/// The longest copy or fill that is expanded into loads and stores.
const MAX_BLOCK_BYTES: u64 = 512;

/// A byte of a slot.
pub(super) type Place = (StackSlot, u32);

/// Bytes that every load and store takes whole or not at all.
pub(super) struct Piece {
    pub start: Place,
    pub ty: Type,
}

struct Access {
    inst: Inst,
    start: Place,
    bytes: u32,
    /// `None` for a copy or fill.
    ty: Option<Type>,
    writes: bool,
}

impl Access {
    fn end(&self) -> Place {
        (self.start.0, self.start.1 + self.bytes)
    }
}

#[derive(Default)]
pub(super) struct Plan {
    /// Sorted by place. Bytes that only copies and fills touch are in no piece.
    pub pieces: Vec<Piece>,
    pieces_accessed: SecondaryMap<Inst, (u32, u32)>,
    /// Where each copy or fill writes and where it reads, if that is in a promoted slot.
    pub block_operations: rustc_hash::FxHashMap<Inst, [Option<Place>; 2]>,
}

impl Plan {
    #[inline(never)]
    pub fn new(function: &Function, offsets: &PointerOffsets) -> Self {
        let mut refused = vec![false; function.slots().len()];
        let mut accesses = Vec::new();
        for used in offsets.uses(function) {
            let PointerBase::Slot(slot) = used.base else { continue };
            match exact_access(function, offsets, slot, used) {
                Some(access) => accesses.push(access),
                None => refused[slot.index()] = true,
            }
        }
        accesses.retain(|access| !refused[access.start.0.index()]);
        let mut plan = Self::default();
        for access in accesses.extract_if(.., |access| access.ty.is_none()) {
            let sides = plan.block_operations.entry(access.inst).or_default();
            sides[usize::from(!access.writes)] = Some(access.start);
        }
        plan.cut(&mut accesses);
        plan
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.block_operations.is_empty()
    }

    fn cut(&mut self, accesses: &mut [Access]) {
        accesses.sort_by_key(|access| (access.start, access.bytes));
        let mut cuts: Vec<Place> =
            accesses.iter().flat_map(|access| [access.start, access.end()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let (mut begun, mut covered_to) = (0, None);
        for pair in cuts.windows(2) {
            let (start, end) = (pair[0], pair[1]);
            let mut ty = None;
            while let Some(access) = accesses.get(begun).filter(|access| access.start == start) {
                covered_to = covered_to.max(Some(access.end()));
                // A type with padding would lose bits that another access keeps there.
                let fills = |ty: &Type| ty.bits() == 8 * access.bytes;
                ty = ty.or(access.ty.filter(fills).filter(|_| access.end() == end));
                begun += 1;
            }
            if covered_to >= Some(end) {
                self.pieces
                    .push(Piece { start, ty: ty.unwrap_or_else(|| plain_type(end.1 - start.1)) });
            }
        }
        for access in accesses {
            let [first, end] =
                [access.start, access.end()].map(|place| self.pieces_before(place) as u32);
            self.pieces_accessed[access.inst] = (first, end);
        }
    }

    pub fn pieces_before(&self, place: Place) -> usize {
        self.pieces.partition_point(|piece| piece.start < place)
    }

    /// The pieces that a load or store of a promoted slot covers.
    pub fn pieces_accessed(&self, inst: Inst) -> Option<Range<usize>> {
        let (first, end) = self.pieces_accessed[inst];
        (first != end).then_some(first as usize..end as usize)
    }
}

fn plain_type(bytes: u32) -> Type {
    if bytes.is_multiple_of(4) { Type::of_dwords(bytes / 4) } else { Type::scalar(8 * bytes) }
}

fn exact_access(
    function: &Function,
    offsets: &PointerOffsets,
    slot: StackSlot,
    used: &PointerUse,
) -> Option<Access> {
    let (UseKind::Read(Some(bytes)) | UseKind::Write(Some(bytes))) = used.kind else { return None };
    let inst = used.inst;
    let ty = match function.opcode(inst) {
        Opcode::Load => Some(function.ty(function.result(inst))),
        Opcode::Store => Some(function.ty(function.source(inst, 0))),
        Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet => None,
        _ => return None,
    };
    let start = u32::try_from(used.offset.known()?).ok()?;
    let qualifies = bytes <= MAX_BLOCK_BYTES
        && u64::from(start) + bytes <= function.slots()[slot].size.into()
        && ty.is_none_or(|ty| can_repack(ty) && u64::from(ty.bytes()) == bytes)
        && offsets.pointees(used.pointer).len() == 1
        && function.access(inst)?.is_simple();
    let writes = matches!(used.kind, UseKind::Write(_));
    qualifies.then_some(Access { inst, start: (slot, start), bytes: bytes as u32, ty, writes })
}

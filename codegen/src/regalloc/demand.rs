//! What each instruction asks of one register file, read once for all that follows.

use super::liveness::Position;
use crate::pass::Context;
use crate::shared::frame;
use crate::shared::machine::{modifiers_of, op_of};
use crate::shared::registers::bits::{Bits, Index};
use crate::shared::registers::file::File;
use crate::shared::registers::values::{Group, Values, is_renaming};
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use std::ops::Range;
use wavelift_amdgpu::hazards::errata;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Block, Function, Inst, Opcode, Operand};

/// One operand, with its constraints.
#[derive(Clone, Copy)]
pub(super) struct Want {
    pub group: Group,
    pub fixed: Option<Index>,
    /// For a def, the source whose registers it takes over.
    pub tied: Option<u8>,
    /// A def that may overlap no source but that one.
    pub early_clobber: bool,
    /// A vector instruction's mask result, which allows a shorter encoding when it is in VCC.
    pub likes_vcc: bool,
}

/// The operands are those in the file, in order.
#[derive(Clone, Copy)]
pub(super) struct Demand<'a> {
    pub position: Position,
    /// How many operands all earlier instructions have.
    pub first_operand: usize,
    pub sources: &'a [Want],
    pub defs: &'a [Want],
    /// The addend of a multiply-add, which is shorter if it works in place.
    pub addend: Option<usize>,
    /// What a call changes.
    pub clobbers: Option<&'a Bits>,
    pub is_vector_alu: bool,
}

impl Demand<'_> {
    #[inline]
    pub fn has_early_clobber(&self) -> bool {
        self.defs.iter().any(|def| def.early_clobber)
    }

    /// Whether a def takes over this source's registers.
    #[inline]
    pub fn is_tied(&self, source: usize) -> bool {
        self.defs.iter().any(|def| def.tied.map(usize::from) == Some(source))
    }
}

struct Entry {
    position: Position,
    /// Where its sources start in `wants`, where its defs do, and where those end.
    bounds: [u32; 3],
    /// An index into `clobbers`, or beyond them.
    clobbers: u32,
    addend: Option<u8>,
    is_vector_alu: bool,
}

/// The instructions that concern the file, in layout order. Mere renamings do not.
pub(super) struct Demands {
    entries: Vec<Entry>,
    wants: Vec<Want>,
    clobbers: Vec<Bits>,
    blocks: SecondaryMap<Block, Range<usize>>,
}

impl Demands {
    pub fn new(function: &Function, context: &Context, file: &File, values: &Values) -> Self {
        let mut demands = Self {
            entries: Vec::with_capacity(function.size()),
            wants: Vec::with_capacity(3 * values.len()),
            clobbers: Vec::new(),
            blocks: sized(function.block_count()),
        };
        let mut position = 0;
        for &block in &function.layout {
            let first = demands.entries.len();
            for &inst in function.insts(block) {
                if !is_renaming(function, file.class, inst) {
                    demands.read(function, context, file, values, inst, position);
                }
                position += 1;
            }
            demands.blocks[block] = first..demands.entries.len();
        }
        demands
    }

    #[inline]
    fn read(
        &mut self,
        function: &Function,
        context: &Context,
        file: &File,
        values: &Values,
        inst: Inst,
        position: Position,
    ) {
        let want = |operand| {
            let group = values.group(operand)?;
            let fixed =
                if let Operand::Fixed(_, place) = operand { Some(place.index()) } else { None };
            Some(Want { group, fixed, tied: None, early_clobber: false, likes_vcc: false })
        };
        let ((defs, sources), first_source) = (function.defs_and_sources(inst), self.wants.len());
        for &source in sources {
            if let Some(want) = want(source) {
                self.wants.push(want);
            }
        }
        let (first_def, op) = (self.wants.len(), op_of(function, inst));
        // A source's number among those of the file.
        let own = |source: usize| {
            values.group(*sources.get(source)?)?;
            Some(sources[..source].iter().filter(|&&it| values.group(it).is_some()).count() as u8)
        };
        let mut addend = None;
        for (index, &def) in defs.iter().enumerate() {
            let Some(mut want) = want(def) else { continue };
            if let Some(op) = op {
                let modifiers = modifiers_of(function, inst);
                want.tied = op.source_tied_to(index, modifiers).and_then(own);
                want.early_clobber = op.is_early_clobber(index, file.target);
                if file.is_scalar() {
                    want.likes_vcc = op.defs().get(index).is_some_and(|ty| ty.is_mask());
                    want.early_clobber |= may_replay_halfway(function, inst, op, file.target);
                } else if modifiers == Modifiers::NONE && has_form_in_place(op, file.target) {
                    addend = own(2);
                }
            }
            self.wants.push(want);
        }
        let (mut clobbers, is_call) = (u32::MAX, function.opcode(inst) == Opcode::CallFixed);
        if is_call {
            clobbers = self.clobbers.len() as u32;
            self.clobbers.push(file.bits_of_set(&frame::clobbers_of_call(function, context, inst)));
        }
        if is_call || self.wants.len() > first_source {
            let bounds = [first_source, first_def, self.wants.len()].map(|index| index as u32);
            let is_vector_alu = op.is_some_and(|op| op.encoding().is_valu());
            self.entries.push(Entry { position, bounds, clobbers, addend, is_vector_alu });
        }
    }

    #[inline(always)]
    fn view(&self, entry: &Entry) -> Demand<'_> {
        let [first_source, first_def, end] = entry.bounds.map(|index| index as usize);
        Demand {
            position: entry.position,
            first_operand: first_source,
            sources: &self.wants[first_source..first_def],
            defs: &self.wants[first_def..end],
            addend: entry.addend.map(usize::from),
            clobbers: self.clobbers.get(entry.clobbers as usize),
            is_vector_alu: entry.is_vector_alu,
        }
    }

    #[inline]
    pub fn all(&self) -> impl Iterator<Item = Demand<'_>> {
        self.entries.iter().map(|entry| self.view(entry))
    }

    #[inline]
    pub fn of(&self, block: Block) -> impl DoubleEndedIterator<Item = Demand<'_>> {
        self.entries[self.blocks[block].clone()].iter().map(|entry| self.view(entry))
    }

    /// How many operands they have in all.
    pub fn operands(&self) -> usize {
        self.wants.len()
    }
}

fn has_form_in_place(op: Op, target: &Target) -> bool {
    match op {
        Op::V_FMA_F16 => Op::V_FMAC_F16.exists(target),
        Op::V_FMA_F32 => target.has(Feature::FmacF32),
        Op::V_FMA_F64 => Op::V_FMAC_F64.exists(target),
        _ => false,
    }
}

fn may_replay_halfway(function: &Function, inst: Inst, op: Op, target: &Target) -> bool {
    let align = function.access(inst).map_or(1, |access| access.align.into());
    errata::may_replay_halfway(op, align, target)
}

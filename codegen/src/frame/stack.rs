//! `layout-stack`: gives each stack slot an offset in the frame.
//!
//! Requires `lower-calls`. Afterwards no operand is a slot. Scalar arithmetic on the stack pointer
//! goes at the start of the function, where SCC is dead. It walks no CFG.

use crate::pass::{Context, PassResult};
use crate::shared::frame::LARGEST_FRAME;
use crate::shared::machine::{Emit, modifiers_of, op_of};
use crate::shared::scratch::{OFFSET_SPAN, frame_base, pointer_shift};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavelift_amdgpu::abi::convention::{STACK_ALIGN, STACK_POINTER};
use wavelift_amdgpu::isa::{Encoding, Form, Memory, Op};
use wavelift_analysis::Changed;
use wavelift_mir::{Builder, Error, Function, Inst, Operand, Reg, SlotKind, StackSlot};

/// The lanes' scratch is interleaved by dwords, so a scalar base can only stand at the start of one.
const LEAST_ALIGN: u32 = 4;

fn slot_of(operand: &Operand) -> Option<StackSlot> {
    if let Operand::Slot(slot) = *operand { Some(slot) } else { None }
}

fn named_slots(function: &Function) -> impl Iterator<Item = StackSlot> + '_ {
    let insts = function.all_insts().take(if function.slots().is_empty() { 0 } else { usize::MAX });
    insts.flat_map(|inst| function.sources(inst)).filter_map(slot_of)
}

pub(super) fn has_slots(function: &Function) -> bool {
    named_slots(function).next().is_some()
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.slots().is_empty() {
        return Ok(Changed::Nothing);
    }
    let offsets = assign_offsets(function)?;
    log::debug!("{} slots take {} bytes", function.slots().len(), function.frame.bytes);
    let (wave_shift, frame) = (pointer_shift(context.target), frame_base(function, context.target));
    let mut rewriter = Rewriter {
        builder: Builder::new(function),
        offsets,
        wave_shift,
        frame,
        at_entry: Vec::new(),
        bases: FxHashMap::default(),
    };
    for block in rewriter.builder.function.layout.clone() {
        for inst in rewriter.builder.take(block) {
            rewriter.rewrite(inst);
            rewriter.builder.keep(inst);
        }
        rewriter.builder.finish(block);
    }
    let at_entry = rewriter.at_entry;
    function.insts_mut(function.entry()).splice(1..1, at_entry);
    Ok(Changed::Instructions)
}

/// The alignment that a slot must get at run time, because the frame has less.
fn runtime_align(function: &Function, slot: StackSlot) -> Option<u32> {
    Some(function.slots()[slot].align).filter(|&align| align > STACK_ALIGN && !function.is_kernel())
}

/// Small slots come first, so that the most of them are within reach of an immediate offset.
#[inline(never)]
fn assign_offsets(function: &mut Function) -> Result<SecondaryMap<StackSlot, u32>, Error> {
    let mut slots: Vec<StackSlot> = named_slots(function)
        .filter(|&slot| function.slots()[slot].kind == SlotKind::Local)
        .collect();
    slots.sort_unstable_by_key(|&slot| (function.slots()[slot].size, slot));
    slots.dedup();
    // The caller has written the incoming arguments, whether or not they are read.
    let incoming = function
        .slots()
        .values()
        .filter(|slot| slot.kind == SlotKind::Incoming)
        .map(|slot| slot.size);
    let (mut offsets, mut end) =
        (SecondaryMap::new(), u64::from(incoming.fold(function.frame.bytes, u32::max)));
    for slot in slots {
        let data = function.slots()[slot];
        let (align, padding) = runtime_align(function, slot)
            .map_or((data.align.max(LEAST_ALIGN), 0), |align| (STACK_ALIGN, align - STACK_ALIGN));
        let start = end.next_multiple_of(align.into());
        offsets[slot] = start as u32;
        end = start + u64::from(data.size.max(1)) + u64::from(padding);
    }
    if end > LARGEST_FRAME {
        return Err(Error::new(
            function.loc,
            format!(
                "the stack frame needs {end} bytes of scratch for each lane, more than any GPU has"
            ),
        ));
    }
    function.frame.bytes = end.next_multiple_of(4) as u32;
    Ok(offsets)
}

/// A place in the frame, as a register holds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Base {
    offset: u32,
    align: Option<u32>,
    /// Scaled by the wave size, as the `soffset` of an access is, rather than a private address.
    for_wave: bool,
}

struct Rewriter<'a> {
    builder: Builder<'a>,
    offsets: SecondaryMap<StackSlot, u32>,
    wave_shift: u32,
    /// The scalar operand of an access at the start of the frame.
    frame: Operand,
    at_entry: Vec<Inst>,
    bases: FxHashMap<Base, Reg>,
}

impl Rewriter<'_> {
    #[inline(never)]
    fn rewrite(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        let Some((index, slot)) = function
            .sources(inst)
            .iter()
            .enumerate()
            .find_map(|(index, source)| Some((index, slot_of(source)?)))
        else {
            return;
        };
        let (op, mut modifiers, is_kernel) =
            (op_of(function, inst), modifiers_of(function, inst), function.is_kernel());
        let for_wave = op.is_some_and(|op| op.encoding().is_memory());
        let is_indexed =
            op.is_some_and(|op| op.encoding() == Encoding::Mubuf) && modifiers.memory().offen;
        let mut base =
            Base { offset: self.offsets[slot], align: runtime_align(function, slot), for_wave };
        if for_wave && base.align.is_none() {
            let total = base.offset.wrapping_add_signed(modifiers.memory().offset);
            let round = total - total % OFFSET_SPAN;
            // A buffer access adds its index and its immediate first, and that sum must not be
            // negative. The index may be, so only a base that is not past the slot's start will do.
            base.offset = if is_indexed { round.min(base.offset) } else { round };
            modifiers =
                Memory { offset: (total - base.offset) as i32, ..modifiers.memory() }.into();
        }
        self.builder.loc = function[inst].loc;
        let is_outgoing = function.slots()[slot].kind == SlotKind::Outgoing;
        let operand = match (is_kernel, for_wave) {
            _ if is_outgoing && for_wave && base.offset == 0 => STACK_POINTER.into(),
            // The stack pointer may have moved, and no SCC is live among the stores of arguments.
            _ if is_outgoing => self.address(STACK_POINTER.into(), base).into(),
            (_, true) if base.offset == 0 && base.align.is_none() => self.frame,
            (true, true) => self
                .builder
                .emit_scalar(
                    Op::S_MOV_B32,
                    &[Operand::Imm(i64::from(base.offset) << self.wave_shift)],
                )
                .into(),
            (true, false) => Operand::Imm(base.offset.into()),
            (false, _) => self.address_at_entry(base).into(),
        };
        if op == Some(Op::V_MOV_B32) {
            modifiers = modifiers.with_form(Form::E32);
        }
        self.builder.function.sources_mut(inst)[index] = operand;
        self.builder.function[inst].modifiers = modifiers.bits();
    }

    fn address_at_entry(&mut self, base: Base) -> Reg {
        if let Some(&reg) = self.bases.get(&base) {
            return reg;
        }
        let first = self.builder.pending().len();
        let reg = self.address(self.frame, base);
        self.at_entry.extend(self.builder.pending().drain(first..));
        self.bases.insert(base, reg);
        reg
    }

    fn address(&mut self, origin: Operand, base: Base) -> Reg {
        let slack = base.align.map_or(0, |align| align - 1);
        let scaled = |bytes: u32| i64::from(bytes) << self.wave_shift;
        let (sum, mask) =
            (Operand::Imm(scaled(base.offset + slack)), Operand::Imm(-scaled(slack + 1)));
        let mut reg = self.builder.emit_scalar(Op::S_ADD_U32, &[origin, sum]);
        if base.align.is_some() {
            reg = self.builder.emit_scalar(Op::S_AND_B32, &[reg.into(), mask]);
        }
        if !base.for_wave && self.wave_shift != 0 {
            reg = self
                .builder
                .emit_scalar(Op::S_LSHR_B32, &[reg.into(), Operand::Imm(self.wave_shift.into())]);
        }
        reg
    }
}

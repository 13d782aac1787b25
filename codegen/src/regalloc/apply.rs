//! Carries out a plan: operands become physical, renamings and phis go, and edits become instructions.

use super::overflow::Overflow;
use super::plan::{Edit, Place, Plan, Source};
use crate::shared::machine::{Emit, has_flag, modifiers_of, op_of};
use crate::shared::registers::bits::Index;
use crate::shared::registers::file::{Class, File};
use crate::shared::registers::values::{Values, is_renaming};
use crate::shared::scratch::{Scratch, spill_access};
use cranelift_entity::SecondaryMap;
use std::ops::Range;
use wavelift_amdgpu::isa::{Flags, Kind, Op};
use wavelift_mir::{Bank, Block, Builder, Function, Inst, Opcode, Operand, PhysReg, Type};

/// Where spilled values go.
pub(super) enum SpillArea<'a> {
    /// These AGPRs, and then dwords of the frame from an offset on.
    Scratch { agprs: Range<u32>, start: u32 },
    /// The lanes of these VGPRs, which nothing else uses.
    Lanes(&'a [PhysReg]),
    /// Pages of the frame, which pass through such lanes.
    Overflow(Overflow<'a>),
}

/// Where one slot is.
enum Home {
    Agpr(Operand),
    Frame(u32),
    Lane(Operand, Operand),
}

struct Rewriter<'a> {
    builder: Builder<'a>,
    file: &'a File<'a>,
    area: &'a SpillArea<'a>,
    /// The slot of each lane instruction, if those are in pages.
    paged: SecondaryMap<Inst, Option<u32>>,
}

pub(super) fn apply(
    function: &mut Function,
    file: &File,
    values: &Values,
    plan: &Plan,
    area: &SpillArea,
) {
    let layout = function.layout.clone();
    let mut rewriter =
        Rewriter { builder: Builder::new(function), file, area, paged: SecondaryMap::new() };
    let (mut operands, mut edits, mut position) =
        (plan.operands.iter().copied(), &plan.edits[..], 0);
    let mut due = Vec::new();
    for &block in &layout {
        for inst in rewriter.builder.take(block) {
            while let [(at, edit), rest @ ..] = edits
                && *at == position
            {
                due.push(*edit);
                edits = rest;
            }
            position += 1;
            if !due.is_empty() {
                rewriter.builder.loc = rewriter.builder.function[inst].loc;
                rewriter.emit_edits(&due);
                due.clear();
            }
            if !is_renaming(rewriter.builder.function, file.class, inst) {
                rewriter.rewrite(inst, values, &mut operands);
            }
        }
        rewriter.builder.finish(block);
    }
    rewriter.split_edges(&plan.edge_edits, &layout);
    if let SpillArea::Overflow(overflow) = area {
        overflow.add_exchanges(rewriter.builder.function, &rewriter.paged, file.target);
    }
}

impl Rewriter<'_> {
    fn rewrite(&mut self, inst: Inst, values: &Values, bases: &mut impl Iterator<Item = Index>) {
        let function = &mut *self.builder.function;
        let mut has_virtual = false;
        let mut assign = |operand: &mut Operand| match values.group(*operand) {
            Some(group) => {
                let base = bases.next().expect("the plan places every operand");
                *operand = self.file.phys(base, group.len()).into();
            }
            None => has_virtual |= operand.reg().is_some(),
        };
        let (defs, sources) = function.defs_and_sources_mut(inst);
        sources.iter_mut().for_each(&mut assign);
        defs.iter_mut().for_each(&mut assign);
        if has_virtual && self.file.class != Class::Accumulator {
            for index in 0..function.sources(inst).len() {
                if function.sources(inst)[index].reg().is_some_and(|reg| function.is_undef(reg))
                    && let Some(reg) = stand_in(function, self.file, inst, index)
                {
                    function.sources_mut(inst)[index] = reg.into();
                }
            }
        }
        // The demand has been met, and LLVM's MIR has no name for it on the smaller shapes.
        if has_flag(function, inst, Flags::MFMA) && function.defs(inst)[0].phys().is_some() {
            let modifiers = modifiers_of(function, inst).accumulating_in_place(false);
            function[inst].modifiers = modifiers.bits();
        }
        self.builder.keep(inst);
    }

    fn split_edges(&mut self, edges: &[(Block, Block, Vec<Edit>)], layout: &[Block]) {
        if edges.is_empty() {
            return;
        }
        let mut after = SecondaryMap::<Block, Vec<Block>>::new();
        for &(from, to, ref edits) in edges {
            let block = self.builder.function.new_block();
            self.emit_edits(edits);
            self.builder.branch(to);
            self.builder.finish(block);
            self.builder.function.retarget(from, to, block);
            after[from].push(block);
        }
        self.builder.function.layout = layout
            .iter()
            .flat_map(|&block| std::iter::once(block).chain(after[block].iter().copied()))
            .collect();
    }

    fn emit_edits(&mut self, mut edits: &[Edit]) {
        while let [edit, rest @ ..] = edits {
            edits = rest;
            match rest.first().and_then(|&next| self.pair(*edit, next)) {
                Some((to, from)) => {
                    self.builder.emit(Op::S_MOV_B64, &[to.into()], &[from]);
                    edits = &rest[1..];
                }
                None => self.emit_edit(*edit),
            }
        }
    }

    /// The operands of one 64-bit move that does the work of two edits.
    fn pair(&self, low: Edit, high: Edit) -> Option<(PhysReg, Operand)> {
        let (
            Edit::Move { to: Place::Reg(to), from: low },
            Edit::Move { to: Place::Reg(next), from: high },
        ) = (low, high)
        else {
            return None;
        };
        if !self.file.is_scalar() || to % 2 != 0 || next != to + 1 {
            return None;
        }
        let from = match (low, high) {
            (Source::Place(Place::Reg(low)), Source::Place(Place::Reg(high)))
                if low % 2 == 0 && high == low + 1 =>
            {
                self.file.phys(low, 2).into()
            }
            (Source::Constant(low), Source::Constant(high)) => {
                let bits = (u64::from(high) << 32 | u64::from(low)) as i64;
                (-16..=64).contains(&bits).then_some(Operand::Imm(bits))?
            }
            _ => return None,
        };
        Some((self.file.phys(to, 2), from))
    }

    fn emit_edit(&mut self, edit: Edit) {
        let file = self.file;
        let reg = |index| Operand::Phys(file.phys(index, 1));
        let in_agprs = file.class == Class::Accumulator;
        match edit {
            Edit::Swap(a, b) if in_agprs => {
                let held = self.in_vgpr(reg(a));
                self.copy(reg(a), reg(b));
                self.builder.emit(Op::V_ACCVGPR_WRITE_B32, &[reg(b)], &[held]);
            }
            Edit::Swap(a, b) => {
                self.builder.emit(Op::V_SWAP_B32, &[reg(a), reg(b)], &[reg(b), reg(a)]);
            }
            Edit::Move { to: Place::Reg(to), from: Source::Place(Place::Reg(from)) } => {
                self.copy(reg(to), reg(from));
            }
            Edit::Move { to: Place::Reg(to), from: Source::Constant(bits) } if in_agprs => {
                let inline = Operand::Imm((bits as i32).into());
                self.builder.emit(Op::V_ACCVGPR_WRITE_B32, &[reg(to)], &[inline]);
            }
            Edit::Move { to: Place::Reg(to), from: Source::Constant(bits) } => {
                self.builder.emit_constant(reg(to), file.is_scalar(), bits);
            }
            Edit::Move { to: Place::Reg(to), from: Source::Place(Place::Slot(slot)) }
                if in_agprs =>
            {
                let loaded = self.new_vgpr();
                self.reload(loaded, slot);
                self.builder.emit(Op::V_ACCVGPR_WRITE_B32, &[reg(to)], &[loaded]);
            }
            Edit::Move { to: Place::Reg(to), from: Source::Place(Place::Slot(slot)) } => {
                self.reload(reg(to), slot);
            }
            Edit::Move { to: Place::Slot(slot), from: Source::Place(Place::Reg(from)) } => {
                let stored = if in_agprs { self.in_vgpr(reg(from)) } else { reg(from) };
                self.spill(stored, slot);
            }
            Edit::Move { to: Place::Slot(_), .. } => {
                unreachable!("a slot is written only from a register")
            }
        }
    }

    /// AGPRs are assigned first, so their moves can go through VGPRs that are still virtual.
    fn new_vgpr(&mut self) -> Operand {
        self.builder.function.new_reg_in(Bank::Vgpr, Type::S32).into()
    }

    fn in_vgpr(&mut self, agpr: Operand) -> Operand {
        let vgpr = self.new_vgpr();
        self.builder.emit(Op::V_ACCVGPR_READ_B32, &[vgpr], &[agpr]);
        vgpr
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        let (op, from) = match self.file.class {
            Class::Scalar => (Op::S_MOV_B32, from),
            Class::Vector => (Op::V_MOV_B32, from),
            Class::Accumulator if Op::V_ACCVGPR_MOV_B32.exists(self.file.target) => {
                (Op::V_ACCVGPR_MOV_B32, from)
            }
            Class::Accumulator => (Op::V_ACCVGPR_WRITE_B32, self.in_vgpr(from)),
        };
        self.builder.emit(op, &[to], &[from]);
    }

    fn spill(&mut self, reg: Operand, slot: u32) {
        let inst = match self.home(slot) {
            Home::Agpr(agpr) => self.builder.emit(Op::V_ACCVGPR_WRITE_B32, &[agpr], &[reg]),
            Home::Frame(offset) => self.in_frame(Scratch::store, reg, offset),
            Home::Lane(vgpr, lane) => {
                self.builder.emit(Op::V_WRITELANE_B32, &[vgpr], &[reg, lane, vgpr])
            }
        };
        self.note_slot(inst, slot);
    }

    fn reload(&mut self, reg: Operand, slot: u32) {
        let inst = match self.home(slot) {
            Home::Agpr(agpr) => self.builder.emit(Op::V_ACCVGPR_READ_B32, &[reg], &[agpr]),
            Home::Frame(offset) => self.in_frame(Scratch::load, reg, offset),
            Home::Lane(vgpr, lane) => self.builder.emit(Op::V_READLANE_B32, &[reg], &[vgpr, lane]),
        };
        self.note_slot(inst, slot);
    }

    fn note_slot(&mut self, inst: Inst, slot: u32) {
        if matches!(self.area, SpillArea::Overflow(_)) {
            self.paged[inst] = Some(slot);
        }
    }

    fn in_frame(
        &mut self,
        access: fn(&Scratch, &mut Builder, Operand, u32) -> Inst,
        reg: Operand,
        offset: u32,
    ) -> Inst {
        let address = self.file.address.map(|reg| self.file.phys(reg, 1));
        let scratch = Scratch::of_frame(self.builder.function, self.file.target, address);
        let inst = access(&scratch, &mut self.builder, reg, offset);
        self.builder.function.set_access(inst, spill_access(offset));
        inst
    }

    fn home(&self, slot: u32) -> Home {
        let lanes = self.file.target.wave_size();
        match self.area {
            SpillArea::Scratch { agprs, start } => match slot.checked_sub(agprs.len() as u32) {
                None => Home::Agpr(PhysReg::agpr((agprs.start + slot) as u16, 1).into()),
                Some(dword) => Home::Frame(start + 4 * dword),
            },
            SpillArea::Overflow(overflow) => {
                let (vgpr, lane) = overflow.place_of(slot);
                Home::Lane(vgpr.into(), Operand::Imm(lane.into()))
            }
            SpillArea::Lanes(vgprs) => Home::Lane(
                vgprs[(slot / lanes) as usize].into(),
                Operand::Imm((slot % lanes).into()),
            ),
        }
    }
}

/// A register of this file, if the operand takes one, for a source whose value is undefined.
fn stand_in(function: &Function, file: &File, inst: Inst, index: usize) -> Option<PhysReg> {
    let source = function.sources(inst)[index];
    if let Operand::Fixed(_, place) = source {
        return Some(place);
    }
    let (kind, tied) = match op_of(function, inst) {
        Some(op) => (
            op.sources().get(index).map_or(Kind::Vector, |ty| ty.kind),
            (0..op.defs().len())
                .find(|&def| op.source_tied_to(def, modifiers_of(function, inst)) == Some(index)),
        ),
        None if function.opcode(inst) == Opcode::BranchDivergent => return None,
        None if function.opcode(inst) == Opcode::CallFixed => (Kind::Scalar, None),
        None => return None,
    };
    if let Some(def) = tied.and_then(|def| function.defs(inst).get(def)) {
        return def.phys();
    }
    let dwords = if kind == Kind::Mask {
        file.target.mask_dwords().into()
    } else {
        function.ty(source.reg()?).dwords()
    };
    (file.is_scalar() != matches!(kind, Kind::Vector | Kind::Any))
        .then(|| file.phys(0, dwords as usize))
}

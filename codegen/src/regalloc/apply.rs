//! Carries out a plan: operands become physical, renamings and phis go, and edits become instructions.

use super::bits::Index;
use super::file::File;
use super::plan::{Edit, Place, Plan, Source};
use super::values::{Values, is_renaming};
use crate::frame::Scratch;
use crate::machine::{Emit, modifiers_of, op_of};
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::isa::{Kind, Op};
use wavelift_mir::{Block, Builder, Function, Inst, Opcode, Operand, PhysReg};

/// Where spilled values go.
pub(super) enum SpillArea<'a> {
    /// So many AGPRs, and then dwords of the frame from an offset on.
    Scratch { agprs: u32, start: u32 },
    /// The lanes of these VGPRs, which nothing else uses.
    Lanes(&'a [PhysReg]),
}

struct Rewriter<'a> {
    builder: Builder<'a>,
    file: &'a File<'a>,
    area: &'a SpillArea<'a>,
}

pub(super) fn apply(
    function: &mut Function,
    file: &File,
    values: &Values,
    plan: &Plan,
    area: &SpillArea,
) {
    let layout = function.layout.clone();
    let mut rewriter = Rewriter { builder: Builder::new(function), file, area };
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
            if !is_renaming(rewriter.builder.function, file, inst) {
                rewriter.rewrite(inst, values, &mut operands);
            }
        }
        rewriter.builder.finish(block);
    }
    rewriter.split_edges(&plan.edge_edits, &layout);
}

impl Rewriter<'_> {
    fn rewrite(&mut self, inst: Inst, values: &Values, bases: &mut impl Iterator<Item = Index>) {
        let function = &mut *self.builder.function;
        let mut assign = |operand: &mut Operand| {
            if let Some((group, base)) =
                values.group(*operand).and_then(|group| Some((group, bases.next()?)))
            {
                *operand = self.file.phys(base, group.len()).into();
            }
        };
        function.sources_mut(inst).iter_mut().for_each(&mut assign);
        function.defs_mut(inst).iter_mut().for_each(&mut assign);
        for index in 0..function.sources(inst).len() {
            if function.sources(inst)[index].reg().is_some_and(|reg| function.is_undef(reg))
                && let Some(reg) = stand_in(function, self.file, inst, index)
            {
                function.sources_mut(inst)[index] = reg.into();
            }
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
        if !self.file.is_scalar || to % 2 != 0 || next != to + 1 {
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
        let plain_move = if file.is_scalar { Op::S_MOV_B32 } else { Op::V_MOV_B32 };
        match edit {
            Edit::Swap(a, b) => {
                self.builder.emit(Op::V_SWAP_B32, &[reg(a), reg(b)], &[reg(b), reg(a)]);
            }
            Edit::Move { to: Place::Reg(to), from: Source::Place(Place::Reg(from)) } => {
                self.builder.emit(plain_move, &[reg(to)], &[reg(from)]);
            }
            Edit::Move { to: Place::Reg(to), from: Source::Constant(bits) } => {
                self.builder.emit_constant(file.phys(to, 1).into(), file.is_scalar, bits)
            }
            Edit::Move { to: Place::Reg(to), from: Source::Place(Place::Slot(slot)) } => {
                self.reload(file.phys(to, 1), slot)
            }
            Edit::Move { to: Place::Slot(slot), from: Source::Place(Place::Reg(from)) } => {
                self.spill(file.phys(from, 1), slot)
            }
            Edit::Move { to: Place::Slot(_), .. } => {
                unreachable!("a slot is written only from a register")
            }
        }
    }

    fn spill(&mut self, reg: PhysReg, slot: u32) {
        match self.area {
            &SpillArea::Scratch { agprs, .. } if slot < agprs => {
                self.builder.emit(
                    Op::V_ACCVGPR_WRITE_B32,
                    &[PhysReg::agpr(slot as u16, 1).into()],
                    &[reg.into()],
                );
            }
            SpillArea::Scratch { agprs, start } => {
                self.scratch().store(&mut self.builder, reg, start + 4 * (slot - agprs));
            }
            SpillArea::Lanes(vgprs) => {
                let (vgpr, lane) = self.lane(vgprs, slot);
                self.builder.emit(Op::V_WRITELANE_B32, &[vgpr], &[reg.into(), lane, vgpr]);
            }
        }
    }

    fn reload(&mut self, reg: PhysReg, slot: u32) {
        match self.area {
            &SpillArea::Scratch { agprs, .. } if slot < agprs => {
                self.builder.emit(
                    Op::V_ACCVGPR_READ_B32,
                    &[reg.into()],
                    &[PhysReg::agpr(slot as u16, 1).into()],
                );
            }
            SpillArea::Scratch { agprs, start } => {
                self.scratch().load(&mut self.builder, reg, start + 4 * (slot - agprs));
            }
            SpillArea::Lanes(vgprs) => {
                let (vgpr, lane) = self.lane(vgprs, slot);
                self.builder.emit(Op::V_READLANE_B32, &[reg.into()], &[vgpr, lane]);
            }
        }
    }

    fn scratch(&self) -> Scratch {
        Scratch::of_frame(
            self.builder.function,
            self.file.target,
            self.file.address.map(|reg| self.file.phys(reg, 1)),
        )
    }

    fn lane(&self, vgprs: &[PhysReg], slot: u32) -> (Operand, Operand) {
        let lanes = self.file.target.wave_size();
        (vgprs[(slot / lanes) as usize].into(), Operand::Imm((slot % lanes).into()))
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
            op.tied_source(modifiers_of(function, inst)),
        ),
        None if function.opcode(inst) == Opcode::BranchDivergent => return None,
        None if function.opcode(inst) == Opcode::CallFixed => (Kind::Scalar, None),
        None => return None,
    };
    if let Some(def) = function.defs(inst).first().filter(|_| tied == Some(index)) {
        return def.phys();
    }
    let dwords = if kind == Kind::Mask {
        file.target.mask_dwords().into()
    } else {
        function.ty(source.reg()?).dwords()
    };
    (file.is_scalar != matches!(kind, Kind::Vector | Kind::Any))
        .then(|| file.phys(0, dwords as usize))
}

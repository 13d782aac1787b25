//! Code that runs with every lane on.
//!
//! The allocator gives each lane its own view of a VGPR, so a lane that waits may keep anything in
//! any of them. This code therefore has VGPRs of its own, which nothing else in the function uses.
//! Its inputs are copied to them before the lanes go on, and its result is copied out afterwards.

use super::Selector;
use super::emit::Emitter;
use super::moves::Memo;
use super::value::Value;
use crate::shared::frame;
use crate::shared::machine::{Emit, modifiers_of, op_of};
use rustc_hash::FxHashMap;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::{Bank, Block, Builder, Error, Function, Inst, Opcode, Operand, PhysReg, Reg};

/// The most VGPRs that it may take.
const MOST: u8 = 32;

#[derive(Default)]
pub(super) struct Regions {
    /// The block of each, with the instructions that turn the lanes on and off.
    done: Vec<(Block, Inst, Inst)>,
    /// The start of the one being selected, and what was known before it.
    open: Option<(Inst, Memo)>,
}

impl Selector<'_> {
    pub(super) fn enter_whole_wave(&mut self) -> Value {
        let were_on = self.out.new_reg(Bank::Sgpr, self.out.target.mask_dwords().into());
        let enter = self.out.raw(
            self.out.masks.or_saveexec,
            Modifiers::NONE,
            &[were_on.into()],
            &[Operand::Imm(-1)],
        );
        // What has been computed so far holds only in the lanes that were on.
        self.whole_wave.open =
            Some((enter, std::mem::replace(&mut self.out.memo, Memo::without_hoisting())));
        self.out.lane_moves.clear();
        self.out.value_of(were_on)
    }

    pub(super) fn leave_whole_wave(&mut self) -> Option<Value> {
        let (enter, memo) = self.whole_wave.open.take()?;
        let (were_on, value) =
            (self.out.register(self.source_value(1), Bank::Sgpr), self.source_value(2));
        let leave = self.out.raw(
            self.out.masks.mov,
            Modifiers::NONE,
            &[self.out.masks.exec.into()],
            &[were_on],
        );
        self.whole_wave.done.push((self.out.block, enter, leave));
        self.out.memo = memo;
        self.out.lane_moves.clear();
        let inside = self.out.as_register(value).filter(|_| !value.is_scalar());
        Some(inside.map_or(value, |it| self.out.raw_value(Op::V_MOV_B32, Modifiers::NONE, &[it])))
    }
}

impl Emitter<'_> {
    /// Comes after the sweep, which would take a physical result for an effect.
    #[inline(never)]
    pub(super) fn assign_whole_wave(&mut self, regions: &Regions) -> Result<(), Error> {
        let function = &mut *self.function;
        let Some(&(_, first, _)) = regions.done.first() else { return Ok(()) };
        let has_calls = function.has(Opcode::Call);
        // Above the work-item ids, or the arguments.
        let base = if function.is_kernel() && !has_calls { 4 } else { 32 };
        let mut reach = 0;
        for &(block, enter, leave) in &regions.done {
            let mut assigner = Assigner {
                builder: Builder::new(function),
                base,
                places: FxHashMap::default(),
                taken: 0,
                reach: 0,
            };
            assigner.rewrite(block, enter, leave).ok_or_else(|| {
                Error::unsupported(
                    assigner.builder.function[first].loc,
                    format_args!("whole-wave mode on more than {MOST} VGPRs"),
                )
            })?;
            reach = reach.max(assigner.reach);
        }
        frame::reserve_for_whole_wave(function, base, reach);
        Ok(())
    }
}

struct Assigner<'f> {
    builder: Builder<'f>,
    base: u16,
    places: FxHashMap<Reg, PhysReg>,
    /// A bit for each register from the base.
    taken: u64,
    reach: u16,
}

fn vgprs(function: &Function, operands: &[Operand]) -> Vec<Reg> {
    operands
        .iter()
        .filter_map(|it| it.reg())
        .filter(|&reg| function.bank(reg) == Bank::Vgpr)
        .collect()
}

impl Assigner<'_> {
    fn bits(&self, place: PhysReg) -> u64 {
        ((1 << place.dwords()) - 1) << (place.index() - self.base)
    }

    fn take(&mut self, reg: Reg) -> Option<PhysReg> {
        let dwords = self.builder.ty(reg).dwords() as u8;
        let firsts = (0..=MOST.checked_sub(dwords)?).step_by(dwords.min(2).into());
        let mut places = firsts.map(|first| PhysReg::vgpr(self.base + u16::from(first), dwords));
        let place = places.find(|&place| self.bits(place) & self.taken == 0)?;
        self.taken |= self.bits(place);
        self.reach = self.reach.max(place.index() - self.base + u16::from(dwords));
        self.places.insert(reg, place);
        Some(place)
    }

    fn placed(&self, operand: Operand) -> Operand {
        match (operand, operand.reg().and_then(|reg| self.places.get(&reg))) {
            (Operand::Sub { offset, dwords, .. }, Some(place)) => place.part(offset, dwords).into(),
            (_, Some(&place)) => place.into(),
            (_, None) => operand,
        }
    }

    /// Copies VGPRs, virtual or physical, one after another.
    fn copy(&mut self, to: PhysReg, sources: &[Operand]) {
        let function = &*self.builder.function;
        let dwords = sources.iter().flat_map(|&source| -> Vec<Operand> {
            match source {
                Operand::Phys(reg) => (0..reg.dwords()).map(|at| reg.part(at, 1).into()).collect(),
                Operand::Reg(reg) if function.ty(reg).dwords() > 1 => (0
                    ..function.ty(reg).dwords() as u8)
                    .map(|offset| Operand::Sub { reg, offset, dwords: 1 })
                    .collect(),
                single => vec![single],
            }
        });
        for (index, dword) in (0..).zip(dwords.collect::<Vec<_>>()) {
            self.builder.emit(Op::V_MOV_B32, &[to.part(index, 1).into()], &[dword]);
        }
    }

    #[inline(never)]
    fn rewrite(&mut self, block: Block, enter: Inst, leave: Inst) -> Option<()> {
        let insts = self.builder.take(block);
        let [start, end] = [enter, leave].map(|mark| insts.iter().position(|&it| it == mark));
        let (start, end) = (start?, end?);
        // The copy of the result, if that is used, follows at once.
        let (inside, function) = (&insts[start..end], &*self.builder.function);
        let defined: Vec<Reg> =
            inside.iter().flat_map(|&it| vgprs(function, function.defs(it))).collect();
        let mut last_uses = FxHashMap::default();
        for &inst in &insts[start..end + 2] {
            last_uses
                .extend(vgprs(function, function.sources(inst)).into_iter().map(|reg| (reg, inst)));
        }
        let inputs: Vec<Reg> =
            inside.iter().flat_map(|&it| vgprs(function, function.sources(it))).collect();
        insts[..start].iter().for_each(|&inst| self.builder.keep(inst));
        self.builder.loc = self.builder.function[enter].loc;
        for input in inputs.into_iter().filter(|reg| !defined.contains(reg)) {
            if !self.places.contains_key(&input) && !self.builder.function.is_undef(input) {
                let place = self.take(input)?;
                self.copy(place, &[input.into()]);
            }
        }
        inside.iter().try_for_each(|&inst| self.assign(inst, &last_uses))?;
        self.builder.keep(leave);
        let copy = insts[end + 1];
        if let [source] = *self.builder.function.sources(copy)
            && source.reg().is_some_and(|reg| defined.contains(&reg))
        {
            self.builder.function.sources_mut(copy)[0] = self.placed(source);
        }
        insts[end + 1..].iter().for_each(|&inst| self.builder.keep(inst));
        self.builder.finish(block);
        Some(())
    }

    /// A result overlaps no source but the one that it is tied to.
    fn assign(&mut self, inst: Inst, last_uses: &FxHashMap<Reg, Inst>) -> Option<()> {
        let function = &*self.builder.function;
        let [results, read] =
            [function.defs(inst), function.sources(inst)].map(|it| vgprs(function, it));
        let tied =
            op_of(function, inst).and_then(|op| op.tied_source(modifiers_of(function, inst)));
        let undefined: Vec<Reg> =
            read.iter().copied().filter(|&reg| function.is_undef(reg)).collect();
        let (mut sources, is_renaming) =
            (function.sources(inst).to_vec(), op_of(function, inst).is_none());
        self.builder.loc = function[inst].loc;
        for &reg in undefined.iter().chain(&results) {
            if !self.places.contains_key(&reg) {
                self.take(reg)?;
            }
        }
        let is_defined =
            |index: usize| sources[index].reg().is_some_and(|reg| !undefined.contains(&reg));
        let keeps_old = tied.is_some_and(is_defined);
        sources.iter_mut().for_each(|source| *source = self.placed(*source));
        match (results.first().map(|reg| self.places[reg]), tied) {
            (Some(result), _) if is_renaming => self.copy(result, &sources),
            (result, tied) => {
                if let Some((result, index)) = result.zip(tied) {
                    let old = std::mem::replace(&mut sources[index], result.into());
                    self.copy(result, keeps_old.then_some(old).as_slice());
                }
                let defs: Vec<Operand> =
                    self.builder.function.defs(inst).iter().map(|&it| self.placed(it)).collect();
                self.builder.function.defs_mut(inst).copy_from_slice(&defs);
                self.builder.function.set_sources(inst, &sources);
                self.builder.keep(inst);
            }
        }
        for reg in read
            .into_iter()
            .chain(results)
            .filter(|reg| last_uses.get(reg).is_none_or(|&it| it == inst))
        {
            self.taken &= !self.places.remove(&reg).map_or(0, |place| self.bits(place));
        }
        Some(())
    }
}

//! `lower-frame`: writes prologues and epilogues, and expands calls, returns and the other pseudo
//! instructions that are not branches.
//!
//! Requires physical registers. Afterwards `Function::frame` is final. It walks no CFG.

use crate::pass::{Context, PassResult};

use crate::shared::frame::{calls, clobbers_of_call, has_calls, reserved_vgprs};
use crate::shared::launch::initial_state;
use crate::shared::machine::Emit;
use crate::shared::scratch::{OFFSET_SPAN, Scratch, pointer_shift};
use wavelift_amdgpu::abi::InitialSgpr;
use wavelift_amdgpu::abi::convention::{
    self, FRAME_POINTER, RETURN_ADDRESS, SCRATCH_RESOURCE, STACK_ALIGN, STACK_POINTER,
};
use wavelift_amdgpu::abi::messages::FLAT_SCRATCH_HALVES;
use wavelift_amdgpu::isa::Op;
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{
    Builder, Error, Flags, Function, Inst, Opcode, Operand, PhysReg, PhysSet, Reloc,
};

/// Holds a distant offset on entry and at a return. It is clobbered, and passes only the dispatch
/// pointer, so the prologue keeps it in M0 meanwhile.
const DISTANT_BASE: PhysReg = PhysReg::sgpr(4, 1);

/// What a callable function keeps for its caller.
#[derive(Default)]
struct Saves {
    /// Each with the VGPR and lane that hold it.
    sgprs: Vec<(PhysReg, PhysReg, u32)>,
    /// Each with its offset in the frame. These are saved in the active lanes.
    vgprs: Vec<(PhysReg, u32)>,
    /// These are saved in all lanes.
    whole_wave: Vec<(PhysReg, u32)>,
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let stack_grows = has_calls(function) || function.frame.dynamic_stack;
    let saves =
        if function.is_kernel() { Saves::default() } else { plan_saves(function, context)? };
    if stack_grows {
        function.frame.bytes = function.frame.bytes.next_multiple_of(STACK_ALIGN);
    }
    let mut writer = Writer {
        builder: Builder::new(function),
        target: context.target,
        saves: &saves,
        stack_grows,
    };
    let mut changed = Changed::Instructions;
    for block in writer.builder.function.layout.clone() {
        for inst in writer.builder.take_from(block, may_expand) {
            if writer.builder.function[inst].flags.contains(Flags::JUMP) {
                writer.jump(inst);
                changed = Changed::Cfg;
                break;
            }
            writer.expand(inst);
        }
        writer.builder.finish(block);
    }
    Ok(changed)
}

fn may_expand(function: &Function, inst: Inst) -> bool {
    use Opcode::{CallFixed, Intrinsic, LiveIns, PcRelative, Return};
    matches!(function.opcode(inst), LiveIns | Return | CallFixed | PcRelative | Intrinsic)
}

#[inline(never)]
fn plan_saves(function: &mut Function, context: &Context) -> Result<Saves, Error> {
    let own = function.all_insts().filter(|&inst| function.opcode(inst) != Opcode::LiveIns);
    let mut written: PhysSet =
        own.flat_map(|inst| function.defs(inst)).filter_map(|def| def.phys()).collect();
    if function.frame.uses_frame_pointer {
        written.insert(FRAME_POINTER);
    }
    let lanes = context.target.wave_size();
    let holders = function.frame.whole_wave_vgprs.clone();
    holders.iter().for_each(|&reg| written.remove(reg));
    let reserved: Vec<PhysReg> = reserved_vgprs(function).map(|it| PhysReg::vgpr(it, 1)).collect();
    reserved.iter().for_each(|&reg| written.remove(reg));
    let mut saves = Saves::default();
    let frame = &mut function.frame;
    let mut next_dword = || {
        frame.bytes += 4;
        frame.bytes - 4
    };
    let mut lanes_used = frame.lanes_used;
    let changeable = changeable(context);
    let is_kept =
        |&reg: &PhysReg| convention::is_preserved(reg, context.target) && !changeable.overlaps(reg);
    for reg in written.iter().filter(is_kept) {
        if !reg.is_scalar() {
            // An MFMA writes every lane of an AGPR.
            let list = if reg.is_agpr() { &mut saves.whole_wave } else { &mut saves.vgprs };
            list.push((reg, next_dword()));
            continue;
        }
        let holder = holders
            .get((lanes_used / lanes) as usize)
            .ok_or_else(|| Error::new(function.loc, "no VGPR is set aside for saved SGPRs"))?;
        saves.sgprs.push((reg, *holder, lanes_used % lanes));
        lanes_used += 1;
    }
    let holders = holders.iter().take(lanes_used.div_ceil(lanes) as usize);
    saves.whole_wave.extend(holders.chain(&reserved).map(|&reg| (reg, next_dword())));
    frame.lanes_used = lanes_used;
    calls(function).for_each(|call| written.union_with(&clobbers_of_call(function, context, call)));
    written.insert(PhysReg::VCC);
    if function.frame.bytes > OFFSET_SPAN {
        written.insert(DISTANT_BASE);
    }
    written.intersect_with(&changeable);
    function.frame.clobbers = Some(written);
    Ok(saves)
}

/// The SGPRs and VGPRs that a call to the function may change.
fn changeable(context: &Context) -> PhysSet {
    let mut all = convention::clobbered(context.target);
    if let Some(vgprs) = context.free_vgprs {
        let sgprs = FRAME_POINTER.index() + 1..context.target.addressable_sgprs() as u16;
        sgprs.for_each(|index| all.insert(PhysReg::sgpr(index, 1)));
        (0..vgprs as u16).for_each(|index| all.insert(PhysReg::vgpr(index, 1)));
    }
    all
}

struct Writer<'a> {
    builder: Builder<'a>,
    target: &'a Target,
    saves: &'a Saves,
    stack_grows: bool,
}

impl Writer<'_> {
    fn expand(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        self.builder.loc = function[inst].loc;
        match function.opcode(inst) {
            Opcode::LiveIns if function.is_kernel() => self.start_kernel(),
            Opcode::LiveIns => self.save(),
            Opcode::Return if !function.is_kernel() => {
                self.restore();
                self.builder.keep(inst);
            }
            Opcode::CallFixed => self.call(inst),
            Opcode::PcRelative => self.pc_relative(inst),
            // These only kept the scheduler from moving things.
            Opcode::Intrinsic if !function.awaits_last_passes(inst) => {}
            _ => self.builder.keep(inst),
        }
    }

    /// The frame's size as the stack pointer counts it.
    fn frame_span(&self) -> i64 {
        i64::from(self.builder.function.frame.bytes) << pointer_shift(self.target)
    }

    fn add_wide(&mut self, to: PhysReg, from: PhysReg, addends: [Operand; 2]) {
        for (half, op) in [(0, Op::S_ADD_U32), (1, Op::S_ADDC_U32)] {
            self.builder.emit(
                op,
                &[to.part(half, 1).into()],
                &[from.part(half, 1).into(), addends[usize::from(half)]],
            );
        }
    }

    /// The runtime gives the scratch of the whole launch, and the wave's offset in it.
    fn start_kernel(&mut self) {
        if !self.builder.function.frame.uses_scratch {
            return;
        }
        if self.stack_grows {
            self.builder.emit(
                Op::S_MOV_B32,
                &[STACK_POINTER.into()],
                &[Operand::Imm(self.frame_span())],
            );
        }
        let initial = initial_state(self.builder.function, self.target).initial_sgprs(self.target);
        let place_of =
            |wanted| initial.iter().find(|&&(sgpr, _)| sgpr == wanted).map(|&(_, place)| place);
        let Some(wave_offset) = place_of(InitialSgpr::PrivateSegmentWaveOffset) else { return };
        let addends = [wave_offset.into(), Operand::Imm(0)];
        match place_of(InitialSgpr::FlatScratchInit) {
            Some(base) if self.target.has(Feature::FlatScratchRegisters) => {
                self.add_wide(base, base, addends);
                for (half, field) in (0..).zip(FLAT_SCRATCH_HALVES) {
                    let sources = [base.part(half, 1).into(), Operand::Imm(field.into())];
                    self.builder.emit(Op::S_SETREG_B32, &[], &sources);
                }
            }
            Some(base) => self.add_wide(PhysReg::FLAT_SCRATCH, base, addends),
            None => {}
        }
        self.add_wide(SCRATCH_RESOURCE, SCRATCH_RESOURCE, addends);
    }

    fn save(&mut self) {
        self.transfer_vgprs(Scratch::store);
        for &(reg, holder, lane) in &self.saves.sgprs {
            self.builder.emit(
                Op::V_WRITELANE_B32,
                &[holder.into()],
                &[reg.into(), Operand::Imm(lane.into()), holder.into()],
            );
        }
        if self.builder.function.frame.uses_frame_pointer {
            self.builder.emit(Op::S_MOV_B32, &[FRAME_POINTER.into()], &[STACK_POINTER.into()]);
            self.move_stack_pointer(self.frame_span());
        }
    }

    fn restore(&mut self) {
        if self.builder.function.frame.uses_frame_pointer {
            self.builder.emit(Op::S_MOV_B32, &[STACK_POINTER.into()], &[FRAME_POINTER.into()]);
        }
        for &(reg, holder, lane) in &self.saves.sgprs {
            self.builder.emit(
                Op::V_READLANE_B32,
                &[reg.into()],
                &[holder.into(), Operand::Imm(lane.into())],
            );
        }
        self.transfer_vgprs(Scratch::load);
    }

    fn transfer_vgprs(&mut self, access: fn(&Scratch, &mut Builder, Operand, u32) -> Inst) {
        let Saves { vgprs, whole_wave, .. } = self.saves;
        let Some(&(_, start)) = vgprs.first().or(whole_wave.first()) else { return };
        let is_distant = self.builder.function.frame.bytes > OFFSET_SPAN;
        let (base, origin) = if is_distant { (DISTANT_BASE, start) } else { (STACK_POINTER, 0) };
        if is_distant {
            self.builder.emit(Op::S_MOV_B32, &[PhysReg::M0.into()], &[base.into()]);
            self.builder.emit(
                Op::S_ADD_U32,
                &[base.into()],
                &[
                    STACK_POINTER.into(),
                    Operand::Imm(i64::from(start) << pointer_shift(self.target)),
                ],
            );
        }
        let scratch = Scratch::above(base, self.target);
        let transfer = |builder: &mut Builder, &(reg, offset): &(PhysReg, u32)| {
            access(&scratch, builder, reg.into(), offset - origin);
        };
        vgprs.iter().for_each(|save| transfer(&mut self.builder, save));
        if !whole_wave.is_empty() {
            // Nothing is passed in VCC.
            let masks = self.target.mask_ops();
            self.builder.emit(masks.or_saveexec, &[masks.vcc.into()], &[Operand::Imm(-1)]);
            whole_wave.iter().for_each(|save| transfer(&mut self.builder, save));
            self.builder.emit(masks.mov, &[masks.exec.into()], &[masks.vcc.into()]);
        }
        if is_distant {
            self.builder.emit(Op::S_MOV_B32, &[base.into()], &[PhysReg::M0.into()]);
        }
    }

    fn call(&mut self, inst: Inst) {
        let operands = self.builder.function.sources(inst);
        let sources: Vec<Operand> = [&operands[..1], &operands[2..], &operands[1..2]].concat();
        let is_past_frame =
            self.builder.function.is_kernel() || self.builder.function.frame.uses_frame_pointer;
        let span = if is_past_frame { 0 } else { self.frame_span() };
        self.move_stack_pointer(span);
        self.builder.emit(Op::S_SWAPPC_B64, &[RETURN_ADDRESS.into()], &sources);
        self.move_stack_pointer(-span);
    }

    /// A tail call is a return to the callee, with the arguments in the place of results.
    fn jump(&mut self, inst: Inst) {
        self.builder.loc = self.builder.function[inst].loc;
        self.restore();
        let operands = self.builder.function.sources(inst);
        let sources: Vec<Operand> = [&operands[..1], &operands[2..]].concat();
        self.builder.inst(Opcode::Return, &[], &sources);
    }

    fn move_stack_pointer(&mut self, distance: i64) {
        if distance != 0 {
            self.builder.emit(
                Op::S_ADD_I32,
                &[STACK_POINTER.into()],
                &[STACK_POINTER.into(), Operand::Imm(distance)],
            );
        }
    }

    /// A relocation is relative to its own literal, and the program counter read is that of the
    /// next instruction. The addends make up the difference.
    fn pc_relative(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        let (&[Operand::Phys(to)], &[Operand::Symbol { symbol, reloc, offset }]) =
            (function.defs(inst), function.sources(inst))
        else {
            return self.builder.keep(inst);
        };
        let high = if reloc == Reloc::GotPcRel32Lo { Reloc::GotPcRel32Hi } else { Reloc::Rel32Hi };
        let extends = self.target.has(Feature::ZeroExtendedPc);
        let first = if extends { 8 } else { 4 };
        let addends = [(reloc, first), (high, first + 8)].map(|(reloc, distance)| {
            Operand::Symbol { symbol, reloc, offset: offset.wrapping_add(distance) }
        });
        self.builder.emit(Op::S_GETPC_B64, &[to.into()], &[]);
        if extends {
            let high = [to.part(1, 1).into()];
            self.builder.emit(Op::S_SEXT_I32_I16, &high, &high);
        }
        self.add_wide(to, to, addends);
    }
}

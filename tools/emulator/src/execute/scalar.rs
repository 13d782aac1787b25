//! Scalar ALU instructions and program control.

use wavelift_amdgpu::abi::messages::{GET_REALTIME, WORKGROUP_BARRIER};
use wavelift_amdgpu::hazards::{Event, Wait};
use wavelift_amdgpu::isa::{Encoding, MachineInst, Op, Operand};
use wavelift_mir::PhysReg;

use super::vector::controls;
use super::{Machine, Special, def, hardware_registers, require_nearest, source, unsupported};
use crate::error::{Checked, FaultKind};
use crate::semantics::number::Mode;
use crate::semantics::scalar::Operation;
use crate::semantics::vector;
use crate::wave::{Status, Wave};

/// What an instruction does with EXEC. Those that change it take it as their second source.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exec {
    Untouched,
    /// The destination gets the old mask.
    Saved,
    /// The destination gets the new mask.
    Written,
}

#[derive(Clone, Copy)]
pub(crate) struct Action {
    operation: Operation,
    exec: Exec,
}

impl Action {
    pub(super) fn named(name: &str) -> Option<Self> {
        let (name, exec) = match name {
            _ if name.contains("_saveexec") => (name.replace("_saveexec", ""), Exec::Saved),
            _ if name.contains("_wrexec") => (name.replace("_wrexec", ""), Exec::Written),
            _ => (name.to_owned(), Exec::Untouched),
        };
        Some(Self { operation: Operation::named(&name)?, exec })
    }

    pub(super) fn execute(&self, wave: &mut Wave, inst: &MachineInst) {
        let [a, b] = [0, 1].map(|index| wave.read(source(inst, index), 0));
        let exec = PhysReg::EXEC.part(0, self.operation.source.bits().div_ceil(32) as u8);
        let b = if self.exec == Exec::Untouched { b } else { wave.scalar(exec) };
        let (value, scc) = self.operation.apply([a, b], wave.read(def(inst, 0), 0), wave.scc());
        if self.exec != Exec::Untouched {
            wave.set_scalar(exec, value);
        }
        wave.write(def(inst, 0), 0, if self.exec == Exec::Saved { b } else { value });
        wave.set_scc(scc);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Float {
    operation: vector::Operation,
    /// The source is the upper half of its register.
    high: bool,
}

impl Float {
    pub(super) fn named(name: &str) -> Option<Self> {
        let high = name.starts_with("cvt_hi");
        let name = name.replace("cvt_hi", "cvt").replace("pk_rtz", "pkrtz");
        let operation = vector::Operation::named(&name)?;
        (name.contains("_f16") || name.contains("_f32")).then_some(Self { operation, high })
    }

    pub(super) fn execute(&self, wave: &mut Wave, inst: &MachineInst) -> Checked {
        require_nearest(wave, self.operation.needs_nearest())?;
        let read = |index| wave.read(source(inst, index), 0) >> (16 * u32::from(self.high));
        let sources = [0, 1, 2].map(|at| {
            let (ty, modifiers) = (self.operation.sources[at], inst.modifiers);
            ty.with_sign(ty.wrap(read(at).into()), modifiers.abs(at), modifiers.neg(at))
        });
        let controls = controls(wave, inst);
        let (value, holds) = self.operation.apply(sources, false, 0, controls);
        match def(inst, 0) {
            Operand::Off => wave.set_scc(holds),
            result => wave.write(result, 0, value),
        }
        Ok(())
    }
}

pub(super) fn special(mnemonic: &str) -> Option<Special> {
    Some(match mnemonic {
        "s_nop" | "v_nop" | "s_setprio" | "s_icache_inv" | "s_incperflevel" | "s_decperflevel" => {
            |_, _| Ok(())
        }
        "s_delay_alu" | "s_clause" | "s_set_inst_prefetch_distance" | "s_waitcnt_depctr" => {
            |_, _| Ok(())
        }
        "s_round_mode" => |m, inst| m.set_mode_field(0, inst),
        "s_denorm_mode" => |m, inst| m.set_mode_field(Mode::DENORMALS_SHIFT, inst),
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => ask,
        "s_endpgm" => |m, _| m.enter(Status::Ended),
        "s_barrier" => |m, _| m.wave.signal_barrier().and_then(|()| m.wave.wait_at_barrier()),
        "s_barrier_signal" => |m, inst| check_barrier(inst).and_then(|()| m.wave.signal_barrier()),
        "s_barrier_wait" => |m, inst| check_barrier(inst).and_then(|()| m.wave.wait_at_barrier()),
        "s_sleep" | "s_sleep_var" => |m, _| m.enter(Status::Sleeping),
        "s_trap" => |_, _| Err(FaultKind::Trap.because("it executed a trap")),
        _ if mnemonic.starts_with("s_wait") => |m, inst| {
            let ready = m.wave.counters.wait(Wait::of(inst, &m.wave.target).unwrap_or(Wait::NONE));
            m.wave.time.clock.wait_until(ready);
            Ok(())
        },
        "s_sendmsg" => |m, _| {
            m.track(Event::Message, None);
            Ok(())
        },
        "s_branch" | "s_call_b64" => |m, inst| m.branch_if(true, inst),
        "s_cbranch_scc0" => |m, inst| m.branch_if(!m.wave.scc(), inst),
        "s_cbranch_scc1" => |m, inst| m.branch_if(m.wave.scc(), inst),
        "s_cbranch_vccz" => |m, inst| m.branch_if(m.wave.mask(PhysReg::VCC) == 0, inst),
        "s_cbranch_vccnz" => |m, inst| m.branch_if(m.wave.mask(PhysReg::VCC) != 0, inst),
        "s_cbranch_execz" => |m, inst| m.branch_if(m.wave.exec() == 0, inst),
        "s_cbranch_execnz" => |m, inst| m.branch_if(m.wave.exec() != 0, inst),
        "s_setpc_b64" | "s_swappc_b64" => |m, inst| m.jump(m.wave.read(source(inst, 0), 0), inst),
        "s_getpc_b64" => |m, inst| m.result(inst, m.wave.pc),
        // `indexed` has already moved the operand.
        "s_movrels_b32" | "s_movrels_b64" | "s_movreld_b32" | "s_movreld_b64" => {
            |m, inst| m.result(inst, m.wave.read(source(inst, 0), 0))
        }
        "s_getreg_b32" => hardware_registers::get,
        "s_setreg_b32" | "s_setreg_imm32_b32" => hardware_registers::set,
        "s_set_gpr_idx_on" => |m, inst| {
            let [index, operands] = [0, 1].map(|at| m.wave.read(source(inst, at), 0));
            let kept = m.wave.scalar(PhysReg::M0) & !0xf0ff;
            m.wave.set_scalar(PhysReg::M0, kept | (operands & 0xf) << 12 | index & 0xff);
            m.wave.mode.0 |= Mode::GPR_INDEXING;
            Ok(())
        },
        "s_set_gpr_idx_off" => |m, _| {
            m.wave.mode.0 &= !Mode::GPR_INDEXING;
            Ok(())
        },
        _ => return None,
    })
}

impl Machine<'_> {
    fn enter(&mut self, status: Status) -> Checked {
        self.wave.status = status;
        Ok(())
    }

    /// Sets the four bits of MODE from `first` up.
    fn set_mode_field(&mut self, first: u32, inst: &MachineInst) -> Checked {
        let value = self.wave.read(source(inst, 0), 0) as u32 & 0xf;
        self.wave.mode.0 = self.wave.mode.0 & !(0xf << first) | value << first;
        Ok(())
    }

    /// Writes an instruction's scalar result.
    pub(super) fn result(&mut self, inst: &MachineInst, value: u64) -> Checked {
        self.wave.write(def(inst, 0), 0, value);
        Ok(())
    }

    fn branch_if(&mut self, taken: bool, inst: &MachineInst) -> Checked {
        let dwords = self.wave.read(source(inst, 0), 0) as i16;
        let target = self.wave.pc.wrapping_add_signed(4 * i64::from(dwords));
        if taken { self.jump(target, inst) } else { Ok(()) }
    }

    /// A call leaves the return address in its destination.
    fn jump(&mut self, target: u64, inst: &MachineInst) -> Checked {
        self.wave.time.clock.now += u64::from(self.wave.target.timings().taken_branch);
        let next = std::mem::replace(&mut self.wave.pc, target);
        self.result(inst, next)
    }
}

/// The other barriers are the trap handler's.
fn check_barrier(inst: &MachineInst) -> Checked {
    match source(inst, 0).imm() {
        Some(number) if i64::from(number as i16) == WORKGROUP_BARRIER => Ok(()),
        _ => Err(unsupported("barriers other than the workgroup's")),
    }
}

/// A message that has an answer.
fn ask(m: &mut Machine<'_>, inst: &MachineInst) -> Checked {
    let message = m.wave.read(source(inst, 0), 0);
    if message != GET_REALTIME.into() {
        return Err(unsupported(format_args!("message {message}")));
    }
    m.track(Event::Message, def(inst, 0).reg());
    m.result(inst, m.wave.time.clock.now)
}

/// The bit for the result, after those for three sources, in a set of operands that are indexed.
const DESTINATION: u64 = 1 << 3;

/// The instruction with the registers that it really uses, if M0 or an image's shape decides them.
#[inline(always)]
pub(crate) fn indexed(wave: &Wave, inst: &MachineInst) -> Checked<Option<Box<MachineInst>>> {
    let m0 = wave.scalar(PhysReg::M0);
    let valu = inst.op.encoding().is_valu();
    let (operands, distance) = match inst.op {
        op if op.encoding() == Encoding::Mimg => {
            return Ok(super::image::with_whole_address(wave, inst)?.map(Box::new));
        }
        Op::S_MOVRELS_B32 | Op::S_MOVRELS_B64 | Op::V_MOVRELS_B32 => (1, m0),
        Op::S_MOVRELD_B32 | Op::S_MOVRELD_B64 | Op::V_MOVRELD_B32 => (DESTINATION, m0),
        Op::V_MOVRELSD_B32 => (1 | DESTINATION, m0),
        _ if valu && wave.mode.has(Mode::GPR_INDEXING) => (m0 >> 12 & 0xf, m0 & 0xff),
        _ => return Ok(None),
    };
    moved_by(inst, operands, distance).map(Some)
}

fn moved_by(inst: &MachineInst, operands: u64, distance: u64) -> Checked<Box<MachineInst>> {
    let (mut moved, valu) = (Box::new(inst.clone()), inst.op.encoding().is_valu());
    let sources = moved.sources.iter_mut().zip([1, 2, 4]);
    for (operand, bit) in sources.chain(moved.defs.iter_mut().zip([DESTINATION])) {
        let Operand::Reg(reg) = operand else { continue };
        if operands & bit != 0 && reg.is_vgpr() == valu {
            let end = u64::from(reg.index()) + distance + u64::from(reg.dwords());
            if end > if valu { 256 } else { PhysReg::VCC.unit().into() } {
                let cause = format!("an index of {distance} in M0 is beyond the register file");
                return Err(FaultKind::RegisterRange.because(cause));
            }
            *reg = PhysReg::from_unit(reg.unit() + distance as u16, reg.dwords());
        }
    }
    Ok(moved)
}

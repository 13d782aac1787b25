//! Running workgroups: taking turns among waves, and issuing each instruction.

use wavelift_amdgpu::isa::{Encoding, Flags};
use wavelift_amdgpu::object::CodeObject;
use wavelift_amdgpu::timing::Load;

use crate::error::{Checked, Violation};
use crate::execute::{self, Machine};
use crate::host::Host;
use crate::llvm_bugs::LlvmBug;
use crate::memory::{Memory, Storage, junk_bytes};
use crate::program::{self, Program, Touched};
use crate::runtime::Dispatch;
use crate::wave::{Status, Wave};
use crate::{Error, Fault, FaultKind, Stats, Warning, barrier, checks, errata, unwritten};

/// The instructions that a wave issues before the next gets a turn. Long turns let one wave run far
/// ahead, which shows up a missing barrier; finite ones let a wave wait for another in a loop.
const TURN: u64 = 4096;

pub(crate) struct Gpu<'a> {
    object: &'a CodeObject,
    dispatch: &'a Dispatch<'a>,
    memory: &'a mut Memory,
    host: &'a mut Host,
    pub(crate) program: Program<'a>,
    waves_started: u64,
    pub(crate) stats: Stats,
    pub(crate) warnings: Vec<Warning>,
}

impl<'a> Gpu<'a> {
    pub(crate) fn new(
        object: &'a CodeObject,
        dispatch: &'a Dispatch<'a>,
        memory: &'a mut Memory,
        host: &'a mut Host,
    ) -> Self {
        let program = Program::new(object, dispatch.kernel.descriptor);
        let (stats, warnings) = (Stats::default(), Vec::new());
        Self { object, dispatch, memory, host, program, waves_started: 0, stats, warnings }
    }

    pub(crate) fn run_workgroup(&mut self, id: [u32; 3]) -> Result<(), Error> {
        let (dispatch, seed) = (self.dispatch, self.waves_started);
        let mut lds = Storage::new("LDS", junk_bytes(seed, dispatch.lds_bytes as usize));
        let start = |index| dispatch.start_wave(id, index, seed + u64::from(index));
        let mut waves: Vec<Wave> = (0..dispatch.waves_per_workgroup()).map(start).collect();
        self.waves_started += waves.len() as u64;
        let limit = self.stats.instructions.saturating_add(dispatch.launch.step_limit);
        while waves.iter().any(|wave| wave.status != Status::Ended) {
            if dispatch.launch.stop.load(std::sync::atomic::Ordering::Relaxed) {
                return Err(Error::Launch("the launch was stopped".into()));
            }
            barrier::release(&mut waves, |pc, cycles| self.program.charge(pc, cycles));
            for wave in waves.iter_mut().filter(|wave| wave.status == Status::Sleeping) {
                wave.status = Status::Running;
            }
            for index in 0..waves.len() {
                self.take_turn(&mut waves[index], &mut lds, limit)
                    .map_err(|(pc, violation)| self.fault(violation, pc, id, index, &waves))?;
            }
        }
        let mut mean = Load::default();
        waves
            .iter()
            .for_each(|wave| mean.add(&wave.time.clock.load(), (waves.len() as f64).recip()));
        let each = mean.shared_by(dispatch.resident_waves(), &dispatch.target);
        self.stats.cycles += (each * waves.len() as f64).round() as u64;
        self.stats.latency += waves.iter().map(|wave| wave.time.clock.now).sum::<u64>();
        Ok(())
    }

    /// On a fault, gives the address of the instruction too.
    fn take_turn(
        &mut self,
        wave: &mut Wave,
        lds: &mut Storage,
        limit: u64,
    ) -> Result<(), (u64, Violation)> {
        let end = self.stats.instructions + TURN;
        while wave.status == Status::Running && self.stats.instructions < end {
            let pc = wave.pc;
            if self.stats.instructions >= limit {
                let limit = self.dispatch.launch.step_limit;
                let cause = format!("the workgroup has not ended after {limit} instructions");
                return Err((pc, FaultKind::StepLimit.because(cause)));
            }
            let before = wave.time.clock.now;
            let stepped = self.step(wave, lds);
            if !wave.tolerated.violations.is_empty() {
                wave.tolerated
                    .violations
                    .drain(..)
                    .for_each(|(bug, violation)| self.warn(bug, violation, pc));
            }
            stepped.map_err(|violation| (pc, violation))?;
            self.program.charge(pc, wave.time.clock.now - before);
        }
        self.host.serve(self.memory).map_err(|violation| (wave.pc, violation))
    }

    fn step(&mut self, wave: &mut Wave, lds: &mut Storage) -> Checked {
        let pc = wave.pc;
        let (decoded, budget) = self.program.fetch(pc)?;
        if decoded.issues.replace(decoded.issues.get() + 1) == 0 {
            let kernel = self.dispatch.kernel;
            if self.stats.instructions == 0 {
                errata::descriptor(kernel, wave)?;
            }
            errata::form(
                self.object,
                &kernel.descriptor,
                wave,
                (&decoded.inst, pc + decoded.bytes),
            )?;
        }
        let indexed = execute::indexed(wave, &decoded.inst)?;
        let moved;
        let (inst, touched) = match indexed.as_deref() {
            Some(inst) => {
                budget.charge(inst)?;
                moved = Touched::by(inst);
                (inst, &moved)
            }
            None => (&decoded.inst, &decoded.touched),
        };
        log::trace!("{}: {}", program::place(self.object, pc), inst.text(&wave.target));
        checks::waits(self.object, wave, inst, touched)?;
        checks::hazards(self.object, wave, &decoded.inst)?;
        errata::address(wave, inst)?;
        let encoding = inst.op.encoding();
        if inst.op.timing() != wavelift_amdgpu::isa::Timing::Hint {
            self.stats.instructions += 1;
        }
        self.stats.valu += u64::from(encoding.is_valu());
        self.stats.matrix += u64::from(inst.op.has(Flags::MFMA | Flags::WMMA));
        self.stats.salu += u64::from(encoding.is_salu() && encoding != Encoding::Sopp);
        self.stats.memory += u64::from(encoding.is_memory());
        wave.pc += decoded.bytes;
        wave.time.issue(inst, touched, &decoded.cost);
        let machine = &mut Machine { wave, lds, memory: self.memory, pc };
        let run =
            |machine: &mut Machine<'_>| match decoded.partner.as_ref().zip(inst.partner.as_deref())
            {
                Some(second) => execute::dual(machine, [(&decoded.action, inst), second]),
                None => decoded.action.execute(machine, inst),
            };
        match self.dispatch.launch.check_unwritten {
            true => unwritten::execute(machine, (inst, touched), &decoded.action, run),
            false => run(machine),
        }
    }

    fn warn(&mut self, bug: LlvmBug, violation: Violation, pc: u64) {
        let llvm_bug = bug.description();
        if self.warnings.iter().all(|warning| warning.llvm_bug != llvm_bug) {
            self.warnings.push(Warning {
                kind: violation.kind,
                cause: violation.cause,
                kernel: self.dispatch.kernel.metadata.name.clone(),
                place: program::place(self.object, pc),
                instruction: program::disassemble(self.object, pc),
                llvm_bug,
            });
        }
    }

    fn fault(
        &self,
        violation: Violation,
        pc: u64,
        workgroup: [u32; 3],
        wave: usize,
        waves: &[Wave],
    ) -> Error {
        let Violation { mut kind, mut cause, lane } = violation;
        let waiting = waves.iter().position(|wave| wave.status == Status::AtBarrier);
        if let (FaultKind::StepLimit, Some(waiting)) = (kind, waiting) {
            let barrier = program::place(self.object, waves[waiting].pc - 4);
            kind = FaultKind::Barrier;
            cause = format!("wave {waiting} waits at the barrier at {barrier}, and {cause}");
        }
        Error::Fault(Box::new(Fault {
            kind,
            cause,
            kernel: self.dispatch.kernel.metadata.name.clone(),
            place: program::place(self.object, pc),
            instruction: program::disassemble(self.object, pc),
            workgroup,
            wave: wave as u32,
            lane,
            printed: self.host.printed.clone(),
            warnings: self.warnings.clone(),
        }))
    }
}

//! A kernel's code, decoded as waves first reach it.

use std::cell::Cell;

use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::{KernelDescriptor, RegisterUse};
use wavelift_amdgpu::isa::{self, MachineInst};
use wavelift_amdgpu::object::CodeObject;
use wavelift_amdgpu::timing::Cost;
use wavelift_mir::{PhysReg, PhysSet};

use crate::error::{Checked, FaultKind, Violation};
use crate::execute::{Action, unsupported};

pub(crate) struct Decoded {
    pub(crate) inst: MachineInst,
    pub(crate) touched: Touched,
    pub(crate) bytes: u64,
    pub(crate) action: Action,
    /// That of the second half of a dual-issue instruction.
    pub(crate) partner: Option<Action>,
    pub(crate) cost: Cost,
    /// How often waves have issued it, and the cycles that they spent at it.
    pub(crate) issues: Cell<u64>,
    pub(crate) cycles: Cell<u64>,
}

/// The registers that an instruction reads and writes.
pub(crate) struct Touched {
    regs: Vec<PhysReg>,
    reads: usize,
    pub(crate) set: PhysSet,
}

impl Touched {
    pub(crate) fn by(inst: &MachineInst) -> Self {
        let mut regs = Vec::with_capacity(8);
        regs.extend(inst.reads());
        let reads = regs.len();
        regs.extend(inst.writes());
        Self { set: regs.iter().copied().collect(), regs, reads }
    }

    pub(crate) fn all(&self) -> &[PhysReg] {
        &self.regs
    }

    pub(crate) fn reads(&self) -> &[PhysReg] {
        &self.regs[..self.reads]
    }

    pub(crate) fn writes(&self) -> &[PhysReg] {
        &self.regs[self.reads..]
    }
}

/// The registers that a descriptor allocates, and those that the code run so far has named.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    target: Target,
    descriptor: KernelDescriptor,
    used: RegisterUse,
}

impl Budget {
    pub(crate) fn charge(&mut self, inst: &MachineInst) -> Checked {
        let (vgprs, agprs) = self.descriptor.vector_files(&self.target);
        let sgprs = self.descriptor.allocated_sgprs(&self.target);
        for reg in inst.reads().chain(inst.writes()) {
            self.used.add(reg);
            let (needed, allocated, file) = match reg {
                _ if reg.is_vgpr() => (self.used.vgprs, vgprs, "VGPRs"),
                _ if reg.is_agpr() => (self.used.agprs, agprs, "AGPRs"),
                _ => (self.used.total_sgprs(&self.target), sgprs, "SGPRs with the special ones"),
            };
            if needed > allocated {
                return Err(FaultKind::RegisterRange.because(format!(
                    "with {reg} the code uses {needed} {file}; the descriptor allocates {allocated}"
                )));
            }
        }
        Ok(())
    }
}

pub(crate) struct Program<'a> {
    object: &'a CodeObject,
    budget: Budget,
    /// By dwords from the start of the image.
    decoded: Vec<Option<Box<Decoded>>>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(object: &'a CodeObject, descriptor: KernelDescriptor) -> Self {
        let budget = Budget { target: object.target, descriptor, used: RegisterUse::default() };
        Self { object, budget, decoded: Vec::new() }
    }

    /// The instruction at `pc`, whose registers are within the budget.
    pub(crate) fn fetch(&mut self, pc: u64) -> Checked<(&Decoded, &mut Budget)> {
        let offset = pc.wrapping_sub(self.object.base);
        if offset >= self.object.image.len() as u64 || !pc.is_multiple_of(4) {
            return Err(outside_code(self.object, pc));
        }
        let index = offset as usize / 4;
        if index >= self.decoded.len() {
            self.decoded.resize_with(index + 1, || None);
        }
        let decoded = match &mut self.decoded[index] {
            Some(decoded) => decoded,
            empty => {
                let (inst, bytes) = decode(self.object, pc)?;
                let action_of =
                    |half: &MachineInst| Action::of(half.op).ok_or_else(|| unsupported(half.op));
                let (action, partner) =
                    (action_of(&inst)?, inst.partner.as_deref().map(action_of).transpose()?);
                self.budget.charge(&inst)?;
                let cost = inst.cost(&self.object.target);
                empty.insert(Box::new(Decoded {
                    touched: Touched::by(&inst),
                    inst,
                    bytes: bytes as u64,
                    action,
                    partner,
                    cost,
                    issues: Cell::new(0),
                    cycles: Cell::new(0),
                }))
            }
        };
        Ok((decoded, &mut self.budget))
    }

    /// Adds time that a wave spent at an instruction that it has issued.
    pub(crate) fn charge(&self, pc: u64, cycles: u64) {
        let decoded = &self.decoded[(pc - self.object.base) as usize / 4];
        decoded.iter().for_each(|decoded| decoded.cycles.update(|sum| sum + cycles));
    }

    pub(crate) fn profile(&self) -> String {
        let addresses = (self.object.base..).step_by(4);
        let line = |(decoded, pc): (&Option<Box<Decoded>>, u64)| {
            let Decoded { inst, issues, cycles, .. } = decoded.as_deref()?;
            let (place, text) = (place(self.object, pc), inst.text(&self.object.target));
            Some(format!("{:>8} {:>10}  {place}  {text}\n", issues.get(), cycles.get()))
        };
        self.decoded.iter().zip(addresses).filter_map(line).collect()
    }
}

fn outside_code(object: &CodeObject, pc: u64) -> Violation {
    let mut cause = format!("there is no instruction at {pc:#x}");
    if !object.undefined.is_empty() {
        cause += &format!("; the code object does not define {}", object.undefined.join(", "));
    }
    FaultKind::Memory.because(cause)
}

pub(crate) fn decode(object: &CodeObject, pc: u64) -> Checked<(MachineInst, usize)> {
    let segment = object.segments.iter().find(|it| it.executable && it.addresses.contains(&pc));
    let code = segment.and_then(|segment| object.bytes(pc, segment.addresses.end - pc));
    isa::decode(code.ok_or_else(|| outside_code(object, pc))?, &object.target)
        .map_err(|cause| FaultKind::Unsupported.because(cause.to_string()))
}

/// The instruction at `pc` as assembly; empty if there is none.
pub(crate) fn disassemble(object: &CodeObject, pc: u64) -> String {
    decode(object, pc)
        .map_or_else(|_| String::new(), |(inst, _)| inst.text(&object.target).to_string())
}

/// `pc` as `function+0xoffset`.
pub(crate) fn place(object: &CodeObject, pc: u64) -> String {
    let before = object.symbols.iter().filter(|symbol| symbol.is_function && symbol.address <= pc);
    match before.max_by_key(|symbol| symbol.address).filter(|_| object.bytes(pc, 1).is_some()) {
        Some(function) => format!("{}+{:#x}", function.name, pc - function.address),
        None => format!("{pc:#x}"),
    }
}

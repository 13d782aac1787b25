//! Why a launch did not finish.

use std::fmt;

/// Why a launch did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The code object is malformed, or needs something that the emulator lacks.
    Object(String),
    /// The launch does not fit the kernel.
    Launch(String),
    /// The kernel broke a rule while it ran.
    Fault(Box<Fault>),
}

impl Error {
    /// The rule that was broken, if this is a fault.
    pub fn fault_kind(&self) -> Option<FaultKind> {
        match self {
            Self::Fault(fault) => Some(fault.kind),
            Self::Object(_) | Self::Launch(_) => None,
        }
    }
}

/// The rules that the emulator enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// A register is read or overwritten while a load into it may be in flight.
    MissingWait,
    /// Two instructions lack the wait states that must part them.
    Hazard,
    /// A clause of loads overwrites a source that a replay would read again.
    XnackClause,
    /// A scalar load reads bytes that were stored during the launch.
    StaleScalarRead,
    /// A register lies beyond those that the descriptor allocates.
    RegisterRange,
    /// An access is outside every buffer, LDS or scratch, is misaligned, or writes constant memory.
    Memory,
    /// Waves wait at a barrier that another wave does not reach, or signals and waits do not alternate.
    Barrier,
    /// A workgroup has used up [`Launch::step_limit`](crate::Launch::step_limit).
    StepLimit,
    /// The instruction is unknown, or the emulator does not model it.
    Unsupported,
    /// The kernel executed `s_trap`.
    Trap,
    /// An address, a branch or a stored value depends on a register or scratch that was never written.
    Unwritten,
}

/// A broken rule, and where it was broken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    pub kind: FaultKind,
    pub cause: String,
    pub kernel: String,
    /// The instruction's place, as `function+0xoffset`.
    pub place: String,
    /// The instruction as assembly; empty if there is none at that place.
    pub instruction: String,
    pub workgroup: [u32; 3],
    /// The wave's number within its workgroup.
    pub wave: u32,
    /// The first lane at fault, unless the fault is the whole wave's.
    pub lane: Option<u32>,
    /// What hostcalls had printed by then, such as the message of a failed assertion.
    pub printed: crate::Printed,
    /// The warnings that came before it.
    pub warnings: Vec<Warning>,
}

/// The first place where a launch broke a rule that a released LLVM breaks too.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The fault that a [strict](crate::Launch::strict) launch has there.
    pub kind: FaultKind,
    pub cause: String,
    pub kernel: String,
    /// The instruction's place, as `function+0xoffset`.
    pub place: String,
    /// The instruction as assembly.
    pub instruction: String,
    /// What LLVM gets wrong.
    pub llvm_bug: &'static str,
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, cause, place, instruction, llvm_bug, .. } = self;
        write!(out, "kernel `{kernel}` breaks a rule of the hardware: {cause}")?;
        write!(out, "\n  at {place}: {instruction}\n  {llvm_bug}")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "kernel `{}` faulted: {}\n  at {}", self.kernel, self.cause, self.place)?;
        if !self.instruction.is_empty() {
            write!(out, ": {}", self.instruction)?;
        }
        let [x, y, z] = self.workgroup;
        write!(out, "\n  in workgroup ({x}, {y}, {z}), wave {}", self.wave)?;
        self.lane.map_or(Ok(()), |lane| write!(out, ", lane {lane}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(cause) | Self::Launch(cause) => out.write_str(cause),
            Self::Fault(fault) => fault.fmt(out),
        }
    }
}

impl std::error::Error for Error {}

/// A fault whose place is not yet attached.
#[derive(Debug)]
pub(crate) struct Violation {
    pub(crate) kind: FaultKind,
    pub(crate) cause: String,
    pub(crate) lane: Option<u32>,
}

pub(crate) type Checked<T = ()> = Result<T, Violation>;

impl FaultKind {
    pub(crate) fn because(self, cause: impl Into<String>) -> Violation {
        Violation { kind: self, cause: cause.into(), lane: None }
    }
}

impl Violation {
    pub(crate) fn in_lane(self, lane: usize) -> Self {
        Self { lane: Some(lane as u32), ..self }
    }
}

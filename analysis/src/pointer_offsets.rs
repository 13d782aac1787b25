//! Pointer offsets: for each pointer, the bases that it may be derived from and its set of offsets
//! from each; and for each base, what is done through it.
//!
//! Sets flow through `G_PTR_ADD`, casts, selects and phis, on the thread CFG. Calls are followed by
//! [`PointerTracer`].

mod calls;
mod flow;
mod integers;

pub use calls::PointerTracer;

use crate::Analyses;
use cranelift_entity::EntityRef;
use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;
use wavelift_mir::{Cfg, Function, Inst, Intrinsic, Opcode, Reg, StackSlot, Symbol};

/// Where a pointer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PointerBase {
    Slot(StackSlot),
    Symbol(Symbol),
    /// Any call of an input intrinsic, such as `implicitarg.ptr`.
    Input(Intrinsic),
    Param(Reg),
    /// A pointer that is not followed further back, such as a loaded one. It can point into
    /// another base only if that base escapes or is passed to a call.
    Value(Reg),
}

/// A distance in bytes from a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Known(i64),
    /// Any distance, from the given instruction on.
    Unknown(Inst, Vague),
}

impl Offset {
    pub fn known(self) -> Option<i64> {
        if let Self::Known(offset) = self { Some(offset) } else { None }
    }
}

/// Why an offset is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vague {
    VariableIndex,
    Recurrence,
    Masked,
    TooManyOffsets,
}

/// How a pointer leaves the sight of the analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    Stored,
    Returned,
    ToInteger,
    /// Only [`PointerTracer`] says this. Within a function it is [`UseKind::Argument`].
    UnknownCallee,
    TooManyBases,
    OtherOperation,
}

/// One place that a pointer may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointee {
    pub base: PointerBase,
    pub offset: Offset,
}

/// What an instruction does with a pointer. A size is `None` if it is not a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseKind {
    Read(Option<u64>),
    Write(Option<u64>),
    /// An atomic operation that reads and writes.
    Update(Option<u64>),
    /// Passes it to a call, as the argument register with this index.
    Argument(u32),
    Escape(Escape),
}

/// A use of a pointer at one of its possible offsets. Comparing a pointer is not a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PointerUse {
    pub inst: Inst,
    pub pointer: Reg,
    pub base: PointerBase,
    pub offset: Offset,
    pub kind: UseKind,
}

/// The offsets of the pointers in the reachable blocks of a generic function.
#[derive(Clone, Debug)]
pub struct PointerOffsets {
    /// Each register's part of `pointees`.
    spans: Vec<(u32, u32)>,
    pointees: Vec<Pointee>,
    cfg: Rc<Cfg>,
    uses: OnceCell<Vec<PointerUse>>,
}

impl PointerOffsets {
    pub fn new(function: &Function, analyses: &mut Analyses) -> Self {
        let spans = vec![(0, 0); function.reg_count()];
        let cfg = analyses.cfg(function);
        let mut offsets = Self {
            spans,
            pointees: Vec::with_capacity(64),
            cfg: cfg.clone(),
            uses: OnceCell::new(),
        };
        flow::propagate(&mut offsets, function, &cfg, analyses);
        offsets
    }

    /// All that a pointer may name. An undefined pointer names nothing, and neither does a
    /// register made after the analysis.
    pub fn pointees(&self, pointer: Reg) -> &[Pointee] {
        let (start, end) = self.spans.get(pointer.index()).copied().unwrap_or_default();
        &self.pointees[start as usize..end as usize]
    }

    /// In reverse postorder of their instructions. They are found when they are first asked for, and
    /// the function must not have changed by then.
    pub fn uses(&self, function: &Function) -> &[PointerUse] {
        self.uses.get_or_init(|| {
            let mut uses = Vec::new();
            for &block in self.cfg.reverse_postorder() {
                function
                    .insts(block)
                    .iter()
                    .for_each(|&inst| self.record_uses(function, inst, &mut uses));
            }
            uses
        })
    }

    #[inline]
    fn record_uses(&self, function: &Function, inst: Inst, uses: &mut Vec<PointerUse>) {
        for (index, operand) in function.sources(inst).iter().enumerate() {
            let Some(pointer) = operand.reg() else { continue };
            let (start, end) = self.spans[pointer.index()];
            if start == end {
                continue;
            }
            let Some(kind) = self.use_kind(function, inst, index) else { continue };
            let pointees = self.pointees[start as usize..end as usize].iter();
            uses.extend(pointees.map(|&Pointee { base, offset }| PointerUse {
                inst,
                pointer,
                base,
                offset,
                kind,
            }));
        }
    }

    /// What `inst` does with the pointer in a source; nothing if it only passes it on or compares it.
    fn use_kind(&self, function: &Function, inst: Inst, source: usize) -> Option<UseKind> {
        use Opcode::*;
        let bytes = || function.access(inst).map(|access| u64::from(access.bytes));
        let length = || function.const_bits(function.source(inst, 2));
        let escape = match (function.opcode(inst), source) {
            (Load | SExtLoad, _) => return Some(UseKind::Read(bytes())),
            (Store, 1) => return Some(UseKind::Write(bytes())),
            (MemCpy | MemMove | MemSet, 0) => return Some(UseKind::Write(length())),
            (MemCpy | MemMove, 1) => return Some(UseKind::Read(length())),
            (opcode, 0) if opcode.is_atomic() => return Some(UseKind::Update(bytes())),
            (Call, 2..) => return Some(UseKind::Argument(source as u32 - 2)),
            (ICmp, _) => return None,
            (Intrinsic, _) if tests_aperture(function, inst) => return None,
            _ if flow::derives_pointer(function, inst) => {
                if !self.is_own_base(function.result(inst)) {
                    return None;
                }
                Escape::TooManyBases
            }
            (opcode, _) if opcode == Store || opcode.is_atomic() => Escape::Stored,
            (Return, _) => Escape::Returned,
            (PtrToInt, _) => Escape::ToInteger,
            _ => Escape::OtherOperation,
        };
        Some(UseKind::Escape(escape))
    }

    fn is_own_base(&self, pointer: Reg) -> bool {
        matches!(self.pointees(pointer), [only] if only.base == PointerBase::Value(pointer))
    }
}

fn tests_aperture(function: &Function, inst: Inst) -> bool {
    matches!(function.intrinsic(inst), Some(Intrinsic::IsShared | Intrinsic::IsPrivate))
}

impl fmt::Display for Vague {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::VariableIndex => "its index is not one of a few constants",
            Self::Recurrence => "it advances on each trip round a cycle",
            Self::Masked => "it is masked",
            Self::TooManyOffsets => "it has too many offsets to list",
        })
    }
}

impl fmt::Display for Escape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Stored => "it is stored to memory",
            Self::Returned => "it is returned",
            Self::ToInteger => "it becomes an integer",
            Self::UnknownCallee => "it is passed to an unknown function",
            Self::TooManyBases => "it is merged with too many other pointers",
            Self::OtherOperation => "it is used by an operation that is not followed",
        })
    }
}

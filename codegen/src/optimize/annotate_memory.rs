//! Says which object each access is in, and which loads nothing can have overwritten.
//!
//! Requires generic code whose parameters and LDS variables have not been lowered. Sets `object`,
//! `no_clobber` and `invariant` on accesses, and changes nothing else. Walks the thread CFG: another
//! thread's store is a race unless something that synchronises comes before the load.

use crate::pass::{Context, PassResult};
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use wavelift_analysis::{Changed, PointerBase, PointerOffsets, UseKind};
use wavelift_mir::{
    AddressSpace, Block, Cfg, Function, Inst, Intrinsic, Opcode, Reg, Scope, Symbols,
};

/// A set of the objects in global memory, with a bit for each.
type Set = u64;

/// All that a pointer from outside can reach, which is everything but the objects below.
const COMMON: u32 = 1;
/// The `noalias` parameters that do not escape are numbered from here, while sets have room.
const FIRST_PARAMETER: u32 = 2;
/// Stack slots and LDS variables are numbered alternately from here.
const FIRST_LOCAL: u32 = Set::BITS;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let accesses = function.select_insts(|inst| function.address(inst).is_some());
    if accesses.is_empty() {
        return Ok(Changed::Nothing);
    }
    let offsets = PointerOffsets::new(function, &mut context.analyses);
    let objects = Objects::new(function, context.symbols, offsets);
    for inst in accesses {
        let Some((mut access, pointer)) =
            function.access(inst).copied().zip(function.address(inst))
        else {
            continue;
        };
        access.object = objects.only_object(pointer, access.space);
        access.invariant |= is_plain_load(function, inst) && objects.is_constant(pointer);
        function.set_access(inst, access);
    }
    // A caller may have written anything, behind the back of the scalar cache.
    if function.is_kernel() {
        mark_loads(function, &context.analyses.cfg(function), &objects);
    }
    Ok(Changed::Nothing)
}

fn is_plain_load(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::Load | Opcode::SExtLoad)
        && function.access(inst).is_some_and(|access| access.is_simple())
}

struct Objects<'m> {
    offsets: PointerOffsets,
    symbols: &'m Symbols,
    is_kernel: bool,
    separate: SmallVec<[Reg; 8]>,
    /// A kernel's parameters that are `noalias` and `readonly`, even if they escape.
    unchanging: SmallVec<[Reg; 8]>,
}

impl<'m> Objects<'m> {
    fn new(function: &Function, symbols: &'m Symbols, offsets: PointerOffsets) -> Self {
        let (mut separate, mut unchanging) = (SmallVec::<[Reg; 8]>::new(), SmallVec::new());
        let noalias = function.params.iter().filter(|param| param.attributes.has("noalias"));
        for param in noalias.take((FIRST_LOCAL - FIRST_PARAMETER) as usize) {
            let [(reg, _)] = param.parts[..] else { continue };
            let space = function.ty(reg).address_space();
            if matches!(space, Some(AddressSpace::GLOBAL | AddressSpace::FLAT)) {
                separate.push(reg);
                if function.is_kernel() && param.attributes.has("readonly") {
                    unchanging.push(reg);
                }
            }
        }
        let uses = (!separate.is_empty()).then(|| offsets.uses(function));
        for used in uses.into_iter().flatten() {
            if let (PointerBase::Param(reg), UseKind::Escape(_) | UseKind::Argument(_)) =
                (used.base, used.kind)
            {
                separate.retain(|other| *other != reg);
            }
        }
        Self { offsets, symbols, is_kernel: function.is_kernel(), separate, unchanging }
    }

    /// Zero if it may be any.
    fn object(&self, base: PointerBase, space: AddressSpace) -> u32 {
        let is_lds = |symbol| {
            let data: &wavelift_mir::SymbolData = &self.symbols[symbol];
            data.has_exact_definition()
                && data.variable().is_some_and(|it| it.space == AddressSpace::LOCAL && it.size != 0)
        };
        match base {
            PointerBase::Slot(slot) => FIRST_LOCAL + 2 * slot.index() as u32,
            PointerBase::Symbol(name) if is_lds(name) => FIRST_LOCAL + 2 * name.index() as u32 + 1,
            PointerBase::Param(reg)
                if let Some(index) = self.separate.iter().position(|&other| other == reg) =>
            {
                FIRST_PARAMETER + index as u32
            }
            PointerBase::Param(_) if self.is_kernel => COMMON,
            _ if matches!(space, AddressSpace::GLOBAL | AddressSpace::CONSTANT) => COMMON,
            _ => 0,
        }
    }

    fn only_object(&self, pointer: Reg, space: AddressSpace) -> u32 {
        let objects = self.offsets.pointees(pointer).iter().map(|it| self.object(it.base, space));
        objects.reduce(|a, b| if a == b { a } else { 0 }).unwrap_or(0)
    }

    fn is_constant(&self, pointer: Reg) -> bool {
        use Intrinsic::{DispatchPtr, ImplicitArgPtr, KernargSegmentPtr};
        let pointees = self.offsets.pointees(pointer);
        !pointees.is_empty()
            && pointees.iter().all(|pointee| match pointee.base {
                PointerBase::Input(DispatchPtr | ImplicitArgPtr | KernargSegmentPtr) => true,
                PointerBase::Param(reg) => self.unchanging.contains(&reg),
                _ => false,
            })
    }

    fn reached(&self, function: &Function, pointer: Reg) -> Set {
        let space = function.ty(pointer).address_space().unwrap_or(AddressSpace::FLAT);
        if !space.may_alias(AddressSpace::GLOBAL) {
            return 0;
        }
        let objects = self.offsets.pointees(pointer).iter().map(|it| self.object(it.base, space));
        objects.filter(|&it| it < FIRST_LOCAL).fold(0, |set, it| set | 1 << it.max(COMMON))
    }

    fn effect(&self, function: &Function, inst: Inst) -> Effect {
        use Opcode::*;
        let (opcode, access) = (function.opcode(inst), function.access(inst));
        let mut written = match opcode {
            Fence | Intrinsic | LoadToLds | BufferLoadToLds => 0,
            _ if opcode.is_load() => 0,
            MemCpy | MemMove | MemSet => self.reached(function, function.source(inst, 0)),
            _ => function.address(inst).map_or(1 << COMMON, |it| self.reached(function, it)),
        };
        // The host and other kernels can publish what they wrote.
        if access.is_some_and(|it| it.ordering.acquires() && it.scope >= Scope::Agent) {
            written |= 1 << COMMON;
        }
        Effect { written, synchronises: access.is_none_or(|access| !access.is_simple()) }
    }
}

/// What an instruction does to global memory.
#[derive(Clone, Copy)]
struct Effect {
    written: Set,
    /// Afterwards, what other threads write anywhere in the kernel can be seen.
    synchronises: bool,
}

impl Effect {
    fn clobbered(self, ever_written: Set) -> Set {
        if self.synchronises { ever_written } else { self.written }
    }
}

fn mark_loads(function: &mut Function, cfg: &Cfg, objects: &Objects) {
    let mut within = SecondaryMap::<Block, (Set, bool)>::new();
    let mut ever_written = 0;
    for &block in cfg.reverse_postorder() {
        for &inst in function.insts(block).iter().filter(|&&inst| function.writes_memory(inst)) {
            let Effect { written, synchronises } = objects.effect(function, inst);
            within[block] = (within[block].0 | written, within[block].1 | synchronises);
            ever_written |= written;
        }
    }
    let before = clobbered_on_entry(cfg, |block| {
        let (written, synchronises) = within[block];
        Effect { written, synchronises }.clobbered(ever_written)
    });
    for &block in cfg.reverse_postorder() {
        let mut clobbered = before[block];
        for index in 0..function.insts(block).len() {
            let inst = function.insts(block)[index];
            if function.writes_memory(inst) {
                clobbered |= objects.effect(function, inst).clobbered(ever_written);
            } else if is_plain_load(function, inst)
                && let Some(mut access) = function.access(inst).copied()
                && access.space == AddressSpace::GLOBAL
            {
                let read = objects.reached(function, function.source(inst, 0));
                access.no_clobber |= read & clobbered == 0;
                access.invariant |= read & (ever_written | 1 << COMMON) == 0;
                if !access.no_clobber {
                    log::debug!("a store may come before the load of {}", function.result(inst));
                }
                function.set_access(inst, access);
            }
        }
    }
}

/// A block comes back on the list only when its set has grown, which bounds the work.
fn clobbered_on_entry(cfg: &Cfg, within: impl Fn(Block) -> Set) -> SecondaryMap<Block, Set> {
    let mut before = SecondaryMap::<Block, Set>::new();
    let mut work: Vec<Block> = cfg.reverse_postorder().iter().rev().copied().collect();
    while let Some(block) = work.pop() {
        let after = before[block] | within(block);
        for &next in cfg.successors(block) {
            if after & !before[next] != 0 {
                before[next] |= after;
                work.push(next);
            }
        }
    }
    before
}

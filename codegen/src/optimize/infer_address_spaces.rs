//! Gives a flat pointer the address space that it is known to point into, so that its accesses need
//! no flat instruction.
//!
//! The space flows from casts through additions, selects and phis. What the host supplies is global:
//! a kernel's flat parameters, and flat pointers loaded from constant memory. Requires generic code.
//! The flat pointers that become unused are left for dead code removal.

use crate::pass::{Context, PassResult};
use cranelift_entity::{EntityRef, EntitySet};
use smallvec::SmallVec;
use wavelift_analysis::Changed;
use wavelift_mir::{
    AddressSpace, Builder, Cfg, Flags, Function, Inst, Intrinsic, Opcode, Operand, Predicate, Reg,
    RegDef, Symbols, Type,
};

const FLAT: Type = Type::pointer(AddressSpace::FLAT);

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !(0..function.reg_count()).any(|reg| function.ty(Reg::new(reg)) == FLAT) {
        return Ok(Changed::Nothing);
    }
    let changed = super::keep_reachable_blocks(function, context);
    let cfg = context.analyses.cfg(function);
    let edges = derivations(function, &cfg);
    let spaces = infer(function, context.symbols, &edges);
    if !spaces.iter().flatten().any(|&space| space != AddressSpace::FLAT) {
        return Ok(changed);
    }
    let twins = vec![None; spaces.len()];
    let strays = find_strays(function, &edges);
    let mut rewriter = Rewriter { builder: Builder::new(function), spaces, strays, twins };
    rewriter.cast_parameters();
    for &block in cfg.reverse_postorder() {
        let phis = rewriter.builder.function.phis(block).len();
        let insts = rewriter.builder.take(block);
        let mut casts_back = Vec::new();
        for (index, inst) in insts.into_iter().enumerate() {
            casts_back.extend(rewriter.rewrite(inst));
            if index + 1 >= phis {
                casts_back.drain(..).for_each(|reg| rewriter.cast_back(reg));
            }
        }
        rewriter.builder.finish(block);
    }
    function.resolve_aliases();
    Ok(changed.max(Changed::Instructions))
}

fn derives(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::PtrAdd | Opcode::Select | Opcode::Phi | Opcode::Freeze)
        && function.ty(function.result(inst)) == FLAT
}

/// Each flat pointer with each that is derived from it, sorted.
fn derivations(function: &Function, cfg: &Cfg) -> Vec<(Reg, Reg)> {
    let mut edges = Vec::new();
    for &inst in cfg.reverse_postorder().iter().flat_map(|&block| function.insts(block)) {
        if derives(function, inst) {
            let pointers = function.source_regs(inst).filter(|&reg| function.ty(reg) == FLAT);
            edges.extend(pointers.map(|source| (source, function.result(inst))));
        }
    }
    edges.sort_unstable();
    edges
}

fn derived_from(edges: &[(Reg, Reg)], source: Reg) -> impl Iterator<Item = Reg> {
    let from_source = &edges[edges.partition_point(|edge| edge.0 < source)..];
    from_source.iter().take_while(move |edge| edge.0 == source).map(|edge| edge.1)
}

/// The flat pointers that may lie outside their object, or be offsets from null. An access through
/// one must be inside again, but as a number it is not the cast of its counterpart: that wraps at 32
/// bits, and has another null.
fn find_strays(function: &Function, edges: &[(Reg, Reg)]) -> EntitySet<Reg> {
    let may_leave = |inst| match function.opcode(inst) {
        Opcode::PtrAdd => !function[inst].flags.contains(Flags::IN_BOUNDS),
        opcode => opcode == Opcode::Freeze,
    };
    let derived = edges.iter().map(|edge| edge.1);
    let mut work: Vec<Reg> =
        derived.filter(|&it| function.def_inst(it).is_some_and(may_leave)).collect();
    let mut strays = EntitySet::new();
    while let Some(pointer) = work.pop() {
        if strays.insert(pointer) {
            work.extend(derived_from(edges, pointer));
        }
    }
    strays
}

/// The space of each flat pointer. `None` fits any space: null, undefined, or made only of those.
fn infer(
    function: &Function,
    symbols: &Symbols,
    edges: &[(Reg, Reg)],
) -> Vec<Option<AddressSpace>> {
    let mut spaces: Vec<_> =
        (0..function.reg_count()).map(|reg| origin(function, symbols, Reg::new(reg))).collect();
    let mut work: Vec<Reg> = edges.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0).collect();
    // A pointer that no space has reached may still be an offset from null, so it stays flat.
    for settle in [false, true] {
        for &(_, derived) in edges.iter().filter(|_| settle) {
            if spaces[derived.index()].is_none() {
                spaces[derived.index()] = Some(AddressSpace::FLAT);
                work.push(derived);
            }
        }
        while let Some(source) = work.pop() {
            let Some(space) = spaces[source.index()] else { continue };
            for derived in derived_from(edges, source) {
                let old = spaces[derived.index()];
                let new = Some(if old.is_none_or(|old| old == space) {
                    space
                } else {
                    AddressSpace::FLAT
                });
                if new != old {
                    spaces[derived.index()] = new;
                    work.push(derived);
                }
            }
        }
    }
    spaces
}

fn origin(function: &Function, symbols: &Symbols, reg: Reg) -> Option<AddressSpace> {
    use AddressSpace as Space;
    if function.ty(reg) != FLAT {
        return None;
    }
    Some(match function.def(reg) {
        RegDef::Const(0) | RegDef::Undef => return None,
        RegDef::Param if function.is_kernel() && !is_in_memory(function, reg) => Space::GLOBAL,
        RegDef::Inst(inst) if derives(function, inst) => return None,
        RegDef::Inst(inst) => match function.opcode(inst) {
            Opcode::AddrSpaceCast => match function.ty(function.source(inst, 0)).address_space() {
                Some(space @ (Space::GLOBAL | Space::CONSTANT | Space::LOCAL | Space::PRIVATE)) => {
                    space
                }
                _ => Space::FLAT,
            },
            Opcode::Load if function.access(inst).is_some_and(|a| a.space == Space::CONSTANT) => {
                Space::GLOBAL
            }
            Opcode::GlobalValue if symbols[function.named_symbol(inst)?].variable().is_some() => {
                Space::GLOBAL
            }
            _ => Space::FLAT,
        },
        _ => Space::FLAT,
    })
}

/// Whether the parameter is the address of an argument, which the host does not choose.
fn is_in_memory(function: &Function, reg: Reg) -> bool {
    let mut own =
        function.params.iter().filter(|param| param.parts.iter().any(|part| part.0 == reg));
    own.any(|param| param.attributes.has("byval"))
}

struct Rewriter<'f> {
    builder: Builder<'f>,
    spaces: Vec<Option<AddressSpace>>,
    strays: EntitySet<Reg>,
    /// Each flat pointer's counterpart in its own space.
    twins: Vec<Option<Reg>>,
}

impl Rewriter<'_> {
    fn space(&self, reg: Reg) -> Option<AddressSpace> {
        (*self.spaces.get(reg.index())?).filter(|&space| space != AddressSpace::FLAT)
    }

    /// The space in which the pointer's counterpart tells all about its value.
    fn exact_space(&self, reg: Reg) -> Option<AddressSpace> {
        self.space(reg).filter(|space| space.pointer_bits() == 64 || !self.strays.contains(reg))
    }

    fn twin(&mut self, reg: Reg, space: AddressSpace) -> Reg {
        let (function, ty) = (&mut *self.builder.function, Type::pointer(space));
        match function.def(reg) {
            // In the 32-bit spaces, zero is a valid address and null is all ones.
            RegDef::Const(_) => function.constant(ty, if ty.bits() == 32 { u64::MAX } else { 0 }),
            RegDef::Undef => function.undef(ty),
            _ => *self.twins[reg.index()].get_or_insert_with(|| {
                let twin = function.new_reg(ty);
                function.inherit_name(twin, reg);
                twin
            }),
        }
    }

    fn cast_parameters(&mut self) {
        let params = &self.builder.function.params;
        let regs: Vec<Reg> =
            params.iter().flat_map(|param| &param.parts).map(|part| part.0).collect();
        regs.into_iter().for_each(|reg| self.cast_to_own_space(reg));
    }

    fn cast_to_own_space(&mut self, reg: Reg) {
        if let Some(space) = self.space(reg) {
            let twin = self.twin(reg, space);
            self.builder.inst(Opcode::AddrSpaceCast, &[twin.into()], &[reg.into()]);
        }
    }

    fn cast_back(&mut self, reg: Reg) {
        if let Some(twin) = self.twins[reg.index()] {
            self.builder.inst(Opcode::AddrSpaceCast, &[reg.into()], &[twin.into()]);
        }
    }

    /// Returns a flat pointer that has lost its definition, to be made by a cast of its twin. That
    /// is free, and so is done, only in the 64-bit spaces.
    fn rewrite(&mut self, inst: Inst) -> Option<Reg> {
        let function = &*self.builder.function;
        self.builder.loc = function[inst].loc;
        let result = function.def_regs(inst).next();
        let Some((result, space)) = result.and_then(|reg| Some((reg, self.space(reg)?))) else {
            self.rewrite_user(inst);
            return None;
        };
        if derives(function, inst) {
            self.derive_twin(inst, space);
            if space.pointer_bits() == 64 {
                return Some(result);
            }
            self.builder.keep(inst);
        } else if function.opcode(inst) == Opcode::AddrSpaceCast {
            let (source, twin) = (function.source(inst, 0), self.twin(result, space));
            self.builder.function.alias(twin, source);
            self.builder.keep(inst);
        } else {
            self.rewrite_user(inst);
            self.cast_to_own_space(result);
        }
        None
    }

    fn derive_twin(&mut self, inst: Inst, space: AddressSpace) {
        let opcode = self.builder.function.opcode(inst);
        let mut flags = self.builder.function[inst].flags;
        let mut sources = SmallVec::<[Operand; 8]>::from_slice(self.builder.function.sources(inst));
        for reg in sources.iter_mut().filter_map(|operand| operand.reg_mut()) {
            if self.builder.ty(*reg) == FLAT {
                *reg = self.twin(*reg, space);
            } else if opcode == Opcode::PtrAdd && space.pointer_bits() == 32 {
                *reg = self.builder.cast(Opcode::Trunc, Type::S32, *reg);
                flags = if flags.contains(Flags::IN_BOUNDS) { flags } else { Flags::NONE };
            }
        }
        let twin = self.twin(self.builder.function.result(inst), space);
        let new = self.builder.inst(opcode, &[twin.into()], &sources);
        self.builder.function[new].flags = flags;
    }

    fn rewrite_user(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        match function.opcode(inst) {
            Opcode::Load | Opcode::SExtLoad => self.rewrite_address(inst, 0, false),
            Opcode::Store => self.rewrite_address(inst, 1, true),
            Opcode::MemCpy | Opcode::MemMove => {
                self.rewrite_address(inst, 0, true);
                self.use_twin(inst, 1);
            }
            opcode if opcode == Opcode::MemSet || opcode.is_atomic() => {
                self.rewrite_address(inst, 0, true)
            }
            Opcode::ICmp => self.rewrite_comparison(inst),
            Opcode::AddrSpaceCast | Opcode::Intrinsic => {
                if let Some(value) = self.known_answer(inst) {
                    return self.builder.function.alias(self.builder.function.result(inst), value);
                }
            }
            _ => {}
        }
        self.builder.keep(inst);
    }

    fn use_twin(&mut self, inst: Inst, index: usize) {
        let pointer = self.builder.function.source(inst, index);
        if let Some(space) = self.space(pointer) {
            self.builder.function.sources_mut(inst)[index] = self.twin(pointer, space).into();
        }
    }

    fn rewrite_address(&mut self, inst: Inst, index: usize, writes: bool) {
        let space = self.space(self.builder.function.source(inst, index));
        let space = space.filter(|&space| !writes || space != AddressSpace::CONSTANT);
        if let (Some(space), Some(mut access)) =
            (space, self.builder.function.access(inst).copied())
        {
            log::debug!("a flat access is in address space {}", space.0);
            access.space = space;
            self.builder.function.set_access(inst, access);
            self.use_twin(inst, index);
        }
    }

    /// An order is not kept: a 32-bit address wraps where a flat one does not.
    fn rewrite_comparison(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        let [a, b] = [1, 2].map(|index| self.exact_space(function.source(inst, index)));
        let is_equality = matches!(function.predicate(inst), Some(Predicate::Eq | Predicate::Ne));
        if a.is_some() && a == b && is_equality {
            self.use_twin(inst, 1);
            self.use_twin(inst, 2);
        }
    }

    /// The result of a cast back to the pointer's own space, or of a test for another space.
    fn known_answer(&mut self, inst: Inst) -> Option<Reg> {
        let function = &*self.builder.function;
        let pointer = function.source_regs(inst).next()?;
        let (space, result) = (self.space(pointer)?, function.def_regs(inst).next()?);
        let asked = match function.intrinsic(inst) {
            Some(Intrinsic::IsShared) => AddressSpace::LOCAL,
            Some(Intrinsic::IsPrivate) => AddressSpace::PRIVATE,
            None if function.ty(result) == Type::pointer(space) => {
                return Some(self.twin(pointer, space));
            }
            _ => return None,
        };
        self.exact_space(pointer)?;
        if asked != space {
            return Some(self.builder.constant(Type::S1, 0));
        }
        let (twin, null) =
            (self.twin(pointer, space), self.builder.constant(Type::pointer(space), u64::MAX));
        Some(self.builder.compare(Predicate::Ne, twin, null))
    }
}

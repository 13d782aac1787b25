//! Checks that a pass keeps the order of every two memory accesses that may depend on each other.
//!
//! The accesses are listed before the pass, and looked for after it. Those that it has merged are
//! found through [`Context::note_merge`](crate::pass::Context::note_merge). The check covers the
//! passes that work on virtual registers and stay at their stage: no other moves an access.

use crate::shared::machine::op_of;
use crate::shared::overlap::{Extent, may_overlap};
use cranelift_entity::{EntitySet, SecondaryMap};
use wavelift_amdgpu::isa::Flags;
use wavelift_analysis::Changed;
use wavelift_mir::{AddressSpace, Block, Cfg, Error, Function, Inst, MemAccess, Stage};

/// An instruction that touches memory, or orders accesses to it.
struct Event {
    inst: Inst,
    writes: bool,
    /// `None` if it may concern any byte, as a call, a barrier or a copy does.
    access: Option<MemAccess>,
    extent: Option<Extent>,
}

impl Event {
    fn of(function: &Function, inst: Inst) -> Option<Self> {
        let opcode = function.opcode(inst);
        let (is_access, writes) = match op_of(function, inst) {
            Some(op) => {
                let writes = op.has(Flags::MAY_STORE | Flags::TO_LDS) || op.is_barrier();
                (writes || function.access(inst).is_some()).then_some((true, writes))?
            }
            None if function.address(inst).is_some()
                || opcode.is_buffer_access()
                || opcode.is_image_access() =>
            {
                (true, !opcode.is_load())
            }
            None if function.writes_memory(inst) => (false, true),
            None => function.reads_memory(inst).then_some((false, false))?,
        };
        let access = function.access(inst).copied().filter(|_| is_access);
        Some(Self { inst, writes, access, extent: Extent::of(function, inst) })
    }

    fn reads_constant(&self) -> bool {
        let is_constant = |it: MemAccess| {
            it.invariant || matches!(it.space, AddressSpace::CONSTANT | AddressSpace::CONSTANT_32)
        };
        !self.writes && self.access.is_some_and(|it| it.is_simple() && is_constant(it))
    }

    fn must_precede(&self, later: &Self) -> bool {
        let writes = self.writes || later.writes;
        match self.access.zip(later.access) {
            _ if self.reads_constant() || later.reads_constant() => false,
            None => writes,
            Some((a, b)) if a.ordering.acquires() || b.ordering.releases() => true,
            Some((a, b)) if !a.is_simple() && !b.is_simple() => true,
            Some((a, b)) => {
                let extents = self.extent.as_ref().zip(later.extent.as_ref());
                let are_apart = extents.is_some_and(|(a, b)| a.is_apart_from(b));
                writes && !b.no_clobber && may_overlap(&a, &b) && !are_apart
            }
        }
    }
}

/// A function's events, as they were before a pass.
pub(crate) struct MemoryOrder {
    stage: Stage,
    events: SecondaryMap<Block, Option<std::ops::Range<usize>>>,
    all: Vec<Event>,
}

/// The block of an instruction, and its index there.
type Places = SecondaryMap<Inst, Option<(Block, usize)>>;

impl MemoryOrder {
    pub fn of(function: &Function) -> Option<Self> {
        (function.stage <= Stage::Selected).then_some(())?;
        let (mut events, mut all) = (SecondaryMap::new(), Vec::new());
        for &block in &function.layout {
            let start = all.len();
            all.extend(function.insts(block).iter().filter_map(|&it| Event::of(function, it)));
            events[block] = Some(start..all.len());
        }
        Some(Self { stage: function.stage, events, all })
    }

    fn in_block(&self, block: Block) -> &[Event] {
        self.events[block].clone().map_or(&[], |span| &self.all[span])
    }

    /// `merges` has each access that the pass has merged, with the one that stands for it now.
    #[inline(never)]
    pub fn check(
        &self,
        function: &Function,
        merges: &[(Inst, Inst)],
        changed: Changed,
    ) -> Result<(), Error> {
        if function.stage != self.stage {
            return Ok(());
        }
        let mut places = Places::new();
        for &block in &function.layout {
            let insts = function.insts(block).iter().enumerate();
            insts.for_each(|(index, &inst)| places[inst] = Some((block, index)));
        }
        merges.iter().for_each(|&(old, new)| places[old] = places[new]);
        let cfg = std::cell::LazyCell::new(|| Cfg::new(function));
        for block in self.events.keys() {
            // Sorted by their new places, so only pairs that have changed sides are compared.
            let mut passed: Vec<((Block, usize), &Event)> = Vec::new();
            for (index, event) in self.in_block(block).iter().enumerate() {
                let Some(place) = places[event.inst] else {
                    // Stores die only before legalisation.
                    if event.writes && event.access.is_some() && self.stage > Stage::Generic {
                        return Err(Error::new(function[event.inst].loc, "a store is gone"));
                    }
                    continue;
                };
                if place.0 != block && changed < Changed::Cfg {
                    self.check_journey(function, &cfg, &places, (block, index), place)?;
                }
                let at = passed.partition_point(|other| other.0 < place);
                let overtaken = passed[at..].iter().take_while(|other| other.0.0 == place.0);
                { overtaken }.try_for_each(|other| may_swap(function, other.1, event))?;
                passed.insert(at, (place, event));
            }
        }
        Ok(())
    }

    /// An event that has changed blocks has passed all that lies on any path between the two.
    fn check_journey(
        &self,
        function: &Function,
        cfg: &Cfg,
        places: &Places,
        (from, index): (Block, usize),
        (to, position): (Block, usize),
    ) -> Result<(), Error> {
        let (own, event) = (self.in_block(from), &self.in_block(from)[index]);
        let goes_up = cfg.position(to) < cfg.position(from);
        let (upper, lower) = if goes_up { (to, from) } else { (from, to) };
        let mut passed: Vec<&Event> =
            if goes_up { &own[..index] } else { &own[index + 1..] }.iter().collect();
        let is_behind =
            |other: &&Event| places[other.inst].is_some_and(|it| (it.1 > position) == goes_up);
        passed.extend(self.in_block(to).iter().filter(is_behind));
        let (mut seen, mut work) = (EntitySet::new(), cfg.predecessors(lower).to_vec());
        while let Some(block) = work.pop() {
            if block != upper && seen.insert(block) {
                passed.extend(self.in_block(block).iter().filter(|it| it.inst != event.inst));
                work.extend(cfg.predecessors(block));
            }
        }
        passed.into_iter().try_for_each(|other| match goes_up {
            true => may_swap(function, other, event),
            false => may_swap(function, event, other),
        })
    }
}

fn may_swap(function: &Function, earlier: &Event, later: &Event) -> Result<(), Error> {
    if !earlier.must_precede(later) {
        return Ok(());
    }
    let [first, second] = [earlier, later].map(|it| if it.writes { "write" } else { "read" });
    let message = format!("this {second} no longer follows a {first} that it may depend on");
    Err(Error::new(function[later.inst].loc, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(body: &str, edit: fn(&mut Function)) -> Result<(), String> {
        let source =
            format!("define void @f(ptr addrspace(1) %p, ptr addrspace(3) %l, i1 %c) {{ {body} }}");
        let mut module = wavelift_frontend::parse(&source).unwrap();
        let function = module.functions.values_mut().next().unwrap();
        let order = MemoryOrder::of(function).unwrap();
        edit(function);
        order.check(function, &[], Changed::Instructions).map_err(|error| error.to_string())
    }

    fn lift_load(function: &mut Function) {
        let load = function
            .all_insts()
            .find(|&it| function.opcode(it) == wavelift_mir::Opcode::Load)
            .unwrap();
        for block in function.layout.clone() {
            function.insts_mut(block).retain(|&inst| inst != load);
        }
        function.insts_mut(function.entry()).insert(0, load);
    }

    #[test]
    fn a_load_passes_only_what_cannot_change_it() {
        for (obstacle, may_pass) in [
            ("store i8 1, ptr addrspace(1) %p", false),
            ("store i8 1, ptr addrspace(3) %l", true),
            ("fence acquire", false),
            ("call void @llvm.amdgcn.s.barrier()", false),
            ("atomicrmw add ptr addrspace(3) %l, i32 1 acquire", false),
            ("atomicrmw add ptr addrspace(3) %l, i32 1 release", true),
        ] {
            let load = "%x = load i32, ptr addrspace(1) %p";
            let straight = format!("{obstacle}\n{load}\nret void");
            let looped = format!(
                "br label %loop\nloop:\n{load}\n{obstacle}\nbr i1 %c, label %loop, label %end\nend: ret void"
            );
            for body in [straight, looped] {
                assert_eq!(verdict(&body, |_| {}), Ok(()));
                assert_eq!(verdict(&body, lift_load).is_ok(), may_pass, "{body}");
            }
        }
    }
}

//! Moves the accumulators of MFMA instructions from the VGPRs that they were given to AGPRs, where
//! the GPU takes nothing else, or where lanes may be waiting. An MFMA writes every lane, so it would
//! destroy what waiting lanes keep in those VGPRs; the moves out of AGPRs obey exec.
//!
//! Each VGPR that an MFMA accumulates in gets an AGPR as its *mirror*. A value moves between the two
//! only when an instruction needs it on the other side, so it stays in the mirror along a chain of
//! products and around a loop. Mirrors hold nothing across a call or a change of exec.
//!
//! Requires physical registers, and walks the wave CFG.

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::abi::RegisterUse;
use wavelift_amdgpu::isa::{Flags, MachineInst, Modifiers, Op, Operand};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Block, Cfg, Error, Function, Inst, PhysReg, PhysSet};

use crate::machine::{has_flag, modifiers_of, named_registers};
use crate::pass::{Context, PassResult};

/// The attribute by which selection says that some MFMA may run while lanes wait.
pub(crate) const LANES_MAY_WAIT: &str = "mfma-lanes-may-wait";

/// In a unified file, the calling convention has a callee keep the AGPRs after these.
const CLOBBERED_AGPRS: u32 = 32;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let target = context.target;
    if !target.has(Feature::Mfma) {
        return Ok(Changed::Nothing);
    }
    let products: Vec<Inst> =
        function.all_insts().filter(|&inst| has_flag(function, inst, Flags::MFMA)).collect();
    for &inst in &products {
        function[inst].modifiers = modifiers_of(function, inst).with_tied(false).bits();
    }
    let in_place = target.has(Feature::UnifiedVgprFile) && !function.attributes.has(LANES_MAY_WAIT);
    if !products.is_empty() && !in_place {
        let mirrors = Mirrors::new(function, &products, target)?;
        let cfg = context.analyses.cfg(function);
        // The first plan shows what each loop leaves in mirrors, and the second has it start there.
        let first = mirrors.plan(function, &cfg, &SecondaryMap::new());
        let plans = mirrors.plan(function, &cfg, &first);
        mirrors.apply(function, &cfg, plans);
    }
    Ok(Changed::Instructions)
}

/// The def and the addend of an MFMA, as far as they are registers.
fn accumulators(function: &Function, inst: Inst) -> impl Iterator<Item = PhysReg> {
    function.defs(inst).iter().chain(function.sources(inst).get(2)).filter_map(|it| it.phys())
}

fn dwords(reg: PhysReg) -> impl Iterator<Item = PhysReg> {
    (0..reg.dwords()).map(move |index| reg.part(index, 1))
}

/// Where the values of the VGPRs are, in the active lanes.
#[derive(Clone, Copy, Default)]
struct Places {
    mirrored: PhysSet,
    /// Of those, the ones that are nowhere else.
    stale: PhysSet,
}

#[derive(Clone, Copy)]
enum Step {
    Keep(Inst),
    ToMirror(PhysReg),
    FromMirror(PhysReg),
}

#[derive(Clone, Default)]
struct Plan {
    entry: Places,
    /// All but the closing branches.
    steps: Vec<Step>,
    places: Places,
}

impl Plan {
    fn need_in_vgprs(&mut self, regs: impl Iterator<Item = PhysReg>) {
        for reg in regs {
            if self.places.stale.overlaps(reg) {
                self.places.stale.remove(reg);
                self.steps.push(Step::FromMirror(reg));
            }
        }
    }

    fn need_in_mirrors(&mut self, regs: impl Iterator<Item = PhysReg>) {
        for reg in regs {
            if !self.places.mirrored.overlaps(reg) {
                self.places.mirrored.insert(reg);
                self.steps.push(Step::ToMirror(reg));
            }
        }
    }

    fn add(&mut self, function: &Function, inst: Inst) {
        let has = |flags| has_flag(function, inst, flags);
        let defs = || function.defs(inst).iter().filter_map(|def| def.phys());
        let leaves = has(Flags::CALL) || Op::of(function.opcode(inst)) == Some(Op::S_SETPC_B64);
        let indexes = has(Flags::WRITES_M0) && has(Flags::SIDE_EFFECTS);
        if leaves
            || indexes
            || has(Flags::WRITES_EXEC)
            || defs().any(|def| def.overlaps(PhysReg::EXEC))
        {
            let stale = self.places.stale;
            if !stale.is_empty() {
                self.need_in_vgprs(stale.iter());
            }
            self.places = Places::default();
        }
        for (index, source) in function.sources(inst).iter().enumerate() {
            match source.phys() {
                Some(addend) if index == 2 && has(Flags::MFMA) => {
                    self.need_in_mirrors(dwords(addend))
                }
                Some(reg) => self.need_in_vgprs(dwords(reg)),
                None => {}
            }
        }
        for def in defs() {
            let change = if has(Flags::MFMA) { PhysSet::insert } else { PhysSet::remove };
            change(&mut self.places.mirrored, def);
            change(&mut self.places.stale, def);
        }
        self.steps.push(Step::Keep(inst));
    }
}

type Plans = SecondaryMap<Block, Plan>;

struct Mirrors {
    first_vgpr: u16,
    first_agpr: u16,
}

impl Mirrors {
    /// Mirrors follow the AGPRs that the function already uses.
    fn new(function: &Function, products: &[Inst], target: &Target) -> Result<Self, Error> {
        let mut used = RegisterUse::default();
        named_registers(function).for_each(|reg| used.add(reg));
        let regs = || products.iter().flat_map(|&inst| accumulators(function, inst));
        let first_vgpr = regs().map(PhysReg::index).min().unwrap_or(0);
        let end = regs().map(|reg| reg.index() + u16::from(reg.dwords())).max().unwrap_or(0);
        let first_agpr = used.agprs.next_multiple_of(2);
        used.agprs = first_agpr + u32::from(end - first_vgpr);
        let most = target.max_total_vgprs(target.min_waves(function.max_workgroup_size()));
        let keeps_some = target.has(Feature::UnifiedVgprFile) && !function.is_kernel();
        let usable = if keeps_some { CLOBBERED_AGPRS } else { target.addressable_agprs() };
        if used.agprs > usable || used.total_vgprs(target) > most {
            let what = "an MFMA that needs AGPRs in a function that has no room for them";
            return Err(Error::unsupported(function[products[0]].loc, what));
        }
        Ok(Self { first_vgpr, first_agpr: first_agpr as u16 })
    }

    fn of(&self, reg: PhysReg) -> PhysReg {
        PhysReg::agpr(reg.index() - self.first_vgpr + self.first_agpr, reg.dwords())
    }

    /// A join starts with those values in mirrors that any predecessor has only there. For a
    /// predecessor that comes later, `earlier` says which.
    fn plan(&self, function: &Function, cfg: &Cfg, earlier: &Plans) -> Plans {
        let mut plans = Plans::new();
        let mut is_planned = SecondaryMap::<Block, bool>::new();
        for &block in &function.layout {
            let mut entry = Places::default();
            for &from in cfg.predecessors(block).iter().filter(|_| block != function.entry()) {
                entry.stale.union_with(
                    &if is_planned[from] { &plans } else { earlier }[from].places.stale,
                );
            }
            entry.mirrored = entry.stale;
            let mut plan = Plan { entry, places: entry, steps: Vec::new() };
            let body = function.insts(block).iter().take(body_length(function, block));
            body.for_each(|&inst| plan.add(function, inst));
            (plans[block], is_planned[block]) = (plan, true);
        }
        plans
    }

    fn apply(&self, function: &mut Function, cfg: &Cfg, mut plans: Plans) {
        for block in function.layout.clone() {
            for &successor in cfg.successors(block) {
                let (wanted, plan) = (plans[successor].entry.stale, &mut plans[block]);
                let stale = plan.places.stale;
                if stale != wanted {
                    plan.need_in_vgprs(stale.iter().filter(|&reg| !wanted.overlaps(reg)));
                    plan.need_in_mirrors(wanted.iter());
                }
            }
            let branches = function.insts(block)[body_length(function, block)..].to_vec();
            let steps = std::mem::take(&mut plans[block].steps);
            let insts = steps.into_iter().map(|step| self.instruction(function, step));
            *function.insts_mut(block) = insts.chain(branches).collect();
        }
    }

    fn instruction(&self, function: &mut Function, step: Step) -> Inst {
        let (op, def, source) = match step {
            Step::ToMirror(reg) => (Op::V_ACCVGPR_WRITE_B32, self.of(reg), reg),
            Step::FromMirror(reg) => (Op::V_ACCVGPR_READ_B32, reg, self.of(reg)),
            Step::Keep(inst) if has_flag(function, inst, Flags::MFMA) => {
                let Some(mut product) = MachineInst::from_mir(function, inst) else { return inst };
                for operand in product.defs.iter_mut().chain(product.sources.get_mut(2)) {
                    *operand = operand.reg().map_or(*operand, |reg| Operand::Reg(self.of(reg)));
                }
                return product.add_to(function, function[inst].loc);
            }
            Step::Keep(inst) => return inst,
        };
        MachineInst::new(op, Modifiers::NONE, &[def.into()], &[source.into()])
            .add_to(function, function.loc)
    }
}

/// How many instructions come before the branches that end a block.
fn body_length(function: &Function, block: Block) -> usize {
    let insts = function.insts(block);
    let is_branch = |inst: &&Inst| {
        has_flag(function, **inst, Flags::BRANCH)
            && Op::of(function.opcode(**inst)) != Some(Op::S_SETPC_B64)
    };
    insts.len() - insts.iter().rev().take_while(is_branch).count()
}

//! Tells an RDNA sequencer what it cannot see coming. No result depends on any of this.
//!
//! - `s_clause` keeps accesses to one object together, so that other waves' do not come between.
//! - `s_delay_alu` lets another wave issue while a vector instruction's source is not ready. Without
//!   it, the instruction stalls inside the ALU, and every wave of the SIMD with it.
//! - A last `s_sendmsg` frees a wave's VGPRs while its stores are still on their way.
//!
//! Requires the final instructions. Looks at one block at a time.

use smallvec::SmallVec;
use wavelift_amdgpu::abi::RegisterUse;
use wavelift_amdgpu::abi::messages::DEALLOC_VGPRS;
use wavelift_amdgpu::hazards::errata::LONGEST_CLAUSE;
use wavelift_amdgpu::isa::{Encoding, Flags, MachineInst, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_analysis::Changed;
use wavelift_mir::{Error, Function, Inst, Operand, PhysReg};

use super::{control, lower};
use crate::pass::{Context, PassResult};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !context.target.has(Feature::DependencyCounters) {
        return Ok(Changed::Nothing);
    }
    let releases = should_release_vgprs(function, context.target);
    for block in function.layout.clone() {
        let old = function.insts(block).iter().map(|&inst| Ok((inst, lower(function, inst)?)));
        let old = old.collect::<Result<Vec<_>, Error>>()?;
        let (mut new, mut delays, mut clause_end) = (Vec::new(), Delays::default(), 0);
        for (index, (inst, lowered)) in old.iter().enumerate() {
            let loc = function[*inst].loc;
            if index >= clause_end {
                let length = clause_length(function, &old[index..]);
                clause_end = index + length;
                if length > 1 {
                    new.push(control(Op::S_CLAUSE, length as u16 - 1).add_to(function, loc));
                }
            }
            if releases && lowered.op == Op::S_ENDPGM {
                // The message must not directly follow another instruction.
                let release = [control(Op::S_NOP, 0), control(Op::S_SENDMSG, DEALLOC_VGPRS)];
                new.extend(release.map(|inst| inst.add_to(function, loc)));
            }
            delays.announce(function, &mut new, *inst, lowered);
            new.push(*inst);
            delays.issue(lowered);
        }
        *function.insts_mut(block) = new;
    }
    Ok(Changed::Instructions)
}

/// Only if VGPRs limit occupancy can another wave use them. The message also frees scratch, so no
/// store to that may be on its way.
fn should_release_vgprs(function: &Function, target: &Target) -> bool {
    if !function.is_kernel() || function.frame.bytes != 0 || function.frame.dynamic_stack {
        return false;
    }
    let (mut used, mut stores) = (RegisterUse::default(), false);
    for inst in function.all_insts() {
        let Some(op) = Op::of(function.opcode(inst)) else { continue };
        if op.has(Flags::CALL) || op.encoding() == Encoding::Scratch {
            return false;
        }
        stores |= op.encoding().is_vmem() && op.has(Flags::MAY_STORE);
        function.defs(inst).iter().filter_map(|def| def.phys()).for_each(|reg| used.add(reg));
    }
    stores && used.vgprs > target.max_vgprs(target.max_waves())
}

/// How many instructions at the start of `insts` are loads, or stores, of one kind from one object.
fn clause_length(function: &Function, insts: &[(Inst, MachineInst)]) -> usize {
    let kind = |inst: &MachineInst| {
        let clauses = inst.op.encoding().is_vmem() || inst.op.encoding() == Encoding::Smem;
        (clauses && inst.op.has(Flags::MAY_LOAD) != inst.op.has(Flags::MAY_STORE))
            .then(|| (inst.op.encoding(), inst.op.has(Flags::MAY_LOAD)))
    };
    let object = |inst: Inst| function.access(inst).map(|it| it.object).filter(|&it| it != 0);
    let base = |inst: &MachineInst| {
        let registers = || inst.sources.iter().filter_map(|source| source.reg());
        registers().find(|reg| reg.is_scalar()).or_else(|| registers().next())
    };
    let (first, lowered) = &insts[0];
    let Some(first_kind) = kind(lowered) else { return 1 };
    let joins = |(inst, next): &&(Inst, MachineInst)| {
        let same_object = object(*inst).is_some() && object(*inst) == object(*first);
        kind(next) == Some(first_kind) && (same_object || base(next) == base(lowered))
    };
    insts.iter().take(LONGEST_CLAUSE).take_while(joins).count()
}

/// The ALU that a result comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Vector,
    Transcendental,
    Scalar,
}

impl Unit {
    const ALL: [Self; 3] = [Self::Transcendental, Self::Vector, Self::Scalar];

    /// The instructions that must be issued after one before its result is ready.
    const fn latency(self) -> u8 {
        [4, 9, 1][self as usize]
    }

    /// How `s_delay_alu` names the result of this unit's instruction that has `later` after it.
    fn code(self, later: u8) -> Option<i64> {
        let (first, count) = [(1, 4), (5, 3), (9, 1)][self as usize];
        (later < count).then(|| i64::from(first + later))
    }
}

struct InFlight {
    reg: PhysReg,
    unit: Unit,
    /// The instructions since: of any kind, and on its unit.
    age: u8,
    later: u8,
}

/// `s_delay_alu` has a delay for the next instruction, and one for any of the next six.
const SKIP_SHIFT: u32 = 4;
const SECOND_SHIFT: u32 = 7;
const LONGEST_SKIP: usize = 5;

#[derive(Default)]
struct Delays {
    in_flight: SmallVec<[InFlight; 12]>,
    /// The position of an `s_delay_alu` whose second delay is free.
    half_used: Option<usize>,
}

impl Delays {
    /// Adds the delays that `inst` needs, if it comes next after `insts`.
    fn announce(
        &mut self,
        function: &mut Function,
        insts: &mut Vec<Inst>,
        inst: Inst,
        lowered: &MachineInst,
    ) {
        if !lowered.op.encoding().is_valu() {
            return;
        }
        let mut codes = SmallVec::<[i64; 3]>::new();
        for unit in Unit::ALL {
            let results = self.in_flight.iter().filter(|it| it.unit == unit);
            let read = results.filter(|it| lowered.reads().any(|reg| reg.overlaps(it.reg)));
            if let Some(later) = read.map(|it| it.later).min() {
                codes.extend(unit.code(later));
                // Each unit finishes in order.
                self.in_flight.retain(|it| it.unit != unit || it.later < later);
            }
        }
        let near = self.half_used.map(|at| (insts[at], insts.len() - at - 1));
        let bits = match (&codes[..], near) {
            ([], _) => return,
            ([only], Some((earlier, skip @ ..=LONGEST_SKIP))) => {
                if let Operand::Imm(bits) = &mut function.sources_mut(earlier)[0] {
                    *bits |= (skip as i64) << SKIP_SHIFT | only << SECOND_SHIFT;
                }
                self.half_used = None;
                return;
            }
            ([only], _) => *only,
            ([first, second, ..], _) => first | second << SECOND_SHIFT,
        };
        self.half_used = (codes.len() == 1).then_some(insts.len());
        insts.push(control(Op::S_DELAY_ALU, bits as u16).add_to(function, function[inst].loc));
    }

    fn issue(&mut self, inst: &MachineInst) {
        let unit = match inst.op.encoding() {
            // These wait for every result of the vector ALU.
            _ if inst.op == Op::S_WAITCNT_DEPCTR => return self.in_flight.clear(),
            encoding if encoding.is_per_lane() && !encoding.is_valu() => {
                return self.in_flight.clear();
            }
            _ if inst.op.has(Flags::TRANSCENDENTAL) => Unit::Transcendental,
            encoding if encoding.is_valu() => Unit::Vector,
            _ => Unit::Scalar,
        };
        self.in_flight.retain(|it| {
            (it.age, it.later) = (it.age + 1, it.later + u8::from(it.unit == unit));
            it.age < it.unit.latency()
        });
        let written = inst.writes().filter(|_| !inst.op.encoding().is_memory());
        self.in_flight.extend(written.map(|reg| InFlight { reg, unit, age: 0, later: 0 }));
    }
}

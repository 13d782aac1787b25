//! Drops masks and extensions whose effect nothing reads.
//!
//! Requires legalised code, and keeps it so. The CFG does not change. Going backwards, each dword is
//! asked for the bits that its users need, as in LLVM's demanded-bits analysis:
//!
//! ```text
//! b = and a, 0xffff     asked for its low half, which is a's own: it goes
//! c = shl b, 16         asked for all bits
//! ```
//!
//! A product asks for every bit, since a mask may be what makes it a 24-bit one.

use super::simplify::with_constant;
use crate::pass::{Context, PassResult};
use cranelift_entity::{EntityRef, EntitySet};
use wavelift_analysis::Changed;
use wavelift_mir::{Flags, Function, Inst, Opcode, Reg, Type};

const ALL: u32 = u32::MAX;
const LOW_HALF: u32 = 0xffff;
const SIGN: u32 = 1 << 31;
/// What an instruction may have promised because of bits that nothing reads.
const PROMISES: Flags = Flags::NUW.union(Flags::NSW).union(Flags::EXACT).union(Flags::DISJOINT);

pub(crate) fn run(function: &mut Function, _: &mut Context) -> PassResult {
    let insts = function.list_insts();
    let asked = ask(function, &insts);
    let (mut altered, mut changed) = (EntitySet::<Reg>::new(), false);
    for &inst in &insts {
        let Some(result) = function.def_regs(inst).next() else { continue };
        let is_phi = function.opcode(inst) == Opcode::Phi;
        let is_altered = |reg: Reg| altered.contains(reg) || is_phi && asked[reg.index()] != ALL;
        if function.source_regs(inst).any(is_altered) {
            function[inst].flags.remove(PROMISES);
            if asked[result.index()] != ALL {
                altered.insert(result);
            }
        }
        if is_needless(function, inst, asked[result.index()]) {
            altered.insert(result);
            function.alias(result, function.source(inst, 0));
            changed = true;
        } else {
            changed |= mask_in_place(function, inst);
        }
    }
    if changed {
        function.resolve_aliases();
        super::dead_code::eliminate(function);
    }
    Ok(Changed::Instructions)
}

/// For each register, the bits that something reads. Only a dword is ever read in part.
fn ask(function: &Function, insts: &[Inst]) -> Vec<u32> {
    let mut asked = vec![0; function.reg_count()];
    let mut is_waiting = vec![true; function.inst_count()];
    let mut work = insts.to_vec();
    while let Some(inst) = work.pop() {
        is_waiting[inst.index()] = false;
        let own = function.def_regs(inst).next().map_or(ALL, |reg| asked[reg.index()]);
        for (index, source) in function.sources(inst).iter().enumerate() {
            let Some(reg) = source.reg().filter(|reg| asked[reg.index()] != ALL) else { continue };
            let is_dword = function.ty(reg) == Type::S32;
            let bits = if is_dword { bits_of_source(function, inst, index, own) } else { ALL };
            if bits & !asked[reg.index()] != 0 {
                asked[reg.index()] |= bits;
                let def = function.def_inst(reg);
                if let Some(def) =
                    def.filter(|it| !std::mem::replace(&mut is_waiting[it.index()], true))
                {
                    work.push(def);
                }
            }
        }
    }
    asked
}

fn constant(function: &Function, inst: Inst) -> Option<u32> {
    function.const_bits(function.source(inst, 1)).map(|bits| bits as u32)
}

/// The bits that a `G_SEXT_INREG` keeps.
fn field(function: &Function, inst: Inst) -> u32 {
    ALL >> (32 - function.sources(inst)[1].imm().unwrap_or(32).clamp(1, 32))
}

/// The bits of a source that the bits `own` of the result depend on.
fn bits_of_source(function: &Function, inst: Inst, index: usize, own: u32) -> u32 {
    use Opcode::*;
    let and_below = || ALL.checked_shr(own.leading_zeros()).unwrap_or(0);
    let amount = || constant(function, inst).filter(|&by| by < 32);
    let stored = || function.access(inst).map_or(ALL, |it| ALL >> (32 - 8 * it.bytes.clamp(1, 4)));
    match (function.opcode(inst), index) {
        (Store, 0) => stored(),
        (BufferStore, _) if index + 1 == function.sources(inst).len() => stored(),
        (Trunc, _) => LOW_HALF,
        (Opcode::Intrinsic, _) => match function.intrinsic(inst) {
            Some(wavelift_mir::Intrinsic::PackHalves) => LOW_HALF,
            _ => ALL,
        },
        (And, 0) => own & constant(function, inst).unwrap_or(ALL),
        (Copy | Phi | Select | And | Or | Xor, _) => own,
        (Add | Sub, _) => and_below(),
        (Shl, 0) => amount().map_or_else(and_below, |by| own >> by),
        (LShr, 0) => amount().map_or(ALL, |by| own << by),
        (AShr, 0) => amount().map_or(ALL, |by| own << by | if own > ALL >> by { SIGN } else { 0 }),
        (SExtInReg, _) => {
            let field = field(function, inst);
            own & field | if own > field { field ^ field >> 1 } else { 0 }
        }
        _ => ALL,
    }
}

/// Whether the bits that are asked for are those of the first source.
fn is_needless(function: &Function, inst: Inst, asked: u32) -> bool {
    let touched = match function.opcode(inst) {
        _ if asked == ALL || function.ty(function.result(inst)) != Type::S32 => None,
        Opcode::And => constant(function, inst).map(|mask| !mask),
        Opcode::Or | Opcode::Xor => constant(function, inst),
        Opcode::SExtInReg => Some(!field(function, inst)),
        _ => None,
    };
    touched.is_some_and(|touched| touched & asked == 0)
}

/// A shift right and back again is one mask. Returns whether the instruction was that.
fn mask_in_place(function: &mut Function, inst: Inst) -> bool {
    if function.opcode(inst) != Opcode::Shl || function.ty(function.result(inst)) != Type::S32 {
        return false;
    }
    let shifted = function.resolve(function.source(inst, 0));
    let inner = [Opcode::LShr, Opcode::AShr].map(|it| with_constant(function, shifted, it));
    let Some((whole, by @ ..32)) = inner[0].or(inner[1]) else { return false };
    if constant(function, inst) != Some(by as u32) {
        return false;
    }
    let mask = function.constant(Type::S32, (ALL << by).into());
    function.set_opcode(inst, Opcode::And);
    function[inst].flags = Flags::NONE;
    function.set_sources(inst, &[whole.into(), mask.into()]);
    true
}

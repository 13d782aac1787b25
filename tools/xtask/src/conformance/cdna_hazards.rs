//! CDNA's wait states against llc's: short random sequences on a few registers must get exactly the
//! nops that its hazard recogniser gives them, by the rules that it has. The compiler and the emulator
//! share our rules, so no run can show that one is missing.

use wavelift_amdgpu::hazards::{CdnaRule, CdnaStates, WaitStates};
use wavelift_amdgpu::isa::{self, Flags, MachineInst, Modifiers, Op, Operand, Sdwa, Select};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::PhysReg;

use super::Report;
use super::mir_text::{functions, kernel_of};
use crate::context::{Context, Result, Run, ensure};

const SEQUENCES: usize = 4000;
/// Two of these outlast any hazard.
const LONG_NOP: i64 = 15;

const OTHERS: [Op; 23] = [
    Op::V_PERMLANE32_SWAP_B32,
    Op::V_CVT_SCALEF32_PK_FP4_F32,
    Op::V_FMA_MIXHI_F16,
    Op::V_PK_MOV_B32,
    Op::V_DOT2C_F32_F16,
    Op::V_ADD_F32,
    Op::V_EXP_F32,
    Op::V_FMA_F64,
    Op::V_PK_ADD_F32,
    Op::V_PK_ADD_F16,
    Op::V_DOT2_F32_F16,
    Op::V_DOT4_I32_I8,
    Op::V_CMP_EQ_U32,
    Op::V_CMPX_EQ_U32,
    Op::V_CNDMASK_B32,
    Op::V_READFIRSTLANE_B32,
    Op::V_ACCVGPR_READ_B32,
    Op::V_ACCVGPR_WRITE_B32,
    Op::V_ACCVGPR_MOV_B32,
    Op::V_OR_B32,
    Op::GLOBAL_STORE_DWORDX4,
    Op::DS_WRITE_B32,
    Op::DS_READ_B32,
];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let targets = Target::all().filter(|target| cx.selection.allows_gpu(target.name()));
    // llc gives the generic target the shorter hazards of gfx942.
    for target in targets.filter(|it| it.has(Feature::Mfma) && !it.has(Feature::Generic)) {
        let sequences = sequences(&target);
        let nop = MachineInst::new(Op::S_NOP, Modifiers::NONE, &[], &[Operand::Imm(LONG_NOP)]);
        let apart = sequences.iter().flat_map(|insts| insts.iter().chain([&nop, &nop]).cloned());
        let mut llc = cx.llvm("llc");
        llc.args(["-x=mir", "-run-pass=post-RA-hazard-rec", "-mcpu", target.name()]);
        let text = kernel_of(&apart.collect::<Vec<_>>(), &target);
        let text = llc.feed(text.lines().map(for_llc).collect::<String>())?.text()?;
        let (mut theirs, mut idle) = (Vec::new(), 0);
        for inst in functions(&text).concat() {
            match inst.name {
                "S_NOP" => idle += 1 + inst.operands[0].parse::<u8>()?,
                _ => theirs.push(std::mem::take(&mut idle) % (2 * (LONG_NOP as u8 + 1))),
            }
        }
        let mut theirs = theirs.into_iter();
        for insts in &sequences {
            let (ours, theirs): (_, Vec<u8>) =
                (idle_before_each(insts, &target), theirs.by_ref().take(insts.len()).collect());
            let text: Vec<String> =
                insts.iter().map(|inst| inst.text(&target).to_string()).collect();
            let outcome =
                ensure(ours == theirs, format_args!("we idle {ours:?} where llc idles {theirs:?}"));
            report.case(format_args!("{target}: {}", text.join("; ")), outcome);
        }
    }
    Ok(())
}

/// Spells as LLVM does the plain form of an instruction that our MIR has with its own operands.
fn for_llc(line: &str) -> String {
    let parts = line
        .split_once(" = ")
        .and_then(|(defs, rest)| Some((defs, rest.split_once("_verbatim ")?)));
    let Some((defs, (name, sources))) = parts else { return format!("{line}\n") };
    let file = if defs.contains("$vgpr") { "_vgprcd" } else { "" };
    let text = match sources.split(", ").collect::<Vec<_>>()[..] {
        [a, b, _] if name.contains("SWAP") => {
            return format!("{defs} = {name}_e32 {b}, {a}, implicit $exec\n");
        }
        [a, b, scale, old, _] if name.contains("CVT") => {
            format!("_e64 0, {a}, 0, {b}, 0, {scale}, {old}, 0")
        }
        [a, b, c, indices, _] => format!("_e64 {a}, {b}, {indices}, 0, 0, {c}"),
        [a, b, c, of_a, of_b, _] => {
            format!("_f8_f8{file}_e64 {a}, {b}, {c}, 0, 0, {of_a}, {of_b}, 0, 0")
        }
        [a, b, c, _] if name.contains("F8F6F4") => format!("_f8_f8{file}_e64 {a}, {b}, {c}, 0, 0"),
        [a, b, c, _] => format!("{file}_e64 {a}, {b}, {c}, 0, 0, 0"),
        _ => format!(" {sources}"),
    };
    format!("{defs} = {name}{text}, implicit $mode, implicit $exec\n")
}

fn idle_before_each(insts: &[MachineInst], target: &Target) -> Vec<u8> {
    let (mut common, mut own) = (WaitStates::default(), CdnaStates::default());
    let idle_before = |inst| {
        let own_idle = own.missing_among(CdnaRule::is_kept_by_llvm_22, inst, target);
        let idle = common.missing(inst).map(|it| it.1).max(own_idle.map(|it| it.1));
        common.idle(idle.unwrap_or(0));
        own.idle(idle.unwrap_or(0));
        common.issue(inst);
        own.issue(inst, target);
        idle.unwrap_or(0)
    };
    insts.iter().map(idle_before).collect()
}

fn sequences(target: &Target) -> Vec<Vec<MachineInst>> {
    let plain = |op| isa::samples(op, target).into_iter().next();
    let matrix: Vec<_> = Op::all().filter(|op| op.has(Flags::MFMA)).filter_map(plain).collect();
    let mut others: Vec<_> = OTHERS.into_iter().filter_map(plain).collect();
    for inst in others.iter_mut().filter(|inst| inst.op == Op::V_OR_B32) {
        inst.modifiers = Modifiers::NONE.with_sdwa(Sdwa { dst_sel: Select::Word1, ..Sdwa::WHOLE });
    }
    let mut random = fastrand::Rng::with_seed(942);
    let mut instruction = || loop {
        let pool = if random.u8(..5) < 2 { &matrix } else { &others };
        let mut inst = pool[random.usize(..pool.len())].clone();
        for operand in inst.defs.iter_mut().chain(&mut inst.sources) {
            if let Some(reg) = operand.reg().filter(|reg| !reg.is_scalar()) {
                let file = if reg.is_agpr() { PhysReg::agpr } else { PhysReg::vgpr };
                *operand = file([0, 0, 2, 32, 64][random.usize(..5)], reg.dwords()).into();
            }
        }
        if inst.check(target).is_ok() {
            return inst;
        }
    };
    (0..SEQUENCES).map(|_| vec![instruction(), instruction()]).collect()
}

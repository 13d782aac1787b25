//! llc reads our allocated MIR: it encodes each instruction as we do, and its own passes find no
//! wait or nop to add to our finished code for the corpus and for random kernels.

use std::ops::Range;

use rayon::prelude::*;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{
    self, Encoding, Flags, Form, Kind, MachineInst, Modifiers, Op, Operand, Syntax, Value,
};
use wavelift_mir::{Convention, Function, Module, SourceLoc, Stage, Symbol, TargetSyntax};
use wavelift_tests::{Machine, random};

use super::{Report, mask_writes};
use crate::context::{Context, Result, Run};
use crate::corpus::{self, Kernel};

/// RDNA's wide waves have hazards of their own, and no kernel in the corpus.
const RANDOM_MACHINES: [Machine; 4] =
    [Machine::GFX900, Machine::GFX942, Machine::GFX1100, Machine::GFX1100_WAVE64];
const RANDOM_SEEDS: Range<u64> = 0..100;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let gfx9 = ["gfx900", "gfx908", "gfx90a", "gfx942"].map(|gpu| (gpu, ""));
    for (gpu, features) in
        gfx9.into_iter().chain([("gfx1100", "+wavefrontsize64"), ("gfx1150", "")])
    {
        every_row(cx, report, &Target::parse(gpu, features)?)?;
    }
    let mut kernels = corpus::kernels(cx)?;
    kernels.retain(|kernel| [corpus::GPU, "gfx942", "gfx1100"].contains(&kernel.gpu.as_str()));
    let outcomes: Vec<_> = kernels.par_iter().map(|kernel| audit_corpus(cx, kernel)).collect();
    for (kernel, outcome) in kernels.iter().zip(outcomes) {
        report.case(kernel, outcome);
    }
    let random =
        RANDOM_MACHINES.into_iter().flat_map(|it| RANDOM_SEEDS.map(move |seed| (it, seed)));
    let outcomes = random.collect::<Vec<_>>().into_par_iter().map(|(machine, seed)| {
        (format!("seed {seed} on {machine}"), audit_random(cx, machine, seed))
    });
    for (name, outcome) in outcomes.collect::<Vec<_>>() {
        report.case(name, outcome);
    }
    Ok(())
}

fn audit_corpus(cx: &Context, kernel: &Kernel) -> Result {
    let ours = String::from_utf8(kernel.compile(cx, &["--stop-after=hazards"], "kernel.mir")?)?;
    audit(cx, ours, &Target::parse(&kernel.gpu, "")?, &kernel.target_flags())
}

fn audit_random(cx: &Context, machine: Machine, seed: u64) -> Result {
    let target = Target::parse(machine.gpu, machine.features)?;
    let flags = [format!("--mcpu={}", machine.gpu), format!("--mattr={}", machine.features)];
    let source = random::Kernel::generate(seed, target.wave_size()).to_string();
    let mut wavelift = cx.wavelift()?;
    wavelift.args(["compile", "-", "--stop-after=hazards"]).args(&flags);
    audit(cx, wavelift.feed(source)?.text()?, &target, &flags)
}

fn audit(cx: &Context, ours: String, target: &Target, flags: &[String]) -> Result {
    let ours = without_parts(ours, target)?;
    let mut llc = cx.llvm("llc");
    llc.args(["-x=mir", "-run-pass=si-insert-waitcnts,post-RA-hazard-rec"]).args(flags);
    let theirs = llc.feed(for_llc(&ours))?.text()?;
    let (mut ours, mut theirs) = (functions(&ours).concat(), functions(&theirs).concat());
    // We free VGPRs early in a later pass.
    while let Some(at) = theirs
        .windows(3)
        .position(|three| three.iter().map(|inst| inst.name).eq(["S_NOP", "S_SENDMSG", "S_ENDPGM"]))
    {
        theirs.drain(at..at + 2);
    }
    mask_writes::check(&ours, &theirs)?;
    ours.retain(|inst| !mask_writes::is_wait(inst.line));
    theirs.retain(|inst| !mask_writes::is_wait(inst.line));
    let same = |(a, b): (&Instruction, &Instruction)| {
        a.name == b.name
            && (!matches!(a.name, "S_WAITCNT" | "S_WAITCNT_VSCNT" | "S_NOP")
                || a.operands == b.operands)
    };
    match ours.iter().zip(&theirs).position(|pair| !same(pair)) {
        Some(at) => {
            let (ours, theirs) = (ours[at].line.trim(), theirs[at].line.trim());
            Err(format!("instruction {at} is `{ours}`, and llc wants `{theirs}`").into())
        }
        None if ours.is_empty() || ours.len() != theirs.len() => {
            Err("instructions are missing".into())
        }
        None => Ok(()),
    }
}

/// llc cannot read an RDNA instruction that names the high half of a VGPR. Waits and hazards go by
/// whole registers, so the low half does as well. It also takes every SDWA compare to write VCC,
/// whatever the destination, so those compare whole registers here.
fn without_parts(mir: String, target: &Target) -> Result<String> {
    if !mir.contains("_verbatim") && !mir.contains("_sdwa") {
        return Ok(mir);
    }
    let mut module = wavelift_mir::parse(&mir, &Syntax).map_err(|error| error.message)?;
    for function in module.functions.values_mut() {
        for inst in function.all_insts().collect::<Vec<_>>() {
            let Some(op) = Op::of(function.opcode(inst)) else { continue };
            let modifiers = Modifiers::from_bits(function[inst].modifiers);
            if op.encoding() == Encoding::Vopc && modifiers.form() == Form::Sdwa {
                function[inst].modifiers = Modifiers::NONE.bits();
            } else if op.half_operands() != 0 {
                function[inst].modifiers = modifiers.with_op_sel(0).bits();
            }
        }
    }
    Ok(wavelift_mir::print(&module, &Syntax::on(target)))
}

/// llc has a store wait for a scalar load through the same IR pointer. Our MIR names no pointers,
/// so it would take every store, even to LDS, for such a one. It also places its own waits for
/// lane masks.
fn for_llc(mir: &str) -> String {
    let lines = mir.lines().filter(|line| !mask_writes::is_wait(line)).map(|line| {
        match line.split_once(" :: ") {
            Some((load, _)) if load.contains("= S_LOAD_") => load,
            _ => line,
        }
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// A line of MIR text, ours or llc's.
#[derive(Clone, Debug)]
pub(super) struct Instruction<'a> {
    pub line: &'a str,
    pub name: &'a str,
    /// Those after the name that are not implicit.
    pub operands: Vec<&'a str>,
}

/// The instructions of each function of a MIR file.
pub(super) fn functions(text: &str) -> Vec<Vec<Instruction<'_>>> {
    let bodies = text.split("\nbody:").skip(1).filter_map(|rest| rest.split("\n...").next());
    bodies.map(|body| body.lines().filter_map(instruction).collect()).collect()
}

fn instruction(line: &str) -> Option<Instruction<'_>> {
    let line = line.split(" :: ").next()?.split(';').next()?;
    let (name, operands) = line[line.find(|c: char| c.is_ascii_uppercase())?..]
        .split_once(' ')
        .unwrap_or((line.trim(), ""));
    let operands =
        operands.split(',').map(str::trim).filter(|operand| !operand.starts_with("implicit"));
    (!line.trim_start().starts_with("bb.")).then(|| Instruction {
        line,
        name,
        operands: operands.collect(),
    })
}

/// Branches and calls need places to go; the corpus has those. LLVM's verifier takes no constant
/// in an SDWA instruction, and ties its old value with a notation that our text does not have.
fn stands_alone(inst: &MachineInst) -> bool {
    let constant = inst.sources.iter().any(|source| source.imm().is_some());
    let refused = inst.modifiers.form() == Form::Sdwa
        && (constant || inst.op.takes_old_value(inst.modifiers));
    // Nor does it take a literal, or an accumulator that is a constant, in these.
    let literal = (0..inst.sources.len()).any(|at| {
        inst.sources[at]
            .imm()
            .is_some_and(|bits| !isa::is_inline_constant(bits, inst.source_type(at)))
    });
    let refused = refused
        || literal && (inst.op == Op::V_WRITELANE_B32 || inst.op.has(Flags::MIX))
        || constant && inst.op.has(Flags::WMMA);
    // It makes a literal of some scalar instructions' inline halves.
    let scalar_half =
        constant && inst.op.encoding().is_salu() && inst.source_type(0).value == Value::F16;
    let refused = refused || scalar_half && !literal;
    // We load into and store from VGPRs only, and LLVM names some accesses to AGPRs differently.
    let in_agprs = inst.reads().chain(inst.writes()).any(|reg| reg.is_agpr());
    let refused = refused || in_agprs && inst.op.encoding().is_memory();
    // llc reads these three, but has no gfx9 encoding for them.
    let unencoded = matches!(inst.op, Op::V_MAD_F16 | Op::V_MAD_U16 | Op::V_MAD_I16);
    !refused && !unencoded && !inst.op.has(Flags::BRANCH | Flags::CALL | Flags::NO_FALLTHROUGH)
}

/// `v_div_scale` scales one of its other two sources, and LLVM insists on seeing which.
fn well_scaled(mut inst: MachineInst) -> MachineInst {
    if matches!(inst.op, Op::V_DIV_SCALE_F32 | Op::V_DIV_SCALE_F64) {
        inst.sources[0] = inst.sources[1];
    }
    inst
}

/// llc copies an immediate's sign into the half of a literal that a 16-bit operand never reads.
fn short_literals_unsigned(mut inst: MachineInst) -> MachineInst {
    for index in 0..inst.sources.len() {
        let ty = inst.source_type(index);
        if let Operand::Imm(bits) = &mut inst.sources[index]
            && ty.value.bits() == 16
            && (ty.kind == Kind::Literal
                || ty.kind == Kind::Any && !isa::is_inline_constant(*bits, ty))
        {
            *bits &= 0xffff;
        }
    }
    inst
}

fn every_row(cx: &Context, report: &mut Report, target: &Target) -> Result {
    let instances = |op| isa::samples(op, target).into_iter().chain(isa::dual_samples(op, target));
    let samples = Op::all().flat_map(instances).filter(stands_alone);
    let mut samples: Vec<_> = samples.map(well_scaled).map(short_literals_unsigned).collect();
    let (count, mut scratch) = (samples.len(), Function::new(Symbol::from_u32(0)));
    samples.retain(|inst| {
        let inst = inst.add_to(&mut scratch, SourceLoc::UNKNOWN);
        !Syntax::on(target).spell(&scratch, inst).name.ends_with("_verbatim")
    });
    report.figure(format!("{target}: {} of {count} instances have LLVM's spelling", samples.len()));
    let mut llc = cx.llvm("llc");
    llc.args([
        "-x=mir",
        "-start-after=branch-relaxation",
        "-show-mc-encoding",
        "-mcpu",
        target.name(),
    ]);
    llc.arg(format!("-mattr=-real-true16,{}", target.mode_features()));

    let assembly = llc.feed(kernel_of(&samples, target))?.text()?;
    let mut theirs = assembly.lines().filter_map(|line| line.split_once("; encoding: "));
    for row in samples.chunk_by(|a, b| a.op == b.op) {
        let mut outcome = Ok(());
        for inst in row {
            let (text, bytes) = theirs.next().ok_or("llc left instructions out")?;
            if bytes != super::encodings::byte_list(inst, target)?
                && !is_same_scalar_load(inst, bytes, target)
            {
                outcome =
                    Err(format!("llc reads {} as {} {bytes}", inst.text(target), text.trim())
                        .into());
            }
        }
        report.case(format_args!("{target} {}", row[0].op), outcome);
    }
    Ok(())
}

/// A scalar load with only a register for its offset has two encodings, and llc uses both.
fn is_same_scalar_load(inst: &MachineInst, byte_list: &str, target: &Target) -> bool {
    let digits =
        byte_list.trim_matches(['[', ']']).split(',').map(|byte| byte.trim_start_matches("0x"));
    let bytes: Vec<u8> = digits.filter_map(|byte| u8::from_str_radix(byte, 16).ok()).collect();
    inst.op.encoding() == isa::Encoding::Smem
        && isa::decode(&bytes, target).is_ok_and(|(theirs, _)| theirs == *inst)
}

pub(super) fn kernel_of(insts: &[MachineInst], target: &Target) -> String {
    let mut module = Module::default();
    let id = module.declare_function("samples");
    let function = &mut module.functions[id];
    (function.convention, function.stage) = (Convention::Kernel, Stage::Allocated);
    let block = function.new_block();
    function.layout.push(block);
    let end = MachineInst::new(Op::S_ENDPGM, Modifiers::NONE, &[], &[Operand::Imm(0)]);
    for inst in insts.iter().chain([&end]) {
        let inst = inst.add_to(function, SourceLoc::UNKNOWN);
        function.insts_mut(block).push(inst);
    }
    wavelift_mir::print(&module, &Syntax::on(target))
}

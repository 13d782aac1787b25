//! llc reads our allocated MIR: it encodes each instruction as we do, and its own passes find no
//! wait or nop to add to our finished code for the corpus.

use rayon::prelude::*;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{self, Flags, Form, Kind, MachineInst, Modifiers, Op, Operand, Syntax};
use wavelift_mir::{Convention, Module, SourceLoc, Stage};

use super::Report;
use crate::context::{Context, Result, Run};
use crate::corpus::{self, Kernel};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    for gpu in ["gfx900"] {
        every_row(cx, report, &Target::parse(gpu, "")?)?;
    }
    let mut kernels = corpus::kernels(cx)?;
    kernels.retain(|kernel| kernel.gpu == corpus::GPU);
    let outcomes: Vec<_> = kernels.par_iter().map(|kernel| audit(cx, kernel)).collect();
    for (kernel, outcome) in kernels.iter().zip(outcomes) {
        report.case(kernel, outcome);
    }
    Ok(())
}

fn audit(cx: &Context, kernel: &Kernel) -> Result {
    let ours = String::from_utf8(kernel.compile(cx, &[], "kernel.mir")?)?;
    let mut llc = cx.llvm("llc");
    llc.args(["-x=mir", "-run-pass=si-insert-waitcnts,post-RA-hazard-rec", "-mcpu=gfx900"]);
    let theirs = llc.feed(without_scalar_accesses(&ours))?.text()?;
    let (ours, theirs) = (functions(&ours).concat(), functions(&theirs).concat());
    let same = |(a, b): (&Instruction, &Instruction)| {
        a.name == b.name && (!matches!(a.name, "S_WAITCNT" | "S_NOP") || a.operands == b.operands)
    };
    match ours.iter().zip(&theirs).position(|pair| !same(pair)) {
        Some(at) => {
            Err(format!("instruction {at} is {:?}, and llc wants {:?}", ours[at], theirs[at])
                .into())
        }
        None if ours.is_empty() || ours.len() != theirs.len() => {
            Err("instructions are missing".into())
        }
        None => Ok(()),
    }
}

/// llc has a store wait for a scalar load through the same IR pointer. Our MIR names no pointers,
/// so it would take every store, even to LDS, for such a one.
fn without_scalar_accesses(mir: &str) -> String {
    let lines = mir.lines().map(|line| match line.split_once(" :: ") {
        Some((load, _)) if load.contains("= S_LOAD_") => load,
        _ => line,
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// A line of MIR text, ours or llc's.
#[derive(Clone, Debug)]
pub(super) struct Instruction<'a> {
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
    (!line.trim_start().starts_with("bb."))
        .then(|| Instruction { name, operands: operands.collect() })
}

/// Branches and calls need places to go; the corpus has those. LLVM's verifier takes no constant
/// in an SDWA instruction, and ties its old value with a notation that our text does not have.
fn stands_alone(inst: &MachineInst) -> bool {
    let constant = inst.sources.iter().any(|source| source.imm().is_some());
    let refused = inst.modifiers.form() == Form::Sdwa
        && (constant || inst.op.takes_old_value(inst.modifiers));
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
    let samples = Op::all().flat_map(|op| isa::samples(op, target));
    let samples: Vec<_> =
        samples.filter(stands_alone).map(well_scaled).map(short_literals_unsigned).collect();
    let mut llc = cx.llvm("llc");
    llc.args([
        "-x=mir",
        "-start-after=branch-relaxation",
        "-show-mc-encoding",
        "-mcpu",
        target.name(),
    ]);

    let assembly = llc.feed(kernel_of(&samples))?.text()?;
    let mut theirs = assembly.lines().filter_map(|line| line.split_once("; encoding: "));
    for row in samples.chunk_by(|a, b| a.op == b.op) {
        let mut outcome = Ok(());
        for inst in row {
            let (text, bytes) = theirs.next().ok_or("llc left instructions out")?;
            if bytes != super::encodings::byte_list(inst, target)? {
                outcome = Err(format!("llc reads {inst} as {} {bytes}", text.trim()).into());
            }
        }
        report.case(format_args!("{target} {}", row[0].op), outcome);
    }
    Ok(())
}

fn kernel_of(insts: &[MachineInst]) -> String {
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
    wavelift_mir::print(&module, &Syntax)
}

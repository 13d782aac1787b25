//! Every row of the instruction table, in each form and on each GPU, against `llvm-mc`: it must
//! assemble our text to our bytes, and disassemble our bytes to text that means the same, to it and to
//! our parser. LLVM 24 fills some fields differently, so what it assembles our text to must decode to the same instruction.

use std::process::Command;

use object::{Object, ObjectSection};
use rayon::prelude::*;
use wavelift_amdgpu::isa::{self, Encoding, MachineInst, Op, Value};
use wavelift_amdgpu::{Feature, Target};

use super::Report;
use crate::context::{Context, Result, Run, ensure, installed};

/// The others have the rows of one of these, or fewer.
const GPUS: [&str; 10] = [
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1150",
    "gfx1201",
];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let gpus = cx.selection.gpus_or(&GPUS);
    let targets: Vec<_> = Target::all().filter(|it| gpus.contains(&it.name())).collect();
    let results: Vec<_> = targets.par_iter().map(|target| rows(cx, target)).collect();
    for (target, rows) in targets.iter().zip(results) {
        let (gpu, rows) = (format!("{target} wave{}", target.wave_size()), rows?);
        let instances: usize = rows.iter().map(|row| row.1).sum();
        report.figure(format!("{gpu}: {instances} instances of {} rows", rows.len()));
        rows.into_iter()
            .for_each(|(op, _, outcome)| report.case(format_args!("{gpu} {op}"), outcome));
    }
    Ok(())
}

/// Instances of each row in each of its forms, in the order of the table.
pub(super) fn samples(target: &Target) -> impl Iterator<Item = MachineInst> {
    Op::all()
        .flat_map(|op| isa::samples(op, target).into_iter().chain(isa::dual_samples(op, target)))
}

/// Each row that the target has, with the number of its instances and what became of them.
fn rows(cx: &Context, target: &Target) -> Result<Vec<(Op, usize, Result)>> {
    // LLVM 22 has no names for halves on some GPUs that have halves.
    let has_text = |inst: &MachineInst| {
        !inst.needs_half_names() || target.has(Feature::NamedHalves) || !target.has(Feature::True16)
    };
    let (samples, unnamed): (Vec<_>, Vec<_>) = samples(target).partition(has_text);
    let named = llvm_24(target, ",+real-true16", &lines(&unnamed, target)?)?;
    for (inst, bytes) in unnamed.iter().zip(named) {
        let decoded = isa::decode(&bytes, target).map(|(inst, _)| inst);
        let text = inst.text(target);
        ensure(
            decoded.as_ref() == Ok(inst),
            format_args!("LLVM 24 assembles {text} to {bytes:02x?}"),
        )?;
    }
    let ours = lines(&samples, target)?;
    let assembled = llvm_mc(cx, target, "-assemble", ours.iter().map(|line| &line.text))?;
    let theirs = llvm_mc(cx, target, "-disassemble", ours.iter().map(|line| &line.bytes))?;
    // Text that is ours has been assembled already.
    let is_new =
        |&at: &usize| theirs[at].text != ours[at].text && !is_misprinted(&samples[at], target);
    let new: Vec<_> = (0..ours.len()).filter(is_new).collect();
    let again = llvm_mc(cx, target, "-assemble", new.iter().map(|&at| &theirs[at].text))?;
    let has_plain_names = target.has(Feature::True16) && !target.has(Feature::NamedHalves);
    let later = llvm_24(target, if has_plain_names { ",-real-true16" } else { "" }, &ours)?;
    let instance = |at: usize| {
        agree(&ours[at], &assembled[at], "assembles")?;
        let again = new.binary_search(&at).map_or(&assembled[at], |found| &again[found]);
        let meant = Line { text: theirs[at].text.clone(), bytes: again.bytes.clone() };
        agree(&ours[at], &meant, "disassembles")?;
        for text in [&ours[at].text, &theirs[at].text]
            .into_iter()
            .take(2 - usize::from(is_misprinted(&samples[at], target)))
        {
            let read = isa::parse(text, target).map_err(|why| format!("{text}: {why}"))?;
            ensure(
                byte_list(&read, target)? == ours[at].bytes,
                format_args!("{text} is read as {read:?}"),
            )?;
        }
        let decoded = isa::decode(isa::encode(&samples[at], target)?.bytes(), target)?.0;
        ensure(decoded == samples[at], format_args!("{} decodes to {decoded:?}", ours[at].text))?;
        let decoded = isa::decode(&later[at], target).map(|(inst, _)| inst);
        let (text, bytes) = (&ours[at].text, &later[at]);
        ensure(
            decoded.as_ref() == Ok(&samples[at]),
            format_args!("LLVM 24 assembles {text} to {bytes:02x?}"),
        )
    };
    let mut end = 0;
    let row = |op| {
        let start = end;
        end += samples[start..].iter().take_while(|inst| inst.op == op).count();
        let outcome = if start == end && unnamed.iter().all(|inst| inst.op != op) {
            Err("it has no instance".into())
        } else {
            (start..end).try_for_each(instance)
        };
        (op, end - start, outcome)
    };
    Ok(Op::all().filter(|op| op.exists(target)).map(row).collect())
}

/// Whether `llvm-mc` disassembles this to text that it then refuses, or assembles to other bytes.
/// Only the mnemonic of such text is compared.
fn is_misprinted(inst: &MachineInst, target: &Target) -> bool {
    let MachineInst { op, modifiers, sources, .. } = inst;
    let mut constants = sources.iter().enumerate().filter_map(|(at, it)| Some((at, it.imm()?)));
    target.has(Feature::Vop3Literal)
        && (*op == Op::V_CNDMASK_B32
            && target.has(Feature::HintsAndScopes)
            && inst.is_short()
            && modifiers.abs(1)
            || *op == Op::V_FMAC_F16 && !inst.is_short() && modifiers.op_sel() >> 3 != 0
            || constants.any(|(index, bits)| {
                let ty = inst.source_type(index);
                let inline = isa::is_inline_constant(bits, ty);
                match *op {
                    Op::S_DELAY_ALU => bits > 0x7f,
                    Op::V_FMAC_F32 | Op::V_FMAC_F16 => modifiers.is_long_dpp(),
                    _ if op.encoding() == Encoding::Sopc => {
                        ty.value == Value::F16 && inline && bits > 64
                    }
                    _ => ty.value == Value::F64 && !inline && modifiers.neg(index),
                }
            }))
}

/// Our encoding, as LLVM's tools list bytes.
pub(super) fn byte_list(inst: &MachineInst, target: &Target) -> Result<String> {
    let encoded = isa::encode(inst, target)?;
    let bytes: Vec<_> = encoded.bytes().iter().map(|byte| format!("{byte:#04x}")).collect();
    Ok(format!("[{}]", bytes.join(",")))
}

struct Line {
    text: String,
    bytes: String,
}

fn lines(insts: &[MachineInst], target: &Target) -> Result<Vec<Line>> {
    let line = |inst: &MachineInst| {
        Ok(Line { text: inst.text(target).to_string(), bytes: byte_list(inst, target)? })
    };
    insts.iter().map(line).collect()
}

fn agree(ours: &Line, theirs: &Line, verb: &str) -> Result {
    let mnemonic = |line: &Line| line.text.split(' ').next().map(str::to_owned);
    if ours.bytes == theirs.bytes && mnemonic(ours) == mnemonic(theirs) {
        return Ok(());
    }
    let Line { text, bytes } = ours;
    Err(format!("{text} {bytes} {verb} to {} {}", theirs.text, theirs.bytes).into())
}

/// What `llvm-mc` makes of each input line.
fn llvm_mc<'a>(
    cx: &Context,
    target: &Target,
    direction: &str,
    input: impl Iterator<Item = &'a String>,
) -> Result<Vec<Line>> {
    let input: Vec<&str> = input.map(String::as_str).collect();
    let mut command = cx.llvm("llvm-mc");
    command.args([
        "-triple=amdgcn-amd-amdhsa",
        "-show-encoding",
        direction,
        "-mcpu",
        target.name(),
    ]);
    command.arg(format!("-mattr={}", target.mode_features()));
    let output = command.feed(input.join("\n"))?.text()?;
    let lines = output.lines().filter_map(|line| line.split_once("; encoding: "));
    let lines = lines.map(|(text, bytes)| Line { text: text.trim().into(), bytes: bytes.into() });
    let lines: Vec<_> = lines.collect();
    if lines.len() != input.len() {
        return Err(
            format!("llvm-mc {direction} gave {} lines for {}", lines.len(), input.len()).into()
        );
    }
    Ok(lines)
}

/// The bytes that the LLVM 24 inside Triton assembles each line to, with padding after them.
fn llvm_24(target: &Target, features: &str, lines: &[Line]) -> Result<Vec<[u8; 16]>> {
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    const ASSEMBLE: &str = "import sys; from triton.backends.amd.compiler import assemble_amdgcn; \
                            sys.stdout.buffer.write(assemble_amdgcn(sys.stdin.read(), *sys.argv[1:]))";
    let text: String = lines.iter().map(|line| format!("{}\n.p2align 4\n", line.text)).collect();
    let mut python = Command::new(installed("venv/bin/python")?);
    python
        .args(["-c", ASSEMBLE, target.name()])
        .arg((target.mode_features().to_string() + features).trim_start_matches(','));
    let file = python.feed(text)?.bytes()?;
    let code =
        object::File::parse(&file[..])?.section_by_name(".text").ok_or("no code")?.data()?.to_vec();
    ensure(code.len() == 16 * lines.len(), "LLVM 24 did not give one instruction for each line")?;
    Ok(code.as_chunks().0.to_vec())
}

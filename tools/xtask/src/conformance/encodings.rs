//! Every row of the instruction table, in each form and on each GPU, against `llvm-mc`: it must
//! assemble our text to our bytes, and disassemble our bytes to text that means the same.

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{self, MachineInst, Op};

use super::Report;
use crate::context::{Context, Result, Run};

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    for target in Target::all().filter(|target| target.name().starts_with("gfx9")) {
        let gpu = format!("{target} wave{}", target.wave_size());
        let instances =
            |op| isa::samples(op, &target).into_iter().chain(isa::dual_samples(op, &target));
        let samples: Vec<_> = Op::all().flat_map(instances).collect();
        let mut ours = Vec::new();
        for inst in &samples {
            ours.push(Line {
                text: inst.text(&target).to_string(),
                bytes: byte_list(inst, &target)?,
            });
        }
        let assembled = llvm_mc(cx, &target, "-assemble", ours.iter().map(|line| &line.text))?;
        let disassembled =
            llvm_mc(cx, &target, "-disassemble", ours.iter().map(|line| &line.bytes))?;
        let again = llvm_mc(cx, &target, "-assemble", disassembled.iter().map(|line| &line.text))?;
        let mut index = 0;
        for row in samples.chunk_by(|a: &MachineInst, b| a.op == b.op) {
            let outcome = (index..index + row.len()).try_for_each(|at| {
                agree(&ours[at], &assembled[at], "assembles")?;
                agree(&ours[at], &again[at], "disassembles")
            });
            report.case(format_args!("{gpu} {}", row[0].op), outcome);
            index += row.len();
        }
        let rows = Op::all().filter(|op| op.exists(&target)).count();
        report.figure(format!("{gpu}: {} instances of {rows} rows", samples.len()));
    }
    Ok(())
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

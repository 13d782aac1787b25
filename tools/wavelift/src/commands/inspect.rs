//! `wavelift inspect`.

mod occupancy;
mod why;

use super::flags::CompilerFlags;
use super::input::Input;
use super::output;
use crate::Emit;
use crate::error::{Error, Result};
use occupancy::Occupancy;
use serde_json::{Value, json};
use std::path::PathBuf;
use wavelift_amdgpu::abi::ArgMetadata;
use wavelift_amdgpu::object::{CodeObject, LoadedKernel};
use why::{Answer, Question};

const EXAMPLES: &str = "\
Examples:
  wavelift inspect kernel.hsaco
  wavelift inspect kernel.ll --kernel scale --why hidden_hostcall_buffer";

/// Show each kernel's arguments, registers and occupancy
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// LLVM IR text, MIR, or a code object from any compiler; - is standard input
    input: PathBuf,
    /// Only this kernel
    #[arg(long, value_name = "K")]
    kernel: Option<String>,
    /// Say why a kernel has a hidden argument, or an input such as dispatch-ptr
    #[arg(long, value_name = "NAME", value_parser = Question::parse)]
    why: Option<Question>,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: CompilerFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result {
    let input = Input::read(&arguments.input)?;
    let name = input.name.clone();
    let (bytes, causes) = if input.is_code_object() {
        (input.bytes, None)
    } else {
        let mut program = arguments.flags.load(input, None)?;
        let causes =
            arguments.why.as_ref().map(|question| question.causes(&program)).transpose()?;
        (program.compile(Emit::Obj, None, None)?, causes)
    };
    let object =
        CodeObject::load(&bytes, 0).map_err(|cause| Error::in_file(&name, "", None, cause))?;
    let mut reports = Vec::new();
    for kernel in chosen_kernels(&object, arguments.kernel.as_deref())? {
        let answer = arguments
            .why
            .as_ref()
            .map(|question| question.answer(kernel, causes.as_ref()))
            .transpose()?;
        reports.push(Report { kernel, occupancy: Occupancy::of(kernel, object.target), answer });
    }
    if arguments.json {
        let kernels: Vec<Value> = reports.iter().map(Report::json).collect();
        return output::print(format!(
            "{:#}\n",
            json!({"target": object.target.to_string(), "kernels": kernels})
        ));
    }
    let pages = reports
        .iter()
        .map(|report| report.answer.as_ref().map_or_else(|| report.text(&object), Answer::text));
    output::print(pages.collect::<Vec<_>>().join("\n"))
}

fn chosen_kernels<'o>(
    object: &'o CodeObject,
    wanted: Option<&str>,
) -> Result<Vec<&'o LoadedKernel>> {
    let Some(wanted) = wanted else { return Ok(object.kernels.iter().collect()) };
    object.kernel(wanted).map(|kernel| vec![kernel]).ok_or_else(|| {
        let names: Vec<&str> = object.kernels.iter().map(|kernel| &*kernel.metadata.name).collect();
        Error::input(format_args!(
            "there is no kernel `{wanted}`; the kernels are: {}",
            names.join(", ")
        ))
    })
}

struct Report<'o> {
    kernel: &'o LoadedKernel,
    occupancy: Occupancy,
    answer: Option<Answer>,
}

impl Report<'_> {
    fn json(&self) -> Value {
        let metadata = &self.kernel.metadata;
        let argument = |arg: &ArgMetadata| json!({"offset": arg.offset, "size": arg.size, "kind": arg.kind.name(), "name": arg.name});
        let mut report = json!({
            "name": metadata.name,
            "vgprs": metadata.vgpr_count,
            "agprs": metadata.agpr_count.unwrap_or(0),
            "sgprs": metadata.sgpr_count,
            "occupancy": self.occupancy.waves,
            "vgpr_spills": metadata.vgpr_spill_count,
            "sgpr_spills": metadata.sgpr_spill_count,
            "lds_bytes": metadata.group_segment_fixed_size,
            "scratch_bytes": metadata.private_segment_fixed_size,
            "code_bytes": self.kernel.code_bytes,
            "args": metadata.args.iter().map(argument).collect::<Vec<_>>(),
        });
        if let Some(answer) = &self.answer {
            report["why"] = answer.json();
        }
        report
    }

    fn text(&self, object: &CodeObject) -> String {
        let metadata = &self.kernel.metadata;
        let with_spills = |count: u32, spills: u32| {
            if spills == 0 { count.to_string() } else { format!("{count}, and {spills} spilled") }
        };
        let dynamic =
            if metadata.uses_dynamic_stack == Some(true) { ", and a dynamic stack" } else { "" };
        let rows = [
            ("VGPRs", Some(with_spills(metadata.vgpr_count, metadata.vgpr_spill_count))),
            ("AGPRs", metadata.agpr_count.map(|count| count.to_string())),
            ("SGPRs", Some(with_spills(metadata.sgpr_count, metadata.sgpr_spill_count))),
            ("LDS", Some(format!("{} bytes", metadata.group_segment_fixed_size))),
            (
                "scratch",
                Some(format!(
                    "{} bytes for each lane{dynamic}",
                    metadata.private_segment_fixed_size
                )),
            ),
            ("code", Some(format!("{} bytes", self.kernel.code_bytes))),
            ("occupancy", Some(self.occupancy.to_string())),
        ];
        let mut text = format!("@{} for {}\n", metadata.name.escape_debug(), object.target);
        text.extend(
            rows.into_iter()
                .filter_map(|(label, value)| Some(format!("  {label:10} {}\n", value?))),
        );
        if !metadata.args.is_empty() {
            text += "  offset  size  argument\n";
        }
        for arg in &metadata.args {
            let name = arg
                .name
                .as_ref()
                .map(|name| format!(" %{}", name.escape_debug()))
                .unwrap_or_default();
            text += &format!("  {:6}  {:4}  {}{name}\n", arg.offset, arg.size, arg.kind.name());
        }
        text
    }
}

//! Why a kernel has a hidden argument or an input.

use crate::error::{Error, Result};
use crate::program::Program;
use serde_json::{Value, json};
use std::collections::HashMap;
use wavelift_amdgpu::abi::ArgKind;
use wavelift_amdgpu::object::LoadedKernel;
use wavelift_analysis::Need;

#[derive(Clone)]
pub(super) struct Question {
    name: String,
    hidden: Option<ArgKind>,
    need: Need,
}

#[derive(Clone)]
pub(super) struct Step {
    /// `file:line:column`.
    place: String,
    text: String,
}

/// By kernel. A kernel that does without has no steps.
pub(super) type Causes = HashMap<String, Vec<Step>>;

pub(super) struct Answer {
    kernel: String,
    name: String,
    present: bool,
    steps: Vec<Step>,
}

impl Question {
    pub fn parse(name: &str) -> std::result::Result<Self, String> {
        let hidden = ArgKind::parse(name).filter(|kind| kind.is_hidden());
        // The hidden arguments that have no need of their own come with the pointer to them.
        let need = hidden
            .map(|kind| wavelift_codegen::need_for(kind).unwrap_or(Need::ImplicitArgPtr))
            .or(Need::from_name(name));
        need.map(|need| Self { name: name.to_owned(), hidden, need }).ok_or_else(|| {
            let inputs: Vec<&str> = Need::ALL.iter().map(|need| need.name()).collect();
            format!(
                "expected a hidden argument such as hidden_hostcall_buffer, or one of {}",
                inputs.join(", ")
            )
        })
    }

    /// Asks the attributor about the program as the pipeline would have it by then.
    pub fn causes(&self, program: &Program) -> Result<Causes> {
        let (mut module, options) = (program.module.clone(), &program.options);
        let attribution =
            wavelift_codegen::run_pipeline(&mut module, options, Some("attributor"), None)
                .and_then(|()| wavelift_codegen::attribution(&module, options))
                .map_err(|error| program.source.error(error))?;
        let kernels = module.functions.iter().filter(|(_, function)| function.is_kernel());
        let step = |(loc, text)| Step { place: program.source.place(loc), text };
        Ok(kernels
            .map(|(id, _)| {
                (
                    module.name_of(id).to_owned(),
                    attribution.explain(&module, id, self.need).into_iter().map(step).collect(),
                )
            })
            .collect())
    }

    /// Without `causes` the input was a code object, which says what a kernel has and not why.
    pub fn answer(&self, kernel: &LoadedKernel, causes: Option<&Causes>) -> Result<Answer> {
        let metadata = &kernel.metadata;
        let mut steps =
            causes.and_then(|causes| causes.get(&metadata.name)).cloned().unwrap_or_default();
        let present = match (self.hidden, causes) {
            (Some(kind), _) => metadata.args.iter().any(|arg| arg.kind == kind),
            (None, Some(_)) => !steps.is_empty(),
            (None, None) => {
                return Err(Error::input(format_args!(
                    "--why {} needs the LLVM IR, not a code object",
                    self.name
                )));
            }
        };
        steps.retain(|_| present);
        Ok(Answer { kernel: metadata.name.clone(), name: self.name.clone(), present, steps })
    }
}

impl Answer {
    pub fn text(&self) -> String {
        let (kernel, name) = (self.kernel.escape_debug(), &self.name);
        let mut text = match (self.present, self.steps.is_empty()) {
            (false, _) => format!("@{kernel} does not have {name}\n"),
            (true, true) => format!("@{kernel} has {name}; inspect its LLVM IR to see why\n"),
            (true, false) => format!("@{kernel} has {name}, because\n"),
        };
        text.extend(self.steps.iter().map(|step| format!("  {}: {}\n", step.place, step.text)));
        text
    }

    pub fn json(&self) -> Value {
        let steps: Vec<Value> =
            self.steps.iter().map(|step| json!({"place": step.place, "text": step.text})).collect();
        json!({"name": self.name, "present": self.present, "steps": steps})
    }
}

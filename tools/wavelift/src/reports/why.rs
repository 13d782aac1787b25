//! Why a kernel has a hidden argument or an input.

use super::Build;
use crate::error::{Error, Result};
use serde::Serialize;
use wavelift_amdgpu::abi::ArgKind;
use wavelift_amdgpu::object::LoadedKernel;
use wavelift_analysis::Need;

/// One step on the way from a kernel to the reason that it needs something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// `file:line:column` in the IR.
    pub place: String,
    /// The same in the front end's source, if the IR has debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// What happens there.
    pub text: String,
}

#[derive(Clone)]
pub(crate) struct Question {
    name: String,
    hidden: Option<ArgKind>,
    need: Need,
}

#[derive(Serialize)]
pub(crate) struct Answer {
    pub name: String,
    pub present: bool,
    pub steps: Vec<Cause>,
    /// Where a hidden argument would be among the implicit ones.
    #[serde(skip)]
    pub offset: Option<u32>,
    /// The known offsets at which the kernel reads the implicit arguments. Only IR can say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offsets_read: Option<Vec<i64>>,
}

/// The hidden arguments that have no need of their own come with the pointer to them.
pub(super) fn need_for(hidden: ArgKind) -> Need {
    wavelift_codegen::need_for(hidden).unwrap_or(Need::ImplicitArgPtr)
}

/// The chain to the cause of a need. `None` if the build has no record of the attributor.
pub(super) fn causes(build: &Build, kernel: &LoadedKernel, need: Need) -> Option<Vec<Cause>> {
    let history = build.history.as_ref()?;
    let (module, _, attribution) = history.attributed.as_ref()?;
    let steps = attribution.explain(module, module.find_function(&kernel.metadata.name)?, need);
    let cause = |(loc, text)| Cause {
        place: history.program.source.place(loc),
        origin: history.program.origin(loc),
        text,
    };
    Some(steps.into_iter().map(cause).collect())
}

impl Question {
    pub fn parse(name: &str) -> std::result::Result<Self, String> {
        let hidden = ArgKind::parse(name).filter(|kind| kind.is_hidden());
        let need = hidden.map(need_for).or(Need::from_name(&name.replace('_', "-")));
        need.map(|need| Self { name: name.to_owned(), hidden, need }).ok_or_else(|| {
            let inputs: Vec<&str> = Need::ALL.iter().map(|need| need.name()).collect();
            format!(
                "expected a hidden argument such as hidden_hostcall_buffer, or one of {}",
                inputs.join(", ")
            )
        })
    }

    /// A code object says what a kernel has, and not why.
    pub fn answer(&self, build: &Build, kernel: &LoadedKernel) -> Result<Answer> {
        let (name, steps) = (self.name.clone(), causes(build, kernel, self.need));
        let present = match (self.hidden, &steps) {
            (Some(kind), _) => kernel.metadata.args.iter().any(|arg| arg.kind == kind),
            (None, Some(steps)) => !steps.is_empty(),
            (None, None) => {
                return Err(Error::input(format_args!("--why {name} needs the LLVM IR")));
            }
        };
        let attributed = build.history.as_ref().and_then(|history| history.attributed.as_ref());
        let offsets_read = attributed.filter(|_| self.hidden.is_some()).and_then(
            |(module, graph, attribution)| {
                Some(
                    attribution
                        .offsets_read(graph, module.find_function(&kernel.metadata.name)?)
                        .into_iter()
                        .collect(),
                )
            },
        );
        let offset = self
            .hidden
            .and_then(|kind| build.object.version.hidden_arg(kind))
            .map(|arg| arg.offset);
        Ok(Answer {
            name,
            present,
            steps: steps.filter(|_| present).unwrap_or_default(),
            offset,
            offsets_read,
        })
    }
}

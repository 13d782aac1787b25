//! Pins a wrong result on a pass, by interpreting the module after each.

use crate::{Build, Failure, rows};
use std::fmt;
use wavelift_amdgpu::isa::Syntax;
use wavelift_codegen::{Options, next_pass, run_pipeline};
use wavelift_mir::{Module, Stage};

/// The first step after which a kernel is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blame {
    /// The passes that had run, in order. With none, the front end is at fault.
    pub passes: Vec<&'static str>,
    pub failure: Failure,
}

impl fmt::Display for Blame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.passes.last() {
            Some(last) => {
                let run = self.passes.iter().filter(|&pass| pass == last).count();
                write!(out, "after run {run} of {last}, {}", self.failure)
            }
            None => write!(out, "as the front end gives it, {}", self.failure),
        }
    }
}

impl std::error::Error for Blame {}

impl Build {
    /// Checks that LLVM IR leaves `expected` in `out` after each pass before instruction selection.
    pub fn interpret(&self, source: &str, input: &[u32], expected: &[u32]) -> Result<(), Blame> {
        self.interpret_with(source, input, expected, |_, _| {})
    }

    /// The same, where `tamper` may change what each pass has made.
    pub fn interpret_with(
        &self,
        source: &str,
        input: &[u32],
        expected: &[u32],
        mut tamper: impl FnMut(&str, &mut Module),
    ) -> Result<(), Blame> {
        let (target, mut passes) = (self.target(), Vec::new());
        let mut options = Options::new(target);
        (options.optimize, options.verify) = (self.optimize, true);
        options.stress.clone_from(&self.stress);
        let mut steps = || {
            let refused = |error: wavelift_mir::Error| Failure::Refused(error.to_string());
            let mut module = wavelift_frontend::parse(source).map_err(refused)?;
            let mut checked = String::new();
            while module.functions.values().all(|function| function.stage < Stage::Selected) {
                // Most passes leave most kernels alone.
                let text = wavelift_mir::print(&module, &Syntax::on(&target));
                let functions: String =
                    text.lines().filter(|it| !it.starts_with("#! module")).collect();
                if functions != checked {
                    rows::compare(&super::run(&module, &target, &target, input)?, expected)?;
                    checked = functions;
                }
                let Some(pass) = next_pass(&module, &options) else { break };
                passes.push(pass);
                run_pipeline(&mut module, &options, Some(pass), None).map_err(refused)?;
                tamper(pass, &mut module);
            }
            Ok(())
        };
        steps().map_err(|failure| Blame { passes, failure })
    }
}

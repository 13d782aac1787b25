//! The differences from llc's code that `codegen_runs.txt` excuses.

use std::fmt;

use wavelift_emulator::FaultKind;

use super::Inputs;
use crate::context::Result;

const LIST: &str = include_str!("../codegen_runs.txt");

/// One way in which our code for a kernel does not do what llc's does.
pub(super) struct Difference {
    pub(super) inputs: Inputs,
    pub(super) symptom: Symptom,
    pub(super) detail: String,
}

#[derive(Clone, Copy)]
pub(super) enum Symptom {
    /// The buffer of the argument with this number holds something else.
    Argument(usize),
    Fault(FaultKind),
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(number) => write!(out, "arg{number}"),
            Self::Fault(kind) => write!(out, "{kind:?}"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {:?}: {}", self.symptom, self.inputs, self.detail)
    }
}

/// One symptom that one kernel may have.
pub(super) struct Entry {
    pub(super) file: &'static str,
    pub(super) kernel: &'static str,
    pub(super) symptom: &'static str,
    /// The names of the [`Inputs`] on which it may, with commas between.
    inputs: &'static str,
}

impl Entry {
    pub(super) fn all() -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        for line in LIST.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let [file, kernels, symptoms, inputs, _reason] =
                line.splitn(5, ' ').collect::<Vec<_>>()[..]
            else {
                return Err(format!("this line of the list lacks a column: {line}").into());
            };
            for kernel in kernels.split(',') {
                entries.extend(symptoms.split(',').map(|symptom| Self {
                    file,
                    kernel,
                    symptom,
                    inputs,
                }));
            }
        }
        Ok(entries)
    }

    pub(super) fn excuses(&self, file: &str, kernel: &str, difference: &Difference) -> bool {
        (self.file, self.kernel) == (file, kernel)
            && self.symptom == difference.symptom.to_string()
            && self.inputs.split(',').any(|name| name == format!("{:?}", difference.inputs))
    }
}

//! The chain from a divergent value back to its source of divergence.

use super::FunctionReport;
use serde_json::{Value, json};
use std::collections::HashMap;
use wavelift_analysis::{Cause, Divergence, DivergenceSources};
use wavelift_mir::{Block, Reg};

/// What is being explained.
#[derive(Clone, Copy)]
enum Subject {
    Value(Reg),
    Branch(Block),
}

/// One link of the chain.
pub(crate) struct Step {
    kind: &'static str,
    /// A value, or the block of a branch.
    subject: String,
    is_branch: bool,
    /// The block of the branch that is responsible, and that the next step explains.
    branch: Option<String>,
    reason: String,
}

impl Step {
    pub fn line(&self) -> String {
        format!("{:9} {}", self.kind, self.sentence())
    }

    fn sentence(&self) -> String {
        let lead = if self.is_branch { "the branch in " } else { "" };
        format!("{lead}{} {}", self.subject, self.reason)
    }

    pub fn json(&self) -> Value {
        let mut step = json!({ "kind": self.kind, "text": self.sentence() });
        step[if self.is_branch { "block" } else { "value" }] = self.subject.as_str().into();
        if let Some(branch) = &self.branch {
            step["branch"] = branch.as_str().into();
        }
        step
    }
}

impl FunctionReport<'_> {
    /// The chain for the value with this name, which is empty if the value is uniform, or `None`
    /// if the function has no such value.
    pub fn why(&self, name: &str) -> Option<Vec<Step>> {
        let mut parts =
            self.regs().filter(|&reg| self.reg_names[reg].as_deref() == Some(name)).peekable();
        parts.peek()?;
        let mut next =
            parts.find(|&part| self.uniformity.cause(part).is_some()).map(Subject::Value);
        let mut steps = Vec::new();
        while let Some((subject, (cause, holder))) = next.and_then(|it| Some((it, self.cause(it)?)))
        {
            steps.push(self.step(subject, cause, holder));
            next = match cause {
                Cause::Data(reg) => Some(Subject::Value(reg)),
                _ => responsible_branch(cause).map(Subject::Branch),
            };
        }
        Some(steps)
    }

    /// For each divergent value by name, what it does that makes it so.
    pub fn first_causes(&self) -> HashMap<String, String> {
        let cause = |reg| {
            let (cause, holder) = self.cause(Subject::Value(reg))?;
            Some((self.reg_names[reg].clone()?, self.describe(cause, holder).1))
        };
        self.regs().filter_map(cause).collect()
    }

    /// The first cause that is not just a hidden register, and the last register on the way to it.
    fn cause(&self, subject: Subject) -> Option<(Cause, Option<Reg>)> {
        let (mut cause, mut holder) = match subject {
            Subject::Value(reg) => (self.uniformity.cause(reg)?, Some(reg)),
            Subject::Branch(block) => (self.uniformity.branch_cause(block)?, None),
        };
        while let Cause::Data(reg) = cause
            && self.reg_names[reg].is_none()
        {
            (cause, holder) = (self.uniformity.cause(reg)?, Some(reg));
        }
        Some((cause, holder))
    }

    fn step(&self, subject: Subject, cause: Cause, holder: Option<Reg>) -> Step {
        let name = match subject {
            Subject::Value(reg) => self.value_name(reg),
            Subject::Branch(block) => &self.block_names[block],
        };
        let (kind, reason) = self.describe(cause, holder);
        Step {
            kind,
            subject: name.to_owned(),
            is_branch: matches!(subject, Subject::Branch(_)),
            branch: responsible_branch(cause).map(|block| self.block_names[block].clone()),
            reason,
        }
    }

    fn value_name(&self, reg: Reg) -> &str {
        self.reg_names[reg].as_deref().unwrap_or("a value")
    }

    fn describe(&self, cause: Cause, holder: Option<Reg>) -> (&'static str, String) {
        let block = |block: Block| &self.block_names[block];
        match cause {
            Cause::Data(reg) => ("data", format!("reads {}", self.value_name(reg))),
            Cause::Join { branch } => {
                ("join", format!("is a phi where lanes meet that parted at {}", block(branch)))
            }
            Cause::Temporal { value, header, branch } => {
                let (value, header, branch) =
                    (self.value_name(value), block(header), block(branch));
                let exit =
                    format!("which the branch in {branch} makes lanes leave at different times");
                ("temporal", format!("reads {value} from the cycle at {header}, {exit}"))
            }
            Cause::AssumedCycle { header, branch } => {
                let (header, branch) = (block(header), block(branch));
                let drift = format!("where lanes that parted at {branch} may be out of step");
                ("assumed", format!("is in the irreducible cycle at {header}, {drift}"))
            }
            Cause::Param => ("argument", "is an argument that is not inreg".to_owned()),
            _ => {
                ("source", format!("is {}", holder.and_then(|it| self.source(it)).unwrap_or(COPY)))
            }
        }
    }

    /// What the target calls a source of divergence.
    fn source(&self, reg: Reg) -> Option<&'static str> {
        let inst = self.function.def_inst(reg)?;
        let index = self.function.def_regs(inst).position(|def| def == reg)?;
        match self.target.divergence(self.function, inst, index) {
            Divergence::Source(what) => Some(what),
            _ => None,
        }
    }
}

/// The only source that is not the target's.
const COPY: &str = "a temporal copy";

fn responsible_branch(cause: Cause) -> Option<Block> {
    match cause {
        Cause::Join { branch }
        | Cause::Temporal { branch, .. }
        | Cause::AssumedCycle { branch, .. } => Some(branch),
        _ => None,
    }
}

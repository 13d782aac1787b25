//! What each pass adds and removes, for the `debug` log. A pass logs its reasons itself.

use crate::shared::code::Code;
use crate::shared::machine::op_of;
use std::collections::BTreeMap;
use wavelift_amdgpu::Target;
use wavelift_mir::{Function, Inst, Module};

/// How many blocks there are, and how many instructions of each name.
#[derive(Default)]
pub(crate) struct Census(BTreeMap<String, isize>);

impl Census {
    /// Whether anyone reads this log. Counting takes longer than most passes do.
    pub fn is_wanted() -> bool {
        log::log_enabled!(log::Level::Debug)
    }

    #[cold]
    pub fn of_module(module: &Module) -> Self {
        let mut census = Self::default();
        for function in module.functions.values() {
            census.add(function, function.all_insts().map(|inst| name(function, inst)));
        }
        census
    }

    /// Machine code goes by its mnemonics, which also show encodings and pairs.
    #[cold]
    pub fn of_function(function: &Function, code: Option<&Code>, target: &Target) -> Self {
        let mut census = Self::default();
        let Some(code) = code else {
            census.add(function, function.all_insts().map(|inst| name(function, inst)));
            return census;
        };
        let names = code.all(function).map(|item| match item.origin.expand() {
            Some(origin) if item.is_pseudo => name(function, origin),
            _ => item.inst().text(target).to_string().split(' ').take(1).collect(),
        });
        census.add(function, names);
        census
    }

    fn add(&mut self, function: &Function, names: impl Iterator<Item = String>) {
        *self.0.entry("blocks".into()).or_default() += function.layout.len() as isize;
        names.for_each(|name| *self.0.entry(name).or_default() += 1);
    }

    /// Logs how `after` differs, if it does.
    #[cold]
    pub fn log_changes(self, pass: &str, mut after: Self) {
        self.0.into_iter().for_each(|(name, count)| *after.0.entry(name).or_default() -= count);
        let changed = after.0.iter().filter(|(_, change)| **change != 0);
        let changes: Vec<_> = changed.map(|(name, change)| format!("{change:+} {name}")).collect();
        if !changes.is_empty() {
            log::debug!("{pass}: {}", changes.join(", "));
        }
    }
}

fn name(function: &Function, inst: Inst) -> String {
    match (op_of(function, inst), function.intrinsic(inst)) {
        (Some(op), _) => op.to_string(),
        (None, Some(intrinsic)) => intrinsic.name().into(),
        (None, None) => function.opcode(inst).name().into(),
    }
}

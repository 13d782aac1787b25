//! The analyses that `wavelift opt` prints, under the input's own names.

use crate::error::{Error, Result};
use crate::program::Program;
use wavelift_amdgpu::Target;
use wavelift_analysis::{Analyses, Predicates};
use wavelift_mir::{Block, Function, Reg, Stage};

#[derive(Clone, Copy)]
pub(super) enum Printer {
    /// Gives the lines that describe one function.
    Function(fn(&Function, &Target) -> Vec<String>),
    Attributor,
}

const PRINTERS: &[(&str, Printer)] = &[
    ("print<attributor>", Printer::Attributor),
    ("print<cycles>", Printer::Function(cycles)),
    ("print<uniformity>", Printer::Function(uniformity)),
    ("print<predicates>", Printer::Function(predicates)),
];

impl Printer {
    /// `None` if the name does not ask for an analysis.
    pub fn named(name: &str) -> Result<Option<Self>> {
        match PRINTERS.iter().find(|(known, _)| *known == name) {
            None if name.starts_with("print<") => {
                let known: Vec<&str> = PRINTERS.iter().map(|&(known, _)| known).collect();
                Err(Error::options(format_args!(
                    "there is no `{name}`; the analyses are {}",
                    known.join(", ")
                )))
            }
            found => Ok(found.map(|&(_, printer)| printer)),
        }
    }

    pub fn print(self, program: &Program, out: &mut String) -> Result {
        let Self::Function(describe) = self else { return attributor(program, out) };
        let module = &program.module;
        for (id, function) in
            module.functions.iter().filter(|(_, function)| !function.is_declaration())
        {
            if function.stage > Stage::Legalized {
                let error = wavelift_mir::Error::unsupported(
                    function.loc,
                    "printing an analysis of selected code",
                );
                return Err(program.source.error(error));
            }
            *out += &format!("@{}:\n", module.name_of(id));
            for line in describe(function, &program.options.target) {
                *out += &format!("  {line}\n");
            }
        }
        Ok(())
    }
}

/// Each thing that each function needs from its launch, with the chain of calls that causes it.
fn attributor(program: &Program, out: &mut String) -> Result {
    let module = &program.module;
    let attribution = wavelift_codegen::attribution(module, &program.options)
        .map_err(|error| program.source.error(error))?;
    for (id, _) in module.functions.iter().filter(|(_, function)| !function.is_declaration()) {
        *out += &format!("@{}:\n", module.name_of(id));
        for need in attribution.needs(id).iter() {
            let steps = attribution.explain(module, id, need).into_iter().map(|(_, step)| step);
            *out += &format!("  {}: {}\n", need.name(), steps.collect::<Vec<_>>().join("; "));
        }
    }
    Ok(())
}

fn block_names(function: &Function, blocks: impl IntoIterator<Item = Block>) -> String {
    let name = |block| {
        function.block_name(block).map_or_else(|| block.to_string(), |name| format!("%{name}"))
    };
    blocks.into_iter().map(name).collect::<Vec<_>>().join(" ")
}

fn cycles(function: &Function, _: &Target) -> Vec<String> {
    let cycles = Analyses::default().cycles(function);
    let describe = |cycle| {
        let (depth, entries) = (cycles.depth(cycle), cycles.entries(cycle));
        let others = cycles.blocks(cycle).iter().copied().filter(|block| !entries.contains(block));
        let (entries, others) =
            (block_names(function, entries.iter().copied()), block_names(function, others));
        let indent = "  ".repeat(depth.saturating_sub(1) as usize);
        format!("{indent}depth={depth}: entries({entries}) {others}").trim_end().to_owned()
    };
    cycles.iter().map(describe).collect()
}

fn uniformity(function: &Function, target: &Target) -> Vec<String> {
    let mut analyses = Analyses::default();
    let (cycles, uniformity) = (analyses.cycles(function), analyses.uniformity(function, target));
    let parameters = function.params.iter().flat_map(|param| &param.parts).map(|&(reg, _)| reg);
    let values = parameters.chain(function.all_insts().flat_map(|inst| function.def_regs(inst)));
    let divergent = values.filter(|&reg| uniformity.is_divergent(reg));
    let mut values: Vec<String> =
        divergent.filter_map(|reg: Reg| Some(format!("%{}", function.reg_name(reg)?))).collect();
    // The leaves of an aggregate share its name.
    values.dedup();
    let branches =
        function.layout.iter().copied().filter(|&block| uniformity.has_divergent_branch(block));
    let headers = || cycles.iter().map(|cycle| cycles.header(cycle));
    let lists = [
        ("divergent values", values.join(" ")),
        ("divergent branches", block_names(function, branches)),
        (
            "cycles with a divergent exit",
            block_names(
                function,
                headers().filter(|&header| uniformity.has_divergent_exit(header)),
            ),
        ),
        (
            "cycles assumed divergent",
            block_names(
                function,
                headers().filter(|&header| uniformity.is_assumed_divergent(header)),
            ),
        ),
    ];
    let lines = lists
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(title, names)| format!("{title}: {names}"));
    let lines: Vec<String> = lines.collect();
    if lines.is_empty() { vec!["all values are uniform".to_owned()] } else { lines }
}

fn predicates(function: &Function, _: &Target) -> Vec<String> {
    let mut analyses = Analyses::default();
    let (cfg, dominators) = (analyses.cfg(function), analyses.dominators(function));
    let predicates = Predicates::new(function, &cfg, &dominators);
    predicates.display(function).to_string().lines().map(str::to_owned).collect()
}

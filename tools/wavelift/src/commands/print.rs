//! The analyses that `wavelift opt` prints, under the input's own names.

use crate::error::{Error, Result};
use crate::program::Program;
use crate::reports::{FunctionReport, Unnamed};
use crate::text::printable;
use wavelift_analysis::{Analyses, Predicates};

#[derive(Clone, Copy)]
pub(super) enum Printer {
    /// Gives the lines that describe one function.
    Function(fn(&FunctionReport) -> Vec<String>),
    Attributor,
}

const PRINTERS: &[(&str, Printer)] = &[
    ("print<attributor>", Printer::Attributor),
    ("print<cycles>", Printer::Function(|report| report.cycle_lines())),
    ("print<uniformity>", Printer::Function(|report| report.uniformity_lines())),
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
        for (id, _) in module.functions.iter().filter(|(_, function)| !function.is_declaration()) {
            let report = FunctionReport::new(program, module, id, Unnamed::Number)?;
            *out += &format!("@{}:\n", printable(report.name));
            for line in describe(&report) {
                *out += &format!("  {}\n", printable(&line));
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
        *out += &format!("@{}:\n", printable(module.name_of(id)));
        for need in attribution.needs(id).iter() {
            let steps = attribution.explain(module, id, need).into_iter().map(|(_, step)| step);
            *out += &format!(
                "  {}: {}\n",
                need.name(),
                printable(&steps.collect::<Vec<_>>().join("; "))
            );
        }
    }
    Ok(())
}

fn predicates(report: &FunctionReport) -> Vec<String> {
    let function = report.function;
    let mut analyses = Analyses::default();
    let (cfg, dominators) = (analyses.cfg(function), analyses.dominators(function));
    let predicates = Predicates::new(function, &cfg, &dominators);
    predicates.display(function).to_string().lines().map(str::to_owned).collect()
}

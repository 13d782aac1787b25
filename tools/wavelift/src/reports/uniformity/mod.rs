//! The control-flow analyses of a function, under the source's names.

mod why;

pub(crate) use why::Step;

use crate::error::Result;
use crate::program::Program;
use cranelift_entity::SecondaryMap;
use serde::Serialize;
use std::collections::HashSet;
use std::rc::Rc;
use wavelift_amdgpu::Target;
use wavelift_analysis::{Analyses, Cycles};
use wavelift_mir::{Block, Cfg, Error, FuncId, Function, Module, Reg, Stage, regs_as_printed};

/// What differs between lanes in a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Uniformity {
    /// The functions that it defines.
    pub functions: Vec<FunctionUniformity>,
}

/// What differs between lanes in one function. Values and blocks have their names, with the `%`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FunctionUniformity {
    /// Its symbol.
    pub name: String,
    /// Arguments and results.
    pub divergent_values: Vec<String>,
    /// The blocks from which lanes may go different ways.
    pub divergent_branches: Vec<String>,
    /// The reachable blocks with no successor.
    pub exits: Vec<String>,
    /// Each before its children.
    pub cycles: Vec<Cycle>,
}

/// A loop, reducible or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cycle {
    /// 1 for an outermost one.
    pub depth: u32,
    /// The blocks by which it can be entered.
    pub entries: Vec<String>,
    /// With its entries, and its children's blocks.
    pub blocks: Vec<String>,
    /// The blocks outside it that it leads to.
    pub exits: Vec<String>,
    /// Whether lanes may leave it at different times.
    pub divergent_exit: bool,
    /// Whether it is irreducible, and lanes may be out of step in it.
    pub assumed_divergent: bool,
}

impl Uniformity {
    pub(crate) fn new(functions: Vec<FunctionUniformity>) -> Self {
        Self { functions }
    }
}

/// The analyses of each function that a program defines.
pub(crate) fn analyse<'a>(program: &'a Program) -> Result<Vec<FunctionReport<'a>>> {
    let unnamed = if program.source.is_mir() { Unnamed::Number } else { Unnamed::Hide };
    let defined =
        program.module.functions.iter().filter(|(_, function)| !function.is_declaration());
    defined.map(|(id, _)| FunctionReport::new(program, &program.module, id, unnamed)).collect()
}

/// What to do with registers that have no name in the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unnamed {
    /// They are steps in the translation of named values.
    Hide,
    /// Call them `%mir.N`, after their numbers in the printed MIR.
    Number,
}

pub(crate) struct FunctionReport<'a> {
    pub name: &'a str,
    pub function: &'a Function,
    target: &'a Target,
    pub cfg: Rc<Cfg>,
    pub cycles: Rc<Cycles>,
    pub uniformity: Rc<wavelift_analysis::Uniformity>,
    reg_names: SecondaryMap<Reg, Option<String>>,
    pub block_names: SecondaryMap<Block, String>,
}

impl<'a> FunctionReport<'a> {
    /// `module` is the program's, as it is or as it was.
    pub fn new(
        program: &'a Program,
        module: &'a Module,
        id: FuncId,
        unnamed: Unnamed,
    ) -> Result<Self> {
        let (name, function) = (module.name_of(id), &module.functions[id]);
        let target = program.options.target_of(function);
        if function.stage > Stage::Legalized {
            let error = Error::unsupported(function.loc, "printing an analysis of selected code");
            return Err(program.source.error(error));
        }
        let (mut reg_names, mut block_names) = (SecondaryMap::new(), SecondaryMap::new());
        for (number, reg) in regs_as_printed(function).enumerate() {
            let numbered = || (unnamed == Unnamed::Number).then(|| format!("%mir.{number}"));
            reg_names[reg] = function.reg_name(reg).map(|it| format!("%{it}")).or_else(numbered);
        }
        for (number, &block) in function.layout.iter().enumerate() {
            block_names[block] =
                function.block_name(block).map_or(format!("%bb.{number}"), |it| format!("%{it}"));
        }
        let mut analyses = Analyses::default();
        let (cfg, cycles) = (analyses.cfg(function), analyses.cycles(function));
        let uniformity = analyses.uniformity(function, target);
        Ok(Self { name, function, target, cfg, cycles, uniformity, reg_names, block_names })
    }

    fn params(&self) -> impl Iterator<Item = Reg> + Clone {
        self.function.params.iter().flat_map(|param| &param.parts).map(|&(reg, _)| reg)
    }

    fn results(&self, block: Block) -> impl Iterator<Item = Reg> {
        self.function.insts(block).iter().flat_map(|&inst| self.function.def_regs(inst))
    }

    fn regs(&self) -> impl Iterator<Item = Reg> {
        self.params().chain(self.function.layout.iter().flat_map(|&block| self.results(block)))
    }

    /// The divergent and the uniform values among `regs`. An aggregate is divergent if any part is.
    fn classify(&self, regs: impl Iterator<Item = Reg>) -> [Vec<&str>; 2] {
        let (divergent, uniform): (Vec<Reg>, _) =
            regs.partition(|&it| self.uniformity.cause(it).is_some());
        let mut seen = HashSet::new();
        [divergent, uniform].map(|regs| {
            let names = regs.into_iter().filter_map(|reg| self.reg_names[reg].as_deref());
            names.filter(|&name| seen.insert(name)).collect()
        })
    }

    fn names(&self, blocks: impl IntoIterator<Item = Block>) -> Vec<&str> {
        blocks.into_iter().map(|block| self.block_names[block].as_str()).collect()
    }

    fn blocks_where(&self, test: impl Fn(Block) -> bool) -> Vec<&str> {
        self.names(self.function.layout.iter().copied().filter(|&block| test(block)))
    }

    fn is_exit(&self, block: Block) -> bool {
        self.cfg.is_reachable(block) && self.cfg.successors(block).is_empty()
    }

    pub fn value_names(&self) -> impl Iterator<Item = &str> {
        self.reg_names.values().filter_map(Option::as_deref)
    }

    pub fn summary(&self) -> FunctionUniformity {
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let cycle = |cycle| Cycle {
            depth: self.cycles.depth(cycle),
            entries: owned(self.names(self.cycles.entries(cycle).iter().copied())),
            blocks: owned(self.names(self.cycles.blocks(cycle).iter().copied())),
            exits: owned(self.names(self.cycles.exits(cycle))),
            divergent_exit: self.uniformity.has_divergent_exit(self.cycles.header(cycle)),
            assumed_divergent: self.uniformity.is_assumed_divergent(self.cycles.header(cycle)),
        };
        let [divergent, _] = self.classify(self.regs());
        FunctionUniformity {
            name: self.name.to_owned(),
            divergent_values: owned(divergent),
            divergent_branches: owned(
                self.blocks_where(|it| self.uniformity.has_divergent_branch(it)),
            ),
            exits: owned(self.blocks_where(|block| self.is_exit(block))),
            cycles: self.cycles.iter().map(cycle).collect(),
        }
    }

    pub fn uniformity_lines(&self) -> Vec<String> {
        let mut lines = self.value_lines(self.params());
        if !lines.is_empty() {
            lines.insert(0, "arguments".to_owned());
        }
        for &block in &self.function.layout {
            let is_partial_exit =
                self.is_exit(block) && self.uniformity.is_reached_divergently(block);
            let notes = [
                (self.uniformity.has_divergent_branch(block), "divergent branch"),
                (is_partial_exit, "exit for some lanes"),
                (self.uniformity.has_divergent_exit(block), "heads a cycle with a divergent exit"),
                (self.uniformity.is_assumed_divergent(block), "heads a cycle assumed divergent"),
            ];
            let notes: Vec<&str> = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
            let colon = if notes.is_empty() { "" } else { ": " };
            lines.push(format!("{}{colon}{}", self.block_names[block], notes.join(", ")));
            lines.extend(self.value_lines(self.results(block)));
        }
        lines
    }

    fn value_lines(&self, regs: impl Iterator<Item = Reg>) -> Vec<String> {
        let groups = ["divergent", "uniform"].into_iter().zip(self.classify(regs));
        let groups = groups.filter(|(_, names)| !names.is_empty());
        groups.map(|(label, names)| format!("  {label:9} {}", names.join(" "))).collect()
    }

    /// As LLVM prints them, and then their exits.
    pub fn cycle_lines(&self) -> Vec<String> {
        let line = |cycle| {
            let (depth, entries) = (self.cycles.depth(cycle), self.cycles.entries(cycle));
            let others = self.cycles.blocks(cycle).iter().filter(|block| !entries.contains(block));
            format!(
                "{}depth={depth}: entries({}){} exits({})",
                "  ".repeat(depth as usize - 1),
                self.names(entries.iter().copied()).join(" "),
                others.map(|&block| format!(" {}", self.block_names[block])).collect::<String>(),
                self.names(self.cycles.exits(cycle)).join(" "),
            )
        };
        self.cycles.iter().map(line).collect()
    }
}

//! Which registers each value of the source gets, and why.

use super::build::History;
use super::{Build, FunctionReport, Unnamed};
use crate::error::{Error, Result};
use crate::text::file_name;
use cranelift_entity::EntityRef;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wavelift_amdgpu::isa::register_name;
use wavelift_codegen::{FileUse, Placement, SpillCause};
use wavelift_mir::{FuncId, Function, PhysReg, Reg, SourceLoc, Stage};

/// The register assignment of a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Registers {
    /// The kernels, and the functions that were not inlined everywhere.
    pub functions: Vec<FunctionRegisters>,
}

/// The register assignment of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FunctionRegisters {
    /// Its symbol.
    pub name: String,
    /// In the order of the source, and then those of inlined functions.
    pub values: Vec<Value>,
    /// Where most VGPRs are live.
    pub vgpr_peak: Peak,
    /// Where most SGPRs are live.
    pub sgpr_peak: Peak,
    /// Those of VGPRs first.
    pub spills: Vec<Spill>,
}

/// The kind of register that a value is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bank {
    /// One value for the wave.
    Sgpr,
    /// A value for each lane.
    Vgpr,
    /// A bit for each lane, in SGPRs.
    Mask,
    /// It was folded away.
    None,
}

/// A named value of the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Value {
    /// With its `%`.
    pub name: String,
    /// Where it is. A value with any part in a VGPR counts as being there.
    pub bank: Bank,
    /// Where it is made, one register for each dword. It may be moved later.
    pub registers: Vec<String>,
    /// Why it is in that bank.
    pub reason: String,
    /// Whether it is the same in every lane.
    pub uniform: bool,
    /// `file:line:column` of its definition.
    pub place: String,
    /// The function that defines it, if that was inlined here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inlined_from: Option<String>,
    #[serde(skip)]
    pub(crate) loc: SourceLoc,
    #[serde(skip)]
    pub(crate) dwords: Vec<PhysReg>,
}

/// The point at which most registers of a file are live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Peak {
    /// How many are live, before any is spilled.
    pub registers: usize,
    /// `file:line:column`.
    pub place: String,
    /// The named values that are live there.
    pub live: Vec<String>,
    /// How many of the registers hold values that the compiler made, which have no name.
    pub unnamed: usize,
    /// The registers by what they are held for, most first.
    pub roles: Vec<Share>,
    /// The registers by the line of the front end's source that makes them, most first. It is empty
    /// without debug information.
    pub lines: Vec<Share>,
}

/// Some of the registers that are live at a peak.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// A role such as `accumulators`, or `file:line`.
    pub name: String,
    /// How many they are.
    pub registers: usize,
}

fn shares(names: impl Iterator<Item = String>) -> Vec<Share> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_insert(0) += 1);
    let mut shares =
        Vec::from_iter(counts.into_iter().map(|(name, registers)| Share { name, registers }));
    shares.sort_by_key(|share| Reverse(share.registers));
    shares
}

impl Peak {
    /// Its roles and its chief lines, each with a label.
    pub(crate) fn breakdowns(&self) -> impl Iterator<Item = String> {
        const LISTED: usize = 8;
        let total = |shares: &[Share]| shares.iter().map(|it| it.registers).sum::<usize>();
        let kinds = [("role", "", &self.roles), ("line", "from ", &self.lines)];
        kinds.into_iter().filter(|kind| !kind.2.is_empty()).map(move |(label, link, shares)| {
            let listed = shares.iter().take(LISTED);
            let listed = listed.map(|it| format!("{} {link}{}", it.registers, file_name(&it.name)));
            let rest = total(shares.get(LISTED..).unwrap_or_default());
            let rest = (rest > 0).then(|| format!("{rest} others"));
            let unknown = total(&self.roles).saturating_sub(total(shares));
            let unknown = (unknown > 0).then(|| format!("{unknown} with no {label}"));
            let parts: Vec<_> = listed.chain(rest).chain(unknown).collect();
            format!("by {label}: {}", parts.join(", "))
        })
    }
}

/// A value that does not stay in its registers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spill {
    /// `None` for values that the compiler made.
    pub value: Option<String>,
    /// `Sgpr` values go to lanes of VGPRs, and `Vgpr` values to AGPRs or scratch.
    pub bank: Bank,
    /// How many of its dwords are spilled.
    pub dwords: usize,
    /// Why, with the place responsible.
    pub cause: String,
}

impl Bank {
    pub(crate) fn name(self) -> &'static str {
        ["sgpr", "vgpr", "mask", "none"][self as usize]
    }
}

impl Value {
    /// Its name, with its function if that is another.
    pub(crate) fn label(&self) -> String {
        self.inlined_from
            .as_ref()
            .map_or_else(|| self.name.clone(), |callee| format!("{} of @{callee}", self.name))
    }

    /// Its registers, with neighbours joined as assembly writes them.
    pub(crate) fn ranges(&self) -> String {
        let runs =
            self.dwords.chunk_by(|a, b| a.unit() + 1 == b.unit()).flat_map(|run| run.chunks(128));
        runs.map(|run| register_name(PhysReg::from_unit(run[0].unit(), run.len() as u8)))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// A value before it is compiled: the registers of its leaves, and its place.
struct Named<'m> {
    name: &'m str,
    leaves: Vec<Reg>,
    loc: SourceLoc,
}

impl Registers {
    pub(crate) fn of(build: &Build) -> Result<Self> {
        let history = build
            .history
            .as_ref()
            .filter(|it| it.written.functions.values().all(|it| it.stage <= Stage::Legalized));
        let history = history.ok_or_else(|| {
            Error::input(
                "register assignment can be explained only from LLVM IR, or MIR before selection",
            )
        })?;
        let compiled =
            history.program.module.functions.iter().filter(|(_, it)| !it.is_declaration());
        Ok(Self {
            functions: compiled
                .map(|(id, _)| function_registers(history, id))
                .collect::<Result<_>>()?,
        })
    }
}

/// The named registers of a function from number `first` on, by value.
fn named(function: &Function, first: usize) -> Vec<Named<'_>> {
    let (mut values, mut indices) = (Vec::new(), HashMap::new());
    let params =
        function.params.iter().flat_map(|param| &param.parts).map(|part| (part.0, function.loc));
    let results = function
        .all_insts()
        .flat_map(|inst| function.def_regs(inst).map(move |reg| (reg, function[inst].loc)));
    for (reg, loc) in params.chain(results).filter(|(reg, _)| reg.index() >= first) {
        let Some(name) = function.reg_name(reg) else { continue };
        let index = *indices.entry((name, loc)).or_insert(values.len());
        values.extend((index == values.len()).then(|| Named { name, leaves: Vec::new(), loc }));
        values[index].leaves.push(reg);
    }
    values
}

fn function_registers(history: &History, id: FuncId) -> Result<FunctionRegisters> {
    let History { program, written, inlined, traces, .. } = history;
    let (source, compiled) = (&program.source, &program.module.functions[id]);
    let mut sources = named(&written.functions[id], 0);
    let own = sources.len();
    sources.extend(named(&inlined.functions[id], written.functions[id].reg_count()));
    let asked: Vec<_> = sources.iter().map(|it| (&it.leaves[..], it.loc)).collect();
    let (placements, files) = traces[&compiled.symbol].explain(compiled, &asked);
    let divergence = FunctionReport::new(program, written, id, Unnamed::Hide)?.first_causes();
    let value = |(index, (named, placement)): (usize, (&Named, Placement))| {
        let name = format!("%{}", named.name);
        let bank = match placement.bank {
            wavelift_mir::Bank::Sgpr => Bank::Sgpr,
            wavelift_mir::Bank::Vgpr => Bank::Vgpr,
            wavelift_mir::Bank::Mask => Bank::Mask,
            _ => Bank::None,
        };
        let cause = divergence.get(&*name).filter(|_| index < own);
        Value {
            reason: match cause.filter(|_| bank != Bank::None && !placement.is_uniform) {
                Some(cause) => format!("it is divergent: it {cause}"),
                None => placement.reason,
            },
            uniform: placement.is_uniform && (bank != Bank::None || cause.is_none()),
            registers: placement.registers.iter().copied().map(register_name).collect(),
            dwords: placement.registers,
            place: source.place(named.loc),
            inlined_from: (index >= own)
                .then(|| history.last_defined(|start| start <= named.loc).map(str::to_owned))
                .flatten(),
            loc: named.loc,
            name,
            bank,
        }
    };
    let values: Vec<Value> = sources.iter().zip(placements).enumerate().map(value).collect();
    let peak = |file: &FileUse| {
        let mut live: Vec<usize> = file.live_at_peak.iter().copied().flatten().collect();
        let (registers, unnamed) = (file.live_at_peak.len(), file.live_at_peak.len() - live.len());
        live.sort_unstable();
        live.dedup();
        let line = |loc| Some(program.origin(loc)?.rsplit_once(':')?.0.to_owned());
        Peak {
            roles: shares(file.held_at_peak.iter().map(|it| it.0.plural().to_owned())),
            lines: shares(file.held_at_peak.iter().filter_map(|it| line(it.1))),
            registers,
            unnamed,
            place: source.place(file.peak),
            live: live.into_iter().map(|it| values[it].label()).collect(),
        }
    };
    let (mut spills, mut indices) = (Vec::new(), HashMap::new());
    for (file, bank) in files.iter().zip([Bank::Vgpr, Bank::Sgpr]) {
        for &(owner, cause) in &file.spills {
            let (value, cause) =
                (owner.map(|it| values[it].label()), describe(history, bank, cause));
            let index =
                *indices.entry((value.clone(), bank.name(), cause.clone())).or_insert_with(|| {
                    spills.push(Spill { value, bank, dwords: 0, cause });
                    spills.len() - 1
                });
            spills[index].dwords += 1;
        }
    }
    let [vgpr_peak, sgpr_peak] = files.each_ref().map(peak);
    Ok(FunctionRegisters {
        name: written.name_of(id).to_owned(),
        values,
        vgpr_peak,
        sgpr_peak,
        spills,
    })
}

fn describe(history: &History, bank: Bank, cause: SpillCause) -> String {
    let (source, file) = (&history.program.source, bank.name().to_uppercase());
    match cause {
        SpillCause::Call(loc) => format!(
            "it lives across the call at {}, which keeps too few {file}s",
            source.place(loc)
        ),
        SpillCause::Pressure { loc, needed, available } if needed > available => {
            format!(
                "{needed} {file}s are live at {}, and the budget is {available}",
                source.place(loc)
            )
        }
        _ => "the allocator found no free register in the place that an operand needs".into(),
    }
}

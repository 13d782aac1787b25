//! Bitcode says what its text says.

use super::*;
use std::collections::BTreeMap;
use wavelift_frontend::Bitcode;
use wavelift_mir::{Error, SourceLoc, Workers};

const TEXT: &str = include_str!("records.ll");
const BITCODE: &[u8] = include_bytes!("records.bc");

fn translate(bytes: &[u8]) -> Result<Module, Error> {
    Bitcode::open(bytes)?.translate(&Workers::default())
}

/// Those of the first function, and then those of each of its parameters.
fn attributes(module: &Module) -> Vec<BTreeMap<&str, &str>> {
    let function = module.functions.values().next().unwrap();
    let params = function.params.iter().map(|param| &param.attributes);
    std::iter::once(&function.attributes).chain(params).map(|set| set.iter().collect()).collect()
}

#[test]
fn attributes_that_the_compiler_reads_are_kept() {
    let from_bitcode = translate(include_bytes!("attributes.bc")).unwrap();
    assert_eq!(attributes(&from_bitcode), attributes(&module(include_str!("attributes.ll"))));
}

/// A line for each symbol, block and instruction, with all but its place.
fn facts(module: &Module) -> Vec<String> {
    let placeless = |data| wavelift_mir::SymbolData { loc: SourceLoc::UNKNOWN, ..data };
    let mut facts: Vec<_> =
        module.symbols.values().map(|it| format!("{:?}", placeless(it.clone()))).collect();
    facts.push(format!(
        "{:?} {:?}",
        module.attributes.iter().collect::<BTreeMap<_, _>>(),
        module.debug.files
    ));
    for function in module.functions.values() {
        let subprogram = (module.debug.subprogram(function.loc), function.attributes.get("align"));
        facts.push(format!(
            "{:?} {:?} {subprogram:?}",
            function.convention,
            function.required_workgroup_size()
        ));
        for &block in &function.layout {
            facts.push(format!("{block} {:?}", function.block_name(block)));
            for &inst in function.insts(block) {
                let names: Vec<_> =
                    function.def_regs(inst).map(|reg| function.reg_name(reg)).collect();
                let values: Vec<_> =
                    function.source_regs(inst).map(|reg| function.const_bits(reg)).collect();
                let (data, sources) = (&function[inst], function.sources(inst));
                let more = (function.access(inst), module.debug.line(data.loc));
                facts.push(format!(
                    "{names:?} {:?} {:?} {sources:?} {values:?} {more:?}",
                    function.opcode(inst),
                    data.flags
                ));
            }
        }
    }
    facts
}

#[test]
fn each_kind_of_record_gives_what_its_text_gives() {
    let (ours, expected) = (facts(&translate(BITCODE).unwrap()), facts(&module(TEXT)));
    ours.iter().zip(&expected).for_each(|(ours, expected)| assert_eq!(ours, expected));
    assert_eq!(ours.len(), expected.len());
}

#[test]
fn each_place_leads_to_its_instruction_in_the_disassembly() {
    let disassembly = Bitcode::open(BITCODE).unwrap().disassemble().unwrap();
    let places = |module: &Module| -> Vec<SourceLoc> {
        let of = |function: &Function| {
            function.all_insts().map(|inst| function[inst].loc).collect::<Vec<_>>()
        };
        module.functions.values().flat_map(of).collect()
    };
    // Metadata and attribute groups have other numbers in bitcode, and a count of one is spelled out.
    let line = |rest: &str| {
        let line = rest
            .lines()
            .next()
            .unwrap()
            .replace(", i32 1, align", ", align")
            .replace(" convergent", " #");
        line.split(['!', '#']).next().unwrap().trim_end_matches([' ', '{']).to_owned()
    };
    for (ours, theirs) in
        places(&translate(BITCODE).unwrap()).into_iter().zip(places(&module(TEXT)))
    {
        let ours = line(&disassembly.text[disassembly.offset(ours).unwrap()..]);
        let theirs = line(&TEXT[theirs.offset().unwrap()..]);
        assert_eq!(ours, theirs.trim_end_matches(" noinline align 64"));
    }
}

#[test]
fn damaged_bitcode_is_refused_or_well_formed() {
    let mut accepted = 0;
    for bit in (32..8 * BITCODE.len()).step_by(3) {
        let mut bytes = BITCODE.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let Ok(file) = Bitcode::open(bytes) else { continue };
        let disassembly = file.disassemble();
        let Ok(module) = file.translate(&Workers::default()) else { continue };
        accepted += 1;
        for function in module.functions.values() {
            assert_eq!(wavelift_mir::verify(function, &module.symbols), Ok(()), "bit {bit}");
            let is_shown =
                |inst| disassembly.iter().all(|text| text.offset(function[inst].loc).is_some());
            assert!(function.all_insts().all(is_shown), "bit {bit}");
        }
    }
    assert!((100..8 * BITCODE.len() / 4).contains(&accepted), "{accepted} files are accepted");
}

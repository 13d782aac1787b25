//! What another object sees of ours, against llc's: sections, aliases, results in memory, and LDS.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use object::{Object, ObjectSection, ObjectSymbol};
use wavelift_emulator::{Arg, Launch};

use super::Report;
use super::calls::{hungry_function, llc, ours};
use crate::context::{Context, Result, Run, checkout, ensure};

const GPUS: [&str; 6] = ["gfx900", "gfx942", "gfx1100", "gfx950", "gfx1030", "gfx1201"];

/// Results whose members do not lie as those of a flat struct would, each with two of its bytes.
const RESULTS: [(&str, [&str; 2]); 4] = [
    ("{i8, {i8, i32}, [40 x i32]}", ["0", "1, 0"]),
    ("{[40 x i32], {i32, i8}, i8}", ["1, 1", "2"]),
    ("<{i8, [40 x i32], i16, i8}>", ["0", "3"]),
    ("{[2 x {i16, i8}], i8, <33 x i32>}", ["0, 1, 1", "1"]),
];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let placement = fs::read_to_string(checkout().join("tests/kernels/abi/placement.ll"))?;
    for gpu in cx.selection.gpus_or(&GPUS) {
        report.case(format_args!("symbols on {gpu}"), symbols(cx, gpu, &placement));
        report.case(format_args!("weak aliases on {gpu}"), weak_aliases(cx, gpu, &placement));
        report.case(format_args!("LDS on {gpu}"), lds(cx, gpu));
        for (ty, members) in RESULTS {
            report.case(format_args!("{ty} on {gpu}"), result(cx, gpu, ty, members));
        }
    }
    Ok(())
}

fn link(cx: &Context, objects: [PathBuf; 2]) -> Result<Vec<u8>> {
    let linked = cx.temp("linked.hsaco");
    cx.llvm("ld.lld").arg("-shared").args(objects).arg("-o").arg(&linked).checked()?;
    Ok(fs::read(linked)?)
}

/// One lane of `@k` must store `expected`.
fn stores(object: &[u8], expected: i32) -> Result {
    let mut launch = Launch::new([1; 3], [1; 3], [Arg::buffer(&[0i32])]);
    launch.kernel = Some("k".into());
    let found = wavelift_emulator::run(object, &launch)?.buffer::<i32>(0)[0];
    ensure(found == expected, format_args!("it stores {found}, not {expected}"))
}

/// Each exported symbol has llc's binding, type, visibility and section, and data its place there.
fn symbols(cx: &Context, gpu: &str, source: &str) -> Result {
    let describe = |path: PathBuf| -> Result<BTreeMap<String, String>> {
        let (bytes, mut all) = (fs::read(path)?, BTreeMap::new());
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes)?;
        for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
            let Some(index) = symbol.section_index() else { continue };
            let section = file.section_by_index(index)?;
            let is_data = symbol.kind() == object::SymbolKind::Data;
            let extent = is_data.then(|| (symbol.address(), symbol.size()));
            let home = (section.name()?, section.kind(), section.flags());
            all.insert(symbol.name()?.into(), format!("{:?} {home:?} {extent:?}", symbol.flags()));
        }
        Ok(all)
    };
    let (ours, theirs) = (describe(ours(cx, gpu, source)?)?, describe(llc(cx, gpu, source)?)?);
    match ours.keys().chain(theirs.keys()).find(|&name| ours.get(name) != theirs.get(name)) {
        Some(name) => {
            Err(format!("{name} is {:?}, and llc's is {:?}", ours.get(name), theirs.get(name))
                .into())
        }
        None => Ok(()),
    }
}

fn weak_aliases(cx: &Context, gpu: &str, source: &str) -> Result {
    let strong =
        "@replaceable = addrspace(4) constant i32 7000\ndefine i32 @hook(i32 %x) { ret i32 %x }";
    stores(&link(cx, [ours(cx, gpu, source)?, llc(cx, gpu, strong)?])?, 2 * 657_321)
}

fn result(cx: &Context, gpu: &str, ty: &str, [first, second]: [&str; 2]) -> Result {
    let callee = format!(
        "define {ty} @f() {{
          %a = insertvalue {ty} zeroinitializer, i8 70, {first}
          %b = insertvalue {ty} %a, i8 7, {second}
          ret {ty} %b
        }}"
    );
    let caller = format!(
        "declare {ty} @f()
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
          %v = call {ty} @f()
          %a = extractvalue {ty} %v, {first}
          %b = extractvalue {ty} %v, {second}
          %sum = add i8 %a, %b
          store i8 %sum, ptr addrspace(1) %out
          ret void
        }}\n"
    );
    stores(&link(cx, [ours(cx, gpu, &caller)?, llc(cx, gpu, &callee)?])?, 77)?;
    stores(
        &link(cx, [llc(cx, gpu, &(caller + &hungry_function(gpu)?))?, ours(cx, gpu, &callee)?])?,
        77,
    )
}

/// Two objects have an inline function that uses LDS, and lay that out differently.
/// Each kernel must keep its own copy, and an object that has none must not link.
fn lds(cx: &Context, gpu: &str) -> Result {
    let module = |kernel: &str, more: &str| {
        format!(
            "@mine = internal addrspace(3) global [2 x i32] poison
            @first = internal addrspace(3) global i32 poison, align 8
            @shared = linkonce_odr addrspace(3) global i32 poison
            define weak_odr hidden void @clear() noinline {{
              store volatile i32 0, ptr addrspace(3) @shared
              ret void
            }}
            define internal void @more() noinline {{
              store volatile i32 0, ptr addrspace(3) @first
              ret void
            }}
            define amdgpu_kernel void @{kernel}(ptr addrspace(1) %out) {{
              store volatile i32 77, ptr addrspace(3) @mine
              call void @clear()
              {more}
              %n = load volatile i32, ptr addrspace(3) @mine
              store i32 %n, ptr addrspace(1) %out
              ret void
            }}"
        )
    };
    let other = ours(cx, gpu, &module("other", "call void @more()"))?;
    stores(&link(cx, [other.clone(), ours(cx, gpu, &module("k", ""))?])?, 77)?;
    let caller = "declare hidden void @clear()\ndefine amdgpu_kernel void @k() { call void @clear() ret void }";
    let refusal = link(cx, [other, llc(cx, gpu, caller)?]).err().map(|error| error.to_string());
    ensure(
        refusal.is_some_and(|it| it.contains("undefined hidden symbol: clear")),
        "llc's kernel links",
    )
}

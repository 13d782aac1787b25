//! Literals and the data layout: random global variables get the size, the alignment and the bytes
//! that llc gives them.

use std::fmt::Write;

use fastrand::Rng;
use object::{Object, ObjectSection, ObjectSymbol};

use super::Report;
use crate::context::{Context, Result, Run, ensure};

const VARIABLES: usize = 2000;

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let mut rng = Rng::with_seed(1);
    let constants: Vec<_> = (0..VARIABLES).map(|_| constant(&mut rng, 3)).collect();
    let mut text = String::new();
    for (index, (ty, value)) in constants.iter().enumerate() {
        // The byte in front shows the alignment.
        writeln!(text, "@g{index} = addrspace(1) global {{ i8, {ty} }} {{ i8 1, {ty} {value} }}")?;
    }
    let mut llc = cx.llvm("llc");
    llc.args(["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj"]);
    let bytes = llc.feed(&text)?.bytes()?;
    let theirs = object::File::parse(&*bytes)?;
    let module = wavelift_frontend::parse(&text)?;
    for (symbol, (ty, value)) in module.symbols.values().zip(&constants) {
        let variable = symbol.variable().ok_or("not a variable")?;
        let mut ours = variable.initializer.clone().unwrap_or_default().bytes;
        ours.resize(variable.size as usize, 0);
        let expected = contents(&theirs, &symbol.name)?;
        let outcome =
            ensure(ours == expected, format_args!("{ours:02x?}, and llc has {expected:02x?}"));
        report.case(format!("{ty} {value}"), outcome);
    }
    Ok(())
}

fn contents<'o>(file: &object::File<'o>, name: &str) -> Result<&'o [u8]> {
    let symbol = file.symbol_by_name(name).ok_or("llc left a variable out")?;
    let section = file.section_by_index(symbol.section_index().ok_or("it has no section")?)?;
    Ok(section.data_range(symbol.address(), symbol.size())?.ok_or("it is outside its section")?)
}

/// A type and a value of it.
fn constant(rng: &mut Rng, depth: u32) -> (String, String) {
    let kind = if depth == 0 { 0 } else { rng.u32(0..6) };
    let joined = |parts: Vec<String>| parts.join(", ");
    match kind {
        1 | 2 => {
            let fields: Vec<_> = (0..rng.u32(0..5)).map(|_| constant(rng, depth - 1)).collect();
            let types = joined(fields.iter().map(|(ty, _)| ty.clone()).collect());
            let values = joined(fields.iter().map(|(ty, value)| format!("{ty} {value}")).collect());
            let (open, close) = if kind == 1 { ("{", "}") } else { ("<{", "}>") };
            (format!("{open} {types} {close}"), format!("{open} {values} {close}"))
        }
        3 => {
            let ((ty, value), length) = (constant(rng, depth - 1), rng.usize(1..4));
            (
                format!("[{length} x {ty}]"),
                format!("[{}]", joined(vec![format!("{ty} {value}"); length])),
            )
        }
        4 => {
            let (ty, lanes) = (
                ["i1", "i8", "i16", "i32", "i64", "half", "float", "double"][rng.usize(..8)],
                rng.u32(1..10),
            );
            let elements =
                joined((0..lanes).map(|_| format!("{ty} {}", scalar(rng, ty))).collect());
            (format!("<{lanes} x {ty}>"), format!("<{elements}>"))
        }
        _ => {
            let integer = format!("i{}", rng.u32(1..=128));
            let types = [
                "half",
                "bfloat",
                "float",
                "double",
                "ptr addrspace(1)",
                "ptr addrspace(3)",
                &integer,
                &integer,
            ];
            let ty = types[rng.usize(..types.len())];
            (ty.to_owned(), scalar(rng, ty))
        }
    }
}

fn scalar(rng: &mut Rng, ty: &str) -> String {
    let wide =
        |value: f64| format!("0x{:016X}", if value.is_nan() { f64::NAN } else { value }.to_bits());
    let short = f64::from(rng.i8(..)) / 16.0;
    match (ty, rng.u32(0..3)) {
        ("half" | "bfloat" | "float", 0) => format!("{short:.4}"),
        ("half", 1) => format!("0xH{:04X}", rng.u16(..)),
        ("half", _) => wide(half::f16::from_bits(rng.u16(..)).to_f64()),
        ("bfloat", 1) => format!("0xR{:04X}", rng.u16(..)),
        ("bfloat", _) => wide(half::bf16::from_bits(rng.u16(..)).to_f64()),
        ("float", shift) => wide(f32::from_bits(rng.u32(..) >> (10 * (shift - 1))).into()),
        ("double", 0) => format!("{}.{}e{}", rng.i32(..), rng.u64(..), rng.i32(-330..310)),
        ("double", _) => format!("0x{:016X}", rng.u64(..)),
        _ if ty.starts_with("ptr") => format!("inttoptr (i32 {} to {ty})", rng.i32(0..)),
        (_, 0) => format!("u0x{:X}", rng.u128(..) >> (128 - ty[1..].parse().unwrap_or(1))),
        _ => (rng.i128(..) >> (128 - ty[1..].parse().unwrap_or(1))).to_string(),
    }
}

//! The signatures of the target-independent and amdgcn intrinsics, from LLVM's own tables.

use serde_json::Value;

use crate::context::{Context, Result, Run, installed};

pub(super) struct Intrinsic {
    /// Without `llvm.` and without types.
    pub(super) name: String,
    pub(super) results: Vec<Slot>,
    pub(super) parameters: Vec<Slot>,
    /// The parameters that must be constants.
    pub(super) immediates: Vec<usize>,
}

/// The type of a result or a parameter. A number is that of an overloaded type, counted from 0.
pub(super) enum Slot {
    /// As IR spells it.
    Fixed(String),
    Overloaded(Class),
    Same(usize),
    ElementOf(usize),
    /// A bit for each element.
    MaskOf(usize),
    /// A vector with so many times fewer elements.
    PartOf(usize, usize),
}

#[derive(Clone, Copy)]
pub(super) enum Class {
    Any,
    Integer,
    Float,
    Vector,
    Pointer,
    Pointers,
}

pub(super) fn all(cx: &Context) -> Result<Vec<Intrinsic>> {
    let include = installed("llvm-tables")?;
    let table = std::fs::read_to_string(include.join("llvm/IR/Intrinsics.td"))?;
    let is_foreign =
        |line: &str| line.starts_with("include \"llvm/IR/") && !line.contains("AMDGPU");
    let table: Vec<&str> = table.lines().filter(|line| !is_foreign(line)).collect();
    let mut tblgen = cx.llvm("llvm-tblgen");
    let json = tblgen.arg("--dump-json").arg("-I").arg(include).feed(table.join("\n"))?.bytes()?;
    let records: Value = serde_json::from_slice(&json)?;
    list(&records["!instanceof"]["Intrinsic"])
        .map(|name| &records[text(name)])
        .filter(|record| ["", "amdgcn"].contains(&text(&record["TargetPrefix"])))
        .map(|record| intrinsic(&records, record))
        .collect()
}

fn intrinsic(records: &Value, record: &Value) -> Result<Intrinsic> {
    let name = match text(&record["LLVMName"]).strip_prefix("llvm.") {
        Some(name) => name.to_owned(),
        None => text(&record["!name"]).trim_start_matches("int_").replace('_', "."),
    };
    let referred = |field: &str| list(&record[field]).map(|it| &records[text(&it["def"])]);
    let slots = |field| referred(field).map(slot).collect::<Result<Vec<_>>>();
    let immediates = referred("IntrProperties").filter(|it| class_name(it) == "ImmArg");
    Ok(Intrinsic {
        name,
        results: slots("RetTypes")?,
        parameters: slots("ParamTypes")?,
        immediates: immediates.map(|it| number(&it["ArgNo"]) - 1).collect(),
    })
}

fn slot(record: &Value) -> Result<Slot> {
    let (other, code) = (number(&record["Number"]), &record["Sig"]);
    Ok(match (class_name(record), text(&record["VT"]["def"])) {
        ("LLVMMatchType", _) => Slot::Same(other),
        ("LLVMVectorElementType", _) => Slot::ElementOf(other),
        ("LLVMScalarOrSameVectorWidth", _) => Slot::MaskOf(other),
        ("LLVMOneNthElementsVectorType", _) => Slot::PartOf(other, number(&code[2])),
        ("LLVMVectorOfAnyPointersToElt", _) => Slot::Overloaded(Class::Pointers),
        (_, "Any") => Slot::Overloaded(Class::Any),
        (_, "iAny") => Slot::Overloaded(Class::Integer),
        (_, "fAny") => Slot::Overloaded(Class::Float),
        (_, "vAny") => Slot::Overloaded(Class::Vector),
        (_, "pAny") => Slot::Overloaded(Class::Pointer),
        (_, "iPTR") => Slot::Fixed(spelled(&format!("p{}", number(&code[1])))),
        (_, "isVoid") => Slot::Fixed("...".into()),
        (_, "MetadataVT") => Slot::Fixed("metadata".into()),
        (class, "OtherVT") => {
            return Err(format!("the types of class {class} are not known").into());
        }
        (_, name) => Slot::Fixed(spelled(name)),
    })
}

/// The IR for a type as the name of an intrinsic has it, such as `v4f32` or `p1`.
pub(super) fn spelled(suffix: &str) -> String {
    match (vector(suffix), suffix) {
        (Some((count, element)), _) => format!("<{count} x {}>", spelled(element)),
        (_, "f16") => "half".into(),
        (_, "bf16") => "bfloat".into(),
        (_, "f32") => "float".into(),
        (_, "f64") => "double".into(),
        _ => suffix.strip_prefix('p').map_or(suffix.into(), |it| format!("ptr addrspace({it})")),
    }
}

/// The count and the element of a type such as `v4f32`.
pub(super) fn vector(suffix: &str) -> Option<(usize, &str)> {
    let rest = suffix.strip_prefix('v')?;
    let (count, element) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
    Some((count.parse().ok()?, element))
}

fn class_name(record: &Value) -> &str {
    list(&record["!superclasses"]).last().map_or("", text)
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or(0) as usize
}

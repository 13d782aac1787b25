//! The overloaded types and the constant operands that each intrinsic is tried with.

use super::signature::{Class, Intrinsic, Slot};
use crate::context::matches_any;

/// Patterns of names, and each choice of types for them. The first row that matches decides.
#[rustfmt::skip]
const TYPES: &[(&str, &[&str])] = &[
    ("amdgcn.addrspacecast.nonnull", &["p0 p3", "p5 p0"]),
    ("amdgcn.ballot amdgcn.inverse.ballot amdgcn.s.quadmask amdgcn.s.wqm amdgcn.s.sendmsg.rtn amdgcn.*bfe amdgcn.mul.*24",
        &["i32 i32", "i64 i64"]),
    ("amdgcn.icmp", &["i64 i32", "i64 i64", "i64 i16", "i32 i32"]),
    ("amdgcn.fcmp", &["i64 f32", "i64 f64", "i64 f16", "i32 f32"]),
    ("amdgcn.ds.append amdgcn.ds.consume", &["p3"]),
    ("amdgcn.flat.atomic.*", &["f32 p0 f32"]),
    ("amdgcn.cooperative.*", &["p0"]),
    ("amdgcn.frexp.exp", &["i32 f32", "i32 f64", "i16 f16"]),
    ("amdgcn.make.buffer.rsrc", &["p8 p1", "p7 p1", "p8 p0"]),
    ("amdgcn.image.bvh.intersect.ray", &["i32 v3f32"]),
    ("amdgcn.image.atomic.pk.add.bf16.*", &["v2bf16 i32 v8i32"]),
    ("amdgcn.image.atomic.pk.add.f16.*", &["v2f16 i32 v8i32"]),
    ("amdgcn.image.atomic.f* amdgcn.image.atomic.*.flt.*", &["f32 i32 v8i32"]),
    ("amdgcn.image.atomic.*", &["i32 i32 v8i32"]),
    ("amdgcn.image.sample*.nortn amdgcn.image.sample*.nortn.*", &["f32 f32 v8i32 v4i32"]),
    ("amdgcn.image.sample.* amdgcn.image.gather4* amdgcn.image.getlod.*", &["v4f32 f32 f32 v8i32 v4i32"]),
    ("amdgcn.image.*", &["v4f32 i32 v8i32"]),
    ("amdgcn.*.format amdgcn.*.tbuffer.*", &["f32", "v4f32", "v4f16"]),
    ("amdgcn.*.buffer.atomic.fadd", &["f32", "f64", "v2f16", "v2bf16"]),
    ("amdgcn.*.buffer.atomic.fm*", &["f32", "f64"]),
    ("amdgcn.*.buffer.atomic.*", &["i32", "i64"]),
    ("amdgcn.*.buffer.load amdgcn.*.buffer.store", &["i32", "i16", "v4f32"]),
    ("amdgcn.wave.reduce.f*", &["f32", "f64"]),
    ("amdgcn.wave.reduce.*", &["i32", "i64"]),
    ("amdgcn.exp amdgcn.exp.row", &["f32"]),
    ("amdgcn.exp.compr", &["v2f16"]),
    ("amdgcn.mfma.scale.*", &["v8i32 v8i32"]),
    ("amdgcn.wmma.*f8f6f4", &["v8f32 v16i32 v16i32"]),
    ("amdgcn.wmma.bf16.16x16x16.*", &["v16i16 v16i16"]),
    ("amdgcn.wmma.f16.16x16x16.*", &["v16f16 v16f16"]),
    ("amdgcn.wmma.f32.16x16x16.bf16", &["v8f32 v16i16"]),
    ("amdgcn.wmma.f32.16x16x16.f16", &["v8f32 v16f16"]),
    ("amdgcn.wmma.i32.16x16x16.iu8", &["v8i32 v4i32"]),
    ("amdgcn.wmma.i32.*", &["v8i32 v2i32"]),
    ("*_register get.fpenv set.fpenv", &["i64"]),
    ("get.fpmode set.fpmode", &["i32"]),
    ("ptrmask", &["p1 i64", "p3 i32"]),
    ("get.dynamic.area.offset", &["i32"]),
    ("vp.fpext", &["v4f64 v4f32"]),
    ("vp.fptrunc", &["v4f16 v4f32"]),
    ("vp.l*rint", &["v4i32 v4f32"]),
    ("stacksave stackrestore stackaddress sponentry frameaddress addressofreturnaddress lifetime.* va_*", &["p5"]),
    ("*.fpext", &["f64 f32", "f32 f16"]),
    ("*.fptrunc fptrunc.round", &["f16 f32", "f32 f64", "f16 f64"]),
    ("*ldexp powi frexp", &["f32 i32", "f64 i32", "f16 i32"]),
    ("*lrint *lround", &["i32 f32", "i64 f32", "i64 f64", "i32 f16"]),
    ("vector.extract", &["v2i32 v4i32"]),
    ("vector.insert", &["v4i32 v2i32"]),
    ("vector.partial.reduce.add", &["v2i32 v4i32"]),
    ("vector.partial.reduce.fadd", &["v2f32 v4f32"]),
    ("vector.*interleave3 vector.*interleave6", &["v12i32"]),
    ("vector.*interleave5", &["v10i32"]),
    ("vector.*interleave7", &["v14i32"]),
    ("vector.*interleave*", &["v16i32"]),
    ("get.active.lane.mask loop.dependence.*", &["v4i1 i32"]),
    ("*.cttz.elts", &["i32 v4i1"]),
    ("experimental.vector.histogram.*", &["v4p1 i32"]),
    ("vp.fptosi vp.fptoui", &["v4i32 v4f32"]),
    ("vp.sitofp vp.uitofp", &["v4f32 v4i32"]),
    ("vp.sext vp.zext", &["v4i64 v4i32"]),
    ("vp.trunc", &["v4i16 v4i32"]),
    ("vp.inttoptr", &["v4p1 v4i64"]),
    ("vp.ptrtoint", &["v4i64 v4p1"]),
    ("vp.fsh*", &["v4i32"]),
    ("vp.f* vp.ceil vp.copysign vp.m*num vp.m*imum vp.rint vp.nearbyint vp.round* vp.sqrt vp.is.fpclass *.reduce.f*",
        &["v4f32"]),
];

/// Patterns of names, a parameter's number, and its operand. The first row that matches decides.
#[rustfmt::skip]
const OPERANDS: &[(&str, usize, &str)] = &[
    ("amdgcn.icmp", 2, "32"),
    ("amdgcn.fcmp", 2, "1"),
    ("amdgcn.image.gather4*", 0, "1"),
    ("amdgcn.image.store.*", 1, "15"),
    ("amdgcn.image.sample.* amdgcn.image.*load.* amdgcn.image.get*", 0, "15"),
    ("amdgcn.*load.lds amdgcn.load.to.lds", 2, "4"),
    ("amdgcn.s.getreg amdgcn.s.setreg", 0, "63491"),
    ("amdgcn.s.sendmsg amdgcn.s.sendmsghalt", 0, "1"),
    ("amdgcn.s.sendmsg.rtn", 0, "128"),
    ("amdgcn.cooperative.atomic.load.*", 2, r#"!{!"agent"}"#),
    ("amdgcn.cooperative.atomic.store.*", 3, r#"!{!"agent"}"#),
    ("amdgcn.reloc.constant", 0, r#"!{!"symbol"}"#),
    ("allow.runtime.check reloc.none", 0, r#"!"check""#),
    ("*_register", 0, r#"!{!"exec"}"#),
    ("*.constrained.fcmp* vp.fcmp", 2, r#"!"olt""#),
    ("vp.icmp", 2, r#"!"slt""#),
    ("fptrunc.round", 1, r#"!"round.upward""#),
    ("mem*.element.unordered.atomic", 0, "align 4 %out"),
    ("memcpy.element.* memmove.element.*", 1, "align 4 %out"),
    ("mem*.element.unordered.atomic", 3, "4"),
    ("experimental.get.vector.length", 1, "4"),
    ("threadlocal.address", 0, "@local"),
    ("*is.fpclass", 1, "3"),
    ("matrix.transpose", 1, "2"),
    ("matrix.transpose matrix.multiply", 2, "2"),
    ("matrix.multiply matrix.column.major.load", 3, "2"),
    ("matrix.multiply matrix.column.major.*", 4, "2"),
    ("matrix.column.major.store", 5, "2"),
];

/// Each choice of the overloaded types. Without a row they are 32, 64 and 16 bits wide.
pub(super) fn types(intrinsic: &Intrinsic) -> Vec<Vec<&'static str>> {
    let slots = intrinsic.results.iter().chain(&intrinsic.parameters);
    let classes: Vec<Class> = slots
        .filter_map(|slot| if let Slot::Overloaded(class) = slot { Some(*class) } else { None })
        .collect();
    let mut choices: Vec<Vec<&str>> = match TYPES
        .iter()
        .find(|(patterns, _)| matches_any(patterns, &intrinsic.name))
    {
        Some((_, choices)) => choices.iter().map(|it| fit(it, classes.len())).collect(),
        None => (0..3).map(|width| classes.iter().map(|it| usual(*it)[width]).collect()).collect(),
    };
    choices.dedup();
    choices
}

/// So many of the types of a choice: the last ones are left out, or the last is repeated. A sample
/// without a bias or a gradient leaves out the `f32` for that.
fn fit(choice: &'static str, count: usize) -> Vec<&'static str> {
    let mut types: Vec<&str> = choice.split(' ').collect();
    if types.len() > count && types.ends_with(&["f32", "f32", "v8i32", "v4i32"]) {
        types.remove(types.len() - 3);
    }
    types.resize(count, types[types.len() - 1]);
    types
}

fn usual(class: Class) -> [&'static str; 3] {
    match class {
        Class::Any | Class::Integer => ["i32", "i64", "i16"],
        Class::Float => ["f32", "f64", "f16"],
        Class::Vector => ["v4i32"; 3],
        Class::Pointer => ["p1"; 3],
        Class::Pointers => ["v4p1"; 3],
    }
}

/// The operand for a parameter, unless any value will do.
pub(super) fn operand(name: &str, index: usize, parameters: &[String]) -> Option<&'static str> {
    let row = OPERANDS.iter().find(|row| row.1 == index && matches_any(row.0, name));
    let is_mode = name.contains(".constrained.") && parameters[index] == "metadata";
    let is_last = index + 1 == parameters.len();
    let mode = if is_last { r#"!"fpexcept.strict""# } else { r#"!"round.dynamic""# };
    row.map(|row| row.2).or(is_mode.then_some(mode))
}

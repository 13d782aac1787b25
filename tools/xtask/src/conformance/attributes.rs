//! The attributes that our attributor gives each function, against those that `opt`'s gives.
//!
//! No code is generated, so this reaches callable functions and the files that llc cannot compile.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use wavelift_amdgpu::Target;
use wavelift_analysis::{Need, Needs};
use wavelift_codegen::{Options, run_passes};
use wavelift_mir::Function;

use super::Report;
use crate::context::{Context, Result, Run, stem};
use crate::corpus::GPU;

const APERTURE: &str = "LLVM keeps a pointer for LDS addresses that only older GPUs need";
const SANITIZED: &str = "LLVM expects a sanitizer to make flat pointers to the stack later";
const REFUSED: &str = "the function has an intrinsic or a call that code generation refuses";

/// The files in which the attributes differ, each with the reason. No function needs more.
const DIFFERENT: &[(&str, &str)] = &[
    ("addrspacecast-constantexpr", APERTURE),
    ("annotate-kernel-features", REFUSED),
    (
        "annotate-kernel-features-hsa-call",
        "apertures and sanitizers as elsewhere, and calling null is undefined",
    ),
    (
        "attr-amdgpu-max-num-workgroups-propagate",
        "we keep the bounded dimensions when x is unbounded",
    ),
    (
        "callee-special-input-sgprs-fixed-abi",
        "a kernel with zero implicit bytes has no pointer to them",
    ),
    ("attributor-flatscratchinit", "a non-null cast from LDS cannot reach scratch"),
    ("hsa-metadata-dynlds-func-hidden-args-v5", APERTURE),
    ("hsa-metadata-hostcall-present-asan", SANITIZED),
    ("llvm.amdgcn.workitem.id", "the required workgroup size makes an id zero"),
    ("pal-simple-indirect-call", REFUSED),
    ("propagate-flat-work-group-size", "a function called with the wrong type gets no limits"),
    ("propagate-waves-per-eu", "likewise, and a maximum beyond the GPU's is passed on as it is"),
    ("remove-no-kernel-id-attribute", APERTURE),
    (
        "uniform-work-group-propagate-attribute",
        "a weak_odr function can only be replaced by its equal",
    ),
];

pub(super) fn check(cx: &Context, files: &[PathBuf], report: &mut Report) {
    let outcomes: Vec<_> = files.par_iter().map(|path| differences(cx, path)).collect();
    let (mut same, mut different) = (0, 0);
    for (path, outcome) in files.iter().zip(outcomes) {
        let (name, Some(outcome)) = (stem(path), outcome.transpose()) else { continue };
        let listed = DIFFERENT.iter().any(|row| row.0 == name);
        *if listed { &mut different } else { &mut same } += 1;
        let verdict = outcome.and_then(|lines| match (lines.is_empty(), listed) {
            (true, true) => Err("it is listed as different, and is the same".into()),
            (false, false) => Err(lines.join("\n").into()),
            _ => Ok(()),
        });
        report.case(format!("the attributes of {name}"), verdict);
    }
    let unread = files.len() - same - different;
    report.figure(format!("attributes: {same} files as opt's, {different} differ for a listed reason, {unread} are not AMDGPU code or are refused"));
}

/// Fails if a function needs more than LLVM says, and returns a line for each other difference.
/// `None` if `opt` rejects the file, or it has a global that we refuse by name.
fn differences(cx: &Context, input: &Path) -> Result<Option<Vec<String>>> {
    let mut ours = match wavelift_frontend::parse(&fs::read_to_string(input)?) {
        Err(error) if error.message.ends_with("is not supported") => return Ok(None),
        parsed => parsed?,
    };
    let mut opt = cx.llvm("opt");
    opt.args(["-S", "-mtriple=amdgcn-amd-amdhsa", "-mcpu", GPU, "-passes=amdgpu-attributor"]);
    let Ok(attributed) = opt.feed(super::attributor::for_llvm(input)?)?.text() else {
        return Ok(None);
    };
    let theirs = wavelift_frontend::parse(&attributed)?;
    let mut options = Options::new(Target::parse(GPU, "")?);
    if let Some([version]) = ours.attributes.numbers("amdhsa_code_object_version") {
        options.code_object_version = (version / 100).try_into()?;
    }
    run_passes(&mut ours, &options, &["attributor"], None)?;

    let mut differences = Vec::new();
    for (id, function) in ours.functions.iter().filter(|(_, function)| !function.is_declaration()) {
        let name = ours.name_of(id);
        let Some(peer) = theirs.find_function(name).map(|id| &theirs.functions[id]) else {
            continue;
        };
        let beyond =
            |a, b| needs(a).into_iter().filter(|need| !needs(b).contains(need)).collect::<Vec<_>>();
        let (more, less) = (beyond(function, peer), beyond(peer, function));
        if !more.is_empty() {
            return Err(format!("@{name} needs more than LLVM says: {more:?}").into());
        }
        // LLVM gives up on a function marked `optnone`.
        if !less.is_empty() && !function.attributes.has("optnone") {
            differences.push(format!("@{name} does without {less:?}"));
        }
        if !function.is_kernel() && limits(function) != limits(peer) {
            differences.push(format!("@{name} has {:?}, not {:?}", limits(function), limits(peer)));
        }
    }
    Ok(Some(differences))
}

/// Leaves out the x ids of a kernel, which LLVM's attributes deny and llc sets up regardless.
fn needs(function: &Function) -> Vec<Need> {
    let always =
        |need| function.is_kernel() && matches!(need, Need::WorkitemIdX | Need::WorkgroupIdX);
    Needs::allowed_by(&function.attributes).iter().filter(|&need| !always(need)).collect()
}

fn limits(function: &Function) -> [&str; 4] {
    let defaults = [
        ("amdgpu-flat-work-group-size", "1,1024"),
        ("amdgpu-waves-per-eu", ""),
        ("amdgpu-max-num-workgroups", ""),
        ("uniform-work-group-size", "false"),
    ];
    defaults.map(|(name, default)| function.attributes.get(name).unwrap_or(default))
}

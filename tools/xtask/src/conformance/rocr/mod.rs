//! ROCm's real runtime loads our code objects. It finds the kernels and variables that they declare,
//! and makes the image that the emulator runs. `driver.c` stands in for the GPU.
//!
//! Without `--whole`, a slice of the corpus is loaded.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSymbol, SymbolKind};
use wavelift::{Compiler, Emit};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::object::CodeObject;

use super::Report;
use crate::context::{Context, Result, Run, checkout, ensure, installed};
use crate::corpus::{self, Kernel};

/// The slice has one kernel in so many.
const SLICE: usize = 2;

/// What the corpus has little of: variables of each kind, addresses in data, and a dynamic stack.
const RELOCATED: &str = "
@zeros = addrspace(1) global [5000 x i32] zeroinitializer
@table = protected addrspace(4) constant [3 x i16] [i16 1, i16 2, i16 3]
@own = internal addrspace(1) global i64 7
@addresses = addrspace(1) global { ptr addrspace(1), ptr addrspace(1), ptr } {
  ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @zeros, i64 12), ptr addrspace(1) @own, ptr @callee }
define void @callee() {
  store i32 1, ptr addrspace(1) @zeros
  ret void
}
define amdgpu_kernel void @k(ptr %function) {
  call void %function()
  ret void
}";

/// The GPUs that are newer than this runtime. It knows no generic target either.
const UNKNOWN: [&str; 2] = ["gfx950", "gfx1153"];

/// The GPU that each generic target's object is loaded on.
const MEMBERS: [(&str, &str); 5] = [
    ("gfx9-generic", "gfx906"),
    ("gfx9-4-generic", "gfx942"),
    ("gfx10-3-generic", "gfx1031"),
    ("gfx11-generic", "gfx1151"),
    ("gfx12-generic", "gfx1201"),
];

const LEAST: &str =
    "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @k() { ret void }";

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let loader = &build_loader(cx)?;
    let step = if cx.selection.wants_all_inputs() { 1 } else { SLICE };
    let kernels = corpus::kernels(cx)?.into_iter().filter(|it| !UNKNOWN.contains(&it.gpu.as_str()));
    let kernels: Vec<Kernel> = kernels.step_by(step).collect();
    cx.wavelift()?;
    let of_corpus = |it: &Kernel| load(cx, loader, &it.gpu, &it.compile(cx, &[], "kernel.hsaco")?);
    report.each(&kernels, Kernel::to_string, of_corpus);

    let arguments = fs::read_to_string(checkout().join("tests/kernels/abi/arguments.ll"))?;
    let compile = |source: &str, gpu, version| {
        Compiler::new().gpu(gpu).code_object_version(version).threads(1).compile(
            "k.ll",
            source,
            Emit::Hsaco,
        )
    };
    let gpus = cx.selection.gpus_or(&Target::known_gpus().collect::<Vec<_>>());
    let member = |gpu| MEMBERS.iter().find(|it| it.0 == gpu).map(|it| it.1);
    let first_version = |gpu: &str| if gpu.ends_with("generic") { 6 } else { 4 };
    let builds: Vec<_> =
        gpus.iter().flat_map(|&gpu| (first_version(gpu)..=6).map(move |it| (gpu, it))).collect();
    report.each(
        &builds,
        |(gpu, version)| format!("version {version} for {gpu}"),
        |&(gpu, version)| {
            [RELOCATED, &arguments].iter().try_for_each(|it| {
                let loaded =
                    load(cx, loader, member(gpu).unwrap_or(gpu), &compile(it, gpu, version)?);
                if loaded.is_ok() || !UNKNOWN.contains(&gpu) && member(gpu).is_none() {
                    return loaded;
                }
                let flags = [format!("--mcpu={gpu}"), "-filetype=obj".into()];
                let (object, linked) = (cx.temp("llc.o"), cx.temp("llc.hsaco"));
                fs::write(&object, cx.llc_output(LEAST.as_bytes(), &flags)?)?;
                cx.llvm("ld.lld").arg("-shared").arg(object).arg("-o").arg(&linked).checked()?;
                let theirs = load(cx, loader, member(gpu).unwrap_or(gpu), &fs::read(linked)?);
                ensure(theirs.is_err(), "the runtime takes llc's object, and not ours")
            })
        },
    );

    let refusal = load(cx, loader, "gfx942", &compile(RELOCATED, "gfx900", 6)?);
    let is_refused =
        refusal.is_err_and(|error| error.to_string().contains("INCOMPATIBLE_ARGUMENTS"));
    report.case("an object for another GPU", ensure(is_refused, "the runtime does not refuse it"));
    Ok(())
}

fn build_loader(cx: &Context) -> Result<PathBuf> {
    let (folder, library) = (cx.temp("rocr"), installed("rocr/lib")?);
    fs::create_dir(&folder)?;
    fs::write(folder.join("driver.c"), include_str!("driver.c"))?;
    fs::write(folder.join("load.c"), include_str!("load.c"))?;
    // The kernel's headers want libdrm's under this name.
    std::os::unix::fs::symlink(installed("rocr/include/libdrm")?, folder.join("drm"))?;
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", "-rdynamic", "driver.c", "load.c", "-o", "load", "-I.", "-I"]);
    cc.arg(installed("rocr/include")?).arg(library.join("libhsa-runtime64.so"));
    cc.arg(format!("-Wl,--allow-shlib-undefined,-rpath,{}", library.display()));
    cc.current_dir(&folder).checked()?;
    Ok(folder.join("load"))
}

fn load(cx: &Context, loader: &Path, gpu: &str, bytes: &[u8]) -> Result {
    let file = cx.temp("k.hsaco");
    fs::write(&file, bytes)?;
    let printed = Command::new(loader).arg(cx.temp("topology")).arg(gpu).arg(&file).text()?;
    let mut lines = printed.lines();
    let object = CodeObject::load(bytes, lines.next().unwrap_or("").parse()?)?;
    let (found, declared): (BTreeSet<String>, _) =
        (lines.map(String::from).collect(), symbols(&object, bytes)?);
    ensure(found == declared, format_args!("the runtime reads {found:?}, not {declared:?}"))?;
    let image = fs::read(file.with_extension("hsaco.image"))?;
    for segment in &object.segments {
        let at = |address: u64| (address - object.base) as usize;
        let mut offsets = at(segment.addresses.start)..at(segment.addresses.end);
        if let Some(offset) = offsets.find(|&at| image.get(at) != object.image.get(at)) {
            return Err(
                format!("the runtime's image differs from the emulator's at {offset:#x}").into()
            );
        }
    }
    Ok(())
}

/// What `load.c` should print. The runtime reads a kernel's descriptor, and this its metadata.
fn symbols(object: &CodeObject, bytes: &[u8]) -> Result<BTreeSet<String>> {
    let mut lines = BTreeSet::new();
    for it in object.kernels.iter().map(|kernel| &kernel.metadata) {
        let sizes =
            [it.kernarg_segment_size, it.group_segment_fixed_size, it.private_segment_fixed_size];
        let [kernarg, lds, scratch] = sizes;
        lines.insert(format!(
            "kernel {}.kd {kernarg} {lds} {scratch} {}",
            it.name,
            u8::from(it.uses_dynamic_stack == Some(true))
        ));
    }
    for symbol in object::File::parse(bytes)?.dynamic_symbols() {
        if symbol.kind() == SymbolKind::Data && !symbol.name()?.ends_with(".kd") {
            lines.insert(format!("variable {} {}", symbol.name()?, symbol.size()));
        }
    }
    Ok(lines)
}

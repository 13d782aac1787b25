//! The matrix products, small floats and transposing loads of gfx950 and RDNA 4, against arithmetic
//! on the host.
//!
//! If `WAVELIFT_TEST_LLC` names an llc, that compiles the kernels in Wavelift's place. This checks
//! that the emulator gives each operand the meaning that LLVM does.

mod conversions;
mod formats;
mod mfma;
mod products;
mod registers;
mod transposes;
mod wmma;

use std::ffi::OsString;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use registers::Registers;
use wavelift::Stress;
use wavelift_emulator::{Arg, Error, Launch, Outcome};
use wavelift_tests::{Build, Machine, emulate, level_name};

/// A machine, and the size of its waves.
type Waves = (Machine, usize);

const GFX950: Waves = (Machine::GFX950, 64);
const RDNA4: [Waves; 2] = [(Machine::GFX1201, 32), (Machine::GFX1201_WAVE64, 64)];

/// One value, or a vector of them.
fn vector(count: usize, element: &str) -> String {
    if count == 1 { element.into() } else { format!("<{count} x {element}>") }
}

/// A kernel in which each work-item loads `%a`, `%b` and so on, and stores the `%r` of `body`.
/// `%a.at` is the address that `%a` came from.
fn kernel(lanes: usize, inputs: &[(&str, &Registers)], result: &str, body: &str) -> String {
    let (mut parameters, mut loads, slot) = (String::new(), String::new(), Registers::BYTES);
    for (name, (ty, _)) in ('a'..).zip(inputs) {
        write!(parameters, ", ptr addrspace(1) %{name}.all").unwrap();
        writeln!(
            loads,
            "%{name}.at = getelementptr [{slot} x i8], ptr addrspace(1) %{name}.all, i32 %id
             %{name} = load {ty}, ptr addrspace(1) %{name}.at, align 16"
        )
        .unwrap();
    }
    format!(
        "@shared = internal addrspace(3) global [2048 x i8] poison, align 16
         define amdgpu_kernel void @k(ptr addrspace(1) %out{parameters}) {{
           %group = call i32 @llvm.amdgcn.workgroup.id.x()
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %first = mul i32 %group, {lanes}
           %id = add i32 %first, %lane
           {loads}
           {body}
           %to = getelementptr [{slot} x i8], ptr addrspace(1) %out, i32 %id
           store {result} %r, ptr addrspace(1) %to, align 16
           ret void
         }}"
    )
}

fn llc() -> Option<OsString> {
    std::env::var_os("WAVELIFT_TEST_LLC")
}

fn compile(build: &Build, source: &str) -> Vec<u8> {
    let Some(llc) = llc() else {
        return build.compile(source).unwrap_or_else(|why| panic!("{build}: {why}\n{source}"));
    };
    let Build { machine, optimize, .. } = *build;
    let mut child = Command::new(llc)
        .args(["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", level_name(optimize)])
        .args([format!("-mcpu={}", machine.gpu), format!("-mattr={}", machine.features)])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("llc starts");
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "llc refuses this for {machine}:\n{source}");
    output.stdout
}

#[expect(clippy::disallowed_methods, reason = "llc's code may break the rules that LLVM breaks")]
fn start(object: &[u8], launch: &Launch) -> Result<Outcome, Error> {
    if llc().is_some() { wavelift_emulator::run(object, launch) } else { emulate(object, launch) }
}

/// One wave in each workgroup, and a work-item for each lane of the inputs.
fn launch(lanes: usize, inputs: &[(&str, &Registers)]) -> Launch {
    let count = inputs[0].1.lanes();
    let buffers = inputs.iter().map(|(_, registers)| registers.bytes.clone());
    let args: Vec<Arg> =
        [Registers::zero(count).bytes].into_iter().chain(buffers).map(Arg::Buffer).collect();
    Launch::new([(count / lanes) as u32, 1, 1], [lanes as u32, 1, 1], args)
}

/// What a [`kernel`] stores, which must be the same at both levels and under stress. The second
/// allocator has no tuples as wide as these.
fn run(
    (machine, lanes): Waves,
    inputs: &[(&str, &Registers)],
    result: &str,
    body: &str,
) -> Registers {
    let source = kernel(lanes, inputs, result, body);
    let (optimized, launch) = (Build::new(machine, true), launch(lanes, inputs));
    let execute = |build: &Build| {
        let outcome = start(&compile(build, &source), &launch);
        outcome.unwrap_or_else(|why| panic!("{build}: {why}\n{source}")).buffer::<u8>(0)
    };
    let bytes = execute(&optimized);
    let variants = Stress::ALL.into_iter().filter(|_| llc().is_none());
    let variants = variants.map(|it| Build { stress: vec![it], ..optimized.clone() });
    for build in variants.chain([Build::new(machine, false)]) {
        assert!(execute(&build) == bytes, "{build} gives another result:\n{source}");
    }
    Registers { bytes }
}

//! IREE's dispatches, before and after LLVM optimises them, give the results of plain Rust.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use half::f16;
use wavelift_amdgpu::object::CodeObject;
use wavelift_emulator::{Arg, Launch};

use super::{Report, at_each_level, kernel_named, source};
use crate::context::{Context, Result, Run, ensure, installed};

/// IREE has no code for gfx900.
const GPUS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

/// A function of `program.mlir`. Its inputs are small integers, so sums are exact in any order.
struct Dispatch {
    name: &'static str,
    /// How many elements each input has.
    inputs: &'static [usize],
    encode: fn(&[f32]) -> Arg,
    /// How many elements the result has.
    outputs: usize,
    /// The element of the result with this index.
    element: fn(&[Vec<f32>], usize) -> f32,
    /// The greatest relative error.
    error: f32,
}

const EXACT: Dispatch =
    Dispatch { name: "", inputs: &[], encode: Arg::buffer, outputs: 0, element: add, error: 0.0 };

#[rustfmt::skip]
const DISPATCHES: [Dispatch; 8] = [
    Dispatch { name: "add", inputs: &[1000, 1000], outputs: 1000, ..EXACT },
    Dispatch { name: "row_sums", inputs: &[8 * 500], outputs: 8, element: row_sum, ..EXACT },
    Dispatch { name: "softmax", inputs: &[4 * 256], outputs: 4 * 256, element: softmax, error: 2e-6, ..EXACT },
    Dispatch { name: "transpose", inputs: &[64 * 96], outputs: 96 * 64, element: transpose, ..EXACT },
    Dispatch { name: "matmul_ragged", inputs: &[33 * 21, 21 * 47], outputs: 33 * 47, element: product::<21, 47>, ..EXACT },
    Dispatch { name: "matmul_half", inputs: &[64 * 128, 128 * 64], encode: halves, outputs: 64 * 64, element: product::<128, 64>, ..EXACT },
    Dispatch { name: "matmul_bytes", inputs: &[32 * 64, 64 * 48], encode: bytes, outputs: 32 * 48, element: product::<64, 48>, ..EXACT },
    Dispatch { name: "convolution", inputs: &[10 * 10 * 4, 3 * 3 * 4 * 8], outputs: 8 * 8 * 8, element: convolution, ..EXACT },
];

fn halves(values: &[f32]) -> Arg {
    Arg::buffer(&values.iter().map(|&it| f16::from_f32(it).to_bits()).collect::<Vec<_>>())
}

fn bytes(values: &[f32]) -> Arg {
    Arg::buffer(&values.iter().map(|&it| it as i8).collect::<Vec<_>>())
}

fn add(inputs: &[Vec<f32>], at: usize) -> f32 {
    inputs[0][at] + inputs[1][at]
}

fn row_sum(inputs: &[Vec<f32>], row: usize) -> f32 {
    inputs[0][500 * row..][..500].iter().sum()
}

fn softmax(inputs: &[Vec<f32>], at: usize) -> f32 {
    let exp = |value: &f32| f64::from(*value).exp();
    (exp(&inputs[0][at]) / inputs[0][at / 256 * 256..][..256].iter().map(exp).sum::<f64>()) as f32
}

fn transpose(inputs: &[Vec<f32>], at: usize) -> f32 {
    inputs[0][at % 64 * 96 + at / 64]
}

fn product<const K: usize, const N: usize>(inputs: &[Vec<f32>], at: usize) -> f32 {
    (0..K).map(|k| inputs[0][at / N * K + k] * inputs[1][k * N + at % N]).sum()
}

fn convolution(inputs: &[Vec<f32>], at: usize) -> f32 {
    let (y, x, filter) = (at / 64, at / 8 % 8, at % 8);
    let term = |tap: usize| {
        let pixel = (y + tap / 12) * 10 + x + tap / 4 % 3;
        inputs[0][4 * pixel + tap % 4] * inputs[1][8 * tap + filter]
    };
    (0..3 * 3 * 4).map(term).sum()
}

pub(super) fn check(cx: &Context, report: &mut Report) {
    let gpus: Vec<_> = GPUS.into_iter().filter(|gpu| cx.selection.allows_gpu(gpu)).collect();
    report.each(&gpus, |gpu| format!("iree on {gpu}"), |gpu| check_gpu(cx, gpu));
}

fn check_gpu(cx: &Context, gpu: &str) -> Result {
    let modules = compile(cx, gpu)?;
    let optimized = fs::read_to_string(&modules[1])?;
    modules.chunks(1).try_for_each(|module| {
        at_each_level(cx, module, gpu, |object| {
            DISPATCHES.iter().try_for_each(|it| {
                let place = |error| format!("{} of {}: {error}", it.name, module[0].display());
                run(it, object, &optimized).map_err(|error| place(error).into())
            })
        })
    })
}

/// The module before and after LLVM's optimisations.
fn compile(cx: &Context, gpu: &str) -> Result<[PathBuf; 2]> {
    let folder = cx.temp("iree");
    let mut iree = Command::new(installed("front-ends/iree/compiler/_mlir_libs/iree-compile")?);
    iree.arg(source("program.mlir")).arg("-o").arg(cx.temp("program.vmfb"));
    iree.args(["--iree-hal-target-device=hip", "--iree-rocm-emit-debug-info"]);
    iree.arg(format!("--iree-rocm-target={gpu}"));
    iree.arg(format!("--iree-hal-dump-executable-intermediates-to={}", folder.display()));
    iree.checked()?;
    let module = |stage| folder.join(format!("module_program_linked_rocm_hsaco_fb.{stage}.ll"));
    Ok(["linked", "optimized"].map(module))
}

/// IREE states it as the range of each workgroup id that the kernel reads.
fn grid(module: &str, kernel: &str) -> [u32; 3] {
    let body = module.split("\ndefine ").find(|it| it.contains(&format!("@{kernel}(")));
    ["x", "y", "z"].map(|axis| {
        let count = || {
            let (before, _) =
                body?.split_once(&format!(") i32 @llvm.amdgcn.workgroup.id.{axis}"))?;
            before.rsplit_once("range(i32 0, ")?.1.parse().ok()
        };
        count().unwrap_or(1)
    })
}

fn run(dispatch: &Dispatch, object: &[u8], module: &str) -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let mut input = |&count: &usize| (0..count).map(|_| f32::from(random.i8(-4..5))).collect();
    let inputs: Vec<Vec<f32>> = dispatch.inputs.iter().map(&mut input).collect();
    let mut args: Vec<Arg> = inputs.iter().map(|it| (dispatch.encode)(it)).collect();
    args.push(Arg::buffer(&vec![f32::NAN; dispatch.outputs]));

    let name = kernel_named(object, &format!("{}_dispatch", dispatch.name))?;
    let mut kernels = CodeObject::load(object, 0)?.kernels.into_iter().map(|it| it.metadata);
    let block = kernels.find(|it| it.name == name).and_then(|it| it.reqd_workgroup_size);
    let launch = Launch::new(grid(module, &name), block.ok_or("it has no workgroup size")?, args);
    let found =
        wavelift_tests::emulate(object, &launch.of_kernel(name))?.buffer::<f32>(inputs.len());
    found.iter().enumerate().try_for_each(|(at, found)| {
        let expected = (dispatch.element)(&inputs, at);
        let is_close = (found - expected).abs() <= dispatch.error * expected.abs();
        ensure(is_close, format_args!("element {at} is {found}, not {expected}"))
    })
}

//! The front-end corpus: its kernels, their launches, and what counts as the same result.

mod host;
mod launch;

use std::path::{Path, PathBuf};
use std::process::Command;

use wavelift_emulator::{Arg, Element, Launch, Outcome};

use crate::context::{Context, Result, Run, stem};

pub(crate) const GPU: &str = "gfx900";
const FRONT_ENDS: [&str; 2] = ["opencl", "rust"];

/// One file of the corpus, with its launch.
pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    launch: Launch,
    /// The buffers whose contents do not depend on the order of lanes, by argument number.
    compared: Vec<(usize, Element)>,
}

pub(crate) fn kernels(cx: &Context) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for front_end in FRONT_ENDS {
        let folder = format!("corpus/{front_end}/{GPU}");
        let launches = std::fs::read(cx.shared(&folder).join("launches.json"))?;
        let launches: serde_json::Value = serde_json::from_slice(&launches)?;
        for path in cx.shared_files(&folder, "", ".ll")? {
            let name = stem(&path);
            let (launch, compared) = launch::parse(&launches[&name])
                .map_err(|error| format!("the launch of {name}: {error}"))?;
            kernels.push(Kernel { name, path, launch, compared });
        }
    }
    Ok(kernels)
}

impl Kernel {
    /// The command with which llc compiles this kernel; `level` is `-O0` or `-O2`.
    pub(crate) fn llc(&self, cx: &Context, level: &str, filetype: &str, output: &Path) -> Command {
        let mut llc = cx.llvm("llc");
        llc.arg(&self.path).args([level, "-mcpu", GPU, "-filetype", filetype, "-o"]).arg(output);
        llc
    }

    /// The command with which Wavelift compiles this kernel, on one thread.
    pub(crate) fn wavelift(&self, cx: &Context, flags: &[&str], output: &Path) -> Result<Command> {
        let mut wavelift = cx.wavelift()?;
        wavelift.arg("compile").arg(&self.path).args(["--mcpu", GPU, "-j", "1"]).args(flags);
        wavelift.arg("-o").arg(output);
        Ok(wavelift)
    }

    pub(crate) fn compile_with_llc(
        &self,
        cx: &Context,
        level: &str,
        filetype: &str,
    ) -> Result<Vec<u8>> {
        self.llc(cx, level, filetype, Path::new("-")).bytes()
    }

    /// Wavelift's output, in the form that the extension of `file` names.
    pub(crate) fn compile(&self, cx: &Context, flags: &[&str], file: &str) -> Result<Vec<u8>> {
        let output = cx.temp(file);
        self.wavelift(cx, flags, &output)?.checked()?;
        Ok(std::fs::read(output)?)
    }

    pub(crate) fn run(
        &self,
        object: &[u8],
    ) -> std::result::Result<Outcome, wavelift_emulator::Error> {
        wavelift_emulator::run(object, &self.launch)
    }

    /// The buffers as a plain Rust function leaves them, if the kernel has one.
    pub(crate) fn on_host(&self) -> Option<Vec<Vec<u8>>> {
        let bytes = |arg: &Arg| match arg {
            Arg::Value(bytes) | Arg::Buffer(bytes) => bytes.clone(),
            _ => Vec::new(),
        };
        let args = self.launch.args.iter().map(bytes).collect();
        let mut call = host::Call { grid: self.launch.grid, block: self.launch.block, args };
        host::reference(&self.name)?(&mut call);
        Some(call.args)
    }

    /// Fails unless the integers are equal and the floats differ by no more than rounding.
    pub(crate) fn compare(&self, actual: &[Vec<u8>], expected: &[Vec<u8>], judge: &str) -> Result {
        for &(arg, element) in &self.compared {
            if actual[arg] == expected[arg] {
                continue;
            }
            let pairs = element.decode(&actual[arg]).zip(element.decode(&expected[arg]));
            for (index, (actual, expected)) in pairs.enumerate() {
                if actual != expected && !within_rounding(element, &actual, &expected) {
                    let place = format!("element {index} of argument {arg}");
                    return Err(format!("{place} is {actual}, but {judge} gives {expected}").into());
                }
            }
        }
        Ok(())
    }
}

/// The corpus allows contraction and uses approximate library functions. Its inputs are near 1, so
/// a result that cancels to less than that keeps the absolute error of its terms.
fn within_rounding(element: Element, actual: &str, expected: &str) -> bool {
    let (Ok(actual), Ok(expected)) = (actual.parse::<f64>(), expected.parse::<f64>()) else {
        return false;
    };
    let epsilon = if element.bytes() == 8 { f64::EPSILON } else { f32::EPSILON.into() };
    let tolerance = 16.0 * epsilon * expected.abs().max(1.0);
    element.is_float() && expected.is_finite() && (actual - expected).abs() <= tolerance
}

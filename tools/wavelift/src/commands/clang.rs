//! Has an installed clang turn OpenCL C and HIP into LLVM IR.

use crate::Compiler;
use crate::error::{Error, Result};
use crate::source::Input;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use wavelift_amdgpu::{Mode, Target};

/// The versions that are looked for, newest first, before a plain `clang`.
const VERSIONS: std::ops::RangeInclusive<u32> = 18..=24;
/// What HIP's headers would define, for a source that does without them.
const HIP_KEYWORDS: [&str; 5] = ["global", "device", "host", "shared", "constant"];

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Options for .cl and .hip")]
pub(super) struct ClangFlags {
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<OsString>,
    /// Look for headers in a folder
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// Keep source lines, for reports and DWARF
    #[arg(short = 'g')]
    lines: bool,
    /// Pass any other flag to clang
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    clang_flag: Vec<OsString>,
    /// The clang to run [default: the newest on the PATH]
    #[arg(long, value_name = "FILE")]
    clang: Option<PathBuf>,
}

pub(super) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cl" || extension == "hip")
}

impl ClangFlags {
    /// The IR of a source, which has been read as `source`. Clang's messages go to standard error.
    #[inline(never)]
    pub fn translate(
        &self,
        path: &Path,
        source: Input,
        compiler: &Compiler,
    ) -> Result<Input<'static>> {
        let arguments = self.arguments(path, source, compiler)?;
        let found =
            VERSIONS.rev().map(|version| format!("clang-{version}").into()).chain(["clang".into()]);
        let candidates: Vec<PathBuf> =
            self.clang.clone().map_or_else(|| found.collect(), |named| vec![named]);
        for clang in &candidates {
            match Command::new(clang).args(&arguments).stderr(Stdio::inherit()).output() {
                Ok(output) if output.status.success() => {
                    return Ok(Input {
                        name: format!("{} (as IR)", source.name).leak(),
                        bytes: output.stdout.leak(),
                    });
                }
                Ok(_) => {
                    return Err(
                        source.error(format_args!("{} could not compile this", clang.display()))
                    );
                }
                Err(error) if error.kind() == ErrorKind::NotFound && self.clang.is_none() => {}
                Err(error) => {
                    return Err(
                        source.error(format_args!("cannot start {}: {error}", clang.display()))
                    );
                }
            }
        }
        Err(source.error("OpenCL and HIP need clang 18 or later; install it (on Debian: apt-get install clang-22), or name it with --clang"))
    }

    fn arguments(&self, path: &Path, source: Input, compiler: &Compiler) -> Result<Vec<OsString>> {
        let id = compiler.gpu.as_deref().unwrap_or(Target::default().name());
        let target = Target::parse(id, &compiler.features).map_err(Error::options)?;
        let mut words: Vec<String> = match path
            .extension()
            .is_some_and(|extension| extension == "hip")
        {
            false => vec![
                "-xcl".into(),
                "-cl-std=CL2.0".into(),
                "--target=amdgcn-amd-amdhsa".into(),
                format!("-mcpu={target}"),
            ],
            true => {
                let mut words =
                    ["-xhip", "--cuda-device-only", "-fuse-cuid=none"].map(String::from).to_vec();
                words.push(format!("--offload-arch={target}"));
                if !String::from_utf8_lossy(source.bytes).contains("hip/hip_runtime") {
                    words.push("-nogpuinc".into());
                    words.extend(
                        HIP_KEYWORDS.map(|word| format!("-D__{word}__=__attribute__(({word}))")),
                    );
                }
                words
            }
        };
        let wanted = [
            (true, if compiler.optimize == Some(false) { "-O0" } else { "-O2" }),
            (
                true,
                if target.wave_size() == 64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" },
            ),
            (target.is_in(Mode::ComputeUnit), "-mcumode"),
            (compiler.device_libs.is_none(), "-nogpulib"),
            (self.lines, "-gline-tables-only"),
        ];
        words.extend(wanted.into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned()));
        words.extend(["-S", "-emit-llvm", "-fno-discard-value-names", "-o-"].map(String::from));
        words.push(format!("-mcode-object-version={}", compiler.code_object_version.unwrap_or(6)));
        let joined =
            |flag: &str, value: &std::ffi::OsStr| OsString::from_iter([flag.as_ref(), value]);
        let mut arguments: Vec<OsString> = words.into_iter().map(OsString::from).collect();
        arguments.extend(
            compiler
                .device_libs
                .iter()
                .map(|it| joined("--rocm-device-lib-path=", it.folder.as_os_str())),
        );
        arguments.extend(self.defines.iter().map(|it| joined("-D", it)));
        arguments.extend(self.includes.iter().map(|it| joined("-I", it.as_os_str())));
        arguments.extend(self.clang_flag.iter().cloned());
        // A name that starts with `-` or `@` would be a flag, or a file of flags.
        arguments.push(
            if source.name.starts_with(['-', '@']) {
                Path::new(".").join(path)
            } else {
                path.into()
            }
            .into(),
        );
        Ok(arguments)
    }
}

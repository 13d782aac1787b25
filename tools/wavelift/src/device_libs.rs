//! ROCm's device libraries, and the small modules that tell them what they are compiled for.

use crate::error::{Error, Result};
use std::path::Path;
use wavelift_codegen::Options;

/// The name and the bytes of each file of the folder that a compilation needs.
pub(crate) fn read(folder: &Path, options: &Options) -> Result<Vec<(String, Vec<u8>)>> {
    let target = &options.target;
    let required = [
        "ocml".to_owned(),
        "ockl".to_owned(),
        format!("oclc_isa_version_{}", target.name().trim_start_matches("gfx")),
        format!("oclc_wavefrontsize64_{}", if target.wave_size() == 64 { "on" } else { "off" }),
        format!("oclc_abi_version_{}00", options.code_object_version),
    ];
    // Which of these exist depends on the release. They choose the exact forms of the maths.
    let optional = [
        "opencl",
        "oclc_finite_only_off",
        "oclc_unsafe_math_off",
        "oclc_daz_opt_off",
        "oclc_correctly_rounded_sqrt_on",
    ];
    let path = |name: &str| folder.join(format!("{name}.bc"));
    let paths = required
        .iter()
        .map(|name| path(name))
        .chain(optional.map(path).into_iter().filter(|it| it.exists()));
    let read = |path: std::path::PathBuf| match std::fs::read(&path) {
        Ok(bytes) => Ok((path.display().to_string(), bytes)),
        Err(error) => Err(Error::input(format_args!(
            "cannot read the device library {}: {error}",
            path.display()
        ))),
    };
    paths.map(read).collect()
}

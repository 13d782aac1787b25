//! Links the command with glibc's archives, since loading shared libraries is a sixth of a typical
//! compilation. It stays position-independent, so its addresses are still randomised.
//!
//! `-C target-feature=+crt-static` would do the same, but Cargo can only give that to every crate,
//! and then neither the C library nor the Python module can be built.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What rustc asks the linker for.
const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: &str = "GROUP(-l:libc.a -l:libm.a -l:libgcc_eh.a -l:libgcc.a)";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let is_native_glibc =
        variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    if is_native_glibc && has_archives() {
        // The linker finds these scripts before the shared libraries of the same names.
        let folder = PathBuf::from(variable("OUT_DIR"));
        for name in SHARED {
            fs::write(folder.join(format!("lib{name}.so")), ARCHIVES)?;
        }
        println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
        println!("cargo::rustc-link-arg-bins=-static-pie");
    }
    Ok(())
}

/// Some distributions keep them in a package that is not installed with the C compiler.
fn has_archives() -> bool {
    ["libc.a", "libm.a", "libgcc_eh.a", "rcrt1.o"].iter().all(|name| {
        let found = Command::new("cc").arg(format!("-print-file-name={name}")).output();
        found.is_ok_and(|it| Path::new(String::from_utf8_lossy(&it.stdout).trim()).is_absolute())
    })
}

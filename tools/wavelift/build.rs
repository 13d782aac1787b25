//! Links the command so that it starts sooner, since starting is half of a typical compilation.
//!
//! - It takes glibc from its archives, and so loads no library. It stays position-independent, so its
//!   addresses are still randomised. `-C target-feature=+crt-static` would do the same, but Cargo can
//!   only give that to every crate, and then neither the C library nor the Python module can be built.
//! - The functions that a compilation runs lie side by side, so fewer pages of code are mapped.
//!   `cargo xtask hot-functions` lists them. A name that has gone matches nothing.
//!
//! A build with another linker, or for another system, is left as it is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What rustc asks the linker for.
const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: &str = "GROUP(-l:libc.a -l:libm.a -l:libgcc_eh.a -l:libgcc.a)";
const HOT_FUNCTIONS: &str = include_str!("hot-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let is_usual = variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    let folder = PathBuf::from(variable("OUT_DIR"));
    if is_usual && has_archives() {
        // The linker finds these scripts before the shared libraries of the same names.
        for name in SHARED {
            fs::write(folder.join(format!("lib{name}.so")), ARCHIVES)?;
        }
        println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
        println!("cargo::rustc-link-arg-bins=-static-pie");
    }
    if is_usual && variable("PROFILE") == "release" {
        // A function's section also says if an attribute or a profile makes it hot or cold.
        let sections = |name: &str| {
            ["", ".hot", ".unlikely"].map(|kind| format!("*(.text{kind}.{name}*)\n")).concat()
        };
        // A name's hash tells the instances of a generic function apart, but another toolchain gives
        // other hashes. So whatever matches without them comes next.
        let unhashed = HOT_FUNCTIONS.lines().filter_map(|it| Some(&it[..it.rfind("17h")? + 3]));
        let hot: String = HOT_FUNCTIONS.lines().chain(unhashed).map(sections).collect();
        let script = folder.join("hot.ld");
        fs::write(
            &script,
            format!(
                "SECTIONS {{ .text.cold : {{ *(.text.split.*) }} .text.hot : {{\n{hot}*(.text.hot.*) }} }} \
                 INSERT BEFORE .text;"
            ),
        )?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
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

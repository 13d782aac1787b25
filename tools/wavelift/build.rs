//! Links the command so that it starts sooner, since starting is half of a typical compilation.
//!
//! - It takes glibc from its archives, and so loads no library. It stays position-independent, so its
//!   addresses are still randomised. `-C target-feature=+crt-static` would do the same, but Cargo can
//!   only give that to every crate, and then neither the C library nor the Python module can be built.
//! - The functions that a compilation runs lie side by side, so fewer pages of code are mapped.
//!   `cargo xtask hot-functions` lists them, and glibc's by the members of its archive. A name that
//!   has gone matches nothing.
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
        if reads_packed_relocations() {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
    }
    if is_usual && variable("PROFILE") == "release" {
        let script = folder.join("hot.ld");
        fs::write(&script, linker_script())?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

fn linker_script() -> String {
    let (members, names): (Vec<_>, Vec<_>) =
        HOT_FUNCTIONS.lines().partition(|it| it.contains(".a:"));
    // A name's hash tells the instances of a generic function apart, but another toolchain gives
    // other hashes. So whatever matches without them comes next.
    let unhashed = names.iter().filter_map(|it| Some(&it[..it.rfind("17h")? + 3]));
    // A function's section also says if an attribute or a profile makes it hot or cold.
    let sections = |name: &str| {
        ["", ".hot", ".unlikely"].map(|kind| format!("*(.text{kind}.{name}*)\n")).concat()
    };
    let ours = names.iter().copied().chain(unhashed).map(sections);
    let hot: String =
        members.iter().map(|it| format!("*{it}(.text .text.*)\n")).chain(ours).collect();
    format!(
        "SECTIONS {{ .text.cold : {{ *(.text.split.*) }} .text.hot : {{\n{hot}*(.text.hot.*) }} }} \
         INSERT BEFORE .text;"
    )
}

/// glibc does from 2.36 on. A linker that does not know the option ignores it.
fn reads_packed_relocations() -> bool {
    let found = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let text = found.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
    let minor = text.trim().strip_prefix("glibc 2.").and_then(|it| it.parse::<u32>().ok());
    minor.is_some_and(|minor| minor >= 36)
}

/// Some distributions keep them in a package that is not installed with the C compiler.
fn has_archives() -> bool {
    ["libc.a", "libm.a", "libgcc_eh.a", "rcrt1.o"].iter().all(|name| {
        let found = Command::new("cc").arg(format!("-print-file-name={name}")).output();
        found.is_ok_and(|it| Path::new(String::from_utf8_lossy(&it.stdout).trim()).is_absolute())
    })
}

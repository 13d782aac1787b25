//! Links the command so that it starts sooner, since starting is half of a typical compilation.
//!
//! - It lies at a fixed address, so no page of its tables is copied and rewritten at each start.
//! - It takes glibc from its archives, and so loads no library. `-C target-feature=+crt-static` would
//!   do the same, but Cargo can only give that to every crate, and then neither the C library nor the
//!   Python module can be built.
//! - The functions that a compilation runs lie side by side, so fewer pages of code are mapped.
//!   `cargo xtask hot-functions` lists them, and glibc's by the members of its archive. A name that
//!   has gone matches nothing.
//!
//! A build for another system, or with its own choice of linking, is left as it is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What rustc asks the linker for.
const SHARED: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: &str = "GROUP(-l:libc.a -l:libm.a -l:libgcc_eh.a -l:libgcc.a)";
/// Any of these in `RUSTFLAGS` is a choice of linking.
const CHOICES: [&str; 3] = ["link", "relocation-model", "crt-static"];
const HOT_FUNCTIONS: &str = include_str!("hot-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let is_usual = variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && variable("RUSTC_LINKER").is_empty()
        && !CHOICES.iter().any(|it| variable("CARGO_ENCODED_RUSTFLAGS").contains(it));
    if !is_usual {
        return Ok(());
    }
    println!("cargo::rustc-link-arg-bins=-no-pie");
    let folder = PathBuf::from(variable("OUT_DIR"));
    if has_archives() {
        // The linker finds these scripts before the shared libraries of the same names.
        for name in SHARED {
            fs::write(folder.join(format!("lib{name}.so")), ARCHIVES)?;
        }
        println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
        println!("cargo::rustc-link-arg-bins=-static");
    }
    if variable("PROFILE") == "release" {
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
    let hashed = names.iter().filter(|it| !it.ends_with("17h"));
    let unhashed = hashed.filter_map(|it| Some(&it[..it.rfind("17h")? + 3]));
    // A function's section also says if an attribute or a profile makes it hot or cold.
    let sections = |name: &str| {
        ["", ".hot", ".unlikely"].map(|kind| format!("*(.text{kind}.{name}*)\n")).concat()
    };
    let ours = names.iter().copied().chain(unhashed).map(sections);
    let hot: String =
        members.iter().map(|it| format!("*{it}(.text .text.*)\n")).chain(ours).collect();
    // Every process also runs `.init`, `.fini`, the stubs of `.iplt`, the C runtime's own objects,
    // and the functions by which libm chooses its variants.
    format!(
        "SECTIONS {{ .text.hot : {{ *(.iplt) *crt*.o(.text) *libm[-.]*:*(.text)\n\
         {hot}*(.text.hot.*) }} .text.cold : {{ *(.text.split.*) }} }} INSERT AFTER .fini;"
    )
}

/// Some distributions keep them in a package that is not installed with the C compiler.
fn has_archives() -> bool {
    ["libc.a", "libm.a", "libgcc_eh.a", "crtbeginT.o"].iter().all(|name| {
        let found = Command::new("cc").arg(format!("-print-file-name={name}")).output();
        found.is_ok_and(|it| Path::new(String::from_utf8_lossy(&it.stdout).trim()).is_absolute())
    })
}

//! Each way of getting Wavelift works outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavelift_emulator::{Arg, Launch};

use super::Report;
use crate::context::{Context, Result, Run, cargo, checkout, ensure, installed};

/// Builds the C example against the shared library, and runs the kernel that it writes.
pub(super) fn c_library(cx: &Context, report: &mut Report) -> Result {
    let (folder, example, object) =
        (checkout().join("tools/c"), cx.temp("example"), cx.temp("answer.hsaco"));
    report.case("the header", write_header(&folder));
    // With this package too, the dependencies keep the features that they were just built with.
    cargo()
        .args(["build", "--package", "wavelift-c", "--package", "xtask"])
        .current_dir(checkout())
        .checked()?;
    let libraries = std::env::current_exe()?.with_file_name("");
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-Wall", "-Wextra", "-Werror"])
        .arg(folder.join("example.c"))
        .arg("-o")
        .arg(&example);
    cc.arg("-L")
        .arg(&libraries)
        .arg("-lwavelift_c")
        .arg(format!("-Wl,-rpath,{}", libraries.display()))
        .checked()?;

    let json = Command::new(&example).arg(&object).text()?;
    let outcome = wavelift_tests::emulate(
        &fs::read(&object)?,
        &Launch::new([1; 3], [1; 3], [Arg::buffer(&[0u32])]),
    )?;
    report.case(
        "the example",
        ensure(json.contains("\"gfx942\"") && outcome.buffer::<u32>(0) == [42], json),
    );
    let refused = Command::new(&example).arg(&object).arg("sm_80").output()?;
    let message = String::from_utf8_lossy(&refused.stderr);
    report.case(
        "a wrong GPU",
        ensure(refused.status.code() == Some(2) && message.contains("sm_80"), &message),
    );
    Ok(())
}

/// Brings the header up to date, and fails if it was not, so that the change gets committed.
fn write_header(folder: &Path) -> Result {
    let mut config = cbindgen::Config::default();
    (config.language, config.cpp_compat, config.usize_is_size_t) =
        (cbindgen::Language::C, true, true);
    config.include_guard = Some("WAVELIFT_H".into());
    config.header =
        Some("/* Generated from src/lib.rs by `cargo xtask conformance c-library`. */".into());
    let header = cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()?;
    ensure(!header.write_to_file(folder.join("wavelift.h")), "wavelift.h was out of date")
}

/// Builds the wheel, installs it in a folder of its own, and runs the Python tests there.
pub(super) fn python(cx: &Context, report: &mut Report) -> Result {
    let (folder, wheels, site) =
        (checkout().join("tools/python"), cx.temp("wheels"), cx.temp("site"));
    let python = installed("venv/bin/python")?;
    let mut maturin = Command::new(installed("venv/bin/maturin")?);
    maturin
        .args(["build", "--profile", "dev", "--out"])
        .arg(&wheels)
        .current_dir(&folder)
        .checked()?;
    let wheel = fs::read_dir(wheels)?.next().ok_or("maturin wrote no wheel")??.path();
    report.case(
        "the stable ABI",
        ensure(wheel.to_string_lossy().contains("-abi3-"), wheel.display()),
    );
    Command::new(&python)
        .args(["-m", "pip", "install", "--no-deps", "--target"])
        .arg(&site)
        .arg(wheel)
        .checked()?;
    for name in ["wavelift", "tinygrad", "triton"] {
        let mut pytest = Command::new(&python);
        pytest
            .args(["-m", "pytest", "-q", "--tb=line", "-p", "no:cacheprovider"])
            .arg(folder.join(format!("tests/test_{name}.py")));
        let output = pytest.env("PYTHONPATH", &site).current_dir(&site).output()?;
        let summary = String::from_utf8_lossy(&output.stdout);
        report.figure(format!("{name}: {}", summary.lines().last().unwrap_or_default()));
        report.case(name, ensure(output.status.success(), &summary));
    }
    Ok(())
}

/// `cargo install` from the last commit, and `cargo package`, which builds each crate from its archive.
pub(super) fn crates(cx: &Context, report: &mut Report) -> Result {
    let (root, target) = (cx.temp("installed"), checkout().join("target/packages"));
    let unoptimized = |command: &str| {
        let mut cargo = cargo();
        cargo.arg(command).env("CARGO_TARGET_DIR", &target).env("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        cargo
    };
    // Cargo takes the crates of an earlier commit for fresh.
    unoptimized("clean").arg("--workspace").current_dir(checkout()).checked()?;
    let mut install = unoptimized("install");
    install.args([
        "--locked",
        "--debug",
        "--git",
        &format!("file://{}", checkout().display()),
        "wavelift",
        "--root",
    ]);
    install.arg(&root).current_dir(cx.temp("").with_file_name("")).checked()?;
    report.case("cargo install", adds(&root.join("bin/wavelift")));
    let private = ["xtask", "wavelift-tests", "wavelift-c", "wavelift-python"]
        .map(|name| format!("--exclude={name}"));
    // The archives go through a registry in the target folder, and Cargo unpacks a version from one
    // registry only once. Under a new name, the folder is a new registry.
    let renamed = cx.temp("packages");
    std::os::unix::fs::symlink(&target, &renamed)?;
    let packaged = unoptimized("package")
        .env("CARGO_TARGET_DIR", renamed)
        .args(["--workspace", "--locked", "--allow-dirty"])
        .args(private)
        .current_dir(checkout())
        .checked();
    report.case("cargo package", packaged.map(drop));
    Ok(())
}

fn adds(wavelift: &Path) -> Result {
    let mut run = Command::new(wavelift);
    run.args([
        "run",
        "-",
        "--grid=1",
        "--block=1",
        "--arg=f32[1]",
        "--arg=f32[]:1",
        "--arg=f32[]:2",
        "--arg=i32:1",
    ]);
    let printed = run.feed(fs::read(checkout().join("examples/vector_add.ll"))?)?.text()?;
    ensure(printed.starts_with("arg0: 3.0\n"), printed)
}

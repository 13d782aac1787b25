//! Flags, files, messages and exit statuses.

use super::{Folder, KERNEL};
use std::fs;

/// The `e_type` of an ELF file: 1 is relocatable and 3 is shared.
fn elf_type(bytes: &[u8]) -> u8 {
    assert!(bytes.starts_with(b"\x7fELF"));
    bytes[16]
}

fn with_attributes(attributes: &str) -> String {
    KERNEL.replacen(") {", &format!(") {attributes} {{"), 1)
}

#[test]
fn the_kind_of_output_follows_the_extension_unless_it_is_stated() {
    let folder = Folder::new();
    let assembly = folder.run("compile fill.ll").success();
    assert!(assembly.contains("s_endpgm"));
    for output in ["a.s", "a.txt", "a.o", "a.hsaco", "a.mir", "b.s --emit obj"] {
        assert_eq!(folder.run(&format!("compile fill.ll -o {output}")).success(), "");
    }
    assert_eq!(folder.read("a.s"), assembly.as_bytes());
    assert_eq!(folder.read("a.txt"), assembly.as_bytes());
    assert_eq!((elf_type(&folder.read("a.o")), elf_type(&folder.read("a.hsaco"))), (1, 3));
    assert_eq!(folder.read("b.s"), folder.read("a.o"));
    assert!(String::from_utf8(folder.read("a.mir")).unwrap().contains("S_ENDPGM"));
    assert_eq!(folder.pipe(KERNEL, "compile - -o -").success(), assembly);
}

#[test]
fn an_empty_file_is_an_empty_module() {
    assert!(Folder::new().pipe("", "compile -").success().contains("amdhsa.kernels: []"));
}

#[test]
fn a_compilation_that_is_stopped_goes_on_from_its_mir_under_the_same_target() {
    let folder = Folder::new();
    let flags = "--mcpu gfx900:xnack- --code-object-version 4";
    let whole = folder.run(&format!("compile fill.ll {flags}")).success();
    for pass in wavelift_codegen::pass_names() {
        folder.run(&format!("compile fill.ll {flags} --stop-after {pass} -o part.mir")).success();
        assert_eq!(folder.run("compile part.mir --verify").success(), whole, "after {pass}");
    }
}

#[test]
fn mir_that_breaks_its_rules_is_refused() {
    let folder = Folder::new();
    let mir = folder.run("opt fill.ll").success();
    folder.pipe(&mir.replace("G_ADD", "G_FNEG"), "compile -").fails(1, "<stdin>:");
}

#[test]
fn the_gpu_comes_from_the_flag_then_the_input_then_the_default() {
    let folder = Folder::new();
    let target = |input: &str, flags: &str| {
        let outcome = folder.pipe(input, &format!("compile - {flags}"));
        let noted = outcome.stderr.contains("note: the input names no GPU");
        (outcome.success().split('"').nth(1).unwrap().replace("amdgcn-amd-amdhsa--", ""), noted)
    };
    let replaying = with_attributes(r#""target-cpu"="gfx900" "target-features"="+xnack""#);
    let elsewhere = with_attributes(r#""target-cpu"="gfx9999""#);
    assert_eq!(target(KERNEL, ""), ("gfx900".into(), true));
    assert_eq!(
        target(&format!("target triple = \"amdgpu9.00-amd-amdhsa\"{KERNEL}"), ""),
        ("gfx900".into(), false)
    );
    assert_eq!(target(&replaying, ""), ("gfx900:xnack+".into(), false));
    assert_eq!(target(&replaying, "--mcpu gfx900:xnack-").0, "gfx900:xnack-");
    assert_eq!(target(&replaying, "--mattr -xnack").0, "gfx900:xnack-");
    assert_eq!(target(&elsewhere, "--mcpu gfx900").0, "gfx900");
    folder.pipe(&elsewhere, "compile -").fails(1, "unknown GPU `gfx9999`");
}

#[test]
fn the_code_object_version_comes_from_the_flag_then_the_input_then_the_default() {
    let folder = Folder::new();
    let flagged = |version| {
        format!(
            "!llvm.module.flags = !{{!0}} !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}"
        )
    };
    for (input, flags, version) in [
        (String::new(), "", 6),
        (flagged(500), "", 5),
        (flagged(500), "--code-object-version 4", 4),
    ] {
        let assembly = folder.pipe(&input, &format!("compile - {flags}")).success();
        assert!(assembly.contains(&format!(".amdhsa_code_object_version {version}")), "{assembly}");
    }
    folder.pipe(&flagged(300), "compile -").fails(1, "300 is not supported");
}

#[test]
fn the_output_does_not_depend_on_the_threads() {
    let folder = Folder::new();
    let kernels: String = (0..5).map(|n| KERNEL.replace("@fill", &format!("@fill{n}"))).collect();
    assert_eq!(
        folder.pipe(&kernels, "compile - -j 1").success(),
        folder.pipe(&kernels, "compile - -j3").success()
    );
}

#[test]
fn times_go_to_standard_error_and_show_which_passes_ran() {
    let folder = Folder::new();
    let times = |level: &str| folder.run(&format!("compile fill.ll --time-passes {level}")).stderr;
    assert!(
        ["parse", "number-values", "emit", "total"].iter().all(|row| times("-O3").contains(row))
    );
    assert!(times("-O2 -O0").contains("select") && !times("-O2 -O0").contains("number-values"));
}

#[test]
fn a_fault_in_the_input_is_shown_in_its_line() {
    let folder = Folder::new();
    folder.write("bad.ll", "\u{feff}define void @f() {\r\n  %é = add i32 %y, 1\r\n  ret void\r\n}");
    let message = "error: %y is not defined\n --> bad.ll:2:16\n  |\n2 |   %é = add i32 %y, 1\n  |                ^^\n";
    folder.run("compile bad.ll").fails(1, message);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let folder = Folder::new();
    let triple = |triple: &str| format!("target triple = \"{triple}\"{KERNEL}").into_bytes();
    for (name, contents, cause) in [
        ("a.bc", b"BC\xc0\xde".to_vec(), "the bitcode has no module, at byte 4"),
        ("a.ll", b"\n; \xff".to_vec(), "not UTF-8\n --> a.ll:2:3"),
        ("a.ll", triple("x86_64-linux-gnu"), "x86_64-linux-gnu is not supported"),
        ("a.ll", triple("amdgcn--amdpal"), "amdpal runtime is not supported"),
        (
            "a.ll",
            b"@g = thread_local global i8 0".to_vec(),
            "thread-local variable is not supported\n --> a.ll:1:1",
        ),
        (
            "a.ll",
            KERNEL.replace("workitem.id.x", "guess").into_bytes(),
            "llvm.amdgcn.guess is not supported\n --> a.ll:4:3",
        ),
    ] {
        folder.write(name, contents);
        folder.run(&format!("compile {name}")).fails(1, cause);
    }
    folder.run("compile missing.ll").fails(1, "cannot read missing.ll");
    folder.run("compile fill.ll -o missing/a.s").fails(1, "cannot write missing/a.s");
}

#[test]
fn a_wrong_command_line_has_status_2() {
    let folder = Folder::new();
    for (line, cause) in [
        ("compile", "<INPUT>"),
        ("compile fill.ll --emit exe", "hsaco"),
        ("compile fill.ll --mcpu gfx1", "gfx900"),
        ("compile fill.ll --mattr xnack", "needs a `+` or a `-`"),
        ("compile fill.ll -O4", "0..=3"),
        ("compile fill.ll -j0", "zero"),
        ("compile fill.ll --code-object-version 3", "4..=6"),
        ("compile fill.ll --stop-after lunch", "the passes are"),
        ("compile fill.ll --stop-after select -o a.o", "only write MIR"),
        ("opt fill.ll --passes prepare,lunch", "no pass `lunch`"),
        ("opt fill.ll --passes print<lunch>", "print<cycles>"),
    ] {
        folder.run(line).fails(2, cause);
    }
}

#[test]
fn a_failure_leaves_the_output_file_as_it_was() {
    let folder = Folder::new();
    folder.write("a.s", "old");
    folder.pipe("define", "compile - -o a.s").fails(1, "the end of the input");
    assert_eq!(folder.read("a.s"), b"old");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn an_output_that_is_a_link_stays_one_and_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    folder.write("real.o", "old");
    fs::set_permissions(folder.path("real.o"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.o", folder.path("link.o")).unwrap();
    folder.run("compile fill.ll -o link.o").success();
    assert!(folder.path("link.o").is_symlink());
    assert_eq!(elf_type(&folder.read("real.o")), 1);
    assert_eq!(fs::metadata(folder.path("real.o")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn a_link_to_a_file_that_does_not_exist_yet_is_followed() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("real.o", folder.path("link.o")).unwrap();
    folder.run("compile fill.ll -o link.o").success();
    assert!(folder.path("link.o").is_symlink());
    assert_eq!(elf_type(&folder.read("real.o")), 1);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command("compile fill.ll --mcpu gfx900").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn opt_runs_only_the_passes_named() {
    let folder = Folder::new();
    assert!(folder.run("opt fill.ll").success().contains("G_MUL"));
    let cleaned = folder.run("opt fill.ll --passes eliminate-dead-code").success();
    assert!(cleaned.contains("G_ADD") && !cleaned.contains("G_MUL"));
    folder.run("opt fill.ll --passes select").fails(1, "runs at the stage");
}

#[test]
fn opt_prints_analyses_in_place_of_the_module() {
    let folder = Folder::new();
    for (analysis, fact) in [("cycles", "%loop"), ("uniformity", "%more"), ("predicates", "%i")] {
        let printed = folder.run(&format!("opt fill.ll --passes print<{analysis}>")).success();
        assert!(printed.contains(fact) && !printed.contains("G_RETURN"), "{printed}");
    }
}

#[test]
fn only_an_optional_pass_can_be_skipped() {
    let folder = Folder::new();
    let passes = |flags: &str| {
        let mut command = folder.command(&format!("compile fill.ll --mcpu gfx900 {flags}"));
        String::from_utf8(command.env("WAVELIFT_LOG", "info").output().unwrap().stderr).unwrap()
    };
    assert!(passes("").contains("] sink on @fill\n"));
    let fewer = passes("--skip-pass sink,sccp");
    assert!(
        fewer.contains("] select on") && !fewer.contains("] sink") && !fewer.contains("] sccp")
    );
    folder.run("compile fill.ll --skip-pass select").fails(2, "no optional pass `select`");
}

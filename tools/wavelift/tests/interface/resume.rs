//! Compiling on from MIR that `compile --stop-after` or `opt` wrote.

use super::Folder;
use super::modes::{COUNT, both_sizes, kernel, stored};

const REDUCTION: &str = include_str!("../../../../examples/reduction.ll");

const ASSEMBLY: &str = r#"define i32 @f(i32 %x, float %y) {
  %a = call i32 asm "v_not_b32 $0, $1 ; \22\5C\0Av_add_co_u32 $0, vcc, 999, $0", "=v,v"(i32 %x)
  %b = call i32 @llvm.amdgcn.cvt.sr.fp8.f32(float %y, i32 %x, i32 %a, i32 1)
  %c = call float @llvm.amdgcn.cvt.f32.bf8(i32 %b, i32 2)
  %d = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %c, float %y, i32 %b, i1 true)
  ret i32 %d
}"#;

#[test]
fn stopped_mir_gives_the_code_of_one_run() {
    let folder = Folder::new();
    folder.write("sum.ll", REDUCTION);
    folder.write("lines.ll", include_str!("files/squares.ll"));
    folder.write("asm.ll", ASSEMBLY);
    for (input, flags) in [
        ("asm.ll", "--mcpu gfx942"),
        ("sum.ll", "--mcpu gfx1100 --mattr=+wavefrontsize64,+cumode"),
        ("sum.ll", "--mcpu gfx90a:xnack- --mattr=+precise-memory -O0 --code-object-version 4"),
        ("sum.ll", "--mcpu gfx900 --regalloc regalloc2 --stress divergence"),
        ("lines.ll", "--mcpu gfx942 -O0"),
    ] {
        let whole = folder.run(&format!("compile {input} {flags}")).success();
        for pass in ["prepare", "attributor", "legalize", "select", "linearize", "hazards"] {
            folder.run(&format!("compile {input} {flags} --stop-after {pass} -o k.mir")).success();
            assert_eq!(folder.run("compile k.mir").success(), whole, "{flags} after {pass}");
            assert_eq!(folder.run(&format!("compile k.mir {flags}")).success(), whole);
        }
    }
}

#[test]
fn each_function_keeps_its_own_wave_size() {
    let folder = Folder::new();
    let count = COUNT.replace("LINKAGE", "").replace("FEATURES", "noinline");
    folder.write("k.ll", both_sizes("%n = call i32 @count()") + &count);
    for first in ["opt", "compile --stop-after sccp", "compile --stop-after select", "compile"] {
        folder.run(&format!("{first} k.ll --mcpu gfx1100 -o k.mir")).success();
        folder.run("compile k.mir --verify -o k.o").success();
        let object = folder.read("k.o");
        assert_eq!([stored(&object, "wide"), stored(&object, "narrow")], [[64; 64], [32; 64]]);
    }
}

#[test]
fn flags_cannot_change_what_is_partly_compiled() {
    let folder = Folder::new();
    for (before, after) in [
        ("--mcpu gfx1100", "--mcpu gfx1102"),
        ("--mcpu gfx900:xnack-", "--mattr=+xnack"),
        ("--mcpu gfx1100", "--mattr=+wavefrontsize64"),
        ("--mcpu gfx1100 --mattr=+cumode", "--mattr=-cumode"),
        ("--mcpu gfx942", "--mattr=-unaligned-access-mode"),
        ("--mcpu gfx900", "--code-object-version 4"),
    ] {
        folder.run(&format!("compile fill.ll {before} --stop-after legalize -o k.mir")).success();
        folder.run(&format!("compile k.mir {after}")).fails(1, "this MIR is partly compiled for");
        // The input as translated is as free as the IR.
        folder.run(&format!("opt fill.ll {before} -o k.mir")).success();
        folder.run(&format!("compile k.mir {after}")).success();
    }
}

#[test]
fn mir_from_single_passes_is_right_or_refused() {
    let folder = Folder::new();
    let body = "%p = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n%n = load i32, ptr addrspace(4) %p";
    folder.write("k.ll", kernel("k", "", body));
    let early = "prepare,lower-tail-calls,inline,drop-assumptions,eliminate-dead-code,attributor,layout-lds";
    let lowered = format!("{early},lower-stack-values,lower-kernel-arguments,lower-inputs");
    let write = |passes: &str| {
        folder.run(&format!("opt k.ll --mcpu gfx900 --passes {passes} -o k.mir")).success()
    };
    for passes in ["sccp,unify-divergent-exits,attributor,inline,sccp", early, &lowered] {
        write(passes);
        folder.run("compile k.mir --verify -o k.o").success();
        // The first hidden argument is the number of workgroups.
        assert_eq!(stored(&folder.read("k.o"), "k"), [1; 64], "{passes}");
    }
    for (passes, cause) in [
        ("legalize", "the pass legalize ran before prepare"),
        ("lower-inputs", "the pass lower-inputs ran before prepare"),
        (&format!("{lowered},attributor"), "the pass attributor ran after its turn"),
    ] {
        write(passes);
        folder.run("compile k.mir").fails(1, cause);
        folder.run("opt k.mir -o again.mir").success();
        folder.run("inspect again.mir").fails(1, cause);
    }
    folder.run("compile k.ll --stop-after hazards -o k.mir").success();
    folder.run("opt k.mir --passes shrink -o k.mir").success();
    folder.run("compile k.mir").fails(1, "the pass shrink ran after its turn");
}

#[test]
fn lines_may_end_in_any_way() {
    let folder = Folder::new();
    let source = format!("; a comment\n{}", super::KERNEL);
    let mir = folder.pipe(&source, "compile - --stop-after select").success();
    let whole = folder.pipe(&source, "compile -").success();
    for end in ["\r", "\r\n"] {
        for text in [&source, &mir] {
            let saved = format!("\u{feff}{end}{}", text.replace('\n', end));
            assert_eq!(folder.pipe(&saved, "compile -").success(), whole);
        }
        let wrong = source.replace("%i, %i", "%i, %j").replace('\n', end);
        folder.pipe(&wrong, "compile -").fails(1, "<stdin>:9:25");
    }
}

#[test]
fn no_line_of_mir_is_passed_over() {
    let folder = Folder::new();
    let mir = folder.run("compile fill.ll --emit mir").success();
    for (text, cause) in [
        (mir.replacen('\n', " ", 1), "expected the end of the line"),
        (mir.replacen("\n#! function", "\n! variable @v\n#! function", 1), "expected `#!`"),
        (mir[..mir.rfind("    S_ENDPGM").unwrap()].to_owned(), "in the middle of a function"),
        (format!("{mir}{mir}"), "expected `---`"),
        (mir.replace("#! define", "#! slot size 4 align 4 local\n#! define"), "no `#! define`"),
    ] {
        folder.pipe(&text, "compile -").fails(1, cause);
    }
}

//! MIR text at every stage: it prints as it was read, and compiling can go on from it.

use std::path::{Path, PathBuf};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::Syntax;
use wavelift_codegen::{Options, pass_names, run_pipeline};
use wavelift_mir::{parse, print};

fn examples() -> Vec<PathBuf> {
    let folder =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")).unwrap();
    folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "ll"))
        .collect()
}

fn options() -> Options {
    let mut options = Options::new(Target::default());
    options.verify = true;
    options
}

fn text_after(path: &Path, pass: &str) -> String {
    let mut module = wavelift_frontend::parse(&std::fs::read_to_string(path).unwrap()).unwrap();
    run_pipeline(&mut module, &options(), Some(pass), None).unwrap();
    print(&module, &Syntax)
}

#[test]
fn text_reads_back_and_compiles_on_after_every_pass() {
    for path in examples() {
        for pass in pass_names() {
            let text = text_after(&path, pass);
            let mut module = parse(&text, &Syntax)
                .unwrap_or_else(|error| panic!("after {pass}: {error:?}\n{text}"));
            assert_eq!(print(&module, &Syntax), text, "{} after {pass}", path.display());
            run_pipeline(&mut module, &options(), None, None)
                .unwrap_or_else(|error| panic!("{} after {pass}: {error}", path.display()));
        }
    }
}

#[test]
fn text_as_windows_saves_it_reads_the_same() {
    let text = text_after(&examples()[0], "select");
    let saved = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(print(&parse(&saved, &Syntax).unwrap(), &Syntax), text);
}

#[test]
fn faults_are_reported_where_they_are() {
    let header = "# wavelift-mir 1\n#! function @f external default defined kernel ()\n---\n#! define @f generic\nbody: |\n  bb.0:\n";
    let cases = [
        ("%0:_(s32) = G_ADD %1, %1\nG_RETURN", "%1, %1", "the register is not defined"),
        (
            "%0:_(s64) = G_CONSTANT i64 1\n%1:_(s32), %1:_(s32) = G_UNMERGE_VALUES %0\nG_RETURN",
            "%1:",
            "G_UNMERGE_VALUES: a register is defined twice",
        ),
        (
            "G_INTRINSIC intrinsic(@llvm.amdgcn.workitem.id.x)\nG_RETURN",
            "G_INTRINSIC",
            "G_INTRINSIC: the number of results is wrong",
        ),
        ("G_BR %bb.4", "4", "the block is not defined"),
        ("G_BR %bb.0", "G_BR", "a branch cannot lead to the entry block"),
        (
            "%0:_(s32) = G_CONSTANT i32 1\n%1:_(s64) = G_ADD %0, %0\nG_RETURN",
            "%1:",
            "G_ADD: the operands' types differ",
        ),
        (
            "%0:_(s32) = G_FREEZE %0\nG_RETURN",
            "%0:",
            "a value of type s32 is not defined on every path to this use",
        ),
    ];
    for (body, place, message) in cases {
        let error = parse(&format!("{header}{body}"), &Syntax).unwrap_err();
        assert_eq!(
            (error.loc.offset(), &*error.message),
            (body.find(place).map(|at| at + header.len()), message)
        );
    }
    assert!(parse("# wavelift-mir 2", &Syntax).unwrap_err().message.contains("version 2"));
}

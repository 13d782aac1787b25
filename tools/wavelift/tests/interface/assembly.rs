//! Assembly as input.

use std::fs;
use std::path::Path;

use wavelift::{Compiler, Emit, ErrorKind};
use wavelift_amdgpu::object::CodeObject;

use crate::Folder;

const TRIANGLE: &str = include_str!("../../../../examples/triangle.s");

/// All that a loader makes of an object.
fn loaded(bytes: &[u8]) -> (Vec<u8>, String) {
    let mut object = CodeObject::load(bytes, 1 << 32).unwrap();
    object.symbols.sort_by(|a, b| a.name.cmp(&b.name));
    (std::mem::take(&mut object.image), format!("{object:?}"))
}

#[test]
fn our_text_assembles_to_our_object() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = ["examples", "tests/kernels/abi"].map(|it| fs::read_dir(root.join(it)).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let sources: Vec<_> = paths.filter(|path| path.extension() == Some("ll".as_ref())).collect();
    assert!(sources.len() >= 8);
    let targets = [
        ("gfx900:xnack-", "", 4),
        ("gfx942", "", 5),
        ("gfx1100", "", 6),
        ("gfx1150", "+wavefrontsize64,+cumode", 6),
    ];
    for (path, (gpu, features, version)) in
        sources.iter().flat_map(|path| targets.map(|it| (path, it)))
    {
        let compiler = Compiler::new().gpu(gpu).features(features).code_object_version(version);
        let compile = |emit| compiler.compile("k.ll", fs::read(path).unwrap(), emit).unwrap();
        let assembled = Compiler::new().compile("text", compile(Emit::Asm), Emit::Obj).unwrap();
        assert!(loaded(&assembled) == loaded(&compile(Emit::Obj)), "{} on {gpu}", path.display());
    }
}

#[test]
fn commands_take_assembly() {
    let folder = Folder::new();
    folder.write("t.s", TRIANGLE);
    folder.run("compile t.s -o t.o").success();
    folder.run("compile t.s -o t.hsaco").success();
    for input in ["t.s", "t.o", "t.hsaco", "-"] {
        let line = format!("run {input} --strict --grid 1 --block 5 --arg u32[5]");
        assert_eq!(folder.pipe(TRIANGLE, &line).success(), "arg0: 0 1 3 6 10\n");
    }
    assert_eq!(
        folder.run("inspect t.s --json").success(),
        folder.run("inspect t.o --json").success()
    );
    assert!(folder.run("compare t.s t.hsaco").success().contains("triangle"));

    folder.write("bare.s", "s_endpgm");
    assert!(folder.run("compile bare.s -o bare.o").stderr.contains("names no GPU"));
    folder.write("bad.s", "\u{feff}; é\r\n\ts_mov_b32 s0, v999\r\n");
    folder.run("compile bad.s -o bad.o").fails(1, "bad.s:2:16");
    folder.run("compile t.s").fails(2, "only be made into an object");
    folder.run("compile t.s fill.ll -o t.o").fails(1, "cannot be linked");
    folder.run("opt t.s --passes sccp").fails(1, "this is assembly");
    folder.run("compile t.s -o t.o --mcpu gfx942").fails(1, "for gfx900, not gfx942");
    folder.run("compile t.s -o t.o --mcpu gfx900:xnack-").fails(1, "not gfx900:xnack-");
    folder.run("compile t.s -o t.o --mcpu gfx42").fails(2, "unknown GPU");
}

#[test]
fn the_library_takes_assembly() {
    let compiler = Compiler::new();
    assert_eq!(compiler.inspect("text", TRIANGLE).unwrap().kernels[0].name, "triangle");
    let error = compiler.compile("k.s", b"s_nop 0\n  \xff", Emit::Hsaco).unwrap_err();
    assert_eq!((error.kind(), error.position()), (ErrorKind::Input, Some((2, 3))));
    let text = ".amdhsa_code_object_version 5";
    let error = compiler.code_object_version(4).compile("k.s", text, Emit::Obj).unwrap_err();
    assert_eq!(error.message(), "the text is for code object version 5, not 4");
}

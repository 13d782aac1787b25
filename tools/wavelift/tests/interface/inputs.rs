//! Bitcode, several inputs, debug lines, and sources that need clang.

use super::Folder;
use wavelift::emulator::{self, Arg, Launch};
use wavelift::{Compiler, Emit};

const TEXT: &str = include_str!("files/squares.ll");
const BITCODE: [&[u8]; 2] =
    [include_bytes!("files/squares-15.bc"), include_bytes!("files/squares-22.bc")];

/// Its `@helper` is not the other file's.
const LIBRARY: &str = "
define internal i32 @helper(i32 %x) noinline {
  %product = mul i32 %x, %x
  ret i32 %product
}
define i32 @square(i32 %x) {
  %product = call i32 @helper(i32 %x)
  ret i32 %product
}";

fn results(files: &[&[u8]]) -> Vec<i32> {
    let files: Vec<_> = files.iter().map(|&bytes| ("input", bytes)).collect();
    let object = Compiler::new().verify(true).link(&files, Emit::Hsaco).unwrap();
    emulator::run(&object, &Launch::new([1; 3], [4, 1, 1], [Arg::buffer(&[0i32; 4])]).strict())
        .unwrap()
        .buffer(0)
}

#[test]
fn bitcode_gives_the_code_of_its_text() {
    let compile = |input: &[u8]| Compiler::new().compile("input", input, Emit::Obj).unwrap();
    for bitcode in BITCODE {
        assert!(compile(bitcode) == compile(TEXT.as_bytes()));
        let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes);
        assert!(compile(&[header.as_flattened(), bitcode].concat()) == compile(bitcode));
    }
}

#[test]
fn inputs_link_in_any_form_and_order() {
    for kernel in [TEXT.as_bytes(), BITCODE[0], BITCODE[1]] {
        assert_eq!(results(&[kernel, LIBRARY.as_bytes()]), [99, 104, 104, 117]);
        assert_eq!(results(&[LIBRARY.as_bytes(), kernel]), [99, 104, 104, 117]);
    }
}

#[test]
fn a_strong_definition_replaces_a_weak_one_and_clashes_with_another() {
    let weak = "define weak i32 @square(i32 %x) {\n ret i32 0\n}";
    assert_eq!(results(&[TEXT.as_bytes(), weak.as_bytes()]), [99, 103, 99, 103]);
    assert_eq!(
        results(&[TEXT.as_bytes(), weak.as_bytes(), LIBRARY.as_bytes()]),
        [99, 104, 104, 117]
    );
    let folder = Folder::new();
    folder.write("a.ll", LIBRARY);
    folder.write("b.ll", LIBRARY);
    let outcome = folder.run("compile fill.ll a.ll b.ll");
    outcome.fails(1, "@square is defined in an earlier input too");
    outcome.fails(1, "b.ll:6:12");
}

#[test]
fn damaged_bitcode_is_refused_or_compiled() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..600 {
        let mut bytes = BITCODE[round % 2].to_vec();
        let at = random.usize(4..bytes.len());
        if round % 8 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 1 << random.u8(..8)
        }
        if let Err(error) = Compiler::new().optimize(false).compile("k.bc", bytes, Emit::Obj) {
            assert!(error.to_string().contains("k.bc"), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 100, "only {refused} were refused");
}

#[test]
fn source_lines_reach_the_assembly_and_the_errors() {
    let text =
        String::from_utf8(Compiler::new().compile("k.ll", TEXT, Emit::Asm).unwrap()).unwrap();
    assert!(text.contains(".file 1 \"src/sq\\042ares.c\""), "{text}");
    let (before_store, _) = text.split_once("global_store").unwrap();
    assert!(before_store.rsplit_once(".loc ").unwrap().1.starts_with("1 14 1\n"), "{text}");

    let unsupported = TEXT.replace("call i32 @square(i32 %i)", "call i32 asm \"v_frob\", \"=v\"()");
    let error = Compiler::new().compile("k.ll", unsupported, Emit::Asm).unwrap_err();
    assert!(error.to_string().contains("this comes from src/sq\"ares.c:12:5"), "{error}");
}

#[test]
fn a_missing_clang_or_library_is_named() {
    let folder = Folder::new();
    folder.write("k.cl", "kernel void k() {}");
    let output = folder.command("compile k.cl").env("PATH", folder.path("empty")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt-get install clang-22"));
    folder
        .run("compile fill.ll --device-libs nowhere")
        .fails(1, "cannot read the device library nowhere/ocml.bc");
}

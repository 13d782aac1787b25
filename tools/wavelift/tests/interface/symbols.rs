//! What an object offers to others: sections, aliases, and functions that use LDS.

use super::Folder;
use super::modes::{kernel, stored};
use wavelift::emulator::{self, Arg, Launch};
use wavelift::{Compiler, Emit};
use wavelift_amdgpu::object::CodeObject;

const PLACEMENT: &str = include_str!("../../../../tests/kernels/abi/placement.ll");

fn result(compiler: &Compiler, files: &[&str], emit: Emit) -> i32 {
    let files: Vec<_> = files.iter().map(|text| ("k.ll", text.as_bytes())).collect();
    let launch = Launch::new([1; 3], [1; 3], [Arg::buffer(&[0i32])]).strict();
    emulator::run(&compiler.link(&files, emit).unwrap(), &launch).unwrap().buffer(0)[0]
}

#[test]
fn sections_and_aliases_are_kept() {
    for gpu in ["gfx900", "gfx1100"] {
        for (optimize, emit) in [(false, Emit::Obj), (true, Emit::Obj), (true, Emit::Hsaco)] {
            let compiler = Compiler::new().gpu(gpu).optimize(optimize).verify(true);
            let mir =
                String::from_utf8(compiler.compile("k.ll", PLACEMENT, Emit::Mir).unwrap()).unwrap();
            for input in [PLACEMENT, &mir] {
                assert_eq!(result(&compiler, &[input], emit), -2 * 654_321);
                let object =
                    CodeObject::load(&compiler.compile("k.ll", input, emit).unwrap(), 0).unwrap();
                let at = |name| object.symbol(name).unwrap().address;
                assert_eq!(
                    ["whole", "part", "replaceable"].map(|it| at(it) - at("table")),
                    [0, 4, 8]
                );
                assert_eq!([at("twice"), at("hook")], [at("double"), at("negate")]);
            }
        }
    }
}

#[test]
fn a_strong_definition_replaces_a_weak_alias() {
    let strong =
        "@replaceable = addrspace(4) constant i32 7000\ndefine i32 @hook(i32 %x) { ret i32 %x }";
    assert_eq!(result(&Compiler::new(), &[PLACEMENT, strong], Emit::Hsaco), 2 * 657_321);
    // A linker can do so too, since the code names the alias and has not read through it.
    let text =
        String::from_utf8(Compiler::new().compile("k.ll", PLACEMENT, Emit::Asm).unwrap()).unwrap();
    assert!(text.contains("hook@gotpcrel32") && text.contains("replaceable@gotpcrel32"), "{text}");
}

#[test]
fn what_no_section_or_symbol_can_be_is_refused() {
    let variable = |section| format!("@v = addrspace(1) global i32 1, section \"{section}\"\n");
    for (source, cause) in [
        (variable(".bss"), "putting `v` in the section \".bss\""),
        (variable(".rodata.v"), "putting `v` in the section"),
        (variable(".dynsym"), "putting `v` in the section"),
        (
            variable("s") + "define void @f() section \"s\" { ret void }",
            "code and data in one section",
        ),
        ("@a = alias i8, inttoptr (i64 8 to ptr)".into(), "an exported alias of anything but"),
    ] {
        let error = Compiler::new().compile("k.ll", source, Emit::Obj).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

const SWAP: &str = "
@kept = internal addrspace(3) global [64 x i32] poison
@other_name = alias i32 (i32), ptr @outer
define internal i32 @swap(i32 %id) noinline {
  %own = getelementptr i32, ptr addrspace(3) @kept, i32 %id
  store volatile i32 %id, ptr addrspace(3) %own
  %peer = xor i32 %id, 1
  %theirs = getelementptr i32, ptr addrspace(3) @kept, i32 %peer
  %n = load volatile i32, ptr addrspace(3) %theirs
  ret i32 %n
}
define i32 @outer(i32 %id) noinline {
  %n = call i32 @swap(i32 %id)
  ret i32 %n
}";

#[test]
fn a_function_that_uses_lds_serves_only_its_own_objects_kernels() {
    let (folder, caller) = (Folder::new(), kernel("k", "", "%n = call i32 @outer(i32 %id)"));
    folder.write("swap.ll", SWAP);
    folder.write("k.ll", format!("declare i32 @outer(i32){caller}"));
    folder
        .run("compile swap.ll -o swap.o")
        .fails(1, "give @swap and the kernels that call it to one command");

    let outcome = folder.run("compile k.ll swap.ll --mcpu gfx900");
    assert!(outcome.stderr.contains("@outer is not exported"), "{outcome:?}");
    assert!(
        !outcome.stdout.contains(".globl outer") && !outcome.stdout.contains(".globl other_name")
    );
    folder.run("compile k.ll swap.ll -o k.hsaco").success();
    assert_eq!(stored(&folder.read("k.hsaco"), "k"), Vec::from_iter((0..64).map(|id| id ^ 1)));

    folder.write("swap.ll", SWAP.replace("define i32", "define weak i32"));
    folder.run("compile k.ll swap.ll").fails(1, "LDS in a function that a linker may replace");
}

#[test]
fn a_large_result_lies_in_memory_as_its_type_does() {
    // The caller passes the address by hand, and reads the members where the data layout has them.
    for (ty, member) in [
        ("{i8, {i8, i32}, [40 x i32]}", "1, 0"),
        ("{[40 x i32], {i32, i8}, i8}", "2"),
        ("<{i8, [40 x i32], i16, i8}>", "3"),
        ("{[2 x {i16, i8}], i8, <33 x i32>}", "1"),
    ] {
        let path = member.replace(", ", ", i32 ");
        let make = format!("%v = insertvalue {ty} zeroinitializer, i8 %x, {member}");
        let by_value = format!("define {ty} @f(i8 %x) noinline {{\n{make}\nret {ty} %v\n}}");
        let by_address = format!(
            "define void @f(ptr addrspace(5) %p, i8 %x) noinline {{\n{make}\nstore {ty} %v, ptr addrspace(5) %p\nret void\n}}"
        );
        let reads_memory = format!(
            "%p = alloca {ty}, addrspace(5)\ncall void %f(ptr addrspace(5) %p, i8 77)
            %q = getelementptr {ty}, ptr addrspace(5) %p, i32 0, i32 {path}\n%x = load i8, ptr addrspace(5) %q"
        );
        let takes_value = format!("%v = call {ty} %f(i8 77)\n%x = extractvalue {ty} %v, {member}");
        for (call, callee) in
            [(&reads_memory, &by_value), (&takes_value, &by_address), (&takes_value, &by_value)]
        {
            let body =
                format!("%f = load ptr, ptr addrspace(1) @table\n{call}\n%n = zext i8 %x to i32");
            let source =
                format!("@table = addrspace(1) global ptr @f\n{callee}{}", kernel("k", "", &body));
            for gpu in ["gfx900", "gfx942"] {
                assert_eq!(
                    result(&Compiler::new().gpu(gpu).verify(true), &[&source], Emit::Obj),
                    77,
                    "{source}"
                );
            }
        }
    }
}

#[test]
fn notes_for_tools_are_not_emitted() {
    let source = r#"@lds = addrspace(3) global i32 poison
        @llvm.compiler.used.3 = appending addrspace(1) global [1 x ptr]
          [ptr addrspacecast (ptr addrspace(3) @lds to ptr)], section "llvm.metadata"
        @remark = private constant [3 x i8] c"hi\00", section "llvm.metadata"
        define ptr @f(ptr %p) {
          %same = call ptr @llvm.ptr.annotation.p0.p0(ptr %p, ptr @remark, ptr null, i32 0, ptr null)
          ret ptr %same
        }"#;
    for level in ["-O0", "-O2"] {
        let text = Folder::new().pipe(source, &format!("compile - {level}")).success();
        assert!(
            text.contains("f:") && !text.contains("llvm.") && !text.contains("remark"),
            "{text}"
        );
    }
}

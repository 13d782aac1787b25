//! Names that one input declares and another defines, and device libraries.

use super::Folder;
use wavelift::emulator::{self, Arg, Launch};
use wavelift::{Compiler, Emit};

const LIBRARY: &[u8] = include_bytes!("files/library.bc");
const VERSION: &[u8] = include_bytes!("files/version.bc");

/// A kernel in which each lane stores what a function makes of its number.
fn calling(name: &str) -> String {
    format!(
        "declare i32 @{name}(i32)
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %value = call i32 @{name}(i32 %lane)
          %address = getelementptr i32, ptr addrspace(1) %out, i32 %lane
          store i32 %value, ptr addrspace(1) %address
          ret void
        }}"
    )
}

fn link(compiler: &Compiler, files: &[&[u8]]) -> Result<Vec<u8>, wavelift::Error> {
    let files: Vec<_> = ["a", "b", "c"].into_iter().zip(files.iter().copied()).collect();
    compiler.clone().verify(true).link(&files, Emit::Hsaco)
}

fn results(compiler: &Compiler, files: &[&[u8]]) -> Vec<i32> {
    let launch = Launch::new([1; 3], [2, 1, 1], [Arg::buffer(&[0i32; 2])]).strict();
    emulator::run(&link(compiler, files).unwrap(), &launch).unwrap().buffer(0)
}

/// Libraries of which all but two are no bitcode, and so must not be read.
fn libraries() -> (Folder, Compiler) {
    let folder = Folder::new();
    for name in ["ockl", "opencl", "oclc_wavefrontsize64_on", "oclc_abi_version_600"] {
        folder.write(&format!("{name}.bc"), "never read");
    }
    std::fs::write(folder.path("ocml.bc"), LIBRARY).unwrap();
    std::fs::write(folder.path("oclc_isa_version_900.bc"), VERSION).unwrap();
    let compiler = Compiler::new().device_libs(folder.path(""));
    (folder, compiler)
}

#[test]
fn only_the_libraries_and_bodies_that_are_needed_are_read() {
    let (_folder, compiler) = libraries();
    assert_eq!(results(&compiler, &[calling("__ocml_version").as_bytes()]), [1007, 2007]);
    assert_eq!(results(&compiler, &[calling("__ocml_same").as_bytes()]), [1000, 2000]);
    let error = link(&compiler, &[calling("__ockl_anything").as_bytes()]).unwrap_err().to_string();
    assert!(error.contains("holds no bitcode") && error.contains("ockl.bc"), "{error}");
}

#[test]
fn a_compiler_keeps_its_libraries_and_no_trace_of_what_it_compiled() {
    fn shared<T: Clone + Send + Sync>(compiler: &T) -> T {
        compiler.clone()
    }
    let (kernel, (folder, compiler)) = (calling("__ocml_version"), libraries());
    let fresh = link(&libraries().1, &[kernel.as_bytes()]).unwrap();
    for earlier in ["__ocml_same", "__ocml_assembly", "__ocml_version", "__ocml_refused"] {
        let outcome = link(&compiler, &[calling(earlier).as_bytes()]);
        assert_eq!(outcome.is_ok(), matches!(earlier, "__ocml_same" | "__ocml_version"));
        assert!(link(&compiler, &[kernel.as_bytes()]).unwrap() == fresh, "after {earlier}");
    }
    drop(folder);
    assert!(link(&shared(&compiler), &[kernel.as_bytes()]).unwrap() == fresh);
}

#[test]
fn an_input_outranks_a_library() {
    let (folder, compiler) = libraries();
    let (kernel, version) =
        (calling("__ocml_version"), "@__oclc_ISA_version = addrspace(4) constant i32 5");
    assert_eq!(results(&compiler, &[kernel.as_bytes(), version.as_bytes()]), [1005, 2005]);
    folder.write("oclc_isa_version_900.bc", "never read");
    assert_eq!(results(&compiler, &[kernel.as_bytes(), VERSION]), [1007, 2007]);
    assert_eq!(results(&Compiler::new(), &[kernel.as_bytes(), LIBRARY, VERSION]), [1007, 2007]);
}

#[test]
fn an_error_in_bitcode_quotes_its_instruction() {
    let (_folder, compiler) = libraries();
    for (name, place, line) in [
        ("__ocml_refused", "ocml.bc:5:3", "fence syncscope(\"galaxy\") acquire"),
        ("__ocml_assembly", "ocml.bc:5:27", "%second = call i32 asm \"v_frob\", \"=v\"()"),
    ] {
        let error = link(&compiler, &[calling(name).as_bytes()]).unwrap_err();
        assert!(error.to_string().contains(place) && error.to_string().contains(line), "{error}");
    }
}

#[test]
fn reports_on_bitcode_show_its_lines() {
    let folder = Folder::new();
    std::fs::write(folder.path("k.bc"), include_bytes!("files/squares-22.bc")).unwrap();
    assert!(folder.command("regs k.bc --html page.html").output().unwrap().status.success());
    let page = std::fs::read_to_string(folder.path("page.html")).unwrap();
    let shown = page.lines().find(|line| line.contains("call i32 @square(")).unwrap();
    let link = shown.split('>').next().unwrap();
    assert!(
        page.lines().any(|line| line.starts_with(link) && line.contains("s_swappc_b64")),
        "{shown}"
    );
}

#[test]
fn a_call_follows_the_definition_and_not_the_declaration() {
    let (kernel, compiler) = (calling("f"), Compiler::new().optimize(false));
    for definition in [
        "define i32 @f(i32 inreg %x) noinline { %y = add i32 %x, 5\n ret i32 %y }",
        // Only the low half of the parameter is passed.
        "define i32 @f(i64 %x) { %y = trunc i64 %x to i32\n %z = add i32 %y, 5\n ret i32 %z }",
        "@f = weak alias i32 (i32), ptr @g\n define i32 @g(i32 %x) { %y = add i32 %x, 5\n ret i32 %y }",
    ] {
        assert_eq!(
            results(&compiler, &[kernel.as_bytes(), definition.as_bytes()]),
            [5, 6],
            "{definition}"
        );
    }
}

#[test]
fn inputs_that_do_not_suit_each_other_are_refused() {
    let (kernel, variable) = (calling("f"), "@v = weak addrspace(1) global i32 0\n");
    for (first, second, message) in [
        (&*kernel, "define amdgpu_kernel void @f(i32 %x) { ret void }", "calling a kernel"),
        (variable, "@v = addrspace(3) global i32 poison", "in address space 1 here, and in 3"),
        (
            &format!("{variable}@a = alias i32, ptr addrspace(1) @v"),
            "@v = addrspace(1) global i32 1",
            "an alias of a definition that another input replaces",
        ),
        (
            variable,
            "@w = internal thread_local addrspace(1) global i32 0",
            "a thread-local variable",
        ),
    ] {
        let error = link(&Compiler::new(), &[first.as_bytes(), second.as_bytes()]).unwrap_err();
        assert!(error.message().contains(message) && error.position().is_some(), "{error}");
    }
}

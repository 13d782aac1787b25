//! What cannot be legalised is refused by name, at its line.

use wavelift_tests::{Failure, compile};

#[test]
fn each_refusal_names_its_cause_and_line() {
    let rows = [
        (
            "%r = call double @llvm.sin.f64(double %x)\nstore double %r, ptr %p",
            "sin in double precision",
        ),
        ("%r = atomicrmw add ptr %p, i128 1 monotonic", "an atomic access to 16 bytes"),
        ("store atomic i32 1, ptr %p monotonic, align 2", "4 bytes aligned to 2"),
        ("store i32 1, ptr addrspace(2) %region", "access to address space 2"),
    ];
    for (code, cause) in rows {
        let source = format!(
            "define void @f(ptr %p, double %x, ptr addrspace(2) %region) {{\n{code}\nret void\n}}"
        );
        let Err(Failure::Refused(message)) = compile(&source, false) else {
            panic!("{code} is not refused")
        };
        assert!(message.contains(cause) && message.contains("test.ll:2:"), "{message}");
    }
}

#[test]
fn each_construct_that_is_refused_is_named_once() {
    let source = "@local = thread_local global i32 0
        define void @f(ptr %p) {
          call void @llvm.amdgcn.guess()
          call void @llvm.amdgcn.kill(i1 true)
          call void @llvm.amdgcn.guess()
          ret void
        }";
    let why = wavelift_tests::compile(source, true).unwrap_err().to_string();
    let all = "a thread-local variable is not supported; nor is llvm.amdgcn.guess; nor llvm.amdgcn.kill\n";
    assert!(why.contains(all), "{why}");
}

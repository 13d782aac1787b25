//! What the attributor deduces, and the reasons that it gives.

use wavelift_amdgpu::Target;
use wavelift_analysis::{Need, Needs};
use wavelift_codegen::{Options, attribution, run_passes};
use wavelift_mir::Module;

const OPTIONAL: [Need; 5] =
    [Need::Hostcall, Need::Heap, Need::MultigridSync, Need::DefaultQueue, Need::CompletionAction];
const TAKE: &str = "%args = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()";

fn options(version: u8) -> Options {
    let mut options = Options::new(Target::default());
    options.code_object_version = version;
    options
}

fn attributed(source: &str, version: u8) -> Module {
    let mut module = wavelift_frontend::parse(source).unwrap();
    run_passes(&mut module, &options(version), &["attributor"], None).unwrap();
    module
}

/// What a function is given, apart from the x ids.
fn given(module: &Module, name: &str) -> Vec<Need> {
    let attributes = &module.functions[module.find_function(name).unwrap()].attributes;
    let x_ids = [Need::WorkitemIdX, Need::WorkgroupIdX];
    Needs::allowed_by(attributes).iter().filter(|need| !x_ids.contains(need)).collect()
}

/// The optional hidden arguments of a kernel that does `body` with `%args`.
fn hidden(version: u8, body: &str, rest: &str) -> Vec<Need> {
    let header = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %c, i64 %n)";
    let source = format!("{header} {{\nentry:\n{TAKE}\n{body}\nret void\n}}\n{rest}");
    given(&attributed(&source, version), "k")
        .into_iter()
        .filter(|need| OPTIONAL.contains(need))
        .collect()
}

fn read(ty: &str, offset: &str) -> String {
    format!(
        "%at = getelementptr i8, ptr addrspace(4) %args, i64 {offset}\n%v = load volatile {ty}, ptr addrspace(4) %at"
    )
}

#[test]
fn a_read_needs_the_slots_that_it_overlaps_in_its_version() {
    let cases: [(u8, &str, &str, &[Need]); 9] = [
        (4, "i64", "24", &[Need::Hostcall]),
        (4, "i64", "48", &[Need::MultigridSync]),
        (4, "i64", "96", &[]),
        (5, "i64", "24", &[]),
        (5, "i64", "72", &[]),
        (5, "i16", "79", &[Need::Hostcall]),
        (6, "i8", "87", &[Need::Hostcall]),
        (6, "<2 x i64>", "88", &[Need::Heap, Need::MultigridSync]),
        (6, "i128", "104", &[Need::DefaultQueue, Need::CompletionAction]),
    ];
    for (version, ty, offset, expected) in cases {
        assert_eq!(
            hidden(version, &read(ty, offset), ""),
            expected,
            "{ty} at {offset} in {version}"
        );
    }
    let either = format!("%o = select i1 %c, i64 12, i64 96\n{}", read("i16", "%o"));
    assert_eq!(hidden(6, &either, ""), [Need::Heap]);
}

#[test]
fn a_pointer_out_of_sight_keeps_everything() {
    let walk = "br label %loop
        loop:
        %p = phi ptr addrspace(4) [%args, %entry], [%next, %loop]
        %v = load volatile i8, ptr addrspace(4) %p
        %next = getelementptr i8, ptr addrspace(4) %p, i64 1
        br i1 %c, label %loop, label %done
        done:";
    let bodies = [
        &read("i8", "%n"),
        walk,
        "store ptr addrspace(4) %args, ptr addrspace(1) %out",
        "%i = ptrtoint ptr addrspace(4) %args to i64\nstore i64 %i, ptr addrspace(1) %out",
        "call void @llvm.memcpy.p1.p4.i64(ptr addrspace(1) %out, ptr addrspace(4) %args, i64 %n, i1 false)",
    ];
    for body in bodies {
        assert_eq!(hidden(6, body, ""), OPTIONAL, "{body}");
    }
}

#[test]
fn the_pointer_is_followed_into_callees() {
    let callee = format!(
        "define internal void @f(ptr addrspace(4) %args) {{\n{}\nret void\n}}",
        read("i64", "16")
    );
    let body =
        "%p = getelementptr i8, ptr addrspace(4) %args, i64 80\ncall void @f(ptr addrspace(4) %p)";
    assert_eq!(hidden(6, body, &callee), [Need::Heap]);
}

const CALLS: &str = r#"
    @table = internal addrspace(4) constant [2 x ptr] [ptr @y, ptr null]
    @mutable = internal addrspace(1) global ptr @y
    declare void @external()
    declare void @promising() "amdgpu-no-hostcall-ptr"
    define weak void @replaceable() { ret void }
    define internal void @y() { %id = call i32 @llvm.amdgcn.workitem.id.y() ret void }
    define internal void @z() { %id = call i32 @llvm.amdgcn.workgroup.id.z() ret void }
    define internal void @ping() { call void @pong() ret void }
    define internal void @pong() { call void @ping() call void @z() ret void }
    define internal void @apply(ptr %f) { call void %f() ret void }
    define internal void @escape() { %a = alloca i32, addrspace(5) %p = addrspacecast ptr addrspace(5) %a to ptr ret void }

    define amdgpu_kernel void @recursive() { call void @ping() ret void }
    define amdgpu_kernel void @chosen(i1 %c) { %f = select i1 %c, ptr @y, ptr @z call void %f() ret void }
    define amdgpu_kernel void @handed() { call void @apply(ptr @z) ret void }
    define amdgpu_kernel void @tabled(i64 %i) {
        %at = getelementptr ptr, ptr addrspace(4) @table, i64 %i
        %f = load ptr, ptr addrspace(4) %at
        call void %f()
        ret void
    }
    define amdgpu_kernel void @flat() { call void @escape() ret void }
    define amdgpu_kernel void @loaded() { %f = load ptr, ptr addrspace(1) @mutable call void %f() ret void }
    define amdgpu_kernel void @calls_external() { call void @external() ret void }
    define amdgpu_kernel void @calls_weak() { call void @replaceable() ret void }
    define amdgpu_kernel void @calls_promising() { call void @promising() ret void }
    define amdgpu_kernel void @promises() "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-x" { call void @y() ret void }
"#;

#[test]
fn known_callees_pass_on_only_what_they_use() {
    let module = attributed(CALLS, 6);
    assert_eq!(given(&module, "recursive"), [Need::WorkgroupIdZ]);
    assert_eq!(given(&module, "chosen"), [Need::WorkitemIdY, Need::WorkgroupIdZ]);
    assert_eq!(given(&module, "handed"), [Need::WorkgroupIdZ]);
    assert_eq!(given(&module, "tabled"), [Need::WorkitemIdY]);
    assert_eq!(given(&module, "flat"), [Need::FlatScratchInit]);
}

#[test]
fn unknown_callees_need_all_that_is_not_promised_away() {
    let module = attributed(CALLS, 6);
    for kernel in ["loaded", "calls_external", "calls_weak"] {
        assert_eq!(given(&module, kernel).len(), Need::ALL.len() - 2, "{kernel}");
    }
    let promising = given(&module, "calls_promising");
    assert!(promising.contains(&Need::Heap) && !promising.contains(&Need::Hostcall));
    assert_eq!(given(&module, "promises"), [Need::WorkitemIdY]);
    let promises = &module.functions[module.find_function("promises").unwrap()];
    assert!(Needs::allowed_by(&promises.attributes).contains(Need::WorkitemIdX));
}

#[test]
fn a_reason_leads_through_recursion_to_the_instruction() {
    let module = wavelift_frontend::parse(CALLS).unwrap();
    let (result, kernel) =
        (attribution(&module, &options(6)).unwrap(), module.find_function("recursive").unwrap());
    let (places, steps): (Vec<_>, Vec<_>) =
        result.explain(&module, kernel, Need::WorkgroupIdZ).into_iter().unzip();
    assert_eq!(
        steps,
        ["@recursive calls @ping", "@ping calls @pong", "@pong calls @z", "@z reads it"]
    );
    assert!(
        CALLS[places[3].offset().unwrap()..].lines().next().unwrap().contains("workgroup.id.z")
    );
    assert_eq!(result.explain(&module, kernel, Need::Hostcall), []);
}

#[test]
fn launch_limits_reach_the_functions_whose_callers_are_all_known() {
    let source = r#"
        define internal void @both() { call void @both() ret void }
        define internal void @one() { ret void }
        define void @exported() "uniform-work-group-size"="true" { ret void }
        define amdgpu_kernel void @a() #0 { call void @both() call void @one() call void @exported() ret void }
        define amdgpu_kernel void @b() #1 { call void @both() ret void }
        attributes #0 = { "amdgpu-flat-work-group-size"="64,128" "amdgpu-waves-per-eu"="2,4" "uniform-work-group-size"="true" }
        attributes #1 = { "amdgpu-flat-work-group-size"="128,256" "amdgpu-waves-per-eu"="3,3" }
    "#;
    let module = attributed(source, 6);
    let limits = |name| {
        let attributes = &module.functions[module.find_function(name).unwrap()].attributes;
        ["amdgpu-flat-work-group-size", "amdgpu-waves-per-eu", "uniform-work-group-size"]
            .map(|key| attributes.get(key))
    };
    assert_eq!(limits("one"), ["64,128", "2,4", "true"].map(Some));
    assert_eq!(limits("both"), ["64,256", "3,4", "false"].map(Some));
    assert_eq!(limits("exported"), [None, None, Some("false")]);
}

//! What the runtime and the dispatcher ask of a code object: registers, scratch, padding and traps.

use crate::{GFX1103, GFX1150, assembly, directive, instructions, run, try_assembly};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

/// A function that keeps 160 VGPRs live, and is only run by workgroups of one wave.
fn hungry(linkage: &str) -> String {
    let loads =
        (0..40).map(|it| format!("%v{it} = load volatile <4 x float>, ptr addrspace(1) %p\n"));
    let stores =
        (0..40).map(|it| format!("store volatile <4 x float> %v{it}, ptr addrspace(1) %p\n"));
    let body: String = loads.chain(stores).collect();
    format!(
        r#"define {linkage} void @f(ptr addrspace(1) %p) noinline "amdgpu-flat-work-group-size"="1,64" {{
             {body} ret void
           }}
           define amdgpu_kernel void @small(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="1,64" {{
             call void @f(ptr addrspace(1) %p)
             ret void
           }}"#
    )
}

/// The VGPRs of a kernel that calls through a pointer, in a module with `rest`.
fn vgprs_beside(size: u32, rest: &str) -> Result<u32, String> {
    let source = format!(
        r#"define amdgpu_kernel void @k(ptr %g) "amdgpu-flat-work-group-size"="1,{size}" {{
             call void %g(ptr addrspace(1) null)
             ret void
           }}
           {rest}"#
    );
    Ok(directive(&try_assembly(Machine::GFX900, &source)?, "next_free_vgpr").unwrap())
}

#[test]
fn a_call_through_a_pointer_counts_only_what_the_pointer_can_name() {
    assert!(vgprs_beside(1024, &hungry("internal")).unwrap() < 64);
    assert!(vgprs_beside(64, &hungry("internal")).unwrap() < 64);
    assert_eq!(vgprs_beside(1024, &hungry("")), Ok(64));
    assert!(vgprs_beside(64, &hungry("")).unwrap() > 160);
    let stored = |what: &str| {
        format!(
            "define amdgpu_kernel void @takes(ptr addrspace(1) %p) {{
               store ptr {what}, ptr addrspace(1) %p
               ret void
             }}"
        )
    };
    let through = "define internal void @g(ptr addrspace(1) %p) {
          call void @f(ptr addrspace(1) %p)
          ret void
        }";
    let table = "@table = addrspace(1) global ptr @f".to_owned();
    for taking in [stored("@f"), format!("{through}\n{}", stored("@g")), table] {
        let rest = format!("{}\n{taking}", hungry("internal"));
        assert!(vgprs_beside(64, &rest).unwrap() > 160, "{taking}");
        let refusal = vgprs_beside(1024, &rest).unwrap_err();
        assert!(refusal.contains("a workgroup of 1024 work-items can have 64"), "{refusal}");
    }
    let foreign = format!("declare void @other()\n{}", stored("@other"));
    assert_eq!(vgprs_beside(1024, &foreign), Ok(64));
}

#[test]
fn a_kernel_that_cannot_launch_with_its_callee_is_refused() {
    let kernel = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
          call void @f(ptr addrspace(1) %p)
          ret void
        }";
    for machine in [Machine::GFX900, Machine::GFX942, GFX1103] {
        let refusal = try_assembly(machine, &format!("{kernel}\n{}", hungry(""))).unwrap_err();
        assert!(refusal.contains("@k and the functions that it may call need"), "{refusal}");
    }
}

#[test]
fn scratch_is_asked_for_only_by_a_kernel_with_a_stack() {
    let through = |size: &str| {
        format!(
            "%slot = alloca i32, i32 {size}, addrspace(5)
             store volatile i32 %x, ptr addrspace(5) %slot
             %y = load volatile i32, ptr addrspace(5) %slot"
        )
    };
    for (body, has_stack) in
        [("%y = add i32 %x, 0".into(), 0), (through("1"), 1), (through("%n"), 1)]
    {
        let source = format!(
            "define internal i32 @square(i32 %x, i32 %n) noinline {{
               {body}
               %r = mul i32 %y, %y
               ret i32 %r
             }}
             define amdgpu_kernel void @k(ptr %p, i32 %n) {{
               %t = call i32 @llvm.amdgcn.workitem.id.x()
               %r = call i32 @square(i32 %t, i32 %n)
               %own = getelementptr i32, ptr %p, i32 %t
               store i32 %r, ptr %own
               ret void
             }}"
        );
        for machine in Machine::ALL {
            let text = assembly(machine, &source);
            let names = ["enable_private_segment", "system_sgpr_private_segment_wavefront_offset"];
            assert_eq!(names.iter().find_map(|name| directive(&text, name)), Some(has_stack));
            let outcome = run(machine, &source, &[Arg::buffer(&[0u32; 64]), Arg::value(2u32)]);
            assert!(outcome.buffer::<u32>(0).into_iter().eq((0..64).map(|lane| lane * lane)));
        }
    }
}

#[test]
fn padding_follows_the_code_as_far_as_it_is_prefetched() {
    let source = "define amdgpu_kernel void @k() { ret void }";
    let (nop, code_end) = (0xbf80_0000u32, 0xbf9f_0000u32);
    for (machine, dwords, word) in
        [(Machine::GFX90A, 256, nop), (Machine::GFX942, 256, nop), (Machine::GFX1100, 96, code_end)]
    {
        assert!(assembly(machine, source).contains(&format!(".fill {dwords}, 4, {word}")));
        let (object, padding) =
            (machine.compile(source, true).unwrap(), word.to_le_bytes().repeat(dwords));
        assert!(object.windows(padding.len()).any(|bytes| bytes == padding));
    }
    assert!(!assembly(Machine::GFX908, source).contains(".fill"));
}

#[test]
fn a_trap_that_may_do_nothing_is_followed_by_an_abort_and_a_loop_of_halts() {
    let source = |after: &str| {
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %lane) {{
               %t = call i32 @llvm.amdgcn.workitem.id.x()
               %c = icmp eq i32 %t, %lane
               br i1 %c, label %bad, label %ok
             bad:
               call void @llvm.trap()
               {after}
             ok:
               store i32 1, ptr addrspace(1) %p
               ret void
             }}"
        )
    };
    for source in ["unreachable", "store i32 2, ptr addrspace(1) %p\nbr label %ok"].map(source) {
        for machine in [Machine::GFX1100, Machine::GFX1100_WAVE64, GFX1103] {
            let text = assembly(machine, &source);
            let (_, rest) = text.split_once("s_trap 2").unwrap();
            let (abort, rest) = rest.split_once("\ts_sethalt 5").unwrap();
            assert!(abort.contains("s_sendmsg_rtn_b32") && abort.contains("s_sendmsg "), "{text}");
            let label = abort.lines().last().unwrap().strip_suffix(':').unwrap();
            assert_eq!(instructions(rest)[0], format!("s_branch {label}"));
            let outcome = run(machine, &source, &[Arg::buffer(&[0u32]), Arg::value(99u32)]);
            assert_eq!(outcome.buffer::<u32>(0), [1]);
        }
        assert!(!assembly(GFX1150, &source).contains("s_sethalt"));
    }
}

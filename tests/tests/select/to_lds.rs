//! Loads whose results go straight to LDS.

use crate::execute;
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

/// Each lane loads `bytes` at 8 past its dword, and then reads what the opposite lane loaded.
#[test]
fn each_form_is_waited_for_before_lds_is_read() {
    let forms = [
        "global.load.lds(ptr addrspace(1) %own, ptr addrspace(3) @tile, i32 BYTES, i32 8, i32 0)",
        "load.to.lds.p1(ptr addrspace(1) %own, ptr addrspace(3) @tile, i32 BYTES, i32 8, i32 0)",
        "raw.ptr.buffer.load.lds(ptr addrspace(8) %r, ptr addrspace(3) @tile, i32 BYTES, i32 %at, i32 0, i32 8, i32 0)",
        "struct.ptr.buffer.load.lds(ptr addrspace(8) %r, ptr addrspace(3) @tile, i32 BYTES, i32 0, i32 %at, i32 0, i32 8, i32 0)",
    ];
    let input: Vec<u32> = (1..=66u32).map(|it| it.wrapping_mul(0x9e37_79b9)).collect();
    for (form, bytes) in forms.into_iter().flat_map(|form| [1, 2, 4].map(|bytes| (form, bytes))) {
        let source = format!(
            "@tile = addrspace(3) global [66 x i32] poison
             define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
               %i = call i32 @llvm.amdgcn.workitem.id.x()
               %at = shl i32 %i, 2
               %own = getelementptr i32, ptr addrspace(1) %in, i32 %i
               %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 264, i32 159744)
               call void @llvm.amdgcn.{}
               %opposite = sub i32 65, %i
               %from = getelementptr i32, ptr addrspace(3) @tile, i32 %opposite
               %x = load i32, ptr addrspace(3) %from
               %to = getelementptr i32, ptr addrspace(1) %out, i32 %i
               store i32 %x, ptr addrspace(1) %to
               ret void
             }}",
            form.replace("BYTES", &bytes.to_string())
        );
        let expected: Vec<u32> =
            input[2..].iter().rev().map(|word| word & u32::MAX >> (32 - 8 * bytes)).collect();
        for build in [(Machine::GFX900, false), (Machine::GFX90A, true), (Machine::GFX942, true)] {
            let outcome = execute(
                build,
                true,
                &source,
                [1, 64],
                &[Arg::buffer(&[0u32; 64]), Arg::buffer(&input)],
            );
            assert_eq!(outcome.buffer::<u32>(0), expected, "{form} on {build:?}");
        }
    }
}

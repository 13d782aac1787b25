//! Code that depends on the denormal mode, in each mode that it can run in.

use crate::{assembly, run};
use half::f16;
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

#[test]
fn the_mixed_multiply_add_of_gfx900_needs_halves_to_be_flushed() {
    let products = [
        "%m = fmul float %a, %b\n%s = fadd float %m, %c",
        "%s = call float @llvm.fmuladd.f32(float %a, float %b, float %c)",
        "%s = call float @llvm.amdgcn.fmad.ftz.f32(float %a, float %b, float %c)",
    ];
    let modes = ["ieee", "dynamic", "positive-zero", "ieee,preserve-sign", "preserve-sign,ieee"];
    for product in products {
        let source = |halves: &str| {
            format!(
                r#"define amdgpu_kernel void @k(ptr addrspace(1) %p, float %b, float %c)
                       "denormal-fp-math"="{halves}" "denormal-fp-math-f32"="preserve-sign" {{
                     %t = call i32 @llvm.amdgcn.workitem.id.x()
                     %own = getelementptr half, ptr addrspace(1) %p, i32 %t
                     %h = load half, ptr addrspace(1) %own
                     %a = fpext half %h to float
                     {product}
                     %r = fptrunc float %s to half
                     store half %r, ptr addrspace(1) %own
                     ret void
                   }}"#
            )
        };
        for mode in modes {
            assert!(!assembly(Machine::GFX900, &source(mode)).contains("_mix"), "{mode}");
        }
        assert!(assembly(Machine::GFX900, &source("preserve-sign")).contains("v_mad_mixlo_f16"));
        let tiny = f16::from_f32(1e-5).to_bits();
        let args = [Arg::buffer(&[tiny; 64]), Arg::value(2f32), Arg::value(0f32)];
        assert_eq!(run(Machine::GFX900, &source("ieee"), &args).buffer::<u16>(0), [2 * tiny; 64]);
    }
}

//! AGPRs as a class of registers: accumulators stay in them, and no waiting lane loses a value.

mod program;

use program::Program;
use wavelift::{Compiler, Emit, Stress};
use wavelift_emulator::{Arg, Launch};
use wavelift_tests::{Build, Machine, emulate, rows};

const CDNA: [Machine; 3] = [Machine::GFX908, Machine::GFX90A, Machine::GFX942];

#[test]
fn random_programs_give_what_each_lane_computes() {
    let seeds = std::env::var("WAVELIFT_SEEDS").map_or(120, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (program, input) = (Program::new(seed), rows::input(seed));
        let stress =
            [&[][..], &[], &[], &[Stress::Spills], &[Stress::Moves]][seed as usize % 5].to_vec();
        let build = Build { stress, ..Build::new(CDNA[seed as usize % 3], seed % 16 != 0) };
        let outcome = build.compile(&program.to_string());
        let outcome =
            outcome.and_then(|it| rows::check_object(&it, &input, &program.expected(&input)));
        outcome.unwrap_or_else(|why| panic!("seed {seed}, {build}: {why}\n{program}"));
    }
}

const TILES: usize = 16;

/// A loop over sixteen 32 by 32 accumulators, which the lanes below `%limit` enter if `is_guarded`.
fn tiles(is_guarded: bool) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..TILES).map(line).collect::<String>();
    let phis =
        each(&|k| format!("%c{k} = phi <16 x float> [zeroinitializer, %entry], [%d{k}, %loop]\n"));
    let products = each(&|k| {
        format!(
            "%b{k} = fadd float %b, {k}.0
             %d{k} = call <16 x float> @llvm.amdgcn.mfma.f32.32x32x2f32(float %a, float %b{k},
               <16 x float> %c{k}, i32 0, i32 0, i32 0)\n"
        )
    });
    let stores = each(&|k| {
        format!(
            "%p{k} = getelementptr <16 x float>, ptr addrspace(1) %row, i32 {k}
             store <16 x float> %d{k}, ptr addrspace(1) %p{k}\n"
        )
    });
    let enter = if is_guarded { "i1 %in, label %loop, label %end" } else { "label %loop" };
    format!(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %ids, float %half, i32 %n, i32 %limit)
             "amdgpu-flat-work-group-size"="1,256" {{
           entry:
             %id = call i32 @llvm.amdgcn.workitem.id.x()
             %row = getelementptr [{TILES} x <16 x float>], ptr addrspace(1) %out, i32 %id
             %a = fadd float %half, %half
             %in = icmp ult i32 %id, %limit
             br {enter}
           loop:
             %i = phi i32 [0, %entry], [%next, %loop]
             {phis}%b = uitofp i32 %i to float
             {products}%next = add i32 %i, 1
             %more = icmp ult i32 %next, %n
             br i1 %more, label %loop, label %done
           done:
             {stores}br label %end
           end:
             %own = getelementptr i32, ptr addrspace(1) %ids, i32 %id
             store i32 %id, ptr addrspace(1) %own
             ret void
           }}"#
    )
}

#[test]
fn sixteen_large_accumulators_stay_in_place_through_a_loop() {
    const TRIPS: u32 = 3;
    for (machine, is_guarded) in CDNA.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let source = tiles(is_guarded);
        let text =
            Compiler::new().gpu(machine.gpu).compile("tiles.ll", &source, Emit::Asm).unwrap();
        let text = String::from_utf8(text).unwrap();
        let body = text.split("; %loop").nth(1).unwrap().split("s_cbranch").next().unwrap();
        assert_eq!(body.matches("v_mfma").count(), TILES, "{text}");
        for unwanted in ["v_accvgpr", "v_mov", "v_swap", "scratch_", "buffer_"] {
            assert!(!body.contains(unwanted), "{machine} has {unwanted} in\n{body}");
        }
        // The second wave is outside the guard.
        let (out, ids) = (Arg::buffer(&[-1f32; 128 * TILES * 16]), Arg::buffer(&[0u32; 128]));
        let args = [out, ids, Arg::value(1f32), Arg::value(TRIPS), Arg::value(64u32)];
        let object = machine.compile(&source, true).unwrap();
        let outcome = emulate(&object, &Launch::new([1; 3], [128, 1, 1], args)).unwrap();
        let element = |at: usize| match (at / (16 * TILES), at / 16 % TILES) {
            (64.., _) if is_guarded => -1.0,
            (_, tile) => (0..TRIPS).map(|trip| 2.0 * 2.0 * (trip as f32 + tile as f32)).sum(),
        };
        assert!(outcome.buffer::<f32>(0).into_iter().eq((0..128 * TILES * 16).map(element)));
        assert!(outcome.buffer::<u32>(1).into_iter().eq(0..128));
    }
}

//! Scalar addresses, replayed loads, wide stores and the write-back of L2.

use crate::{assembly, instructions, operands, overlap, run};
use wavelift_emulator::Arg;
use wavelift_tests::Machine;

#[test]
fn each_part_of_a_scalar_address_is_aligned() {
    let bytes: Vec<u8> = (0..128u8).map(|byte| byte.wrapping_mul(37)).collect();
    // The element, the bits that are set in its index, and a constant after that.
    let forms = [(2, 1, 0), (2, 1, 1), (2, 1, 2), (2, 1, -2), (1, 3, 0), (1, 3, 2), (1, 3, -5)];
    for (size, set, more) in forms {
        let bits = 8 * size;
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) byref([128 x i8]) align 4 %s, i32 %i) {{
               %odd = or i32 %i, {set}
               %p = getelementptr i{bits}, ptr addrspace(4) %s, i32 %odd
               %q = getelementptr i{bits}, ptr addrspace(4) %p, i32 {more}
               %v = load i{bits}, ptr addrspace(4) %q, align {size}
               %w = zext i{bits} %v to i32
               store i32 %w, ptr addrspace(1) %out
               ret void
             }}"
        );
        for machine in [Machine::GFX900, Machine::GFX942, Machine::GFX1100] {
            let text = assembly(machine, &source);
            assert!(!text.contains("global_load"), "{text}");
            for load in instructions(&text).into_iter().filter(|inst| inst.starts_with("s_load")) {
                let immediate = load.rsplit_once("0x").map_or("0", |(_, digits)| digits);
                assert_eq!(u32::from_str_radix(immediate, 16).unwrap() % 4, 0, "{load}");
            }
            let args = [Arg::buffer(&[0u32]), Arg::Value(bytes.clone()), Arg::value(20u32)];
            let element = &bytes[(size * ((20 | set) + more)) as usize..][..size as usize];
            let expected = element.iter().rfold(0, |all, &byte| all << 8 | u32::from(byte));
            assert_eq!(run(machine, &source, &args).buffer::<u32>(0), [expected], "{text}");
        }
    }
}

#[test]
fn a_scalar_load_that_may_be_replayed_halfway_keeps_its_address() {
    let plain = |dwords: u32, align: u32| {
        format!(
            "define void @f(ptr addrspace(4) inreg %in, i32 inreg %i, ptr addrspace(1) %out) {{
               %p = load ptr addrspace(4), ptr addrspace(4) %in
               %v = load <{dwords} x i32>, ptr addrspace(4) %p, align {align}
               store <{dwords} x i32> %v, ptr addrspace(1) %out
               ret void
             }}"
        )
    };
    let buffer = "define <4 x i32> @f(<4 x i32> inreg %r, i32 inreg %o) {
          %v = call <4 x i32> @llvm.amdgcn.s.buffer.load.v4i32(<4 x i32> %r, i32 %o, i32 0)
          ret <4 x i32> %v
        }";
    let overlaps = |gpu, source: &str| {
        let text = assembly(Machine { gpu, features: "" }, source);
        let is_load = |inst: &&str| inst.starts_with("s_") && inst.contains("_load_");
        let load = operands(instructions(&text).into_iter().rfind(is_load).unwrap());
        load[1..].iter().any(|source| overlap('s', load[0], source))
    };
    let sources =
        [plain(2, 4), plain(4, 4), plain(4, 8), plain(8, 16), plain(16, 32), buffer.into()];
    for source in &sources {
        for gpu in ["gfx900", "gfx90a:xnack+", "gfx942"] {
            assert!(!overlaps(gpu, source), "{gpu}: {source}");
        }
    }
    assert!(sources.iter().any(|source| overlaps("gfx90a:xnack-", source)));
    assert!([2, 4, 8].into_iter().any(|dwords| overlaps("gfx90a", &plain(dwords, 4 * dwords))));
}

#[test]
fn the_data_of_a_wide_buffer_store_outlives_the_next_instruction_on_gfx942() {
    for dwords in [3, 4] {
        let ty = format!("<{dwords} x float>");
        let source = format!(
            "define {ty} @f({ty} %v, ptr addrspace(8) inreg %r, i32 inreg %so, i32 %o) {{
               call void @llvm.amdgcn.raw.ptr.buffer.store({ty} %v, ptr addrspace(8) %r, i32 %o, i32 %so, i32 0)
               %w = fmul {ty} %v, %v
               ret {ty} %w
             }}"
        );
        for machine in [Machine::GFX90A, Machine::GFX942] {
            let text = assembly(machine, &source);
            let insts = instructions(&text);
            let at = insts.iter().position(|inst| inst.starts_with("buffer_store")).unwrap();
            let [store, next] = [at, at + 1].map(|at| operands(insts[at])[0]);
            assert_eq!(overlap('v', store, next), machine == Machine::GFX90A, "{text}");
        }
    }
}

#[test]
fn a_write_back_is_waited_for_even_when_nothing_else_is_outstanding() {
    let releases = [
        "store atomic i32 %x, ptr addrspace(1) %p release, align 4",
        "%old = atomicrmw add ptr addrspace(1) %p, i32 %x seq_cst",
        "fence release\nstore atomic i32 %x, ptr addrspace(1) %p monotonic, align 4",
    ];
    for release in releases {
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) {{
               store i32 1, ptr addrspace(1) %q
               %x = load volatile i32, ptr addrspace(1) %q
               {release}
               ret void
             }}"
        );
        for machine in [Machine::GFX90A, Machine::GFX942] {
            let text = assembly(machine, &source);
            let insts = instructions(&text);
            let at = insts.iter().position(|inst| inst.starts_with("buffer_wbl2")).unwrap();
            assert!(insts[at + 1].starts_with("s_waitcnt vmcnt(0)"), "{text}");
        }
    }
}

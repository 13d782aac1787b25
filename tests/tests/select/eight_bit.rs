//! Conversions of 8-bit floats, beside a table of all their values.

use wavelift_emulator::{Arg, Launch};
use wavelift_tests::Machine;

/// The name, the bits of the fraction, and the bias.
const FORMATS: [(&str, u32, i32); 2] = [("fp8", 3, 8), ("bf8", 2, 16)];

fn value(code: u32, fraction: u32, bias: i32) -> f32 {
    let (exponent, rest) = ((code & 0x7f) >> fraction, (code % (1 << fraction)) as f32);
    let size = match exponent {
        0 => rest / (1 << fraction) as f32 * 2f32.powi(1 - bias),
        _ => (1.0 + rest / (1 << fraction) as f32) * 2f32.powi(exponent as i32 - bias),
    };
    match code {
        0x80 => f32::NAN,
        0x81.. => -size,
        _ => size,
    }
}

/// Runs `body`, which makes the word `%r` from the word `%x`, on each input.
fn map(opening: &str, body: &str, inputs: &[u32]) -> Vec<u32> {
    let source = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %io) {{
           {opening}
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %at = getelementptr i32, ptr addrspace(1) %io, i32 %id
           %x = load i32, ptr addrspace(1) %at
           %f = bitcast i32 %x to float
           {body}
           store i32 %r, ptr addrspace(1) %at
           ret void
         }}"
    );
    let launch = Launch::new([1; 3], [inputs.len() as u32, 1, 1], [Arg::buffer(inputs)]);
    let [plain, optimized] = [false, true].map(|level| {
        Machine::GFX942
            .execute(&source, level, &launch)
            .unwrap_or_else(|why| panic!("{why}"))
            .buffer(0)
    });
    assert_eq!(plain, optimized);
    plain
}

#[test]
fn every_code_widens_from_every_byte() {
    for ((name, fraction, bias), byte) in
        FORMATS.into_iter().flat_map(|it| (0..4).map(move |at| (it, at)))
    {
        let inputs: Vec<u32> =
            (0..256).map(|code| (0x5a3c_6900u32 | code).rotate_left(8 * byte)).collect();
        let alone = format!("%w = call float @llvm.amdgcn.cvt.f32.{name}(i32 %x, i32 {byte})");
        let paired = format!(
            "%two = call <2 x float> @llvm.amdgcn.cvt.pk.f32.{name}(i32 %x, i1 {})
             %w = extractelement <2 x float> %two, i32 {}",
            byte > 1,
            byte % 2
        );
        for body in [alone, paired] {
            for (code, bits) in
                (0..).zip(map("", &(body + "\n%r = bitcast float %w to i32"), &inputs))
            {
                let (found, wanted) = (f32::from_bits(bits), value(code, fraction, bias));
                assert!(found == wanted || found.is_nan() && wanted.is_nan(), "{name} {code:#x}");
            }
        }
    }
}

#[test]
fn narrowing_rounds_to_even_and_keeps_the_other_half() {
    for ((name, fraction, bias), high) in
        FORMATS.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let mut cases = Vec::new();
        for code in 0..0x7f {
            let [below, above] = [code, code + 1].map(|it| value(it, fraction, bias));
            let tie = (below + above) / 2.0;
            cases.extend([(below, code), (tie.next_down(), code), (tie.next_up(), code + 1)]);
            cases.push((tie, code + code % 2));
        }
        let body = format!(
            "%minus = fneg float %f
             %r = call i32 @llvm.amdgcn.cvt.pk.{name}.f32(float %f, float %minus, i32 305419896, i1 {high})"
        );
        let inputs: Vec<u32> = cases.iter().map(|case| case.0.to_bits()).collect();
        for ((input, code), found) in cases.into_iter().zip(map("", &body, &inputs)) {
            let pair = code | if code == 0 { 0 } else { (code | 0x80) << 8 };
            assert_eq!(
                found,
                if high { pair << 16 | 0x5678 } else { 0x1234_0000 | pair },
                "{input}"
            );
        }
    }
}

#[test]
fn overflow_gives_a_nan_unless_the_mode_saturates() {
    let body = "%r = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %f, float 0.0, i32 0, i1 false)";
    let inputs = [1e6, -1e6, f32::NAN].map(f32::to_bits);
    assert_eq!(map("", body, &inputs), [0x80; 3]);
    let saturate = "call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)";
    assert_eq!(map(saturate, body, &inputs), [0x7f, 0xff, 0x80]);
}

/// A quarter of the way from 1 to the next number goes up for a quarter of the seeds.
#[test]
fn stochastic_rounding_is_fair_in_each_byte() {
    for ((name, fraction, bias), byte) in
        FORMATS.into_iter().flat_map(|it| (0..4).map(move |at| (it, at)))
    {
        let (input, one) = (1.0 + 0.25 / f64::from(1 << fraction), (bias as u32) << fraction);
        let body = format!(
            "%r = call i32 @llvm.amdgcn.cvt.sr.{name}.f32(float {input:e}, i32 %x, i32 -1, i32 {byte})"
        );
        let found = map("", &body, &(0..64).map(|seed| seed << 26).collect::<Vec<u32>>());
        let count = |code: u32| {
            found.iter().filter(|&&it| it.rotate_right(8 * byte) == !0xff | code).count()
        };
        assert_eq!([one, one + 1].map(count), [48, 16]);
    }
}

#[test]
fn a_half_that_overflows_has_the_mode_of_its_place() {
    let body = "%early = fptrunc float %f to half
        call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)
        %late = fptrunc float %f to half
        %first = insertelement <2 x half> poison, half %early, i32 0
        %both = insertelement <2 x half> %first, half %late, i32 1
        %r = bitcast <2 x half> %both to i32";
    assert_eq!(map("", body, &[1e6f32.to_bits()]), [0x7bff_7c00]);
}

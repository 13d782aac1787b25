//! The rounding mode: each operation has the one that was set before it, and no other.

use crate::check;
use half::f16;

/// `FLT_ROUNDS` for each directed mode, and the name that metadata has for it.
const MODES: [(u32, &str); 3] = [(0, "towardzero"), (2, "upward"), (3, "downward")];

/// `nearest` or its neighbour, given by how much the exact value exceeds `nearest`.
fn directed(mode: u32, nearest: f32, excess: f64) -> f32 {
    match mode == 2 || mode == 0 && nearest < 0.0 {
        true if excess > 0.0 => nearest.next_up(),
        false if excess < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

fn rounded(mode: u32, exact: f64) -> f32 {
    directed(mode, exact as f32, exact - f64::from(exact as f32))
}

/// `%x` has either sign and a size from 1 to 2.
const OPERAND: &str = "%fraction = and i32 %a, -2139095041
    %bits = or i32 %fraction, 1065353216
    %x = bitcast i32 %bits to float";

fn operand(a: u32) -> f64 {
    f32::from_bits(a & 0x807f_ffff | 0x3f80_0000).into()
}

/// `operation` gives a float. It runs in each mode, and the same again at nearest before and after.
fn check_modes(
    preparation: &str,
    operation: &str,
    expected: impl Fn(u32, u32) -> f32,
    nearest: impl Fn(u32) -> f32,
) {
    for (mode, _) in MODES {
        let body = format!(
            "{OPERAND}
             {preparation}
             %before = {operation}
             call void @llvm.set.rounding(i32 {mode})
             %within = {operation}
             call void @llvm.set.rounding(i32 1)
             %after = {operation}
             %b0 = bitcast float %before to i32
             %b1 = bitcast float %within to i32
             %b2 = bitcast float %after to i32
             %both = add i32 %b0, %b2
             %scaled = mul i32 %both, 5
             %r = add i32 %scaled, %b1"
        );
        check("", &body, |_, a, _| {
            nearest(a).to_bits().wrapping_mul(10).wrapping_add(expected(mode, a).to_bits())
        });
    }
}

fn check_exact(preparation: &str, operation: &str, exact: impl Fn(u32) -> f64) {
    check_modes(preparation, operation, |mode, a| rounded(mode, exact(a)), |a| exact(a) as f32);
}

#[test]
fn arithmetic_stays_between_the_writes() {
    check_exact("", "fmul float %x, %x", |a| operand(a) * operand(a));
    check_exact("", "fadd float %x, 1000.0", |a| operand(a) + 1000.0);
    check_exact("", "fadd float 16777216.0, 1.5", |_| 16_777_217.5);
}

#[test]
fn conversions_heed_the_mode() {
    check_exact("", "sitofp i32 %a to float", |a| (a as i32).into());
    check_exact(
        "%long = sext i32 %a to i64\n%wide = mul i64 %long, 12345",
        "sitofp i64 %wide to float",
        |a| f64::from(a as i32) * 12345.0,
    );
    check_exact("%double = uitofp i32 %a to double", "fptrunc double %double to float", f64::from);
}

#[test]
fn quotients_and_roots_heed_the_mode() {
    let third = |a| operand(a) as f32 / 3.0;
    check_modes(
        "",
        "fdiv float %x, 3.0",
        |mode, a| directed(mode, third(a), operand(a) - 3.0 * f64::from(third(a))),
        third,
    );
    let root = |a| (operand(a).abs() as f32).sqrt();
    let expected = |mode, a| directed(mode, root(a), operand(a).abs() - f64::from(root(a)).powi(2));
    check_modes(
        "%size = call float @llvm.fabs.f32(float %x)",
        "call float @llvm.sqrt.f32(float %size)",
        expected,
        root,
    );
}

#[test]
fn integer_division_is_exact_in_every_mode() {
    for (mode, _) in MODES {
        let body = format!(
            "call void @llvm.set.rounding(i32 {mode})
             %by = add i32 %tid, 1
             %r = udiv i32 %a, %by"
        );
        check("", &body, |lane, a, _| a / (lane + 1));
    }
}

#[test]
fn a_callee_sets_the_mode_for_its_caller_and_a_constrained_one_follows_it() {
    let definitions = r#"define internal void @up() noinline {
          call void @llvm.set.rounding(i32 2)
          ret void
        }
        define internal float @square(float %x) noinline strictfp {
          %y = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.dynamic", metadata !"fpexcept.ignore")
          %z = call float @llvm.experimental.constrained.fadd.f32(float 16777216.0, float 0.5, metadata !"round.dynamic", metadata !"fpexcept.ignore")
          %w = call float @llvm.experimental.constrained.fsub.f32(float %z, float 16777216.0, metadata !"round.dynamic", metadata !"fpexcept.ignore")
          %v = call float @llvm.experimental.constrained.fmul.f32(float %y, float %w, metadata !"round.dynamic", metadata !"fpexcept.ignore")
          ret float %v
        }"#;
    let body = format!(
        "{OPERAND}\ncall void @up()\n%y = call float @square(float %x)\n%r = bitcast float %y to i32"
    );
    check(definitions, &body, |_, a, _| (2.0 * rounded(2, operand(a) * operand(a))).to_bits());
}

#[test]
fn truncation_has_a_mode_of_its_own() {
    for (mode, name) in MODES {
        let body = format!(
            "%d = sitofp i32 %a to double
             %f = call float @llvm.fptrunc.round.f32.f64(double %d, metadata !\"round.{name}\")
             %r = bitcast float %f to i32"
        );
        check("", &body, |_, a, _| rounded(mode, (a as i32).into()).to_bits());
        let body = format!(
            "%any = bitcast i32 %a to float
             %x = call float @llvm.minnum.f32(float %any, float 1.0e6)
             %h = call half @llvm.fptrunc.round.f16.f32(float %x, metadata !\"round.{name}\")
             %bits = bitcast half %h to i16
             %wide = zext i16 %bits to i32
             %ordered = fcmp ord float %any, 0.0
             %r = select i1 %ordered, i32 %wide, i32 0"
        );
        check("", &body, |_, a, _| {
            let (exact, all) = (f32::from_bits(a).min(1e6), (0..=0x7c00).map(f16::from_bits));
            let mut sizes =
                all.filter(|it| match mode == 0 || (mode == 2) == exact.is_sign_negative() {
                    true => it.to_f32() <= exact.abs(),
                    false => it.to_f32() >= exact.abs(),
                });
            let ends = [sizes.clone().next(), sizes.next_back()].map(|it| it.unwrap().to_bits());
            let size = if mode == 0 || (mode == 2) == exact.is_sign_negative() {
                ends[1]
            } else {
                ends[0]
            };
            if f32::from_bits(a).is_nan() { 0 } else { u32::from(size) | a >> 31 << 15 }
        });
    }
}

#[test]
fn what_is_set_is_read_back_and_the_environment_restores_it() {
    for mode in [0, 1, 2, 3, 8, 13, 19] {
        let body = format!(
            "%saved = call i64 @llvm.get.fpenv.i64()
             %offset = sub i32 %n, 7
             %mode = add i32 %offset, {mode}
             call void @llvm.set.rounding(i32 %mode)
             %set = call i32 @llvm.get.rounding()
             call void @llvm.set.fpenv.i64(i64 %saved)
             %restored = call i32 @llvm.get.rounding()
             %high = shl i32 %restored, 8
             %r = or i32 %high, %set"
        );
        check("", &body, |_, _, _| 0x100 | mode);
    }
}

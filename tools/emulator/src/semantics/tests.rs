//! The formulas on values whose results are known.

use wavelift_amdgpu::isa::Op;

use super::number::{Format, Mode, Type};
use super::vector::{Controls, Operation};
use super::{atomic, scalar};
use crate::memory::junk;

const KEEP_DENORMALS: u32 = 0xf << Mode::DENORMALS_SHIFT;
const USUAL: u32 = KEEP_DENORMALS | Mode::IEEE | Mode::DX10_CLAMP;

/// With and without IEEE, and with denormals kept or flushed.
pub(super) const MODES: [u32; 5] = [0, 0x3f0, 0x1c0, 0x250, 0xa0];

/// Each with its instruction's name.
pub(super) fn vector_operations() -> impl Iterator<Item = (Operation, String)> {
    let names = Op::all().map(|op| op.to_string());
    names.filter_map(|name| Some((Operation::named(name.strip_prefix("v_")?)?, name)))
}

fn controls(mode: u32) -> Controls {
    Controls { mode: Mode(mode), ..Controls::default() }
}

fn with(how: Controls, name: &str, sources: [u64; 3]) -> u64 {
    Operation::named(name).unwrap().apply(sources, false, 40, how).0
}

fn valu(name: &str, sources: [u64; 3]) -> u64 {
    with(controls(USUAL), name, sources)
}

fn single(value: f32) -> u64 {
    value.to_bits().into()
}

#[test]
fn vector_formulas_give_known_values() {
    let cases = [
        ("mul_i32_i24", [0xff80_0000, 2, 0], 0xff00_0000),
        ("mul_hi_u32_u24", [0xffff_ffff, 0xff_ffff, 0], 0xffff),
        ("mad_i64_i32", [0xffff_ffff, 5, 3], -2i64 as u64),
        ("mad_u32_u16", [0x1_0002, 3, 0x1_0000], 0x1_0006),
        ("bfe_i32", [0x8000_0000, 28, 8], 0xffff_fff8),
        ("bfe_u32", [0xffff_ffff, 4, 32], 0),
        ("bfm_b32", [4, 36, 0], 0xf0),
        ("ffbh_i32", [0xffff_0000, 0, 0], 16),
        ("ffbh_i32", [0xffff_ffff, 0, 0], 0xffff_ffff),
        ("alignbyte_b32", [0x1122_3344, 0x5566_7788, 5], 0x4455_6677),
        ("perm_b32", [0x8011_2233, 0x4455_6677, 0x0b0c_0400], 0xff00_3377),
        ("mbcnt_hi_u32_b32", [0xffff_ffff, 32, 0], 40),
        ("sad_u8", [0x0001_0aff, 0x0103_0500, 100], 363),
        ("msad_u8", [0x0001_0aff, 0x0103_0500, 100], 108),
        ("lerp_u8", [0x01ff, 0x02ff, 0x0100], 0x02ff),
        ("sat_pk_u8_i16", [0x0100_ffff, 0, 0], 0xff00),
        ("cvt_pk_i16_i32", [0x1_0000, 0x8000_0000, 0], 0x8000_7fff),
        ("cvt_f32_ubyte2", [0x0007_0000, 0, 0], single(7.0)),
        ("cvt_u32_f32", [single(-3.0), 0, 0], 0),
        ("cvt_i32_f32", [single(f32::NAN), 0, 0], 0),
        ("cvt_off_f32_i4", [8, 0, 0], single(-0.5)),
        ("cvt_pkrtz_f16_f32", [single(1e9), single(1.9999), 0], 0x3fff_7bff),
        ("fract_f32", [single(-1e-20), 0, 0], single(1f32.next_down())),
        ("mul_legacy_f32", [0, single(f32::INFINITY), 0], 0),
        ("sin_f32", [single(0.75), 0, 0], single(-1.0)),
        ("cos_f32", [single(-0.5), 0, 0], single(-1.0)),
        ("exp_f32", [single(3.0), 0, 0], single(8.0)),
        ("log_f32", [single(0.25), 0, 0], single(-2.0)),
        ("min_f32", [0, single(-0.0), 0], single(-0.0)),
        ("max_f32", [0x7f80_0001, single(1.0), 0], 0x7fc0_0001),
        ("max_f32", [0x7fc0_0001, single(1.0), 0], single(1.0)),
    ];
    for (name, sources, expected) in cases {
        assert_eq!(valu(name, sources), expected, "{name} {sources:x?}");
    }
}

#[test]
fn scalar_formulas_set_scc_as_documented() {
    let cases = [
        ("add_i32", [0x7fff_ffff, 1], (0x8000_0000, true)),
        ("add_u32", [0x7fff_ffff, 1], (0x8000_0000, false)),
        ("subb_u32", [5, 5], (0xffff_ffff, true)),
        ("lshl2_add_u32", [0x4000_0000, 1], (1, true)),
        ("min_i32", [3, 3], (3, false)),
        ("abs_i32", [0x8000_0000, 0], (0x8000_0000, true)),
        ("bfe_i64", [0xf0, 4 << 16 | 4], (u64::MAX, true)),
        ("bfe_u32", [0xf0, 4], (0, false)),
        ("flbit_i32_b64", [1, 0], (63, true)),
        ("flbit_i32", [0xffff_fffe, 0], (31, true)),
        ("wqm_b64", [0x102, 0], (0xf0f, true)),
        ("pack_hh_b32_b16", [0x1111_2222, 0x3333_4444], (0x3333_1111, true)),
        ("bitcmp1_b64", [1 << 40, 41], (0, false)),
    ];
    for (name, sources, expected) in cases {
        let operation = scalar::Operation::named(name).unwrap();
        assert_eq!(operation.apply(sources, 0, true), expected, "{name}");
    }
}

#[test]
fn denormals_follow_the_mode() {
    let (tiny, smallest_normal) = ([1, single(1.0), 0], single(f32::MIN_POSITIVE));
    assert_eq!(valu("mul_f32", tiny), 1);
    assert_eq!(valu("mad_f32", tiny), 0);
    let sources_only = controls(1 << Mode::DENORMALS_SHIFT);
    assert_eq!(with(sources_only, "mul_f32", [smallest_normal, single(-0.5), 0]), single(-0.0));
    assert_eq!(with(sources_only, "add_f32", [1, smallest_normal, 0]), smallest_normal + 1);
    assert_eq!(with(controls(0), "add_f32", [1, smallest_normal, 0]), smallest_normal);
    assert_eq!(with(controls(0xc << Mode::DENORMALS_SHIFT), "add_f64", [1, 1, 0]), 2);
}

#[test]
fn halves_saturate_where_they_overflow_and_keep_true_infinities() {
    const LARGEST: u64 = 0x7bff;
    const INFINITY: u64 = 0x7c00;
    let overflows = [
        ("add_f16", [LARGEST, LARGEST, 0]),
        ("fma_f16", [LARGEST, 0x4000, 0]),
        ("mad_f16", [0x3c00, LARGEST, LARGEST]),
        ("ldexp_f16", [1, 30_000, 0]),
        ("exp_f16", [LARGEST, 0, 0]),
        ("rcp_f16", [1, 0, 0]),
        ("cvt_f16_u16", [0xffff, 0, 0]),
        ("fma_mixlo_f16", [single(1e3), single(1e3), 0]),
    ];
    let saturating = controls(USUAL | Mode::FP16_OVERFLOW);
    for (name, sources) in overflows {
        assert_eq!(
            [valu(name, sources), with(saturating, name, sources)],
            [INFINITY, LARGEST],
            "{name}"
        );
    }
    for (name, a) in [("add_f16", INFINITY), ("exp_f16", INFINITY), ("rcp_f16", 0), ("rsq_f16", 0)]
    {
        assert_eq!(with(saturating, name, [a, 0, 0]), INFINITY, "{name}");
    }
    assert_eq!(with(saturating, "add_f32", [single(f32::MAX); 3]), single(f32::INFINITY));
}

#[test]
fn output_modifiers_follow_the_mode() {
    let doubled =
        |mode| with(Controls { scale: 1, ..controls(mode) }, "add_f32", [single(1.5), 0, 0]);
    assert_eq!([doubled(0), doubled(Mode::IEEE)], [single(3.0), single(1.5)]);
    let clamped = |mode, name, a| with(Controls { clamp: true, ..controls(mode) }, name, [a, 1, 0]);
    assert_eq!(clamped(USUAL, "add_f32", single(f32::NAN)), 0);
    assert_eq!(clamped(0, "add_f32", single(f32::NAN)), single(f32::NAN));
    assert_eq!(clamped(USUAL, "add_i16", 0x7fff), 0x7fff);
    assert_eq!(clamped(USUAL, "sub_u32", 0), 0);
}

/// The usual sequence: scale, refine a reciprocal and a quotient, undo the scale, fix up.
fn divide(format: Format, numerator: u64, denominator: u64) -> u64 {
    let step = |stem: &str, sources, flag| {
        let operation = Operation::named(&format!("{stem}_f{}", format.bits())).unwrap();
        operation.apply(sources, flag, 0, controls(USUAL))
    };
    let fma = |a, b, c| step("fma", [a, b, c], false).0;
    let (below, _) = step("div_scale", [denominator, denominator, numerator], false);
    let (above, scaled) = step("div_scale", [numerator, denominator, numerator], false);
    let minus_below = below ^ 1 << (format.bits() - 1);
    let inverse = step("rcp", [below, 0, 0], false).0;
    let inverse = fma(fma(minus_below, inverse, format.encode(1.0)), inverse, inverse);
    let quotient = step("mul", [above, inverse, 0], false).0;
    let quotient = fma(fma(minus_below, quotient, above), inverse, quotient);
    let rounded =
        step("div_fmas", [fma(minus_below, quotient, above), inverse, quotient], scaled).0;
    step("div_fixup", [rounded, denominator, numerator], false).0
}

#[test]
fn the_division_sequence_rounds_correctly_over_the_whole_range() {
    for format in [Format::Single, Format::Double] {
        for seed in 0..20_000 {
            let draw =
                |n: u64| u64::from(junk(4 * seed + n)) << 32 | u64::from(junk(4 * seed + n + 2));
            let [a, b] = [0, 1].map(|n| draw(n) >> (64 - format.bits()));
            let exact = format.decode(a) / format.decode(b);
            if !exact.is_nan() {
                assert_eq!(divide(format, a, b), format.encode(exact), "{a:#x} / {b:#x}");
            }
        }
    }
}

#[test]
fn segments_of_two_over_pi_add_up() {
    let segment = |index| f64::from_bits(valu("trig_preop_f64", [1f64.to_bits(), index, 0]));
    assert_eq!(segment(0) + segment(1), std::f64::consts::FRAC_2_PI);
    assert!(segment(1) > 0.0 && segment(1) < f64::EPSILON / 2.0);
}

#[test]
fn atomics_wrap_and_compare() {
    let cases = [
        ("inc", Type::U32, 7, [7, 0], 0),
        ("dec", Type::U32, 0, [7, 0], 7),
        ("smin", Type::U32, 1, [0xffff_ffff, 0], 0xffff_ffff),
        ("umin", Type::U32, 1, [0xffff_ffff, 0], 1),
        ("cmpst", Type::U32, 1, [1, 9], 9),
        ("cmpswap", Type::U32, 1, [9, 1], 9),
        ("cmpswap", Type::U32, 2, [9, 1], 2),
        ("mskor", Type::U32, 0xff, [0x0f, 0x100], 0x1f0),
        ("add", Type::F32, single(1.5), [single(2.0), 0], single(3.5)),
        ("max", Type::F32, single(-1.0), [single(-2.0), 0], single(-1.0)),
    ];
    for (name, ty, old, data, expected) in cases {
        let operation = atomic::Operation::named(name, ty).unwrap();
        assert_eq!(operation.apply(old, data, Mode(USUAL)), expected, "{name}");
    }
}

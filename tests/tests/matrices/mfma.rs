//! The MFMAs that gfx950 adds, and those whose 8-bit floats it changes.

use fastrand::Rng;

use crate::formats::llvm_name;
use crate::products::{Element, Lines, multiply, pack_indices, scatter};
use crate::registers::Registers;
use crate::{GFX950, run, vector};

const SMALL: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];
const EIGHT_BIT: [&str; 4] = ["fp8.fp8", "fp8.bf8", "bf8.fp8", "bf8.bf8"];

/// An operand's type in LLVM, and its bits.
type Operand = (String, Registers);

/// The matrices of one product.
struct Case {
    side: usize,
    types: [&'static str; 2],
    sum: Element,
    a: Lines,
    b: Lines,
    c: Lines,
}

impl Case {
    /// `types` is one name for both factors, or two.
    fn new(side: usize, lengths: [usize; 2], types: &[&'static str], random: &mut Rng) -> Self {
        let types = [types[0], types[types.len() - 1]];
        let sum = Element::named(if types[0] == "i8" { "i32" } else { "f32" });
        let [a, b] =
            [0, 1].map(|at| Element::named(types[at]).lines(side, lengths[at], sum, random));
        Self { side, types, sum, a, b, c: sum.lines(side, side, sum, random) }
    }

    /// A lane has runs of so many consecutive elements, which the groups of lanes take in turn.
    fn layout(&self, run: usize) -> impl Fn(usize, usize) -> Option<(usize, usize)> {
        let (side, groups) = (self.side, 64 / self.side);
        move |lane, item| {
            Some((lane % side, run * (lane / side + groups * (item / run)) + item % run))
        }
    }

    /// No run is longer than 16 bytes, except with elements of 6 bits.
    fn factor(&self, index: usize) -> Operand {
        let (lines, name) = ([&self.a, &self.b][index], self.types[index]);
        let (element, items) = (Element::named(name), lines[0].len() * self.side / 64);
        let (ty, run) = match element.bits() {
            16 => (vector(items, llvm_name(name)), items.min(8)),
            8 => (vector(items / 4, "i32"), items.min(16)),
            bits => (vector(bits, "i32"), 32),
        };
        (ty, element.pack(lines, (64, items), &self.layout(run)))
    }

    /// Adds the product to C twice. `rest` ends the arguments, and has `more` as `%d` and `%e`.
    fn check(
        &self,
        name: &str,
        factors: [Operand; 2],
        more: &[&Registers],
        rest: &str,
        [a, b]: [&Lines; 2],
    ) {
        let (items, layout) = (self.side * self.side / 64, self.layout(4));
        let sum = vector(items, if self.types[0] == "i8" { "i32" } else { "float" });
        let ([(of_a, in_a), (of_b, in_b)], in_c) =
            (&factors, self.sum.pack(&self.c, (64, items), &layout));
        let mut inputs = vec![(of_a.as_str(), in_a), (of_b, in_b), (&sum, &in_c)];
        inputs.extend(more.iter().map(|&registers| ("i32", registers)));
        let call =
            |c| format!("call {sum} @llvm.amdgcn.{name}({of_a} %a, {of_b} %b, {sum} {c}, {rest})");
        let body = format!("%once = {}\n%r = {}", call("%c"), call("%once"));
        let found = run(GFX950, &inputs, &sum, &body);
        self.sum.check(&found, &multiply(a, b, &multiply(a, b, &self.c)), items, &layout, &body);
    }

    fn factors(&self) -> [Operand; 2] {
        [0, 1].map(|index| self.factor(index))
    }
}

/// Both shapes of each type: the end of the intrinsic's name, the side, the depth and the types.
fn shapes(types: &[(&'static str, usize)]) -> Vec<(String, usize, usize, Vec<&'static str>)> {
    let both = |&(types, depth): &(&'static str, usize)| {
        let sum = if types == "i8" { "i32" } else { "f32" };
        [(16, depth), (32, depth / 2)].map(|(side, depth)| {
            (
                format!("{sum}.{side}x{side}x{depth}.{types}"),
                side,
                depth,
                types.split('.').collect(),
            )
        })
    };
    types.iter().flat_map(both).collect()
}

#[test]
fn dense_products_of_twice_the_depth() {
    let random = &mut Rng::with_seed(1);
    for (name, side, depth, types) in shapes(&[("f16", 32), ("bf16", 32), ("i8", 64)]) {
        let case = Case::new(side, [depth; 2], &types, random);
        case.check(
            &format!("mfma.{name}"),
            case.factors(),
            &[],
            "i32 0, i32 0, i32 0",
            [&case.a, &case.b],
        );
    }
}

#[test]
fn the_older_products_take_the_newer_8_bit_floats() {
    let random = &mut Rng::with_seed(2);
    for (name, side, depth, types) in shapes(&EIGHT_BIT.map(|types| (types, 32))) {
        let case = Case::new(side, [depth; 2], &types, random);
        let factors = case.factors().map(|(_, registers)| ("i64".into(), registers));
        case.check(
            &format!("mfma.{name}"),
            factors,
            &[],
            "i32 0, i32 0, i32 0",
            [&case.a, &case.b],
        );
    }
}

#[test]
fn sparse_products_with_each_set_of_indices() {
    let random = &mut Rng::with_seed(3);
    let types =
        [[("f16", 64), ("bf16", 64), ("i8", 128)].as_slice(), &EIGHT_BIT.map(|it| (it, 128))];
    for (name, side, depth, types) in shapes(&types.concat()) {
        let (case, items) =
            (Case::new(side, [depth / 2, depth], &types, random), depth * side / 128);
        for set in 0..16 / items {
            let (indices, whole) = scatter(&case.a, random);
            let indices = pack_indices(&indices, (64, items), set, &case.layout(items));
            let rest = format!("i32 %d, i32 0, i32 {set}");
            case.check(
                &format!("smfmac.{name}"),
                case.factors(),
                &[&indices],
                &rest,
                [&whole, &case.b],
            );
        }
    }
}

/// Scales for each 32 elements of each line, in one byte of a register, and the lines times them.
fn scaled(case: &Case, lines: &Lines, byte: usize, random: &mut Rng) -> (Registers, Lines) {
    let (mut scales, mut lines) = (Registers::random(64, random), lines.clone());
    for lane in 0..64 {
        let (exponent, factor) = match random.i32(-2..=2) {
            _ if lane == 37 => (0xff, f64::NAN),
            power => (127 + power, 2f64.powi(power)),
        };
        scales.set(lane, byte, 8, exponent as u32);
        lines[lane % case.side][32 * (lane / case.side)..][..32]
            .iter_mut()
            .for_each(|it| *it *= factor);
    }
    (scales, lines)
}

#[test]
fn scaled_products_of_every_two_formats() {
    let random = &mut Rng::with_seed(4);
    for (name, side, depth, _) in shapes(&[("f8f6f4", 128)]) {
        for number in 0..25 {
            let ([of_a, of_b], bytes) = ([number / 5, number % 5], [number % 4, number / 4 % 4]);
            let case = Case::new(side, [depth; 2], &[SMALL[of_a], SMALL[of_b]], random);
            let ((d, a), (e, b)) = (
                scaled(&case, &case.a, bytes[0], random),
                scaled(&case, &case.b, bytes[1], random),
            );
            let rest = format!(
                "i32 {of_a}, i32 {of_b}, i32 {}, i32 %d, i32 {}, i32 %e",
                bytes[0], bytes[1]
            );
            case.check(&format!("mfma.scale.{name}"), case.factors(), &[&d, &e], &rest, [&a, &b]);
        }
    }
}

/// Two scales of zero stand for none, and not for 2 to the -127.
#[test]
fn constant_scales() {
    let random = &mut Rng::with_seed(5);
    for (name, side, depth, _) in shapes(&[("f8f6f4", 128)]) {
        for (of_a, of_b) in [(0, 4), (1, 0), (2, 1), (3, 2), (4, 3)] {
            let case = Case::new(side, [depth; 2], &[SMALL[of_a], SMALL[of_b]], random);
            for (first, second, factor) in [(0, 0, 1.0), (130, 126, 4.0)] {
                let a =
                    case.a.iter().map(|row| row.iter().map(|it| it * factor).collect()).collect();
                let rest =
                    format!("i32 {of_a}, i32 {of_b}, i32 0, i32 {first}, i32 0, i32 {second}");
                case.check(
                    &format!("mfma.scale.{name}"),
                    case.factors(),
                    &[],
                    &rest,
                    [&a, &case.b],
                );
            }
        }
    }
}

/// Front ends pass eight dwords whatever the format.
#[test]
fn a_factor_may_be_wider_than_its_format() {
    let case = Case::new(16, [128; 2], &["fp4", "bf6"], &mut Rng::with_seed(6));
    let factors = case.factors().map(|(_, registers)| (vector(8, "i32"), registers));
    let rest = "i32 4, i32 3, i32 0, i32 127, i32 0, i32 127";
    case.check("mfma.scale.f32.16x16x128.f8f6f4", factors, &[], rest, [&case.a, &case.b]);
}

//! RDNA 4's WMMA and SWMMAC in both wave sizes, and the dot products that came with them.

use fastrand::Rng;

use crate::formats::Float;
use crate::products::{Element, Lines, multiply, pack_indices, scatter};
use crate::registers::Registers;
use crate::{GFX950, RDNA4, Waves, run, vector};

const EIGHT_BIT: [[&str; 2]; 4] = [["fp8", "fp8"], ["fp8", "bf8"], ["bf8", "fp8"], ["bf8", "bf8"]];

/// A matrix in the registers of a wave.
#[derive(Clone, Copy)]
struct Operand {
    name: &'static str,
    lanes: usize,
    /// The elements in each of its 16 lines.
    length: usize,
    is_factor: bool,
}

impl Operand {
    fn element(self) -> Element {
        Element::named(self.name)
    }

    /// The lanes, and the elements in each.
    fn size(self) -> (usize, usize) {
        (self.lanes, (16 * self.length / self.lanes).max(32 / self.element().bits()))
    }

    fn llvm_type(self) -> String {
        let items = self.size().1;
        match self.name {
            "f32" => vector(items, "float"),
            "f16" => vector(items, "half"),
            "bf16" => vector(items, "i16"),
            _ => vector(items * self.element().bits() / 32, "i32"),
        }
    }

    /// The layouts of AMD's guide, one by one.
    fn layout(self) -> impl Fn(usize, usize) -> Option<(usize, usize)> {
        move |lane, item| {
            let (group, items, quarter) = (lane / 16, self.size().1, self.length / 4);
            let at = match (self.is_factor && self.element().bits() == 16, self.lanes) {
                (true, 32) => quarter * (group + 2 * (item / quarter)) + item % quarter,
                (true, _) => quarter * group + item,
                (false, 64) if items == quarter => quarter * [0, 2, 1, 3][group] + item,
                (false, _) => items * group + item,
            };
            (at < self.length).then_some((lane % 16, at))
        }
    }

    fn pack(self, lines: &Lines) -> Registers {
        self.element().pack(lines, self.size(), &self.layout())
    }
}

/// Adds a product to C twice. It is sparse if there is a number for its `set` of indices.
fn check(
    waves: Waves,
    sum: &'static str,
    types: [&'static str; 2],
    depth: usize,
    set: Option<usize>,
) {
    let random = &mut Rng::with_seed(depth as u64);
    let operand = |name, length, is_factor| Operand { name, lanes: waves.1, length, is_factor };
    let given = if set.is_some() { depth / 2 } else { depth };
    let operands =
        [operand(types[0], given, true), operand(types[1], depth, true), operand(sum, 16, false)];
    let result = operands[2];
    let [a, b, c] = operands.map(|it| it.element().lines(16, it.length, result.element(), random));
    let [of_a, of_b, of_c] = operands.map(Operand::llvm_type);

    let (indices, scattered) = scatter(&a, random);
    let index_bits = 2 * operands[0].size().1;
    let indices =
        pack_indices(&indices, operands[0].size(), set.unwrap_or(0), &operands[0].layout());
    let (mut body, mut rest) = (String::new(), String::new());
    if let Some(set) = set.filter(|_| index_bits < 32) {
        body = format!(
            "%moved = lshr i32 %d, {}\n%set = trunc i32 %moved to i{index_bits}\n",
            set * index_bits
        );
        rest = format!(", i{index_bits} %set");
    } else if set.is_some() {
        rest = ", i32 %d".into();
    }
    if sum == "i32" || result.element().bits() == 16 && set.is_none() {
        rest += ", i1 false";
    }
    let (suffix, [sign_a, sign_b]) = match operands[0].element() {
        Element::Integer { bits, .. } => {
            (format!("iu{bits}"), types.map(|it| format!("i1 {}, ", it.starts_with('i'))))
        }
        Element::Float(Float { bits: 8, .. }) => (types.join("."), Default::default()),
        Element::Float(_) => (types[0].into(), Default::default()),
    };
    let family = if set.is_some() { "swmmac" } else { "wmma" };
    let name = format!("@llvm.amdgcn.{family}.{sum}.16x16x{depth}.{suffix}");
    let call =
        |c| format!("call {of_c} {name}({sign_a}{of_a} %a, {sign_b}{of_b} %b, {of_c} {c}{rest})");
    body += &format!("%once = {}\n%r = {}", call("%c"), call("%once"));

    let packed = [operands[0].pack(&a), operands[1].pack(&b), result.pack(&c)];
    let inputs =
        [(of_a.as_str(), &packed[0]), (&of_b, &packed[1]), (&of_c, &packed[2]), ("i32", &indices)];
    let whole = if set.is_some() { &scattered } else { &a };
    let expected = multiply(whole, &b, &multiply(whole, &b, &c));
    let (found, what) = (run(waves, &inputs, &of_c, &body), format!("{}\n{body}", waves.0));
    result.element().check(&found, &expected, result.size().1, &result.layout(), &what);
}

/// The sum, the factors and the depth of each dense product. A sparse one is twice as deep.
fn products() -> Vec<(&'static str, [&'static str; 2], usize)> {
    let mut all = Vec::new();
    for half in ["f16", "bf16"] {
        all.extend([("f32", [half; 2], 16), (half, [half; 2], 16)]);
    }
    all.extend(EIGHT_BIT.map(|types| ("f32", types, 16)));
    for (signed, unsigned, depth) in [("i8", "u8", 16), ("i4", "u4", 16), ("i4", "u4", 32)] {
        all.extend([("i32", [signed, unsigned], depth), ("i32", [unsigned, signed], depth)]);
    }
    all
}

#[test]
fn dense_products() {
    for waves in RDNA4 {
        products()
            .into_iter()
            .for_each(|(sum, types, depth)| check(waves, sum, types, depth, None));
    }
}

#[test]
fn sparse_products_with_each_set_of_indices() {
    for waves in RDNA4 {
        for (sum, types, given) in products() {
            let a = Operand { name: types[0], lanes: waves.1, length: given, is_factor: true };
            (0..16 / a.size().1).for_each(|set| check(waves, sum, types, 2 * given, Some(set)));
        }
    }
}

/// `body` makes `%r` from two dwords of elements and a float, of which `addend` is what counts.
fn check_dot(waves: Waves, types: [&str; 2], ty: &str, body: &str, addend: fn(f64) -> f64) {
    let (random, sum) = (&mut Rng::with_seed(7), Element::named("f32"));
    let (own, count) = (|lane, item| Some((lane, item)), 32 / Element::named(types[0]).bits());
    let operands = [(Element::named(types[0]), count), (Element::named(types[1]), count), (sum, 1)];
    let [(a, in_a), (b, in_b), (c, in_c)] = operands.map(|(element, count)| {
        let lines = element.lines(64, count, sum, random);
        let registers = element.pack(&lines, (64, count), &own);
        (lines, registers)
    });
    let dot = |lane: usize| (0..count).map(|at| a[lane][at] * b[lane][at]).sum::<f64>();
    let expected = (0..64).map(|lane| vec![dot(lane) + addend(c[lane][0])]).collect();
    let found = run(waves, &[(ty, &in_a), (ty, &in_b), ("float", &in_c)], "float", body);
    sum.check(&found, &expected, 1, &own, body);
}

#[test]
fn dot_products_of_8_bit_floats() {
    for (waves, types) in RDNA4.into_iter().cycle().zip(EIGHT_BIT) {
        let call = |addend| {
            format!(
                "%size = call float @llvm.fabs.f32(float %c)
                 %minus = fneg float %size
                 %r = call float @llvm.amdgcn.dot4.f32.{}(i32 %a, i32 %b, float {addend})",
                types.join(".")
            )
        };
        check_dot(waves, types, "i32", &call("%c"), |c| c);
        check_dot(waves, types, "i32", &call("%minus"), |c| -c.abs());
    }
}

#[test]
fn dot_products_of_bf16() {
    let ty = "<2 x bfloat>";
    let body = format!(
        "%r = call float @llvm.amdgcn.fdot2.f32.bf16({ty} %a, {ty} %b, float %c, i1 false)"
    );
    check_dot(GFX950, ["bf16"; 2], ty, &body, |c| c);
}

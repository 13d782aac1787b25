//! Every conversion of small floats, from and to each part of a register.

use fastrand::Rng;
use wavelift_amdgpu::isa::Op;

use crate::formats::{Float, llvm_name};
use crate::products::places;
use crate::registers::Registers;
use crate::{GFX950, RDNA4, Waves, llc, run, vector};

const LANES: usize = 512;
/// Sets `FP16_OVFL`.
const SATURATE: &str = "call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)\n";

/// An intrinsic, as its name describes it. Its inputs are `%a` and perhaps `%b`, the seed `%c`, the
/// scale `%d` and the old result `%e`.
struct Conversion<'a> {
    name: &'a str,
    from: Float,
    to: Float,
    source_type: String,
    result_type: String,
    count: usize,
    /// How many operands hold the values. Two take turns.
    inputs: usize,
    is_random: bool,
    is_scaled: bool,
    /// The exponent of the scale, if that is a constant.
    power: Option<i32>,
}

impl<'a> Conversion<'a> {
    fn named(name: &'a str) -> Self {
        let words: Vec<&str> = name.split('.').collect();
        let [.., to_name, from_name] = words[..] else { panic!("{name}") };
        let (from, to) = (Float::named(from_name), Float::named(to_name));
        let (is_random, is_scaled) = (words.contains(&"sr"), words.contains(&"scalef32"));
        let count =
            if from.bits.min(to.bits) == 6 { 32 } else { 1 + usize::from(words.contains(&"pk")) };
        let has_two = words.contains(&"2xpk16") || count == 2 && from.bits == 32 && !is_random;
        let inputs = 1 + usize::from(has_two);
        let source_type = match from.bits {
            4 | 8 => "i32".into(),
            6 => vector(6, "i32"),
            _ => vector(count / inputs, llvm_name(from_name)),
        };
        let result_type = match to.bits {
            8 if is_scaled && count == 2 => vector(2, "i16"),
            4 | 8 => "i32".into(),
            6 => vector(6, "i32"),
            bits => vector(count.max(32 / bits), llvm_name(to_name)),
        };
        Self {
            name,
            from,
            to,
            source_type,
            result_type,
            count,
            inputs,
            is_random,
            is_scaled,
            power: None,
        }
    }

    /// Among how many parts of a dword the source is chosen, and the result.
    fn parts(&self) -> [usize; 2] {
        let parts = |format: Float| (32 / (self.count * format.bits)).max(1);
        [if self.from.bits < 16 { parts(self.from) } else { 1 }, parts(self.to)]
    }

    fn call(&self, chosen: [usize; 2]) -> String {
        let mut arguments: Vec<String> = ["a", "b"][..self.inputs]
            .iter()
            .map(|it| format!("{} %{it}", self.source_type))
            .collect();
        arguments.extend(self.is_random.then(|| "i32 %c".into()));
        let scale = self.power.map_or("%d".into(), |power| format!("{:?}", 2f64.powi(power)));
        arguments.extend(self.is_scaled.then(|| format!("float {scale}")));
        if self.parts()[1] > 1 {
            let at = if self.is_scaled || self.to.bits == 16 { 0 } else { arguments.len() };
            arguments.insert(at, format!("{} %e", self.result_type));
        }
        for (parts, part) in self.parts().into_iter().zip(chosen) {
            match parts {
                2 => arguments.push(format!("i1 {}", part == 1)),
                4 => arguments.push(format!("i32 {part}")),
                _ => {}
            }
        }
        let call = format!(
            "call {} @llvm.amdgcn.cvt.{}({})",
            self.result_type,
            self.name,
            arguments.join(", ")
        );
        if llc().is_none() || !self.name.contains("sr.pk.fp4") {
            return format!("%r = {call}");
        }
        // llc 22 does not tie the old value of these to the result, so the other bytes are junk.
        let mask = 0xff_i32 << (8 * chosen[1]);
        format!(
            "%whole = {call}
             %new = and i32 %whole, {mask}
             %kept = and i32 %e, {}
             %r = or i32 %new, %kept",
            !mask
        )
    }

    fn check(&self, waves: Waves, saturates: bool) {
        let [sources, results] = self.parts();
        places(sources, results)
            .for_each(|chosen| self.check_parts(waves, chosen.into(), saturates));
    }

    fn check_parts(&self, waves: Waves, chosen: [usize; 2], saturates: bool) {
        let random = &mut Rng::with_seed((4 * chosen[0] + chosen[1]) as u64);
        let [mut a, mut b, seeds, mut scales, old] =
            [(); 5].map(|()| Registers::random(LANES, random));
        let mut expected = old.clone();
        for lane in 0..LANES {
            // Only the exponent of a scale counts.
            let power = if self.is_scaled { self.power.unwrap_or(random.i32(-3..=3)) } else { 0 };
            scales.set(lane, 0, 32, random.u32(..) & 0x807f_ffff | ((127 + power) as u32) << 23);
            let (scale, mut seed) = (2f64.powi(power), seeds.get(lane, 0, 32));
            for at in 0..self.count {
                let (code, exact) = if self.from.bits < self.to.bits {
                    let code = (lane + at * (1 + lane / 8)) as u32 % (1 << self.from.bits);
                    (code, self.from.value(code) * scale)
                } else {
                    // Without a scale, noise counts for less in a denormal result.
                    let is_normal = self.is_random && !self.is_scaled && self.to.bits == 8;
                    let code = self.from.code(near_a_step(self.to, is_normal, random) * scale);
                    (code, self.from.value(code) / scale)
                };
                let input = if at % self.inputs == 0 { &mut a } else { &mut b };
                input.set(lane, chosen[0] * self.count + at / self.inputs, self.from.bits, code);
                let result = self.to.rounded(exact, self.is_random.then_some(seed), saturates);
                expected.set(lane, chosen[1] * self.count + at, self.to.bits, result);
                seed = (seed << 1) ^ ((seed >> 31) * 197);
            }
        }
        let (source, result) = (self.source_type.as_str(), self.result_type.as_str());
        let inputs =
            [(source, &a), (source, &b), ("i32", &seeds), ("float", &scales), (result, &old)];
        let body = if saturates { SATURATE } else { "" }.to_owned() + &self.call(chosen);
        let found = run(waves, &inputs, result, &body);
        for (lane, item) in places(LANES, self.count * self.parts()[1]) {
            let [found, expected] = [&found, &expected].map(|it| it.get(lane, item, self.to.bits));
            assert!(
                self.to.agree(found, expected),
                "element {item} of lane {lane} is {found:#x}, not {expected:#x}, on {}: {body}",
                waves.0
            );
        }
    }
}

/// Mostly a value of the format, a tie or something between; sometimes one that is out of range.
fn near_a_step(format: Float, is_normal: bool, random: &mut Rng) -> f64 {
    let least = if is_normal { 1 << format.fraction } else { 0 };
    let code = match random.u8(..16) {
        0 => format.largest,
        1 => least,
        _ => random.u32(least..=format.largest),
    };
    let way = [0.0, 0.5, random.f64(), random.f64()][random.usize(..4)];
    let size = match random.u8(..32) {
        0 => return f64::NAN,
        1 => f64::INFINITY,
        2 => 3.0 * format.size(format.largest),
        _ => format.size(code) + way * (format.size(code + 1) - format.size(code)),
    };
    if random.bool() { -size } else { size }
}

fn scaled_names() -> Vec<String> {
    let scaled = Op::all().filter(|op| op.name().starts_with("V_CVT_SCALEF32_"));
    scaled.map(|op| op.name()["V_CVT_".len()..].to_lowercase().replace('_', ".")).collect()
}

#[test]
fn with_a_scale() {
    assert_eq!(scaled_names().len(), 49);
    scaled_names().iter().for_each(|name| Conversion::named(name).check(GFX950, false));
}

/// 1 is an inline constant, and 8 is not.
#[test]
fn with_a_constant_scale() {
    for (name, power) in scaled_names().iter().flat_map(|name| [(name, 0), (name, 3)]) {
        Conversion { power: Some(power), ..Conversion::named(name) }.check_parts(
            GFX950,
            [0, 0],
            false,
        );
    }
}

#[test]
fn without_a_scale() {
    for waves in [GFX950, RDNA4[0], RDNA4[1]] {
        for (form, format) in ["f32.$", "pk.f32.$", "pk.$.f32", "sr.$.f32"]
            .into_iter()
            .flat_map(|it| [(it, "fp8"), (it, "bf8")])
        {
            Conversion::named(&form.replace('$', format)).check(waves, false);
        }
    }
}

#[test]
fn to_16_bits_at_random() {
    for name in ["sr.f16.f32", "sr.bf16.f32"] {
        Conversion::named(name).check(GFX950, false);
    }
}

#[test]
fn the_mode_saturates_all_but_infinities() {
    for name in ["pk.fp8.f32", "pk.bf8.f32", "sr.fp8.f32"] {
        [GFX950, RDNA4[0]].into_iter().for_each(|waves| Conversion::named(name).check(waves, true));
    }
    for name in ["scalef32.pk.fp8.f16", "scalef32.sr.bf8.f32", "scalef32.pk.f16.bf8", "sr.f16.f32"]
    {
        Conversion::named(name).check(GFX950, true);
    }
}

#[test]
fn pairs_narrow_to_16_bits_and_widen_again() {
    let (random, single) = (&mut Rng::with_seed(1), Float::named("f32"));
    for name in ["f16", "bf16"] {
        let (format, pair) = (Float::named(name), vector(2, llvm_name(name)));
        let mut wide = Registers::zero(LANES);
        for (lane, item) in places(LANES, 2) {
            wide.set(lane, item, 32, single.code(near_a_step(format, false, random)));
        }
        let narrow = run(
            GFX950,
            &[("<2 x float>", &wide)],
            &pair,
            &format!("%r = fptrunc <2 x float> %a to {pair}"),
        );
        let back = run(
            GFX950,
            &[(&pair, &narrow)],
            "<2 x float>",
            &format!("%r = fpext {pair} %a to <2 x float>"),
        );
        for (lane, item) in places(LANES, 2) {
            let value = single.value(wide.get(lane, item, 32));
            assert!(
                format.agree(narrow.get(lane, item, 16), format.code(value)),
                "{value} as {name}"
            );
            let expected = single.code(format.value(format.code(value)));
            assert!(single.agree(back.get(lane, item, 32), expected), "{value} through {name}");
        }
    }
}

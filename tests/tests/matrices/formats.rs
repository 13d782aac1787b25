//! Float formats as IEEE 754 and the Open Compute Project define them. Rounding is a search among
//! their values.

#[derive(Clone, Copy)]
pub struct Float {
    pub bits: usize,
    pub fraction: u32,
    bias: i32,
    /// The code of the largest number. Any greater one is an infinity or a NaN.
    pub largest: u32,
    has_infinity: bool,
}

impl Float {
    pub fn named(name: &str) -> Self {
        let (bits, fraction, bias, largest, has_infinity) = match name {
            "f32" => (32, 23, 127, 0x7f7f_ffff, true),
            "f16" => (16, 10, 15, 0x7bff, true),
            "bf16" => (16, 7, 127, 0x7f7f, true),
            "fp8" => (8, 3, 7, 0x7e, false),
            "bf8" => (8, 2, 15, 0x7b, true),
            "fp6" => (6, 3, 1, 0x1f, false),
            "bf6" => (6, 2, 3, 0x1f, false),
            "fp4" => (4, 1, 1, 0x7, false),
            _ => panic!("{name} is not a format"),
        };
        Self { bits, fraction, bias, largest, has_infinity }
    }

    fn sign(self) -> u32 {
        1 << (self.bits - 1)
    }

    /// What a code without a sign would stand for if every code were a number.
    pub fn size(self, code: u32) -> f64 {
        let part = f64::from(code % (1 << self.fraction)) / f64::from(1 << self.fraction);
        match code >> self.fraction {
            0 => part * 2f64.powi(1 - self.bias),
            exponent => (1.0 + part) * 2f64.powi(exponent as i32 - self.bias),
        }
    }

    pub fn value(self, code: u32) -> f64 {
        let size = match code & !self.sign() {
            code if code <= self.largest => self.size(code),
            code if code == self.largest + 1 && self.has_infinity => f64::INFINITY,
            _ => return f64::NAN,
        };
        if code & self.sign() == 0 { size } else { -size }
    }

    /// The nearest code.
    pub fn code(self, value: f64) -> u32 {
        self.rounded(value, None, false)
    }

    /// With a seed, it goes up if that is among the share of all seeds that the value is of the way up.
    pub fn rounded(self, value: f64, seed: Option<u32>, saturates: bool) -> u32 {
        if value.is_nan() {
            return self.sign() - 1;
        }
        let below = (0..self.bits - 1).rfold(0, |code, bit| {
            let next = code | 1 << bit;
            if next <= self.largest && self.size(next) <= value.abs() { next } else { code }
        });
        let way = (value.abs() - self.size(below)) / (self.size(below + 1) - self.size(below));
        let goes_up = match seed {
            Some(seed) => way >= 1.0 - f64::from(seed) / 2f64.powi(32),
            None => way > 0.5 || way == 0.5 && below % 2 == 1,
        };
        let stays_finite = self.bits < 8 || saturates && value.is_finite();
        let code = (below + u32::from(goes_up)).min(self.largest + u32::from(!stays_finite));
        if value.is_sign_negative() { code | self.sign() } else { code }
    }

    /// Whether two codes are the same, or both NaNs.
    pub fn agree(self, found: u32, expected: u32) -> bool {
        found == expected || self.value(found).is_nan() && self.value(expected).is_nan()
    }
}

/// LLVM's name for a float of 16 or 32 bits.
pub fn llvm_name(name: &str) -> &'static str {
    match name {
        "f32" => "float",
        "f16" => "half",
        "bf16" => "bfloat",
        _ => panic!("LLVM has no {name}"),
    }
}

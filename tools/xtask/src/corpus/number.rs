//! The types of the numbers in a launch's buffers.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Integer { bytes: usize, signed: bool },
    Half,
    Bfloat,
    Single,
    Double,
}

impl Number {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "f16" => Self::Half,
            "bf16" => Self::Bfloat,
            "f32" => Self::Single,
            "f64" => Self::Double,
            _ => {
                let bits: usize = name.strip_prefix(['i', 'u'])?.parse().ok()?;
                Self::Integer { bytes: bits / 8, signed: name.starts_with('i') }
            }
        })
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Integer { bytes, .. } => bytes,
            Self::Half | Self::Bfloat => 2,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// The gap between 1 and the next number, if this is a float.
    pub(crate) fn epsilon(self) -> Option<f64> {
        match self {
            Self::Integer { .. } => None,
            Self::Half => Some(f16::EPSILON.into()),
            Self::Bfloat => Some(bf16::EPSILON.into()),
            Self::Single => Some(f32::EPSILON.into()),
            Self::Double => Some(f64::EPSILON),
        }
    }

    /// The little-endian bytes of the nearest number, of which the first [`Self::bytes`] count.
    pub(crate) fn encode(self, value: f64) -> [u8; 8] {
        let bits = match self {
            Self::Integer { .. } => value as i64 as u64,
            Self::Half => f16::from_f64(value).to_bits().into(),
            Self::Bfloat => bf16::from_f64(value).to_bits().into(),
            Self::Single => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
        };
        bits.to_le_bytes()
    }

    /// The bytes of one element of a buffer.
    fn element(self, buffer: &[u8], index: usize) -> &[u8] {
        &buffer[index * self.bytes()..][..self.bytes()]
    }

    /// The indices at which two buffers hold different bits.
    pub(crate) fn differences<'a>(
        self,
        a: &'a [u8],
        b: &'a [u8],
    ) -> impl Iterator<Item = usize> + 'a {
        // Most of a buffer is the same, and whole runs compare quickly even in a debug build.
        const RUN: usize = 64;
        let runs = a.chunks(RUN * self.bytes()).zip(b.chunks(RUN * self.bytes())).enumerate();
        runs.filter(|(_, (a, b))| a != b)
            .flat_map(move |(run, (a, _))| run * RUN..run * RUN + a.len() / self.bytes())
            .filter(move |&index| self.element(a, index) != self.element(b, index))
    }

    fn bits(self, buffer: &[u8], index: usize) -> u64 {
        let mut bytes = [0; 8];
        bytes[..self.bytes()].copy_from_slice(self.element(buffer, index));
        u64::from_le_bytes(bytes)
    }

    /// The place of one element among all numbers of the type: neighbours differ by 1, and zero is 0.
    pub(crate) fn rank(self, buffer: &[u8], index: usize) -> i128 {
        let (bits, sign) = (i128::from(self.bits(buffer, index)), 1 << (8 * self.bytes() - 1));
        match self {
            Self::Integer { signed: false, .. } => bits,
            _ if bits < sign => bits,
            Self::Integer { .. } => bits - 2 * sign,
            _ => sign - bits,
        }
    }

    /// The value of one element of a buffer.
    pub(crate) fn read(self, buffer: &[u8], index: usize) -> f64 {
        let bits = self.bits(buffer, index);
        match self {
            Self::Integer { .. } => self.rank(buffer, index) as f64,
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::Bfloat => bf16::from_bits(bits as u16).into(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }
}

//! An element of an image or of a formatted buffer, between its bits in memory and the four
//! components that a kernel sees: `f32`s, or integers if the format holds those.

use wavelift_amdgpu::isa::{Format as Layout, Number};

use super::float::half_toward_zero;
use super::number::{Format, Type, low_bits, sign_extend};

pub(crate) type Components = [u32; 4];

#[derive(Clone, Copy)]
pub(crate) struct Texel {
    pub(crate) layout: Layout,
    /// Three bits for each component: 0 and 1 are those constants, and 4 to 7 a channel.
    pub(crate) selects: u32,
}

impl Texel {
    /// Each component is the channel of its number, or else as in (0, 0, 0, 1).
    pub(crate) fn in_order(layout: Layout) -> Self {
        let select = |at: u32| if (at as usize) < layout.sizes().count() { 4 + at } else { at / 3 };
        Self { layout, selects: (0..4).map(|at| select(at) << (3 * at)).sum() }
    }

    /// The floats of 10 and 11 bits are not.
    pub(crate) fn is_modelled(self) -> bool {
        self.layout.number != Number::Float || self.layout.sizes().all(|bits| bits >= 16)
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.layout.number, Number::Uint | Number::Sint)
    }

    pub(crate) fn bytes(self) -> usize {
        self.layout.bytes() as usize
    }

    pub(crate) fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    fn selected(self, component: usize) -> usize {
        self.selects as usize >> (3 * component) & 7
    }

    pub(crate) fn select(self, channels: Components) -> Components {
        std::array::from_fn(|component| match self.selected(component) {
            1 => self.one(),
            channel @ 4.. => channels[channel - 4],
            _ => 0,
        })
    }

    pub(crate) fn decode(self, mut bits: u128) -> Components {
        let mut channels = [0, 0, 0, self.one()];
        for (channel, size) in channels.iter_mut().zip(self.layout.sizes()) {
            let unsigned = bits as u64 & low_bits(size);
            let (signed, largest) = (sign_extend(unsigned, size), low_bits(size));
            *channel = match self.layout.number {
                Number::Unorm => (unsigned as f32 / largest as f32).to_bits(),
                Number::Snorm => (signed as f32 / (largest / 2) as f32).max(-1.0).to_bits(),
                Number::Uscaled => (unsigned as f32).to_bits(),
                Number::Sscaled => (signed as f32).to_bits(),
                Number::Float if size == 16 => {
                    Format::Single.encode(Format::Half.decode(unsigned)) as u32
                }
                Number::Uint | Number::Float => unsigned as u32,
                Number::Sint => signed as u32,
            };
            bits >>= size;
        }
        self.select(channels)
    }

    /// A value beyond a channel's range becomes the nearest within it.
    pub(crate) fn encode(self, components: Components) -> u128 {
        let (mut bits, mut first) = (0, 0);
        for (channel, size) in self.layout.sizes().enumerate() {
            let raw =
                (0..4).find(|&it| self.selected(it) == 4 + channel).map_or(0, |it| components[it]);
            let (value, largest) = (Format::Single.decode(raw.into()), low_bits(size));
            let scaled = |value: f64, by: u64| (value * by as f64).round_ties_even() as i128;
            let (unsigned, signed) = (Type::Unsigned(size), Type::Signed(size));
            let number = match self.layout.number {
                Number::Unorm => scaled(value.clamp(0.0, 1.0), largest),
                Number::Snorm => scaled(value.clamp(-1.0, 1.0), largest / 2),
                Number::Uscaled => unsigned.saturate(value as i128),
                Number::Sscaled => signed.saturate(value as i128),
                Number::Float if size == 16 => half_toward_zero(value).into(),
                Number::Uint | Number::Float => unsigned.saturate(raw.into()),
                Number::Sint => signed.saturate((raw as i32).into()),
            };
            bits |= u128::from(unsigned.wrap(number)) << first;
            first += size;
        }
        bits
    }

    /// The registers that hold these components: a dword for each, or half of one.
    pub(crate) fn pack(self, components: &[u32], halves: bool) -> u128 {
        let narrow = |raw: u32| match self.is_integer() {
            true => raw & 0xffff,
            false => half_toward_zero(Format::Single.decode(raw.into())).into(),
        };
        components.iter().rfold(0, |bits, &raw| match halves {
            true => bits << 16 | u128::from(narrow(raw)),
            false => bits << 32 | u128::from(raw),
        })
    }

    /// One of the components that [`Self::pack`] would have put in registers.
    pub(crate) fn unpack(self, registers: u128, index: usize, halves: bool) -> u32 {
        let half = (registers >> (16 * index)) as u16;
        match self.layout.number {
            _ if !halves => (registers >> (32 * index)) as u32,
            Number::Uint => half.into(),
            Number::Sint => half as i16 as u32,
            _ => Format::Single.encode(Format::Half.decode(half.into())) as u32,
        }
    }
}

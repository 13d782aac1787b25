//! The bits that each lane has of an operand.

use fastrand::Rng;

#[derive(Clone)]
pub struct Registers {
    pub bytes: Vec<u8>,
}

impl Registers {
    /// For each lane: enough for the widest operand.
    pub const BYTES: usize = 128;

    pub fn zero(lanes: usize) -> Self {
        Self { bytes: vec![0; lanes * Self::BYTES] }
    }

    pub fn random(lanes: usize, random: &mut Rng) -> Self {
        let mut registers = Self::zero(lanes);
        random.fill(&mut registers.bytes);
        registers
    }

    pub fn lanes(&self) -> usize {
        self.bytes.len() / Self::BYTES
    }

    /// One of a lane's elements of so many bits.
    pub fn get(&self, lane: usize, item: usize, bits: usize) -> u32 {
        let first = 8 * lane * Self::BYTES + item * bits;
        (first..first + bits)
            .rfold(0, |code, at| code << 1 | u32::from(self.bytes[at / 8] >> (at % 8) & 1))
    }

    pub fn set(&mut self, lane: usize, item: usize, bits: usize, code: u32) {
        for bit in 0..bits {
            let at = 8 * lane * Self::BYTES + item * bits + bit;
            self.bytes[at / 8] &= !(1 << (at % 8));
            self.bytes[at / 8] |= ((code >> bit & 1) as u8) << (at % 8);
        }
    }
}

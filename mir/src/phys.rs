//! Physical registers, numbered the same way on every GPU generation.

use std::fmt;
use std::ops::Range;

/// A run of consecutive 32-bit hardware registers.
///
/// Each dword has a *unit* number below [`PhysReg::UNITS`], so one table can hold a fact about
/// every register. Units are not encodings: those differ between generations.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PhysReg {
    unit: u16,
    dwords: u8,
}

const VGPR_BASE: u16 = 256;
const AGPR_BASE: u16 = 512;
const SGPR_END: u16 = 106;

impl PhysReg {
    /// The number of register units.
    pub const UNITS: usize = 768;

    pub const VCC: Self = Self::from_unit(106, 2);
    pub const VCC_LO: Self = Self::VCC.part(0, 1);
    pub const VCC_HI: Self = Self::VCC.part(1, 1);
    /// The trap registers in which some GPUs give the workgroup ids: y and z in halves, and x.
    pub const TTMP7: Self = Self::from_unit(115, 1);
    pub const TTMP9: Self = Self::from_unit(117, 1);
    /// There, bits 25 to 29 of it number the waves of a workgroup.
    pub const TTMP8: Self = Self::from_unit(116, 1);
    /// llc keeps M0 in it while a wave reports a trap.
    pub const TTMP2: Self = Self::from_unit(110, 1);
    pub const M0: Self = Self::from_unit(124, 1);
    pub const NULL: Self = Self::from_unit(125, 1);
    pub const EXEC: Self = Self::from_unit(126, 2);
    pub const EXEC_LO: Self = Self::EXEC.part(0, 1);
    pub const EXEC_HI: Self = Self::EXEC.part(1, 1);
    pub const FLAT_SCRATCH: Self = Self::from_unit(128, 2);
    pub const XNACK_MASK: Self = Self::from_unit(130, 2);
    pub const SHARED_BASE: Self = Self::from_unit(132, 2);
    pub const SHARED_LIMIT: Self = Self::from_unit(134, 2);
    pub const PRIVATE_BASE: Self = Self::from_unit(136, 2);
    pub const PRIVATE_LIMIT: Self = Self::from_unit(138, 2);
    pub const SCC: Self = Self::from_unit(140, 1);
    pub const MODE: Self = Self::from_unit(141, 1);
    /// What MIR text calls `null` where it stands for a pair. No instruction holds it.
    pub const NULL64: Self = Self::from_unit(142, 2);

    /// The special registers under the names that MIR text gives them.
    const NAMED: [(&'static str, Self); 25] = [
        ("vcc", Self::VCC),
        ("vcc_lo", Self::VCC_LO),
        ("vcc_hi", Self::VCC_HI),
        ("ttmp2", Self::TTMP2),
        ("ttmp7", Self::TTMP7),
        ("ttmp8", Self::TTMP8),
        ("ttmp9", Self::TTMP9),
        ("m0", Self::M0),
        ("sgpr_null", Self::NULL),
        ("sgpr_null64", Self::NULL64),
        ("exec", Self::EXEC),
        ("exec_lo", Self::EXEC_LO),
        ("exec_hi", Self::EXEC_HI),
        ("flat_scr", Self::FLAT_SCRATCH),
        ("flat_scr_lo", Self::FLAT_SCRATCH.part(0, 1)),
        ("flat_scr_hi", Self::FLAT_SCRATCH.part(1, 1)),
        ("xnack_mask", Self::XNACK_MASK),
        ("xnack_mask_lo", Self::XNACK_MASK.part(0, 1)),
        ("xnack_mask_hi", Self::XNACK_MASK.part(1, 1)),
        ("src_shared_base", Self::SHARED_BASE),
        ("src_shared_limit", Self::SHARED_LIMIT),
        ("src_private_base", Self::PRIVATE_BASE),
        ("src_private_limit", Self::PRIVATE_LIMIT),
        ("scc", Self::SCC),
        ("mode", Self::MODE),
    ];

    pub const fn from_unit(unit: u16, dwords: u8) -> Self {
        Self { unit, dwords }
    }

    pub const fn sgpr(first: u16, dwords: u8) -> Self {
        Self::from_unit(first, dwords)
    }

    pub const fn vgpr(first: u16, dwords: u8) -> Self {
        Self::from_unit(VGPR_BASE + first, dwords)
    }

    pub const fn agpr(first: u16, dwords: u8) -> Self {
        Self::from_unit(AGPR_BASE + first, dwords)
    }

    /// `dwords` registers of this tuple, starting `offset` registers in.
    pub const fn part(self, offset: u8, dwords: u8) -> Self {
        Self::from_unit(self.unit + offset as u16, dwords)
    }

    /// The unit of the first register.
    pub const fn unit(self) -> u16 {
        self.unit
    }

    pub fn units(self) -> Range<usize> {
        usize::from(self.unit)..usize::from(self.unit) + usize::from(self.dwords)
    }

    pub const fn dwords(self) -> u8 {
        self.dwords
    }

    /// The number of the first register within its file: 4 for `s[4:5]`, `v4` and `a4`.
    pub const fn index(self) -> u16 {
        self.unit % 256
    }

    /// A numbered SGPR, as opposed to VCC, EXEC and the other special registers.
    pub const fn is_sgpr(self) -> bool {
        self.unit < SGPR_END
    }

    /// Any register that is one for the whole wave: SGPRs and special registers.
    pub const fn is_scalar(self) -> bool {
        self.unit < VGPR_BASE
    }

    pub const fn is_vgpr(self) -> bool {
        self.unit >= VGPR_BASE && self.unit < AGPR_BASE
    }

    pub const fn is_agpr(self) -> bool {
        self.unit >= AGPR_BASE
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.units().start < other.units().end && other.units().start < self.units().end
    }

    /// Reads a name as [`fmt::Display`] writes it, without the `$`.
    pub fn parse(name: &str) -> Option<Self> {
        if let Some(&(_, reg)) = Self::NAMED.iter().find(|(known, _)| *known == name) {
            return Some(reg);
        }
        let files = [("sgpr", 0, SGPR_END), ("vgpr", VGPR_BASE, 256), ("agpr", AGPR_BASE, 256)];
        let (prefix, base, count) = files.into_iter().find(|file| name.starts_with(file.0))?;
        let mut numbers = name.split('_').map(|part| part.strip_prefix(prefix)?.parse().ok());
        let first: u16 = numbers.next()??;
        let mut end = first.checked_add(1)?;
        for number in numbers {
            end = (number? == end && end < count).then(|| end + 1)?;
        }
        (end <= count && end - first <= 32)
            .then(|| Self::from_unit(base + first, (end - first) as u8))
    }
}

impl fmt::Display for PhysReg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = Self::NAMED.iter().find(|(_, reg)| reg == self) {
            return write!(out, "${name}");
        }
        let file = ["sgpr", "vgpr", "agpr"][usize::from(self.unit / 256)];
        for offset in 0..u16::from(self.dwords) {
            let joint = if offset == 0 { '$' } else { '_' };
            write!(out, "{joint}{file}{}", self.index() + offset)?;
        }
        Ok(())
    }
}

impl fmt::Debug for PhysReg {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A set of register units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PhysSet([u64; PhysReg::UNITS / 64]);

impl PhysSet {
    /// The word that holds all of a register, if one does, and its bits there.
    #[inline]
    fn in_one_word(reg: PhysReg) -> Option<(usize, u64)> {
        let (unit, dwords) = (usize::from(reg.unit()), usize::from(reg.dwords()));
        (unit % 64 + dwords < 64).then(|| (unit / 64, ((1 << dwords) - 1) << (unit % 64)))
    }

    #[inline]
    pub fn insert(&mut self, reg: PhysReg) {
        match Self::in_one_word(reg) {
            Some((word, bits)) => self.0[word] |= bits,
            None => reg.units().for_each(|unit| self.0[unit / 64] |= 1 << (unit % 64)),
        }
    }

    pub fn remove(&mut self, reg: PhysReg) {
        reg.units().for_each(|unit| self.0[unit / 64] &= !(1 << (unit % 64)));
    }

    /// Whether any register of the tuple is in the set.
    #[inline]
    pub fn overlaps(&self, reg: PhysReg) -> bool {
        match Self::in_one_word(reg) {
            Some((word, bits)) => self.0[word] & bits != 0,
            None => reg.units().any(|unit| self.0[unit / 64] >> (unit % 64) & 1 != 0),
        }
    }

    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |both, (own, other)| both | own & other) != 0
    }

    pub fn all() -> Self {
        Self([u64::MAX; PhysReg::UNITS / 64])
    }

    pub fn union_with(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, more)| *word |= more);
    }

    pub fn intersect_with(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, kept)| *word &= kept);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// How many VGPRs and AGPRs it has.
    pub fn vector_count(&self) -> u32 {
        self.0[usize::from(VGPR_BASE / 64)..].iter().map(|word| word.count_ones()).sum()
    }

    /// How many numbered SGPRs it has.
    pub fn sgpr_count(&self) -> u32 {
        self.0[0].count_ones() + (self.0[1] << (128 - SGPR_END)).count_ones()
    }

    /// The members one dword at a time, in unit order.
    pub fn iter(&self) -> impl Iterator<Item = PhysReg> + '_ {
        let units = (0..).step_by(64).zip(self.0).flat_map(|(first, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| first + rest.trailing_zeros() as u16)
        });
        units.map(|unit| PhysReg::from_unit(unit, 1))
    }
}

impl FromIterator<PhysReg> for PhysSet {
    fn from_iter<I: IntoIterator<Item = PhysReg>>(regs: I) -> Self {
        let mut set = Self::default();
        regs.into_iter().for_each(|reg| set.insert(reg));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_parse_back() {
        for reg in [PhysReg::sgpr(4, 4), PhysReg::vgpr(255, 1), PhysReg::agpr(0, 32), PhysReg::VCC]
        {
            assert_eq!(PhysReg::parse(&reg.to_string()[1..]), Some(reg));
        }
    }

    #[test]
    fn gaps_and_overruns_are_not_registers() {
        for name in ["sgpr4_sgpr6", "sgpr106", "vgpr255_vgpr256", "vgpr0_sgpr1", "vgpr65535", ""] {
            assert_eq!(PhysReg::parse(name), None, "{name}");
        }
    }
}

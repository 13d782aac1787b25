//! Cuts a register file into a part for each of regalloc2's classes.

use crate::shared::registers::bits::{Bits, Index};
use crate::shared::registers::file::File;
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// The last number of a class marks an invalid register.
const MOST_IN_CLASS: usize = PReg::MAX;

/// A number for each class.
pub(super) type Sizes = [usize; 3];

/// The dwords in a register of a class.
pub(super) fn width(class: RegClass) -> usize {
    1 << class as usize
}

/// The narrowest class that holds so many dwords.
pub(super) fn class_for(dwords: usize) -> Option<RegClass> {
    CLASSES.into_iter().find(|&class| width(class) >= dwords)
}

/// For each class, where each of its registers starts in the file.
pub(super) struct Partition([Vec<Index>; 3]);

impl Partition {
    /// As near to the `wanted` sizes as the file allows, and never under the `least`.
    pub fn cut(file: &File, least: Sizes, wanted: Sizes) -> Option<Self> {
        let mut sizes: Sizes = std::array::from_fn(|class| match least[class] {
            0 => 0,
            least => wanted[class].clamp(least, MOST_IN_CLASS),
        });
        loop {
            if let Some(partition) = Self::exactly(file, sizes) {
                return Some(partition);
            }
            let spare = |class: usize| (sizes[class] - least[class]) * width(CLASSES[class]);
            let richest = (0..3).max_by_key(|&class| spare(class)).filter(|&it| spare(it) > 0)?;
            sizes[richest] -= 1;
        }
    }

    /// Single dwords come lowest, where the calling convention puts values.
    fn exactly(file: &File, sizes: Sizes) -> Option<Self> {
        let mut free = file.allocatable;
        let mut starts: [Vec<Index>; 3] = Default::default();
        for class in CLASSES {
            let dwords = width(class);
            for _ in 0..sizes[class as usize] {
                let start = free.windows(dwords, file.alignment(dwords)).first()?;
                free = free & !Bits::run(start, dwords);
                starts[class as usize].push(start);
            }
        }
        Some(Self(starts))
    }

    /// Whether the file had room for these sizes, in the classes that are used at all.
    pub fn has(&self, sizes: Sizes) -> bool {
        let mut parts = self.0.iter().zip(sizes);
        parts.all(|(part, size)| part.is_empty() || part.len() >= size.min(MOST_IN_CLASS))
    }

    fn registers(&self) -> impl Iterator<Item = PReg> + '_ {
        CLASSES.into_iter().flat_map(|class| {
            (0..self.0[class as usize].len()).map(move |number| PReg::new(number, class))
        })
    }

    pub fn start(&self, reg: PReg) -> Index {
        self.0[reg.class() as usize][reg.hw_enc()]
    }

    fn dwords(&self, reg: PReg) -> Bits {
        Bits::run(self.start(reg), width(reg.class()))
    }

    /// The dwords of all classes.
    pub fn taken(&self) -> Bits {
        self.registers().fold(Bits::EMPTY, |taken, reg| taken | self.dwords(reg))
    }

    pub fn starting_at(&self, start: Index, class: RegClass) -> Option<PReg> {
        let number = self.0[class as usize].binary_search(&start).ok()?;
        Some(PReg::new(number, class))
    }

    pub fn overlapping(&self, dwords: Bits) -> PRegSet {
        if dwords.is_empty() {
            return PRegSet::empty();
        }
        self.registers().filter(|&reg| !(self.dwords(reg) & dwords).is_empty()).collect()
    }

    pub fn environment(&self) -> MachineEnv {
        MachineEnv {
            preferred_regs_by_class: CLASSES
                .map(|class| self.registers().filter(|reg| reg.class() == class).collect()),
            non_preferred_regs_by_class: [PRegSet::empty(); 3],
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        }
    }
}

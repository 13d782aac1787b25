//! Issues loads early, so that their latencies overlap each other and other work.
//!
//! As in ACO, everything else keeps the order that it came in. Each load in turn takes the earliest
//! place that memory, registers and a window allow, and brings along what its address needs.

use super::conflicts;
use super::units::{self, Role, Unit};
use crate::shared::machine::dwords_of;
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Target;
use wavelift_mir::{Bank, Function, Inst, Reg};

/// How many units a load may pass, by its class: scalar, LDS and vector memory.
const WINDOWS: [usize; 3] = [128, 64, 256];
/// The most units that a load brings along.
const LONGEST_SLICE: usize = 24;
/// The most SGPRs that early loads may hold at one place.
const EARLY_SGPRS: u32 = 32;

/// `pressure` has an entry for each instruction, and `budget` is how far loads may raise it.
pub(super) fn run(function: &mut Function, target: &Target, pressure: &[u32], budget: u32) {
    let (mut makers, mut first) = (SecondaryMap::with_capacity(function.reg_count()), 0);
    for block in function.layout.clone() {
        let insts = function.insts(block);
        let own = &pressure[first..first + insts.len()];
        if insts.iter().any(|&inst| units::load_class(function, inst).is_some()) {
            let scheduler = Scheduler::new(function, target, insts, own, budget, &mut makers);
            *function.insts_mut(block) = scheduler.order();
        }
        first += own.len();
    }
}

struct Scheduler<'a> {
    function: &'a Function,
    target: &'a Target,
    insts: &'a [Inst],
    units: Vec<Unit>,
    /// The unit of this block that defines each register.
    makers: &'a mut SecondaryMap<Reg, Option<u32>>,
    /// The index at which each unit runs, and whether it stayed. Units moved there run first.
    places: Vec<(usize, bool)>,
    /// The VGPRs and SGPRs to spare at each index.
    room: Vec<[u32; 2]>,
    /// The units that bar some loads, in order.
    obstacles: Vec<usize>,
    /// Loads of a class stay in order. This is the place of the last of each.
    last_loads: [usize; 3],
    slice: Vec<usize>,
}

impl<'a> Scheduler<'a> {
    fn new(
        function: &'a Function,
        target: &'a Target,
        insts: &'a [Inst],
        pressure: &[u32],
        budget: u32,
        makers: &'a mut SecondaryMap<Reg, Option<u32>>,
    ) -> Self {
        let units = units::split(function, insts);
        let room = units
            .iter()
            .map(|unit| {
                [
                    budget.saturating_sub(
                        pressure[unit.insts.clone()].iter().copied().max().unwrap_or(0),
                    ),
                    EARLY_SGPRS,
                ]
            })
            .collect();
        let places = (0..units.len()).map(|unit| (unit, true)).collect();
        Self {
            function,
            target,
            insts,
            units,
            makers,
            places,
            room,
            obstacles: Vec::new(),
            last_loads: [0; 3],
            slice: Vec::new(),
        }
    }

    fn insts_of(&self, unit: usize) -> &'a [Inst] {
        &self.insts[self.units[unit].insts.clone()]
    }

    fn order(mut self) -> Vec<Inst> {
        let function = self.function;
        for unit in 0..self.units.len() {
            match self.units[unit].role {
                Role::Load(class) => self.hoist(unit, class),
                Role::Fixed => self.obstacles.push(unit),
                Role::Pure | Role::Renaming => {}
            }
            self.insts_of(unit)
                .iter()
                .flat_map(|&inst| function.def_regs(inst))
                .for_each(|reg| self.makers[reg] = Some(unit as u32));
        }
        self.insts
            .iter()
            .flat_map(|&inst| function.def_regs(inst))
            .for_each(|reg| self.makers[reg] = None);
        let mut order: Vec<usize> = (0..self.units.len()).collect();
        order.sort_by_key(|&unit| self.places[unit]);
        order.into_iter().flat_map(|unit| self.insts_of(unit)).copied().collect()
    }

    fn hoist(&mut self, load: usize, class: usize) {
        let inst = self.insts_of(load)[0];
        let mut place = load.saturating_sub(WINDOWS[class]).max(self.last_loads[class]);
        let mut obstacles = self.obstacles.iter().rev().take_while(|&&unit| unit >= place);
        let obstacle = obstacles.find(|&&unit| {
            self.insts_of(unit).iter().any(|&other| conflicts::bars(self.function, other, inst))
        });
        place = obstacle.map_or(place, |&unit| unit + 1);
        let [vgprs, sgprs] = self.results(load);
        place = (place..load)
            .rfind(|&at| self.room[at][0] < vgprs || self.room[at][1] < sgprs)
            .map_or(place, |full| full + 1);
        while let Some(later) = self.gather_slice(load, place) {
            place = later;
        }
        for &unit in &self.slice {
            // What a slice makes is mostly used up by the load. The budget leaves room for the rest.
            self.places[unit] = (place, false);
        }
        self.room[place..load]
            .iter_mut()
            .for_each(|room| *room = [room[0] - vgprs, room[1] - sgprs]);
        self.last_loads[class] = place;
    }

    /// The VGPRs and SGPRs that a unit defines.
    fn results(&self, unit: usize) -> [u32; 2] {
        let mut counts = [0; 2];
        for reg in self.insts_of(unit).iter().flat_map(|&inst| self.function.def_regs(inst)) {
            counts[usize::from(self.function.bank(reg) != Bank::Vgpr)] +=
                dwords_of(self.function, self.target, reg);
        }
        counts
    }

    fn sources(&self, unit: usize) -> impl Iterator<Item = usize> {
        let regs = self.insts_of(unit).iter().flat_map(|&inst| self.function.source_regs(inst));
        regs.filter_map(|reg| self.makers[reg])
            .map(|maker| maker as usize)
            .filter(move |&maker| maker != unit)
    }

    fn runs_before(&self, unit: usize, place: usize) -> bool {
        self.places[unit] < (place, true)
    }

    /// Collects the load and what it needs that would not have run by `place`. If some of that
    /// cannot move, returns a later place to try.
    fn gather_slice(&mut self, load: usize, place: usize) -> Option<usize> {
        let mut slice = std::mem::take(&mut self.slice);
        slice.clear();
        slice.push(load);
        let (mut next, mut later) = (0, None);
        while let Some(&unit) = slice.get(next).filter(|_| later.is_none() && place < load) {
            next += 1;
            for maker in self.sources(unit) {
                match self.units[maker].role {
                    // Moving the use of a load up would move the wait for it up too.
                    Role::Load(class)
                        if class != units::SCALAR
                            && self.places[unit].0 > place
                            && self.units[unit].role != Role::Renaming =>
                    {
                        later = later.max(Some(self.places[unit].0))
                    }
                    _ if self.runs_before(maker, place) || slice.contains(&maker) => {}
                    Role::Pure | Role::Renaming if slice.len() < LONGEST_SLICE => slice.push(maker),
                    _ => later = later.max(Some(self.places[maker].0 + 1)),
                }
            }
        }
        self.slice = slice;
        later
    }
}

//! Which values must be the two halves of an aligned pair of VGPRs, if nothing is to be moved.

use crate::shared::registers::file::Class;
use crate::shared::registers::values::{Input, Value, Values, is_renaming};
use cranelift_entity::{EntityRef, EntitySet};
use smallvec::SmallVec;
use wavelift_amdgpu::Target;
use wavelift_mir::{Function, Operand};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Seat {
    Free,
    /// `bench` is the same for both halves, and for no other value.
    Taken {
        bench: Value,
        is_high: bool,
    },
}

pub(super) struct Seats {
    values: Values,
    /// The values that phis join share a register, and so a seat. One of them stands for all.
    roots: Vec<Value>,
    seats: Vec<Seat>,
}

impl Seats {
    pub fn new(function: &Function, target: &Target) -> Self {
        let values = Values::new(function, Class::Vector, target);
        let (roots, mut seats) = (roots(function, &values), vec![Seat::Free; values.len()]);
        let real = function.all_insts().filter(|&it| !is_renaming(function, Class::Vector, it));
        for &operand in real.flat_map(|inst| function.operands(inst)) {
            let Some(group) = values.group(operand) else { continue };
            let first = match operand {
                Operand::Fixed(_, place) => usize::from(place.index()),
                _ if group.len() > 1 => 0,
                _ => continue,
            };
            let mut bench = None;
            for (index, &value) in (first..).zip(values.members(group)) {
                let is_high = index % 2 == 1;
                bench = bench.filter(|_| is_high);
                if let Some(&root) = roots.get(value.index())
                    && seats[root.index()] == Seat::Free
                {
                    seats[root.index()] =
                        Seat::Taken { bench: *bench.get_or_insert(root), is_high };
                }
            }
        }
        Self { values, roots, seats }
    }

    /// The value of an operand that is one VGPR.
    pub fn value(&self, operand: Operand) -> Option<Value> {
        match *self.values.members(self.values.group(operand)?) {
            [value] if value != Value::NONE => Some(value),
            _ => None,
        }
    }

    pub fn of(&self, value: Value) -> Seat {
        self.seats[self.roots[value.index()].index()]
    }

    pub fn bench(&self, value: Value) -> Option<Value> {
        if let Seat::Taken { bench, .. } = self.of(value) { Some(bench) } else { None }
    }

    /// Seats each two values side by side, unless one of them has another neighbour. New pairs take
    /// the order of one that has seats, so that a chain of instructions can work in place.
    pub fn seat_all(&mut self, pairs: SmallVec<[[Value; 2]; 4]>) -> bool {
        let is_high = |&[first, _]: &[Value; 2]| match self.of(first) {
            Seat::Taken { is_high, .. } => Some(is_high),
            Seat::Free => None,
        };
        let first_is_high = pairs.iter().rev().find_map(is_high).unwrap_or(false);
        let mut seated = SmallVec::<[Value; 8]>::new();
        for pair in pairs {
            let [a, b] = pair.map(|value| self.roots[value.index()]);
            match [a, b].map(|root| self.seats[root.index()]) {
                [Seat::Free, Seat::Free] if a != b => {
                    self.seats[a.index()] = Seat::Taken { bench: a, is_high: first_is_high };
                    self.seats[b.index()] = Seat::Taken { bench: a, is_high: !first_is_high };
                    seated.extend([a, b]);
                }
                _ if a != b && self.bench(a) == self.bench(b) => {}
                _ => {
                    seated.into_iter().for_each(|root| self.seats[root.index()] = Seat::Free);
                    return false;
                }
            }
        }
        true
    }
}

/// A value that goes to several phis can share its register only with one.
fn roots(function: &Function, values: &Values) -> Vec<Value> {
    fn find(roots: &mut [Value], mut value: Value) -> Value {
        while roots[value.index()] != value {
            roots[value.index()] = roots[roots[value.index()].index()];
            value = roots[value.index()];
        }
        value
    }
    let mut roots: Vec<Value> = (0..values.len()).map(Value::new).collect();
    for &block in &function.layout {
        let mut given = EntitySet::new();
        for edge in values.phi_inputs(block) {
            if let Input::Value(value) = edge.input
                && given.insert(value)
            {
                let (a, b) = (find(&mut roots, value), find(&mut roots, edge.phi));
                roots[a.max(b).index()] = a.min(b);
            }
        }
    }
    (0..roots.len()).map(|value| find(&mut roots, Value::new(value))).collect()
}

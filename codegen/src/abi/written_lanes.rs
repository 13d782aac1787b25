//! `keep-written-lanes`: lets `readlane` find what `writelane` put in a lane that is not active.
//!
//! Requires generic code. The thread CFG does not change. VGPRs are assigned, copied and spilled for
//! each lane by itself, so the register of a lane that waits is not a value's to write. `writelane`
//! is therefore selected as a write that heeds exec, and this pass keeps a second record of the
//! writes, in uniform values, for a `readlane` of an inactive lane to consult.
//!
//! Along straight code the record is just the list of writes. Where values meet it is a table with
//! a mask of the lanes written, and an entry for each lane that any write may name.

use crate::pass::{Context, PassResult};
use cranelift_entity::{EntitySet, SecondaryMap};
use std::rc::Rc;
use wavelift_analysis::Changed;
use wavelift_mir::{
    Block, Builder, Function, Inst, Intrinsic, Opcode, Operand, Predicate, Reg, Type,
};

/// A longer list of writes is turned into a table, which bounds the code of each read.
const MAX_WRITES: usize = 64;

#[derive(Clone)]
struct Table {
    /// A bit for each lane that has been written.
    written: Reg,
    /// For each of `Keeper::lanes`.
    values: Vec<Reg>,
}

#[derive(Clone, Default)]
struct Record {
    table: Option<Rc<Table>>,
    /// The lane and value of each write since, oldest first.
    writes: Vec<(Reg, Reg)>,
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.may_use(Intrinsic::WriteLane) {
        return Ok(Changed::Nothing);
    }
    let tracked = tracked_values(function);
    if tracked.is_empty() {
        return Ok(Changed::Nothing);
    }
    let wave_size = context.target.wave_size();
    let mut keeper = Keeper {
        lanes: lanes_written(function, &tracked, wave_size),
        builder: Builder::new(function),
        wave_size,
        records: SecondaryMap::new(),
    };
    let mut phis = Vec::new();
    for &block in context.analyses.cfg(keeper.builder.function).reverse_postorder() {
        for inst in keeper.builder.take(block) {
            let function = &*keeper.builder.function;
            keeper.builder.loc = function[inst].loc;
            if function.intrinsic(inst) == Some(Intrinsic::ReadLane)
                && tracked.contains(function.source(inst, 1))
            {
                keeper.read(inst);
                continue;
            }
            if function.def_regs(inst).any(|result| tracked.contains(result)) {
                phis.extend((function.opcode(inst) == Opcode::Phi).then_some(inst));
                keeper.follow(inst);
            }
            keeper.builder.keep(inst);
        }
        keeper.builder.finish(block);
    }
    phis.into_iter().for_each(|phi| keeper.connect(phi));
    function.resolve_aliases();
    Ok(Changed::Instructions)
}

/// The sources whose other lanes an instruction hands on to its result.
fn carried(function: &Function, inst: Inst) -> impl Iterator<Item = Reg> {
    use Opcode::*;
    let first = match function.opcode(inst) {
        Phi | Copy | Freeze | Bitcast | PtrToInt | IntToPtr | Trunc | ZExt | SExt => 0,
        Select if !function.ty(function.source(inst, 0)).is_vector() => 1,
        _ if function.intrinsic(inst) == Some(wavelift_mir::Intrinsic::WriteLane) => 2,
        _ => usize::MAX,
    };
    function.source_regs(inst).skip(first)
}

/// The values on the way from a `writelane` to a `readlane`.
#[inline(never)]
fn tracked_values(function: &Function) -> EntitySet<Reg> {
    let calls =
        |wanted| function.all_insts().filter(move |&it| function.intrinsic(it) == Some(wanted));
    let mut work: Vec<Reg> = calls(Intrinsic::ReadLane).map(|it| function.source(it, 1)).collect();
    let (mut read, mut users) = (EntitySet::new(), SecondaryMap::<Reg, Vec<Reg>>::new());
    while let Some(value) = work.pop() {
        if let Some(def) = function.def_inst(value).filter(|_| read.insert(value)) {
            carried(function, def).for_each(|source| users[source].push(value));
            work.extend(carried(function, def));
        }
    }
    let mut tracked = EntitySet::new();
    work.extend(calls(Intrinsic::WriteLane).map(|it| function.result(it)));
    while let Some(value) = work.pop() {
        if read.contains(value) && tracked.insert(value) {
            work.extend(&users[value]);
        }
    }
    tracked
}

fn lanes_written(function: &Function, tracked: &EntitySet<Reg>, wave_size: u32) -> Vec<u64> {
    let is_write = |&inst: &Inst| {
        function.intrinsic(inst) == Some(Intrinsic::WriteLane)
            && tracked.contains(function.result(inst))
    };
    let lanes = |write| {
        let lane = function.const_bits(function.source(write, 2));
        lane.map_or(u64::MAX, |lane| 1 << (lane % u64::from(wave_size)))
    };
    let all = function.all_insts().filter(is_write).fold(0, |all, write| all | lanes(write));
    (0..wave_size.into()).filter(|lane| all >> lane & 1 != 0).collect()
}

struct Keeper<'f> {
    builder: Builder<'f>,
    wave_size: u32,
    /// The lanes that tables have entries for.
    lanes: Vec<u64>,
    records: SecondaryMap<Reg, Record>,
}

impl Keeper<'_> {
    /// The hardware reads only the low bits of a lane's number, and those of the first lane.
    fn lane(&mut self, number: Reg) -> Reg {
        let last = u64::from(self.wave_size - 1);
        if let Some(bits) = self.builder.function.const_bits(number) {
            return self.builder.constant(Type::S32, bits & last);
        }
        let (first, last) = (self.first_lane(number), self.builder.constant(Type::S32, last));
        self.builder.binary(Opcode::And, first, last)
    }

    fn first_lane(&mut self, value: Reg) -> Reg {
        self.builder.intrinsic(Intrinsic::ReadFirstLane, self.builder.ty(value), &[value])
    }

    fn bit(&mut self, lane: Reg) -> Reg {
        let [one, lane] =
            [self.builder.constant(Type::S64, 1), self.builder.cast(Opcode::ZExt, Type::S64, lane)];
        self.builder.binary(Opcode::Shl, one, lane)
    }

    /// `same` if two lanes are the same, and else `other`.
    fn choose(&mut self, lanes: [Reg; 2], same: Reg, other: Reg) -> Reg {
        match lanes.map(|lane| self.builder.function.const_bits(lane)) {
            [Some(a), Some(b)] if a == b => same,
            [Some(_), Some(_)] => other,
            _ => {
                let is_same = self.builder.compare(Predicate::Eq, lanes[0], lanes[1]);
                self.builder.select(is_same, same, other)
            }
        }
    }

    fn written(&mut self, record: &Record) -> Reg {
        let none = self.builder.constant(Type::S64, 0);
        let before = record.table.as_ref().map_or(none, |table| table.written);
        record.writes.iter().fold(before, |written, &(lane, _)| {
            let bit = self.bit(lane);
            self.builder.binary(Opcode::Or, written, bit)
        })
    }

    /// What was last written to a lane, if anything was.
    fn look_up(&mut self, record: &Record, lane: Reg, ty: Type) -> Reg {
        let mut value = self.builder.function.undef(ty);
        for (index, &entry) in record.table.iter().flat_map(|table| &table.values).enumerate() {
            let own = self.builder.constant(Type::S32, self.lanes[index]);
            value = self.choose([lane, own], entry, value);
        }
        record.writes.iter().fold(value, |old, &(own, new)| self.choose([lane, own], new, old))
    }

    fn table(&mut self, value: Reg) -> Table {
        let (record, ty) = (self.records[value].clone(), self.builder.ty(value));
        let count = self.lanes.len();
        let entry = |index| {
            let lane = self.builder.constant(Type::S32, self.lanes[index]);
            self.look_up(&record, lane, ty)
        };
        let values = (0..count).map(entry).collect();
        Table { written: self.written(&record), values }
    }

    /// Makes the record of an instruction's result. A phi's is left without inputs.
    #[inline(never)]
    fn follow(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        let (opcode, result) = (function.opcode(inst), function.result(inst));
        let (ty, sources) = (function.ty(result), function.source_regs(inst).collect::<Vec<_>>());
        let whole = |table| Record { table: Some(Rc::new(table)), writes: Vec::new() };
        self.records[result] = match (opcode, &sources[..]) {
            (Opcode::Phi, _) => whole(Table {
                written: self.builder.phi(Type::S64, []),
                values: self.lanes.iter().map(|_| self.builder.phi(ty, [])).collect(),
            }),
            (Opcode::Select, &[condition, a, b]) => {
                let [a, b] = [a, b].map(|arm| self.table(arm));
                let mut select = |a, b| self.builder.select(condition, a, b);
                let values =
                    a.values.into_iter().zip(b.values).map(|(a, b)| select(a, b)).collect();
                whole(Table { written: select(a.written, b.written), values })
            }
            (Opcode::Intrinsic, &[value, lane, old]) => {
                let is_long = self.records[old].writes.len() == MAX_WRITES;
                let mut record =
                    if is_long { whole(self.table(old)) } else { self.records[old].clone() };
                record.writes.push((self.lane(lane), value));
                record
            }
            _ => {
                let mut record = self.records[sources[0]].clone();
                let entries = record.table.iter_mut().flat_map(|it| &mut Rc::make_mut(it).values);
                for value in entries.chain(record.writes.iter_mut().map(|write| &mut write.1)) {
                    *value = self.builder.value(opcode, ty, &[(*value).into()]);
                }
                record
            }
        };
    }

    /// Gives the phis of a table their inputs, which are worked out where each predecessor ends.
    #[inline(never)]
    fn connect(&mut self, phi: Inst) {
        let function = &*self.builder.function;
        let inputs: Vec<(Reg, Block)> = function.phi_inputs(phi).collect();
        let Some(own) = self.records[function.result(phi)].table.clone() else { return };
        self.builder.loc = function[phi].loc;
        let mut columns = vec![Vec::<Operand>::new(); 1 + own.values.len()];
        for (input, from) in inputs {
            let terminator = self.builder.function.insts_mut(from).pop();
            let table = self.table(input);
            self.builder.pending().extend(terminator);
            self.builder.finish(from);
            for (column, value) in columns.iter_mut().zip(table.registers()) {
                column.extend([Operand::Reg(value), from.into()]);
            }
        }
        for (result, sources) in own.registers().zip(columns) {
            let phi = self.builder.function.def_inst(result).expect("a phi defines it");
            self.builder.function.set_sources(phi, &sources);
        }
    }

    /// A lane that is active has its own value in its register.
    fn read(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        let (result, source) = (function.result(inst), function.source(inst, 1));
        let (ty, number) = (function.ty(result), function.source(inst, 2));
        let (record, lane) = (self.records[source].clone(), self.lane(number));
        let (written, recorded) = (self.written(&record), self.look_up(&record, lane, ty));
        let [written, recorded] = [written, recorded].map(|value| self.first_lane(value));
        let (bit, builder) = (self.bit(lane), &mut self.builder);
        let always = builder.constant(Type::S1, 1);
        let active = builder.intrinsic(Intrinsic::Ballot, Type::S64, &[always]);
        let [written, active] =
            [written, active].map(|mask| builder.binary(Opcode::And, mask, bit));
        let is_recorded = builder.compare(Predicate::Ugt, written, active);
        let own = builder.intrinsic(Intrinsic::ReadLane, ty, &[source, number]);
        let value = builder.select(is_recorded, recorded, own);
        builder.function.inherit_name(value, result);
        builder.function.alias(result, value);
    }
}

impl Table {
    fn registers(&self) -> impl Iterator<Item = Reg> {
        std::iter::once(self.written).chain(self.values.iter().copied())
    }
}

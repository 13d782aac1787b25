//! Joins two `f32` sums, products or multiply-adds into one packed instruction, where that takes no
//! move: each source of the two is one value, or two that can lie in an aligned pair of registers.
//!
//! Requires selected MIR, and does not change the thread CFG. It is Larsen and Amarasinghe's
//! superword packing, for pairs. Loads, stores and matrix instructions seat values side by side, and
//! each new pair seats more. Pairs are sought backwards from seated results, then forwards from seated
//! sources, and last among the rest.
//!
//! Two instructions are joined only if the longest chains of such arithmetic before them are equally
//! long. Then neither needs the other, and no two pairs need each other.

mod reorder;
mod seats;

use crate::pass::{Context, PassResult};
use crate::shared::machine::{Emit, modifiers_of, op_of};
use crate::shared::registers::values::Value;
use reorder::{Place, Places};
use rustc_hash::FxHashMap;
use seats::{Seat, Seats};
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Form, Modifiers, Op, is_inline_constant};
use wavelift_analysis::Changed;
use wavelift_mir::{Bank, Builder, Function, Inst, Opcode, Operand, Reg, RegDef, Type};

/// How far apart the two may be. The second moves up, and takes a register all that way.
const REACH: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Constant(i64),
    /// An SGPR, or the aligned pair that starts at this dword of it.
    Scalar(Reg, u8),
    Vector(Value),
}

#[derive(Clone, Copy)]
struct Source {
    kind: Kind,
    operand: Operand,
    negated: bool,
}

struct Candidate {
    inst: Inst,
    op: Op,
    place: Place,
    result: Value,
    sources: SmallVec<[Source; 3]>,
    is_paired: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    FromResults,
    FromSources,
    Rest,
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let is_single = |inst| op_of(function, inst).and_then(packed).is_some();
    if !context.target.has(Feature::PackedF32) || !function.may_have_any(SINGLES) {
        return Ok(Changed::Nothing);
    }
    let mut seats = Seats::new(function, context.target);
    let mut places = Places::new(function, is_single, context.target);
    let mut candidates: Vec<Candidate> = (function.all_insts())
        .filter_map(|inst| Candidate::of(function, inst, places.of(inst)?, &seats))
        .collect();
    let mut pairs = Vec::new();
    for round in [Round::FromResults, Round::FromSources, Round::Rest] {
        find(&mut candidates, round, &mut seats, &mut pairs);
    }
    if pairs.is_empty() {
        return Ok(Changed::Nothing);
    }
    log::debug!("{} pairs among {} instructions", pairs.len(), candidates.len());
    let both = |pair: usize| pairs[pair].map(|index| &candidates[index]);
    (0..pairs.len()).for_each(|pair| places.join(pair, both(pair).map(|it| it.inst)));
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        let mut writer = Writer { seats: &seats, literals: FxHashMap::default() };
        places.refill(&mut builder, block, |builder, pair| writer.emit(builder, both(pair)));
    }
    Ok(Changed::Instructions)
}

const SINGLES: [Op; 5] =
    [Op::V_ADD_F32, Op::V_SUB_F32, Op::V_SUBREV_F32, Op::V_MUL_F32, Op::V_FMA_F32];

fn packed(op: Op) -> Option<Op> {
    match op {
        Op::V_ADD_F32 | Op::V_SUB_F32 | Op::V_SUBREV_F32 => Some(Op::V_PK_ADD_F32),
        Op::V_MUL_F32 => Some(Op::V_PK_MUL_F32),
        Op::V_FMA_F32 => Some(Op::V_PK_FMA_F32),
        _ => None,
    }
}

fn is_inline(bits: i64) -> bool {
    is_inline_constant(bits, Op::V_ADD_F32.sources()[0])
}

impl Candidate {
    fn of(function: &Function, inst: Inst, place: Place, seats: &Seats) -> Option<Self> {
        let (op, modifiers) = (op_of(function, inst)?, modifiers_of(function, inst));
        let others = (0..3).fold(modifiers, |all, index| all.with_neg(index, false));
        [Modifiers::NONE, Modifiers::NONE.with_form(Form::E32)].contains(&others).then_some(())?;
        let subtracted = [Op::V_SUBREV_F32, Op::V_SUB_F32].iter().position(|&it| it == op);
        let mut sources = SmallVec::<[Source; 3]>::new();
        for (index, &operand) in function.sources(inst).iter().enumerate() {
            let kind = match (operand, seats.value(operand)) {
                (Operand::Imm(bits), _) => Kind::Constant(bits),
                (_, Some(value)) => Kind::Vector(value),
                _ if function.is_undef(operand.reg()?) => return None,
                _ if function.bank(operand.reg()?) != Bank::Sgpr => return None,
                (Operand::Sub { reg, offset, .. }, _) => Kind::Scalar(reg, offset & !1),
                _ => Kind::Scalar(operand.reg()?, 0),
            };
            let negated = modifiers.neg(index) != (subtracted == Some(index));
            sources.push(Source { kind, operand, negated });
        }
        let on_bus = |it: &&Source| match it.kind {
            Kind::Constant(bits) => !is_inline(bits),
            kind => matches!(kind, Kind::Scalar(..)),
        };
        (sources.iter().filter(on_bus).count() <= 1).then_some(())?;
        let result = seats.value(function.defs(inst)[0])?;
        Some(Self { inst, op: packed(op)?, place, result, sources, is_paired: false })
    }

    /// What its partner must have in common with it in the result and in each source.
    fn kinds(&self, seats: &Seats) -> [Option<Kind>; 4] {
        let own = [Kind::Vector(self.result)].into_iter();
        let mut kinds = own.chain(self.sources.iter().map(|it| it.kind)).map(|kind| match kind {
            Kind::Vector(value) => seats.bench(value).map(Kind::Vector),
            other => Some(other),
        });
        [(); 4].map(|()| kinds.next().flatten())
    }
}

#[inline(never)]
fn find(
    candidates: &mut [Candidate],
    round: Round,
    seats: &mut Seats,
    pairs: &mut Vec<[usize; 2]>,
) {
    let mut waiting = FxHashMap::default();
    for turn in 0..candidates.len() {
        let index = if round == Round::FromResults { candidates.len() - 1 - turn } else { turn };
        let own = &candidates[index];
        if own.is_paired {
            continue;
        }
        let kinds = own.kinds(seats);
        let is_due = match round {
            Round::FromResults => kinds[0].is_some(),
            Round::FromSources => kinds.iter().any(|it| matches!(it, Some(Kind::Vector(_)))),
            Round::Rest => true,
        };
        if !is_due {
            continue;
        }
        // A value whose two halves are both the same says little about the partner, so several may wait.
        let others: &mut SmallVec<[usize; 2]> =
            waiting.entry((own.op, own.place.rank, kinds)).or_default();
        others.retain(|it| candidates[*it].place.position.abs_diff(own.place.position) <= REACH);
        let joins = |&other: &usize| {
            let both = [other.min(index), other.max(index)].map(|it| &candidates[it]);
            let sources = both[0].sources.iter().zip(&both[1].sources);
            let values = sources.filter_map(|(a, b)| match (a.kind, b.kind) {
                (Kind::Vector(a), Kind::Vector(b)) if a != b => Some([a, b]),
                _ => None,
            });
            seats.seat_all(values.chain([both.map(|it| it.result)]).collect())
        };
        match others.iter().position(joins).map(|at| others.remove(at)) {
            Some(other) => {
                pairs.push([other, index]);
                (candidates[other].is_paired, candidates[index].is_paired) = (true, true);
            }
            None => others.push(index),
        }
    }
}

struct Writer<'a> {
    seats: &'a Seats,
    /// A packed instruction has no room for one.
    literals: FxHashMap<i64, Reg>,
}

impl Writer<'_> {
    fn is_high(&self, source: &Source) -> bool {
        match (source.kind, source.operand) {
            (Kind::Vector(value), _) => self.is_in_high_seat(value),
            (_, operand) => matches!(operand, Operand::Sub { offset, .. } if offset % 2 == 1),
        }
    }

    fn is_in_high_seat(&self, value: Value) -> bool {
        matches!(self.seats.of(value), Seat::Taken { is_high: true, .. })
    }

    fn emit(&mut self, builder: &mut Builder, mut both: [&Candidate; 2]) {
        both.sort_by_key(|it| self.is_in_high_seat(it.result));
        let [low, high] = both;
        builder.loc = builder.function[low.inst].loc;
        let (mut modifiers, mut sources) = (Modifiers::NONE, SmallVec::<[Operand; 3]>::new());
        for (index, (low, high)) in low.sources.iter().zip(&high.sources).enumerate() {
            let mut halves = [None; 2];
            for source in [low, high] {
                halves[usize::from(self.is_high(source))] = Some(source.operand);
            }
            sources.push(match low.kind {
                Kind::Constant(bits) if is_inline(bits) => Operand::Imm(bits),
                Kind::Constant(bits) => {
                    let make = || {
                        let reg = builder.emit_scalar(Op::S_MOV_B32, &[Operand::Imm(bits)]);
                        sequence(builder, Bank::Sgpr, [Some(reg.into()), None])
                    };
                    (*self.literals.entry(bits).or_insert_with(make)).into()
                }
                Kind::Scalar(..) => sequence(builder, Bank::Sgpr, halves).into(),
                Kind::Vector(_) => sequence(builder, Bank::Vgpr, halves).into(),
            });
            modifiers = modifiers
                .with_op_sel(modifiers.op_sel() | u8::from(self.is_high(low)) << index)
                .with_op_sel_hi(modifiers.op_sel_hi() & !(u8::from(!self.is_high(high)) << index))
                .with_neg(index, low.negated)
                .with_neg_hi(index, high.negated);
        }
        let result = builder.function.new_reg_in(Bank::Vgpr, Type::S64);
        builder.emit_with(low.op, modifiers, &[result.into()], &sources);
        for (offset, half) in (0..).zip(both) {
            let (def, part) = (
                builder.function.defs(half.inst)[0],
                Operand::Sub { reg: result, offset, dwords: 1 },
            );
            builder.inst(Opcode::Copy, &[def], &[part]);
        }
    }
}

fn sequence(builder: &mut Builder, bank: Bank, halves: [Option<Operand>; 2]) -> Reg {
    let halves = halves.map(|half| {
        half.unwrap_or_else(|| {
            let unused = builder.function.new_reg_in(bank, Type::S32);
            builder.function.set_def(unused, RegDef::Undef);
            unused.into()
        })
    });
    let pair = builder.function.new_reg_in(bank, Type::S64);
    builder.inst(Opcode::RegSequence, &[pair.into()], &halves);
    pair
}

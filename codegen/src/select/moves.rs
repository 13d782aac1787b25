//! Bringing values into registers of a bank, and reusing what was brought there before.
//!
//! A VGPR copy holds its value only in the lanes that ran the move, so it serves only the blocks that
//! its own block dominates. Moves of what does not change in a cycle go to the cycle's preheader,
//! up to a budget, since each takes a register for the whole cycle.

use super::emit::Emitter;
use super::value::{Dword, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_amdgpu::isa::{self, Modifiers, Op};
use wavelift_analysis::Cycle;
use wavelift_mir::{Bank, Block, Opcode, Operand, Reg};

/// How many instructions a copy may lie unused and still be worth its register.
const REUSE_DISTANCE: usize = 96;
const HOISTED_VGPRS: usize = 8;
const HOISTED_SGPRS: usize = 20;

/// Something computed from a value, which is worth computing only once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Derived {
    In(Bank),
    /// The lane mask of a scalar boolean.
    Mask,
    /// An address plus a constant.
    Plus(i64),
    /// The invariant dword at an address plus a constant.
    Loaded(i64),
    /// A dword shifted left, which indices of both widths ask for.
    Shifted(u32),
}

#[derive(Clone, Copy)]
struct Made {
    value: Value,
    block: Block,
    last_use: usize,
    /// The cycle that it was hoisted from.
    serves: Option<Cycle>,
}

#[derive(Default)]
pub(super) struct Memo {
    made: FxHashMap<(Value, Derived), Made>,
    /// The SGPRs and VGPRs hoisted in each nest of cycles, by the outermost header.
    hoisted: SecondaryMap<Block, [usize; 2]>,
    stays_in_place: bool,
}

impl Memo {
    pub fn without_hoisting() -> Self {
        Self { stays_in_place: true, ..Self::default() }
    }
}

impl Emitter<'_> {
    /// Whether every cycle around `block` is also around the current block.
    pub fn is_inside_cycles_of(&self, block: Block) -> bool {
        self.cycles.innermost(block).is_none_or(|cycle| self.cycles.contains(cycle, self.block))
    }

    fn lookup(&self, of: Value, what: Derived) -> Option<Value> {
        let made = self.memo.made.get(&(of, what))?;
        let near = self.clock() - made.last_use < REUSE_DISTANCE
            || made.serves.is_some_and(|cycle| self.cycles.contains(cycle, self.block));
        let valid = self.dominators.dominates(made.block, self.block)
            && self.is_inside_cycles_of(made.block);
        (near && valid).then_some(made.value)
    }

    pub fn recall(&mut self, of: Value, what: Derived) -> Option<Value> {
        let (value, now) = (self.lookup(of, what)?, self.clock());
        self.memo.made.entry((of, what)).and_modify(|made| made.last_use = now);
        Some(value)
    }

    pub fn remember(&mut self, of: Value, what: Derived, value: Value) -> Value {
        let made = Made { value, block: self.block, last_use: self.clock(), serves: None };
        self.memo.made.insert((of, what), made);
        value
    }

    /// What `make` computes from `of` alone into `bank`: reused, hoisted, or made here.
    pub fn derive(
        &mut self,
        (of, what): (Value, Derived),
        bank: Bank,
        make: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if let Some(value) = self.recall(of, what) {
            return value;
        }
        let Some((cycle, preheader)) = self.hoisting_place(of, bank) else {
            let value = make(self);
            return self.remember(of, what, value);
        };
        let nest = self.nest(cycle);
        self.memo.hoisted[nest][usize::from(bank == Bank::Vgpr)] += of.len();
        let value = self.before_branch(preheader, make);
        let made = Made { value, block: preheader, last_use: self.clock(), serves: Some(cycle) };
        self.memo.made.insert((of, what), made);
        value
    }

    fn nest(&self, cycle: Cycle) -> Block {
        let outermost = self.cycles.outermost(self.cycles.header(cycle), |_| true).unwrap_or(cycle);
        self.cycles.header(outermost)
    }

    /// The outermost cycle in which `value` does not change, and its preheader.
    fn hoisting_place(&self, value: Value, bank: Bank) -> Option<(Cycle, Block)> {
        // A VGPR may be uniform only among the lanes that come this far.
        ((bank == Bank::Vgpr || value.is_scalar()) && !self.memo.stays_in_place).then_some(())?;
        let changes_in = |cycle| {
            let mut homes = value.iter().filter_map(|dword| self.homes[dword.reg()?].expand());
            homes.any(|home| self.cycles.contains(cycle, home))
        };
        let cycle = self.cycles.outermost(self.block, |cycle| !changes_in(cycle))?;
        let budget = if bank == Bank::Vgpr { HOISTED_VGPRS } else { HOISTED_SGPRS };
        let used = self.memo.hoisted[self.nest(cycle)][usize::from(bank == Bank::Vgpr)];
        let preheader = self.dominators.idom(self.cycles.header(cycle))?;
        let plain = self.function.opcode(self.function.terminator(preheader)) == Opcode::Br;
        (plain && used + value.len() <= budget).then_some((cycle, preheader))
    }

    /// Whether having `value` in `bank` adds no instruction here.
    pub fn is_free_in(&self, value: Value, bank: Bank) -> bool {
        value.iter().all(|&dword| is_in(dword, bank))
            || self.lookup(value, Derived::In(bank)).is_some()
            || self.hoisting_place(value, bank).is_some()
    }

    pub fn has_vgpr_copy(&self, value: Value) -> bool {
        self.lookup(value, Derived::In(Bank::Vgpr)).is_some()
    }

    /// A VGPR is read from the first active lane, so the value must be uniform.
    pub fn sgpr(&mut self, value: Value) -> Value {
        self.in_bank(value, Bank::Sgpr)
    }

    /// The value as consecutive registers of a bank.
    pub fn in_bank(&mut self, value: Value, bank: Bank) -> Value {
        if !value.iter().all(|&dword| is_in(dword, bank)) || value.is_undef() {
            self.derive((value, Derived::In(bank)), bank, |this| this.gather(value, bank))
        } else if self.as_register(value).is_some() {
            value
        } else {
            self.gather(value, bank)
        }
    }

    /// The operand for the value in registers of a bank.
    pub fn register(&mut self, value: Value, bank: Bank) -> Operand {
        self.as_register(value).filter(|_| is_in(value[0], bank)).unwrap_or_else(|| {
            let value = self.in_bank(value, bank);
            self.as_register(value).expect("a gathered value is one register")
        })
    }

    /// As [`Self::register`], for the places that cannot name part of a tuple.
    pub fn whole_register(&mut self, value: Value, bank: Bank) -> Operand {
        if value.is_undef() {
            return self.undef(bank, value.len());
        }
        match self.register(value, bank) {
            part @ Operand::Sub { .. } => {
                let whole = self.new_reg(bank, value.len()).into();
                self.pseudo(Opcode::Copy, &[whole], &[part]);
                whole
            }
            whole => whole,
        }
    }

    /// Each dword that has to move gets a register of its own, which can then lie in the tuple.
    pub fn gather(&mut self, value: Value, bank: Bank) -> Value {
        if let [dword] = *value {
            return self.move_dword(dword, bank);
        }
        if let Some(bits) = value.constant().filter(|&bits| bank == Bank::Sgpr && fits_b64(bits)) {
            return self.raw_value(Op::S_MOV_B64, Modifiers::NONE, &[Operand::Imm(bits)]);
        }
        // Many doubles have only high bits, which a reversed literal gives in one instruction.
        if let Some(bits) = value
            .constant()
            .map(i64::reverse_bits)
            .filter(|bits| bank == Bank::Sgpr && (0..1 << 31).contains(bits))
        {
            return self.raw_value(Op::S_BREV_B64, Modifiers::NONE, &[Operand::Imm(bits)]);
        }
        let tuple = self.sequence(&value, bank);
        self.value_of(tuple)
    }

    /// As [`Self::register`], for more dwords than a [`Value`] holds.
    pub fn tuple(&mut self, dwords: &[Dword], bank: Bank) -> Operand {
        let in_place = self.dwords_as_register(dwords).filter(|_| is_in(dwords[0], bank));
        in_place.unwrap_or_else(|| self.sequence(dwords, bank).into())
    }

    fn sequence(&mut self, value: &[Dword], bank: Bank) -> Reg {
        let is_undef = value.iter().all(|&dword| dword == Dword::Undef);
        let mut parts = SmallVec::<[Operand; 4]>::new();
        for &dword in value {
            let part = match dword {
                Dword::Undef if !is_undef => Value::UNDEF,
                _ if dword != Dword::Undef && is_in(dword, bank) => dword.into(),
                _ => self.move_dword(dword, bank),
            };
            parts.push(self.as_register(part).unwrap_or_else(|| self.undef(bank, 1)));
        }
        let tuple = self.new_reg(bank, value.len());
        self.pseudo(Opcode::RegSequence, &[tuple.into()], &parts);
        tuple
    }

    fn move_dword(&mut self, dword: Dword, bank: Bank) -> Value {
        let value = Value::from(dword);
        let source = self.as_register(value).unwrap_or(Operand::Imm(value.constant().unwrap_or(0)));
        let op = match bank {
            Bank::Vgpr => Op::V_MOV_B32,
            _ if dword.is_vector() => Op::V_READFIRSTLANE_B32,
            _ => Op::S_MOV_B32,
        };
        let literal =
            source.imm().is_some_and(|bits| !isa::is_inline_constant(bits, op.sources()[0]));
        let form = if literal && bank == Bank::Vgpr { isa::Form::E32 } else { isa::Form::E64 };
        self.raw_value(op, Modifiers::NONE.with_form(form), &[source])
    }
}

fn is_in(dword: Dword, bank: Bank) -> bool {
    match dword {
        Dword::Undef => true,
        Dword::Imm(_) => false,
        Dword::Vgpr(..) => bank == Bank::Vgpr,
        Dword::Sgpr(..) | Dword::Mask(_) | Dword::Exec => bank != Bank::Vgpr,
    }
}

/// Whether a 64-bit scalar operand can be this constant, however its literal is extended.
pub(super) fn fits_b64(bits: i64) -> bool {
    (0..1 << 31).contains(&bits) || isa::is_inline_constant(bits, Op::S_MOV_B64.sources()[0])
}

//! `memcpy`, `memmove` and the two `memset`s: straight code when short, and loops otherwise.

use super::memory::Location;
use super::value::Value;
use super::{Legalizer, Regs, S1};
use wavelift_mir::Opcode::*;
use wavelift_mir::{AddressSpace, Error, Inst, MemAccess, Predicate, Reg};

/// The longest transfer without a loop. All of it is loaded before any is stored.
const INLINE_BYTES: u32 = 128;
/// What one round of a loop moves, for a known length and for an unknown one.
const LONG_ROUND: u32 = 64;
const SHORT_ROUND: u32 = 16;

#[derive(Clone, Copy)]
enum Source {
    Memory(Location),
    /// A dword of four equal bytes.
    Pattern(Reg),
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Location,
    from: Source,
    length: Reg,
    /// An `s1`: the end comes first, since the destination may overlap it.
    backwards: Reg,
    /// What every round's offset is a multiple of, besides its size.
    granule: u32,
}

impl Legalizer<'_> {
    #[inline(never)]
    pub(super) fn expand_transfer(&mut self, inst: Inst) -> Result<(), Error> {
        let to = self.locate(self.function().source(inst, 0), self.access_of(inst))?;
        let from = self.transfer_source(inst, to.access)?;
        let length = self.operand(inst, 2);
        let length = self.fill(ZExt, length);
        let is_short =
            self.significant_bits(false, length) <= 32 || self.ty(to.address).bits() == 32;
        let length = self.resize(ZExt, length, if is_short { 32 } else { 64 }).reg();
        let backwards = self.builder.constant(S1, 0);
        let mut transfer = Transfer { to, from, length, backwards, granule: 0 };
        let known = self.function().const_bits(length);
        let zero = self.builder.constant(self.ty(length), 0);
        if let Some(bytes) = known.filter(|&bytes| bytes <= INLINE_BYTES.into()) {
            self.move_bytes(transfer, zero, bytes as u32, 0);
            return Ok(());
        }
        let zeros = self.known.get(self.builder.function, length).trailing_zeros();
        let unit = 1 << zeros.min(SHORT_ROUND.ilog2());
        if let (MemMove, Source::Memory(from)) = (self.function().opcode(inst), from)
            && from.access.space.may_alias(to.access.space)
        {
            transfer.backwards = self.is_above(to, from);
            transfer.granule = unit;
        }
        let round = if known.is_some() { LONG_ROUND } else { SHORT_ROUND };
        let bulk = self.op_imm(And, length, !u64::from(round - 1));
        self.move_rounds(transfer, zero, bulk, round);
        match known {
            Some(bytes) => self.move_round(transfer, bulk, bytes as u32 % round, round),
            None if unit < round => self.move_rounds(transfer, bulk, length, unit),
            None => {}
        }
        Ok(())
    }

    fn transfer_source(&mut self, inst: Inst, to: MemAccess) -> Result<Source, Error> {
        let source = self.function().source(inst, 1);
        if self.function().opcode(inst) == MemSet {
            let byte = self.element(source, 0);
            let byte = self.resize(AnyExt, byte, 8);
            let byte = self.dword(ZExt, byte);
            return Ok(Source::Pattern(self.op_imm(Mul, byte, 0x0101_0101)));
        }
        let align = self.function().sources(inst)[3].imm().unwrap_or(1) as u32;
        let mut access = MemAccess::new(self.space_of(source), 0, align.max(1));
        access.volatile = to.volatile;
        self.locate(source, access).map(Source::Memory)
    }

    fn is_above(&mut self, a: Location, b: Location) -> Reg {
        let common =
            if a.access.space == b.access.space { a.access.space } else { AddressSpace::FLAT };
        let [a, b] = [a, b].map(|it| match it.buffer {
            Some(buffer) => {
                let high = self.op_imm(And, buffer.dwords[1], 0xffff);
                let base = self.join(&[buffer.dwords[0], high]);
                self.advance(base, it.address)
            }
            None => self.convert_address(it.address, it.access.space, common),
        });
        let bits = self.ty(a).bits();
        self.icmp(Predicate::Ugt, Value::new(bits, a), Value::new(bits, b))
    }

    #[inline(never)]
    pub(super) fn expand_pattern(&mut self, inst: Inst) -> Result<(), Error> {
        let to = self.locate(self.function().source(inst, 0), self.access_of(inst))?;
        let (pattern, count) = (self.function().source(inst, 1), self.operand(inst, 2));
        let stride = self.function().sources(inst)[3].imm().unwrap_or(0) as u32;
        let (dwords, access) =
            (self.stored_dwords(pattern), to.access.part(stride, self.ty(pattern).bytes()));
        let count = self.resize(ZExt, count, if count.bits > 32 { 64 } else { 32 }).reg();
        let any = self.compare_imm(Predicate::Ne, count, 0);
        let stores = |this: &mut Self| {
            this.repeat(&[to.address, count], |this, state| {
                this.store_dwords(Location { address: state[0], access, ..to }, &dwords);
                let (stride, left) = (this.imm32(stride), this.op_imm(Sub, state[1], 1));
                let next = Regs::from_slice(&[this.advance(state[0], stride), left]);
                (next, this.compare_imm(Predicate::Ne, left, 0))
            });
            Regs::new()
        };
        self.either(any, stores, |_| Regs::new());
        Ok(())
    }

    /// Takes the count of bytes moved from `start` to `end`, in rounds of `bytes`.
    fn move_rounds(&mut self, transfer: Transfer, start: Reg, end: Reg, bytes: u32) {
        let any = self.compare(Predicate::Ne, start, end);
        let rounds = |this: &mut Self| {
            this.repeat(&[start], |this, done| {
                this.move_round(transfer, done[0], bytes, bytes);
                let done = this.op_imm(Add, done[0], bytes.into());
                (Regs::from_elem(done, 1), this.compare(Predicate::Ne, done, end))
            });
            Regs::new()
        };
        self.either(any, rounds, |_| Regs::new());
    }

    /// Moves the next `bytes`, when `done`, a multiple of `stride`, have been moved.
    fn move_round(&mut self, transfer: Transfer, done: Reg, bytes: u32, stride: u32) {
        let left = self.op(Sub, transfer.length, done);
        let from_end = self.op_imm(Sub, left, bytes.into());
        let offset = self.select(transfer.backwards, from_end, done);
        self.move_bytes(transfer, offset, bytes, stride | transfer.granule);
    }

    /// The offset is aligned as `like` is.
    fn move_bytes(&mut self, transfer: Transfer, offset: Reg, bytes: u32, like: u32) {
        let part = |this: &mut Self, whole: Location| Location {
            address: this.advance(whole.address, offset),
            access: whole.access.part(like, bytes),
            ..whole
        };
        let dwords = match transfer.from {
            Source::Pattern(dword) => Regs::from_elem(dword, bytes.div_ceil(4) as usize),
            Source::Memory(from) => {
                let from = part(self, from);
                self.load_dwords(from)
            }
        };
        let to = part(self, transfer.to);
        self.store_dwords(to, &dwords);
    }
}

//! Atomic read-modify-write operations: one instruction where the GPU has it, plain arithmetic in
//! scratch, and otherwise a compare-and-swap loop.

use super::memory::Location;
use super::value::Value;
use super::{Elements, Legalizer, Regs};
use smallvec::SmallVec;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{
    AddressSpace, Error, Flags, Inst, Intrinsic, MemAccess, Operand, Ordering, Predicate, Reg, Type,
};

#[derive(Clone, Copy)]
struct Atomic {
    opcode: Opcode,
    flags: Flags,
    ty: Type,
    /// All elements, packed. For a compare-and-swap, the new value.
    operand: Value,
    expected: Option<Value>,
    lacks_result: bool,
}

impl Legalizer<'_> {
    pub(super) fn expand_atomic(&mut self, inst: Inst) -> Result<(), Error> {
        let result = self.function().result(inst);
        let (opcode, mut flags) = (self.function().opcode(inst), self.function()[inst].flags);
        let ty = self.ty(result);
        let location = self.locate(self.function().source(inst, 0), self.access_of(inst))?;
        if !matches!(ty.bits(), 8 | 16 | 32 | 64) || location.access.bytes != ty.bytes() {
            return self.refuse(format_args!("an atomic operation on {} bits", ty.bits()));
        }
        if float_opcode(opcode).is_some() {
            self.float_type(ty.element().bits())?;
            if ty == Type::S16.with_lanes(2) {
                flags |= Flags::PAIR;
            }
        }
        let lacks_result = self.lacks_result(result);
        let first = self.packed(self.function().source(inst, 1));
        let atomic = if opcode == AtomicCmpXchg {
            let operand = self.packed(self.function().source(inst, 2));
            Atomic { opcode, flags, ty, operand, expected: Some(first), lacks_result }
        } else {
            Atomic { opcode, flags, ty, operand: first, expected: None, lacks_result }
        };
        let old = match location.access.space {
            AddressSpace::PRIVATE => self.update_private(atomic, location),
            AddressSpace::CONSTANT => return self.refuse("an atomic operation on constant memory"),
            AddressSpace::FLAT if ty.bits() == 64 => self.update_flat_pair(atomic, location),
            _ => self.update_shared(atomic, location),
        };
        let elements = self.unpacked(Value::new(ty.bits(), old), ty);
        self.define(result, &elements);
        Ok(())
    }

    pub(super) fn packed(&mut self, input: Reg) -> Value {
        let elements = self.elements(input);
        self.repacked(&elements)
    }

    fn repacked(&mut self, elements: &[Value]) -> Value {
        if let [only] = *elements {
            return only;
        }
        let dwords = self.pack(elements);
        self.assemble(elements[0].bits * elements.len() as u32, &dwords)
    }

    pub(super) fn unpacked(&mut self, value: Value, ty: Type) -> Elements {
        if !ty.is_vector() {
            return Elements::from_elem(value, 1);
        }
        let dwords = self.limbs(value);
        self.unpack(&dwords, 0, ty)
    }

    fn update_private(&mut self, atomic: Atomic, location: Location) -> Reg {
        let dwords = self.load_dwords(location);
        let old = self.assemble(atomic.ty.bits(), &dwords);
        let new = self.updated(atomic, old);
        let dwords = self.limbs(new);
        self.store_dwords(location, &dwords);
        old.reg()
    }

    /// A 64-bit flat atomic instruction does not work on scratch, whose dwords are not adjacent.
    fn update_flat_pair(&mut self, atomic: Atomic, location: Location) -> Reg {
        let is_private = self.is_in_segment(location.address, Intrinsic::PrivateAperture);
        let private = |this: &mut Self| {
            let mut access = plain(location.access);
            access.space = AddressSpace::PRIVATE;
            let address = this.low_half(location.address);
            Regs::from_elem(
                this.update_private(atomic, Location { address, access, ..location }),
                1,
            )
        };
        let shared = |this: &mut Self| Regs::from_elem(this.update_shared(atomic, location), 1);
        self.either(is_private, private, shared)[0]
    }

    fn update_shared(&mut self, atomic: Atomic, location: Location) -> Reg {
        let Atomic { opcode, operand, flags, .. } = atomic;
        match opcode {
            // Buffers have no sum of bfloats.
            _ if self.is_one_instruction(atomic, &location.access)
                && !(location.buffer.is_some() && flags.contains(Flags::BFLOAT)) =>
            {
                let expected = atomic.expected.map(Value::reg);
                self.flagged(flags & (Flags::PAIR | Flags::BFLOAT), |this| {
                    this.atomic_instruction(opcode, location, expected, operand.reg())
                })
            }
            AtomicSub if self.is_native(AtomicAdd, flags, &location.access) => {
                let negated = self.imm_minus(0, operand.reg());
                self.atomic_instruction(AtomicAdd, location, None, negated)
            }
            AtomicFAdd if self.is_native_in_each_segment(atomic, location) => {
                self.update_by_segment(atomic, location)
            }
            _ if operand.bits < 32 => self.update_within_dword(atomic, location),
            _ => self.swap_until_unchanged(location, |this, old| {
                this.updated(atomic, Value::new(operand.bits, old)).reg()
            }),
        }
    }

    fn is_one_instruction(&self, atomic: Atomic, access: &MemAccess) -> bool {
        let is_whole = !atomic.ty.is_vector()
            || atomic.flags.contains(Flags::PAIR)
            || matches!(atomic.opcode, AtomicCmpXchg | AtomicXchg);
        is_whole
            && (!atomic.lacks_result || access.space == AddressSpace::LOCAL)
            && self.is_native(atomic.opcode, atomic.flags, access)
    }

    fn is_native_in_each_segment(&self, atomic: Atomic, location: Location) -> bool {
        location.access.space == AddressSpace::FLAT
            && [AddressSpace::GLOBAL, AddressSpace::LOCAL]
                .into_iter()
                .all(|space| self.is_one_instruction(atomic, &in_space(location.access, space)))
    }

    /// A flat operation that only the instructions for each kind of memory have.
    fn update_by_segment(&mut self, atomic: Atomic, location: Location) -> Reg {
        let update = |this: &mut Self, space| {
            let is_global = space == AddressSpace::GLOBAL;
            let address =
                if is_global { location.address } else { this.low_half(location.address) };
            let access = in_space(location.access, space);
            let old = match space {
                AddressSpace::PRIVATE => this.update_private(
                    atomic,
                    Location { address, access: plain(access), ..location },
                ),
                _ => this.update_shared(atomic, Location { address, access, ..location }),
            };
            Regs::from_elem(old, 1)
        };
        let is_shared = self.is_in_segment(location.address, Intrinsic::SharedAperture);
        let elsewhere = |this: &mut Self| {
            let is_private = this.is_in_segment(location.address, Intrinsic::PrivateAperture);
            let global = |this: &mut Self| update(this, AddressSpace::GLOBAL);
            this.either(is_private, |this| update(this, AddressSpace::PRIVATE), global)
        };
        self.either(is_shared, |this| update(this, AddressSpace::LOCAL), elsewhere)[0]
    }

    fn atomic_instruction(
        &mut self,
        opcode: Opcode,
        location: Location,
        expected: Option<Reg>,
        operand: Reg,
    ) -> Reg {
        if let Some(resource) = location.buffer {
            let data: Regs = [operand].into_iter().chain(expected).collect();
            let opcode = super::buffer::buffer_form(opcode);
            return self.through(resource, opcode, location.address, &data, location.access)[0];
        }
        let regs = [Some(location.address), expected, Some(operand)].into_iter().flatten();
        let sources: SmallVec<[Operand; 3]> = regs.map(Operand::Reg).collect();
        let old = self.builder.function.new_reg(self.ty(operand));
        let inst = self.builder.inst(opcode, &[old.into()], &sources);
        self.builder.function.set_access(inst, location.access);
        old
    }

    /// Gives the value that was replaced.
    fn swap_until_unchanged(
        &mut self,
        location: Location,
        update: impl FnOnce(&mut Self, Reg) -> Reg,
    ) -> Reg {
        let guess = self.load_piece(Location { access: plain(location.access), ..location });
        self.repeat(&[guess], |this, guess| {
            let new = update(this, guess[0]);
            let found = this.atomic_instruction(AtomicCmpXchg, location, Some(guess[0]), new);
            (Regs::from_elem(found, 1), this.compare(Predicate::Ne, found, guess[0]))
        })[0]
    }

    fn update_within_dword(&mut self, atomic: Atomic, location: Location) -> Reg {
        let Location { mut address, mut access, .. } = location;
        let mut shift = self.imm32(0);
        if access.align < 4 {
            let low = self.dword(AnyExt, Value::new(self.ty(address).bits(), address));
            let byte = self.op_imm(And, low, 3);
            shift = self.op_imm(Shl, byte, 3);
            address = self.op_imm(And, address, !3);
        }
        // The dword may hold the end of one object and the start of another.
        (access.bytes, access.align, access.object) = (4, 4, 0);
        let found =
            self.swap_until_unchanged(Location { address, access, ..location }, |this, dword| {
                let old = Value::new(atomic.ty.bits(), this.op(LShr, dword, shift));
                let new = this.updated(atomic, old);
                let changes = this.arithmetic(Xor, old, new);
                let changes = this.dword(ZExt, changes);
                let changes = this.op(Shl, changes, shift);
                this.op(Xor, dword, changes)
            });
        self.op(LShr, found, shift)
    }

    /// What the operation leaves in memory that held `old`.
    fn updated(&mut self, atomic: Atomic, old: Value) -> Value {
        if let Some(expected) = atomic.expected {
            let matches = self.icmp(Predicate::Eq, old, expected);
            return self.choose(matches, atomic.operand, old);
        }
        let [olds, operands] = [old, atomic.operand].map(|value| self.unpacked(value, atomic.ty));
        let pairs = olds.into_iter().zip(operands);
        let news: Elements =
            pairs.map(|(old, operand)| self.updated_element(atomic, old, operand)).collect();
        self.repacked(&news)
    }

    fn updated_element(&mut self, atomic: Atomic, old: Value, operand: Value) -> Value {
        let opcode = atomic.opcode;
        if let Some(opcode) = float_opcode(opcode) {
            let new = if atomic.flags.contains(Flags::BFLOAT) {
                let singles =
                    [old, operand].map(|it| Value::new(32, self.op_imm(Shl, it.reg(), 16)));
                self.float_operation(opcode, Flags::NONE, &singles)
                    .and_then(|single| self.convert_float(Bf16Trunc, Flags::NONE, single, 16))
            } else {
                self.float_operation(opcode, Flags::NONE, &[old, operand])
            };
            return new.expect("the width has been checked");
        }
        match opcode {
            AtomicAdd => self.arithmetic(Add, old, operand),
            AtomicSub => self.arithmetic(Sub, old, operand),
            AtomicAnd => self.arithmetic(And, old, operand),
            AtomicOr => self.arithmetic(Or, old, operand),
            AtomicXor => self.arithmetic(Xor, old, operand),
            AtomicNand => {
                let both = self.arithmetic(And, old, operand);
                self.arithmetic_imm(Xor, both, u64::MAX)
            }
            AtomicMax => self.min_or_max(SMax, old, operand),
            AtomicMin => self.min_or_max(SMin, old, operand),
            AtomicUMax => self.min_or_max(UMax, old, operand),
            AtomicUMin => self.min_or_max(UMin, old, operand),
            AtomicSubSat => self.saturating(USubSat, old, operand),
            AtomicSubCond => {
                let (difference, borrows) = self.overflowing(USubO, old, operand);
                self.choose(borrows, old, difference)
            }
            AtomicIncWrap => {
                let wraps = self.icmp(Predicate::Uge, old, operand);
                let (zero, next) = (self.constant(old.bits, 0), self.arithmetic_imm(Add, old, 1));
                self.choose(wraps, zero, next)
            }
            // Zero less one is the greatest number, so the minimum covers both ways to wrap.
            AtomicDecWrap => {
                let previous = self.arithmetic_imm(Sub, old, 1);
                self.min_or_max(UMin, previous, operand)
            }
            _ => operand,
        }
    }
}

fn float_opcode(atomic: Opcode) -> Option<Opcode> {
    Some(match atomic {
        AtomicFAdd => FAdd,
        AtomicFSub => FSub,
        AtomicFMax => FMaxNum,
        AtomicFMin => FMinNum,
        AtomicFMaximum => FMaximum,
        AtomicFMinimum => FMinimum,
        _ => return None,
    })
}

fn in_space(mut access: MemAccess, space: AddressSpace) -> MemAccess {
    access.space = space;
    access
}

fn plain(mut access: MemAccess) -> MemAccess {
    access.ordering = Ordering::NotAtomic;
    access
}

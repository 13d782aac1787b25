//! Addresses: of objects, with offsets, and in other address spaces.

use super::value::Value;
use super::{Legalizer, S32, S64, legal};
use cranelift_entity::EntityRef;
use wavelift_mir::Opcode::{self, *};
use wavelift_mir::{AddressSpace, Error, Flags, Inst, Intrinsic, Predicate, Reg};

/// The null pointer of LDS and scratch, where zero is a real address.
const SEGMENT_NULL: u64 = u32::MAX as u64;
/// How many in-bounds steps to follow back to an object.
const MAX_STEPS: usize = 8;

fn aperture(space: AddressSpace) -> Option<Intrinsic> {
    match space {
        AddressSpace::LOCAL => Some(Intrinsic::SharedAperture),
        AddressSpace::PRIVATE => Some(Intrinsic::PrivateAperture),
        _ => None,
    }
}

impl Legalizer<'_> {
    /// The space of a pointer of the input.
    pub(super) fn space_of(&self, input: Reg) -> AddressSpace {
        self.input_types[input.index()].address_space().unwrap_or(AddressSpace::FLAT)
    }

    pub(super) fn pointer_arithmetic(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        pointer: Value,
        operand: Value,
    ) -> Result<Value, Error> {
        if pointer.bits == AddressSpace::BUFFER_RESOURCE.pointer_bits() {
            return self.refuse("arithmetic on a buffer resource");
        } else if pointer.bits > 64 {
            let mut dwords = self.limbs(pointer);
            dwords[0] = self
                .pointer_arithmetic(opcode, Flags::NONE, Value::new(32, dwords[0]), operand)?
                .reg();
            return Ok(self.assemble(pointer.bits, &dwords));
        }
        let operand = self.resize(SExt, operand, pointer.bits);
        let (opcode, kept) = match opcode {
            PtrAdd => (Add, flags & (Flags::IN_BOUNDS | Flags::NUW)),
            _ => (And, Flags::NONE),
        };
        Ok(self.flagged(kept, |this| this.arithmetic(opcode, pointer, operand)))
    }

    /// An address further into the same object.
    pub(super) fn advance(&mut self, address: Reg, bytes: Reg) -> Reg {
        let bits = self.ty(address).bits();
        let bytes = self.resize(ZExt, Value::new(self.ty(bytes).bits(), bytes), bits).reg();
        self.flagged(Flags::IN_BOUNDS | Flags::NUW, |this| this.op(Add, address, bytes))
    }

    pub(super) fn allocate_on_stack(&mut self, inst: Inst) {
        let (result, align) = (self.function().result(inst), self.function().sources(inst)[1]);
        let size = self.element(self.function().source(inst, 0), 0).reg();
        let address = self.builder.value(DynStackAlloc, S32, &[size.into(), align]);
        self.define(result, &[Value::new(32, address)]);
    }

    /// A symbol or a stack slot whose address is wanted at another width than its own.
    pub(super) fn object_address(&mut self, inst: Inst) -> Result<(), Error> {
        let (result, object) = (self.function().result(inst), self.function().sources(inst)[0]);
        let space = self.space_of(result);
        let address = match self.function().opcode(inst) {
            FrameIndex => {
                let slot = self.builder.value(FrameIndex, S32, &[object]);
                self.convert_address(slot, AddressSpace::PRIVATE, space)
            }
            _ if space == AddressSpace::CONSTANT_32 => {
                let address = self.builder.value(GlobalValue, S64, &[object]);
                self.low_half(address)
            }
            _ => return self.refuse(format_args!("a variable in address space {}", space.0)),
        };
        self.define(result, &[Value::new(self.ty(address).bits(), address)]);
        Ok(())
    }

    pub(super) fn cast_address_space(&mut self, inst: Inst, value: Value) -> Result<Value, Error> {
        let (result, source) = (self.function().result(inst), self.function().source(inst, 0));
        if value.bits.max(self.space_of(result).pointer_bits()) > 64 {
            return self.refuse("a cast of a buffer pointer");
        }
        let address =
            self.convert_address(value.reg(), self.space_of(source), self.space_of(result));
        Ok(Value::new(self.ty(address).bits(), address))
    }

    pub(super) fn convert_address(
        &mut self,
        address: Reg,
        from: AddressSpace,
        to: AddressSpace,
    ) -> Reg {
        let is_flat = |space| legal::address_type(space) == Some(S64);
        if from == to || (is_flat(from) && is_flat(to)) {
            return address;
        }
        let (converted, old_null, new_null) = match (from, to) {
            (AddressSpace::CONSTANT_32, _) if is_flat(to) => {
                let high = self.function().attributes.get("amdgpu-32bit-address-high-bits");
                let high = self.imm32(high.and_then(parse_number).unwrap_or(0));
                return self.join(&[address, high]);
            }
            (_, AddressSpace::CONSTANT_32) if is_flat(from) => return self.low_half(address),
            (_, AddressSpace::FLAT) if let Some(aperture) = aperture(from) => {
                let high = self.builder.intrinsic(aperture, S32, &[]);
                (self.join(&[address, high]), SEGMENT_NULL, 0)
            }
            (AddressSpace::FLAT, _) if aperture(to).is_some() => {
                (self.low_half(address), 0, SEGMENT_NULL)
            }
            // The two spaces share no memory, so the result is poison.
            _ => return self.builder.function.undef(wavelift_mir::Type::scalar(to.pointer_bits())),
        };
        if self.is_not_null(address, old_null) {
            return converted;
        }
        let is_valid = self.compare_imm(Predicate::Ne, address, old_null);
        let null = self.builder.constant(self.ty(converted), new_null);
        self.select(is_valid, converted, null)
    }

    fn is_not_null(&mut self, mut address: Reg, null: u64) -> bool {
        let known = self.known.get(self.builder.function, address);
        if known.zeros() & null != 0 || known.ones() & !null != 0 {
            return true;
        }
        let function = self.function();
        for _ in 0..MAX_STEPS {
            let Some(def) = function.def_inst(address) else {
                return function.const_bits(address).is_some_and(|bits| bits != null);
            };
            match function.opcode(def) {
                FrameIndex => return true,
                Merge => {
                    let high = function.def_inst(function.source(def, 1));
                    return matches!(
                        high.and_then(|high| function.intrinsic(high)),
                        Some(Intrinsic::SharedAperture | Intrinsic::PrivateAperture)
                    );
                }
                Add if function[def].flags.contains(Flags::IN_BOUNDS) => {
                    address = function.source(def, 0);
                }
                _ => break,
            }
        }
        false
    }

    /// Whether a flat address lies in LDS or scratch, as the aperture says.
    pub(super) fn is_in_segment(&mut self, address: Reg, aperture: Intrinsic) -> Reg {
        let (_, high) = self.halves(address);
        let base = self.builder.intrinsic(aperture, S32, &[]);
        self.compare(Predicate::Eq, high, base)
    }
}

fn parse_number(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

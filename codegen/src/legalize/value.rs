//! Scalars of any width in legal registers, and which of them stand for the input's registers.

use super::{Elements, Legalizer, Regs, S1, S32, S64, legal};
use crate::shared::tables::sized;
use cranelift_entity::SecondaryMap;
use wavelift_mir::{Opcode, Operand, Predicate, Reg, RegDef, Type};

/// A scalar. Up to 32 bits are in an `s32`, up to 64 in an `s64`, and more in a row of `s32` limbs.
/// One bit may also be in an `s1`. The bits above the width are garbage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub bits: u32,
    place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    Reg(Reg),
    /// The index of the lowest limb in `Values::limbs`.
    Limbs(u32),
}

impl Value {
    pub fn new(bits: u32, reg: Reg) -> Self {
        Self { bits, place: Place::Reg(reg) }
    }

    /// The register of a value of at most 64 bits.
    pub fn reg(self) -> Reg {
        match self.place {
            Place::Reg(reg) => reg,
            Place::Limbs(_) => unreachable!("a wide value has no one register"),
        }
    }

    pub fn dwords(self) -> u32 {
        self.bits.div_ceil(32)
    }

    /// The same registers at another width that they can hold.
    pub fn with_bits(self, bits: u32) -> Self {
        debug_assert_eq!(bits.div_ceil(32), self.dwords());
        Self { bits, ..self }
    }
}

#[derive(Default)]
pub(super) struct Values {
    limbs: Vec<Reg>,
    elements: Vec<Value>,
    /// Where in `elements` an input register of an illegal type starts.
    starts: SecondaryMap<Reg, Option<u32>>,
    split: Vec<Reg>,
}

impl Values {
    pub fn new(inputs: usize) -> Self {
        Self { starts: sized(inputs), ..Self::default() }
    }

    #[inline]
    fn parts<'a>(&'a self, value: &'a Value) -> &'a [Reg] {
        match &value.place {
            Place::Reg(reg) => std::slice::from_ref(reg),
            &Place::Limbs(start) => &self.limbs[start as usize..][..value.dwords() as usize],
        }
    }
}

pub(super) fn extension(signed: bool) -> Opcode {
    if signed { Opcode::SExt } else { Opcode::ZExt }
}

impl Legalizer<'_> {
    /// An element of an input register. A scalar is the same in every lane.
    pub(super) fn element(&mut self, input: Reg, lane: u32) -> Value {
        let ty = self.ty(input);
        let bits = ty.element().bits();
        if let Some(start) = self.values.starts[input] {
            return self.values.elements[(start + lane.min(ty.lanes() - 1)) as usize];
        }
        match self.function().def(input) {
            RegDef::Const(value) => self.constant(bits, value),
            RegDef::Undef => self.fresh(bits, |this, ty| this.builder.function.undef(ty)),
            _ => Value::new(bits, self.function().resolve(input)),
        }
    }

    pub(super) fn elements(&mut self, input: Reg) -> Elements {
        let lanes = self.ty(input).lanes() as usize;
        match self.values.starts[input] {
            Some(start) => Elements::from_slice(&self.values.elements[start as usize..][..lanes]),
            None => Elements::from_elem(self.element(input, 0), lanes),
        }
    }

    /// Records what an input register has become, and hands its name on.
    pub(super) fn define(&mut self, input: Reg, elements: &[Value]) {
        let (start, is_plain) = (self.values.elements.len(), legal::is_plain(self.ty(input)));
        for &element in elements {
            let element =
                if element.bits == 1 { Value::new(1, self.boolean(element)) } else { element };
            for &part in self.values.parts(&element) {
                if self.builder.function.def_inst(part).is_some() {
                    self.builder.function.inherit_name(part, input);
                }
            }
            if is_plain {
                return self.builder.function.alias(input, element.reg());
            }
            self.values.elements.push(element);
        }
        self.values.starts[input] = Some(start as u32);
        self.values.split.push(input);
    }

    /// Hands the elements of `old`, which nothing else reads, on to `new` with one of them replaced.
    /// Returns whether it could.
    pub(super) fn redefine(&mut self, old: Reg, new: Reg, lane: u64, element: Value) -> bool {
        let fits = element.bits > 1 && lane < self.ty(old).lanes().into();
        let Some(start) = self.values.starts[old].filter(|_| fits) else { return false };
        self.values.elements[start as usize + lane as usize] = element;
        self.values.starts[new] = Some(start);
        self.values.split.push(new);
        true
    }

    /// Points each split register at its first part, for reports to follow. Any sooner, known bits
    /// would read the part's garbage as the value's own.
    pub(super) fn retire_split_registers(&mut self) {
        for input in std::mem::take(&mut self.values.split) {
            if let Some(trace) = self.context.trace.as_ref().filter(|_| !self.links.contains(input))
            {
                let parts =
                    self.elements(input).into_iter().flat_map(|element| self.parts(element));
                trace.borrow_mut().split.insert(input, parts.collect());
            }
            let first = self.element(input, 0);
            let part = self.values.parts(&first)[0];
            self.builder.function.alias(input, part);
        }
    }

    /// The registers that hold a value.
    pub(super) fn parts(&self, value: Value) -> Regs {
        match value.place {
            Place::Reg(reg) => Regs::from_buf_and_len([reg; _], 1),
            Place::Limbs(_) => self.values.parts(&value).into(),
        }
    }

    /// A value whose registers `make` gives, lowest first.
    pub(super) fn fresh(
        &mut self,
        bits: u32,
        mut make: impl FnMut(&mut Self, Type) -> Reg,
    ) -> Value {
        match bits {
            1 => Value::new(bits, make(self, S1)),
            2..=32 => Value::new(bits, make(self, S32)),
            33..=64 => Value::new(bits, make(self, S64)),
            _ => {
                let limbs: Regs = (0..bits.div_ceil(32)).map(|_| make(self, S32)).collect();
                self.assemble(bits, &limbs)
            }
        }
    }

    /// The dwords of a value, lowest first.
    pub(super) fn limbs(&mut self, value: Value) -> Regs {
        if value.bits > 64 {
            return self.parts(value);
        }
        let container = self.container(value);
        self.split(container)
    }

    /// The value in the low bits of these dwords.
    pub(super) fn assemble(&mut self, bits: u32, limbs: &[Reg]) -> Value {
        let limbs = &limbs[..bits.div_ceil(32) as usize];
        if bits <= 64 {
            return Value::new(bits, self.join(limbs));
        }
        let place = Place::Limbs(self.values.limbs.len() as u32);
        self.values.limbs.extend_from_slice(limbs);
        Value { bits, place }
    }

    /// The `s32` or `s64` of a value of at most 64 bits.
    pub(super) fn container(&mut self, value: Value) -> Reg {
        let reg = value.reg();
        if self.ty(reg) == S1 { self.cast(Opcode::ZExt, S32, reg) } else { reg }
    }

    /// The `s1` of a value of one bit.
    pub(super) fn boolean(&mut self, value: Value) -> Reg {
        if self.ty(value.reg()) == S1 {
            return value.reg();
        }
        let bit = self.dword(Opcode::ZExt, value);
        self.compare_imm(Predicate::Ne, bit, 0)
    }

    pub(super) fn constant(&mut self, bits: u32, value: u64) -> Value {
        if bits > 64 {
            return self.constant_of(bits, |limb| value.unbounded_shr(32 * limb) as u32);
        }
        // Small negative numbers are inline constants if their garbage is their sign.
        let own = Type::scalar(bits);
        let signed = own.sign_extend(value);
        let value = if (-16..0).contains(&signed) { signed as u64 } else { value & own.mask() };
        self.fresh(bits, |this, ty| this.builder.constant(ty, value))
    }

    fn constant_of(&mut self, bits: u32, limb: impl Fn(u32) -> u32) -> Value {
        let limbs: Regs = (0..bits.div_ceil(32)).map(|index| self.imm32(limb(index))).collect();
        self.assemble(bits, &limbs)
    }

    /// The least and the greatest integer of a width.
    pub(super) fn limits(&mut self, signed: bool, bits: u32) -> (Value, Value) {
        let ones = bits - u32::from(signed);
        let most = |limb: u32| !u32::MAX.unbounded_shl(ones.saturating_sub(32 * limb));
        let least = self.constant_of(bits, |limb| if signed { !most(limb) } else { 0 });
        (least, self.constant_of(bits, most))
    }

    /// Replaces the garbage above a value as a `ZExt` or `SExt` would. The result fills its dwords.
    pub(super) fn fill(&mut self, kind: Opcode, value: Value) -> Value {
        let full = value.dwords() * 32;
        if value.bits == 1 && self.ty(value.reg()) == S1 {
            return Value::new(32, self.cast(extension(kind == Opcode::SExt), S32, value.reg()));
        }
        if value.bits == full || kind == Opcode::AnyExt || self.is_extended(kind, value) {
            return value.with_bits(full);
        }
        let mut limbs = self.limbs(value);
        let (top, kept) = (limbs.len() - 1, value.bits % 32);
        limbs[top] = if kind == Opcode::SExt {
            self.emit(Opcode::SExtInReg, S32, &[limbs[top].into(), Operand::Imm(kept.into())])
        } else {
            self.op_imm(Opcode::And, limbs[top], (1 << kept) - 1)
        };
        self.assemble(full, &limbs)
    }

    /// Whether the bits above a value are known to be what `kind` would make them.
    pub(super) fn is_extended(&mut self, kind: Opcode, value: Value) -> bool {
        let parts = self.parts(value);
        let below = 32 * (parts.len() as u32 - 1);
        let top = self.known.get(self.builder.function, parts[parts.len() - 1]);
        let needed = if kind == Opcode::SExt { top.signed_bits() } else { top.unsigned_bits() };
        below + needed <= value.bits
    }

    /// Truncates a value, or extends it as `kind` says.
    pub(super) fn resize(&mut self, kind: Opcode, value: Value, bits: u32) -> Value {
        if bits == value.bits {
            return value;
        }
        let value = if bits > value.bits { self.fill(kind, value) } else { value };
        match (value.dwords(), bits.div_ceil(32)) {
            (from, to) if from == to => value.with_bits(bits),
            (1, 2) => Value::new(bits, self.cast(kind, S64, value.reg())),
            (2, 1) => Value::new(bits, self.low_half(value.reg())),
            (from, to) => {
                let mut limbs = self.limbs(value);
                let above = match kind {
                    Opcode::SExt if to > from => {
                        self.op_imm(Opcode::AShr, limbs[from as usize - 1], 31)
                    }
                    _ => self.imm32(0),
                };
                limbs.resize(to as usize, above);
                self.assemble(bits, &limbs)
            }
        }
    }

    /// A value extended or truncated to an `s32`.
    pub(super) fn dword(&mut self, kind: Opcode, value: Value) -> Reg {
        self.resize(kind, value, 32).reg()
    }

    /// The bits that a value which fills its dwords is known to need.
    pub(super) fn significant_bits(&mut self, signed: bool, value: Value) -> u32 {
        let parts = self.parts(value);
        let mut known = |part| self.known.get(self.builder.function, part);
        match parts[..] {
            [only] if signed => known(only).signed_bits(),
            [only] => known(only).unsigned_bits(),
            _ => {
                let top = parts.iter().rposition(|&limb| known(limb).max() != 0).unwrap_or(0);
                let bits = 32 * top as u32 + known(parts[top]).unsigned_bits();
                (bits + u32::from(signed)).min(value.bits)
            }
        }
    }

    /// The inverse of [`Self::parts`].
    pub(super) fn with_parts(&mut self, bits: u32, parts: &[Reg]) -> Value {
        if bits <= 64 { Value::new(bits, parts[0]) } else { self.assemble(bits, parts) }
    }
}

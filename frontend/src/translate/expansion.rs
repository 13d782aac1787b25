//! Intrinsics that are a few plain instructions, and that no pass needs to know by name.

use super::body::Regs;
use super::{Access, Body, Call, Class, Kind, TypeId, Value};
use crate::Result;
use wavelift_mir::{Flags, Opcode, Predicate, Reg, Type};

/// A carry-less product takes three instructions for each bit.
const MAX_CARRYLESS_BITS: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub(super) enum Expansion {
    FixedPoint { divides: bool, signed: bool, saturates: bool },
    CarrylessProduct,
    ActiveLaneMask,
    LoadRelative,
    Interleave,
    Deinterleave,
    Splice,
}

/// The row for a name such as `sdiv.fix.sat`.
pub(super) fn fixed_point(stem: &str) -> Option<Expansion> {
    let (plain, saturates) = stem.strip_suffix(".sat").map_or((stem, false), |it| (it, true));
    let (signed, divides) = match plain {
        "umul.fix" => (false, false),
        "smul.fix" => (true, false),
        "udiv.fix" => (false, true),
        "sdiv.fix" => (true, true),
        _ => return None,
    };
    Some(Expansion::FixedPoint { divides, signed, saturates })
}

impl Body<'_> {
    #[inline(never)]
    pub(super) fn expand(&mut self, expansion: Expansion, call: &Call) -> Result<Value> {
        let regs: Regs = call.arguments.iter().map(|&it| self.reg(it)).collect::<Result<_>>()?;
        let bits = self.out.ty(regs[0]).element().bits();
        let too_wide = |body: &mut Self, what: &str| {
            body.unsupported(
                &format!("{what} of {bits} bits"),
                call.result,
                &call.arguments,
                Flags::NONE,
            )
        };
        let result = match expansion {
            Expansion::FixedPoint { .. } if 2 * bits > Type::MAX_BITS => {
                return too_wide(self, "fixed point");
            }
            Expansion::CarrylessProduct if bits > MAX_CARRYLESS_BITS => {
                return too_wide(self, "llvm.clmul");
            }
            Expansion::FixedPoint { divides, signed, saturates } => {
                let exact = self.exact_fixed_point(&regs, divides, signed)?;
                let limited = if saturates { self.saturated(exact, bits, signed) } else { exact };
                self.out.cast(Opcode::Trunc, self.out.ty(regs[0]), limited)
            }
            Expansion::CarrylessProduct => self.carryless_product(regs[0], regs[1]),
            Expansion::ActiveLaneMask => self.active_lane_mask(regs[0], regs[1], call.result)?,
            Expansion::LoadRelative => self.load_relative(call.arguments[0], regs[1])?,
            Expansion::Interleave | Expansion::Splice => return self.rearranged(expansion, call),
            Expansion::Deinterleave => return self.deinterleaved(regs[0], call.result),
        };
        Ok(Value::single(call.result, result))
    }

    /// At twice the width, and rounded down.
    fn exact_fixed_point(&mut self, regs: &[Reg], divides: bool, signed: bool) -> Result<Reg> {
        use Opcode::*;
        let narrow = self.out.ty(regs[0]);
        let scale = self.out.function.const_bits(regs[2]).unwrap_or(0);
        if scale + u64::from(signed) > narrow.element().bits().into() {
            return self.malformed("the scale is too large for the type");
        }
        let wide = Type::scalar(2 * narrow.element().bits()).with_lanes(narrow.lanes());
        let [a, b] =
            [0, 1].map(|at| self.out.cast(if signed { SExt } else { ZExt }, wide, regs[at]));
        let scale = self.integer(wide, scale as i64);
        if !divides {
            let product = self.out.binary(Mul, a, b);
            return Ok(self.out.binary(if signed { AShr } else { LShr }, product, scale));
        }
        let scaled = self.out.binary(Shl, a, scale);
        let quotient = self.out.binary(if signed { SDiv } else { UDiv }, scaled, b);
        if !signed {
            return Ok(quotient);
        }
        let (back, signs) = (self.out.binary(Mul, quotient, b), self.out.binary(Xor, a, b));
        let zero = self.integer(wide, 0);
        let inexact = self.out.compare(Predicate::Ne, back, scaled);
        let negative = self.out.compare(Predicate::Slt, signs, zero);
        let too_high = self.out.binary(And, inexact, negative);
        let correction = self.out.cast(SExt, wide, too_high);
        Ok(self.out.binary(Add, quotient, correction))
    }

    /// The nearest number that so many bits hold.
    fn saturated(&mut self, value: Reg, bits: u32, signed: bool) -> Reg {
        let wide = self.out.ty(value);
        let spare = wide.element().bits() - bits + u32::from(signed);
        let (ones, spare) = (self.integer(wide, -1), self.integer(wide, spare.into()));
        let largest = match bits {
            1 if signed => self.integer(wide, 0),
            _ => self.out.binary(Opcode::LShr, ones, spare),
        };
        if !signed {
            return self.out.binary(Opcode::UMin, value, largest);
        }
        let least = self.out.binary(Opcode::Xor, largest, ones);
        let raised = self.out.binary(Opcode::SMax, value, least);
        self.out.binary(Opcode::SMin, raised, largest)
    }

    /// A product with one bit of `b` carries nothing.
    fn carryless_product(&mut self, a: Reg, b: Reg) -> Reg {
        let ty = self.out.ty(a);
        let (one, zero) = (self.integer(ty, 1), self.integer(ty, 0));
        (0..ty.element().bits()).fold(zero, |sum, position| {
            let position = self.integer(ty, position.into());
            let bit = self.out.binary(Opcode::Shl, one, position);
            let part = self.out.binary(Opcode::And, b, bit);
            let product = self.out.binary(Opcode::Mul, a, part);
            self.out.binary(Opcode::Xor, sum, product)
        })
    }

    fn active_lane_mask(&mut self, base: Reg, end: Reg, result: TypeId) -> Result<Reg> {
        let (Kind::Vector(TypeId::I1, lanes), false) =
            (&self.unit.types[result].kind, self.out.ty(base).is_vector())
        else {
            return self.malformed("a lane mask is a vector of i1, made from two scalars");
        };
        let (lanes, ty) = (*lanes, Type::scalar(self.out.ty(base).bits().max(32)));
        let left = self.out.binary(Opcode::USubSat, end, base);
        let left = self.out.cast(Opcode::ZExt, ty, left);
        let mut is_active = |lane: u32| {
            let lane = self.integer(ty, lane.into());
            self.out.compare(Predicate::Ult, lane, left)
        };
        let flags: Regs = (0..lanes).map(&mut is_active).collect();
        Ok(self.build_vector(&flags))
    }

    fn load_relative(&mut self, table: Value, offset: Reg) -> Result<Reg> {
        let base = self.scalar_reg(table, Class::Pointer, "a pointer")?;
        let offsets = Type::scalar(self.out.ty(base).bits());
        let offset = self.resize(Opcode::SExt, offsets, offset);
        let entry = Value::single(table.ty, self.out.binary(Opcode::PtrAdd, base, offset));
        let distance = self.load(TypeId::I32, entry, Access::default())?;
        let distance = self.resize(Opcode::SExt, offsets, self.reg(distance)?);
        Ok(self.out.binary(Opcode::PtrAdd, base, distance))
    }

    fn rearranged(&mut self, expansion: Expansion, call: &Call) -> Result<Value> {
        let (vectors, start) = match (expansion, &call.arguments[..]) {
            (Expansion::Splice, [vectors @ .., start]) => {
                (vectors, self.out.function.const_signed(self.reg(*start)?))
            }
            (_, vectors) => (vectors, None),
        };
        let mut rows = Vec::new();
        for &vector in vectors {
            self.expect_type(vector, vectors[0].ty)?;
            rows.push(self.elements(self.reg(vector)?));
        }
        let lanes = rows[0].len();
        let elements: Regs = match start {
            Some(start) if (-(lanes as i64)..lanes as i64).contains(&start) => {
                rows.concat()[start.rem_euclid(lanes as i64) as usize..][..lanes].into()
            }
            Some(_) => return self.malformed("the splice starts outside its vector"),
            None => (0..lanes).flat_map(|lane| rows.iter().map(move |row| row[lane])).collect(),
        };
        self.gathered(call.result, &[elements])
    }

    fn deinterleaved(&mut self, vector: Reg, result: TypeId) -> Result<Value> {
        let (elements, ways) = (self.elements(vector), self.leaf_types(result)?.len());
        let row = |way: usize| elements.iter().skip(way).step_by(ways).copied().collect();
        self.gathered(result, &(0..ways).map(row).collect::<Vec<Regs>>())
    }

    /// The value whose leaves have these elements.
    fn gathered(&mut self, ty: TypeId, rows: &[Regs]) -> Result<Value> {
        let leaves = self.leaf_types(ty)?;
        let suits = |(leaf, row): (&(Type, u64), &Regs)| {
            leaf.0.lanes() as usize == row.len() && leaf.0.element() == self.out.ty(row[0])
        };
        if leaves.len() != rows.len() || !leaves.iter().zip(rows).all(suits) {
            return self.malformed("the result does not have the elements of the arguments");
        }
        let regs: Regs = rows.iter().map(|row| self.build_vector(row)).collect();
        Ok(self.value_of(ty, &regs))
    }
}

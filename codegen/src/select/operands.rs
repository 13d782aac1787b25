//! The one place that makes the operands of an ALU instruction legal.
//!
//! A scalar instruction takes one literal. A vector instruction reads only so many scalar registers
//! and literals over the constant bus, and without [`Feature::Vop3Literal`] only its short form has
//! room for a literal, as the first source. Whatever does not fit is moved.

use super::emit::Emitter;
use super::moves::fits_b64;
use super::value::{Dword, Value};
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{self, Encoding, Flags, Form, Kind, Modifiers, Op, OperandType};
use wavelift_mir::{Bank, Operand};

pub(super) type Operands = SmallVec<[Operand; 4]>;

/// How a source reaches a vector instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Immediate,
    Literal,
    Sgpr,
    Vgpr,
}

impl Emitter<'_> {
    /// Appends an ALU instruction, and gives its first result.
    pub fn op<const N: usize>(&mut self, op: Op, sources: [Value; N]) -> Value {
        self.build(op, Modifiers::NONE, &sources)[0]
    }

    /// Appends an ALU instruction, and gives its results.
    pub fn build(&mut self, op: Op, modifiers: Modifiers, sources: &[Value]) -> [Value; 2] {
        let (op, modifiers, operands) = if op.encoding().is_valu() {
            if let Some(value) = self.with_lane_move(op, modifiers, sources) {
                return [value, Value::NONE];
            }
            let parts = self.with_parts(op, modifiers, sources);
            let (modifiers, sources) =
                parts.as_ref().map_or((modifiers, sources), |it| (it.0, &it.1));
            self.vector_operands(op, modifiers, sources)
        } else {
            (op, modifiers, self.scalar_operands(op, sources))
        };
        let mut results = [Value::NONE; 2];
        let mut defs = SmallVec::<[Operand; 2]>::new();
        for (result, &ty) in results.iter_mut().zip(op.defs()) {
            let reg = self.new_def(ty);
            *result = self.value_of(reg);
            let in_vcc = ty.is_mask() && modifiers.form() == Form::E32;
            defs.push(if in_vcc { Operand::Fixed(reg, self.masks.vcc) } else { reg.into() });
        }
        self.raw(op, modifiers, &defs, &operands);
        results
    }

    /// Any function of three bits. Each row of `table` has the first source as its highest bit.
    pub fn truth_table(&mut self, table: u8, sources: [Value; 3]) -> Value {
        let (.., mut operands) = self.vector_operands(Op::V_BFI_B32, Modifiers::NONE, &sources);
        operands.push(Operand::Imm(table.into()));
        self.raw_value(Op::V_BITOP3_B32, Modifiers::NONE, &operands)
    }

    pub fn scalar_operands(&mut self, op: Op, sources: &[Value]) -> Operands {
        let mut literal = None;
        let mut operands = Operands::new();
        for (&source, &ty) in sources.iter().zip(op.sources()) {
            let immediate = source.constant().filter(|&bits| {
                ty.kind != Kind::Scalar
                    || isa::is_inline_constant(bits, ty)
                    || (ty.dwords == 1 || fits_b64(bits)) && *literal.get_or_insert(bits) == bits
            });
            operands
                .push(immediate.map_or_else(|| self.register(source, Bank::Sgpr), Operand::Imm));
        }
        operands
    }

    #[inline(always)]
    fn vector_operands(
        &mut self,
        mut op: Op,
        mut modifiers: Modifiers,
        sources: &[Value],
    ) -> (Op, Modifiers, Operands) {
        let mut operands = Operands::new();
        if !self.are_in_place(op, modifiers, sources, &mut operands) {
            operands.clear();
            (op, modifiers) = self.route_operands(op, modifiers, sources, &mut operands);
        }
        if matches!(op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64)
            && let Some(mask) = operands[3].reg()
        {
            operands[3] = Operand::Fixed(mask, self.masks.vcc);
        }
        (op, modifiers, operands)
    }

    fn route_operands(
        &mut self,
        mut op: Op,
        mut modifiers: Modifiers,
        sources: &[Value],
        operands: &mut Operands,
    ) -> (Op, Modifiers) {
        let routes = self.routes(op, modifiers, sources);
        for (index, &source) in sources.iter().enumerate() {
            let ty = op.sources()[index];
            // Equal sources share a register, and so their turn on the bus.
            let same = (0..index)
                .find(|&other| (sources[other], routes[other]) == (source, routes[index]));
            operands.push(match routes[index] {
                Route::Immediate | Route::Literal => {
                    Operand::Imm(ty.value.canonical(source.constant().unwrap_or(0)))
                }
                route => same.map(|other| operands[other]).unwrap_or_else(|| {
                    self.register(
                        source,
                        if route == Route::Sgpr { Bank::Sgpr } else { Bank::Vgpr },
                    )
                }),
            });
        }
        if routes.contains(&Route::Literal) && !self.target.has(Feature::Vop3Literal) {
            modifiers = modifiers.with_form(Form::E32);
            if let (Route::Literal, Some(commuted)) = (routes[1], op.commuted()) {
                operands.swap(0, 1);
                op = commuted;
            }
        }
        (op, modifiers)
    }

    /// The usual case, in which each source is a register or a small constant, and the bus has room.
    #[inline]
    fn are_in_place(
        &self,
        op: Op,
        modifiers: Modifiers,
        sources: &[Value],
        operands: &mut Operands,
    ) -> bool {
        let mut bus_reads = 0;
        for (index, (source, &ty)) in sources.iter().zip(op.sources()).enumerate() {
            let operand = match (&source[..], ty.kind) {
                ([Dword::Vgpr(..), ..], Kind::Any | Kind::Vector) => {
                    self.dwords_as_register(source)
                }
                ([Dword::Sgpr(..), ..], Kind::Any) | ([Dword::Mask(_)], Kind::Mask) => {
                    bus_reads += 1;
                    self.dwords_as_register(source)
                }
                (&[Dword::Imm(small @ 0..=64)], Kind::Any) if ty.value != isa::Value::Tuple => {
                    let is_refused =
                        op.refuses_constant(modifiers, index, ty, small.into(), self.target);
                    (!is_refused).then_some(Operand::Imm(small.into()))
                }
                _ => None,
            };
            let Some(operand) = operand else { return false };
            operands.push(operand);
        }
        bus_reads <= 1 || bus_reads <= op.constant_bus_limit(self.target)
    }

    /// How many instructions it would take here to make these sources legal.
    pub fn moves_needed(&self, op: Op, sources: &[Value]) -> usize {
        self.moves_needed_with(op, Modifiers::NONE, sources)
    }

    pub fn moves_needed_with(&self, op: Op, modifiers: Modifiers, sources: &[Value]) -> usize {
        let routes = self.routes(op, modifiers, sources);
        let moved = |&(&source, route): &(&Value, Route)| match route {
            Route::Immediate | Route::Literal => false,
            Route::Sgpr => !self.is_free_in(source, Bank::Sgpr),
            Route::Vgpr => !self.is_free_in(source, Bank::Vgpr),
        };
        sources.iter().zip(routes).filter(moved).count()
    }

    fn routes(&self, op: Op, modifiers: Modifiers, sources: &[Value]) -> [Route; 4] {
        let types = op.sources();
        let mut routes = [Route::Vgpr; 4];
        let mut room = op.constant_bus_limit(self.target);
        let mut contenders = SmallVec::<[usize; 4]>::new();
        for (index, (&source, &ty)) in sources.iter().zip(types).enumerate() {
            let is_refused = |bits| op.refuses_constant(modifiers, index, ty, bits, self.target);
            if ty.kind == Kind::Any
                && (source[0].is_vector() || source.constant().is_some_and(is_refused))
            {
                continue;
            }
            let inline = source.constant().is_some_and(|bits| isa::is_inline_constant(bits, ty));
            match ty.kind {
                Kind::Vector => {}
                Kind::Any | Kind::Scalar if inline => routes[index] = Route::Immediate,
                Kind::Any if source.is_scalar() => contenders.push(index),
                Kind::Any => {}
                _ => {
                    routes[index] =
                        if ty.kind == Kind::Literal { Route::Immediate } else { Route::Sgpr };
                    room = room.saturating_sub(1);
                }
            }
        }
        if contenders.len() > room {
            // The bus goes to whatever would cost most to move.
            contenders.sort_by_key(|&index| {
                let source = sources[index];
                (self.is_free_in(source, Bank::Vgpr), source.constant().is_some(), 2 - source.len())
            });
        }
        for &index in &contenders {
            if routes[index] != Route::Vgpr || room == 0 {
                continue;
            }
            let source = sources[index];
            let literal = self.takes_literal(op, modifiers, sources, &routes, index);
            let has_copy = || !self.is_free_in(source, Bank::Sgpr) && self.has_vgpr_copy(source);
            if literal {
                // Sources of one type can share a literal, but the short form has only one place for it.
                let shares = |other: usize| {
                    self.target.has(Feature::Vop3Literal)
                        && (sources[other], types[other]) == (source, types[index])
                };
                let equal = contenders.iter().filter(|&&other| other == index || shares(other));
                equal.for_each(|&other| routes[other] = Route::Literal);
            } else if source.constant().is_some() && has_copy() {
                continue;
            } else {
                let equal = contenders.iter().filter(|&&other| sources[other] == source);
                equal.for_each(|&other| routes[other] = Route::Sgpr);
            }
            room -= 1;
        }
        routes
    }

    fn takes_literal(
        &self,
        op: Op,
        modifiers: Modifiers,
        sources: &[Value],
        routes: &[Route; 4],
        index: usize,
    ) -> bool {
        let ty: OperandType = op.sources()[index];
        let Some(bits) = sources[index].constant() else { return false };
        let encodable = isa::literal_for(bits, ty).is_some()
            && (ty.dwords == 1 || ty.value.is_float() || fits_b64(bits));
        let has_field = op.sources().iter().any(|ty| ty.kind == Kind::Literal);
        if !encodable || has_field || routes.contains(&Route::Literal) {
            return false;
        }
        if self.target.has(Feature::Vop3Literal) {
            return modifiers.form() == Form::E64;
        }
        // The short form ties a mask to VCC, which must be vacant, and gains nothing over a free SGPR.
        let makes_mask = op.defs().iter().any(|def| def.is_mask());
        modifiers == Modifiers::NONE
            && op.has_form(Form::E32, self.target)
            && !op.has(Flags::E32_ONLY)
            && (op.encoding() == Encoding::Vop1
                || sources.len() == 2
                    && routes[1 - index] == Route::Vgpr
                    && (index == 0 || op.commuted().is_some()))
            && !(makes_mask && (self.vcc_is_taken || self.is_free_in(sources[index], Bank::Sgpr)))
    }

    /// Appends a scalar operation on lane masks.
    pub fn mask_op<const N: usize>(&mut self, op: Op, sources: [Value; N]) -> Value {
        let operands = self.scalar_operands(op, &sources);
        let mask = self.new_reg(Bank::Mask, 0);
        self.raw(op, Modifiers::NONE, &[mask.into()], &operands);
        Dword::Mask(mask).into()
    }
}

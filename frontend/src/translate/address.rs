//! `getelementptr` and `alloca`.

use super::{Body, Class, Kind, TypeId, Types, Value};
use crate::{Result, malformed, unsupported};
use smallvec::SmallVec;
use wavelift_mir::{AddressSpace, Cfg, Flags, Intrinsic, Opcode, Operand, Reg, SourceLoc, Type};

const PRIVATE: Type = Type::pointer(AddressSpace::PRIVATE);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GepFlags {
    pub in_bounds: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
}

/// What one index of a `getelementptr` selects, and what it adds to the address.
pub(super) struct Step {
    pub ty: TypeId,
    stride: u64,
    field_offset: u64,
}

impl Step {
    pub fn offset_at(&self, index: i64) -> u64 {
        self.stride.wrapping_mul(index as u64).wrapping_add(self.field_offset)
    }
}

impl Types {
    /// The step of the index at `position`, whose value is `known` if it is a constant.
    pub(super) fn step(
        &self,
        ty: TypeId,
        position: usize,
        known: Option<i64>,
        loc: SourceLoc,
    ) -> Result<Step> {
        let (ty, stride) = match self[ty].kind {
            _ if position == 0 => (ty, self.size(ty, loc)?),
            Kind::Array(element, _) => (element, self.size(element, loc)?),
            // The elements of a vector have no padding between them.
            Kind::Vector(element, _) => (element, self[element].reg.map_or(0, Type::bytes).into()),
            _ => {
                return match known.and_then(|field| self.member(ty, field as u64)) {
                    Some(field) => Ok(Step { ty: field.ty, stride: 0, field_offset: field.offset }),
                    None => malformed(
                        loc,
                        format!("index {position} selects no member of {}", self.name(ty)),
                    ),
                };
            }
        };
        Ok(Step { ty, stride, field_offset: 0 })
    }
}

impl Body<'_> {
    /// Adds the scaled variable indices in order, and then the sum of the constant ones, so that
    /// selection finds the part that fits an instruction's offset field last.
    pub fn gep(
        &mut self,
        source: TypeId,
        flags: GepFlags,
        base: Value,
        indices: &[Value],
    ) -> Result<Value> {
        let mut address = self.reg_if(base, self.class(base) == Class::Pointer, "a pointer")?;
        let result = self.gep_type(base, indices)?;
        let lanes = self.unit.types.lanes(result).unwrap_or(1);
        let space = self.out.ty(address).address_space().unwrap_or(AddressSpace::FLAT);
        let offset_type = Type::scalar(space.offset_bits()).with_lanes(lanes);

        let mut terms = SmallVec::<[(Reg, u64); 4]>::new();
        let (mut ty, mut constant, mut reordered) = (source, 0u64, false);
        for (position, &index) in indices.iter().enumerate() {
            let index = self.integer_reg(index)?;
            let known = self.uniform_constant(index);
            let step = self.unit.types.step(ty, position, known, self.out.loc)?;
            match known {
                Some(index) => constant = constant.wrapping_add(step.offset_at(index)),
                None if step.stride == 0 => {}
                None => {
                    reordered |= constant != 0;
                    terms.push((index, step.stride));
                }
            }
            ty = step.ty;
        }

        // In another order the partial sums stay inside the object only if no offset is negative.
        let in_bounds = flags.in_bounds && (!reordered || flags.no_unsigned_wrap);
        let unsigned = flag_if(flags.no_unsigned_wrap, Flags::NUW);
        let sum_flags = unsigned | flag_if(in_bounds, Flags::IN_BOUNDS);
        let scale_flags = unsigned | flag_if(flags.in_bounds || flags.no_signed_wrap, Flags::NSW);
        address = self.splat(address, lanes);
        for (index, stride) in terms {
            let offset = self.scaled(index, stride, offset_type, scale_flags);
            address = self.advanced(address, offset, sum_flags);
        }
        if constant != 0 {
            let offset = self.integer(offset_type, constant as i64);
            address = self.advanced(address, offset, sum_flags);
        }
        Ok(Value::single(result, address))
    }

    /// The result is a vector of pointers if any operand is a vector.
    fn gep_type(&mut self, base: Value, indices: &[Value]) -> Result<TypeId> {
        let mut result = base.ty;
        for index in indices {
            match (self.unit.types.lanes(result), self.unit.types.lanes(index.ty)) {
                (None, Some(_)) => {
                    result = self.unit.types.shaped_like(index.ty, result, self.out.loc)?
                }
                (Some(a), Some(b)) if a != b => {
                    return self.malformed("the vectors differ in length");
                }
                _ => {}
            }
        }
        Ok(result)
    }

    /// The value of a constant, or of a vector with that constant in every lane.
    fn uniform_constant(&self, reg: Reg) -> Option<i64> {
        let function = &self.out.function;
        if !function.ty(reg).is_vector() {
            return function.const_signed(reg);
        }
        let vector =
            function.def_inst(reg).filter(|&inst| function.opcode(inst) == Opcode::BuildVector)?;
        let first = function.source(vector, 0);
        function
            .const_signed(first)
            .filter(|_| function.source_regs(vector).all(|lane| lane == first))
    }

    fn scaled(&mut self, index: Reg, stride: u64, ty: Type, flags: Flags) -> Reg {
        let index = self.splat(index, ty.lanes());
        let index = self.resize(Opcode::SExt, ty, index);
        let fits = stride <= ty.element().mask() / 2;
        let (opcode, amount) = match stride {
            1 => return index,
            _ if fits && stride.is_power_of_two() => (Opcode::Shl, stride.ilog2().into()),
            _ => (Opcode::Mul, stride as i64),
        };
        let amount = self.integer(ty, amount);
        self.op(opcode, flag_if(fits, flags), ty, &[index.into(), amount.into()])
    }

    pub fn alloca(
        &mut self,
        ty: TypeId,
        count: Option<Value>,
        align: Option<u32>,
        space: AddressSpace,
    ) -> Result<Value> {
        let size = self.unit.types.size(ty, self.out.loc)?;
        let align = align.unwrap_or(self.unit.types[ty].align);
        let count =
            count.map(|count| self.scalar_reg(count, Class::Int, "an integer")).transpose()?;
        let known = count.map_or(Some(1), |count| self.out.function.const_bits(count));
        let Ok(bytes) = i32::try_from(size.saturating_mul(known.unwrap_or(1))) else {
            return unsupported(self.out.loc, "an alloca of 2 GiB or more");
        };
        let mut total = self.out.constant(Type::S32, bytes as u64);
        if let Some(count) = count.filter(|_| known.is_none()) {
            let count = self.resize(Opcode::ZExt, Type::S32, count);
            total = self.out.binary(Opcode::Mul, count, total);
        }
        let block = self.current_block();
        let address = if known.is_some() && block == self.out.function.entry() {
            self.stack_slot(bytes as u32, align)
        } else {
            let address = self.out.value(
                Opcode::DynStackAlloc,
                PRIVATE,
                &[total.into(), Operand::Imm(align.into())],
            );
            self.late_allocas
                .extend(known.and(self.out.function.def_inst(address)).map(|inst| (block, inst)));
            address
        };
        self.private_address_in(space, address)
    }

    pub(super) fn save_stack(&mut self, ty: TypeId) -> Result<Value> {
        let mark = self.out.intrinsic(Intrinsic::StackSave, PRIVATE, &[]);
        self.private_address_in(
            self.leaf_types(ty)?[0].0.address_space().unwrap_or(AddressSpace::FLAT),
            mark,
        )
    }

    pub(super) fn restore_stack(&mut self, mark: Value) -> Result<Value> {
        let mark = match self.pointer(mark)? {
            (mark, AddressSpace::PRIVATE) => mark,
            (mark, AddressSpace::FLAT) => self.out.cast(Opcode::AddrSpaceCast, PRIVATE, mark),
            _ => return self.wrong_type(mark, "a private or a flat pointer"),
        };
        self.out.inst(Opcode::Intrinsic, &[], &[Intrinsic::StackRestore.into(), mark.into()]);
        Ok(Value::VOID)
    }

    pub(super) fn stack_slot(&mut self, bytes: u32, align: u32) -> Reg {
        let slot = self.out.function.new_slot(bytes, align);
        self.out.value(Opcode::FrameIndex, PRIVATE, &[slot.into()])
    }

    pub(super) fn private_address_in(
        &mut self,
        space: AddressSpace,
        address: Reg,
    ) -> Result<Value> {
        let ty = self.unit.types.pointer(space, self.out.loc)?;
        match space {
            AddressSpace::PRIVATE => Ok(Value::single(ty, address)),
            AddressSpace::FLAT => Ok(Value::single(
                ty,
                self.out.cast(Opcode::AddrSpaceCast, Type::pointer(space), address),
            )),
            _ => self.unsupported(
                &format!("a stack object in address space {}", space.0),
                ty,
                &[],
                Flags::NO_DIVERGENCE_SOURCE,
            ),
        }
    }

    /// Gives a fixed slot to each alloca of a constant size that runs at most once. A block can be
    /// in a cycle only if a retreating edge spans it in reverse postorder.
    pub(super) fn fix_late_allocas(&mut self) {
        if self.late_allocas.is_empty() {
            return;
        }
        let function = &mut *self.out.function;
        let cfg = Cfg::new(function);
        let mut repeats = vec![false; cfg.reverse_postorder().len()];
        let mut lowest_target = usize::MAX;
        for (position, &block) in cfg.reverse_postorder().iter().enumerate().rev() {
            let targets = cfg.successors(block).iter().map(|&target| cfg.position(target));
            lowest_target = targets.fold(lowest_target, usize::min);
            repeats[position] = lowest_target <= position;
        }
        for &(block, inst) in &self.late_allocas {
            if !(cfg.is_reachable(block) && repeats[cfg.position(block)])
                && let [Operand::Reg(bytes), Operand::Imm(align)] = *function.sources(inst)
                && let Some(bytes) = function.const_bits(bytes)
            {
                let slot = function.new_slot(bytes as u32, align as u32);
                function.set_opcode(inst, Opcode::FrameIndex);
                function.set_sources(inst, &[slot.into()]);
            }
        }
    }
}

pub(super) fn flag_if(condition: bool, flags: Flags) -> Flags {
    if condition { flags } else { Flags::NONE }
}

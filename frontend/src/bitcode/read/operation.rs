//! Hands each instruction to the translator.

use super::body::BodyReader;
use super::global::Declared;
use crate::bitcode::attributes::{FIRST_PARAMETER, FUNCTION};
use crate::bitcode::constants::Constant as Record;
use crate::bitcode::function::Meaning;
use crate::bitcode::instruction::{self, Decoder, Instruction};
use crate::bitcode::spelling::{self, Binary, FAST_MATH, escaped, text_of};
use crate::bitcode::types::{Shape, Type};
use crate::translate::{Access, Call, Callee, Class, InlineAsm, Kind, Tuples, TypeId, Value};
use crate::{Result, malformed, unsupported};
use smallvec::SmallVec;
use wavelift_mir::Opcode;

impl BodyReader<'_, '_, '_> {
    /// Returns the result, which is void if there is none.
    #[inline]
    pub(super) fn instruction(&mut self, code: u64, decoder: &mut Decoder) -> Result<Value> {
        match decoder.decode(code)? {
            Instruction::Binary(row, flags, a, b) => {
                let a = self.operand(a)?;
                let b = self.value(b, a.ty)?;
                self.binary(row, flags, a, b)
            }
            Instruction::Negate(flags, value) => {
                let value = self.operand(value)?;
                self.body.float_op(Opcode::FNeg, flags, &[value])
            }
            Instruction::Cast(&(_, cast, _), flags, value, to) => {
                let (value, to) = (self.operand(value)?, self.ty(to)?);
                self.body.cast(cast, flags, value, to)
            }
            Instruction::Compare(predicate, flags, a, b) => {
                let a = self.operand(a)?;
                let b = self.value(b, a.ty)?;
                self.body.compare(predicate, flags, a, b)
            }
            Instruction::Select(flags, condition, a, b) => {
                let (condition, a) = (self.operand(condition)?, self.operand(a)?);
                let b = self.value(b, a.ty)?;
                self.body.select(flags, condition, a, b)
            }
            Instruction::Freeze(value) => self.operand(value).map(|value| self.body.freeze(value)),
            Instruction::ExtractElement(vector, index) => {
                let (vector, index) = (self.operand(vector)?, self.operand(index)?);
                self.body.extract_element(vector, index)
            }
            Instruction::InsertElement(vector, new, index) => {
                let vector = self.operand(vector)?;
                let (new, index) =
                    (self.value(new, self.body.vector(vector)?.1)?, self.operand(index)?);
                self.body.insert_element(vector, new, index)
            }
            Instruction::Shuffle(a, b, mask) => {
                let a = self.operand(a)?;
                let (b, mask) =
                    (self.value(b, a.ty)?, self.reader.constant(self.body.unit, mask.number)?);
                self.body.shuffle(a, b, mask)
            }
            Instruction::ExtractValue(aggregate) => {
                let aggregate = self.operand(aggregate)?;
                self.body.extract_value(aggregate, &indices(decoder)?)
            }
            Instruction::InsertValue(aggregate, new) => {
                let (aggregate, new) = (self.operand(aggregate)?, self.operand(new)?);
                self.body.insert_value(aggregate, new, &indices(decoder)?)
            }
            Instruction::Phi(flags, ty) => {
                let ty = self.ty(ty)?;
                for (value, from) in decoder.phi_inputs() {
                    let (value, from) = (self.value(value, ty)?, self.block(from)?);
                    self.body.phi_input(value, from)?;
                }
                self.body.phi(ty, flags)
            }
            Instruction::Gep(flags, source, base) => {
                let (source, base) = (self.ty(source)?, self.operand(base)?);
                let mut indices = SmallVec::<[Value; 4]>::new();
                while let Some(index) = decoder.next_operand()? {
                    indices.push(self.operand(index)?);
                }
                self.body.gep(source, flags, base, &indices)
            }
            Instruction::Alloca { ty, count, align, space } => self.alloca(ty, count, align, space),
            Instruction::Load(ty, pointer, access) => {
                let (ty, pointer) = (self.ty(ty)?, self.operand(pointer)?);
                self.body.load(ty, pointer, self.access(access)?)
            }
            Instruction::Store(value, pointer, access) => {
                let (value, pointer) = (self.operand(value)?, self.operand(pointer)?);
                self.body.store(value, pointer, self.access(access)?).map(|()| Value::VOID)
            }
            Instruction::Atomic((_, opcode), pointer, value, access) => {
                let (pointer, value) = (self.operand(pointer)?, self.operand(value)?);
                self.body.atomic_rmw(opcode, pointer, value, self.access(access)?)
            }
            Instruction::CompareExchange(pointer, expected, new, access, (_, on_failure)) => {
                let (pointer, expected) = (self.operand(pointer)?, self.operand(expected)?);
                let new = self.value(new, expected.ty)?;
                self.body.compare_exchange(
                    [pointer, expected, new],
                    self.access(access)?,
                    on_failure,
                )
            }
            Instruction::Fence(access) => {
                self.body.fence(self.access(access)?).map(|()| Value::VOID)
            }
            Instruction::Call(call) => self.call(&call, decoder),
            Instruction::VaArg(list, ty) => {
                let (list, ty) = (self.operand(list)?, self.ty(ty)?);
                self.body.next_variadic(list, ty)
            }
            Instruction::Return(value) => {
                let value = value.map_or(Ok(Value::VOID), |value| self.operand(value))?;
                self.body.ret(value).map(|()| Value::VOID)
            }
            Instruction::Branch(target) => {
                let target = self.block(target)?;
                self.body.branch(target).map(|()| Value::VOID)
            }
            Instruction::BranchIf(condition, if_true, if_false) => {
                let condition = self.value(condition, TypeId::I1)?;
                let (if_true, if_false) = (self.block(if_true)?, self.block(if_false)?);
                self.body.branch_if(condition, if_true, if_false).map(|()| Value::VOID)
            }
            Instruction::Switch(ty, value, default) => {
                let ty = self.ty(ty)?;
                let (value, default) = (self.value(value, ty)?, self.block(default)?);
                let case =
                    |&[value, target]: &[u64; 2]| Ok((self.value(value, ty)?, self.block(target)?));
                let cases = decoder
                    .fields
                    .rest
                    .as_chunks()
                    .0
                    .iter()
                    .map(case)
                    .collect::<Result<Vec<_>>>()?;
                self.body.switch(value, default, &cases).map(|()| Value::VOID)
            }
            Instruction::Unreachable => self.body.unreachable().map(|()| Value::VOID),
        }
    }

    #[inline]
    fn binary(&mut self, row: &Binary, flags: u64, a: Value, b: Value) -> Result<Value> {
        match (self.body.unit.types[a.ty].class, *row) {
            (Class::Float(_), (_, Some((_, opcode)))) => {
                self.body.float_op(opcode, spelling::flags(flags, FAST_MATH), &[a, b])
            }
            (_, ((_, opcode, meanings), _)) => {
                self.body.integer_binary(opcode, spelling::flags(flags, meanings), a, b)
            }
        }
    }

    fn alloca(&mut self, ty: Type, count: u64, align: Option<u32>, space: u64) -> Result<Value> {
        let (ty, scope) = (self.ty(ty)?, self.reader.scope);
        // Text leaves out a count of `i32 1`.
        let count = match scope.constant(count)? {
            Some((ty, Record::Integer(1))) if scope.tables.types.shapes[ty] == Shape::Int(32) => {
                None
            }
            _ => Some(self.operand(instruction::Operand { number: count, ty: None })?),
        };
        self.body.alloca(ty, count, align, self.reader.address_space(space)?)
    }

    #[inline]
    fn access(&self, stated: instruction::Access) -> Result<Access> {
        let mut access =
            Access { volatile: stated.volatile, align: stated.align, ..Access::default() };
        if let Some(((_, ordering), scope)) = stated.atomic {
            let name = self.reader.scope.file.scope(scope, self.reader.loc)?;
            if !access.set_scope(name) {
                return unsupported(self.reader.loc, format_args!("the scope \"{name}\""));
            }
            access.ordering = ordering;
        }
        Ok(access)
    }

    fn call(&mut self, stated: &instruction::Call, decoder: &mut Decoder) -> Result<Value> {
        let (scope, loc) = (self.reader.scope, self.reader.loc);
        let (result, params, variadic) = scope.tables.types.signature(stated.signature, loc)?;
        let mut call = Call::new(self.ty(result)?, stated.flags);
        call.must_tail = stated.must_tail;
        call.fixed = variadic.then_some(params.len());
        call.note_convention(spelling::calling_convention(stated.convention).as_deref());

        let (number, name, strings) = (stated.callee.number, &mut None, &mut None);
        let callee = match scope.meaning(number) {
            Meaning::Global(global)
                if let Declared::Intrinsic(builtin, effects) =
                    self.reader.declare(self.body.unit, global)? =>
            {
                call.effects = effects;
                Callee::Intrinsic(name.insert(text_of(scope.file.name(global))), builtin)
            }
            Meaning::Local(_) => Callee::Pointer(self.operand(stated.callee)?),
            _ if let Some((_, Record::Asm { text, constraints, has_side_effects })) =
                scope.constant(number)? =>
            {
                let [text, constraints] = strings.insert([escaped(&text), escaped(&constraints)]);
                self.reader.spend(text.len() + constraints.len())?;
                Callee::Asm(InlineAsm { text, constraints, has_side_effects })
            }
            _ => Callee::Constant(self.reader.constant(self.body.unit, number)?),
        };
        if let Callee::Pointer(Value { ty, .. })
        | Callee::Constant(crate::translate::Constant { ty, .. }) = callee
            && !matches!(self.body.unit.types[ty].kind, Kind::Pointer(_))
        {
            return malformed(loc, "only a pointer can be called");
        }

        let list = scope.attributes(stated.attributes, loc)?;
        while call.arguments.len() < params.len() || !decoder.fields.rest.is_empty() {
            let position = call.arguments.len();
            let attributes = list.members(FIRST_PARAMETER + position as u64)?;
            self.reader.spend(attributes.len())?;
            for (attribute, pointee) in attributes {
                let is_copied = position >= params.len() && attribute.name == "byval";
                let pointee = pointee.filter(|_| is_copied).map(|ty| self.ty(ty)).transpose()?;
                attribute.add_to_argument(&mut call, pointee);
            }
            let argument = match params.get(position).map(|&ty| self.ty(ty)).transpose()? {
                Some(ty) if self.body.unit.types[ty].kind == Kind::Marker("metadata") => {
                    let node = decoder.number()? as usize;
                    if position == 0 {
                        call.named = self.reader.first_text(self.body.unit, node)?;
                    } else if matches!(callee, Callee::Intrinsic(name, _) if Call::takes_words(name))
                    {
                        call.words.extend(self.reader.text(self.body.unit, node)?);
                    }
                    Value::empty(ty)
                }
                Some(ty) => self.value(decoder.number()?, ty)?,
                None => self.operand(decoder.operand()?)?,
            };
            call.arguments.push(argument);
        }
        list.at(FUNCTION)?.inspect(|group| call.effects.merge(group.effects));
        for tag in self.bundles.drain(..) {
            call.note_bundle(scope.file.bundle_tag(tag, loc)?);
        }
        self.body.call(callee, &mut call)
    }
}

fn indices(decoder: &Decoder) -> Result<SmallVec<[u32; 4]>> {
    if decoder.fields.rest.is_empty() {
        return malformed(decoder.fields.loc, "a member of an aggregate needs an index");
    }
    Ok(decoder.fields.rest.iter().map(|&index| u32::try_from(index).unwrap_or(u32::MAX)).collect())
}

//! The syntax of instructions, except calls.

use super::Reader;
use super::call::Targets;
use super::function::BodyReader;
use crate::translate::{Access, Cast, TypeId, Value};
use crate::{Result, unsupported};
use smallvec::SmallVec;
use wavelift_mir::{AddressSpace, Block, Flags, Opcode, Ordering, Predicate};

/// The opcode, and the flags that it may have.
#[inline]
pub(super) fn integer_opcode(word: &str) -> Option<(Opcode, Flags)> {
    let wraps = Flags::NUW | Flags::NSW;
    Some(match word {
        "add" => (Opcode::Add, wraps),
        "sub" => (Opcode::Sub, wraps),
        "mul" => (Opcode::Mul, wraps),
        "shl" => (Opcode::Shl, wraps),
        "udiv" => (Opcode::UDiv, Flags::EXACT),
        "sdiv" => (Opcode::SDiv, Flags::EXACT),
        "lshr" => (Opcode::LShr, Flags::EXACT),
        "ashr" => (Opcode::AShr, Flags::EXACT),
        "urem" => (Opcode::URem, Flags::NONE),
        "srem" => (Opcode::SRem, Flags::NONE),
        "and" => (Opcode::And, Flags::NONE),
        "or" => (Opcode::Or, Flags::DISJOINT),
        "xor" => (Opcode::Xor, Flags::NONE),
        _ => return None,
    })
}

/// The cast, and the flags that it may have.
#[inline]
pub(super) fn cast_named(word: &str) -> Option<(Cast, Flags)> {
    Some(match word {
        "trunc" => (Cast::Trunc, Flags::NUW | Flags::NSW),
        "zext" => (Cast::ZExt, Flags::NNEG),
        "sext" => (Cast::SExt, Flags::NONE),
        "fptrunc" => (Cast::FpTrunc, Flags::FAST),
        "fpext" => (Cast::FpExt, Flags::FAST),
        "fptoui" => (Cast::FloatToInt(Opcode::FpToUi), Flags::NONE),
        "fptosi" => (Cast::FloatToInt(Opcode::FpToSi), Flags::NONE),
        "uitofp" => (Cast::IntToFloat(Opcode::UiToFp), Flags::NNEG | Flags::FAST),
        "sitofp" => (Cast::IntToFloat(Opcode::SiToFp), Flags::FAST),
        "ptrtoint" | "ptrtoaddr" => (Cast::PtrToInt, Flags::NONE),
        "inttoptr" => (Cast::IntToPtr, Flags::NONE),
        "bitcast" => (Cast::Bitcast, Flags::NONE),
        "addrspacecast" => (Cast::AddrSpace, Flags::NONE),
        _ => return None,
    })
}

fn atomic_opcode(word: &str) -> Option<Opcode> {
    Some(match word {
        "xchg" => Opcode::AtomicXchg,
        "add" => Opcode::AtomicAdd,
        "sub" => Opcode::AtomicSub,
        "and" => Opcode::AtomicAnd,
        "nand" => Opcode::AtomicNand,
        "or" => Opcode::AtomicOr,
        "xor" => Opcode::AtomicXor,
        "max" => Opcode::AtomicMax,
        "min" => Opcode::AtomicMin,
        "umax" => Opcode::AtomicUMax,
        "umin" => Opcode::AtomicUMin,
        "uinc_wrap" => Opcode::AtomicIncWrap,
        "udec_wrap" => Opcode::AtomicDecWrap,
        "usub_cond" => Opcode::AtomicSubCond,
        "usub_sat" => Opcode::AtomicSubSat,
        "fadd" => Opcode::AtomicFAdd,
        "fsub" => Opcode::AtomicFSub,
        "fmax" => Opcode::AtomicFMax,
        "fmin" => Opcode::AtomicFMin,
        "fmaximum" => Opcode::AtomicFMaximum,
        "fminimum" => Opcode::AtomicFMinimum,
        _ => return None,
    })
}

fn ordering_named(word: &str) -> Option<Ordering> {
    Some(match word {
        "unordered" => Ordering::Unordered,
        "monotonic" => Ordering::Monotonic,
        "acquire" => Ordering::Acquire,
        "release" => Ordering::Release,
        "acq_rel" => Ordering::AcqRel,
        "seq_cst" => Ordering::SeqCst,
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn predicate(&mut self, float: bool) -> Result<Predicate> {
        self.required("a predicate", |word| Predicate::from_name(word, float))
    }

    fn required<T>(&mut self, wanted: &str, meaning: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.input.keyword(meaning).map_or_else(|| self.input.expected(wanted), Ok)
    }

    /// An optional `syncscope`, and an ordering.
    fn synchronization(&mut self, access: &mut Access) -> Result {
        if self.input.eat_word("syncscope") {
            self.input.expect(b'(')?;
            let (loc, name) = (self.input.loc(), self.input.string()?);
            if !access.set_scope(name) {
                return unsupported(loc, format_args!("the scope \"{name}\""));
            }
            self.input.expect(b')')?;
        }
        access.ordering = self.required("an ordering", ordering_named)?;
        Ok(())
    }

    #[inline]
    fn access_start(&mut self) -> Access {
        Access { volatile: self.input.eat_word("volatile"), ..Access::default() }
    }

    #[inline]
    fn access_end(&mut self, mut access: Access, atomic: bool) -> Result<Access> {
        if atomic {
            self.synchronization(&mut access)?;
        }
        if self.input.eat_operand_comma() {
            self.input.expect_word("align")?;
            access.align = Some(self.input.alignment()?);
        }
        Ok(access)
    }
}

impl BodyReader<'_, '_, '_> {
    /// Returns the result, and the successors of a call that ends its block.
    #[inline]
    pub(super) fn instruction(&mut self) -> Result<(Value, Option<Box<Targets>>)> {
        let start = self.text.input;
        let value = match self.text.input.word() {
            "getelementptr" => self.gep(),
            "load" => self.load(),
            "call" => self.call(false),
            word @ ("tail" | "musttail" | "notail") => {
                self.text.input.expect_word("call").and_then(|()| self.call(word == "musttail"))
            }
            "fadd" => self.float_binary(Opcode::FAdd),
            "fsub" => self.float_binary(Opcode::FSub),
            "fmul" => self.float_binary(Opcode::FMul),
            "fdiv" => self.float_binary(Opcode::FDiv),
            "frem" => self.float_binary(Opcode::FRem),
            "fneg" => self.negation(),
            "icmp" => self.compare(Flags::SAME_SIGN, false),
            "fcmp" => self.compare(Flags::FAST, true),
            "select" => self.select(),
            "phi" => self.phi(),
            "freeze" => self.typed_value().map(|value| self.body.freeze(value)),
            "extractelement" => self
                .typed_values()
                .and_then(|[vector, index]| self.body.extract_element(vector, index)),
            "insertelement" => self
                .typed_values()
                .and_then(|[vector, new, index]| self.body.insert_element(vector, new, index)),
            "shufflevector" => self.shuffle(),
            "extractvalue" => self.extract_value(),
            "insertvalue" => self.insert_value(),
            "alloca" => self.alloca(),
            "atomicrmw" => self.atomic_rmw(),
            "cmpxchg" => self.compare_exchange(),
            "store" => self.store().map(|()| Value::VOID),
            "fence" => self.fence().map(|()| Value::VOID),
            "br" => self.branch().map(|()| Value::VOID),
            "switch" => self.switch().map(|()| Value::VOID),
            "ret" => self.ret().map(|()| Value::VOID),
            "unreachable" => self.body.unreachable().map(|()| Value::VOID),
            word => {
                if let Some((opcode, allowed)) = integer_opcode(word) {
                    let flags = self.text.flags(allowed);
                    self.pair().and_then(|[a, b]| self.body.integer_binary(opcode, flags, a, b))
                } else if let Some((cast, allowed)) = cast_named(word) {
                    self.cast(cast, allowed)
                } else {
                    return self.rare_instruction(word, start);
                }
            }
        };
        Ok((value?, None))
    }

    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<TypeId> {
        // The commonest types, before something that cannot be part of one.
        let (ty, length) = match self.text.input.rest().first_chunk::<7>() {
            Some([b'i', b'3', b'2', b' ', b'%' | b'0'..=b'9', ..]) => (TypeId::I32, 4),
            Some([b'i', b'6', b'4', b' ', b'%' | b'0'..=b'9', ..]) => (TypeId::I64, 4),
            Some(b"float %") => (TypeId::FLOAT, 6),
            _ => return self.text.ty(&mut self.body.unit.types),
        };
        self.text.input.seek(self.text.input.position() + length);
        Ok(ty)
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Value> {
        if self.text.input.peek() != b'%' {
            return self.constant(ty);
        }
        let ahead = self.text.input.rest().first_chunk();
        let Some((value, length)) = ahead.and_then(|ahead| self.locals.known_value(ahead, ty))
        else {
            return self.any_local(ty);
        };
        self.text.input.advance(length);
        Ok(value)
    }

    #[inline(never)]
    fn any_local(&mut self, ty: TypeId) -> Result<Value> {
        let name = self.text.input.name()?;
        self.locals.value(name, ty, &mut self.body)
    }

    #[inline(never)]
    fn constant(&mut self, ty: TypeId) -> Result<Value> {
        let constant = self.text.constant(self.body.unit, ty)?;
        self.body.constant(constant)
    }

    #[inline(always)]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    #[inline(always)]
    pub(super) fn comma(&mut self) -> Result {
        self.text.input.expect(b',')
    }

    #[inline(always)]
    fn typed_values<const N: usize>(&mut self) -> Result<[Value; N]> {
        let mut values = [self.typed_value()?; N];
        for value in &mut values[1..] {
            self.comma()?;
            *value = self.typed_value()?;
        }
        Ok(values)
    }

    /// Two values of one type.
    #[inline(always)]
    fn pair(&mut self) -> Result<[Value; 2]> {
        let first = self.typed_value()?;
        self.comma()?;
        Ok([first, self.value(first.ty)?])
    }

    fn block_name(&mut self) -> Result<Block> {
        if self.text.input.peek() != b'%' {
            return self.text.input.expected("the name of a block");
        }
        let name = self.text.input.name()?;
        self.locals.block(name, &mut self.body)
    }

    pub(super) fn label(&mut self) -> Result<Block> {
        self.text.input.expect_word("label")?;
        self.block_name()
    }

    fn float_binary(&mut self, opcode: Opcode) -> Result<Value> {
        let flags = self.text.flags(Flags::FAST);
        let operands = self.pair()?;
        self.body.float_op(opcode, flags, &operands)
    }

    fn negation(&mut self) -> Result<Value> {
        let flags = self.text.flags(Flags::FAST);
        let operand = self.typed_value()?;
        self.body.float_op(Opcode::FNeg, flags, &[operand])
    }

    fn compare(&mut self, allowed: Flags, float: bool) -> Result<Value> {
        let flags = self.text.flags(allowed);
        let predicate = self.text.predicate(float)?;
        let [a, b] = self.pair()?;
        self.body.compare(predicate, flags, a, b)
    }

    fn select(&mut self) -> Result<Value> {
        let flags = self.text.flags(Flags::FAST);
        let [condition, a, b] = self.typed_values()?;
        self.body.select(flags, condition, a, b)
    }

    fn cast(&mut self, cast: Cast, allowed: Flags) -> Result<Value> {
        let flags = self.text.flags(allowed);
        let value = self.typed_value()?;
        self.text.input.expect_word("to")?;
        let to = self.ty()?;
        self.body.cast(cast, flags, value, to)
    }

    fn phi(&mut self) -> Result<Value> {
        let flags = self.text.flags(Flags::FAST);
        let ty = self.ty()?;
        let mut more = self.text.input.peek() == b'[';
        while more {
            self.text.input.expect(b'[')?;
            let value = self.value(ty)?;
            self.comma()?;
            let from = self.block_name()?;
            self.text.input.expect(b']')?;
            self.body.phi_input(value, from)?;
            more = self.text.input.eat_operand_comma();
        }
        self.body.phi(ty, flags)
    }

    fn shuffle(&mut self) -> Result<Value> {
        let [a, b] = self.typed_values()?;
        self.comma()?;
        let mask = self.text.typed_constant(self.body.unit)?;
        self.body.shuffle(a, b, mask)
    }

    fn member_indices(&mut self) -> Result<SmallVec<[u32; 4]>> {
        self.comma()?;
        let mut indices = SmallVec::from_elem(self.text.input.number()?, 1);
        while self.text.input.eat_operand_comma() {
            indices.push(self.text.input.number()?);
        }
        Ok(indices)
    }

    fn extract_value(&mut self) -> Result<Value> {
        let (aggregate, indices) = (self.typed_value()?, self.member_indices()?);
        self.body.extract_value(aggregate, &indices)
    }

    fn insert_value(&mut self) -> Result<Value> {
        let ([aggregate, new], indices) = (self.typed_values()?, self.member_indices()?);
        self.body.insert_value(aggregate, new, &indices)
    }

    fn gep(&mut self) -> Result<Value> {
        let (flags, source) = (self.text.gep_flags()?, self.ty()?);
        self.comma()?;
        let base = self.typed_value()?;
        let mut indices = SmallVec::<[Value; 4]>::new();
        while self.text.input.eat_operand_comma() {
            indices.push(self.typed_value()?);
        }
        self.body.gep(source, flags, base, &indices)
    }

    fn alloca(&mut self) -> Result<Value> {
        self.text.input.eat_word("swifterror");
        let ty = self.ty()?;
        let (mut count, mut align, mut space) = (None, None, AddressSpace::FLAT);
        while self.text.input.eat_operand_comma() {
            if self.text.input.eat_word("align") {
                align = Some(self.text.input.alignment()?);
            } else if let Some(stated) = self.text.input.address_space()? {
                space = stated;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        self.body.alloca(ty, count, align, space)
    }

    fn load(&mut self) -> Result<Value> {
        let (atomic, access) = (self.text.input.eat_word("atomic"), self.text.access_start());
        let ty = self.ty()?;
        self.comma()?;
        let (pointer, access) = (self.typed_value()?, self.text.access_end(access, atomic)?);
        self.body.load(ty, pointer, access)
    }

    fn store(&mut self) -> Result {
        let (atomic, access) = (self.text.input.eat_word("atomic"), self.text.access_start());
        let ([value, pointer], access) =
            (self.typed_values()?, self.text.access_end(access, atomic)?);
        self.body.store(value, pointer, access)
    }

    #[inline(never)]
    fn atomic_rmw(&mut self) -> Result<Value> {
        let access = self.text.access_start();
        let opcode = self.text.required("an atomic operation", atomic_opcode)?;
        let ([pointer, value], access) =
            (self.typed_values()?, self.text.access_end(access, true)?);
        self.body.atomic_rmw(opcode, pointer, value, access)
    }

    #[inline(never)]
    fn compare_exchange(&mut self) -> Result<Value> {
        // A strong exchange is a valid weak one.
        self.text.input.eat_word("weak");
        let mut access = self.text.access_start();
        let operands = self.typed_values()?;
        self.text.synchronization(&mut access)?;
        let on_failure = self.text.required("an ordering", ordering_named)?;
        let access = self.text.access_end(access, false)?;
        self.body.compare_exchange(operands, access, on_failure)
    }

    fn fence(&mut self) -> Result {
        let mut access = Access::default();
        self.text.synchronization(&mut access)?;
        self.body.fence(access)
    }

    fn branch(&mut self) -> Result {
        if self.text.input.eat_word("label") {
            let target = self.block_name()?;
            return self.body.branch(target);
        }
        let condition = self.typed_value()?;
        self.comma()?;
        let if_true = self.label()?;
        self.comma()?;
        let if_false = self.label()?;
        self.body.branch_if(condition, if_true, if_false)
    }

    fn switch(&mut self) -> Result {
        let value = self.typed_value()?;
        self.comma()?;
        let default = self.label()?;
        self.text.input.expect(b'[')?;
        let mut cases = SmallVec::<[_; 8]>::new();
        while !self.text.input.eat(b']') {
            let case = self.typed_value()?;
            self.comma()?;
            cases.push((case, self.label()?));
        }
        self.body.switch(value, default, &cases)
    }

    fn ret(&mut self) -> Result {
        let ty = self.ty()?;
        let value = if ty == TypeId::VOID { Value::VOID } else { self.value(ty)? };
        self.body.ret(value)
    }
}

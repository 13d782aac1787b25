//! The syntax of constants and constant expressions.

use super::cursor::unescape;
use super::instruction::{cast_named, integer_opcode};
use super::{Global, Reader};
use crate::translate::{Cast, Constant, ConstantKind, GepFlags, Kind, Operation, TypeId, Unit};
use crate::{Result, malformed, unsupported};
use smallvec::SmallVec;
use wavelift_mir::Flags;

/// How many aliases one use of an alias may lead through.
const MAX_ALIASES: u32 = 64;

type Parts = SmallVec<[Constant; 16]>;

impl Reader<'_> {
    #[inline]
    pub(super) fn typed_constant(&mut self, unit: &mut Unit) -> Result<Constant> {
        let ty = self.ty(&mut unit.types)?;
        self.constant(unit, ty)
    }

    #[inline(always)]
    pub(super) fn constant(&mut self, unit: &mut Unit, ty: TypeId) -> Result<Constant> {
        let kind = match (self.input.peek(), &unit.types[ty].kind) {
            (b'0'..=b'9' | b'-', &Kind::Int(bits)) => self.input.integer_literal(bits, unit)?,
            (b'0'..=b'9' | b'-' | b'+', &Kind::Float(float)) => {
                self.input.float_literal(float, unit)?
            }
            _ => self.other_constant(unit, ty)?,
        };
        Ok(Constant { ty, kind })
    }

    fn other_constant(&mut self, unit: &mut Unit, ty: TypeId) -> Result<ConstantKind> {
        let start = self.input;
        if start.peek() == b'@' {
            let address = self.global_constant(unit)?;
            unit.types.expect(address.ty, ty, start.loc())?;
            return Ok(address.kind);
        }
        Ok(match (self.input.word(), &unit.types[ty].kind) {
            (_, Kind::Void) => return malformed(start.loc(), "a value cannot be void"),
            ("undef" | "poison", _) => ConstantKind::Undef,
            ("zeroinitializer", _) | ("null", Kind::Pointer(_)) | ("none", Kind::Marker(_)) => {
                ConstantKind::Zero
            }
            ("true", Kind::Int(1)) => ConstantKind::Bits(1),
            ("false", Kind::Int(1)) => ConstantKind::Bits(0),
            ("c", &Kind::Array(TypeId::I8, length)) => {
                let bytes = unescape(self.input.string()?);
                if bytes.len() as u64 != length {
                    return malformed(
                        start.loc(),
                        format!("the string has {} bytes, not {length}", bytes.len()),
                    );
                }
                ConstantKind::Bytes(unit.constants.add_bytes(&bytes))
            }
            ("splat", &Kind::Vector(element, _)) => {
                self.input.expect(b'(')?;
                let value = self.nested(|reader| reader.typed_constant(unit))?;
                unit.types.expect(value.ty, element, start.loc())?;
                self.input.expect(b')')?;
                ConstantKind::Splat(unit.constants.add_parts(&[value]))
            }
            ("blockaddress", Kind::Pointer(_)) => {
                self.input.skip().map(|_| ConstantKind::Unsupported("blockaddress"))?
            }
            ("dso_local_equivalent" | "no_cfi", _) if self.input.peek() == b'@' => {
                self.other_constant(unit, ty)?
            }
            ("", Kind::Array(..) | Kind::Vector(..) | Kind::Struct { .. })
                if matches!(start.peek(), b'[' | b'<' | b'{') =>
            {
                self.nested(|reader| reader.members(unit, ty))?
            }
            (word, &Kind::Int(bits)) if word.starts_with("u0x") || word.starts_with("s0x") => {
                self.input = start;
                self.input.integer_literal(bits, unit)?
            }
            (word, &Kind::Float(float)) if word.starts_with("f0x") => {
                self.input = start;
                self.input.float_literal(float, unit)?
            }
            _ => {
                self.input = start;
                self.nested(|reader| reader.expression(unit, ty))?.kind
            }
        })
    }

    /// The address that `@name` stands for.
    #[inline(never)]
    pub(super) fn global_constant(&mut self, unit: &mut Unit) -> Result<Constant> {
        let name = self.input.name()?;
        match self.globals.get(&name.key()).copied() {
            Some(Global::Address(address)) => Ok(address),
            Some(Global::Alias(_)) if self.alias_budget == 1 => unsupported(
                name.loc,
                format_args!("an alias that leads through {MAX_ALIASES} others"),
            ),
            Some(Global::Alias(position)) => {
                let outermost = self.alias_budget == 0;
                self.alias_budget = if outermost { MAX_ALIASES } else { self.alias_budget - 1 };
                let aliasee = self.visit(position, |reader| reader.aliasee(unit))?;
                if outermost {
                    self.alias_budget = 0;
                }
                Ok(aliasee)
            }
            Some(Global::Intrinsic(..)) => {
                malformed(name.loc, format!("the intrinsic @{name} can only be called"))
            }
            None => malformed(name.loc, format!("@{name} is not defined")),
        }
    }

    /// An expression here comes without its type.
    pub(super) fn aliasee(&mut self, unit: &mut Unit) -> Result<Constant> {
        match self.input.peek_word() {
            "getelementptr" | "bitcast" | "addrspacecast" | "inttoptr" => {
                self.untyped_expression(unit)
            }
            _ => self.typed_constant(unit),
        }
    }

    fn members(&mut self, unit: &mut Unit, ty: TypeId) -> Result<ConstantKind> {
        let loc = self.input.loc();
        let (open, close, packed, element) = match unit.types[ty].kind {
            Kind::Array(element, _) => (b'[', b']', false, Some(element)),
            Kind::Vector(element, _) => (b'<', b'>', false, Some(element)),
            Kind::Struct { packed, .. } => (b'{', b'}', packed, None),
            _ => return self.input.expected("a scalar"),
        };
        if packed {
            self.input.expect(b'<')?;
        }
        self.input.expect(open)?;
        let mut parts = Parts::new();
        self.list(close, |reader| {
            let loc = reader.input.loc();
            let part = reader.typed_constant(unit)?;
            let expected = element.or_else(|| Some(unit.types.member(ty, parts.len() as u64)?.ty));
            parts.push(part);
            unit.types.expect(part.ty, expected.unwrap_or(part.ty), loc)
        })?;
        if packed {
            self.input.expect(b'>')?;
        }
        if unit.types.len(ty) != Some(parts.len() as u64) {
            return malformed(
                loc,
                format!("{} does not have {} members", unit.types.name(ty), parts.len()),
            );
        }
        Ok(ConstantKind::Members(unit.constants.add_parts(&parts)))
    }

    fn expression(&mut self, unit: &mut Unit, ty: TypeId) -> Result<Constant> {
        let (loc, word) = (self.input.loc(), self.input.peek_word());
        let known = matches!(word, "getelementptr" | "icmp")
            || cast_named(word).is_some()
            || integer_opcode(word).is_some();
        if !known {
            return self.input.expected(format_args!("a value of type {}", unit.types.name(ty)));
        }
        let constant = self.untyped_expression(unit)?;
        unit.types.expect(constant.ty, ty, loc)?;
        Ok(constant)
    }

    pub(super) fn untyped_expression(&mut self, unit: &mut Unit) -> Result<Constant> {
        let start = self.input;
        let word = self.input.word();
        let mut operands = Parts::new();
        let (operation, ty) = if let Some((cast, _)) = cast_named(word) {
            self.input.expect(b'(')?;
            operands.push(self.typed_constant(unit)?);
            self.input.expect_word("to")?;
            let ty = self.ty(&mut unit.types)?;
            self.input.expect(b')')?;
            // Typed pointers are cast to each other all the time, callees included.
            if cast == Cast::Bitcast && ty == operands[0].ty {
                return Ok(operands[0]);
            }
            (Operation::Cast(cast), ty)
        } else if word == "getelementptr" {
            let flags = self.gep_flags()?;
            self.input.expect(b'(')?;
            let source = self.ty(&mut unit.types)?;
            self.input.expect(b',')?;
            let pointer = self.expression_operands(unit, &mut operands)?;
            let vector = operands.iter().find(|operand| unit.types.lanes(operand.ty).is_some());
            let shape = vector
                .filter(|vector| vector.ty != pointer)
                .map_or(TypeId::VOID, |vector| vector.ty);
            (Operation::Gep(source, flags), unit.types.shaped_like(shape, pointer, start.loc())?)
        } else if word == "icmp" {
            let predicate = self.predicate(false)?;
            self.input.expect(b'(')?;
            let shape = self.expression_operands(unit, &mut operands)?;
            (Operation::Compare(predicate), unit.types.shaped_like(shape, TypeId::I1, start.loc())?)
        } else if let Some((opcode, allowed)) = integer_opcode(word) {
            self.flags(allowed);
            self.input.expect(b'(')?;
            (Operation::Binary(opcode), self.expression_operands(unit, &mut operands)?)
        } else {
            return start.expected("a constant");
        };
        Ok(Constant {
            ty,
            kind: ConstantKind::Expression(operation, unit.constants.add_parts(&operands)),
        })
    }

    /// Reads up to the closing parenthesis, and returns the type of the first operand.
    fn expression_operands(&mut self, unit: &mut Unit, operands: &mut Parts) -> Result<TypeId> {
        let start = self.input;
        self.list(b')', |reader| {
            reader.input.eat_word("inrange");
            reader.typed_constant(unit).map(|operand| operands.push(operand))
        })?;
        operands.first().map_or_else(|| start.expected("an operand"), |first| Ok(first.ty))
    }

    pub(super) fn gep_flags(&mut self) -> Result<GepFlags> {
        let mut flags = GepFlags::default();
        loop {
            if self.input.eat_word("inbounds") {
                flags.in_bounds = true;
            } else if self.input.eat_word("nuw") {
                flags.no_unsigned_wrap = true;
            } else if self.input.eat_word("nusw") {
                flags.no_signed_wrap = true;
            } else if self.input.eat_word("inrange") {
                self.input.skip()?;
            } else {
                return Ok(flags);
            }
        }
    }

    /// Takes any of the `allowed` flags.
    #[inline(always)]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::NONE;
        // No flag starts as the commonest types do.
        while !allowed.is_empty()
            && !matches!(
                self.input.rest(),
                [b'i' | b'<' | b'p' | b'h' | b'v', ..] | [b'f', b'l', ..]
            )
            && let Some(flag) =
                self.input.keyword(|word| flag_named(word).filter(|&flag| allowed.contains(flag)))
        {
            flags |= flag;
        }
        flags
    }
}

fn flag_named(word: &str) -> Option<Flags> {
    Some(match word {
        "nuw" => Flags::NUW,
        "nsw" => Flags::NSW,
        "exact" => Flags::EXACT,
        "disjoint" => Flags::DISJOINT,
        "nneg" => Flags::NNEG,
        "samesign" => Flags::SAME_SIGN,
        "nnan" => Flags::NNAN,
        "ninf" => Flags::NINF,
        "nsz" => Flags::NSZ,
        "arcp" => Flags::ARCP,
        "contract" => Flags::CONTRACT,
        "afn" => Flags::AFN,
        "reassoc" => Flags::REASSOC,
        "fast" => Flags::FAST,
        _ => return None,
    })
}

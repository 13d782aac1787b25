//! The syntax of types.

use super::cursor::Name;
use super::{Lazy, Reader};
use crate::translate::{Float, Kind, TypeId, Types, Unit};
use crate::{Result, malformed, unsupported};
use smallvec::SmallVec;
use wavelift_mir::AddressSpace;

/// The vector and array types that were read last, by how they are spelled.
#[derive(Clone, Default)]
pub(super) struct RecentTypes([Option<Spelled>; 16]);

#[derive(Clone, Copy)]
struct Spelled {
    /// The text, which ends with its closing bracket, and the bits that it takes.
    bytes: u128,
    mask: u128,
    length: usize,
    ty: TypeId,
}

impl RecentTypes {
    /// The shortest such type takes 8 bytes, so those choose the slot.
    #[inline]
    fn slot(&mut self, ahead: u128) -> &mut Option<Spelled> {
        &mut self.0[((ahead as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60) as usize]
    }
}

impl<'a> Reader<'a> {
    pub(super) fn ty(&mut self, types: &mut Types) -> Result<TypeId> {
        let input = &mut self.input;
        let base = match input.peek() {
            b'i' if input.eat_word("i32") => TypeId::I32,
            b'i' if input.eat_word("i64") => TypeId::I64,
            b'f' if input.eat_word("float") => TypeId::FLOAT,
            b'h' if input.eat_word("half") => TypeId::HALF,
            b'p' if input.eat_word("ptr") => {
                let space = input.address_space()?.unwrap_or(AddressSpace::FLAT);
                types.pointer(space, input.loc())?
            }
            b'<' | b'[' => self.bracketed_type(types)?,
            _ => self.base_type(types)?,
        };
        if matches!(self.input.peek(), b'*' | b'(' | b'a') {
            self.type_suffixes(types, base)
        } else {
            Ok(base)
        }
    }

    #[inline]
    fn bracketed_type(&mut self, types: &mut Types) -> Result<TypeId> {
        let ahead = self.input.rest().first_chunk().map_or(0, |&bytes| u128::from_le_bytes(bytes));
        match *self.recent_types.slot(ahead) {
            Some(Spelled { bytes, mask, length, ty }) if ahead & mask == bytes => {
                self.input.advance(length);
                Ok(ty)
            }
            _ => self.new_bracketed_type(types, ahead),
        }
    }

    #[inline(never)]
    fn new_bracketed_type(&mut self, types: &mut Types, ahead: u128) -> Result<TypeId> {
        let (start, ty) = (self.input, self.base_type(types)?);
        let text = start.rest()[..self.input.position() - start.position()].trim_ascii_end();
        // A comment may hide the end, and a name may be of a struct that is still being read.
        if ahead != 0
            && text.len() <= size_of::<u128>()
            && !text.iter().any(|byte| b";/%".contains(byte))
        {
            let mask = u128::MAX >> (128 - 8 * text.len());
            *self.recent_types.slot(ahead) =
                Some(Spelled { bytes: ahead & mask, mask, length: text.len(), ty });
        }
        Ok(ty)
    }

    #[inline(never)]
    fn base_type(&mut self, types: &mut Types) -> Result<TypeId> {
        let start = self.input;
        let kind = match self.input.word() {
            "i1" => return Ok(TypeId::I1),
            "i8" => return Ok(TypeId::I8),
            "i16" => return Ok(TypeId::I16),
            "double" => return Ok(TypeId::DOUBLE),
            "void" => return Ok(TypeId::VOID),
            "bfloat" => Kind::Float(Float::Brain),
            "x86_fp80" => Kind::Float(Float::Extended(80)),
            "fp128" | "ppc_fp128" => Kind::Float(Float::Extended(128)),
            "token" => Kind::Marker("token"),
            "metadata" => Kind::Marker("metadata"),
            "target" | "x86_amx" | "x86_mmx" => {
                return unsupported(start.loc(), "a target extension type");
            }
            "" if self.input.peek() == b'%' => {
                let name = self.input.name()?;
                return self.named_type(types, name);
            }
            "" => self.nested(|reader| reader.compound_type(types))?,
            word => match word
                .strip_prefix('i')
                .filter(|bits| !bits.is_empty() && bits.bytes().all(|byte| byte.is_ascii_digit()))
            {
                Some(bits) => Kind::Int(bits.parse().unwrap_or(u32::MAX)),
                None => return start.expected("a type"),
            },
        };
        types.intern(kind, start.loc())
    }

    fn compound_type(&mut self, types: &mut Types) -> Result<Kind> {
        if self.input.eat(b'[') {
            let (element, length) = self.sequence(types, b']')?;
            return Ok(Kind::Array(element, length));
        }
        let angled = self.input.eat(b'<');
        if self.input.eat(b'{') {
            let mut fields = SmallVec::new();
            self.list(b'}', |reader| reader.ty(types).map(|field| fields.push(field)))?;
            if angled {
                self.input.expect(b'>')?;
            }
            return Ok(Kind::Struct { fields, packed: angled });
        }
        if !angled {
            return self.input.expected("a type");
        }
        if self.input.eat_word("vscale") {
            return unsupported(self.input.loc(), "a scalable vector");
        }
        let (element, lanes) = self.sequence(types, b'>')?;
        Ok(Kind::Vector(element, u32::try_from(lanes).unwrap_or(u32::MAX)))
    }

    /// `N x type` and the closing bracket.
    fn sequence(&mut self, types: &mut Types, close: u8) -> Result<(TypeId, u64)> {
        let length = self.input.number()?;
        self.input.expect_word("x")?;
        let element = self.ty(types)?;
        self.input.expect(close)?;
        Ok((element, length))
    }

    /// The parameters of a function type, and the stars of the typed pointers that older producers write.
    #[inline(never)]
    fn type_suffixes(&mut self, types: &mut Types, mut ty: TypeId) -> Result<TypeId> {
        loop {
            let loc = self.input.loc();
            if self.input.eat(b'(') {
                let (mut variadic, mut named) = (false, 0);
                self.nested(|reader| {
                    reader.list(b')', |reader| {
                        variadic = reader.input.eat_word("...");
                        if variadic { Ok(()) } else { reader.ty(types).map(|_| named += 1) }
                    })
                })?;
                ty = types
                    .intern(Kind::Function { result: ty, fixed: variadic.then_some(named) }, loc)?;
            } else if let Some(space) = self.input.address_space()? {
                self.input.expect(b'*')?;
                ty = types.pointer(space, loc)?;
            } else if self.input.eat(b'*') {
                ty = TypeId::PTR;
            } else {
                return Ok(ty);
            }
        }
    }

    fn named_type(&mut self, types: &mut Types, name: Name<'a>) -> Result<TypeId> {
        let only_pointed_at = self.input.peek() == b'*' || self.input.peek_word() == "addrspace";
        match self.types.get(&name.key()).copied() {
            None => malformed(name.loc, format!("the type %{name} is not defined")),
            Some(Lazy::Read(ty)) => Ok(ty),
            Some(Lazy::At(position)) if !only_pointed_at => {
                self.visit(position, |reader| reader.type_body(types, name))
            }
            Some(_) => types.intern(Kind::Opaque, name.loc),
        }
    }

    fn type_body(&mut self, types: &mut Types, name: Name<'a>) -> Result<TypeId> {
        self.types.insert(name.key(), Lazy::Reading);
        let ty = if self.input.eat_word("opaque") {
            types.intern(Kind::Opaque, name.loc)?
        } else {
            self.ty(types)?
        };
        self.types.insert(name.key(), Lazy::Read(ty));
        Ok(ty)
    }

    pub(super) fn type_definition(&mut self, unit: &mut Unit, name: Name<'a>) -> Result {
        self.type_body(&mut unit.types, name).map(drop)
    }
}

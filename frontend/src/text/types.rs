//! The syntax of types.

use super::cursor::Name;
use super::{Lazy, Reader};
use crate::translate::{Float, Kind, TypeId, Types, Unit};
use crate::{Result, malformed, unsupported};
use smallvec::SmallVec;
use wavelift_mir::AddressSpace;

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn ty(&mut self, types: &mut Types) -> Result<TypeId> {
        let base = if self.input.eat_word("i32") {
            TypeId::I32
        } else if self.input.eat_word("ptr") {
            let space = self.input.address_space()?.unwrap_or(AddressSpace::FLAT);
            types.pointer(space, self.input.loc())?
        } else {
            self.base_type(types)?
        };
        if matches!(self.input.peek(), b'*' | b'(' | b'a') {
            self.type_suffixes(types, base)
        } else {
            Ok(base)
        }
    }

    fn base_type(&mut self, types: &mut Types) -> Result<TypeId> {
        let start = self.input;
        let kind = match self.input.word() {
            "float" => return Ok(TypeId::FLOAT),
            "i64" => return Ok(TypeId::I64),
            "i1" => return Ok(TypeId::I1),
            "i8" => return Ok(TypeId::I8),
            "i16" => return Ok(TypeId::I16),
            "half" => return Ok(TypeId::HALF),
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
    fn type_suffixes(&mut self, types: &mut Types, mut ty: TypeId) -> Result<TypeId> {
        loop {
            let loc = self.input.loc();
            if self.input.eat(b'(') {
                let mut variadic = false;
                self.nested(|reader| {
                    reader.list(b')', |reader| {
                        variadic = reader.input.eat_word("...");
                        if variadic { Ok(()) } else { reader.ty(types).map(drop) }
                    })
                })?;
                ty = types.intern(Kind::Function { result: ty, variadic }, loc)?;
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

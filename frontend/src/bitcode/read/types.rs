//! The file's types as the translator's, each when it is first used.

use super::Reader;
use crate::bitcode::types::{Shape, Type};
use crate::translate::{Kind, TypeId, Types};
use crate::{Result, unsupported};
use wavelift_mir::AddressSpace;

impl Reader<'_> {
    #[inline]
    pub(super) fn ty(&mut self, types: &mut Types, ty: Type) -> Result<TypeId> {
        match self.known.types[ty] {
            Some(known) => Ok(known),
            None => self.new_type(types, ty),
        }
    }

    fn new_type(&mut self, types: &mut Types, ty: Type) -> Result<TypeId> {
        let narrow = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
        let mut inner = |reader: &mut Self, ty| reader.nested(|reader| reader.ty(types, ty));
        let kind = match self.scope.tables.types.shapes[ty] {
            Shape::Void => Kind::Void,
            Shape::Float(float) => Kind::Float(float),
            Shape::Opaque => Kind::Opaque,
            Shape::Marker(name) => Kind::Marker(name),
            Shape::Unsupported(feature) => return unsupported(self.loc, feature),
            Shape::Int(bits) => Kind::Int(narrow(bits)),
            Shape::Pointer(space) => Kind::Pointer(self.address_space(space)?),
            Shape::Vector(element, lanes) => Kind::Vector(inner(self, element)?, narrow(lanes)),
            Shape::Array(element, length) => Kind::Array(inner(self, element)?, length),
            Shape::Struct { ref fields, packed } => Kind::Struct {
                fields: fields.iter().map(|&it| inner(self, it)).collect::<Result<_>>()?,
                packed,
            },
            Shape::Function { result, ref params, variadic } => Kind::Function {
                result: inner(self, result)?,
                fixed: variadic.then_some(params.len()),
            },
        };
        Ok(*self.known.types[ty].insert(types.intern(kind, self.loc)?))
    }

    pub(super) fn address_space(&self, number: u64) -> Result<AddressSpace> {
        crate::translate::address_space(number, self.loc)
    }
}

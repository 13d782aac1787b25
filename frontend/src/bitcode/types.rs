//! The table of types, as the file has it. A type refers only to earlier ones.

use super::stream::{Fields, item};
use crate::translate::Float;
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_mir::SourceLoc;

pub(super) type Type = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Void,
    Float(Float),
    Opaque,
    /// `token` or `metadata`.
    Marker(&'static str),
    /// What is refused if something has this type.
    Unsupported(&'static str),
    Int(u64),
    Pointer(u64),
    Vector(Type, u64),
    Array(Type, u64),
    Struct {
        fields: SmallVec<[Type; 4]>,
        packed: bool,
    },
    Function {
        result: Type,
        params: SmallVec<[Type; 4]>,
        variadic: bool,
    },
}

#[derive(Default)]
pub(super) struct Types {
    pub shapes: Vec<Shape>,
    /// Of the structs that have one.
    pub names: FxHashMap<Type, Vec<u8>>,
    pending_name: Option<Vec<u8>>,
}

impl Types {
    #[inline]
    pub fn numbered(&self, number: u64, loc: SourceLoc) -> Result<Type> {
        item(&self.shapes, number, "type", loc).map(|_| number as Type)
    }

    /// The result, the parameters, and whether more may follow.
    #[inline]
    pub fn signature(&self, ty: Type, loc: SourceLoc) -> Result<(Type, &[Type], bool)> {
        match &self.shapes[ty] {
            Shape::Function { result, params, variadic } => Ok((*result, params, *variadic)),
            _ => malformed(loc, "a function's type is not a function type"),
        }
    }

    pub fn read(&mut self, code: u64, mut fields: Fields) -> Result {
        use super::codes::ty::*;
        let loc = fields.loc;
        let list = |numbers: &[u64]| {
            numbers.iter().map(|&it| self.numbered(it, loc)).collect::<Result<_>>()
        };
        let shape = match code {
            COUNT => return Ok(()),
            NAME => {
                self.pending_name = Some(fields.bytes());
                return Ok(());
            }
            VOID => Shape::Void,
            FLOAT => Shape::Float(Float::Single),
            DOUBLE => Shape::Float(Float::Double),
            LABEL => Shape::Unsupported("a label as a value"),
            OPAQUE => Shape::Opaque,
            HALF => Shape::Float(Float::Half),
            X86_FP80 => Shape::Float(Float::Extended(80)),
            FP128 | PPC_FP128 => Shape::Float(Float::Extended(128)),
            METADATA => Shape::Marker("metadata"),
            TOKEN => Shape::Marker("token"),
            BFLOAT => Shape::Float(Float::Brain),
            X86_MMX | X86_AMX | TARGET => Shape::Unsupported("a target extension type"),
            INTEGER => Shape::Int(fields.take()?),
            TYPED_POINTER => Shape::Pointer(fields.get(1)),
            POINTER => Shape::Pointer(fields.take()?),
            VECTOR if fields.get(2) != 0 => Shape::Unsupported("a scalable vector"),
            ARRAY | VECTOR => {
                let [length, element] = fields.take_array()?;
                let shape = if code == ARRAY { Shape::Array } else { Shape::Vector };
                shape(self.numbered(element, loc)?, length)
            }
            STRUCT | NAMED_STRUCT => {
                Shape::Struct { packed: fields.take()? != 0, fields: list(fields.rest)? }
            }
            FUNCTION => Shape::Function {
                variadic: fields.take()? != 0,
                result: self.numbered(fields.take()?, loc)?,
                params: list(fields.rest)?,
            },
            code => return malformed(loc, format!("the kind of type {code} is unknown")),
        };
        if let (Some(name), OPAQUE | NAMED_STRUCT) = (self.pending_name.take(), code) {
            self.names.insert(self.shapes.len(), name);
        }
        self.shapes.push(shape);
        Ok(())
    }
}

//! The table of types: enough structure to know each value's type, and the text of each.

use super::spelling::{self, put};
use super::stream::{Record, bytes_of, item};
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use wavelift_mir::SourceLoc;

/// A type with longer text gets a name, so that nesting cannot make the text grow exponentially.
const LONGEST_INLINE: usize = 200;

pub(super) type Type = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// A type that is one keyword.
    Word(&'static str),
    Int(u64),
    Pointer(u64),
    Vector(Type, u64),
    Array(Type, u64),
    Struct {
        fields: Vec<Type>,
        packed: bool,
    },
    Function {
        result: Type,
        params: Vec<Type>,
        variadic: bool,
    },
}

#[derive(Default)]
pub(super) struct Types {
    all: Vec<(Shape, String)>,
    by_shape: FxHashMap<Shape, Type>,
    /// The name of the next struct.
    pending_name: Option<String>,
    /// The lines that define the named types.
    pub definitions: String,
}

impl Types {
    pub fn shape(&self, ty: Type) -> &Shape {
        &self.all[ty].0
    }

    pub fn text(&self, ty: Type) -> &str {
        &self.all[ty].1
    }

    pub fn numbered(&self, number: u64, loc: SourceLoc) -> Result<Type> {
        item(&self.all, number, "type", loc).map(|_| number as Type)
    }

    /// The element of a vector, or else the type itself.
    pub fn scalar(&self, ty: Type) -> Type {
        if let Shape::Vector(element, _) = *self.shape(ty) { element } else { ty }
    }

    pub fn is_float(&self, ty: Type) -> bool {
        matches!(self.shape(self.scalar(ty)), Shape::Word(_))
    }

    pub fn member(&self, ty: Type, index: u64, loc: SourceLoc) -> Result<Type> {
        match self.shape(ty) {
            Shape::Array(element, _) | Shape::Vector(element, _) => Ok(*element),
            Shape::Struct { fields, .. } => item(fields, index, "member", loc).copied(),
            _ => malformed(loc, format!("{} has no members", self.text(ty))),
        }
    }

    /// The type of a result, which the table need not list.
    pub fn of(&mut self, shape: Shape) -> Type {
        self.by_shape.get(&shape).copied().unwrap_or_else(|| self.add(shape, None))
    }

    /// `element`, or a vector of it if `like` is a vector.
    pub fn shaped_like(&mut self, like: Type, element: Type) -> Type {
        match *self.shape(like) {
            Shape::Vector(_, lanes) => self.of(Shape::Vector(element, lanes)),
            _ => element,
        }
    }

    pub fn read(&mut self, record: &Record) -> Result {
        use super::codes::ty::*;
        let (mut fields, loc) = (record.read(), record.loc);
        let list = |numbers: &[u64]| {
            numbers.iter().map(|&it| self.numbered(it, loc)).collect::<Result<Vec<_>>>()
        };
        let shape = match record.code {
            COUNT => return Ok(()),
            NAME => {
                self.pending_name = Some(spelling::name(&bytes_of(fields.rest)));
                return Ok(());
            }
            VOID => Shape::Word("void"),
            FLOAT => Shape::Word("float"),
            DOUBLE => Shape::Word("double"),
            LABEL => Shape::Word("label"),
            OPAQUE => Shape::Word("opaque"),
            HALF => Shape::Word("half"),
            X86_FP80 => Shape::Word("x86_fp80"),
            FP128 => Shape::Word("fp128"),
            PPC_FP128 => Shape::Word("ppc_fp128"),
            METADATA => Shape::Word("metadata"),
            TOKEN => Shape::Word("token"),
            BFLOAT => Shape::Word("bfloat"),
            X86_MMX | X86_AMX | TARGET => Shape::Word("target"),
            INTEGER => Shape::Int(fields.take()?),
            TYPED_POINTER => Shape::Pointer(record.field(1)),
            POINTER => Shape::Pointer(fields.take()?),
            VECTOR if record.field(2) != 0 => Shape::Word("<vscale x 1 x i8>"),
            ARRAY | VECTOR => {
                let [length, element] = fields.take_array()?;
                let shape = if record.code == ARRAY { Shape::Array } else { Shape::Vector };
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
        let name = self.pending_name.take();
        let name = matches!(record.code, OPAQUE | NAMED_STRUCT)
            .then(|| name.unwrap_or_else(|| self.all.len().to_string()));
        self.add(shape, name);
        Ok(())
    }

    fn add(&mut self, shape: Shape, name: Option<String>) -> Type {
        let (ty, mut text) = (self.all.len(), self.spell(&shape));
        if let Some(name) = name.or_else(|| (text.len() > LONGEST_INLINE).then(|| ty.to_string())) {
            let name = if name.len() > LONGEST_INLINE { ty.to_string() } else { name };
            put!(self.definitions, "%{name} = type {text}\n");
            text = format!("%{name}");
        }
        self.by_shape.entry(shape.clone()).or_insert(ty);
        self.all.push((shape, text));
        ty
    }

    fn spell(&self, shape: &Shape) -> String {
        let list = |types: &[Type]| types.iter().map(|&ty| self.text(ty)).collect::<Vec<_>>();
        match shape {
            Shape::Word(word) => (*word).into(),
            Shape::Int(bits) => format!("i{bits}"),
            Shape::Pointer(space) => format!("ptr{}", spelling::address_space(*space)),
            Shape::Vector(element, lanes) => format!("<{lanes} x {}>", self.text(*element)),
            Shape::Array(element, length) => format!("[{length} x {}]", self.text(*element)),
            Shape::Struct { fields, packed: false } => format!("{{ {} }}", list(fields).join(", ")),
            Shape::Struct { fields, packed: true } => {
                format!("<{{ {} }}>", list(fields).join(", "))
            }
            // Only a call of a variadic function spells its type, and nothing reads the parameters.
            Shape::Function { result, .. } => format!("{} (...)", self.text(*result)),
        }
    }
}

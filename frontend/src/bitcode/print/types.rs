//! The text of types, and the types of results, which the file's table need not list.

use super::{address_space, name};
use crate::bitcode::stream::item;
use crate::bitcode::types::{self, Shape, Type};
use crate::translate::Float;
use crate::{Result, malformed};
use rustc_hash::FxHashMap;
use wavelift_mir::SourceLoc;

/// A type with longer text is shown by its number, so that nesting cannot make text grow exponentially.
const LONGEST: usize = 200;

#[derive(Default)]
pub(super) struct Types {
    all: Vec<(Shape, String)>,
    by_shape: FxHashMap<Shape, Type>,
}

impl Types {
    pub fn new(table: &types::Types) -> Self {
        let mut types = Self::default();
        for (ty, shape) in table.shapes.iter().enumerate() {
            types.add(shape.clone(), table.names.get(&ty).map(|it| format!("%{}", name(it))));
        }
        types
    }

    pub fn shape(&self, ty: Type) -> &Shape {
        &self.all[ty].0
    }

    pub fn text(&self, ty: Type) -> &str {
        &self.all[ty].1
    }

    /// The element of a vector, or else the type itself.
    pub fn scalar(&self, ty: Type) -> Type {
        if let Shape::Vector(element, _) = *self.shape(ty) { element } else { ty }
    }

    pub fn member(&self, ty: Type, index: u64, loc: SourceLoc) -> Result<Type> {
        match self.shape(ty) {
            Shape::Array(element, _) | Shape::Vector(element, _) => Ok(*element),
            Shape::Struct { fields, .. } => item(fields, index, "member", loc).copied(),
            _ => malformed(loc, format!("{} has no members", self.text(ty))),
        }
    }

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

    fn add(&mut self, shape: Shape, name: Option<String>) -> Type {
        let (ty, text) = (self.all.len(), name.unwrap_or_else(|| self.spell(&shape)));
        self.by_shape.entry(shape.clone()).or_insert(ty);
        self.all.push((shape, if text.len() > LONGEST { format!("%{ty}") } else { text }));
        ty
    }

    fn spell(&self, shape: &Shape) -> String {
        let list =
            |types: &[Type]| types.iter().map(|&ty| self.text(ty)).collect::<Vec<_>>().join(", ");
        match shape {
            Shape::Void => "void".into(),
            Shape::Opaque => "opaque".into(),
            Shape::Marker(word) => (*word).into(),
            Shape::Unsupported(what) => format!("<{what}>"),
            Shape::Float(Float::Extended(80)) => "x86_fp80".into(),
            Shape::Float(float) => float.name(),
            Shape::Int(bits) => format!("i{bits}"),
            Shape::Pointer(space) => format!("ptr{}", address_space(*space)),
            Shape::Vector(element, lanes) => format!("<{lanes} x {}>", self.text(*element)),
            Shape::Array(element, length) => format!("[{length} x {}]", self.text(*element)),
            Shape::Struct { fields, packed: false } => format!("{{ {} }}", list(fields)),
            Shape::Struct { fields, packed: true } => format!("<{{ {} }}>", list(fields)),
            // Only a call of a variadic function spells its type.
            Shape::Function { result, .. } => format!("{} (...)", self.text(*result)),
        }
    }
}

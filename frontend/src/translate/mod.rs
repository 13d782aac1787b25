//! From LLVM's types, constants and instructions to MIR, whatever they were read from.
//!
//! Every entry point checks the types of its operands, so a reader need only resolve names.

mod address;
mod aggregate;
mod arithmetic;
mod attribute;
mod body;
mod buffer;
mod builtin;
mod call;
mod constant;
mod control;
mod convert;
mod data_layout;
mod dominance;
mod elementwise;
mod expansion;
mod fat_pointer;
mod global;
mod image;
mod initializer;
mod intrinsic;
mod legacy;
mod masked;
mod memory;
mod metadata;
mod rounding;
mod shares;
mod signature;
mod types;
mod unit;
mod variadic;

pub(crate) use address::GepFlags;
pub(crate) use attribute::{Attribute, is_attribute};
pub(crate) use body::{Body, Value};
pub(crate) use builtin::Builtin;
pub(crate) use call::{Call, Callee, Effects, InlineAsm};
pub(crate) use constant::{Constant, ConstantKind, Operation};
pub(crate) use convert::Cast;
pub(crate) use global::{Alias, Binding, FunctionHeader, Heading, Role, UNNAMED, VariableHeader};
pub(crate) use memory::{Access, Annotation};
pub(crate) use metadata::{Item, Items, Tuples};
pub(crate) use shares::Unread;
pub(crate) use types::{Class, Float, Kind, MAX_DEPTH, TypeId, Types, address_space};
pub(crate) use unit::{Parameter, REFUSED, Unit};

//! The machine IR of the Wavelift compiler.
//!
//! One container holds a function from translation to encoding. It is in SSA form until registers
//! are assigned, and generic and target instructions live in it side by side.
//! `docs/architecture.md` says what holds at each [`Stage`].
//!
//! Blocks, instructions and registers are indices into dense tables. There are no use lists: a
//! pass rebuilds each block's instruction list with a [`Builder`], and replaces values with
//! [`Function::alias`].

mod attributes;
mod buffer;
mod builder;
mod cfg;
mod debug;
mod dominators;
mod entities;
mod error;
mod function;
mod image;
mod instruction;
mod intrinsic;
mod memory;
pub mod mode;
mod module;
mod opcode;
mod phys;
mod predicate;
mod text;
mod types;
mod verify;
mod workers;

pub use attributes::Attributes;
pub use buffer::BufferOperands;
pub use builder::Builder;
pub use cfg::Cfg;
pub use debug::{DebugInfo, Line, Subprogram};
pub use dominators::Dominators;
pub use entities::{Block, FuncId, Inst, Name, Reg, StackSlot, Symbol};
pub use error::{Error, SourceLoc};
pub use function::{
    Bank, Convention, DenormalMode, Denormals, Frame, Function, Param, RegDef, SlotData, SlotKind,
    Stage,
};
pub use image::{ImageOperands, ImageShape};
pub use instruction::{Flags, InstData, Operand, Reloc};
pub use intrinsic::Intrinsic;
pub use memory::{AddressSpace, MemAccess, Ordering, Scope};
pub use module::{
    Initializer, Linkage, Module, SymbolData, SymbolKind, Symbols, Variable, Visibility,
};
pub use opcode::Opcode;
pub use phys::{PhysReg, PhysSet};
pub use predicate::Predicate;
pub use text::{
    Reading, Spelling, TargetSyntax, is_mir, parse, print, print_inst, regs_as_printed,
};
pub use types::Type;
pub use verify::{verify, verify_ssa};
pub use workers::Workers;

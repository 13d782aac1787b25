//! Typed indices into the tables of a module or function.

use cranelift_entity::entity_impl;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A basic block.
    Block "%bb.";
    /// An instruction. It stays in its function's table after it leaves its block.
    Inst "inst";
    /// A virtual register: an SSA value.
    Reg "%";
    /// An object in a lane's private stack frame.
    StackSlot "%stack.";
    /// A function or a global variable, by name.
    Symbol "symbol";
    /// A function of a module, defined or only declared.
    FuncId "function";
    /// A string kept by a function, such as the source name of a value.
    Name "name";
}

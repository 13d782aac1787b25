//! Instructions, their operands and their flags.

use crate::{
    Block, Intrinsic, Name, Opcode, PhysReg, Predicate, Reg, SourceLoc, StackSlot, Symbol,
};
use std::ops::Range;

/// An instruction. [`crate::Function`] gives its opcode, its operands and its memory access.
#[derive(Clone, Copy, Debug)]
pub struct InstData {
    pub(crate) opcode: Opcode,
    pub flags: Flags,
    pub loc: SourceLoc,
    /// A target instruction's form and modifiers, as the target packs them.
    pub modifiers: u64,
    pub(crate) first_operand: u32,
    pub(crate) defs: u32,
    pub(crate) sources: u32,
    pub(crate) access: u32,
}

impl InstData {
    /// Where its defs are among the function's operands.
    #[inline]
    pub(crate) fn defs(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.defs as usize
    }

    #[inline]
    pub(crate) fn operands(&self) -> Range<usize> {
        self.defs().start..self.sources().end
    }

    #[inline]
    pub(crate) fn sources(&self) -> Range<usize> {
        self.defs().end..self.defs().end + self.sources as usize
    }
}

/// How a symbol's address enters an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reloc {
    /// The symbol itself, before a way to reach it is chosen.
    None,
    Abs32Lo,
    Abs32Hi,
    Rel32Lo,
    Rel32Hi,
    GotPcRel32Lo,
    GotPcRel32Hi,
}

/// An operand. The values of a generic instruction are all `Reg`: constants are registers too.
// The fixed layout puts the register at one offset in all three kinds that have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Operand {
    Reg(Reg),
    /// `dwords` of a tuple, starting `offset` dwords in. Never a def.
    Sub {
        reg: Reg,
        offset: u8,
        dwords: u8,
    },
    /// A virtual register that must be in the given place at this instruction.
    Fixed(Reg, PhysReg),
    Phys(PhysReg),
    Imm(i64),
    Block(Block),
    Predicate(Predicate),
    Intrinsic(Intrinsic),
    Symbol {
        symbol: Symbol,
        reloc: Reloc,
        offset: i32,
    },
    Slot(StackSlot),
    Text(Name),
    /// An optional operand that is left out.
    Off,
}

impl Operand {
    pub fn symbol(symbol: Symbol) -> Self {
        Self::Symbol { symbol, reloc: Reloc::None, offset: 0 }
    }

    /// The virtual register that the operand names, in whole or in part.
    #[inline]
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) | Self::Sub { reg, .. } | Self::Fixed(reg, _) => Some(reg),
            _ => None,
        }
    }

    #[inline]
    pub fn reg_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Self::Reg(reg) | Self::Sub { reg, .. } | Self::Fixed(reg, _) => Some(reg),
            _ => None,
        }
    }

    pub fn phys(self) -> Option<PhysReg> {
        if let Self::Phys(reg) = self { Some(reg) } else { None }
    }

    pub fn imm(self) -> Option<i64> {
        if let Self::Imm(value) = self { Some(value) } else { None }
    }

    pub fn block(self) -> Option<Block> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }
}

macro_rules! operand_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Operand {
            fn from(value: $from) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

operand_from!(Reg => Reg, PhysReg => Phys, Block => Block, Predicate => Predicate, Intrinsic => Intrinsic, StackSlot => Slot);

/// Numbers the flags, and gives each its name in MIR text.
macro_rules! flags {
    ($($(#[$($doc:tt)*])* $flag:ident $name:literal;)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "they are the flags")]
        enum Position { $($flag),* }

        bitflags::bitflags! {
            /// Promises and permissions on one instruction.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Flags: u64 {
                $($(#[$($doc)*])* const $flag = 1 << Position::$flag as u32;)*
            }
        }

        const SPELLINGS: &[(&str, Flags)] = &[$(($name, Flags::$flag)),*];
    };
}

flags! {
    NUW "nuw";
    NSW "nsw";
    EXACT "exact";
    DISJOINT "disjoint";
    NNEG "nneg";
    SAME_SIGN "samesign";
    IN_BOUNDS "inbounds";
    NNAN "nnan";
    NINF "ninf";
    NSZ "nsz";
    ARCP "arcp";
    CONTRACT "contract";
    AFN "afn";
    REASSOC "reassoc";
    /// `!fpmath` allows an error of 1 ulp.
    ULP_1 "ulp1";
    /// `!fpmath` allows an error of 2.5 ulp. `ULP_1` is set too.
    ULP_2_5 "ulp2.5";
    /// A bit count of zero, or the absolute value of the most negative number, is poison.
    EDGE_POISON "edgepoison";
    /// A call that may hold a barrier or a cross-lane operation.
    CONVERGENT "convergent";
    /// A call that writes no memory, always returns, and has no other effect.
    READ_ONLY "readonly";
    /// A `READ_ONLY` call that reads no memory either.
    READ_NONE "readnone";
    /// A call whose result is uniform when its arguments are.
    NO_DIVERGENCE_SOURCE "nodivergencesource";
    /// A copy that gives each lane its own value of something that changes while lanes leave a
    /// cycle. It must not be folded or moved out of the cycle.
    TEMPORAL "temporal";
    /// A call that must not be inlined.
    NO_INLINE "noinline";
    /// An atomic operation on memory that is not reached over the bus to the host.
    DEVICE_MEMORY "devicememory";
    /// A call that must not grow the stack. `lower-tail-calls` replaces it.
    MUST_TAIL "musttail";
    /// A call that all of a function's lanes make as their last act. The frame is given up first,
    /// and the callee returns to the function's caller.
    JUMP "jump";
    /// An atomic operation whose 16-bit floats are bfloats.
    BFLOAT "bfloat";
    /// An atomic operation on memory that is not fine-grained, so that the GPU's own caches hold it.
    COARSE_GRAINED "coarsegrained";
    /// An atomic sum that may flush denormals whatever the mode.
    IGNORES_DENORMALS "ignoresdenormals";
    /// A legalised atomic sum whose dword is two 16-bit floats.
    PAIR "pair";
    /// A load to LDS that only `wait.asyncmark` waits for.
    ASYNC "async";
    /// A branch of a loop that the source wants unrolled, and of one that it wants left.
    UNROLL "unroll";
    NO_UNROLL "nounroll";
}

impl Flags {
    pub const NONE: Self = Self::empty();
    pub const FAST: Self = Self::NNAN
        .union(Self::NINF)
        .union(Self::NSZ)
        .union(Self::ARCP)
        .union(Self::CONTRACT)
        .union(Self::AFN)
        .union(Self::REASSOC);

    /// The flag that MIR text spells so.
    pub fn spelled(name: &str) -> Option<Self> {
        SPELLINGS.iter().find(|(known, _)| *known == name).map(|&(_, flag)| flag)
    }

    pub fn spellings(self) -> impl Iterator<Item = &'static str> {
        SPELLINGS.iter().filter(move |&&(_, flag)| self.contains(flag)).map(|&(name, _)| name)
    }
}

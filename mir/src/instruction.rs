//! Instructions, their operands and their flags.

use crate::{
    Block, Intrinsic, Name, Opcode, PhysReg, Predicate, Reg, SourceLoc, StackSlot, Symbol,
};
use std::ops::{BitAnd, BitOr, BitOrAssign};

/// An instruction. [`crate::Function`] holds its operands and its memory access.
#[derive(Clone, Copy, Debug)]
pub struct InstData {
    pub opcode: Opcode,
    pub flags: Flags,
    pub loc: SourceLoc,
    /// A target instruction's form and modifiers, as the target packs them.
    pub modifiers: u64,
    pub(crate) first_operand: u32,
    pub(crate) defs: u32,
    pub(crate) operands: u32,
    pub(crate) access: u32,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// Promises and permissions on one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

macro_rules! flags {
    ($($(#[$doc:meta])* $flag:ident $name:literal $bit:literal;)*) => {
        impl Flags {
            $($(#[$doc])* pub const $flag: Self = Self(1 << $bit);)*

            const NAMED: &[(&str, Self)] = &[$(($name, Self::$flag)),*];
        }
    };
}

flags! {
    NUW "nuw" 0;
    NSW "nsw" 1;
    EXACT "exact" 2;
    DISJOINT "disjoint" 3;
    NNEG "nneg" 4;
    SAME_SIGN "samesign" 5;
    IN_BOUNDS "inbounds" 6;
    NNAN "nnan" 7;
    NINF "ninf" 8;
    NSZ "nsz" 9;
    ARCP "arcp" 10;
    CONTRACT "contract" 11;
    AFN "afn" 12;
    REASSOC "reassoc" 13;
    /// `!fpmath` allows an error of 1 ulp.
    ULP_1 "ulp1" 14;
    /// `!fpmath` allows an error of 2.5 ulp. `ULP_1` is set too.
    ULP_2_5 "ulp2.5" 15;
    /// A bit count of zero, or the absolute value of the most negative number, is poison.
    EDGE_POISON "edgepoison" 16;
    /// A call that may hold a barrier or a cross-lane operation.
    CONVERGENT "convergent" 17;
    /// A call that writes no memory, always returns, and has no other effect.
    READ_ONLY "readonly" 18;
    /// A `READ_ONLY` call that reads no memory either.
    READ_NONE "readnone" 19;
    /// A call whose result is uniform when its arguments are.
    NO_DIVERGENCE_SOURCE "nodivergencesource" 20;
    /// A copy that gives each lane its own value of something that changes while lanes leave a
    /// cycle. It must not be folded or moved out of the cycle.
    TEMPORAL "temporal" 21;
    /// A call that must not be inlined.
    NO_INLINE "noinline" 22;
    /// An atomic operation on memory that is not reached over the bus to the host.
    DEVICE_MEMORY "devicememory" 23;
    /// A call that must not grow the stack. `lower-tail-calls` replaces it.
    MUST_TAIL "musttail" 24;
    /// A call that all of a function's lanes make as their last act. The frame is given up first,
    /// and the callee returns to the function's caller.
    JUMP "jump" 25;
    /// An atomic operation whose 16-bit floats are bfloats.
    BFLOAT "bfloat" 28;
    /// An atomic operation on memory that is not fine-grained, so that the GPU's own caches hold it.
    COARSE_GRAINED "coarsegrained" 29;
    /// An atomic sum that may flush denormals whatever the mode.
    IGNORES_DENORMALS "ignoresdenormals" 30;
    /// A legalised atomic sum whose dword is two 16-bit floats.
    PAIR "pair" 31;
}

impl Flags {
    pub const NONE: Self = Self(0);
    pub const FAST: Self = Self(0x7f << 7);

    pub fn contains(self, flags: Self) -> bool {
        self & flags == flags
    }

    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(known, _)| *known == name).map(|&(_, flag)| flag)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMED.iter().filter(move |&&(_, flag)| self.contains(flag)).map(|&(name, _)| name)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

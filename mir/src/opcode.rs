//! Opcodes: a row for each generic and pseudo instruction.
//!
//! A row gives the name, the operands and the effects. Operands are written `defs <- sources`, one
//! letter each, and the verifier holds instructions to them:
//!
//! | letter | operand |
//! | --- | --- |
//! | `t`, `u` | registers; those with the same letter have the same type |
//! | `r` | any register |
//! | `c` | a condition: `s1`, or a vector of `s1` |
//! | `p` | a pointer, or an integer address once legalised |
//! | `i`, `b`, `P` | an immediate, a block, a predicate |
//! | `x` | anything |
//! | `*` | any further operands, as the row's comment says |

const PURE: u8 = 0;
const COMMUTES: u8 = 1;
/// Pure, but undefined behaviour for some operands, so it must not be speculated.
const TRAPS: u8 = 2;
const LOADS: u8 = 4;
const STORES: u8 = 8;
const EFFECT: u8 = 16;
const ENDS: u8 = 32;
const BUFFER: u8 = 64;
const IMAGE: u8 = 128;
const ATOMIC: u8 = LOADS | STORES;

macro_rules! opcodes {
    ($($(#[$doc:meta])* $variant:ident $name:literal $shape:literal $traits:expr;)*) => {
        /// What an instruction does. Generic opcodes mean what LLVM's of the same name mean, and
        /// apply to vectors element by element.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($(#[$doc])* $variant,)*
            /// A row of the target's instruction table, which knows its operands and effects.
            Target(u16),
        }

        impl Opcode {
            /// All but the target's, by [`Self::index`].
            pub(crate) const GENERIC: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Target(_) => "target instruction" }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            /// The operands, in the notation of this module.
            pub fn shape(self) -> &'static str {
                match self { $(Self::$variant => $shape,)* Self::Target(_) => "*<-*" }
            }

            /// The number of its row. All the target's opcodes have the one after the last.
            #[inline(always)]
            fn position(self) -> usize {
                enum Position { $($variant,)* Target }
                match self {
                    $(Self::$variant => Position::$variant as usize,)*
                    Self::Target(_) => Position::Target as usize,
                }
            }

            /// A small number that no other opcode has.
            #[inline(always)]
            pub fn index(self) -> usize {
                self.position() + if let Self::Target(row) = self { row.into() } else { 0 }
            }

            /// A `match` would become a jump, which is hard to predict.
            #[inline(always)]
            fn traits(self) -> u8 {
                static TRAITS: [u8; Opcode::GENERIC.len() + 1] = [$($traits,)* EFFECT];
                TRAITS[self.position()]
            }
        }
    };
}

opcodes! {
    Copy "COPY" "x<-x" PURE;
    /// Pairs of a value and a block, one pair for each distinct predecessor.
    Phi "G_PHI" "r<-*" PURE;
    Freeze "G_FREEZE" "t<-t" PURE;
    Select "G_SELECT" "t<-ctt" PURE;

    Add "G_ADD" "t<-tt" COMMUTES;
    Sub "G_SUB" "t<-tt" PURE;
    Mul "G_MUL" "t<-tt" COMMUTES;
    UMulH "G_UMULH" "t<-tt" COMMUTES;
    SMulH "G_SMULH" "t<-tt" COMMUTES;
    UDiv "G_UDIV" "t<-tt" TRAPS;
    SDiv "G_SDIV" "t<-tt" TRAPS;
    URem "G_UREM" "t<-tt" TRAPS;
    SRem "G_SREM" "t<-tt" TRAPS;
    And "G_AND" "t<-tt" COMMUTES;
    Or "G_OR" "t<-tt" COMMUTES;
    Xor "G_XOR" "t<-tt" COMMUTES;
    /// The amount has a type of its own: `s32` once legalised.
    Shl "G_SHL" "t<-tu" PURE;
    LShr "G_LSHR" "t<-tu" PURE;
    AShr "G_ASHR" "t<-tu" PURE;
    FShl "G_FSHL" "t<-ttt" PURE;
    FShr "G_FSHR" "t<-ttt" PURE;
    SMin "G_SMIN" "t<-tt" COMMUTES;
    SMax "G_SMAX" "t<-tt" COMMUTES;
    UMin "G_UMIN" "t<-tt" COMMUTES;
    UMax "G_UMAX" "t<-tt" COMMUTES;
    Abs "G_ABS" "t<-t" PURE;
    Ctpop "G_CTPOP" "t<-t" PURE;
    Ctlz "G_CTLZ" "t<-t" PURE;
    Cttz "G_CTTZ" "t<-t" PURE;
    /// The number of leading zeros, or all ones for zero.
    FindFirstHigh "G_AMDGPU_FFBH_U32" "t<-t" PURE;
    /// The number of trailing zeros, or all ones for zero.
    FindFirstLow "G_AMDGPU_FFBL_B32" "t<-t" PURE;
    BSwap "G_BSWAP" "t<-t" PURE;
    BitReverse "G_BITREVERSE" "t<-t" PURE;
    UAddSat "G_UADDSAT" "t<-tt" COMMUTES;
    SAddSat "G_SADDSAT" "t<-tt" COMMUTES;
    USubSat "G_USUBSAT" "t<-tt" PURE;
    SSubSat "G_SSUBSAT" "t<-tt" PURE;
    UAddO "G_UADDO" "tc<-tt" COMMUTES;
    SAddO "G_SADDO" "tc<-tt" COMMUTES;
    USubO "G_USUBO" "tc<-tt" PURE;
    SSubO "G_SSUBO" "tc<-tt" PURE;
    UMulO "G_UMULO" "tc<-tt" COMMUTES;
    SMulO "G_SMULO" "tc<-tt" COMMUTES;
    /// An addition with a carry in and out.
    UAddE "G_UADDE" "tc<-ttc" PURE;
    USubE "G_USUBE" "tc<-ttc" PURE;
    ICmp "G_ICMP" "c<-Ptt" PURE;

    Trunc "G_TRUNC" "r<-r" PURE;
    ZExt "G_ZEXT" "r<-r" PURE;
    SExt "G_SEXT" "r<-r" PURE;
    /// An extension whose new bits are arbitrary.
    AnyExt "G_ANYEXT" "r<-r" PURE;
    /// Sign-extends the given number of low bits.
    SExtInReg "G_SEXT_INREG" "t<-ti" PURE;
    Bitcast "G_BITCAST" "r<-r" PURE;
    PtrToInt "G_PTRTOINT" "r<-r" PURE;
    IntToPtr "G_INTTOPTR" "r<-r" PURE;
    AddrSpaceCast "G_ADDRSPACE_CAST" "r<-r" PURE;
    /// A pointer plus a byte offset of the pointer's width.
    PtrAdd "G_PTR_ADD" "t<-tu" PURE;
    PtrMask "G_PTRMASK" "t<-tu" PURE;
    /// The address of a symbol operand.
    GlobalValue "G_GLOBAL_VALUE" "r<-x" PURE;
    /// The address of a stack slot operand.
    FrameIndex "G_FRAME_INDEX" "r<-x" PURE;
    /// A slot operand holds nothing before the first, and after the second. `Off` may be any slot.
    LifetimeStart "G_LIFETIME_START" "<-x" EFFECT;
    LifetimeEnd "G_LIFETIME_END" "<-x" EFFECT;
    /// Takes bytes and an alignment.
    DynStackAlloc "G_DYN_STACKALLOC" "r<-ri" EFFECT;

    /// Joins equal parts, least significant first.
    Merge "G_MERGE_VALUES" "r<-*" PURE;
    /// Cuts a value into equal parts, least significant first.
    Unmerge "G_UNMERGE_VALUES" "*<-r" PURE;
    BuildVector "G_BUILD_VECTOR" "r<-*" PURE;
    ExtractElement "G_EXTRACT_VECTOR_ELT" "r<-rr" PURE;
    InsertElement "G_INSERT_VECTOR_ELT" "t<-trr" PURE;
    /// Two vectors or scalars, then an immediate index for each lane of the result; -1 is undefined.
    Shuffle "G_SHUFFLE_VECTOR" "r<-tt*" PURE;

    FAdd "G_FADD" "t<-tt" COMMUTES;
    FSub "G_FSUB" "t<-tt" PURE;
    FMul "G_FMUL" "t<-tt" COMMUTES;
    FDiv "G_FDIV" "t<-tt" PURE;
    FRem "G_FREM" "t<-tt" PURE;
    Fma "G_FMA" "t<-ttt" PURE;
    /// A multiply and an add that may be fused or not.
    FMulAdd "G_FMULADD" "t<-ttt" PURE;
    FNeg "G_FNEG" "t<-t" PURE;
    FAbs "G_FABS" "t<-t" PURE;
    FCopySign "G_FCOPYSIGN" "t<-tt" PURE;
    FCanonicalize "G_FCANONICALIZE" "t<-t" PURE;
    FMinNum "G_FMINNUM" "t<-tt" COMMUTES;
    FMaxNum "G_FMAXNUM" "t<-tt" COMMUTES;
    FMinimum "G_FMINIMUM" "t<-tt" COMMUTES;
    FMaximum "G_FMAXIMUM" "t<-tt" COMMUTES;
    FMinimumNum "G_FMINIMUMNUM" "t<-tt" COMMUTES;
    FMaximumNum "G_FMAXIMUMNUM" "t<-tt" COMMUTES;
    FFloor "G_FFLOOR" "t<-t" PURE;
    FCeil "G_FCEIL" "t<-t" PURE;
    FTrunc "G_INTRINSIC_TRUNC" "t<-t" PURE;
    /// Rounds halves away from zero.
    FRound "G_INTRINSIC_ROUND" "t<-t" PURE;
    /// Rounds halves to even: also `rint` and `nearbyint`.
    FRoundEven "G_INTRINSIC_ROUNDEVEN" "t<-t" PURE;
    FSqrt "G_FSQRT" "t<-t" PURE;
    FExp "G_FEXP" "t<-t" PURE;
    FExp2 "G_FEXP2" "t<-t" PURE;
    FExp10 "G_FEXP10" "t<-t" PURE;
    FLog "G_FLOG" "t<-t" PURE;
    FLog2 "G_FLOG2" "t<-t" PURE;
    FLog10 "G_FLOG10" "t<-t" PURE;
    FSin "G_FSIN" "t<-t" PURE;
    FCos "G_FCOS" "t<-t" PURE;
    FPow "G_FPOW" "t<-tt" PURE;
    FPowI "G_FPOWI" "t<-tu" PURE;
    FLdexp "G_FLDEXP" "t<-tu" PURE;
    FFrexp "G_FFREXP" "tu<-t" PURE;
    FCmp "G_FCMP" "c<-Ptt" PURE;
    IsFpClass "G_IS_FPCLASS" "c<-ri" PURE;
    FpExt "G_FPEXT" "r<-r" PURE;
    FpTrunc "G_FPTRUNC" "r<-r" PURE;
    /// Widens a bfloat to `s32`.
    Bf16Ext "G_BF16_EXT" "r<-r" PURE;
    /// Rounds an `s32` or `s64` float to a bfloat.
    Bf16Trunc "G_BF16_TRUNC" "r<-r" PURE;
    FpToSi "G_FPTOSI" "r<-r" PURE;
    FpToUi "G_FPTOUI" "r<-r" PURE;
    FpToSiSat "G_FPTOSI_SAT" "r<-r" PURE;
    FpToUiSat "G_FPTOUI_SAT" "r<-r" PURE;
    SiToFp "G_SITOFP" "r<-r" PURE;
    UiToFp "G_UITOFP" "r<-r" PURE;

    /// Zero-extends when the access is narrower than the result.
    Load "G_LOAD" "r<-p" LOADS;
    SExtLoad "G_SEXTLOAD" "r<-p" LOADS;
    Store "G_STORE" "<-rp" STORES;
    /// A load if the condition holds, and otherwise the last source. `prepare` makes it a branch.
    GuardedLoad "G_GUARDED_LOAD" "t<-cpt" LOADS;
    GuardedStore "G_GUARDED_STORE" "<-cpr" STORES;
    /// Takes a destination, a source and a length. The access describes the destination.
    /// The immediate is the source's alignment.
    MemCpy "G_MEMCPY" "<-ppri" LOADS | STORES;
    MemMove "G_MEMMOVE" "<-ppri" LOADS | STORES;
    MemSet "G_MEMSET" "<-prr" STORES;
    /// Takes a destination, a value, how often to store it, and the bytes from one to the next.
    MemSetPattern "G_MEMSET_PATTERN" "<-prri" STORES;
    /// Takes a global address, an address of LDS for the wave, and cache bits. Each lane's bytes go
    /// to its own dword from there. The access is in the flat space, which overlaps both.
    LoadToLds "G_LOAD_TO_LDS" "<-pri" LOADS | STORES | EFFECT;
    /// Takes the address, the expected value and the new one, and gives the old one.
    AtomicCmpXchg "G_ATOMIC_CMPXCHG" "t<-ptt" ATOMIC;
    AtomicXchg "G_ATOMICRMW_XCHG" "t<-pt" ATOMIC;
    AtomicAdd "G_ATOMICRMW_ADD" "t<-pt" ATOMIC;
    AtomicSub "G_ATOMICRMW_SUB" "t<-pt" ATOMIC;
    AtomicAnd "G_ATOMICRMW_AND" "t<-pt" ATOMIC;
    AtomicNand "G_ATOMICRMW_NAND" "t<-pt" ATOMIC;
    AtomicOr "G_ATOMICRMW_OR" "t<-pt" ATOMIC;
    AtomicXor "G_ATOMICRMW_XOR" "t<-pt" ATOMIC;
    AtomicMax "G_ATOMICRMW_MAX" "t<-pt" ATOMIC;
    AtomicMin "G_ATOMICRMW_MIN" "t<-pt" ATOMIC;
    AtomicUMax "G_ATOMICRMW_UMAX" "t<-pt" ATOMIC;
    AtomicUMin "G_ATOMICRMW_UMIN" "t<-pt" ATOMIC;
    AtomicIncWrap "G_ATOMICRMW_UINC_WRAP" "t<-pt" ATOMIC;
    AtomicDecWrap "G_ATOMICRMW_UDEC_WRAP" "t<-pt" ATOMIC;
    AtomicSubCond "G_ATOMICRMW_USUB_COND" "t<-pt" ATOMIC;
    AtomicSubSat "G_ATOMICRMW_USUB_SAT" "t<-pt" ATOMIC;
    AtomicFAdd "G_ATOMICRMW_FADD" "t<-pt" ATOMIC;
    AtomicFSub "G_ATOMICRMW_FSUB" "t<-pt" ATOMIC;
    AtomicFMax "G_ATOMICRMW_FMAX" "t<-pt" ATOMIC;
    AtomicFMin "G_ATOMICRMW_FMIN" "t<-pt" ATOMIC;
    AtomicFMaximum "G_ATOMICRMW_FMAXIMUM" "t<-pt" ATOMIC;
    AtomicFMinimum "G_ATOMICRMW_FMINIMUM" "t<-pt" ATOMIC;
    /// This and the atomic operations below take [`crate::BufferOperands`].
    BufferLoad "G_BUFFER_LOAD" "t<-uuuuxuui" BUFFER | LOADS;
    BufferStore "G_BUFFER_STORE" "<-uuuuxuuit" BUFFER | STORES;
    BufferSwap "G_BUFFER_ATOMIC_SWAP" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferCmpSwap "G_BUFFER_ATOMIC_CMPSWAP" "t<-uuuuxuuitt" BUFFER | ATOMIC;
    BufferAdd "G_BUFFER_ATOMIC_ADD" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferSub "G_BUFFER_ATOMIC_SUB" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferSMin "G_BUFFER_ATOMIC_SMIN" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferUMin "G_BUFFER_ATOMIC_UMIN" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferSMax "G_BUFFER_ATOMIC_SMAX" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferUMax "G_BUFFER_ATOMIC_UMAX" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferAnd "G_BUFFER_ATOMIC_AND" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferOr "G_BUFFER_ATOMIC_OR" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferXor "G_BUFFER_ATOMIC_XOR" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferInc "G_BUFFER_ATOMIC_INC" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferDec "G_BUFFER_ATOMIC_DEC" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferFAdd "G_BUFFER_ATOMIC_FADD" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferFMin "G_BUFFER_ATOMIC_FMIN" "t<-uuuuxuuit" BUFFER | ATOMIC;
    BufferFMax "G_BUFFER_ATOMIC_FMAX" "t<-uuuuxuuit" BUFFER | ATOMIC;
    /// As [`Self::LoadToLds`]. The data is the address of LDS.
    BufferLoadToLds "G_BUFFER_LOAD_TO_LDS" "<-uuuuxuuir" BUFFER | LOADS | STORES | EFFECT;
    /// These two convert the channels of an element, which the access counts as dwords or, with
    /// [`crate::Flags::PAIR`], as halves. Each result, and each piece of data, is an `s32`.
    BufferLoadFormat "G_BUFFER_LOAD_FORMAT" "*<-uuuuxuui" BUFFER | LOADS;
    BufferStoreFormat "G_BUFFER_STORE_FORMAT" "<-uuuuxuui*" BUFFER | STORES;

    /// These three take [`crate::ImageOperands`], and give `s32`s. A load may sample, or ask for the size.
    ImageLoad "G_IMAGE_LOAD" "*<-xiiiii*" IMAGE | LOADS;
    ImageStore "G_IMAGE_STORE" "<-xiiiii*" IMAGE | STORES;
    ImageAtomic "G_IMAGE_ATOMIC" "*<-xiiiii*" IMAGE | ATOMIC;
    /// Its access gives the ordering and scope. It stays until the memory model replaces it.
    Fence "G_FENCE" "<-" LOADS | STORES | EFFECT;

    /// An intrinsic operand, then its arguments as registers. [`crate::Intrinsic`] has its effects.
    Intrinsic "G_INTRINSIC" "*<-x*" PURE;
    /// A symbol or a register to call, a mask of the arguments that are `inreg`, then arguments.
    Call "G_CALL" "*<-xi*" LOADS | STORES | EFFECT;
    /// The text and the constraints of inline assembly, then its inputs.
    InlineAsm "G_INLINE_ASM" "*<-xx*" LOADS | STORES | EFFECT;
    /// Something that analyses can see and code generation refuses: its name, then its operands.
    Unsupported "G_UNSUPPORTED" "*<-x*" LOADS | STORES | EFFECT;
    Assume "G_ASSUME" "<-c" EFFECT;
    Trap "G_TRAP" "<-" EFFECT;

    Br "G_BR" "<-b" ENDS;
    /// Goes to the first block when the condition holds, else to the second.
    BrCond "G_BRCOND" "<-cbb" ENDS;
    /// The value and the default block, then pairs of a constant register and a block.
    Switch "G_SWITCH" "<-rb*" ENDS;
    Return "G_RETURN" "<-*" ENDS;
    Unreachable "G_UNREACHABLE" "<-" ENDS;

    /// Joins registers or parts of registers of its own bank, lowest first. It costs nothing
    /// when the allocator can place them side by side.
    RegSequence "REG_SEQUENCE" "r<-*" PURE;
    /// Defines the values that arrive in fixed registers. Only the entry block has one.
    LiveIns "LIVE_INS" "*<-" EFFECT;
    /// Calls the address in its first source, with arguments and results in fixed registers.
    /// Its second source is the callee's symbol, or nothing if that is unknown.
    CallFixed "SI_CALL_ISEL" "*<-xx*" LOADS | STORES | EFFECT;
    /// Takes the address of a symbol operand from the program counter. It clobbers SCC.
    PcRelative "SI_PC_ADD_REL_OFFSET" "x<-x" PURE;
    /// Each lane goes to the first block if its bit of the mask is set, else to the second.
    BranchDivergent "BRANCH_DIVERGENT" "<-xbb" ENDS;
    /// The wave goes to the first block if SCC is set, else to the second.
    BranchScc "BRANCH_SCC" "<-bb" ENDS;
    /// The wave goes to the first block if any lane is active, else to the second.
    BranchExec "BRANCH_EXEC" "<-bb" ENDS;
}

impl Opcode {
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.traits() & ENDS != 0
    }

    /// A generic call, or what takes the address of a symbol.
    #[inline]
    pub fn links(self) -> bool {
        matches!(self, Self::Call | Self::GlobalValue | Self::PcRelative)
    }

    /// The first two sources may be exchanged.
    #[inline]
    pub fn is_commutative(self) -> bool {
        self.traits() & COMMUTES != 0
    }

    /// A read-modify-write or a compare-and-swap.
    #[inline]
    pub fn is_atomic(self) -> bool {
        self.traits() == ATOMIC && !matches!(self, Self::MemCpy | Self::MemMove)
    }

    /// A load, store or atomic operation through a buffer resource. It has no pointer.
    #[inline]
    pub fn is_buffer_access(self) -> bool {
        self.traits() & BUFFER != 0
    }

    #[inline]
    pub fn is_image_access(self) -> bool {
        self.traits() & IMAGE != 0
    }

    /// It reads memory through a pointer or a resource, and does nothing else.
    #[inline(always)]
    pub fn is_load(self) -> bool {
        self.traits() & !(BUFFER | IMAGE) == LOADS
    }

    #[inline]
    pub fn is_buffer_atomic(self) -> bool {
        self.traits() == BUFFER | ATOMIC
    }

    /// Whether it is pure, whatever its operands are.
    #[inline(always)]
    pub(crate) fn only_computes(self) -> bool {
        self.traits() & !(COMMUTES | TRAPS) == 0 && !matches!(self, Self::Phi | Self::Intrinsic)
    }

    #[inline]
    pub(crate) fn may_trap(self) -> bool {
        self.traits() & TRAPS != 0
    }

    #[inline]
    pub(crate) fn loads(self) -> bool {
        self.traits() & LOADS != 0
    }

    #[inline]
    pub(crate) fn stores(self) -> bool {
        self.traits() & STORES != 0
    }

    #[inline]
    pub(crate) fn has_effect(self) -> bool {
        self.traits() & (STORES | EFFECT | ENDS) != 0
    }
}

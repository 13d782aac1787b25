//! What a row of the table says about an instruction, beyond its operands.

macro_rules! flags {
    ($($(#[$($doc:tt)*])* $flag:ident;)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "they are the flags")]
        enum Position { $($flag),* }

        bitflags::bitflags! {
            /// Properties of an instruction.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Flags: u64 {
                $($(#[$($doc)*])* const $flag = 1 << Position::$flag as u32;)*
            }
        }
    };
}

flags! {
    /// The first two sources can be exchanged as they are. See also [`super::Op::commuted`].
    COMMUTABLE;
    READS_SCC;
    WRITES_SCC;
    /// Set for every per-lane instruction that does not ignore exec.
    READS_EXEC;
    WRITES_EXEC;
    /// Reads VCC without an operand for it: the `s_cbranch_vcc*` pair.
    READS_VCC;
    READS_M0;
    WRITES_M0;
    MAY_LOAD;
    MAY_STORE;
    /// A read-modify-write. Implies `MAY_LOAD` and `MAY_STORE`.
    ATOMIC;
    /// Does something that its operands and the other flags do not describe.
    SIDE_EFFECTS;
    IGNORES_EXEC;
    /// The result depends on other lanes, or on which lanes are active.
    CROSS_LANE;
    TRANSCENDENTAL;
    /// A dot product within a lane.
    DOT;
    BRANCH;
    CALL;
    /// The next instruction never follows.
    NO_FALLTHROUGH;
    /// Takes `offset0` and `offset1`, counted in elements, in place of one byte offset.
    TWO_OFFSETS;
    /// Has only its 32-bit encoding, which it uses under the default [`super::Form`].
    E32_ONLY;
    CLAMP;
    OMOD;
    /// A VOP3 instruction that takes `op_sel`. A 16-bit result leaves the other half as it was.
    OP_SEL;
    /// Takes `neg` and `abs` although its sources are plain bits.
    SIGN_MODIFIERS;
    /// `op_sel_hi` says which sources are f16, and `op_sel` which half of them is read.
    MIX;
    /// The def may be exactly the third source, even though it is an early clobber.
    WMMA;
    /// A matrix product that reads and writes every lane, whatever exec holds.
    MFMA;
    /// A conversion of small floats, whose `op_sel` means only what the next four flags say.
    EIGHT_BIT;
    /// The low bits of `op_sel` choose a byte, or a word, of the first source. With SDWA, that does.
    SOURCE_BYTE;
    SOURCE_WORD;
    /// The high bits choose the byte, or the word, of the def that is written.
    DEF_BYTE;
    DEF_WORD;
    /// The last source is the truth table of the other three.
    TRUTH_TABLE;
    /// `cbsz` and `blgp` name the formats of A and B, which decide their sizes.
    FORMAT_FIELDS;
    /// MIR text has it with our own operands, and not as LLVM does.
    OWN_SPELLING;
    /// A load whose data goes to LDS: to the address in M0, plus the offset, plus 4 for each lane.
    TO_LDS;
    /// A buffer access whose last source is the format.
    TYPED;
    /// An image access with a sampler.
    SAMPLES;
    /// Some GPUs of a generation number or spell it differently, or have dropped it.
    VARIES;
}

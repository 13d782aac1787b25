//! The differences between GPUs, each under its own name.

/// Something that only some GPUs have. Code asks for these, never for a GPU's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Page faults can be retried, so the target id takes `:xnack+` or `:xnack-`.
    Xnack,
    /// The target id takes `:sramecc+` or `:sramecc-`.
    SramEcc,
    /// `v_mad_f32`, `v_mac_f32`, `v_madak_f32` and `v_madmk_f32`.
    MadMacF32,
    /// `v_mad_mix_f32` and its 16-bit results.
    MadMix,
    /// `v_fma_mix_f32` and its 16-bit results.
    FmaMix,
    /// `v_fmac_f32`.
    FmacF32,
    /// `v_fmaak_f32` and `v_fmamk_f32`.
    FmaLiteralF32,
    /// `v_fmac_f64`, in the place of `v_mul_legacy_f32`'s short form.
    FmacF64,
    /// The four `v_cube*_f32` instructions.
    Cube,
    /// `v_xnor_b32`.
    Xnor,
    /// `v_dot2_f32_f16`, `v_dot4_*8` and `v_dot8_*4`.
    Dot,
    /// `v_dot2_i32_i16` and `v_dot2_u32_u16`.
    Dot2Int16,
    /// The `v_dot*c` instructions, which accumulate in place, and `v_pk_fmac_f16`.
    DotAccumulate,
    /// `v_pk_fma_f32`, `v_pk_mul_f32`, `v_pk_add_f32` and `v_pk_mov_b32`.
    PackedF32,
    /// `v_mov_b64` and `v_lshl_add_u64`.
    Vector64,
    /// Conversions between `f32` and the 8-bit floats.
    Fp8Conversions,
    /// `v_cvt_f32_fp8` and `v_cvt_f32_bf8` are unreliable in their plain VOP1 form.
    Fp8Vop1Bug,
    /// AGPRs, and the `v_mfma_*` instructions that every CDNA GPU has.
    Mfma,
    /// AGPRs follow VGPRs in one file. Memory and matrix instructions take either kind.
    UnifiedVgprFile,
    /// The matrix instructions on pairs of `bf16`, and the large ones on four `i8`.
    MfmaFirstShapes,
    /// The matrix instructions on `f64`, and on four `bf16`.
    MfmaF64,
    /// The matrix instructions on 8-bit floats.
    MfmaFp8,
    /// The matrix instructions on `xf32`.
    MfmaXf32,
    /// The matrix instructions with twice the columns in A.
    MfmaDeepShapes,
    /// Matrix results take a wait state more, and a large product of `f64` twice the passes.
    LongMatrixHazards,
    /// Floats of 4, 6 and 8 bits with a shared exponent, in conversions and in matrix instructions.
    ScaledFloats,
    /// The 8-bit floats are those of the Open Compute Project, which have a negative zero.
    OcpFloats,
    /// Conversions between `f32` and `bf16`, and to pairs of either 16-bit float.
    Bf16Conversions,
    /// `v_prng_b32`, and rounding to 16 bits at random.
    StochasticRounding,
    /// Dot products of `bf16`.
    DotBf16,
    /// `v_bitop3_*`.
    Bitop3,
    /// `v_ashr_pk_*`.
    ShiftAndPack,
    /// `v_minimum3_f32` and `v_maximum3_f32`.
    Minimum3,
    /// `v_permlane16_swap_b32` and `v_permlane32_swap_b32`.
    PermlaneSwap,
    /// The `ds_read_*_tr_*` instructions.
    TransposingLds,
    /// Loads of 12 and of 16 bytes into LDS.
    WideLdsLoads,
    /// `buffer_atomic_pk_add_bf16`.
    BufferAtomicBf16,
    /// Matrix instructions have mnemonics that count their blocks, and some have new numbers.
    MfmaRenumbered,
    /// Products of `f32` have a pipeline of their own.
    MfmaSingleUnit,
    /// A product of one block of narrow factors takes half the passes, and may have eight `i8`.
    MfmaDoubleRate,
    /// In a product of `f64`, `blgp` negates the sources.
    MfmaNegatesDoubles,
    /// A product's result is ready as an addend one wait state later.
    LateAddendHazard,
    /// An AGPR move or a product of `f64` lets a memory instruction overtake the vector ALU.
    MemoryOperandHazard,
    /// The data of a store of over 64 bits is read one wait state later.
    WideStoreHazard,
    /// A dot product has no `op_sel` or `op_sel_hi`.
    DotWithoutSelects,
    /// `tgsplit` can let the waves of a workgroup run on any compute units.
    WorkgroupSplit,
    /// Global and buffer atomic sums of `f32`, at least without a result.
    AtomicAddF32,
    /// Those sums can return the old value.
    AtomicAddF32Returns,
    /// `flat_atomic_add_f32`.
    FlatAtomicAddF32,
    /// Atomic sums of `f64`.
    AtomicF64,
    /// Atomic minimum and maximum of `f64` in memory.
    AtomicMinMaxF64,
    /// Atomic sums of pairs of `f16` and of `bf16` in flat, global and local memory.
    AtomicPacked16,
    /// Global and buffer atomic sums of pairs of `f16`.
    AtomicAddHalves,
    /// Atomic sums of `f32` in memory keep denormals.
    AtomicDenormals,
    /// Every atomic operation works on fine-grained memory at agent scope, and on the GPU's own at any.
    FineGrainedAtomics,
    /// Atomic minimum and maximum of `f32` in memory.
    AtomicMinMaxF32,
    /// L2 is not coherent with the rest of the system, and has `buffer_wbl2`.
    WriteBackL2,
    /// Accesses name a scope with `sc0` and `sc1`, and `buffer_inv` invalidates up to one.
    ScopeBits,
    /// The results of transcendental and of partial writes reach the next instruction late.
    ForwardingHazards,
    /// A 64-bit shift goes wrong if its amount is in the last VGPR that the wave is given.
    Shift64LastVgprBug,
    /// Instructions are fetched up to 16 cache lines ahead.
    DeepPrefetch,
    /// DPP applies to the value that is shifted, where it should apply to the amount.
    DppShiftBug,
    /// A scratch instruction with an SGPR address faults if its immediate offset is negative.
    NegativeScratchOffsetBug,
    /// Image instructions.
    Images,
    /// Samples with a level or gradients, and gathers.
    ExtendedImages,
    /// An image instruction names the image's shape, and not only whether it has layers.
    ImageShapes,
    /// The parts of an image's address may be in any VGPRs.
    ScatteredImageAddresses,
    /// One number gives both the sizes and the kind of the channels of an element.
    UnifiedFormats,
    /// DPP has `row_newbcast`, which is the one control that 64-bit operands can take.
    WideDpp,
    /// Global loads to LDS have opcodes of their own.
    LdsLoadOpcodes,
    /// The `v_smfmac_*` instructions.
    SparseMfma,
    /// Kernel arguments can arrive in SGPRs.
    KernargPreload,
    /// `v_fma_f32` runs at full rate.
    FastFmaF32,
    /// Sub-dword operand selects.
    Sdwa,
    /// Cross-lane operand selects.
    Dpp,
    /// VOP3 encodings may carry a literal.
    Vop3Literal,
    /// VGPR tuples start at even registers.
    AlignedVgprTuples,
    /// The three work-item ids arrive packed in `v0`.
    PackedWorkItemIds,
    /// The hardware sets up `flat_scratch`.
    ArchitectedFlatScratch,
    /// `s_barrier` may be issued with memory operations outstanding.
    BackOffBarrier,
    /// Waves have 32 lanes, or 64 on request.
    Wave32,
    /// Compute units come in pairs, and a workgroup is spread over both unless `cumode` is set.
    WorkgroupProcessors,
    /// The scalar register `null`, which reads as zero and drops what is written.
    NullRegister,
    /// A buffer resource chooses how its range is checked, with its `OOB_SELECT` field.
    BufferRangeModes,
    /// A message frees a wave's VGPRs while its last stores finish.
    ReleasesVgprs,
    /// `ds_permute_b32` and `ds_bpermute_b32` stay within 32 lanes.
    PermuteWithinHalves,
    /// An `s_clause` may hold as many instructions as it can count.
    LongClauses,
    /// `v_pk_fmac_f16` has an inline constant in both halves, unlike other packed instructions.
    PackedFmacSplatsConstants,
    /// DPP has `dpp8`, `fi`, `row_share` and `row_xmask`, and no wave shifts or row broadcasts.
    Dpp8,
    /// VOP3, VOP3P and compare encodings take DPP.
    Vop3Dpp,
    /// The second source of a VOP3 DPP instruction may be scalar.
    DppScalarSource,
    /// 16-bit operands are halves of VGPRs, and a 16-bit result keeps the other half.
    True16,
    /// In wave32, two simple vector instructions can be issued as one (VOPD).
    DualIssue,
    /// `v_cmpx_*` writes only exec.
    CmpxWritesOnlyExec,
    /// Scalar instructions for f32 and f16.
    ScalarFloat,
    /// A transcendental result is not safe to read from a vector ALU instruction soon after.
    TransUseHazard,
    /// The def of `v_mad_u64_u32` and `v_mad_i64_i32` must not overlap a source.
    MadForwardingBug,
    /// A dual-issue pair that reads two VGPRs of one parity in one field may not wait for both.
    DualIssueParityBug,
    /// A scratch address in two registers is swizzled wrongly if their sum carries out of bit 1.
    ScratchCarryBug,
    /// A wave32 kernel must have at least 16 user and system SGPRs.
    UserSgprInit16Bug,
    /// `s_trap 2` does nothing in a wave that runs with privilege.
    PrivilegedTrapBug,
    /// `null` has the code that is otherwise M0's, and M0 the next.
    NullBeforeM0,
    /// Every 16-bit result leaves the other half of its register as it was.
    KeepsOtherHalf,
    /// Assembly names the halves of VGPRs. Without that, only a few instructions can choose one.
    NamedHalves,
    /// The packed formats of 10 and 11 bits come with every kind of number.
    AllPackedFormats,
    /// Each part of an image's address has a field of its own.
    ImageAddressFields,
    /// An image's resource has 16 bits for each side.
    WideImageResources,
    /// A hardware register counts cycles, in 20 bits.
    CycleRegister,
    /// Two hardware registers count cycles, in 64 bits.
    CycleRegisterPair,
    /// `s_denorm_mode` changes a float atomic that was issued just before it.
    AtomicModeHazard,
    /// In wave64, results are forwarded and masks are read half a wave at a time.
    HalfWaveHazards,
    /// Once the vector ALU has read a pair of SGPRs, each write of them must be waited for.
    SgprReadHazard,
    /// The cache bits are a temporal hint and a scope.
    HintsAndScopes,
    /// A store of system scope may overtake earlier accesses.
    SystemStoreHazard,
    /// The scalar offset of a buffer access cannot be a constant.
    RegisterBufferOffsets,
    /// The registers of a scratch address are signed.
    SignedScratchAddresses,
    /// Workgroup ids arrive in trap registers.
    IdsInTrapRegisters,
    /// `s_getpc_b64` leaves the top 16 bits zero, where an address has its sign.
    ZeroExtendedPc,
    /// MODE has no `IEEE` and no `DX10_CLAMP`: any NaN loses a minimum, and is clamped to zero.
    FixedNanModes,
    /// A dual-issue pair of moves may read one bank.
    DualMovesShareBanks,
    /// The flat scratch base is in hardware registers, which the kernel sets.
    FlatScratchRegisters,
    /// A clause may be of stores.
    StoreClauses,
    /// It stands for several GPUs, and needs code object version 6.
    Generic,
}

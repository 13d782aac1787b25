//! The `llvm.amdgcn.*` intrinsics that code generation knows. Generic intrinsics are opcodes, and
//! any other becomes a `G_UNSUPPORTED` under its own name.

const PURE: u8 = 0;
/// Reads what the launch or the caller put in a register.
const INPUT: u8 = 1;
/// The result depends on which lanes run it together.
const CONVERGENT: u8 = 2;
const EFFECT: u8 = 4;
/// No memory access may move across it.
const BARRIER: u8 = 8 | EFFECT;
/// Is the instruction of its own name. Operands of any type are whole dwords, or tuples of them.
const NAMESAKE: u8 = 16;
/// Loads a tile, and hands its elements to other lanes than their addresses came from.
const TRANSPOSES: u8 = 32 | CONVERGENT | BARRIER;
/// Multiplies tiles that are spread over a wave.
const WMMA: u8 = 64 | CONVERGENT;
const MFMA: u8 = 128 | CONVERGENT;

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $variant:ident $name:literal $arguments:literal $traits:expr;)*) => {
        /// A target intrinsic. Each row has the name after `llvm.amdgcn.`, the number of
        /// arguments, and the effects.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic { $($(#[$doc])* $variant),* }

        impl Intrinsic {
            pub(crate) const COUNT: usize = [$($name),*].len();

            /// The name after `llvm.amdgcn.`, without type suffixes.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn arguments(self) -> usize {
                match self { $(Self::$variant => $arguments),* }
            }

            #[inline(always)]
            fn traits(self) -> u8 {
                static TRAITS: [u8; Intrinsic::COUNT] = [$($traits),*];
                TRAITS[self as usize]
            }
        }
    };
}

intrinsics! {
    WorkitemIdX "workitem.id.x" 0 INPUT;
    WorkitemIdY "workitem.id.y" 0 INPUT;
    WorkitemIdZ "workitem.id.z" 0 INPUT;
    WorkgroupIdX "workgroup.id.x" 0 INPUT;
    WorkgroupIdY "workgroup.id.y" 0 INPUT;
    WorkgroupIdZ "workgroup.id.z" 0 INPUT;
    DispatchPtr "dispatch.ptr" 0 INPUT;
    DispatchId "dispatch.id" 0 INPUT;
    QueuePtr "queue.ptr" 0 INPUT;
    KernargSegmentPtr "kernarg.segment.ptr" 0 INPUT;
    ImplicitArgPtr "implicitarg.ptr" 0 INPUT;
    LdsKernelId "lds.kernel.id" 0 INPUT;
    /// The dword of the arguments with this number, which arrives in an SGPR. Only the compiler makes it.
    PreloadedArgument "preloaded.argument" 1 PURE;
    GroupStaticSize "groupstaticsize" 0 PURE;
    WavefrontSize "wavefrontsize" 0 PURE;
    WaveId "wave.id" 0 PURE;
    IsShared "is.shared" 1 PURE;
    IsPrivate "is.private" 1 PURE;
    /// The high dword of flat addresses of LDS. Only the legaliser makes it.
    SharedAperture "shared.aperture" 0 PURE;
    /// The high dword of flat addresses of scratch. Only the legaliser makes it.
    PrivateAperture "private.aperture" 0 PURE;

    Barrier "s.barrier" 0 CONVERGENT | BARRIER;
    WaveBarrier "wave.barrier" 0 CONVERGENT | BARRIER;
    SchedBarrier "sched.barrier" 1 CONVERGENT | BARRIER;
    SchedGroupBarrier "sched.group.barrier" 3 CONVERGENT | EFFECT;
    IglpOpt "iglp.opt" 1 CONVERGENT | EFFECT;
    Waitcnt "s.waitcnt" 1 BARRIER;
    BarrierSignal "s.barrier.signal" 1 CONVERGENT | BARRIER;
    BarrierWait "s.barrier.wait" 1 CONVERGENT | BARRIER;
    WaitLoads "s.wait.loadcnt" 1 BARRIER;
    WaitStores "s.wait.storecnt" 1 BARRIER;
    WaitLds "s.wait.dscnt" 1 BARRIER;
    WaitSamples "s.wait.samplecnt" 1 BARRIER;
    WaitRays "s.wait.bvhcnt" 1 BARRIER;
    WaitExports "s.wait.expcnt" 1 BARRIER;
    WaitScalars "s.wait.kmcnt" 1 BARRIER;
    AsyncMark "asyncmark" 0 BARRIER;
    WaitAsyncMark "wait.asyncmark" 1 BARRIER;
    SleepVar "s.sleep.var" 1 EFFECT;
    Sleep "s.sleep" 1 EFFECT;
    SetPrio "s.setprio" 1 EFFECT;
    Nop "s.nop" 1 EFFECT;
    SendMsg "s.sendmsg" 2 BARRIER;
    SendMsgHalt "s.sendmsghalt" 2 BARRIER;
    MemTime "s.memtime" 0 EFFECT;
    MemRealTime "s.memrealtime" 0 EFFECT;
    SendMsgRtn "s.sendmsg.rtn" 1 EFFECT;
    /// `llvm.readcyclecounter`, until the legaliser picks the GPU's clock.
    CycleCounter "cycle.counter" 0 EFFECT;
    /// `llvm.readsteadycounter`, likewise.
    SteadyCounter "steady.counter" 0 EFFECT;
    GetReg "s.getreg" 1 EFFECT;
    SetReg "s.setreg" 2 BARRIER;
    GetPc "s.getpc" 0 PURE;
    /// Its argument, which passes cannot see through. What uses it stays after the effects before
    /// it, and what it is given stays before those after it.
    Pin "pin" 1 EFFECT;
    /// `llvm.fptrunc.round`. It takes a rounding mode as MODE has them.
    TruncateRounding "fptrunc.round" 2 PURE;
    /// `llvm.stacksave` and `llvm.stackrestore`, on private pointers.
    StackSave "stack.save" 0 EFFECT;
    StackRestore "stack.restore" 1 BARRIER;

    ReadFirstLane "readfirstlane" 1 CONVERGENT;
    ReadLane "readlane" 2 CONVERGENT;
    WriteLane "writelane" 3 CONVERGENT;
    Ballot "ballot" 1 CONVERGENT;
    InverseBallot "inverse.ballot" 1 CONVERGENT;
    ICmp "icmp" 3 CONVERGENT;
    FCmp "fcmp" 3 CONVERGENT;
    MbcntLo "mbcnt.lo" 2 PURE;
    MbcntHi "mbcnt.hi" 2 PURE;
    DsBpermute "ds.bpermute" 2 CONVERGENT;
    DsPermute "ds.permute" 2 CONVERGENT;
    DsSwizzle "ds.swizzle" 2 CONVERGENT;
    MovDpp "mov.dpp" 5 CONVERGENT;
    UpdateDpp "update.dpp" 6 CONVERGENT;
    MovDpp8 "mov.dpp8" 2 CONVERGENT;
    Permlane16 "permlane16" 6 CONVERGENT;
    PermlaneX16 "permlanex16" 6 CONVERGENT;
    Permlane64 "permlane64" 1 CONVERGENT;
    Permlane16Var "permlane16.var" 5 CONVERGENT;
    PermlaneX16Var "permlanex16.var" 5 CONVERGENT;
    Permlane16Swap "permlane16.swap" 4 CONVERGENT;
    Permlane32Swap "permlane32.swap" 4 CONVERGENT;
    WaveShuffle "wave.shuffle" 2 CONVERGENT;
    SetInactive "set.inactive" 2 CONVERGENT;
    WholeWave "strict.wwm" 1 CONVERGENT;
    /// Turns every lane on, and gives the mask of those that were. Only the compiler makes it.
    EnterWholeWave "enter.whole.wave" 0 CONVERGENT | EFFECT;
    /// Takes that mask, and the one value that outlives the mode.
    LeaveWholeWave "leave.whole.wave" 2 CONVERGENT | EFFECT;

    WmmaF32F16 "wmma.f32.16x16x16.f16" 3 WMMA;
    WmmaF32Bf16 "wmma.f32.16x16x16.bf16" 3 WMMA;
    WmmaF16 "wmma.f16.16x16x16.f16" 4 WMMA;
    WmmaBf16 "wmma.bf16.16x16x16.bf16" 4 WMMA;
    WmmaF16Tied "wmma.f16.16x16x16.f16.tied" 4 WMMA;
    WmmaBf16Tied "wmma.bf16.16x16x16.bf16.tied" 4 WMMA;
    WmmaIu8 "wmma.i32.16x16x16.iu8" 6 WMMA;
    WmmaIu4 "wmma.i32.16x16x16.iu4" 6 WMMA;
    WmmaF32x16x16x16Fp8Fp8 "wmma.f32.16x16x16.fp8.fp8" 3 WMMA;
    WmmaF32x16x16x16Fp8Bf8 "wmma.f32.16x16x16.fp8.bf8" 3 WMMA;
    WmmaF32x16x16x16Bf8Fp8 "wmma.f32.16x16x16.bf8.fp8" 3 WMMA;
    WmmaF32x16x16x16Bf8Bf8 "wmma.f32.16x16x16.bf8.bf8" 3 WMMA;
    WmmaI32x16x16x32Iu4 "wmma.i32.16x16x32.iu4" 6 WMMA;
    SwmmacF32x16x16x32F16 "swmmac.f32.16x16x32.f16" 4 WMMA;
    SwmmacF32x16x16x32Bf16 "swmmac.f32.16x16x32.bf16" 4 WMMA;
    SwmmacF16x16x16x32F16 "swmmac.f16.16x16x32.f16" 4 WMMA;
    SwmmacBf16x16x16x32Bf16 "swmmac.bf16.16x16x32.bf16" 4 WMMA;
    SwmmacF32x16x16x32Fp8Fp8 "swmmac.f32.16x16x32.fp8.fp8" 4 WMMA;
    SwmmacF32x16x16x32Fp8Bf8 "swmmac.f32.16x16x32.fp8.bf8" 4 WMMA;
    SwmmacF32x16x16x32Bf8Fp8 "swmmac.f32.16x16x32.bf8.fp8" 4 WMMA;
    SwmmacF32x16x16x32Bf8Bf8 "swmmac.f32.16x16x32.bf8.bf8" 4 WMMA;
    SwmmacI32x16x16x32Iu8 "swmmac.i32.16x16x32.iu8" 7 WMMA;
    SwmmacI32x16x16x32Iu4 "swmmac.i32.16x16x32.iu4" 7 WMMA;
    SwmmacI32x16x16x64Iu4 "swmmac.i32.16x16x64.iu4" 7 WMMA;

    MfmaF32x32x32x1F32 "mfma.f32.32x32x1f32" 6 MFMA;
    MfmaF32x16x16x1F32 "mfma.f32.16x16x1f32" 6 MFMA;
    MfmaF32x4x4x1F32 "mfma.f32.4x4x1f32" 6 MFMA;
    MfmaF32x32x32x2F32 "mfma.f32.32x32x2f32" 6 MFMA;
    MfmaF32x16x16x4F32 "mfma.f32.16x16x4f32" 6 MFMA;
    MfmaF32x32x32x4F16 "mfma.f32.32x32x4f16" 6 MFMA;
    MfmaF32x16x16x4F16 "mfma.f32.16x16x4f16" 6 MFMA;
    MfmaF32x4x4x4F16 "mfma.f32.4x4x4f16" 6 MFMA;
    MfmaF32x32x32x8F16 "mfma.f32.32x32x8f16" 6 MFMA;
    MfmaF32x16x16x16F16 "mfma.f32.16x16x16f16" 6 MFMA;
    MfmaI32x32x32x4I8 "mfma.i32.32x32x4i8" 6 MFMA;
    MfmaI32x16x16x4I8 "mfma.i32.16x16x4i8" 6 MFMA;
    MfmaI32x4x4x4I8 "mfma.i32.4x4x4i8" 6 MFMA;
    MfmaI32x32x32x8I8 "mfma.i32.32x32x8i8" 6 MFMA;
    MfmaI32x16x16x16I8 "mfma.i32.16x16x16i8" 6 MFMA;
    MfmaF32x32x32x2Bf16 "mfma.f32.32x32x2bf16" 6 MFMA;
    MfmaF32x16x16x2Bf16 "mfma.f32.16x16x2bf16" 6 MFMA;
    MfmaF32x4x4x2Bf16 "mfma.f32.4x4x2bf16" 6 MFMA;
    MfmaF32x32x32x4Bf16 "mfma.f32.32x32x4bf16" 6 MFMA;
    MfmaF32x16x16x8Bf16 "mfma.f32.16x16x8bf16" 6 MFMA;
    MfmaF32x32x32x4Bf16By4 "mfma.f32.32x32x4bf16.1k" 6 MFMA;
    MfmaF32x16x16x4Bf16By4 "mfma.f32.16x16x4bf16.1k" 6 MFMA;
    MfmaF32x4x4x4Bf16By4 "mfma.f32.4x4x4bf16.1k" 6 MFMA;
    MfmaF32x32x32x8Bf16By4 "mfma.f32.32x32x8bf16.1k" 6 MFMA;
    MfmaF32x16x16x16Bf16By4 "mfma.f32.16x16x16bf16.1k" 6 MFMA;
    MfmaF64x16x16x4F64 "mfma.f64.16x16x4f64" 6 MFMA;
    MfmaF64x4x4x4F64 "mfma.f64.4x4x4f64" 6 MFMA;
    MfmaF32x16x16x8Xf32 "mfma.f32.16x16x8.xf32" 6 MFMA;
    MfmaF32x32x32x4Xf32 "mfma.f32.32x32x4.xf32" 6 MFMA;
    MfmaI32x32x32x16I8 "mfma.i32.32x32x16.i8" 6 MFMA;
    MfmaI32x16x16x32I8 "mfma.i32.16x16x32.i8" 6 MFMA;
    MfmaF32x16x16x32Bf8Bf8 "mfma.f32.16x16x32.bf8.bf8" 6 MFMA;
    MfmaF32x16x16x32Bf8Fp8 "mfma.f32.16x16x32.bf8.fp8" 6 MFMA;
    MfmaF32x16x16x32Fp8Bf8 "mfma.f32.16x16x32.fp8.bf8" 6 MFMA;
    MfmaF32x16x16x32Fp8Fp8 "mfma.f32.16x16x32.fp8.fp8" 6 MFMA;
    MfmaF32x32x32x16Bf8Bf8 "mfma.f32.32x32x16.bf8.bf8" 6 MFMA;
    MfmaF32x32x32x16Bf8Fp8 "mfma.f32.32x32x16.bf8.fp8" 6 MFMA;
    MfmaF32x32x32x16Fp8Bf8 "mfma.f32.32x32x16.fp8.bf8" 6 MFMA;
    MfmaF32x32x32x16Fp8Fp8 "mfma.f32.32x32x16.fp8.fp8" 6 MFMA;
    SmfmacF32x16x16x32F16 "smfmac.f32.16x16x32.f16" 6 MFMA;
    SmfmacF32x32x32x16F16 "smfmac.f32.32x32x16.f16" 6 MFMA;
    SmfmacF32x16x16x32Bf16 "smfmac.f32.16x16x32.bf16" 6 MFMA;
    SmfmacF32x32x32x16Bf16 "smfmac.f32.32x32x16.bf16" 6 MFMA;
    SmfmacI32x16x16x64I8 "smfmac.i32.16x16x64.i8" 6 MFMA;
    SmfmacI32x32x32x32I8 "smfmac.i32.32x32x32.i8" 6 MFMA;
    SmfmacF32x16x16x64Bf8Bf8 "smfmac.f32.16x16x64.bf8.bf8" 6 MFMA;
    SmfmacF32x16x16x64Bf8Fp8 "smfmac.f32.16x16x64.bf8.fp8" 6 MFMA;
    SmfmacF32x16x16x64Fp8Bf8 "smfmac.f32.16x16x64.fp8.bf8" 6 MFMA;
    SmfmacF32x16x16x64Fp8Fp8 "smfmac.f32.16x16x64.fp8.fp8" 6 MFMA;
    SmfmacF32x32x32x32Bf8Bf8 "smfmac.f32.32x32x32.bf8.bf8" 6 MFMA;
    SmfmacF32x32x32x32Bf8Fp8 "smfmac.f32.32x32x32.bf8.fp8" 6 MFMA;
    SmfmacF32x32x32x32Fp8Bf8 "smfmac.f32.32x32x32.fp8.bf8" 6 MFMA;
    SmfmacF32x32x32x32Fp8Fp8 "smfmac.f32.32x32x32.fp8.fp8" 6 MFMA;
    MfmaF32x16x16x32F16 "mfma.f32.16x16x32.f16" 6 MFMA;
    MfmaF32x32x32x16F16 "mfma.f32.32x32x16.f16" 6 MFMA;
    MfmaF32x16x16x32Bf16 "mfma.f32.16x16x32.bf16" 6 MFMA;
    MfmaF32x32x32x16Bf16 "mfma.f32.32x32x16.bf16" 6 MFMA;
    MfmaI32x16x16x64I8 "mfma.i32.16x16x64.i8" 6 MFMA;
    MfmaI32x32x32x32I8 "mfma.i32.32x32x32.i8" 6 MFMA;
    MfmaScaleF32x16x16x128F8f6f4 "mfma.scale.f32.16x16x128.f8f6f4" 9 MFMA;
    MfmaScaleF32x32x32x64F8f6f4 "mfma.scale.f32.32x32x64.f8f6f4" 9 MFMA;
    SmfmacF32x16x16x64F16 "smfmac.f32.16x16x64.f16" 6 MFMA;
    SmfmacF32x32x32x32F16 "smfmac.f32.32x32x32.f16" 6 MFMA;
    SmfmacF32x16x16x64Bf16 "smfmac.f32.16x16x64.bf16" 6 MFMA;
    SmfmacF32x32x32x32Bf16 "smfmac.f32.32x32x32.bf16" 6 MFMA;
    SmfmacI32x16x16x128I8 "smfmac.i32.16x16x128.i8" 6 MFMA;
    SmfmacI32x32x32x64I8 "smfmac.i32.32x32x64.i8" 6 MFMA;
    SmfmacF32x16x16x128Fp8Fp8 "smfmac.f32.16x16x128.fp8.fp8" 6 MFMA;
    SmfmacF32x16x16x128Fp8Bf8 "smfmac.f32.16x16x128.fp8.bf8" 6 MFMA;
    SmfmacF32x16x16x128Bf8Fp8 "smfmac.f32.16x16x128.bf8.fp8" 6 MFMA;
    SmfmacF32x16x16x128Bf8Bf8 "smfmac.f32.16x16x128.bf8.bf8" 6 MFMA;
    SmfmacF32x32x32x64Fp8Fp8 "smfmac.f32.32x32x64.fp8.fp8" 6 MFMA;
    SmfmacF32x32x32x64Fp8Bf8 "smfmac.f32.32x32x64.fp8.bf8" 6 MFMA;
    SmfmacF32x32x32x64Bf8Fp8 "smfmac.f32.32x32x64.bf8.fp8" 6 MFMA;
    SmfmacF32x32x32x64Bf8Bf8 "smfmac.f32.32x32x64.bf8.bf8" 6 MFMA;

    DsReadTr4B64 "ds.read.tr4.b64" 1 TRANSPOSES;
    DsReadTr6B96 "ds.read.tr6.b96" 1 TRANSPOSES;
    DsReadTr8B64 "ds.read.tr8.b64" 1 TRANSPOSES;
    DsReadTr16B64 "ds.read.tr16.b64" 1 TRANSPOSES;
    GlobalLoadTrB64 "global.load.tr.b64" 1 TRANSPOSES;
    GlobalLoadTrB128 "global.load.tr.b128" 1 TRANSPOSES;

    CvtScalef32PkFp8F32 "cvt.scalef32.pk.fp8.f32" 5 NAMESAKE;
    CvtScalef32PkBf8F32 "cvt.scalef32.pk.bf8.f32" 5 NAMESAKE;
    CvtScalef32SrFp8F32 "cvt.scalef32.sr.fp8.f32" 5 NAMESAKE;
    CvtScalef32SrBf8F32 "cvt.scalef32.sr.bf8.f32" 5 NAMESAKE;
    CvtScalef32PkF32Fp8 "cvt.scalef32.pk.f32.fp8" 3 NAMESAKE;
    CvtScalef32PkF32Bf8 "cvt.scalef32.pk.f32.bf8" 3 NAMESAKE;
    CvtScalef32F32Fp8 "cvt.scalef32.f32.fp8" 3 NAMESAKE;
    CvtScalef32F32Bf8 "cvt.scalef32.f32.bf8" 3 NAMESAKE;
    CvtScalef32PkFp4F32 "cvt.scalef32.pk.fp4.f32" 5 NAMESAKE;
    CvtScalef32SrPkFp4F32 "cvt.scalef32.sr.pk.fp4.f32" 5 NAMESAKE;
    CvtScalef32PkF32Fp4 "cvt.scalef32.pk.f32.fp4" 3 NAMESAKE;
    CvtScalef32PkFp8F16 "cvt.scalef32.pk.fp8.f16" 4 NAMESAKE;
    CvtScalef32PkBf8F16 "cvt.scalef32.pk.bf8.f16" 4 NAMESAKE;
    CvtScalef32SrFp8F16 "cvt.scalef32.sr.fp8.f16" 5 NAMESAKE;
    CvtScalef32SrBf8F16 "cvt.scalef32.sr.bf8.f16" 5 NAMESAKE;
    CvtScalef32PkFp8Bf16 "cvt.scalef32.pk.fp8.bf16" 4 NAMESAKE;
    CvtScalef32PkBf8Bf16 "cvt.scalef32.pk.bf8.bf16" 4 NAMESAKE;
    CvtScalef32SrFp8Bf16 "cvt.scalef32.sr.fp8.bf16" 5 NAMESAKE;
    CvtScalef32SrBf8Bf16 "cvt.scalef32.sr.bf8.bf16" 5 NAMESAKE;
    CvtScalef32PkF16Fp8 "cvt.scalef32.pk.f16.fp8" 3 NAMESAKE;
    CvtScalef32PkF16Bf8 "cvt.scalef32.pk.f16.bf8" 3 NAMESAKE;
    CvtScalef32F16Fp8 "cvt.scalef32.f16.fp8" 5 NAMESAKE;
    CvtScalef32F16Bf8 "cvt.scalef32.f16.bf8" 5 NAMESAKE;
    CvtScalef32PkFp4F16 "cvt.scalef32.pk.fp4.f16" 4 NAMESAKE;
    CvtScalef32PkFp4Bf16 "cvt.scalef32.pk.fp4.bf16" 4 NAMESAKE;
    CvtScalef32SrPkFp4F16 "cvt.scalef32.sr.pk.fp4.f16" 5 NAMESAKE;
    CvtScalef32SrPkFp4Bf16 "cvt.scalef32.sr.pk.fp4.bf16" 5 NAMESAKE;
    CvtScalef32PkF16Fp4 "cvt.scalef32.pk.f16.fp4" 3 NAMESAKE;
    CvtScalef32PkBf16Fp4 "cvt.scalef32.pk.bf16.fp4" 3 NAMESAKE;
    CvtScalef32x2xpk16Fp6F32 "cvt.scalef32.2xpk16.fp6.f32" 3 NAMESAKE;
    CvtScalef32x2xpk16Bf6F32 "cvt.scalef32.2xpk16.bf6.f32" 3 NAMESAKE;
    CvtScalef32SrPk32Fp6F32 "cvt.scalef32.sr.pk32.fp6.f32" 3 NAMESAKE;
    CvtScalef32SrPk32Bf6F32 "cvt.scalef32.sr.pk32.bf6.f32" 3 NAMESAKE;
    CvtScalef32Pk32F32Fp6 "cvt.scalef32.pk32.f32.fp6" 2 NAMESAKE;
    CvtScalef32Pk32F32Bf6 "cvt.scalef32.pk32.f32.bf6" 2 NAMESAKE;
    CvtScalef32Pk32Fp6F16 "cvt.scalef32.pk32.fp6.f16" 2 NAMESAKE;
    CvtScalef32Pk32Fp6Bf16 "cvt.scalef32.pk32.fp6.bf16" 2 NAMESAKE;
    CvtScalef32Pk32Bf6F16 "cvt.scalef32.pk32.bf6.f16" 2 NAMESAKE;
    CvtScalef32Pk32Bf6Bf16 "cvt.scalef32.pk32.bf6.bf16" 2 NAMESAKE;
    CvtScalef32SrPk32Fp6F16 "cvt.scalef32.sr.pk32.fp6.f16" 3 NAMESAKE;
    CvtScalef32SrPk32Fp6Bf16 "cvt.scalef32.sr.pk32.fp6.bf16" 3 NAMESAKE;
    CvtScalef32SrPk32Bf6F16 "cvt.scalef32.sr.pk32.bf6.f16" 3 NAMESAKE;
    CvtScalef32SrPk32Bf6Bf16 "cvt.scalef32.sr.pk32.bf6.bf16" 3 NAMESAKE;
    CvtScalef32Pk32F16Fp6 "cvt.scalef32.pk32.f16.fp6" 2 NAMESAKE;
    CvtScalef32Pk32Bf16Fp6 "cvt.scalef32.pk32.bf16.fp6" 2 NAMESAKE;
    CvtScalef32Pk32F16Bf6 "cvt.scalef32.pk32.f16.bf6" 2 NAMESAKE;
    CvtScalef32Pk32Bf16Bf6 "cvt.scalef32.pk32.bf16.bf6" 2 NAMESAKE;
    CvtScalef32PkBf16Fp8 "cvt.scalef32.pk.bf16.fp8" 3 NAMESAKE;
    CvtScalef32PkBf16Bf8 "cvt.scalef32.pk.bf16.bf8" 3 NAMESAKE;
    CvtSrF16F32 "cvt.sr.f16.f32" 4 NAMESAKE;
    CvtSrBf16F32 "cvt.sr.bf16.f32" 4 NAMESAKE;
    PrngB32 "prng.b32" 1 NAMESAKE;
    AshrPkI8I32 "ashr.pk.i8.i32" 3 NAMESAKE;
    AshrPkU8I32 "ashr.pk.u8.i32" 3 NAMESAKE;
    Dot4F32Fp8Fp8 "dot4.f32.fp8.fp8" 3 NAMESAKE;
    Dot4F32Fp8Bf8 "dot4.f32.fp8.bf8" 3 NAMESAKE;
    Dot4F32Bf8Fp8 "dot4.f32.bf8.fp8" 3 NAMESAKE;
    Dot4F32Bf8Bf8 "dot4.f32.bf8.bf8" 3 NAMESAKE;

    Rcp "rcp" 1 PURE;
    Rsq "rsq" 1 PURE;
    Sqrt "sqrt" 1 PURE;
    Exp2 "exp2" 1 PURE;
    Log "log" 1 PURE;
    Sin "sin" 1 PURE;
    Cos "cos" 1 PURE;
    Fract "fract" 1 PURE;
    FrexpMant "frexp.mant" 1 PURE;
    FrexpExp "frexp.exp" 1 PURE;
    Class "class" 2 PURE;
    FMed3 "fmed3" 3 PURE;
    FMulLegacy "fmul.legacy" 2 PURE;
    FMadFtz "fmad.ftz" 3 PURE;
    DivScale "div.scale" 3 PURE;
    DivFmas "div.fmas" 4 PURE;
    DivFixup "div.fixup" 3 PURE;
    TrigPreop "trig.preop" 2 PURE;
    CvtPkRtz "cvt.pkrtz" 2 PURE;

    UBfe "ubfe" 3 PURE;
    SBfe "sbfe" 3 PURE;
    SFfbh "sffbh" 1 PURE;
    Perm "perm" 3 PURE;
    Bitop3 "bitop3" 4 PURE;
    AlignByte "alignbyte" 3 PURE;
    MulU24 "mul.u24" 2 PURE;
    MulI24 "mul.i24" 2 PURE;
    MulHiU24 "mulhi.u24" 2 PURE;
    MulHiI24 "mulhi.i24" 2 PURE;
    Lerp "lerp" 3 PURE;
    SadU8 "sad.u8" 3 PURE;
    SadHiU8 "sad.hi.u8" 3 PURE;
    SadU16 "sad.u16" 3 PURE;
    MsadU8 "msad.u8" 3 PURE;

    DebugTrap "debugtrap" 0 BARRIER;
    EndProgram "endpgm" 0 BARRIER;
    SetHalt "s.sethalt" 1 EFFECT;
    IncPerfLevel "s.incperflevel" 1 EFFECT;
    DecPerfLevel "s.decperflevel" 1 EFFECT;
    DcacheInv "s.dcache.inv" 0 BARRIER;
    DcacheInvVol "s.dcache.inv.vol" 0 BARRIER;
    DcacheWb "s.dcache.wb" 0 BARRIER;
    DcacheWbVol "s.dcache.wb.vol" 0 BARRIER;
    WbInvL1 "buffer.wbinvl1" 0 BARRIER;
    WbInvL1Vol "buffer.wbinvl1.vol" 0 BARRIER;
    DsAppend "ds.append" 2 CONVERGENT | BARRIER;
    DsConsume "ds.consume" 2 CONVERGENT | BARRIER;
    Dead "dead" 0 PURE;

    Wqm "s.wqm" 1 CONVERGENT;
    QuadMask "s.quadmask" 1 CONVERGENT;
    BitReplicate "s.bitreplicate" 1 CONVERGENT;
    WaveAdd "wave.reduce.add" 2 CONVERGENT;
    WaveSub "wave.reduce.sub" 2 CONVERGENT;
    WaveAnd "wave.reduce.and" 2 CONVERGENT;
    WaveOr "wave.reduce.or" 2 CONVERGENT;
    WaveXor "wave.reduce.xor" 2 CONVERGENT;
    WaveMin "wave.reduce.min" 2 CONVERGENT;
    WaveMax "wave.reduce.max" 2 CONVERGENT;
    WaveUMin "wave.reduce.umin" 2 CONVERGENT;
    WaveUMax "wave.reduce.umax" 2 CONVERGENT;
    WaveFAdd "wave.reduce.fadd" 2 CONVERGENT;
    WaveFSub "wave.reduce.fsub" 2 CONVERGENT;
    WaveFMin "wave.reduce.fmin" 2 CONVERGENT;
    WaveFMax "wave.reduce.fmax" 2 CONVERGENT;

    CubeId "cubeid" 3 PURE;
    CubeMa "cubema" 3 PURE;
    CubeSc "cubesc" 3 PURE;
    CubeTc "cubetc" 3 PURE;
    FmaLegacy "fma.legacy" 3 PURE;
    RsqClamp "rsq.clamp" 1 PURE;
    CvtPkI16 "cvt.pk.i16" 2 PURE;
    CvtPkU16 "cvt.pk.u16" 2 PURE;
    CvtPkNormI16 "cvt.pknorm.i16" 2 PURE;
    CvtPkNormU16 "cvt.pknorm.u16" 2 PURE;
    CvtPkU8 "cvt.pk.u8.f32" 3 PURE;
    CvtOffI4 "cvt.off.f32.i4" 1 PURE;
    CvtF32Fp8 "cvt.f32.fp8" 2 PURE;
    CvtF32Bf8 "cvt.f32.bf8" 2 PURE;
    CvtPkF32Fp8 "cvt.pk.f32.fp8" 2 PURE;
    CvtPkF32Bf8 "cvt.pk.f32.bf8" 2 PURE;
    CvtPkFp8 "cvt.pk.fp8.f32" 4 PURE;
    CvtPkBf8 "cvt.pk.bf8.f32" 4 PURE;
    CvtSrFp8 "cvt.sr.fp8.f32" 4 PURE;
    CvtSrBf8 "cvt.sr.bf8.f32" 4 PURE;
    QsadPk "qsad.pk.u16.u8" 3 PURE;
    MqsadPk "mqsad.pk.u16.u8" 3 PURE;
    FDot2 "fdot2" 4 PURE;
    FDot2Half "fdot2.f16.f16" 3 PURE;
    FDot2Brain "fdot2.bf16.bf16" 3 PURE;
    FDot2OfBrains "fdot2.f32.bf16" 4 PURE;
    SDot2 "sdot2" 4 PURE;
    UDot2 "udot2" 4 PURE;
    SDot4 "sdot4" 4 PURE;
    UDot4 "udot4" 4 PURE;
    SDot8 "sdot8" 4 PURE;
    UDot8 "udot8" 4 PURE;
    SUDot4 "sudot4" 6 PURE;
    SUDot8 "sudot8" 6 PURE;

    /// A dword of a tuple, by an index that is in range. Only the legaliser makes it.
    ReadIndexed "read.indexed" 2 PURE;
    /// The tuple with that dword replaced by the last argument, likewise.
    WriteIndexed "write.indexed" 3 PURE;
    /// The low halves of two dwords as one. Only the legaliser makes it and those below, which
    /// work on each half of a dword.
    PackHalves "pack.halves" 2 PURE;
    CvtPkBf16 "cvt.pk.bf16.f32" 2 NAMESAKE;
    PkFAdd "pk.add.f16" 2 PURE;
    PkFMul "pk.mul.f16" 2 PURE;
    PkFma "pk.fma.f16" 3 PURE;
    PkFMin "pk.min.f16" 2 PURE;
    PkFMax "pk.max.f16" 2 PURE;
    PkAdd "pk.add.b16" 2 PURE;
    PkSub "pk.sub.b16" 2 PURE;
    PkMul "pk.mul.b16" 2 PURE;
    PkShl "pk.shl.b16" 2 PURE;
    PkLShr "pk.lshr.b16" 2 PURE;
    PkAShr "pk.ashr.b16" 2 PURE;
    PkSMin "pk.smin.b16" 2 PURE;
    PkSMax "pk.smax.b16" 2 PURE;
    PkUMin "pk.umin.b16" 2 PURE;
    PkUMax "pk.umax.b16" 2 PURE;
    PkUAddSat "pk.uadd.sat.b16" 2 PURE;
    PkSAddSat "pk.sadd.sat.b16" 2 PURE;
    PkUSubSat "pk.usub.sat.b16" 2 PURE;
    PkSSubSat "pk.ssub.sat.b16" 2 PURE;
}

impl Intrinsic {
    /// Reads a value that the launch or the caller put in a register.
    pub fn is_input(self) -> bool {
        self.traits() & INPUT != 0
    }

    /// A wave matrix multiply-add of RDNA. Its tiles are whole tuples.
    pub fn is_wmma(self) -> bool {
        self.traits() & WMMA == WMMA
    }

    /// A matrix multiply-add of CDNA, on whole tuples too.
    pub fn is_mfma(self) -> bool {
        self.traits() & MFMA == MFMA
    }

    /// The instruction of its name does it, with the value that it keeps a part of last.
    pub fn is_namesake(self) -> bool {
        self.traits() & NAMESAKE != 0
    }

    /// A load that hands the elements to other lanes.
    pub fn transposes(self) -> bool {
        self.traits() & TRANSPOSES == TRANSPOSES
    }

    pub fn indexes_tuple(self) -> bool {
        matches!(self, Self::ReadIndexed | Self::WriteIndexed)
    }

    /// Whether a legal one has each vector as a tuple of dwords.
    pub fn takes_tuples(self) -> bool {
        let is_matrix = self.is_wmma() || self.is_mfma() || self.transposes();
        is_matrix || self.is_namesake() || self.indexes_tuple()
    }

    /// `None` if it gives any aggregate.
    pub(crate) fn results(self) -> Option<usize> {
        use Intrinsic::*;
        Some(match self {
            Dead => return None,
            DivScale | Permlane16Swap | Permlane32Swap => 2,
            _ if self.transposes() => 1,
            MemTime | MemRealTime | SendMsgRtn | CycleCounter | SteadyCounter | GetReg
            | DsAppend | DsConsume | Pin | StackSave | EnterWholeWave | LeaveWholeWave => 1,
            _ => usize::from(!self.has_effect()),
        })
    }

    pub(crate) fn is_convergent(self) -> bool {
        self.traits() & CONVERGENT != 0
    }

    pub(crate) fn has_effect(self) -> bool {
        self.traits() & EFFECT != 0
    }

    pub(crate) fn orders_memory(self) -> bool {
        self.traits() & BARRIER == BARRIER
    }
}

//! The numbers by which a wave asks things of the hardware and the runtime.

/// The trap that the HSA runtime takes for `llvm.trap`.
pub const TRAP_ID: u32 = 2;

/// The `s_sendmsg` that interrupts the host, with M0 as its payload.
pub const INTERRUPT: u32 = 1;
/// The bits of that payload that name the queue, by its doorbell.
pub const DOORBELL_MASK: u32 = 0x3ff;
/// The bit of that payload that asks the runtime to abort the queue.
pub const WAVE_ABORT: u32 = 1 << 10;
/// The `s_sethalt` that stops a wave for good.
pub const FATAL_HALT: u32 = 5;

/// The `s_sendmsg` that frees a wave's VGPRs and scratch before it ends.
pub const DEALLOC_VGPRS: u16 = 3;

/// The `s_sendmsg_rtn` that gives the doorbell of the wave's queue.
pub const GET_DOORBELL: u32 = 0x80;
/// The `s_sendmsg_rtn` that gives the steady clock.
pub const GET_REALTIME: u32 = 0x83;

/// The `s_getreg_b32` field of RDNA's cycle counter: all 20 bits of hardware register 29.
pub const SHADER_CYCLES: u32 = 29 | (20 - 1) << 11;
/// The two halves of the counter, where it has 64 bits.
pub const CYCLE_HALVES: [u32; 2] = [29 | (32 - 1) << 11, 30 | (32 - 1) << 11];

/// The `s_setreg_b32` fields of the halves of the flat scratch base, where that is not in SGPRs.
pub const FLAT_SCRATCH_HALVES: [u32; 2] = [20 | (32 - 1) << 11, 21 | (32 - 1) << 11];

/// The number of the workgroup's own barrier, where signalling one and waiting at it are apart.
pub const WORKGROUP_BARRIER: i64 = -1;

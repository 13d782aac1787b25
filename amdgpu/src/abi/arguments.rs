//! Kinds of kernel argument, and where the runtime puts the hidden ones.

use super::CodeObjectVersion;

/// Declares an enum whose variants have a spelling in the metadata.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$mark:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$mark])* $variant,)* }

        impl $name {
            /// The spelling in the metadata.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn parse(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

spelled! {
    /// What the runtime must put in an argument's bytes.
    #[derive(Default)]
    ArgKind {
        #[default]
        ByValue = "by_value",
        GlobalBuffer = "global_buffer",
        DynamicSharedPointer = "dynamic_shared_pointer",
        Sampler = "sampler",
        Image = "image",
        Pipe = "pipe",
        Queue = "queue",
        HiddenNone = "hidden_none",
        HiddenBlockCountX = "hidden_block_count_x",
        HiddenBlockCountY = "hidden_block_count_y",
        HiddenBlockCountZ = "hidden_block_count_z",
        HiddenGroupSizeX = "hidden_group_size_x",
        HiddenGroupSizeY = "hidden_group_size_y",
        HiddenGroupSizeZ = "hidden_group_size_z",
        HiddenRemainderX = "hidden_remainder_x",
        HiddenRemainderY = "hidden_remainder_y",
        HiddenRemainderZ = "hidden_remainder_z",
        HiddenGlobalOffsetX = "hidden_global_offset_x",
        HiddenGlobalOffsetY = "hidden_global_offset_y",
        HiddenGlobalOffsetZ = "hidden_global_offset_z",
        HiddenGridDims = "hidden_grid_dims",
        HiddenPrintfBuffer = "hidden_printf_buffer",
        HiddenHostcallBuffer = "hidden_hostcall_buffer",
        HiddenMultigridSyncArg = "hidden_multigrid_sync_arg",
        HiddenHeapV1 = "hidden_heap_v1",
        HiddenDefaultQueue = "hidden_default_queue",
        HiddenCompletionAction = "hidden_completion_action",
        HiddenDynamicLdsSize = "hidden_dynamic_lds_size",
        HiddenPrivateBase = "hidden_private_base",
        HiddenSharedBase = "hidden_shared_base",
        HiddenQueuePtr = "hidden_queue_ptr",
    }
}

spelled! {
    /// The address space that a pointer argument points into.
    ArgAddressSpace {
        Generic = "generic",
        Global = "global",
        Region = "region",
        Local = "local",
        Constant = "constant",
        Private = "private",
    }
}

spelled! {
    /// How a kernel may use the memory behind an argument.
    ArgAccess {
        ReadOnly = "read_only",
        WriteOnly = "write_only",
        ReadWrite = "read_write",
    }
}

impl ArgKind {
    /// Whether the runtime, not the user, supplies the argument.
    pub fn is_hidden(self) -> bool {
        self.name().starts_with("hidden_")
    }
}

/// The place of a hidden argument, in bytes from the implicit-argument pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenArg {
    pub kind: ArgKind,
    pub offset: u32,
    pub size: u32,
}

/// The hidden arguments start at the first multiple of this after the explicit ones.
pub const HIDDEN_ARGS_ALIGN: u32 = 8;

const fn at(offset: u32, size: u32, kind: ArgKind) -> HiddenArg {
    HiddenArg { kind, offset, size }
}

/// The printf and hostcall buffers share a slot: a kernel has one or the other.
const HIDDEN_V4: [HiddenArg; 8] = [
    at(0, 8, ArgKind::HiddenGlobalOffsetX),
    at(8, 8, ArgKind::HiddenGlobalOffsetY),
    at(16, 8, ArgKind::HiddenGlobalOffsetZ),
    at(24, 8, ArgKind::HiddenPrintfBuffer),
    at(24, 8, ArgKind::HiddenHostcallBuffer),
    at(32, 8, ArgKind::HiddenDefaultQueue),
    at(40, 8, ArgKind::HiddenCompletionAction),
    at(48, 8, ArgKind::HiddenMultigridSyncArg),
];

const HIDDEN_V5: [HiddenArg; 23] = [
    at(0, 4, ArgKind::HiddenBlockCountX),
    at(4, 4, ArgKind::HiddenBlockCountY),
    at(8, 4, ArgKind::HiddenBlockCountZ),
    at(12, 2, ArgKind::HiddenGroupSizeX),
    at(14, 2, ArgKind::HiddenGroupSizeY),
    at(16, 2, ArgKind::HiddenGroupSizeZ),
    at(18, 2, ArgKind::HiddenRemainderX),
    at(20, 2, ArgKind::HiddenRemainderY),
    at(22, 2, ArgKind::HiddenRemainderZ),
    at(40, 8, ArgKind::HiddenGlobalOffsetX),
    at(48, 8, ArgKind::HiddenGlobalOffsetY),
    at(56, 8, ArgKind::HiddenGlobalOffsetZ),
    at(64, 2, ArgKind::HiddenGridDims),
    at(72, 8, ArgKind::HiddenPrintfBuffer),
    at(80, 8, ArgKind::HiddenHostcallBuffer),
    at(88, 8, ArgKind::HiddenMultigridSyncArg),
    at(96, 8, ArgKind::HiddenHeapV1),
    at(104, 8, ArgKind::HiddenDefaultQueue),
    at(112, 8, ArgKind::HiddenCompletionAction),
    at(120, 4, ArgKind::HiddenDynamicLdsSize),
    at(192, 4, ArgKind::HiddenPrivateBase),
    at(196, 4, ArgKind::HiddenSharedBase),
    at(200, 8, ArgKind::HiddenQueuePtr),
];

impl CodeObjectVersion {
    /// Every hidden argument of this version, in order of offset.
    pub fn hidden_args(self) -> &'static [HiddenArg] {
        if self == Self::V4 { &HIDDEN_V4 } else { &HIDDEN_V5 }
    }

    pub fn hidden_arg(self, kind: ArgKind) -> Option<HiddenArg> {
        self.hidden_args().iter().copied().find(|arg| arg.kind == kind)
    }

    /// The size of the block of hidden arguments, reserved slots included.
    pub fn hidden_args_bytes(self) -> u32 {
        if self == Self::V4 { 56 } else { 256 }
    }
}

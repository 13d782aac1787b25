//! The HSA ABI: what a kernel tells the runtime, and what the runtime gives the kernel.

mod arguments;
pub mod convention;
mod descriptor;
pub mod messages;
mod metadata;
mod yaml;

pub use arguments::{ArgAccess, ArgAddressSpace, ArgKind, HIDDEN_ARGS_ALIGN, HiddenArg};
pub use descriptor::{Field, InitialSgpr, KernelDescriptor, PRELOAD_ENTRY, RegisterUse};
pub use metadata::{ArgMetadata, KernelMetadata, Metadata};

/// The version of the code object format, which also fixes the hidden arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CodeObjectVersion {
    V4 = 4,
    V5 = 5,
    #[default]
    V6 = 6,
}

impl CodeObjectVersion {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::V4, Self::V5, Self::V6].into_iter().find(|version| version.number() == number)
    }

    pub fn number(self) -> u32 {
        self as u32
    }

    /// ELF's `EI_ABIVERSION` counts from code object version 2.
    pub(crate) fn elf_abi_version(self) -> u8 {
        self as u8 - 2
    }

    pub(crate) fn metadata_version(self) -> [u32; 2] {
        [1, if self == Self::V4 { 1 } else { 2 }]
    }
}

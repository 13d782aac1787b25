//! What a per-lane memory instruction moves, as its mnemonic tells it.

use crate::semantics::atomic;
use crate::semantics::number::{Type, sign_extend};

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Load { signed: bool },
    Store,
    Atomic(atomic::Operation),
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub(super) direction: Direction,
    /// At each address.
    pub(crate) bytes: usize,
    /// For a d16 instruction, the first bit of the half register that it uses.
    pub(super) half: Option<u32>,
    /// For an LDS instruction with two addresses, the bytes that one step of their offsets spans.
    pub(super) pair_stride: Option<usize>,
}

impl Transfer {
    /// Reads a mnemonic without its first word: `load_ubyte_d16`, `read2st64_b32`, `add_rtn_u64`.
    pub(super) fn named(name: &str) -> Option<Self> {
        let (name, half) = match name.split_once("_d16") {
            Some((name, "")) => (name, Some(0)),
            Some((name, "_hi")) => (name, Some(16)),
            _ => (name, None),
        };
        let packed = name.contains("pk_");
        let name = name.replace("_rtn", "").replace("pk_", "");
        let name = name.replace("cond_sub", "condsub").replace("sub_clamp", "csub");
        let (verb, size) = match name.strip_prefix("atomic_") {
            Some(atomic) => atomic.split_once('_').unwrap_or((atomic, "dword")),
            None => name.split_once('_')?,
        };
        let (verb, pair_elements) = match verb.split_once('2') {
            Some((verb, "")) => (verb, Some(1)),
            Some((verb, "st64")) => (verb, Some(64)),
            _ => (verb, None),
        };
        let ty = element(size)?;
        let direction = match verb {
            "load" | "read" => Direction::Load { signed: matches!(ty, Type::Signed(_)) },
            "store" | "write" => Direction::Store,
            _ => Direction::Atomic(atomic::Operation::named(verb, ty)?),
        };
        let bytes = (ty.bits() as usize / 8) << u8::from(packed);
        Some(Self { direction, bytes, half, pair_stride: pair_elements.map(|count| count * bytes) })
    }

    /// The bits of each dword of data that a store writes to memory.
    pub(crate) fn stored_bits(&self) -> u32 {
        u32::MAX >> (32 - 8 * self.bytes.min(4)) << self.half.unwrap_or(0)
    }

    /// What a plain store takes from its data, in its low bytes.
    pub(crate) fn stored(&self, data: u128) -> Option<u128> {
        matches!(self.direction, Direction::Store).then(|| data >> self.half.unwrap_or(0))
    }

    /// The bytes that were read, extended and moved to their place in the destination.
    pub(crate) fn loaded(&self, bytes: u128) -> u128 {
        let value = match self.direction {
            Direction::Load { signed: true } => {
                (sign_extend(bytes as u64, 8 * self.bytes as u32) as u32).into()
            }
            _ => bytes,
        };
        self.half.map_or(value, |first| (value & 0xffff) << first)
    }

    /// The bits of its destination that a load may leave as they were.
    pub(crate) fn kept_bits(&self) -> u32 {
        self.half.map_or(0, |first| !(0xffff << first))
    }
}

fn element(word: &str) -> Option<Type> {
    Some(match word {
        "byte" | "ubyte" => Type::Unsigned(8),
        "sbyte" => Type::Signed(8),
        "short" | "ushort" => Type::Unsigned(16),
        "sshort" => Type::Signed(16),
        "dword" => Type::U32,
        "dwordx2" | "x2" => Type::Unsigned(64),
        "dwordx3" | "b96" => Type::Unsigned(96),
        "dwordx4" | "b128" => Type::Unsigned(128),
        _ => return Type::parse(word),
    })
}

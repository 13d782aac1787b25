//! Where each lane's access of a memory instruction goes.

use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Encoding, Flags, MachineInst};
use wavelift_mir::PhysReg;

use super::memory::read_tuple;
use super::source;
use crate::error::{Checked, FaultKind};
use crate::memory::{PRIVATE_APERTURE, Resource, SHARED_APERTURE};
use crate::semantics::columns::Column;
use crate::semantics::number::{Type, low_bits};
use crate::wave::{LANES, Wave, lanes_of, span};

/// Where one lane's access goes.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Global(u64),
    Lds(u32),
    /// An offset in the lane's memory, from the address of a frame of the wave.
    Scratch {
        base: u64,
        offset: u32,
    },
    /// Global memory of which only so many bytes are in the buffer's range. Past them, loads give
    /// zero and stores do nothing.
    Buffer {
        address: u64,
        in_range: u64,
    },
}

impl Place {
    pub(super) fn low_address(self) -> u32 {
        match self {
            Self::Global(address) | Self::Buffer { address, .. } => address as u32,
            Self::Lds(offset) | Self::Scratch { offset, .. } => offset,
        }
    }
}

/// What all lanes' addresses have in common.
enum Space {
    Lds,
    Flat {
        scratch: u64,
    },
    Global {
        base: u64,
    },
    /// Where the registers are unsigned, a negative one does not wrap around.
    Scratch {
        frame: u64,
        base: i64,
        ty: Type,
    },
    ScratchBuffer {
        base: u64,
        has_offset: bool,
    },
    Buffer {
        resource: Resource,
        base: u64,
        has_index: bool,
        has_offset: bool,
        selects_range: bool,
    },
}

/// The address operands of an instruction, read before it writes anything.
pub(super) struct Addresses {
    space: Space,
    each: Column,
}

impl Addresses {
    pub(super) fn new(wave: &Wave, inst: &MachineInst, stores: bool) -> Self {
        let (scratch, is_buffer) =
            (wave.scalar(PhysReg::FLAT_SCRATCH), inst.op.encoding() == Encoding::Mubuf);
        // In a buffer instruction, the resource and `soffset` follow `vaddr`.
        let first = usize::from(stores && is_buffer);
        let base = || wave.read(source(inst, 1 + usize::from(stores)), 0);
        let space = match inst.op.encoding() {
            Encoding::Ds => Space::Lds,
            Encoding::Flat => Space::Flat { scratch },
            Encoding::Global => Space::Global { base: base() },
            Encoding::Scratch => {
                let is_signed = wave.target.has(Feature::SignedScratchAddresses);
                let ty = if is_signed { Type::I32 } else { Type::U32 };
                Space::Scratch { frame: scratch, base: ty.extend(base()) as i64, ty }
            }
            _ => {
                let resource = Resource(read_tuple(wave, source(inst, first + 1), 0));
                let base =
                    resource.base() + u64::from(wave.read(source(inst, first + 2), 0) as u32);
                let (has_index, has_offset) =
                    (inst.modifiers.memory().idxen, inst.modifiers.memory().offen);
                let selects_range = wave.target.has(Feature::BufferRangeModes);
                match resource.is_scratch(wave.lanes) && !has_index {
                    true => Space::ScratchBuffer { base, has_offset },
                    false => Space::Buffer { resource, base, has_index, has_offset, selects_range },
                }
            }
        };
        let mut each = [0; LANES];
        wave.read_column(source(inst, first), &mut each);
        Self { space, each }
    }

    /// Each lane's first byte, and whether those are in LDS, if all go one way and are in range.
    /// Lanes that are not active get the first active one's. It spoils the addresses for other use.
    pub(super) fn starts(
        &mut self,
        exec: u64,
        offset: i32,
        size: usize,
    ) -> Option<(&mut Column, bool)> {
        let (lanes, mut in_lds) = (span(exec), 0);
        match self.space {
            Space::Global { base } => {
                let base = base.wrapping_add_signed(offset.into());
                self.each[lanes.clone()].iter_mut().for_each(|own| *own = own.wrapping_add(base));
            }
            Space::Lds => {
                in_lds = exec;
                let advance =
                    |own: &mut u64| *own = (*own as u32).wrapping_add_signed(offset).into();
                self.each[lanes.clone()].iter_mut().for_each(advance);
            }
            _ => {
                for lane in lanes_of(exec) {
                    self.each[lane] = match self.place(lane, offset).ok()? {
                        Place::Lds(offset) => {
                            in_lds |= 1 << lane;
                            offset.into()
                        }
                        Place::Global(address) => address,
                        Place::Buffer { address, in_range } if in_range >= size as u64 => address,
                        _ => return None,
                    };
                }
            }
        }
        let idle = !exec & low_bits(lanes.end as u32) & !low_bits(lanes.start as u32);
        lanes_of(idle).for_each(|lane| self.each[lane] = self.each[lanes.start]);
        (in_lds == 0 || in_lds == exec).then_some((&mut self.each, in_lds != 0))
    }

    /// `offset` is the instruction's immediate, in bytes.
    #[inline(always)]
    pub(super) fn place(&self, lane: usize, offset: i32) -> Checked<Place> {
        let own = self.each[lane];
        let in_aperture = (own as u32).wrapping_add_signed(offset);
        Ok(match self.space {
            Space::Lds => Place::Lds(in_aperture),
            Space::Flat { .. } if own >> 32 == SHARED_APERTURE.into() => Place::Lds(in_aperture),
            Space::Flat { scratch } if own >> 32 == PRIVATE_APERTURE.into() => {
                Place::Scratch { base: scratch, offset: in_aperture }
            }
            Space::Flat { .. } => Place::Global(own.wrapping_add_signed(offset.into())),
            Space::Global { base } => {
                Place::Global(base.wrapping_add(own).wrapping_add_signed(offset.into()))
            }
            Space::Scratch { frame, base, ty } => {
                let sum = ty.extend(own) as i64 + base;
                let offset = u32::try_from(sum + i64::from(offset)).map_err(|_| {
                    FaultKind::Memory
                        .because(format!("{sum:#x} + {offset} is not a scratch address"))
                })?;
                Place::Scratch { base: frame, offset }
            }
            Space::ScratchBuffer { base, has_offset } => Place::Scratch {
                base,
                offset: if has_offset { in_aperture } else { offset as u32 },
            },
            Space::Buffer { resource, .. } if !resource.is_linear() => {
                return Err(FaultKind::Memory.because(format!(
                    "the buffer resource {:#034x} is neither scratch nor a linear buffer",
                    resource.0
                )));
            }
            Space::Buffer { resource, base, has_index, has_offset, selects_range } => {
                let index = if has_index { own as u32 } else { 0 };
                let own = if has_offset { own >> (32 * u32::from(has_index)) } else { 0 };
                let offset = (own as u32).wrapping_add_signed(offset);
                let in_range = match has_index && resource.stride() != 0 {
                    _ if selects_range => resource.in_selected_range(index, offset),
                    true if index < resource.records() => u64::MAX,
                    true => 0,
                    false => resource.records().saturating_sub(offset).into(),
                };
                let address = base + u64::from(index) * resource.stride() + u64::from(offset);
                Place::Buffer { address, in_range }
            }
        })
    }
}

impl Wave {
    /// Each lane whose access goes to scratch, with the offset in that lane's memory.
    pub(crate) fn scratch_accesses(&self, inst: &MachineInst) -> Vec<(usize, usize)> {
        let reaches =
            matches!(inst.op.encoding(), Encoding::Mubuf | Encoding::Flat | Encoding::Scratch);
        if !reaches || self.scratch.is_empty() {
            return Vec::new();
        }
        let addresses = Addresses::new(self, inst, inst.op.has(Flags::MAY_STORE));
        let immediate = inst.modifiers.memory().offset;
        let access = |lane| match addresses.place(lane, immediate) {
            Ok(Place::Scratch { base, offset }) => {
                Some((lane, self.scratch.offset(base, offset).ok()?.try_into().ok()?))
            }
            _ => None,
        };
        lanes_of(self.exec()).filter_map(access).collect()
    }
}

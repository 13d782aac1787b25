//! The address space of a launch: global regions, a workgroup's LDS and a wave's scratch.

use std::ops::Range;

use wavelift_amdgpu::object::CodeObject;

use crate::error::{Checked, FaultKind};

/// The high halves of the flat addresses that stand for LDS and for scratch.
pub(crate) const SHARED_APERTURE: u32 = 0x0001_0000;
pub(crate) const PRIVATE_APERTURE: u32 = 0x0002_0000;

/// Where the scratch of all waves starts. Adding a wave's offset carries into the high half.
pub(crate) const SCRATCH_BASE: u64 = 0x0000_0010_ffff_fc00;

/// Each region has a slot of 2^36 addresses to itself, so no overrun reaches another.
const SLOT_BITS: u32 = 36;
const FIRST_SLOT: u64 = 0x100;

/// The alignment of a buffer, as the runtime's allocator gives it.
const BUFFER_ALIGN: u64 = 256;
pub(crate) const IMAGE_BASE: u64 = region_base(0, 0);

/// A buffer starts a little short of a multiple of 4 GiB, so that address arithmetic which drops a
/// carry faults.
const fn region_base(index: u64, short_by: u64) -> u64 {
    ((FIRST_SLOT + index) << SLOT_BITS) + (1 << (SLOT_BITS - 1)) - short_by
}

/// A value that nothing should depend on, different for each `seed`.
pub(crate) fn junk(seed: u64) -> u32 {
    let mixed = seed.wrapping_add(0x1234_5677).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

pub(crate) fn junk_bytes(seed: u64, count: usize) -> Vec<u8> {
    let words = (0..count.div_ceil(4)).map(|index| junk(seed << 24 ^ index as u64).to_le_bytes());
    let mut bytes = words.collect::<Vec<_>>().into_flattened();
    bytes.truncate(count);
    bytes
}

/// Bytes with a name for messages.
pub(crate) struct Storage {
    name: String,
    pub(crate) bytes: Vec<u8>,
}

impl Storage {
    pub(crate) fn new(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), bytes }
    }

    /// A load that starts inside may run past the end if it stays within one naturally aligned
    /// block. Compilers widen such loads, since they cannot cross into another page.
    pub(crate) fn read(&self, offset: i64, into: &mut [u8]) -> Checked {
        let inside = usize::try_from(offset).ok().and_then(|start| self.bytes.get(start..));
        match inside {
            Some(rest) if rest.len() >= into.len() => into.copy_from_slice(&rest[..into.len()]),
            Some(rest @ [_, ..]) if offset & (into.len().next_power_of_two() as i64 - 1) == 0 => {
                into.fill(junk(offset as u64) as u8 | 0x81);
                into[..rest.len()].copy_from_slice(rest);
            }
            _ => return self.outside("load", offset, into.len()),
        }
        Ok(())
    }

    pub(crate) fn write(&mut self, offset: i64, from: &[u8]) -> Checked {
        let start = usize::try_from(offset).ok();
        match start.and_then(|start| self.bytes.get_mut(start..start + from.len())) {
            Some(place) => place.copy_from_slice(from),
            None => return self.outside("store", offset, from.len()),
        }
        Ok(())
    }

    #[cold]
    fn outside(&self, access: &str, offset: i64, size: usize) -> Checked {
        let (name, length) = (&self.name, self.bytes.len());
        Err(FaultKind::Memory.because(format!(
            "a {size}-byte {access} at offset {offset} is outside {name} ({length} bytes)"
        )))
    }
}

struct Region {
    base: u64,
    storage: Storage,
    /// The addresses that may be stored to.
    writable: Vec<Range<u64>>,
    /// Which bytes the launch has stored to; empty until it stores one.
    stored: Vec<bool>,
}

/// Bytes that a wave may copy without further checks.
pub(crate) struct Window<'a> {
    pub(crate) base: u64,
    pub(crate) bytes: &'a mut [u8],
    /// The marks to set for those that are stored to.
    pub(crate) stored: Option<&'a mut [bool]>,
}

/// Global memory.
pub(crate) struct Memory {
    regions: Vec<Region>,
}

impl Memory {
    /// Memory that holds only a code object, which was loaded at [`IMAGE_BASE`].
    pub(crate) fn new(object: &CodeObject) -> Self {
        let writable = object.segments.iter().filter(|segment| segment.writable);
        let image = Region {
            base: object.base,
            storage: Storage::new("the code object", object.image.clone()),
            writable: writable.map(|segment| segment.addresses.clone()).collect(),
            stored: Vec::new(),
        };
        Self { regions: vec![image] }
    }

    /// Adds a buffer, and returns its address.
    pub(crate) fn map(&mut self, storage: Storage) -> u64 {
        self.add(storage, Some(0..u64::MAX))
    }

    pub(crate) fn map_constant(&mut self, storage: Storage) -> u64 {
        self.add(storage, None)
    }

    fn add(&mut self, storage: Storage, writable: Option<Range<u64>>) -> u64 {
        let base = region_base(self.regions.len() as u64, BUFFER_ALIGN);
        let writable = writable.into_iter().collect();
        self.regions.push(Region { base, storage, writable, stored: Vec::new() });
        base
    }

    /// The index of the region around `address`, and the offset from its start.
    fn locate(&self, address: u64) -> Checked<(usize, i64)> {
        let index = (address >> SLOT_BITS).wrapping_sub(FIRST_SLOT) as usize;
        match self.regions.get(index) {
            Some(region) => Ok((index, address.wrapping_sub(region.base) as i64)),
            None => Err(FaultKind::Memory.because(format!("address {address:#x} is in no buffer"))),
        }
    }

    /// The caches start each dispatch empty.
    pub(crate) fn end_dispatch(&mut self) {
        self.regions.iter_mut().for_each(|region| region.stored.clear());
    }

    /// Takes the bytes out of the region at `address`.
    pub(crate) fn take(&mut self, address: u64) -> Vec<u8> {
        let region = self.regions.iter_mut().find(|region| region.base == address);
        region.map_or_else(Vec::new, |region| std::mem::take(&mut region.storage.bytes))
    }

    pub(crate) fn read(&self, address: u64, into: &mut [u8]) -> Checked {
        let (index, offset) = self.locate(address)?;
        self.regions[index].storage.read(offset, into)
    }

    /// The region around an address. If it is to be stored to, all of it must allow that.
    pub(crate) fn window(&mut self, address: u64, stores: bool) -> Option<Window<'_>> {
        let index = self.locate(address).ok()?.0;
        let Region { base, storage: Storage { bytes, .. }, writable, stored } =
            &mut self.regions[index];
        if stores {
            writable.iter().find(|it| it.start <= *base && *base + bytes.len() as u64 <= it.end)?;
            if stored.is_empty() {
                *stored = vec![false; bytes.len()];
            }
        }
        Some(Window { base: *base, bytes, stored: stores.then_some(stored) })
    }

    /// Reads through the scalar cache, which does not see vector stores.
    pub(crate) fn read_scalar(&self, address: u64, into: &mut [u8]) -> Checked {
        let (index, offset) = self.locate(address)?;
        let region = &self.regions[index];
        region.storage.read(offset, into)?;
        let mut bytes = offset as usize..offset as usize + into.len();
        match bytes.find(|&byte| region.stored.get(byte) == Some(&true)) {
            None => Ok(()),
            Some(byte) => Err(FaultKind::StaleScalarRead.because(format!(
                "a scalar load reads byte {byte} of {}, which was stored during the launch",
                region.storage.name
            ))),
        }
    }

    pub(crate) fn write(&mut self, address: u64, from: &[u8]) -> Checked {
        let (index, offset) = self.locate(address)?;
        let region = &mut self.regions[index];
        region.storage.write(offset, from)?;
        let (start, name) = (offset as usize, &region.storage.name);
        if !region.writable.iter().any(|range| range.contains(&address)) {
            let cause = format!("a store at offset {start} writes constant memory of {name}");
            return Err(FaultKind::Memory.because(cause));
        }
        if region.stored.is_empty() {
            region.stored = vec![false; region.storage.bytes.len()];
        }
        region.stored[start..start + from.len()].fill(true);
        Ok(())
    }
}

/// The scratch of one wave. The lanes' dwords are interleaved in the address space, so that a step
/// of `4 * lanes` in the wave's base address is a step of 4 in each lane's memory.
pub(crate) struct Scratch {
    base: u64,
    bytes_per_lane: usize,
    /// Each lane's memory, made when the lane first touches it.
    lanes: Vec<Option<Storage>>,
}

impl Scratch {
    pub(crate) fn new(wave_offset: u32, bytes_per_lane: u32, lanes: usize) -> Self {
        Self {
            base: SCRATCH_BASE + u64::from(wave_offset),
            bytes_per_lane: bytes_per_lane as usize,
            lanes: std::iter::repeat_with(|| None).take(lanes).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bytes_per_lane == 0
    }

    /// What some bytes of a lane's memory hold until they are stored to. None of them is zero.
    pub(crate) fn first_bytes(&self, lane: usize, bytes: Range<usize>) -> impl Iterator<Item = u8> {
        Self::junk(self.base, lane, bytes)
    }

    fn junk(base: u64, lane: usize, bytes: Range<usize>) -> impl Iterator<Item = u8> {
        bytes.map(move |at| (junk((base + lane as u64) << 24 ^ at as u64) as u8).max(1))
    }

    /// The place in a lane's memory that is `offset` past the wave-level address `base`.
    pub(crate) fn offset(&self, base: u64, offset: u32) -> Checked<i64> {
        let (distance, lanes) = (base.wrapping_sub(self.base) as i64, self.lanes.len() as i64);
        if distance & (4 * lanes - 1) != 0 || distance.unsigned_abs() >= 1 << 32 {
            let cause = format!("the scratch base {base:#x} is not a frame of this wave's scratch");
            return Err(FaultKind::Memory.because(cause));
        }
        Ok((distance >> lanes.trailing_zeros()) + i64::from(offset))
    }

    /// A lane's memory, and the [`Self::offset`] in it.
    pub(crate) fn locate(
        &mut self,
        base: u64,
        lane: usize,
        offset: u32,
    ) -> Checked<(&mut Storage, i64)> {
        let offset = self.offset(base, offset)?;
        let storage = self.lanes[lane].get_or_insert_with(|| {
            let bytes = Self::junk(self.base, lane, 0..self.bytes_per_lane);
            Storage::new("the work-item's scratch", bytes.collect())
        });
        Ok((storage, offset))
    }
}

/// A buffer resource descriptor.
#[derive(Clone, Copy)]
pub(crate) struct Resource(pub(crate) u128);

impl Resource {
    const SWIZZLED: u128 = 1 << 63;
    const INDEX_STRIDE_SHIFT: u32 = 96 + 21;
    const ADDS_LANE_ID: u128 = 1 << (96 + 23);
    const LAYOUT: u128 = Self::SWIZZLED | 3 << Self::INDEX_STRIDE_SHIFT | Self::ADDS_LANE_ID;

    /// The descriptor that the runtime gives a wave for scratch, before the wave's offset is added.
    pub(crate) fn scratch(lanes: usize) -> Self {
        let index_stride = u128::from((lanes / 8).ilog2()) << Self::INDEX_STRIDE_SHIFT;
        let extent = u128::from(SCRATCH_BASE) | u128::from(u32::MAX) << 64;
        Self(extent | Self::SWIZZLED | index_stride | Self::ADDS_LANE_ID)
    }

    /// Whether it interleaves the dwords of so many lanes, as [`Scratch`] does.
    pub(crate) fn is_scratch(self, lanes: usize) -> bool {
        let runtime = Self::scratch(lanes);
        self.0 & Self::LAYOUT == runtime.0 & Self::LAYOUT
            && (self.stride(), self.records()) == (runtime.stride(), runtime.records())
    }

    pub(crate) fn is_linear(self) -> bool {
        self.0 & (Self::SWIZZLED | Self::ADDS_LANE_ID) == 0
    }

    /// The bytes from `offset` in record `index` that are in range, by the rule that the
    /// descriptor's `OOB_SELECT` field chooses.
    pub(crate) fn in_selected_range(self, index: u32, offset: u32) -> u64 {
        const SELECT_SHIFT: u32 = 96 + 28;
        match self.0 >> SELECT_SHIFT & 3 {
            0 if index < self.records() => self.stride().saturating_sub(offset.into()),
            1 if index < self.records() => u64::MAX,
            2 if self.records() != 0 => u64::MAX,
            3 => self.records().saturating_sub(offset).into(),
            _ => 0,
        }
    }

    pub(crate) fn base(self) -> u64 {
        self.0 as u64 & 0xffff_ffff_ffff
    }

    pub(crate) fn stride(self) -> u64 {
        self.0 as u64 >> 48 & 0x3fff
    }

    pub(crate) fn records(self) -> u32 {
        (self.0 >> 64) as u32
    }
}

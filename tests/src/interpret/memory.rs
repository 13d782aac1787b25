//! The workgroup's memory, by flat address. The upper dword of an address names a region.

use super::Result;
use super::cell::{Cell, GARBAGE};
use crate::rows::{self, LANES};
use cranelift_entity::EntityRef;
use wavelift_emulator::Scalar;
use wavelift_mir::{AddressSpace, FuncId, Module, Symbol};

const OUT: u64 = 1;
const IN: u64 = 2;
pub(super) const KERNARG: u64 = 3;
pub(super) const LDS: u64 = 4;
/// Each lane has its own.
pub(super) const SCRATCH: u64 = 5;
/// Each symbol has a region from here on, in order. A function's is empty.
const SYMBOLS: u64 = 6;

/// The values of `out`, `in` and `n`.
pub(super) const ARGUMENTS: [u64; 3] = [OUT << 32, IN << 32, rows::N as u64];
/// The null pointer of LDS and scratch.
const SEGMENT_NULL: u64 = u32::MAX as u64;
const SEGMENT_BYTES: usize = 64 << 10;

pub(super) struct Memory {
    regions: Vec<Vec<u8>>,
    /// It grows as it is used.
    scratch: Vec<Vec<u8>>,
    /// Each symbol's address in its own space.
    addresses: Vec<u64>,
}

impl Memory {
    pub fn new(module: &Module, input: &[u32]) -> Self {
        let mut regions = vec![Vec::new(); SYMBOLS as usize];
        regions[OUT as usize] = vec![0; 4 * rows::WORDS];
        regions[IN as usize] = input.iter().flat_map(|word| word.to_le_bytes()).collect();
        // The segment is padded to its alignment.
        regions[KERNARG as usize] =
            ARGUMENTS.iter().chain(&[0]).flat_map(|it| it.to_le_bytes()).collect();
        regions[LDS as usize] = vec![GARBAGE as u8; SEGMENT_BYTES];
        let (mut addresses, mut lds_end) = (Vec::new(), 0u64);
        for symbol in module.symbols.values() {
            let mut address = (regions.len() as u64) << 32;
            let mut bytes = Vec::new();
            if let Some(variable) = symbol.variable() {
                if variable.space == AddressSpace::LOCAL {
                    address = lds_end.next_multiple_of(variable.align.into());
                    lds_end = address + variable.size;
                }
                bytes.extend(variable.initializer.iter().flat_map(|it| &it.bytes));
                bytes.resize(variable.size as usize, 0);
                for &(at, to, addend) in variable.initializer.iter().flat_map(|it| &it.addresses) {
                    let pointer = ((SYMBOLS + to.index() as u64) << 32).wrapping_add_signed(addend);
                    bytes[at as usize..][..8].copy_from_slice(&pointer.to_le_bytes());
                }
            }
            addresses.push(address);
            regions.push(bytes);
        }
        Self { regions, scratch: vec![Vec::new(); LANES], addresses }
    }

    pub fn out(&self) -> Vec<u32> {
        u32::read_all(&self.regions[OUT as usize])
    }

    pub fn address_of(&self, symbol: Symbol) -> u64 {
        self.addresses[symbol.index()]
    }

    pub fn function_at(&self, module: &Module, address: u64) -> Option<FuncId> {
        module.functions.keys().find(|&id| self.address_of(module.functions[id].symbol) == address)
    }

    fn bytes(&mut self, lane: usize, address: u64, count: u32) -> Result<&mut [u8]> {
        let range = address as u32 as usize..address as u32 as usize + count as usize;
        let region = match address >> 32 {
            SCRATCH if range.end <= SEGMENT_BYTES => {
                let own = &mut self.scratch[lane];
                own.resize(own.len().max(range.end), GARBAGE as u8);
                Some(own)
            }
            region => self.regions.get_mut(region as usize),
        };
        let outside = || format!("lane {lane} has no {count} bytes at {address:#x}");
        region.and_then(|region| region.get_mut(range)).ok_or_else(outside)
    }

    /// A cell for each byte.
    pub fn load(&mut self, lane: usize, address: u64, count: u32) -> Result<Vec<Cell>> {
        Ok(self.bytes(lane, address, count)?.iter().map(|&byte| Cell::of(byte.into())).collect())
    }

    pub fn store(&mut self, lane: usize, address: u64, cells: &[Cell]) -> Result {
        let bytes = self.bytes(lane, address, cells.len() as u32)?;
        bytes.iter_mut().zip(cells).for_each(|(byte, cell)| *byte = cell.bits as u8);
        Ok(())
    }
}

fn region_of(space: AddressSpace) -> Option<u64> {
    match space {
        AddressSpace::LOCAL => Some(LDS),
        AddressSpace::PRIVATE => Some(SCRATCH),
        _ => None,
    }
}

/// The flat address of a pointer.
pub(super) fn flat(space: AddressSpace, pointer: u128) -> u64 {
    match region_of(space) {
        Some(_) if pointer as u64 == SEGMENT_NULL => 0,
        region => region.unwrap_or(0) << 32 | pointer as u64,
    }
}

/// The pointer in `space` to a flat address.
pub(super) fn pointer(space: AddressSpace, address: u64) -> u128 {
    if region_of(space).is_some() && address == 0 { SEGMENT_NULL } else { address }.into()
}

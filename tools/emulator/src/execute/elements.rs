//! Operands that hold many elements in each lane, packed from the lowest bit of the first register.

use wavelift_amdgpu::isa::Operand;
use wavelift_mir::PhysReg;

use crate::semantics::number::low_bits;
use crate::wave::Wave;

/// A lane, and the number of an element among those that the operand has in each lane.
pub(super) type Place = (usize, usize);

/// A constant stands for every element.
pub(super) fn element(wave: &Wave, operand: Operand, (lane, item): Place, bits: u32) -> u64 {
    let first = item as u32 * bits;
    let value = match operand {
        Operand::Reg(reg) => {
            let dwords = (first % 32 + bits).div_ceil(32);
            wave.get(reg.part((first / 32) as u8, dwords as u8), lane) >> (first % 32)
        }
        constant => wave.read(constant, lane),
    };
    value & low_bits(bits)
}

/// Leaves the other bits of the registers as they are.
pub(super) fn set_element(
    wave: &mut Wave,
    reg: PhysReg,
    (lane, item): Place,
    bits: u32,
    value: u64,
) {
    let first = item as u32 * bits;
    let (part, shift) =
        (reg.part((first / 32) as u8, (first % 32 + bits).div_ceil(32) as u8), first % 32);
    let kept = wave.get(part, lane) & !(low_bits(bits) << shift);
    wave.set(part, lane, kept | (value & low_bits(bits)) << shift);
}

/// Where RDNA 4 has element `at` of a row or column of `length` elements. Lane `line` has the first
/// half, and the lane 16 further the second. In wave64 each of the two passes the upper half of its
/// share to the lane 32 further, unless the share is only a dword.
pub(super) fn spread(lanes: usize, line: usize, at: usize, length: usize, bits: u32) -> Place {
    let (share, kept) = (length / 2, spread_share(lanes, length, bits));
    (line + 16 * (at / share) + 32 * (at % share / kept), at % kept)
}

/// How many elements of such a line a lane has.
pub(super) fn spread_share(lanes: usize, length: usize, bits: u32) -> usize {
    (length * 16 / lanes).max(32 / bits as usize)
}

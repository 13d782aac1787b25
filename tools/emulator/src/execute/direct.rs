//! The usual load or store: every lane's bytes lie well inside LDS, or inside one buffer. They are
//! checked once for the wave, and copied straight between memory and registers.

use wavelift_amdgpu::isa::MachineInst;
use wavelift_mir::PhysReg;

use super::address::Addresses;
use super::transfer::{Direction, Transfer};
use super::{Machine, def, source};
use crate::memory::Window;
use crate::semantics::columns::Column;
use crate::semantics::dwords::Row;
use crate::wave::{for_lanes, lanes_of, span};

/// Does the access and returns whether it is to LDS, or does nothing if it is of another kind.
pub(super) fn access(
    m: &mut Machine<'_>,
    inst: &MachineInst,
    transfer: &Transfer,
    data: usize,
) -> Option<bool> {
    let stores = match transfer.direction {
        Direction::Load { signed: false } => false,
        Direction::Store => true,
        _ => return None,
    };
    let (exec, size, fields) = (m.wave.exec(), transfer.bytes, inst.modifiers.memory());
    if transfer.half.is_some() || exec == 0 || m.wave.counters.has_filled_lds() {
        return None;
    }
    let steps =
        transfer.pair_stride.map(|stride| fields.two_offsets().map(|it| usize::from(it) * stride));
    let (mut addresses, lanes) = (Addresses::new(m.wave, inst, stores), span(exec));
    let (starts, is_lds) =
        addresses.starts(exec, if steps.is_some() { 0 } else { fields.offset }, size)?;
    let parts = steps.as_ref().map_or(&[0][..], |steps| steps);
    let register = |part: usize| {
        let dwords = size.div_ceil(4) as u8;
        let whole = if stores { source(inst, data + part) } else { def(inst, 0) }.reg()?;
        let first = if stores { 0 } else { part as u8 * dwords };
        (!whole.is_scalar() && first + dwords <= whole.dwords()).then(|| whole.part(first, dwords))
    };
    let registers: [PhysReg; 2] = [register(0)?, register(parts.len() - 1)?];
    let Window { base, bytes, mut stored } = match is_lds {
        true => Window { base: 0, bytes: &mut m.lds.bytes, stored: None },
        false => m.memory.window(starts[lanes.start], stores)?,
    };
    let last = bytes.len().checked_sub(steps.map_or(0, |[a, b]| a.max(b)) + size)? as u64;
    let mut signs = 0;
    for start in &mut starts[lanes.clone()] {
        *start = start.wrapping_sub(base);
        signs |= *start | last.wrapping_sub(*start);
    }
    if signs >> 63 != 0 {
        return None;
    }
    let each = size.min(4);
    if !stores {
        for (&step, reg) in parts.iter().zip(registers) {
            for (row, offset) in m.wave.rows_mut(reg).iter_mut().zip((step..).step_by(4)) {
                let bytes = &bytes[offset..];
                match each {
                    4 => load::<4>(bytes, starts, exec, row),
                    2 => load::<2>(bytes, starts, exec, row),
                    _ => load::<1>(bytes, starts, exec, row),
                }
            }
        }
        return Some(is_lds);
    }
    // Lane after lane, since the last to store to a place wins.
    let rows = registers.map(|reg| m.wave.rows(reg));
    for lane in lanes_of(exec) {
        for (&step, rows) in parts.iter().zip(rows) {
            for (row, at) in rows.iter().zip((starts[lane] as usize + step..).step_by(4)) {
                match each {
                    4 => write::<4>(bytes, stored.as_deref_mut(), at, row[lane]),
                    2 => write::<2>(bytes, stored.as_deref_mut(), at, row[lane]),
                    _ => write::<1>(bytes, stored.as_deref_mut(), at, row[lane]),
                }
            }
        }
    }
    Some(is_lds)
}

fn load<const SIZE: usize>(bytes: &[u8], starts: &Column, exec: u64, row: &mut Row) {
    for_lanes(exec, |lane| {
        let (at, mut word) = (starts[lane] as usize, [0; 4]);
        word[..SIZE].copy_from_slice(&bytes[at..at + SIZE]);
        row[lane] = u32::from_le_bytes(word);
    });
}

#[inline(always)]
fn write<const SIZE: usize>(bytes: &mut [u8], stored: Option<&mut [bool]>, at: usize, value: u32) {
    bytes[at..at + SIZE].copy_from_slice(&value.to_le_bytes()[..SIZE]);
    if let Some(stored) = stored {
        stored[at..at + SIZE].fill(true);
    }
}

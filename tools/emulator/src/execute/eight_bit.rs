//! CDNA 3's conversions of 8-bit floats. They keep denormals, and ignore `clamp` and `omod`.

use wavelift_amdgpu::isa::MachineInst;

use super::{Machine, Special, def, vector};
use crate::error::Checked;
use crate::semantics::number::{Format, Mode, eight_bit_float, low_bits};
use crate::wave::lanes_of;

const NAN: u64 = 0x80;
const LARGEST: u8 = 0x7f;

pub(super) fn special(mnemonic: &str) -> Option<Special> {
    Some(match mnemonic.strip_prefix("v_cvt_")? {
        "f32_fp8" | "pk_f32_fp8" => widen::<4>,
        "f32_bf8" | "pk_f32_bf8" => widen::<5>,
        "pk_fp8_f32" => narrow_pair::<4>,
        "pk_bf8_f32" => narrow_pair::<5>,
        "sr_fp8_f32" => narrow_at_random::<4>,
        "sr_bf8_f32" => narrow_at_random::<5>,
        _ => return None,
    })
}

fn each_lane(
    machine: &mut Machine<'_>,
    inst: &MachineInst,
    of: impl Fn([u64; 3]) -> u64,
) -> Checked {
    let (sources, active) = vector::gather(machine.wave, inst)?;
    for lane in lanes_of(active) {
        machine.wave.write(def(inst, 0), lane, of(sources.each_ref().map(|source| source[lane])));
    }
    Ok(())
}

fn widen<const EXPONENT: u32>(machine: &mut Machine<'_>, inst: &MachineInst) -> Checked {
    let (first, bits) = inst.modifiers.sdwa().src_sel[0].bit_range();
    each_lane(machine, inst, |[source, ..]| {
        let part = source >> first & low_bits(bits);
        let single = |byte: u64| Format::Single.encode(eight_bit_float(byte as u8, EXPONENT));
        single(part) | single(part >> 8) << 32
    })
}

fn narrow_pair<const EXPONENT: u32>(machine: &mut Machine<'_>, inst: &MachineInst) -> Checked {
    let (mode, first) = (machine.wave.mode, 16 * u32::from(inst.modifiers.op_sel() >> 3));
    each_lane(machine, inst, |sources| {
        let byte = |index| narrow(signed(inst, index, sources[index]), None, EXPONENT, mode);
        sources[2] & !(0xffff << first) | (byte(0) | byte(1) << 8) << first
    })
}

fn narrow_at_random<const EXPONENT: u32>(machine: &mut Machine<'_>, inst: &MachineInst) -> Checked {
    let (mode, first) = (machine.wave.mode, 8 * u32::from(inst.modifiers.op_sel() >> 2));
    each_lane(machine, inst, |[value, noise, old]| {
        let byte = narrow(signed(inst, 0, value), Some(noise as u32), EXPONENT, mode);
        old & !(0xff << first) | byte << first
    })
}

fn signed(inst: &MachineInst, index: usize, bits: u64) -> f32 {
    let value = f32::from_bits(bits as u32);
    let value = if inst.modifiers.abs(index) { value.abs() } else { value };
    if inst.modifiers.neg(index) { -value } else { value }
}

/// Rounds to nearest even; or adds the top of `noise` to the bits that are dropped, and truncates.
/// What is beyond the largest number is a NaN, or under `FP16_OVFL` that number.
fn narrow(value: f32, noise: Option<u32>, exponent_bits: u32, mode: Mode) -> u64 {
    let size_of = |code: u8| eight_bit_float(code, exponent_bits);
    let mut size = f64::from(value.abs());
    if value.is_nan() || size > size_of(LARGEST) && !mode.has(Mode::FP16_OVERFLOW) {
        return NAN;
    }
    if let Some(noise) = noise.filter(|_| size < size_of(LARGEST)) {
        size = f32::from_bits(value.abs().to_bits() + (noise >> (16 - exponent_bits))).into();
    }
    let below = (0..LARGEST).take_while(|&code| size_of(code + 1) <= size).count() as u8;
    let rounds_up = noise.is_none() && below < LARGEST && {
        let middle = (size_of(below) + size_of(below + 1)) / 2.0;
        size > middle || size == middle && below % 2 == 1
    };
    let code = below + u8::from(rounds_up);
    u64::from(code) | u64::from(value < 0.0 && code != 0) << 7
}

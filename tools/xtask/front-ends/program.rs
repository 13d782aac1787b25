//! `core` as programs use it: iterators, results, trait objects, formatting, sorting and checked arithmetic.

#![no_std]
#![cfg_attr(target_arch = "amdgpu", feature(abi_gpu_kernel, core_intrinsics, stdarch_amdgpu))]
#![allow(internal_features)]

use core::fmt::{self, Write};
use core::sync::atomic::{AtomicU32, Ordering};

const LANES: usize = 64;
type Words = [u32; 16];

static CASES: [fn(&Words) -> u32; 8] =
    [iterators, results, objects, text, slices, wide, floats, drops];

fn hash(words: impl IntoIterator<Item = u32>) -> u32 {
    words.into_iter().fold(17, |hash, word| hash.rotate_left(5).wrapping_mul(33) ^ word)
}

fn iterators(words: &Words) -> u32 {
    let rising = words.windows(2).filter(|pair| pair[0] < pair[1]).count();
    let pairs = words.iter().zip(words.iter().rev()).map(|(a, b)| a.abs_diff(*b));
    let largest = words.iter().enumerate().max_by_key(|(_, word)| word.count_ones());
    let ends = [rising as u32, largest.map_or(0, |(index, _)| index as u32)];
    hash(pairs.step_by(3).take_while(|word| word % 7 != 0).chain(ends))
}

enum Problem {
    Overflow(u8),
    Narrow { word: u32 },
}

fn results(words: &Words) -> u32 {
    let sum = || -> Result<u16, Problem> {
        let sum = words[0].checked_add(words[1]).ok_or(Problem::Overflow(words[2] as u8))?;
        u16::try_from(sum >> 15).map_err(|_| Problem::Narrow { word: sum })
    };
    match sum() {
        Ok(sum) => u32::from(sum) * 3,
        Err(Problem::Overflow(byte)) => char::from(byte).to_ascii_uppercase().len_utf8() as u32,
        Err(Problem::Narrow { word }) => word.isqrt(),
    }
}

trait Step {
    fn apply(&self, x: u32) -> u32;
}

impl Step for u8 {
    fn apply(&self, x: u32) -> u32 {
        x.saturating_mul(u32::from(*self))
    }
}

impl Step for [u32; 2] {
    fn apply(&self, x: u32) -> u32 {
        x.clamp(self[0].min(self[1]), self[0].max(self[1])).swap_bytes()
    }
}

fn objects(words: &Words) -> u32 {
    let steps: [&dyn Step; 2] = [&(words[0] as u8 % 3), &[words[1], words[2]]];
    hash(words[3..7].iter().map(|&word| steps[word as usize % 2].apply(word)))
}

struct Hashed(u32);

impl Write for Hashed {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text.chars().fold(self.0, |state, letter| hash([state, letter.into()]));
        Ok(())
    }
}

fn text(words: &Words) -> u32 {
    let (mut hashed, even) = (Hashed(0), Some(words[2] as i8).filter(|it| it % 2 == 0));
    write!(hashed, "{:>12} é {:#x} {even:?}", words[0] as i32, words[1]).unwrap();
    hashed.0 ^ "4294967295"[words[3] as usize % 10..].parse::<u32>().unwrap()
}

fn slices(words: &Words) -> u32 {
    let mut copy = *words;
    let part = &mut copy[words[0] as usize % 4..8 + words[1] as usize % 4];
    part.sort_unstable();
    let place = part.partition_point(|word| *word < words[15]);
    part.rotate_left(place);
    copy.copy_within(..words[2] as usize % 8, 3);
    hash(copy)
}

fn wide(words: &Words) -> u32 {
    let a = u128::from(words[0]) << 90 | u128::from(words[1]) << 40 | u128::from(words[2]);
    let b = i128::from(words[3] as i32) << 20 | 1;
    let product = a.checked_mul(u128::from(words[4] >> 25)).unwrap_or(5);
    let all = (a as i128).div_euclid(b) as u128 ^ product ^ u128::from((a | 1).ilog2());
    hash([0, 32, 64, 96].map(|shift| (all >> shift) as u32))
}

fn floats(words: &Words) -> u32 {
    let (x, y) = (words[0] as i32 as f32 / 7.0, f64::from(words[1]) * 1e3);
    let order = x.total_cmp(&(words[2] as i32 as f32)) as u32;
    hash([x as u8 as u32, x as i32 as u32, (y as u64 >> 9) as u32, x.abs().max(1e8).to_bits(), order])
}

struct Guard<'a>(&'a AtomicU32, u32);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        let seen = self.0.fetch_add(self.1, Ordering::Relaxed);
        self.0.fetch_xor(seen >> 3, Ordering::AcqRel);
    }
}

fn drops(words: &Words) -> u32 {
    let state = AtomicU32::new(words[0]);
    let guards = [1, 2, 3].map(|index| (words[index] % 3 != 0).then(|| Guard(&state, words[index])));
    drop(guards);
    state.into_inner()
}

unsafe fn lane(out: *mut u32, input: *const Words, id: usize) {
    for (index, case) in CASES.iter().enumerate() {
        unsafe { *out.add(index * LANES + id) = case(&*input.add(id)) };
    }
}

#[cfg(target_arch = "amdgpu")]
mod gpu {
    use core::arch::amdgpu::workitem_id_x;

    #[panic_handler]
    fn stop(_: &core::panic::PanicInfo) -> ! {
        core::intrinsics::abort()
    }

    #[unsafe(no_mangle)]
    unsafe extern "gpu-kernel" fn results(out: *mut u32, input: *const super::Words) {
        unsafe { super::lane(out, input, workitem_id_x() as usize) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "gpu-kernel" fn panics(out: *mut u32, input: *const super::Words) {
        let id = workitem_id_x() as usize;
        unsafe { *out.add(id) = (*input)[id] }
    }
}

#[cfg(not(target_arch = "amdgpu"))]
mod host {
    extern crate std;

    #[unsafe(no_mangle)]
    unsafe extern "C" fn run_on_host(out: *mut u32, input: *const super::Words) {
        (0..super::LANES).for_each(|id| unsafe { super::lane(out, input, id) });
    }
}

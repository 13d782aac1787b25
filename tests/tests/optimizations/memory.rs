//! Addresses, stack slots, calls and requests to the scheduler.

use crate::kernel::{Kernel, Lane, Value};
use crate::{check, pick};
use fastrand::Rng;
use std::fmt::Write;
use wavelift::{Compiler, Emit};
use wavelift_tests::Machine;

#[test]
fn the_rows_of_a_tile_are_read_at_their_places() {
    check(&["split-addresses", "reduce-strength"], &Machine::ALL, |kernel, random| {
        let (ty, lane, stride) = (pick(random, &["i32", "i64"]), kernel.lane(), kernel.argument());
        let (trips, sign) = (kernel.trips(random.bool()), pick(random, &[1, -1]));
        let stride = kernel.with_constant("mul nsw", stride, sign);
        let sum = kernel.repeat(trips, &[lane], |kernel, trip, phis| {
            let column = kernel.binary("add nsw", trip, lane);
            let column = kernel.with_constant("add nsw", column, 450);
            let [column, stride] = [column, stride].map(|it| kernel.cast("sext", it, ty));
            let (step, mut sum) = (random.i64(1..4), phis[0]);
            for row in 0..random.i64(8..20) {
                let start = kernel.with_constant("mul nsw", stride, row * step);
                let index = kernel.binary("add nsw", start, column);
                let (word, scaled) = (kernel.load(index), kernel.with_constant("mul", sum, 5));
                sum = kernel.binary("xor", scaled, word);
            }
            vec![sum]
        });
        kernel.output(sum[0]);
    });
}

/// An array that is filled from `seed`, and read at a place that `seed` chooses.
struct Array {
    slot: Value,
    seed: Value,
}

impl Array {
    fn start(kernel: &mut Kernel, random: &mut Rng, seed: Value) -> Self {
        let (slot, words) = (kernel.fresh("ptr"), pick(random, &[4, 40, 64]));
        writeln!(
            kernel.slots,
            "{slot} = alloca [{words} x i32], align {}, addrspace(5)",
            pick(random, &[4, 16])
        )
        .unwrap();
        if random.u8(..8) != 0 {
            kernel.line(format_args!("call void @llvm.lifetime.start.p5(ptr addrspace(5) {slot})"));
        }
        for word in 0..4 {
            let (value, at) = (kernel.with_constant("add", seed, word), kernel.fresh("ptr"));
            kernel.line(format_args!(
                "{at} = getelementptr i32, ptr addrspace(5) {slot}, i32 {word}"
            ));
            kernel.line(format_args!("store volatile i32 {value}, ptr addrspace(5) {at}"));
        }
        Self { slot, seed }
    }

    fn end(self, kernel: &mut Kernel, random: &mut Rng, sum: Value) -> Value {
        let (Self { slot, seed }, at) = (self, kernel.fresh("ptr"));
        let index = kernel.with_constant("and", seed, 3);
        kernel.line(format_args!("{at} = getelementptr i32, ptr addrspace(5) {slot}, i32 {index}"));
        let read = move |it: &Lane| it.get(seed) + it.get(index);
        let value = kernel.value("i32", format!("load volatile i32, ptr addrspace(5) {at}"), read);
        if random.u8(..8) != 0 {
            kernel.line(format_args!("call void @llvm.lifetime.end.p5(ptr addrspace(5) {slot})"));
        }
        let scaled = kernel.with_constant("mul", sum, 77);
        kernel.binary("xor", scaled, value)
    }
}

fn scopes(kernel: &mut Kernel, random: &mut Rng, mut sum: Value, depth: u32) -> Value {
    let mut open = Vec::new();
    for _ in 0..if depth == 0 { 12 } else { 4 } {
        let other = kernel.input(random.usize(..), false);
        match random.u8(..if depth == 2 { 6 } else { 8 }) {
            0..3 => {
                sum = kernel.binary("add", sum, other);
                open.push(Array::start(kernel, random, sum));
            }
            3..6 if open.is_empty() => {}
            3..6 => sum = open.remove(random.usize(..open.len())).end(kernel, random, sum),
            6 => {
                let holds = kernel.compare("ult", sum, other);
                sum = kernel
                    .when(holds, &[sum], |kernel| vec![scopes(kernel, random, sum, depth + 1)])[0];
            }
            _ => {
                let trips = kernel.with_constant("and", other, 3);
                sum = kernel.repeat(trips, &[sum], |kernel, _, phis| {
                    vec![scopes(kernel, random, phis[0], depth + 1)]
                })[0];
            }
        }
    }
    open.into_iter().fold(sum, |sum, array| array.end(kernel, random, sum))
}

#[test]
fn arrays_that_share_bytes_keep_their_contents() {
    check(&["share-slots"], &Machine::ALL, |kernel, random| {
        let lane = kernel.lane();
        let sum = scopes(kernel, random, lane, 0);
        kernel.output(sum);
    });
}

/// Defines `@f{level}`, which holds so many values of each bank across a call to the level below.
fn callee(kernel: &mut Kernel, level: usize, count: u32) {
    let text = &mut kernel.globals;
    writeln!(text, "define internal i32 @f{level}(i32 %s0, i32 inreg %u) noinline {{").unwrap();
    for at in 0..count {
        writeln!(text, "%a{at} = xor i32 %s0, {at}\n%b{at} = mul i32 %u, {}", 2 * at + 3).unwrap();
    }
    let below = level
        .checked_sub(1)
        .map_or("add i32 %s0, 1".into(), |it| format!("call i32 @f{it}(i32 %s0, i32 inreg %u)"));
    writeln!(text, "call void @llvm.amdgcn.sched.barrier(i32 0)\n%t0 = {below}").unwrap();
    for at in 0..count {
        writeln!(text, "%m{at} = mul i32 %t{at}, %a{at}\n%t{} = xor i32 %m{at}, %b{at}", at + 1)
            .unwrap();
    }
    writeln!(text, "ret i32 %t{count}\n}}").unwrap();
}

fn called(counts: &[u32], x: u32, uniform: u32) -> u32 {
    let Some((&count, below)) = counts.split_last() else { return x.wrapping_add(1) };
    (0..count).fold(called(below, x, uniform), |sum, at| {
        sum.wrapping_mul(x ^ at) ^ uniform.wrapping_mul(2 * at + 3)
    })
}

#[test]
fn callers_keep_their_values_across_private_callees() {
    check(&[], &Machine::ALL, |kernel, random| {
        let counts: Vec<u32> =
            (0..random.u8(1..4)).map(|_| pick(random, &[2, 30, 60, 130])).collect();
        counts.iter().enumerate().for_each(|(level, &count)| callee(kernel, level, count));
        let (uniform, mut kept) = (kernel.argument(), Vec::new());
        for at in 0..pick(random, &[4, 50, 150]) {
            let word = kernel.input(at, at % 3 == 0);
            kept.push(kernel.with_constant("mul", word, at as i64 + 3));
        }
        kernel.line("call void @llvm.amdgcn.sched.barrier(i32 0)");
        let (x, holds) = (kept[1], kernel.compare("ult", kept[1], kept[2]));
        let result = kernel.when(holds, &[x], |kernel| {
            let text = format!("call i32 @f{}(i32 {x}, i32 inreg {uniform})", counts.len() - 1);
            vec![kernel.value("i32", text, move |it| {
                called(&counts, it.get(x) as u32, it.get(uniform) as u32).into()
            })]
        });
        let mix = |sum, value| {
            let scaled = kernel.with_constant("mul", sum, 31);
            kernel.binary("xor", scaled, value)
        };
        let sum = kept.into_iter().fold(result[0], mix);
        kernel.output(sum);
    });
}

#[test]
fn any_groups_leave_the_results_alone() {
    check(&["schedule"], &Machine::ALL, |kernel, random| {
        let mut values = vec![kernel.lane(), kernel.argument()];
        for _ in 0..60 {
            let [a, b] = [(); 2].map(|()| pick(random, &values));
            match random.u8(..10) {
                0..2 => {
                    let index = kernel.with_constant("and", a, 1023);
                    values.push(kernel.load(index));
                }
                2..6 => values.push(kernel.binary(pick(random, &["add", "mul", "xor"]), a, b)),
                6..8 => kernel.output(values[values.len() - 1]),
                8 if random.u8(..4) == 0 => {
                    kernel.line("call void @llvm.amdgcn.sched.barrier(i32 0)")
                }
                _ => {
                    let (mask, size) =
                        (pick(random, &[1, 2, 4, 0x10, 0x20, 0x40, 0x22]), random.u8(..4));
                    kernel.line(format_args!(
                        "call void @llvm.amdgcn.sched.group.barrier(i32 {mask}, i32 {size}, i32 0)"
                    ));
                }
            }
        }
    });
}

#[test]
fn neighbours_merge_however_many_other_loads_lie_between() {
    let step = |at: u32| {
        format!(
            "%near{at} = getelementptr i32, ptr addrspace(3) %row, i32 {at}
             %index{at} = load i32, ptr addrspace(3) %near{at}
             %far{at} = getelementptr i32, ptr addrspace(1) %p, i32 %index{at}
             %word{at} = load i32, ptr addrspace(1) %far{at}
             %sum{} = xor i32 %sum{at}, %word{at}\n",
            at + 1
        )
    };
    let source = format!(
        "@tile = addrspace(3) global [64 x [64 x i32]] poison, align 16
         define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
           %sum0 = call i32 @llvm.amdgcn.workitem.id.x()
           %row = getelementptr [64 x i32], ptr addrspace(3) @tile, i32 %sum0
           {}store i32 %sum64, ptr addrspace(1) %p
           ret void
         }}",
        (0..64).map(step).collect::<String>()
    );
    let text = Compiler::new().gpu("gfx942").compile("test.ll", &source, Emit::Asm).unwrap();
    assert_eq!(String::from_utf8(text).unwrap().matches("ds_read_b128").count(), 16);
}

/// Triton's `tl.load(pointer, mask, other)`, several times. Gives all that is loaded.
fn load_under_masks(kernel: &mut Kernel, random: &mut Rng) -> Vec<Value> {
    let (lane, mut loaded) = (kernel.lane(), Vec::new());
    for first in [0, 4, 8] {
        let others: Vec<Value> = (0..pick(random, &[2, 4]))
            .map(|_| match random.bool() {
                true => kernel.constant("i32", random.i64(0..9)),
                false => kernel.with_constant("mul", lane, random.i64(3..999)),
            })
            .collect();
        let (scrambled, limit) =
            (kernel.with_constant("xor", lane, random.i64(1..32)), kernel.constant("i32", 20));
        let mask = kernel.compare("ult", scrambled, limit);
        loaded.extend(kernel.when(mask, &others, |kernel| {
            (first..first + others.len()).map(|word| kernel.input(word, false)).collect()
        }));
    }
    loaded
}

#[test]
fn a_masked_load_keeps_the_other_lanes() {
    check(&["merge-memory"], &Machine::ALL, |kernel, random| {
        load_under_masks(kernel, random).into_iter().for_each(|value| kernel.output(value));
    });
}

#[test]
fn masked_loads_are_in_flight_together() {
    for (seed, gpu) in (0..12).zip(["gfx900", "gfx942", "gfx1100"].into_iter().cycle()) {
        let mut kernel = Kernel::new();
        let loaded = load_under_masks(&mut kernel, &mut Rng::with_seed(seed));
        let sum = loaded.into_iter().reduce(|sum, value| kernel.binary("xor", sum, value));
        kernel.output(sum.unwrap());
        let text = Compiler::new().gpu(gpu).compile("test.ll", kernel.source(), Emit::Asm).unwrap();
        let text = String::from_utf8(text).unwrap();
        let before_any_wait = text.split("vmcnt").next().unwrap();
        assert_eq!(before_any_wait.matches("global_load").count(), 3, "seed {seed}\n{text}");
    }
}

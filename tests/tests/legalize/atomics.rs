//! Every read-modify-write operation, at each width and in each space.

use crate::memory::{ROW, check_in_every_space};
use crate::table::{check_bytes, random_bytes};
use std::fmt::Write;
use wavelift_tests::float::{DOUBLE, HALF, SINGLE};
use wavelift_tests::integer::Int;

type Update = fn(Int, Int) -> u128;

#[rustfmt::skip]
const UPDATES: [(&str, Update); 15] = [
    ("xchg", |_, x| x.u),
    ("add", |old, x| old.u + x.u),
    ("sub", |old, x| old.u.wrapping_sub(x.u)),
    ("and", |old, x| old.u & x.u),
    ("nand", |old, x| !(old.u & x.u)),
    ("or", |old, x| old.u | x.u),
    ("xor", |old, x| old.u ^ x.u),
    ("max", |old, x| old.s().max(x.s()) as u128),
    ("min", |old, x| old.s().min(x.s()) as u128),
    ("umax", |old, x| old.u.max(x.u)),
    ("umin", |old, x| old.u.min(x.u)),
    ("uinc_wrap", |old, x| if old.u >= x.u { 0 } else { old.u + 1 }),
    ("udec_wrap", |old, x| if old.u == 0 || old.u > x.u { x.u } else { old.u - 1 }),
    ("usub_cond", |old, x| old.u.checked_sub(x.u).unwrap_or(old.u)),
    ("usub_sat", |old, x| old.u.saturating_sub(x.u)),
];

fn read(bytes: &[u8], at: usize, bits: u32) -> Int {
    Int::new(bits, u128::from_le_bytes(bytes[at..][..16].try_into().unwrap()))
}

fn write(bytes: &mut [u8], at: usize, bits: u32, value: u128) {
    bytes[at..][..bits as usize / 8].copy_from_slice(&value.to_le_bytes()[..bits as usize / 8]);
}

/// Step `index` updates that element of the row with that of the source, and keeps the old value in
/// the row's second half. `operation` has `%p` and `%x`, and defines `%old`.
fn step(body: &mut String, index: usize, ty: &str, operation: &str) {
    let code = format!(
        "%p = getelementptr {ty}, P %row, i32 {index}
         %x.at = getelementptr {ty}, ptr addrspace(1) %source, i32 {index}
         %x = load {ty}, ptr addrspace(1) %x.at
         {operation}
         %p.old = getelementptr i8, P %p, i32 256
         store {ty} %old, P %p.old"
    );
    let numbered = ["%p", "%x", "%old"]
        .iter()
        .fold(code, |code, name| code.replace(name, &format!("{name}{index}_")));
    writeln!(body, "{numbered}").unwrap();
}

#[test]
fn integer_updates_give_the_old_value_and_leave_the_new() {
    let native = ", !amdgpu.no.remote.memory !{}";
    for (bits, metadata) in [(8, ""), (32, ""), (32, native), (64, native)] {
        let (ty, mut body) = (format!("i{bits}"), String::new());
        for (index, (name, _)) in UPDATES.iter().enumerate() {
            step(
                &mut body,
                index,
                &ty,
                &format!("%old = atomicrmw {name} P %p, {ty} %x monotonic{metadata}"),
            );
        }
        let swap = format!(
            "%x.now = load {ty}, P %p
             %x.odd = and {ty} %x, 1
             %x.guess = xor {ty} %x.now, %x.odd
             %x.pair = cmpxchg P %p, {ty} %x.guess, {ty} %x seq_cst seq_cst
             %old = extractvalue {{{ty}, i1}} %x.pair, 0"
        );
        step(&mut body, UPDATES.len(), &ty, &swap);
        let swap: Update = |old, x| if x.u % 2 == 0 { x.u } else { old.u };
        check_in_every_space(&body, &random_bytes(64 * ROW), |_, row, source| {
            for (index, update) in UPDATES.iter().map(|row| row.1).chain([swap]).enumerate() {
                let at = index * bits as usize / 8;
                let old = read(row, at, bits);
                write(row, at, bits, update(old, read(source, at, bits)));
                write(row, at + 256, bits, old.u);
            }
        });
    }
}

#[test]
fn float_updates_give_the_old_value_and_leave_the_new() {
    type Update = fn(f64, f64) -> f64;
    let updates: [(&str, Update); 5] = [
        ("fadd", |a, b| a + b),
        ("fsub", |a, b| a - b),
        ("fmax", f64::max),
        ("fmin", f64::min),
        ("fmaximum", f64::max),
    ];
    for (format, lanes) in [(HALF, 1), (HALF, 2), (SINGLE, 1), (DOUBLE, 1)] {
        let (name, bits, bytes) = (format.name, format.bits, format.bits as usize / 8);
        let ty = if lanes == 1 { name.to_owned() } else { format!("<{lanes} x {name}>") };
        let start = if lanes == 1 { "1.5".to_owned() } else { format!("splat ({name} 1.5)") };
        let mut body = String::new();
        for (index, (update, _)) in updates.iter().enumerate() {
            let operation = format!(
                "store {ty} {start}, P %p\n%old = atomicrmw {update} P %p, {ty} %x monotonic"
            );
            step(&mut body, index, &ty, &operation);
        }
        let (mut input, mut random) = (vec![0; 64 * ROW], fastrand::Rng::with_seed(0));
        (0..input.len())
            .step_by(bytes)
            .for_each(|at| write(&mut input, at, bits, format.round(3.0 * random.f64())));
        check_in_every_space(&body, &input, |_, row, source| {
            for element in 0..updates.len() * lanes {
                let (at, update) = (element * bytes, updates[element / lanes].1);
                write(
                    row,
                    at,
                    bits,
                    format.round(update(1.5, format.value(read(source, at, bits).u))),
                );
                write(row, at + 256, bits, format.round(1.5));
            }
        });
    }
}

#[test]
fn lanes_that_contend_for_a_dword_all_count() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %which = and i32 %lane, 3
      %byte = getelementptr i8, ptr addrspace(1) %out, i32 %which
      %amount = trunc i32 %lane to i8
      %old = atomicrmw add ptr addrspace(1) %byte, i8 %amount monotonic
      %sum = getelementptr i8, ptr addrspace(1) %out, i32 4
      %previous = atomicrmw fadd ptr addrspace(1) %sum, float 0.5 seq_cst
      ret void
    }";
    let sums = [0, 1, 2, 3].map(|first| (first..64u32).step_by(4).sum::<u32>() as u8);
    check_bytes(source, &[0; 8], &[0], &[sums, 32f32.to_le_bytes()].concat());
}

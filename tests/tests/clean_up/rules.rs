//! The peephole rules, loop passes and address passes, each run against Rust's own arithmetic.

use std::fmt::Write;
use wavelift_tests::{Machine, rows};

/// Runs `body`, which computes `%r` from `%a`, `%b`, `%lane` and `%n`, and may read `%in`. Gives the kernel.
fn check(
    machine: Machine,
    body: &str,
    expected: impl Fn(u32, u32, usize, &[u32]) -> u32,
) -> String {
    let source = format!(
        "@lds = internal addrspace(3) global [4096 x i32] undef, align 16
         define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, i32 %n) {{
         entry:
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %row = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %lane
           %a = load i32, ptr addrspace(1) %row
           %second = getelementptr i32, ptr addrspace(1) %row, i32 1
           %b = load i32, ptr addrspace(1) %second
           {}
           %own = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %lane
           store i32 %r, ptr addrspace(1) %own
           ret void
         }}",
        body.replace("; ", "\n")
    );
    let (input, mut output) = (rows::input(1), vec![0; rows::WORDS]);
    for (lane, row) in input.chunks(rows::ROW_WORDS).enumerate() {
        output[lane * rows::ROW_WORDS] = expected(row[0], row[1], lane, &input);
    }
    if let Err(failure) = rows::check_on(machine, &source, true, &input, &output) {
        panic!("{machine}: {failure}\n{source}");
    }
    source
}

type Binary = fn(u32, u32) -> u32;

#[test]
fn two_operations_with_constants_combine() {
    let operations: [(&str, Binary); 9] = [
        ("add", u32::wrapping_add),
        ("sub", u32::wrapping_sub),
        ("mul", u32::wrapping_mul),
        ("and", |a, b| a & b),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
        ("shl", |a, b| a << b),
        ("lshr", |a, b| a >> b),
        ("ashr", |a, b| (a as i32 >> b) as u32),
    ];
    for (first, inner) in operations {
        let mut body = String::from("%s0 = add i32 0, 0");
        let mut cases = Vec::new();
        for (second, outer) in operations {
            for [x, y] in [[5, 5], [24, 7], [17, 20]] {
                let (at, next) = (cases.len(), cases.len() + 1);
                write!(
                    body,
                    "; %x{at} = {first} i32 %a, {x}; %y{at} = {second} i32 %x{at}, {y}
                     %m{at} = mul i32 %s{at}, 31; %s{next} = add i32 %m{at}, %y{at}"
                )
                .unwrap();
                cases.push((outer, x, y));
            }
        }
        write!(body, "; %r = add i32 %s{}, 0", cases.len()).unwrap();
        check(Machine::GFX900, &body, |a, _, _, _| {
            let values = cases.iter().map(|&(outer, x, y)| outer(inner(a, x), y));
            values.fold(0, |sum: u32, value| sum.wrapping_mul(31).wrapping_add(value))
        });
    }
}

#[test]
fn algebra_keeps_values() {
    #[rustfmt::skip]
    let cases: &[(&str, Binary)] = &[
        ("%x = mul i32 %b, -1; %r = add i32 %x, %a", u32::wrapping_sub),
        ("%x = shl i32 %a, 13; %y = lshr i32 %a, 19; %r = add i32 %y, %x", |a, _| a.rotate_left(13)),
        ("%p = getelementptr i16, ptr addrspace(1) %row, i32 1; %x = load i16, ptr addrspace(1) %row; %y = load i16, ptr addrspace(1) %p
          %c = icmp ult i32 %a, %b; %z = select i1 %c, i16 %x, i16 %y; %r = zext i16 %z to i32", |a, b| if a < b { a & 0xffff } else { a >> 16 }),
        ("%x = sub i32 0, %b; %r = sub i32 %a, %x", u32::wrapping_add),
        ("%x = add i32 %a, %b; %y = sub i32 %x, %a; %z = xor i32 %y, %a; %r = xor i32 %b, %z", |a, _| a),
        ("%c = icmp ult i32 %a, %b; %x = zext i1 %c to i32; %r = mul i32 %b, %x", |a, b| if a < b { b } else { 0 }),
        ("%c = icmp slt i32 %a, %b; %r = select i1 %c, i32 %b, i32 %a", |a, b| (a as i32).max(b as i32) as u32),
        ("%c = icmp uge i32 %a, %b; %r = select i1 %c, i32 %b, i32 %a", u32::min),
        ("%x = ashr i32 %a, 28; %c = icmp sgt i32 %x, -3; %d = icmp sle i32 %x, 4; %e = select i1 %c, i1 %d, i1 false; %r = zext i1 %e to i32",
            |a, _| (-2..=4).contains(&(a as i32 >> 28)).into()),
        ("%c = icmp slt i32 %a, 0; %d = icmp slt i32 %b, 0; %e = icmp eq i1 %c, %d; %r = select i1 %e, i32 %a, i32 9",
            |a, b| if (a ^ b) >> 31 == 0 { a } else { 9 }),
        ("%c = icmp ult i32 %a, %b; %x = sext i1 %c to i32; %d = icmp sge i32 %x, 0; %r = zext i1 %d to i32", |a, b| (a >= b).into()),
        ("%x = lshr i32 %a, 24; %y = trunc i32 %x to i8; %r = sext i8 %y to i32", |a, _| (a as i32 >> 24) as u32),
        ("%x = lshr i32 %a, 24; %y = trunc i32 %x to i8; %r = zext i8 %y to i32", |a, _| a >> 24),
        ("%x = uitofp i32 %a to float; %y = fdiv float %x, -8.0; %z = fmul float %y, -1.0; %r = bitcast float %z to i32",
            |a, _| (a as f32 / 8.0).to_bits()),
        ("%x = uitofp i32 %a to float; %y = fneg float %x; %z = fadd float %y, 0.0; %r = bitcast float %z to i32",
            |a, _| (-(a as f32) + 0.0).to_bits()),
    ];
    for (body, rule) in cases {
        check(Machine::GFX900, body, |a, b, _, _| rule(a, b));
    }
}

#[test]
fn counted_loops_run_as_often_as_before() {
    let cases: [(i32, i32, &str, i32); 10] = [
        (0, 1, "ult", 1),
        (0, 1, "ult", 0),
        (0, 1, "ult", 96),
        (0, 1, "ne", 97),
        (3, 4, "ule", 203),
        (-9, 2, "slt", 4),
        (40, -3, "sgt", -5),
        (200, -1, "sge", 1),
        (-6, 1, "ugt", 9),
        (0, 1, "slt", rows::N as i32),
    ];
    for (start, step, predicate, bound) in cases {
        let limit = if bound == rows::N as i32 { "%n".into() } else { bound.to_string() };
        let body = format!(
            "br label %head
             head:; %i = phi i32 [{start}, %entry], [%next, %body]
             %x = phi i32 [%a, %entry], [%y, %body]; %y = phi i32 [%b, %entry], [%z, %body]
             %next = add i32 %i, {step}; %goes = icmp {predicate} i32 %i, {limit}
             br i1 %goes, label %body, label %exit
             body:; %at = and i32 %i, 1023; %p = getelementptr i32, ptr addrspace(1) %in, i32 %at
             %v = load i32, ptr addrspace(1) %p; %m = mul i32 %x, 3; %z = xor i32 %m, %v; br label %head
             exit:; %t = sub i32 %x, %y; %r = add i32 %t, %next"
        );
        let goes = |i: i32| match predicate {
            "ult" | "slt" => i < bound,
            "ule" => i <= bound,
            "sgt" => i > bound,
            "sge" => i >= bound,
            "ugt" => i as u32 > bound as u32,
            _ => i != bound,
        };
        check(Machine::GFX900, &body, |mut x, mut y, _, input| {
            let mut i = start;
            while goes(i) {
                (x, y, i) = (y, x.wrapping_mul(3) ^ input[i as usize & 1023], i + step);
            }
            x.wrapping_sub(y).wrapping_add((i + step) as u32)
        });
    }
}

#[test]
fn constants_leave_an_index_only_if_it_cannot_wrap() {
    type Index = fn(u32, usize) -> usize;
    #[rustfmt::skip]
    let cases: &[(&str, Index)] = &[
        ("%x = trunc i32 %a to i8; %y = add i8 %x, 100; %i = zext i8 %y to i64", |a, _| (a as u8).wrapping_add(100).into()),
        ("%x = trunc i32 %a to i8; %y = add i8 %x, 100; %z = sext i8 %y to i64; %i = add i64 %z, 128",
            |a, _| ((a as i8).wrapping_add(100) as isize + 128) as usize),
        ("%x = sub nsw i32 %n, %lane; %y = add nsw i32 %x, 70; %z = mul nsw i32 %y, 3; %i = sext i32 %z to i64", |_, lane| (77 - lane) * 3),
        ("%x = or i32 %lane, 5; %y = add i32 %x, %n; %i = zext i32 %y to i64", |_, lane| (lane | 5) + 7),
        ("%x = shl i32 %lane, 3; %y = or i32 %x, 5; %z = add nuw i32 %y, %n; %i = zext i32 %z to i64", |_, lane| 8 * lane + 12),
        ("%x = sub i32 %lane, %n; %y = add i32 %x, 9; %i = zext i32 %y to i64", |_, lane| lane + 2),
    ];
    for (index, expected) in cases {
        let body = format!(
            "{index}; %p = getelementptr i32, ptr addrspace(1) %in, i64 %i; %r = load i32, ptr addrspace(1) %p"
        );
        check(Machine::GFX900, &body, |a, _, lane, input| input[expected(a, lane)]);
    }
}

/// Loads and stores of mixed sizes at nearby offsets, through two names for a lane's own bytes.
#[test]
fn merged_accesses_keep_their_order() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let in_lds = seed % 2 == 0;
        let (ptr, memory, words) = match in_lds {
            true => ("ptr addrspace(3)", "@lds", 64),
            false => ("ptr addrspace(1)", "%in", 16),
        };
        let mut body = format!(
            "%base0 = getelementptr [{words} x i32], {ptr} {memory}, i32 %lane; %zero = sub i32 %n, 7
             %base1 = getelementptr i8, {ptr} %base0, i32 %zero; %s0 = add i32 %a, 0"
        );
        let mut steps: Vec<(bool, usize, usize)> = (0..12).map(|at| (true, 4 * at, 4)).collect();
        while steps.len() < 50 {
            let (stores, bytes) = (random.bool(), [1, 2, 4, 4, 4][random.usize(..5)]);
            let (start, stride) = (random.usize(..12 / bytes) * bytes, bytes * random.usize(1..3));
            steps.extend((0..random.usize(1..5)).map(|at| (stores, start + at * stride, bytes)));
        }
        for (at, &(stores, offset, bytes)) in steps.iter().enumerate() {
            let (ty, base, next) = (8 * bytes, usize::from(random.u8(..8) == 0), at + 1);
            let [narrow, widen] = if bytes == 4 { ["bitcast"; 2] } else { ["trunc", "sext"] };
            let access = match stores {
                true => format!(
                    "%v{at} = {narrow} i32 %s{at} to i{ty}; store i{ty} %v{at}, {ptr} %p{at}"
                ),
                false => format!("%v{at} = load i{ty}, {ptr} %p{at}"),
            };
            write!(
                body,
                "; %p{at} = getelementptr i8, {ptr} %base{base}, i32 {offset}; {access}
                 %w{at} = {widen} i{ty} %v{at} to i32; %m{at} = mul i32 %s{at}, 77; %s{next} = add i32 %m{at}, %w{at}"
            )
            .unwrap();
        }
        write!(body, "; %r = add i32 %s{}, 0", steps.len()).unwrap();
        let machine = [Machine::GFX900, Machine::GFX1100][seed as usize / 2 % 2];
        check(machine, &body, |mut sum, _, _, _| {
            let mut memory = [0; 48];
            for &(stores, offset, bytes) in &steps {
                let (place, mut value) = (&mut memory[offset..][..bytes], [0; 4]);
                if stores {
                    place.copy_from_slice(&sum.to_le_bytes()[..bytes]);
                }
                value[4 - bytes..].copy_from_slice(place);
                let value = i32::from_le_bytes(value) >> (32 - 8 * bytes);
                sum = sum.wrapping_mul(77).wrapping_add(value as u32);
            }
            sum
        });
    }
}

/// The emulator faults if a scalar load reads bytes that have been stored.
#[test]
fn uniform_loads_see_earlier_stores() {
    let store = "store i32 %n, ptr addrspace(1) %p";
    let place = "%p = getelementptr i32, ptr addrspace(1) %in, i32 1023";
    let in_a_loop = format!(
        "{place}; br label %loop
         loop:; %i = phi i32 [0, %entry], [%next, %loop]; %r = load i32, ptr addrspace(1) %p; {store}
         %next = add i32 %i, 1; %goes = icmp ult i32 %next, %n; br i1 %goes, label %loop, label %exit; exit:"
    );
    let after_a_branch = format!(
        "{place}; %c = icmp eq i32 %lane, 3; br i1 %c, label %then, label %join
         then:; {store}; br label %join
         join:; fence syncscope(\"workgroup\") acq_rel; %r = load i32, ptr addrspace(1) %p"
    );
    let through_an_integer = format!(
        "{place}; %x = ptrtoint ptr addrspace(1) %in to i64; %y = add i64 %x, 4092
         %q = inttoptr i64 %y to ptr addrspace(1); store i32 %n, ptr addrspace(1) %q; %r = load i32, ptr addrspace(1) %p"
    );
    for body in [in_a_loop, after_a_branch, through_an_integer] {
        check(Machine::GFX900, &body, |_, _, _, _| rows::N);
    }
}

#[test]
fn nests_with_branches_unroll() {
    let body = "br label %outer
        outer:; %i = phi i32 [0, %entry], [%i1, %next]; %x = phi i32 [%a, %entry], [%z, %next]; br label %inner
        inner:; %j = phi i32 [0, %outer], [%j1, %join]; %y = phi i32 [%x, %outer], [%z, %join]
        %bit = lshr i32 %y, %j; %c = trunc i32 %bit to i1; br i1 %c, label %then, label %join
        then:; %at = add i32 %i, %j; %p = getelementptr i32, ptr addrspace(1) %row, i32 %at
        %v = load i32, ptr addrspace(1) %p; br label %join
        join:; %w = phi i32 [%v, %then], [%b, %inner]; %z = add i32 %y, %w
        %j1 = add i32 %j, 1; %d = icmp eq i32 %j1, 4; br i1 %d, label %next, label %inner
        next:; %i1 = add i32 %i, 2; %e = icmp ult i32 %i1, 5; br i1 %e, label %outer, label %exit
        exit:; %r = xor i32 %z, %y";
    check(Machine::GFX900, body, |a, b, lane, input| {
        let (mut before, mut sum) = (0, a);
        for (i, j) in [0, 2, 4].into_iter().flat_map(|i| (0..4).map(move |j| (i, j))) {
            let term = if sum >> j & 1 == 1 { input[16 * lane + i + j] } else { b };
            (before, sum) = (sum, sum.wrapping_add(term));
        }
        sum ^ before
    });
}

#[test]
fn small_indexed_arrays_need_no_scratch() {
    let body = "%array = alloca [8 x i32], align 4, addrspace(5)
        store <8 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>, ptr addrspace(5) %array, align 4
        %i = and i32 %a, 7; %p = getelementptr i32, ptr addrspace(5) %array, i32 %i; store i32 %b, ptr addrspace(5) %p
        %j = and i32 %lane, 3; %q = getelementptr [2 x i32], ptr addrspace(5) %array, i32 %j, i32 1
        %r = load i32, ptr addrspace(5) %q";
    let source = check(Machine::GFX900, body, |a, b, lane, _| {
        let read = lane as u32 % 4 * 2 + 1;
        if a % 8 == read { b } else { read + 1 }
    });
    let compiler = wavelift::Compiler::new().gpu("gfx900");
    let assembly = compiler.compile("test.ll", &source, wavelift::Emit::Asm).unwrap();
    assert!(!String::from_utf8(assembly).unwrap().contains("buffer_"));
}

/// Lanes whose number is a multiple of three update one word, in lane order as far as they can tell.
#[test]
fn one_atomic_operation_serves_a_wave() {
    let cases: [(&str, Binary); 4] = [
        ("add", u32::wrapping_add),
        ("sub", u32::wrapping_sub),
        ("umin", u32::min),
        ("or", |a, b| a | b),
    ];
    for (name, operation) in cases {
        let body = format!(
            "%p = getelementptr i32, ptr addrspace(1) %in, i32 1023
             %rest = urem i32 %lane, 3; %c = icmp ult i32 %rest, 1; br i1 %c, label %then, label %join
             then:; %old = atomicrmw {name} ptr addrspace(1) %p, i32 %n monotonic; br label %join
             join:; %seen = phi i32 [%old, %then], [0, %entry]; fence syncscope(\"workgroup\") acq_rel
             %last = load i32, ptr addrspace(1) %p; %m = mul i32 %last, 5; %r = xor i32 %seen, %m"
        );
        for machine in [Machine::GFX900, Machine::GFX1100_WAVE64] {
            check(machine, &body, |_, _, lane, input| {
                let after =
                    |count| (0..count).fold(input[1023], |word, _| operation(word, rows::N));
                after(22).wrapping_mul(5) ^ if lane % 3 == 0 { after(lane / 3) } else { 0 }
            });
        }
    }
}

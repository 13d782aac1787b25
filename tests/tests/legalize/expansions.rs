//! Intrinsics that the front end writes out: fixed point, masked accesses and rearranged vectors.

use wavelift_tests::{Machine, rows};

/// `body` reads `%src` and its first words `%x` and `%y`, and writes `%dst`. So does `lane`.
fn check(body: &str, lane: impl Fn(&[u32], &mut [u32])) {
    check_marked("", body, lane);
}

fn check_marked(mark: &str, body: &str, lane: impl Fn(&[u32], &mut [u32])) {
    let source = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {mark} {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %src = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %id
           %dst = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %id
           %v = load <4 x i32>, ptr addrspace(1) %src
           %x = extractelement <4 x i32> %v, i32 0
           %y = extractelement <4 x i32> %v, i32 1
           %nibble = trunc i32 %x to i4
           %mask = bitcast i4 %nibble to <4 x i1>
           {body}
           ret void
         }}"
    );
    let (input, mut expected) = (rows::input(9), vec![0; rows::WORDS]);
    let each = input.chunks(rows::ROW_WORDS).zip(expected.chunks_mut(rows::ROW_WORDS));
    each.for_each(|(row, out)| lane(row, out));
    for (machine, optimize) in [(Machine::GFX900, false), (Machine::GFX1100, true)] {
        let outcome = rows::check_on(machine, &source, optimize, &input, &expected);
        outcome.unwrap_or_else(|why| panic!("{machine}: {why}\n{body}"));
    }
}

#[test]
fn fixed_point_rounds_down_and_saturates() {
    for name in ["umul.fix", "smul.fix", "udiv.fix", "sdiv.fix"] {
        for (bits, scale, suffix) in
            [(32, 0, ".sat"), (32, 29, ".sat"), (19, 7, ".sat"), (8, 7, ".sat"), (32, 9, "")]
        {
            let is_signed = name.starts_with('s');
            // A quotient that overflows without saturation is undefined.
            let kept = if suffix.is_empty() && name.contains("div") { 0xf_ffff } else { u32::MAX };
            let body = format!(
                "%small = and i32 %x, {}
                 %odd = or i32 %y, 1
                 %wide.a = zext i32 %small to i64
                 %wide.b = zext i32 %odd to i64
                 %a = trunc i64 %wide.a to i{bits}
                 %b = trunc i64 %wide.b to i{bits}
                 %r = call i{bits} @llvm.{name}{suffix}.i{bits}(i{bits} %a, i{bits} %b, i32 {scale})
                 %wide = zext i{bits} %r to i64
                 store i64 %wide, ptr addrspace(1) %dst",
                kept as i32
            );
            check(&body, |row, out| {
                let (size, least) =
                    (1i128 << bits, if is_signed { -1i128 << (bits - 1) } else { 0 });
                let [a, b] =
                    [row[0] & kept, row[1] | 1].map(|it| (i128::from(it) - least) % size + least);
                let exact = match name.contains("mul") {
                    true => (a * b) >> scale,
                    false => ((a << scale) * b.signum()).div_euclid(b.abs()),
                };
                let result =
                    if suffix.is_empty() { exact } else { exact.clamp(least, least + size - 1) };
                out[0] = result.rem_euclid(size) as u32;
            });
        }
    }
}

#[test]
fn a_carryless_product_carries_nothing() {
    let body = "%r = call i32 @llvm.clmul.i32(i32 %x, i32 %y)\nstore i32 %r, ptr addrspace(1) %dst";
    check(body, |row, out| {
        out[0] =
            (0..32).filter(|bit| row[1] >> bit & 1 != 0).fold(0, |sum, bit| sum ^ row[0] << bit);
    });
}

fn lanes_on(row: &[u32]) -> impl Iterator<Item = usize> {
    (0..4).filter(|lane| row[0] >> lane & 1 != 0)
}

#[test]
fn masked_accesses_touch_only_the_elements_that_are_on() {
    let keep = "store <4 x i32> %r, ptr addrspace(1) %dst";
    for pointer in ["ptr addrspace(1) align 4 %src", "ptr addrspace(1) %src, i32 4"] {
        let load = format!(
            "%r = call <4 x i32> @llvm.masked.load({pointer}, <4 x i1> %mask, <4 x i32> splat (i32 7))\n{keep}"
        );
        check(&load, |row, out| {
            out[..4].fill(7);
            lanes_on(row).for_each(|at| out[at] = row[at]);
        });
    }
    let store =
        "call void @llvm.masked.store(<4 x i32> %v, ptr addrspace(1) align 4 %dst, <4 x i1> %mask)";
    check(store, |row, out| lanes_on(row).for_each(|at| out[at] = row[at]));
    let expand = format!(
        "%r = call <4 x i32> @llvm.masked.expandload(ptr addrspace(1) %src, <4 x i1> %mask, <4 x i32> zeroinitializer)\n{keep}"
    );
    check(&expand, |row, out| lanes_on(row).zip(row).for_each(|(at, &word)| out[at] = word));
    let compress =
        "call void @llvm.masked.compressstore(<4 x i32> %v, ptr addrspace(1) %dst, <4 x i1> %mask)";
    check(compress, |row, out| lanes_on(row).zip(out).for_each(|(at, word)| *word = row[at]));
}

/// The pointers of the elements that are off are null, and the phi after the loop comes from a block that was cut.
#[test]
fn gathers_and_scatters_follow_no_pointer_that_is_off() {
    let body = "%index = and <4 x i32> %v, splat (i32 15)
        %from = getelementptr i32, ptr addrspace(1) %src, <4 x i32> %index
        %to = getelementptr i32, ptr addrspace(1) %dst, <4 x i32> <i32 9, i32 8, i32 7, i32 6>
        %safe = select <4 x i1> %mask, <4 x ptr addrspace(1)> %from, <4 x ptr addrspace(1)> zeroinitializer
        br label %start
      start:
        br label %loop
      loop:
        %i = phi i32 [0, %start], [%next, %loop]
        %r = call <4 x i32> @llvm.masked.gather(<4 x ptr addrspace(1)> align 4 %safe, <4 x i1> %mask, <4 x i32> poison)
        call void @llvm.masked.scatter(<4 x i32> %r, <4 x ptr addrspace(1)> align 4 %to, <4 x i1> %mask)
        %next = add i32 %i, 1
        %more = icmp ult i32 %next, %n
        br i1 %more, label %loop, label %done
      done:";
    check(body, |row, out| lanes_on(row).for_each(|at| out[9 - at] = row[row[at] as usize & 15]));
}

#[test]
fn vectors_are_rearranged() {
    let halves = "%two = call {<2 x i32>, <2 x i32>} @llvm.vector.deinterleave2.v4i32(<4 x i32> %v)
        %even = extractvalue {<2 x i32>, <2 x i32>} %two, 0
        %odd = extractvalue {<2 x i32>, <2 x i32>} %two, 1
        %r = call <6 x i32> @llvm.vector.interleave3.v6i32(<2 x i32> %odd, <2 x i32> %even, <2 x i32> %odd)
        store <6 x i32> %r, ptr addrspace(1) %dst, align 4";
    check(halves, |row, out| out[..6].copy_from_slice(&[1, 0, 1, 3, 2, 3].map(|at| row[at])));
    let splice = "%r = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %v, <4 x i32> splat (i32 5), i32 -1)
        store <4 x i32> %r, ptr addrspace(1) %dst";
    check(splice, |row, out| out[..4].copy_from_slice(&[row[3], 5, 5, 5]));
}

#[test]
fn the_active_lanes_do_not_wrap() {
    let body = "%end = add i32 %x, 2
        %on = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 %x, i32 %end)
        %r = zext <4 x i1> %on to <4 x i32>
        store <4 x i32> %r, ptr addrspace(1) %dst";
    check(body, |row, out| out[..2].fill(row[0].checked_add(2).is_some().into()));
}

#[test]
fn a_relative_pointer_counts_from_its_table() {
    let body = "%entry = getelementptr i32, ptr addrspace(1) %dst, i32 1
        store i32 12, ptr addrspace(1) %entry
        %table = addrspacecast ptr addrspace(1) %dst to ptr
        %to = call ptr @llvm.load.relative.i32(ptr %table, i32 4)
        store i32 %x, ptr %to";
    check(body, |row, out| (out[1], out[3]) = (12, row[0]));
}

#[test]
fn a_fence_keeps_a_product_from_being_fused() {
    let body = "%low = and i32 %x, 8388607
        %bits = or i32 %low, 1065353216
        %a = bitcast i32 %bits to float
        %product = fmul fast float %a, %a
        %kept = call float @llvm.arithmetic.fence.f32(float %product)
        %r = fsub fast float %kept, 1.0
        store float %r, ptr addrspace(1) %dst";
    check(body, |row, out| {
        let a = f32::from_bits(row[0] & 0x7f_ffff | 0x3f80_0000);
        out[0] = (a * a - 1.0).to_bits();
    });
}

#[test]
fn what_the_gpu_lacks_is_no_error_behind_a_constant_branch() {
    let body = "%lanes = call i32 @llvm.amdgcn.wavefrontsize()
        %huge = icmp ugt i32 %lanes, 64
        br i1 %huge, label %never, label %join
      never:
        %a = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 0)
        store float %a, ptr addrspace(1) %dst
        br label %join
      join:
        store i32 %y, ptr addrspace(1) %dst";
    check(body, |row, out| out[0] = row[1]);
}

#[test]
fn what_the_gpu_lacks_is_no_error_behind_a_flag_that_a_constant_branch_sets() {
    let tests = [
        "%lanes = call i32 @llvm.amdgcn.wavefrontsize()\n%no = icmp ugt i32 %lanes, 64",
        "%no = call i1 @llvm.is.constant.i32(i32 %x)",
    ];
    for test in tests {
        let body = format!(
            "{test}
             br i1 %no, label %set, label %clear
           set:
             br label %choose
           clear:
             br label %choose
           choose:
             %flag = phi i32 [1, %set], [0, %clear]
             %is_set = icmp ne i32 %flag, 0
             br i1 %is_set, label %never, label %join
           never:
             %a = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 0)
             store float %a, ptr addrspace(1) %dst
             br label %join
           join:
             store i32 %y, ptr addrspace(1) %dst"
        );
        for mark in ["", "local_unnamed_addr"] {
            check_marked(mark, &body, |row, out| out[0] = row[1]);
        }
    }
}

/// Each integer is a tie between two bfloats, or is beside one by less than a double can tell.
#[test]
fn a_long_integer_rounds_once_to_a_bfloat() {
    for (bits, top, operation) in
        [(64, 62, "sitofp"), (64, 63, "uitofp"), (128, 100, "sitofp"), (57, 56, "uitofp")]
    {
        let body = format!(
            "%step = urem i32 %x, 3
             %odd = and i32 %y, 1
             %wide.step = zext i32 %step to i{bits}
             %wide.odd = zext i32 %odd to i{bits}
             %last = shl i{bits} %wide.odd, {}
             %tie = or i{bits} %last, {}
             %above = add i{bits} %tie, %wide.step
             %size = sub i{bits} %above, 1
             %minus = sub i{bits} 0, %size
             %negative = icmp slt i32 %y, {}
             %value = select i1 %negative, i{bits} %minus, i{bits} %size
             %r = {operation} i{bits} %value to bfloat
             store bfloat %r, ptr addrspace(1) %dst",
            top - 7,
            0x101u128 << (top - 8),
            if operation == "sitofp" { 0 } else { i32::MIN },
        );
        check(&body, |row, out| {
            let (odd, sign) = (row[1] & 1, if operation == "sitofp" { row[1] >> 31 } else { 0 });
            out[0] = sign << 15 | (((127 + top) << 7) + odd + [0, odd, 1][row[0] as usize % 3]);
        });
    }
}

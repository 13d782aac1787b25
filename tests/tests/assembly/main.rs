//! Inline assembly gives what the host computes, and is refused by name where it cannot be followed.

mod random;

use wavelift::{Compiler, Emit};
use wavelift_tests::{Build, Machine, rows};

/// A kernel in which `body` makes `%r` from the first two words of its row, `%x` and `%y`.
fn kernel(body: &str) -> String {
    format!(
        "@tile = addrspace(3) global [64 x i32] poison
         define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %src = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %id
           %dst = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %id
           %x = load i32, ptr addrspace(1) %src
           %second = getelementptr i32, ptr addrspace(1) %src, i32 1
           %y = load i32, ptr addrspace(1) %second
           {body}
           store i32 %r, ptr addrspace(1) %dst
           ret void
         }}"
    )
}

/// `expected` is given a lane, and the words `x` and `y` of every lane.
fn check(machines: &[Machine], body: &str, expected: impl Fn(usize, &[u32], &[u32]) -> u32) {
    let input = rows::input(5);
    let [x, y] =
        [0, 1].map(|at| input.chunks(rows::ROW_WORDS).map(|row| row[at]).collect::<Vec<_>>());
    let mut words = vec![0; rows::WORDS];
    (0..rows::LANES).for_each(|lane| words[lane * rows::ROW_WORDS] = expected(lane, &x, &y));
    for (&machine, optimize) in machines.iter().flat_map(|it| [(it, false), (it, true)]) {
        let outcome = rows::check_on(machine, &kernel(body), optimize, &input, &words);
        outcome.unwrap_or_else(|why| panic!("{}: {why}\n{body}", Build::new(machine, optimize)));
    }
}

#[test]
fn operands_of_each_kind_reach_the_text() {
    let all = &Machine::ALL;
    let rotate =
        r#"%r = call i32 asm "V_ALIGNBIT_B32 $0, $1, $1, $2; by n", "=v,v,s"(i32 %x, i32 %n)"#;
    check(all, rotate, |at, x, _| x[at].rotate_right(rows::N));
    let constant = r#"%r = call i32 asm "v_xor_b32 $0, ${2:n} * 2 /* $9 */, $1 // $8", "=v,v,n"(i32 %x, i16 -300)"#;
    check(all, constant, |at, x, _| x[at] ^ 600);
    let named = r#"%r = call i32 asm "top${:uid}: v_and_b32 v0, v1, v4\0D\0Av_not_b32 v7, v0", "={v7},{v1},{v4},~{v0}"(i32 %x, i32 %y)"#;
    check(all, named, |at, x, y| !(x[at] & y[at]));
    let pair = r#"%both = call {i32, i32} asm "v_swap_b32 $0, $1", "=v,=v,0,1"(i32 %x, i32 %y)
        %a = extractvalue {i32, i32} %both, 0
        %b = extractvalue {i32, i32} %both, 1
        %r = sub i32 %a, %b"#;
    check(all, pair, |at, x, y| y[at].wrapping_sub(x[at]));
    let first = r#"%r = call i32 asm "s_not_b32 $0, $1", "=s,s"(i32 %x)"#;
    check(&[Machine::GFX900, Machine::GFX1100_WAVE64], first, |_, x, _| !x[0]);
}

#[test]
fn memory_instructions_get_their_waits() {
    let load = r#"%r = call i32 asm sideeffect "global_load_dword $0, $1, off offset:$2\0Av_not_b32 $0, $0", "=v,v,i"(ptr addrspace(1) %src, i32 4)"#;
    check(&Machine::ALL, load, |at, _, y| !y[at]);
    let between = r#"%own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
        store i32 %x, ptr addrspace(3) %own
        call void asm sideeffect "ds_xor_b32 $0, $1", "v,v,~{memory}"(ptr addrspace(3) %own, i32 %y)
        %r = load i32, ptr addrspace(3) %own"#;
    check(&Machine::ALL, between, |at, x, y| x[at] ^ y[at]);
}

#[test]
fn lane_operations_get_their_wait_states() {
    let shifted = r#"%r = call i32 asm "v_not_b32 v9, $1\0Av_mov_b32 $0, v9 row_shr:1", "=v,v,0"(i32 %x, i32 %y)"#;
    check(&Machine::ALL, shifted, |at, x, y| if at % 16 == 0 { y[at] } else { !x[at - 1] });
}

#[test]
fn a_half_that_is_not_written_stays() {
    let high = r#"%r = call i32 asm "v_xor_b16 $0.h, $1.l, $0.l", "=v,v,0"(i32 %x, i32 %y)"#;
    check(&[Machine::GFX1100], high, |at, x, y| (x[at] ^ y[at]) << 16 | y[at] & 0xffff);
    let low = r#"%r = call i32 asm "v_mad_u16 $0, $1, 1, 0", "=v,v,0"(i32 %x, i32 %y)"#;
    check(&Machine::ALL, low, |at, x, y| x[at] & 0xffff | y[at] & !0xffff);
}

#[test]
fn accumulators_may_be_asked_for_in_agprs() {
    let product = r#"%d = call <4 x float> asm "v_mfma_f32_4x4x1f32 $0, $1, $2, $0", "=a,v,v,0"(float 2.0, float 4.0, <4 x float> splat (float 1.0))
        %e = extractelement <4 x float> %d, i32 2
        %r = call i32 asm "v_accvgpr_read_b32 $0, $1", "=v,a"(float %e)"#;
    check(&[Machine::GFX908, Machine::GFX90A, Machine::GFX942], product, |_, _, _| 9f32.to_bits());
}

#[test]
fn the_text_may_loop_and_skip() {
    let text = "v_mov_b32 $0, $1; s_mov_b32 s9, $2; again${:uid}:; s_bitcmp1_b32 s9, 0; s_cbranch_scc0 even${:uid}; \
        v_xor_b32 $0, s9, $0; even${:uid}:; v_lshlrev_b32 $0, 1, $0; s_sub_u32 s9, s9, 1; s_cmp_lg_u32 s9, 0; s_cbranch_scc1 again${:uid}";
    let body = format!(
        r#"%r = call i32 asm "{}", "=&v,v,s,~{{s9}},~{{scc}}"(i32 %x, i32 %n)"#,
        text.replace("; ", "\\0A")
    );
    check(&Machine::ALL, &body, |at, x, _| {
        (1..=rows::N).rev().fold(x[at], |all, n| (all ^ (n * (n & 1))) << 1)
    });
}

#[test]
fn a_register_lasts_from_one_statement_to_the_next() {
    let body = r#"call void asm sideeffect "v_not_b32 v40, $0", "v,~{v40}"(i32 %x)
        %between = mul i32 %y, 3
        %r = call i32 asm sideeffect "v_xor_b32 $0, v40, $1", "=v,v"(i32 %between)"#;
    check(&Machine::ALL, body, |at, x, y| !x[at] ^ y[at].wrapping_mul(3));
}

#[test]
fn the_text_may_set_the_rounding_mode() {
    let body = r#"%nearest = uitofp i32 %x to float
        call void asm sideeffect "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3", ""()
        %down = uitofp i32 %x to float
        %differs = fcmp one float %nearest, %down
        %r = zext i1 %differs to i32"#;
    check(&Machine::ALL, body, |at, x, _| (f64::from(x[at] as f32) > x[at].into()).into());
}

#[test]
fn what_cannot_be_followed_is_named() {
    for (text, constraints, message) in [
        (
            "v_frob $0, $1",
            "=v,v",
            "in the assembly `v_frob $0, $1`: v_frob is not a known instruction",
        ),
        ("v_mov_b32 $0, $2", "=v,v", "there is no operand $2"),
        ("v_mov_b32 $0, $1", "=v,i", "operand 1 of the assembly must be a constant"),
        ("v_mov_b32 $0, $1", "=v,7", "is tied to no output"),
        ("v_mov_b32 $0, $1", "=v", "do not match the operands"),
        ("v_mov_b32 $0, $1", "=v,m", "the constraint `m` is not supported"),
        ("v_mov_b32 $0, v3", "=v,v", "assembly that reads v3 without an input there"),
        ("s_cselect_b32 $0, 1, 0", "=s,v", "reads SCC before it sets it"),
        ("s_mov_b64 exec, -1", "=v,v", "assembly that writes exec"),
        ("v_cmpx_eq_u32 vcc, 0, $1", "=v,v", "assembly that writes exec"),
        ("s_branch 0", "=v,v", "branch"),
        ("v_writelane_b32 $0, 0, 1", "=v,v", "writes another lane"),
        (".word 0", "=v,v", "a directive in inline assembly"),
    ] {
        let source = kernel(&format!(r#"%r = call i32 asm "{text}", "{constraints}"(i32 %x)"#));
        let error = Compiler::new().compile("k.ll", source, Emit::Asm).unwrap_err();
        assert!(error.message().contains(message), "{error}");
        assert_eq!(error.position().unwrap().0, 9);
    }
}

//! Random assembly on a few registers, in a loop that lanes leave at different times.

use fastrand::Rng;
use wavelift::Stress;
use wavelift_tests::{Build, Machine, rows};

/// Two results that the loop carries, two inputs, and two registers that the text names.
const VECTORS: [&str; 6] = ["$0", "$1", "$2", "$3", "v0", "v6"];
const SCALARS: [&str; 3] = ["$4", "s0", "s9"];
const WRITTEN: [usize; 4] = [0, 1, 4, 5];

#[derive(Clone, Copy, Default)]
struct Lane {
    v: [u32; 6],
    s: [u32; 3],
    vcc: bool,
    scc: bool,
}

type Step = (String, Box<dyn Fn(&mut Lane)>);

fn step(random: &mut Rng, vcc: &str, is_rdna: bool) -> Step {
    let (d, a, b) = (WRITTEN[random.usize(..4)], random.usize(..6), random.usize(..6));
    let (t, p, q, k) = (random.usize(1..3), random.usize(..3), random.usize(..3), random.u32(..));
    let ([vd, va, vb], [st, sp, sq]) =
        ([d, a, b].map(|it| VECTORS[it]), [t, p, q].map(|it| SCALARS[it]));
    let carrying = if is_rdna { "v_add_co_ci_u32" } else { "v_addc_co_u32" };
    let sum = |a: u32, b: u32, carry: bool| a.carrying_add(b, carry);
    let mut all: Vec<Step> = Vec::new();
    let mut add = |text: String, run: Box<dyn Fn(&mut Lane)>| all.push((text, run));
    add(format!("v_xor_b32 {vd}, {k:#x}, {va}"), Box::new(move |x| x.v[d] = k ^ x.v[a]));
    add(
        format!("v_mul_lo_u32 {vd}, {va}, {sp}"),
        Box::new(move |x| x.v[d] = x.v[a].wrapping_mul(x.s[p])),
    );
    add(format!("V_CMP_LT_U32 {vcc}, {va}, {vb}"), Box::new(move |x| x.vcc = x.v[a] < x.v[b]));
    add(format!("v_cmp_gt_u32 {vcc}, {k}, {vb}"), Box::new(move |x| x.vcc = k > x.v[b]));
    add(
        format!("v_cndmask_b32 {vd}, {va}, {vb}, {vcc}"),
        Box::new(move |x| x.v[d] = x.v[if x.vcc { b } else { a }]),
    );
    add(
        format!("v_add_co_u32 {vd}, {vcc}, {k}, {vb}"),
        Box::new(move |x| (x.v[d], x.vcc) = sum(k, x.v[b], false)),
    );
    add(
        format!("{carrying} {vd}, {vcc}, {va}, {vb}, {vcc}"),
        Box::new(move |x| (x.v[d], x.vcc) = sum(x.v[a], x.v[b], x.vcc)),
    );
    add(
        format!("s_add_u32 {st}, {sp}, {k}"),
        Box::new(move |x| (x.s[t], x.scc) = sum(x.s[p], k, false)),
    );
    add(
        format!("s_addc_u32 {st}, {sp}, {sq}"),
        Box::new(move |x| (x.s[t], x.scc) = sum(x.s[p], x.s[q], x.scc)),
    );
    add(
        format!("s_cselect_b32 {st}, {sp}, {k}"),
        Box::new(move |x| x.s[t] = if x.scc { x.s[p] } else { k }),
    );
    all.swap_remove(random.usize(..all.len()))
}

fn kernel(text: &str) -> String {
    format!(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
           entry:
             %id = call i32 @llvm.amdgcn.workitem.id.x()
             %src = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %id
             %dst = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %id
             %row = load [2 x i32], ptr addrspace(1) %src
             %x = extractvalue [2 x i32] %row, 0
             %y = extractvalue [2 x i32] %row, 1
             %trips = and i32 %x, 3
             br label %loop
           loop:
             %i = phi i32 [0, %entry], [%next, %loop]
             %a = phi i32 [%y, %entry], [%c, %loop]
             %b = phi i32 [%n, %entry], [%d, %loop]
             %both = call {{i32, i32}} asm "{text}", "=&v,=&v,v,v,s,0,1,~{{vcc}},~{{scc}}"(i32 %x, i32 %y, i32 %i, i32 %a, i32 %b)
             %c = extractvalue {{i32, i32}} %both, 0
             %d = extractvalue {{i32, i32}} %both, 1
             %next = add i32 %i, 1
             %more = icmp ult i32 %i, %trips
             br i1 %more, label %loop, label %done
           done:
             store {{i32, i32}} %both, ptr addrspace(1) %dst
             ret void
           }}"#
    )
}

#[test]
fn random_assembly_gives_what_each_lane_computes() {
    for seed in 0..210 {
        let (mut random, machine) = (Rng::with_seed(seed), Machine::ALL[seed as usize % 7]);
        let stress = [&[][..], &[], &[Stress::Spills], &[Stress::Moves], &[Stress::Divergence]];
        let build = Build {
            stress: stress[seed as usize % 5].to_vec(),
            ..Build::new(machine, seed % 3 != 0)
        };
        let vcc = if build.target().wave_size() == 32 { "vcc_lo" } else { "vcc" };
        let steps: Vec<Step> =
            (0..14).map(|_| step(&mut random, vcc, machine.gpu == "gfx1100")).collect();
        let opening = format!(
            r"v_mov_b32 v0, 1\0Av_mov_b32 v6, $2\0As_mov_b32 s9, -1\0As_add_u32 s0, $4, 0\0Av_cmp_eq_u32 {vcc}, 0, v0"
        );
        let source = kernel(&steps.iter().fold(opening, |text, step| text + r"\0A\09" + &step.0));
        let (input, mut expected) = (rows::input(seed), vec![0; rows::WORDS]);
        for (row, out) in input.chunks(rows::ROW_WORDS).zip(expected.chunks_mut(rows::ROW_WORDS)) {
            let (x, y) = (row[0], row[1]);
            out[..2].copy_from_slice(&(0..=x & 3).fold([y, rows::N], |[a, b], trip| {
                let mut lane =
                    Lane { v: [a, b, x, y, 1, x], s: [trip, trip, !0], ..Lane::default() };
                steps.iter().for_each(|step| step.1(&mut lane));
                [lane.v[0], lane.v[1]]
            }));
        }
        let outcome =
            build.compile(&source).and_then(|it| rows::check_object(&it, &input, &expected));
        outcome.unwrap_or_else(|why| panic!("seed {seed}, {build}: {why}\n{source}"));
    }
}

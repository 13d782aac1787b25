//! More live values than registers, in both banks at once.

use std::fmt::Write;
use wavelift_amdgpu::abi::KernelMetadata;
use wavelift_amdgpu::object::CodeObject;
use wavelift_tests::{Machine, rows};

/// Two chains, one for each lane and one for the wave, that are summed last link first.
fn run(machine: Machine, workgroup: u32, vgprs: usize, sgprs: usize) -> KernelMetadata {
    run_with(machine, &format!(r#""amdgpu-flat-work-group-size"="1,{workgroup}""#), vgprs, sgprs)
}

fn run_with(machine: Machine, attributes: &str, vgprs: usize, sgprs: usize) -> KernelMetadata {
    let mut source = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %s0) {attributes} {{
        %id = call i32 @llvm.amdgcn.workitem.id.x()
        %from = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %id
        %v0 = load i32, ptr addrspace(1) %from
        %t0 = freeze i32 %v0\n"
    );
    let mut links = Vec::new();
    for (chain, count) in [('v', vgprs), ('s', sgprs)] {
        for i in 0..count {
            writeln!(source, "%{chain}{i}.m = mul i32 %{chain}{i}, %{chain}{i}\n%{chain}{} = add i32 %{chain}{i}.m, %{chain}0", i + 1).unwrap();
            links.push(format!("%{chain}{}", i + 1));
        }
    }
    for (i, link) in links.iter().rev().enumerate() {
        writeln!(source, "%t{i}.r = call i32 @llvm.fshl.i32(i32 %t{i}, i32 %t{i}, i32 5)\n%t{} = xor i32 %t{i}.r, {link}", i + 1).unwrap();
    }
    writeln!(source, "%to = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %id\nstore i32 %t{}, ptr addrspace(1) %to\nret void\n}}", links.len()).unwrap();

    let chain = |first: u32, count| {
        std::iter::successors(Some(first), move |&x| Some(x.wrapping_mul(x).wrapping_add(first)))
            .skip(1)
            .take(count)
    };
    let (input, mut expected) = (rows::input(1), vec![0; rows::WORDS]);
    for at in (0..rows::WORDS).step_by(rows::ROW_WORDS) {
        let links: Vec<u32> = chain(input[at], vgprs).chain(chain(rows::N, sgprs)).collect();
        expected[at] = links.iter().rev().fold(input[at], |sum, link| sum.rotate_left(5) ^ link);
    }
    let object = machine.compile(&source, false).unwrap();
    rows::check_object(&object, &input, &expected).unwrap();
    CodeObject::load(&object, 0).unwrap().kernels.remove(0).metadata
}

#[test]
fn sgpr_spills_get_vgprs_when_those_are_full_too() {
    let kernel = run(Machine::GFX900, 1024, 100, 300);
    assert!(kernel.vgpr_spill_count > 0 && kernel.sgpr_spill_count > 128);
    assert!(kernel.vgpr_count <= 64);
}

#[test]
fn an_occupancy_request_gives_way_to_sgpr_spills() {
    let attributes = r#""amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="8""#;
    let kernel = run_with(Machine::GFX900, attributes, 30, 3200);
    assert!(kernel.sgpr_spill_count > 3000 && kernel.vgpr_count > 64);
}

#[test]
fn spills_beyond_the_reach_of_an_offset_come_back() {
    for machine in [Machine::GFX900, Machine::GFX942] {
        assert!(run(machine, 1024, 1200, 0).private_segment_fixed_size > 4096);
    }
}

#[test]
fn a_unified_file_spills_to_agprs_before_scratch() {
    let kernel = run(Machine::GFX942, 256, 300, 0);
    assert!(kernel.vgpr_spill_count > 0);
    assert_eq!(kernel.private_segment_fixed_size, 0);
}

#[test]
fn sgpr_spills_that_find_no_lane_go_to_scratch() {
    for (machine, sgprs) in
        [(Machine::GFX900, 3000), (Machine::GFX942, 7200), (Machine::GFX1100, 5800)]
    {
        let kernel = run(machine, 1024, 30, sgprs);
        assert!(kernel.sgpr_spill_count > 64 * kernel.vgpr_count.min(40), "{machine}");
        assert!(kernel.private_segment_fixed_size > 0, "{machine}");
    }
}

/// Under a divergent branch, across a call, and beyond the reach of an immediate offset.
#[test]
fn a_function_keeps_thousands_of_sgprs_in_scratch() {
    const COUNT: u32 = 2200;
    let links: String = (0..COUNT)
        .map(|i| format!("%m{i} = mul i32 %s{i}, %s{i}\n%s{} = add i32 %m{i}, %s0\n", i + 1))
        .collect();
    let sums: String = (0..COUNT)
        .map(|i| {
            format!("%r{i} = mul i32 %t{i}, 3\n%t{} = xor i32 %r{i}, %s{}\n", i + 1, COUNT - i)
        })
        .collect();
    let source = format!(
        "define weak i32 @same(i32 %x) {{ ret i32 %x }}
         define i32 @f(i32 inreg %s0, i32 %x) noinline {{
           %large = alloca [1200 x i32], addrspace(5)
           store volatile i32 %x, ptr addrspace(5) %large
           {links}%t0 = call i32 @same(i32 %x)
           {sums}ret i32 %t{COUNT}
         }}
         define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %odd = trunc i32 %id to i1
           br i1 %odd, label %call, label %join
         call:
           %got = call i32 @f(i32 inreg %n, i32 %id)
           br label %join
         join:
           %r = phi i32 [%got, %call], [%id, %0]
           %to = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %id
           store i32 %r, ptr addrspace(1) %to
           ret void
         }}"
    );
    let next = |&x: &u32| Some(x.wrapping_mul(x).wrapping_add(rows::N));
    let links: Vec<u32> =
        std::iter::successors(Some(rows::N), next).skip(1).take(COUNT as usize).collect();
    let mut expected = vec![0; rows::WORDS];
    for (id, row) in (0u32..).zip(expected.chunks_mut(rows::ROW_WORDS)) {
        let sum = links.iter().rev().fold(id, |sum, link| sum.wrapping_mul(3) ^ link);
        row[0] = if id % 2 == 1 { sum } else { id };
    }
    for machine in [Machine::GFX900, Machine::GFX1100] {
        rows::check_on(machine, &source, false, &rows::input(1), &expected).unwrap();
    }
}

/// More of them than one VGPR of a narrow wave has lanes, though the function's values need few.
#[test]
fn a_function_saves_the_sgprs_that_its_assembly_changes() {
    let high = || 34..100;
    let text: String = high().map(|index| format!("s_mov_b32 s{index}, -1\\0A")).collect();
    let clobbers: Vec<String> = high().map(|index| format!("~{{s{index}}}")).collect();
    let source = format!(
        r#"define weak void @f() noinline {{
             call void asm sideeffect "{text}", "{}"()
             ret void
           }}
           define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
             %id = call i32 @llvm.amdgcn.workitem.id.x()
             call void @f()
             %to = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %id
             store i32 %n, ptr addrspace(1) %to
             ret void
           }}"#,
        clobbers.join(",")
    );
    let mut expected = vec![0; rows::WORDS];
    expected.chunks_mut(rows::ROW_WORDS).for_each(|row| row[0] = rows::N);
    rows::check_on(Machine::GFX1100, &source, false, &rows::input(1), &expected).unwrap();
}

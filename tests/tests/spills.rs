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

//! `wavelift run`, as a user calls it.

use super::{Folder, Outcome};

/// Each work-item sets `out` to `in + step`, by way of LDS.
const KERNEL: &str = "
define amdgpu_kernel void @add(ptr addrspace(1) %out, ptr addrspace(1) %in, ptr addrspace(3) %lds, i32 %step) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %through = getelementptr i32, ptr addrspace(3) %lds, i32 %id
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %from
  store volatile i32 %x, ptr addrspace(3) %through
  %y = load volatile i32, ptr addrspace(3) %through
  %sum = add i32 %y, %step
  store i32 %sum, ptr addrspace(1) %to
  ret void
}";

/// Runs two work-items that add 10.
fn add(folder: &Folder, out: &str, input: &str) -> Outcome {
    let arguments = format!("--arg {out} --arg {input} --arg lds:8 --arg bytes:0a000000");
    folder.pipe(KERNEL, &format!("run - --mcpu gfx900 --grid 1 --block 2 {arguments}"))
}

#[test]
fn an_object_runs_and_its_buffers_and_statistics_are_given() {
    let folder = Folder::new();
    folder.pipe(KERNEL, "compile - -o add.hsaco").success();
    let outcome = folder.run(
        "run add.hsaco --kernel add --grid 2 --block 3 --stats stats.json \
         --arg i32[4] --arg i32[]:1,2,3 --arg lds:12 --arg i32:-2",
    );
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.success(), "arg0: -1 0 1 0\narg1: 1 2 3\n");
    let stats: serde_json::Value = serde_json::from_slice(&folder.read("stats.json")).unwrap();
    let [all, valu, salu, memory, cycles] = ["instructions", "valu", "salu", "memory", "cycles"]
        .map(|key| stats[key].as_u64().unwrap());
    assert!(memory >= 2 * 5 && valu + salu + memory < all && 4 * all < cycles, "{stats}");
}

#[test]
fn raw_files_go_in_and_out() {
    let folder = Folder::new();
    folder.write("x", [1, 0, 0, 0, 2, 0, 0, 0]);
    let outcome = add(&folder, "out:9:y", "in:x");
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.success(), "");
    assert_eq!(folder.read("y"), [11, 0, 0, 0, 12, 0, 0, 0, 0]);
    add(&folder, "inout:x:z", "in:y").success();
    assert_eq!(folder.read("z"), [21, 0, 0, 0, 22, 0, 0, 0]);
}

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), data].concat()
}

#[test]
fn arrays_keep_their_type_and_shape() {
    let folder = Folder::new();
    folder.write("x.npy", npy("<i4", "(2, 1)", &[1, 0, 0, 0, 2, 0, 0, 0]));
    for (out, shape) in [("inout:x.npy:y.npy", &[2, 1][..]), ("out:i32[2]:y.npy", &[2])] {
        add(&folder, out, "in:x.npy").success();
        let file = folder.read("y.npy");
        let array = npyz::NpyFile::new(&file[..]).unwrap();
        assert_eq!(array.shape(), shape);
        assert_eq!(array.into_vec::<i32>().unwrap(), [11, 12]);
    }
    for wrong in [npy(">i4", "(2,)", &[0; 8]), npy("<i4", "(3,)", &[0; 8]), vec![0; 8]] {
        folder.write("x.npy", wrong);
        add(&folder, "i32[2]", "in:x.npy").fails(1, "x.npy");
    }
}

#[test]
fn a_fault_exits_with_1_and_writes_nothing() {
    let folder = Folder::new();
    folder.write("y", b"kept");
    let outcome = add(&folder, "out:4:y", "i32[2]");
    outcome.fails(1, "outside argument 0");
    outcome.fails(1, "lane 1");
    assert_eq!(folder.read("y"), b"kept");
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    let folder = Folder::new();
    for arg in ["i32", "i32[x]", "u8:256", "out:8", "out:x:y", "in:", "inout:x"] {
        add(&folder, arg, "i32[2]").fails(2, "--arg");
    }
    for grid in ["0", "1,1,1,1", "1,", "x"] {
        folder.run(&format!("run fill.ll --grid {grid} --block 1")).fails(2, "--grid");
    }
}

//! The loads that transpose, with each lane's row at an address of its own.

use fastrand::Rng;
use wavelift_emulator::FaultKind;
use wavelift_tests::{Build, emulate};

use crate::products::places;
use crate::registers::Registers;
use crate::{GFX950, RDNA4, compile, kernel, launch, run, vector};

/// For an element of a lane's result, the lane that read it and its number there.
type Origin = fn(usize, usize) -> (usize, usize);

fn check(
    found: &Registers,
    rows: &Registers,
    (items, bits): (usize, usize),
    origin: impl Fn(usize, usize) -> (usize, usize),
    what: &str,
) {
    for (lane, item) in places(found.lanes(), items) {
        let (reader, at) = origin(lane, item);
        assert_eq!(
            found.get(lane, item, bits),
            rows.get(reader, at, bits),
            "element {item} of lane {lane}: {what}"
        );
    }
}

/// Stores `%a` to LDS, and gives the address of its byte `offset` as `%row`.
fn in_lds(offset: usize) -> String {
    format!(
        "%slot = getelementptr [32 x i8], ptr addrspace(3) @shared, i32 %lane, i32 16
         store <4 x i32> %a, ptr addrspace(3) %slot, align 16
         fence syncscope(\"workgroup\") acq_rel
         %row = getelementptr i8, ptr addrspace(3) %slot, i32 {offset}\n"
    )
}

#[test]
fn from_lds() {
    let rows = Registers::random(64, &mut Rng::with_seed(1));
    let halves: Origin = |lane, item| (lane & 48 | item << 2 | lane >> 2 & 3, lane & 3);
    let bytes: Origin = |lane, item| (lane & 48 | item << 1 | lane >> 3 & 1, lane & 7);
    let square: Origin = |lane, item| (lane & 48 | item, lane & 15);
    for (name, ty, size, origin) in [
        ("tr16.b64", "<4 x i16>", (4, 16), halves),
        ("tr16.b64", "<4 x half>", (4, 16), halves),
        ("tr16.b64", "<4 x bfloat>", (4, 16), halves),
        ("tr8.b64", "<2 x i32>", (8, 8), bytes),
        ("tr6.b96", "<3 x i32>", (16, 6), square),
        ("tr4.b64", "<2 x i32>", (16, 4), square),
    ] {
        let body = in_lds(0)
            + &format!("%r = call {ty} @llvm.amdgcn.ds.read.{name}(ptr addrspace(3) %row)");
        check(&run(GFX950, &[("<4 x i32>", &rows)], ty, &body), &rows, size, origin, name);
    }
}

/// In wave64, the upper lanes get the second half of what wave32 gives to each lane.
#[test]
fn from_global_memory() {
    let halves: Origin = |lane, item| (lane & 24 | item, lane & 7);
    let bytes: Origin =
        |lane, item| (lane & 16 | (item & 4) << 1 | (lane & 8) >> 1 | item & 3, lane & 7);
    for waves @ (_, lanes) in RDNA4 {
        let (rows, items) = (Registers::random(lanes, &mut Rng::with_seed(2)), 256 / lanes);
        for (name, ty, bits, origin) in [
            ("b128", vector(items, "i16"), 16, halves),
            ("b128", vector(items, "half"), 16, halves),
            ("b64", vector(items / 4, "i32"), 8, bytes),
        ] {
            let body = format!(
                "%r = call {ty} @llvm.amdgcn.global.load.tr.{name}(ptr addrspace(1) %a.at)"
            );
            let found = run(waves, &[("i32", &rows)], &ty, &body);
            check(
                &found,
                &rows,
                (items, bits),
                |lane, item| origin(lane % 32, item + lane / 32 * 4),
                &body,
            );
        }
    }
}

#[test]
fn inactive_lanes_and_misaligned_rows_stop_the_launch() {
    let load = "call <2 x i32> @llvm.amdgcn.ds.read.tr8.b64(ptr addrspace(3) %row)";
    let partial = format!(
        "%is_low = icmp ult i32 %lane, 48
         br label %test
       test:
         br i1 %is_low, label %low, label %done
       low:
         %loaded = {load}
         br label %done
       done:
         %r = phi <2 x i32> [%loaded, %low], [zeroinitializer, %test]"
    );
    let inputs = [("<4 x i32>", &Registers::zero(64))];
    for (body, kind) in [
        (in_lds(0) + &partial, FaultKind::Unsupported),
        (in_lds(4) + "%r = " + load, FaultKind::Memory),
    ] {
        let object = compile(&Build::new(GFX950.0, true), &kernel(64, &inputs, "<2 x i32>", &body));
        let error = emulate(&object, &launch(64, &inputs)).unwrap_err();
        assert_eq!(error.fault_kind(), Some(kind), "{error}");
        assert!(error.to_string().contains("transposing load"), "{error}");
    }
}

//! Corners of LLVM's semantics that a back end can get wrong without any operation being wrong.
//! Each kernel runs on every kind of machine, and is compared with a Rust function of the lane.

mod calls;
mod fat_pointers;
mod lanes;
mod memory;
mod poison;
mod rounding;
mod stack;
mod vectors;
mod whole_wave;

use wavelift_tests::{Build, Machine, rows};

/// A kernel whose `body` defines the `i32` `%r` from `%tid`, `%n` and the lane's input word `%a`.
/// It starts in the block `%entry`, and `%row` points at the lane's row of the output.
fn kernel(definitions: &str, body: &str) -> String {
    format!(
        "target datalayout = \"A5\"
{definitions}
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %tid
  %own = getelementptr i32, ptr addrspace(1) %in, i32 %tid
  %a = load i32, ptr addrspace(1) %own
{body}
  store <16 x i32> zeroinitializer, ptr addrspace(1) %row
  store i32 %r, ptr addrspace(1) %row
  ret void
}}"
    )
}

/// Both levels on each machine, and the other allocator and each stress switch on one.
fn builds() -> impl Iterator<Item = Build> {
    let plain = Machine::ALL.into_iter().flat_map(|it| [false, true].map(|o| Build::new(it, o)));
    plain.chain(Build::new(Machine::GFX900, true).variants())
}

/// `expected` takes the lane, its input word and the wave size.
#[track_caller]
fn check(definitions: &str, body: &str, expected: impl Fn(u32, u32, u32) -> u32) {
    let (source, input) = (kernel(definitions, body), rows::input(1));
    for build in builds() {
        let mut words = vec![0; rows::WORDS];
        for (lane, row) in (0..).zip(words.chunks_mut(rows::ROW_WORDS)) {
            row[0] = expected(lane, input[lane as usize], build.target().wave_size());
        }
        let outcome = build.compile(&source).and_then(|it| rows::check_object(&it, &input, &words));
        outcome.unwrap_or_else(|failure| panic!("with {build}, {failure}\n{source}"));
    }
}

//! A code object is refused, or loads. Its kernels then run to their end or to a fault, which takes
//! the decoder, the printer and the emulator through whatever bytes they hold.

#![no_main]

use wavelift_amdgpu::abi::{ArgKind, ArgMetadata};
use wavelift_amdgpu::object::CodeObject;
use wavelift_emulator::{Arg, Launch};

/// A larger image or argument only takes longer to copy.
const MAX_BYTES: usize = 1 << 20;

fn argument(declared: &ArgMetadata) -> Arg {
    match declared.kind {
        ArgKind::DynamicSharedPointer => Arg::Lds(64),
        ArgKind::ByValue => Arg::Value(vec![1; MAX_BYTES.min(declared.size as usize)]),
        _ => Arg::buffer(&[3u32; 64]),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(object) = CodeObject::load(bytes, 0) else { return };
    for kernel in object.kernels.iter().take(2).filter(|_| object.image.len() <= MAX_BYTES) {
        let explicit = kernel.metadata.args.iter().filter(|arg| !arg.kind.is_hidden());
        let mut launch = Launch::new([1; 3], [3, 1, 1], explicit.map(argument).collect::<Vec<_>>());
        (launch.step_limit, launch.stack_bytes) = (300, 256);
        _ = wavelift_emulator::run(bytes, &launch.of_kernel(&kernel.metadata.name));
    }
});

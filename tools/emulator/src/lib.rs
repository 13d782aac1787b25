//! A strict emulator of AMD GPU code objects.
//!
//! It loads a finished code object from any compiler, starts waves from the kernel descriptor as
//! the runtime would, and decodes bytes. It stops with a [`Fault`] wherever hardware would silently
//! misbehave. The few rules that a released LLVM breaks give a [`Warning`] instead, unless the
//! launch is [strict](Launch::strict).
//!
//! ```no_run
//! use wavelift_emulator::{Arg, Launch};
//!
//! let object = std::fs::read("scale.hsaco")?;
//! let args = [Arg::buffer(&[1.0f32; 64]), Arg::value(2.5f32)];
//! let outcome = wavelift_emulator::run(&object, &Launch::new([1, 1, 1], [64, 1, 1], args))?;
//! assert_eq!(outcome.buffer::<f32>(0), [2.5; 64]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checks;
mod counters;
mod errata;
mod error;
mod execute;
mod host;
mod launch;
mod llvm_bugs;
mod memory;
mod program;
mod runtime;
mod semantics;
mod spelling;
mod timing;
mod unwritten;
mod wave;
mod workgroup;

use wavelift_amdgpu::object::CodeObject;

pub use error::{Error, Fault, FaultKind, Warning};
pub use host::Printed;
pub use launch::{Arg, Launch, Outcome, Scalar, Stats};
pub use spelling::Element;

/// Runs one kernel of a code object, linked or not, to its end.
pub fn run(object: &[u8], launch: &Launch) -> Result<Outcome, Error> {
    let mut object = CodeObject::load(object, memory::IMAGE_BASE).map_err(Error::Object)?;
    object.target = runtime::target_of(&object, launch)?;
    let kernel = runtime::choose_kernel(&object, launch)?;
    let (mut memory, mut host) = (memory::Memory::new(&object), host::Host::default());
    let dispatch = runtime::Dispatch::new(object.target, kernel, launch, &mut memory, &mut host)?;
    let mut gpu = workgroup::Gpu::new(&object, &dispatch, &mut memory, &mut host);
    for z in 0..launch.grid[2] {
        for y in 0..launch.grid[1] {
            (0..launch.grid[0]).try_for_each(|x| gpu.run_workgroup([x, y, z]))?;
        }
    }
    let (stats, warnings) = (gpu.stats, gpu.warnings);
    let buffers = dispatch.buffers.iter().map(|&address| memory.take(address)).collect();
    Ok(Outcome { buffers, stats, warnings, printed: host.finish(&mut memory, &object.printf) })
}

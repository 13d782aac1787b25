//! A strict emulator of AMD GPU code objects.
//!
//! It loads a finished code object from any compiler, starts waves from the kernel descriptor as
//! the runtime would, and decodes bytes. It stops with a [`Fault`] wherever hardware would silently
//! misbehave.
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

mod error;
mod launch;

pub use error::{Error, Fault, FaultKind};
pub use launch::{Arg, Launch, Outcome, Scalar, Stats};

/// Runs one kernel of a code object, linked or not, to its end.
pub fn run(_object: &[u8], _launch: &Launch) -> Result<Outcome, Error> {
    Err(Error::Object("the emulator cannot load code objects yet".into()))
}

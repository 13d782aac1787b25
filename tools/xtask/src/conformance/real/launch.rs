//! A launch on seeded inputs, built an argument at a time.

use wavelift_emulator::{Arg, Launch};

use crate::context::Result;
use crate::corpus::{Number, Setup};

pub(super) const WORD: Number = Number::Integer { bytes: 4, signed: false };

pub(super) struct Trial {
    pub(super) setup: Setup,
    /// Whether the kernel declares what its buffers hold.
    pub(super) is_typed: bool,
}

impl Trial {
    /// Real kernels store `undef`, as in the padding of a struct, so that is no fault.
    pub(super) fn new(mut launch: Launch, step_limit: u64, is_typed: bool) -> Self {
        (launch.step_limit, launch.check_unwritten) = (step_limit, false);
        Self { setup: Setup { launch, types: Vec::new(), compared: Vec::new() }, is_typed }
    }

    pub(super) fn add_value(&mut self, arg: Arg) {
        self.setup.launch.args.push(arg);
        self.setup.types.push(WORD);
    }

    pub(super) fn add_buffer(&mut self, number: Number, values: impl Iterator<Item = f64>) {
        self.add_compared(Arg::Buffer(encode(number, values)), number);
    }

    /// An image of 64 by 64 texels, each of four floats.
    pub(super) fn add_image(&mut self, values: impl Iterator<Item = f64>) -> Result {
        let mut image: Arg = "image:64x64:rgba:f32:f32[16384]".parse()?;
        if let Arg::Image(_, texels) = &mut image {
            *texels = encode(Number::Single, values.take(texels.len() / 4));
        }
        self.add_compared(image, Number::Single);
        Ok(())
    }

    fn add_compared(&mut self, arg: Arg, number: Number) {
        self.setup.compared.push((self.setup.types.len(), number));
        self.setup.launch.args.push(arg);
        self.setup.types.push(number);
    }

    /// The buffers of a launch that writes nothing.
    pub(super) fn before(&self) -> Vec<&[u8]> {
        let args = self.setup.launch.args.iter();
        args.map(
            |arg| {
                if let Arg::Buffer(bytes) | Arg::Image(_, bytes) = arg { &bytes[..] } else { &[] }
            },
        )
        .collect()
    }
}

pub(super) fn encode(number: Number, values: impl Iterator<Item = f64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    values.for_each(|value| bytes.extend_from_slice(&number.encode(value)[..number.bytes()]));
    bytes
}

//! What each corpus kernel computes, as plain sequential Rust. Neither a GPU compiler nor the
//! emulator has a part in these results.

mod clang;
mod tensor;

use wavelift_emulator::{Arg, Scalar};

use super::compare::SHAKE;
use super::launch::Setup;
use crate::context::Result;

/// Of an output with more elements than this, a sample is computed.
const SAMPLE: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Reference {
    /// Does what the whole launch does.
    Launch(fn(&mut Call)),
    /// Gives any element of one argument. The launch may be of a few of the program's workgroups.
    Elements(usize, tensor::Element),
}

impl Reference {
    pub(super) fn of(corpus: &str, gpu: &str, kernel: &str) -> Option<Self> {
        match (corpus, kernel) {
            ("tinygrad", _) => {
                tensor::tinygrad(gpu, kernel).map(|element| Self::Elements(0, element))
            }
            ("triton-llvm22", "histogram") => Some(Self::Launch(triton_histogram)),
            ("triton-llvm22", _) => tensor::triton(kernel).map(|(arg, it)| Self::Elements(arg, it)),
            _ => clang::reference(kernel).map(Self::Launch),
        }
    }

    /// What the buffers should hold, with the input shaken by this seed if there is one. `actual` tells
    /// which elements of an output were written, and stands for those outside the sample.
    pub(super) fn expected(
        self,
        setup: &Setup,
        shake: Option<u64>,
        actual: &[Vec<u8>],
    ) -> Result<Vec<Vec<u8>>> {
        let bytes = |arg: &Arg| match arg {
            Arg::Value(bytes) | Arg::Buffer(bytes) => bytes.clone(),
            _ => Vec::new(),
        };
        let shaken = shake.map(|seed| setup.shaken(seed));
        let launch = shaken.as_ref().unwrap_or(&setup.launch);
        let args = launch.args.iter().map(bytes).collect();
        let mut call = Call {
            grid: launch.grid,
            block: launch.block,
            args,
            shake: shake.map_or(1.0, |_| 1.0 + SHAKE),
        };
        match self {
            Self::Launch(run) => run(&mut call),
            Self::Elements(arg, element) => {
                let args = setup.types.iter().copied().zip(call.args.iter().map(Vec::as_slice));
                let (inputs, number) = (tensor::Inputs { args: args.collect() }, setup.types[arg]);
                let before = bytes(&setup.launch.args[arg]);
                let written = number.differences(&actual[arg], &before);
                let sample = fastrand::Rng::with_seed(1).choose_multiple(written, SAMPLE);
                if sample.is_empty() {
                    return Err(format!("argument {arg} was not written").into());
                }
                let (mut output, size) = (actual[arg].clone(), number.bytes());
                for index in sample {
                    let value = number.encode(element(&inputs, index));
                    output[index * size..][..size].copy_from_slice(&value[..size]);
                }
                call.args[arg] = output;
            }
        }
        Ok(call.args)
    }
}

/// A launch, with the bytes of each argument.
pub(super) struct Call {
    grid: [u32; 3],
    block: [u32; 3],
    args: Vec<Vec<u8>>,
    /// A factor for a term that others cancel whatever the input is, so that shaking the input cannot
    /// show its size. It is 1 unless the input is shaken.
    shake: f64,
}

impl Call {
    fn buffer<T: Scalar>(&self, arg: usize) -> Vec<T> {
        T::read_all(&self.args[arg])
    }

    fn value<T: Scalar>(&self, arg: usize) -> T {
        self.buffer(arg)[0]
    }

    /// Work-items along an axis.
    fn size(&self, axis: usize) -> usize {
        (self.grid[axis] * self.block[axis]) as usize
    }

    fn update<T: Scalar>(&mut self, arg: usize, change: impl FnOnce(&mut [T])) {
        let mut values = self.buffer(arg);
        change(&mut values);
        self.args[arg].clear();
        values.into_iter().for_each(|value| value.append_to(&mut self.args[arg]));
    }

    /// Sets each work-item's element of the first buffer from its number and the old element.
    fn map<T: Scalar>(&mut self, each: impl Fn(usize, T) -> T) {
        let items = self.size(0) * self.size(1);
        self.update(0, |out| (0..items).for_each(|id| out[id] = each(id, out[id])));
    }
}

/// Keys past the end count as zeros, and have no weight.
fn triton_histogram(call: &mut Call) {
    let (keys, weights) = (call.buffer::<u32>(0), call.buffer::<f32>(1));
    let live = call.value::<u32>(4) as usize;
    let bin = |at: usize| if at < live { keys[at] as usize % 64 } else { 0 };
    let items = 512 * call.grid[0] as usize;
    call.update(2, |counts: &mut [u32]| (0..items).for_each(|at| counts[bin(at)] += 1));
    call.update(3, |sums: &mut [f32]| (0..live).for_each(|at| sums[bin(at)] += weights[at]));
}

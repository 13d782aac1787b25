//! A reference interpreter for generic and legalised MIR. It shares no arithmetic with the compiler.
//!
//! It runs `@k(out, in, n)` as [`crate::rows`] describes, after any pass up to instruction
//! selection. The whole workgroup goes in lock step, so a barrier has nothing to wait for. Each
//! value and branch that the compiler calls uniform is checked against the lanes that compute it.

mod arithmetic;
mod blame;
mod cell;
mod floats;
mod frame;
mod instructions;
mod intrinsics;
mod memory;
mod order;

pub use blame::Blame;

use crate::{Failure, rows};
use cell::Cell;
use frame::Prepared;
use memory::Memory;
use wavelift_amdgpu::Target;
use wavelift_analysis::DivergenceSources;
use wavelift_mir::Module;

/// A bit for each lane of the workgroup.
type Lanes = u64;

/// Why the kernel cannot go on.
type Result<T = ()> = std::result::Result<T, String>;

/// What the kernel leaves in `out`. The uniformity that is checked is that of `sources`.
pub fn run(
    module: &Module,
    target: &Target,
    sources: &impl DivergenceSources,
    input: &[u32],
) -> std::result::Result<Vec<u32>, Failure> {
    let functions = module.functions.values();
    let prepared: Vec<_> = functions.map(|function| Prepared::new(function, sources)).collect();
    let mut workgroup = Workgroup {
        module,
        prepared: &prepared,
        wave_size: target.wave_size() as usize,
        memory: Memory::new(module, input),
        steps: 0,
    };
    workgroup.launch().map_err(Failure::Faulted)?;
    Ok(workgroup.memory.out())
}

struct Workgroup<'m> {
    module: &'m Module,
    /// For each function that has a body.
    prepared: &'m [Option<Prepared>],
    wave_size: usize,
    memory: Memory,
    steps: usize,
}

impl Workgroup<'_> {
    fn launch(&mut self) -> Result {
        let id = self.module.find_function("k").ok_or("there is no @k")?;
        let kernel = &self.module.functions[id];
        let parts = kernel.params.iter().flat_map(|param| &param.parts);
        let arguments = parts.zip(memory::ARGUMENTS);
        let arguments = arguments.map(|(_, bits)| vec![Cell::of(bits.into()); rows::LANES]);
        self.call(id, arguments.collect(), !0, 0).map(drop)
    }

    /// The lanes of `active` that are in each wave, where there are any.
    fn waves(&self, active: Lanes) -> impl Iterator<Item = Lanes> + use<> {
        let whole = Lanes::MAX >> (rows::LANES - self.wave_size);
        let firsts = (0..rows::LANES).step_by(self.wave_size);
        firsts.map(move |first| active & whole << first).filter(|&lanes| lanes != 0)
    }
}

//! Records the attributor's findings as attributes.
//!
//! Requires generic MIR. Afterwards each function's `amdgpu-no-*` attributes name all that it and
//! its callees do without, and callees carry the launch limits of the kernels that reach them.
//! It walks the call graph and no CFG.

use wavelift_amdgpu::abi::ArgKind;
use wavelift_analysis::{Attribution, CallGraph, HiddenLayout, Need};
use wavelift_mir::{Error, Module, Stage};

use crate::Options;
use crate::shared::launch::need_for;

pub(crate) fn run(module: &mut Module, options: &Options) -> Result<(), Error> {
    let attribution = attribution(module, options)?;
    for (id, function) in &mut module.functions {
        log::debug!(
            "@{} needs [{}]",
            module.symbols[function.symbol].name.escape_debug(),
            Vec::from_iter(attribution.needs(id).iter().map(Need::name)).join(", ")
        );
        for &need in Need::ALL {
            match attribution.needs(id).contains(need) {
                true => function.attributes.remove(need.attribute()),
                false => function.attributes.set(need.attribute(), ""),
            }
        }
        if let Some(limits) = attribution.limits(id).filter(|_| !function.is_kernel()) {
            limits.record(&mut function.attributes);
        }
    }
    Ok(())
}

/// What each function of a generic module needs from its launch, and why.
pub fn attribution(module: &Module, options: &Options) -> Result<Attribution, Error> {
    if let Some(function) = module.functions.values().find(|f| f.stage != Stage::Generic) {
        return Err(Error::unsupported(function.loc, "running the attributor on legalised code"));
    }
    let version = options.version()?;
    let optional = version.hidden_args().iter().filter_map(|arg| {
        Some((need_for(arg.kind)?, arg.offset.into()..(arg.offset + arg.size).into()))
    });
    let lists_queue_ptr = version.hidden_arg(ArgKind::HiddenQueuePtr).is_some();
    let hidden = HiddenLayout { optional: optional.collect(), lists_queue_ptr };
    Attribution::new(module, &CallGraph::new(module), &hidden, &options.workers)
}

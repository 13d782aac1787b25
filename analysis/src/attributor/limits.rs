//! What the launches that can reach a function have in common, passed from kernels to callees.

use cranelift_entity::SecondaryMap;
use wavelift_mir::{Attributes, FuncId, Function, Module};

use crate::CallGraph;

const WORKGROUP_SIZE: &str = "amdgpu-flat-work-group-size";
const WAVES_PER_EU: &str = "amdgpu-waves-per-eu";
const WORKGROUP_COUNT: &str = "amdgpu-max-num-workgroups";
const UNIFORM_SIZE: &str = "uniform-work-group-size";

/// Bounds that hold whenever a function runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchLimits {
    /// The fewest and the most work-items in a workgroup.
    workgroup_size: [u32; 2],
    /// The occupancy that the registers must allow, and the most that is of any use.
    waves_per_eu: [u32; 2],
    workgroup_count: [u32; 3],
    /// No workgroup is partial.
    uniform_size: bool,
}

impl LaunchLimits {
    const UNKNOWN: Self = Self {
        workgroup_size: [1, 1024],
        waves_per_eu: [1, u32::MAX],
        workgroup_count: [u32::MAX; 3],
        uniform_size: false,
    };

    /// These limits, except where the function states its own.
    fn or_stated_by(self, function: &Function) -> Self {
        let stated = &function.attributes;
        let required =
            function.required_workgroup_size().map(|_| [function.max_workgroup_size(); 2]);
        let fewest_waves = || stated.numbers(WAVES_PER_EU).map(|[fewest]| [fewest, u32::MAX]);
        let size =
            stated.numbers(WORKGROUP_SIZE).filter(|&size| size != Self::UNKNOWN.workgroup_size);
        let count = stated.numbers(WORKGROUP_COUNT).unwrap_or(self.workgroup_count);
        let waves = stated.numbers(WAVES_PER_EU).or_else(fewest_waves);
        Self {
            workgroup_size: required.or(size).unwrap_or(self.workgroup_size),
            waves_per_eu: waves.map_or(self.waves_per_eu, |[fewest, most]| [fewest.max(1), most]),
            workgroup_count: [0, 1, 2].map(|i| count[i].min(self.workgroup_count[i])),
            // Front ends put the translation unit's setting on every function, so only a kernel's counts.
            uniform_size: match function.is_kernel() {
                true => stated.get(UNIFORM_SIZE) == Some("true"),
                false => self.uniform_size,
            },
        }
    }

    /// Sizes widen to cover both callers. Occupancy takes the higher demand, because the callee's
    /// registers count against both.
    fn join(self, other: Self) -> Self {
        let (a, b) = (self.workgroup_size, other.workgroup_size);
        Self {
            workgroup_size: [a[0].min(b[0]), a[1].max(b[1])],
            waves_per_eu: [0, 1].map(|i| self.waves_per_eu[i].max(other.waves_per_eu[i])),
            workgroup_count: [0, 1, 2]
                .map(|i| self.workgroup_count[i].max(other.workgroup_count[i])),
            uniform_size: self.uniform_size && other.uniform_size,
        }
    }

    /// Writes the limits that say anything, as LLVM's attributes.
    pub fn record(&self, attributes: &mut Attributes) {
        let mut set = |name, numbers: &[u32], unknown: &[u32]| {
            if numbers != unknown {
                attributes
                    .set(name, &numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(","));
            }
        };
        set(WORKGROUP_SIZE, &self.workgroup_size, &Self::UNKNOWN.workgroup_size);
        set(WORKGROUP_COUNT, &self.workgroup_count, &Self::UNKNOWN.workgroup_count);
        match self.waves_per_eu {
            [fewest, u32::MAX] => set(WAVES_PER_EU, &[fewest], &[1]),
            both => set(WAVES_PER_EU, &both, &[]),
        }
        attributes.set(UNIFORM_SIZE, if self.uniform_size { "true" } else { "false" });
    }
}

/// The limits of each function; `None` for one that nothing can call.
pub(super) fn propagate(
    module: &Module,
    graph: &CallGraph,
) -> SecondaryMap<FuncId, Option<LaunchLimits>> {
    let mut limits = SecondaryMap::new();
    let mut work = Vec::new();
    for (id, function) in
        module.functions.iter().filter(|&(id, _)| !graph.knows_all_callers(module, id))
    {
        let own = LaunchLimits::UNKNOWN.or_stated_by(function);
        limits[id] = Some(own);
        work.push((id, own));
    }
    while let Some((caller, passed)) = work.pop() {
        let callees = graph.calls_from(caller).iter().filter_map(|call| call.callee);
        for callee in callees.filter(|&callee| graph.knows_all_callers(module, callee)) {
            let joined = limits[callee].map_or(passed, |known: LaunchLimits| known.join(passed));
            let joined = joined.or_stated_by(&module.functions[callee]);
            if limits[callee].replace(joined) != Some(joined) {
                work.push((callee, joined));
            }
        }
    }
    limits
}

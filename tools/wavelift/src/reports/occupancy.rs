//! A kernel's occupancy, and what it would take to raise it.

use std::fmt;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::Field;
use wavelift_amdgpu::object::LoadedKernel;

const RESOURCES: [&str; 3] = ["VGPRs", "SGPRs", "bytes of LDS"];

pub(super) struct Occupancy {
    /// For each SIMD.
    pub waves: u32,
    /// The most of each resource that allows more waves, for those that the kernel has too much of.
    next_step: Vec<(u32, &'static str)>,
}

impl Occupancy {
    pub fn of(kernel: &LoadedKernel, target: Target) -> Self {
        let metadata = &kernel.metadata;
        let mode = if kernel.descriptor.is_set(Field::WorkgroupProcessorMode) {
            "-cumode"
        } else {
            "+cumode"
        };
        let target = Target::parse(&target.to_string(), mode).unwrap_or(target);
        let target = target.with_wave_size(metadata.wavefront_size).unwrap_or(target);
        // Metadata has only the largest workgroup, unless the size is fixed.
        let largest = metadata.max_flat_workgroup_size.max(1);
        let smallest = if metadata.reqd_workgroup_size.is_some() { largest } else { 1 };
        let waves_with =
            |[vgprs, sgprs, lds]: [u32; 3]| target.occupancy(vgprs, sgprs, lds, smallest..=largest);
        let used = [metadata.vgpr_count, metadata.sgpr_count, metadata.group_segment_fixed_size];
        let waves = waves_with(used);
        let limit = |resource: usize| {
            let allows_more = |&amount: &u32| {
                waves_with(std::array::from_fn(|other| if other == resource { amount } else { 0 }))
                    > waves
            };
            let most = (0..=used[resource].min(target.lds_bytes())).rfind(allows_more);
            most.filter(|&most| most < used[resource]).map(|most| (most, RESOURCES[resource]))
        };
        Self { waves, next_step: (0..RESOURCES.len()).filter_map(limit).collect() }
    }
}

impl fmt::Display for Occupancy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limits: Vec<String> =
            self.next_step.iter().map(|(most, resource)| format!("{most} {resource}")).collect();
        match &*limits {
            [] => write!(
                out,
                "{} waves for each SIMD, the most that its workgroups allow",
                self.waves
            ),
            _ => write!(
                out,
                "{} waves for each SIMD; more would take at most {}",
                self.waves,
                limits.join(" and ")
            ),
        }
    }
}

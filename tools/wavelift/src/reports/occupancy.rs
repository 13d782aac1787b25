//! A kernel's occupancy, and what it would take to raise it.

use serde::Serialize;
use wavelift_amdgpu::abi::Field;
use wavelift_amdgpu::object::LoadedKernel;
use wavelift_amdgpu::{Mode, Target};

const RESOURCES: [&str; 3] = ["vgprs", "sgprs", "lds_bytes"];

/// A resource that a kernel has too much of for another wave to fit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Limit {
    /// `vgprs`, `sgprs` or `lds_bytes`.
    pub resource: &'static str,
    /// How much the kernel has.
    pub used: u32,
    /// The most that allows more waves.
    pub most: u32,
}

/// The waves that each SIMD holds of a kernel, as its resources vary.
#[derive(Clone, Copy)]
pub(crate) struct Occupancy {
    /// In the kernel's wave size and mode.
    pub target: Target,
    sizes: [u32; 2],
    used: [u32; 3],
}

impl Occupancy {
    pub fn of(kernel: &LoadedKernel, target: Target) -> Self {
        let metadata = &kernel.metadata;
        let spread = kernel.descriptor.is_set(Field::WorkgroupProcessorMode);
        let target = target.with_mode(Mode::ComputeUnit, !spread);
        let target = target.with_wave_size(metadata.wavefront_size).unwrap_or(target);
        // Metadata has only the largest workgroup, unless the size is fixed.
        let largest = metadata.max_flat_workgroup_size.clamp(1, target.max_workgroup_size());
        let smallest = if metadata.reqd_workgroup_size.is_some() { largest } else { 1 };
        let used = [metadata.vgpr_count, metadata.sgpr_count, metadata.group_segment_fixed_size];
        Self { target, sizes: [smallest, largest], used }
    }

    fn waves_with(&self, [vgprs, sgprs, lds]: [u32; 3]) -> u32 {
        self.target.occupancy(vgprs, sgprs, lds, self.sizes[0]..=self.sizes[1])
    }

    pub fn waves(&self) -> u32 {
        self.waves_with(self.used)
    }

    /// With so much of one resource, by its place in [`RESOURCES`], and none of the others.
    pub fn waves_by(&self, resource: usize, amount: u32) -> u32 {
        self.waves_with(std::array::from_fn(|other| if other == resource { amount } else { 0 }))
    }

    pub fn limits(&self) -> Vec<Limit> {
        let waves = self.waves();
        let limit = |(index, &resource): (usize, &&'static str)| {
            let used = self.used[index];
            let most = (0..=used.min(self.target.lds_bytes()))
                .rfind(|&it| self.waves_by(index, it) > waves)?;
            (most < used).then_some(Limit { resource, used, most })
        };
        RESOURCES.iter().enumerate().filter_map(limit).collect()
    }
}

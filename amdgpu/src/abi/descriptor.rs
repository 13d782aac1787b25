//! The kernel descriptor: 64 bytes from which the hardware starts a kernel's waves.

use std::fmt::{self, Write};

use wavelift_mir::PhysReg;

use super::CodeObjectVersion;
use super::convention::WORKITEM_ID_BITS;
use crate::{Feature, Mode, Target};

/// The bit at which each word of the descriptor starts.
const RSRC3: u16 = 44 * 8;
const RSRC1: u16 = 48 * 8;
const RSRC2: u16 = 52 * 8;
const PROPERTIES: u16 = 56 * 8;
const PRELOAD: u16 = 58 * 8;

const MAX_USER_SGPRS: u32 = 16;

/// Firmware that preloads kernel arguments starts a kernel that asks for that so many bytes in.
pub const PRELOAD_ENTRY: u32 = 256;

/// Where the assembler accepts a field's directive.
#[derive(Clone, Copy)]
enum Directive {
    Always(&'static str),
    If(fn(&Target, CodeObjectVersion) -> bool, &'static str),
    /// The assembler derives the field, or it is never set.
    Never,
}

use Directive::{Always, If, Never};

fn software_scratch(target: &Target, _: CodeObjectVersion) -> bool {
    !target.has(Feature::ArchitectedFlatScratch)
}

fn preloads(target: &Target, _: CodeObjectVersion) -> bool {
    target.has(Feature::KernargPreload)
}

fn unified_file(target: &Target, _: CodeObjectVersion) -> bool {
    target.has(Feature::UnifiedVgprFile)
}

fn since_v5(_: &Target, version: CodeObjectVersion) -> bool {
    version >= CodeObjectVersion::V5
}

fn has_wave32(target: &Target, _: CodeObjectVersion) -> bool {
    target.has(Feature::Wave32)
}

fn has_nan_modes(target: &Target, _: CodeObjectVersion) -> bool {
    !target.has(Feature::FixedNanModes)
}

fn asks_for_order(target: &Target, _: CodeObjectVersion) -> bool {
    target.generation().launch.asks_for_order
}

fn prefetches(target: &Target, _: CodeObjectVersion) -> bool {
    target.generation().launch.prefetched_lines.is_some()
}

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident: $bit:expr, $width:literal, $directive:expr;)*) => {
        /// A bit field of the kernel descriptor.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($(#[$doc])* $name,)* }

        /// Each field with its first bit, its width and its `.amdhsa_` directive.
        const FIELDS: &[(Field, u16, u8, Directive)] = &[$((Field::$name, $bit, $width, $directive),)*];
    };
}

fields! {
    GroupSegmentFixedSize: 0, 32, Always("group_segment_fixed_size");
    PrivateSegmentFixedSize: 32, 32, Always("private_segment_fixed_size");
    KernargSize: 64, 32, Always("kernarg_size");
    UserSgprCount: RSRC2 + 1, 5, Always("user_sgpr_count");
    PrivateSegmentBuffer: PROPERTIES, 1, If(software_scratch, "user_sgpr_private_segment_buffer");
    DispatchPtr: PROPERTIES + 1, 1, Always("user_sgpr_dispatch_ptr");
    QueuePtr: PROPERTIES + 2, 1, Always("user_sgpr_queue_ptr");
    KernargSegmentPtr: PROPERTIES + 3, 1, Always("user_sgpr_kernarg_segment_ptr");
    DispatchId: PROPERTIES + 4, 1, Always("user_sgpr_dispatch_id");
    FlatScratchInit: PROPERTIES + 5, 1, If(software_scratch, "user_sgpr_flat_scratch_init");
    PrivateSegmentSize: PROPERTIES + 6, 1, Always("user_sgpr_private_segment_size");
    /// In dwords.
    KernargPreloadLength: PRELOAD, 7, If(preloads, "user_sgpr_kernarg_preload_length");
    /// In dwords.
    KernargPreloadOffset: PRELOAD + 7, 9, If(preloads, "user_sgpr_kernarg_preload_offset");
    WavefrontSize32: PROPERTIES + 10, 1, If(has_wave32, "wavefront_size32");
    UsesDynamicStack: PROPERTIES + 11, 1, If(since_v5, "uses_dynamic_stack");
    /// The wave gets scratch, and the SGPR with its offset unless flat scratch is architected.
    EnablePrivateSegment: RSRC2, 1, If(software_scratch, "system_sgpr_private_segment_wavefront_offset");
    WorkgroupIdX: RSRC2 + 7, 1, Always("system_sgpr_workgroup_id_x");
    WorkgroupIdY: RSRC2 + 8, 1, Always("system_sgpr_workgroup_id_y");
    WorkgroupIdZ: RSRC2 + 9, 1, Always("system_sgpr_workgroup_id_z");
    WorkgroupInfo: RSRC2 + 10, 1, Always("system_sgpr_workgroup_info");
    /// The last dimension whose work-item id is set up: 0 for x, 2 for x, y and z.
    WorkItemIds: RSRC2 + 11, 2, Always("system_vgpr_workitem_id");
    WorkgroupProcessorMode: RSRC1 + 29, 1, If(has_wave32, "workgroup_processor_mode");
    /// Loads and returning atomics come back in order with image samples.
    MemoryOrdered: RSRC1 + 30, 1, If(asks_for_order, "memory_ordered");
    /// Waves take turns, where the oldest would otherwise always go first.
    ForwardProgress: RSRC1 + 31, 1, If(asks_for_order, "forward_progress");
    /// The blocks of 128 bytes of code that are fetched before a wave starts.
    InstPrefetchSize: RSRC3 + 4, 8, If(prefetches, "inst_pref_size");
    /// Granules of VGPRs, less one.
    VgprBlocks: RSRC1, 6, Never;
    /// Granules of SGPRs, less one.
    SgprBlocks: RSRC1 + 6, 4, Never;
    /// 0 rounds to nearest even.
    FloatRoundMode32: RSRC1 + 12, 2, Always("float_round_mode_32");
    FloatRoundMode16And64: RSRC1 + 14, 2, Always("float_round_mode_16_64");
    /// Bit 0 keeps denormal sources, bit 1 denormal results.
    FloatDenormMode32: RSRC1 + 16, 2, Always("float_denorm_mode_32");
    FloatDenormMode16And64: RSRC1 + 18, 2, Always("float_denorm_mode_16_64");
    Dx10Clamp: RSRC1 + 21, 1, If(has_nan_modes, "dx10_clamp");
    IeeeMode: RSRC1 + 23, 1, If(has_nan_modes, "ieee_mode");
    Fp16Overflow: RSRC1 + 26, 1, Always("fp16_overflow");
    Privileged: RSRC1 + 20, 1, Never;
    /// The wave traps after each instruction.
    DebugMode: RSRC1 + 22, 1, Never;
    /// One bit for each kind of exception that traps.
    ExceptionTraps: RSRC2 + 24, 7, Never;
    /// In a unified file, the blocks of four VGPRs before the first AGPR, less one.
    AccumOffset: RSRC3, 6, Never;
    /// The waves of a workgroup may run on different compute units.
    TgSplit: RSRC3 + 16, 1, If(unified_file, "tg_split");
}

impl Field {
    /// The field that `.amdhsa_NAME` sets, if the target has that directive.
    pub(crate) fn of_directive(name: &str, target: &Target) -> Option<Self> {
        let row = FIELDS.iter().find(|row| match row.3 {
            Always(own) => own == name,
            If(accepted, own) => own == name && accepted(target, CodeObjectVersion::default()),
            Never => false,
        });
        row.map(|row| row.0)
    }

    /// The largest value that it holds.
    pub(crate) fn most(self) -> u32 {
        KernelDescriptor::locate(self).1
    }
}

/// A value that a wave can find in SGPRs when it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InitialSgpr {
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
    PreloadedKernargs,
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    WorkgroupInfo,
    PrivateSegmentWaveOffset,
}

/// The order of the initial SGPRs. Each takes the field's value times so many registers.
const INITIAL_SGPRS: [(InitialSgpr, Field, u32); 13] = [
    (InitialSgpr::PrivateSegmentBuffer, Field::PrivateSegmentBuffer, 4),
    (InitialSgpr::DispatchPtr, Field::DispatchPtr, 2),
    (InitialSgpr::QueuePtr, Field::QueuePtr, 2),
    (InitialSgpr::KernargSegmentPtr, Field::KernargSegmentPtr, 2),
    (InitialSgpr::DispatchId, Field::DispatchId, 2),
    (InitialSgpr::FlatScratchInit, Field::FlatScratchInit, 2),
    (InitialSgpr::PrivateSegmentSize, Field::PrivateSegmentSize, 1),
    (InitialSgpr::PreloadedKernargs, Field::KernargPreloadLength, 1),
    (InitialSgpr::WorkgroupIdX, Field::WorkgroupIdX, 1),
    (InitialSgpr::WorkgroupIdY, Field::WorkgroupIdY, 1),
    (InitialSgpr::WorkgroupIdZ, Field::WorkgroupIdZ, 1),
    (InitialSgpr::WorkgroupInfo, Field::WorkgroupInfo, 1),
    (InitialSgpr::PrivateSegmentWaveOffset, Field::EnablePrivateSegment, 1),
];

/// The entries before this one are user SGPRs, the rest system SGPRs.
const FIRST_SYSTEM_SGPR: usize = InitialSgpr::WorkgroupIdX as usize;

/// The registers that code touches, from which a descriptor's counts follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterUse {
    /// The highest VGPR's number plus one.
    pub vgprs: u32,
    pub agprs: u32,
    /// The highest numbered SGPR's number plus one.
    pub sgprs: u32,
    pub vcc: bool,
    pub flat_scratch: bool,
}

impl RegisterUse {
    /// The SGPRs that a wave is charged, special ones included.
    pub fn total_sgprs(&self, target: &Target) -> u32 {
        self.sgprs + target.extra_sgprs(self.vcc, self.flat_scratch)
    }

    /// The VGPRs and AGPRs that a wave is charged.
    pub fn total_vgprs(&self, target: &Target) -> u32 {
        target.total_vgprs(self.vgprs.max(1), self.agprs)
    }

    pub fn add(&mut self, reg: PhysReg) {
        let end = u32::from(reg.index()) + u32::from(reg.dwords());
        if reg.is_vgpr() {
            self.vgprs = self.vgprs.max(end);
        } else if reg.is_agpr() {
            self.agprs = self.agprs.max(end);
        } else if reg.is_sgpr() {
            self.sgprs = self.sgprs.max(end);
        } else {
            self.vcc |= reg.overlaps(PhysReg::VCC);
            self.flat_scratch |= reg.overlaps(PhysReg::FLAT_SCRATCH);
        }
    }

    pub fn include(&mut self, other: Self) {
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vcc |= other.vcc;
        self.flat_scratch |= other.flat_scratch;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KernelDescriptor([u8; Self::BYTES]);

impl Default for KernelDescriptor {
    fn default() -> Self {
        Self([0; Self::BYTES])
    }
}

impl KernelDescriptor {
    /// The size of a descriptor, and its alignment.
    pub const BYTES: usize = 64;
    /// Where the 64-bit distance from the descriptor to the kernel's code is kept.
    pub(crate) const ENTRY_OFFSET_AT: usize = 16;

    /// A descriptor that asks for exactly these initial SGPRs.
    pub fn with_initial_sgprs(values: impl IntoIterator<Item = InitialSgpr>) -> Self {
        let mut descriptor = Self::default();
        values.into_iter().for_each(|value| descriptor.set(INITIAL_SGPRS[value as usize].1, 1));
        descriptor.set(Field::UserSgprCount, descriptor.requested_user_sgprs());
        descriptor
    }

    /// What the user SGPRs that it asks for add up to.
    pub(crate) fn requested_user_sgprs(&self) -> u32 {
        let user = &INITIAL_SGPRS[..FIRST_SYSTEM_SGPR];
        user.iter().map(|&(_, field, dwords)| self.get(field) * dwords).sum()
    }

    /// Sets the wave size and modes of `target`, once the initial SGPRs are chosen.
    pub fn set_modes(&mut self, target: &Target) {
        let ordered = target.generation().launch.asks_for_order;
        self.set(Field::WavefrontSize32, (target.wave_size() == 32).into());
        self.set(Field::WorkgroupProcessorMode, target.wgp_mode().into());
        self.set(Field::TgSplit, target.is_in(Mode::SplitWorkgroups).into());
        self.set(Field::MemoryOrdered, ordered.into());
        self.set(Field::ForwardProgress, ordered.into());
        self.set(Field::UserSgprCount, self.get(Field::UserSgprCount) + self.missing_sgprs(target));
    }

    /// How many more user SGPRs a wave needs in order to start correctly.
    pub fn missing_sgprs(&self, target: &Target) -> u32 {
        if !target.has(Feature::UserSgprInit16Bug) || target.wave_size() != 32 {
            return 0;
        }
        let values = self.initial_sgprs(target).into_iter().map(|(value, _)| value as usize);
        let system = values.filter(|&value| value >= FIRST_SYSTEM_SGPR).count() as u32;
        16u32.saturating_sub(self.get(Field::UserSgprCount) + system)
    }

    /// Has as much of the kernel's code prefetched as the GPU can.
    pub fn set_code_size(&mut self, target: &Target, bytes: usize) {
        let launch = &target.generation().launch;
        if let Some(most) = launch.prefetched_lines {
            let lines = bytes.div_ceil(launch.code_line as usize).min(most as usize);
            self.set(Field::InstPrefetchSize, lines as u32);
        }
    }

    /// The user SGPRs that are left for preloaded arguments.
    pub fn spare_user_sgprs(&self) -> u32 {
        MAX_USER_SGPRS.saturating_sub(self.get(Field::UserSgprCount))
    }

    /// Asks for the first dwords of the arguments, after the other user SGPRs.
    pub fn preload(&mut self, dwords: u32) {
        self.set(Field::KernargPreloadLength, dwords);
        self.set(Field::UserSgprCount, self.get(Field::UserSgprCount) + dwords);
    }

    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        Self(bytes)
    }

    pub fn bytes(&self) -> &[u8; Self::BYTES] {
        &self.0
    }

    /// The dword that holds a field, with the field's mask and shift in it.
    fn locate(field: Field) -> (usize, u32, u16) {
        let (_, bit, width, _) = FIELDS[field as usize];
        (usize::from(bit / 32), u32::MAX >> (32 - width), bit % 32)
    }

    pub fn get(&self, field: Field) -> u32 {
        let (dword, mask, shift) = Self::locate(field);
        u32::from_le_bytes(self.0.as_chunks().0[dword]) >> shift & mask
    }

    pub fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// The value must fit the field.
    pub fn set(&mut self, field: Field, value: u32) {
        let (dword, mask, shift) = Self::locate(field);
        assert!(value <= mask, "{value} does not fit {field:?}");
        let bytes = &mut self.0.as_chunks_mut().0[dword];
        *bytes = (u32::from_le_bytes(*bytes) & !(mask << shift) | value << shift).to_le_bytes();
    }

    /// The distance in bytes from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        i64::from_le_bytes(self.0.as_chunks().0[Self::ENTRY_OFFSET_AT / 8])
    }

    pub fn set_registers(&mut self, target: &Target, used: RegisterUse) {
        let blocks = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
        self.set(
            Field::VgprBlocks,
            blocks(used.total_vgprs(target), target.vgpr_encoding_granule()),
        );
        if target.has(Feature::UnifiedVgprFile) {
            self.set(Field::AccumOffset, target.first_agpr(used.vgprs) / 4 - 1);
        }
        if target.generation().launch.fixed_sgprs.is_none() {
            self.set(Field::SgprBlocks, blocks(used.total_sgprs(target), target.sgpr_granule()));
        }
    }

    /// How many VGPRs, and how many AGPRs, a wave may name.
    pub fn vector_files(&self, target: &Target) -> (u32, u32) {
        let total = self.allocated_vgprs(target);
        if !target.has(Feature::UnifiedVgprFile) {
            return (total, total.min(target.addressable_agprs()));
        }
        let vgprs = total.min(4 * (self.get(Field::AccumOffset) + 1));
        (vgprs, (total - vgprs).min(target.addressable_agprs()))
    }

    /// The VGPRs that each wave is given, with its AGPRs if the file is unified.
    pub fn allocated_vgprs(&self, target: &Target) -> u32 {
        (self.get(Field::VgprBlocks) + 1) * target.vgpr_encoding_granule()
    }

    /// The SGPRs that each wave is given, special ones included.
    pub fn allocated_sgprs(&self, target: &Target) -> u32 {
        let counted = (self.get(Field::SgprBlocks) + 1) * target.sgpr_granule();
        target.generation().launch.fixed_sgprs.unwrap_or(counted)
    }

    /// The values that a wave starts with in SGPRs, in register order. System SGPRs start at
    /// [`Field::UserSgprCount`], whatever the user SGPRs add up to.
    pub fn initial_sgprs(&self, target: &Target) -> Vec<(InitialSgpr, PhysReg)> {
        let architected = target.has(Feature::ArchitectedFlatScratch);
        let mut values = Vec::new();
        let mut next = 0;
        for (index, (value, field, dwords)) in INITIAL_SGPRS.into_iter().enumerate() {
            if index == FIRST_SYSTEM_SGPR {
                next = self.get(Field::UserSgprCount);
            }
            let dwords = self.get(field) * dwords;
            let is_elsewhere = match value {
                InitialSgpr::PrivateSegmentWaveOffset => architected,
                InitialSgpr::WorkgroupIdX
                | InitialSgpr::WorkgroupIdY
                | InitialSgpr::WorkgroupIdZ => target.has(Feature::IdsInTrapRegisters),
                _ => false,
            };
            if dwords != 0 && !is_elsewhere {
                values.push((value, PhysReg::sgpr(next as u16, dwords as u8)));
                next += dwords;
            }
        }
        values
    }

    /// The VGPR in which a wave finds the work-item id of a dimension, and the id's first bit.
    pub fn initial_vgpr(&self, target: &Target, dimension: u32) -> Option<(PhysReg, u32)> {
        let place = match target.has(Feature::PackedWorkItemIds) {
            true => (PhysReg::vgpr(0, 1), WORKITEM_ID_BITS * dimension),
            false => (PhysReg::vgpr(dimension as u16, 1), 0),
        };
        (dimension <= self.get(Field::WorkItemIds).min(2)).then_some(place)
    }

    /// The fields that the target has, under the names of their `.amdhsa_` directives.
    pub fn named_fields(
        &self,
        target: &Target,
        version: CodeObjectVersion,
    ) -> impl Iterator<Item = (&'static str, u32)> {
        FIELDS.iter().filter_map(move |&(field, _, _, directive)| match directive {
            Always(name) => Some((name, self.get(field))),
            If(accepted, name) if accepted(target, version) => Some((name, self.get(field))),
            _ => None,
        })
    }

    /// Prints the body of an `.amdhsa_kernel` block that assembles to this descriptor.
    pub(crate) fn print_directives(
        &self,
        out: &mut String,
        target: &Target,
        version: CodeObjectVersion,
        used: RegisterUse,
    ) {
        let mut line = |name: &str, value: u32| _ = writeln!(out, "\t\t.amdhsa_{name} {value}");
        self.named_fields(target, version).for_each(|(name, value)| line(name, value));
        line("next_free_vgpr", used.total_vgprs(target));
        if unified_file(target, version) {
            line("accum_offset", target.first_agpr(used.vgprs));
        }
        line("next_free_sgpr", used.sgprs);
        line("reserve_vcc", used.vcc.into());
        if software_scratch(target, version) {
            line("reserve_flat_scratch", used.flat_scratch.into());
        } else {
            line("enable_private_segment", self.get(Field::EnablePrivateSegment));
        }
    }
}

impl fmt::Debug for KernelDescriptor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = FIELDS.iter().map(|row| (row.0, self.get(row.0)));
        out.debug_map().entries(fields.filter(|field| field.1 != 0)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_do_not_overlap() {
        for &(field, _, width, _) in FIELDS {
            let mut descriptor = KernelDescriptor::default();
            descriptor.set(field, u32::MAX >> (32 - width));
            let set: Vec<_> =
                FIELDS.iter().map(|row| row.0).filter(|&f| descriptor.is_set(f)).collect();
            // No GPU has both of these.
            let shared = [Field::InstPrefetchSize, Field::AccumOffset];
            assert_eq!(set, if shared.contains(&field) { shared.to_vec() } else { vec![field] });
            assert_eq!(descriptor.get(field).count_ones(), u32::from(width));
            assert_eq!(descriptor.entry_offset(), 0);
        }
    }

    #[test]
    fn initial_sgprs_are_dense_and_ordered() {
        use InitialSgpr::*;
        assert!(INITIAL_SGPRS.iter().enumerate().all(|(index, row)| row.0 as usize == index));
        let asked =
            [PrivateSegmentWaveOffset, WorkgroupIdZ, KernargSegmentPtr, PrivateSegmentBuffer];
        let expected = [
            (PrivateSegmentBuffer, PhysReg::sgpr(0, 4)),
            (KernargSegmentPtr, PhysReg::sgpr(4, 2)),
            (WorkgroupIdZ, PhysReg::sgpr(6, 1)),
            (PrivateSegmentWaveOffset, PhysReg::sgpr(7, 1)),
        ];
        let descriptor = KernelDescriptor::with_initial_sgprs(asked);
        assert_eq!(descriptor.initial_sgprs(&Target::default()), expected);
    }
}

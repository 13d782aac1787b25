//! Which atomic operations are one instruction: those that the GPU has, where they also work on the
//! memory that the pointer may reach and keep the denormals that the function asks for.

use super::{Legalizer, legal};
use wavelift_amdgpu::Feature;
use wavelift_mir::{AddressSpace, Flags, Function, MemAccess, Opcode, Reg, Scope};

impl Legalizer<'_> {
    /// `flags` has `PAIR` if the operands are two 16-bit floats.
    pub(super) fn is_native(&self, opcode: Opcode, flags: Flags, access: &MemAccess) -> bool {
        let target = self.context.target;
        if !legal::has_atomic(opcode, flags, access, target) {
            return false;
        }
        let is_sum_of_singles =
            opcode == Opcode::AtomicFAdd && access.bytes == 4 && !flags.contains(Flags::PAIR);
        let may_flush =
            flags.contains(Flags::IGNORES_DENORMALS) || self.function().flushes_denormals(32);
        let keeps_mode = !is_sum_of_singles || may_flush || target.has(Feature::AtomicDenormals);
        access.space == AddressSpace::LOCAL || keeps_mode && self.reaches(opcode, flags, access)
    }

    /// The bus to the host carries only swaps and integer sums, and float operations are done in a
    /// cache that fine-grained memory bypasses.
    fn reaches(&self, opcode: Opcode, flags: Flags, access: &MemAccess) -> bool {
        use Opcode::*;
        let is_local = flags.contains(Flags::DEVICE_MEMORY);
        let is_coherent = self.context.target.has(Feature::FineGrainedAtomics)
            && (access.scope < Scope::System || is_local);
        let is_float = matches!(opcode, AtomicFAdd | AtomicFMin | AtomicFMax);
        matches!(opcode, AtomicCmpXchg | AtomicXchg | AtomicAdd)
            || flags.contains(Flags::COARSE_GRAINED)
            || is_coherent
            || is_local && !is_float
    }

    /// Whether the GPU lacks the form of a float sum in memory that gives the result, which is used.
    pub(super) fn lacks_result(&self, result: Reg) -> bool {
        self.used_sums.binary_search(&result).is_ok()
    }
}

/// The results of atomic float sums that are used, in order, on a GPU whose sums give none.
pub(super) fn used_sums(function: &Function, target: &wavelift_amdgpu::Target) -> Vec<Reg> {
    if !target.has(Feature::AtomicAddF32) || target.has(Feature::AtomicAddF32Returns) {
        return Vec::new();
    }
    let is_sum = |&reg: &Reg| {
        let opcode = function.def_inst(reg).map(|def| function.opcode(def));
        matches!(opcode, Some(Opcode::AtomicFAdd | Opcode::BufferFAdd))
    };
    let sources = function.all_insts().flat_map(|inst| function.source_regs(inst));
    let mut used: Vec<Reg> = sources.filter(is_sum).collect();
    used.sort_unstable();
    used
}

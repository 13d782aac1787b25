//! MFMA: `D = A * B + C` on matrices that are spread over a wave. Every operand is put in VGPRs;
//! `place-accumulators` moves C and D to AGPRs where they have to be.

use super::Selector;
use super::value::Dword;
use crate::finalize::accumulators::LANES_MAY_WAIT;
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::Intrinsic;

impl Selector<'_> {
    pub(super) fn mfma(&mut self, intrinsic: Intrinsic) -> Option<()> {
        let op = Op::from_matrix_intrinsic(intrinsic.name())?;
        if !op.exists(self.out.target) {
            self.out.absent = Some(op);
            return None;
        }
        let function = self.function();
        let regs = function.def_regs(self.inst).chain(function.source_regs(self.inst));
        let sizes = op.defs().iter().chain(op.sources()).map(|ty| u32::from(ty.dwords));
        regs.map(|reg| function.ty(reg).dwords()).eq(sizes.chain([1; 3])).then_some(())?;
        let field = |index, end| {
            function
                .const_bits(self.source(index))
                .filter(|&bits| bits < end)
                .map(|bits| bits as u8)
        };
        let modifiers = Modifiers::NONE
            .with_cbsz(field(4, 8)?)
            .with_abid(field(5, 16)?)
            .with_blgp(field(6, 8)?);

        let [a, b] = [1, 2].map(|index| self.tile(self.source(index)));
        let addend = self.source(3);
        let unified = self.out.target.has(Feature::UnifiedVgprFile);
        let (c, tied) = match self.inline_splat(op, addend).filter(|_| unified) {
            Some(constant) => (constant, false),
            None => (self.tile(addend), self.is_last_use_of_tile(addend)),
        };
        let d = self.out.new_def(op.defs()[0]);
        self.out.raw(op, modifiers.with_tied(tied), &[d.into()], &[a, b, c]);
        let dwords: SmallVec<[Dword; 32]> = self.out.dwords_of(d).collect();
        self.define(self.result(), &dwords);
        if self.lanes_may_wait() {
            self.out.function.attributes.set(LANES_MAY_WAIT, "");
        }
        Some(())
    }

    /// Whether some lanes may be inactive here, and still have use for their registers.
    fn lanes_may_wait(&self) -> bool {
        let (function, cycles) = (self.function(), &self.out.cycles);
        let in_divergent_cycle = cycles.around(self.out.block).last().is_some_and(|outermost| {
            let mut blocks = function.layout.iter().filter(|&&it| cycles.contains(outermost, it));
            blocks.any(|&block| self.uniformity.has_divergent_branch(block))
        });
        !function.is_kernel()
            || self.uniformity.is_reached_divergently(self.out.block)
            || in_divergent_cycle
    }
}

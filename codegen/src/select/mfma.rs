//! MFMA: `D = A * B + C` on matrices that are spread over a wave. Every operand is put in VGPRs;
//! the allocator moves C and D to AGPRs where that is needed.

use super::Selector;
use super::value::Dword;
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Matrix, Modifiers, Op};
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
        // A sparse product has a register of indices in the place of `blgp`.
        let is_sparse = op.sources().len() == 4;
        regs.map(|reg| function.ty(reg).dwords()).eq(sizes.chain([1; 3]).take(7)).then_some(())?;
        let field = |index, end| {
            function
                .const_bits(self.source(index))
                .filter(|&bits| bits < end)
                .map(|bits| bits as u8)
        };
        let (cbsz, abid, blgp) = match is_sparse {
            true => (field(5, 8)?, field(6, 16)?, 0),
            false => (field(4, 8)?, field(5, 16)?, field(6, 8)?),
        };

        let [a, b] = [1, 2].map(|index| self.tile(self.source(index)));
        let addend = self.source(3);
        let unified = self.out.target.has(Feature::UnifiedVgprFile);
        let (c, in_place) = match self.inline_splat(op, addend).filter(|_| unified && !is_sparse) {
            Some(constant) => (constant, false),
            None => (self.tile(addend), !is_sparse && self.is_last_use_of_tile(addend)),
        };
        let d = self.out.new_def(op.defs()[0]);
        let modifiers = Modifiers::NONE.with_matrix(Matrix { cbsz, abid, blgp, in_place });
        let indices =
            is_sparse.then(|| self.out.register(self.source_value(4), wavelift_mir::Bank::Vgpr));
        let sources: SmallVec<[_; 4]> = [a, b, c].into_iter().chain(indices).collect();
        self.out.raw(op, modifiers, &[d.into()], &sources);
        let dwords: SmallVec<[Dword; 32]> = self.out.dwords_of(d).collect();
        self.define(self.result(), &dwords);
        Some(())
    }
}

//! MFMA: `D = A * B + C` on matrices that are spread over a wave. Every operand is put in VGPRs;
//! the allocator moves C and D to AGPRs where that is needed.

use super::Selector;
use super::value::Dword;
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Matrix, Modifiers, Op};
use wavelift_mir::{Bank, Intrinsic, Operand};

impl Selector<'_> {
    #[inline(never)]
    pub(super) fn mfma(&mut self, intrinsic: Intrinsic) -> Option<()> {
        let op = self.matrix_op(intrinsic)?;
        if !op.exists(self.out.target) {
            self.out.absent = Some(op);
            return None;
        }
        if op.is_scaled() {
            return self.scaled_mfma(op);
        }
        let function = self.function();
        let regs = function.def_regs(self.inst).chain(function.source_regs(self.inst));
        let sizes = op.defs().iter().chain(op.sources()).map(|ty| u32::from(ty.dwords));
        // A sparse product has a register of indices in the place of `blgp`.
        let is_sparse = op.is_sparse();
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
        let indices = is_sparse.then(|| self.tile(self.source(4)));
        let matrix = Matrix { cbsz, abid, blgp, in_place: false };
        self.add_product(op, Modifiers::NONE.with_matrix(matrix), [a, b], indices.as_slice());
        Some(())
    }

    /// After A, B and C come the formats of A and B, and for each the byte of its scale and the scale.
    fn scaled_mfma(&mut self, op: Op) -> Option<()> {
        let function = self.function();
        let constant = |index, end| function.const_bits(self.source(index)).filter(|&it| it < end);
        let formats = [constant(4, 5)? as u8, constant(5, 5)? as u8];
        let bytes = [constant(6, 4)? as u8, constant(8, 4)? as u8];
        let is_unscaled = [7, 9].iter().all(|&index| constant(index, 1).is_some());
        let sums = [self.result(), self.source(3)].map(|reg| function.ty(reg).dwords());
        (sums == [op.defs()[0].dwords.into(); 2]).then_some(())?;

        let matrix = Matrix { cbsz: formats[0], abid: 0, blgp: formats[1], in_place: false };
        let mut factors = [Operand::Off; 2];
        for (index, factor) in factors.iter_mut().enumerate() {
            let dwords = self.dwords_of_tile(self.source(1 + index));
            *factor = self.out.tuple(dwords.get(..matrix.factor_bits(index).into())?, Bank::Vgpr);
        }
        let modifiers = Modifiers::NONE.with_matrix(matrix);
        if is_unscaled {
            // LLVM takes two scales of zero to mean that there are none.
            let op = Op::from_name(&op.name().replace("_SCALE", ""))?;
            self.add_product(op, modifiers, factors, &[]);
        } else {
            let scales = [7, 9].map(|index| self.tile(self.source(index)));
            let bit = |bit: u8| (bytes[0] >> bit & 1) | (bytes[1] >> bit & 1) << 1;
            self.add_product(
                op,
                modifiers.with_op_sel(bit(0)).with_op_sel_hi(bit(1)),
                factors,
                &scales,
            );
        }
        Some(())
    }

    fn add_product(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        [a, b]: [Operand; 2],
        more: &[Operand],
    ) {
        let (addend, is_sparse) = (self.source(3), op.is_sparse());
        let unified = self.out.target.has(Feature::UnifiedVgprFile);
        let (c, in_place) = match self.inline_splat(op, addend).filter(|_| unified && !is_sparse) {
            Some(constant) => (constant, false),
            None => (self.tile(addend), !is_sparse && self.is_last_use_of_tile(addend)),
        };
        let d = self.out.new_def(op.defs()[0]);
        let sources: SmallVec<[_; 5]> = [a, b, c].iter().chain(more).copied().collect();
        self.out.raw(op, modifiers.accumulating_in_place(in_place), &[d.into()], &sources);
        let dwords: SmallVec<[Dword; 32]> = self.out.dwords_of(d).collect();
        self.define(self.result(), &dwords);
    }
}

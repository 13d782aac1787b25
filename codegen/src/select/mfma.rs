//! MFMA: `D = A * B + C` on matrices that are spread over a wave. Every operand is put in VGPRs;
//! `place-accumulators` moves C and D to AGPRs where they have to be.

use super::Selector;
use super::value::Dword;
use crate::finalize::accumulators::LANES_MAY_WAIT;
use crate::machine::has_flag;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Flags, Modifiers, Op};
use wavelift_mir::{Block, Cfg, Intrinsic};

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
        Some(())
    }

    /// Notes whether some MFMA may run while lanes wait that still have use for their registers.
    ///
    /// The wave follows the layout, so lanes wait from a divergent branch up to the furthest block
    /// that it leads to before they are all together again. A caller's lanes may wait throughout.
    pub(super) fn note_waiting_lanes(&mut self, cfg: &Cfg) {
        let function = self.function();
        if !self.out.target.has(Feature::UnifiedVgprFile) {
            return;
        }
        let mut positions = SecondaryMap::<Block, usize>::new();
        function.layout.iter().enumerate().for_each(|(at, &block)| positions[block] = at);
        let mut together_at = if function.is_kernel() { 0 } else { usize::MAX };
        let mut last_product = None;
        for (at, &block) in function.layout.iter().enumerate() {
            let is_product = |&inst| has_flag(function, inst, Flags::MFMA);
            if function.insts(block).iter().any(is_product) {
                last_product = Some(at);
            }
            let mut disturbs = at < together_at && last_product == Some(at);
            if at < together_at || self.uniformity.has_divergent_branch(block) {
                for next in cfg.successors(block).iter().map(|&next| positions[next]) {
                    together_at = together_at.max(next);
                    disturbs |= last_product >= Some(next);
                }
            }
            if disturbs {
                return self.out.function.attributes.set(LANES_MAY_WAIT, "");
            }
        }
    }
}

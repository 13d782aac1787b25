//! Intrinsics that are the instruction of their own name: mostly conversions of small floats.

use super::Selector;
use super::operands::Operands;
use super::value::{Dword, Value};
use smallvec::SmallVec;
use wavelift_amdgpu::isa::{Modifiers, Op};
use wavelift_mir::{Intrinsic, Reg};

impl Selector<'_> {
    /// The arguments are the value that the result keeps a part of, the other sources, the part
    /// that is read, and the part that is written, as far as the instruction has those.
    #[inline(never)]
    pub(super) fn namesake(&mut self, intrinsic: Intrinsic) -> Option<()> {
        let op = Op::from_name(&format!(
            "V_{}",
            intrinsic.name().replace('.', "_").to_ascii_uppercase()
        ))?;
        let function = self.function();
        let mut regs: SmallVec<[Reg; 5]> = function.source_regs(self.inst).collect();
        let mut op_sel = 0;
        for bits in op.part_selects().into_iter().rev().filter(|&bits| bits != 0) {
            let part = function.const_bits(regs.pop()?)?;
            let shift = bits.trailing_zeros();
            op_sel |= (part <= u64::from(bits >> shift)).then(|| (part as u8) << shift)?;
        }
        if op.ties_last() {
            regs.rotate_left(1);
        }
        let sizes = function.def_regs(self.inst).chain(regs.iter().copied());
        let sizes = sizes.map(|reg| function.ty(reg).dwords());
        let types = || op.defs().iter().chain(op.sources()).map(|ty| u32::from(ty.dwords));
        sizes.eq(types()).then_some(())?;

        let modifiers = Modifiers::NONE.with_op_sel(op_sel);
        if types().all(|dwords| dwords <= 2) {
            let sources: SmallVec<[Value; 4]> = regs.iter().map(|&reg| self.value(reg)).collect();
            let value = self.out.build(op, modifiers, &sources)[0];
            self.define_result(value);
        } else {
            let sources: Operands = regs.iter().map(|&reg| self.tile(reg)).collect();
            let def = self.out.new_def(op.defs()[0]);
            self.out.raw(op, modifiers, &[def.into()], &sources);
            let dwords: SmallVec<[Dword; 32]> = self.out.dwords_of(def).collect();
            self.define(self.result(), &dwords);
        }
        Some(())
    }
}

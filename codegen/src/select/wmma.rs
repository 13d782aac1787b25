//! WMMA: `D = A * B + C` on tiles of 16 by 16 that are spread over a wave.

use super::Selector;
use super::value::Dword;
use smallvec::SmallVec;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{self, Modifiers, Op};
use wavelift_mir::{Bank, Intrinsic, Opcode, Operand, Reg, Type};

/// The bit of `op_sel` that puts 16-bit sums in the high halves.
const HIGH_HALVES: u8 = 1 << 2;

/// Where the target has none, the one to name in the refusal.
fn instruction(intrinsic: Intrinsic, target: &Target) -> Option<Op> {
    let name = intrinsic.name();
    let spread =
        Op::from_matrix_intrinsic(&format!("{name}.spread")).filter(|op| op.exists(target));
    spread.or_else(|| Op::from_matrix_intrinsic(name.trim_end_matches(".tied")))
}

impl Selector<'_> {
    /// The instruction of an MFMA or WMMA intrinsic.
    pub(super) fn matrix_op(&mut self, intrinsic: Intrinsic) -> Option<Op> {
        let known = self.last_product.filter(|last| last.0 == intrinsic).map(|last| last.1);
        let op = known.or_else(|| instruction(intrinsic, self.out.target))?;
        self.last_product = Some((intrinsic, op));
        Some(op)
    }

    #[inline(never)]
    pub(super) fn wmma(&mut self, intrinsic: Intrinsic) -> Option<()> {
        let op = self.matrix_op(intrinsic)?;
        if !op.exists(self.out.target) {
            self.out.absent = Some(op);
            return None;
        }
        let function = self.function();
        let (flags, tiles): (SmallVec<[Reg; 4]>, SmallVec<[Reg; 4]>) =
            function.source_regs(self.inst).partition(|&reg| function.ty(reg) == Type::S1);
        let flags: Option<SmallVec<[bool; 4]>> =
            flags.iter().map(|&flag| Some(function.const_bits(flag)? != 0)).collect();
        let modifiers = match flags?[..] {
            [] | [false] => Modifiers::NONE,
            [true] if op.has(isa::Flags::OP_SEL) => Modifiers::NONE.with_op_sel(HIGH_HALVES),
            [a_is_signed, b_is_signed, clamp] => {
                Modifiers::NONE.with_neg(0, a_is_signed).with_neg(1, b_is_signed).with_clamp(clamp)
            }
            _ => return None,
        };
        let sizes = function
            .def_regs(self.inst)
            .chain(tiles.iter().copied())
            .map(|reg| function.ty(reg).dwords());
        let types = op.defs().iter().chain(op.sources());
        sizes.eq(types.map(|ty| u32::from(ty.on(self.out.target).dwords))).then_some(())?;

        let [a, b] = [tiles[0], tiles[1]].map(|tile| self.tile(tile));
        // Only an instruction that works in place keeps the halves that it does not write.
        let must_tie = matches!(intrinsic, Intrinsic::WmmaF16Tied | Intrinsic::WmmaBf16Tied);
        let (c, tied) =
            match self.inline_splat(op, tiles[2]).filter(|_| !must_tie && !op.is_sparse()) {
                Some(constant) => (constant, false),
                None if op.is_sparse() => (self.tile(tiles[2]), false),
                None => (self.tile(tiles[2]), must_tie || self.is_last_use_of_tile(tiles[2])),
            };
        let d = self.out.new_def(op.defs()[0]);
        let indices = tiles.get(3).map(|&indices| self.tile(indices));
        let sources: SmallVec<[_; 4]> = [a, b, c].into_iter().chain(indices).collect();
        self.out.raw(op, modifiers.accumulating_in_place(tied), &[d.into()], &sources);
        let dwords: SmallVec<[Dword; 8]> = self.out.dwords_of(d).collect();
        self.define(self.result(), &dwords);
        Some(())
    }

    pub(super) fn dwords_of_tile(&self, tile: Reg) -> SmallVec<[Dword; 8]> {
        (0..self.function().ty(tile).dwords()).map(|index| self.dword(tile, index)).collect()
    }

    pub(super) fn tile(&mut self, tile: Reg) -> Operand {
        self.out.tuple(&self.dwords_of_tile(tile), Bank::Vgpr)
    }

    /// A constant that stands for every element of the addend.
    pub(super) fn inline_splat(&self, op: Op, tile: Reg) -> Option<Operand> {
        let dwords = self.dwords_of_tile(tile);
        let Dword::Imm(bits) = dwords[0] else { return None };
        let (ty, bits) = (op.sources()[2], i64::from(bits as i32));
        let is_inline = bits == 0 || ty.value.bits() == 32 && isa::is_inline_constant(bits, ty);
        (is_inline && dwords.iter().all(|&dword| dword == dwords[0])).then_some(Operand::Imm(bits))
    }

    /// Whether the sum can take the addend's registers without a copy of what is still needed.
    pub(super) fn is_last_use_of_tile(&self, tile: Reg) -> bool {
        let function = self.function();
        let mut parts = self
            .defined_by(tile, Opcode::Merge)
            .into_iter()
            .flat_map(|merge| function.source_regs(merge));
        self.is_only_used_here(tile)
            && parts.all(|part| function.def_inst(part).is_none() || self.is_only_used_here(part))
    }
}

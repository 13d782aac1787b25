//! The operands of an access through a buffer resource.

use crate::{Function, Inst, Operand, Reg};
use smallvec::SmallVec;

/// The sources of a `G_BUFFER_*` instruction, in their order. All but the data are `s32`.
#[derive(Clone, Debug)]
pub struct BufferOperands {
    pub resource: [Reg; 4],
    /// Present in a structured access, which is range-checked by record and not by byte.
    pub index: Option<Reg>,
    pub offset: Reg,
    /// Added to the address after the range check.
    pub scalar_offset: Reg,
    /// The cache bits, as the intrinsics' `aux` argument has them.
    pub policy: u32,
    /// The format of a typed access, which takes the place of the resource's. MIR keeps it above the policy.
    pub format: Option<u8>,
    /// What is stored or applied. A compare-and-swap has the new value, then the expected one.
    pub data: SmallVec<[Reg; 2]>,
}

impl BufferOperands {
    /// The indices of the sources that the hardware takes from SGPRs.
    pub const SCALAR: [usize; 5] = [0, 1, 2, 3, 6];

    /// `None` unless `inst` has such operands.
    pub fn of(function: &Function, inst: Inst) -> Option<Self> {
        let &[a, b, c, d, index, offset, scalar_offset, policy, ref data @ ..] =
            function.sources(inst)
        else {
            return None;
        };
        Some(Self {
            resource: [a.reg()?, b.reg()?, c.reg()?, d.reg()?],
            index: index.reg(),
            offset: offset.reg()?,
            scalar_offset: scalar_offset.reg()?,
            policy: policy.imm()? as u32,
            format: ((policy.imm()? >> 32) as u8).checked_sub(1),
            data: data.iter().map(|operand| operand.reg()).collect::<Option<_>>()?,
        })
    }

    pub fn sources(&self) -> SmallVec<[Operand; 10]> {
        let address = [
            self.index.map_or(Operand::Off, Operand::Reg),
            self.offset.into(),
            self.scalar_offset.into(),
            Operand::Imm(
                i64::from(self.policy) | self.format.map_or(0, |it| i64::from(it) + 1) << 32,
            ),
        ];
        let data = self.data.iter().copied().map(Operand::Reg);
        self.resource.map(Operand::Reg).into_iter().chain(address).chain(data).collect()
    }
}

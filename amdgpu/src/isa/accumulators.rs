//! AGPRs as operands. An AGPR is encoded as the VGPR with its number; the opcode, or one bit for a
//! group of operands, says which file is meant.

use smallvec::{SmallVec, smallvec};
use wavelift_mir::PhysReg;

use super::layout::Bits;
use super::{Encoding, Flags, Illegal, MachineInst, Op, Operand};
use crate::{Feature, Target};

/// Operands that are all in the same file.
#[derive(Clone, Copy)]
struct Group {
    has_def: bool,
    /// One bit for each source.
    sources: u8,
    /// The bit that is set for AGPRs. Without one, they must be AGPRs.
    selector: Option<Bits>,
}

fn groups(op: Op, target: &Target) -> SmallVec<[Group; 3]> {
    let chosen = |has_def, sources, bit| Group { has_def, sources, selector: Some(Bits(bit, 1)) };
    let always = |has_def, sources| Group { has_def, sources, selector: None };
    let unified = target.has(Feature::UnifiedVgprFile);
    // The data of a store or an atomic, and the half that a d16 load keeps.
    let data = |first: u8, count: u8| {
        let kept = if op.ties_last() { 1 << (op.sources().len() - 1) } else { 0 };
        kept | if op.has(Flags::MAY_STORE) { ((1 << count) - 1) << first } else { 0 }
    };
    match op.encoding() {
        _ if op == Op::V_ACCVGPR_READ_B32 => smallvec![always(false, 1)],
        _ if op == Op::V_ACCVGPR_WRITE_B32 => smallvec![always(true, 0)],
        _ if op == Op::V_ACCVGPR_MOV_B32 => smallvec![always(true, 1)],
        _ if op.has(Flags::MFMA) => {
            let start = 64 * u32::from(op.is_scaled());
            let sum = if unified { chosen(true, 4, start + 15) } else { always(true, 4) };
            smallvec![sum, chosen(false, 1, start + 59), chosen(false, 2, start + 60)]
        }
        _ if !unified || op.defs().is_empty() && op.sources().is_empty() => smallvec![],
        Encoding::Ds => smallvec![chosen(true, 0b110, 25)],
        Encoding::Mimg => smallvec![chosen(true, data(0, 1), 16)],
        Encoding::Mubuf => smallvec![chosen(true, data(0, 1), 55)],
        encoding if encoding.is_vmem() => smallvec![chosen(true, data(1, 1), 55)],
        _ => smallvec![],
    }
}

impl Group {
    fn registers(self, inst: &mut MachineInst) -> impl Iterator<Item = &mut PhysReg> {
        let sources = inst.sources.iter_mut().take(u8::BITS as usize).enumerate();
        let sources = sources.filter(move |(index, _)| self.sources >> index & 1 != 0);
        let operands = inst.defs.iter_mut().take(self.has_def.into()).chain(sources.map(|it| it.1));
        operands.filter_map(|operand| match operand {
            Operand::Reg(reg) if !reg.is_scalar() => Some(reg),
            _ => None,
        })
    }
}

fn as_agpr(reg: &mut PhysReg) {
    *reg = PhysReg::agpr(reg.index(), reg.dwords());
}

impl MachineInst {
    pub(super) fn concerns_agprs(&self) -> bool {
        let is_agpr = |operand: &Operand| operand.reg().is_some_and(PhysReg::is_agpr);
        self.op.has(Flags::MFMA)
            || self.op.moves_agpr()
            || self.defs.iter().any(is_agpr)
            || self.sources.iter().any(is_agpr)
    }

    /// The same instruction on VGPRs, and the bits that make them AGPRs again.
    pub(super) fn without_agprs(&self, target: &Target) -> Result<(Self, u128), Illegal> {
        self.check_matrix(target)?;
        let (mut plain, mut bits) = (self.clone(), 0);
        for group in groups(self.op, target) {
            let mut file = group.selector.is_none().then_some(true);
            for reg in group.registers(&mut plain) {
                if *file.get_or_insert(reg.is_agpr()) != reg.is_agpr() {
                    return Err(Illegal::RegisterFile);
                }
                *reg = PhysReg::vgpr(reg.index(), reg.dwords());
            }
            bits |= group.selector.map_or(0, |bit| bit.place((file == Some(true)).into()));
        }
        Ok((plain, bits))
    }

    /// Undoes [`Self::without_agprs`], and clears the bits of `word` that it reads.
    pub(super) fn restore_agprs(&mut self, word: &mut u128, target: &Target) {
        for group in groups(self.op, target) {
            if group.selector.is_none_or(|bit| bit.get(*word) != 0) {
                group.registers(self).for_each(as_agpr);
            }
            *word &= !group.selector.map_or(0, Bits::mask);
        }
    }

    fn check_matrix(&self, target: &Target) -> Result<(), Illegal> {
        let unified = target.has(Feature::UnifiedVgprFile);
        let is_scalar = |operand: &Operand| operand.reg().is_some_and(PhysReg::is_scalar);
        if self.op == Op::V_ACCVGPR_WRITE_B32 && !unified && self.sources.iter().any(is_scalar) {
            return Err(Illegal::Source(0));
        }
        let (true, Some(def), Some(addend)) = (
            self.op.has(Flags::MFMA),
            self.defs.first().and_then(|def| def.reg()),
            self.sources.get(2),
        ) else {
            return Ok(());
        };
        let matrix = self.modifiers.matrix();
        match *addend {
            _ if self.op.has(Flags::FORMAT_FIELDS) && matrix.cbsz.max(matrix.blgp) > 4 => {
                Err(Illegal::Modifier)
            }
            Operand::Reg(addend) if addend.is_scalar() => Err(Illegal::Source(2)),
            // A large result is written while the rest of the addend is still being read.
            Operand::Reg(addend) if def.dwords() > 4 && addend != def && addend.overlaps(def) => {
                Err(Illegal::EarlyClobber(2))
            }
            Operand::Imm(_) if !unified => Err(Illegal::Source(2)),
            _ => Ok(()),
        }
    }

    /// Moves to AGPRs the operands that can be nowhere else.
    pub(super) fn use_required_agprs(&mut self, target: &Target) {
        self.restore_agprs(&mut 0, target);
    }

    /// This instruction with each group of operands that can be AGPRs moved there.
    pub(super) fn agpr_variants(&self, target: &Target) -> impl Iterator<Item = Self> {
        groups(self.op, target).into_iter().filter_map(|group| group.selector).map(|bit| {
            let mut variant = self.clone();
            variant.restore_agprs(&mut bit.mask(), target);
            variant
        })
    }
}

impl Op {
    /// Whether this source can be in AGPRs, whatever the other operands are in.
    pub fn reads_agprs(self, source: usize, target: &Target) -> bool {
        let is_alone = |group: &Group| !group.has_def || self.defs().is_empty();
        let present = (1 << self.sources().len()) - 1;
        groups(self, target)
            .iter()
            .any(|it| is_alone(it) && u32::from(it.sources) & present == 1 << source)
    }

    pub fn moves_agpr(self) -> bool {
        matches!(
            self,
            Self::V_ACCVGPR_READ_B32 | Self::V_ACCVGPR_WRITE_B32 | Self::V_ACCVGPR_MOV_B32
        )
    }
}

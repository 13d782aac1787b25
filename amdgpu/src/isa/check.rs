//! The rules of legality that do not depend on where a field sits.

use std::fmt;
use std::ops::RangeInclusive;

use smallvec::SmallVec;
use wavelift_mir::PhysReg;

use super::{
    Cache, Dpp, Encoding, Flags, Form, Kind, Lanes, MachineInst, Modifiers, Op, Operand,
    OperandType, Rows, encode, is_inline_constant, literal_for, offset_range,
};
use crate::hazards::errata;
use crate::{Feature, Target};

/// Why the hardware has no such instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Illegal {
    /// This GPU lacks it altogether.
    Absent,
    Form(Form),
    OperandCount,
    /// This def is of the wrong kind or size, or misaligned.
    Def(usize),
    /// This source is of the wrong kind or size, or misaligned, or a constant that does not fit.
    Source(usize),
    /// This form has no field for the def, which must be VCC.
    DefNotVcc(usize),
    SourceNotVcc(usize),
    NotTied(usize),
    EarlyClobber(usize),
    /// It has VGPRs and AGPRs where one bit chooses between them, or a VGPR for an AGPR.
    RegisterFile,
    ConstantBus,
    TwoLiterals,
    Modifier,
    /// The two halves cannot be issued together.
    Pair,
    Offset(RangeInclusive<i32>),
}

impl fmt::Display for Illegal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => write!(out, "this GPU does not have it"),
            Self::Form(form) => write!(out, "it has no {form:?} form"),
            Self::OperandCount => write!(out, "it has the wrong number of operands"),
            Self::Def(index) => write!(out, "def {index} has the wrong kind, size or alignment"),
            Self::Source(index) => {
                write!(out, "source {index} has the wrong kind, size, alignment or value")
            }
            Self::DefNotVcc(index) => write!(out, "def {index} must be vcc"),
            Self::SourceNotVcc(index) => write!(out, "source {index} must be vcc"),
            Self::NotTied(index) => write!(out, "source {index} must be the def's register"),
            Self::EarlyClobber(index) => write!(out, "source {index} must not overlap the def"),
            Self::RegisterFile => write!(out, "it has a VGPR where it needs an AGPR"),
            Self::ConstantBus => write!(out, "it reads too many scalar registers and literals"),
            Self::TwoLiterals => write!(out, "it has two different literals"),
            Self::Modifier => write!(out, "it has a modifier that this form does not take"),
            Self::Pair => write!(out, "its two halves cannot be issued together"),
            Self::Offset(range) => write!(out, "its offset is outside {range:?}"),
        }
    }
}

impl std::error::Error for Illegal {}

/// What all instructions of one opcode and form must be like on a target.
pub(super) struct Signature {
    pub defs: &'static [OperandType],
    sources: &'static [OperandType],
    types_vary: bool,
    /// So many sources fit on the constant bus, whatever they are.
    most_outside_vgprs: usize,
    offsets: Option<RangeInclusive<i32>>,
    has_exceptions: bool,
    /// A bit for each source that any one VGPR suits.
    open_to_vgprs: u32,
}

impl Signature {
    pub fn of(op: Op, modifiers: Modifiers, target: &Target) -> Result<Self, Illegal> {
        if !op.has_layout(modifiers, target) {
            return Err(if op.exists(target) {
                Illegal::Form(modifiers.form())
            } else {
                Illegal::Absent
            });
        }
        let encoding = op.encoding();
        let mut signature = Self {
            open_to_vgprs: 0,
            defs: op.defs(),
            sources: op.sources(),
            types_vary: op.has_varying_types(),
            most_outside_vgprs: if encoding.is_valu() {
                op.constant_bus_limit(target)
            } else {
                usize::MAX
            },
            offsets: encoding.is_memory().then(|| offset_range(op, target)),
            has_exceptions: op.never_returns(target)
                || op.is_early_clobber(0, target)
                || op.refuses_registers()
                || op.has(Flags::WMMA)
                || encoding == Encoding::Mimg
                || encoding.is_memory() && target.has(Feature::HintsAndScopes)
                || modifiers.form() == Form::Dpp,
        };
        if !signature.types_vary && !signature.has_exceptions {
            for (index, ty) in op.sources().iter().enumerate() {
                let is_open = suits(PhysReg::vgpr(0, 1).into(), ty.on(target));
                signature.open_to_vgprs |= u32::from(is_open) << index;
            }
        }
        Ok(signature)
    }

    #[inline(always)]
    pub fn source_type(&self, inst: &MachineInst, index: usize) -> OperandType {
        match self.sources.get(index) {
            Some(&ty) if !self.types_vary => ty,
            _ => inst.source_type(index),
        }
    }
}

impl MachineInst {
    /// Whether the target has this instruction: exactly when it can be encoded.
    pub fn check(&self, target: &Target) -> Result<(), Illegal> {
        encode(self, target).map(drop)
    }

    #[inline]
    pub(super) fn check_operands(
        &self,
        signature: &Signature,
        target: &Target,
    ) -> Result<(), Illegal> {
        let (op, defs, sources) = (self.op, &self.defs[..], &self.sources[..]);
        let no_result = defs.is_empty() && signature.defs.iter().all(|ty| ty.optional);
        if !(no_result || defs.len() == signature.defs.len())
            || sources.len()
                != signature.sources.len() + usize::from(op.takes_old_value(self.modifiers))
        {
            return Err(Illegal::OperandCount);
        }
        for (index, &def) in defs.iter().enumerate() {
            if def.reg().is_none() || !suits(def, self.def_type(index).on(target)) {
                return Err(Illegal::Def(index));
            }
        }
        let mut outside_vgprs = 0;
        for (index, &source) in sources.iter().enumerate() {
            let is_vgpr = source.reg().is_some_and(PhysReg::is_vgpr);
            let is_open = signature.open_to_vgprs >> index & 1 != 0;
            if is_open && is_vgpr && source.reg().is_some_and(|reg| reg.dwords() == 1) {
                continue;
            }
            let ty = signature.source_type(self, index);
            let may_be_refused = signature.has_exceptions || source.reg().is_none();
            if !suits(source, ty.on(target)) || may_be_refused && self.refuses_source(index, target)
            {
                return Err(Illegal::Source(index));
            }
            outside_vgprs += usize::from(!is_vgpr);
        }
        if outside_vgprs > signature.most_outside_vgprs
            && constant_bus_reads([self]).len() > signature.most_outside_vgprs
        {
            return Err(Illegal::ConstantBus);
        }
        if let Some(offsets) = &signature.offsets
            && !offsets.contains(&self.modifiers.memory().offset)
        {
            return Err(Illegal::Offset(offsets.clone()));
        }
        if signature.has_exceptions { self.check_exceptions(target) } else { Ok(()) }
    }

    fn check_overlaps(&self, target: &Target) -> Result<(), Illegal> {
        let op = self.op;
        // An MFMA was checked while its AGPRs could still be told from VGPRs.
        let clobbered =
            self.defs.first().filter(|_| op.is_early_clobber(0, target) && !op.has(Flags::MFMA));
        for (index, &source) in self.sources.iter().enumerate() {
            let pair = clobbered.and_then(|def| def.reg()).zip(source.reg());
            // llc lets an addend overlap where that half of it is undefined.
            let accumulates = || {
                op.tied_source(self.modifiers) == Some(index)
                    || index == 2
                        && (!op.defs()[0].early_clobber
                            || op.has(Flags::WMMA) && clobbered == Some(&source))
            };
            // The emulator warns of this overlap, which is in llc's code.
            let is_excused = || accumulates() || errata::overwrites_interleaved_source(self);
            if pair.is_some_and(|(def, source)| def.overlaps(source)) && !is_excused() {
                return Err(Illegal::EarlyClobber(index));
            }
        }
        Ok(())
    }

    /// The rules that few opcodes have. [`Signature::has_exceptions`] is set for each of those.
    fn check_exceptions(&self, target: &Target) -> Result<(), Illegal> {
        let op = self.op;
        if !self.defs.is_empty() && op.never_returns(target) {
            return Err(Illegal::Def(0));
        }
        self.check_overlaps(target)?;
        if target.has(Feature::HintsAndScopes) && op.encoding().is_memory() {
            let returns = op.has(Flags::ATOMIC) && op.encoding().is_vmem() && !self.defs.is_empty();
            let cache = self.modifiers.memory().cache | Cache::from_bits_truncate(returns.into());
            if cache.bits() & 7 > 3 && super::spelling::hint_name(op, cache).is_none() {
                return Err(Illegal::Modifier);
            }
        }
        if op.is_sparse() && op.has(Flags::WMMA) && self.modifiers.op_sel() >= op.index_sets(target)
        {
            return Err(Illegal::Modifier);
        }
        if op.encoding() == Encoding::Mimg {
            return self.check_image(target);
        }
        self.modifiers.dpp().map_or(Ok(()), |dpp| self.check_dpp(dpp, target))
    }

    fn check_dpp(&self, dpp: Dpp, target: &Target) -> Result<(), Illegal> {
        if let Lanes::Rows(Rows { control, .. }) = dpp.lanes {
            let mut operands = self.op.defs().iter().chain(self.op.sources());
            let is_wide = operands.any(|ty| ty.dwords > 1 && !ty.is_mask());
            let known = match control {
                0x150..=0x15f if target.has(Feature::WideDpp) => true,
                _ if is_wide => false,
                0x130..=0x13f | 0x142 | 0x143 => !target.has(Feature::Dpp8),
                0x150.. => target.has(Feature::Dpp8),
                _ => true,
            };
            if !known || super::spelling::dpp_control(control, target).is_none() {
                return Err(Illegal::Modifier);
            }
        }
        let is_vgpr = |source: &Operand| source.reg().is_some_and(PhysReg::is_vgpr);
        match self.sources.get(1) {
            Some(second) if !is_vgpr(second) && !target.has(Feature::DppScalarSource) => {
                Err(Illegal::Source(1))
            }
            _ => Ok(()),
        }
    }

    /// Whether the encoding is one that can be followed by a literal dword.
    pub(super) fn has_room_for_literal(&self, target: &Target) -> bool {
        let short = self.modifiers.form() == Form::E32 || self.op.has(Flags::E32_ONLY);
        let long = self.modifiers.form() == Form::E64 && self.op.encoding().is_valu();
        short
            || long && target.has(Feature::Vop3Literal)
            || matches!(
                self.op.encoding(),
                Encoding::Sop1 | Encoding::Sop2 | Encoding::Sopc | Encoding::Sopk
            )
    }
}

/// The different scalar registers and literals that vector ALU instructions read.
pub(super) fn constant_bus_reads<const N: usize>(
    insts: [&MachineInst; N],
) -> SmallVec<[Operand; 4]> {
    let mut reads = SmallVec::<[Operand; 4]>::new();
    for inst in insts {
        for (index, &source) in inst.sources.iter().enumerate() {
            let ty = inst.source_type(index);
            let read = match source {
                // The lane select has a path of its own from M0.
                Operand::Reg(PhysReg::M0) if inst.op == Op::V_WRITELANE_B32 && index == 1 => {
                    continue;
                }
                _ if ty.kind == Kind::UnsignedField => continue,
                Operand::Reg(reg) if !reg.is_scalar() || reg == PhysReg::NULL => continue,
                Operand::Imm(bits) if ty.kind != Kind::Literal && is_inline_constant(bits, ty) => {
                    continue;
                }
                Operand::Imm(bits) => Operand::Imm(literal_for(bits, ty).map_or(bits, i64::from)),
                _ => source,
            };
            if !reads.contains(&read) {
                reads.push(read);
            }
        }
    }
    reads
}

#[inline(always)]
fn suits(operand: Operand, ty: OperandType) -> bool {
    match operand {
        Operand::Reg(reg) => {
            (reg.dwords() == ty.dwords || reg == PhysReg::NULL && ty.dwords == 2)
                && match ty.kind {
                    Kind::Scalar | Kind::Mask => reg.is_scalar(),
                    Kind::Vector => reg.is_vgpr(),
                    Kind::Any if ty.tile => reg.is_vgpr(),
                    Kind::Any => !reg.is_agpr(),
                    _ => false,
                }
        }
        _ if ty.register_only => false,
        Operand::Imm(bits) => match ty.kind {
            Kind::Scalar | Kind::Any | Kind::Literal => true,
            Kind::SignedField | Kind::Label => i16::try_from(bits as i32).is_ok(),
            Kind::UnsignedField => u16::try_from(bits).is_ok(),
            Kind::Zero => bits == 0,
            Kind::Vector | Kind::Mask => false,
        },
        Operand::Off => ty.optional,
        Operand::Wait(_) => ty.kind == Kind::UnsignedField,
        Operand::Label(_) => ty.kind == Kind::Label,
        Operand::Symbol { .. } => {
            matches!(ty.kind, Kind::Scalar | Kind::Any | Kind::Literal) && ty.value.bits() == 32
        }
    }
}

//! The operands of an access to an image.

use crate::{Function, Inst, Name, Operand, Reg};
use smallvec::SmallVec;
use std::ops::Range;

/// What the coordinates of an access mean, numbered as RDNA's encoding has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImageShape {
    #[default]
    Line,
    Plane,
    Volume,
    Cube,
    Lines,
    Planes,
    Multisampled,
    MultisampledPlanes,
}

impl ImageShape {
    pub const ALL: [Self; 8] = [
        Self::Line,
        Self::Plane,
        Self::Volume,
        Self::Cube,
        Self::Lines,
        Self::Planes,
        Self::Multisampled,
        Self::MultisampledPlanes,
    ];

    /// The directions in which it can be filtered. Their coordinates come first.
    pub const fn axes(self) -> u8 {
        [1, 2, 3, 2, 1, 2, 2, 2][self as usize]
    }

    /// A coordinate after those chooses a layer, or a face.
    pub const fn is_layered(self) -> bool {
        matches!(self, Self::Cube | Self::Lines | Self::Planes | Self::MultisampledPlanes)
    }

    pub const fn coordinates(self) -> u8 {
        let has_samples = matches!(self, Self::Multisampled | Self::MultisampledPlanes);
        self.axes() + self.is_layered() as u8 + has_samples as u8
    }
}

/// The sources of a `G_IMAGE_*` instruction. Every register is an `s32`.
#[derive(Clone, Debug)]
pub struct ImageOperands {
    /// The intrinsic's name between `image.` and the shape, such as `sample.lz`.
    pub operation: Name,
    pub shape: ImageShape,
    /// A bit for each channel that is moved. With [`crate::Flags::PAIR`], two share a dword.
    pub channels: u8,
    /// The coordinates of a sample count texels, whatever the sampler says.
    pub unnormalized: bool,
    /// The cache bits, as in [`crate::BufferOperands`].
    pub policy: u32,
    pub resource: [Reg; 8],
    pub sampler: Option<[Reg; 4]>,
    /// In the hardware's order: any gradients, the coordinates, and any level.
    pub address: SmallVec<[Reg; 4]>,
    pub data: SmallVec<[Reg; 4]>,
}

impl ImageOperands {
    /// The indices of the sources that the hardware takes from SGPRs.
    pub const SCALAR: Range<usize> = 6..18;

    /// `None` unless `inst` has such operands.
    pub fn of(function: &Function, inst: Inst) -> Option<Self> {
        use Operand::{Imm, Text};
        let sources = function.sources(inst);
        let &[
            Text(operation),
            Imm(shape),
            Imm(channels),
            Imm(unnormalized),
            Imm(policy),
            Imm(count),
        ] = sources.first_chunk()?
        else {
            return None;
        };
        let regs = |operands: &[Operand]| -> Option<SmallVec<[Reg; 4]>> {
            operands.iter().map(|operand| operand.reg()).collect()
        };
        let (resource, sampler) = sources.get(Self::SCALAR)?.split_at(8);
        let (address, data) = sources[Self::SCALAR.end..].split_at_checked(count as usize)?;
        Some(Self {
            operation,
            shape: *ImageShape::ALL.get(shape as usize)?,
            channels: u8::try_from(channels).ok().filter(|it| (1..16).contains(it))?,
            unnormalized: unnormalized != 0,
            policy: policy as u32,
            resource: regs(resource)?[..].try_into().ok()?,
            sampler: regs(sampler).and_then(|regs| regs[..].try_into().ok()),
            address: regs(address).filter(|regs| !regs.is_empty())?,
            data: regs(data)?,
        })
    }

    pub fn sources(&self) -> Vec<Operand> {
        let fields = [
            self.shape as i64,
            self.channels.into(),
            self.unnormalized.into(),
            self.policy.into(),
            self.address.len() as i64,
        ];
        let mut sources = vec![Operand::Text(self.operation)];
        sources.extend(fields.map(Operand::Imm));
        sources.extend(self.resource.map(Operand::Reg));
        sources.extend(self.sampler.map_or([Operand::Off; 4], |regs| regs.map(Operand::Reg)));
        sources.extend(self.address.iter().chain(&self.data).map(|&reg| Operand::Reg(reg)));
        sources
    }
}

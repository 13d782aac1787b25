//! The intrinsics that load, sample, store and update images, and the channels that they move.

use super::address::flag_if;
use super::body::Regs;
use super::buffer::VOLATILE;
use super::{Body, Call, Kind, TypeId, Value};
use crate::Result;
use wavelift_mir::{AddressSpace, Flags, ImageOperands, ImageShape, MemAccess, Opcode, Reg, Type};

/// In the order of [`ImageShape::ALL`].
const SHAPES: [&str; 8] = ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"];
const OPERATIONS: &str = "load load.mip store store.mip getresinfo sample sample.l sample.lz sample.d \
    gather4.lz atomic.swap atomic.cmpswap atomic.add atomic.sub atomic.smin atomic.umin atomic.smax \
    atomic.umax atomic.and atomic.or atomic.xor atomic.inc atomic.dec";

/// One of the `llvm.amdgcn.image.*` intrinsics.
#[derive(Clone, Copy, Debug)]
pub(super) struct Image {
    operation: &'static str,
    shape: ImageShape,
}

/// Looks up a name after `llvm.amdgcn.image.`.
pub(super) fn row(stem: &str) -> Option<(Image, &'static str)> {
    let (operation, shape) = stem.rsplit_once('.')?;
    let shape = ImageShape::ALL[SHAPES.iter().position(|&it| it == shape)?];
    let operation = OPERATIONS.split(' ').find(|&it| it == operation)?;
    let signature = match operation {
        "store" | "store.mip" => ":tW*",
        "atomic.cmpswap" => "t:tt*",
        _ if operation.starts_with("atomic") => "t:t*",
        _ => "x:W*",
    };
    Some((Image { operation, shape }, signature))
}

impl Image {
    fn opcode(self) -> Opcode {
        match self.operation.split('.').next() {
            Some("store") => Opcode::ImageStore,
            Some("atomic") => Opcode::ImageAtomic,
            _ => Opcode::ImageLoad,
        }
    }

    fn samples(self) -> bool {
        self.operation.starts_with("sample") || self.operation.starts_with("gather")
    }

    fn address_len(self) -> usize {
        usize::from(match self.operation {
            "getresinfo" => 1,
            "sample.d" => 2 * self.shape.axes() + self.shape.coordinates(),
            "load.mip" | "store.mip" | "sample.l" => self.shape.coordinates() + 1,
            _ => self.shape.coordinates(),
        })
    }
}

impl Body<'_> {
    /// The type of up to four channels of 16 or 32 bits, if it is one.
    pub(super) fn channel_type(&self, ty: TypeId) -> Option<Type> {
        self.unit.types[ty]
            .reg
            .filter(|it| it.lanes() <= 4 && matches!(it.element(), Type::S16 | Type::S32))
    }

    /// So many channels of a value in dwords, with anything for those that it lacks.
    pub(super) fn pack_channels(&mut self, value: Reg, count: u32) -> Regs {
        let (mut channels, element) = (self.elements(value), self.out.ty(value).element());
        let dwords = element.with_lanes(count).dwords();
        channels.resize((32 * dwords / element.bits()) as usize, self.out.function.undef(element));
        match element {
            Type::S32 => channels,
            _ => channels
                .chunks(2)
                .map(|pair| self.out.join(Opcode::Merge, Type::S32, pair))
                .collect(),
        }
    }

    pub(super) fn new_dwords(&mut self, count: u32) -> Regs {
        (0..count).map(|_| self.out.function.new_reg(Type::S32)).collect()
    }

    /// The inverse of [`Self::pack_channels`].
    pub(super) fn unpack_channels(&mut self, dwords: &[Reg], ty: Type) -> Reg {
        let mut channels: Regs = match ty.element() {
            Type::S32 => dwords.into(),
            half => dwords.iter().flat_map(|&dword| self.out.unmerge(half, dword)).collect(),
        };
        channels.resize(ty.lanes() as usize, self.out.function.undef(ty.element()));
        self.build_vector(&channels)
    }

    #[inline(never)]
    pub(super) fn image_access(&mut self, image: Image, call: &Call) -> Result<Value> {
        let opcode = image.opcode();
        let first = match opcode {
            _ if image.operation == "atomic.cmpswap" => 2,
            Opcode::ImageStore => 2,
            _ => 1,
        };
        let (leading, rest) = call.arguments.split_at(first);
        let is_dwords = |value: Value, count| {
            self.unit.types[value.ty].kind == Kind::Vector(TypeId::I32, count)
        };
        let bits = |value: Value| self.out.function.const_bits(self.single_reg(value)?);
        let parts =
            rest.split_at_checked(image.address_len()).and_then(|(address, rest)| match *rest {
                [resource, sampler, unnormalized, status, policy]
                    if image.samples() && is_dwords(sampler, 4) =>
                {
                    Some((
                        address,
                        resource,
                        Some(sampler),
                        bits(unnormalized)?,
                        bits(status)?,
                        bits(policy)?,
                    ))
                }
                [resource, status, policy] if !image.samples() => {
                    Some((address, resource, None, 1, bits(status)?, bits(policy)?))
                }
                _ => None,
            });
        let Some((address, resource, sampler, unnormalized, status, policy)) = parts else {
            return self.malformed("the arguments do not suit this image intrinsic");
        };
        let moved = if opcode == Opcode::ImageLoad { call.result } else { leading[0].ty };
        let (ty, channels) = match opcode {
            Opcode::ImageAtomic => {
                let ty =
                    self.unit.types[moved].reg.filter(|it| matches!(*it, Type::S32 | Type::S64));
                (ty, ty.map_or(0, |it| (1 << (it.dwords() as usize * first)) - 1))
            }
            _ => (self.channel_type(moved), bits(leading[first - 1]).unwrap_or(0) as u8 & 15),
        };
        let gathers = image.operation.starts_with("gather");
        let refusal = match ty {
            _ if status != 0 => Some("an image access that reports its status"),
            _ if !is_dwords(resource, 8) => Some("an image resource of 128 bits"),
            _ if address.iter().any(|it| self.unit.types[it.ty].reg != Some(Type::S32)) => {
                Some("an image address of 16 bits")
            }
            _ if channels == 0 || gathers && channels.count_ones() != 1 => {
                Some("this mask of channels")
            }
            Some(ty) if image.operation != "getresinfo" || ty.element() == Type::S32 => None,
            _ => Some("an image access of this type"),
        };
        let (Some(ty), None) = (ty, refusal) else {
            let name = refusal.unwrap_or_default();
            return self.unsupported(name, call.result, &call.arguments, call.effects.flags());
        };
        let (count, mut data) = (if gathers { 4 } else { channels.count_ones() }, Regs::new());
        let results = match opcode {
            Opcode::ImageLoad => ty.element().with_lanes(count).dwords(),
            Opcode::ImageStore => {
                data = self.pack_channels(self.reg(leading[0])?, count);
                0
            }
            _ => {
                for &value in leading {
                    let value = self.reg(value)?;
                    data.extend(if ty == Type::S64 {
                        self.out.unmerge(Type::S32, value)
                    } else {
                        [value][..].into()
                    });
                }
                ty.dwords()
            }
        };
        let resource = self.elements(self.reg(resource)?);
        let sampler = sampler.map(|it| self.reg(it)).transpose()?.map(|it| self.elements(it));
        let operands = ImageOperands {
            operation: self.out.function.add_name(image.operation),
            shape: image.shape,
            channels,
            unnormalized: unnormalized != 0,
            policy: (policy & !VOLATILE) as u32,
            resource: std::array::from_fn(|index| resource[index]),
            sampler: sampler.map(|dwords| std::array::from_fn(|index| dwords[index])),
            address: address.iter().map(|&it| self.reg(it)).collect::<Result<_>>()?,
            data,
        };
        let dwords = self.new_dwords(results);
        let defs: Vec<_> = dwords.iter().map(|&dword| dword.into()).collect();
        let inst = self.out.inst(opcode, &defs, &operands.sources());
        // Without a level or gradients, a sample takes them from the lanes beside it.
        self.out.function[inst].flags = flag_if(ty.element() == Type::S16, Flags::PAIR)
            | flag_if(image.operation == "sample", Flags::CONVERGENT);
        let mut access = MemAccess::new(AddressSpace::BUFFER_RESOURCE, ty.bytes(), 1);
        access.volatile = policy & VOLATILE != 0;
        self.out.function.set_access(inst, access);
        Ok(match (opcode, ty) {
            (Opcode::ImageStore, _) => Value::VOID,
            (_, Type::S64) => Value::single(moved, self.out.join(Opcode::Merge, ty, &dwords)),
            _ => Value::single(moved, self.unpack_channels(&dwords, ty)),
        })
    }
}

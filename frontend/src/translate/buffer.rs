//! Buffer resources, and the intrinsics that load, store and update through them.

use super::{Body, Call, Class, Float, Kind, TypeId, Value};
use crate::Result;
use wavelift_mir::{AddressSpace, BufferOperands, Flags, MemAccess, Opcode, Reg, Type};

const RESOURCE: Type = Type::scalar(128);
const VOLATILE: u64 = 1 << 31;

/// One of the `llvm.amdgcn.{raw,struct,s}.*buffer.*` intrinsics.
#[derive(Clone, Copy, Debug)]
pub(super) struct Buffer {
    opcode: Opcode,
    addressing: Addressing,
    /// An `atomic.buffer.load`, which has to be made each time.
    repeats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Addressing {
    Raw,
    Struct,
    /// `s.buffer.load`, of memory that does not change.
    Scalar,
}

/// Looks up a name after `llvm.amdgcn.`, and gives its signature too.
pub(super) fn row(stem: &str) -> Option<(Buffer, &'static str)> {
    use Opcode::*;
    let (addressing, rest) = match stem.split_once('.')? {
        ("raw", rest) => (Addressing::Raw, rest),
        ("struct", rest) => (Addressing::Struct, rest),
        ("s", "buffer.load") => {
            let addressing = Addressing::Scalar;
            return Some((Buffer { opcode: BufferLoad, addressing, repeats: false }, "t:rwW"));
        }
        _ => return None,
    };
    let rest = rest.strip_prefix("ptr.").unwrap_or(rest);
    let opcode = match rest {
        "buffer.load" | "atomic.buffer.load" => BufferLoad,
        "buffer.store" => BufferStore,
        _ => match rest.strip_prefix("buffer.atomic.")? {
            "swap" => BufferSwap,
            "cmpswap" => BufferCmpSwap,
            "add" => BufferAdd,
            "sub" => BufferSub,
            "smin" => BufferSMin,
            "umin" => BufferUMin,
            "smax" => BufferSMax,
            "umax" => BufferUMax,
            "and" => BufferAnd,
            "or" => BufferOr,
            "xor" => BufferXor,
            "inc" => BufferInc,
            "dec" => BufferDec,
            "fadd" => BufferFAdd,
            "fmin" => BufferFMin,
            "fmax" => BufferFMax,
            _ => return None,
        },
    };
    let signatures = match opcode {
        BufferLoad => ["t:rwwW", "t:rwwwW"],
        BufferStore => [":trwwW", ":trwwwW"],
        BufferCmpSwap => ["t:ttrwwW", "t:ttrwwwW"],
        BufferFAdd | BufferFMin | BufferFMax => ["f:frwwW", "f:frwwwW"],
        _ => ["t:trwwW", "t:trwwwW"],
    };
    let buffer = Buffer { opcode, addressing, repeats: rest.starts_with("atomic") };
    Some((buffer, signatures[usize::from(addressing == Addressing::Struct)]))
}

impl Body<'_> {
    pub(super) fn is_resource(&self, ty: TypeId) -> bool {
        self.unit.types[ty].kind == Kind::Pointer(AddressSpace::BUFFER_RESOURCE)
    }

    /// `make.buffer.rsrc`: 48 bits of base, the stride, the number of records, and the flags.
    pub(super) fn make_resource(&mut self, call: &Call) -> Result<Value> {
        let argument = |index: usize| self.reg(call.arguments[index]);
        let (base, stride, records, flags) =
            (argument(0)?, argument(1)?, argument(2)?, argument(3)?);
        if self.out.ty(base).bits() != 64 || self.out.ty(stride) != Type::S16 {
            return self.malformed("a buffer resource needs a 64-bit base and a 16-bit stride");
        }
        let base = self.out.cast(Opcode::PtrToInt, Type::S64, base);
        let base = self.out.unmerge(Type::S32, base);
        let [mask, shift] = [0xffff, 16].map(|bits| self.out.constant(Type::S32, bits));
        let high = self.out.binary(Opcode::And, base[1], mask);
        let stride = self.out.cast(Opcode::ZExt, Type::S32, stride);
        let stride = self.out.binary(Opcode::Shl, stride, shift);
        let second = self.out.binary(Opcode::Or, high, stride);
        let records = self.out.cast(Opcode::Trunc, Type::S32, records);
        let bits = self.out.join(Opcode::Merge, RESOURCE, &[base[0], second, records, flags]);
        let pointer = Type::pointer(AddressSpace::BUFFER_RESOURCE);
        Ok(Value::single(call.result, self.out.cast(Opcode::IntToPtr, pointer, bits)))
    }

    fn resource_dwords(&mut self, resource: Reg) -> [Reg; 4] {
        let is_pointer = self.out.ty(resource).is_pointer();
        let opcode = if is_pointer { Opcode::PtrToInt } else { Opcode::Bitcast };
        let bits = self.out.cast(opcode, RESOURCE, resource);
        let dwords = self.out.unmerge(Type::S32, bits);
        std::array::from_fn(|index| dwords[index])
    }

    pub(super) fn buffer_access(&mut self, buffer: Buffer, call: &Call) -> Result<Value> {
        let Buffer { opcode, addressing, repeats } = buffer;
        let regs: Vec<Reg> =
            call.arguments.iter().map(|&argument| self.reg(argument)).collect::<Result<_>>()?;
        let address_len = match addressing {
            Addressing::Scalar => 3,
            Addressing::Raw => 4,
            Addressing::Struct => 5,
        };
        let (data, address) = regs.split_at(regs.len() - address_len);
        let index = (addressing == Addressing::Struct).then(|| address[1]);
        let offsets = &address[1 + usize::from(index.is_some())..address_len - 1];
        let policy = self.out.function.const_bits(address[address_len - 1]).unwrap_or(0);
        let operands = BufferOperands {
            resource: self.resource_dwords(address[0]),
            index,
            offset: offsets[0],
            scalar_offset: *offsets.get(1).unwrap_or(&self.out.constant(Type::S32, 0)),
            policy: (policy & !VOLATILE) as u32,
            data: data.into(),
        };
        let ty = match data {
            [first, ..] => self.out.ty(*first),
            [] => self.leaf_types(call.result)?[0].0,
        };
        let mut access = MemAccess::new(AddressSpace::BUFFER_RESOURCE, ty.bytes(), 1);
        access.volatile = policy & VOLATILE != 0 || repeats;
        access.invariant = addressing == Addressing::Scalar;
        let is_brain = self.unit.types[call.result].class == Class::Float(Float::Brain);
        let flags = if is_brain { Flags::BFLOAT } else { Flags::NONE };
        let result = self.op_giving(opcode, flags, call.result, &operands.sources())?;
        let inst = *self.out.pending().last().expect("the access was just made");
        self.out.function.set_access(inst, access);
        Ok(result)
    }
}

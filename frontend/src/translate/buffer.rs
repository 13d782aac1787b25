//! Buffer resources, and the intrinsics that load, store and update through them.

use super::address::flag_if;
use super::{Body, Call, Class, Float, Kind, TypeId, Value};
use crate::Result;
use wavelift_mir::{AddressSpace, BufferOperands, Flags, MemAccess, Opcode, Operand, Reg, Type};

const RESOURCE: Type = Type::scalar(128);
pub(super) const VOLATILE: u64 = 1 << 31;

/// One of the `llvm.amdgcn.{raw,struct,s}.*buffer.*` intrinsics.
#[derive(Clone, Copy, Debug)]
pub(super) struct Buffer {
    opcode: Opcode,
    addressing: Addressing,
    /// An `atomic.buffer.load`, which has to be made each time.
    repeats: bool,
    /// A `tbuffer` access, which names its format.
    is_typed: bool,
    is_async: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Addressing {
    Raw,
    Struct,
    /// `s.buffer.load`, of memory that does not change.
    Scalar,
}

/// Looks up a name after `llvm.amdgcn.`, and gives its signature too.
#[inline(never)]
pub(super) fn row(stem: &str) -> Option<(Buffer, &'static str)> {
    use Opcode::*;
    let (addressing, rest) = match stem.split_once('.')? {
        ("raw", rest) => (Addressing::Raw, rest),
        ("struct", rest) => (Addressing::Struct, rest),
        ("s", "buffer.load") => {
            let addressing = Addressing::Scalar;
            let buffer = Buffer {
                opcode: BufferLoad,
                addressing,
                repeats: false,
                is_typed: false,
                is_async: false,
            };
            return Some((buffer, "t:rwW"));
        }
        _ => return None,
    };
    let rest = rest.strip_prefix("ptr.").unwrap_or(rest);
    let opcode = match rest {
        "buffer.load" | "atomic.buffer.load" => BufferLoad,
        "buffer.store" => BufferStore,
        "buffer.load.format" | "tbuffer.load" => BufferLoadFormat,
        "buffer.store.format" | "tbuffer.store" => BufferStoreFormat,
        "buffer.load.lds" | "buffer.load.async.lds" => BufferLoadToLds,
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
    let is_typed = rest.starts_with("tbuffer");
    let signatures = match opcode {
        BufferLoadFormat if is_typed => ["t:rwwWW", "t:rwwwWW"],
        BufferStoreFormat if is_typed => [":trwwWW", ":trwwwWW"],
        BufferLoad | BufferLoadFormat => ["t:rwwW", "t:rwwwW"],
        BufferStore | BufferStoreFormat => [":trwwW", ":trwwwW"],
        BufferLoadToLds => [":r3WwwWW", ":r3WwwwWW"],
        BufferCmpSwap => ["t:ttrwwW", "t:ttrwwwW"],
        BufferFAdd | BufferFMin | BufferFMax => ["f:frwwW", "f:frwwwW"],
        _ => ["t:trwwW", "t:trwwwW"],
    };
    let (repeats, is_async) = (rest.starts_with("atomic"), rest.contains("async"));
    let buffer = Buffer { opcode, addressing, repeats, is_typed, is_async };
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
        let (resource, ty) =
            (self.out.cast(Opcode::IntToPtr, pointer, bits), self.leaf_types(call.result)?[0].0);
        Ok(Value::single(
            call.result,
            if ty == pointer { resource } else { self.cast_buffer_pointer(resource, ty) },
        ))
    }

    fn resource_dwords(&mut self, resource: Reg) -> [Reg; 4] {
        let is_pointer = self.out.ty(resource).is_pointer();
        let opcode = if is_pointer { Opcode::PtrToInt } else { Opcode::Bitcast };
        let bits = self.out.cast(opcode, RESOURCE, resource);
        let dwords = self.out.unmerge(Type::S32, bits);
        std::array::from_fn(|index| dwords[index])
    }

    #[inline(never)]
    pub(super) fn buffer_access(&mut self, buffer: Buffer, call: &Call) -> Result<Value> {
        let Buffer { opcode, addressing, repeats, is_typed, is_async } = buffer;
        let mut regs: Vec<Reg> =
            call.arguments.iter().map(|&argument| self.reg(argument)).collect::<Result<_>>()?;
        let format = is_typed.then(|| regs.remove(regs.len() - 2));
        // After the resource come the address of LDS and the size, and before the policy an offset.
        let to_lds = (opcode == Opcode::BufferLoadToLds)
            .then(|| [regs.remove(1), regs.remove(1), regs.remove(regs.len() - 2)]);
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
            format: format
                .and_then(|it| self.out.function.const_bits(it))
                .map(|bits| bits as u8 & 0x7f),
            data: data.into(),
        };
        if let Some([lds, size, offset]) = to_lds {
            return Ok(self.buffer_to_lds(
                flag_if(is_async, Flags::ASYNC),
                operands,
                [lds, size, offset],
            ));
        } else if matches!(opcode, Opcode::BufferLoadFormat | Opcode::BufferStoreFormat) {
            return self.formatted(opcode, operands, policy & VOLATILE != 0, call);
        }
        let ty = match data {
            [first, ..] => self.out.ty(*first),
            [] => self.leaf_types(call.result)?[0].0,
        };
        let mut access = MemAccess::new(AddressSpace::BUFFER_RESOURCE, ty.bytes(), 1);
        access.volatile = policy & VOLATILE != 0 || repeats;
        access.invariant = addressing == Addressing::Scalar;
        let is_brain = self.unit.types[call.result].class == Class::Float(Float::Brain);
        let flags = flag_if(is_brain, Flags::BFLOAT);
        let result = self.op_giving(opcode, flags, call.result, &operands.sources())?;
        let inst = *self.out.pending().last().expect("the access was just made");
        self.out.function.set_access(inst, access);
        Ok(result)
    }

    fn formatted(
        &mut self,
        opcode: Opcode,
        mut operands: BufferOperands,
        volatile: bool,
        call: &Call,
    ) -> Result<Value> {
        let stored = operands.data.pop();
        let moved = if stored.is_some() { call.arguments[0].ty } else { call.result };
        let Some(ty) = self.channel_type(moved) else {
            let name = "a formatted buffer access of this type";
            return self.unsupported(name, call.result, &call.arguments, call.effects.flags());
        };
        operands.data.extend(stored.into_iter().flat_map(|it| self.pack_channels(it, ty.lanes())));
        let dwords = self.new_dwords(if stored.is_some() { 0 } else { ty.dwords() });
        let defs: Vec<_> = dwords.iter().map(|&dword| dword.into()).collect();
        let inst = self.out.inst(opcode, &defs, &operands.sources());
        self.out.function[inst].flags = flag_if(ty.element() == Type::S16, Flags::PAIR);
        let access =
            MemAccess { volatile, ..MemAccess::new(AddressSpace::BUFFER_RESOURCE, ty.bytes(), 1) };
        self.out.function.set_access(inst, access);
        Ok(if stored.is_some() {
            Value::VOID
        } else {
            Value::single(moved, self.unpack_channels(&dwords, ty))
        })
    }

    /// `global.load.lds` and `load.to.lds`. The offset counts in both memories.
    pub(super) fn load_to_lds(&mut self, flags: Flags, call: &Call) -> Result<Value> {
        let (source, space) = self.pointer(call.arguments[0])?;
        let argument = |index: usize| self.reg(call.arguments[index]);
        let [lds, size, offset, policy] = [argument(1)?, argument(2)?, argument(3)?, argument(4)?];
        let policy = (self.out.function.const_bits(policy).unwrap_or(0) & !VOLATILE) as u32;
        if space == AddressSpace::BUFFER_FAT_POINTER {
            let dwords = self.pointer_dwords(source);
            let operands = BufferOperands {
                resource: std::array::from_fn(|index| dwords[1 + index]),
                index: None,
                offset: dwords[0],
                scalar_offset: self.out.constant(Type::S32, 0),
                policy,
                format: None,
                data: Default::default(),
            };
            return Ok(self.buffer_to_lds(flags, operands, [lds, size, offset]));
        } else if space.pointer_bits() != 64 {
            let name = format!("a load to LDS from address space {}", space.0);
            return self.unsupported(&name, call.result, &call.arguments, Flags::NONE);
        }
        let wide = self.out.cast(Opcode::SExt, Type::S64, offset);
        let [source, lds] =
            [(source, wide), (lds, offset)].map(|it| self.advanced(it.0, it.1, Flags::NONE));
        self.transfer_to_lds(
            Opcode::LoadToLds,
            flags,
            &[source.into(), lds.into(), Operand::Imm(policy.into())],
            size,
        );
        Ok(Value::VOID)
    }

    fn buffer_to_lds(
        &mut self,
        flags: Flags,
        mut operands: BufferOperands,
        [lds, size, offset]: [Reg; 3],
    ) -> Value {
        operands.offset = self.out.binary(Opcode::Add, operands.offset, offset);
        operands.data.push(self.advanced(lds, offset, Flags::NONE));
        self.transfer_to_lds(Opcode::BufferLoadToLds, flags, &operands.sources(), size);
        Value::VOID
    }

    fn transfer_to_lds(&mut self, opcode: Opcode, flags: Flags, sources: &[Operand], size: Reg) {
        let bytes = self.out.function.const_bits(size).unwrap_or(0) as u32;
        let inst = self.out.inst(opcode, &[], sources);
        self.out.function[inst].flags = flags | Flags::CONVERGENT;
        self.out.function.set_access(inst, MemAccess::new(AddressSpace::FLAT, bytes, 1));
    }
}

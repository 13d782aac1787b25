//! Writing the instruction list of a block.

use crate::{
    Block, Flags, Function, Inst, Intrinsic, MemAccess, Opcode, Operand, Predicate, Reg, SourceLoc,
    Type,
};
use smallvec::SmallVec;

/// Collects instructions, new and kept, and makes them the contents of a block.
///
/// ```
/// # use wavelift_mir::{Builder, Function};
/// # fn rewrite(function: &mut Function) {
/// let mut builder = Builder::new(function);
/// for block in builder.function.layout.clone() {
///     for inst in builder.take(block) {
///         builder.keep(inst);
///     }
///     builder.finish(block);
/// }
/// # }
/// ```
pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// The place in the source given to new instructions.
    pub loc: SourceLoc,
    /// The flags given to new instructions.
    pub flags: Flags,
    insts: Vec<Inst>,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function) -> Self {
        Self { function, loc: SourceLoc::UNKNOWN, flags: Flags::NONE, insts: Vec::new() }
    }

    /// Empties a block and returns what it held.
    pub fn take(&mut self, block: Block) -> Vec<Inst> {
        let old = std::mem::take(self.function.insts_mut(block));
        // Most passes add a little.
        self.insts.reserve(old.len() + old.len() / 4 + 2);
        old
    }

    /// As [`Self::take`], but while nothing has been collected, the block keeps all before the first
    /// instruction that `matters`. Most often that is all of it.
    #[inline]
    pub fn take_from(
        &mut self,
        block: Block,
        matters: impl Fn(&Function, Inst) -> bool,
    ) -> Vec<Inst> {
        let insts = self.function.insts(block);
        match insts.iter().position(|&inst| !self.insts.is_empty() || matters(self.function, inst))
        {
            None => Vec::new(),
            Some(0) => self.take(block),
            Some(first) => self.function.insts_mut(block).split_off(first),
        }
    }

    /// Appends an existing instruction.
    #[inline]
    pub fn keep(&mut self, inst: Inst) {
        self.insts.push(inst);
    }

    /// What has been collected since the last [`Self::finish`].
    pub fn pending(&mut self) -> &mut Vec<Inst> {
        &mut self.insts
    }

    /// Moves what has been collected to the end of `block`.
    pub fn finish(&mut self, block: Block) {
        match self.function.insts_mut(block) {
            own if own.is_empty() => std::mem::swap(own, &mut self.insts),
            own => own.append(&mut self.insts),
        }
    }

    #[inline]
    pub fn inst(&mut self, opcode: Opcode, defs: &[Operand], sources: &[Operand]) -> Inst {
        let inst = self.function.new_inst(opcode, defs, sources, self.loc);
        self.function[inst].flags = self.flags;
        self.keep(inst);
        inst
    }

    /// Appends an instruction with one new result.
    #[inline]
    pub fn value(&mut self, opcode: Opcode, ty: Type, sources: &[Operand]) -> Reg {
        let result = self.function.new_reg(ty);
        self.inst(opcode, &[result.into()], sources);
        result
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.function.ty(reg)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        self.function.constant(ty, bits)
    }

    /// An operation whose result has the type of its operand.
    pub fn unary(&mut self, opcode: Opcode, a: Reg) -> Reg {
        self.value(opcode, self.ty(a), &[a.into()])
    }

    /// An operation whose result has the type of its first operand.
    pub fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        self.value(opcode, self.ty(a), &[a.into(), b.into()])
    }

    /// An operation whose result has the type of its first operand.
    pub fn ternary(&mut self, opcode: Opcode, a: Reg, b: Reg, c: Reg) -> Reg {
        self.value(opcode, self.ty(a), &[a.into(), b.into(), c.into()])
    }

    /// A conversion, or the value itself if it has that type already and `opcode` only moves bits.
    pub fn cast(&mut self, opcode: Opcode, ty: Type, a: Reg) -> Reg {
        let moves_bits = matches!(
            opcode,
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::AnyExt | Opcode::Bitcast
        );
        if moves_bits && self.ty(a) == ty { a } else { self.value(opcode, ty, &[a.into()]) }
    }

    /// A `G_ICMP` or `G_FCMP`, as the predicate says.
    pub fn compare(&mut self, predicate: Predicate, a: Reg, b: Reg) -> Reg {
        let opcode = if predicate.is_float() { Opcode::FCmp } else { Opcode::ICmp };
        self.value(
            opcode,
            Type::S1.with_lanes(self.ty(a).lanes()),
            &[predicate.into(), a.into(), b.into()],
        )
    }

    pub fn select(&mut self, condition: Reg, if_true: Reg, if_false: Reg) -> Reg {
        self.value(
            Opcode::Select,
            self.ty(if_true),
            &[condition.into(), if_true.into(), if_false.into()],
        )
    }

    /// An operation on any number of registers, such as `G_MERGE_VALUES`.
    pub fn join(&mut self, opcode: Opcode, ty: Type, parts: &[Reg]) -> Reg {
        let sources: SmallVec<[Operand; 8]> = parts.iter().map(|&part| part.into()).collect();
        self.value(opcode, ty, &sources)
    }

    /// Cuts a value into parts of type `part`, least significant first.
    pub fn unmerge(&mut self, part: Type, whole: Reg) -> SmallVec<[Reg; 4]> {
        let count = self.ty(whole).bits() / part.bits();
        let parts: SmallVec<[Reg; 4]> = (0..count).map(|_| self.function.new_reg(part)).collect();
        let defs: SmallVec<[Operand; 8]> = parts.iter().map(|&part| part.into()).collect();
        self.inst(Opcode::Unmerge, &defs, &[whole.into()]);
        parts
    }

    /// An intrinsic with one result.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Reg]) -> Reg {
        let mut sources = SmallVec::<[Operand; 8]>::from_slice(&[intrinsic.into()]);
        sources.extend(arguments.iter().map(|&argument| Operand::Reg(argument)));
        self.value(Opcode::Intrinsic, ty, &sources)
    }

    pub fn load(&mut self, ty: Type, address: Reg, access: MemAccess) -> Reg {
        let result = self.function.new_reg(ty);
        let inst = self.inst(Opcode::Load, &[result.into()], &[address.into()]);
        self.function.set_access(inst, access);
        result
    }

    pub fn store(&mut self, value: Reg, address: Reg, access: MemAccess) -> Inst {
        let inst = self.inst(Opcode::Store, &[], &[value.into(), address.into()]);
        self.function.set_access(inst, access);
        inst
    }

    pub fn phi(&mut self, ty: Type, inputs: impl IntoIterator<Item = (Reg, Block)>) -> Reg {
        let sources: SmallVec<[Operand; 8]> =
            inputs.into_iter().flat_map(|(reg, block)| [reg.into(), block.into()]).collect();
        self.value(Opcode::Phi, ty, &sources)
    }

    pub fn branch(&mut self, target: Block) -> Inst {
        self.inst(Opcode::Br, &[], &[target.into()])
    }

    pub fn branch_if(&mut self, condition: Reg, if_true: Block, if_false: Block) -> Inst {
        self.inst(Opcode::BrCond, &[], &[condition.into(), if_true.into(), if_false.into()])
    }
}

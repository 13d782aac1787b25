//! Reading and making target instructions in MIR.

use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::isa::{Flags, Form, Modifiers, Op};
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Bank, Builder, Function, Inst, Opcode, Operand, PhysReg, Reg, Type};

#[inline]
pub(crate) fn op_of(function: &Function, inst: Inst) -> Option<Op> {
    Op::of(function.opcode(inst))
}

/// Whether `inst` is a target instruction with any of `flags`.
#[inline]
pub(crate) fn has_flag(function: &Function, inst: Inst, flags: Flags) -> bool {
    op_of(function, inst).is_some_and(|op| op.has(flags))
}

#[inline]
pub(crate) fn modifiers_of(function: &Function, inst: Inst) -> Modifiers {
    Modifiers::from_bits(function[inst].modifiers)
}

/// The physical registers that a function's operands name, with repeats.
pub(crate) fn named_registers(function: &Function) -> impl Iterator<Item = PhysReg> {
    function.all_insts().flat_map(|inst| function.operands(inst)).filter_map(|it| it.phys())
}

/// What the first register of a tuple must be a multiple of.
#[inline]
pub(crate) fn tuple_alignment(target: &Target, is_scalar: bool, dwords: usize) -> u8 {
    match dwords {
        2 if is_scalar => 2,
        3.. if is_scalar => 4,
        2.. if target.has(Feature::AlignedVgprTuples) => 2,
        _ => 1,
    }
}

pub(crate) trait Emit {
    /// A scalar instruction with one new dword as its result.
    fn emit_scalar(&mut self, op: Op, sources: &[Operand]) -> Reg;

    fn emit_with(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        defs: &[Operand],
        sources: &[Operand],
    ) -> Inst;

    fn emit(&mut self, op: Op, defs: &[Operand], sources: &[Operand]) -> Inst {
        self.emit_with(op, Modifiers::NONE, defs, sources)
    }

    /// Puts any 32 bits in an SGPR or a VGPR.
    fn emit_constant(&mut self, to: Operand, is_scalar: bool, bits: u32) {
        let bits = Operand::Imm((bits as i32).into());
        if is_scalar {
            self.emit(Op::S_MOV_B32, &[to], &[bits]);
        } else {
            self.emit_with(Op::V_MOV_B32, Modifiers::NONE.with_form(Form::E32), &[to], &[bits]);
        }
    }
}

impl Emit for Builder<'_> {
    fn emit_scalar(&mut self, op: Op, sources: &[Operand]) -> Reg {
        let result = self.function.new_reg_in(Bank::Sgpr, Type::S32);
        self.emit(op, &[result.into()], sources);
        result
    }

    fn emit_with(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        defs: &[Operand],
        sources: &[Operand],
    ) -> Inst {
        let inst = self.inst(op.into(), defs, sources);
        self.function[inst].modifiers = modifiers.bits();
        inst
    }
}

/// The registers that a virtual register takes.
#[inline]
pub(crate) fn dwords_of(function: &Function, target: &Target, reg: Reg) -> u32 {
    if function.bank(reg) == Bank::Mask {
        target.mask_dwords().into()
    } else {
        function.ty(reg).dwords()
    }
}

pub(crate) fn dword_of(bits: i64, dword: u32) -> u32 {
    (bits >> (32 * dword.min(1))) as u32
}

/// Copies an immediate, or a register or part of one, into new VGPRs.
pub(crate) fn move_to_vgpr(builder: &mut Builder, from: Operand, ty: Type) -> Reg {
    let mut parts = Vec::new();
    for dword in 0..ty.dwords() as u8 {
        let part =
            builder.function.new_reg_in(Bank::Vgpr, if ty.dwords() == 1 { ty } else { Type::S32 });
        let source = match from {
            Operand::Reg(reg) if ty.dwords() > 1 => Operand::Sub { reg, offset: dword, dwords: 1 },
            Operand::Sub { reg, offset, .. } => {
                Operand::Sub { reg, offset: offset + dword, dwords: 1 }
            }
            whole => whole,
        };
        match source {
            Operand::Imm(bits) => {
                builder.emit_constant(part.into(), false, dword_of(bits, dword.into()))
            }
            _ => _ = builder.emit(Op::V_MOV_B32, &[part.into()], &[source]),
        }
        parts.push(part);
    }
    if let [only] = parts[..] {
        return only;
    }
    let whole = builder.join(Opcode::RegSequence, ty, &parts);
    builder.function.set_bank(whole, Bank::Vgpr);
    whole
}

/// Drops those instructions that `may_go` whose results nothing uses.
pub(crate) fn remove_unused(function: &mut Function, may_go: impl Fn(&Function, Inst) -> bool) {
    let mut is_used = SecondaryMap::<Reg, bool>::new();
    for &phi in function.layout.iter().flat_map(|&block| function.phis(block)) {
        function.source_regs(phi).for_each(|reg| is_used[reg] = true);
    }
    for block in function.layout.clone().into_iter().rev() {
        let mut insts = std::mem::take(function.insts_mut(block));
        insts.reverse();
        insts.retain(|&inst| {
            let is_needed = |def: &Operand| def.reg().is_none_or(|reg| is_used[reg]);
            let stays = !may_go(function, inst) || function.defs(inst).iter().any(is_needed);
            function.source_regs(inst).for_each(|reg| is_used[reg] |= stays);
            stays
        });
        insts.reverse();
        *function.insts_mut(block) = insts;
    }
}

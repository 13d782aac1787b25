//! Appending target instructions to blocks.

use super::bytes::Part;
use super::dpp::LaneMove;
use super::moves::Memo;
use super::value::{Dword, Value};
use crate::shared::machine::{op_of, tuple_alignment};
use crate::shared::tables::sized;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Flags, Kind, MaskOps, Modifiers, Op, OperandType};
use wavelift_analysis::Cycles;
use wavelift_mir::{
    Bank, Block, Dominators, Function, Inst, Opcode, Operand, Reg, RegDef, SourceLoc, Type,
};

pub(super) struct Emitter<'a> {
    pub function: &'a mut Function,
    pub target: &'a Target,
    pub masks: &'static MaskOps,
    /// An instruction that was asked for, and that the GPU lacks.
    pub absent: Option<Op>,
    pub cycles: Rc<Cycles>,
    pub dominators: Rc<Dominators>,
    /// The block that instructions are appended to.
    pub block: Block,
    pub loc: SourceLoc,
    pub memo: Memo,
    /// A mask that was tied to VCC is still to be used.
    pub vcc_is_taken: bool,
    /// The registers that only hold a byte or half of another.
    pub parts: FxHashMap<Reg, Part>,
    /// The DPP moves that their user may replace.
    pub lane_moves: FxHashMap<Reg, LaneMove>,
    /// The block that defines each new register.
    pub homes: SecondaryMap<Reg, PackedOption<Block>>,
    /// For each reader of SCC, the instruction that set it.
    pub scc_setters: SecondaryMap<Inst, PackedOption<Inst>>,
    scc_setter: Option<Inst>,
}

impl<'a> Emitter<'a> {
    pub fn new(
        function: &'a mut Function,
        target: &'a Target,
        cycles: Rc<Cycles>,
        dominators: Rc<Dominators>,
    ) -> Self {
        let expected: usize = function.size();
        function.reserve(expected);
        Self {
            block: function.entry(),
            loc: function.loc,
            masks: target.mask_ops(),
            absent: None,
            memo: Memo::default(),
            vcc_is_taken: false,
            parts: FxHashMap::default(),
            lane_moves: FxHashMap::default(),
            homes: sized(function.reg_count() + 2 * expected),
            scc_setters: SecondaryMap::new(),
            scc_setter: None,
            function,
            target,
            cycles,
            dominators,
        }
    }

    pub fn enter(&mut self, block: Block, expected: usize) {
        self.block = block;
        self.function.insts_mut(block).reserve(expected + expected / 2);
    }

    /// Runs `emit` at the end of a finished block, before its `G_BR`.
    pub fn before_branch<T>(&mut self, block: Block, emit: impl FnOnce(&mut Self) -> T) -> T {
        let current = std::mem::replace(&mut self.block, block);
        let branch = self.function.insts_mut(block).pop();
        let result = emit(self);
        self.function.insts_mut(block).extend(branch);
        self.block = current;
        result
    }

    /// A count that grows with each instruction, to measure distances.
    pub fn clock(&self) -> usize {
        self.function.inst_count()
    }

    pub fn new_reg(&mut self, bank: Bank, dwords: usize) -> Reg {
        let dwords = if bank == Bank::Mask { self.target.mask_dwords().into() } else { dwords };
        let reg = self.function.new_reg_in(bank, Type::of_dwords(dwords as u32));
        self.homes[reg] = self.block.into();
        reg
    }

    pub fn undef(&mut self, bank: Bank, dwords: usize) -> Operand {
        let reg = self.new_reg(bank, dwords);
        self.function.set_def(reg, RegDef::Undef);
        reg.into()
    }

    pub fn new_def(&mut self, ty: OperandType) -> Reg {
        let bank = match ty.kind {
            Kind::Mask => Bank::Mask,
            Kind::Scalar => Bank::Sgpr,
            _ => Bank::Vgpr,
        };
        self.new_reg(bank, ty.on(self.target).dwords.into())
    }

    /// The dwords of a selected register.
    pub fn dwords_of(&self, reg: Reg) -> impl Iterator<Item = Dword> + use<> {
        let bank = self.function.bank(reg);
        let count = if bank == Bank::Mask { 1 } else { self.function.ty(reg).dwords() as u8 };
        (0..count).map(move |index| match bank {
            Bank::Mask => Dword::Mask(reg),
            Bank::Sgpr => Dword::Sgpr(reg, index),
            _ => Dword::Vgpr(reg, index),
        })
    }

    #[inline]
    pub fn value_of(&self, reg: Reg) -> Value {
        match (self.function.bank(reg), self.function.ty(reg)) {
            (Bank::Vgpr, Type::S32) => Dword::Vgpr(reg, 0).into(),
            (Bank::Vgpr, Type::S64) => Value::pair(Dword::Vgpr(reg, 0), Dword::Vgpr(reg, 1)),
            (Bank::Mask, _) => Dword::Mask(reg).into(),
            _ => self.dwords_of(reg).collect(),
        }
    }

    /// The operand for a value that is consecutive dwords of one register.
    pub fn as_register(&self, value: Value) -> Option<Operand> {
        self.dwords_as_register(&value)
    }

    #[inline]
    pub fn dwords_as_register(&self, value: &[Dword]) -> Option<Operand> {
        match *value {
            [Dword::Sgpr(reg, 0) | Dword::Vgpr(reg, 0)] if self.function.ty(reg) == Type::S32 => {
                Some(reg.into())
            }
            [Dword::Sgpr(reg, 0), Dword::Sgpr(same, 1)]
            | [Dword::Vgpr(reg, 0), Dword::Vgpr(same, 1)]
                if reg == same && self.function.ty(reg) == Type::S64 =>
            {
                Some(reg.into())
            }
            _ => self.part_of_register(value),
        }
    }

    #[inline(never)]
    fn part_of_register(&self, value: &[Dword]) -> Option<Operand> {
        let (reg, offset) = match *value.first()? {
            Dword::Mask(reg) => return Some(reg.into()),
            Dword::Exec => return Some(self.masks.exec.into()),
            Dword::Sgpr(reg, offset) | Dword::Vgpr(reg, offset) => (reg, offset),
            Dword::Undef | Dword::Imm(_) => return None,
        };
        let follows =
            |(&dword, index)| dword == Dword::Sgpr(reg, index) || dword == Dword::Vgpr(reg, index);
        let align = tuple_alignment(self.target, !value[0].is_vector(), value.len());
        if offset % align != 0 || !value.iter().zip(offset..).all(follows) {
            return None;
        }
        let dwords = value.len() as u8;
        let whole = self.function.ty(reg).dwords() == u32::from(dwords);
        Some(if whole { reg.into() } else { Operand::Sub { reg, offset, dwords } })
    }

    /// Appends a generic or pseudo instruction.
    pub fn pseudo(&mut self, opcode: Opcode, defs: &[Operand], sources: &[Operand]) -> Inst {
        let inst = self.function.new_inst(opcode, defs, sources, self.loc);
        self.function.insts_mut(self.block).push(inst);
        if opcode == Opcode::BranchScc {
            self.scc_setters[inst] = self.scc_setter.into();
        }
        inst
    }

    /// Appends a target instruction whose operands are legal already.
    pub fn raw(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        defs: &[Operand],
        sources: &[Operand],
    ) -> Inst {
        let inst = self.pseudo(Opcode::Target(op.index()), defs, sources);
        self.function[inst].modifiers = modifiers.bits();
        if !op.exists(self.target) {
            self.absent = Some(op);
        }
        if op.has(Flags::READS_SCC) {
            self.scc_setters[inst] = self.scc_setter.into();
        }
        if op.has(Flags::WRITES_SCC) {
            self.scc_setter = Some(inst);
        }
        inst
    }

    /// As [`Self::raw`], into one new register.
    pub fn raw_value(&mut self, op: Op, modifiers: Modifiers, sources: &[Operand]) -> Value {
        let def = self.new_def(op.defs()[0]);
        self.raw(op, modifiers, &[def.into()], sources);
        self.value_of(def)
    }

    /// The instruction just appended, if it defines this value.
    pub fn just_defined(&self, value: Value) -> Option<Inst> {
        let inst = self.function.def_inst(value[0].reg()?)?;
        (inst.index() + 1 == self.clock() && self.function.insts(self.block).last() == Some(&inst))
            .then_some(inst)
    }

    pub fn op_of(&self, inst: Inst) -> Option<Op> {
        op_of(self.function, inst)
    }
}

//! Puts the chosen values in the AGPR class, with a move just before each use in the other class.

use super::choose::Choice;
use super::{ADDEND, is_product};
use crate::shared::machine::{Emit, modifiers_of, op_of, remove_unused};
use crate::shared::registers::file::Class;
use crate::shared::registers::values::{Value, Values, is_renaming};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Op, is_inline_constant};
use wavelift_mir::{Bank, Block, Builder, Cfg, Function, Inst, Opcode, Operand, Reg, Type};

struct Converter<'a> {
    builder: Builder<'a>,
    target: &'a Target,
    values: &'a Values,
    choice: &'a Choice,
    /// The dword that holds each value, and whether that is an AGPR.
    places: SecondaryMap<Value, Option<(Operand, bool)>>,
    /// The registers that can no longer be named as they were: those now in AGPRs, and their renamings.
    is_gone: SecondaryMap<Reg, bool>,
    /// The VGPRs into which this block has read values.
    copies: FxHashMap<Value, Operand>,
}

#[inline(never)]
pub(super) fn convert(
    function: &mut Function,
    cfg: &Cfg,
    target: &Target,
    values: &Values,
    choice: &Choice,
) {
    let mut converter = Converter {
        builder: Builder::new(function),
        target,
        values,
        choice,
        places: SecondaryMap::new(),
        is_gone: SecondaryMap::new(),
        copies: FxHashMap::default(),
    };
    let layout = converter.builder.function.layout.clone();
    // A phi's class must be known before the edges that lead to it are reached.
    let phis: SecondaryMap<Block, Vec<Inst>> = layout
        .iter()
        .map(|&block| (block, converter.builder.function.phis(block).to_vec()))
        .collect();
    phis.values().flatten().for_each(|&phi| converter.note_defs(phi));
    for &block in &layout {
        converter.copies.clear();
        let insts = converter.builder.take(block);
        for (index, &inst) in insts.iter().enumerate() {
            converter.builder.loc = converter.builder.function[inst].loc;
            if index + 1 == insts.len() {
                let fed = cfg.successors(block).iter().flat_map(|&to| &phis[to]);
                fed.for_each(|&phi| converter.feed(phi, block));
            }
            converter.instruction(inst);
        }
        converter.builder.finish(block);
    }
    // Constants that are now written straight to AGPRs, and their tuples.
    remove_unused(function, |function, inst| {
        matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence)
            || op_of(function, inst) == Some(Op::V_MOV_B32)
    });
}

impl Converter<'_> {
    fn note_defs(&mut self, inst: Inst) {
        let function = &mut *self.builder.function;
        for reg in function.def_regs(inst).collect::<SmallVec<[Reg; 2]>>() {
            let Some(group) = self.values.group(reg.into()) else { continue };
            let members = self.values.members(group);
            let is_agpr = self.choice.in_agprs[members[0]];
            for (offset, &value) in (0..).zip(members) {
                let part = Operand::Sub { reg, offset, dwords: 1 };
                self.places[value] =
                    Some((if group.len() == 1 { reg.into() } else { part }, is_agpr));
            }
            if is_agpr {
                function.set_bank(reg, Bank::Agpr);
                self.is_gone[reg] = true;
            }
        }
    }

    fn instruction(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        if function.opcode(inst) == Opcode::Phi {
            return self.builder.keep(inst);
        }
        if is_renaming(function, Class::Vector, inst) {
            let is_gone = function.source_regs(inst).any(|reg| self.is_gone[reg]);
            self.is_gone[function.result(inst)] = is_gone;
            return self.builder.pending().extend((!is_gone).then_some(inst));
        }
        let accumulates = is_product(function, inst)
            && self.values.named_by(function.defs(inst)).any(|sum| self.choice.in_agprs[sum]);
        for index in 0..function.sources(inst).len() {
            let source = self.builder.function.sources(inst)[index];
            let op = op_of(self.builder.function, inst);
            let is_addend = accumulates && index == ADDEND;
            let is_in_agprs = self.is_all_in(source, true);
            let in_agprs =
                is_addend || is_in_agprs && op.is_some_and(|it| it.reads_agprs(index, self.target));
            let Some(reg) = self.gather(source, in_agprs) else { continue };
            self.builder.function.sources_mut(inst)[index] = match source {
                Operand::Fixed(_, place) => Operand::Fixed(reg, place),
                _ => reg.into(),
            };
            if is_addend && self.is_all_in(source, false) {
                // Nothing else reads the copy.
                let modifiers =
                    modifiers_of(self.builder.function, inst).accumulating_in_place(true);
                self.builder.function[inst].modifiers = modifiers.bits();
            }
        }
        self.builder.keep(inst);
        self.note_defs(inst);
        if accumulates {
            let sums: Vec<Value> = self.values.named_by(self.builder.function.defs(inst)).collect();
            for sum in sums.into_iter().filter(|&sum| self.choice.exposed[sum]) {
                self.places[sum] = Some((self.dword(sum, false), false));
            }
        }
    }

    /// Whether an operand has values, and they are all in AGPRs, or all in VGPRs.
    fn is_all_in(&self, operand: Operand, agprs: bool) -> bool {
        let classes = self.values.named_by(std::slice::from_ref(&operand));
        let mut classes =
            classes.map(|value| self.places[value].is_some_and(|it| it.1 == agprs)).peekable();
        classes.peek().is_some() && classes.all(|is_so| is_so)
    }

    fn feed(&mut self, phi: Inst, from: Block) {
        let function = &*self.builder.function;
        let in_agprs = function.bank(function.result(phi)) == Bank::Agpr;
        let mut pairs = function.sources(phi).chunks_exact(2);
        let Some(pair) = pairs.position(|pair| pair[1].block() == Some(from)) else { return };
        if let Some(reg) = self.gather(function.sources(phi)[2 * pair], in_agprs) {
            self.builder.function.sources_mut(phi)[2 * pair] = reg.into();
        }
    }

    /// A new register with an operand's values in a class, unless the operand is right as it is.
    fn gather(&mut self, operand: Operand, in_agprs: bool) -> Option<Reg> {
        let reg = operand.reg().filter(|&reg| in_agprs || self.is_gone[reg])?;
        let undefined = vec![Value::NONE; self.builder.ty(reg).dwords() as usize];
        let members =
            self.values.group(operand).map_or(&undefined[..], |it| self.values.members(it));
        let parts: Vec<Operand> =
            members.iter().map(|&value| self.dword(value, in_agprs)).collect();
        let bank = if in_agprs { Bank::Agpr } else { Bank::Vgpr };
        let whole = self.builder.function.new_reg_in(bank, Type::scalar(32 * parts.len() as u32));
        self.builder.inst(Opcode::RegSequence, &[whole.into()], &parts);
        Some(whole)
    }

    fn dword(&mut self, value: Value, in_agprs: bool) -> Operand {
        let Some((place, is_agpr)) = self.places.get(value).copied().flatten() else {
            return self.builder.function.undef(Type::S32).into();
        };
        if is_agpr == in_agprs {
            return place;
        }
        if let Some(&copy) = self.copies.get(&value).filter(|_| is_agpr) {
            return copy;
        }
        let bank = if in_agprs { Bank::Agpr } else { Bank::Vgpr };
        let moved = self.builder.function.new_reg_in(bank, Type::S32).into();
        if in_agprs {
            let write = Op::V_ACCVGPR_WRITE_B32;
            let constant = self.values.constant(value).map(|bits| i64::from(bits as i32));
            let inline = constant.filter(|&bits| is_inline_constant(bits, write.sources()[0]));
            self.builder.emit(write, &[moved], &[inline.map_or(place, Operand::Imm)]);
        } else {
            self.builder.emit(Op::V_ACCVGPR_READ_B32, &[moved], &[place]);
            self.copies.insert(value, moved);
        }
        moved
    }
}

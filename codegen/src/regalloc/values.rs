//! The allocator's view of a function: one value for each dword of one register file.
//!
//! `REG_SEQUENCE`, subregisters and copies only give new names to existing values, so they vanish
//! here. What remains of a tuple is a demand, at each instruction, that some values be adjacent.

use super::file::File;
use crate::machine::{modifiers_of, op_of};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Form, Op};
use wavelift_mir::{Bank, Block, Function, Inst, Opcode, Operand, Reg};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Value(u32);
entity_impl!(Value, "value");

impl Value {
    /// An undefined dword of a tuple, and the content of a free register.
    pub const NONE: Self = Self(u32::MAX);
}

/// Values that an operand needs side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Group {
    start: u32,
    len: u32,
}

impl Group {
    pub fn len(self) -> usize {
        self.len as usize
    }
}

/// What a dword of a phi takes on one edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Input {
    Value(Value),
    Constant(u32),
}

#[derive(Clone, Copy)]
pub(super) struct PhiInput {
    pub block: Block,
    pub phi: Value,
    pub input: Input,
}

pub(super) struct Values {
    /// The bits of each value that is a constant, which is made again rather than spilled.
    constants: PrimaryMap<Value, Option<u32>>,
    groups: SecondaryMap<Reg, Group>,
    members: Vec<Value>,
    /// By predecessor.
    phi_inputs: SecondaryMap<Block, Vec<PhiInput>>,
}

/// The registers that a virtual register takes.
pub(crate) fn dwords_of(function: &Function, target: &Target, reg: Reg) -> u32 {
    if function.bank(reg) == Bank::Mask {
        target.mask_dwords().into()
    } else {
        function.ty(reg).dwords()
    }
}

/// Whether the instruction only renames values of the file, and so goes away.
#[inline]
pub(super) fn is_renaming(function: &Function, file: &File, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence | Opcode::Phi)
        && function.def_regs(inst).any(|reg| file.holds(function.bank(reg)))
}

impl Values {
    /// The layout must have each definition before its uses, other than those of phis.
    pub fn new(function: &Function, file: &File) -> Self {
        let count = function.reg_count();
        let mut values = Self {
            constants: PrimaryMap::with_capacity(count / 2),
            groups: SecondaryMap::with_capacity(count),
            members: Vec::with_capacity(count / 2),
            phi_inputs: SecondaryMap::new(),
        };
        for inst in function.all_insts() {
            for reg in function.def_regs(inst).filter(|&reg| file.holds(function.bank(reg))) {
                values.define(function, file, inst, reg);
            }
        }
        for &block in &function.layout {
            function.phis(block).iter().for_each(|&phi| values.record_phi(function, block, phi));
        }
        values
    }

    fn define(&mut self, function: &Function, file: &File, inst: Inst, reg: Reg) {
        let group =
            Group { start: self.members.len() as u32, len: dwords_of(function, file.target, reg) };
        if matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence) {
            for &source in function.sources(inst) {
                match self.group(source) {
                    Some(part) => self
                        .members
                        .extend_from_within(part.start as usize..(part.start + part.len) as usize),
                    None => self.members.extend(
                        (0..source.reg().map_or(0, |undef| function.ty(undef).dwords()))
                            .map(|_| Value::NONE),
                    ),
                }
            }
            self.members.resize((group.start + group.len) as usize, Value::NONE);
        } else {
            let constant = moved_constant(function, inst);
            for dword in 0..group.len {
                self.members.push(self.constants.push(constant.map(|bits| dword_of(bits, dword))));
            }
        }
        self.groups[reg] = group;
    }

    fn record_phi(&mut self, function: &Function, block: Block, phi: Inst) {
        let Some(result) = self.group(function.defs(phi)[0]) else { return };
        for pair in function.sources(phi).chunks_exact(2) {
            let Some(from) = pair[1].block() else { continue };
            for dword in 0..result.len {
                let input = match (pair[0], self.group(pair[0])) {
                    (Operand::Imm(bits), _) => Input::Constant(dword_of(bits, dword)),
                    (_, Some(group)) => Input::Value(
                        self.members(group).get(dword as usize).copied().unwrap_or(Value::NONE),
                    ),
                    (_, None) => continue,
                };
                if input != Input::Value(Value::NONE) {
                    let phi = self.members(result)[dword as usize];
                    self.phi_inputs[from].push(PhiInput { block, phi, input });
                }
            }
        }
    }

    pub fn len(&self) -> usize {
        self.constants.len()
    }

    /// The values that an operand names, if they are in this file.
    #[inline]
    pub fn group(&self, operand: Operand) -> Option<Group> {
        let whole = self.groups[operand.reg()?];
        match operand {
            _ if whole.len == 0 => None,
            Operand::Sub { offset, dwords, .. } => {
                Some(Group { start: whole.start + u32::from(offset), len: dwords.into() })
            }
            _ => Some(whole),
        }
    }

    #[inline]
    pub fn members(&self, group: Group) -> &[Value] {
        &self.members[group.start as usize..(group.start + group.len) as usize]
    }

    /// The defined values that some operands name, with repeats.
    #[inline]
    pub fn named_by<'a>(&'a self, operands: &'a [Operand]) -> impl Iterator<Item = Value> + 'a {
        let groups = operands.iter().filter_map(|&operand| self.group(operand));
        groups.flat_map(|group| self.members(group)).copied().filter(|&value| value != Value::NONE)
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<u32> {
        self.constants[value]
    }

    /// What the phis of a block's successors take from it.
    pub fn phi_inputs(&self, from: Block) -> &[PhiInput] {
        &self.phi_inputs[from]
    }
}

fn moved_constant(function: &Function, inst: Inst) -> Option<i64> {
    let plain_move =
        matches!(op_of(function, inst)?, Op::S_MOV_B32 | Op::S_MOV_B64 | Op::V_MOV_B32);
    let plain_form = matches!(modifiers_of(function, inst).form(), Form::E32 | Form::E64);
    if let [Operand::Imm(bits)] = *function.sources(inst) {
        (plain_move && plain_form).then_some(bits)
    } else {
        None
    }
}

pub(super) fn dword_of(bits: i64, dword: u32) -> u32 {
    (bits >> (32 * dword.min(1))) as u32
}

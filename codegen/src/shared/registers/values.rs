//! A function as registers see it: one value for each dword of one class.
//!
//! `REG_SEQUENCE`, subregisters and copies only give new names to existing values, so they vanish
//! here. What remains of a tuple is a demand, at each instruction, that some values be adjacent.

use super::file::Class;
use crate::shared::machine::{dword_of, dwords_of, modifiers_of, op_of};
use crate::shared::tables::sized;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{Form, Op};
use wavelift_mir::{Block, Function, Inst, Opcode, Operand, Reg};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Value(u32);
entity_impl!(Value, "value");

impl Value {
    /// An undefined dword of a tuple, and the content of a free register.
    pub const NONE: Self = Self(u32::MAX);
}

/// Values that an operand needs side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Group {
    start: u32,
    len: u32,
}

impl Group {
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// What a dword of a phi takes on one edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Value(Value),
    Constant(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct PhiInput {
    pub block: Block,
    pub phi: Value,
    pub input: Input,
}

pub(crate) struct Values {
    /// The bits of each value that is a constant, which is made again rather than spilled.
    constants: PrimaryMap<Value, Option<u32>>,
    /// The block that makes each value. Those of one block are numbered together, in layout order.
    homes: Vec<Block>,
    /// The blocks that use a value of another block, with few repeats.
    pub(super) far_uses: Vec<(Value, Block)>,
    groups: Vec<Group>,
    members: Vec<Value>,
    /// By predecessor.
    phi_inputs: SecondaryMap<Block, Vec<PhiInput>>,
}

/// Whether the instruction only renames values of the class, and so goes away.
#[inline]
pub(crate) fn is_renaming(function: &Function, class: Class, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence | Opcode::Phi)
        && function.def_regs(inst).any(|reg| class.holds(function.bank(reg)))
}

impl Values {
    /// The layout must have each definition before its uses, other than those of phis.
    pub fn new(function: &Function, class: Class, target: &Target) -> Self {
        let expected = function.size();
        let mut values = Self {
            constants: PrimaryMap::with_capacity(expected),
            homes: Vec::with_capacity(expected),
            far_uses: Vec::new(),
            groups: vec![Group::default(); function.reg_count()],
            members: Vec::with_capacity(2 * expected),
            phi_inputs: sized(function.block_count()),
        };
        // The last block that was found to use each value.
        let mut users = Vec::with_capacity(expected);
        for &block in &function.layout {
            let first_own = Value::new(values.len());
            for &inst in function.insts(block) {
                let opcode = function.opcode(inst);
                let (defs, sources) = function.defs_and_sources(inst);
                let renames = matches!(opcode, Opcode::Copy | Opcode::RegSequence);
                if !renames && opcode != Opcode::Phi && first_own.0 > 0 {
                    values.note_far_uses(sources, block, first_own, &mut users);
                }
                for def in defs {
                    if let Some(reg) = def.reg().filter(|&reg| class.holds(function.bank(reg))) {
                        values.define(
                            function,
                            inst,
                            reg,
                            dwords_of(function, target, reg),
                            renames,
                        );
                    }
                }
            }
            values.homes.resize(values.len(), block);
            users.resize(values.len(), block);
        }
        for &block in &function.layout {
            function.phis(block).iter().for_each(|&phi| values.record_phi(function, block, phi));
        }
        values
    }

    #[inline]
    fn note_far_uses(
        &mut self,
        sources: &[Operand],
        block: Block,
        first_own: Value,
        users: &mut [Block],
    ) {
        for &source in sources {
            let Some(group) = self.group(source) else { continue };
            for &value in &self.members[group.range()] {
                if value < first_own && std::mem::replace(&mut users[value.index()], block) != block
                {
                    self.far_uses.push((value, block));
                }
            }
        }
    }

    #[inline]
    fn define(&mut self, function: &Function, inst: Inst, reg: Reg, len: u32, renames: bool) {
        let group = Group { start: self.members.len() as u32, len };
        if renames {
            for &source in function.sources(inst) {
                match self.group(source) {
                    Some(Group { start, len: 1 }) => {
                        self.members.push(self.members[start as usize])
                    }
                    Some(part) => self.members.extend_from_within(part.range()),
                    None => self.members.extend(
                        (0..source.reg().map_or(0, |undef| function.ty(undef).dwords()))
                            .map(|_| Value::NONE),
                    ),
                }
            }
            self.members.resize(group.range().end, Value::NONE);
        } else {
            let constant = moved_constant(function, inst);
            for dword in 0..group.len {
                self.members.push(self.constants.push(constant.map(|bits| dword_of(bits, dword))));
            }
        }
        self.groups[reg.index()] = group;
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
    #[inline(always)]
    pub fn group(&self, operand: Operand) -> Option<Group> {
        let whole = *self.groups.get(operand.reg()?.index())?;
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
        &self.members[group.range()]
    }

    /// The members of an operand's group, or none if it has no group.
    #[inline(always)]
    pub fn of(&self, operand: Operand) -> &[Value] {
        self.group(operand).map_or(&[], |group| self.members(group))
    }

    /// The defined values that some operands name, with repeats.
    #[inline]
    pub fn named_by<'a>(&'a self, operands: &'a [Operand]) -> impl Iterator<Item = Value> + 'a {
        let groups = operands.iter().filter_map(|&operand| self.group(operand));
        groups.flat_map(|group| self.members(group)).copied().filter(|&value| value != Value::NONE)
    }

    /// Visits what [`Self::named_by`] gives, in a tighter loop.
    #[inline]
    pub fn for_each(&self, operands: &[Operand], mut visit: impl FnMut(Value)) {
        for group in operands.iter().filter_map(|&operand| self.group(operand)) {
            self.members(group).iter().filter(|&&it| it != Value::NONE).for_each(|&it| visit(it));
        }
    }

    #[inline]
    pub fn home(&self, value: Value) -> Block {
        self.homes[value.index()]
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

#[inline]
fn moved_constant(function: &Function, inst: Inst) -> Option<i64> {
    let [Operand::Imm(bits)] = *function.sources(inst) else { return None };
    let moves = [Op::S_MOV_B32, Op::S_MOV_B64, Op::V_MOV_B32, Op::V_ACCVGPR_WRITE_B32];
    let plain_form = matches!(modifiers_of(function, inst).form(), Form::E32 | Form::E64);
    (moves.contains(&op_of(function, inst)?) && plain_form).then_some(bits)
}

//! Scalar values that the wave assigns in several places: masks of waiting lanes, and the source's
//! phis. They are recorded while the wave CFG is being made, and put in SSA form once it is whole.

use crate::shared::ssa::{SsaBuilder, repair_dominance};
use rustc_hash::FxHashMap;
use wavelift_amdgpu::isa::{MaskOps, Op};
use wavelift_mir::{Bank, Block, Cfg, Dominators, Function, Opcode, Operand, Reg, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variable(usize);

#[derive(Default)]
pub(super) struct Variables {
    types: Vec<Type>,
    latest: FxHashMap<(Variable, Block), Reg>,
    assignments: Vec<(Variable, Block, Reg)>,
    /// Registers that stand for a variable's value on entry to a block.
    reads: Vec<(Variable, Block, Reg)>,
}

impl Variables {
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.types.push(ty);
        Variable(self.types.len() - 1)
    }

    pub fn ty(&self, variable: Variable) -> Type {
        self.types[variable.0]
    }

    pub fn assign(
        &mut self,
        function: &mut Function,
        variable: Variable,
        block: Block,
        value: Operand,
    ) {
        let value = value.reg().unwrap_or_else(|| {
            function.constant(Type::S64, value.imm().unwrap_or_default() as u64)
        });
        self.latest.insert((variable, block), value);
        self.assignments.push((variable, block, value));
    }

    pub fn read(&mut self, function: &mut Function, variable: Variable, block: Block) -> Reg {
        *self.latest.entry((variable, block)).or_insert_with(|| {
            let stand_in = function.new_reg_in(Bank::Sgpr, self.types[variable.0]);
            self.reads.push((variable, block, stand_in));
            stand_in
        })
    }

    pub fn into_ssa(self, function: &mut Function, ops: &MaskOps) {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        if !self.reads.is_empty() {
            let mut ssa = SsaBuilder::new(&cfg, &dominators);
            let variables: Vec<_> =
                self.types.iter().map(|&ty| ssa.variable(Bank::Sgpr, ty)).collect();
            self.assignments.iter().for_each(|&(variable, block, value)| {
                ssa.assign(variables[variable.0], block, value)
            });
            for (variable, block, stand_in) in self.reads {
                let value = ssa.value_at_entry(function, variables[variable.0], block);
                function.alias(stand_in, value);
            }
            ssa.finish(function);
            inline_constants(function, ops);
        }
        // The wave can skip a definition on its way to a use, though then no lane gets there.
        repair_dominance(function, &cfg, &dominators);
    }
}

fn inline_constants(function: &mut Function, ops: &MaskOps) {
    let reads_constant =
        |inst| function.source_regs(inst).any(|reg| function.const_bits(reg).is_some());
    for inst in function.select_insts(reads_constant) {
        for index in 0..function.sources(inst).len() {
            if let Some(bits) =
                function.sources(inst)[index].reg().and_then(|reg| function.const_signed(reg))
            {
                function.sources_mut(inst)[index] = Operand::Imm(bits);
            }
        }
        if function.opcode(inst) == Opcode::Copy {
            let result = function.result(inst);
            let op = match function.ty(result).dwords() {
                _ if function.bank(result) == Bank::Mask => ops.mov,
                2 => Op::S_MOV_B64,
                _ => Op::S_MOV_B32,
            };
            function.set_opcode(inst, op.into());
        }
    }
}

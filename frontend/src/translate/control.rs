//! Blocks, terminators and phis.

use super::body::{Operands, Regs};
use super::{Body, Class, TypeId, Value};
use crate::Result;
use smallvec::{SmallVec, smallvec};
use wavelift_mir::{Block, Flags, Opcode, Operand, Predicate, Type};

impl Body<'_> {
    pub fn new_block(&mut self) -> Block {
        self.out.function.new_block()
    }

    pub fn start_block(&mut self, block: Block, name: &str) {
        self.out.function.set_block_name(block, name);
        self.phis_allowed = !self.out.function.layout.is_empty();
        // The copies of `byval` parameters are made before the entry starts.
        self.block_starts.push(if self.phis_allowed {
            self.out.function.inst_count() as u32
        } else {
            0
        });
        self.out.function.layout.push(block);
    }

    pub(super) fn current_block(&self) -> Block {
        *self.out.function.layout.last().expect("a block has been started")
    }

    /// Ends a source instruction, and returns whether that ended its block.
    #[inline]
    pub fn end(&mut self) -> bool {
        let Some(&last) = self.out.pending().last() else { return false };
        let opcode = self.out.function.opcode(last);
        self.phis_allowed &= opcode == Opcode::Phi;
        if opcode.is_terminator() {
            // The copy has the block's exact size, and the builder keeps its room.
            let (block, insts) = (self.current_block(), self.out.pending().clone());
            *self.out.function.insts_mut(block) = insts;
            self.out.pending().clear();
        }
        opcode.is_terminator()
    }

    /// Completes the function, once every block and value that it names is defined.
    pub fn finish(mut self) -> Result {
        let is_sound = self.settle_uses();
        for (block, inst) in std::mem::take(&mut self.edge_code) {
            let insts = self.out.function.insts_mut(block);
            insts.insert(insts.len() - 1, inst);
        }
        self.fix_late_allocas();
        if is_sound { Ok(()) } else { Ok(wavelift_mir::verify_ssa(self.out.function)?) }
    }

    fn terminate(&mut self, opcode: Opcode, sources: &[Operand]) -> Result {
        if sources.contains(&Operand::Block(self.out.function.entry())) {
            return self.malformed("the entry block cannot be the target of a branch");
        }
        self.out.inst(opcode, &[], sources);
        Ok(())
    }

    pub fn ret(&mut self, value: Value) -> Result {
        self.expect_type(value, self.unit.signatures[self.id].result)?;
        self.terminate(Opcode::Return, &self.operands(&[value]))
    }

    pub fn unreachable(&mut self) -> Result {
        self.terminate(Opcode::Unreachable, &[])
    }

    pub fn branch(&mut self, target: Block) -> Result {
        self.terminate(Opcode::Br, &[target.into()])
    }

    pub fn branch_if(&mut self, condition: Value, if_true: Block, if_false: Block) -> Result {
        let condition = self.reg_if(condition, condition.ty == TypeId::I1, "i1")?;
        self.terminate(Opcode::BrCond, &[condition.into(), if_true.into(), if_false.into()])
    }

    pub fn switch(&mut self, value: Value, default: Block, cases: &[(Value, Block)]) -> Result {
        let selector = self.scalar_reg(value, Class::Int, "an integer")?;
        if self.out.ty(selector).bits() > 64 {
            return self.wide_switch(value, default, cases);
        }
        let mut sources: Operands = smallvec![selector.into(), default.into()];
        let mut numbers = SmallVec::<[u64; 16]>::new();
        for &(case, target) in cases {
            self.expect_type(case, value.ty)?;
            let case = self.reg(case)?;
            let Some(number) = self.out.function.const_bits(case) else {
                return self.malformed("a case of a switch must be a number");
            };
            numbers.push(number);
            sources.extend([case.into(), target.into()]);
        }
        numbers.sort_unstable();
        if let Some(pair) = numbers.windows(2).find(|pair| pair[0] == pair[1]) {
            return self.malformed(format!("the switch has two cases for {}", pair[0]));
        }
        self.terminate(Opcode::Switch, &sources)
    }

    /// Only constants of up to 64 bits can be cases, so this switches on the position of the case.
    fn wide_switch(&mut self, value: Value, default: Block, cases: &[(Value, Block)]) -> Result {
        let selector = self.reg(value)?;
        let mut found = self.out.constant(Type::S32, 0);
        let mut sources: Operands = smallvec![Operand::Off, default.into()];
        for (position, &(case, target)) in (1..).zip(cases) {
            self.expect_type(case, value.ty)?;
            let (case, position) = (self.reg(case)?, self.out.constant(Type::S32, position));
            let matches = self.out.compare(Predicate::Eq, selector, case);
            found = self.out.select(matches, position, found);
            sources.extend([position.into(), target.into()]);
        }
        sources[0] = found.into();
        self.terminate(Opcode::Switch, &sources)
    }

    /// Ends the block with an unsupported terminator that may go to any of `targets`.
    pub fn unsupported_branch(
        &mut self,
        name: &str,
        operands: &[Value],
        targets: &[Block],
    ) -> Result {
        // Without operands, it is a callee that chooses.
        let flags = if operands.is_empty() { Flags::NONE } else { Flags::NO_DIVERGENCE_SOURCE };
        let choice = self.unsupported(name, TypeId::I32, operands, flags)?;
        let Some((&default, others)) = targets.split_first() else { return self.unreachable() };
        let mut sources: Operands = smallvec![self.reg(choice)?.into(), default.into()];
        for (case, &target) in (0..).zip(others) {
            sources.extend([self.out.constant(Type::S32, case).into(), target.into()]);
        }
        self.terminate(Opcode::Switch, &sources)
    }

    /// Adds an input to the phi being read. Code that was made for `value` moves to `from`.
    pub fn phi_input(&mut self, value: Value, from: Block) -> Result {
        let code = self.out.pending().drain(self.first_inst..);
        match self.phi_inputs.get(self.phi_positions[from] as usize) {
            // LLVM repeats an input for each edge from its block.
            Some(&(earlier, block)) if block == from => {
                if code.count() == 0 && self.regs(earlier) != self.regs(value) {
                    return self.malformed("the phi has two different values for one block");
                }
            }
            _ => {
                self.edge_code.extend(code.map(|inst| (from, inst)));
                self.phi_positions[from] = self.phi_inputs.len() as u32;
                self.phi_inputs.push((value, from));
            }
        }
        Ok(())
    }

    /// Makes a phi of the inputs added since the last one, which all have the type `ty`.
    pub fn phi(&mut self, ty: TypeId, flags: Flags) -> Result<Value> {
        if !self.phis_allowed {
            return self.malformed("a phi must be at the start of a block other than the entry");
        }
        let (mut results, mut sources) = (Regs::new(), Operands::new());
        for (leaf, (leaf_type, _)) in self.leaf_types(ty)?.into_iter().enumerate() {
            sources.clear();
            for &(value, from) in &self.phi_inputs {
                sources
                    .push(self.single_reg(value).unwrap_or_else(|| self.regs(value)[leaf]).into());
                sources.push(from.into());
            }
            results.push(self.op(Opcode::Phi, flags, leaf_type, &sources));
        }
        self.phi_inputs.clear();
        Ok(self.value_of(ty, &results))
    }
}

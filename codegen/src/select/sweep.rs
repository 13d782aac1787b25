//! Deleting the target instructions that patterns left unused.

use super::emit::Emitter;
use cranelift_entity::EntityRef;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Flags, Form};
use wavelift_mir::{Inst, Operand, PhysReg};

impl Emitter<'_> {
    pub fn sweep(&mut self) {
        let mut live = vec![false; self.function.inst_count()];
        let mut work: Vec<Inst> =
            self.function.all_insts().filter(|&inst| self.has_effect(inst)).collect();
        let mut is_read = vec![false; self.function.reg_count()];
        work.iter().for_each(|inst| live[inst.index()] = true);
        while let Some(inst) = work.pop() {
            self.function.source_regs(inst).for_each(|reg| is_read[reg.index()] = true);
            let defs =
                self.function.source_regs(inst).filter_map(|reg| self.function.def_inst(reg));
            for needed in defs.chain(self.scc_setters[inst].expand()) {
                if !std::mem::replace(&mut live[needed.index()], true) {
                    work.push(needed);
                }
            }
        }
        for position in 0..self.function.layout.len() {
            let block = self.function.layout[position];
            self.function.insts_mut(block).retain(|inst| live[inst.index()]);
        }
        if self.target.has(Feature::NullRegister) {
            self.discard_carries(&is_read);
        }
    }

    /// Sends unread carries to `null`, unless one in VCC would allow a shorter encoding.
    fn discard_carries(&mut self, is_read: &[bool]) {
        let is_unread = |&inst: &Inst| {
            matches!(*self.function.defs(inst), [_, Operand::Reg(carry)] if !is_read[carry.index()])
                && self.op_of(inst).is_some_and(|op| {
                    op.defs()[1].is_mask() && !op.has_form(Form::E32, self.target)
                })
        };
        for inst in self.function.all_insts().filter(is_unread).collect::<Vec<_>>() {
            self.function.defs_mut(inst)[1] = PhysReg::NULL.into();
        }
    }

    fn has_effect(&self, inst: Inst) -> bool {
        let Some(op) = self.op_of(inst) else { return self.function.has_effect(inst) };
        op.has(Flags::MAY_STORE | Flags::SIDE_EFFECTS)
            || self.function.access(inst).is_some_and(|access| !access.is_simple())
            || self.function.defs(inst).iter().any(|def| def.phys().is_some())
    }
}

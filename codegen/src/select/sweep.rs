//! Deleting the target instructions that patterns left unused.

use super::emit::Emitter;
use cranelift_entity::EntityRef;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Flags, Form};
use wavelift_mir::{Inst, Operand, PhysReg};

impl Emitter<'_> {
    pub fn sweep(&mut self) {
        let function = &*self.function;
        let mut live = vec![false; function.inst_count()];
        let mut is_read = vec![false; function.reg_count()];
        let mut work = Vec::new();
        for &block in &function.layout {
            for &inst in function.insts(block).iter().filter(|&&inst| self.has_effect(inst)) {
                live[inst.index()] = true;
                work.push(inst);
            }
        }
        while let Some(inst) = work.pop() {
            let mut need = |needed: Inst| {
                if !std::mem::replace(&mut live[needed.index()], true) {
                    work.push(needed);
                }
            };
            for reg in function.source_regs(inst) {
                if !std::mem::replace(&mut is_read[reg.index()], true)
                    && let Some(def) = function.def_inst(reg)
                {
                    need(def);
                }
            }
            self.scc_setters[inst].expand().into_iter().for_each(need);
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
        let is_unread = |inst: Inst| {
            matches!(*self.function.defs(inst), [_, Operand::Reg(carry)] if !is_read[carry.index()])
                && self.op_of(inst).is_some_and(|op| {
                    op.defs()[1].is_mask() && !op.has_form(Form::E32, self.target)
                })
        };
        for inst in self.function.select_insts(is_unread) {
            self.function.defs_mut(inst)[1] = PhysReg::NULL.into();
        }
    }

    #[inline]
    fn has_effect(&self, inst: Inst) -> bool {
        let Some(op) = self.op_of(inst) else { return self.function.has_effect(inst) };
        op.has(Flags::MAY_STORE | Flags::SIDE_EFFECTS)
            || self.function.access(inst).is_some_and(|access| !access.is_simple())
            || self.function.defs(inst).iter().any(|def| def.phys().is_some())
    }
}

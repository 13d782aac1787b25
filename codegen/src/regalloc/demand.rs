//! What one instruction asks of one register file.

use super::bits::{Bits, Index};
use super::file::File;
use super::values::{Group, Values};
use crate::frame;
use crate::machine::{modifiers_of, op_of};
use crate::pass::Context;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::hazards::errata;
use wavelift_amdgpu::isa::{Kind, Modifiers, Op};
use wavelift_mir::{Function, Inst, Opcode, Operand};

#[derive(Clone, Copy)]
pub(super) struct Want {
    pub group: Group,
    pub fixed: Option<Index>,
    /// A vector instruction's mask result, which allows a shorter encoding when it is in VCC.
    pub likes_vcc: bool,
}

/// The operands are those in the file, in order.
#[derive(Default)]
pub(super) struct Demand {
    pub sources: Vec<Want>,
    pub defs: Vec<Want>,
    /// The source whose registers the first def takes over.
    pub tied: Option<usize>,
    /// The addend of a multiply-add, which is shorter if it works in place.
    pub addend: Option<usize>,
    pub early_clobber: bool,
    pub clobbers: Bits,
}

impl Demand {
    /// Returns whether the instruction concerns the file at all.
    #[inline]
    pub fn read(
        &mut self,
        function: &Function,
        context: &Context,
        file: &File,
        values: &Values,
        inst: Inst,
    ) -> bool {
        let op = op_of(function, inst);
        let want = |operand| {
            let fixed =
                if let Operand::Fixed(_, place) = operand { Some(place.index()) } else { None };
            Some(Want { group: values.group(operand)?, fixed, likes_vcc: false })
        };
        self.defs.clear();
        for (index, &def) in function.defs(inst).iter().enumerate() {
            if let Some(want) = want(def) {
                let likes_vcc = file.is_scalar
                    && op.is_some_and(|op| {
                        op.defs().get(index).is_some_and(|ty| ty.kind == Kind::Mask)
                    });
                self.defs.push(Want { likes_vcc, ..want });
            }
        }
        let tied = op
            .filter(|_| !self.defs.is_empty())
            .and_then(|op| op.tied_source(modifiers_of(function, inst)));
        let addend = (op == Some(Op::V_FMA_F32)
            && !file.is_scalar
            && context.target.has(Feature::FmacF32)
            && modifiers_of(function, inst) == Modifiers::NONE)
            .then_some(2);
        (self.tied, self.addend) = (None, None);
        self.sources.clear();
        for (index, &source) in function.sources(inst).iter().enumerate() {
            if let Some(want) = want(source) {
                self.tied = self.tied.or((tied == Some(index)).then_some(self.sources.len()));
                self.addend = self.addend.or((addend == Some(index)).then_some(self.sources.len()));
                self.sources.push(want);
            }
        }
        self.early_clobber = op.is_some_and(|op| {
            let align = || function.access(inst).map_or(1, |access| access.align.into());
            op.is_early_clobber(context.target)
                || file.is_scalar && errata::may_replay_halfway(op, align(), context.target)
        });
        let is_call = function.opcode(inst) == Opcode::CallFixed;
        self.clobbers = if is_call {
            file.bits_of_set(&frame::clobbers_of_call(function, context, inst))
        } else {
            Bits::EMPTY
        };
        is_call || !(self.defs.is_empty() && self.sources.is_empty())
    }
}

//! `lower-calls`: applies the calling convention, and the kernel's initial register state.
//!
//! Requires selected code. Afterwards the function starts with `LIVE_INS`, calls are `SI_CALL_ISEL`,
//! and all that crosses a function's boundary is an operand in a fixed register. It walks no CFG.

use super::inputs::{Inputs, WORKITEM_ID_INTRINSICS};
use crate::pass::{Context, PassResult};
use crate::shared::machine::move_to_vgpr;
use crate::shared::machine::{Emit, op_of};
use crate::shared::scratch::{pointer_shift, uses_resource};
use wavelift_amdgpu::abi::convention::{
    JUMP_TARGET, Places, RETURN_ADDRESS, SCALAR_INPUTS, STACK_ALIGN, STACK_POINTER, WORKITEM_IDS,
};
use wavelift_amdgpu::isa::{Encoding, Op};
use wavelift_analysis::{Changed, Need, Needs};
use wavelift_mir::{
    Attributes, Bank, Builder, Error, Flags, Function, Inst, Intrinsic, Opcode, Operand, PhysReg,
    Reg, Reloc, SlotKind, SourceLoc, Symbol, Type,
};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if function.opcode(function.insts(function.entry())[0]) == Opcode::LiveIns {
        return Ok(Changed::Nothing);
    }
    let has_calls = function.has(Opcode::Call);
    let dynamic_stack = function.has(Opcode::DynStackAlloc);
    let passes_on_stack = function.slots().values().any(|slot| slot.kind == SlotKind::Outgoing);
    function.frame.dynamic_stack = dynamic_stack;
    function.frame.uses_frame_pointer = !function.is_kernel() && (dynamic_stack || passes_on_stack);
    if function.is_kernel() && (has_calls || dynamic_stack || super::stack::has_slots(function)) {
        function.frame.uses_scratch = true;
        function.frame.uses_flat_scratch =
            uses_resource(context.target) && needs_flat_scratch(function, has_calls);
    }
    let mut lowering = Lowering {
        inputs: Inputs::new(function, context.target),
        builder: Builder::new(function),
        context,
    };
    lowering.parameters()?;
    for block in lowering.builder.function.layout.clone() {
        for inst in lowering.builder.take_from(block, needs_lowering) {
            lowering.inst(inst)?;
        }
        lowering.builder.finish(block);
    }
    lowering.inputs.define(function);
    Ok(Changed::Instructions)
}

fn needs_lowering(function: &Function, inst: Inst) -> bool {
    use Opcode::{Call, DynStackAlloc, Intrinsic, Return};
    matches!(function.opcode(inst), Call | DynStackAlloc | Return | Intrinsic)
}

/// The legaliser has sent what does not fit through the stack.
fn next_place(places: &mut Places, in_sgpr: bool, loc: SourceLoc) -> Result<PhysReg, Error> {
    places.next(in_sgpr).ok_or_else(|| {
        Error::new(loc, "there are more values than the calling convention has registers")
    })
}

struct Lowering<'a> {
    builder: Builder<'a>,
    context: &'a Context<'a>,
    inputs: Inputs,
}

impl Lowering<'_> {
    fn parameters(&mut self) -> Result<(), Error> {
        let mut places = Places::arguments(self.context.target);
        self.builder.loc = self.builder.function.loc;
        for index in 0..self.builder.function.params.len() {
            let param = &mut self.builder.function.params[index];
            let in_sgpr = param.attributes.has("inreg");
            for (reg, _) in std::mem::take(&mut param.parts) {
                let value = self.inputs.arriving_in(
                    self.builder.function,
                    next_place(&mut places, in_sgpr, self.builder.loc)?,
                );
                self.define(reg, value);
            }
        }
        Ok(())
    }

    fn inst(&mut self, inst: Inst) -> Result<(), Error> {
        let function = &*self.builder.function;
        self.builder.loc = function[inst].loc;
        match (function.opcode(inst), function.intrinsic(inst)) {
            (Opcode::Call, _) => self.call(inst)?,
            (Opcode::DynStackAlloc, _) => self.allocate(inst),
            (Opcode::Return, _) if !function.is_kernel() => self.ret(inst)?,
            (Opcode::Intrinsic, Some(Intrinsic::PreloadedArgument)) => {
                let (result, number) = (function.result(inst), function.sources(inst)[1].imm());
                let value = self.inputs.preloaded(self.builder.function, number);
                self.define(result, value);
            }
            (Opcode::Intrinsic, Some(input)) if input.is_input() => {
                let result = function.result(inst);
                let value = self
                    .inputs
                    .read(&mut self.builder, input)
                    .unwrap_or_else(|| self.builder.function.undef(self.builder.ty(result)));
                self.define(result, value);
            }
            _ => self.builder.keep(inst),
        }
        Ok(())
    }

    /// Gives `result`, in its own bank, a value that arrived in either bank.
    fn define(&mut self, result: Reg, value: Reg) {
        let value = self.in_bank(value.into(), self.builder.function.bank(result));
        self.builder.inst(Opcode::Copy, &[result.into()], &[value.into()]);
    }

    /// A whole register in `bank`. A value that goes from VGPRs to SGPRs must be uniform.
    fn in_bank(&mut self, value: Operand, bank: Bank) -> Reg {
        let builder = &mut self.builder;
        let (own, ty) = match value {
            Operand::Reg(reg)
                if builder.function.bank(reg) == bank
                    || builder.function.is_undef(reg)
                    || bank == Bank::None =>
            {
                return reg;
            }
            Operand::Reg(reg) => (builder.function.bank(reg), builder.ty(reg)),
            Operand::Sub { reg, dwords, .. } => {
                (builder.function.bank(reg), Type::of_dwords(dwords.into()))
            }
            _ => (Bank::None, Type::S32),
        };
        if bank == Bank::Vgpr && own != bank {
            return move_to_vgpr(builder, value, ty);
        }
        let result = builder.function.new_reg_in(bank, ty);
        let opcode = match own {
            _ if own == bank => Opcode::Copy,
            Bank::Vgpr => Op::V_READFIRSTLANE_B32.into(),
            _ => Op::S_MOV_B32.into(),
        };
        builder.inst(opcode, &[result.into()], &[value]);
        result
    }

    fn fixed(&mut self, value: Operand, place: PhysReg) -> Operand {
        Operand::Fixed(
            self.in_bank(value, if place.is_vgpr() { Bank::Vgpr } else { Bank::Sgpr }),
            place,
        )
    }

    /// The size is uniform, and a multiple of the stack's alignment.
    fn allocate(&mut self, inst: Inst) {
        let (result, operands) =
            (self.builder.function.result(inst), self.builder.function.sources(inst).to_vec());
        let size = self.in_bank(operands[0], Bank::Sgpr);
        let shift = pointer_shift(self.context.target);
        let align = operands[1].imm().unwrap_or(0).max(STACK_ALIGN.into()) << shift;
        let padded = self
            .builder
            .emit_scalar(Op::S_ADD_U32, &[STACK_POINTER.into(), Operand::Imm(align - 1)]);
        let start = self.builder.emit_scalar(Op::S_AND_B32, &[padded.into(), Operand::Imm(-align)]);
        let span =
            self.builder.emit_scalar(Op::S_LSHL_B32, &[size.into(), Operand::Imm(shift.into())]);
        self.builder.emit(Op::S_ADD_U32, &[STACK_POINTER.into()], &[start.into(), span.into()]);
        self.builder.emit(
            Op::S_LSHR_B32,
            &[result.into()],
            &[start.into(), Operand::Imm(shift.into())],
        );
    }

    fn return_address(&mut self) -> Operand {
        let address = self.inputs.arriving_in(self.builder.function, RETURN_ADDRESS);
        Operand::Fixed(address, RETURN_ADDRESS)
    }

    fn ret(&mut self, inst: Inst) -> Result<(), Error> {
        let mut sources = vec![self.return_address()];
        let mut places = Places::results();
        for value in self.builder.function.sources(inst).to_vec() {
            sources.push(self.fixed(value, next_place(&mut places, false, self.builder.loc)?));
        }
        self.builder.inst(Opcode::Return, &[], &sources);
        Ok(())
    }

    #[inline(never)]
    fn call(&mut self, inst: Inst) -> Result<(), Error> {
        let function = &*self.builder.function;
        let (loc, symbol) = (function[inst].loc, function.named_symbol(inst));
        let (results, operands): (Vec<Reg>, _) =
            (function.def_regs(inst).collect(), function.sources(inst).to_vec());
        let in_sgprs = operands[1].imm().unwrap_or_default() as u64;
        let mut sources = vec![Operand::Off, symbol.map_or(Operand::Off, Operand::symbol)];
        let mut places = Places::arguments(self.context.target);
        for (index, &argument) in (0..).zip(&operands[2..]) {
            let place = next_place(
                &mut places,
                in_sgprs.checked_shr(index).is_some_and(|rest| rest & 1 != 0),
                loc,
            )?;
            sources.push(self.fixed(argument, place));
        }
        self.pass_inputs(symbol, &mut sources);
        sources[0] = match symbol {
            Some(symbol) => self.address_of(symbol).into(),
            None if operands[0]
                .reg()
                .is_some_and(|reg| self.builder.function.bank(reg) == Bank::Vgpr) =>
            {
                return Err(Error::unsupported(
                    loc,
                    "a call through a pointer that is not uniform",
                ));
            }
            None => operands[0],
        };
        let jump = self.builder.function[inst].flags & Flags::JUMP;
        if jump != Flags::NONE {
            sources[0] = self.fixed(sources[0], JUMP_TARGET);
            sources.push(self.return_address());
        }
        let mut places = Places::results();
        let mut defs = Vec::new();
        for _ in &results {
            defs.push(Operand::Fixed(
                self.builder.function.new_reg_in(Bank::Vgpr, Type::S32),
                next_place(&mut places, false, loc)?,
            ));
        }
        let call = self.builder.inst(Opcode::CallFixed, &defs, &sources);
        self.builder.function[call].flags = jump;
        results
            .into_iter()
            .zip(defs.iter().filter_map(|def| def.reg()))
            .for_each(|(result, value)| self.define(result, value));
        Ok(())
    }

    /// Adds the inputs that the callee may read and that this function has.
    fn pass_inputs(&mut self, callee: Option<Symbol>, sources: &mut Vec<Operand>) {
        let unknown = Attributes::default();
        let theirs = Needs::allowed_by(
            callee
                .and_then(|symbol| self.context.callee(symbol))
                .map_or(&unknown, |callee| &callee.attributes),
        );
        let own = Needs::allowed_by(&self.builder.function.attributes);
        let is_wanted = |input: Intrinsic| {
            Need::of_intrinsic(input)
                .is_some_and(|need| theirs.contains(need) && own.contains(need))
        };
        for (input, place) in SCALAR_INPUTS.into_iter().filter(|&(input, _)| is_wanted(input)) {
            if self.inputs.is_everywhere(input) {
                continue;
            }
            sources.extend(
                self.inputs
                    .read(&mut self.builder, input)
                    .map(|value| Operand::Fixed(value, place)),
            );
        }
        let mut dimensions =
            (0..3).filter(|&dimension| is_wanted(WORKITEM_ID_INTRINSICS[dimension])).peekable();
        if dimensions.peek().is_some() {
            sources.push(Operand::Fixed(
                self.inputs.packed_ids(&mut self.builder, dimensions),
                WORKITEM_IDS,
            ));
        }
    }

    fn address_of(&mut self, symbol: Symbol) -> Reg {
        let through_got = self.context.symbols[symbol].is_preemptible();
        let reloc = if through_got { Reloc::GotPcRel32Lo } else { Reloc::Rel32Lo };
        let near = self.builder.function.new_reg_in(Bank::Sgpr, Type::S64);
        self.builder.inst(
            Opcode::PcRelative,
            &[near.into()],
            &[Operand::Symbol { symbol, reloc, offset: 0 }],
        );
        if !through_got {
            return near;
        }
        let address = self.builder.function.new_reg_in(Bank::Sgpr, Type::S64);
        self.builder.emit(Op::S_LOAD_DWORDX2, &[address.into()], &[near.into(), Operand::Off]);
        address
    }
}

/// Whether a flat pointer that a kernel or its callees use can point into scratch.
fn needs_flat_scratch(kernel: &Function, has_calls: bool) -> bool {
    let is_flat = |inst| op_of(kernel, inst).is_some_and(|op| op.encoding() == Encoding::Flat);
    Needs::allowed_by(&kernel.attributes).contains(Need::FlatScratchInit)
        && (has_calls || kernel.all_insts().any(is_flat))
}

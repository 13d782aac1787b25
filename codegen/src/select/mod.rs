//! Instruction selection.
//!
//! Requires a legalised function with normalised control flow and closed cycles, and guarantees the
//! `Selected` stage. Walks the thread CFG once, in reverse postorder.
//!
//! Generic instructions are never edited. Each one is translated into new instructions on new
//! registers, and the place of its result is noted dword by dword as a [`Value`]. Merging, splitting
//! and extending are then only bookkeeping, and each half of a wide operation goes to the scalar unit
//! if its own operands allow. A pattern reads the generic definitions of its operands and uses their
//! sources instead; the final sweep deletes whatever that left unused.

mod address;
mod assembly;
mod atomic;
pub(crate) mod banks;
mod bitwise;
mod boolean;
mod buffer;
mod bytes;
mod choice;
mod compare;
mod control;
mod dpp;
mod eight_bit;
mod emit;
mod float;
mod float_extremum;
mod float_intrinsic;
mod image;
mod indexed;
mod integer;
mod intrinsic;
mod lanes;
mod matching;
mod memory;
mod mfma;
mod moves;
mod namesake;
mod operands;
mod packed;
pub(crate) mod pair_halves;
pub(crate) mod pair_lds;
pub(crate) mod pair_singles;
mod scalar_float;
mod special;
mod sweep;
mod value;
mod whole_wave;
mod wide;
mod wmma;

use crate::pass::{Context, PassResult};
use crate::shared::tables::sized;
use crate::trace::Selected;
use cranelift_entity::SecondaryMap;
use emit::Emitter;
use matching::Usage;
use smallvec::SmallVec;
use std::rc::Rc;
use value::{Dword, Value};
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::Op;
use wavelift_analysis::{Changed, KnownBits, Uniformity, Uses};
use wavelift_mir::{
    Bank, Error, Flags, Function, Inst, Opcode, Operand, Reg, RegDef, Stage, Symbols, Type,
};

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let lacks_bank =
        |inst: Inst| function.def_regs(inst).any(|reg| function.bank(reg) == Bank::None);
    if !context.has_banks && function.all_insts().any(lacks_bank) {
        banks::run(function, context)?;
    }
    let cfg = context.analyses.cfg(function);
    let is_traced = context.trace.is_some();
    let reasons = if is_traced { banks::reasons(function, context) } else { Vec::new() };
    let mut selector = Selector::new(function, context);
    selector.receive_parameters();
    for &block in cfg.reverse_postorder() {
        let generic = std::mem::take(selector.out.function.insts_mut(block));
        selector.out.enter(block, generic.len());
        for inst in generic {
            selector.select(inst)?;
        }
    }
    selector.connect_phis()?;
    let selected: Vec<_> =
        reasons.into_iter().map(|(reg, reason)| (reg, selector.traced(reg, reason))).collect();
    selector.out.sweep();
    selector.out.assign_whole_wave(&selector.whole_wave)?;
    if is_traced {
        selector.leave_aliases();
    }
    function.stage = Stage::Selected;
    if let Some(trace) = &mut context.trace {
        trace.get_mut().selected.extend(selected);
    }
    // A branch on an inverted condition has its successors in the other order.
    Ok(Changed::Cfg)
}

struct Selector<'a> {
    out: Emitter<'a>,
    symbols: &'a Symbols,
    uniformity: Rc<Uniformity>,
    optimize: bool,
    /// A value whose bank is the VGPRs goes there even if it came out in an SGPR.
    forces_banks: bool,
    flushes_f32: bool,
    /// The clamp modifier turns a NaN into zero.
    clamps_nans: bool,
    known: KnownBits,
    uses: Rc<Uses>,
    usage: SecondaryMap<Reg, Usage>,
    /// Where each generic register's dwords start in `dwords`. Zero until it is selected.
    places: SecondaryMap<Reg, u32>,
    dwords: Vec<Dword>,
    /// The generic instruction being selected.
    inst: Inst,
    /// While 64-bit logic is selected, the dword that each value stands for.
    half: Option<u32>,
    phis: Vec<control::OpenPhi>,
    /// The last user of the mask that is tied to VCC.
    frees_vcc: Option<Inst>,
    whole_wave: whole_wave::Regions,
    /// The last matrix intrinsic and its instruction, which is slow to find by name.
    last_product: Option<(wavelift_mir::Intrinsic, Op)>,
}

impl<'a> Selector<'a> {
    fn new(function: &'a mut Function, context: &'a mut Context) -> Self {
        let uniformity = context.analyses.uniformity(function, context.target);
        let cycles = context.analyses.cycles(function);
        let dominators = context.analyses.dominators(function);
        let mut dwords = Vec::with_capacity(2 * function.reg_count());
        dwords.push(Dword::Undef);
        Self {
            symbols: context.symbols,
            uniformity,
            optimize: context.options.optimize,
            forces_banks: context.options.stresses(crate::Stress::Divergence),
            flushes_f32: function.flushes_denormals(32),
            clamps_nans: function.attributes.get("amdgpu-dx10-clamp") != Some("false")
                || context.target.has(Feature::FixedNanModes),
            known: KnownBits::new(),
            uses: context.analyses.uses(function),
            usage: matching::survey(function, &context.analyses.cfg(function), &cycles),
            places: sized(function.reg_count()),
            dwords,
            inst: function.terminator(function.entry()),
            half: None,
            phis: Vec::new(),
            frees_vcc: None,
            whole_wave: Default::default(),
            last_product: None,
            out: Emitter::new(function, context.target, cycles, dominators),
        }
    }

    fn select(&mut self, inst: Inst) -> Result<(), Error> {
        use Opcode::*;
        self.inst = inst;
        self.out.loc = self.function()[inst].loc;
        let opcode = self.function().opcode(inst);
        let result = self.function().def_regs(inst).next();
        let bits = result.map_or(0, |reg| self.function().ty(reg).bits());
        let selected = match opcode {
            Phi => self.phi(),
            Copy | Freeze => self.copy(),
            Merge | Unmerge => self.regroup(),
            Load | SExtLoad => self.load(),
            Store => self.store(),
            _ if opcode.is_atomic() => self.atomic(opcode),
            LoadToLds | BufferLoadToLds => self.load_to_lds(opcode),
            BufferLoadFormat | BufferStoreFormat => self.formatted_access(opcode),
            _ if opcode.is_image_access() => self.image_access(),
            _ if opcode.is_buffer_access() => self.buffer_access(opcode),
            Intrinsic => self.intrinsic(),
            Call => self.call(),
            InlineAsm => Some(self.inline_assembly()?),
            DynStackAlloc => self.allocate_on_stack(),
            Br | BrCond | Return | Unreachable | Fence | Trap => self.control(opcode),
            UAddO | USubO | UAddE | USubE if bits == 32 => self.with_carry(opcode),
            _ => self.operation(opcode, bits).map(|value| self.define_result(value)),
        };
        if self.frees_vcc == Some(inst) {
            self.frees_vcc = None;
        }
        if let Some(mask) = result.filter(|&reg| bits == 1 && self.is_tied_to_vcc(reg)) {
            self.frees_vcc = self.usage[mask].last_user.expand();
        }
        self.out.vcc_is_taken = self.frees_vcc.is_some();
        selected.filter(|()| self.out.absent.is_none()).ok_or_else(|| self.refusal())
    }

    fn is_tied_to_vcc(&self, mask: Reg) -> bool {
        let def = self.dword(mask, 0).reg().and_then(|reg| self.function().def_inst(reg));
        def.is_some_and(|def| matches!(self.function().defs(def), [Operand::Fixed(..)]))
    }

    /// An instruction with one result of `bits` and no effect.
    fn operation(&mut self, opcode: Opcode, bits: u32) -> Option<Value> {
        use Opcode::*;
        match (opcode, bits) {
            (ICmp | FCmp | IsFpClass | And | Or | Xor | Select, 1) => self.boolean(opcode),
            (Select, 32 | 64) => Some(self.choice()),
            (Trunc | AnyExt | ZExt | SExt, 16 | 32 | 64) => self.resize(opcode, bits),
            (GlobalValue, 64) => self.symbol_address(),
            (FrameIndex, 32) => Some(self.slot_address()),
            (And | Or | Xor | Shl | LShr | AShr | FShr | SExtInReg, 32) => self.bitwise(opcode),
            (_, 16) => self.float(opcode),
            (_, 32) => self.integer(opcode).or_else(|| self.float(opcode)),
            (_, 64) => self.wide(opcode).or_else(|| self.float(opcode)),
            _ => None,
        }
    }

    #[cold]
    fn refusal(&self) -> Error {
        let function = self.function();
        let name = match function.intrinsic(self.inst) {
            Some(intrinsic) => format!("llvm.amdgcn.{}", intrinsic.name()),
            None if let Some(op) = self.out.absent.filter(|op| op.encoding().is_vmem()) => {
                op.to_string()
            }
            None => function.opcode(self.inst).name().to_owned(),
        };
        if self.out.absent.is_some() {
            return Error::unsupported(
                self.out.loc,
                format!("{name} on {}", self.out.target.name()),
            );
        }
        let regs = function.def_regs(self.inst).chain(function.source_regs(self.inst));
        let types: Vec<Type> = regs.map(|reg| function.ty(reg)).collect();
        Error::unsupported(self.out.loc, format!("{name} with these operands ({types:?})"))
    }

    fn function(&self) -> &Function {
        self.out.function
    }

    fn result(&self) -> Reg {
        self.function().result(self.inst)
    }

    fn source(&self, index: usize) -> Reg {
        self.function().source(self.inst, index)
    }

    fn source_value(&self, index: usize) -> Value {
        self.value(self.source(index))
    }

    #[inline(always)]
    fn dword(&self, reg: Reg, index: u32) -> Dword {
        match self.places[reg] {
            0 => (self.function().const_bits(reg))
                .map_or(Dword::Undef, |bits| Dword::Imm((bits >> (32 * index)) as u32)),
            start => self.dwords[(start + index) as usize],
        }
    }

    /// Where a generic register of up to four dwords is.
    fn value(&self, reg: Reg) -> Value {
        match self.function().ty(reg).dwords() {
            1 => self.low(reg),
            2 if self.half.is_some() => self.low(reg),
            2 => Value::pair(self.dword(reg, 0), self.dword(reg, 1)),
            dwords => (0..dwords).map(|index| self.dword(reg, index)).collect(),
        }
    }

    fn low(&self, reg: Reg) -> Value {
        self.dword(reg, self.half.unwrap_or(0)).into()
    }

    fn define_result(&mut self, value: Value) {
        self.define(self.result(), &value);
    }

    /// Notes where a generic register is, after moving it to its bank where that matters.
    fn define(&mut self, reg: Reg, dwords: &[Dword]) {
        self.places[reg] = self.dwords.len() as u32;
        let (bank, is_bool) = (self.function().bank(reg), self.function().ty(reg) == Type::S1);
        for &dword in dwords {
            let dword = match (bank, dword) {
                (Bank::Sgpr, Dword::Vgpr(..)) => self.out.sgpr(dword.into())[0],
                // Lanes that have left the cycle would see the SGPR go on changing.
                (Bank::Vgpr, Dword::Sgpr(..))
                    if self.usage[reg].leaves_cycle || self.forces_banks =>
                {
                    self.out.op(Op::V_MOV_B32, [dword.into()])[0]
                }
                (Bank::Mask, Dword::Sgpr(..)) if is_bool => self.out.mask_of_flag(dword.into())[0],
                (Bank::Sgpr, Dword::Mask(_)) => self.out.flag_of_mask(dword.into())[0],
                _ => dword,
            };
            if let Some(selected) = dword.reg() {
                self.out.function.inherit_name(selected, reg);
            }
            self.dwords.push(dword);
        }
    }

    fn copy(&mut self) -> Option<()> {
        let source = self.source(0);
        if self.function().ty(source).dwords() > 2 {
            return None;
        }
        let mut value = self.value(source);
        if self.function()[self.inst].flags.contains(Flags::TEMPORAL) {
            value = if self.function().ty(source) == Type::S1 {
                let mask = self.mask(source);
                self.out.temporal_mask(mask)
            } else {
                let mut own = |dword: &Dword| match dword {
                    Dword::Sgpr(..) => self.out.op(Op::V_MOV_B32, [(*dword).into()])[0],
                    _ => *dword,
                };
                value.iter().map(&mut own).collect()
            };
        }
        self.define_result(value);
        Some(())
    }

    /// `G_MERGE_VALUES` and `G_UNMERGE_VALUES`.
    fn regroup(&mut self) -> Option<()> {
        let function = self.function();
        let mut dwords = SmallVec::<[Dword; 16]>::new();
        for source in function.source_regs(self.inst) {
            let ty = function.ty(source);
            ty.bits().is_multiple_of(32).then_some(())?;
            dwords.extend((0..ty.dwords()).map(|index| self.dword(source, index)));
        }
        let size = function.ty(self.result());
        size.bits().is_multiple_of(32).then_some(())?;
        for (index, part) in dwords.chunks(size.dwords() as usize).enumerate() {
            self.define(self.function().defs(self.inst).get(index)?.reg()?, part);
        }
        Some(())
    }

    fn traced(&self, reg: Reg, reason: crate::trace::Reason) -> Selected {
        let function = self.function();
        let parts = (0..function.ty(reg).dwords()).flat_map(|index| match self.dword(reg, index) {
            Dword::Sgpr(reg, dword) | Dword::Vgpr(reg, dword) => vec![(reg, dword)],
            Dword::Mask(reg) => {
                (0..self.out.target.mask_dwords()).map(|dword| (reg, dword)).collect()
            }
            _ => Vec::new(),
        });
        let loc = function.def_inst(reg).map_or(function.loc, |inst| function[inst].loc);
        Selected { parts: parts.collect(), reason, loc }
    }

    /// Lets reports follow each named generic register to the one that replaced it.
    fn leave_aliases(&mut self) {
        for reg in self.places.keys() {
            if self.places[reg] != 0
                && self.function().reg_name(reg).is_some()
                && self.function().ty(reg).dwords() <= 4
                && let Some(Operand::Reg(new)) = self.out.as_register(self.value(reg))
                && new != reg
            {
                self.out.function.set_def(reg, RegDef::Alias(new));
            }
        }
    }
}

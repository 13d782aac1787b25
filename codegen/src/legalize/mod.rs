//! Legalisation: from any generic MIR to the forms that the selector takes (`legal.rs`).
//!
//! It requires SSA, and that the ABI passes have replaced LDS variables. It walks the thread CFG
//! once, in reverse postorder. A legal instruction stays where it is. Any other is replaced by legal
//! ones, and its result is remembered as a [`Value`] for each element, which its users read
//! directly. So nothing is put together only to be taken apart again.
//!
//! The modules build on one another: `emit` makes single instructions, `value` and `integer` do
//! arithmetic at any width, and the rest are written once for every width in terms of those.

mod assembly;
mod atomic;
mod bits;
mod buffer;
mod call;
mod control;
mod convert;
mod copy;
mod divide;
mod divide_constant;
mod emit;
mod float;
mod float_divide;
mod freeze;
mod indexed;
mod integer;
mod intrinsic;
pub(crate) mod legal;
mod memory;
mod native_atomic;
mod overflow;
mod pack;
mod packed;
mod pointer;
mod reduce;
mod root;
mod stack_arguments;
mod switch;
#[cfg(test)]
mod tests;
mod transcendental;
mod value;
mod vector;

use crate::pass::{Context, PassResult};
use crate::shared::edges::remove_unreachable_blocks;
use control::Layout;
use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::fmt::Display;
use value::{Value, Values};
use wavelift_analysis::{Changed, KnownBits};
use wavelift_mir::{
    Builder, Error, Flags, Function, Inst, Opcode, Operand, Reg, RegDef, Stage, Type,
};

const S1: Type = Type::S1;
const S16: Type = Type::S16;
const S32: Type = Type::S32;
const S64: Type = Type::S64;

type Regs = SmallVec<[Reg; 8]>;
type Elements = SmallVec<[Value; 8]>;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let indexed = indexed::choose(function, context);
    context.invalidate(switch::lower_switches(function));
    let cfg = context.analyses.cfg(function);
    if cfg.reverse_postorder().len() != function.layout.len() {
        remove_unreachable_blocks(function);
    }
    let mut legalizer = Legalizer::new(function, context, indexed);
    legalizer.split_signature()?;
    for &block in cfg.reverse_postorder() {
        legalizer.layout.enter(block);
        legalizer.divisions = FxHashMap::default();
        for inst in legalizer.builder.take(block) {
            legalizer.legalize(inst)?;
            legalizer.function().check_size(legalizer.builder.loc)?;
        }
        legalizer.builder.finish(legalizer.layout.current());
    }
    legalizer.finish();
    function.stage = Stage::Legalized;
    Ok(Changed::Cfg)
}

struct Legalizer<'f> {
    builder: Builder<'f>,
    context: &'f Context<'f>,
    /// Asked only about legal registers.
    known: KnownBits,
    /// The input's types, since pointers become integers in place.
    input_types: Vec<Type>,
    values: Values,
    links: EntitySet<Reg>,
    indexed: EntitySet<Inst>,
    layout: Layout,
    /// The input's phis. They get their inputs when every block has been seen.
    phis: Vec<Inst>,
    /// Each phi of bytes or halves, with the phis of its dwords.
    packed_phis: Vec<(Inst, Regs)>,
    /// How many of those have their elements, which must wait for the last phi of the block.
    unpacked_phis: usize,
    used_sums: Vec<Reg>,
    /// The results of the freezes that stay.
    frozen: Vec<Reg>,
    /// The instruction that is being replaced.
    input: Option<Inst>,
    divisors: root::Divisors,
    /// The quotients and remainders of the present block's 64-bit divisions, by signedness and operands.
    divisions: FxHashMap<(bool, Reg, Reg), [Value; 2]>,
}

impl<'f> Legalizer<'f> {
    fn new(function: &'f mut Function, context: &'f Context<'f>, indexed: EntitySet<Inst>) -> Self {
        let regs = (0..function.reg_count()).map(Reg::new);
        let input_types: Vec<Type> = regs.clone().map(|reg| function.ty(reg)).collect();
        for (reg, &ty) in regs.zip(&input_types) {
            let interned = matches!(function.def(reg), RegDef::Const(_) | RegDef::Undef);
            if ty.is_pointer() && ty.bits() <= 64 && !interned {
                function.set_ty(reg, Type::scalar(ty.bits()));
            }
        }
        let values = Values::new(function.reg_count());
        Self {
            used_sums: native_atomic::used_sums(function, context.target),
            links: vector::links(function, &input_types, context.options),
            indexed,
            frozen: Vec::new(),
            input: None,
            divisors: root::Divisors::new(function),
            layout: Layout::new(function.entry()),
            builder: Builder::new(function),
            context,
            known: KnownBits::new(),
            input_types,
            values,
            phis: Vec::new(),
            packed_phis: Vec::new(),
            unpacked_phis: 0,
            divisions: FxHashMap::default(),
        }
    }

    fn function(&self) -> &Function {
        self.builder.function
    }

    fn ty(&self, reg: Reg) -> Type {
        self.builder.ty(reg)
    }

    fn refuse<T>(&self, feature: impl Display) -> Result<T, Error> {
        Err(Error::unsupported(self.builder.loc, feature))
    }

    fn legalize(&mut self, inst: Inst) -> Result<(), Error> {
        self.builder.loc = self.function()[inst].loc;
        if self.function().opcode(inst) == Opcode::Phi {
            self.split_phi(inst);
            return Ok(());
        }
        self.unpack_phis();
        if self.adapt(inst) {
            self.builder.function.resolve_sources(inst);
            self.builder.keep(inst);
        } else {
            self.input = Some(inst);
            self.expand(inst)?;
        }
        Ok(())
    }

    /// Whether the instruction can stay, perhaps after a small change in place.
    fn adapt(&mut self, inst: Inst) -> bool {
        use Opcode::*;
        let function = self.function();
        let is_plain = |it: &Operand| it.reg().is_none_or(|reg| legal::is_plain(function.ty(reg)));
        if !function.operands(inst).iter().all(is_plain) {
            return false;
        }
        let source_type = |index| function.ty(function.source(inst, index));
        match function.opcode(inst) {
            PtrAdd if source_type(0) == source_type(1) => {
                self.builder.function.set_opcode(inst, Add);
                self.builder.function[inst].flags &= Flags::IN_BOUNDS | Flags::NUW;
                true
            }
            Shl | LShr | AShr if source_type(0) == S64 && source_type(1) == S64 => {
                let amount = function.resolve(function.source(inst, 1));
                let amount = self.low_half(amount);
                self.builder.function.sources_mut(inst)[1] = amount.into();
                true
            }
            FMulAdd if source_type(0) != S1 && !self.prefers_mad(source_type(0)) => {
                self.builder.function.set_opcode(inst, Fma);
                true
            }
            Call | Freeze | LoadToLds => false,
            BufferLoadFormat | BufferStoreFormat => true,
            opcode if opcode.is_atomic() || opcode.is_buffer_access() => false,
            _ => legal::is_legal(function, inst, self.context.target),
        }
    }

    fn expand(&mut self, inst: Inst) -> Result<(), Error> {
        use Opcode::*;
        match self.function().opcode(inst) {
            Assume | LifetimeStart | LifetimeEnd => {}
            Bitcast | Merge | Unmerge => self.regroup(inst),
            BuildVector => self.build_vector(inst),
            ExtractElement => self.extract_element(inst),
            InsertElement => self.insert_element(inst),
            Shuffle => self.shuffle(inst),
            Return => self.split_return(inst),
            Call => self.split_call(inst)?,
            GlobalValue | FrameIndex => self.object_address(inst)?,
            Load | SExtLoad => self.split_load(inst)?,
            Store => self.split_store(inst)?,
            MemCpy | MemMove | MemSet => self.expand_transfer(inst)?,
            MemSetPattern => self.expand_pattern(inst)?,
            LoadToLds | BufferLoadToLds => self.keep_load_to_lds(inst)?,
            Intrinsic => self.legalize_intrinsic(inst)?,
            InlineAsm => self.pack_assembly_operands(inst)?,
            GuardedLoad | GuardedStore => {
                self.refuse("a guarded access that `prepare` has not seen")?
            }
            DynStackAlloc => self.allocate_on_stack(inst),
            Unsupported => match self.function().sources(inst) {
                [Operand::Text(name), ..] => self.refuse(self.function().name(*name))?,
                _ => self.refuse("this operation")?,
            },
            opcode if opcode.is_buffer_access() => self.split_buffer_access(inst)?,
            opcode if opcode.is_atomic() => self.expand_atomic(inst)?,
            opcode if self.function().defs(inst).is_empty() => self.refuse(opcode.name())?,
            _ if self.expand_packed(inst)? => {}
            _ => self.expand_elementwise(inst)?,
        }
        Ok(())
    }

    fn expand_elementwise(&mut self, inst: Inst) -> Result<(), Error> {
        let sources: Regs = self.function().source_regs(inst).collect();
        let [mut operands, mut firsts, mut seconds] = <[Elements; 3]>::default();
        let result = self.function().result(inst);
        for lane in 0..self.ty(result).lanes() {
            operands.clear();
            sources.iter().for_each(|&reg| operands.push(self.element(reg, lane)));
            if let [_, Operand::Reg(second)] = *self.function().defs(inst) {
                let bits = self.ty(second).element().bits();
                let (first, second) = self.two_results(inst, &operands, bits)?;
                firsts.push(first);
                seconds.push(second);
            } else {
                firsts.push(self.one_result(inst, &operands, self.ty(result).element().bits())?);
            }
            self.function().check_size(self.builder.loc)?;
        }
        self.define(result, &firsts);
        if let [_, Operand::Reg(second)] = *self.function().defs(inst) {
            self.define(second, &seconds);
        }
        Ok(())
    }

    /// Applies an instruction to one element of each operand, for a result of `bits`.
    fn one_result(&mut self, inst: Inst, operands: &[Value], bits: u32) -> Result<Value, Error> {
        use Opcode::*;
        let (opcode, flags) = (self.function().opcode(inst), self.function()[inst].flags);
        let predicate = self.function().predicate(inst);
        let immediate = self.function().sources(inst).last().and_then(|last| last.imm());
        Ok(match (opcode, operands) {
            (Copy, &[a]) => a,
            (Freeze, &[a]) => self.freeze(a),
            (Select, &[condition, a, b]) => {
                let condition = self.boolean(condition);
                self.choose(condition, a, b)
            }
            (ZExt | SExt | AnyExt, &[a]) => self.resize(opcode, a, bits),
            (Trunc | PtrToInt | IntToPtr, &[a]) => self.resize(ZExt, a, bits),
            (SExtInReg, &[a]) if let Some(kept) = immediate => {
                let low = self.resize(AnyExt, a, kept as u32);
                self.resize(SExt, low, bits)
            }
            (AddrSpaceCast, &[a]) => self.cast_address_space(inst, a)?,
            (PtrAdd | PtrMask, &[a, b]) => self.pointer_arithmetic(opcode, flags, a, b)?,
            (ICmp, &[a, b]) if let Some(predicate) = predicate => {
                Value::new(1, self.icmp(predicate, a, b))
            }
            (Add | Sub | Mul | And | Or | Xor, &[a, b]) => self.arithmetic(opcode, a, b),
            (UMulH | SMulH, &[a, b]) => self.high_product(opcode == SMulH, a, b),
            (SMin | SMax | UMin | UMax, &[a, b]) => self.min_or_max(opcode, a, b),
            (Abs, &[a]) => self.absolute(a),
            (UDiv | SDiv | URem | SRem, &[a, b]) => self.divide(opcode, flags, a, b),
            (UAddSat | SAddSat | USubSat | SSubSat, &[a, b]) => self.saturating(opcode, a, b),
            (Shl | LShr | AShr, &[a, amount]) => {
                let amount = self.dword(ZExt, amount);
                self.shift(opcode, a, amount)
            }
            (FShl | FShr, &[high, low, amount]) => self.funnel_shift(opcode, high, low, amount),
            (Ctpop, &[a]) => self.count_ones(a),
            (Ctlz | Cttz, &[a]) => self.count_zeros(opcode, flags, a),
            (FindFirstHigh | FindFirstLow, &[a]) if bits == 32 => {
                Value::new(32, self.unary(opcode, a.reg()))
            }
            (BSwap | BitReverse, &[a]) => self.reverse(opcode, a),
            (FCmp, &[a, b]) if let Some(predicate) = predicate => {
                self.fcmp(predicate, flags, a, b)?
            }
            (IsFpClass, &[a]) if let Some(classes) = immediate => {
                let a = self.float(a)?;
                Value::new(1, self.is_class(a, classes))
            }
            (FpExt | FpTrunc | Bf16Ext | Bf16Trunc, &[a]) => {
                self.convert_float(opcode, flags, a, bits)?
            }
            (SiToFp | UiToFp, &[a]) => self.integer_to_float(opcode == SiToFp, a, bits)?,
            (FpToSi | FpToUi, &[a]) => self.float_to_integer(opcode == FpToSi, a, bits)?,
            (FpToSiSat | FpToUiSat, &[a]) => self.saturate_float(opcode == FpToSiSat, a, bits)?,
            _ => self.float_operation(opcode, flags, operands)?,
        })
    }

    /// As [`Self::one_result`]. `bits` is the width of the second result.
    fn two_results(
        &mut self,
        inst: Inst,
        operands: &[Value],
        bits: u32,
    ) -> Result<(Value, Value), Error> {
        use Opcode::*;
        let (result, flag) = match (self.function().opcode(inst), operands) {
            (FFrexp, &[a]) => return self.frexp(a, bits),
            (opcode @ (UAddO | SAddO | USubO | SSubO | UMulO | SMulO), &[a, b]) => {
                self.overflowing(opcode, a, b)
            }
            (opcode @ (UAddE | USubE), &[a, b, carry]) => self.with_carry(opcode, a, b, carry),
            (opcode, _) => return self.refuse(opcode.name()),
        };
        Ok((result, Value::new(1, flag)))
    }

    fn finish(mut self) {
        self.complete_packed_phis();
        self.complete_phis();
        self.retire_split_registers();
        self.layout.apply(self.builder.function);
        self.builder.function.resolve_aliases();
        freeze::define_sources(self.builder.function, self.frozen);
    }
}

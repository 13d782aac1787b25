//! Which bits of a scalar are the same on every run.
//!
//! Answers are computed on demand from a value's definition and remembered, so a pass may keep
//! asking while it adds instructions, as long as no register changes its value. The search stops at
//! a fixed depth. Generic opcodes are understood; the result of any other is unknown.

mod bits;

pub use bits::Bits;

use cranelift_entity::EntityRef;
use wavelift_mir::{Flags, Function, Inst, Intrinsic, Opcode, Operand, Reg, RegDef};

const MAX_DEPTH: u32 = 16;
const USUAL_ANSWERS: usize = 32;
/// No GPU gives a lane this much scratch.
const MAX_SCRATCH_ADDRESS: u64 = (1 << 23) - 1;

/// The known bits of one function's registers.
#[derive(Clone, Debug, Default)]
pub struct KnownBits {
    /// Where each register's answer is, counted from one. Few registers are ever asked about.
    places: Vec<u32>,
    answers: Vec<Bits>,
}

impl KnownBits {
    pub fn new() -> Self {
        Self::default()
    }

    /// Nothing is known of a vector or of a scalar wider than 64 bits.
    #[inline]
    pub fn get(&mut self, function: &Function, reg: Reg) -> Bits {
        self.at_depth(function, reg, 0)
    }

    /// Whether an answer so far may rest on the flags of `inst`. A phi's rests on its step's.
    pub fn may_rest_on(&self, function: &Function, inst: Inst) -> bool {
        let is_phi = |&reg: &Reg| {
            function.def_inst(reg).is_some_and(|it| function.opcode(it) == Opcode::Phi)
        };
        let mut regs = function.def_regs(inst).chain(function.source_regs(inst).filter(is_phi));
        regs.any(|reg| self.places.get(reg.index()).is_some_and(|&place| place != 0))
    }

    #[inline]
    fn at_depth(&mut self, function: &Function, reg: Reg, depth: u32) -> Bits {
        match self.places.get(reg.index()) {
            Some(&place @ 1..) if function.def_inst(reg).is_some() => {
                self.answers[place as usize - 1]
            }
            _ => self.search(function, reg, depth),
        }
    }

    fn search(&mut self, function: &Function, reg: Reg, depth: u32) -> Bits {
        let ty = function.ty(reg);
        if ty.is_vector() || ty.bits() > 64 {
            return Bits::unknown(64);
        }
        let unknown = Bits::unknown(ty.bits());
        let inst = match function.def(reg) {
            RegDef::Const(value) => return Bits::constant(ty.bits(), value),
            RegDef::Inst(inst) => inst,
            RegDef::Alias(_) => return self.at_depth(function, function.resolve(reg), depth),
            _ => return unknown,
        };
        if self.places.len() <= reg.index() {
            self.places.resize(function.reg_count(), 0);
            self.answers.reserve(USUAL_ANSWERS);
        }
        if depth == MAX_DEPTH {
            return unknown;
        }
        if function.opcode(inst) == Opcode::Phi {
            // The search may come round to it.
            self.remember(reg, unknown);
        }
        let mut query = Query { known: self, function, inst, depth: depth + 1, width: ty.bits() };
        let bits = query.result(reg).unwrap_or(unknown);
        self.remember(reg, bits);
        bits
    }

    fn remember(&mut self, reg: Reg, bits: Bits) {
        self.answers.push(bits);
        self.places[reg.index()] = self.answers.len() as u32;
    }
}

/// The question about one instruction's result.
struct Query<'a> {
    known: &'a mut KnownBits,
    function: &'a Function,
    inst: Inst,
    depth: u32,
    width: u32,
}

impl Query<'_> {
    fn of(&mut self, reg: Reg) -> Option<Bits> {
        let ty = self.function.ty(reg);
        (!ty.is_vector() && ty.bits() <= 64)
            .then(|| self.known.at_depth(self.function, reg, self.depth))
    }

    fn source(&mut self, index: usize) -> Option<Bits> {
        self.of(self.function.sources(self.inst).get(index)?.reg()?)
    }

    fn has(&self, flags: Flags) -> bool {
        self.function[self.inst].flags.contains(flags)
    }

    fn at_most(&self, max: u64) -> Bits {
        Bits::at_most(self.width, max)
    }

    fn result(&mut self, reg: Reg) -> Option<Bits> {
        use Opcode::*;
        let (function, inst, width) = (self.function, self.inst, self.width);
        let position = function.defs(inst).iter().position(|def| def.reg() == Some(reg))? as u32;
        Some(match function.opcode(inst) {
            Unmerge => self.source(0)?.field(position * width, width),
            _ if position != 0 => return None,
            Phi => self.phi(reg)?,
            Select => self.source(1)?.either(self.source(2)?),
            Copy | Bitcast | Trunc | PtrToInt | IntToPtr => self.source(0)?.zext_or_trunc(width),
            ZExt if self.has(Flags::NNEG) => self.source(0)?.non_negative().zext_or_trunc(width),
            ZExt => self.source(0)?.zext_or_trunc(width),
            SExt => self.source(0)?.sext(width),
            AnyExt => self.source(0)?.anyext(width),
            SExtInReg => self.source(0)?.sext_in_reg(function.sources(inst)[1].imm()? as u32),
            Merge => {
                let mut whole = self.source(0)?;
                for index in 1..function.sources(inst).len() {
                    whole = whole.below(self.source(index)?);
                }
                whole
            }
            Ctpop | Ctlz | Cttz => Bits::at_most(width, self.source(0)?.width().into()),
            Load | BufferLoad => {
                Bits::unknown(width.min(function.access(inst)?.bytes.clamp(1, 8) * 8))
                    .zext_or_trunc(width)
            }
            SExtLoad => Bits::unknown(width).sext_in_reg(function.access(inst)?.bytes * 8),
            FrameIndex => {
                let Operand::Slot(slot) = function.sources(inst)[0] else { return None };
                let align = function.slots()[slot].align.max(1);
                self.at_most(MAX_SCRATCH_ADDRESS).with_trailing_zeros(align.trailing_zeros())
            }
            FAbs => Bits::unknown(width).non_negative(),
            Intrinsic => self.intrinsic()?,
            opcode => self.binary(opcode)?,
        })
    }

    fn binary(&mut self, opcode: Opcode) -> Option<Bits> {
        use Opcode::*;
        let rule: fn(Bits, Bits) -> Bits = match opcode {
            Add | PtrAdd | UAddO => Bits::sum,
            Sub | USubO => Bits::difference,
            Mul => Bits::product,
            UMulH => Bits::high_product,
            And | PtrMask => Bits::and,
            Or => Bits::or,
            Xor => Bits::xor,
            Shl => Bits::shifted_left,
            LShr => Bits::shifted_right,
            AShr => Bits::shifted_right_signed,
            UMin => |a, b| a.either(b).and_also(Bits::at_most(a.width(), a.max().min(b.max()))),
            UMax | SMin => Bits::either,
            SMax => Bits::signed_max,
            UDiv => |a, b| Bits::at_most(a.width(), a.max() / b.min().max(1)),
            URem => |a, b| Bits::at_most(a.width(), a.max().min(b.max().wrapping_sub(1))),
            USubSat => |a, _| Bits::at_most(a.width(), a.max()),
            _ => return None,
        };
        let a = self.source(0)?;
        if matches!(opcode, Add | PtrAdd | Sub | Xor) && a == Bits::unknown(a.width()) {
            return None;
        }
        let b = self.source(1)?;
        if a.width() != b.width() && !matches!(opcode, Shl | LShr | AShr) {
            return None;
        }
        let bits = rule(a, b);
        let stays_positive = self.has(Flags::NSW) && a.is_non_negative();
        Some(match opcode {
            Add | Mul if stays_positive && b.is_non_negative() => bits.non_negative(),
            Shl if stays_positive => bits.non_negative(),
            Sub if self.has(Flags::NUW) => bits.and_also(self.at_most(a.max())),
            _ => bits,
        })
    }

    /// An input that steps the phi itself keeps its alignment, and its sign if it cannot overflow.
    fn phi(&mut self, phi: Reg) -> Option<Bits> {
        let function = self.function;
        let mut start: Option<Bits> = None;
        let mut kept = Bits::constant(self.width, 0);
        let mut stepped = false;
        for (input, _) in function.phi_inputs(self.inst) {
            if let Some((step, flags)) = step_of(function, input, phi) {
                let step = self.of(step)?;
                let mut keeps =
                    Bits::unknown(self.width).with_trailing_zeros(step.trailing_zeros());
                if flags.contains(Flags::NSW) && step.is_non_negative() {
                    keeps = keeps.non_negative();
                }
                kept = kept.either(keeps);
                stepped = true;
            } else {
                let bits = self.of(input)?;
                start = Some(start.map_or(bits, |start| start.either(bits)));
            }
        }
        let start = start?;
        if !stepped {
            return Some(start);
        }
        let aligned = Bits::unknown(self.width).with_trailing_zeros(start.trailing_zeros());
        Some(kept.either(if start.is_non_negative() { aligned.non_negative() } else { aligned }))
    }

    fn intrinsic(&mut self) -> Option<Bits> {
        use Intrinsic::*;
        let id = |dimension| u64::from(self.function.max_workitem_id(dimension));
        let aligned = |zeros| Bits::unknown(self.width).with_trailing_zeros(zeros);
        Some(match self.function.intrinsic(self.inst)? {
            WorkitemIdX => self.at_most(id(0)),
            WorkitemIdY => self.at_most(id(1)),
            WorkitemIdZ => self.at_most(id(2)),
            KernargSegmentPtr => aligned(4),
            DispatchPtr | QueuePtr | ImplicitArgPtr => aligned(2),
            WavefrontSize => self.at_most(64),
            MbcntLo | MbcntHi => {
                let base = self.source(2)?;
                self.at_most(base.max().saturating_add(32))
            }
            MulU24 if self.width == 32 => {
                let low = |bits: Bits| bits.zext_or_trunc(24).zext_or_trunc(32);
                low(self.source(1)?).product(low(self.source(2)?))
            }
            MulHiU24 => self.at_most(0xffff),
            UBfe => {
                let count = self.source(3)?.value()? % u64::from(self.width);
                self.at_most((1 << count) - 1)
            }
            _ => return None,
        })
    }
}

/// What `next` adds to `phi`, and the flags of that addition.
fn step_of(function: &Function, next: Reg, phi: Reg) -> Option<(Reg, Flags)> {
    let add = function.def_inst(function.resolve(next))?;
    if !matches!(function.opcode(add), Opcode::Add | Opcode::PtrAdd) {
        return None;
    }
    let [a, b] = [0, 1].map(|index| function.resolve(function.source(add, index)));
    let step = if a == phi { b } else { (b == phi).then_some(a)? };
    Some((step, function[add].flags))
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavelift_mir::{AddressSpace, Builder, MemAccess, Symbol, Type};

    #[test]
    fn a_scaled_workitem_id_is_small_and_aligned() {
        let mut function = Function::new(Symbol::new(0));
        function.attributes.set("reqd_work_group_size", "64,1,1");
        let mut builder = Builder::new(&mut function);
        let id = builder.intrinsic(Intrinsic::WorkitemIdX, Type::S32, &[]);
        let wide = builder.cast(Opcode::SExt, Type::S64, id);
        let two = builder.constant(Type::S32, 2);
        let offset = builder.binary(Opcode::Shl, wide, two);
        assert_eq!(KnownBits::new().get(&function, offset).max(), 63 * 4);
    }

    #[test]
    fn nothing_is_known_of_a_load_of_more_bytes_than_its_result_has() {
        let mut function = Function::new(Symbol::new(0));
        let value = function.new_reg(Type::S32);
        let load = Builder::new(&mut function).inst(Opcode::BufferLoad, &[value.into()], &[]);
        function.set_access(load, MemAccess::new(AddressSpace::BUFFER_RESOURCE, 1 << 29, 1));
        assert_eq!(KnownBits::new().get(&function, value), Bits::unknown(32));
    }

    #[test]
    fn a_counter_keeps_its_alignment_and_only_with_nsw_its_sign() {
        for flags in [Flags::NONE, Flags::NSW] {
            let mut function = Function::new(Symbol::new(0));
            let block = function.new_block();
            let next = function.new_reg(Type::S32);
            let mut builder = Builder::new(&mut function);
            let [start, step] = [8, 4].map(|value| builder.constant(Type::S32, value));
            let counter = builder.phi(Type::S32, [(start, block), (next, block)]);
            builder.flags = flags;
            builder.inst(Opcode::Add, &[next.into()], &[counter.into(), step.into()]);
            let bits = KnownBits::new().get(&function, counter);
            assert_eq!((bits.trailing_zeros(), bits.is_non_negative()), (2, flags == Flags::NSW));
        }
    }
}

//! The wait states that CDNA needs beyond those of every gfx9 GPU: around the matrix pipelines,
//! which nothing interlocks with the vector ALU, and where results are forwarded late.

use std::fmt;

use wavelift_mir::PhysReg;

use super::wait_states::{has_offset_register, states_of, wide_store_data};
use crate::isa::{Encoding, Flags, Form, MachineInst, MatrixUnit, Modifiers, Op, Select, Value};
use crate::{Feature, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CdnaRule {
    MatrixResult,
    MatrixAddendOverwritten,
    ValuThenMatrix,
    DoubleMatrixNearby,
    AgprMove,
    DotResult,
    Forwarding,
    WideStore,
    WideStoreWithOffsetRegister,
    MixedMatrixChain,
}

impl CdnaRule {
    /// Whether LLVM 22 keeps this rule.
    pub fn is_kept_by_llvm_22(self) -> bool {
        !matches!(self, Self::WideStoreWithOffsetRegister | Self::MixedMatrixChain)
    }
}

impl fmt::Display for CdnaRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::MatrixResult => "a register is used while a matrix instruction writes it",
            Self::MatrixAddendOverwritten => {
                "a register is overwritten while a matrix instruction reads it"
            }
            Self::ValuThenMatrix => "the matrix pipeline reads what the vector ALU just wrote",
            Self::DoubleMatrixNearby => "an f64 matrix instruction has just been issued",
            Self::AgprMove => "the result of v_accvgpr_read or v_accvgpr_write is used too soon",
            Self::DotResult => "another kind of instruction uses the result of a dot product",
            Self::Forwarding => "the vector ALU uses a result that it cannot forward",
            Self::WideStore | Self::WideStoreWithOffsetRegister => {
                "the data of a store of over 64 bits is overwritten"
            }
            Self::MixedMatrixChain => {
                "a matrix instruction adds to the result of another kind of matrix instruction"
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Product {
    op: Op,
    unit: MatrixUnit,
    passes: u8,
}

/// What an earlier instruction did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// Any vector ALU instruction but an MFMA.
    Valu {
        op: Op,
        def: PhysReg,
        partial: bool,
    },
    MatrixWrites(Product, PhysReg),
    MatrixReads(Product, PhysReg),
    StoredWide(PhysReg),
    StoredWideWithOffsetRegister(PhysReg),
}

impl Cause {
    /// Whether it is the usual result, which arithmetic in the vector ALU may use at once.
    #[inline]
    fn is_forwarded(self) -> bool {
        matches!(self, Self::Valu { op, def, partial: false }
            if def.is_vgpr() && !op.has(Flags::DOT | Flags::TRANSCENDENTAL) && !op.moves_agpr())
    }

    /// No rule asks for more wait states than this.
    fn horizon(self, target: &Target) -> u8 {
        match self {
            Self::Valu { def, .. } if def.is_scalar() => 4,
            Self::Valu { op, .. } if op.moves_agpr() || op.has(Flags::DOT) => 3,
            Self::Valu { .. } | Self::StoredWide(_) => 2,
            Self::StoredWideWithOffsetRegister(_) => 1,
            Self::MatrixWrites(it, _) if it.unit == MatrixUnit::Double => 18.max(it.passes + 3),
            Self::MatrixWrites(it, _) => {
                it.passes + 3 + u8::from(target.has(Feature::LongMatrixHazards))
            }
            Self::MatrixReads(it, _) => it.passes - 1,
        }
    }
}

/// The instruction that is about to issue.
struct Next<'a> {
    inst: &'a MachineInst,
    target: &'a Target,
    is_matrix: bool,
    is_valu: bool,
    /// A vector memory or LDS instruction.
    is_memory: bool,
}

impl Next<'_> {
    fn source(&self, index: usize, reg: PhysReg) -> bool {
        self.inst.sources.get(index).and_then(|it| it.reg()).is_some_and(|it| it.overlaps(reg))
    }

    fn reads(&self, reg: PhysReg) -> bool {
        (0..self.inst.sources.len()).any(|index| self.source(index, reg))
    }

    fn writes(&self, reg: PhysReg) -> bool {
        self.inst.defs.iter().filter_map(|it| it.reg()).any(|it| it.overlaps(reg))
    }

    /// Whether the addend of a matrix instruction is exactly `reg`.
    fn adds_to(&self, reg: PhysReg) -> bool {
        self.inst.sources.get(2).and_then(|addend| addend.reg()) == Some(reg)
    }

    fn is_double(&self) -> bool {
        self.is_matrix && self.inst.op.matrix_unit(self.target) == MatrixUnit::Double
    }

    /// Each rule that holds after `cause`, with the wait states that it needs.
    fn rules(&self, cause: Cause, mut need: impl FnMut(CdnaRule, u8)) {
        let unified = self.target.has(Feature::UnifiedVgprFile);
        let mut when = |holds: bool, rule, states| need(rule, if holds { states } else { 0 });
        let op = self.inst.op;
        match cause {
            Cause::Valu { op: first, def, partial } => {
                let enters_pipeline = self.is_matrix || !unified && op == Op::V_ACCVGPR_WRITE_B32;
                let operand = !def.is_scalar() && self.reads(def);
                let from_vector_alu = if unified { !first.has(Flags::DOT) } else { def.is_vgpr() };
                when(enters_pipeline && operand && from_vector_alu, CdnaRule::ValuThenMatrix, 2);
                when(enters_pipeline && def.overlaps(PhysReg::EXEC), CdnaRule::ValuThenMatrix, 4);
                if !unified
                    && first.moves_agpr()
                    && (operand || def.is_agpr() && !self.is_matrix && self.writes(def))
                {
                    when(true, CdnaRule::AgprMove, self.after_agpr_move(def));
                }
                if unified && first.has(Flags::DOT) && !self.is_matrix {
                    let factor = self.source(0, def) || self.source(1, def);
                    let other = op != first && (operand || self.writes(def));
                    when(factor || other, CdnaRule::DotResult, 3);
                }
                if self.is_valu && self.target.has(Feature::ForwardingHazards) {
                    when(true, CdnaRule::Forwarding, self.forwarding(first, def, partial));
                }
            }
            Cause::MatrixWrites(first, def) => {
                let states = match self.is_matrix {
                    true => self.matrix_after_matrix(first, def),
                    false => self.other_after_matrix(first, def),
                };
                when(true, CdnaRule::MatrixResult, states);
                if self.is_matrix && op != first.op && self.adds_to(def) {
                    when(true, CdnaRule::MixedMatrixChain, self.unforwarded(first));
                }
                let fused = matches!(op, Op::V_FMA_F64 | Op::V_FMAC_F64);
                let shares_unit = fused && first.unit == MatrixUnit::Double;
                when(shares_unit, CdnaRule::DoubleMatrixNearby, 2);
            }
            Cause::MatrixReads(first, addend) => {
                let states = first.passes.saturating_sub(if unified { 1 } else { 3 });
                when(
                    !self.is_matrix && self.writes(addend),
                    CdnaRule::MatrixAddendOverwritten,
                    states,
                );
            }
            Cause::StoredWide(data) => {
                when(self.is_valu && self.writes(data), CdnaRule::WideStore, 2)
            }
            Cause::StoredWideWithOffsetRegister(data) => {
                when(self.is_valu && self.writes(data), CdnaRule::WideStoreWithOffsetRegister, 1)
            }
        }
    }

    /// Where AGPRs are a file of their own, for a reader of what was moved.
    fn after_agpr_move(&self, def: PhysReg) -> u8 {
        match def.is_agpr() {
            true if self.is_matrix && !self.source(0, def) && !self.source(1, def) => 1,
            true => 3,
            false => 2 * u8::from(self.is_memory),
        }
    }

    fn forwarding(&self, first: Op, def: PhysReg, partial: bool) -> u8 {
        let op = self.inst.op;
        let reads_lane = matches!(op, Op::V_READLANE_B32 | Op::V_READFIRSTLANE_B32);
        let swaps_rows = op.swaps() && op.has(Flags::CROSS_LANE);
        if def.overlaps(PhysReg::EXEC) && (reads_lane || swaps_rows || op == Op::V_WRITELANE_B32) {
            4
        } else if def.is_scalar() || swaps_rows {
            2 * u8::from(self.reads(def))
        } else {
            let slow = first.has(Flags::TRANSCENDENTAL) && !op.has(Flags::TRANSCENDENTAL);
            u8::from(
                (slow || partial || reads_lane) && self.reads(def) || partial && self.writes(def),
            )
        }
    }

    fn other_after_matrix(&self, first: Product, def: PhysReg) -> u8 {
        let (reads, passes) = (self.reads(def), first.passes);
        match first.unit {
            _ if !reads && !self.writes(def) => 0,
            _ if !self.target.has(Feature::UnifiedVgprFile) => {
                if reads {
                    passes + 2
                } else {
                    passes - 1
                }
            }
            MatrixUnit::Double if reads && self.is_memory => 9 * passes.min(8) / 4,
            MatrixUnit::Double if !reads => self.result_latency(first).min(11),
            _ => self.result_latency(first),
        }
    }

    fn longer(&self) -> u8 {
        self.target.has(Feature::LongMatrixHazards).into()
    }

    /// The wait states after which a result can be an ordinary operand.
    fn result_latency(&self, first: Product) -> u8 {
        match (first.unit, first.passes) {
            (MatrixUnit::Single, passes) | (MatrixUnit::Double, passes @ 4) => passes + 2,
            (MatrixUnit::Xdl, passes @ 4..) => passes + 3 + self.longer(),
            (_, passes) => passes + 3,
        }
    }

    fn matrix_after_matrix(&self, first: Product, def: PhysReg) -> u8 {
        let unified = self.target.has(Feature::UnifiedVgprFile);
        if [0, 1, 3, 4].into_iter().any(|index| self.source(index, def)) {
            return if unified { self.result_latency(first) } else { 4 };
        }
        let (unit, passes) = (first.unit, first.passes);
        let chained = self.adds_to(def);
        let own_unit = self.inst.op.matrix_unit(self.target);
        match unit {
            _ if !self.source(2, def) || chained && !unified => 0,
            MatrixUnit::Double if chained => 4 * u8::from(passes == 4 && self.is_double()),
            _ if chained => 2 * u8::from(self.target.has(Feature::LateAddendHazard) && passes == 2),
            MatrixUnit::Double | MatrixUnit::Single if unified && own_unit == MatrixUnit::Xdl => 0,
            _ => self.unforwarded(first),
        }
    }

    /// The wait states after which a result can be an addend without being forwarded. It is
    /// forwarded only whole, and only to the same instruction.
    fn unforwarded(&self, first: Product) -> u8 {
        let passes = first.passes;
        match first.unit {
            _ if !self.target.has(Feature::UnifiedVgprFile) => 2,
            MatrixUnit::Double => passes + u8::from(passes >= 8),
            MatrixUnit::Single => passes,
            MatrixUnit::Xdl => {
                let is_longer =
                    passes > 2 || self.inst.op.matrix_unit(self.target) == MatrixUnit::Xdl;
                passes
                    + u8::from(self.target.has(Feature::LateAddendHazard) || self.is_double())
                    + self.longer() * u8::from(is_longer)
            }
        }
    }
}

/// Whether the result is written in parts. LLVM counts a packed instruction among these unless its
/// high result reads the low half of the first source, and we keep to that.
pub(crate) fn writes_in_parts(op: Op, modifiers: Modifiers) -> bool {
    match op.encoding() {
        _ if modifiers.form() == Form::Sdwa => modifiers.sdwa().dst_sel != Select::Dword,
        Encoding::Vop3p if op.sources()[0].dwords == 1 && op.sources()[0].value == Value::Int32 => {
            false
        }
        Encoding::Vop3p => modifiers.op_sel_hi() & 1 != 0,
        // A pair of 4-bit floats that is rounded at random is late even in the first byte.
        _ if op.has(Flags::DEF_BYTE) && op.name().contains("SR_PK_FP4") => true,
        _ if op.has(Flags::EIGHT_BIT) => modifiers.op_sel() >> 2 != 0,
        _ => modifiers.op_sel() & 8 != 0,
    }
}

/// The recent instructions that a CDNA rule could still hold against the next one. On other GPUs
/// there never are any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CdnaStates {
    /// Each with the wait states since, and those after which it no longer matters.
    recent: Vec<(Cause, u8, u8)>,
}

impl CdnaStates {
    /// The rule that forbids issuing `inst` next, and the wait states that are still missing.
    pub fn missing(&self, inst: &MachineInst, target: &Target) -> Option<(CdnaRule, u8)> {
        self.missing_among(|_| true, inst, target)
    }

    /// As [`Self::missing`], by only some of the rules.
    pub fn missing_among(
        &self,
        counts: impl Fn(CdnaRule) -> bool,
        inst: &MachineInst,
        target: &Target,
    ) -> Option<(CdnaRule, u8)> {
        let encoding = inst.op.encoding();
        if self.recent.is_empty() || !encoding.is_per_lane() {
            return None;
        }
        let (is_valu, is_matrix) = (encoding.is_valu(), inst.op.has(Flags::MFMA));
        let next = Next { inst, target, is_matrix, is_valu, is_memory: !is_valu };
        let mut worst = self.memory_operand(&next).filter(|&(rule, _)| counts(rule));
        let only_computes = is_valu
            && !inst.op.has(Flags::MFMA | Flags::CROSS_LANE)
            && inst.op != Op::V_ACCVGPR_WRITE_B32;
        for &(cause, since, _) in &self.recent {
            if only_computes && cause.is_forwarded() {
                continue;
            }
            next.rules(cause, |rule, needed| {
                let missing = needed.saturating_sub(since);
                if missing > worst.map_or(0, |(_, most)| most) && counts(rule) {
                    worst = Some((rule, missing));
                }
            });
        }
        worst
    }

    /// A memory instruction is normally held back for a VGPR that the vector ALU is writing. An
    /// AGPR move (with separate files) or an `f64` MFMA between them may defeat that.
    fn memory_operand(&self, next: &Next) -> Option<(CdnaRule, u8)> {
        let target = next.target;
        if !next.is_memory || !target.has(Feature::MemoryOperandHazard) {
            return None;
        }
        let written = |&(cause, since, _): &(Cause, u8, u8)| match cause {
            Cause::Valu { op, def, .. } => {
                !def.is_scalar() && !op.moves_agpr() && next.reads(def) && since == 1
            }
            _ => false,
        };
        let between =
            self.recent.iter().filter(|entry| entry.1 == 0).find_map(|entry| match entry.0 {
                Cause::Valu { op, .. }
                    if op.moves_agpr() && !target.has(Feature::UnifiedVgprFile) =>
                {
                    Some(CdnaRule::AgprMove)
                }
                Cause::MatrixWrites(it, _) if it.unit == MatrixUnit::Double => {
                    Some(CdnaRule::DoubleMatrixNearby)
                }
                _ => None,
            });
        between.filter(|_| self.recent.iter().any(written)).map(|rule| (rule, 1))
    }

    /// The wait states that make any instruction of another function safe, but for what
    /// [`Self::after_call`] allows for. Scalar registers are left to [`super::WaitStates`].
    pub fn missing_before_other_code(&self) -> u8 {
        let open = self.recent.iter().filter(|(cause, _, horizon)| match cause {
            Cause::Valu { def, .. } => !def.is_scalar() && *horizon > 2,
            _ => true,
        });
        open.map(|&(_, since, horizon)| horizon - since).max().unwrap_or(0)
    }

    /// A callee may have written any VGPR, or VCC, just before its return.
    pub fn after_call(target: &Target) -> Self {
        let written = [PhysReg::vgpr(0, 128), PhysReg::vgpr(128, 128), PhysReg::VCC];
        let causes =
            written.map(|def| (Cause::Valu { op: Op::V_MOV_B32, def, partial: false }, 1, 2));
        Self { recent: causes.into_iter().filter(|_| target.has(Feature::Mfma)).collect() }
    }

    pub fn issue(&mut self, inst: &MachineInst, target: &Target) {
        if !target.has(Feature::Mfma) {
            return;
        }
        let op = inst.op;
        self.idle(states_of(inst));
        if op.has(Flags::MFMA) {
            let product =
                Product { op, unit: op.matrix_unit(target), passes: inst.matrix_passes(target) };
            for def in inst.writes() {
                // Results are written in order, so the last one is the one to wait for.
                self.recent.retain(|it| !matches!(it.0, Cause::MatrixWrites(_, old) if old == def));
                self.add(Cause::MatrixWrites(product, def), target);
            }
            let addend = inst.sources.get(2).and_then(|addend| addend.reg());
            if let Some(addend) = addend.filter(|_| product.unit == MatrixUnit::Xdl) {
                self.add(Cause::MatrixReads(product, addend), target);
            }
        } else if op.encoding().is_valu() {
            let partial = writes_in_parts(op, inst.modifiers);
            inst.for_each_write(|def| self.add(Cause::Valu { op, def, partial }, target));
        } else if let Some(data) =
            wide_store_data(inst).filter(|_| target.has(Feature::WideStoreHazard))
        {
            let cause = match has_offset_register(inst) {
                true => Cause::StoredWideWithOffsetRegister(data),
                false => Cause::StoredWide(data),
            };
            self.add(cause, target);
        }
    }

    #[inline(always)]
    fn add(&mut self, cause: Cause, target: &Target) {
        self.recent.push((cause, 0, cause.horizon(target)));
    }

    /// Lets some wait states pass.
    #[inline]
    pub fn idle(&mut self, wait_states: u8) {
        self.recent.retain_mut(|(_, since, horizon)| {
            *since = since.saturating_add(wait_states);
            since < horizon
        });
    }

    /// Adds what another path to the same place may have left. Returns whether that was news.
    pub fn merge(&mut self, other: &Self) -> bool {
        let known = self.recent.len();
        for &entry in &other.recent {
            if !self.recent.contains(&entry) {
                self.recent.push(entry);
            }
        }
        self.recent.len() > known
    }
}

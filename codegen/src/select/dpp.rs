//! DPP: a vector instruction whose first source comes from another lane.
//!
//! A DPP intrinsic becomes a move. If it has one user, in the same block and so under the same exec
//! mask, that user may take over the lane control, and the move is swept away.

use super::Selector;
use super::emit::Emitter;
use super::value::Value;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::hazards::errata;
use wavelift_amdgpu::isa::{self, Encoding, Flags, Form, Lanes, MachineInst, Modifiers, Op, Rows};
use wavelift_mir::{Bank, Operand, PhysReg};

const ALL_ROWS_OR_BANKS: u8 = 0xf;

/// What a DPP move reads, and how.
#[derive(Clone, Copy)]
pub(super) struct LaneMove {
    source: Value,
    /// What the lanes get that are not written.
    old: Value,
    lanes: Lanes,
}

impl LaneMove {
    /// An `old` of zero is what `bound_ctrl` gives anyway.
    fn new(source: Value, old: Value, rows: Rows) -> Self {
        let is_unmasked = [rows.row_mask, rows.bank_mask] == [ALL_ROWS_OR_BANKS; 2];
        if is_unmasked && (rows.bound_ctrl || old == Value::ZERO) {
            Self { source, old: Value::NONE, lanes: Lanes::Rows(Rows { bound_ctrl: true, ..rows }) }
        } else {
            Self { source, old, lanes: Lanes::Rows(rows) }
        }
    }

    fn writes_every_lane(&self) -> bool {
        self.old.is_empty()
    }
}

/// The first source with which `op` gives its second.
fn identity(op: Op) -> Option<u32> {
    Some(match op {
        Op::V_ADD_U32 | Op::V_OR_B32 | Op::V_XOR_B32 | Op::V_MAX_U32 => 0,
        Op::V_AND_B32 | Op::V_MIN_U32 => u32::MAX,
        Op::V_MIN_I32 => i32::MAX as u32,
        Op::V_MAX_I32 => i32::MIN as u32,
        _ => return None,
    })
}

impl Selector<'_> {
    /// The arguments from `first` on are the source, the control, two masks and `bound_ctrl`.
    pub(super) fn dpp(&mut self, old: Value, first: usize) -> Option<Value> {
        let constant = |index| self.function().const_bits(self.source(first + index));
        let rows = Rows {
            control: u16::try_from(constant(1)?).ok().filter(|&control| control < 1 << 9)?,
            row_mask: constant(2)? as u8 & ALL_ROWS_OR_BANKS,
            bank_mask: constant(3)? as u8 & ALL_ROWS_OR_BANKS,
            bound_ctrl: constant(4)? != 0,
        };
        self.move_lanes(LaneMove::new(self.source_value(first).low(), old, rows))
    }

    /// A lane whose source is inactive reads zero.
    pub(super) fn dpp8(&mut self) -> Option<Value> {
        if !self.out.target.has(Feature::Dpp8) {
            self.out.absent = Some(Op::V_MOV_B32);
            return None;
        }
        let lanes = Lanes::Eight(self.function().const_bits(self.source(2))? as u32);
        self.move_lanes(LaneMove { source: self.source_value(1), old: Value::NONE, lanes })
    }

    fn move_lanes(&mut self, mut moved: LaneMove) -> Option<Value> {
        let any = isa::Operand::Reg(PhysReg::vgpr(0, 1));
        let sample = MachineInst::new(Op::V_MOV_B32, moved.lanes.into(), &[any], &[any, any]);
        sample.check(self.out.target).ok()?;
        moved.source = self.out.in_bank(moved.source, Bank::Vgpr);
        let old = if moved.old.is_undef() && !moved.writes_every_lane() {
            moved.source
        } else {
            moved.old
        };
        let sources = [self.out.register(moved.source, Bank::Vgpr), self.out.old_value(old)];
        let value = self.out.raw_value(Op::V_MOV_B32, moved.lanes.into(), &sources);
        if self.optimize && self.uses.count(self.result()) == 1 {
            self.out.lane_moves.insert(value[0].reg()?, moved);
        }
        Some(value)
    }
}

impl Emitter<'_> {
    /// The tied source of an instruction that may leave lanes unwritten.
    pub fn old_value(&mut self, old: Value) -> Operand {
        if old.is_undef() { self.undef(Bank::Vgpr, 1) } else { self.register(old, Bank::Vgpr) }
    }

    /// Appends the DPP form of an instruction, if a source is a DPP move that this replaces.
    #[inline(never)]
    pub fn with_lane_move(
        &mut self,
        op: Op,
        modifiers: Modifiers,
        sources: &[Value],
    ) -> Option<Value> {
        (!self.lane_moves.is_empty()).then_some(())?;
        let position = sources.iter().position(|&source| self.lane_move(source).is_some())?;
        let moved = self.lane_move(sources[position])?;
        let (op, modifiers, other) = match (position, sources) {
            (0, [_]) => (op, modifiers, None),
            (0, &[_, other]) => (op, modifiers, Some(other)),
            (1, &[other, _]) => (op.commuted()?, modifiers.commuted(), Some(other)),
            _ => return None,
        };
        let signs = |base: Modifiers| {
            (0..2).fold(base, |all, at| {
                all.with_neg(at, modifiers.neg(at)).with_abs(at, modifiers.abs(at))
            })
        };
        let is_plain = modifiers == Modifiers::NONE;
        let fits = matches!(op.encoding(), Encoding::Vop1 | Encoding::Vop2)
            && op.has_form(Form::E32, self.target)
            && op.has_form(Form::Dpp, self.target)
            && !op.has(Flags::CROSS_LANE)
            && !errata::reverses_dpp(op, self.target)
            && op.defs().len() == 1
            // The short form reaches only half of the VGPRs with a 16-bit operand.
            && op.defs().iter().chain(op.sources()).all(|ty| ty.value.bits() == 32)
            && (is_plain || modifiers == signs(Modifiers::NONE) && matches!(moved.lanes, Lanes::Rows(_)))
            && other.is_none_or(|other| !other.is_scalar());
        let old = match other {
            _ if !fits => return None,
            _ if moved.writes_every_lane() => Value::UNDEF,
            Some(other) if is_plain && identity(op).map(Value::imm) == Some(moved.old) => other,
            _ => return None,
        };
        let registers = [moved.source].into_iter().chain(other);
        let mut operands: super::operands::Operands =
            registers.map(|value| self.register(value, Bank::Vgpr)).collect();
        operands.push(self.old_value(old));
        Some(self.raw_value(op, signs(moved.lanes.into()), &operands))
    }

    fn lane_move(&self, value: Value) -> Option<LaneMove> {
        let reg = value[0]
            .reg()
            .filter(|&reg| value.len() == 1 && self.homes[reg].expand() == Some(self.block))?;
        self.lane_moves.get(&reg).copied()
    }
}

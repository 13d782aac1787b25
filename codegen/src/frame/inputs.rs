//! The values that a function starts with in registers, made as they are asked for.

use crate::shared::launch::hidden_offset;
use crate::shared::launch::{initial_state, lds_kernel_id};
use crate::shared::machine::Emit;
use crate::shared::machine::move_to_vgpr;
use crate::shared::preload;
use wavelift_amdgpu::abi::InitialSgpr;
use wavelift_amdgpu::abi::convention::{SCALAR_INPUTS, WORKITEM_ID_BITS, WORKITEM_IDS};
use wavelift_amdgpu::isa::Op;
use wavelift_amdgpu::{Feature, Target};
use wavelift_mir::{Bank, Builder, Function, Intrinsic, Opcode, Operand, PhysReg, Reg, Type};

pub(super) const WORKITEM_ID_INTRINSICS: [Intrinsic; 3] =
    [Intrinsic::WorkitemIdX, Intrinsic::WorkitemIdY, Intrinsic::WorkitemIdZ];

const KERNEL_INPUTS: [(Intrinsic, InitialSgpr); 7] = [
    (Intrinsic::DispatchPtr, InitialSgpr::DispatchPtr),
    (Intrinsic::QueuePtr, InitialSgpr::QueuePtr),
    (Intrinsic::KernargSegmentPtr, InitialSgpr::KernargSegmentPtr),
    (Intrinsic::DispatchId, InitialSgpr::DispatchId),
    (Intrinsic::WorkgroupIdX, InitialSgpr::WorkgroupIdX),
    (Intrinsic::WorkgroupIdY, InitialSgpr::WorkgroupIdY),
    (Intrinsic::WorkgroupIdZ, InitialSgpr::WorkgroupIdZ),
];

pub(super) struct Inputs {
    /// Where each input that the function is given arrives, and at which bit.
    places: Vec<(Intrinsic, PhysReg, u32)>,
    preloaded: Option<PhysReg>,
    has_trap_ids: bool,
    /// The defs of `LIVE_INS`.
    live_ins: Vec<Operand>,
}

impl Inputs {
    pub fn new(function: &Function, target: &Target) -> Self {
        let ids = (0..).zip(WORKITEM_ID_INTRINSICS);
        let places = if function.is_kernel() {
            let state = initial_state(function, target);
            let sgprs = state.initial_sgprs(target).into_iter();
            let sgprs = sgprs.filter_map(|(sgpr, place)| {
                Some((KERNEL_INPUTS.iter().find(|row| row.1 == sgpr)?.0, place, 0))
            });
            sgprs
                .chain(ids.filter_map(|(dimension, id)| {
                    state.initial_vgpr(target, dimension).map(|(place, bit)| (id, place, bit))
                }))
                .collect()
        } else {
            let sgprs = SCALAR_INPUTS.iter().map(|&(input, place)| (input, place, 0));
            sgprs
                .chain(ids.map(|(dimension, id)| (id, WORKITEM_IDS, dimension * WORKITEM_ID_BITS)))
                .collect()
        };
        let preloaded = preload::registers(function, target).map(|(_, arguments)| arguments);
        Self {
            places,
            preloaded,
            has_trap_ids: target.has(Feature::IdsInTrapRegisters),
            live_ins: Vec::new(),
        }
    }

    /// The value that arrives in `place`.
    pub fn arriving_in(&mut self, function: &mut Function, place: PhysReg) -> Reg {
        let known = self
            .live_ins
            .iter()
            .find(|def| matches!(def, Operand::Fixed(_, other) if *other == place));
        known.and_then(|def| def.reg()).unwrap_or_else(|| {
            let bank = if place.is_vgpr() { Bank::Vgpr } else { Bank::Sgpr };
            let reg = function.new_reg_in(bank, Type::of_dwords(place.dwords().into()));
            self.live_ins.push(Operand::Fixed(reg, place));
            reg
        })
    }

    /// The preloaded dword of the arguments with this number.
    pub fn preloaded(&mut self, function: &mut Function, number: Option<i64>) -> Reg {
        match self.preloaded.zip(number).filter(|&(all, number)| number < all.dwords().into()) {
            Some((all, number)) => self.arriving_in(function, all.part(number as u8, 1)),
            None => function.undef(Type::S32),
        }
    }

    /// An input's value, if the function is given it.
    pub fn read(&mut self, builder: &mut Builder, input: Intrinsic) -> Option<Reg> {
        if builder.function.is_kernel() && input == Intrinsic::LdsKernelId {
            let id = Operand::Imm(lds_kernel_id(builder.function).into());
            return Some(builder.emit_scalar(Op::S_MOV_B32, &[id]));
        }
        if builder.function.is_kernel() && input == Intrinsic::ImplicitArgPtr {
            let offset = hidden_offset(builder.function);
            return self
                .read(builder, Intrinsic::KernargSegmentPtr)
                .map(|base| add_offset(builder, base, offset as i64));
        }
        if self.has_trap_ids
            && let Some((op, sources)) = id_in_trap_register(input)
        {
            return Some(builder.emit_scalar(op, sources));
        }
        let &(_, place, bit) = self.places.iter().find(|row| row.0 == input)?;
        let whole = self.arriving_in(builder.function, place);
        if self.places.iter().filter(|row| row.1 == place).count() == 1 {
            return Some(whole);
        }
        let id = builder.function.new_reg_in(Bank::Vgpr, Type::S32);
        builder.emit(
            Op::V_BFE_U32,
            &[id.into()],
            &[whole.into(), Operand::Imm(bit.into()), Operand::Imm(WORKITEM_ID_BITS.into())],
        );
        Some(id)
    }

    /// Whether a callee finds an input by itself.
    pub fn is_everywhere(&self, input: Intrinsic) -> bool {
        self.has_trap_ids && id_in_trap_register(input).is_some()
    }

    /// The work-item ids as a callee takes them. Only those of the `wanted` dimensions are right.
    pub fn packed_ids(
        &mut self,
        builder: &mut Builder,
        wanted: impl Iterator<Item = usize>,
    ) -> Reg {
        if !builder.function.is_kernel() {
            return self.arriving_in(builder.function, WORKITEM_IDS);
        }
        let mut packed = None;
        for dimension in wanted
            .filter(|&dimension| builder.function.max_workitem_id(dimension) > 0)
            .collect::<Vec<_>>()
        {
            let Some(id) = self.read(builder, WORKITEM_ID_INTRINSICS[dimension]) else { continue };
            packed = Some(if dimension == 0 {
                id
            } else {
                let joined = builder.function.new_reg_in(Bank::Vgpr, Type::S32);
                let shift = Operand::Imm(dimension as i64 * i64::from(WORKITEM_ID_BITS));
                builder.emit(
                    Op::V_LSHL_OR_B32,
                    &[joined.into()],
                    &[id.into(), shift, packed.map_or(Operand::Imm(0), Operand::Reg)],
                );
                joined
            });
        }
        packed.unwrap_or_else(|| move_to_vgpr(builder, Operand::Imm(0), Type::S32))
    }

    /// Starts the function with the instruction that defines all that was asked for.
    pub fn define(self, function: &mut Function) {
        let live_ins = function.new_inst(Opcode::LiveIns, &self.live_ins, &[], function.loc);
        function.insts_mut(function.entry()).insert(0, live_ins);
    }
}

/// What reads a workgroup id from the trap registers, and leaves SCC alone.
fn id_in_trap_register(input: Intrinsic) -> Option<(Op, &'static [Operand])> {
    const HALVES: &[Operand] = &[Operand::Phys(PhysReg::TTMP7), Operand::Imm(0)];
    Some(match input {
        Intrinsic::WorkgroupIdX => (Op::S_MOV_B32, &[Operand::Phys(PhysReg::TTMP9)]),
        Intrinsic::WorkgroupIdY => (Op::S_PACK_LL_B32_B16, HALVES),
        Intrinsic::WorkgroupIdZ => (Op::S_PACK_HH_B32_B16, HALVES),
        _ => return None,
    })
}

fn add_offset(builder: &mut Builder, base: Reg, offset: i64) -> Reg {
    let halves = [(Op::S_ADD_U32, 0, offset), (Op::S_ADDC_U32, 1, 0)].map(|(op, half, addend)| {
        let sum = builder.function.new_reg_in(Bank::Sgpr, Type::S32);
        builder.emit(
            op,
            &[sum.into()],
            &[Operand::Sub { reg: base, offset: half, dwords: 1 }, Operand::Imm(addend)],
        );
        sum
    });
    let sum = builder.join(Opcode::RegSequence, Type::S64, &halves);
    builder.function.set_bank(sum, Bank::Sgpr);
    sum
}

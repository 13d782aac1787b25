//! Target intrinsics keep their meaning and get legal operands.

use super::value::{Value, extension};
use super::{Elements, Legalizer, Regs, S1, S32, S64};
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::abi::messages::{CYCLE_HALVES, GET_REALTIME, SHADER_CYCLES};
use wavelift_amdgpu::isa::Op;
use wavelift_mir::Intrinsic::{self, *};
use wavelift_mir::Predicate;
use wavelift_mir::{Error, Inst, Opcode, Operand, Reg, Type};

/// The numbers that `llvm.amdgcn.icmp` gives the signed predicates.
const SIGNED_PREDICATES: std::ops::RangeInclusive<u64> = 38..=41;

impl Legalizer<'_> {
    pub(super) fn legalize_intrinsic(&mut self, inst: Inst) -> Result<(), Error> {
        let intrinsic = self.function().intrinsic(inst).expect("an intrinsic names itself");
        let inputs: Regs = self.function().source_regs(inst).collect();
        let results: Regs = self.function().def_regs(inst).collect();
        let mask = Type::scalar(self.context.target.wave_size());
        let value = match (intrinsic, &results[..]) {
            (_, &[result]) if intrinsic.takes_tuples() => {
                return self.pack_tiles(inst, intrinsic, &inputs, result);
            }
            (CycleCounter | SteadyCounter, _) => self.read_clock(inst, intrinsic),
            (WaveShuffle, &[result]) => {
                self.shuffle_lanes(&inputs, result);
                return Ok(());
            }
            (_, &[result]) if moves_across_lanes(intrinsic) => {
                return self.move_dwords_across_lanes(inst, intrinsic, &inputs, result);
            }
            (Dead, _) => {
                for result in results {
                    let undefined = self.builder.function.undef(self.ty(result));
                    let elements = self.elements(undefined);
                    self.define(result, &elements);
                }
                return Ok(());
            }
            _ if let Some(opcode) = super::reduce::combiner(intrinsic) => {
                let value = self.packed(inputs[0]);
                self.reduce_wave(opcode, value)?
            }
            (RsqClamp, _) => self.finite_rsq(inputs[0])?,
            (WavefrontSize, _) => self.constant(32, mask.bits().into()),
            (IsShared | IsPrivate, _) if self.ty(inputs[0]).element().bits() == 64 => {
                let aperture = if intrinsic == IsShared { SharedAperture } else { PrivateAperture };
                let address = self.element(inputs[0], 0).reg();
                Value::new(1, self.is_in_segment(address, aperture))
            }
            (Ballot | ICmp | FCmp, _) => {
                let arguments = self.arguments(intrinsic, &inputs)?;
                Value::new(mask.bits(), self.like(inst, intrinsic, &[mask], &arguments)[0])
            }
            (IsShared | IsPrivate | InverseBallot, _) => return self.refuse_types(intrinsic),
            _ => return self.retype_intrinsic(inst, intrinsic, &inputs, &results),
        };
        match results[..] {
            [result] if !self.ty(result).is_vector() => {
                let value = self.resize(Opcode::ZExt, value, self.ty(result).bits());
                self.define(result, &[value]);
                Ok(())
            }
            _ => self.refuse_types(intrinsic),
        }
    }

    /// Where a permute stays in its half of the wave, the other half comes over first. The lane that
    /// it comes to may not be active.
    fn shuffle_lanes(&mut self, inputs: &[Reg], result: Reg) {
        let (elements, lane) = (self.elements(inputs[0]), self.element(inputs[1], 0).reg());
        let (mut dwords, address) = (self.pack(&elements), self.op_imm(Opcode::Shl, lane, 2));
        let target = self.context.target;
        let has_halves = target.wave_size() == 64 && target.has(Feature::PermuteWithinHalves);
        if has_halves && !Op::V_PERMLANE64_B32.exists(target) {
            let dwords: Regs = dwords.iter().map(|&dword| self.pick_lane(dword, lane)).collect();
            let elements = self.unpack(&dwords, 0, self.ty(result));
            return self.define(result, &elements);
        }
        let crosses = has_halves.then(|| {
            let [lanes, zero] = [u32::MAX, 0].map(|bits| self.imm32(bits));
            let low = self.builder.intrinsic(MbcntLo, S32, &[lanes, zero]);
            let own = self.builder.intrinsic(MbcntHi, S32, &[lanes, low]);
            let difference = self.op(Opcode::Xor, own, lane);
            let half = self.op_imm(Opcode::And, difference, 32);
            self.compare_imm(Predicate::Ne, half, 0)
        });
        for dword in &mut dwords {
            let own = *dword;
            *dword = self.builder.intrinsic(DsBpermute, S32, &[address, own]);
            if let Some(crosses) = crosses {
                let zero = self.imm32(0);
                let all = self.builder.intrinsic(SetInactive, S32, &[own, zero]);
                let swapped = self.builder.intrinsic(Permlane64, S32, &[all]);
                let other = self.builder.intrinsic(DsBpermute, S32, &[address, swapped]);
                let other = self.builder.intrinsic(WholeWave, S32, &[other]);
                *dword = self.select(crosses, other, *dword);
            }
        }
        let elements = self.unpack(&dwords, 0, self.ty(result));
        self.define(result, &elements);
    }

    /// Where nothing else crosses between the halves of a wave, each lane is read in turn.
    fn pick_lane(&mut self, dword: Reg, lane: Reg) -> Reg {
        let lane = self.op_imm(Opcode::And, lane, 63);
        (0..64).fold(dword, |picked, number| {
            let place = self.imm32(number);
            let read = self.builder.intrinsic(ReadLane, S32, &[dword, place]);
            let is_wanted = self.compare(Predicate::Eq, lane, place);
            self.select(is_wanted, read, picked)
        })
    }

    fn finite_rsq(&mut self, input: Reg) -> Result<Value, Error> {
        let value = self.element(input, 0);
        let largest = match value.bits {
            16 => half::f16::MAX.into(),
            32 => f32::MAX.into(),
            _ => f64::MAX,
        };
        let value = self.float(value)?;
        let root = self.intrinsic(Rsq, &[value]);
        let root = self.op_float(Opcode::FMinNum, root, largest);
        let root = self.op_float(Opcode::FMaxNum, root, -largest);
        Ok(self.value_of(root))
    }

    fn refuse_types<T>(&self, intrinsic: Intrinsic) -> Result<T, Error> {
        self.refuse(format_args!("llvm.amdgcn.{} on these types", intrinsic.name()))
    }

    /// Emits the intrinsic again, with the flags of `inst`.
    fn like(
        &mut self,
        inst: Inst,
        intrinsic: Intrinsic,
        types: &[Type],
        arguments: &[Reg],
    ) -> Regs {
        let results: Regs = types.iter().map(|&ty| self.builder.function.new_reg(ty)).collect();
        let defs: SmallVec<[Operand; 2]> = results.iter().map(|&reg| reg.into()).collect();
        let mut sources = SmallVec::<[Operand; 8]>::from_elem(intrinsic.into(), 1);
        sources.extend(arguments.iter().map(|&argument| Operand::Reg(argument)));
        let new = self.builder.inst(Opcode::Intrinsic, &defs, &sources);
        self.builder.function[new].flags = self.function()[inst].flags;
        results
    }

    fn arguments(&mut self, intrinsic: Intrinsic, inputs: &[Reg]) -> Result<Regs, Error> {
        let predicate = inputs.last().and_then(|&last| self.function().const_bits(last));
        let signed = intrinsic == ICmp && predicate.is_some_and(|p| SIGNED_PREDICATES.contains(&p));
        let legalize = |this: &mut Self, input| {
            if takes_pairs(intrinsic) && this.ty(input).is_vector() {
                let halves = this.elements(input);
                return Ok(this.pack(&halves)[0]);
            }
            if this.ty(input).bits() > 64 || this.ty(input).is_vector() {
                return this.refuse_types(intrinsic);
            }
            let value = this.element(input, 0);
            match value.bits {
                1 if intrinsic != ICmp => Ok(this.boolean(value)),
                16 if takes_halves(intrinsic) => this.float(value),
                _ => Ok(this.fill(extension(signed), value).reg()),
            }
        };
        inputs.iter().map(|&input| legalize(self, input)).collect()
    }

    fn retype_intrinsic(
        &mut self,
        inst: Inst,
        intrinsic: Intrinsic,
        inputs: &[Reg],
        results: &[Reg],
    ) -> Result<(), Error> {
        let arguments = self.arguments(intrinsic, inputs)?;
        let legal_type = |&result| match self.ty(result).bits() {
            1 => Ok(S1),
            16 if takes_halves(intrinsic) && intrinsic != FrexpExp => Ok(Type::S16),
            ..=32 => Ok(S32),
            64 if intrinsic != FrexpExp => Ok(S64),
            _ => self.refuse_types(intrinsic),
        };
        let types: Vec<Type> = results.iter().map(legal_type).collect::<Result<_, _>>()?;
        for (&result, new) in results.iter().zip(self.like(inst, intrinsic, &types, &arguments)) {
            let ty = self.ty(result);
            let mut value = self.value_of(new);
            if intrinsic == FrexpExp && self.ty(arguments[0]) == Type::S16 {
                value = self.resize(Opcode::SExt, value.with_bits(16), ty.bits());
            }
            let elements = self.unpacked(value.with_bits(ty.bits()), ty);
            self.define(result, &elements);
        }
        Ok(())
    }

    /// Without the scalar loads of clocks, hardware registers count cycles and a message tells the time.
    fn read_clock(&mut self, inst: Inst, clock: Intrinsic) -> Value {
        if clock == CycleCounter && self.context.target.has(Feature::CycleRegisterPair) {
            let [before, low, high] = [1, 0, 1].map(|half| {
                let field = self.imm32(CYCLE_HALVES[half]);
                self.like(inst, GetReg, &[S32], &[field])[0]
            });
            // If the low half has wrapped between the reads, it was zero at some time between them.
            let (is_steady, zero) = (self.compare(Predicate::Eq, before, high), self.imm32(0));
            let low = self.select(is_steady, low, zero);
            return Value::new(64, self.join(&[low, high]));
        }
        let (intrinsic, ty, argument) = match (clock, Op::S_MEMTIME.exists(self.context.target)) {
            (CycleCounter, true) => (MemTime, S64, None),
            (_, true) => (MemRealTime, S64, None),
            (CycleCounter, false) => (GetReg, S32, Some(SHADER_CYCLES)),
            (_, false) => (SendMsgRtn, S64, Some(GET_REALTIME)),
        };
        let argument = argument.map(|bits| self.imm32(bits));
        Value::new(ty.bits(), self.like(inst, intrinsic, &[ty], argument.as_slice())[0])
    }

    /// Each vector becomes a tuple of dwords.
    fn pack_tiles(
        &mut self,
        inst: Inst,
        intrinsic: Intrinsic,
        inputs: &[Reg],
        result: Reg,
    ) -> Result<(), Error> {
        let is_tile = |ty: Type| (1..=32).contains(&ty.dwords());
        let mut arguments = Regs::new();
        for &input in inputs {
            let elements: Elements = self.elements(input);
            arguments.push(match self.ty(input) {
                S1 => self.boolean(elements[0]),
                ty if is_tile(ty) => {
                    let dwords = self.pack(&elements);
                    self.join(&dwords)
                }
                _ => return self.refuse_types(intrinsic),
            });
        }
        let ty = self.ty(result);
        if !is_tile(ty) {
            return self.refuse_types(intrinsic);
        }
        let sum = self.like(inst, intrinsic, &[Type::of_dwords(ty.dwords())], &arguments)[0];
        let dwords = self.split(sum);
        let elements = self.unpack(&dwords, 0, ty);
        self.define(result, &elements);
        Ok(())
    }

    fn move_dwords_across_lanes(
        &mut self,
        inst: Inst,
        intrinsic: Intrinsic,
        inputs: &[Reg],
        result: Reg,
    ) -> Result<(), Error> {
        let ty = self.ty(result);
        let is_data = |index| {
            matches!(
                (intrinsic, index),
                (_, 0) | (UpdateDpp | Permlane16 | PermlaneX16 | SetInactive, 1) | (WriteLane, 2)
            )
        };
        let mut columns = SmallVec::<[Regs; 6]>::new();
        for (index, &input) in inputs.iter().enumerate() {
            columns.push(match is_data(index) {
                true if self.ty(input).bits() != ty.bits() => return self.refuse_types(intrinsic),
                true => {
                    let elements: Elements = self.elements(input);
                    self.pack(&elements)
                }
                false => {
                    Regs::from_elem(self.arguments(intrinsic, &[input])?[0], ty.dwords() as usize)
                }
            });
        }
        let dwords: Regs = (0..ty.dwords() as usize)
            .map(|row| {
                let arguments: Regs = columns.iter().map(|column| column[row]).collect();
                self.like(inst, intrinsic, &[S32], &arguments)[0]
            })
            .collect();
        let elements = self.unpack(&dwords, 0, ty);
        self.define(result, &elements);
        Ok(())
    }
}

/// Whether the intrinsic moves bits of any type between lanes, or hands them on.
pub(super) fn moves_across_lanes(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, ReadFirstLane | ReadLane | WriteLane | MovDpp | UpdateDpp | MovDpp8)
        || matches!(
            intrinsic,
            Permlane16 | PermlaneX16 | Permlane64 | SetInactive | WholeWave | Pin
        )
}

fn takes_pairs(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, FDot2 | FDot2Half | FDot2Brain | FDot2OfBrains | SDot2 | UDot2)
}

/// Whether an `s16` of this intrinsic is a float.
fn takes_halves(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Rcp | Rsq | Sqrt | Exp2 | Log | Sin | Cos | Fract | FrexpMant | FrexpExp)
        || matches!(intrinsic, Class | FCmp | FMed3 | FMadFtz | DivFixup)
}

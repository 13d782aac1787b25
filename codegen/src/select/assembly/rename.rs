//! Puts straight-line machine code into SSA form.

use super::Dwords;
use crate::select::emit::Emitter;
use crate::select::value::{Dword, Value};
use crate::shared::assembly::{Statement, is_renamed};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{self, Flags, Form, MachineInst, Modifiers, Op, Timing, register_name};
use wavelift_mir::{Bank, Operand, PhysReg, PhysSet, Reg};

/// What the assembly does that cannot be followed, to come after "assembly that".
type Refusal = String;

pub(super) struct Renamer<'e, 'a> {
    out: &'e mut Emitter<'a>,
    /// What each register holds, by its unit.
    held: FxHashMap<usize, Dword>,
    /// These hold something, anything, before they are written.
    outputs: PhysSet,
    scc: Scc,
}

#[derive(Clone, Copy)]
enum Scc {
    Unknown,
    JustSet,
    /// Only its writer and its reader may be between the two, so it waits in an SGPR.
    Saved(Value),
}

fn bank_of(reg: PhysReg) -> Bank {
    if reg.is_scalar() { Bank::Sgpr } else { Bank::Vgpr }
}

impl<'e, 'a> Renamer<'e, 'a> {
    pub fn new(out: &'e mut Emitter<'a>, results: impl Iterator<Item = PhysReg>) -> Self {
        let mut outputs = PhysSet::default();
        results.filter(|&reg| is_renamed(reg)).for_each(|reg| outputs.insert(reg));
        Self { out, held: FxHashMap::default(), outputs, scc: Scc::Unknown }
    }

    /// An input that differs between lanes gives an SGPR its first lane's value.
    pub fn receive(&mut self, place: PhysReg, dwords: &[Dword]) {
        for (unit, &dword) in place.units().zip(dwords) {
            let is_read = place.is_scalar() && dword.is_vector();
            let dword = if is_read { self.out.gather(dword.into(), Bank::Sgpr)[0] } else { dword };
            self.held.insert(unit, dword);
        }
    }

    pub fn read(&self, place: PhysReg) -> Result<Dwords, Refusal> {
        let dword = |unit: usize| {
            let reg = PhysReg::from_unit(unit as u16, 1);
            let held = self.held.get(&unit).copied();
            let held = held.or(self.outputs.overlaps(reg).then_some(Dword::Imm(0)));
            held.ok_or_else(|| format!("reads {} without an input there", register_name(reg)))
        };
        place.units().map(dword).collect()
    }

    fn write(&mut self, place: PhysReg, dwords: Dwords) {
        self.held.extend(place.units().zip(dwords));
    }

    pub fn follow(&mut self, inst: &MachineInst, later: &[Statement]) -> Result<(), Refusal> {
        if inst.op.has(Flags::BRANCH) {
            return Err("`split-assembly` has not seen".into());
        }
        // Both halves read before either writes.
        let results: Vec<_> =
            inst.halves().map(|half| self.emit(half)).collect::<Result<_, _>>()?;
        results.into_iter().flatten().for_each(|(place, dwords)| self.write(place, dwords));
        if inst.op.has(Flags::WRITES_SCC) {
            let ends = later.iter().position(|it| it.inst.op.has(Flags::WRITES_SCC));
            let reached = &later[..ends.map_or(later.len(), |at| at + 1)];
            let is_read_later = reached.iter().skip(1).any(|it| it.inst.op.has(Flags::READS_SCC));
            self.scc =
                if is_read_later { Scc::Saved(self.out.flag_of_scc(true)) } else { Scc::JustSet };
        }
        Ok(())
    }

    /// Gives what it leaves in each register that it writes.
    fn emit(&mut self, inst: &MachineInst) -> Result<Vec<(PhysReg, Dwords)>, Refusal> {
        let places: SmallVec<[PhysReg; 2]> = inst.defs.iter().filter_map(|it| it.reg()).collect();
        let inst = &match (inst.op, &places[..]) {
            // The compiler's own hints take their place.
            (op, _) if op.timing() == Timing::Hint => return Ok(Vec::new()),
            (Op::V_SWAP_B32, &[a, b]) => return Ok(vec![(a, self.read(b)?), (b, self.read(a)?)]),
            // The allocator chooses between VGPRs and AGPRs.
            (op, _) if op.moves_agpr() => {
                MachineInst::new(Op::V_MOV_B32, Modifiers::NONE, &inst.defs, &inst.sources)
            }
            _ => self.most_general(inst),
        };
        let mut sources = SmallVec::<[Operand; 4]>::new();
        for index in 0..inst.sources.len() {
            let earlier = inst.sources[..index].iter().position(|&it| it == inst.sources[index]);
            let source = earlier.map_or_else(|| self.source(inst, index), |at| Ok(sources[at]))?;
            sources.push(source);
        }
        if inst.op.has(Flags::READS_M0) {
            let value = self.read(PhysReg::M0)?[0];
            self.out.set_m0(value.into());
        }
        match self.scc {
            _ if !inst.op.has(Flags::READS_SCC) => {}
            Scc::Unknown => return Err("reads SCC before it sets it".into()),
            Scc::JustSet => {}
            Scc::Saved(flag) => self.out.set_scc(flag),
        }
        let news: SmallVec<[Option<Reg>; 2]> = places
            .iter()
            .map(|&it| {
                (it != PhysReg::NULL).then(|| self.out.new_reg(bank_of(it), it.dwords().into()))
            })
            .collect();
        let mut defs: SmallVec<[Operand; 2]> =
            news.iter().map(|new| new.map_or(PhysReg::NULL.into(), Operand::Reg)).collect();
        self.fix_masks(inst, &mut defs, &mut sources);
        let accumulates = inst.op.has(Flags::MFMA | Flags::WMMA)
            && inst.sources.len() == 3
            && inst.sources[2] == inst.defs[0];
        let modifiers =
            if accumulates { inst.modifiers.accumulating_in_place(true) } else { inst.modifiers };
        self.out.raw(inst.op, modifiers, &defs, &sources);
        let written = places.iter().zip(news).filter_map(|(&place, new)| Some((place, new?)));
        Ok(written.map(|(place, new)| (place, self.result(inst, place, new))).collect())
    }

    /// The long form asks less of the allocator, and `shrink` makes it short again.
    fn most_general(&self, inst: &MachineInst) -> MachineInst {
        let mut general = MachineInst::new(inst.op, inst.modifiers, &inst.defs, &inst.sources);
        if inst.modifiers.form() == Form::E32 {
            general.modifiers = inst.modifiers.with_form(Form::E64);
            if general.check(self.out.target).is_err() {
                general.modifiers = inst.modifiers;
            }
        }
        general
    }

    fn source(&mut self, inst: &MachineInst, index: usize) -> Result<Operand, Refusal> {
        let reg = match inst.sources[index] {
            isa::Operand::Reg(reg) => reg,
            isa::Operand::Imm(bits) => return Ok(Operand::Imm(bits)),
            _ => return Ok(Operand::Off),
        };
        let apertures = [
            PhysReg::SHARED_BASE,
            PhysReg::SHARED_LIMIT,
            PhysReg::PRIVATE_BASE,
            PhysReg::PRIVATE_LIMIT,
        ];
        if reg == PhysReg::NULL || reg.overlaps(PhysReg::EXEC) || apertures.contains(&reg) {
            return Ok(reg.into());
        }
        let is_old_value = inst.op.tied_source(inst.modifiers) == Some(index);
        let dwords = match self.read(reg) {
            Err(_) if is_old_value => Dwords::from_elem(Dword::Imm(0), reg.dwords().into()),
            read => read?,
        };
        Ok(match dwords.len() {
            ..=4 => self.out.register(dwords.into_iter().collect(), bank_of(reg)),
            _ => self.out.tuple(&dwords, bank_of(reg)),
        })
    }

    /// Ties to VCC the masks that the form has no field for.
    fn fix_masks(&mut self, inst: &MachineInst, defs: &mut [Operand], sources: &mut [Operand]) {
        let is_div = matches!(inst.op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64);
        if !inst.op.encoding().is_valu() || !inst.is_short() && !is_div {
            return;
        }
        let vcc = self.out.masks.vcc;
        let typed =
            defs.iter_mut().zip(inst.op.defs()).chain(sources.iter_mut().zip(inst.op.sources()));
        for (operand, _) in typed.filter(|(_, ty)| ty.is_mask()) {
            if let Operand::Sub { .. } = *operand {
                let whole = self.out.new_reg(Bank::Sgpr, vcc.dwords().into());
                self.out.pseudo(wavelift_mir::Opcode::Copy, &[whole.into()], &[*operand]);
                *operand = whole.into();
            }
            operand.reg().inspect(|&reg| *operand = Operand::Fixed(reg, vcc));
        }
    }

    /// What a register holds once `new` has been written to it, perhaps to one half alone.
    fn result(&mut self, inst: &MachineInst, place: PhysReg, new: Reg) -> Dwords {
        let (op, dwords) = (inst.op, self.out.dwords_of(new).collect::<Dwords>());
        let is_half = op.has(Flags::OP_SEL) && op.defs()[0].value.bits() == 16
            || self.out.target.has(Feature::KeepsOtherHalf) && op.half_operands() & 8 != 0;
        let is_tied = op.tied_source(inst.modifiers).is_some();
        match self.held.get(&usize::from(place.unit())) {
            Some(&old) if is_half && !is_tied && !place.is_scalar() => {
                let half = Value::imm(0xffff << (16 * (inst.modifiers.op_sel() >> 3)));
                self.out
                    .op(Op::V_BFI_B32, [half, dwords[0].into(), old.into()])
                    .iter()
                    .copied()
                    .collect()
            }
            _ => dwords,
        }
    }
}

//! Choosing the bank of each value.
//!
//! Requires a legalised function with closed cycles, and gives every defined register a bank. Walks
//! the thread CFG. A value is in SGPRs if it is uniform and a scalar instruction can make it from
//! SGPRs. A uniform value that only the vector unit can make stays in VGPRs with its users, unless
//! reading it from a lane lets a load, a product or a loop be scalar.

use crate::pass::{Context, PassResult};
use crate::trace::Reason;
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::isa::Op;
use wavelift_amdgpu::{Constraint, Target};
use wavelift_analysis::{Changed, Cycles, KnownBits, Uniformity};
use wavelift_mir::{
    AddressSpace, Bank, Flags, Function, Inst, Intrinsic, MemAccess, Opcode, Operand, Reg, RegDef,
    Type,
};

/// A phi starts in SGPRs and moves when an input is found in VGPRs, which can move further phis.
/// Stopping early is safe: the selector reads what is left over from a lane.
const MAX_SWEEPS: usize = 4;

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    let uniformity = context.analyses.uniformity(function, context.target);
    let cycles = context.analyses.cycles(function);
    let mut chooser = Chooser::new(function, &uniformity, &cycles, context.target);
    for index in 0..function.params.len() {
        let param = &function.params[index];
        let bank = if param.attributes.has("inreg") { Bank::Sgpr } else { Bank::Vgpr };
        for (reg, _) in param.parts.clone() {
            function.set_bank(reg, bank);
        }
    }
    let insts = function.list_insts();
    for &inst in &insts {
        chooser.choose(function, inst);
    }
    for _ in 1..MAX_SWEEPS {
        let headers = cycles.iter().map(|cycle| cycles.header(cycle));
        let mut phis = headers.flat_map(|header| function.phis(header));
        if phis.all(|&phi| {
            chooser.bank(function, function.result(phi)) == function.bank(function.result(phi))
        }) {
            break;
        }
        insts.iter().for_each(|&inst| chooser.choose(function, inst));
    }
    context.has_banks = true;
    if log::log_enabled!(log::Level::Debug) {
        log_surprises(function, context);
    }
    Ok(Changed::Nothing)
}

/// Names the values whose bank does not follow from their uniformity alone.
#[cold]
fn log_surprises(function: &Function, context: &mut Context) {
    for (reg, reason) in reasons(function, context) {
        if !matches!(reason, Reason::Scalar | Reason::Divergent) {
            log::debug!("{reg} has the bank {:?}, because {reason}", function.bank(reg));
        }
    }
}

/// Each parameter and result with the reason for the bank that it has been given.
pub(super) fn reasons(function: &Function, context: &mut Context) -> Vec<(Reg, Reason)> {
    let uniformity = context.analyses.uniformity(function, context.target);
    let mut chooser =
        Chooser::new(function, &uniformity, &context.analyses.cycles(function), context.target);
    let params = function.params.iter().flat_map(|param| &param.parts).map(|part| part.0);
    let regs = params.chain(function.all_insts().flat_map(|inst| function.def_regs(inst)));
    regs.map(|reg| (reg, chooser.reason(function, reg))).collect()
}

struct Chooser<'a> {
    uniformity: &'a Uniformity,
    target: &'a Target,
    /// The uniform values that a scalar load, a product or a branch in a cycle is computed from.
    wanted: SecondaryMap<Reg, bool>,
    /// The sources of temporal copies.
    copied_out: SecondaryMap<Reg, bool>,
    known: KnownBits,
}

impl<'a> Chooser<'a> {
    fn new(
        function: &Function,
        uniformity: &'a Uniformity,
        cycles: &Cycles,
        target: &'a Target,
    ) -> Self {
        let (mut work, mut known) = (Vec::new(), KnownBits::new());
        let mut copied_out = SecondaryMap::new();
        for &block in &function.layout {
            for &inst in function.insts(block) {
                let wants = match function.opcode(inst) {
                    Opcode::BrCond => cycles.innermost(block).is_some(),
                    Opcode::Load | Opcode::SExtLoad => {
                        !uniformity.has_divergent_result(function, inst)
                            && obstacle(function, &mut known, inst, target).is_none()
                    }
                    _ => false,
                };
                work.extend(wants.then(|| function.source(inst, 0)));
                // Such as the steps of a division, which are slow in the vector unit.
                if matches!(function.opcode(inst), Opcode::Mul | Opcode::UMulH) {
                    work.push(function.result(inst));
                }
                if function[inst].flags.contains(Flags::TEMPORAL) {
                    copied_out[function.source(inst, 0)] = true;
                }
            }
        }
        let mut wanted = SecondaryMap::new();
        while let Some(reg) = work.pop() {
            if let Some(def) = function.def_inst(reg)
                && !uniformity.has_divergent_result(function, def)
                && !std::mem::replace(&mut wanted[reg], true)
                && obstacle(function, &mut known, def, target).is_none()
            {
                work.extend(function.source_regs(def));
            }
        }
        Self { uniformity, target, known, wanted, copied_out }
    }

    /// A phi that is copied to a VGPR on every iteration, and steers nothing scalar, may as well be there.
    fn is_only_a_lane_counter(&self, function: &Function, reg: Reg, inst: Inst) -> bool {
        function.opcode(inst) == Opcode::Phi
            && function.ty(reg) != Type::S1
            && !self.wanted[reg]
            && !has_one_defined_input(function, inst)
            && (self.copied_out[reg]
                || function.source_regs(inst).any(|input| self.copied_out[input]))
    }

    fn choose(&mut self, function: &mut Function, inst: Inst) {
        if let [Operand::Reg(reg)] = *function.defs(inst)
            && !matches!(function.opcode(inst), Opcode::Intrinsic | Opcode::InlineAsm)
            && self.uniformity.has_divergent_result(function, inst)
        {
            return function.set_bank(reg, bank_in_lanes(function, reg));
        }
        for index in 0..function.defs(inst).len() {
            if let Some(reg) = function.defs(inst)[index].reg() {
                function.set_bank(reg, self.bank(function, reg));
            }
        }
    }

    fn bank(&mut self, function: &Function, reg: Reg) -> Bank {
        match self.reason(function, reg) {
            Reason::Scalar | Reason::ReadFromLane => Bank::Sgpr,
            _ => bank_in_lanes(function, reg),
        }
    }

    /// Why `reg` belongs where it does, given the banks of its sources.
    fn reason(&mut self, function: &Function, reg: Reg) -> Reason {
        let RegDef::Inst(inst) = function.def(reg) else {
            let in_vgpr = function.bank(reg) == Bank::Vgpr;
            return if in_vgpr { Reason::CallingConvention } else { Reason::Scalar };
        };
        if function[inst].flags.contains(Flags::TEMPORAL) {
            return Reason::Temporal;
        }
        if function.intrinsic(inst).is_some_and(always_scalar) {
            return Reason::Scalar;
        }
        if let (Opcode::InlineAsm, &[_, Operand::Text(constraints), ..]) =
            (function.opcode(inst), function.sources(inst))
        {
            let index = function.def_regs(inst).take_while(|&def| def != reg).count();
            let is_scalar = Constraint::is_scalar_output(function.name(constraints), index);
            return if is_scalar { Reason::Scalar } else { Reason::Divergent };
        }
        if self.uniformity.has_divergent_result(function, inst) {
            return Reason::Divergent;
        }
        let in_lanes = |&source: &Reg| matches!(function.bank(source), Bank::Vgpr | Bank::Mask);
        if self.is_only_a_lane_counter(function, reg, inst) {
            return Reason::Temporal;
        }
        let own = obstacle(function, &mut self.known, inst, self.target);
        let vector_source = || function.source_regs(inst).find(in_lanes).map(Reason::VectorSource);
        let Some(reason) = own.or_else(vector_source) else { return Reason::Scalar };
        let read_from_lane = match function.opcode(inst) {
            // Lanes that come with an undefined value must not make the others' look divergent.
            Opcode::Phi => has_one_defined_input(function, inst),
            _ => own.is_some() && self.wanted[reg] && function.ty(reg) != Type::S1,
        };
        if read_from_lane { Reason::ReadFromLane } else { reason }
    }
}

fn bank_in_lanes(function: &Function, reg: Reg) -> Bank {
    if function.ty(reg) == Type::S1 { Bank::Mask } else { Bank::Vgpr }
}

fn has_one_defined_input(function: &Function, phi: Inst) -> bool {
    let mut defined = function.source_regs(phi).filter(|&reg| !function.is_undef(reg));
    let first = defined.next();
    defined.all(|reg| Some(reg) == first)
        && function.source_regs(phi).any(|reg| function.is_undef(reg))
}

fn always_scalar(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    match intrinsic {
        WorkitemIdX | WorkitemIdY | WorkitemIdZ => false,
        ReadFirstLane | ReadLane | Ballot | ICmp | FCmp | MemTime | MemRealTime | GetReg
        | GetPc | SendMsgRtn | EnterWholeWave | SharedAperture | PrivateAperture => true,
        _ => intrinsic.is_input() || intrinsic == Intrinsic::PreloadedArgument,
    }
}

/// What keeps the scalar unit from running an instruction whose sources are all in SGPRs.
fn obstacle(
    function: &Function,
    known: &mut KnownBits,
    inst: Inst,
    target: &Target,
) -> Option<Reason> {
    use Opcode::*;
    let scalar = match function.opcode(inst) {
        Load | SExtLoad => {
            return load_obstacle(
                function.access(inst)?,
                place_in_dword(function, known, inst),
                target,
            );
        }
        BufferLoad => function.access(inst).is_some_and(super::buffer::may_be_scalar),
        Call => return Some(Reason::CallingConvention),
        Copy | Phi | Freeze | Select | Add | Sub | Mul | UMulH | SMulH | And | Or | Xor | Shl
        | LShr | AShr | FShr | SMin | SMax | UMin | UMax | Abs | Ctpop | FindFirstHigh
        | FindFirstLow | BitReverse | UAddSat | SAddSat | USubSat | SSubSat | UAddO | USubO
        | UAddE | USubE | ICmp | Trunc | ZExt | SExt | AnyExt | SExtInReg | GlobalValue
        | FrameIndex | Merge | Unmerge | FNeg | FAbs | FCopySign => true,
        Opcode::Intrinsic => {
            use wavelift_mir::Intrinsic::{LeaveWholeWave, PackHalves, Pin, SFfbh, WaveId};
            matches!(
                function.intrinsic(inst),
                Some(SFfbh | PackHalves | Pin | LeaveWholeWave | WaveId)
            )
        }
        _ => super::scalar_float::instruction(function, inst, target).is_some(),
    };
    (!scalar).then_some(Reason::NoScalarInstruction)
}

/// Where a load starts in its dword, if that is known and it takes no bytes from a further one than it must.
pub(super) fn place_in_dword(
    function: &Function,
    known: &mut KnownBits,
    load: Inst,
) -> Option<u32> {
    let access = function.access(load)?;
    if access.align >= 4 || access.bytes >= 4 {
        return (access.align >= 4).then_some(0);
    }
    let address = known.get(function, function.source(load, 0));
    let place = address.min() as u32 % 4;
    (address.max() as u32 % 4 == place && place + access.bytes <= 4).then_some(place)
}

/// The scalar cache does not see vector stores, and on most GPUs reads only whole dwords.
pub(super) fn load_obstacle(
    access: &MemAccess,
    place: Option<u32>,
    target: &Target,
) -> Option<Reason> {
    let is_own_load =
        access.bytes < 4 && access.align >= access.bytes && Op::S_LOAD_UBYTE.exists(target);
    let invariant = access.invariant || access.space == AddressSpace::CONSTANT;
    Some(if !matches!(access.space, AddressSpace::GLOBAL | AddressSpace::CONSTANT) {
        Reason::NotGlobalMemory
    } else if !access.is_simple() {
        Reason::VolatileOrAtomic
    } else if !(invariant || access.no_clobber) {
        Reason::MayBeOverwritten
    } else if !is_own_load && (place.is_none() || (access.bytes < 4 && !invariant)) {
        Reason::NotWholeDwords
    } else {
        return None;
    })
}

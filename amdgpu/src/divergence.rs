//! Where divergence starts and stops on AMD GPUs.

use crate::{Constraint, Target};
use wavelift_analysis::Divergence::{self, Inherited, Never, Source};
use wavelift_analysis::DivergenceSources;
use wavelift_mir::{
    AddressSpace, Convention, Flags, Function, Inst, Intrinsic, Opcode, Operand, Reg,
};

const ATOMIC: Divergence = Source("an atomic operation, which lanes perform one after another");
const PER_LANE: Divergence = Source("an operation that gives each lane its own result");

/// The families of `llvm.amdgcn.*` intrinsics that are not compiled and give each lane its own result.
const PER_LANE_FAMILIES: &[&str] = &[
    "ds.load",
    "ds.ordered",
    "ds.read",
    "global.load.tr",
    "global.load.tr4",
    "global.load.tr6",
    "init.whole.wave",
    "interp.mov",
    "interp.p1",
    "interp.p2",
    "lds.direct.load",
    "lds.param.load",
    "live.mask",
    "loop",
    "mfma",
    "permlane",
    "permlane16",
    "permlane32",
    "permlanex16",
    "ps.live",
    "smfmac",
    "swmmac",
    "wmma",
];

impl DivergenceSources for Target {
    fn has_lanes(&self, function: &Function) -> bool {
        function.max_workgroup_size() > 1
    }

    fn is_divergent_param(&self, function: &Function, index: usize) -> bool {
        let has = |attribute| function.params[index].attributes.has(attribute);
        match function.convention {
            Convention::Kernel => false,
            Convention::Shader => !has("inreg") && !has("byval"),
            _ => !has("inreg"),
        }
    }

    #[inline]
    fn divergence(&self, function: &Function, inst: Inst, index: usize) -> Divergence {
        match function.opcode(inst) {
            Opcode::Load | Opcode::SExtLoad | Opcode::GuardedLoad => match function
                .access(inst)
                .map(|it| it.space)
            {
                Some(AddressSpace::PRIVATE) => Source("a load from each lane's private memory"),
                Some(AddressSpace::FLAT) => Source("a flat load, which may read private memory"),
                _ => Inherited,
            },
            Opcode::Call if function[inst].flags.contains(Flags::NO_DIVERGENCE_SOURCE) => Inherited,
            Opcode::Call => Source("the result of a call"),
            Opcode::Intrinsic => {
                function.intrinsic(inst).map_or(Inherited, |it| self.of_intrinsic(function, it))
            }
            Opcode::Unsupported | Opcode::InlineAsm => of_opaque(function, inst, index),
            Opcode::LShr | Opcode::AShr | Opcode::And if self.drops_lane(function, inst) => Never,
            Opcode::ImageAtomic => ATOMIC,
            // Its level comes from the lanes beside it.
            Opcode::ImageLoad if function.is_convergent(inst) => PER_LANE,
            opcode if opcode.is_atomic() || opcode.is_buffer_atomic() => ATOMIC,
            _ => Inherited,
        }
    }
}

impl Target {
    fn of_intrinsic(&self, function: &Function, intrinsic: Intrinsic) -> Divergence {
        use Intrinsic::*;
        match intrinsic {
            WorkitemIdX => self.of_workitem_id(function, 0),
            WorkitemIdY => self.of_workitem_id(function, 1),
            WorkitemIdZ => self.of_workitem_id(function, 2),
            ReadFirstLane | ReadLane | Ballot | ICmp | FCmp | GetReg | EnterWholeWave => Never,
            WaveAdd | WaveSub | WaveAnd | WaveOr | WaveXor | WaveMin | WaveMax | WaveUMin
            | WaveUMax | WaveFAdd | WaveFSub | WaveFMin | WaveFMax => Never,
            Dead | SetInactive | StackSave => PER_LANE,
            WriteLane | InverseBallot | MbcntLo | MbcntHi | DsPermute | DsSwizzle | MovDpp
            | UpdateDpp | MovDpp8 | Permlane16 | PermlaneX16 => PER_LANE,
            Permlane16Var | PermlaneX16Var | Permlane16Swap | Permlane32Swap => PER_LANE,
            _ if intrinsic.is_wmma() || intrinsic.is_mfma() || intrinsic.transposes() => PER_LANE,
            _ => Inherited,
        }
    }

    /// Waves take work-items in order, x fastest, so an id is uniform if it steps only between waves.
    fn of_workitem_id(&self, function: &Function, dimension: usize) -> Divergence {
        let is_uniform = function.required_workgroup_size().is_some_and(|size| {
            let step: u64 = size[..dimension].iter().map(|&extent| u64::from(extent)).product();
            size[dimension] == 1 || step.is_multiple_of(self.wave_size().into())
        });
        if is_uniform { Never } else { Source("a work-item id") }
    }

    /// Whether a shift or mask of the x id keeps only the bits that number the wave.
    fn drops_lane(&self, function: &Function, inst: Inst) -> bool {
        let is_x_id = |reg: Reg| {
            function.def_inst(reg).and_then(|def| function.intrinsic(def))
                == Some(Intrinsic::WorkitemIdX)
        };
        let lane_bits = self.wave_size().ilog2();
        let (a, b) = (function.source(inst, 0), function.source(inst, 1));
        let clears_lane =
            |mask| function.const_bits(mask).is_some_and(|bits| bits.trailing_zeros() >= lane_bits);
        let drops = match function.opcode(inst) {
            Opcode::And => (is_x_id(a) && clears_lane(b)) || (is_x_id(b) && clears_lane(a)),
            _ => is_x_id(a) && function.const_bits(b).is_some_and(|by| by >= lane_bits.into()),
        };
        // A wave that spans two rows starts the second in the middle.
        let rows_hold_whole_waves =
            |[x, y, z]: [u32; 3]| (y, z) == (1, 1) || x.is_multiple_of(self.wave_size());
        drops && function.required_workgroup_size().is_some_and(rows_hold_whole_waves)
    }
}

fn of_opaque(function: &Function, inst: Inst, index: usize) -> Divergence {
    let mut texts = function.sources(inst).iter().filter_map(|operand| match *operand {
        Operand::Text(text) => Some(function.name(text)),
        _ => None,
    });
    let (name, constraints) = (texts.next().unwrap_or_default(), texts.next());
    if let Some(constraints) = constraints {
        if Constraint::is_scalar_output(constraints, index) {
            Never
        } else {
            Source("inline assembly")
        }
    } else if let Some(name) = name.strip_prefix("llvm.amdgcn.") {
        of_uncompiled_intrinsic(name, index)
    } else if name.starts_with("llvm.read_") {
        Source("a register read by name")
    } else if name.starts_with("llvm.")
        || function[inst].flags.contains(Flags::NO_DIVERGENCE_SOURCE)
    {
        Inherited
    } else {
        Source("an operation that is not compiled")
    }
}

fn of_uncompiled_intrinsic(name: &str, index: usize) -> Divergence {
    let is_in = |family: &str| {
        name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    if is_in("if.break") {
        Never
    } else if is_in("if") || is_in("else") {
        // The second result is the saved exec mask.
        if index == 0 { PER_LANE } else { Never }
    } else if name.contains("atomic.") && !name.contains("load") {
        ATOMIC
    } else if PER_LANE_FAMILIES.iter().copied().any(is_in) {
        PER_LANE
    } else {
        Inherited
    }
}

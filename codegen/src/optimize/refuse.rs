//! The last check on what code generation accepts. It names all that the module cannot have.

use crate::Options;
use wavelift_amdgpu::Triple;
use wavelift_amdgpu::abi::messages::{FP16_OVERFLOW_FIELD, is_mode_register};
use wavelift_mir::{
    Convention, Error, Function, Inst, Intrinsic, Module, Opcode, Operand, SourceLoc,
};

/// Each construct, with the place where it first is.
#[derive(Default)]
struct Refusals(Vec<(SourceLoc, String)>);

impl Refusals {
    fn add(&mut self, loc: SourceLoc, feature: impl ToString) {
        self.0.push((loc, feature.to_string()));
    }
}

/// Refuses what only the analyses and the clean-up passes accept.
pub(crate) fn run(module: &mut Module, _: &Options) -> Result<(), Error> {
    let is_foreign = |triple: &&str| !triple.is_empty() && !Triple::parse(triple).is_for_amd();
    if let Some(triple) = module.attributes.get("triple").filter(is_foreign) {
        return Err(Error::unsupported(SourceLoc::UNKNOWN, format_args!("the target {triple}")));
    }
    let mut refusals = Refusals::default();
    for (key, feature) in module.attributes.iter() {
        if let Some(name) = key.strip_prefix("unsupported.") {
            let symbol = module.symbols.values().find(|symbol| symbol.name == name);
            refusals.add(symbol.map(|it| it.loc).unwrap_or_default(), feature);
        }
    }
    for function in module.functions.values().filter(|function| !function.is_declaration()) {
        check_header(function, &mut refusals);
        check_body(function, &mut refusals);
    }
    let Some((loc, first)) = refusals.0.first() else { return Ok(()) };
    let mut others: Vec<&str> =
        refusals.0.iter().map(|it| &*it.1).filter(|it| it != first).collect();
    others.sort_unstable();
    others.dedup();
    let mut error = Error::unsupported(*loc, first);
    if !others.is_empty() {
        error.message += &format!("; nor is {}", others.join("; nor "));
    }
    Err(error)
}

fn check_header(function: &Function, refusals: &mut Refusals) {
    if function.convention == Convention::Shader {
        let name = function.attributes.get("calling-convention").unwrap_or("of a shader");
        refusals.add(function.loc, format_args!("the calling convention {name}"));
    }
    // An attribute that cannot be read would count as absent.
    for (name, value) in function.attributes.iter() {
        let counts = match name {
            "amdgpu-num-vgpr" | "amdgpu-num-sgpr" | "amdgpu-implicitarg-num-bytes" => 1..=1,
            "amdgpu-waves-per-eu" | "amdgpu-lds-size" => 1..=2,
            "amdgpu-flat-work-group-size" => 2..=2,
            "amdgpu-max-num-workgroups" | "reqd_work_group_size" => 3..=3,
            _ => continue,
        };
        let mut parts = value.split(',');
        if !counts.contains(&parts.clone().count())
            || parts.any(|it| it.trim().parse::<u32>().is_err())
        {
            refusals.add(function.loc, format_args!("the value `{value}` of {name}"));
        }
    }
}

fn check_body(function: &Function, refusals: &mut Refusals) {
    let mut opening = None;
    for inst in function.all_insts() {
        let loc = function[inst].loc;
        match (function.opcode(inst), function.sources(inst)) {
            (Opcode::Unsupported, [Operand::Text(name), ..]) => {
                refusals.add(loc, function.name(*name))
            }
            (Opcode::Unsupported, _) => refusals.add(loc, "this operation"),
            (_, &[Operand::Intrinsic(Intrinsic::SetReg), Operand::Reg(field), _]) => {
                let field = function.const_bits(field).unwrap_or(0) as i64;
                if is_mode_register(field) && field != FP16_OVERFLOW_FIELD {
                    refusals.add(loc, "writing any field of MODE but FP16_OVFL");
                } else if is_mode_register(field)
                    && !opening.get_or_insert_with(|| opening_of(function)).contains(&inst)
                {
                    refusals.add(loc, "writing MODE after a kernel has begun to compute halves");
                }
            }
            _ => {}
        }
    }
}

/// A kernel's entry block, up to the first instruction that `FP16_OVFL` could change. No pass moves
/// one of those up past a write there.
fn opening_of(function: &Function) -> &[Inst] {
    let insts = if function.is_kernel() { function.insts(function.entry()) } else { &[] };
    let is_indifferent = |&&inst: &&Inst| match function.opcode(inst) {
        Opcode::Call | Opcode::InlineAsm => false,
        Opcode::Intrinsic => function.intrinsic(inst).is_some_and(|it| {
            it.is_input()
                || matches!(
                    it,
                    Intrinsic::SetReg | Intrinsic::PreloadedArgument | Intrinsic::ReadFirstLane
                )
        }),
        Opcode::Load | Opcode::Trunc | Opcode::Bitcast => true,
        opcode if opcode.is_atomic() || opcode.is_buffer_atomic() => false,
        _ => function.def_regs(inst).all(|reg| function.ty(reg).element().bits() != 16),
    };
    &insts[..insts.iter().take_while(is_indifferent).count()]
}

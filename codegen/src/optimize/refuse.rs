//! The last check on what code generation accepts. It names all that the module cannot have.

use wavelift_amdgpu::Triple;
use wavelift_mir::{Convention, Error, Function, Module, Opcode, Operand, SourceLoc};

/// Each construct, with the place where it first is.
#[derive(Default)]
struct Refusals(Vec<(SourceLoc, String)>);

impl Refusals {
    fn add(&mut self, loc: SourceLoc, feature: impl ToString) {
        self.0.push((loc, feature.to_string()));
    }
}

/// Refuses what only the analyses and the clean-up passes accept.
pub(crate) fn run(module: &Module) -> Result<(), Error> {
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
    // No runtime has this function: clang turns its calls into writes to a buffer.
    if module.attributes.has("opencl.ocl.version")
        && let Some(printf) = module.find_function("printf").map(|id| &module.functions[id])
        && printf.is_declaration()
    {
        for function in module.functions.values() {
            let calls =
                function.links().filter(|&it| function.named_symbol(it) == Some(printf.symbol));
            calls.for_each(|call| {
                refusals.add(function[call].loc, "OpenCL's printf before clang has lowered it")
            });
        }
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
    for inst in function.insts_with(Opcode::Unsupported) {
        match function.sources(inst) {
            [Operand::Text(name), ..] => refusals.add(function[inst].loc, function.name(*name)),
            _ => refusals.add(function[inst].loc, "this operation"),
        }
    }
}

//! A small kernel that calls one intrinsic.

use super::choices;
use super::signature::{Intrinsic, Slot, spelled, vector};

const DIMENSIONS: [&str; 8] =
    [".1d", ".2d", ".3d", ".cube", ".1darray", ".2darray", ".2dmsaa", ".2darraymsaa"];

/// What the operands in [`choices`] may name.
const DEFINITIONS: &str = r#"
@local = thread_local addrspace(1) global i32 0
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
"#;

pub(super) struct Probe {
    pub(super) name: String,
    /// The name with its types.
    pub(super) callee: String,
    pub(super) source: String,
}

impl Probe {
    /// One for each choice of the overloaded types.
    pub(super) fn all_of(intrinsic: &Intrinsic) -> Vec<Self> {
        choices::types(intrinsic).iter().map(|types| Self::new(intrinsic, types)).collect()
    }

    pub(super) fn is_of_images(&self) -> bool {
        self.name.starts_with("amdgcn.image.")
    }

    /// The name without the dimension of an image.
    pub(super) fn family(&self) -> &str {
        let general = DIMENSIONS.iter().find_map(|it| self.name.strip_suffix(it));
        general.filter(|_| self.is_of_images()).unwrap_or(&self.name)
    }

    fn new(intrinsic: &Intrinsic, types: &[&str]) -> Self {
        let name = intrinsic.name.clone();
        let callee = [&["llvm", &*name], types].concat().join(".");
        let mut overloaded = types.iter();
        let mut spell = |slot: &Slot| match *slot {
            Slot::Fixed(ref fixed) => fixed.clone(),
            Slot::Overloaded(_) => spelled(overloaded.next().expect("each has a choice")),
            Slot::Same(other) => spelled(types[other]),
            Slot::ElementOf(other) => spelled(vector(types[other]).map_or(types[other], |it| it.1)),
            Slot::MaskOf(other) => {
                vector(types[other]).map_or("i1".into(), |(count, _)| format!("<{count} x i1>"))
            }
            Slot::PartOf(other, parts) => {
                let (count, element) = vector(types[other]).expect("a vector is chosen");
                spelled(&format!("v{}{element}", count / parts))
            }
        };
        let result = match &intrinsic.results.iter().map(&mut spell).collect::<Vec<_>>()[..] {
            [] => "void".into(),
            [one] => one.clone(),
            several => format!("{{ {} }}", several.join(", ")),
        };
        let parameters: Vec<String> = intrinsic.parameters.iter().map(spell).collect();

        let (mut inputs, mut operands) = (vec!["ptr addrspace(1) %out".to_owned()], Vec::new());
        for (index, ty) in parameters.iter().enumerate().filter(|(_, ty)| *ty != "...") {
            let is_immediate = intrinsic.immediates.contains(&index);
            let value = match (choices::operand(&name, index, &parameters), &**ty) {
                (Some(chosen), _) => chosen.into(),
                (_, "token") => "none".into(),
                (_, "metadata") => "!0".into(),
                (_, "ptr addrspace(5)") => "%slot".into(),
                _ if is_immediate => "zeroinitializer".into(),
                _ => {
                    inputs.push(format!("{ty} %in{index}"));
                    format!("%in{index}")
                }
            };
            operands.push(format!("{ty} {value}"));
        }

        let strict = if name.contains(".constrained.") { "strictfp" } else { "" };
        let (inputs, parameters) = (inputs.join(", "), parameters.join(", "));
        let call =
            format!("call {result} ({parameters}) @{callee}({}) {strict}", operands.join(", "));
        let call = match &*result {
            "void" | "token" => call,
            _ => format!("%result = {call}\n  store {result} %result, ptr addrspace(1) %out"),
        };
        let body = format!("{{\n  %slot = alloca i64, addrspace(5)\n  {call}\n  ret void\n}}");
        let kernel = format!("define amdgpu_kernel void @probe({inputs}) convergent {strict}");
        let functions = match &*name {
            "va_start" => format!(
                "define void @variadic({inputs}, ...) {body}\n\
                 {kernel} {{\n  call void (ptr addrspace(1), ...) @variadic({inputs})\n  ret void\n}}"
            ),
            _ => format!("{kernel} {body}"),
        };
        let source = format!(
            "target triple = \"amdgcn-amd-amdhsa\"\n\
             declare {result} @{callee}({parameters})\n{functions}\n{}",
            DEFINITIONS
                .lines()
                .filter(|it| is_needed(it, &functions))
                .collect::<Vec<_>>()
                .join("\n")
        );
        Self { name, callee, source }
    }
}

/// Metadata always is. A global is only if the functions name it.
fn is_needed(definition: &str, functions: &str) -> bool {
    let global = definition.split([' ', '(']).find(|word| word.starts_with('@'));
    global.is_none_or(|name| functions.contains(name))
}

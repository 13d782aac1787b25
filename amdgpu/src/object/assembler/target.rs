//! Settles the GPU and the code object version, wherever in the file they are stated.

use super::text::{Statements, string};
use super::{Result, end_of_statement, fault};
use crate::abi::CodeObjectVersion;
use crate::isa::symbolic::Cursor;
use crate::{Target, Triple};

pub(super) const TARGET: &str = ".amdgcn_target";
pub(super) const VERSION: &str = ".amdhsa_code_object_version";

/// What the caller asks for. Code that is already chosen cannot follow it, so the text must agree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted<'a> {
    /// A target id, such as `gfx900:xnack-`.
    pub gpu: Option<&'a str>,
    /// LLVM's features, such as `+wavefrontsize64`.
    pub features: &'a str,
    pub version: Option<CodeObjectVersion>,
}

/// Also says whether anything named the GPU.
pub(super) fn settle(text: &str, wanted: &Wanted) -> Result<(Target, CodeObjectVersion, bool)> {
    let (mut stated, mut version) = (None::<Target>, wanted.version);
    for mut cursor in Statements::new(text) {
        let Ok(directive @ (TARGET | VERSION)) = cursor.name() else { continue };
        let at = cursor.at();
        if directive == TARGET {
            let target = stated_target(&mut cursor, wanted)?;
            if let Some(earlier) = stated.replace(target).filter(|&it| it != target) {
                return fault(at, format_args!("the text is for both {earlier} and {target}"));
            }
        } else {
            let number = cursor.expression()?;
            let Some(own) = u32::try_from(number).ok().and_then(CodeObjectVersion::from_number)
            else {
                return fault(
                    at,
                    format_args!("code object version {number} is not supported; 4, 5 and 6 are"),
                );
            };
            if let Some(other) = version.replace(own).filter(|&it| it != own) {
                return fault(
                    at,
                    format_args!(
                        "the text is for code object version {number}, not {}",
                        other.number()
                    ),
                );
            }
        }
        end_of_statement(&cursor)?;
    }
    let asked = || Target::parse(wanted.gpu.unwrap_or(Target::default().name()), wanted.features);
    let target = stated.map_or_else(asked, Ok).or_else(|why| fault(0, why))?;
    Ok((target, version.unwrap_or_default(), stated.is_some() || wanted.gpu.is_some()))
}

fn stated_target(cursor: &mut Cursor, wanted: &Wanted) -> Result<Target> {
    let (at, bytes) = (cursor.at(), string(cursor)?);
    let text = String::from_utf8_lossy(&bytes);
    let triple = Triple::parse(&text);
    let Some(id) = triple.gpu().filter(|_| triple.names_amdgcn_hsa()) else {
        return fault(
            at,
            format_args!("the target `{text}` is not supported; expected amdgcn-amd-amdhsa--GPU"),
        );
    };
    let parse = |id, features| Target::parse(id, features).or_else(|why| fault(at, why));
    let (own, asked) = (parse(&id, "")?, parse(wanted.gpu.unwrap_or(&id), wanted.features)?);
    // The text may settle what the caller leaves open.
    let joined = asked.with_settings_of(&own).filter(|it| it.elf_flags() == own.elf_flags());
    joined.map_or_else(|| fault(at, format_args!("the text is for {own}, not {asked}")), Ok)
}

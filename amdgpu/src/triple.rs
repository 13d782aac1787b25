//! Target triples: what they say about the architecture, the runtime and the GPU.

use target_lexicon::{Architecture, OperatingSystem};

/// A triple as LLVM reads it.
///
/// Its fields are parsed one by one, because `target_lexicon::Triple` refuses empty and unknown
/// fields, which LLVM allows. That crate also lacks the architecture `amdgpu`, the graphics
/// runtimes and target ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple<'a> {
    /// `None` for the empty triple.
    architecture: Option<Architecture>,
    /// What follows the architecture's name, as `9.42` does in `amdgpu9.42`.
    version: Option<&'a str>,
    operating_system: OperatingSystem,
    graphics_runtime: Option<&'a str>,
    target_id: Option<&'a str>,
}

impl<'a> Triple<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut fields = text.split('-');
        let first = fields.next().unwrap_or_default();
        let version = first.strip_prefix("amdgpu");
        let name = if version.is_some() || first.starts_with("amdgcn") { "amdgcn" } else { first };
        let operating_system = fields.clone().nth(1).and_then(|field| field.parse().ok());
        Self {
            architecture: (!text.is_empty()).then(|| name.parse().unwrap_or(Architecture::Unknown)),
            version,
            operating_system: operating_system.unwrap_or(OperatingSystem::Unknown),
            graphics_runtime: fields.find(|field| matches!(*field, "amdpal" | "mesa3d")),
            // The settings of a target id end in hyphens of their own.
            target_id: text.find("-gfx").map(|start| &text[start + 1..]),
        }
    }

    /// Whether code for it runs on an AMD GPU. A module without a triple is taken to.
    pub fn is_for_amd(&self) -> bool {
        matches!(self.architecture, None | Some(Architecture::AmdGcn))
    }

    /// Whether it spells out `amdgcn` and the HSA runtime, which are otherwise assumed.
    pub fn names_amdgcn_hsa(&self) -> bool {
        (self.architecture, self.version, self.operating_system)
            == (Some(Architecture::AmdGcn), None, OperatingSystem::AmdHsa)
    }

    /// `amdpal` or `mesa3d`, which pass a kernel its arguments in other ways than HSA does.
    pub fn graphics_runtime(&self) -> Option<&'a str> {
        self.graphics_runtime
    }

    /// The GPU of `amdgpu9.42-amd-amdhsa` or `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub fn gpu(&self) -> Option<String> {
        let versioned =
            || self.version?.split_once('.').map(|(major, minor)| format!("gfx{major}{minor}"));
        self.target_id.map(str::to_owned).or_else(versioned)
    }
}

#[cfg(test)]
mod tests {
    use super::Triple;

    #[test]
    fn triples_mean_what_they_do_to_llvm() {
        for (text, is_for_amd, names_hsa, runtime, gpu) in [
            ("", true, false, None, None),
            ("amdgcn", true, false, None, None),
            ("amdgcn--", true, false, None, None),
            ("amdgcn-amd-amdhsa", true, true, None, None),
            ("amdgcn--amdhsa", true, true, None, None),
            ("amdgcn-amd-amdhsa-", true, true, None, None),
            ("amdgcn-unknown-amdhsa-opencl", true, true, None, None),
            (
                "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-",
                true,
                true,
                None,
                Some("gfx942:sramecc+:xnack-"),
            ),
            ("amdgcn-amd-amdhsa-unknown-gfx11-generic", true, true, None, Some("gfx11-generic")),
            ("amdgpu-amd-amdhsa", true, false, None, None),
            ("amdgpu9.0a-amd-amdhsa", true, false, None, Some("gfx90a")),
            ("amdgcn--amdpal", true, false, Some("amdpal"), None),
            ("amdgcn-mesa3d", true, false, Some("mesa3d"), None),
            ("r600-amd-amdhsa", false, false, None, None),
            ("nvptx64-nvidia-cuda", false, false, None, None),
            ("-", false, false, None, None),
        ] {
            let triple = Triple::parse(text);
            let found = (triple.is_for_amd(), triple.names_amdgcn_hsa(), triple.graphics_runtime());
            assert_eq!(found, (is_for_amd, names_hsa, runtime), "{text}");
            assert_eq!(triple.gpu().as_deref(), gpu, "{text}");
        }
    }
}

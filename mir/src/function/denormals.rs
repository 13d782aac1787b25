//! What a function's attributes say about denormal floats.

use super::Function;

/// What arithmetic does with denormals, on one side of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormals {
    Kept,
    /// Taken as zeros of the same sign.
    Flushed,
    /// Either of those, as the caller has it.
    Dynamic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenormalMode {
    pub results: Denormals,
    pub sources: Denormals,
}

impl Function {
    /// The mode of floats of this width. No GPU flushes to positive zero, so as in llc
    /// `positive-zero` keeps denormals.
    pub fn denormal_mode(&self, bits: u32) -> DenormalMode {
        let specific = self.attributes.get("denormal-fp-math-f32").filter(|_| bits == 32);
        let text = specific.or_else(|| self.attributes.get("denormal-fp-math")).unwrap_or_default();
        let (results, sources) = text.split_once(',').unwrap_or((text, text));
        let [results, sources] = [results, sources].map(|name| match name {
            "preserve-sign" => Denormals::Flushed,
            "dynamic" => Denormals::Dynamic,
            _ => Denormals::Kept,
        });
        DenormalMode { results, sources }
    }

    /// Whether denormal sources and results of this width are both certain to be flushed.
    pub fn flushes_denormals(&self, bits: u32) -> bool {
        let mode = self.denormal_mode(bits);
        [mode.results, mode.sources] == [Denormals::Flushed; 2]
    }

    /// Whether both are certain to be kept. In a dynamic or a mixed mode they are neither.
    pub fn keeps_denormals(&self, bits: u32) -> bool {
        let mode = self.denormal_mode(bits);
        [mode.results, mode.sources] == [Denormals::Kept; 2]
    }
}

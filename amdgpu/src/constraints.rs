//! The constraints of inline assembly, as LLVM spells them for these GPUs.

use wavelift_mir::PhysReg;

use crate::isa::parse_register;

/// Where an operand is while the assembly runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Sgprs,
    Vgprs,
    Agprs,
    /// In the registers that start with these.
    Named(PhysReg),
    /// An input that is where this output will be.
    Tied(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub is_output: bool,
    /// `None` if it can only be a constant.
    pub place: Option<Place>,
    /// A constant stands in the text as a number.
    pub takes_constant: bool,
}

impl Constraint {
    /// Those of the outputs and the inputs, or the text of one that is not supported. Clobbers are
    /// left out, since the instructions themselves say what they write.
    pub fn list(text: &str) -> impl Iterator<Item = Result<Self, &str>> {
        let operands = text.split(',').filter(|it| !it.is_empty() && !it.starts_with('~'));
        operands.map(|text| Self::parse(text).ok_or(text))
    }

    fn parse(text: &str) -> Option<Self> {
        let is_output = text.starts_with('=');
        // Of several alternatives, the first is taken.
        let code = text.trim_start_matches(['=', '&', '%']).split('|').next()?;
        let (mut place, mut takes_constant) = (None, false);
        if let Some(name) = code.strip_prefix('{') {
            place = Some(Place::Named(parse_register(name.strip_suffix('}')?)?));
        } else if let Ok(output) = code.parse() {
            place = Some(Place::Tied(output));
        } else if !code.contains(['*', '!']) {
            let letters = code.replace("^VA", "v").replace("VA", "v");
            takes_constant = !is_output && letters.contains(|c| "inIJABCX".contains(c));
            place = letters.chars().find_map(|letter| match letter {
                's' | 'r' => Some(Place::Sgprs),
                'v' | 'X' => Some(Place::Vgprs),
                'a' => Some(Place::Agprs),
                _ => None,
            });
        }
        let is_possible = takes_constant || place.is_some();
        let is_sensible = !(is_output && matches!(place, Some(Place::Tied(_))));
        (is_possible && is_sensible).then_some(Self { is_output, place, takes_constant })
    }

    /// Whether an output is one value for the wave.
    pub fn is_scalar_output(text: &str, index: usize) -> bool {
        let outputs = text.split(',').filter(|it| it.starts_with('=') && !it.contains('*'));
        match { outputs }.nth(index).and_then(Self::parse).and_then(|it| it.place) {
            Some(Place::Named(reg)) => reg.is_scalar(),
            place => place == Some(Place::Sgprs),
        }
    }
}

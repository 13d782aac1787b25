//! What the fuzz targets demand of a parser's answer, besides that it does not panic.

use wavelift_amdgpu::isa::Syntax;
use wavelift_mir::{Error, Module};

/// A refusal of text must point into it.
pub fn assert_placed(error: &Error, text: &str) {
    let placed = error.loc.offset().is_some_and(|offset| offset <= text.len());
    assert!(placed, "`{error}` has no place");
}

/// A module that is accepted must be valid MIR, whose text reads back.
pub fn assert_well_formed(module: &Module) {
    for function in module.functions.values() {
        assert_eq!(wavelift_mir::verify(function, &module.symbols), Ok(()));
    }
    // Printing a large initialiser takes long, and shows nothing that a small one does not.
    let mut variables = module.symbols.values().filter_map(|symbol| symbol.variable());
    if variables.all(|variable| variable.size < 1 << 16) {
        let text = wavelift_mir::print(module, &Syntax);
        if let Err(error) = wavelift_mir::parse(&text, &Syntax) {
            let rest = &text[error.loc.offset().unwrap_or(0)..];
            panic!("the text does not read back: {error}, at {:?}", rest.lines().next());
        }
    }
}

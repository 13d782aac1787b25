//! Bitcode says what its text says.

use super::*;
use std::collections::BTreeMap;
use wavelift_frontend::{File, texts_of};

/// Those of the first function, and then those of each of its parameters.
fn attributes(text: &str) -> Vec<BTreeMap<String, String>> {
    let function = first(text);
    let params = function.params.iter().map(|param| &param.attributes);
    let all = std::iter::once(&function.attributes).chain(params);
    all.map(|set| set.iter().map(|(name, value)| (name.into(), value.into())).collect()).collect()
}

#[test]
fn attributes_that_the_compiler_reads_are_kept() {
    let texts = texts_of(&[File::Bitcode(include_bytes!("attributes.bc"))]).unwrap();
    assert_eq!(attributes(&texts[0]), attributes(include_str!("attributes.ll")));
}

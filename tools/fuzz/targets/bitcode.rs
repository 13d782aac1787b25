//! Bitcode is refused, or gives text that is refused with a place or gives well-formed MIR.

#![no_main]

use wavelift_frontend::{File, parse, texts_of};
use wavelift_fuzz::{assert_placed, assert_well_formed};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for text in texts_of(&[File::Bitcode(bytes)]).into_iter().flatten() {
        match parse(&text) {
            Ok(module) => assert_well_formed(&module),
            Err(error) => assert_placed(&error, &text),
        }
    }
});

//! LLVM IR text is refused with a place, or gives well-formed MIR.

#![no_main]

use wavelift_fuzz::{assert_placed, assert_well_formed};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match wavelift_frontend::parse(&text) {
        Ok(module) => assert_well_formed(&module),
        Err(error) => assert_placed(&error, &text),
    }
});

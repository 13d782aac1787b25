//! Bitcode is refused, or gives well-formed MIR whose places are in its disassembly.

#![no_main]

use wavelift_frontend::Bitcode;
use wavelift_fuzz::assert_well_formed;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = Bitcode::open(bytes) else { return };
    let disassembly = file.disassemble();
    let Ok(module) = file.translate(&Default::default()) else { return };
    assert_well_formed(&module);
    for (function, text) in module.functions.values().zip(disassembly.iter().cycle()) {
        assert!(function.all_insts().all(|inst| text.offset(function[inst].loc).is_some()));
    }
});

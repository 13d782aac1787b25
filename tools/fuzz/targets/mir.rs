//! MIR text is refused with a place, or is well formed and can be checked against any GPU.

#![no_main]

use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{self, Syntax};
use wavelift_fuzz::{assert_placed, assert_well_formed};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let module = match wavelift_mir::parse(&text, &Syntax) {
        Ok(module) => module,
        Err(error) => return assert_placed(&error, &text),
    };
    let is_legal_on = |gpu| {
        let target = Target::parse(gpu, "").unwrap();
        let checked = module.functions.values().try_for_each(|it| isa::verify(it, &target));
        checked.inspect_err(|error| assert_placed(error, &text)).is_ok()
    };
    if ["gfx900", "gfx942", "gfx1100"].map(is_legal_on).contains(&true) {
        assert_well_formed(&module);
    }
});

//! Assembly is refused with a place, or becomes an object that the linker and the loader can judge.

#![no_main]

use wavelift_amdgpu::object::{CodeObject, Wanted, assemble};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let assembled = || assemble(&text, &Wanted::default());
    match assembled() {
        Ok(object) => _ = CodeObject::load(&object.into_object().unwrap(), 0),
        Err(error) => return assert!(error.at <= text.len(), "`{error}` has no place"),
    }
    if let Ok(linked) = assembled().unwrap().into_linked_object() {
        _ = CodeObject::load(&linked, 0);
    }
});

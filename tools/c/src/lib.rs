//! Wavelift for C. `wavelift.h` is generated from this file.

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use wavelift::{Compiler, Emit, ErrorKind};

/// Assembly text.
pub const WAVELIFT_EMIT_ASM: u32 = 0;
/// An object that is not linked.
pub const WAVELIFT_EMIT_OBJ: u32 = 1;
/// A linked code object, ready to load.
pub const WAVELIFT_EMIT_HSACO: u32 = 2;

/// It worked.
pub const WAVELIFT_OK: u32 = 0;
/// The input is wrong, or asks for something that is not supported.
pub const WAVELIFT_BAD_INPUT: u32 = 1;
/// An option or an argument has a value that it cannot have.
pub const WAVELIFT_BAD_OPTION: u32 = 2;
/// A fault in Wavelift itself. The compiler can still be used.
pub const WAVELIFT_INTERNAL_ERROR: u32 = 3;

/// The options to compile with. Any number of threads may compile with one at a time.
pub struct WaveliftCompiler(Compiler);

/// The output of a call, or its error message.
pub struct WaveliftResult {
    status: u32,
    /// With a zero byte after them.
    bytes: Vec<u8>,
}

type Outcome = Result<Vec<u8>, (u32, String)>;

fn failure(error: wavelift::Error) -> (u32, String) {
    let status =
        if error.kind() == ErrorKind::Options { WAVELIFT_BAD_OPTION } else { WAVELIFT_BAD_INPUT };
    (status, error.to_string())
}

/// Runs `work` so that no panic leaves it.
fn guarded(work: impl FnOnce() -> Outcome) -> Box<WaveliftResult> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err((WAVELIFT_INTERNAL_ERROR, format!("internal error: {}", message.unwrap_or("a panic"))))
    });
    let (status, mut bytes) =
        outcome.map_or_else(|(status, text)| (status, text.into()), |bytes| (WAVELIFT_OK, bytes));
    bytes.push(0);
    Box::new(WaveliftResult { status, bytes })
}

/// Null is the empty string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller passes null or a C string.
    if pointer.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into()
    }
}

unsafe fn bytes<'a>(pointer: *const u8, size: usize) -> Result<&'a [u8], (u32, String)> {
    match (pointer.is_null(), size) {
        (_, 0) => Ok(&[]),
        (true, _) => Err((WAVELIFT_BAD_OPTION, "the input is a null pointer".into())),
        // SAFETY: the caller passes so many readable bytes.
        (false, _) => Ok(unsafe { std::slice::from_raw_parts(pointer, size) }),
    }
}

fn options(compiler: Option<&WaveliftCompiler>) -> Compiler {
    compiler.map(|compiler| compiler.0.clone()).unwrap_or_default()
}

/// Makes a compiler. `gpu` is such as "gfx90a:xnack-", and `features` such as "+cumode". If either
/// is null or empty, the input decides. A wrong one is reported when the compiler is used.
///
/// # Safety
///
/// Each argument is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_compiler_new(
    gpu: *const c_char,
    features: *const c_char,
) -> Box<WaveliftCompiler> {
    // SAFETY: as the caller promises.
    let (gpu, compiler) = unsafe { (text(gpu), Compiler::new().features(&text(features))) };
    Box::new(WaveliftCompiler(if gpu.is_empty() { compiler } else { compiler.gpu(&gpu) }))
}

/// Turns optimisation on, which is the default, or off.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_compiler_optimize(
    compiler: Option<&mut WaveliftCompiler>,
    optimize: bool,
) {
    compiler.into_iter().for_each(|it| it.0 = it.0.clone().optimize(optimize));
}

/// Sets the code object version: 4, 5 or 6. The default is the input's, and else 6.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_compiler_code_object_version(
    compiler: Option<&mut WaveliftCompiler>,
    version: u8,
) {
    compiler.into_iter().for_each(|it| it.0 = it.0.clone().code_object_version(version));
}

/// Has undefined functions taken from ROCm's device libraries, in the folder that holds ocml.bc.
///
/// # Safety
///
/// `folder` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_compiler_device_libs(
    compiler: Option<&mut WaveliftCompiler>,
    folder: *const c_char,
) {
    // SAFETY: as the caller promises.
    compiler.into_iter().for_each(|it| it.0 = it.0.clone().device_libs(unsafe { text(folder) }));
}

/// Frees a compiler. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_compiler_free(compiler: Option<Box<WaveliftCompiler>>) {
    drop(compiler);
}

/// Compiles LLVM IR, as text or bitcode, to the `WAVELIFT_EMIT_*` form. `name` is the file name that
/// messages show. A source that is named `.s` or starts with a directive is assembly, and becomes an
/// object. A null compiler has the default options. The result is never null.
///
/// # Safety
///
/// `name` is null or a C string, and `source` points at `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_compile(
    compiler: Option<&WaveliftCompiler>,
    name: *const c_char,
    source: *const u8,
    size: usize,
    emit: u32,
) -> Box<WaveliftResult> {
    guarded(|| {
        let unknown = || (WAVELIFT_BAD_OPTION, format!("there is no form of output {emit}"));
        let emit = *[Emit::Asm, Emit::Obj, Emit::Hsaco].get(emit as usize).ok_or_else(unknown)?;
        // SAFETY: as the caller promises.
        let (name, source) = unsafe { (text(name), bytes(source, size)?) };
        options(compiler).compile(&name, source, emit).map_err(failure)
    })
}

/// Describes the kernels of a code object, assembly or LLVM IR, as the JSON of `wavelift inspect`.
///
/// # Safety
///
/// As for `wavelift_compile`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_inspect(
    compiler: Option<&WaveliftCompiler>,
    name: *const c_char,
    input: *const u8,
    size: usize,
) -> Box<WaveliftResult> {
    guarded(|| {
        // SAFETY: as the caller promises.
        let (name, input) = unsafe { (text(name), bytes(input, size)?) };
        let inspection = options(compiler).inspect(&name, input).map_err(failure)?;
        serde_json::to_vec(&inspection)
            .map_err(|error| (WAVELIFT_INTERNAL_ERROR, error.to_string()))
    })
}

/// `WAVELIFT_OK`, or the kind of error.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_result_status(result: &WaveliftResult) -> u32 {
    result.status
}

/// The output, or the error message. A zero byte follows it, and it lives as long as the result.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_result_data(result: &WaveliftResult) -> *const u8 {
    result.bytes.as_ptr()
}

/// The number of bytes of data, without the zero.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_result_size(result: &WaveliftResult) -> usize {
    result.bytes.len() - 1
}

/// Frees a result. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_result_free(result: Option<Box<WaveliftResult>>) {
    drop(result);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        let result = guarded(|| panic!("broken {}", 7));
        assert_eq!(
            (result.status, &result.bytes[..]),
            (WAVELIFT_INTERNAL_ERROR, &b"internal error: broken 7\0"[..])
        );
    }
}

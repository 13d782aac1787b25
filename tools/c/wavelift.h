/* Generated from src/lib.rs by `cargo xtask conformance c-library`. */

#ifndef WAVELIFT_H
#define WAVELIFT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/**
 * Assembly text.
 */
#define WAVELIFT_EMIT_ASM 0

/**
 * An object that is not linked.
 */
#define WAVELIFT_EMIT_OBJ 1

/**
 * A linked code object, ready to load.
 */
#define WAVELIFT_EMIT_HSACO 2

/**
 * It worked.
 */
#define WAVELIFT_OK 0

/**
 * The input is wrong, or asks for something that is not supported.
 */
#define WAVELIFT_BAD_INPUT 1

/**
 * An option or an argument has a value that it cannot have.
 */
#define WAVELIFT_BAD_OPTION 2

/**
 * A fault in Wavelift itself. The compiler can still be used.
 */
#define WAVELIFT_INTERNAL_ERROR 3

/**
 * The options to compile with. Any number of threads may compile with one at a time.
 */
typedef struct WaveliftCompiler WaveliftCompiler;

/**
 * The output of a call, or its error message.
 */
typedef struct WaveliftResult WaveliftResult;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Makes a compiler. `gpu` is such as "gfx90a:xnack-", and `features` such as "+cumode". If either
 * is null or empty, the input decides. A wrong one is reported when the compiler is used.
 *
 * # Safety
 *
 * Each argument is null or a C string.
 */
struct WaveliftCompiler *wavelift_compiler_new(const char *gpu, const char *features);

/**
 * Turns optimisation on, which is the default, or off.
 */
void wavelift_compiler_optimize(struct WaveliftCompiler *compiler, bool optimize);

/**
 * Sets the code object version: 4, 5 or 6. The default is the input's, and else 6.
 */
void wavelift_compiler_code_object_version(struct WaveliftCompiler *compiler, uint8_t version);

/**
 * Has undefined functions taken from ROCm's device libraries, in the folder that holds ocml.bc.
 *
 * # Safety
 *
 * `folder` is a C string.
 */
void wavelift_compiler_device_libs(struct WaveliftCompiler *compiler, const char *folder);

/**
 * Frees a compiler. Null is ignored.
 */
void wavelift_compiler_free(struct WaveliftCompiler *compiler);

/**
 * Compiles LLVM IR, as text or bitcode, to the `WAVELIFT_EMIT_*` form. `name` is the file name that
 * messages show. A source that is named `.s` or starts with a directive is assembly, and becomes an
 * object. A null compiler has the default options. The result is never null.
 *
 * # Safety
 *
 * `name` is null or a C string, and `source` points at `size` bytes.
 */
struct WaveliftResult *wavelift_compile(const struct WaveliftCompiler *compiler,
                                        const char *name,
                                        const uint8_t *source,
                                        size_t size,
                                        uint32_t emit);

/**
 * Describes the kernels of a code object, assembly or LLVM IR, as the JSON of `wavelift inspect`.
 *
 * # Safety
 *
 * As for `wavelift_compile`.
 */
struct WaveliftResult *wavelift_inspect(const struct WaveliftCompiler *compiler,
                                        const char *name,
                                        const uint8_t *input,
                                        size_t size);

/**
 * `WAVELIFT_OK`, or the kind of error.
 */
uint32_t wavelift_result_status(const struct WaveliftResult *result);

/**
 * The output, or the error message. A zero byte follows it, and it lives as long as the result.
 */
const uint8_t *wavelift_result_data(const struct WaveliftResult *result);

/**
 * The number of bytes of data, without the zero.
 */
size_t wavelift_result_size(const struct WaveliftResult *result);

/**
 * Frees a result. Null is ignored.
 */
void wavelift_result_free(struct WaveliftResult *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WAVELIFT_H */

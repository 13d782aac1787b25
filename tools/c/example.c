/* Compiles a kernel for gfx942, writes the code object to the file named, and prints its description. */

#include <stdio.h>
#include <string.h>

#include "wavelift.h"

static const char KERNEL[] =
    "define amdgpu_kernel void @answer(ptr addrspace(1) %out) {\n"
    "  store i32 42, ptr addrspace(1) %out\n"
    "  ret void\n"
    "}\n";

static bool save(const char *path, const WaveliftResult *object) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    bool written = fwrite(wavelift_result_data(object), wavelift_result_size(object), 1, file) == 1;
    return fclose(file) == 0 && written;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s OUT.hsaco [GPU]\n", argv[0]);
        return 2;
    }
    WaveliftCompiler *compiler = wavelift_compiler_new(argc > 2 ? argv[2] : "gfx942", NULL);
    WaveliftResult *object =
        wavelift_compile(compiler, "answer.ll", (const uint8_t *)KERNEL, strlen(KERNEL), WAVELIFT_EMIT_HSACO);
    int status = (int)wavelift_result_status(object);
    if (status != WAVELIFT_OK) {
        fprintf(stderr, "%s\n", (const char *)wavelift_result_data(object));
    } else if (!save(argv[1], object)) {
        perror(argv[1]);
        status = 1;
    } else {
        WaveliftResult *json =
            wavelift_inspect(compiler, argv[1], wavelift_result_data(object), wavelift_result_size(object));
        puts((const char *)wavelift_result_data(json));
        wavelift_result_free(json);
    }
    wavelift_result_free(object);
    wavelift_compiler_free(compiler);
    return status;
}

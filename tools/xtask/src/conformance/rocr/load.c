/* load EMPTY_FOLDER GPU FILE: loads a code object with ROCm's runtime. It prints where the image is and what
   the runtime reads of each symbol, and writes the relocated image to FILE.image. Nothing runs, and the
   executable is not frozen, because that needs a queue. */

#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>
#include <stdio.h>
#include <unistd.h>

void describe_machine(const char *folder, const char *gpu);

/* The runtime's threads wait for a GPU, so the program always ends without running its destructors. */
#define CHECK(call)                                           \
    do {                                                      \
        hsa_status_t status = (call);                         \
        if (status != HSA_STATUS_SUCCESS) {                   \
            const char *text = "";                            \
            hsa_status_string(status, &text);                 \
            fprintf(stderr, "failed: %s: %s\n", #call, text); \
            _exit(1);                                         \
        }                                                     \
    } while (0)

#define SYMBOL(field, place) CHECK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_##field, place))
#define LOADED(field, place)                                     \
    CHECK(loader.hsa_ven_amd_loader_loaded_code_object_get_info( \
        object, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_##field, place))

static hsa_ven_amd_loader_1_01_pfn_t loader;

static hsa_status_t find_gpu(hsa_agent_t agent, void *found) {
    hsa_device_type_t type;
    CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU) *(hsa_agent_t *)found = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t print_symbol(hsa_executable_t executable, hsa_executable_symbol_t symbol, void *unused) {
    hsa_symbol_kind_t kind;
    uint32_t length, size, lds, scratch, dynamic_stack = 0;
    SYMBOL(TYPE, &kind);
    SYMBOL(NAME_LENGTH, &length);
    char name[length + 1];
    SYMBOL(NAME, name);
    name[length] = 0;
    if (kind == HSA_SYMBOL_KIND_KERNEL) {
        SYMBOL(KERNEL_KERNARG_SEGMENT_SIZE, &size);
        SYMBOL(KERNEL_GROUP_SEGMENT_SIZE, &lds);
        SYMBOL(KERNEL_PRIVATE_SEGMENT_SIZE, &scratch);
        SYMBOL(KERNEL_DYNAMIC_CALLSTACK, &dynamic_stack);
        printf("kernel %s %u %u %u %u\n", name, size, lds, scratch, dynamic_stack);
    } else if (kind == HSA_SYMBOL_KIND_VARIABLE) {
        SYMBOL(VARIABLE_SIZE, &size);
        printf("variable %s %u\n", name, size);
    }
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t write_image(hsa_executable_t executable, hsa_loaded_code_object_t object, void *path) {
    uint64_t base, size;
    const void *image;
    LOADED(LOAD_BASE, &base);
    LOADED(LOAD_SIZE, &size);
    CHECK(loader.hsa_ven_amd_loader_query_host_address((void *)base, &image));
    printf("%lu\n", base);
    FILE *file = fopen(path, "w");
    return file && fwrite(image, 1, size, file) == size && !fclose(file) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

int main(int argc, char **argv) {
    hsa_agent_t gpu;
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    char image[4096];
    if (argc != 4) return 2;
    snprintf(image, sizeof image, "%s.image", argv[3]);
    describe_machine(argv[1], argv[2]);
    CHECK(hsa_init());
    CHECK(hsa_iterate_agents(find_gpu, &gpu));
    CHECK(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
    CHECK(hsa_code_object_reader_create_from_file(open(argv[3], O_RDONLY), &reader));
    CHECK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
    CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    CHECK(loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, write_image, image));
    CHECK(hsa_executable_iterate_symbols(executable, print_symbol, NULL));
    fflush(stdout);
    _exit(0);
}

/* Prints what AMD's comgr reads from a code object: its target, each kernel's metadata, and its symbols. */

#include <amd_comgr/amd_comgr.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                    \
    do {                                               \
        if ((call) != AMD_COMGR_STATUS_SUCCESS) {      \
            fprintf(stderr, "failed: %s\n", #call);    \
            exit(1);                                   \
        }                                              \
    } while (0)

static char bytes[1 << 24], text[1 << 16];

static const char *field(amd_comgr_metadata_node_t map, const char *key) {
    amd_comgr_metadata_node_t node;
    size_t size;
    CHECK(amd_comgr_metadata_lookup(map, key, &node));
    CHECK(amd_comgr_get_metadata_string(node, &size, NULL));
    CHECK(amd_comgr_get_metadata_string(node, &size, text));
    return text;
}

int main(void) {
    amd_comgr_data_t object;
    amd_comgr_metadata_node_t root, kernels, kernel;
    amd_comgr_symbol_t symbol;
    size_t count, size = fread(bytes, 1, sizeof bytes, stdin);
    uint64_t symbol_size;
    CHECK(amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &object));
    CHECK(amd_comgr_set_data(object, size, bytes));
    CHECK(amd_comgr_get_data_isa_name(object, &size, NULL));
    CHECK(amd_comgr_get_data_isa_name(object, &size, text));
    printf("%s\n", text);
    CHECK(amd_comgr_get_data_metadata(object, &root));
    CHECK(amd_comgr_metadata_lookup(root, "amdhsa.kernels", &kernels));
    CHECK(amd_comgr_get_metadata_list_size(kernels, &count));
    for (size_t index = 0; index < count; index++) {
        CHECK(amd_comgr_index_list_metadata(kernels, index, &kernel));
        printf("%s", field(kernel, ".name"));
        printf(" %s", field(kernel, ".vgpr_count"));
        printf(" %s", field(kernel, ".kernarg_segment_size"));
        const char *symbols[] = {".name", ".symbol"};
        for (int which = 0; which < 2; which++) {
            CHECK(amd_comgr_symbol_lookup(object, field(kernel, symbols[which]), &symbol));
            CHECK(amd_comgr_symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_SIZE, &symbol_size));
            printf(" %llu", (unsigned long long)symbol_size);
        }
        printf("\n");
    }
    return 0;
}

/* Runs `program` once for each of LANES lanes. On the GPU, one IN_ macro says where the globals are. */

#ifdef __AMDGCN__

#define GLOBAL __attribute__((address_space(1)))

#ifdef IN_LDS
static __attribute__((address_space(3), loader_uninitialized)) struct Globals shared[LANES];
#endif

__attribute__((amdgpu_kernel)) void k(GLOBAL uint64_t *sums, GLOBAL struct Globals *memory) {
    uint32_t lane = __builtin_amdgcn_workitem_id_x();
#if defined IN_SCRATCH
    struct Globals own;
    sums[lane] = program(&own, lane);
#elif defined IN_MEMORY
    sums[lane] = program((struct Globals *)&memory[lane], lane);
#else
    sums[lane] = program((struct Globals *)&shared[lane], lane);
#endif
}

#else

#include <stdio.h>

/* Prints the size of all lanes' globals, and then each lane's checksum. */
int main(void) {
    static struct Globals own[LANES];
    printf("%zu\n", sizeof own);
    for (uint32_t lane = 0; lane < LANES; lane++)
        printf("%llu\n", (unsigned long long)program(&own[lane], lane));
}

#endif

// What the OpenMP programs need of a device runtime, for one team in which every thread runs the region.
#include <stdint.h>

enum { THREADS = 64, SHARED_BYTES = 512 };

static int thread(void) { return __builtin_amdgcn_workitem_id_x(); }

int __kmpc_target_init(void *kernel, void *launch) { return -1; }
void __kmpc_target_deinit(void) {}
int __kmpc_global_thread_num(void *place) { return thread(); }
int __kmpc_get_hardware_num_threads_in_block(void) { return THREADS; }
int omp_get_num_threads(void) { return THREADS; }

void __kmpc_parallel_60(void *place, int id, int condition, int threads, int binding, void *region,
                        void *wrapper, void **captured, int64_t count, int is_strict) {
  int bound = 0;
  if (count == 1) ((void (*)(int *, int *, void *))region)(&id, &bound, captured[0]);
  else if (count == 4)
    ((void (*)(int *, int *, void *, void *, void *, void *))region)(&id, &bound, captured[0], captured[1],
                                                                     captured[2], captured[3]);
  else __builtin_trap();
}

void __kmpc_distribute_static_init_4(void *place, int id, int schedule, int *is_last, int *lower, int *upper,
                                     int *stride, int step, int chunk) {
  *is_last = 1;
  *upper = *lower + chunk - 1;
  *stride = chunk;
}

void __kmpc_for_static_init_4(void *place, int id, int schedule, int *is_last, int *lower, int *upper,
                              int *stride, int step, int chunk) {
  *is_last = (*upper - *lower) % THREADS == thread();
  *upper = *lower += thread();
  *stride = THREADS;
}

void __kmpc_distribute_static_fini(void *place, int id) {}
void __kmpc_for_static_fini(void *place, int id) {}

void __kmpc_distribute_for_static_loop_4u(void *place, void (*body)(uint32_t, void *), void *captured,
                                          uint32_t count, uint32_t threads, uint32_t team_chunk,
                                          uint32_t thread_chunk, uint8_t once) {
  for (uint32_t index = thread(); index < count; index += THREADS) body(index, captured);
}

// A stack for each thread, for the variables whose addresses escape.
static _Alignas(16) char shared[THREADS][SHARED_BYTES];
static uint64_t used[THREADS];

void *__kmpc_alloc_shared(uint64_t bytes) {
  void *start = shared[thread()] + used[thread()];
  if ((used[thread()] += (bytes + 15) & -16) > SHARED_BYTES) __builtin_trap();
  return start;
}

void __kmpc_free_shared(void *start, uint64_t bytes) { used[thread()] -= (bytes + 15) & -16; }

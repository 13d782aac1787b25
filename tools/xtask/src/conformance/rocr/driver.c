/* Stands in for the kernel driver, so that ROCm's runtime finds one GPU whose memory is ordinary memory.
   Defining open, ioctl and the like in the program makes the runtime call these and not the C library's. */

#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TOPOLOGY "/sys/devices/virtual/kfd/kfd/topology"
#define GPU_ID 1000
#define PATH_BYTES 4096

/* The folder that is read in the place of TOPOLOGY. */
static const char *topology;
static int kfd = -1, render = -1;

static const char *redirect(const char *path, char *buffer) {
    if (strncmp(path, TOPOLOGY, strlen(TOPOLOGY))) return path;
    snprintf(buffer, PATH_BYTES, "%s%s", topology, path + strlen(TOPOLOGY));
    return buffer;
}

FILE *fopen(const char *path, const char *mode) {
    FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return real(redirect(path, (char[PATH_BYTES]){0}), mode);
}

DIR *opendir(const char *path) {
    DIR *(*real)(const char *) = dlsym(RTLD_NEXT, "opendir");
    return real(redirect(path, (char[PATH_BYTES]){0}));
}

int open(const char *path, int flags, ...) {
    if (!strcmp(path, "/dev/kfd")) return kfd = memfd_create("kfd", 0);
    if (!strncmp(path, "/dev/dri/", 9)) return render = memfd_create("render", 0);
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

void *mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset) {
    if (fd >= 0 && (fd == kfd || fd == render)) {
        flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        fd = -1;
        offset = 0;
    }
    return (void *)syscall(SYS_mmap, at, size, protection, flags, fd, offset);
}

int ioctl(int fd, unsigned long request, ...) {
    static unsigned handles, events;
    va_list rest;
    va_start(rest, request);
    void *arg = va_arg(rest, void *);
    va_end(rest);
    if (fd != kfd) return syscall(SYS_ioctl, fd, request, arg);
    switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)arg = (struct kfd_ioctl_get_version_args){1, 11};
        break;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): {
        struct kfd_ioctl_get_process_apertures_new_args *args = arg;
        args->num_of_nodes = 1;
        *(struct kfd_process_device_apertures *)args->kfd_process_device_apertures_ptr =
                (struct kfd_process_device_apertures){
                        .lds_base = 1ull << 48, .lds_limit = (1ull << 48) | 0xffffffff,
                        .scratch_base = 2ull << 48, .scratch_limit = (2ull << 48) | 0xffffffff,
                        .gpuvm_base = 0x10000, .gpuvm_limit = (1ull << 47) - 1, .gpu_id = GPU_ID};
        break;
    }
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        ((struct kfd_ioctl_alloc_memory_of_gpu_args *)arg)->handle = ++handles;
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): {
        struct kfd_ioctl_create_event_args *args = arg;
        args->event_id = args->event_slot_index = ++events;
        break;
    }
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
        usleep(100000);
        ((struct kfd_ioctl_wait_events_args *)arg)->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
        break;
    }
    return 0;
}

/* What the runtime asks of libdrm. */
int drmOpenRender(int minor) { return memfd_create("render", 0); }
int amdgpu_device_initialize(int fd, unsigned *major, unsigned *minor, void **device) {
    *device = &render;
    return 0;
}
int amdgpu_device_deinitialize(void *device) { return 0; }
int amdgpu_device_get_fd(void *device) { return render; }
int amdgpu_query_gpu_info(void *device, void *info) { return 0; }
const char *amdgpu_get_marketing_name(void *device) { return "no GPU"; }

static void put(const char *name, const char *format, ...) {
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", topology, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    if (!file) {
        perror(path);
        exit(1);
    }
    va_list rest;
    va_start(rest, format);
    vfprintf(file, format, rest);
    va_end(rest);
    fclose(file);
}

/* Fills an empty folder with the description of a machine that has this GPU. */
void describe_machine(const char *folder, const char *gpu) {
    topology = folder;
    unsigned long digits = strtoul(gpu + 3, NULL, 16);
    int major = (digits >> 12) * 10 + (digits >> 8 & 15);
    int version = major * 10000 + (digits >> 4 & 15) * 100 + (digits & 15);
    const char *bank = "heap_type %d\nsize_in_bytes 8589934592\nflags 0\nwidth 64\nmem_clk_max 1000\n";
    put("generation_id", "1\n");
    put("system_properties", "platform_oem 0\nplatform_id 0\nplatform_rev 0\n");
    put("nodes/0/gpu_id", "0\n");
    put("nodes/0/properties", "cpu_cores_count 1\nsimd_count 0\nmem_banks_count 1\ncpu_core_id_base 0\n");
    put("nodes/0/mem_banks/0/properties", bank, 0);
    put("nodes/1/gpu_id", "%d\n", GPU_ID);
    put("nodes/1/properties",
            "cpu_cores_count 0\nsimd_count 16\nmem_banks_count 1\nmax_waves_per_simd 8\nlds_size_in_kb 64\n"
            "wave_front_size %d\narray_count 1\nsimd_arrays_per_engine 1\ncu_per_simd_array 4\nsimd_per_cu 4\n"
            "max_slots_scratch_cu 32\ngfx_target_version %d\nvendor_id 4098\ndevice_id 1\ndrm_render_minor 128\n"
            "num_cp_queues 8\nmax_engine_clk_fcompute 1000\nfw_version 2140\ncapability 8192\nnum_xcc 1\n",
            major >= 10 ? 32 : 64, version);
    put("nodes/1/mem_banks/0/properties", bank, 1);
}

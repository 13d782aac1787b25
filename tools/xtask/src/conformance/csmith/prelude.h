/* Stands in for csmith.h, on the host and on the GPU. */

#include <float.h>
#include <limits.h>
#include <stdint.h>

/* What safe_math.h needs. */
#define STATIC static
#define FUNC_NAME(x) (safe_##x)
#define UNDEFINED(x) (x)
#define LOG_INDEX
#define LOG_EXEC
#define fabsf __builtin_fabsf
#define fabs __builtin_fabs
#define ldexpf __builtin_ldexpf
#define ldexp __builtin_ldexp
#include <csmith/safe_math.h>

#define transparent_crc(value, name, print) \
    (sum = ((sum << 7 | sum >> 57) ^ (uint64_t)(value)) * 0x9E3779B97F4A7C15u)

/* The bits in which a lane's variable starts unlike Csmith's. Lane 0 runs the program as written. */
static uint32_t change(uint32_t lane, uint32_t variable) {
    uint32_t x = (lane * 0x9E3779B1u ^ variable * 0x85EBCA6Bu) * 0xC2B2AE35u;
    x ^= x >> 15;
    return lane == 0 || (x & 1) ? 0 : x >> (x >> 1 & 31);
}

// OpenMP offload in C++: a shared loop, a constructor, variadics, virtual calls and arrays of variable length.
#include <stdarg.h>
#include <stdint.h>

constexpr int LANES = 64;

#pragma omp begin declare target
struct Table {
  uint32_t entries[16];
  Table() {
    for (uint32_t i = 0, x = 1; i < 16; i++) entries[i] = x = x * 1664525 + seed;
  }
  static volatile uint32_t seed;
};
volatile uint32_t Table::seed = 1013904223;
Table table;

struct Triple {
  uint8_t a;
  uint64_t b;
  uint16_t c;
};

[[gnu::noinline]] static uint32_t by_format(const char *format, va_list list) {
  uint64_t sum = 0;
  for (; *format; format++) {
    sum *= 31;
    switch (*format) {
    case 'i': sum += va_arg(list, int); break;
    case 'l': sum += va_arg(list, uint64_t); break;
    case 'f': sum += (uint64_t)va_arg(list, double); break;
    case 'p': sum += *va_arg(list, const uint32_t *); break;
    default: Triple triple = va_arg(list, Triple); sum += triple.a + triple.b + triple.c;
    }
  }
  return sum ^ sum >> 32;
}

[[gnu::noinline]] static uint32_t twice(const char *format, ...) {
  va_list list, copy;
  va_start(list, format);
  va_copy(copy, list);
  uint32_t sum = by_format(format, list) + by_format("i", copy);
  va_end(copy);
  va_end(list);
  return sum;
}

static uint32_t variadics(const uint32_t *words) {
  Triple triple = {(uint8_t)words[0], (uint64_t)words[1] << 9, (uint16_t)words[2]};
  if (words[3] & 1) return twice("ilt", (short)words[4], (uint64_t)words[5] << 20, triple);
  return twice("ifpi", (int)words[4], (float)(words[5] >> 12), words + 6, (char)(words[7] & 63));
}

struct Step {
  virtual uint32_t apply(uint32_t x) const { return x + 1; }
};

struct Scale : Step {
  uint32_t factor;
  explicit Scale(uint32_t factor) : factor(factor) {}
  uint32_t apply(uint32_t x) const override { return x * factor; }
};

static uint32_t objects(const uint32_t *words) {
  Step step;
  Scale scale(words[0]);
  const Step *steps[] = {&step, &scale};
  uint32_t x = words[1];
  for (int i = 2; i < 6; i++) x = steps[words[i] & 1]->apply(x);
  return x;
}

static uint32_t arrays(const uint32_t *words) {
  uint32_t sum = 0;
  for (uint32_t round = 0; round < 1 + words[0] % 4; round++) {
    uint32_t count = 1 + words[round] % 9, array[count];
    for (uint32_t i = 0; i < count; i++) array[i] = words[i] ^ sum;
    sum += array[words[15] % count];
  }
  return sum;
}

static uint32_t complex_numbers(const uint32_t *words) {
  _Complex int a = {(int)(words[0] % 1000), (int)(words[1] % 1000)}, b = {(int)(words[2] % 9) + 1, -3};
  _Complex int c = a * a / b;
  return __real__ c ^ (uint32_t)__imag__ c << 12;
}
#pragma omp end declare target

extern "C" void run_on_host(uint32_t *out, const uint32_t *in) {
#pragma omp target teams distribute parallel for is_device_ptr(out, in)
  for (int id = 0; id < LANES; id++) {
    // The kernel's parameters are in the order of their first use.
    uint32_t *results = out + id;
    const uint32_t *words = in + 16 * id;
    results[0] = table.entries[words[0] % 16];
    results[LANES] = variadics(words);
    results[2 * LANES] = objects(words);
    results[3 * LANES] = arrays(words);
    results[4 * LANES] = complex_numbers(words);
#pragma omp atomic
    out[5 * LANES + words[1] % 8] += words[2];
  }
}

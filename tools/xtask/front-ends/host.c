// Runs a program on the host: the input words on standard input, and the results on standard output.
#include <stdint.h>
#include <stdio.h>

enum { WORDS = 1024 };

void run_on_host(uint32_t *out, const uint32_t *in);

int main(void) {
  static uint32_t in[WORDS], out[WORDS];
  if (fread(in, sizeof in, 1, stdin) != 1) return 1;
  run_on_host(out, in);
  return fwrite(out, sizeof out, 1, stdout) != 1;
}

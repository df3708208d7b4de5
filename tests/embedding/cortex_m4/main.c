/* Prints each row's decision and the bytes of stack that deciding took, by semihosting. */
#include "rows.h"
#include "rule.h"

extern unsigned stack_top;

static void call_host(int operation, const void* argument) {
  register int r0 __asm__("r0") = operation;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(int value) {
  char text[] = "+00000\n";
  text[0] = value < 0 ? '-' : '+';
  for (int i = 5, rest = value < 0 ? -value : value; i > 0; --i, rest /= 10) text[i] += rest % 10;
  call_host(4, text);
}

__attribute__((noinline)) static int decide(int row) { return DECIDE(rows[row]); }

__attribute__((noinline)) static void run(void) {
  enum { words = 1024, paint = 0x5afe5afe };
  volatile int* top;
  int most = 0;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (unsigned row = 0; row < sizeof rows / sizeof *rows; ++row) {
    int used = words;
    for (int i = 1; i <= words; ++i) top[-i] = paint;
    const int action = decide((int)row);
    while (used > 0 && top[-used] == paint) --used;
    most = used > most ? used : most;
    print(action);
  }
  print(4 * most);
}

void reset(void) {
  /* Switches the floating-point unit on. */
  *(volatile unsigned*)0xe000ed88 |= 0xfu << 20;
  __asm__ volatile("dsb; isb");
  run();
  call_host(0x18, (const void*)0x20026);
}

__attribute__((section(".vectors"), used)) static const void* const vectors[] = {&stack_top, reset};

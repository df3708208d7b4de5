/* Prints each row's decision, the bytes of stack that it took and its posteriors, to the serial
 * port. It builds as C and as C++, which is what Arduino uses. */
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <string.h>

#include "rows.h"
#include "rule.h"

static void put(char letter) {
  loop_until_bit_is_set(UCSR0A, UDRE0);
  UDR0 = letter;
}

static void put_bytes(const void* value, unsigned size) {
  for (unsigned i = 0; i < 2 * size; ++i) {
    const int digit = ((const unsigned char*)value)[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15;
    put((char)(digit < 10 ? '0' + digit : 'a' + digit - 10));
  }
}

__attribute__((noinline)) static int decide(const float* row) { return rule_decide(row); }

int main(void) {
  enum { depth = 1024, paint = 0xa5 };
  static float row[RULE_FEATURES];
  static float posteriors[RULE_CLASSES];
  volatile unsigned char* const top = (volatile unsigned char*)SP;
  UCSR0B = _BV(TXEN0);
  for (unsigned i = 0; i < sizeof rows / sizeof *rows; ++i) {
    int stack = depth;
    memcpy_P(row, rows[i], sizeof row);
#ifdef TEXT
    row[TEXT_FEATURE] = rule_level(TEXT_FEATURE, TEXT);
#endif
    for (int at = 0; at < depth; ++at) top[-at] = paint;
    const int action = decide(row);
    while (stack > 0 && top[1 - stack] == paint) --stack;
    rule_posteriors(row, posteriors);
    put('=');
    put_bytes(&action, sizeof action);
    put_bytes(&stack, sizeof stack);
    put_bytes(posteriors, sizeof posteriors);
    put('\n');
  }
  /* The simulator ends when the chip sleeps with its interrupts off. */
  cli();
  sleep_mode();
}

// What differs between compilers, outside the kernels' vector types.
#pragma once

#define FASTBAYES_NOINLINE __attribute__((noinline))
#define FASTBAYES_COLD __attribute__((noinline, cold))
#define FASTBAYES_ALLOCA __builtin_alloca

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fastbayes needs a little-endian CPU");

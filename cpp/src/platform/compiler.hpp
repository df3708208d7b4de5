// This header hides what differs between compilers. All of them must have GCC's vector types and
// builtins, as clang-cl does. It holds macros alone, so that kernels may include it.
#pragma once

#define FASTBAYES_INLINE inline __attribute__((always_inline))
#define FASTBAYES_NOINLINE __attribute__((noinline))
#define FASTBAYES_COLD __attribute__((noinline, cold))
#define FASTBAYES_WEAK __attribute__((weak))
#define FASTBAYES_ALLOCA __builtin_alloca_with_align

#ifdef __clang__
#define FASTBAYES_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
// Only GNU OpenMP's pool must be dismissed before a fork.
#define FASTBAYES_GNU_OPENMP 0
#else
#define FASTBAYES_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, decltype((a) < (b)){__VA_ARGS__})
#define FASTBAYES_GNU_OPENMP 1
#endif

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fastbayes needs a little-endian CPU");

// This header defines compiler vector types of FASTBAYES_VECTOR_BYTES bytes, and the small steps
// that all kernels share. Like all kernel code it is in an unnamed namespace and uses no standard
// template, so that the linker cannot give one instruction set's code to another.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __AVX__
#include <immintrin.h>
#endif

#include "kernels/scalar_types.hpp"
#include "kernels/table.hpp"
#include "platform/compiler.hpp"

namespace fastbayes::detail {
namespace {

using std::ptrdiff_t;
using std::size_t;

constexpr size_t vector_bytes = FASTBAYES_VECTOR_BYTES;
static_assert(vector_bytes == 16 || vector_bytes == 32 || vector_bytes == 64,
              "Block sizes and shuffles are chosen for these widths alone.");

// Picks a block size by the width of the vectors.
constexpr size_t for_width(size_t bytes16, size_t bytes32, size_t bytes64) {
  if (vector_bytes == 16) return bytes16;
  return vector_bytes == 32 ? bytes32 : bytes64;
}

constexpr size_t cache_line_bytes = 64;

// Each line of a strip is this many vectors, which are called its *parts*. Four panel rows by three
// vectors make twelve accumulators. With three operands and one broadcast coefficient, they fill
// the sixteen registers of AVX2.
constexpr size_t strip_vectors = 3;
static_assert(strip_vectors <= 3, "Loops over a strip's vectors say `#pragma GCC unroll 3`.");

template <class T, size_t Bytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef T Type __attribute__((vector_size(Bytes)));
};
template <class T, size_t Bytes = vector_bytes>
using Vector = typename VectorOf<T, Bytes>::Type;

template <class T>
constexpr size_t lanes = vector_bytes / sizeof(T);
template <class T>
constexpr size_t strip_rows = lanes<T>* strip_vectors;

static_assert(widest_strip_rows % strip_rows<float> == 0, "The drivers rely on this bound.");
static_assert(step_rows % lanes<double> == 0, "A padded row must be a whole number of vectors.");
static_assert(lanes<float> <= spare_numbers, "A row's last vector must fit its spare numbers.");

using Doubles = Vector<double>;
using Words = Vector<std::int32_t>;

// A *piece* is 16 bytes of a vector, which is all of the narrowest one.
constexpr size_t piece_bytes = 16;
template <class T>
constexpr size_t piece_size = piece_bytes / sizeof(T);

template <class T>
constexpr bool is_real = static_cast<T>(0.5) != 0;
template <class T>
constexpr bool is_float32 = is_real<T> && sizeof(T) == sizeof(float);
// A source of this type needs no conversion to T.
template <class T>
constexpr ScalarType native_type = is_float32<T> ? ScalarType::float32 : ScalarType::float64;

// `read` and `write` copy bytes, so an address may have any alignment and any type.
template <class V>
FASTBAYES_INLINE V read(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
FASTBAYES_INLINE void write(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class To, class From>
FASTBAYES_INLINE To reinterpret(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return read<To>(&value);
}

// Subtracting zero changes no value, not even -0, so this compiles to the broadcast alone.
template <class T>
FASTBAYES_INLINE Vector<T> broadcast(T value) {
  return value - Vector<T>{};
}

template <class T>
FASTBAYES_INLINE Vector<T> read_part(const T* line, size_t part) {
  return read<Vector<T>>(line + part * lanes<T>);
}

template <class T>
FASTBAYES_INLINE void write_part(T* line, size_t part, Vector<T> value) {
  write(line + part * lanes<T>, value);
}

// Reads the first `count` numbers, and leaves zeros in the other lanes. Nothing past them is read.
template <class T>
FASTBAYES_INLINE Vector<T> read_first(const void* from, size_t count) {
#if defined(__AVX512F__) && FASTBAYES_VECTOR_BYTES == 64
  const auto mask = static_cast<__mmask16>((1U << (count * sizeof(T) / 4)) - 1);
  return reinterpret<Vector<T>>(_mm512_maskz_loadu_epi32(mask, from));
#elif defined(__AVX__) && FASTBAYES_VECTOR_BYTES == 32
  const auto mask = Words{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(count * sizeof(T) / 4);
  return reinterpret<Vector<T>>(
      _mm256_maskload_ps(static_cast<const float*>(from), reinterpret<__m256i>(mask)));
#else
  Vector<T> values = {};
  for (size_t lane = 0; lane < count; ++lane)
    values[lane] = read<T>(static_cast<const char*>(from) + lane * sizeof(T));
  return values;
#endif
}

// Converts the first floats of a vector, or of half a vector, to doubles.
template <class V>
FASTBAYES_INLINE Vector<double> widened(V narrow) {
  // GCC would convert each half of the result on its own.
#if defined(__AVX512F__) && FASTBAYES_VECTOR_BYTES == 64
  if constexpr (sizeof(V) == vector_bytes) {
    return _mm512_cvtps_pd(_mm512_castps512_ps256(narrow));
  } else {
    return _mm512_cvtps_pd(narrow);
  }
#elif defined(__AVX__) && FASTBAYES_VECTOR_BYTES == 32
  return _mm256_cvtps_pd(read<__m128>(&narrow));
#else
  return __builtin_convertvector((read<Vector<float, vector_bytes / 2>>(&narrow)), Vector<double>);
#endif
}

// Calls body(first, load) for each vector's worth of `count` numbers, where load(array) reads that
// vector from an array. The last vector may end in zeros.
template <class T, class Body>
FASTBAYES_INLINE void for_each_vector(size_t count, Body body) {
  size_t first = 0;
  for (; first + lanes<T> <= count; first += lanes<T>) {
    body(first, [&](const T* array) { return read<Vector<T>>(array + first); });
  }
  if (first == count) return;
  body(first, [&](const T* array) { return read_first<T>(array + first, count - first); });
}

// Joins the halves of a vector until only `Bytes` of it are left.
template <class T, size_t Bytes, class V, class Join>
FASTBAYES_INLINE Vector<T, Bytes> fold(V vector, Join join) {
  if constexpr (sizeof(V) == Bytes) {
    return vector;
  } else {
    using Half = Vector<T, sizeof(V) / 2>;
#ifdef __AVX512DQ__
    // Left to itself, GCC takes these halves through memory, and keeps the whole vector there.
    if constexpr (sizeof(V) == 64) {
      const auto whole = reinterpret<__m512>(vector);
      return fold<T, Bytes>(join(reinterpret<Half>(_mm512_castps512_ps256(whole)),
                                 reinterpret<Half>(_mm512_extractf32x8_ps(whole, 1))),
                            join);
    }
#endif
    const auto* bytes = reinterpret_cast<const char*>(&vector);
    return fold<T, Bytes>(join(read<Half>(bytes), read<Half>(bytes + sizeof(Half))), join);
  }
}

template <class T, size_t Bytes, class V>
FASTBAYES_INLINE Vector<T, Bytes> fold_sum(V vector) {
  return fold<T, Bytes>(vector, [](auto low, auto high) { return low + high; });
}

template <class T>
FASTBAYES_INLINE T* strip_of(T* tile, size_t lines, size_t strip) {
  return tile + strip * lines * strip_rows<T>;
}

// Returns whether every lane of a comparison's result is true. A true lane has all its bits set, so
// a result with wider lanes may be reinterpreted as Words.
FASTBAYES_INLINE bool all_set(Words flags) {
#if defined(__AVX512DQ__) && FASTBAYES_VECTOR_BYTES == 64
  return _mm512_movepi32_mask(reinterpret<__m512i>(flags)) == 0xffff;
#elif defined(__AVX__) && FASTBAYES_VECTOR_BYTES == 32
  return _mm256_movemask_ps(reinterpret<__m256>(flags)) == 0xff;
#else
  const auto words = reinterpret<Vector<std::int64_t>>(flags);
  std::int64_t all = -1;
  for (size_t i = 0; i < lanes<std::int64_t>; ++i) all &= words[i];
  return all == -1;
#endif
}

template <class V>
FASTBAYES_INLINE V magnitude(V x) {
  return x > -x ? x : -x;
}

FASTBAYES_INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

// Multiplies a count by a step in bytes, which may be negative.
FASTBAYES_INLINE ptrdiff_t times(size_t count, ptrdiff_t bytes) {
  return static_cast<ptrdiff_t>(count) * bytes;
}

// The address is an integer because it may lie outside the input; a prefetch never faults.
FASTBAYES_INLINE void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

// Spreads the prefetches of the next tile evenly over `ticks` passes of a kernel's inner loop. A
// burst would stall on the cache's miss buffers, and memory would then idle during the arithmetic.
class Prefetcher {
 public:
  Prefetcher(Upcoming next, size_t ticks)
      : address_(next.address), step_((next.bytes + ticks - 1) / ticks) {}
  FASTBAYES_INLINE void tick() {
    prefetch(address_);
    // With few classes, a tile has more cache lines than the kernel has ticks.
    for (size_t at = cache_line_bytes; __builtin_expect(at < step_, 0); at += cache_line_bytes)
      prefetch(address_ + at);
    address_ += step_;
  }

 private:
  std::uintptr_t address_;
  size_t step_;
};

// A Count carries a number in its type, so that a generic lambda can use it as a constant.
template <size_t N>
struct Count {
  static constexpr size_t value = N;
};

// Calls body(Count<count>) for a count from 1 to Most. A greater count is taken as Most, so a loop
// may pass all that it has left.
template <size_t Most, class Body>
FASTBAYES_INLINE void with_count(size_t count, Body body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_count<Most - 1>(count, body);
  }
  body(Count<Most>{});
}

}  // namespace
}  // namespace fastbayes::detail

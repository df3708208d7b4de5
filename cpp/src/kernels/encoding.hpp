// These kernels read one column of raw rows, and map it to a feature along a polyline.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

bool read_column(const Source& source, double* out) {
  with_type(source.type, [&](auto zero) {
    using Item = decltype(zero);
    const auto copy = [&](ptrdiff_t step) {
      for (size_t i = 0; i < source.rows; ++i)
        out[i] = static_cast<double>(read<Item>(source.data + times(i, step)));
    };
    // A step that is known when compiling lets the loop use vectors.
    if (source.row_bytes == sizeof(Item)) return copy(sizeof(Item));
    copy(source.row_bytes);
  });
  // Only NaN and infinity have every exponent bit set, so only for them does adding 1 to the
  // exponent carry into the sign bit.
  constexpr std::uint64_t exponent = std::uint64_t{0x7ff} << 52;
  std::uint64_t carries = 0;
  for (size_t i = 0; i < source.rows; ++i)
    carries |= (read<std::uint64_t>(out + i) & exponent) + (std::uint64_t{1} << 52);
  return carries >> 63 == 0;
}

FASTBAYES_INLINE double look_up(const double* table, std::int64_t place) { return table[place]; }

FASTBAYES_INLINE Doubles look_up(const double* table, Vector<std::int64_t> places) {
#if defined(__AVX512F__) && FASTBAYES_VECTOR_BYTES == 64
  static_assert(most_knots == 2 * lanes<double>, "A table must be the two permuted vectors.");
  return _mm512_permutex2var_pd(read_part(table, 0), reinterpret<__m512i>(places),
                                read_part(table, 1));
#else
  Doubles found;
  for (size_t lane = 0; lane < lanes<double>; ++lane) found[lane] = table[places[lane]];
  return found;
#endif
}

static_assert((most_knots & (most_knots - 1)) == 0, "The searches halve their step down to 1.");

// Returns the index of the last knot that is not above x. Unused knots are infinite, so the search
// needs no bound.
FASTBAYES_INLINE std::int64_t segment_of(const Polyline& line, double x) {
  std::int64_t place = 0;
  for (std::int64_t step = most_knots / 2; step > 0; step /= 2)
    place += step * static_cast<std::int64_t>(x >= line.knots[place + step]);
  return place;
}

FASTBAYES_INLINE Vector<std::int64_t> segment_of(const Polyline& line, Doubles x) {
  // A comparison gives -1 in each lane where it holds.
  Vector<std::int64_t> places = {};
  if constexpr (vector_bytes == 64) {
    for (std::int64_t step = most_knots / 2; step > 0; step /= 2)
      if (static_cast<size_t>(step) < line.count)
        places += reinterpret<Vector<std::int64_t>>(x >= look_up(line.knots, places + step)) & step;
  } else {
    // Without a permutation of 16 numbers, counting the knots is faster than searching them.
    for (size_t i = 1; i < line.count; ++i)
      places -= reinterpret<Vector<std::int64_t>>(x >= line.knots[i]);
  }
  return places;
}

// One formula serves a number and a vector, so that both give the same bits.
template <class V>
FASTBAYES_INLINE V on_polyline(const Polyline& line, V x) {
  // Subtracting a zero of type V broadcasts the knot if V is a vector.
  const V first = line.knots[0] - V{};
  const V last = line.knots[line.count - 1] - V{};
  // NaN fails this comparison, and so becomes the first knot.
  x = x > first ? x : first;
  x = x < last ? x : last;
  const auto places = segment_of(line, x);
  return (x - look_up(line.knots, places)) * look_up(line.slopes, places) +
         look_up(line.values, places);
}

void interpolate(const Polyline& line, const double* __restrict x, size_t count,
                 double* __restrict out) {
  size_t i = 0;
  for (; i + lanes<double> <= count; i += lanes<double>)
    write(out + i, on_polyline(line, read<Doubles>(x + i)));
  for (; i < count; ++i) out[i] = on_polyline(line, x[i]);
}

}  // namespace
}  // namespace fastbayes::detail

// These functions find exp and log1p of vectors, to a few units in the last place.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

template <class T>
struct Format;

// ln 2 is split so that its high part times any exponent is exact. Below `underflow`, exp rounds to
// zero. exp_tail is the polynomial that interpolates (exp(r) - 1 - r) / r^2 at the Chebyshev nodes
// of |r| <= ln(2) / 2, lowest power first. log_terms counts the terms of the series for atanh.
template <>
struct Format<double> {
  using Bits = std::uint64_t;
  static constexpr int fraction_bits = 52;
  static constexpr Bits bias = 1023;
  static constexpr double ln2_high = 0x1.62e42feep-1;
  static constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  static constexpr double underflow = -746.0;
  static constexpr double exp_tail[] = {0.5000000000000001,     0.16666666666666669,
                                        0.041666666666624164,   0.008333333333330065,
                                        0.0013888888917196719,  0.00019841269863040545,
                                        2.4801521322368692e-05, 2.7557268480310024e-06,
                                        2.7620075879983367e-07, 2.5100375832561234e-08};
  static constexpr int log_terms = 11;
};

template <>
struct Format<float> {
  using Bits = std::uint32_t;
  static constexpr int fraction_bits = 23;
  static constexpr Bits bias = 127;
  static constexpr float ln2_high = 0x1.62e4p-1F;
  static constexpr float ln2_low = 0x1.7f7d1cp-20F;
  static constexpr float underflow = -104.0F;
  static constexpr float exp_tail[] = {0.5F, 0.16666578F, 0.041666556F, 0.008363173F,
                                       0.0013926176F};
  static constexpr int log_terms = 5;
};

// The exponential of anything below this cannot change a sum of at least 1, and may be slow as a
// subnormal number.
template <class T>
constexpr T negligible_exponent = -60;

// Adding this rounds to an integer, and leaves that integer in the low bits.
template <class T>
constexpr T rounder = static_cast<T>(std::uint64_t{3} << (Format<T>::fraction_bits - 1));

// Applies Horner's rule to every second coefficient of exp_tail, starting with that of `Power`.
template <class T, size_t Power>
FASTBAYES_INLINE Vector<T> alternate_terms(Vector<T> square) {
  constexpr T coefficient = Format<T>::exp_tail[Power];
  if constexpr (Power + 2 >= sizeof(Format<T>::exp_tail) / sizeof(T)) {
    return broadcast(coefficient);
  } else {
    return alternate_terms<T, Power + 2>(square) * square + coefficient;
  }
}

// Even and odd powers are summed apart, which halves the chain of dependent operations.
template <class T>
FASTBAYES_INLINE Vector<T> exp_series(Vector<T> r) {
  const Vector<T> square = r * r;
  const Vector<T> tail = alternate_terms<T, 1>(square) * r + alternate_terms<T, 0>(square);
  return (tail * square + r) + T{1};
}

// Returns exp(x) for x <= 0, as 2^n exp(r) with |r| <= ln(2) / 2.
template <class T>
FASTBAYES_INLINE Vector<T> exp_nonpositive(Vector<T> x) {
  using F = Format<T>;
  using Bits = Vector<typename F::Bits>;
  const auto vanishes = x < F::underflow;
  x = vanishes ? Vector<T>{} : x;
  const Vector<T> shifted = x * static_cast<T>(1.4426950408889634) + rounder<T>;
  const Vector<T> n = shifted - rounder<T>;
  const Vector<T> r = (x - n * F::ln2_high) - n * F::ln2_low;
  // 2^(n + 64) is a normal number even where the result is not.
  const Bits scale = (reinterpret<Bits>(shifted) + (F::bias + 64)) << F::fraction_bits;
  const Vector<T> value =
      exp_series<T>(r) * reinterpret<Vector<T>>(scale) * static_cast<T>(0x1p-64);
  return vanishes ? Vector<T>{} : value;
}

// Returns ln(1 + x) for x >= 0. It writes 1 + x as 2^n m, with m within a factor sqrt(2) of 1, and
// sums ln m = 2 atanh(s) for s = (m - 1) / (m + 1).
template <class T>
FASTBAYES_INLINE Vector<T> log1p_nonnegative(Vector<T> x) {
  using F = Format<T>;
  using Bits = Vector<typename F::Bits>;
  const Vector<T> sum = x + T{1};
  const Bits exponent =
      (reinterpret<Bits>(sum * static_cast<T>(1.4142135623730951)) >> F::fraction_bits) - F::bias;
  const auto m = reinterpret<Vector<T>>(reinterpret<Bits>(sum) - (exponent << F::fraction_bits));
  const Vector<T> n =
      reinterpret<Vector<T>>(exponent + reinterpret<typename F::Bits>(rounder<T>)) - rounder<T>;
  const Vector<T> s = (m - T{1}) / (m + T{1});
  Vector<T> series = {};
  for (int term = F::log_terms - 1; term >= 0; --term) {
    series = series * (s * s) + T{2} / static_cast<T>(2 * term + 1);
  }
  // This term restores, to first order, the digits of x that were lost in 1 + x.
  const Vector<T> rounded_away = (x - (sum - T{1})) / sum;
  return n * F::ln2_high + (s * series + (n * F::ln2_low + rounded_away));
}

}  // namespace
}  // namespace fastbayes::detail

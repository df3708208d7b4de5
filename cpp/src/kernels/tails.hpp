// This kernel finds the tails of the chi-square and F laws. A lane that has converged takes no
// further step, so that its bits do not depend on its neighbours.
//
// The letters a, b and u are those of TailLaw. The *prefactor* is u times the density at u. Up to a
// *border* near the mean, a series gives the chance of a smaller value. Beyond it, a continued
// fraction gives the tail itself.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

using Mask = Vector<std::int64_t>;

// This bound makes sure that the series and the fraction end.
constexpr int most_tail_steps = 10000000;
// A lane has converged once its last term or change is below this share of its value.
constexpr double series_tolerance = 1e-18;
constexpr double fraction_tolerance = 1e-16;
// A smaller u is raised to this, so that its logarithm is finite.
constexpr double least_tail_argument = 1e-60;
// The series is the cheaper method, so it serves as far above the mean as its tails keep their
// digits, which is about this many standard deviations.
constexpr double series_reach = 1.5;
// An F law whose a is no more than this keeps its border at the mean.
constexpr double heavy_tail_half_freedom = 8.0;

FASTBAYES_INLINE bool is_chi_square(double a) { return a == 0.0; }

FASTBAYES_INLINE Doubles log_positive(Doubles x) {
  const Doubles size = log1p_nonnegative<double>((x < 1.0 ? 1.0 / x : x) - 1.0);
  return x < 1.0 ? -size : size;
}

// Sums a series of positive terms in x, which is u for a chi-square and u / (1 + u) for an F law.
// The chance of a smaller value is that sum times the prefactor, over b.
template <size_t Parts>
FASTBAYES_INLINE void lower_series(double a, double b, const Doubles* x, Doubles* sums) {
  Doubles terms[Parts];
  for (size_t part = 0; part < Parts; ++part) sums[part] = terms[part] = broadcast(1.0);
  for (int i = 0; i < most_tail_steps; i += 4) {
    const Vector<double, 32> steps = {0.0, 1.0, 2.0, 3.0};
    const auto ratios =
        (is_chi_square(a) ? steps * 0.0 + 1.0 : steps + (a + b + i)) / (steps + (b + 1.0 + i));
    Mask all = ~Mask{};
#pragma GCC unroll 3
    for (size_t part = 0; part < Parts; ++part) {
#pragma GCC unroll 4
      for (int step = 0; step < 4; ++step) sums[part] += terms[part] *= x[part] * ratios[step];
      const Mask has_settled = terms[part] < series_tolerance * sums[part];
      terms[part] = has_settled != 0 ? Doubles{} : terms[part];
      all &= has_settled;
    }
    if (all_set(reinterpret<Words>(all))) return;
  }
}

// Evaluates first + n(1) / (d(1) + n(2) / (d(2) + ...)) by Steed's method, in the lanes that are
// wanted. For a chi-square, x is u, and the tail is the prefactor over the result. For an F law, x
// is 1 / (1 + u), the tail is further divided by a, and a step is two of the usual fraction.
template <size_t Parts>
FASTBAYES_INLINE void upper_fraction(double a, double b, const Doubles* x, const Mask* is_wanted,
                                     Doubles* values) {
  Doubles ratios[Parts];
  Doubles changes[Parts];
  // The usual fraction's terms are x times these.
  const auto odd = [&](double m) {
    return -(a + m) * (a + b + m) / ((a + 2 * m) * (a + 2 * m + 1));
  };
  const auto even = [&](double m) { return m * (b - m) / ((a + 2 * m - 1) * (a + 2 * m)); };
  double last_odd = is_chi_square(a) ? 0.0 : odd(0.0);
  for (size_t part = 0; part < Parts; ++part) {
    values[part] = is_chi_square(a) ? x[part] + (1.0 - b) : 1.0 + last_odd * x[part];
    changes[part] = is_wanted[part] != 0 ? broadcast(1.0) : Doubles{};
    ratios[part] = broadcast(-1.0);
  }
  for (int i = 1; i < most_tail_steps; ++i) {
    const double next_even = is_chi_square(a) ? 0.0 : even(i);
    const double next_odd = is_chi_square(a) ? 0.0 : odd(i);
    Mask all = ~Mask{};
#pragma GCC unroll 3
    for (size_t part = 0; part < Parts; ++part) {
      const Doubles numerator =
          is_chi_square(a) ? broadcast(i * (b - i)) : (-last_odd * next_even) * (x[part] * x[part]);
      const Doubles denominator =
          is_chi_square(a) ? x[part] + (2.0 * i + 1.0 - b) : 1.0 + (next_even + next_odd) * x[part];
      const Doubles carried = numerator * ratios[part];
      ratios[part] = 1.0 / (i == 1 ? denominator : denominator + carried);
      changes[part] *= -carried * ratios[part];
      values[part] += changes[part];
      const Mask has_settled = ~(magnitude(changes[part]) > fraction_tolerance * values[part]);
      changes[part] = has_settled != 0 ? Doubles{} : changes[part];
      all &= has_settled;
    }
    if (all_set(reinterpret<Words>(all))) return;
    last_odd = next_odd;
  }
}

template <size_t Parts>
void tails_of(const TailLaw& law, double* values, size_t count) {
  const double a = law.half_freedom;
  const double b = law.half_dimensions;
  // The spread is about the standard deviation of u, as a share of its mean.
  const double spread =
      __builtin_sqrt(1.0 / (b + 1.0) + (is_chi_square(a) ? 0.0 : 1.0 / (a + 1.0)));
  const double border =
      (b + 1.0) / (a + 1.0) *
      (is_chi_square(a) || a > heavy_tail_half_freedom ? 1.0 + series_reach * spread : 1.0);
  Doubles t[Parts] = {};
  __builtin_memcpy(t, values, count * sizeof(double));
  Mask is_upper[Parts];
  Doubles low[Parts];
  Doubles high[Parts];
  Doubles prefactors[Parts];
#pragma GCC unroll 3
  for (size_t part = 0; part < Parts; ++part) {
    t[part] *= law.scale;
    // NaN, zero and infinity go through as a tiny number, and infinity is put right below.
    const Mask is_ordinary = (t[part] > least_tail_argument) & (t[part] < __builtin_inf());
    const Doubles u = is_ordinary != 0 ? t[part] : broadcast(least_tail_argument);
    is_upper[part] = u > border;
    // Every lane goes through both methods, with a harmless argument for the one that it does not
    // need.
    const Doubles above = is_upper[part] != 0 ? u : broadcast(2.0 * border);
    const Doubles below = is_chi_square(a) ? u : u / (1.0 + u);
    low[part] = is_upper[part] != 0 ? Doubles{} : below;
    high[part] = is_chi_square(a) ? above : 1.0 / (1.0 + above);
    prefactors[part] =
        exp_nonpositive<double>(law.log_constant + b * log_positive(u) -
                                (is_chi_square(a) ? u : (a + b) * log1p_nonnegative<double>(u)));
  }
  Doubles sums[Parts];
  Doubles tails[Parts];
  lower_series<Parts>(a, b, low, sums);
  upper_fraction<Parts>(a, b, high, is_upper, tails);
  for (size_t part = 0; part < Parts; ++part) {
    tails[part] = is_upper[part] != 0
                      ? prefactors[part] / (tails[part] * (is_chi_square(a) ? 1.0 : a))
                      : 1.0 - prefactors[part] * sums[part] / b;
    tails[part] = t[part] == __builtin_inf() ? Doubles{} : tails[part];
  }
  __builtin_memcpy(values, tails, count * sizeof(double));
}

inline void tails(const TailLaw& law, double* values, size_t count) {
  for (size_t first = 0; first < count; first += strip_rows<double>) {
    const size_t now = smaller(strip_rows<double>, count - first);
    if (law.half_dimensions == 0.0) {
      for (size_t i = first; i < first + now; ++i) values[i] = 1.0;
    } else {
      const auto kernel = count == 1 ? tails_of<1> : tails_of<strip_vectors>;
      kernel(law, values + first, now);
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail

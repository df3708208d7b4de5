// These kernels take one row's raw scores to its winner and odds, with the classes in the lanes.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

// Returns the numbers of the classes in the vector that starts at class `first`.
FASTBAYES_INLINE Doubles lane_numbers(size_t first) {
  static constexpr double counting[] = {0, 1, 2, 3, 4, 5, 6, 7};
  static_assert(sizeof counting >= sizeof(Doubles));
  return read<Doubles>(counting) + static_cast<double>(static_cast<std::int32_t>(first));
}

FASTBAYES_INLINE double sum_of_lanes(Doubles values) {
  const auto pair = fold_sum<double, 2 * sizeof(double)>(values);
  return pair[0] + pair[1];
}

FASTBAYES_INLINE double greatest_lane(Doubles values) {
  const auto pair = fold<double, 2 * sizeof(double)>(
      values, [](auto low, auto high) { return low > high ? low : high; });
  return pair[0] > pair[1] ? pair[0] : pair[1];
}

// Keeps the first `count` lanes, and puts `filler` in the others.
FASTBAYES_INLINE Doubles filled_after(Doubles values, size_t count, double filler) {
  const auto limit = static_cast<double>(static_cast<std::int32_t>(count));
  return lane_numbers(0) < limit ? values : broadcast(filler);
}

// Reads the vector of scores that starts at `first`, with `filler` in the lanes past the last
// score.
FASTBAYES_INLINE Doubles scores_at(const double* scores, size_t first, size_t count,
                                   double filler) {
  const auto values = read<Doubles>(scores + first);
  return first + lanes<double> <= count ? values : filled_after(values, count - first, filler);
}

inline void row_widen(const float* values, size_t count, double* out) {
  for (size_t k = 0; k < count; k += lanes<double>)
    write(out + k, widened(read<Vector<float, vector_bytes / 2>>(values + k)));
}

inline Lead row_rank(const double* raw, size_t count, Affine<double> score, double* out) {
  // The raw scores are moderate if their absolute values sum to less than this, which leaves room
  // below the greatest double.
  constexpr double largest_total = 1e307;
  constexpr std::int64_t all_but_sign = 0x7fffffffffffffff;
  constexpr double lowest = -__builtin_inf();
  Doubles magnitudes = {};
  Doubles greatest = broadcast(lowest);
  // The classes' numbers are negated, so that the first of several winners is the greatest.
  Doubles numbers = -lane_numbers(0);
  Doubles winners = {};
  const auto challenge = [&](size_t k, Doubles values, Doubles offsets) {
    const Doubles scored = values * score.factor + offsets;
    magnitudes += reinterpret<Doubles>(reinterpret<Vector<std::int64_t>>(values) & all_but_sign);
    winners = greatest < scored ? numbers : winners;
    greatest = scored > greatest ? scored : greatest;
    numbers -= static_cast<double>(lanes<double>);
    write(out + k, scored);
  };
  size_t k = 0;
  for (; k + lanes<double> <= count; k += lanes<double>)
    challenge(k, read<Doubles>(raw + k), read<Doubles>(score.offsets + k));
  if (k < count) {
    const Doubles offsets = read_first<double>(score.offsets + k, count - k);
    challenge(k, scores_at(raw, k, count, 0.0), filled_after(offsets, count - k, lowest));
  }
  const double best = greatest_lane(greatest);
  const double winner = greatest_lane(greatest == best ? winners : broadcast(lowest));
  return {static_cast<std::int32_t>(-winner), sum_of_lanes(magnitudes) < largest_total, best};
}

inline double row_exponentiate(double* scores, size_t count, Lead lead, double* odds) {
  Doubles others = {};
  for (size_t k = 0; k < count; k += lanes<double>) {
    const Doubles log_ratios = scores_at(scores, k, count, -__builtin_inf()) - lead.score;
    const Doubles own = exp_nonpositive<double>(log_ratios);
    others += lane_numbers(k) == static_cast<double>(lead.index) ? Doubles{} : own;
    write(scores + k, log_ratios);
    write(odds + k, own);
  }
  return sum_of_lanes(others);
}

// The terms of all groups are exponentiated together, and so are the logarithms of their sums.
inline void row_sum_groups(const double* scores, Groups groups, double* terms, double* out) {
  constexpr double negligible = negligible_exponent<double>;
  for (size_t k = 0; k < groups.count; ++k) {
    double greatest = -__builtin_inf();
    for (size_t i = groups.starts[k]; i < groups.starts[k + 1]; ++i) {
      terms[i] = scores[groups.members[i]];
      greatest = terms[i] > greatest ? terms[i] : greatest;
    }
    for (size_t i = groups.starts[k]; i < groups.starts[k + 1]; ++i) {
      const double log_ratio = terms[i] - greatest;
      terms[i] = log_ratio > negligible ? log_ratio : negligible;
    }
    out[k] = greatest;
  }
  const size_t count = groups.starts[groups.count];
  for (size_t i = 0; i < count; i += lanes<double>)
    write(terms + i, exp_nonpositive<double>(scores_at(terms, i, count, 0.0)));
  // No group is empty, so its sum overwrites only terms that have been read.
  for (size_t k = 0; k < groups.count; ++k) {
    double sum = 0.0;
    for (size_t i = groups.starts[k]; i < groups.starts[k + 1]; ++i) sum += terms[i];
    terms[k] = sum > 1.0 ? sum - 1.0 : 0.0;
  }
  for (size_t k = 0; k < groups.count; k += lanes<double>) {
    write(out + k, scores_at(out, k, groups.count, 0.0) +
                       log1p_nonnegative<double>(scores_at(terms, k, groups.count, 0.0)));
  }
}

}  // namespace
}  // namespace fastbayes::detail

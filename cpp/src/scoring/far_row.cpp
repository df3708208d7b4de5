// A far row's scores are never formed, since they may overflow. Its Gaussians are compared in
// pairs, each pair at a scale of its own.
#include "scoring/far_row.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fastbayes::detail {
namespace {

// Products of a coefficient and a difference stay below 2^this, so sums of squares of their sums
// stay finite for any number of features.
constexpr int largest_term_exponent = 470;
// A product below this is far too small to need scaling. Most are, and skip the slow ilogb.
constexpr double least_scaled_term = 0x1p400;

}  // namespace

FarRow::FarRow(const Densities& densities, const double* x, double* scratch)
    : densities_(densities),
      x_(x),
      difference_(scratch),
      first_whitened_(difference_ + densities.features + panel_rows),
      second_whitened_(first_whitened_ + densities.features + panel_rows) {}

const double* FarRow::mean(std::size_t k) const {
  return densities_.means.as<double>() + k * densities_.features;
}

int FarRow::exponent_for(std::size_t k) const {
  // The exponent is at least 2, so that differences of differences are finite.
  int exponent = 2;
  for (std::size_t j = 0; j < densities_.features; ++j) {
    const double half = 0.5 * x_[j] - 0.5 * mean(k)[j];
    const double coefficient = densities_.largest_coefficients[j];
    if (std::abs(half) * coefficient < least_scaled_term) continue;
    exponent =
        std::max(exponent, std::ilogb(half) + std::ilogb(coefficient) - largest_term_exponent);
  }
  return exponent;
}

void FarRow::whiten(std::size_t k, const double* from, const double* to, int exponent,
                    double* out) const {
  // The scale is applied as two factors, since their product may not be representable. It is
  // doubled to make up for halving the values, which keeps their difference from overflowing.
  const double first_factor = std::ldexp(1.0, -exponent / 2);
  const double second_factor = std::ldexp(1.0, 1 - exponent + exponent / 2);
  for (std::size_t j = 0; j < densities_.features; ++j) {
    difference_[j] = (0.5 * from[j] - 0.5 * to[j]) * first_factor * second_factor;
  }
  densities_.whitening.apply(k, difference_, out);
}

double FarRow::distance(std::size_t k) const {
  const int exponent = exponent_for(k);
  whiten(k, x_, mean(k), exponent, first_whitened_);
  const double squared = std::inner_product(first_whitened_, first_whitened_ + densities_.features,
                                            first_whitened_, 0.0);
  return std::ldexp(std::sqrt(squared), exponent);
}

// For the two whitened rows, |z2|^2 - |z1|^2 = (z2 - z1)'(z2 + z1). With a shared W, the factor
// z2 - z1 = W (m1 - m2) does not involve x, and so keeps its digits at any distance.
double FarRow::score_margin(std::size_t first, std::size_t second, const double* offsets) const {
  if (std::isinf(offsets[first])) return offsets[first];
  const std::size_t d = densities_.features;
  const int exponent = std::max(exponent_for(first), exponent_for(second));
  whiten(first, x_, mean(first), exponent, first_whitened_);
  whiten(second, x_, mean(second), exponent, second_whitened_);
  for (std::size_t j = 0; j < d; ++j) {
    const double sum = second_whitened_[j] + first_whitened_[j];
    second_whitened_[j] -= first_whitened_[j];
    first_whitened_[j] = sum;
  }
  if (densities_.whitening.shared())
    whiten(first, mean(first), mean(second), exponent, second_whitened_);
  const double scaled =
      std::inner_product(first_whitened_, first_whitened_ + d, second_whitened_, 0.0);
  return std::ldexp(scaled, 2 * exponent - 1) + (offsets[first] - offsets[second]);
}

double FarRow::group_margin(Groups groups, std::size_t first, std::size_t second,
                            const double* offsets) const {
  if (groups.starts == nullptr) return score_margin(first, second, offsets);
  // Returns a group's best member, and how much the group's score exceeds that member's.
  const auto lead_of = [&](std::size_t k) {
    const Span<const std::uint32_t> members(groups.members + groups.starts[k],
                                            groups.starts[k + 1] - groups.starts[k]);
    std::size_t best = members[0];
    for (const std::size_t m : members) {
      if (std::isinf(offsets[best]) || score_margin(m, best, offsets) > 0.0) best = m;
    }
    double sum = 0.0;
    for (const std::size_t m : members)
      sum += std::exp(std::min(score_margin(m, best, offsets), 0.0));
    return std::pair(best, std::log(sum));
  };
  const auto [one, one_rest] = lead_of(first);
  const auto [other, other_rest] = lead_of(second);
  return score_margin(one, other, offsets) + (one_rest - other_rest);
}

std::size_t FarRow::relative_scores(const double* offsets, double* out) const {
  std::size_t best = 0;
  while (std::isinf(offsets[best])) ++best;
  for (std::size_t k = best + 1; k < densities_.count; ++k) {
    if (score_margin(k, best, offsets) > 0.0) best = k;
  }
  for (std::size_t k = 0; k < densities_.count; ++k) {
    out[k] = std::min(score_margin(k, best, offsets), 0.0);
  }
  return best;
}

}  // namespace fastbayes::detail

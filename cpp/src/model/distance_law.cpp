// Prepares the constants of each law for the kernel that finds tails, and inverts a tail by
// bisection.
#include "model/distance_law.hpp"

#include <cmath>
#include <limits>

namespace fastbayes::detail {
namespace {

// From here up, Stirling's series with the terms below is as accurate as float64.
constexpr double stirling_from = 20.0;

double stirling_correction(double x) {
  const double s = 1.0 / (x * x);
  return (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
}

// std::lgamma writes a global, so threads may not share it.
double log_gamma(double x) {
  if (x < stirling_from) return std::log(std::tgamma(x));
  return (x - 0.5) * std::log(x) - x + 0.91893853320467274178 + stirling_correction(x);
}

// Returns ln(Gamma(a + b) / Gamma(a)), without the cancellation that a large a would cause.
double log_rising(double a, double b) {
  if (a < stirling_from) return log_gamma(a + b) - log_gamma(a);
  return (a - 0.5) * std::log1p(b / a) + b * (std::log(a + b) - 1.0) + stirling_correction(a + b) -
         stirling_correction(a);
}

}  // namespace

DistanceLaw DistanceLaw::chi_square(double dimensions) {
  TailLaw law;
  law.half_dimensions = 0.5 * dimensions;
  if (dimensions > 0.0) law.log_constant = -log_gamma(law.half_dimensions);
  return DistanceLaw(law);
}

DistanceLaw DistanceLaw::scaled_f(double numerator, double denominator, double scale) {
  TailLaw law = chi_square(numerator).law_;
  if (numerator == 0.0) return DistanceLaw(law);
  // With so many degrees of freedom, F differs from a scaled chi-square by less than the continued
  // fraction's rounding.
  if (denominator > 1e10) {
    law.scale = 0.5 * numerator / scale;
    return DistanceLaw(law);
  }
  law.scale = numerator / (denominator * scale);
  law.half_freedom = 0.5 * denominator;
  law.log_constant += log_rising(law.half_freedom, law.half_dimensions);
  return DistanceLaw(law);
}

void DistanceLaw::to_tails(double* squared, std::size_t count) const {
  kernels().tails(law_, squared, count);
}

double DistanceLaw::tail(double squared) const {
  to_tails(&squared, 1);
  return squared;
}

double DistanceLaw::limit(double level) const {
  double low = 1e-300;
  double high = 1e300;
  if (tail(high) >= level) return std::numeric_limits<double>::infinity();
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (tail(middle) >= level ? low : high) = middle;
  }
  return low;
}

double at_same_tail(double squared, double from, double to) {
  if (from == to || to == 0.0) return squared;
  const double tail = DistanceLaw::chi_square(from).tail(squared);
  if (tail > 1e-280) return DistanceLaw::chi_square(to).limit(tail);
  // So far out, the tail's logarithm needs only the continued fraction's first term.
  const auto log_tail = [](double dimensions, double value) {
    const double a = 0.5 * dimensions;
    return a * std::log(0.5 * value) - 0.5 * value - log_gamma(a) - std::log(0.5 * value + 1.0 - a);
  };
  double low = to;
  double high = squared;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = 0.5 * (low + high);
    (log_tail(to, middle) >= log_tail(from, squared) ? low : high) = middle;
  }
  return low;
}

}  // namespace fastbayes::detail

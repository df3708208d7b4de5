#include "model/distance_law.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace fastbayes::detail {
namespace {

constexpr double precision = 4e-16;
constexpr int most_terms = 100000;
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

// ln(Gamma(a + b) / Gamma(a)), without the cancellation that a large a would cause.
double log_rising(double a, double b) {
  if (a < stirling_from) return log_gamma(a + b) - log_gamma(a);
  return (a - 0.5) * std::log1p(b / a) + b * (std::log(a + b) - 1.0) + stirling_correction(a + b) -
         stirling_correction(a);
}

// first + n(1) / (d(1) + n(2) / (d(2) + ...)), where term(i) is {n(i), d(i)}, by Lentz's method.
template <class Term>
double continued_fraction(double first, Term term) {
  const auto nonzero = [](double value) { return value == 0.0 ? 1e-300 : value; };
  double value = nonzero(first);
  double upper = value;
  double lower = 0.0;
  for (int i = 1; i < most_terms; ++i) {
    const auto [numerator, denominator] = term(i);
    upper = nonzero(denominator + numerator / upper);
    lower = 1.0 / nonzero(denominator + numerator * lower);
    value *= upper * lower;
    if (std::abs(upper * lower - 1.0) <= precision) break;
  }
  return value;
}

// Q(a, x), given x^a e^-x / Gamma(a).
double upper_gamma(double a, double x, double kernel) {
  if (x >= a + 1.0) {
    return kernel / continued_fraction(x + 1.0 - a, [&](int i) {
             return std::pair(i * (a - i), x + 2.0 * i + 1.0 - a);
           });
  }
  double term = 1.0 / a;
  double sum = term;
  for (int i = 1; term > precision * sum; ++i) {
    term *= x / (a + i);
    sum += term;
  }
  return 1.0 - kernel * sum;
}

// I_x(a, b) for x below the mean, given x^a (1 - x)^b / B(a, b).
double lower_beta(double a, double b, double x, double kernel) {
  return kernel / a / continued_fraction(1.0, [&](int i) {
           const double m = std::floor(0.5 * i);
           const double top = i % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
           return std::pair(top * x / ((a + i - 1.0) * (a + i)), 1.0);
         });
}

}  // namespace

DistanceLaw DistanceLaw::chi_square(double dimensions) {
  DistanceLaw law;
  law.half_dimensions_ = 0.5 * dimensions;
  if (dimensions > 0.0) law.log_constant_ = -log_gamma(law.half_dimensions_);
  return law;
}

DistanceLaw DistanceLaw::scaled_f(double numerator, double denominator, double scale) {
  DistanceLaw law = chi_square(numerator);
  if (numerator == 0.0) return law;
  // From here on the two laws differ by less than the continued fraction's rounding.
  if (denominator > 1e10) {
    law.scale_ = 0.5 * numerator / scale;
    return law;
  }
  law.scale_ = numerator / (denominator * scale);
  law.half_freedom_ = 0.5 * denominator;
  law.log_constant_ += log_rising(law.half_freedom_, law.half_dimensions_);
  return law;
}

double DistanceLaw::tail(double squared) const {
  const double t = scale_ * squared;
  if (half_dimensions_ == 0.0 || !(t > 0.0)) return 1.0;
  if (std::isinf(t)) return 0.0;
  const double a = half_freedom_;
  const double b = half_dimensions_;
  if (a == 0.0) return upper_gamma(b, t, std::exp(log_constant_ + b * std::log(t) - t));
  const double kernel = std::exp(log_constant_ + b * std::log(t) - (a + b) * std::log1p(t));
  return t * (a + 1.0) > b + 1.0 ? lower_beta(a, b, 1.0 / (1.0 + t), kernel)
                                 : 1.0 - lower_beta(b, a, t / (1.0 + t), kernel);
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

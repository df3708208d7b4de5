// The distribution of the squared Mahalanobis distance of a new row from its own class.
#pragma once

#include <cstddef>

#include "kernels/table.hpp"

namespace fastbayes::detail {

class DistanceLaw {
 public:
  // Known parameters.
  static DistanceLaw chi_square(double dimensions);
  // Fitted ones: `scale` times F with these degrees of freedom.
  static DistanceLaw scaled_f(double numerator, double denominator, double scale);

  // The probability of a squared distance beyond this one.
  double tail(double squared) const;
  void to_tails(double* squared, std::size_t count) const;
  // The squared distance whose tail is `level`.
  double limit(double level) const;

 private:
  explicit DistanceLaw(TailLaw law) : law_(law) {}

  TailLaw law_;
};

// The squared distance in `to` dimensions whose chi-square tail is that of `squared` in `from`.
double at_same_tail(double squared, double from, double to);

}  // namespace fastbayes::detail

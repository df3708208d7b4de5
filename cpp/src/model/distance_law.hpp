// Describes the distribution of the squared Mahalanobis distance of a new row from its own class.
#pragma once

#include <cstddef>

#include "kernels/table.hpp"

namespace fastbayes::detail {

class DistanceLaw {
 public:
  // This is the law under known parameters.
  static DistanceLaw chi_square(double dimensions);
  // This is the law under fitted parameters: `scale` times F with these degrees of freedom.
  static DistanceLaw scaled_f(double numerator, double denominator, double scale);

  // Returns the probability of a squared distance beyond this one.
  double tail(double squared) const;
  void to_tails(double* squared, std::size_t count) const;
  // Returns the squared distance whose tail is `level`.
  double limit(double level) const;

 private:
  explicit DistanceLaw(TailLaw law) : law_(law) {}

  TailLaw law_;
};

// Returns the squared distance in `to` dimensions whose chi-square tail is that of `squared` in
// `from`.
double at_same_tail(double squared, double from, double to);

}  // namespace fastbayes::detail

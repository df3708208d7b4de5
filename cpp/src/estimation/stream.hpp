// Holds the state of a Moments: its sums, and the means to add one row to them cheaply.
#pragma once

#include <map>
#include <mutex>

#include "estimation/sums.hpp"
#include "fastbayes/view.hpp"

namespace fastbayes::detail {

// Hold the mutex for every call.
struct MomentsState {
  Sums& sums();
  // Returns false if the row must go the general way: it is the first, or something may be wrong.
  bool add_row(const MatrixView& row, const Label& label, double weight);

  std::mutex mutex;

 private:
  Sums sums_;
  // New classes wait here, since putting each in its sorted place would take quadratic time.
  std::map<Label, ClassSums> arrivals_;
  // This is kept between calls, so that a row of a known class allocates nothing.
  Aligned<double> row_scratch_;
};

}  // namespace fastbayes::detail

// One pass of EM over the rows: each block's responsibilities go straight into the components'
// sums.
#pragma once

#include <cstddef>
#include <vector>

#include "estimation/sums.hpp"
#include "model/whitening.hpp"
#include "training/class_rows.hpp"

namespace fastbayes::detail {

// Components, class by class.
struct Guess {
  // Class k has those from starts[k] up to starts[k + 1].
  std::vector<std::size_t> starts;
  ModelParameters parameters;
  std::vector<double> counts;
};

struct Pass {
  // Labelled by the components' indices. Those that got no rows are absent.
  Sums sums;
  // For each class, up to a constant.
  std::vector<double> log_likelihoods;
};

// Over the rows of the `active` classes. `hard` gives each row wholly to its nearest component.
Pass run_pass(const std::vector<ClassRows>& classes, const std::vector<bool>& active,
              const Guess& guess, const Whitening& whitening, bool hard,
              const Execution& execution);

}  // namespace fastbayes::detail

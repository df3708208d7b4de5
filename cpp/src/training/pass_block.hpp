// The steps that every pass takes on a block of training rows: it gathers them, finds their
// distances from some components, and adds weighted rows to each component's sums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "estimation/accumulate.hpp"
#include "training/question.hpp"

namespace fastbayes::detail {

// A block has up to this many rows.
constexpr std::size_t pass_block_rows = 192;
static_assert(pass_block_rows % widest_strip_rows == 0, "The buffers hold only whole strips.");

// Returns how many of these rows go in one task. A pass cuts its tasks by the number of rows alone,
// and merges them in order, so its bits do not depend on the threads.
std::size_t rows_per_task(std::size_t rows);

// Some of a block's rows, by their places in it, each with a weight that is not negative.
struct WeightedPlaces {
  std::vector<std::uint32_t> places = std::vector<std::uint32_t>(pass_block_rows);
  std::vector<double> weights = std::vector<double>(pass_block_rows);
  std::size_t count = 0;

  // Appends the row if it is taken. There is no branch, which would be mispredicted half the time.
  void offer(std::size_t place, double weight, bool is_taken) {
    places[count] = static_cast<std::uint32_t>(place);
    weights[count] = weight;
    count += is_taken ? 1 : 0;
  }
};

class PassBlock {
 public:
  // Both arguments must outlive it.
  PassBlock(const LabelledRows& data, const Question& question);

  // Chooses the components that the calls below are about. Those calls count them from 0.
  void choose_components(std::size_t first, std::size_t count);
  const double* mean(std::size_t i) const { return &question_.gaussians.means[(first_ + i) * d_]; }

  // Loads up to pass_block_rows rows, and returns their squared distances from the chosen
  // components. The caller may overwrite those.
  Tile<double> load(Span<const std::size_t> rows);
  double weight_of(std::size_t place) const { return row_weights_[place]; }

  // With g a chosen row's deviation from component i's mean, this adds weight * g to the padded row
  // `deviations`, and weight * g g' to the scatter. It returns the sum of the weights.
  double add(std::size_t i, const WeightedPlaces& chosen, double* deviations, double* scatter);

  // Throws the error for the first of the rows whose entry is `no_winner`.
  [[noreturn]] void refuse(Span<const std::size_t> rows, const std::vector<std::int32_t>& winners);

 private:
  // Under a shared full covariance, the rows are whitened once for all the components, about the
  // first one's mean.
  bool whitens_once() const {
    return question_.whitening.shared() && question_.whitening.type() == CovarianceType::full;
  }
  Source gather(Span<const std::size_t> rows);

  const LabelledRows& data_;
  const Question& question_;
  const std::size_t d_;
  const ScatterLayout layout_;
  const std::vector<double> zeros_;

  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::vector<double> whitened_means_;
  Aligned<double> padded_means_;

  std::vector<std::uint32_t> row_steps_;
  std::vector<double> row_weights_;
  Aligned<double> rows_;
  Aligned<double> weighted_rows_;
  Aligned<double> features_;
  Aligned<double> work_;
  Aligned<double> distances_;
};

}  // namespace fastbayes::detail

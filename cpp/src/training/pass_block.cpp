// Keeps a block of rows in two forms: row-major for adding them to sums, and in strips for finding
// their distances.
#include "training/pass_block.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "scoring/tiles.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {

using std::size_t;

size_t rows_per_task(size_t rows) {
  // More tasks share the work more evenly among threads, but each has sums of its own to merge.
  constexpr size_t wanted_tasks = 32;
  constexpr size_t least_task_blocks = 4;
  constexpr size_t most_task_blocks = 64;
  const size_t blocks = rows / (wanted_tasks * pass_block_rows);
  return pass_block_rows * std::clamp(blocks, least_task_blocks, most_task_blocks);
}

PassBlock::PassBlock(const LabelledRows& data, const Question& question)
    : data_(data),
      question_(question),
      d_(question.gaussians.n_features),
      layout_(question.summed.type, d_),
      zeros_(d_),
      row_steps_(pass_block_rows),
      row_weights_(pass_block_rows),
      rows_(pass_block_rows * layout_.stride()),
      weighted_rows_(rows_.size()),
      features_(pass_block_rows * d_),
      work_(pass_block_rows * d_ + panel_rows) {}

void PassBlock::choose_components(size_t first, size_t count) {
  first_ = first;
  count_ = count;
  distances_.resize(pass_block_rows * count);
  padded_means_.assign(count * layout_.stride(), 0.0);
  for (size_t i = 0; i < count; ++i) std::copy_n(mean(i), d_, &padded_means_[i * layout_.stride()]);
  if (!whitens_once()) return;
  whitened_means_.resize(count * d_ + panel_rows);
  for (size_t i = 0; i < count; ++i) {
    std::transform(mean(i), mean(i) + d_, mean(0), work_.begin(), std::minus<>());
    question_.whitening.apply(0, work_.data(), &whitened_means_[i * d_]);
  }
}

// Copies the rows to `rows_` in float64, and notes their weights. The kernel counts rows upward
// from the first in 32 bits, so rows that lie far apart, or that start again from the top, go in
// several runs.
Source PassBlock::gather(Span<const size_t> rows) {
  for (size_t done = 0, count = 0; done < rows.size(); done += count) {
    for (count = 0; done + count < rows.size() && rows[done + count] - rows[done] <= UINT32_MAX;
         ++count) {
      row_steps_[count] = static_cast<std::uint32_t>(rows[done + count] - rows[done]);
      row_weights_[done + count] = data_.weight_of(rows[done + count]);
    }
    kernels().scatter.gather(source_of(data_.rows, rows[done], 0), row_steps_.data(), zeros_.data(),
                             {&rows_[done * layout_.stride()], count, d_, layout_.stride()});
  }
  return source_of(
      {rows_.data(), rows.size(), d_, static_cast<std::ptrdiff_t>(layout_.stride()), 1}, 0,
      rows.size());
}

Tile<double> PassBlock::load(Span<const size_t> rows) {
  static constexpr double unit = 1.0;
  const TileKernels<double>& tile = tile_kernels<double>();
  const Whitening& whitening = question_.whitening;
  const Tile<double> x{features_.data(), divide_up(rows.size(), tile.strip_rows), d_};
  const double* coefficients = whitening.coefficients().data() + first_ * whitening.stride();
  tile.load(gather(rows), whitens_once() ? mean(0) : zeros_.data(), work_.data(), x.data);
  if (whitens_once()) {
    tile.triangular_product(x, coefficients, work_.data());
    tile.spherical_distances({work_.data(), x.strips, d_},
                             {count_, whitened_means_.data(), &unit, 0}, distances_.data(), {});
  } else {
    tile_distances(tile, whitening.type(), x, {count_, mean(0), coefficients, whitening.stride()},
                   work_.data(), distances_.data(), {});
  }
  return {distances_.data(), x.strips, count_};
}

double PassBlock::add(size_t i, const WeightedPlaces& chosen, double* deviations, double* scatter) {
  const size_t stride = layout_.stride();
  const double* weights = chosen.weights.data();
  kernels().scatter.weigh(rows_.data(), chosen.places.data(), weights, &padded_means_[i * stride],
                          {weighted_rows_.data(), chosen.count, d_, stride}, deviations,
                          layout_.full() ? nullptr : scatter);
  if (layout_.full()) layout_.add_rows(weighted_rows_.data(), chosen.count, scatter);
  return std::reduce(weights, weights + chosen.count);
}

void PassBlock::refuse(Span<const size_t> rows, const std::vector<std::int32_t>& winners) {
  const size_t row = rows[static_cast<size_t>(std::find(winners.begin(), winners.end(), no_winner) -
                                              winners.begin())];
  read_row(data_.rows, row, work_.data());
  check_finite_row(work_.data(), d_, row);
  fail("row ", row, " is too far from its class to fit a mixture or refine a model; drop it");
}

}  // namespace fastbayes::detail

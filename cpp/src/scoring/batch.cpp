// Slices and gathers batches. Whatever is paired with a row, such as its priors, costs, amounts and
// outputs, goes with it.
#include "scoring/batch.hpp"

#include <cstring>
#include <limits>

#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

size_t real_bytes_per_row(const Batch& batch) {
  return batch.reals.size / batch.rows.rows() *
         (batch.reals.single ? sizeof(float) : sizeof(double));
}

}  // namespace

MatrixView costs_of(const CostsView& costs, size_t action) {
  const MatrixView& first = costs.first_action;
  return {static_cast<const char*>(first.data()) +
              static_cast<std::ptrdiff_t>(action) * costs.action_bytes,
          first.type(),
          first.rows(),
          first.columns(),
          first.row_bytes(),
          first.column_bytes()};
}

Batch part_of(const Batch& whole, size_t first, size_t count, BatchViews& views) {
  const size_t rows = whole.rows.rows();
  if (count == rows) return whole;
  RowInputs& inputs = views.inputs = *whole.inputs;
  if (inputs.priors) inputs.priors = rows_of(*inputs.priors, first, count);
  if (inputs.costs) inputs.costs->first_action = rows_of(inputs.costs->first_action, first, count);
  Batch part{rows_of(whole.rows, first, count), whole.reals, whole.indices, &inputs};
  if (whole.given_rows != nullptr)
    part.given_rows = &views.given_rows.emplace(rows_of(*whole.given_rows, first, count));
  part.reals.data = static_cast<char*>(whole.reals.data) + first * real_bytes_per_row(whole);
  part.reals.size = whole.reals.size / rows * count;
  const size_t width = whole.indices.size / rows;
  part.indices.data =
      static_cast<char*>(whole.indices.data) + first * width * whole.indices.item_bytes;
  part.indices.size = width * count;
  return part;
}

const Batch& Gathered::gather(const Batch& whole, Span<const size_t> rows) {
  return with_outputs(whole, rows, gather_rows(whole.rows, rows, bytes_));
}

const Batch& Gathered::gather_without(const Batch& whole, Span<const size_t> rows,
                                      const std::vector<size_t>& columns) {
  const size_t d = whole.rows.columns();
  numbers_.resize(rows.size() * d);
  for (size_t i = 0; i < rows.size(); ++i) {
    read_row(whole.rows, rows[i], &numbers_[i * d]);
    for (const size_t j : columns) numbers_[i * d + j] = 0.0;
  }
  return with_outputs(whole, rows, MatrixView(numbers_, d));
}

const Batch& Gathered::with_outputs(const Batch& whole, Span<const size_t> rows, MatrixView copy) {
  rows_ = rows;
  reals_.resize(rows.size() * real_bytes_per_row(whole));
  indices_.resize(whole.indices.size / whole.rows.rows() * rows.size());
  batch_ = whole;
  batch_.inputs = &views_.inputs;
  views_.inputs = {};
  batch_.rows = copy;
  batch_.reals.data = reals_.data();
  batch_.reals.size = whole.reals.size / whole.rows.rows() * rows.size();
  batch_.indices = {indices_.data(), indices_.size(), sizeof(std::int32_t),
                    std::numeric_limits<std::int32_t>::max()};
  if (whole.given_rows != nullptr) {
    batch_.given_rows =
        &views_.given_rows.emplace(gather_rows(*whole.given_rows, rows, given_bytes_));
  }
  if (whole.inputs->priors)
    views_.inputs.priors = gather_rows(*whole.inputs->priors, rows, priors_);
  if (const std::optional<CostsView>& costs = whole.inputs->costs) {
    const size_t classes = costs->first_action.columns();
    costs_.resize(rows.size() * costs->actions * classes);
    for (size_t at = 0; at < rows.size() * costs->actions; ++at) {
      read_row(costs_of(*costs, at % costs->actions), rows[at / costs->actions],
               &costs_[at * classes]);
    }
    views_.inputs.costs = CostsView(costs_.data(), rows.size(), costs->actions, classes);
  }
  return batch_;
}

void Gathered::scatter(const Batch& whole) const {
  const size_t bytes = real_bytes_per_row(whole);
  const size_t width = indices_.size() / rows_.size();
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (width != 0) write_indices(whole.indices, rows_[i] * width, &indices_[i * width], width);
    if (bytes == 0) continue;
    std::memcpy(static_cast<char*>(whole.reals.data) + rows_[i] * bytes, &reals_[i * bytes], bytes);
  }
}

}  // namespace fastbayes::detail

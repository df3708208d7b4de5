// Rows, and where their answers go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "fastbayes/row_inputs.hpp"
#include "fastbayes/view.hpp"
#include "support/sinks.hpp"

namespace fastbayes::detail {

inline const RowInputs no_inputs;

// An output that the quantity does not have is empty.
struct Batch {
  MatrixView rows;
  RealSink reals = {};
  IndexSink indices = {};
  // A pointer, since clearing them would show on one row.
  const RowInputs* inputs = &no_inputs;
  // The rows as the caller gave them, before any encoding or filling of gaps. It is null unless the
  // query reads amounts from them.
  const MatrixView* given_rows = nullptr;
};

// The costs of one action.
MatrixView costs_of(const CostsView& costs, std::size_t action);

// What a batch that was made from another points to.
struct BatchViews {
  RowInputs inputs;
  std::optional<MatrixView> given_rows;
};

// Some consecutive rows of a batch that is not empty. The part refers to `views`, which are set.
Batch part_of(const Batch& whole, std::size_t first, std::size_t count, BatchViews& views);

// A batch of its own for some rows of another. Its buffers are kept from one use to the next.
class Gathered {
 public:
  // The rows keep their type. The numbers must outlive the use.
  const Batch& gather(const Batch& whole, Span<const std::size_t> rows);
  // The same in float64, with zeros in some columns.
  const Batch& gather_without(const Batch& whole, Span<const std::size_t> rows,
                              const std::vector<std::size_t>& columns);
  // The same with a copy of the rows that is at hand.
  const Batch& with_outputs(const Batch& whole, Span<const std::size_t> rows, MatrixView copy);
  // Writes the answers to their places in the whole batch.
  void scatter(const Batch& whole) const;

 private:
  Span<const std::size_t> rows_;
  std::vector<char> bytes_;
  std::vector<double> numbers_;
  std::vector<char> priors_;
  std::vector<double> costs_;
  std::vector<char> reals_;
  std::vector<std::int32_t> indices_;
  std::vector<char> given_bytes_;
  BatchViews views_;
  Batch batch_{MatrixView(numbers_, 1)};
};

}  // namespace fastbayes::detail

// A batch joins rows with the outputs that take their answers. It owns none of that memory.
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
  // The rows' own priors and costs are behind a pointer, since clearing a copy would slow one row.
  const RowInputs* inputs = &no_inputs;
  // These are the rows as the caller gave them, before any encoding or filling of gaps. The pointer
  // is null unless the query reads amounts from them.
  const MatrixView* given_rows = nullptr;
};

// Returns one action's costs, with a row for each row of the batch and a column for each class.
MatrixView costs_of(const CostsView& costs, std::size_t action);

// A batch that is made from another points to these views, so they must outlive it.
struct BatchViews {
  RowInputs inputs;
  std::optional<MatrixView> given_rows;
};

// Returns some consecutive rows of a batch that is not empty. It sets `views`, which the part uses.
Batch part_of(const Batch& whole, std::size_t first, std::size_t count, BatchViews& views);

// Copies some rows of a batch into a batch of their own, and later copies their answers back. Its
// buffers are kept from one use to the next.
class Gathered {
 public:
  // Copies the rows in their own type. In all three calls, `rows` must stay alive until scatter().
  const Batch& gather(const Batch& whole, Span<const std::size_t> rows);
  // Copies the rows in float64, with zeros in these columns.
  const Batch& gather_without(const Batch& whole, Span<const std::size_t> rows,
                              const std::vector<std::size_t>& columns);
  // Takes a copy of the rows that the caller has made, and adds their inputs and room for outputs.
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

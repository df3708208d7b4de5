// These functions read rows from the caller's views, and check and fill the caller's outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fastbayes/view.hpp"
#include "kernels/table.hpp"
#include "support/sinks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {

inline void check_width(const MatrixView& rows, std::size_t features) {
  if (rows.columns() == features) return;
  fail("the rows have ", counted(static_cast<double>(rows.columns()), "feature"),
       ", but the model has ", features);
}

// These two describe `count` consecutive rows from row `first` on, for a kernel or as a view.
Source source_of(const MatrixView& view, std::size_t first, std::size_t count);
MatrixView rows_of(const MatrixView& view, std::size_t first, std::size_t count);
// Returns a view of one column of all the rows.
MatrixView column_of(const MatrixView& view, std::size_t column);
std::size_t item_bytes(ScalarType type);

// Copies one row to `out`, as doubles.
void read_row(const MatrixView& view, std::size_t row, double* out);
// Copies these rows, in their own type, into `buffer`, and returns a view of the copy.
MatrixView gather_rows(const MatrixView& view, Span<const std::size_t> rows,
                       std::vector<char>& buffer);
// Throws NonFiniteError for the first value that is not finite. `row` is the number that it
// reports.
void check_finite_row(const double* values, std::size_t count, std::size_t row);

void check_one_row(const MatrixView& view);
void check_output(const RealSink& out, std::size_t rows, std::size_t width);
void check_output(const IndexSink& out, std::size_t rows, std::size_t choices);

// Both of these write `count` results, starting at element `first` of the output.
void write_reals(const RealSink& out, std::size_t first, const double* values, std::size_t count);
void write_indices(const IndexSink& out, std::size_t first, const std::int32_t* indices,
                   std::size_t count);

}  // namespace fastbayes::detail

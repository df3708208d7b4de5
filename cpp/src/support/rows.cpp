// This file copies numbers out of views and into sinks. It moves the rows and indices as bytes,
// since a caller's arrays need not be aligned.
#include "support/rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "fastbayes/error.hpp"
#include "kernels/scalar_types.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

template <class Item>
void write_numbers(char* to, const std::int32_t* indices, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto item = static_cast<Item>(static_cast<std::uint32_t>(indices[i]));
    std::memcpy(to + i * sizeof item, &item, sizeof item);
  }
}

// Copies the table's items, which have from Move to 2 * Move bytes. Two moves of a fixed size,
// which may overlap, copy each one without a call.
template <std::size_t Move>
void write_items(char* to, const char* table, std::size_t bytes, const std::int32_t* indices,
                 std::size_t count) {
  for (std::size_t i = 0; i < count; ++i, to += bytes) {
    const char* item = table + static_cast<std::size_t>(indices[i]) * bytes;
    std::memcpy(to, item, Move);
    if (bytes != Move) std::memcpy(to + bytes - Move, item + bytes - Move, Move);
  }
}

void write_from_table(char* to, const char* table, std::size_t bytes, const std::int32_t* indices,
                      std::size_t count) {
  if (bytes < 2) return write_items<1>(to, table, bytes, indices, count);
  if (bytes < 4) return write_items<2>(to, table, bytes, indices, count);
  if (bytes < 8) return write_items<4>(to, table, bytes, indices, count);
  if (bytes < 16) return write_items<8>(to, table, bytes, indices, count);
  if (bytes < 32) return write_items<16>(to, table, bytes, indices, count);
  if (bytes <= 64) return write_items<32>(to, table, bytes, indices, count);
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(to + i * bytes, table + static_cast<std::size_t>(indices[i]) * bytes, bytes);
  }
}

}  // namespace

Source source_of(const MatrixView& view, std::size_t first, std::size_t count) {
  const char* top =
      static_cast<const char*>(view.data()) + static_cast<std::ptrdiff_t>(first) * view.row_bytes();
  return {top, view.type(), count, view.columns(), view.row_bytes(), view.column_bytes()};
}

MatrixView rows_of(const MatrixView& view, std::size_t first, std::size_t count) {
  const Source part = source_of(view, first, count);
  return {part.data, part.type, count, part.columns, part.row_bytes, part.column_bytes};
}

MatrixView column_of(const MatrixView& view, std::size_t column) {
  const char* top = static_cast<const char*>(view.data()) +
                    static_cast<std::ptrdiff_t>(column) * view.column_bytes();
  return {top, view.type(), view.rows(), 1, view.row_bytes(), view.column_bytes()};
}

std::size_t item_bytes(ScalarType type) {
  std::size_t bytes = 0;
  with_type(type, [&](auto zero) { bytes = sizeof zero; });
  return bytes;
}

void read_row(const MatrixView& view, std::size_t row, double* out) {
  const Source from = source_of(view, row, 1);
  with_type(from.type, [&](auto value) {
    for (std::size_t j = 0; j < from.columns; ++j) {
      std::memcpy(&value, from.data + static_cast<std::ptrdiff_t>(j) * from.column_bytes,
                  sizeof value);
      out[j] = static_cast<double>(value);
    }
  });
}

MatrixView gather_rows(const MatrixView& view, Span<const std::size_t> rows,
                       std::vector<char>& buffer) {
  const std::size_t d = view.columns();
  const std::size_t item = item_bytes(view.type());
  if (buffer.size() < rows.size() * d * item) buffer.resize(rows.size() * d * item);
  char* to = buffer.data();
  for (const std::size_t row : rows) {
    const Source from = source_of(view, row, 1);
    if (from.column_bytes == static_cast<std::ptrdiff_t>(item)) {
      std::memcpy(to, from.data, d * item);
    } else {
      with_type(from.type, [&](auto zero) {
        for (std::size_t j = 0; j < d; ++j) {
          std::memcpy(to + j * sizeof zero,
                      from.data + static_cast<std::ptrdiff_t>(j) * from.column_bytes, sizeof zero);
        }
      });
    }
    to += d * item;
  }
  return {buffer.data(),
          view.type(),
          rows.size(),
          d,
          static_cast<std::ptrdiff_t>(d * item),
          static_cast<std::ptrdiff_t>(item)};
}

void check_finite_row(const double* values, std::size_t count, std::size_t row) {
  for (std::size_t j = 0; j < count; ++j) {
    if (!std::isfinite(values[j])) throw NonFiniteError(row, j, values[j]);
  }
}

void check_one_row(const MatrixView& view) {
  if (view.rows() != 1) fail("expected one row, but got ", view.rows());
}

void check_output(const RealSink& out, std::size_t rows, std::size_t width) {
  if (out.size != rows * width) {
    fail("the output has room for ", out.size, " numbers, but the result is ", rows, " x ", width);
  }
}

void check_output(const IndexSink& out, std::size_t rows, std::size_t choices) {
  if (out.size != rows) {
    fail("the output has room for ", out.size, " indices, but the result has ", rows);
  }
  if (choices - 1 > out.largest) {
    fail("the output's type cannot hold the index ", choices - 1, "; use a wider integer type");
  }
}

void write_reals(const RealSink& out, std::size_t first, const double* values, std::size_t count) {
  if (out.single) {
    std::transform(values, values + count, static_cast<float*>(out.data) + first,
                   [](double value) { return static_cast<float>(value); });
  } else {
    std::copy_n(values, count, static_cast<double*>(out.data) + first);
  }
}

void write_indices(const IndexSink& out, std::size_t first, const std::int32_t* indices,
                   std::size_t count) {
  char* to = static_cast<char*>(out.data) + first * out.item_bytes;
  if (out.table != nullptr) {
    return write_from_table(to, static_cast<const char*>(out.table), out.item_bytes, indices,
                            count);
  }
  switch (out.item_bytes) {
    case 1: return write_numbers<std::uint8_t>(to, indices, count);
    case 2: return write_numbers<std::uint16_t>(to, indices, count);
    case 4: return write_numbers<std::uint32_t>(to, indices, count);
    default: return kernels().widen_indices(indices, count, to);
  }
}

}  // namespace fastbayes::detail

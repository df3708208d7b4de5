// These kernels load a few rows and find their squared distances, with the features in the lanes.
#pragma once

#include "kernels/row_products.hpp"
#include "kernels/transpose.hpp"

namespace fastbayes::detail {
namespace {

template <class T, class Input>
FASTBAYES_INLINE void convert_row(const char* row, ptrdiff_t column_bytes, size_t d, T* out) {
  if (column_bytes == ptrdiff_t{sizeof(Input)}) return convert<T, Input>(row, d, 0, out);
  for (size_t j = 0; j < d; ++j) out[j] = static_cast<T>(read<Input>(row + times(j, column_bytes)));
}

template <class T>
void row_load(const Source& source, const T* centre, T marker, T other_marker, Rows<T> out) {
  const Source from = source;
  const Vector<T> missing = broadcast(static_cast<T>(__builtin_nan("")));
  for (size_t r = 0; r < from.rows; ++r) {
    const char* row = from.data + times(r, from.row_bytes);
    T* to = out.data + r * out.stride;
    const bool is_readable = from.type == native_type<T> &&
                             from.column_bytes == ptrdiff_t{sizeof(T)} &&
                             reinterpret_cast<std::uintptr_t>(row) % sizeof(T) == 0;
    if (!is_readable) {
      with_type(from.type, [&](auto zero) {
        convert_row<T, decltype(zero)>(row, from.column_bytes, from.columns, to);
      });
    }
    const T* values = is_readable ? reinterpret_cast<const T*>(row) : to;
    for_each_vector<T>(from.columns, [&](size_t j, auto load) {
      const Vector<T> value = load(values);
      write(to + j, ((value == marker) | (value == other_marker)) ? missing : value - load(centre));
    });
  }
}

template <class T>
void row_full_distances(Rows<const T> x, const Gaussians<T>& gaussians, T* centred, Rows<T> out) {
  const size_t d = x.length;
  static_assert(panel_rows == 4, "The last step adds four sums of squares.");
  T squares[most_rows_at_once * panel_rows];
  for (size_t k = 0; k < gaussians.count; ++k) {
    for (size_t r = 0; r < x.count; ++r) {
      for_each_vector<T>(d, [&](size_t j, auto load) {
        write(centred + r * x.stride + j,
              load(x.data + r * x.stride) - load(gaussians.means + k * d));
      });
      write(squares + r * panel_rows, Quad<T>{});
    }
    multiply_triangle<T>({centred, x.count, d, x.stride},
                         gaussians.coefficients + k * gaussians.coefficient_stride, Form::squares,
                         squares, panel_rows);
    for (size_t r = 0; r < x.count; ++r) {
      const T* own = squares + r * panel_rows;
      out.data[r * out.stride + k] = (own[0] + own[2]) + (own[1] + own[3]);
    }
  }
}

// Returns the sum of the lanes of each of piece_size vectors. One transposition serves them all.
template <class T>
FASTBAYES_INLINE Vector<T, piece_bytes> lane_sums(Vector<T>* vectors) {
  transpose_pieces<T>(vectors);
  Vector<T> sum = vectors[0] + vectors[1];
  if constexpr (piece_size<T> == 4) sum += vectors[2] + vectors[3];
  return fold_sum<T, piece_bytes>(sum);
}

// A block keeps the sums of this many classes and rows in registers.
constexpr size_t separable_classes = 4;
constexpr size_t separable_rows = for_width(3, 3, 6);
static_assert(separable_classes % piece_size<float> == 0, "lane_sums takes piece_size sums.");
static_assert(separable_classes <= spare_numbers, "The last block writes past the results.");

// Writes the squared distances of `RowCount` rows from `Classes` Gaussians, from Gaussian `first`
// on. The last Gaussian stands in for any past it.
template <class T, bool Diagonal, size_t RowCount, size_t Classes>
FASTBAYES_NOINLINE void separable_block(const T* x, size_t d, size_t stride,
                                        const Gaussians<T>& gaussians, size_t first, T* out,
                                        size_t out_stride) {
  const T* means[Classes];
  const T* coefficients[Classes];
  Vector<T> sums[RowCount][separable_classes];
  for (size_t c = 0; c < Classes; ++c) {
    const size_t k = smaller(first + c, gaussians.count - 1);
    means[c] = gaussians.means + k * d;
    coefficients[c] = gaussians.coefficients + k * gaussians.coefficient_stride;
  }
  for (auto& row_sums : sums) {
    for (Vector<T>& sum : row_sums) sum = Vector<T>{};
  }
  for_each_vector<T>(
      d, [&](size_t /*j*/, auto load) __attribute__((always_inline)) {
#pragma GCC unroll 4
        for (size_t c = 0; c < Classes; ++c) {
          const Vector<T> mean = load(means[c]);
          const Vector<T> coefficient = Diagonal ? load(coefficients[c]) : Vector<T>{};
#pragma GCC unroll 8
          for (size_t r = 0; r < RowCount; ++r) {
            Vector<T> from_mean = load(x + r * stride) - mean;
            if constexpr (Diagonal) from_mean *= coefficient;
            sums[r][c] += from_mean * from_mean;
          }
        }
      });
#pragma GCC unroll 2
  for (size_t c = 0; c < Classes; c += piece_size<T>) {
    Vector<T, piece_bytes> scales = {};
    for (size_t i = 0; i < piece_size<T>; ++i)
      scales[i] = Diagonal ? 1 : coefficients[smaller(c + i, Classes - 1)][0];
#pragma GCC unroll 8
    for (size_t r = 0; r < RowCount; ++r)
      write(out + r * out_stride + first + c, lane_sums<T>(sums[r] + c) * scales);
  }
}

template <class T, bool Diagonal>
void row_separable_distances(Rows<const T> x, const Gaussians<T>& gaussians, Rows<T> out) {
  for (size_t first = 0; first < gaussians.count; first += separable_classes) {
    for (size_t row = 0; row < x.count; row += separable_rows) {
      with_count<separable_rows>(x.count - row, [&](auto rows) {
        const auto block = gaussians.count - first <= 2
                               ? separable_block<T, Diagonal, rows.value, 2>
                               : separable_block<T, Diagonal, rows.value, separable_classes>;
        block(x.data + row * x.stride, x.length, x.stride, gaussians, first,
              out.data + row * out.stride, out.stride);
      });
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail

// These kernels find the means and the centred sums of products of a block of rows, with the
// features in the lanes.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

template <class Input>
FASTBAYES_INLINE Doubles read_as_doubles(const char* from) {
  const auto part = read<Vector<Input, lanes<double> * sizeof(Input)>>(from);
  if constexpr (is_float32<Input>) {
    return widened(part);
  } else {
    return __builtin_convertvector(part, Doubles);
  }
}

// Reads `count` floats or doubles as doubles, with zeros in the other lanes.
template <class Input>
FASTBAYES_INLINE Doubles read_first_as_doubles(const char* from, size_t count) {
  if constexpr (is_float32<Input>) {
    return widened(read_first<float>(from, count));
  } else {
    return read_first<double>(from, count);
  }
}

template <class Input>
void gather_as(const Source& source, const std::uint32_t* rows, const double* anchor, Block block) {
  const Source from = source;
  const size_t d = from.columns;
  if (from.column_bytes != ptrdiff_t{sizeof(Input)}) {
    for (size_t j = 0; j < d; ++j) {
      const char* column = from.data + times(j, from.column_bytes);
      for (size_t i = 0; i < block.rows; ++i) {
        block.data[i * block.stride + j] =
            static_cast<double>(read<Input>(column + times(rows[i], from.row_bytes))) - anchor[j];
      }
    }
    return;
  }
  // A class's rows are scattered, so the hardware cannot guess them. They are prefetched about
  // bytes_ahead in advance.
  const size_t row_bytes = d * sizeof(Input);
  constexpr size_t bytes_ahead = 1024;
  const size_t rows_ahead = 1 + bytes_ahead / (row_bytes + cache_line_bytes / 2);
  const size_t odd_columns = d % lanes<double>;
  const size_t whole = d - odd_columns;
  if constexpr (is_real<Input>) {
    // Rows this short need no prefetch, since they were fetched while they were sorted.
    if (d <= lanes<double>) {
      const Doubles own_anchor = read_first<double>(anchor, d);
      for (size_t i = 0; i < block.rows; ++i) {
        const char* row = from.data + times(rows[i], from.row_bytes);
        write(block.data + i * block.stride, read_first_as_doubles<Input>(row, d) - own_anchor);
      }
      return;
    }
  }
  const Doubles odd_anchor = read_first<double>(anchor + whole, odd_columns);
  for (size_t i = 0; i < block.rows; ++i) {
    const char* row = from.data + times(rows[i], from.row_bytes);
    const auto later = reinterpret_cast<std::uintptr_t>(
        from.data + times(rows[smaller(i + rows_ahead, block.rows - 1)], from.row_bytes));
    prefetch(later + row_bytes - 1);
    double* to = block.data + i * block.stride;
    for (size_t j = 0; j < whole; j += lanes<double>) {
      prefetch(later + j * sizeof(Input));
      write(to + j, read_as_doubles<Input>(row + j * sizeof(Input)) - read_part(anchor + j, 0));
    }
    if (odd_columns == 0) continue;
    if constexpr (is_real<Input>) {
      write(to + whole,
            read_first_as_doubles<Input>(row + whole * sizeof(Input), odd_columns) - odd_anchor);
    } else {
      for (size_t j = whole; j < d; ++j)
        to[j] = static_cast<double>(read<Input>(row + j * sizeof(Input))) - anchor[j];
    }
  }
}

inline void gather(const Source& source, const std::uint32_t* rows, const double* anchor,
                   Block block) {
  with_type(source.type,
            [&](auto zero) { gather_as<decltype(zero)>(source, rows, anchor, block); });
}

// Calls body(first column, Count<vectors>) across the block, a cache line or more at a time.
template <class Body>
FASTBAYES_INLINE void for_each_column_group(size_t columns, Body body) {
  constexpr size_t most = 4;
  for (size_t j = 0; j < columns; j += most * lanes<double>) {
    with_count<most>((columns - j + lanes<double> - 1) / lanes<double>,
                     [&](auto vectors) { body(j, vectors); });
  }
}

template <bool Weighted>
void centre_rows(Block block, const double* weights, double total, double* mean) {
  for_each_column_group(block.columns, [=](size_t j, auto vectors) {
    Doubles sums[vectors.value] = {};
    for (size_t i = 0; i < block.rows; ++i) {
      for (size_t part = 0; part < vectors.value; ++part) {
        const Doubles value = read_part(block.data + i * block.stride + j, part);
        sums[part] += Weighted ? value * weights[i] : value;
      }
    }
    for (size_t part = 0; part < vectors.value; ++part) {
      sums[part] /= total;
      write_part(mean + j, part, sums[part]);
    }
    // Without weights, these columns are centred while their means are in the registers.
    if (Weighted) return;
    for (size_t i = 0; i < block.rows; ++i) {
      double* row = block.data + i * block.stride + j;
      for (size_t part = 0; part < vectors.value; ++part)
        write_part(row, part, read_part(row, part) - sums[part]);
    }
  });
  if (!Weighted) return;
  for (size_t i = 0; i < block.rows; ++i) {
    double* row = block.data + i * block.stride;
    const double root = __builtin_sqrt(weights[i]);
    for (size_t j = 0; j < block.columns; j += lanes<double>) {
      write(row + j, (read_part(row + j, 0) - read_part(mean + j, 0)) * root);
    }
  }
}

inline void centre(Block block, const double* weights, double total, double* mean) {
  const auto kernel = weights != nullptr ? centre_rows<true> : centre_rows<false>;
  kernel(block, weights, total, mean);
}

template <bool Squares>
void weigh_rows(const double* from, const std::uint32_t* rows, const double* weights,
                const double* anchor, Block out, double* sums, double* squares) {
  // The rows are taken in runs, so that their factors are found once and fit on the stack.
  constexpr size_t run = 64;
  for (size_t first = 0; first < out.rows; first += run) {
    const size_t count = smaller(run, out.rows - first);
    double factors[run];
    for (size_t i = 0; i < count; ++i)
      factors[i] = Squares ? weights[first + i] : __builtin_sqrt(weights[first + i]);
    for_each_column_group(out.columns, [&](size_t j, auto vectors) {
      Doubles linear[vectors.value] = {};
      Doubles quadratic[vectors.value] = {};
      for (size_t i = 0; i < count; ++i) {
        const double* row = from + rows[first + i] * out.stride + j;
        const Doubles factor = broadcast(factors[i]);
#pragma GCC unroll 4
        for (size_t part = 0; part < vectors.value; ++part) {
          const Doubles from_anchor = read_part(row, part) - read_part(anchor + j, part);
          const Doubles weighed = from_anchor * factor;
          if constexpr (Squares) {
            linear[part] += weighed;
            quadratic[part] += weighed * from_anchor;
          } else {
            linear[part] += weighed * factor;
            write_part(out.data + (first + i) * out.stride + j, part, weighed);
          }
        }
      }
      for (size_t part = 0; part < vectors.value; ++part) {
        write_part(sums + j, part, read_part(sums + j, part) + linear[part]);
        if constexpr (Squares)
          write_part(squares + j, part, read_part(squares + j, part) + quadratic[part]);
      }
    });
  }
}

inline void weigh(const double* from, const std::uint32_t* rows, const double* weights,
                  const double* anchor, Block out, double* sums, double* squares) {
  const auto kernel = squares != nullptr ? weigh_rows<true> : weigh_rows<false>;
  kernel(from, rows, weights, anchor, out, sums, squares);
}

// Adds a block of B'B to the staircase. The block has the panel of rows at `top`, and `Vectors`
// vectors of columns from `left` on.
template <size_t Vectors>
FASTBAYES_INLINE void add_outer_block(Block block, size_t top, size_t left, double* staircase) {
  Doubles sums[panel_rows][Vectors];
  for (auto& row_sums : sums) {
    for (Doubles& sum : row_sums) sum = Doubles{};
  }
  const double* row = block.data;
  size_t remaining = block.rows;
  do {
    Doubles across[Vectors];
    for (size_t part = 0; part < Vectors; ++part) across[part] = read_part(row + left, part);
    for (size_t r = 0; r < panel_rows; ++r) {
      const Doubles down = broadcast(row[top + r]);
      for (size_t part = 0; part < Vectors; ++part) sums[r][part] += down * across[part];
    }
    row += block.stride;
  } while (--remaining != 0);
  const size_t step = top / step_rows;
  const size_t width = (step + 1) * step_rows;
  double* corner = staircase + step * step_rows * width / 2 + top % step_rows * width + left;
  for (size_t r = 0; r < panel_rows; ++r) {
    for (size_t part = 0; part < Vectors; ++part) {
      write_part(corner + r * width, part, read_part(corner + r * width, part) + sums[r][part]);
    }
  }
}

FASTBAYES_INLINE void prefetch_row(const Source& source, size_t row) {
  const auto start = reinterpret_cast<std::uintptr_t>(source.data + times(row, source.row_bytes));
  const auto bytes = static_cast<size_t>(times(source.columns, source.column_bytes));
  for (size_t at = 0; at < bytes; at += cache_line_bytes) prefetch(start + at);
  prefetch(start + bytes - 1);
}

inline void add_outer_products(Block block, double* staircase, const UpcomingRows& next) {
  if (block.rows == 0) return;
  // The prefetches of the next rows are spread over the blocks, of which there are about this many.
  const size_t steps = 1 + block.columns * block.columns / (2 * panel_rows * strip_rows<double>);
  const size_t rows_per_step = 1 + next.count / steps;
  size_t fetched = 0;
  for (size_t left = 0; left < block.columns; left += strip_rows<double>) {
    for (size_t top = left / panel_rows * panel_rows; top < block.columns; top += panel_rows) {
      const size_t end = smaller(next.count, fetched + rows_per_step);
      while (fetched < end) prefetch_row(next.source, next.rows[fetched++]);
      const size_t to_diagonal = (top + panel_rows - left + lanes<double> - 1) / lanes<double>;
      with_count<strip_vectors>(
          to_diagonal, [&](auto vectors) __attribute__((always_inline)) {
            add_outer_block<vectors.value>(block, top, left, staircase);
          });
    }
  }
}

inline void add_squares(Block block, double* totals) {
  for_each_column_group(block.columns, [&](size_t j, auto vectors) {
    Doubles sums[vectors.value] = {};
    for (size_t i = 0; i < block.rows; ++i) {
      for (size_t part = 0; part < vectors.value; ++part) {
        const Doubles value = read_part(block.data + i * block.stride + j, part);
        sums[part] += value * value;
      }
    }
    for (size_t part = 0; part < vectors.value; ++part) {
      write_part(totals + j, part, read_part(totals + j, part) + sums[part]);
    }
  });
}

}  // namespace
}  // namespace fastbayes::detail

// These kernels multiply a packed matrix by a few rows.
//
// A panel's column is four consecutive coefficients, so one vector holds a *step* of one or more
// columns. It is multiplied by those features of a row, each spread over four lanes. At the end the
// vector is folded into the panel's four results.
#pragma once

#include "kernels/products.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

template <class T>
using Quad = Vector<T, panel_rows * sizeof(T)>;
template <class T>
constexpr size_t step_columns = lanes<T> > panel_rows ? lanes<T> / panel_rows : 1;
template <class T>
using Step = Vector<T, step_columns<T> * sizeof(Quad<T>)>;

static_assert(panel_rows == 4, "The shuffles of `spread` fill four lanes with each feature.");
static_assert(panel_rows % step_columns<float> == 0, "A triangle must grow by whole steps.");
static_assert(features_per_run % step_columns<float> == 0, "A run must be whole steps.");

// Repeats each of the first lanes four times. The recursion only builds the list of lane numbers.
template <class T, size_t... Lane>
FASTBAYES_INLINE Vector<T> spread_lanes(Vector<T> x) {
  if constexpr (sizeof...(Lane) < lanes<T>) {
    return spread_lanes<T, Lane..., sizeof...(Lane)>(x);
  } else {
    return FASTBAYES_SHUFFLE(x, x, static_cast<int>(Lane / panel_rows)...);
  }
}

// Reads a step of features, each spread over four lanes. A broadcast is part of a load, and leaves
// only a cheap shuffle to be done.
template <class T>
FASTBAYES_INLINE Step<T> spread(const T* x) {
  if constexpr (step_columns<T> == 1) {
    return *x - Step<T>{};
  } else {
#if defined(__AVX512DQ__) && FASTBAYES_VECTOR_BYTES == 64
    // These say which 4-byte words each 16 bytes of the result take, for floats and for doubles.
    constexpr Words narrow = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
    constexpr Words wide = {0, 1, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3, 2, 3};
    return reinterpret<Step<T>>(
        _mm512_permutevar_ps(_mm512_broadcast_f32x4(read<__m128>(x)),
                             reinterpret<__m512i>(sizeof(T) == sizeof(float) ? narrow : wide)));
#elif defined(__AVX__) && FASTBAYES_VECTOR_BYTES == 32
    return _mm256_permutevar_ps(_mm256_castpd_ps(_mm256_set1_pd(read<double>(x))),
                                _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
#else
    return spread_lanes<T>(read_first<T>(x, step_columns<T>));
#endif
  }
}

// The panels of a `rectangle` are equally long. Each panel of a `triangle` has four more columns
// than the one before. `squares` is a triangle whose results are squared, and added to the first
// four numbers of each row of the output.
enum class Form : unsigned char { rectangle, triangle, squares };

// A PanelGroup is some consecutive panels, of which the first has `columns` columns.
template <class T>
struct PanelGroup {
  const T* first;
  size_t columns;
  Form form;
  // Sums start afresh after this many columns.
  size_t run;
};

template <class T, size_t RowCount, size_t Panels>
struct PanelSums {
  Step<T> sums[RowCount][Panels];

  // The loops are unrolled in full, or the compiler would keep the sums in memory.
  template <class Change>
  FASTBAYES_INLINE void change_each(Change change) {
#pragma GCC unroll 8
    for (size_t r = 0; r < RowCount; ++r) {
#pragma GCC unroll 8
      for (size_t p = 0; p < Panels; ++p) sums[r][p] = change(sums[r][p], r * Panels + p);
    }
  }

  // Adds the columns from `begin` up to `end`, for the panels from `first_panel` on.
  FASTBAYES_INLINE void add_columns(const T* x, size_t stride, const T* const* panels, size_t begin,
                                    size_t end, size_t first_panel = 0) {
    for (size_t j = begin; j < end; j += step_columns<T>) {
      Step<T> coefficients[Panels];
#pragma GCC unroll 8
      for (size_t p = first_panel; p < Panels; ++p)
        coefficients[p] = read<Step<T>>(panels[p] + j * panel_rows);
#pragma GCC unroll 8
      for (size_t r = 0; r < RowCount; ++r) {
        const Step<T> features = spread(x + r * stride + j);
#pragma GCC unroll 8
        for (size_t p = first_panel; p < Panels; ++p) sums[r][p] += coefficients[p] * features;
      }
    }
  }

  // Starts the sums with the first `count` columns, which are fewer than a step.
  FASTBAYES_INLINE void start(const T* x, size_t stride, const T* const* panels, size_t count) {
    if (count == 0) {
#pragma GCC unroll 32
      for (size_t at = 0; at < RowCount * Panels; ++at) sums[at / Panels][at % Panels] = Step<T>{};
    } else if constexpr (step_columns<T> > 1) {
#pragma GCC unroll 8
      for (size_t r = 0; r < RowCount; ++r) {
        const Step<T> features = spread_lanes<T>(read_first<T>(x + r * stride, count));
#pragma GCC unroll 8
        for (size_t p = 0; p < Panels; ++p)
          sums[r][p] = read_first<T>(panels[p], count * panel_rows) * features;
      }
    }
  }
};

template <class T, size_t RowCount, size_t Panels>
FASTBAYES_NOINLINE void multiply_panels(const T* x, size_t stride, const PanelGroup<T>& group,
                                        T* out, size_t out_stride) {
  const size_t columns = group.columns;
  const size_t growth = group.form == Form::rectangle ? 0 : panel_rows;
  const T* panels[Panels] = {group.first};
  for (size_t p = 1; p < Panels; ++p)
    panels[p] = panels[p - 1] + (columns + (p - 1) * growth) * panel_rows;

  PanelSums<T, RowCount, Panels> block;
  const size_t odd_columns = columns % step_columns<T>;
  block.start(x, stride, panels, odd_columns);
  Step<T> earlier_runs[RowCount * Panels];
  // The empty asm hides where the pointer leads. The compiler then leaves the earlier sums in
  // memory, so that the current ones can have the registers.
  Step<T>* earlier = earlier_runs;
  asm("" : "+r"(earlier));
  for (size_t begin = odd_columns; begin < columns; begin += group.run) {
    if (begin != odd_columns) {
      block.change_each([&](Step<T> sum, size_t at) {
        earlier[at] = sum;
        return Step<T>{};
      });
    }
    block.add_columns(x, stride, panels, begin, smaller(columns, begin + group.run));
    if (begin != odd_columns)
      block.change_each([&](Step<T> sum, size_t at) { return sum + earlier[at]; });
  }
  // The later panels of a triangle have columns that the first one lacks.
  if (growth != 0) {
#pragma GCC unroll 8
    for (size_t p = 1; p < Panels; ++p) {
      const T* stairs[Panels];
      const size_t begin = columns + (p - 1) * panel_rows;
      for (size_t later = 0; later < Panels; ++later)
        stairs[later] = panels[later] + begin * panel_rows;
      block.add_columns(x + begin, stride, stairs, 0, panel_rows, p);
    }
  }

  // The first panel of a triangle may have fewer than four rows.
  const size_t first_rows = growth != 0 ? smaller(columns, panel_rows) : panel_rows;
#pragma GCC unroll 8
  for (size_t r = 0; r < RowCount; ++r, out += out_stride) {
    Quad<T> results[Panels];
#pragma GCC unroll 8
    for (size_t p = 0; p < Panels; ++p) results[p] = fold_sum<T, sizeof(Quad<T>)>(block.sums[r][p]);
    if (group.form == Form::squares) {
      auto total = read<Quad<T>>(out);
#pragma GCC unroll 8
      for (size_t p = 0; p < Panels; ++p) total += results[p] * results[p];
      write(out, total);
    } else {
      write(out, results[0]);
#pragma GCC unroll 8
      for (size_t p = 1; p < Panels; ++p)
        write(out + first_rows + (p - 1) * panel_rows, results[p]);
    }
  }
}

// The sums of row_block rows by panel_block panels leave registers for a step of each panel and of
// one row. A lone row takes more panels, to have enough sums to hide their latency.
constexpr size_t row_block = for_width(2, 4, 6);
constexpr size_t panel_block = for_width(3, 3, 4);
constexpr size_t lone_row_panel_block = for_width(4, 8, 8);

FASTBAYES_INLINE size_t panels_at_once(size_t rows) {
  return rows == 1 ? lone_row_panel_block : panel_block;
}

// All the rows take their turn while the panels are in the cache.
template <class T>
FASTBAYES_INLINE void multiply_rows(Rows<const T> x, const PanelGroup<T>& group, size_t panel_count,
                                    T* out, size_t out_stride) {
  if (x.count == 1) {
    return with_count<lone_row_panel_block>(panel_count, [&](auto panels) {
      multiply_panels<T, 1, panels.value>(x.data, 0, group, out, 0);
    });
  }
  // Blocks of nearly equal size are faster than full ones and a small last one.
  const size_t block_rows =
      x.count > row_block && x.count <= 2 * row_block ? (x.count + 1) / 2 : row_block;
  with_count<panel_block>(panel_count, [&](auto panels) {
    for (size_t first = 0; first < x.count; first += block_rows) {
      with_count<row_block>(smaller(block_rows, x.count - first), [&](auto rows) {
        multiply_panels<T, rows.value, decltype(panels)::value>(
            x.data + first * x.stride, x.stride, group, out + first * out_stride, out_stride);
      });
    }
  });
}

template <class T>
void row_product(Rows<const T> x, const T* panels, Rows<T> out) {
  // One or two panels have too few sums to hide their latency, unless short runs overlap in time.
  constexpr size_t short_run = 16 * step_columns<T>;
  const bool has_few_sums = out.length <= 2 * panel_rows && step_columns<T> < 4;
  const size_t run = has_few_sums ? short_run : features_per_run;
  const size_t most = panels_at_once(x.count);
  const size_t count = (out.length + panel_rows - 1) / panel_rows;
  for (size_t first = 0; first < count; first += most) {
    const PanelGroup<T> group{panels + first * panel_rows * x.length, x.length, Form::rectangle,
                              run};
    multiply_rows(x, group, smaller(most, count - first), out.data + first * panel_rows,
                  out.stride);
  }
}

template <class T>
FASTBAYES_INLINE void multiply_triangle(Rows<const T> x, const T* panels, Form form, T* out,
                                        size_t out_stride) {
  // A group of fewer panels is slower, so it comes first, where the panels are short.
  const size_t most = panels_at_once(x.count);
  const size_t others = (x.length - 1) / panel_rows;
  size_t count = 1 + (x.count == 1 ? others % lone_row_panel_block : others % panel_block);
  for (size_t columns = first_panel_rows(x.length); columns <= x.length; count = most) {
    const size_t top = form == Form::triangle ? columns - smaller(columns, panel_rows) : 0;
    // A triangle is summed in one run, or else the order of a panel's sum would depend on its
    // group.
    multiply_rows<T>(x, {panels, columns, form, columns}, count, out + top, out_stride);
    panels += (count * columns + count * (count - 1) / 2 * panel_rows) * panel_rows;
    columns += count * panel_rows;
  }
}

template <class T>
void row_triangular_product(Rows<const T> x, const T* panels, Rows<T> out) {
  multiply_triangle(x, panels, Form::triangle, out.data, out.stride);
}

template <class T>
void row_diagonal_product(Rows<const T> x, const T* coefficients, Rows<T> out) {
  for (size_t r = 0; r < x.count; ++r) {
    for_each_vector<T>(x.length, [&](size_t j, auto load) {
      write(out.data + r * out.stride + j, load(x.data + r * x.stride) * load(coefficients));
    });
  }
}

}  // namespace
}  // namespace fastbayes::detail

// These kernels find matrix products and squared distances on tiles. Every lane runs the same
// operations in the same order, so a row's bits do not depend on its neighbours or its place.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

// Accumulators keep a block of a product in registers. The block has `Rows` lines of the result,
// and the first `Vectors` vectors of each.
template <class T, size_t Rows, size_t Vectors = strip_vectors>
struct Accumulators {
  Vector<T> sums[Rows][Vectors];

  FASTBAYES_INLINE Accumulators() {
    for (size_t r = 0; r < Rows; ++r) {
      for (size_t part = 0; part < Vectors; ++part) sums[r][part] = Vector<T>{};
    }
  }

  FASTBAYES_INLINE void add(const T* coefficients, const Vector<T>* line, size_t first_row) {
    for (size_t r = first_row; r < Rows; ++r) {
      const Vector<T> coefficient = broadcast(coefficients[r]);
      for (size_t part = 0; part < Vectors; ++part) sums[r][part] += coefficient * line[part];
    }
  }

  FASTBAYES_INLINE void add_column(const T* panel, const T* strip, size_t column,
                                   size_t first_row = 0) {
    Vector<T> line[Vectors];
    for (size_t part = 0; part < Vectors; ++part) {
      line[part] = read_part(strip + column * strip_rows<T>, part);
    }
    add(panel + column * panel_rows, line, first_row);
  }

  FASTBAYES_INLINE void add_lines(const T* lines) {
    for (size_t r = 0; r < Rows; ++r) {
      for (size_t part = 0; part < Vectors; ++part)
        sums[r][part] += read_part(lines + r * strip_rows<T>, part);
    }
  }

  // Any further vectors of the strip get copies, so that later steps meet ordinary numbers there.
  FASTBAYES_INLINE void write_lines(T* lines) const {
    for (size_t r = 0; r < Rows; ++r) {
      for (size_t part = 0; part < strip_vectors; ++part) {
        write_part(lines + r * strip_rows<T>, part, sums[r][part < Vectors ? part : 0]);
      }
    }
  }
};

template <class T>
FASTBAYES_INLINE Tile<T> strips_of(Tile<T> tile, size_t first, size_t count) {
  return {strip_of(tile.data, tile.lines, first), count, tile.lines};
}

// Returns how many vectors of a strip have rows that are needed.
template <class T>
FASTBAYES_INLINE size_t vectors_of(Tile<T> x, size_t strip) {
  return strip + 1 < x.strips ? strip_vectors : strip_vectors - x.spare_rows / lanes<T>;
}

// Calls body(first strip, strips, Count<vectors>) for the strips whose vectors are all needed, and
// then for a last one that has fewer.
template <class T, class Body>
FASTBAYES_INLINE void for_each_fill(Tile<T> x, Body body) {
  const size_t last_vectors = vectors_of(x, x.strips - 1);
  const size_t whole = last_vectors == strip_vectors ? x.strips : x.strips - 1;
  if (whole != 0) body(0, whole, Count<strip_vectors>{});
  if (whole == x.strips) return;
  with_count<strip_vectors - 1>(last_vectors, [&](auto vectors) { body(whole, 1, vectors); });
}

// Returns how many rows the first panel of a d x d triangle has.
FASTBAYES_INLINE size_t first_panel_rows(size_t d) { return (d - 1) % panel_rows + 1; }

// A panel of at least this many columns is prefetched. The processor would fetch it too late by
// itself, since it stops at the end of each page.
constexpr size_t least_fetched_columns = 128;
constexpr size_t bytes_fetched_ahead = 4096;

// Adds the squares of rows `top` to `top + Rows` of W (x - mean) to `total`, or starts the total if
// the panel is the `First`. The features on the diagonal are centred here, where they are first
// needed, and kept in `centred` for the panels below, unless this one is the `Last`.
template <class T, size_t Rows, bool First, bool Last = false, bool Fetches = false>
FASTBAYES_INLINE void add_panel_squares(const T* panel, size_t top, const T* x, const T* mean,
                                        T* centred, T* total, Prefetcher& prefetcher) {
  Accumulators<T, Rows> block;
  if constexpr (!First) {
    x += top * strip_rows<T>;
    mean += top;
    const T* const diagonal = panel + top * panel_rows;
    do {
      if constexpr (Fetches)
        prefetch(reinterpret_cast<std::uintptr_t>(panel) + bytes_fetched_ahead);
      block.add_column(panel, centred, 0);
      panel += panel_rows;
      centred += strip_rows<T>;
    } while (panel != diagonal);
  }
  // Each column of the diagonal completes a row, whose registers then serve for the total.
  Vector<T>* sum = block.sums[0];
#pragma GCC unroll 4
  for (size_t c = 0; c < Rows; ++c) {
    const Vector<T> centre = broadcast(mean[c]);
    Vector<T> line[strip_vectors];
    for (size_t part = 0; part < strip_vectors; ++part) {
      line[part] = read_part(x + c * strip_rows<T>, part) - centre;
      if constexpr (!Last) write_part(centred + c * strip_rows<T>, part, line[part]);
    }
    block.add(panel + c * panel_rows, line, c);
    for (size_t part = 0; part < strip_vectors; ++part) {
      const Vector<T> whitened = block.sums[c][part];
      if (c == 0) sum[part] = First ? Vector<T>{} : read_part(total, part);
      sum[part] += whitened * whitened;
    }
    prefetcher.tick();
  }
  for (size_t part = 0; part < strip_vectors; ++part) write_part(total, part, sum[part]);
}

template <class T, size_t FirstRows, bool OnePanel>
FASTBAYES_NOINLINE void full_distances_from(Tile<T> x, Gaussians<T> gaussians, T* centred, T* out,
                                            Upcoming next) {
  const size_t d = OnePanel ? FirstRows : x.lines;
  Prefetcher prefetcher(next, gaussians.count * x.strips * d);
  for (size_t k = 0; k < gaussians.count; ++k) {
    const T* mean = gaussians.means + k * d;
    const T* panel = gaussians.coefficients + k * gaussians.coefficient_stride;
    T* totals = out + k * strip_rows<T>;
    for (size_t s = 0; s < x.strips; ++s) {
      add_panel_squares<T, FirstRows, true, OnePanel>(
          panel, 0, strip_of(x.data, d, s), mean, strip_of(centred, d, s),
          strip_of(totals, gaussians.count, s), prefetcher);
    }
    for (size_t top = FirstRows; top < d; top += panel_rows) {
      panel += top * panel_rows;
      size_t s = 0;
      // Only the first strip waits for the panel. The others find it in the cache.
      if (top >= least_fetched_columns) {
        add_panel_squares<T, panel_rows, false, false, true>(panel, top, x.data, mean, centred,
                                                             totals, prefetcher);
        ++s;
      }
      for (; s < x.strips; ++s) {
        add_panel_squares<T, panel_rows, false>(panel, top, strip_of(x.data, d, s), mean,
                                                strip_of(centred, d, s),
                                                strip_of(totals, gaussians.count, s), prefetcher);
      }
    }
  }
}

template <class T>
void full_distances(Tile<T> x, const Gaussians<T>& gaussians, T* centred, T* out, Upcoming next) {
  with_count<panel_rows>(first_panel_rows(x.lines), [&](auto rows) {
    const auto kernel = x.lines <= panel_rows ? full_distances_from<T, rows.value, true>
                                              : full_distances_from<T, rows.value, false>;
    kernel(x, gaussians, centred, out, next);
  });
}

// Writes the lines of the product that the panel starting at row `top` gives.
template <class T, size_t Rows>
void triangular_panel(Tile<T> x, const T* panel, size_t top, T* out) {
  for (size_t s = 0; s < x.strips; ++s) {
    const T* strip = strip_of(x.data, x.lines, s);
    Accumulators<T, Rows> block;
    for (size_t j = 0; j < top; ++j) block.add_column(panel, strip, j);
#pragma GCC unroll 4
    for (size_t c = 0; c < Rows; ++c) block.add_column(panel, strip, top + c, c);
    block.write_lines(strip_of(out, x.lines, s) + top * strip_rows<T>);
  }
}

template <class T>
void triangular_product(Tile<T> x, const T* panels, T* out) {
  const size_t first_rows = first_panel_rows(x.lines);
  with_count<panel_rows>(first_rows,
                         [&](auto rows) { triangular_panel<T, rows.value>(x, panels, 0, out); });
  for (size_t top = first_rows; top < x.lines; top += panel_rows) {
    panels += top * panel_rows;
    triangular_panel<T, panel_rows>(x, panels, top, out);
  }
}

template <class T>
void diagonal_product(Tile<T> x, const T* coefficients, T* out) {
  for (size_t line = 0; line < x.strips * x.lines; line += x.lines) {
    for (size_t j = 0; j < x.lines; ++j) {
      const size_t at = (line + j) * strip_rows<T>;
      for (size_t part = 0; part < strip_vectors; ++part) {
        write_part(out + at, part, read_part(x.data + at, part) * coefficients[j]);
      }
    }
  }
}

// Calls body(first, Count<size>) for groups of nearly equal size, at most Most. A small last group
// would have too few sums to hide their latency.
template <size_t Most, class Body>
FASTBAYES_INLINE void for_each_group(size_t count, Body body) {
  const size_t groups = (count + Most - 1) / Most;
  for (size_t group = 0, first = 0; group < groups; ++group) {
    const size_t size = count / groups + (group < count % groups ? 1 : 0);
    with_count<Most>(size, [&](auto rows) { body(first, rows); });
    first += size;
  }
}

// A product finds this many lines at once. AVX-512 takes more, because it has twice the registers,
// and a strip of twice the bytes to read for each group.
constexpr size_t rows_at_once = for_width(panel_rows, panel_rows, 9);

// Writes `Rows` lines of the product, from line `first` on. The prefetcher is passed and returned
// by value, so that it can stay in registers.
template <class T, size_t Rows, size_t Vectors>
FASTBAYES_NOINLINE Prefetcher product_group(Tile<T> x, const T* panels, size_t first, Tile<T> out,
                                            Prefetcher prefetcher) {
  // The rows may lie in several panels.
  const T* rows[Rows];
  for (size_t r = 0; r < Rows; ++r) {
    rows[r] = panels + (first + r) / panel_rows * panel_rows * x.lines + (first + r) % panel_rows;
  }
  const T* line = x.data;
  for (size_t s = 0; s < x.strips; ++s) {
    Accumulators<T, Rows, Vectors> block;
    size_t at = 0;
    do {
      Vector<T> parts[Vectors];
      for (size_t part = 0; part < Vectors; ++part) parts[part] = read_part(line, part);
      for (size_t r = 0; r < Rows; ++r) {
        const Vector<T> coefficient = broadcast(rows[r][at]);
        for (size_t part = 0; part < Vectors; ++part)
          block.sums[r][part] += coefficient * parts[part];
      }
      prefetcher.tick();
      line += strip_rows<T>;
      at += panel_rows;
    } while (at != x.lines * panel_rows);
    block.write_lines(strip_of(out.data, out.lines, s) + first * strip_rows<T>);
  }
  return prefetcher;
}

// Multiplies one panel by one run of `length` features. The first run starts the lines, and a later
// one adds to them.
template <class T, size_t Rows, size_t Vectors>
FASTBAYES_INLINE void add_run(const T* strip, const T* panel, size_t length, bool is_first,
                              std::uintptr_t next_panel, T* lines) {
  Accumulators<T, Rows, Vectors> block;
  size_t j = 0;
  do {
    prefetch(next_panel + j * panel_rows * sizeof(T));
    block.add_column(panel, strip, j);
  } while (++j < length);
  if (!is_first) block.add_lines(lines);
  block.write_lines(lines);
}

// Does the work of add_run for two whole panels and one vector of rows, since with one panel that
// vector would have too few sums to hide their latency.
template <class T>
FASTBAYES_INLINE void add_thin_runs(const T* strip, const T* panel, size_t panel_size,
                                    size_t length, bool is_first, T* lines) {
  Accumulators<T, panel_rows, 1> upper;
  Accumulators<T, panel_rows, 1> lower;
  size_t j = 0;
  do {
    upper.add_column(panel, strip, j);
    lower.add_column(panel + panel_size, strip, j);
  } while (++j < length);
  T* const lower_lines = lines + panel_rows * strip_rows<T>;
  if (!is_first) {
    upper.add_lines(lines);
    lower.add_lines(lower_lines);
  }
  upper.write_lines(lines);
  lower.write_lines(lower_lines);
}

// Multiplies a band of panels by one run of one strip, for `count` lines of the result.
template <class T, size_t Vectors>
FASTBAYES_INLINE void add_band(const T* strip, const T* panel, size_t panel_size, size_t length,
                               bool is_first, size_t count, T* lines, Prefetcher& prefetcher) {
  size_t top = 0;
  if constexpr (Vectors == 1) {
    for (; top + 2 * panel_rows <= count; top += 2 * panel_rows) {
      add_thin_runs(strip, panel, panel_size, length, is_first, lines + top * strip_rows<T>);
      panel += 2 * panel_size;
    }
  }
  for (; top < count; top += panel_rows, panel += panel_size) {
    with_count<panel_rows>(
        count - top, [&](auto rows) __attribute__((always_inline)) {
          add_run<T, rows.value, Vectors>(
              strip, panel, length, is_first,
              reinterpret_cast<std::uintptr_t>(panel) + panel_size * sizeof(T),
              lines + top * strip_rows<T>);
        });
    prefetcher.tick();
  }
}

// A band of panels stays in the second-level cache for all the strips, and a run of one strip in
// the first for all of the band.
template <class T>
void product_in_runs(Tile<T> x, const T* panels, Tile<T> out, Upcoming next) {
  constexpr size_t band_lines = 128;
  static_assert(band_lines % panel_rows == 0, "A band must start with a panel.");
  const size_t end = out.lines;
  const size_t d = x.lines;
  const size_t runs = (d + features_per_run - 1) / features_per_run;
  Prefetcher prefetcher(next, (end + panel_rows - 1) / panel_rows * runs * x.strips);
  for (size_t band = 0; band < end; band += band_lines) {
    for (size_t left = 0; left < d; left += features_per_run) {
      for (size_t s = 0; s < x.strips; ++s) {
        with_count<strip_vectors>(vectors_of(x, s), [&](auto vectors) {
          add_band<T, vectors.value>(strip_of(x.data, d, s) + left * strip_rows<T>,
                                     panels + band * d + left * panel_rows, panel_rows * d,
                                     smaller(features_per_run, d - left), left == 0,
                                     smaller(band_lines, end - band),
                                     strip_of(out.data, end, s) + band * strip_rows<T>, prefetcher);
        });
      }
    }
  }
}

template <class T>
void product(Tile<T> x, const T* panels, bool first_is_zero, Tile<T> out, Upcoming next) {
  if (out.lines >= least_lines_for_runs && x.lines > features_per_run)
    return product_in_runs(x, panels, out, next);
  const size_t zero_rows = first_is_zero && out.lines > 1 ? 1 : 0;
  if (zero_rows != 0) {
    for (size_t s = 0; s < x.strips; ++s)
      Accumulators<T, 1>().write_lines(strip_of(out.data, out.lines, s));
  }
  const size_t count = out.lines - zero_rows;
  Prefetcher prefetcher(next, (count + rows_at_once - 1) / rows_at_once * x.strips * x.lines);
  for_each_group<rows_at_once>(count, [&](size_t first, auto rows) {
    for_each_fill(x, [&](size_t strip, size_t strips, auto vectors) {
      prefetcher = product_group<T, decltype(rows)::value, vectors.value>(
          strips_of(x, strip, strips), panels, zero_rows + first, strips_of(out, strip, strips),
          prefetcher);
    });
  });
}

// The sums of this many classes leave registers for a line, a mean, a coefficient and a difference.
constexpr size_t classes_at_once = for_width(3, 3, 5);

// Writes the squared distances from `Classes` Gaussians, from Gaussian `first` on. Diagonal and
// spherical covariances are *separable*: each feature adds a term of its own.
template <class T, size_t Classes, size_t Vectors, bool Diagonal>
FASTBAYES_NOINLINE Prefetcher separable_group(Tile<T> x, Gaussians<T> gaussians, size_t first,
                                              T* out, Prefetcher prefetcher) {
  const size_t d = x.lines;
  const T* means = gaussians.means + first * d;
  const T* coefficients = gaussians.coefficients + first * gaussians.coefficient_stride;
  for (size_t s = 0; s < x.strips; ++s) {
    const T* strip = strip_of(x.data, d, s);
    Accumulators<T, Classes, Vectors> block;
    size_t j = 0;
    do {
      for (size_t k = 0; k < Classes; ++k) {
        for (size_t part = 0; part < Vectors; ++part) {
          Vector<T> from_mean = read_part(strip + j * strip_rows<T>, part) - means[k * d + j];
          if constexpr (Diagonal) from_mean *= coefficients[k * gaussians.coefficient_stride + j];
          block.sums[k][part] += from_mean * from_mean;
        }
      }
      prefetcher.tick();
    } while (++j < d);
    if constexpr (!Diagonal) {
      for (size_t k = 0; k < Classes; ++k) {
        for (size_t part = 0; part < Vectors; ++part) {
          block.sums[k][part] *= coefficients[k * gaussians.coefficient_stride];
        }
      }
    }
    block.write_lines(strip_of(out, gaussians.count, s) + first * strip_rows<T>);
  }
  return prefetcher;
}

template <class T, bool Diagonal>
void separable_distances(Tile<T> x, const Gaussians<T>& gaussians, T* out, Upcoming next) {
  const size_t groups = (gaussians.count + classes_at_once - 1) / classes_at_once;
  Prefetcher prefetcher(next, groups * x.strips * x.lines);
  for_each_group<classes_at_once>(gaussians.count, [&](size_t first, auto count) {
    for_each_fill(x, [&](size_t strip, size_t strips, auto vectors) {
      prefetcher = separable_group<T, decltype(count)::value, vectors.value, Diagonal>(
          strips_of(x, strip, strips), gaussians, first, strip_of(out, gaussians.count, strip),
          prefetcher);
    });
  });
}

}  // namespace
}  // namespace fastbayes::detail

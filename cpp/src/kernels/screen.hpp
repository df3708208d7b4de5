// These are the kernels of the shortcut for decisions. docs/numerics.md derives the bound that they
// apply.
#pragma once

#include "kernels/products.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

using Floats = Vector<float>;

inline void narrow(Tile<double> wide, float* out) {
  static_assert(strip_rows<float> == 2 * strip_rows<double>);
  using Half = Vector<float, vector_bytes / 2>;
  const size_t d = wide.lines;
  for (size_t s = 0; s < wide.strips + wide.strips % 2; ++s) {
    // If the number of strips is odd, the last one fills both halves.
    const double* from = strip_of(wide.data, d, smaller(s, wide.strips - 1));
    float* to = strip_of(out, d, s / 2) + s % 2 * strip_rows<double>;
    for (size_t j = 0; j < d; ++j, from += strip_rows<double>, to += strip_rows<float>) {
      for (size_t part = 0; part < strip_vectors; ++part) {
        write(to + part * lanes<double>, __builtin_convertvector(read_part(from, part), Half));
      }
    }
  }
}

inline void norms(Tile<float> x, const float* scales, float* out) {
  const size_t d = x.lines;
  for (size_t s = 0; s < x.strips; ++s) {
    const float* strip = strip_of(x.data, d, s);
    // Two sets of sums take turns, to hide their latency.
    Accumulators<float, 2> block;
    const auto add = [&](size_t set, size_t j) __attribute__((always_inline)) {
      for (size_t part = 0; part < strip_vectors; ++part) {
        const Floats scaled = read_part(strip + j * strip_rows<float>, part) * scales[j];
        block.sums[set][part] += scaled * scaled;
      }
    };
    if (d % 2 != 0) add(0, 0);
    for (size_t j = d % 2; j < d; j += 2) {
      add(0, j);
      add(1, j + 1);
    }
    for (size_t part = 0; part < strip_vectors; ++part) {
      write_part(out + s * strip_rows<float>, part, block.sums[0][part] + block.sums[1][part]);
    }
  }
}

// Adds x[i] * ((L x)[i] + slopes[i]) to `total`, for each row i of the panel that starts at `top`.
template <size_t Rows>
FASTBAYES_INLINE void add_panel_terms(const float* panel, size_t top, const float* strip,
                                      const float* slopes, float* total, Prefetcher& prefetcher) {
  Accumulators<float, Rows> block;
  for (size_t j = 0; j < top; ++j) block.add_column(panel, strip, j);
#pragma GCC unroll 4
  for (size_t c = 0; c < Rows; ++c) block.add_column(panel, strip, top + c, c);
  for (size_t part = 0; part < strip_vectors; ++part) {
    Floats sum = read_part(total, part);
#pragma GCC unroll 4
    for (size_t r = 0; r < Rows; ++r)
      sum += (block.sums[r][part] + slopes[top + r]) *
             read_part(strip + (top + r) * strip_rows<float>, part);
    write_part(total, part, sum);
  }
  prefetcher.tick();
}

inline void quadratic(Tile<float> x, const float* panels, const float* slopes, float* out,
                      Upcoming next) {
  const size_t first_rows = first_panel_rows(x.lines);
  Prefetcher prefetcher(next, x.strips * ((x.lines + panel_rows - 1) / panel_rows));
  for (size_t s = 0; s < x.strips; ++s) {
    const float* strip = strip_of(x.data, x.lines, s);
    const float* panel = panels;
    Accumulators<float, 2>().write_lines(strip_of(out, 2, s));
    float* total = strip_of(out, 2, s) + strip_rows<float>;
    with_count<panel_rows>(
        first_rows, [&](auto rows) __attribute__((always_inline)) {
          add_panel_terms<rows.value>(panel, 0, strip, slopes, total, prefetcher);
        });
    for (size_t top = first_rows; top < x.lines; top += panel_rows) {
      panel += top * panel_rows;
      add_panel_terms<panel_rows>(panel, top, strip, slopes, total, prefetcher);
    }
  }
}

FASTBAYES_INLINE Floats score_error(Floats score, ErrorBound bound, Floats norm) {
  return bound.relative * magnitude(score) + (bound.per_norm * norm + bound.absolute);
}

// A class that scores below this loses to `best` on the dense path too.
FASTBAYES_INLINE Floats contention_floor(Floats best, ErrorBound bound, Floats norm) {
  // Both scores may be wrong. The extra tenth allows for the loser's error being the greater.
  constexpr float errors_to_settle = 2.1F;
  return best - errors_to_settle * score_error(best, bound, norm);
}

inline void mark_doubtful(Tile<float> raw, Affine<float> score, ErrorBound bound,
                          const float* norms, const float* best, std::int32_t* index) {
  for (size_t s = 0; s < raw.strips; ++s) {
    const size_t first = s * strip_rows<float>;
    Floats floors[strip_vectors];
    // A true comparison is -1, so subtracting it counts a loser.
    Words losers[strip_vectors];
    for (size_t part = 0; part < strip_vectors; ++part) {
      floors[part] =
          contention_floor(read_part(best + first, part), bound, read_part(norms + first, part));
      losers[part] = Words{};
    }
    const float* line = strip_of(raw.data, raw.lines, s);
    for (size_t k = 0; k < raw.lines; ++k, line += strip_rows<float>) {
      for (size_t part = 0; part < strip_vectors; ++part) {
        losers[part] -= read_part(line, part) * score.factor + score.offsets[k] < floors[part];
      }
    }
    for (size_t part = 0; part < strip_vectors; ++part) {
      // A row is settled if every class but one loses. A true comparison is -1, which is
      // `no_winner`.
      const Words doubt = losers[part] != static_cast<std::int32_t>(raw.lines - 1);
      write_part(index + first, part, read_part(index + first, part) | doubt);
    }
  }
}

inline void mark_doubtful_actions(Tile<float> regrets, const float* offsets, ErrorBound bound,
                                  float tail, const float* norms, const float* best,
                                  const float* least, std::int32_t* index) {
  // Two regrets may each be wrong by a factor exp(error). Up to greatest_error, exp(2 error) is
  // below 1 + growth * error. A row with a greater error is always in doubt.
  constexpr float greatest_error = 0.1F;
  constexpr float growth = 2.3F;
  for (size_t s = 0; s < regrets.strips; ++s) {
    const size_t first = s * strip_rows<float>;
    for (size_t part = 0; part < strip_vectors; ++part) {
      const Floats error =
          score_error(read_part(best + first, part), bound, read_part(norms + first, part));
      const Floats ceiling = tail - read_part(least + first, part) * (1.0F + growth * error);
      Words losers = {};
      const float* line = strip_of(regrets.data, regrets.lines, s);
      for (size_t a = 0; a < regrets.lines; ++a, line += strip_rows<float>)
        losers -= read_part(line, part) - offsets[a] > ceiling;
      const Words doubt =
          (losers != static_cast<std::int32_t>(regrets.lines - 1)) | ~(error <= greatest_error);
      write_part(index + first, part, read_part(index + first, part) | doubt);
    }
  }
}

template <size_t FirstRows>
FASTBAYES_NOINLINE double abandoning_distances_from(Tile<float> x, Gaussians<float> gaussians,
                                                    const std::int32_t* order, Affine<float> score,
                                                    ErrorBound bound, float* centred, float* out) {
  const size_t d = x.lines;
  // There is no next tile to fetch, but add_panel_squares takes a prefetcher.
  Prefetcher idle({reinterpret_cast<std::uintptr_t>(out), 0}, 1);
  float floors[strip_rows<float>];
  for (float& floor : floors) floor = -__builtin_inff();
  size_t work = 0;
  for (size_t turn = 0; turn < gaussians.count; ++turn) {
    const auto k = static_cast<size_t>(order[turn]);
    const float* mean = gaussians.means + k * d;
    const float* panel = gaussians.coefficients + k * gaussians.coefficient_stride;
    float* total = out + k * strip_rows<float>;
    const auto scored = [&](size_t part) {
      return read_part(total, part) * score.factor + score.offsets[k];
    };
    // A sum of squares only grows, so a class that is below every row's floor stays there.
    const auto is_out = [&] {
      Words below = ~Words{};
      for (size_t part = 0; part < strip_vectors; ++part)
        below &= scored(part) < read_part(floors, part);
      return all_set(below);
    };
    add_panel_squares<float, FirstRows, true>(panel, 0, x.data, mean, centred, total, idle);
    size_t top = FirstRows;
    for (; top < d && !is_out(); top += panel_rows) {
      panel += top * panel_rows;
      add_panel_squares<float, panel_rows, false>(panel, top, x.data, mean, centred, total, idle);
    }
    // The first `top` rows of W take top (top + 3) / 2 multiply-adds, their squares included.
    work += top * (top + 3);
    // Only a class that was scored in full can raise the floors.
    if (top != d) continue;
    for (size_t part = 0; part < strip_vectors; ++part) {
      const Floats floor = contention_floor(scored(part), bound, Floats{});
      const Floats old = read_part(floors, part);
      write_part(floors, part, floor > old ? floor : old);
    }
  }
  return static_cast<double>(work) / static_cast<double>(gaussians.count * d * (d + 3));
}

inline double abandoning_distances(Tile<float> x, const Gaussians<float>& gaussians,
                                   const std::int32_t* order, Affine<float> score, ErrorBound bound,
                                   float* centred, float* out) {
  double share = 0.0;
  with_count<panel_rows>(first_panel_rows(x.lines), [&](auto rows) {
    share = abandoning_distances_from<rows.value>(x, gaussians, order, score, bound, centred, out);
  });
  return share;
}

}  // namespace
}  // namespace fastbayes::detail

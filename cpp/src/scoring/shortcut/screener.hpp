// Decides rows in float32, and says which of them the screen's bound leaves in doubt.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "fastbayes/view.hpp"
#include "scoring/shortcut/judge.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

// A window is a run of rows to decide. It has them as features, and also as the caller gave them,
// which is where amounts are read.
struct Window {
  MatrixView rows;
  MatrixView given_rows;

  Window part(std::size_t first, std::size_t count) const {
    return {rows_of(rows, first, count), rows_of(given_rows, first, count)};
  }
};

// Both screen() and abandon() write a decision for each row, or `no_winner` if it is in doubt.
class Screener {
 public:
  static std::size_t tile_rows(const Densities& densities);

  // With `uses_form`, two Gaussians are scored by one quadratic form, if the model's screen has
  // one.
  Screener(const Query& query, Method method, ErrorBound bound, bool uses_form);

  // Scores every class.
  void screen(const Window& window, std::int32_t* winners);
  // Groups rows by a guess at their winner, and abandons the other classes as early as it can.
  // Returns the share of screen()'s arithmetic that it did. It gives up, leaving the winners
  // undefined, if each of a few sampled strips needs more than `most_work`.
  std::optional<double> abandon(const Window& window, double most_work, std::int32_t* winners);

 private:
  Tile<float> load(const MatrixView& rows, std::size_t first, std::size_t count);
  // Writes the guesses, and returns the keys by which to group the rows.
  std::vector<std::int32_t> guess(const MatrixView& rows, std::int32_t* winners);
  void put_guesses_first(Span<const std::size_t> rows, const std::int32_t* guesses);
  // Replaces the guesses of one strip of the rows by their winners. Returns its share of the work.
  double abandon_in_strip(const Window& window, Span<const std::size_t> strip,
                          std::int32_t* winners);

  const Query& query_;
  const Screen& screen_;
  const Densities& densities_;
  const bool uses_form_;
  const KernelTable& kernels_;
  const std::size_t tile_rows_;
  Gaussians<float> gaussians_;
  Judge judge_;

  Aligned<double> wide_;
  Aligned<double> staging_;
  Aligned<float> features_;
  Aligned<float> centred_;
  Aligned<float> raw_;
  Aligned<float> norms_;
  Aligned<float> best_;
  Aligned<std::int32_t> tile_winners_;
  std::vector<std::int32_t> class_order_;
  std::vector<char> gathered_;
  std::vector<char> gathered_as_given_;
};

// Returns the numbers from 0 up to `count`, sorted stably by keys that are `no_winner` or below
// `limit`.
std::vector<std::size_t> sorted_by(const std::int32_t* keys, std::size_t count, std::size_t limit);

}  // namespace fastbayes::detail

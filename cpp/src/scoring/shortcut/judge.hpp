// From a tile of the screen's raw scores to decisions, where its bound shows them to be the dense
// path's. docs/numerics.md carries the bound through mixtures, losses and outliers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "scoring/plan.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

class Judge {
 public:
  // The second Gaussian's raw score lacks `constant`.
  Judge(const Query& query, Method method, ErrorBound bound, double constant,
        std::size_t tile_rows);

  // Of the Gaussians.
  Affine<float> scores() const { return {plan_.scores.factor, offsets_.data()}; }
  // By which a class is out of contention: with a loss, it must be far behind.
  ErrorBound abandoning_bound() const;

  // Writes a decision for each lane, or `no_winner`. The tile is left undefined. If it
  // `is_partial`, the sums of abandoned classes were left unfinished. The rows are read only for
  // their amounts.
  void decide(const Source& rows, Tile<float> raw, const float* norms, bool is_partial,
              std::int32_t* decisions);

 private:
  void choose_actions(const Source& rows, Tile<float> ranked, Affine<float> ranking,
                      const float* norms, std::int32_t* decisions);

  const Query& query_;
  const Plan<float> plan_;
  const KernelTable& kernels_;
  const ErrorBound bound_;
  // Of the classes' scores, or with a loss of their odds.
  ErrorBound class_bound_;
  // What the classes far behind the best can add to a regret, for amounts up to 1.
  float tail_ = 0;
  float outlier_tolerance_ = 0;

  Aligned<float> offsets_;
  Aligned<float> class_scores_;
  Aligned<float> amounts_;
  Aligned<float> regrets_;
  Aligned<float> best_;
  Aligned<float> least_;
  Aligned<float> margins_;
  Aligned<std::int32_t> indices_;
};

}  // namespace fastbayes::detail

// Turns a tile of the screen's raw scores into decisions, for the rows where its bound proves that
// the dense path would agree. docs/numerics.md carries the bound through mixtures, losses and
// outliers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "scoring/plan.hpp"
#include "support/aligned.hpp"

namespace fastbayes::detail {

class Judge {
 public:
  // `bound` is that of the Gaussians' scores. The quadratic form leaves `constant` out of the
  // second Gaussian's raw score, and the other forms pass 0.
  Judge(const Query& query, Method method, ErrorBound bound, double constant,
        std::size_t tile_rows);

  // Returns the map from raw scores to the Gaussians' scores.
  Affine<float> scores() const { return {plan_.scores.factor, offsets_.data()}; }
  // Returns the bound by which a class is out of contention. Under a loss it must be far behind.
  ErrorBound abandoning_bound() const;

  // Writes a decision for each lane, or `no_winner`, and leaves the tile undefined. A tile that
  // `is_partial` is one strip, in which abandoned classes have unfinished sums. The rows are read
  // only for their amounts.
  void decide(const Source& rows, Tile<float> raw, const float* norms, bool is_partial,
              std::int32_t* decisions);

 private:
  void choose_actions(const Source& rows, Tile<float> ranked, Affine<float> ranking,
                      const float* norms, std::int32_t* decisions);

  const Query& query_;
  const Plan<float> plan_;
  const KernelTable& kernels_;
  const ErrorBound bound_;
  // This bounds the error of the classes' scores or, under a loss, the relative error of their
  // odds.
  ErrorBound class_bound_;
  // The classes far behind the best add at most this to a regret, for amounts up to 1.
  float tail_ = 0;
  // A squared distance must be this far from its outlier limit to be sure of its side.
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

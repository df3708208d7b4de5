// Refinement moves a model's Gaussians so that their posteriors fit the training rows better. It is
// known in speech recognition as maximum mutual information. docs/numerics.md gives the objective.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "model/state.hpp"
#include "training/adjustment.hpp"
#include "training/descent.hpp"
#include "training/training_set.hpp"

namespace fastbayes::detail {

// Throws unless this is a strength of the penalty that refinement takes.
void check_strength(double strength);

class Refinement {
 public:
  // The rows must outlive it. The model's temperature is held, and an encoder is passed over.
  Refinement(SharedModel start, const TrainingSet& rows);

  // Weakens the penalty in stages, with a few steps of descent at each. To stop on the way at a
  // power of 4 does not change where the rest of the way ends.
  void relax_to(double strength, const Execution& execution);
  SharedModel model(const Execution& execution) const;

  // The objective. A point has a run for each component: the change of its offset, over the
  // temperature, and then its adjustment.
  std::size_t dimensions() const { return members_.size() * run_size(); }
  Slope slope_at(const std::vector<double>& point, double strength, const Execution& execution);

 private:
  std::size_t run_size() const { return 1 + adjustables_.front().size(); }
  const Adjustable& adjustable(std::size_t i) const {
    return adjustables_[i % adjustables_.size()];
  }
  template <class Work>
  void for_each_component(const Execution& execution, Work work) const;
  Question question_at(const std::vector<double>& point, const Execution& execution) const;
  void measure(const std::vector<double>& point, const Execution& execution);

  SharedModel start_;
  const TrainingSet& rows_;
  // The components that have a share, class by class, and where each class starts among those.
  std::vector<std::size_t> members_;
  std::vector<std::size_t> starts_;
  // There is one for each member, or one for all if they share a covariance.
  std::vector<Adjustable> adjustables_;

  double strength_ = std::numeric_limits<double>::infinity();
  std::vector<double> point_;
  // The rows' part of the objective at the last point that was measured. Its curvature is that of
  // the first point.
  std::vector<double> measured_point_;
  Slope measured_{};
};

// The whole way, in one call. With `over_all`, the features are only a sample.
SharedModel refined(SharedModel start, const LabelledRows& features, double strength,
                    const Execution& execution, const Expect& over_all = nullptr);

// The same from raw rows, which it first encodes if the model has an encoder.
SharedModel refined_on_rows(SharedModel start, const LabelledRows& data, double strength,
                            const Execution& execution);

}  // namespace fastbayes::detail

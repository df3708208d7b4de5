// Refinement moves a model's Gaussians so that their posteriors fit the training rows better. It is
// known in speech recognition as maximum mutual information.
//
// A component starts with the mean m, the whitener W and the offset o, which is the logarithm of
// its share and its peak. With a number a, a vector b and a matrix A (adjustment.hpp), its score at
// a row x becomes
//
//   o + a + tr A - |(I + A) (W (x - m) - b)|^2 / 2.
//
// The scores give the posteriors P (decision_pass.hpp). With w a row's weight, y its class, T the
// model's temperature and L the *strength* of the penalty, refinement minimises
//
//   sum over the rows of -w ln(P(y | x) + least_posterior)
//     + L / (2 T^2) sum over the components of (a^2 + |b|^2 + shape_penalty |A|^2).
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
  // The rows must outlive this object. The model's temperature stays fixed. Its encoder is not
  // applied, so the rows must be encoded already.
  Refinement(SharedModel start, const TrainingSet& rows);

  // Weakens the penalty in stages, with a few steps of descent at each. The stages are powers of 4,
  // so stopping at one of those and then going on gives the same result as one call.
  void relax_to(double strength, const Execution& execution);
  // Returns the model at the point that has been reached.
  SharedModel model(const Execution& execution) const;

  // These two expose the objective. A point has a *run* of numbers for each component: first a / T,
  // and then its adjustment.
  std::size_t dimensions() const { return members_.size() * run_size(); }
  Slope slope_at(const std::vector<double>& point, double strength, const Execution& execution);

 private:
  std::size_t run_size() const { return 1 + adjustables_.front().size(); }
  const Adjustable& adjustable(std::size_t i) const {
    return adjustables_[i % adjustables_.size()];
  }
  template <class Work>
  void for_each_component(const Execution& execution, Work work) const;
  // Returns the question whose Gaussians and offsets are those at this point.
  Question question_at(const std::vector<double>& point, const Execution& execution) const;
  // Makes a pass over the rows, and keeps their part of the objective in `measured_`.
  void measure(const std::vector<double>& point, const Execution& execution);

  SharedModel start_;
  const TrainingSet& rows_;
  // The members are the components that have a share, class by class. Class k has those from
  // starts_[k] up to starts_[k + 1].
  std::vector<std::size_t> members_;
  std::vector<std::size_t> starts_;
  // There is one for each member, or one for all if they share a covariance.
  std::vector<Adjustable> adjustables_;

  double strength_ = std::numeric_limits<double>::infinity();
  std::vector<double> point_;
  // `measured_` is the rows' part of the objective at the last point that was measured. Its
  // curvature stays that of the first point.
  std::vector<double> measured_point_;
  Slope measured_{};
};

// Returns the model refined to this strength. With `over_all`, the features are only a sample, as
// TrainingSet describes.
SharedModel refined(SharedModel start, const LabelledRows& features, double strength,
                    const Execution& execution, const Expect& over_all = nullptr);

// Refines on raw rows, which it first encodes if the model has an encoder.
SharedModel refined_on_rows(SharedModel start, const LabelledRows& data, double strength,
                            const Execution& execution);

}  // namespace fastbayes::detail

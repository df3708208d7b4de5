// The start, the loop and the maximising step of EM. The expecting step is in em_pass.cpp.
//
// The means start at k-means centres, and a first pass gives each row wholly to the nearest. Each
// later pass shares a row among its class's components by the probability that it came from each. A
// component thus gets a weight n, a mean, and a scatter S about that mean. Its covariance becomes
//
//   (S + c P) / (n + c), where P = C / M^(2 / d) and c = component_prior d.
//
// C is the class's covariance, M is its number of components, and d is the number of features in
// use. So the prior P has 1 / M of the class's volume, and counts as c rows. For a shared
// covariance, S and n are summed over all components, and M is the mean over the classes.
#include "training/em.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "model/rounding.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "training/k_means.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A class may ask for up to most_components, and gets at most one for every rows_per_component.
constexpr size_t most_components = 256;
constexpr double rows_per_component = 20.0;
// A component with less weight is dropped.
constexpr double least_rows = 2.0;
// The prior counts as at least this share of a component's rows, so that its covariance stays
// invertible even if `component_prior` is 0.
constexpr double least_prior_share = 1e-6;
// For the start, the unit of a feature of few values is this many times its range.
constexpr double ranges_per_unit = 3.0;
// The start takes about this many operations for each row, which decides the number of threads.
constexpr double start_operations = 1e4;
// The seed is multiplied by this, 2^64 over the golden ratio, before a class's index is added. So
// class k + 1 under one seed does not repeat class k under the next.
constexpr std::uint64_t seed_spacing = 0x9E3779B97F4A7C15;
// A class's weight is raised by this share before it is rounded down to a number of components, so
// that the order in which the weights were added does not decide.
constexpr double class_weight_slack = 1e-12;

// The components as they stand between two steps. A component's count is its part of its class's
// weight. Class k has the components from starts[k] up to starts[k + 1].
struct Guess {
  std::vector<size_t> starts;
  ModelParameters parameters;
  std::vector<double> counts;
};

bool has_no_class(const std::vector<bool>& chosen) {
  return std::count(chosen.begin(), chosen.end(), true) == 0;
}

class Fitter {
 public:
  Fitter(const ModelState& plain, const TrainingSet& rows, const MixtureOptions& options,
         const Execution& execution)
      : plain_(plain),
        unsplit_(plain.components->parameters),
        options_(options),
        execution_(execution),
        rows_(rows),
        phases_(rows.phases(execution, options.steps + 2)),
        d_(unsplit_.n_features),
        covariance_size_(covariance_size(unsplit_.structure.type, d_)),
        used_(features_in_use(d_, unsplit_.ignored_features)),
        prior_rows_(options.component_prior * static_cast<double>(used_.size())),
        classes_(rows.at_hand()) {
    for (size_t k = 0; k < classes_.size(); ++k) {
      wanted_.push_back(used_.empty() ? 1 : components_granted(options, k, classes_[k].weight));
    }
    const size_t total = std::accumulate(wanted_.begin(), wanted_.end(), size_t{0});
    if (total > max_classes) {
      fail("the classes would have ", total, " components in all, past the limit of ", max_classes,
           "; ask for fewer");
    }
    check_model_size(unsplit_.structure, total, d_);
  }

  SharedModel run() && {
    ModelParameters units = pooled_units();
    Whitening standardising(units, {}, Execution{1});
    start(standardising);
    // A class is active while its components still move. One with a single component of its own
    // covariance is finished from the start.
    std::vector<bool> active(classes_.size());
    for (size_t k = 0; k < classes_.size(); ++k)
      active[k] = unsplit_.structure.shared || components_in(k) > 1;
    if (guess_.counts.size() == classes_.size()) return make_model(plain_);
    units.means = guess_.parameters.means;
    maximise(
        expect(Scope::nearest_in_own_class, std::move(units), std::move(standardising), active, 1)
            .sums,
        active);

    std::vector<double> before(classes_.size(), -std::numeric_limits<double>::infinity());
    for (size_t step = 0; step < options_.steps; ++step) {
      if (has_no_class(active)) break;
      Whitening whitening = factored(guess_.parameters, phases_.at_start_of(step + 2));
      const PassSums pass =
          expect(Scope::own_class, guess_.parameters, std::move(whitening), active, step + 2);
      const std::vector<size_t> old_starts = guess_.starts;
      maximise(pass.sums, active);
      std::vector<bool> moving = active;
      for (size_t k = 0; k < classes_.size(); ++k) {
        const double gain = pass.totals[k] - std::exchange(before[k], pass.totals[k]);
        const bool lost_one = components_in(k) != old_starts[k + 1] - old_starts[k];
        moving[k] =
            active[k] && (lost_one || std::abs(gain) >= options_.tolerance * classes_[k].weight);
      }
      // A shared covariance needs every class's rows.
      if (!unsplit_.structure.shared || has_no_class(moving)) active = moving;
    }
    return finish();
  }

 private:
  size_t components_in(size_t k) const { return guess_.starts[k + 1] - guess_.starts[k]; }

  // Makes one pass over the rows of the active classes.
  PassSums expect(Scope scope, ModelParameters gaussians, Whitening whitening,
                  std::vector<bool> active, size_t phase) const {
    std::vector<double> offsets(guess_.counts.size(), 0.0);
    if (scope == Scope::own_class) {
      for (size_t m = 0; m < offsets.size(); ++m)
        offsets[m] = std::log(guess_.counts[m]) - 0.5 * whitening.log_determinant(m);
    }
    // The question lists the classes that are settled, which are the others.
    active.flip();
    return rows_.expect({scope, guess_.starts, std::move(gaussians), std::move(whitening),
                         std::move(offsets), unsplit_.structure, std::move(active)},
                        phases_.during(phase));
  }

  // Returns the variances in which the start measures distances. They are pooled over the classes,
  // and all components share them.
  ModelParameters pooled_units() const {
    ModelParameters units;
    units.structure = {CovarianceType::diag, true};
    units.n_features = d_;
    units.ignored_features = unsplit_.ignored_features;
    units.covariances.assign(d_, 0.0);
    const double total = std::accumulate(plain_.counts().begin(), plain_.counts().end(), 0.0);
    for (size_t k = 0; k < classes_.size(); ++k) {
      const std::vector<double> deviations = deviations_of(unsplit_, k);
      for (const size_t j : used_)
        units.covariances[j] += plain_.counts()[k] / total * deviations[j] * deviations[j];
    }
    // In units of its deviation, a feature of few values looks like perfect clusters even if it is
    // noise. In a larger unit, it decides only where no other feature does.
    const std::vector<double> ranges = ranges_of_few_values(classes_, used_);
    for (const size_t j : used_)
      units.covariances[j] =
          std::max(units.covariances[j], std::pow(ranges_per_unit * ranges[j], 2));
    return units;
  }

  // Places the means, and gives each component its class's covariance.
  void start(const Whitening& standardising) {
    const std::vector<double> scales(standardising.coefficients().begin(),
                                     standardising.coefficients().end());
    const auto rows = static_cast<double>(classes_.front().data->rows.rows());
    std::vector<std::vector<double>> centres(classes_.size());
    run_tasks(classes_.size(), count_workers(execution_, classes_.size(), start_operations * rows),
              phases_.during(0), classes_.size(), [&](size_t k, size_t) {
                const double* mean = &unsplit_.means[k * d_];
                std::mt19937_64 engine(options_.seed * seed_spacing + k);
                centres[k] = wanted_[k] > 1 ? k_means(classes_[k], mean, scales, wanted_[k], engine)
                                            : std::vector<double>(mean, mean + d_);
              });
    guess_ = {{0}, unsplit_, {}};
    guess_.parameters.means.clear();
    for (size_t k = 0; k < classes_.size(); ++k) {
      guess_.parameters.means.insert(guess_.parameters.means.end(), centres[k].begin(),
                                     centres[k].end());
      guess_.starts.push_back(guess_.parameters.means.size() / d_);
      guess_.counts.resize(guess_.starts.back(), classes_[k].weight);
    }
    if (unsplit_.structure.shared) return;
    guess_.parameters.covariances.clear();
    for (size_t k = 0; k < classes_.size(); ++k) {
      for (size_t i = 0; i < components_in(k); ++i)
        append(guess_.parameters.covariances, unsplit_.covariances, k, covariance_size_);
    }
  }

  // Appends item `index` of `from`, whose items have `size` numbers each.
  static void append(std::vector<double>& to, const std::vector<double>& from, size_t index,
                     size_t size) {
    to.insert(to.end(), from.data() + index * size, from.data() + (index + 1) * size);
  }

  // Appends the covariance (S + c P) / (n + c) for a component of class k, where n is `rows` and M
  // is `parts`.
  void append_covariance(std::vector<double>& to, const Aligned<double>& scatter, double rows,
                         size_t k, double parts) const {
    const double prior_rows = std::max(prior_rows_, least_prior_share * rows);
    const double own = 1.0 / (rows + prior_rows);
    const double prior =
        prior_rows * own / std::pow(parts, 2.0 / static_cast<double>(used_.size()));
    append(to, unsplit_.covariances, k, covariance_size_);
    double* covariance = &to[to.size() - covariance_size_];
    for (size_t at = 0; at < covariance_size_; ++at) covariance[at] *= prior;
    if (unsplit_.structure.type == CovarianceType::spherical) {
      for (const size_t j : used_)
        *covariance += own * scatter[j] / static_cast<double>(used_.size());
    } else if (unsplit_.structure.type == CovarianceType::diag) {
      for (size_t j = 0; j < d_; ++j) covariance[j] += own * scatter[j];
    } else {
      for (size_t i = 0; i < d_; ++i) {
        const double* row = &scatter[ScatterLayout::row_start(i)];
        for (size_t j = 0; j <= i; ++j) {
          covariance[i * d_ + j] += own * row[j];
          covariance[j * d_ + i] = covariance[i * d_ + j];
        }
      }
    }
  }

  // Returns the sums of those components of an active class that stay: the ones with enough rows,
  // and always the largest.
  std::vector<const ClassSums*> survivors(const Sums& sums, size_t k) const {
    const auto entry_of = [&](size_t m) {
      return std::partition_point(sums.classes.begin(), sums.classes.end(),
                                  [m](const ClassSums& entry) { return entry.label < Label(m); });
    };
    double largest = 0.0;
    const auto end = entry_of(guess_.starts[k + 1]);
    for (auto entry = entry_of(guess_.starts[k]); entry != end; ++entry)
      largest = std::max(largest, entry->weight);
    std::vector<const ClassSums*> kept;
    for (auto entry = entry_of(guess_.starts[k]); entry != end; ++entry) {
      if (entry->weight >= std::min(least_rows, largest)) kept.push_back(&*entry);
    }
    return kept;
  }

  // Replaces the components of the active classes by those that their sums give.
  void maximise(const Sums& sums, const std::vector<bool>& active) {
    const bool shared = unsplit_.structure.shared;
    std::vector<size_t> starts = {0};
    std::vector<double> counts;
    std::vector<double> means;
    std::vector<double> covariances;
    covariances.reserve(guess_.parameters.covariances.size());
    for (size_t k = 0; k < classes_.size(); ++k) {
      if (active[k]) {
        const std::vector<const ClassSums*> kept = survivors(sums, k);
        double total = 0.0;
        for (const ClassSums* entry : kept) total += entry->weight;
        for (const ClassSums* entry : kept) {
          counts.push_back(entry->weight / total * classes_[k].weight);
          append(means, entry->mean, 0, d_);
          if (shared) continue;
          append_covariance(covariances, entry->scatter, entry->weight, k,
                            static_cast<double>(kept.size()));
        }
      } else {
        for (size_t m = guess_.starts[k]; m < guess_.starts[k + 1]; ++m) {
          counts.push_back(guess_.counts[m]);
          append(means, guess_.parameters.means, m, d_);
          append(covariances, guess_.parameters.covariances, m, covariance_size_);
        }
      }
      starts.push_back(counts.size());
    }
    if (shared) {
      append_covariance(covariances, sums.shared_scatter,
                        std::accumulate(counts.begin(), counts.end(), 0.0), 0,
                        static_cast<double>(counts.size()) / static_cast<double>(classes_.size()));
    }
    guess_.starts = std::move(starts);
    guess_.counts = std::move(counts);
    guess_.parameters.means = std::move(means);
    guess_.parameters.covariances = std::move(covariances);
  }

  SharedModel finish() {
    if (guess_.counts.size() == classes_.size()) return make_model(plain_);
    Whitening whitening = factored(guess_.parameters, phases_.at_start_of(options_.steps + 2));
    Membership membership{plain_.classes(), {}, {}, plain_.shrinkage()};
    for (std::uint32_t k = 0; k < classes_.size(); ++k) {
      for (size_t m = guess_.starts[k]; m < guess_.starts[k + 1]; ++m) {
        membership.class_of.push_back(k);
        membership.shares.push_back(guess_.counts[m] / classes_[k].weight);
      }
    }
    guess_.parameters.classes = numbered_labels(guess_.counts.size());
    Provenance provenance{guess_.counts, std::vector<double>(guess_.counts.size()), 0.0, false,
                          plain_.components->provenance.warnings};
    provenance.prior_rows = prior_rows_;
    ModelParts parts = plain_;
    parts.components = std::make_shared<const Components>(
        std::move(guess_.parameters), std::move(provenance), std::move(whitening));
    set_membership(parts, std::move(membership));
    return make_model(std::move(parts));
  }

  const ModelState& plain_;
  // These are the plain model's Gaussians, one for each class.
  const ModelParameters& unsplit_;
  const MixtureOptions& options_;
  const Execution& execution_;
  const TrainingSet& rows_;
  // Phase 0 is the start, phase 1 is the first pass, and each step of EM has one more.
  const Phases phases_;
  const size_t d_;
  const size_t covariance_size_;
  const std::vector<size_t> used_;
  const double prior_rows_;
  const std::vector<ClassRows>& classes_;
  // Each class starts with up to this many components.
  std::vector<size_t> wanted_;
  Guess guess_;
};

}  // namespace

size_t components_granted(const MixtureOptions& options, size_t k, double weight) {
  const auto asked = static_cast<double>(options.components[k % options.components.size()]);
  const double supported = weight * (1.0 + class_weight_slack) / rows_per_component;
  return static_cast<size_t>(std::clamp(supported, 1.0, asked));
}

void check_options(const MixtureOptions& options) {
  for (const size_t count : options.components) {
    if (count == 0 || count > most_components)
      fail("components is ", count, ", but must be from 1 to the limit of ", most_components,
           " for each class");
  }
  if (!(options.component_prior >= 0.0 && options.component_prior <= 1e9)) {
    fail("component_prior is ", options.component_prior, ", but must be from 0 to 1e9");
  }
  if (!(options.tolerance >= 0.0))
    fail("the tolerance is ", options.tolerance, ", but must not be negative");
}

SharedModel fit_mixture(const ModelState& plain, const LabelledRows& data,
                        const MixtureOptions& options, const Execution& execution,
                        const Expect& over_all) {
  check_options(options);
  if (plain.encoder) fail("for a mixture with an encoding, give the components to fit_table");
  if (plain.mixture || plain.is_calibrated() || plain.counts().empty()) {
    fail("a mixture starts from a plain, uncalibrated fit of the same rows");
  }
  if (options.components.size() != 1 && options.components.size() != plain.priors.size()) {
    fail("there are ", options.components.size(), " counts of components for ", plain.priors.size(),
         " classes");
  }
  const TrainingSet rows(plain, data, over_all);
  SharedModel model = Fitter(plain, rows, options, execution).run();
  rows.report_end(execution);
  return model;
}

}  // namespace fastbayes::detail

// Shrinkage that the options ask for is applied to every covariance. By default the exact estimate
// is tried first, and covariances that are singular or rest on too few rows are then rescued by
// shrinking, with a warning that says why.
#include "estimation/estimate.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include "estimation/diagnosis.hpp"
#include "estimation/redundant.hpp"
#include "estimation/shrinkage.hpp"
#include "estimation/spread.hpp"
#include "fastbayes/error.hpp"
#include "platform/machine.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

std::vector<size_t> united(const std::vector<size_t>& first, const std::vector<size_t>& second) {
  std::vector<size_t> both;
  std::set_union(first.begin(), first.end(), second.begin(), second.end(),
                 std::back_inserter(both));
  return both;
}

class Estimator {
 public:
  Estimator(const Sums& sums, const EstimateOptions& options, Warnings warnings,
            const Execution& execution)
      : options_(options),
        warns_(warnings == Warnings::worded),
        execution_(execution),
        spread_(sums, options.unbiased),
        pooling_(sums.structure.shared ? 1.0 : options.pooling),
        count_(covariance_count(sums.structure, sums.classes.size())),
        size_(covariance_size(sums.structure.type, sums.features)),
        parameters_{sums.structure, sums.features,     {}, {}, options.priors,
                    sums.labels(),  sums.feature_names} {
    provenance_.pooling = options.pooling;
    provenance_.unbiased = options.unbiased;
    provenance_.shrinkage.assign(sums.classes.size(), 0.0);
    parameters_.means.reserve(sums.classes.size() * sums.features);
    for (const ClassSums& entry : sums.classes) {
      parameters_.means.insert(parameters_.means.end(), entry.mean.begin(), entry.mean.end());
      provenance_.counts.push_back(entry.weight);
      if (options.priors.empty()) parameters_.priors.push_back(entry.weight / spread_.weight());
    }
    parameters_.priors = checked_priors(std::move(parameters_.priors), parameters_.classes);
  }

  Estimate run() && {
    const std::optional<double> amount = options_.shrinkage.amount();
    const bool shrinks = amount > 0.0 || options_.shrinkage.is_automatic();
    // The search for combinations would factor this very matrix, so it waits until that fails.
    if (parameters_.structure.shared && parameters_.structure.type == CovarianceType::full &&
        !shrinks) {
      leave_out_redundant(true);
      if (short_of_rows(!amount).empty()) {
        fill_covariances();
        Whitening whitening(parameters_, spread_.noise(), execution_);
        if (whitening.singular().empty()) return finish(std::move(whitening));
      }
      provenance_.warnings.clear();
    }
    leave_out_redundant(false);
    fill_covariances();
    if (shrinks) return shrunk(all_covariances());

    std::vector<size_t> weak = short_of_rows(!amount);
    if (weak.size() < count_) {
      Whitening whitening(parameters_, spread_.noise(), execution_);
      const std::vector<size_t>& singular = whitening.singular();
      if (weak.empty() && singular.empty()) return finish(std::move(whitening));
      weak = whitening.shared() && !singular.empty() ? all_covariances() : united(weak, singular);
    }
    if (!amount && (!warns_ || shows_no_spread(spread_, used_))) return shrunk(weak);
    const std::string causes = describe_weak(spread_, parameters_, weak, pooling_ > 0.0);
    if (amount) {
      fail<SingularCovarianceError>("a covariance is singular: ", causes,
                                    ". Set shrinkage to 'auto' or to a number in (0, 1].");
    }
    const char* whom = weak.size() == 1 ? "that class alone" : "those classes alone";
    if (weak.size() == count_) whom = "every class";
    provenance_.warnings.push_back(text(causes, ". So ", whom,
                                        " got shrinkage='auto'. Set shrinkage to 'auto' or to a ",
                                        "number to choose for yourself."));
    return shrunk(weak);
  }

 private:
  void leave_out_redundant(bool constant_alone) {
    const Redundant redundant = find_redundant(spread_, constant_alone);
    parameters_.ignored_features = united(redundant.constant, redundant.dependent);
    used_ = features_in_use(parameters_.n_features, parameters_.ignored_features);
    if (warns_ && !parameters_.ignored_features.empty()) {
      provenance_.warnings.push_back(describe_redundant(redundant, parameters_.feature_names));
    }
  }

  template <class Body>
  void for_each_covariance(Body body) {
    const double operations = 64.0 * static_cast<double>(count_ * spread_.size());
    run_tasks(count_, count_workers(execution_, count_, operations), unreported(execution_), count_,
              [&](size_t k, size_t /*worker*/) { body(k, &parameters_.covariances[k * size_]); });
  }

  void fill_covariances() {
    const bool spherical = parameters_.structure.type == CovarianceType::spherical;
    if (parameters_.structure.shared && !spherical) {
      parameters_.covariances = spread_.pooled();
      return;
    }
    parameters_.covariances.resize(count_ * size_);
    for_each_covariance([&](size_t k, double* covariance) {
      std::vector<double> variances(spherical ? spread_.size() : 0);
      double* blend = spherical ? variances.data() : covariance;
      if (pooling_ < 1.0) spread_.own(k, blend);
      if (pooling_ > 0.0) {
        std::transform(
            spread_.pooled().begin(), spread_.pooled().end(), blend, blend,
            [p = pooling_](double pooled, double own) { return (1.0 - p) * own + p * pooled; });
      }
      if (!spherical) return;
      for (const size_t j : used_) *covariance += variances[j] / static_cast<double>(used_.size());
    });
  }

  // Returns the full covariances that have too few rows for their rank, or with `wants_margin`, too
  // few to classify well.
  std::vector<size_t> short_of_rows(bool wants_margin) const {
    std::vector<size_t> weak;
    if (parameters_.structure.type != CovarianceType::full) return weak;
    const auto features = static_cast<double>(used_.size());
    for (size_t k = 0; k < count_; ++k) {
      const Support support = support_of(spread_, k, pooling_ > 0.0);
      const bool few = wants_margin && is_short_of_rows(support.weight, used_.size());
      if (few || support.rank < features) weak.push_back(k);
    }
    return weak;
  }

  std::vector<size_t> all_covariances() const {
    std::vector<size_t> all(count_);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  // Shrinks the chosen covariances, whose indices are sorted.
  void shrink(const std::vector<size_t>& chosen) {
    const std::optional<double> amount = options_.shrinkage.amount();
    const Shrinker shrinker(spread_, used_, options_.shrinkage_target, is_rescue());
    provenance_.identity_target = options_.shrinkage_target == ShrinkageTarget::identity;
    std::vector<char> hidden(count_);
    for_each_covariance([&](size_t k, double* covariance) {
      if (!std::binary_search(chosen.begin(), chosen.end(), k)) return;
      const double rows = (1.0 - pooling_) * provenance_.counts[k] + pooling_ * spread_.weight();
      hidden[k] = static_cast<char>(amount > total_shrinkage &&
                                    shrinker.hides_correlations(covariance, rows));
      provenance_.shrinkage[k] = shrinker.shrink(covariance, amount, rows);
    });
    provenance_.hides_correlations = std::count(hidden.begin(), hidden.end(), 1) != 0;
    if (count_ == 1) {
      const double common = provenance_.shrinkage.front();
      provenance_.shrinkage.assign(parameters_.classes.size(), common);
    }
  }

  // Narrows those of the rescued classes that may be mistyped labels. Returns whether any was.
  bool narrow_mistyped(const std::vector<size_t>& rescued) {
    std::vector<char> narrowed(count_);
    for_each_covariance([&](size_t k, double* covariance) {
      if (!std::binary_search(rescued.begin(), rescued.end(), k)) return;
      const double factor = narrowing_factor(spread_, used_, k);
      for (size_t at = 0; at < size_; ++at) covariance[at] *= factor;
      narrowed[k] = static_cast<char>(factor < 1.0);
    });
    return std::count(narrowed.begin(), narrowed.end(), 1) != 0;
  }

  // A rescue is shrinkage that was not asked for.
  bool is_rescue() const {
    return !options_.shrinkage.amount() && !options_.shrinkage.is_automatic();
  }

  Estimate shrunk(const std::vector<size_t>& chosen) {
    shrink(chosen);
    const bool narrowed = is_rescue() && pooling_ == 0.0 && narrow_mistyped(chosen);
    if (!warns_) return finish(std::nullopt);
    if (shows_no_spread(spread_, used_)) {
      provenance_.warnings.emplace_back(
          "no class has two different rows, so the variances between the classes stand in for "
          "those within them, and the posteriors are only a ranking. Add rows, calibrate on "
          "held-out ones, or put these means under a known covariance with with_means.");
    } else if (narrowed) {
      provenance_.warnings.back() +=
          " A class of so few rows that lies within a larger one was also narrowed, as it may be a "
          "mistyped label.";
    }
    Whitening whitening(parameters_, {}, execution_);
    if (!whitening.singular().empty()) {
      fail<SingularCovarianceError>(
          "a covariance is still singular after shrinkage: ",
          describe_weak(spread_, parameters_, whitening.singular(), pooling_ > 0.0),
          ". Set a larger shrinkage, or rescale very small features.");
    }
    return finish(std::move(whitening));
  }

  Estimate finish(std::optional<Whitening> whitening) {
    return {std::move(parameters_), std::move(provenance_), std::move(whitening)};
  }

  const EstimateOptions& options_;
  const bool warns_;
  const Execution& execution_;
  const Spread spread_;
  const double pooling_;
  // There are count_ covariances, of size_ numbers each.
  const size_t count_;
  const size_t size_;
  ModelParameters parameters_;
  Provenance provenance_;
  std::vector<size_t> used_;
};

}  // namespace

void check_options(const EstimateOptions& options) {
  if (options.shrinkage_target > ShrinkageTarget::identity) fail("unknown shrinkage target");
  if (!(options.pooling >= 0.0 && options.pooling <= 1.0)) {
    fail("pooling is ", options.pooling, ", but must be from 0 to 1");
  }
  const std::optional<double> amount = options.shrinkage.amount();
  if (amount && !(*amount >= 0.0 && *amount <= 1.0)) {
    fail("shrinkage is ", *amount, ", but must be from 0 to 1");
  }
}

bool is_short_of_rows(double weight, size_t features) {
  // The slack keeps the order in which weights were added from deciding.
  return weight < 2.0 * static_cast<double>(features) * (1.0 - 1e-12);
}

Estimate estimate_parameters(const Sums& sums, const EstimateOptions& options, Warnings warnings,
                             const Execution& execution) {
  check_options(options);
  if (sums.classes.empty()) fail("there are no rows to fit, or every weight is zero");
  return Estimator(sums, options, warnings, execution).run();
}

SharedModel estimate(Sums sums, const EstimateOptions& options, const Execution& execution) {
  Estimate found = estimate_parameters(sums, options, Warnings::worded, execution);
  // The sums are freed first, so that packing the model can reuse their memory.
  sums = {};
  if (found.parameters.means.size() > size_t{1} << 20) return_freed_memory();
  return make_model(std::move(found.parameters), std::move(found.provenance),
                    std::move(*found.whitening));
}

}  // namespace fastbayes::detail

// Chooses the form of an export's scores, guards them against overflow, and estimates what float32
// does to them.
#include "model/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/method_rounding.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using internal::Recipe;
using std::size_t;
using Form = Recipe::Form;

// This says what the arithmetic of an export can hold.
struct Range {
  // Under the quadratic form, a row that is more deviations away is drawn in to this distance.
  double horizon;
  double least_normal;
  double least_coefficient;
  double greatest_coefficient;
  // Finite outlier limits must lie within the horizon, or without one, short of overflow.
  double greatest_limit_within_horizon;
  double greatest_limit;
};
constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr Range narrow_export{1e12, std::numeric_limits<float>::min(), 1e-15, 1e12, 1e18, 1e36};
constexpr Range wide_export{1e100,    std::numeric_limits<double>::min(), 0, unbounded, unbounded,
                            unbounded};

// Typical rows must lie within this share of the horizon.
constexpr double typical_share_of_horizon = 0.1;
// Scores stay this many times short of overflow, so that their sums and differences are finite too.
constexpr double score_headroom = 64.0;
// A smaller regret could underflow when it is multiplied by odds that matter.
constexpr double least_plain_regret = 1e-12;

double largest_finite(const std::vector<double>& values) {
  double largest = 0.0;
  for (const double value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

// Returns the most by which float32 rounds a number of this size.
double half_narrow_spacing(double size) { return std::ldexp(narrow_roundoff, std::ilogb(size)); }

void add_markers(Recipe& recipe, const Policy& policy, bool is_narrow) {
  if (!policy.options.nodata) return;
  const double marker = policy.narrow_marker;
  // No float32 row can hold a marker that float32 cannot.
  if (!is_narrow || !(narrowing_error(marker) > 0.0)) recipe.markers.push_back(marker);
  if (!is_narrow && std::islessgreater(policy.marker, marker))
    recipe.markers.push_back(policy.marker);
}

void add_choices(Recipe& recipe, const Costs& costs) {
  recipe.amounts = costs.amounts.columns;
  recipe.amount_limit = costs.amounts.limit;
  for (size_t a = 0; a < costs.actions; ++a) {
    if (costs.action_offsets.as<double>()[a] != 0.0) continue;
    recipe.choices.push_back(a);
    const double* row = costs.regret_panels.as<double>() + panel_start(a, costs.stakes);
    for (size_t k = 0; k < costs.stakes; ++k) recipe.regrets.push_back(row[k * panel_rows]);
  }
  const double greatest = largest_finite(recipe.regrets);
  const auto is_faint = [&](double regret) {
    return regret > 0.0 && regret < least_plain_regret * greatest;
  };
  recipe.weighs_in_logs = costs.has_amounts() || costs.has_shared_best ||
                          std::any_of(recipe.regrets.begin(), recipe.regrets.end(), is_faint);
  const double scale = greatest > 0.0 ? greatest : 1.0;
  for (double& regret : recipe.regrets)
    regret = recipe.weighs_in_logs ? std::log(regret) - std::log(scale) : regret / scale;
}

// Odds need only differences of slopes, and those about their mean round the least. But where
// several are 0 they stay so, since a fill value in that feature then leaves their odds alone.
void centre_slopes(std::vector<double>& slopes, size_t d) {
  const size_t count = slopes.size() / d;
  for (size_t j = 0; j < d; ++j) {
    double sum = 0.0;
    size_t zeros = 0;
    for (size_t at = j; at < slopes.size(); at += d) {
      sum += slopes[at];
      if (slopes[at] == 0.0) ++zeros;
    }
    if (zeros > 1) continue;
    for (size_t at = j; at < slopes.size(); at += d) slopes[at] -= sum / static_cast<double>(count);
  }
}

class RecipeWriter {
 public:
  RecipeWriter(const ModelState& model, const Policy& policy, bool is_narrow)
      : model_(model),
        policy_(policy),
        parameters_(model.components->parameters),
        densities_(model.components->densities),
        whitening_(densities_.whitening),
        d_(densities_.features),
        used_(features_in_use(d_, parameters_.ignored_features)),
        is_narrow_(is_narrow),
        range_(is_narrow ? narrow_export : wide_export) {}

  Recipe write() && {
    recipe_.features = d_;
    // It is linear just where the library's own float64 is, so that both treat far rows alike.
    recipe_.form = densities_.wide_methods.odds == Method::linear ? Form::linear : Form::pairwise;
    if (!whitening_.shared()) recipe_.form = Form::quadratic;
    add_classes();
    add_centre();
    add_scores();
    if (is_narrow_) centre_slopes(recipe_.slopes, d_);
    if (needs_distances()) add_gaussians();
    add_overflow_guards();
    add_markers(recipe_, policy_, is_narrow_);
    if (policy_.costs && !policy_.costs->least_error) add_choices(recipe_, *policy_.costs);
    recipe_.is_in_range = is_in_range();
    if (is_narrow_) add_rounding();
    return std::move(recipe_);
  }

 private:
  bool needs_distances() const { return recipe_.form != Form::linear || policy_.finds_outliers(); }
  double mean(size_t m, size_t j) const { return parameters_.means[m * d_ + j]; }
  // Only a low temperature is counted. A high one shrinks log-odds as much as it does their errors.
  double magnification() const { return std::max(recipe_.tempering, 1.0); }

  // Returns how far component m's typical rows lie from an origin, in each feature.
  std::vector<double> reach_of(size_t m, const double* origin) const {
    const std::vector<double> deviations = deviations_of(parameters_, m);
    std::vector<double> reach(d_, 0.0);
    for (const size_t j : used_)
      reach[j] = std::abs(mean(m, j) - origin[j]) + typical_deviations * deviations[j];
    return reach;
  }

  void add_classes() {
    const Groups groups = model_.groups();
    if (groups.starts != nullptr) {
      recipe_.starts.assign(groups.starts, groups.starts + groups.count + 1);
      members_.assign(groups.members, groups.members + recipe_.starts.back());
    } else {
      recipe_.starts.resize(groups.count + 1);
      std::iota(recipe_.starts.begin(), recipe_.starts.end(), 0);
      members_.assign(recipe_.starts.begin(), recipe_.starts.end() - 1);
    }
    const double* offsets = model_.class_offsets.for_odds.as<double>();
    recipe_.class_offsets.assign(offsets, offsets + groups.count);
    recipe_.tempering = 1.0 / model_.temperature;
  }

  double centre_of(size_t j) const {
    if (recipe_.form == Form::linear) return densities_.centre.as<double>()[j];
    double centre = 0.0;
    for (const size_t m : members_) centre += mean(m, j) / static_cast<double>(members_.size());
    // In float32 a centre saves the digits of the means. In float64 it could only lose some, as
    // beside a distant class, unless the means are so close to it that they subtract it exactly.
    const auto is_exact = [&](size_t m) {
      return std::abs(mean(m, j) - centre) <= 0.5 * std::abs(centre);
    };
    return is_narrow_ || std::all_of(members_.begin(), members_.end(), is_exact) ? centre : 0.0;
  }

  void add_centre() {
    recipe_.centre.assign(d_, 0.0);
    for (const size_t j : used_)
      recipe_.centre[j] = is_narrow_ ? static_cast<float>(centre_of(j)) : centre_of(j);
  }

  void add_scores() {
    const bool is_linear = recipe_.form == Form::linear;
    const Offsets& offsets = model_.without_priors;
    for (const size_t m : members_) {
      recipe_.offsets.push_back(
          (is_linear ? offsets.for_linear_odds : offsets.for_odds).as<double>()[m]);
      if (is_linear) {
        const double* row = densities_.linear_panels.as<double>() + panel_start(m, d_);
        for (size_t j = 0; j < d_; ++j) recipe_.slopes.push_back(row[j * panel_rows]);
      }
      if (policy_.finds_outliers())
        recipe_.outlier_limits.push_back(policy_.outlier_limits.as<double>()[m]);
    }
    recipe_.outlier_action = policy_.costed_actions;
  }

  void add_gaussians() {
    recipe_.is_full = whitening_.type() == CovarianceType::full;
    const size_t size = recipe_.is_full ? d_ * d_ : d_;
    const size_t matrices = whitening_.shared() ? 1 : members_.size();
    recipe_.means.assign(members_.size() * d_, 0.0);
    recipe_.whitenings.assign(matrices * size, 0.0);
    for (size_t place = 0; place < members_.size(); ++place) {
      const size_t m = members_[place];
      for (const size_t j : used_) recipe_.means[place * d_ + j] = mean(m, j) - recipe_.centre[j];
      if (place >= matrices) continue;
      whitening_.for_each_entry(m, [&](size_t i, size_t j, double coefficient) {
        recipe_.whitenings[place * size + (recipe_.is_full ? i * d_ + j : j)] = coefficient;
      });
    }
  }

  // Returns the most that a score changes when every feature changes by 1, under a shared
  // covariance.
  double steepness() const {
    double steepest = 0.0;
    for (size_t at = 0; at < recipe_.slopes.size(); at += d_) {
      double sum = 0.0;
      for (size_t j = 0; j < d_; ++j) sum += std::abs(recipe_.slopes[at + j]);
      raise_to(steepest, sum);
    }
    if (recipe_.form == Form::linear) return steepest;
    // No two whitened means differ by more than this in any coordinate.
    double widest_separation = 1.0;
    for (const size_t m : members_) {
      for (size_t j = 0; j < d_; ++j)
        raise_to(widest_separation,
                 2.0 * std::abs(densities_.whitened_means.as<double>()[m * d_ + j]));
    }
    const std::vector<double> sums = whitening_.absolute_times(0, std::vector(d_, 1.0));
    return widest_separation * std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void add_overflow_guards() {
    recipe_.gains.assign(d_, 0.0);
    if (recipe_.form == Form::quadratic) {
      for (const size_t j : used_)
        recipe_.gains[j] = densities_.largest_coefficients[j] / range_.horizon;
      return;
    }
    const double least_unit = score_headroom * magnification() * std::max(steepness(), 1.0);
    recipe_.score_unit = std::exp2(std::ceil(std::log2(least_unit)));
  }

  bool is_in_range() const {
    for (const size_t j : used_) {
      const double coefficient = densities_.largest_coefficients[j];
      // In the scores' unit, neither a feature's slope nor its deviation may underflow.
      const double least = std::min(coefficient, 1.0 / coefficient) / recipe_.score_unit;
      if (!(coefficient > range_.least_coefficient && coefficient < range_.greatest_coefficient &&
            least >= range_.least_normal)) {
        return false;
      }
    }
    if (recipe_.form != Form::quadratic)
      return largest_finite(recipe_.outlier_limits) <= range_.greatest_limit;
    for (const size_t m : members_) {
      const std::vector<double> reach = reach_of(m, recipe_.centre.data());
      for (const size_t j : used_) {
        if (!(reach[j] * recipe_.gains[j] <= typical_share_of_horizon)) return false;
      }
    }
    return largest_finite(recipe_.outlier_limits) <= range_.greatest_limit_within_horizon;
  }

  // Returns the most by which float32 rounds each feature of component m's typical rows.
  std::vector<double> row_errors(size_t m) const {
    std::vector<double> errors = reach_of(m, densities_.zeros.as<double>());
    for (const size_t j : used_) errors[j] = half_narrow_spacing(errors[j]);
    return errors;
  }

  // The features round independently and uniformly. Five standard deviations of their effect are
  // then three times the norm of the worst cases, and for the difference of two scores four times.
  double row_rounding_of_distances() const {
    double worst = 0.0;
    for (const size_t m : members_) {
      if (whitening_.shared() && m != members_.front()) continue;
      const std::vector<double> errors = whitening_.shared() ? worst_row_errors() : row_errors(m);
      double squares = 0.0;
      whitening_.for_each_entry(m, [&](size_t /*i*/, size_t j, double coefficient) {
        squares += (coefficient * errors[j]) * (coefficient * errors[j]);
      });
      raise_to(worst, 4.0 * std::sqrt(squares));
    }
    return worst;
  }

  // Two classes' slopes differ by at most twice the steeper.
  double row_rounding_of_slopes() const {
    const std::vector<double> errors = worst_row_errors();
    std::vector<double> effects(d_);
    double worst = 0.0;
    for (size_t at = 0; at < recipe_.slopes.size(); at += d_) {
      for (size_t j = 0; j < d_; ++j) effects[j] = recipe_.slopes[at + j] * errors[j];
      raise_to(worst, 2.0 * 3.0 * norm(effects));
    }
    return worst;
  }

  std::vector<double> worst_row_errors() const {
    std::vector<double> worst(d_, 0.0);
    for (const size_t m : members_) {
      const std::vector<double> errors = row_errors(m);
      for (const size_t j : used_) raise_to(worst[j], errors[j]);
    }
    return worst;
  }

  // A class whose offset is too low for any typical row to make up takes no part in the odds.
  double largest_competing_offset() const {
    std::vector<double> span(d_, 0.0);
    for (const size_t m : members_) {
      const std::vector<double> reach = reach_of(m, recipe_.centre.data());
      for (const size_t j : used_) raise_to(span[j], 2.0 * reach[j]);
    }
    double widest_lead = largest_finite(recipe_.offsets);
    for (const size_t m : members_) {
      if (whitening_.shared() && m != members_.front()) continue;
      raise_to(widest_lead, std::pow(norm(whitening_.absolute_times(m, span)), 2));
    }
    double largest = 0.0;
    for (const double offset : recipe_.class_offsets) {
      if (-offset <= recipe_.tempering * widest_lead) largest = std::max(largest, -offset);
    }
    return largest;
  }

  void add_rounding() {
    double arithmetic = 0.0;
    double rows = 0.0;
    if (needs_distances()) {
      for (const size_t m : members_)
        raise_to(arithmetic, whitening_growth(whitening_, m, reach_of(m, recipe_.centre.data())));
      arithmetic = narrow_roundoff * (arithmetic + summing_growth(parameters_, whitening_));
      rows = row_rounding_of_distances();
    }
    // A model that needs the pairwise form is too much for the linear one even in float64.
    if (recipe_.form == Form::pairwise) arithmetic = unbounded;
    if (recipe_.form == Form::linear) {
      const Aligned<double> panels = pack_panels(recipe_.slopes, d_);
      // An export adds up all the features in one run.
      const double* centre = densities_.centre.as<double>();
      raise_to(arithmetic, linear_rounding(parameters_, panels.data(), members_.size(),
                                           {centre, centre + d_}, d_)
                               .narrow());
      raise_to(rows, row_rounding_of_slopes());
    }
    recipe_.arithmetic_rounding =
        magnification() * arithmetic + narrow_roundoff * offsets_growth(largest_competing_offset());
    recipe_.row_rounding = magnification() * rows;
  }

  const ModelState& model_;
  const Policy& policy_;
  const ModelParameters& parameters_;
  const Densities& densities_;
  const Whitening& whitening_;
  const size_t d_;
  const std::vector<size_t> used_;
  const bool is_narrow_;
  const Range range_;
  // This lists the model's component for each place of the recipe.
  std::vector<size_t> members_;
  Recipe recipe_;
};

}  // namespace

Recipe make_recipe(const ModelState& model, const Policy& policy, bool is_narrow) {
  if (policy.options.missing == Missing::marginalize) {
    fail(
        "an export cannot express missing='marginalize'; export a rule without it, or use the C "
        "interface, which has every option");
  }
  return RecipeWriter(model, policy, is_narrow).write();
}

}  // namespace fastbayes::detail

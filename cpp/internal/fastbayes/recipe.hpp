// Describes a rule as the plain numbers that every export prints. This header is not installed, and
// may change.
#pragma once

#include <cstddef>
#include <vector>

#include "fastbayes/rule.hpp"

namespace fastbayes::internal {

// With v = x - centre, component m's score is offsets[m] plus the term that `form` gives. A class's
// score is `tempering` times the log-sum-exp of its components' scores, plus its class offset.
// Matrices are row-major, with a row for each component unless it says otherwise.
struct Recipe {
  enum class Form : unsigned char {
    // The term is -|W_m (v - means[m])|^2 / 2.
    quadratic,
    // The term is slopes[m]' v. It is for a shared covariance.
    linear,
    // The term is g' (W (v - means[a]) - g / 2) with g = W (means[m] - means[a]), where the anchor
    // a is the row's best component. It is for a shared covariance whose classes lie too far apart
    // for the linear form, and keeps its digits both near a class and far from all of them.
    pairwise
  };

  Form form = Form::quadratic;
  std::size_t features = 0;
  std::vector<double> centre;

  // Class k has the components from starts[k] up to starts[k + 1]. Those without a share are left
  // out.
  std::vector<std::size_t> starts;
  std::vector<double> offsets;
  // These two are empty if the form is linear and there are no outliers. There is one W for a
  // shared covariance. Each is a square matrix if `is_full`, and else its diagonal.
  std::vector<double> means;
  std::vector<double> whitenings;
  bool is_full = false;
  // The slopes are empty unless the form is linear.
  std::vector<double> slopes;
  double tempering = 1.0;
  // A class of prior 0 has the offset minus infinity.
  std::vector<double> class_offsets;

  // There are two guards against overflow. Under the quadratic form, v is divided by the greatest
  // gains[j] |v[j]| if that exceeds 1. That would lose the other features of a row with one huge
  // value, which still decide under a shared covariance. There the gains are 0, and scores are held
  // in multiples of `score_unit`, a power of two so large that no finite row overflows.
  std::vector<double> gains;
  double score_unit = 1.0;

  // A row is atypical of each component beyond these squared distances. They are empty unless the
  // rule finds outliers.
  std::vector<double> outlier_limits;
  std::size_t outlier_action = 0;
  // These values mark a row as nodata, which is the last action. They may be NaN.
  std::vector<double> markers;
  // These are the actions that no other dominates. There are none if the most probable class is the
  // decision.
  std::vector<std::size_t> choices;
  // The costs grow with these columns of the caller's. A row is refused unless each of these
  // amounts is within the limit in size.
  std::vector<std::size_t> amounts;
  double amount_limit = 0.0;
  // The regrets have a row for each choice, and a column for each stake. The stakes are the
  // classes' odds, and then for each amount x those odds times max(x, 0) and those odds times
  // max(-x, 0). An entry is a cost with its surcharge, less the least in its column, over the
  // greatest such difference.
  std::vector<double> regrets;
  // This tells whether the regrets are given as logarithms, since classes whose odds underflow may
  // decide. They always are if there are amounts, so that no amount can overflow.
  bool weighs_in_logs = false;

  // This tells whether the precision can hold these numbers, and what typical rows make of them.
  bool is_in_range = true;
  // float32 adds this much to a typical row's log-odds, through the arithmetic, and through the
  // rounding of the row itself. They are 0 for float64, which has no finer precision to give way
  // to.
  double arithmetic_rounding = 0.0;
  double row_rounding = 0.0;
};

// Writes the rule out for arithmetic in float32 if `is_narrow`, and else in float64. Throws for
// Missing::marginalize. Under an encoding, the recipe is for complete rows of encoded features, and
// has no outliers or markers.
Recipe recipe_of(const Rule& rule, bool is_narrow);

}  // namespace fastbayes::internal

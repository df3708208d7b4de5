// How the screen's bound carries through mixtures, temperatures, losses and outliers. The carried
// bounds are private, so these tests move rows to the very edge of what the screen settles, where a
// bound that is too small gives a wrong decision.
#include <memory>
#include <optional>
#include <string>

#include "kernels/layouts.hpp"
#include "models.hpp"
#include "scoring/shortcut/screener.hpp"

namespace fastbayes::detail::tests {
namespace {

using Decisions = std::vector<std::int32_t>;

// These fill whole strips at every vector width.
constexpr size_t judged_rows = 48;

// What to decide about a model of four Gaussians.
struct Question {
  const char* name;
  bool is_mixture = false;
  double temperature = 1;
  // The same for each class. It changes no decision, but can cancel the scores.
  double bias = 0;
  // A row for each action. Empty for the rule of least error.
  std::vector<double> costs = {};
  std::optional<double> outlier_distance = std::nullopt;
};

std::vector<Question> questions() {
  return {{"least error"},
          {"mixture", true, 1, std::log(2.0)},
          {"cold", false, 0.25},
          {"hot mixture", true, 4},
          {"biased mixture", true, 1, 20},
          {"reject", true, 0.5, 0, {0, 1, 1, 0, 0.3, 0.3}},
          {"dear miss", false, 1, 0, {0, 1e8, 0, 0, 1, 0, 1, 1}},
          // Only the last three classes tell these actions apart, however unlikely they are.
          {"shared best", false, 1, 0, {0, 1, 0, 1, 0, 0, 1, 0}},
          {"outliers", false, 1, 0, {}, 3},
          {"outliers and a loss", false, 1, 0, {0, 5, 0, 0, 1, 0, 1, 1}, 3}};
}

// A question as the library takes it, and its answer in long double.
class Asked {
 public:
  Asked(const Model& gaussians, Question question)
      : question_(std::move(question)),
        classes_(question_.is_mixture ? 2 : gaussians.classes().size()),
        model_((question_.is_mixture ? gaussians.grouped({{0, {0, 2}}, {1, {1, 3}}}) : gaussians)
                   .with_calibration(question_.temperature, std::vector(classes_, question_.bias))),
        policy_(
            classes_,
            question_.costs.empty() ? nullptr : std::make_shared<Costs>(question_.costs, classes_),
            {std::nullopt, Missing::raise, std::nullopt, question_.outlier_distance}) {
    policy_.fit_to(Access::state(model_), Access::state(model_));
    for (size_t m = 0; m < gaussians.classes().size(); ++m) {
      const Matrix factor = covariance_factor(gaussians, m);
      log_peaks_.push_back(0);
      for (size_t j = 0; j < factor.columns; ++j)
        log_peaks_[m] -= std::log(factor[j % factor.rows][j]);
    }
  }

  Query query() const { return {Quantity::decision, &Access::state(model_), &policy_}; }

  bool is_outlier(const Real* squared) const {
    return question_.outlier_distance && *std::min_element(squared, squared + log_peaks_.size()) >
                                             std::pow(*question_.outlier_distance, 2);
  }

  // From squared distances. Priors, shares and biases are equal, so they drop out.
  std::int32_t action(const Real* squared) const {
    const Real least = *std::min_element(squared, squared + log_peaks_.size());
    Real odds[4] = {};
    for (size_t m = 0; m < log_peaks_.size(); ++m)
      odds[m % classes_] += std::exp(log_peaks_[m] - (squared[m] - least) / 2);
    for (Real& value : odds) value = std::pow(value, 1 / Real{question_.temperature});
    if (question_.costs.empty())
      return static_cast<std::int32_t>(std::max_element(odds, odds + classes_) - odds);
    Real risks[3] = {};
    for (size_t at = 0; at < question_.costs.size(); ++at)
      risks[at / classes_] += question_.costs[at] * odds[at % classes_];
    return static_cast<std::int32_t>(std::min_element(risks, risks + policy_.costed_actions) -
                                     risks);
  }

  std::int32_t decision(const Real* squared) const {
    return is_outlier(squared) ? policy_.outlier_index() : action(squared);
  }

 private:
  Question question_;
  size_t classes_;
  Model model_;
  Policy policy_;
  std::vector<Real> log_peaks_;
};

// Moves each row toward its goal for as long as it keeps its decision, by halving the step.
// Returns the decisions.
template <class T>
Decisions move_to_edge(Matrix& x, Matrix goals,
                       const std::function<Decisions(const Matrix&)>& decide) {
  Decisions first = decide(x);
  for (int halving = 0; halving < 28; ++halving) {
    const Matrix middle = matrix_of(x.rows, x.columns, [&](size_t i, size_t j) {
      return static_cast<T>((x[i][j] + goals[i][j]) / 2);
    });
    const Decisions now = decide(middle);
    for (size_t i = 0; i < x.rows; ++i)
      std::copy_n(middle[i], x.columns, now[i] == first[i] ? x[i] : goals[i]);
  }
  return first;
}

// Whether some true distances, within `error` of these raw ones, have another decision. Each
// Gaussian's error takes both signs, since the worst case is at a corner.
bool can_be_wrong(const Asked& asked, Affine<float> scores, const Real* raw, Real norm,
                  ErrorBound error, std::int32_t decision) {
  for (unsigned corner = 0; corner < 16; ++corner) {
    // A score's error grows with its offset, but a distance's does not.
    Real for_scores[4];
    Real for_outliers[4];
    for (size_t m = 0; m < 4; ++m) {
      const Real sign = (corner >> m & 1) != 0 ? 1 : -1;
      for_outliers[m] =
          raw[m] + sign * (error.relative * raw[m] + 2 * (error.absolute + error.per_norm * norm));
      for_scores[m] = for_outliers[m] - sign * 2 * error.relative * scores.offsets[m];
    }
    if (asked.decision(asked.is_outlier(for_outliers) ? for_outliers : for_scores) != decision)
      return true;
  }
  return false;
}

// The errors here are far larger than real ones and as unlucky as can be, so that each bound is met
// almost exactly. The last is none at all, which leaves the judge's own rounding.
TEST(ScreenJudge, SettlesOnlyWhatNoErrorWithinTheBoundCanChange) {
  const StrainedModel given({CovarianceType::spherical, false}, 4, {1});
  Draws draws;
  const Matrix norms = draws.matrix<float>(judged_rows, 1, 1, 10);
  // Rows have close classes or distant ones, and some are far from all.
  const auto distances = [&] {
    const double ranges[][2] = {{0, 4}, {0, 20}, {38, 46}, {0, 60}, {0, 250}, {0, 250}};
    return matrix_of(judged_rows, 4, [&](size_t i, size_t m) {
      const double* range = ranges[i % 6];
      return static_cast<float>(i % 6 == 5 && m == 0 ? 0 : draws.uniform(range[0], range[1]));
    });
  };
  for (const Question& question : questions()) {
    const Asked asked(given.model(), question);
    const Query query = asked.query();
    for (const ErrorBound error :
         {ErrorBound{1e-3F, 0, 0}, {0, 0.01F, 0}, {0, 0, 1e-3F}, {0, 0, 0}}) {
      // The forms, whose bounds have a norm, give no distances.
      if (question.outlier_distance && error.per_norm > 0) continue;
      SCOPED_TRACE(testing::Message() << question.name << ", error " << error.relative << " "
                                      << error.absolute << " " << error.per_norm);
      // Every real bound has this much for forming a score.
      const ErrorBound bound{error.relative + 32 * 0x1p-24F, error.absolute, error.per_norm};
      Judge judge(query, Method::differences, bound, 0, judged_rows);
      Matrix raw = distances();
      const Decisions decisions = move_to_edge<float>(raw, distances(), [&](const Matrix& now) {
        Decisions made(judged_rows);
        judge.decide({}, Strips<float>(now).tile(), norms.as<float>().data(), false, made.data());
        return made;
      });
      size_t settled = 0;
      for (size_t i = 0; i < judged_rows; ++i) {
        if (decisions[i] == no_winner) continue;
        ++settled;
        ASSERT_FALSE(can_be_wrong(asked, judge.scores(), raw[i], norms[i][0], error, decisions[i]))
            << "row " << i;
      }
      // A judge that settled nothing would never be wrong.
      EXPECT_GT(settled, judged_rows / 2);
    }
  }
}

// The winner need not be the nearest class, and the others' sums may be unfinished.
TEST(ScreenJudge, CallsNoRowAnOutlierFromUnfinishedSums) {
  const Asked asked(StrainedModel({CovarianceType::spherical, false}, 4, {1}).model(),
                    {"outliers", false, 1, 0, {}, 3});
  const Query query = asked.query();
  const size_t n = rows_of_strips<float>(1);
  Judge judge(query, Method::differences, {1e-4F, 1e-4F, 0}, 0, n);
  const auto decide = [&](Real nearest, bool is_partial) {
    Strips<float> raw(matrix_of(n, 4, [&](size_t, size_t m) { return m == 2 ? nearest : 50; }));
    Decisions made(n);
    judge.decide({}, raw.tile(), std::vector<float>(n).data(), is_partial, made.data());
    return made;
  };
  EXPECT_EQ(decide(8, true), Decisions(n, 2));
  EXPECT_EQ(decide(10, true), Decisions(n, no_winner));
  EXPECT_EQ(decide(10, false), Decisions(n, query.policy->outlier_index()));
}

enum class Way : unsigned char { every_class, one_form, abandoning };

// The whole screen, with its real rounding, on rows that go from the first class toward the second.
void expect_exact_decisions(Structure structure, const Question& question, Way way,
                            Strain strain = {6, 0.9, 1.5, 100, 0.5}) {
  SCOPED_TRACE(testing::Message() << question.name << ", type " << static_cast<int>(structure.type)
                                  << ", shared " << structure.shared);
  StrainedModel given(structure, way == Way::one_form ? 2 : 4, strain);
  const Asked asked(given.model(), question);
  const Query query = asked.query();
  Screener screener(query, structure.shared ? Method::linear : Method::differences,
                    query.model->components->screen().wide_bound.value(), way == Way::one_form);
  Matrix x = given.rows(judged_rows, 0, 1);
  const Decisions decisions =
      move_to_edge<double>(x, given.rows(x.rows, 1, 1), [&](const Matrix& now) {
        const std::vector<double> rows = now.as<double>();
        const Window window{{rows, now.columns}, {rows, now.columns}};
        Decisions made(now.rows);
        if (way == Way::abandoning) {
          EXPECT_TRUE(screener.abandon(window, 1, made.data()));
        } else {
          screener.screen(window, made.data());
        }
        return made;
      });
  const Matrix squared = exact_distances(given.model(), x);
  size_t settled = 0;
  for (size_t i = 0; i < x.rows; ++i) {
    if (decisions[i] == no_winner) continue;
    ++settled;
    ASSERT_EQ(decisions[i], asked.decision(squared[i])) << "row " << i;
  }
  EXPECT_GT(settled, x.rows / 2);
}

TEST(ScreenJudge, DistancesSettleRowsExactly) {
  for (const Question& question : questions())
    expect_exact_decisions({CovarianceType::full, false}, question, Way::every_class);
}

TEST(ScreenJudge, TheLinearFormSettlesRowsExactly) {
  for (const Question& question : questions()) {
    if (!question.outlier_distance)
      expect_exact_decisions({CovarianceType::full, true}, question, Way::every_class);
  }
  // Far from the centre, only the row's norm covers the error.
  expect_exact_decisions({CovarianceType::full, true}, {"least error"}, Way::every_class,
                         {6, 0.9, 1, 100, 1000});
}

TEST(ScreenJudge, TheQuadraticFormSettlesRowsExactly) {
  for (const Question& question : {Question{"least error"},
                                   {"cold", false, 0.25},
                                   {"reject", false, 1, 0, {0, 1, 1, 0, 0.3, 0.3}}})
    expect_exact_decisions({CovarianceType::full, false}, question, Way::one_form);
}

TEST(ScreenJudge, AbandoningSettlesRowsExactly) {
  for (const Question& question : questions()) {
    if (!question.is_mixture && question.temperature == 1)
      expect_exact_decisions({CovarianceType::full, false}, question, Way::abandoning);
  }
}

}  // namespace
}  // namespace fastbayes::detail::tests

// Tests costs per unit, budgets and explanations through the public headers.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using std::size_t;

constexpr std::array<double, 9> fixed_costs = {0, 0, 0, 0, 0, 0, 0.01, 0.01, 0.01};
constexpr std::array<double, 9> unit_costs = {0, 1, 2, 1, 0, 1, 0, 0, 0};

fb::Rule lending_rule(const fb::Model& model) {
  const auto loss_of = [](const std::array<double, 9>& costs) {
    return fb::Loss({costs, 3}, fb::LossRows::actions, {"lend", "refuse", "refer"});
  };
  return fb::Rule(model, loss_of(fixed_costs)).with_per_unit(1, loss_of(unit_costs));
}

TEST(Policy, AmountsAndABudgetSurviveTheFile) {
  constexpr size_t n = 200;
  const samples::Table data = samples::table(n, 5, 3);
  for (const fb::Structure structure : samples::structures) {
    const fb::Model model = fb::fit(data.rows(), data.labels, structure).with_calibration(20);
    const auto rule = fb::from_bytes<fb::Rule>(
        fb::to_bytes(lending_rule(model).with_budget("refer", 0.05, data.rows())));
    std::vector<double> posteriors(3 * n);
    std::vector<size_t> actions(n);
    model.predict_proba(data.rows(), posteriors);
    rule.decide_index(data.rows(), actions);
    for (size_t i = 0; i < n; ++i) {
      std::vector<double> risks = rule.surcharges();
      for (size_t at = 0; at < 9; ++at) {
        risks[at / 3] += posteriors[3 * i + at % 3] *
                         (fixed_costs[at] + data.values[5 * i + 1] * unit_costs[at]);
      }
      EXPECT_EQ(risks[actions[i]], *std::min_element(risks.begin(), risks.end()));
      EXPECT_EQ(rule.decide_index(data.row(i)), actions[i]);
    }
    EXPECT_EQ(std::count(actions.begin(), actions.end(), 2), 10);
    EXPECT_EQ(rule.budgets(), (std::vector<double>{1, 1, 0.05}));
    EXPECT_THROW(rule.with_per_unit(2, *rule.loss()), std::invalid_argument);
  }
}

TEST(Policy, AMissingAmountNamesItsRow) {
  samples::Table data = samples::table(200, 5, 3);
  const fb::Rule rule = lending_rule(fb::fit(data.rows(), data.labels));
  data.values[5 * 123 + 1] = std::numeric_limits<double>::quiet_NaN();
  std::vector<int> actions(200);
  try {
    rule.decide_index(data.rows(), actions);
    ADD_FAILURE() << "the row was decided";
  } catch (const fb::RowInputError& error) {
    EXPECT_EQ(error.row(), 123U);
  }
  EXPECT_THROW(rule.with_per_unit(5, *rule.loss()), std::invalid_argument);
}

TEST(Explain, SharesAddUpToTheLogOddsLessAConstant) {
  constexpr size_t n = 101;
  const samples::Table data = samples::table(n, 5, 3);
  for (const fb::Structure structure : samples::structures) {
    fb::TableOptions options{fb::Encoding::curves};
    options.structure = structure;
    options.mixture = {{2}, 0.25, 0, 1};
    const fb::Model model = fb::fit_table(data.rows(), data.labels, options);
    std::vector<double> logs(3 * n);
    std::vector<double> shares(5 * n);
    model.predict_log_proba(data.rows(), logs);
    model.explain(data.rows(), model.classes()[2], model.classes()[0], shares);
    model.explain(data.row(0), model.classes()[2], model.classes()[0], {shares.data(), 5});
    std::vector<double> rests(n);
    for (size_t i = 0; i < n; ++i) {
      rests[i] = logs[3 * i + 2] - logs[3 * i];
      for (size_t j = 0; j < 5; ++j) rests[i] -= shares[5 * i + j];
      EXPECT_NEAR(rests[i], rests[0], 1e-8);
    }
  }
}

}  // namespace

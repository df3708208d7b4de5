// Tests fits to raw tables through the public headers.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using std::size_t;

// Its columns are a skewed amount with gaps, a text level's place, and a numeric code.
struct Loans {
  explicit Loans(size_t rows) {
    const samples::Table normal = samples::table(rows, 1, 1);
    for (size_t i = 0; i < rows; ++i) {
      const bool is_bad = i % 2 == 0;
      const double amount = std::exp(normal.values[i] - normal.values[0] + (is_bad ? 1 : 0));
      values.push_back(i % 11 == 0 ? std::numeric_limits<double>::quiet_NaN() : amount);
      values.push_back(static_cast<double>(i % 7 == 0 ? 2 : i / 3 % 2));
      values.push_back(is_bad == (i % 5 != 0) ? 30 : -4);
      labels.emplace_back(is_bad ? "bad" : "good");
    }
    options.feature_names = {"amount", "home", "code"};
    options.levels = {{}, {"rent", "own", "boat"}, {30, -4}};
  }
  fb::MatrixView rows() const { return {values, 3}; }

  std::vector<double> values;
  std::vector<std::string> labels;
  fb::TableOptions options;
};

TEST(FitTable, TheModelTakesRawRowsAndSoDoesItsFile) {
  Loans loans(700);
  for (const fb::Structure structure : samples::structures) {
    loans.options.structure = structure;
    loans.options.mixture.components = {structure.shared ? size_t{1} : size_t{2}};
    const auto model = fb::from_bytes<fb::Model>(
        fb::to_bytes(fb::fit_table(loans.rows(), loans.labels, loans.options)));
    EXPECT_EQ(model.encoding(), fb::Encoding::ranks);
    EXPECT_EQ(model.feature_names(), loans.options.feature_names);
    EXPECT_EQ(model.levels(1), loans.options.levels[1]);
    EXPECT_TRUE(model.takes_gaps());
    // Four in five bad loans have the code 30.
    EXPECT_NEAR(model.means()[2], 0.8 * 30 + 0.2 * -4, 1e-9);

    const size_t width = model.encoded().n_features();
    std::vector<double> features(700 * width);
    std::vector<double> found(size_t{700} * 2);
    std::vector<double> expected(found.size());
    model.encode(loans.rows(), features);
    model.predict_proba(loans.rows(), found);
    model.encoded().predict_proba({features, width}, expected);
    EXPECT_EQ(found, expected);
    // Each code is half of the rows, so its standardised one-hot feature is 1 or -1.
    for (size_t i = 0; i < 700; ++i)
      EXPECT_NEAR(features[i * width + width - 1], loans.values[3 * i + 2] == 30 ? -1 : 1, 1e-12);
  }
}

TEST(FitTable, TextIsLookedUpInTheOrderThatWasGiven) {
  const Loans loans(200);
  const fb::Model model = fb::fit_table(loans.rows(), loans.labels, loans.options);
  EXPECT_EQ(model.level_number(1, "rent"), 0);
  EXPECT_EQ(model.level_number(1, "boat"), 2);
  EXPECT_EQ(model.level_number(1, "Own"), -1);
  EXPECT_TRUE(std::isnan(model.level_number(1, "")));
  EXPECT_THROW(model.level_number(2, "30"), std::invalid_argument);
  EXPECT_THROW(model.levels(3), std::invalid_argument);
  EXPECT_THROW(model.predict_index(std::vector<double>{1, 3, 30}), fb::RowInputError);
  EXPECT_THROW(fb::fit_mixture(model, loans.rows(), loans.labels), std::invalid_argument);
}

TEST(FitTable, BadLevelsAndRowsAreRefused) {
  Loans loans(200);
  const auto fit = [&] { return fb::fit_table(loans.rows(), loans.labels, loans.options); };
  for (const std::vector<fb::Label>& levels :
       std::vector<std::vector<fb::Label>>{{"a", "b", "a"},
                                           {"a", "b", ""},
                                           {"a", "b", 3},
                                           {"a", "b"},
                                           {0, 1, std::int64_t{1} << 53}}) {
    loans.options.levels[1] = levels;
    EXPECT_THROW(fit(), std::invalid_argument);
  }
  loans.options.levels = {{}};
  EXPECT_THROW(fit(), std::invalid_argument);
  loans.options.levels = {};
  loans.values[4] = std::numeric_limits<double>::infinity();
  EXPECT_THROW(fit(), fb::NonFiniteError);
}

TEST(FitTable, ItCanBeCancelled) {
  const Loans loans(50000);
  const fb::Execution refusing{1, [](size_t, size_t) { return false; }};
  EXPECT_THROW(fb::fit_table(loans.rows(), loans.labels, loans.options, {}, refusing),
               fb::Cancelled);
}

}  // namespace

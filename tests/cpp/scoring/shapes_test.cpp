// Tests scoring at every awkward size. Buffers are exactly as large as they must be, so the address
// sanitizer sees any overrun.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using std::size_t;

template <class T>
void expect_plain_results(const fb::Model& model, const samples::Table& data, fb::MatrixView rows,
                          double tolerance) {
  const size_t n = rows.rows();
  const size_t classes = model.classes().size();
  std::vector<T> densities(n * classes);
  std::vector<T> posteriors(n * classes);
  std::vector<T> log_posteriors(n * classes);
  std::vector<T> risks(n * (classes + 1));
  std::vector<std::uint8_t> predictions(n);
  std::vector<std::int64_t> decisions(n);
  const fb::Rule rule(model, fb::Loss::zero_one(model.classes(), 0.4));
  model.log_density(rows, densities);
  model.predict_proba(rows, posteriors);
  model.predict_log_proba(rows, log_posteriors);
  model.predict_index(rows, predictions);
  rule.risk(rows, risks);
  rule.decide_index(rows, decisions);

  const std::vector<double> expected = samples::log_densities(model, data);
  for (size_t row = 0; row < n; ++row) {
    std::vector<double> shares(classes);
    double total = 0.0;
    for (size_t k = 0; k < classes; ++k) {
      total += shares[k] = model.priors()[k] * std::exp(expected[row * classes + k]);
    }
    for (size_t k = 0; k < classes; ++k) {
      const size_t at = row * classes + k;
      shares[k] /= total;
      ASSERT_NEAR(densities[at], expected[at], tolerance);
      ASSERT_NEAR(posteriors[at], shares[k], tolerance);
      ASSERT_NEAR(log_posteriors[at], std::log(shares[k]), tolerance);
      ASSERT_NEAR(risks[at + row], 1 - shares[k], tolerance);
    }
    const double best = *std::max_element(shares.begin(), shares.end());
    ASSERT_NEAR(shares.at(predictions[row]), best, tolerance);
    shares.push_back(1 - 0.4);
    ASSERT_NEAR(shares.at(static_cast<size_t>(decisions[row])), std::max(best, 0.6), tolerance);
  }
}

template <class T>
void expect_plain_results_in_every_layout(const fb::Model& model, const samples::Table& data,
                                          double tolerance) {
  const size_t n = data.labels.size();
  const size_t d = data.d;
  const std::vector<T> by_rows(data.values.begin(), data.values.end());
  const std::vector<T> reversed(by_rows.rbegin(), by_rows.rend());
  std::vector<T> by_columns(n * d);
  for (size_t at = 0; at < n * d; ++at) by_columns[at % d * n + at / d] = by_rows[at];
  expect_plain_results<T>(model, data, {by_rows, d}, tolerance);
  expect_plain_results<T>(model, data, {by_columns.data(), n, d, 1, static_cast<std::ptrdiff_t>(n)},
                          tolerance);
  expect_plain_results<T>(model, data,
                          {&reversed.back(), n, d, -static_cast<std::ptrdiff_t>(d), -1}, tolerance);
}

void sweep(size_t n, size_t d, size_t classes) {
  SCOPED_TRACE(testing::Message() << "n " << n << ", d " << d << ", K " << classes);
  const samples::Table training = samples::table(classes * (4 * d + 9), d, classes);
  const samples::Table data = samples::table(n, d, classes, 2);
  for (const fb::Structure structure : samples::structures) {
    const fb::Model model = fb::fit(training.rows(), training.labels, structure);
    expect_plain_results_in_every_layout<double>(model, data, 1e-11);
    expect_plain_results_in_every_layout<float>(model, data, 2e-4);
  }
}

TEST(Kernels, EveryNumberOfFeatures) {
  for (const size_t d : {1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17, 25, 33}) {
    sweep(50, d, 3);
    sweep(1, d, 3);
  }
}

TEST(Kernels, EveryNumberOfClasses) {
  for (const size_t classes : {1, 2, 3, 4, 5, 6, 7, 8, 9, 17}) {
    sweep(50, 5, classes);
    sweep(1, 5, classes);
  }
}

TEST(Kernels, EveryNumberOfRows) {
  for (const size_t n : {2, 5, 6, 7, 11, 12, 13, 23, 24, 25, 47, 48, 49, 96, 385, 769})
    sweep(n, 4, 4);
}

TEST(Kernels, IntegerRows) {
  samples::Table data = samples::table(150, 7, 3);
  for (double& value : data.values) value = std::round(20 * value + 200);
  const std::vector<std::uint16_t> counts(data.values.begin(), data.values.end());
  const fb::Model model = fb::fit({counts, 7}, data.labels);
  EXPECT_EQ(model.covariances(), fb::fit(data.rows(), data.labels).covariances());
  expect_plain_results<double>(model, data, {counts, 7}, 1e-11);
}

TEST(Kernels, ThreadsChangeNoBit) {
  const samples::Table data = samples::table(40000, 9, 4);
  std::vector<std::vector<double>> results;
  for (const int threads : {1, 2, 5}) {
    results.emplace_back(40000 * 4);
    fb::fit(data.rows(), data.labels, {}, {}, {threads})
        .predict_proba(data.rows(), results.back(), {threads});
    EXPECT_EQ(results.back(), results.front());
  }
}

// Batches this large take the shortcut, which posteriors never do.
TEST(Kernels, ShortcutDecisionsAreTheDensePaths) {
  for (const size_t d : {9, 32, 35}) {
    const samples::Table data = samples::table(4099, d, 21);
    for (const fb::Structure structure : samples::structures) {
      const fb::Model model = fb::fit(data.rows(), data.labels, structure);
      std::vector<double> posteriors(4099 * 21);
      std::vector<double> distances(4099 * 21);
      std::vector<double> least(4099);
      std::vector<size_t> predicted(4099);
      std::vector<size_t> nearest(4099);
      model.predict_log_proba(data.rows(), posteriors);
      model.mahalanobis(data.rows(), distances);
      model.predict_index(data.rows(), predicted);
      model.nearest(data.rows(), nearest, least);
      for (size_t row = 0; row < 4099; ++row) {
        const double* own = &posteriors[row * 21];
        ASSERT_EQ(own + predicted[row], std::max_element(own, own + 21));
        own = &distances[row * 21];
        ASSERT_EQ(own + nearest[row], std::min_element(own, own + 21));
        ASSERT_EQ(least[row], own[nearest[row]]);
      }
    }
  }
}

TEST(Kernels, BadAndDistantRowsAreToldApart) {
  for (const fb::Structure structure : samples::structures) {
    samples::Table data = samples::table(100, 5, 2);
    const fb::Model model = fb::fit(data.rows(), data.labels, structure);
    std::vector<double> posteriors(200);
    data.values[5 * 61 + 3] = 1e250;
    model.predict_proba(data.rows(), posteriors);
    EXPECT_EQ(posteriors[122] + posteriors[123], 1.0);
    data.values[5 * 77 + 2] = std::numeric_limits<double>::quiet_NaN();
    try {
      model.predict_proba(data.rows(), posteriors);
      ADD_FAILURE() << "NaN was accepted";
    } catch (const fb::NonFiniteError& error) {
      EXPECT_EQ(error.row(), 77U);
      EXPECT_EQ(error.column(), 2U);
    }
  }
}

}  // namespace

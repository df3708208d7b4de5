// Finds each class's moments of the raw columns, and for a mixture splits them among its
// components.
#include "training/column_moments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "estimation/spread.hpp"
#include "model/grouping.hpp"
#include "scoring/answer.hpp"
#include "support/checks.hpp"
#include "support/rows.hpp"
#include "training/survey.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Rows are scored in blocks of about this many densities, which bounds the memory, but with enough
// rows to fill the widest strip.
constexpr size_t densities_per_block = size_t{1} << 18;

// Returns a row-major copy of the table, with each gap filled by its class's mean. The result is
// empty if there are no gaps.
std::vector<double> with_gaps_filled(const MatrixView& table, const std::vector<WeightedRow>& rows,
                                     size_t classes) {
  // With no levels declared, the survey takes the means alone.
  EncoderParts numbers;
  numbers.columns.resize(table.columns());
  Survey survey(numbers, classes);
  survey.add(Encoder(std::move(numbers)), table, rows);
  return survey.has_gap() ? with_gaps_as(table, rows, survey.class_means()) : std::vector<double>();
}

ModelParameters class_moments_from(const Spread& spread) {
  const Sums& sums = spread.sums();
  ModelParameters moments{sums.structure, sums.features};
  std::vector<double> own = spread.pooled();
  for (size_t k = 0; k < sums.classes.size(); ++k) {
    const std::vector<double>& mean = sums.classes[k].mean;
    moments.means.insert(moments.means.end(), mean.begin(), mean.end());
    if (k >= covariance_count(sums.structure, sums.classes.size())) continue;
    if (!sums.structure.shared) spread.own(k, own.data());
    if (sums.structure.type == CovarianceType::spherical) {
      moments.covariances.push_back(std::accumulate(own.begin(), own.end(), 0.0) /
                                    static_cast<double>(own.size()));
    } else {
      moments.covariances.insert(moments.covariances.end(), own.begin(), own.end());
    }
  }
  return moments;
}

// Returns each component's mean less its class's. A row counts in each component of its class by
// the probability that it came from that one. `classes` has the weights and means of these very
// rows.
std::vector<double> component_offsets(const ModelState& model,
                                      const std::vector<ClassSums>& classes,
                                      const MatrixView& table, const std::vector<WeightedRow>& rows,
                                      const MatrixView& features, const Execution& execution) {
  const Mixture& mixture = *model.mixture;
  const SharedModel components = ungrouped(model);
  const size_t d = table.columns();
  const size_t count = mixture.shares.size();
  const size_t step = std::max(widest_strip_rows, densities_per_block / count);
  std::vector<double> offsets(count * d, 0.0);
  std::vector<double> densities;
  std::vector<double> x(d);
  auto row = rows.begin();
  for (size_t first = 0; first < table.rows(); first += step) {
    const size_t length = std::min(step, table.rows() - first);
    densities.resize(length * count);
    answer({Quantity::log_density, components.get()},
           {rows_of(features, first, length), {densities.data(), densities.size()}}, execution);
    for (; row != rows.end() && row->number < first + length; ++row) {
      // EM gives each class a run of components.
      const size_t k = row->class_index;
      double* odds = &densities[(row->number - first) * count];
      const double best = *std::max_element(odds + mixture.starts[k], odds + mixture.starts[k + 1]);
      double total = 0.0;
      for (size_t m = mixture.starts[k]; m < mixture.starts[k + 1]; ++m) {
        odds[m] = mixture.shares[m] * std::exp(odds[m] - best);
        total += odds[m];
      }
      read_row(table, row->number, x.data());
      // Dividing by the model's shares, and not by the sums of these probabilities, makes the
      // offsets of a class cancel exactly.
      for (size_t m = mixture.starts[k]; m < mixture.starts[k + 1]; ++m) {
        const double part =
            odds[m] / total * (row->weight / (mixture.shares[m] * classes[k].weight));
        for (size_t j = 0; j < d; ++j) offsets[m * d + j] += part * (x[j] - classes[k].mean[j]);
      }
    }
  }
  return offsets;
}

// Returns the components' moments, which add up to the classes' by the law of total covariance.
ModelParameters split_moments(const ModelParameters& whole, const Mixture& mixture,
                              std::vector<double> offsets) {
  const size_t d = whole.n_features;
  const size_t size = covariance_size(whole.structure.type, d);
  const size_t covariances = covariance_count(whole.structure, mixture.shares.size());
  ModelParameters parts{whole.structure, d, std::move(offsets),
                        std::vector<double>(covariances * size)};
  // The parts' covariances are still 0, so this is the covariance between their means.
  const std::vector<double> between = moments_of(mixture, parts).covariances;
  for (size_t at = 0; at < parts.means.size(); ++at)
    parts.means[at] += whole.means[mixture.class_of[at / d] * d + at % d];
  for (size_t at = 0; at < parts.covariances.size(); ++at) {
    const size_t own =
        (whole.structure.shared ? 0 : mixture.class_of[at / size]) * size + at % size;
    parts.covariances[at] = whole.covariances[own] - between[own];
  }
  return parts;
}

}  // namespace

std::vector<double> with_gaps_as(const MatrixView& table, const std::vector<WeightedRow>& rows,
                                 const std::vector<double>& values) {
  const size_t d = table.columns();
  std::vector<double> filled(table.rows() * d, 0.0);
  for (const WeightedRow& row : rows) {
    double* own = &filled[row.number * d];
    read_row(table, row.number, own);
    for (size_t j = 0; j < d; ++j) {
      if (std::isnan(own[j])) own[j] = values[row.class_index * d + j];
    }
  }
  return filled;
}

ColumnMoments column_moments_of(const ModelState& model, const LabelledRows& data,
                                const std::vector<WeightedRow>& rows, const MatrixView& features,
                                const TableOptions& options, const Execution& execution,
                                const Sums* of_all) {
  const std::vector<double> filled = with_gaps_filled(data.rows, rows, model.priors.size());
  const MatrixView table = filled.empty() ? data.rows : MatrixView(filled, data.rows.columns());
  const Sums sums = accumulate({table, data.labels, data.weights}, model.moments().structure,
                               options.feature_names, execution);
  const Spread spread(of_all != nullptr ? *of_all : sums, options.estimate.unbiased);
  ModelParameters moments = class_moments_from(spread);
  if (model.mixture) {
    moments =
        split_moments(moments, *model.mixture,
                      component_offsets(model, sums.classes, table, rows, features, execution));
  }
  return {std::move(moments.means), std::move(moments.covariances), find_redundant(spread, false)};
}

}  // namespace fastbayes::detail

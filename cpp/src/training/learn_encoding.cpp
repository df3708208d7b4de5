// Checks the table, and learns each column's map in a task of its own, from the rows or from a
// survey of them.
#include "training/learn_encoding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "model/encode.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"
#include "training/category_maps.hpp"
#include "training/encoding_folds.hpp"
#include "training/number_maps.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// The levels of all categories, times their features, may take this many numbers: 64 MiB of
// float64.
constexpr size_t max_level_numbers = size_t{1} << 23;
// Learning from a cell takes about as long as this many operations of scoring.
constexpr double learning_operations = 1000;
// Rows are checked in blocks of about this many numbers, between which the call can be cancelled.
constexpr size_t training_block_numbers = size_t{1} << 16;
// A class's share is kept above 0, since the evidence of a level divides by it.
constexpr double least_class_share = 1e-100;

std::vector<double> class_shares(const std::vector<WeightedRow>& rows, size_t classes) {
  std::vector<double> shares(classes, 0.0);
  for (const WeightedRow& row : rows) shares[row.class_index] += row.weight;
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = std::max(share / total, least_class_share);
  return shares;
}

// These two learn from a survey, whose tallies stand in for the rows of column j.
LearnedColumn surveyed_category(const Survey& survey, size_t j, const std::vector<Label>& levels,
                                size_t classes) {
  const std::vector<WeightedRow> tallies = survey.tallies(j);
  const std::vector<double> shares = class_shares(tallies, classes);
  ColumnRows column{tallies, shares, {}};
  for (const WeightedRow& tally : tallies)
    column.cells.push_back(static_cast<double>(tally.number));
  return learn_category(column, levels);
}

std::optional<LearnedFeature> surveyed_gap_flag(const Survey& survey, size_t j, size_t classes) {
  const std::vector<WeightedRow> tallies = survey.gap_tallies(j);
  const std::vector<double> shares = class_shares(tallies, classes);
  ColumnRows column{tallies, shares, {}};
  for (const WeightedRow& tally : tallies)
    column.cells.push_back(tally.number == 1 ? std::nan("") : 0.0);
  return learn_gap_flag(column);
}

}  // namespace

std::vector<Label> classes_with_weight(const LabelledRows& data) {
  const std::vector<Label>& labels = data.labels.labels();
  std::vector<bool> has_weight(labels.size());
  for (size_t row = 0; row < data.rows.rows(); ++row) {
    if (data.weight_of(row) == 0.0) continue;
    const std::uint32_t code = data.labels.codes()[row];
    if (code >= labels.size()) fail("the code of row ", row, " is that of no label");
    has_weight[code] = true;
  }
  std::set<Label> classes;
  for (size_t code = 0; code < labels.size(); ++code) {
    if (has_weight[code]) classes.insert(labels[code]);
  }
  if (classes.empty()) fail("there are no rows to fit, or every weight is zero");
  check_class_count(classes.size());
  return {classes.begin(), classes.end()};
}

EncoderParts declared_columns(const TableOptions& options, size_t d, size_t classes) {
  if (!options.levels.empty() && options.levels.size() != d)
    fail("there are ", options.levels.size(), " lists of levels for ", d, " columns");
  EncoderParts parts{options.encoding, true, options.feature_names, std::vector<ColumnMap>(d)};
  size_t numbers = 0;
  for (size_t j = 0; j < options.levels.size(); ++j) {
    const size_t levels = options.levels[j].size();
    numbers += levels * most_category_features(levels, classes);
    parts.columns[j].levels = options.levels[j];
  }
  if (numbers > max_level_numbers) {
    fail("the categories' levels would need ", numbers, " numbers for ", classes,
         " classes, past the limit of ", max_level_numbers,
         "; merge rare levels, or leave out the columns that have the most");
  }
  return parts;
}

bool check_training_rows(const Encoder& declared, const MatrixView& table,
                         const std::vector<WeightedRow>& rows, const Execution& execution) {
  check_columns(declared, table);
  std::vector<double> values(table.columns());
  bool has_gap = false;
  const size_t step = 1 + training_block_numbers / values.size();
  run_tasks(divide_up(rows.size(), step), 1, execution, rows.size(), [&](size_t block, size_t) {
    for (size_t i = block * step; i < std::min(rows.size(), (block + 1) * step); ++i) {
      read_row(table, rows[i].number, values.data());
      for (size_t j = 0; j < values.size(); ++j) {
        if (std::abs(values[j]) <= max_magnitude && !declared.indices[j].is_text()) continue;
        check_cell(declared, rows[i].number, j, values[j]);
        if (std::abs(values[j]) > max_magnitude)
          fail(column_name(declared.names, j), " has values past 1e300; rescale it");
        has_gap = has_gap || std::isnan(values[j]);
      }
    }
  });
  return has_gap;
}

std::vector<WeightedRow> weighted_rows(const LabelledRows& data,
                                       const std::vector<Label>& classes) {
  const std::vector<std::uint32_t> indices = class_indices(data, classes);
  std::vector<WeightedRow> rows;
  rows.reserve(indices.size());
  for (size_t row = 0; row < indices.size(); ++row) {
    const double weight = data.weight_of(row);
    if (weight > 0.0) rows.push_back({row, weight, weight, indices[row], 0});
  }
  return rows;
}

LearnedEncoding::LearnedEncoding(const LabelledRows& data, const TableOptions& options,
                                 const Execution& execution, const Survey* survey)
    : data_(data) {
  check_batch(data);
  const std::vector<Label> classes = classes_with_weight(data);
  check_model_size(options.structure, classes.size(), data.rows.columns());
  given_ = declared_columns(options, data.rows.columns(), classes.size());
  rows_ = weighted_rows(data, classes);
  shares_ = class_shares(rows_, classes.size());
  deal_into_folds(rows_, data.rows, options.groups, options.mixture.seed);
  learn_columns(survey, execution);
}

void LearnedEncoding::learn_columns(const Survey* survey, const Execution& execution) {
  const Encoder declared(given_);
  const bool has_gap = check_training_rows(declared, data_.rows, rows_, execution) ||
                       (survey != nullptr && survey->has_gap());
  // A table with a category always takes gaps. Booleans do not count as one, since they are also
  // numbers, and a table of those may be fitted without an encoding.
  const auto is_category = [](const ColumnMap& column) {
    return !column.levels.empty() && column.levels.front().kind() != Label::Kind::boolean;
  };
  given_.takes_gaps =
      has_gap || std::any_of(given_.columns.begin(), given_.columns.end(), is_category);
  const size_t d = data_.rows.columns();
  columns_.resize(d);
  const double operations = learning_operations * static_cast<double>(rows_.size() * d);
  run_tasks(d, count_workers(execution, d, operations), execution, d, [&](size_t j, size_t) {
    const std::vector<Label>& levels = given_.columns[j].levels;
    if (survey != nullptr && !levels.empty()) {
      columns_[j] = surveyed_category(*survey, j, levels, shares_.size());
      return;
    }
    const Source source = source_of(column_of(data_.rows, j), 0, data_.rows.rows());
    ColumnRows column{rows_, shares_, std::vector<double>(source.rows)};
    kernels().encoding.read_column(source, column.cells.data());
    // Only the rows with weight are kept. Their numbers rise, so the cells can move down in place.
    for (size_t i = 0; i < rows_.size(); ++i) column.cells[i] = column.cells[rows_[i].number];
    column.cells.resize(rows_.size());
    if (levels.empty()) {
      columns_[j] = learn_numbers(column, given_.encoding);
      const auto flag = survey != nullptr ? surveyed_gap_flag(*survey, j, shares_.size())
                                          : learn_gap_flag(column);
      if (flag) columns_[j].features.push_back(*flag);
      return;
    }
    for (double& cell : column.cells)
      cell = place_of_cell(declared.indices[j], levels.size(), cell);
    columns_[j] = learn_category(column, levels);
  });
}

EncoderParts LearnedEncoding::encoder_without(size_t fold) const {
  EncoderParts parts{given_.encoding, given_.takes_gaps, given_.names};
  for (const LearnedColumn& column : columns_) {
    parts.columns.push_back(column.map);
    for (const LearnedFeature& feature : column.features) {
      const bool has_own = fold < feature.without_fold.size();
      parts.columns.back().features.push_back(has_own ? feature.without_fold[fold] : feature.map);
    }
  }
  return parts;
}

std::vector<std::string> LearnedEncoding::feature_names() const {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (size_t j = 0; j < columns_.size(); ++j) {
    for (const LearnedFeature& feature : columns_[j].features) {
      std::string name =
          (given_.names.empty() ? text("column ", j) : given_.names[j]) + feature.suffix;
      // A user's name may equal one that was made here. The name grows, so the loop ends.
      while (!taken.insert(name).second) name += "'";
      names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<EncoderParts> LearnedEncoding::fold_encoders() const {
  std::vector<EncoderParts> encoders;
  for (size_t fold = 0; fold < encoding_folds; ++fold) encoders.push_back(encoder_without(fold));
  return encoders;
}

internal::EncodedRows LearnedEncoding::encoded_rows(Weightless weightless,
                                                    const Execution& execution) const {
  std::vector<EncoderParts> encoders = fold_encoders();
  std::vector<std::vector<size_t>> of_fold = rows_by_fold(rows_);
  if (weightless == Weightless::held_out) {
    encoders.push_back(encoder());
    of_fold.emplace_back();
    for (size_t row = 0; row < data_.rows.rows(); ++row) {
      if (data_.weight_of(row) == 0.0) of_fold.back().push_back(row);
    }
  }
  return encoded_by_fold(encoders, data_.rows, of_fold, execution);
}

}  // namespace fastbayes::detail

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

// All categories' levels times their features: 64 MiB of float64.
constexpr size_t max_level_numbers = size_t{1} << 23;
// Learning from a cell takes about as long as this many operations of scoring.
constexpr double learning_operations = 1000;
constexpr size_t training_block_numbers = size_t{1} << 16;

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
         "; merge rare levels, or leave out the ", "columns that have the most");
  }
  return parts;
}

// Throws for the first bad row. Returns whether any has a gap.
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

}  // namespace

LearnedEncoding::LearnedEncoding(const LabelledRows& data, const TableOptions& options,
                                 const Execution& execution)
    : data_(data) {
  check_batch(data);
  const std::vector<Label> classes = classes_with_weight(data);
  check_model_size(options.structure, classes.size(), data.rows.columns());
  given_ = declared_columns(options, data.rows.columns(), classes.size());
  const std::vector<std::uint32_t> indices = class_indices(data, classes);
  shares_.assign(classes.size(), 0.0);
  for (size_t row = 0; row < indices.size(); ++row) {
    const double weight = data.weight_of(row);
    if (weight > 0.0) rows_.push_back({row, weight, weight, indices[row], 0});
    shares_[indices[row]] += weight;
  }
  const double total = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& share : shares_) share = std::max(share / total, 1e-100);
  deal_into_folds(rows_, data.rows, options.groups, options.mixture.seed);
  learn_columns(execution);
}

void LearnedEncoding::learn_columns(const Execution& execution) {
  const Encoder declared(given_);
  const bool has_gap = check_training_rows(declared, data_.rows, rows_, execution);
  // Booleans are also numbers, and a table of those may be fitted without an encoding.
  const auto is_category = [](const ColumnMap& column) {
    return !column.levels.empty() && column.levels.front().kind() != Label::Kind::boolean;
  };
  given_.takes_gaps =
      has_gap || std::any_of(given_.columns.begin(), given_.columns.end(), is_category);
  const size_t d = data_.rows.columns();
  columns_.resize(d);
  const double operations = learning_operations * static_cast<double>(rows_.size() * d);
  run_tasks(d, count_workers(execution, d, operations), execution, d, [&](size_t j, size_t) {
    const Source source = source_of(column_of(data_.rows, j), 0, data_.rows.rows());
    ColumnRows column{rows_, shares_, std::vector<double>(source.rows)};
    kernels().encoding.read_column(source, column.cells.data());
    for (size_t i = 0; i < rows_.size(); ++i) column.cells[i] = column.cells[rows_[i].number];
    column.cells.resize(rows_.size());
    const std::vector<Label>& levels = given_.columns[j].levels;
    columns_[j] = levels.empty() ? learn_numbers(column, given_.encoding)
                                 : learn_category(column, levels, declared.indices[j]);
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

internal::EncodedRows LearnedEncoding::encoded_rows(Weightless weightless,
                                                    const Execution& execution) const {
  const MatrixView& table = data_.rows;
  // The last list has the rows without weight.
  std::vector<std::vector<size_t>> of_fold(encoding_folds + 1);
  for (const WeightedRow& row : rows_) of_fold[row.fold].push_back(row.number);
  for (size_t row = 0; weightless == Weightless::held_out && row < table.rows(); ++row) {
    if (data_.weight_of(row) == 0.0) of_fold.back().push_back(row);
  }
  internal::EncodedRows out{table.type() == ScalarType::float32, table.rows(), 0, {}};
  for (const LearnedColumn& column : columns_) out.features += column.features.size();
  const size_t row_bytes = out.features * (out.single ? sizeof(float) : sizeof(double));
  out.bytes.resize(out.rows * row_bytes);
  const size_t step = 1 + training_block_numbers / out.features;
  const double operations = learning_operations / 10 * static_cast<double>(out.rows * out.features);
  run_tasks(of_fold.size(), count_workers(execution, of_fold.size(), operations), execution,
            out.rows, [&](size_t fold, size_t /*worker*/) {
              EncoderParts parts = encoder_without(fold);
              parts.takes_gaps = true;
              const Encoder encoder(std::move(parts));
              const std::vector<size_t>& own = of_fold[fold];
              std::vector<char> raw;
              std::vector<char> block(std::min(step, own.size()) * row_bytes);
              for (size_t first = 0; first < own.size(); first += step) {
                const size_t count = std::min(step, own.size() - first);
                encode(encoder, nullptr, gather_rows(table, {&own[first], count}, raw), 0, count,
                       {block.data(), out.single, out.features, 1});
                for (size_t i = 0; i < count; ++i)
                  std::copy_n(&block[i * row_bytes], row_bytes,
                              &out.bytes[own[first + i] * row_bytes]);
                checkpoint();
              }
            });
  return out;
}

}  // namespace fastbayes::detail

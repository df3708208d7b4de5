// Tells a table of counts from one of observations, deals each class evenly into the folds, and
// encodes one fold in each task.
#include "training/encoding_folds.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "model/encode.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A table with whole weights and fewer rows than this is taken for one of counts in any case.
constexpr size_t least_observed_rows = 100;
// In a table of counts, at least one row in so many repeats the values of another class's row.
constexpr size_t most_rows_per_twin = 10;
// Encoding a feature of a scattered row takes about as long as this many operations of scoring.
constexpr double scattered_feature_operations = 100;
// A fold is encoded in blocks of about this many numbers, which bounds the memory for the copies.
constexpr size_t gathered_numbers = size_t{1} << 16;

// Returns whether each row is a cell of a table of counts, and not one observation. Holding a cell
// out whole would empty its class within its level, and so reverse that level's evidence. But an
// observation that is not held out whole is shown its own label.
//
// A table of counts has three signs: its weights are whole numbers, no cell comes twice, and many
// cells are *twins*, with the same values as a cell of another class.
bool is_table_of_counts(const std::vector<WeightedRow>& rows, const MatrixView& table) {
  const auto is_whole = [](const WeightedRow& row) { return row.weight == std::floor(row.weight); };
  const auto is_single = [](const WeightedRow& row) { return row.weight == 1.0; };
  if (!std::all_of(rows.begin(), rows.end(), is_whole) ||
      std::all_of(rows.begin(), rows.end(), is_single))
    return false;
  if (rows.size() < least_observed_rows) return true;
  std::vector<double> values(table.columns());
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                               values.size() * sizeof(double));
  std::vector<std::pair<size_t, std::uint32_t>> cells;
  for (const WeightedRow& row : rows) {
    read_row(table, row.number, values.data());
    cells.emplace_back(std::hash<std::string_view>()(bytes), row.class_index);
  }
  std::sort(cells.begin(), cells.end());
  size_t twins = 0;
  for (size_t i = 1; i < cells.size(); ++i) {
    if (cells[i] == cells[i - 1]) return false;
    if (cells[i].first == cells[i - 1].first) ++twins;
  }
  return most_rows_per_twin * twins >= rows.size();
}

// Deals each class's rows in rounds, one to each fold, in an order that is new for each round. That
// is as even as can be, and cannot fall in with a period of the data.
class FoldDealer {
 public:
  explicit FoldDealer(std::uint64_t seed) : engine_(seed) {}

  std::uint32_t next_fold(std::uint32_t class_index) {
    left_in_round_.resize(std::max<size_t>(left_in_round_.size(), class_index + 1));
    std::vector<std::uint32_t>& left = left_in_round_[class_index];
    if (left.empty()) {
      left.resize(encoding_folds);
      std::iota(left.begin(), left.end(), 0);
    }
    std::swap(left[engine_() % left.size()], left.back());
    const std::uint32_t fold = left.back();
    left.pop_back();
    return fold;
  }

 private:
  std::mt19937_64 engine_;
  std::vector<std::vector<std::uint32_t>> left_in_round_;
};

}  // namespace

void deal_into_folds(std::vector<WeightedRow>& rows, const MatrixView& table,
                     const std::vector<std::uint32_t>& groups, std::uint64_t seed) {
  FoldDealer dealer(seed);
  if (groups.empty()) {
    const bool are_counts = is_table_of_counts(rows, table);
    for (WeightedRow& row : rows) {
      row.fold = dealer.next_fold(row.class_index);
      if (are_counts) row.held_weight = 1.0;
    }
    return;
  }
  if (groups.size() != table.rows())
    fail("there are ", table.rows(), " rows but ", groups.size(), " groups");
  std::unordered_map<std::uint32_t, std::uint32_t> fold_of_group;
  for (WeightedRow& row : rows) {
    const auto [place, is_new] = fold_of_group.try_emplace(groups[row.number], 0);
    if (is_new) place->second = dealer.next_fold(row.class_index);
    row.fold = place->second;
  }
}

std::vector<std::vector<size_t>> rows_by_fold(const std::vector<WeightedRow>& rows) {
  std::vector<std::vector<size_t>> of_fold(encoding_folds);
  for (const WeightedRow& row : rows) of_fold[row.fold].push_back(row.number);
  return of_fold;
}

internal::EncodedRows encoded_by_fold(const std::vector<EncoderParts>& encoders,
                                      const MatrixView& table,
                                      const std::vector<std::vector<size_t>>& of_fold,
                                      const Execution& execution) {
  internal::EncodedRows out{table.type() == ScalarType::float32, table.rows(), 0, {}};
  for (const ColumnMap& column : encoders.front().columns) out.features += column.features.size();
  const size_t row_bytes = out.features * (out.single ? sizeof(float) : sizeof(double));
  out.bytes.resize(out.rows * row_bytes);
  const size_t step = 1 + gathered_numbers / out.features;
  const double operations =
      scattered_feature_operations * static_cast<double>(out.rows * out.features);
  run_tasks(of_fold.size(), count_workers(execution, of_fold.size(), operations), execution,
            out.rows, [&](size_t fold, size_t /*worker*/) {
              EncoderParts parts = encoders[fold];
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

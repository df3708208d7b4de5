// Encodes short runs of rows column by column. Every cell is first mapped as if it were plain, and
// the few that are gaps or missing are then overwritten.
#include "model/encode.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "fastbayes/error.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A column is worked on this many rows at a time. Runs are short if rows lie one after the other,
// so that those rows stay in the first-level cache from one column to the next.
constexpr size_t most_run_rows = 256;
constexpr size_t short_run_rows = 64;
static_assert(most_run_rows <= 256, "a row's place in its run is held in one byte");
// An extended rank stops here, which is far beyond any limit and within the range of float32.
constexpr double furthest_rank = 1e30;

// A NaN that the encoder has a value for is a gap. A cell that the policy takes for missing becomes
// NaN in all its column's features, for the scorers to deal with.
class RunEncoder {
 public:
  RunEncoder(const Encoder& encoder, const Policy* policy, const MatrixView& rows)
      : encoder_(encoder),
        policy_(policy),
        rows_(rows),
        kernels_(kernels().encoding),
        has_marker_(policy != nullptr && !std::isnan(policy->marker)) {}

  void encode_run(size_t first, size_t count, const FeatureSink& out) {
    first_ = first;
    count_ = count;
    const Source run = source_of(rows_, first, count);
    const bool writes_in_place = !out.single && (out.row_step == 1 || count == 1);
    for (size_t j = 0; j < run.columns; ++j) {
      const ColumnMap& column = encoder_.columns[j];
      if (column.features.empty()) continue;
      read(run, j);
      for (size_t f = encoder_.starts[j]; f < encoder_.starts[j + 1]; ++f) {
        const FeatureMap& feature = column.features[f - encoder_.starts[j]];
        double* to = writes_in_place ? static_cast<double*>(out.data) + f * out.feature_step
                                     : mapped_.data();
        map_plain_cells(column, feature, encoder_.polylines[f], to);
        for (size_t i = 0; i < gap_count_; ++i) to[gaps_[i]] = feature.for_gap;
        for (size_t i = 0; i < missing_count_; ++i)
          to[missing_[i]] = std::numeric_limits<double>::quiet_NaN();
        if (out.single) {
          store<float>(out, f);
        } else if (!writes_in_place) {
          store<double>(out, f);
        }
      }
    }
  }

 private:
  // Reads the cells, finds their levels, and lists those that are gaps or missing.
  void read(const Source& run, size_t j) {
    Source column = run;
    column.data += static_cast<std::ptrdiff_t>(j) * run.column_bytes;
    // The processor cannot follow the streams of many columns by itself.
    if (j + 1 < run.columns && run.row_bytes <= 8 && run.row_bytes < run.column_bytes) {
      for (std::ptrdiff_t at = 0; at < static_cast<std::ptrdiff_t>(count_) * run.row_bytes;
           at += 64)
        __builtin_prefetch(column.data + run.column_bytes + at);
    }
    bool are_plain = kernels_.read_column(column, cells_.data());
    if (!encoder_.columns[j].levels.empty()) {
      const LevelIndex& index = encoder_.indices[j];
      std::int32_t least = 0;
      for (size_t i = 0; i < count_; ++i)
        least = std::min(least, places_[i] = index.place_of(cells_[i]));
      are_plain = least != impossible_level;
    }
    gap_count_ = missing_count_ = 0;
    if (are_plain && !has_marker_) return;
    for (size_t i = 0; i < count_; ++i) {
      if (is_missing(j, cells_[i])) {
        missing_[missing_count_++] = static_cast<std::uint8_t>(i);
      } else if (std::isnan(cells_[i]) && encoder_.takes_gaps) {
        gaps_[gap_count_++] = static_cast<std::uint8_t>(i);
      } else if (!std::isfinite(cells_[i]) ||
                 (encoder_.indices[j].is_text() && places_[i] == impossible_level)) {
        refuse_first_bad_row();
      }
    }
  }

  // The place of a text level only stands for its text, so no nodata value can match it.
  bool is_missing(size_t j, double value) const {
    if (policy_ == nullptr ||
        !(std::isnan(value) || value == policy_->marker || value == policy_->narrow_marker)) {
      return false;
    }
    const LevelIndex& index = encoder_.indices[j];
    return policy_->is_missing(value) &&
           (!index.is_text() || index.place_of(value) == impossible_level);
  }

  FASTBAYES_COLD void refuse_first_bad_row() const {
    std::vector<double> values(rows_.columns());
    for (size_t row = first_; row < first_ + count_; ++row) {
      read_row(rows_, row, values.data());
      for (size_t j = 0; j < values.size(); ++j) {
        if (!is_missing(j, values[j])) check_cell(encoder_, row, j, values[j]);
      }
    }
  }

  void map_plain_cells(const ColumnMap& column, const FeatureMap& feature, const Polyline& line,
                       double* to) const {
    switch (feature.role) {
      case FeatureMap::Role::number: std::copy_n(cells_.data(), count_, to); return;
      case FeatureMap::Role::gap_flag: std::fill_n(to, count_, 0.0); return;
      case FeatureMap::Role::rank:
        kernels_.interpolate(line, cells_.data(), count_, to);
        if (encoder_.extends_ranks) extend(column, to);
        return;
      case FeatureMap::Role::curve: return kernels_.interpolate(line, cells_.data(), count_, to);
      case FeatureMap::Role::one_hot:
      case FeatureMap::Role::evidence: break;
    }
    const double* values = feature.values.data();
    for (size_t i = 0; i < count_; ++i) to[i] = places_[i] >= 0 ? values[places_[i]] : 0.0;
  }

  void extend(const ColumnMap& column, double* ranks) const {
    const double first = column.knots.front();
    const double last = column.knots.back();
    for (size_t i = 0; i < count_; ++i) {
      const double x = cells_[i];
      if (x < first) ranks[i] -= std::min(furthest_rank, (first - x) * column.slope_below);
      if (x > last) ranks[i] += std::min(furthest_rank, (x - last) * column.slope_above);
    }
  }

  template <class T>
  void store(const FeatureSink& out, size_t f) const {
    T* to = static_cast<T*>(out.data) + f * out.feature_step;
    for (size_t i = 0; i < count_; ++i) to[i * out.row_step] = static_cast<T>(mapped_[i]);
  }

  const Encoder& encoder_;
  const Policy* policy_;
  const MatrixView& rows_;
  const EncodingKernels& kernels_;
  const bool has_marker_;
  size_t first_ = 0;
  size_t count_ = 0;
  size_t gap_count_ = 0;
  size_t missing_count_ = 0;
  // These are left unset, since clearing them would take longer than encoding one row.
  alignas(64) std::array<double, most_run_rows> cells_;
  alignas(64) std::array<double, most_run_rows> mapped_;
  std::array<std::int32_t, most_run_rows> places_;
  std::array<std::uint8_t, most_run_rows> gaps_;
  std::array<std::uint8_t, most_run_rows> missing_;
};

}  // namespace

MatrixView FeatureSink::view(size_t rows, size_t features) const {
  const auto down = static_cast<std::ptrdiff_t>(row_step);
  const auto across = static_cast<std::ptrdiff_t>(feature_step);
  if (single) return {static_cast<const float*>(data), rows, features, down, across};
  return {static_cast<const double*>(data), rows, features, down, across};
}

FeatureSink FeatureSink::from_row(size_t row) const {
  FeatureSink rest = *this;
  rest.data = static_cast<char*>(data) + row * row_step * (single ? sizeof(float) : sizeof(double));
  return rest;
}

void check_columns(const Encoder& encoder, const MatrixView& rows) {
  check_width(rows, encoder.columns.size());
  if (rows.type() != ScalarType::float32) return;
  for (size_t j = 0; j < rows.columns(); ++j) {
    if (encoder.indices[j].suits_float()) continue;
    fail("float32 cannot hold the levels of ", column_name(encoder.names, j),
         "; pass float64 rows");
  }
}

void encode(const Encoder& encoder, const Policy* policy, const MatrixView& rows, size_t first,
            size_t count, const FeatureSink& out) {
  const bool lie_in_columns =
      std::abs(rows.row_bytes()) < std::abs(rows.column_bytes()) && out.row_step == 1;
  const size_t step = lie_in_columns ? most_run_rows : short_run_rows;
  RunEncoder runs(encoder, policy, rows);
  for (size_t done = 0; done < count; done += step)
    runs.encode_run(first + done, std::min(step, count - done), out.from_row(done));
}

void check_cell(const Encoder& encoder, size_t row, size_t j, double value) {
  if (std::isnan(value) && encoder.takes_gaps) return;
  if (!std::isfinite(value)) throw NonFiniteError(row, j, value);
  if (!encoder.indices[j].is_text() || encoder.indices[j].place_of(value) != impossible_level)
    return;
  throw RowInputError(
      row, text(column_name(encoder.names, j), " has the number ", value,
                ", but its levels are text; ", "give a level's place among them, from 0 to ",
                encoder.columns[j].levels.size() - 1, ", or -1 for an unseen one"));
}

}  // namespace fastbayes::detail

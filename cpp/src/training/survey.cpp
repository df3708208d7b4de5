// Keeps a survey in one flat array of totals, so that the surveys of several blocks merge by
// addition.
#include "training/survey.hpp"

#include <cmath>
#include <cstdint>

#include "support/rows.hpp"
#include "training/category_maps.hpp"

namespace fastbayes::detail {

using std::size_t;

Survey::Survey(const EncoderParts& declared, size_t classes)
    : classes_(classes),
      columns_(declared.columns.size()),
      starts_{total_at(classes, 0, weight_of_values)} {
  for (size_t j = 0; j < columns_; ++j) {
    const size_t levels = declared.columns[j].levels.size();
    starts_.push_back(tally_at(j, levels == 0 ? 0 : levels + 1, 0, 0));
  }
  totals.resize(starts_.back());
}

void Survey::add(const Encoder& declared, const MatrixView& table,
                 const std::vector<WeightedRow>& rows) {
  std::vector<double> cells(columns_);
  for (const WeightedRow& row : rows) {
    read_row(table, row.number, cells.data());
    for (size_t j = 0; j < columns_; ++j) {
      if (std::isnan(cells[j])) {
        ++totals[0];
        totals[total_at(row.class_index, j, weight_of_gaps)] += row.weight;
      } else {
        totals[total_at(row.class_index, j, weight_of_values)] += row.weight;
        totals[total_at(row.class_index, j, sum_of_values)] += row.weight * cells[j];
      }
      const size_t levels = declared.columns[j].levels.size();
      const std::int32_t place =
          levels == 0 ? unseen_level : place_of_cell(declared.indices[j], levels, cells[j]);
      if (place < 0) continue;
      double* tally = &totals[tally_at(j, static_cast<size_t>(place), row.class_index, row.fold)];
      tally[0] += row.weight;
      tally[1] += row.held_weight;
    }
  }
}

std::vector<double> Survey::class_means() const {
  std::vector<double> means(classes_ * columns_, 0.0);
  for (size_t j = 0; j < columns_; ++j) {
    double weight = 0.0;
    double sum = 0.0;
    for (size_t k = 0; k < classes_; ++k) {
      weight += totals[total_at(k, j, weight_of_values)];
      sum += totals[total_at(k, j, sum_of_values)];
    }
    if (weight == 0.0) continue;
    for (size_t k = 0; k < classes_; ++k) {
      const double own_weight = totals[total_at(k, j, weight_of_values)];
      const double own_sum = totals[total_at(k, j, sum_of_values)];
      means[k * columns_ + j] = own_weight > 0.0 ? own_sum / own_weight : sum / weight;
    }
  }
  return means;
}

std::vector<WeightedRow> Survey::tallies(size_t j) const {
  std::vector<WeightedRow> rows;
  for (size_t place = 0; tally_at(j, place, 0, 0) < starts_[j + 1]; ++place) {
    for (std::uint32_t k = 0; k < classes_; ++k) {
      for (std::uint32_t fold = 0; fold < encoding_folds; ++fold) {
        const double* tally = &totals[tally_at(j, place, k, fold)];
        if (tally[0] > 0.0) rows.push_back({place, tally[0], tally[1], k, fold});
      }
    }
  }
  return rows;
}

std::vector<WeightedRow> Survey::gap_tallies(size_t j) const {
  std::vector<WeightedRow> rows;
  for (std::uint32_t k = 0; k < classes_; ++k) {
    for (size_t is_gap = 0; is_gap < 2; ++is_gap) {
      const double weight = totals[total_at(k, j, is_gap == 1 ? weight_of_gaps : weight_of_values)];
      if (weight > 0.0) rows.push_back({is_gap, weight, weight, k, 0});
    }
  }
  return rows;
}

}  // namespace fastbayes::detail

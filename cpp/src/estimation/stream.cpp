// Adds one row by the merge formula, as a group of its own. Every check comes before the first
// change.
#include "estimation/stream.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/checks.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

using std::size_t;

Sums& MomentsState::sums() {
  if (arrivals_.empty()) return sums_;
  std::vector<ClassSums>& classes = sums_.classes;
  const auto known = static_cast<std::ptrdiff_t>(classes.size());
  classes.reserve(classes.size() + arrivals_.size());
  for (auto& arrival : arrivals_) classes.push_back(std::move(arrival.second));
  arrivals_.clear();
  std::inplace_merge(classes.begin(), classes.begin() + known, classes.end(),
                     [](const ClassSums& a, const ClassSums& b) { return a.label < b.label; });
  return sums_;
}

bool MomentsState::add_row(const MatrixView& row, const Label& label, double weight) {
  const size_t d = sums_.features;
  if (sums_.classes.empty() || sums_.classes.front().label.kind() != label.kind() ||
      !(weight > 0.0 && weight <= max_magnitude) || row.columns() != d) {
    return false;
  }
  const ScatterLayout layout = sums_.layout();
  const bool shared = sums_.structure.shared;
  row_scratch_.assign(3 * layout.stride(), 0.0);
  double* x = row_scratch_.data();
  double* link = x + layout.stride();
  const double* no_tail = link + layout.stride();
  read_row(row, 0, x);

  ClassSums* entry = find_class(sums_, label);
  if (const auto found = arrivals_.find(label); found != arrivals_.end()) entry = &found->second;
  if (entry == nullptr) {
    if (!std::all_of(x, x + d, [](double value) { return std::isfinite(value); })) return false;
    check_model_size(sums_.structure, sums_.classes.size() + arrivals_.size() + 1, d);
    arrivals_.emplace(
        label, ClassSums{label, weight, 1, std::vector<double>(x, x + d), std::vector<double>(d),
                         Aligned<double>(shared ? 0 : layout.size())});
  } else {
    if (!(entry->weight + weight <= max_magnitude)) return false;
    Aligned<double>& scatter = shared ? sums_.shared_scatter : entry->scatter;
    for (size_t j = 0; j < d; ++j) {
      const double from_mean = x[j] - entry->mean[j];
      if (!(scatter[layout.diagonal(j)] + weight * from_mean * from_mean < 0.5 * max_magnitude))
        return false;
    }
    join_means(*entry, weight, x, no_tail, link);
    layout.add_rows(link, 1, scatter.data());
    ++entry->rows;
  }
  sums_.saw_float32 = sums_.saw_float32 || row.type() == ScalarType::float32;
  return true;
}

}  // namespace fastbayes::detail

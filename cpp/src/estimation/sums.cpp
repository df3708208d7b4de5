// Merges, decays and drops sums. Two groups of rows join through the difference of their means, so
// that no raw sum of squares is ever formed.
#include "estimation/sums.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <utility>

#include "support/checks.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A class that is absent from a decaying stream stops here, before its sums underflow.
constexpr double least_decayed_weight = 1e-100;
// A feature that has stayed at 0 becomes exactly constant here, just before estimation would refuse
// it.
constexpr double least_decayed_variance = 1e-297;

bool by_label(const ClassSums& a, const ClassSums& b) { return a.label < b.label; }

void add_to(Aligned<double>& total, const Aligned<double>& part) {
  std::transform(part.begin(), part.end(), total.begin(), total.begin(), std::plus<>());
}

const char* type_name(CovarianceType type) {
  if (type == CovarianceType::full) return "full";
  return type == CovarianceType::diag ? "diag" : "spherical";
}

void check_compatible(const Sums& into, const Sums& from) {
  const auto described = [](Structure structure) {
    return text(structure.shared ? "shared " : "per-class ", type_name(structure.type));
  };
  if (into.structure.type != from.structure.type ||
      into.structure.shared != from.structure.shared) {
    fail("moments for ", described(from.structure), " covariances cannot merge into moments for ",
         described(into.structure), " ones");
  }
  if (into.features != 0 && from.features != 0 && into.features != from.features) {
    fail("the new rows have ", counted(static_cast<double>(from.features), "feature"),
         ", but the moments have ", into.features);
  }
  if (!into.classes.empty() && !from.classes.empty()) {
    check_same_kind(into.classes.front().label, from.classes.front().label);
  }
}

void reorder_features(Sums& sums, const std::vector<std::string>& names) {
  std::map<std::string, size_t> column_of;
  for (const std::string& name : sums.feature_names) column_of.emplace(name, column_of.size());
  std::vector<size_t> order;
  for (const std::string& name : names) {
    if (column_of.count(name) == 0) fail("the new rows lack the feature ", Label(name));
    order.push_back(column_of[name]);
  }
  const auto reorder = [&](auto& values) {
    const auto old = values;
    for (size_t j = 0; j < order.size(); ++j) values[j] = old[order[j]];
  };
  const auto reorder_scatter = [&](Aligned<double>& scatter) {
    if (scatter.empty()) return;
    if (!sums.layout().full()) return reorder(scatter);
    const Aligned<double> old = std::exchange(scatter, Aligned<double>(scatter.size()));
    for (size_t i = 0; i < order.size(); ++i) {
      for (size_t j = 0; j <= i; ++j) {
        const auto [column, row] = std::minmax(order[i], order[j]);
        scatter[ScatterLayout::row_start(i) + j] = old[ScatterLayout::row_start(row) + column];
      }
    }
  };
  for (ClassSums& entry : sums.classes) {
    reorder(entry.mean);
    reorder(entry.mean_tail);
    reorder_scatter(entry.scatter);
  }
  reorder_scatter(sums.shared_scatter);
  sums.feature_names = names;
}

// Adds to each class of `from` what `into` has of it.
void add_known(Sums& from, Sums& into) {
  const ScatterLayout layout = from.layout();
  const bool shared = from.structure.shared;
  const size_t capacity = shared ? std::min<size_t>(from.classes.size(), 128) : 1;
  Aligned<double> links(capacity * layout.stride());
  size_t pending = 0;
  for (ClassSums& entry : from.classes) {
    const ClassSums* known = find_class(into, entry.label);
    if (known == nullptr) continue;
    join_means(entry, known->weight, known->mean.data(), known->mean_tail.data(),
               &links[pending * layout.stride()]);
    entry.rows += known->rows;
    entry.label = known->label;
    if (++pending == capacity) {
      layout.add_rows(links.data(), std::exchange(pending, 0),
                      (shared ? from.shared_scatter : entry.scatter).data());
    }
    add_to(entry.scatter, known->scatter);
    check_scatter(from, entry.scatter);
    if (!(entry.weight <= max_magnitude)) fail("the weights overflow; scale them down");
  }
  layout.add_rows(links.data(), pending, from.shared_scatter.data());
  add_to(from.shared_scatter, into.shared_scatter);
  check_scatter(from, from.shared_scatter);
}

double total_weight(const Sums& sums) {
  double total = 0.0;
  for (const ClassSums& entry : sums.classes) total += entry.weight;
  return total;
}

// Scales a scatter. Returns the features whose sum of squares has all but vanished, and is now 0.
std::vector<size_t> fade(const Sums& sums, Aligned<double>& scatter, double factor, double least) {
  const ScatterLayout layout = sums.layout();
  std::vector<size_t> faded;
  if (scatter.empty()) return faded;
  for (size_t j = 0; j < sums.features; ++j) {
    const double squares = scatter[layout.diagonal(j)];
    if (squares == 0.0 || factor == 1.0 || squares * factor > least) continue;
    faded.push_back(j);
    scatter[layout.diagonal(j)] = 0.0;
    if (!layout.full()) continue;
    for (size_t i = 0; i < sums.features; ++i) {
      scatter[ScatterLayout::row_start(std::max(i, j)) + std::min(i, j)] = 0.0;
    }
  }
  for (double& value : scatter) value *= factor;
  return faded;
}

void forget_faint_mean(ClassSums& entry, size_t j, double least) {
  if (entry.weight * entry.mean[j] * entry.mean[j] <= least) {
    entry.mean[j] = entry.mean_tail[j] = 0.0;
  }
}

}  // namespace

void ScatterLayout::add_rows(double* rows, size_t count, double* scatter,
                             const UpcomingRows& next) const {
  if (count == 0) return;
  const Block block{rows, count, features_, stride()};
  if (full_) return kernels().scatter.add_outer_products(block, scatter, next);
  kernels().scatter.add_squares(block, scatter);
}

std::vector<Label> Sums::labels() const {
  std::vector<Label> all;
  all.reserve(classes.size());
  for (const ClassSums& entry : classes) all.push_back(entry.label);
  return all;
}

// With weights a and b and means p and q, the joint mean is p + (q - p) b / (a + b). Each group's
// scatter about it exceeds its own by its weight times the square of its mean's shift:
// a (b / (a + b))^2 + b (a / (a + b))^2 = a b / (a + b), times (q - p)(q - p)'.
void join_means(ClassSums& into, double weight, const double* mean, const double* mean_tail,
                double* link) {
  const double total = into.weight + weight;
  // Stepping from the heavier mean keeps a light, distant one from costing digits.
  const bool from_own = into.weight >= weight;
  const double step = from_own ? weight / total : -into.weight / total;
  const double root = std::sqrt(std::abs(step) * std::max(into.weight, weight));
  const double* base = from_own ? into.mean.data() : mean;
  const double* base_tail = from_own ? into.mean_tail.data() : mean_tail;
  for (size_t j = 0; j < into.mean.size(); ++j) {
    const double difference =
        into.weight == 0.0 ? 0.0 : (mean[j] - into.mean[j]) + (mean_tail[j] - into.mean_tail[j]);
    link[j] = root * difference;
    // By Knuth's two-sum, the new mean and tail add up to exactly head + tail.
    const double head = base[j];
    const double tail = base_tail[j] + step * difference;
    const double sum = head + tail;
    const double tail_part = sum - head;
    into.mean[j] = sum;
    into.mean_tail[j] = (head - (sum - tail_part)) + (tail - tail_part);
  }
  into.weight = total;
}

void check_scatter(const Sums& sums, const Aligned<double>& scatter) {
  if (scatter.empty()) return;
  const ScatterLayout layout = sums.layout();
  for (size_t j = 0; j < sums.features; ++j) {
    if (!(scatter[layout.diagonal(j)] <= max_magnitude)) {
      fail("the weighted squares of ", named_features({j}, sums.feature_names),
           " overflow; rescale it, or drop the rows in which it is huge");
    }
  }
}

ClassSums* find_class(Sums& sums, const Label& label) {
  const auto found = std::lower_bound(
      sums.classes.begin(), sums.classes.end(), label,
      [](const ClassSums& entry, const Label& wanted) { return entry.label < wanted; });
  return found != sums.classes.end() && found->label == label ? &*found : nullptr;
}

void absorb(Sums& into, Sums from) {
  check_compatible(into, from);
  if (from.classes.empty()) return;
  if (!into.feature_names.empty() && !from.feature_names.empty() &&
      into.feature_names != from.feature_names) {
    reorder_features(from, into.feature_names);
  }
  const auto is_new = [&](const ClassSums& entry) {
    return find_class(into, entry.label) == nullptr;
  };
  const size_t count = into.classes.size() + static_cast<size_t>(std::count_if(
                                                 from.classes.begin(), from.classes.end(), is_new));
  check_model_size(from.structure, count, from.features);
  add_known(from, into);
  std::vector<ClassSums> united;
  if (count > into.classes.size()) united.reserve(count);

  // Nothing below throws.
  if (count == into.classes.size()) {
    for (ClassSums& entry : from.classes) std::swap(*find_class(into, entry.label), entry);
  } else {
    std::set_union(
        std::make_move_iterator(from.classes.begin()), std::make_move_iterator(from.classes.end()),
        std::make_move_iterator(into.classes.begin()), std::make_move_iterator(into.classes.end()),
        std::back_inserter(united), by_label);
    into.classes = std::move(united);
  }
  into.shared_scatter = std::move(from.shared_scatter);
  into.features = from.features;
  into.saw_float32 = into.saw_float32 || from.saw_float32;
  if (into.feature_names.empty()) into.feature_names = std::move(from.feature_names);
}

void decay(Sums& sums, double factor, const std::vector<bool>& chosen) {
  const auto limited = [&](double weight) {
    return std::max(factor, std::min(1.0, least_decayed_weight / weight));
  };
  const double before = total_weight(sums);
  // New rows will bring the weight back to about what it is now.
  const double least = least_decayed_variance * before;
  double heaviest = 0.0;
  for (size_t k = 0; k < sums.classes.size(); ++k) {
    if (!chosen.empty() && !chosen[k]) continue;
    ClassSums& entry = sums.classes[k];
    heaviest = std::max(heaviest, entry.weight);
    const double own = limited(entry.weight);
    entry.weight *= own;
    for (const size_t j : fade(sums, entry.scatter, own, least)) forget_faint_mean(entry, j, least);
  }
  const double common = chosen.empty() ? limited(heaviest) : total_weight(sums) / before;
  for (const size_t j : fade(sums, sums.shared_scatter, common, least)) {
    for (ClassSums& entry : sums.classes) forget_faint_mean(entry, j, least);
  }
}

void drop(Sums& sums, size_t k) {
  const double before = total_weight(sums);
  sums.classes.erase(sums.classes.begin() + static_cast<std::ptrdiff_t>(k));
  const double share = total_weight(sums) / before;
  for (double& value : sums.shared_scatter) value *= share;
  if (!sums.classes.empty()) return;
  sums.shared_scatter.clear();
  sums.features = sums.feature_names.size();
  sums.saw_float32 = false;
}

}  // namespace fastbayes::detail

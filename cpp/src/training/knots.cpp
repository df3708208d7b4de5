// Picks the knots from a sorted sample of the column, and then finds their exact ranks in one pass
// over all of it.
#include "training/knots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace fastbayes::detail {
namespace {

using std::size_t;

// Knots are picked from about this many rows, since sorting all would take more than linear time.
constexpr size_t most_sorted_rows = size_t{1} << 15;
// A tail's scale is measured over this many steps between distinct values.
constexpr size_t tail_steps = 8;
// A slope between closer knots could overflow.
constexpr double least_knot_spacing = 1e-280;
// Values within this share of each other, which is 8 to 16 units in the last place, count as equal.
constexpr double same_value_share = 0x1p-49;
// A normal score is found in so many Newton steps, for a tail that is kept from underflow.
constexpr int normal_score_steps = 8;
constexpr double least_normal_tail = 1e-300;
// This is 1 / sqrt(2 pi).
constexpr double standard_normal_peak = 0.3989422804014327;

// Values that differ only by rounding, as 0.3 and 0.1 + 0.2 do, are one value.
bool is_above(double value, double lesser) {
  return value - lesser > std::max(least_knot_spacing, same_value_share * std::abs(lesser));
}

struct WeightedValue {
  double value;
  double weight;
};

// Returns the z that a standard normal variable stays below with the odds `below` to `above`.
double normal_score(double below, double above) {
  const double tail = std::max(std::min(below, above) / (below + above), least_normal_tail);
  // The logarithm of the tail is concave, so Newton's steps close in on the root from its far side.
  double z = std::sqrt(-2.0 * std::log(2.0 * tail));
  for (int step = 0; step < normal_score_steps; ++step) {
    const double beyond = 0.5 * std::erfc(z * std::sqrt(0.5));
    const double density = standard_normal_peak * std::exp(-0.5 * z * z);
    z += std::log(beyond / tail) * beyond / density;
  }
  return below < above ? -z : z;
}

// Returns the column's distinct values in rising order, each with its weight. A long column gives a
// sample, which always has its least and greatest value.
std::vector<WeightedValue> distinct_values(const ColumnRows& column) {
  const std::vector<double>& cells = column.cells;
  std::vector<WeightedValue> sample;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!std::isnan(cells[i])) sample.push_back({cells[i], column.rows[i].weight});
  }
  const auto by_value = [](const WeightedValue& a, const WeightedValue& b) {
    return a.value < b.value;
  };
  if (const size_t step = 1 + sample.size() / most_sorted_rows; step > 1) {
    const auto [least, greatest] = std::minmax_element(sample.begin(), sample.end(), by_value);
    std::vector<WeightedValue> thinned = {*least, *greatest};
    // A fixed step could fall in with a period of the data.
    std::minstd_rand engine;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (size_t first = 0; first + step <= sample.size(); first += step)
      thinned.push_back(sample[first + engine() % step]);
    sample = std::move(thinned);
  }
  std::sort(sample.begin(), sample.end(), by_value);
  std::vector<WeightedValue> distinct;
  for (const WeightedValue& each : sample) {
    if (distinct.empty() || is_above(each.value, distinct.back().value)) {
      distinct.push_back(each);
    } else {
      distinct.back().weight += each.weight;
    }
  }
  return distinct;
}

// Returns the knots: all the values if they are few, and otherwise those at evenly spaced normal
// scores.
std::vector<double> evenly_in_scores(const std::vector<WeightedValue>& distinct) {
  std::vector<double> knots;
  if (distinct.size() <= most_knots) {
    for (const WeightedValue& each : distinct) knots.push_back(each.value);
    return knots;
  }
  std::vector<double> weight_up_to;
  weight_up_to.reserve(distinct.size());
  for (const WeightedValue& each : distinct)
    weight_up_to.push_back((weight_up_to.empty() ? 0.0 : weight_up_to.back()) + each.weight);
  const double total = weight_up_to.back();
  const double first =
      normal_score(distinct.front().weight / 2, total - distinct.front().weight / 2);
  const double last = normal_score(total - distinct.back().weight / 2, distinct.back().weight / 2);
  knots.push_back(distinct.front().value);
  for (size_t i = 1; i + 1 < most_knots; ++i) {
    const double score = first + (last - first) * static_cast<double>(i) / (most_knots - 1);
    const double rank = total * 0.5 * std::erfc(-score * std::sqrt(0.5));
    const auto place =
        std::lower_bound(weight_up_to.begin(), weight_up_to.end() - 1, rank) - weight_up_to.begin();
    knots.push_back(distinct[static_cast<size_t>(place)].value);
  }
  knots.push_back(distinct.back().value);
  knots.erase(std::unique(knots.begin(), knots.end()), knots.end());
  return knots;
}

std::vector<double> mid_rank_scores(const ColumnRows& column, const std::vector<double>& knots) {
  // Bin 2 i has the weight at knot i, and bin 2 i + 1 that from there to the next.
  std::vector<double> bins(2 * knots.size(), 0.0);
  for (size_t i = 0; i < column.cells.size(); ++i) {
    const double x = column.cells[i];
    if (std::isnan(x)) continue;
    size_t knot = 0;
    for (size_t next = 1; next < knots.size(); ++next) knot += x >= knots[next] ? 1 : 0;
    bins[2 * knot + (is_above(x, knots[knot]) ? 1 : 0)] += column.rows[i].weight;
  }
  std::vector<double> scores;
  for (auto at = bins.begin(); at != bins.end(); at += 2) {
    scores.push_back(normal_score(std::accumulate(bins.begin(), at, *at / 2),
                                  std::accumulate(at + 1, bins.end(), *at / 2)));
  }
  return scores;
}

}  // namespace

RankKnots find_knots(const ColumnRows& column) {
  const std::vector<WeightedValue> distinct = distinct_values(column);
  if (distinct.size() < 2) return {{distinct.empty() ? 0.0 : distinct.front().value}, {0.0}};
  RankKnots found{evenly_in_scores(distinct), {}};
  found.scores = mid_rank_scores(column, found.values);
  const size_t last = distinct.size() - 1;
  const size_t steps = std::min(tail_steps, last);
  found.slope_below = 2.0 / (distinct[steps].value - distinct[0].value);
  found.slope_above = 2.0 / (distinct[last].value - distinct[last - steps].value);
  return found;
}

}  // namespace fastbayes::detail

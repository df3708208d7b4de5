// Runs greedy k-means++ and then Lloyd's steps, on a sample that is large enough to place the
// centres.
#include "training/k_means.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "scoring/tiles.hpp"
#include "support/aligned.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// The sample has the greater of these two for each centre. More points place the centres better,
// and take longer.
constexpr size_t least_points_per_centre = 250;
constexpr size_t points_per_centre_and_feature = 12;
// These two bound the time that is spent on centres which EM will move anyway.
constexpr int most_lloyd_steps = 30;
constexpr double most_k_means_starts = 4.0;
// A feature with no more distinct values than this counts as a flag or a rating.
constexpr size_t few_values = 5;

// Returns a number in [0, 1). The standard distributions are not used, since they differ from one
// library to the next.
double uniform(std::mt19937_64& engine) { return static_cast<double>(engine() >> 11) * 0x1p-53; }

// Rows in scaled units, each with the number of times that it was drawn.
struct Sample {
  std::vector<double> points;
  std::vector<double> times;
};

// Draws one row from each of `count` equal shares of the weight. A row is kept once however often
// it is drawn, so that large weights take no memory.
Sample sample(const ClassRows& members, const double* mean, const std::vector<double>& scales,
              size_t count, std::mt19937_64& engine) {
  const size_t d = scales.size();
  Sample drawn;
  drawn.points.reserve(std::min(count, members.rows.size()) * d);
  size_t next = 0;
  double passed = 0.0;
  for (size_t i = 0; i < count; ++i) {
    const double place =
        (static_cast<double>(i) + uniform(engine)) * members.weight / static_cast<double>(count);
    const size_t last = next;
    while (next < members.rows.size() && passed <= place)
      passed += members.data->weight_of(members.rows[next++]);
    if (next == last) {
      ++drawn.times.back();
      continue;
    }
    drawn.times.push_back(1.0);
    drawn.points.resize(drawn.points.size() + d);
    double* point = &drawn.points[drawn.points.size() - d];
    read_row(members.data->rows, members.rows[next - 1], point);
    for (size_t j = 0; j < d; ++j)
      point[j] = scales[j] == 0.0 ? 0.0 : (point[j] - mean[j]) * scales[j];
  }
  return drawn;
}

class Clustering {
 public:
  Clustering(Sample drawn, size_t d)
      : points_(std::move(drawn.points)),
        times_(std::move(drawn.times)),
        d_(d),
        count_(points_.size() / d),
        strips_(divide_up(count_, kernels_.strip_rows)),
        tile_(strips_ * kernels_.strip_rows * d),
        squared_(strips_ * kernels_.strip_rows) {
    Aligned<double> staging(kernels_.strip_rows * d);
    kernels_.load(source_of(MatrixView(points_, d), 0, count_), std::vector<double>(d).data(),
                  staging.data(), tile_.data());
  }

  // Picks the first centres. Each new one is the best of a few points, which are drawn with odds in
  // proportion to their squared distance from the nearest centre so far.
  void seed(size_t wanted, std::mt19937_64& engine) {
    std::vector<double> nearest(count_, std::numeric_limits<double>::infinity());
    std::vector<double> cumulative(count_);
    std::partial_sum(times_.begin(), times_.end(), cumulative.begin());
    const int trials = 2 + static_cast<int>(std::log(static_cast<double>(wanted)));
    // Each round adds a centre. The total distance is 0 once every distinct point is one.
    while (centres_.size() < wanted * d_ && cumulative.back() > 0.0) {
      const double* best = nullptr;
      double least = 0.0;
      // The first centre is one random draw, and each later one is the best of several.
      const int draws = centres_.empty() ? 1 : trials;
      for (int trial = 0; trial < draws; ++trial) {
        const auto drawn = std::upper_bound(cumulative.begin(), cumulative.end() - 1,
                                            uniform(engine) * cumulative.back());
        const double* point = &points_[static_cast<size_t>(drawn - cumulative.begin()) * d_];
        measure_from(point);
        double total = 0.0;
        for (size_t i = 0; i < count_; ++i) total += std::min(nearest[i], times_[i] * squared_[i]);
        if (best != nullptr && total >= least) continue;
        best = point;
        least = total;
      }
      measure_from(best);
      for (size_t i = 0; i < count_; ++i)
        nearest[i] = std::min(nearest[i], times_[i] * squared_[i]);
      std::partial_sum(nearest.begin(), nearest.end(), cumulative.begin());
      centres_.insert(centres_.end(), best, best + d_);
      checkpoint();
    }
  }

  // Takes Lloyd's steps from the seeded centres. Returns the centres that they reach, and the sum
  // of the points' squared distances from those.
  std::pair<std::vector<double>, double> settle() {
    const size_t centres = centres_.size() / d_;
    const std::vector<double> zeros(centres);
    Aligned<double> distances(kernels_.strip_rows * centres);
    std::vector<std::int32_t> nearest(squared_.size());
    std::vector<std::int32_t> before;
    for (int step = 0; step < most_lloyd_steps; ++step) {
      for (size_t first = 0; first < count_; first += kernels_.strip_rows) {
        kernels_.spherical_distances({&tile_[first * d_], 1, d_},
                                     {centres, centres_.data(), &unit, 0}, distances.data(), {});
        kernels_.argmax({distances.data(), 1, centres}, {-1, zeros.data()}, &nearest[first],
                        &squared_[first]);
      }
      if (std::exchange(before, nearest) == nearest) break;
      std::vector<double> sums(centres_.size(), 0.0);
      std::vector<double> sizes(centres, 0.0);
      for (size_t i = 0; i < count_; ++i) {
        const auto m = static_cast<size_t>(std::max(nearest[i], 0));
        sizes[m] += times_[i];
        for (size_t j = 0; j < d_; ++j) sums[m * d_ + j] += times_[i] * points_[i * d_ + j];
      }
      for (size_t at = 0; at < sums.size(); ++at) {
        if (sizes[at / d_] > 0.0) centres_[at] = sums[at] / sizes[at / d_];
      }
      checkpoint();
    }
    // Ranking by argmax left the negatives of the squared distances in `squared_`.
    return {std::exchange(centres_, {}),
            -std::inner_product(times_.begin(), times_.end(), squared_.data(), 0.0)};
  }

 private:
  static constexpr double unit = 1.0;

  // Writes every point's squared distance from this one to `squared_`.
  void measure_from(const double* point) {
    kernels_.spherical_distances({tile_.data(), strips_, d_}, {1, point, &unit, 0}, squared_.data(),
                                 {});
  }

  const TileKernels<double>& kernels_ = tile_kernels<double>();
  const std::vector<double> points_;
  const std::vector<double> times_;
  const size_t d_;
  const size_t count_;
  const size_t strips_;
  Aligned<double> tile_;
  Aligned<double> squared_;
  std::vector<double> centres_;
};

}  // namespace

std::vector<double> ranges_of_few_values(const std::vector<ClassRows>& classes,
                                         std::vector<size_t> features) {
  const MatrixView& rows = classes.front().data->rows;
  std::vector<double> row(rows.columns());
  std::vector<std::vector<double>> values(row.size());
  // This notes the present row's value, and tells whether the feature can be given up.
  const auto has_many = [&](size_t j) {
    if (std::find(values[j].begin(), values[j].end(), row[j]) == values[j].end())
      values[j].push_back(row[j]);
    return values[j].size() > few_values;
  };
  for (const ClassRows& members : classes) {
    for (const size_t at : members.rows) {
      if (features.empty()) break;
      read_row(rows, at, row.data());
      features.erase(std::remove_if(features.begin(), features.end(), has_many), features.end());
    }
  }
  std::vector<double> ranges(row.size(), 0.0);
  for (const size_t j : features) {
    const auto [least, greatest] = std::minmax_element(values[j].begin(), values[j].end());
    ranges[j] = *greatest - *least;
  }
  return ranges;
}

std::vector<double> k_means(const ClassRows& members, const double* mean,
                            const std::vector<double>& scales, size_t count,
                            std::mt19937_64& engine) {
  const size_t d = scales.size();
  const auto points = static_cast<size_t>(std::min(
      std::ceil(members.weight),
      static_cast<double>(std::max(least_points_per_centre, points_per_centre_and_feature * d) *
                          count)));
  Clustering clustering(sample(members, mean, scales, points, engine), d);
  // The smaller the sample beside the class, the less another start adds to the whole fit.
  const auto starts = static_cast<int>(
      std::clamp(members.weight / static_cast<double>(points), 1.0, most_k_means_starts));
  std::vector<double> centres;
  double least = 0.0;
  for (int start = 0; start < starts; ++start) {
    clustering.seed(count, engine);
    auto [found, spread] = clustering.settle();
    if (start != 0 && spread >= least) continue;
    centres = std::move(found);
    least = spread;
  }
  for (size_t at = 0; at < centres.size(); ++at) {
    const double scale = scales[at % d];
    centres[at] = mean[at % d] + (scale == 0.0 ? 0.0 : centres[at] / scale);
  }
  return centres;
}

}  // namespace fastbayes::detail

// This program times one row at a time from C++, with 16 features and 10 full covariances. It
// prints the median and 99th percentile in seconds for fastbayes, its C interface and Eigen, and
// then the number of single-row updates in a second.
#include <Eigen/Cholesky>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "fastbayes/fastbayes.h"
#include "samples.hpp"

namespace {

namespace fb = fastbayes;
using Clock = std::chrono::steady_clock;
using std::size_t;

constexpr size_t features = 16;
constexpr size_t rows = 2000;
constexpr size_t rounds = 200;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The factors and the vector are made once, so the loop allocates nothing.
class EigenSolves {
 public:
  explicit EigenSolves(const fb::Model& model) {
    for (size_t k = 0; k < model.classes().size(); ++k) {
      const Eigen::Map<const Eigen::MatrixXd> covariance(
          &model.covariances()[k * features * features], features, features);
      factors_.emplace_back(covariance.llt().matrixL());
      means_.emplace_back(
          Eigen::Map<const Eigen::VectorXd>(&model.means()[k * features], features));
      offsets_.push_back(std::log(model.priors()[k]) - factors_[k].diagonal().array().log().sum());
    }
  }

  size_t predict(const double* row) {
    size_t best = 0;
    double best_score = -1e300;
    for (size_t k = 0; k < means_.size(); ++k) {
      deviation_ = Eigen::Map<const Eigen::VectorXd>(row, features) - means_[k];
      factors_[k].triangularView<Eigen::Lower>().solveInPlace(deviation_);
      const double score = offsets_[k] - 0.5 * deviation_.squaredNorm();
      best = score > best_score ? k : best;
      best_score = std::max(score, best_score);
    }
    return best;
  }

 private:
  std::vector<Eigen::MatrixXd> factors_;
  std::vector<Eigen::VectorXd> means_;
  std::vector<double> offsets_;
  Eigen::VectorXd deviation_;
};

// Each time includes one reading of the clock. The callers take turns, so that noise hits all
// alike.
class Latency {
 public:
  template <class Predict>
  void time_a_round(Predict predict) {
    for (size_t row = 0; row < rows; ++row) {
      const Clock::time_point start = Clock::now();
      answers[row] = predict(row);
      times_.push_back(seconds_since(start));
    }
  }

  void print() {
    std::sort(times_.begin(), times_.end());
    std::printf("%g %g\n", times_[times_.size() / 2], times_[times_.size() / 100 * 99]);
  }

  std::vector<size_t> answers = std::vector<size_t>(rows);

 private:
  std::vector<double> times_;
};

}  // namespace

int main() try {
  const samples::Table data = samples::table(rows, features, 10);
  const fb::Model model = fb::fit(data.rows(), data.labels);
  EigenSolves eigen(model);
  const std::vector<std::uint8_t> saved = fb::to_bytes(model);
  fastbayes_rule* rule = nullptr;
  if (fastbayes_rule_from_bytes(saved.data(), saved.size(), &rule) != FASTBAYES_OK) return 1;
  Latency ours;
  Latency from_c;
  Latency theirs;
  for (size_t round = 0; round < rounds; ++round) {
    ours.time_a_round([&](size_t row) { return model.predict_index(data.row(row)); });
    from_c.time_a_round([&](size_t row) {
      std::int32_t action = -1;
      fastbayes_decide_row_f64(rule, &data.values[row * features], features, &action);
      return static_cast<size_t>(action);
    });
    theirs.time_a_round([&](size_t row) { return eigen.predict(&data.values[row * features]); });
  }
  fastbayes_rule_free(rule);
  for (Latency* each : {&ours, &from_c, &theirs}) each->print();

  fb::Moments moments;
  const Clock::time_point start = Clock::now();
  for (size_t call = 0; call < rows * rounds; ++call) {
    moments.update(data.row(call % rows), data.labels[call % rows]);
  }
  std::printf("%g\n", rows * rounds / seconds_since(start));
  const bool agree = ours.answers == theirs.answers && ours.answers == from_c.answers &&
                     std::abs(moments.estimate().covariances()[1] - model.covariances()[1]) < 1e-10;
  return agree ? 0 : 1;
} catch (...) {
  return 1;
}

// Finds the pulls of a block of rows at a time, and adds each row only to the few components that
// it pulls on.
#include "training/decision_pass.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "estimation/ordered_merge.hpp"
#include "scoring/tiles.hpp"
#include "support/parallel.hpp"
#include "training/calibration.hpp"
#include "training/pass_block.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Side = PullLayout::Side;

// A row must win by this much in log-odds before it counts as an even bet. Rows that are only just
// right then go on pulling, which new rows near the border need.
constexpr double margin = 1.0;
// Pulls of no more than this size are left out. Most are that small, so this saves most of the
// work.
constexpr double least_pull = 1e-4;

class PullWorker {
 public:
  PullWorker(const LabelledRows& data, const Question& question)
      : question_(question),
        layout_(question),
        block_(data, question),
        starts_(question.starts.begin(), question.starts.end()),
        members_(question.offsets.size()),
        class_pulls_(pass_block_rows * question.class_offsets.size()),
        best_(pass_block_rows),
        winners_(pass_block_rows) {
    std::iota(members_.begin(), members_.end(), 0);
    block_.choose_components(0, members_.size());
  }

  // Adds these rows to the totals. Row i is of the class own[i].
  void add_block(Span<const size_t> rows, const std::uint32_t* own, double* totals) {
    const Tile<double> scores = block_.load(rows);
    totals[0] += find_class_pulls(scores, rows, own);
    for (size_t k = 0; k < classes(); ++k) {
      find_responsibilities(scores, rows.size(), k);
      if (pulling_.empty()) continue;
      for (size_t m = starts_[k]; m < starts_[k + 1]; ++m) {
        choose_rows(scores, k, m);
        for (const Side side : {Side::own, Side::rival}) {
          const WeightedPlaces& chosen = side == Side::own ? own_ : rivals_;
          if (chosen.count == 0) continue;
          totals[layout_.weight(m, side)] += block_.add(
              m, chosen, totals + layout_.deviations(m, side), totals + layout_.scatter(m, side));
        }
      }
    }
  }

 private:
  size_t classes() const { return starts_.size() - 1; }
  // Returns where a row's entry on the first line is, in a tile of so many lines. Its entry on each
  // later line is `lanes_` further on.
  size_t place_in_tile(size_t row, size_t lines) const {
    return row / lanes_ * lanes_ * lines + row % lanes_;
  }

  // Writes each row's pull on each class to `class_pulls_`, and returns the block's loss.
  double find_class_pulls(Tile<double> scores, Span<const size_t> rows, const std::uint32_t* own) {
    const Tile<double> odds{class_pulls_.data(), scores.strips, classes()};
    kernels_.sum_groups(scores, {-0.5, question_.offsets.data()},
                        {classes(), starts_.data(), members_.data()}, 1.0 / question_.temperature,
                        odds.data);
    for (size_t i = 0; i < rows.size(); ++i)
      odds.data[place_in_tile(i, classes()) + own[i] * lanes_] -= margin;
    const Affine<double> with_offsets{1.0, question_.class_offsets.data()};
    if (!kernels_.argmax(odds, with_offsets, winners_.data(), best_.data()))
      block_.refuse(rows, winners_);
    kernels_.softmax(odds, with_offsets, winners_.data(), best_.data(), Softmax::posteriors);
    double loss = 0.0;
    for (size_t i = 0; i < rows.size(); ++i) {
      double* posteriors = &odds.data[place_in_tile(i, classes())];
      const double of_own_class = posteriors[own[i] * lanes_];
      loss -= block_.weight_of(i) * std::log(of_own_class + least_posterior);
      const double damping = of_own_class / (of_own_class + least_posterior);
      for (size_t k = 0; k < classes(); ++k) posteriors[k * lanes_] *= -damping;
      posteriors[own[i] * lanes_] += damping;
    }
    return loss;
  }

  // Lists the rows that pull on class k. If the class has several components, their squared
  // distances become responsibilities in the strips that hold such a row.
  void find_responsibilities(Tile<double> scores, size_t rows, size_t k) {
    const size_t first = starts_[k];
    const size_t count = starts_[k + 1] - first;
    const Affine<double> affine{-0.5, &question_.offsets[first]};
    pulling_.clear();
    for (size_t top = 0; top < rows; top += lanes_) {
      const size_t before = pulling_.size();
      const double* pulls = &class_pulls_[top * classes() + k * lanes_];
      for (size_t lane = 0, end = std::min(lanes_, rows - top); lane < end; ++lane) {
        if (std::abs(pulls[lane]) > least_pull)
          pulling_.push_back({top + lane, top * scores.lines + lane, pulls[lane]});
      }
      if (pulling_.size() == before || count == 1) continue;
      const Tile<double> strip{&scores.data[top * scores.lines + first * lanes_], 1, count};
      kernels_.argmax(strip, affine, winners_.data(), best_.data());
      kernels_.softmax(strip, affine, winners_.data(), best_.data(), Softmax::posteriors);
    }
  }

  // Sorts the rows that pull on component m of class k into `own_` and `rivals_`.
  void choose_rows(Tile<double> responsibilities, size_t k, size_t m) {
    const bool is_alone = starts_[k + 1] - starts_[k] == 1;
    const double* line = &responsibilities.data[m * lanes_];
    own_.count = rivals_.count = 0;
    for (const PullingRow& row : pulling_) {
      const double pull = is_alone ? row.pull : row.pull * line[row.place_in_scores];
      const double weight = std::abs(pull) * block_.weight_of(row.place);
      own_.offer(row.place, weight, pull > least_pull);
      rivals_.offer(row.place, weight, pull < -least_pull);
    }
  }

  // A row that pulls on a class has a place in the block, and one on the first line of the scores.
  struct PullingRow {
    size_t place;
    size_t place_in_scores;
    double pull;
  };

  const TileKernels<double>& kernels_ = tile_kernels<double>();
  const size_t lanes_ = kernels_.strip_rows;
  const Question& question_;
  const PullLayout layout_;
  PassBlock block_;
  const std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> members_;
  Aligned<double> class_pulls_;
  Aligned<double> best_;
  std::vector<std::int32_t> winners_;
  std::vector<PullingRow> pulling_;
  WeightedPlaces own_;
  WeightedPlaces rivals_;
};

}  // namespace

PullLayout::PullLayout(const Question& question)
    : products(question.summed.type, question.gaussians.n_features),
      components_(question.offsets.size()),
      numbers_in_set_(step_rows + products.stride() + products.size()) {}

PassSums expect_in_all_classes(const std::vector<ClassRows>& classes, const Question& question,
                               const Execution& execution) {
  // The rows are taken class by class. Those of a strip are then mostly of one class, and pull on
  // the same few others.
  std::vector<size_t> rows;
  std::vector<std::uint32_t> own;
  for (std::uint32_t k = 0; k < classes.size(); ++k) {
    rows.insert(rows.end(), classes[k].rows.begin(), classes[k].rows.end());
    own.resize(rows.size(), k);
  }
  const size_t numbers = PullLayout(question).size();
  const size_t task_rows = rows_per_task(rows.size());
  const size_t tasks = divide_up(rows.size(), task_rows);
  const size_t workers = count_workers(
      execution, tasks, static_cast<double>(numbers) * static_cast<double>(rows.size()));
  std::vector<std::unique_ptr<PullWorker>> pool(workers);
  PassSums pass{{}, Aligned<double>(numbers)};
  OrderedMerge merge(pass, 2 * workers);
  run_tasks(tasks, workers, execution, rows.size(), [&](size_t task, size_t worker) {
    merge.add(task, [&] {
      if (!pool[worker])
        pool[worker] = std::make_unique<PullWorker>(*classes.front().data, question);
      PassSums part{{}, Aligned<double>(numbers)};
      const size_t end = std::min(rows.size(), (task + 1) * task_rows);
      for (size_t first = task * task_rows; first < end; first += pass_block_rows) {
        pool[worker]->add_block({&rows[first], std::min(pass_block_rows, end - first)}, &own[first],
                                part.totals.data());
        checkpoint();
      }
      return part;
    });
  });
  return pass;
}

}  // namespace fastbayes::detail

// Cuts each class's rows into tasks, sums each task about the components' present means, and merges
// the tasks in order.
#include "training/em_pass.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "estimation/ordered_merge.hpp"
#include "scoring/tiles.hpp"
#include "support/parallel.hpp"
#include "training/pass_block.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Responsibilities of no more than this are left out. Most are that small, so this saves most of
// the work.
constexpr double least_responsibility = 1e-8;
// One row takes about this many operations, which decides how many threads repay their start.
constexpr double em_row_operations = 2000.0;

// Some of the rows of class k.
struct Task {
  size_t k;
  Span<const size_t> rows;
};

class Worker {
 public:
  Worker(const LabelledRows& data, const Question& question)
      : question_(question),
        has_weights_(!data.weights.empty()),
        d_(question.gaussians.n_features),
        layout_(question.summed.type, d_),
        block_(data, question),
        best_(pass_block_rows),
        winners_(pass_block_rows) {}

  // Returns the sums of the task's rows, and adds their log-likelihood to the second argument.
  Sums run(const Task& task, double& log_likelihood) {
    const size_t first = question_.starts[task.k];
    const size_t count = question_.starts[task.k + 1] - first;
    block_.choose_components(first, count);
    deviations_.assign(count * layout_.stride(), 0.0);
    const bool shared = question_.summed.shared;
    const std::vector<double> zeros(d_);
    Sums part{question_.summed, d_};
    part.shared_scatter.resize(shared ? layout_.size() : 0);
    for (size_t m = first; m < first + count; ++m)
      part.classes.push_back(
          {m, 0.0, 1, zeros, zeros, Aligned<double>(shared ? 0 : layout_.size())});
    const auto scatter_of = [&](size_t i) {
      return (shared ? part.shared_scatter : part.classes[i].scatter).data();
    };
    for (size_t done = 0; done < task.rows.size(); done += pass_block_rows) {
      const Span<const size_t> rows(&task.rows[done],
                                    std::min(pass_block_rows, task.rows.size() - done));
      const Tile<double> scores = block_.load(rows);
      log_likelihood += to_responsibilities(scores, &question_.offsets[first], rows);
      for (size_t i = 0; i < count; ++i) {
        choose_rows(scores, rows.size(), i);
        part.classes[i].weight +=
            block_.add(i, chosen_, &deviations_[i * layout_.stride()], scatter_of(i));
      }
      checkpoint();
    }
    for (size_t i = 0; i < count; ++i) {
      if (part.classes[i].weight > 0.0) recentre(i, part.classes[i], scatter_of(i));
    }
    const auto is_empty = [](const ClassSums& entry) { return entry.weight == 0.0; };
    part.classes.erase(std::remove_if(part.classes.begin(), part.classes.end(), is_empty),
                       part.classes.end());
    return part;
  }

 private:
  // Turns the squared distances into responsibilities in place, and returns the block's
  // log-likelihood. A row's log-likelihood is its best score less the logarithm of its greatest
  // responsibility.
  double to_responsibilities(Tile<double> scores, const double* offsets, Span<const size_t> rows) {
    const bool is_hard = question_.scope == Scope::nearest_in_own_class;
    const size_t lanes = kernels_.strip_rows;
    const Affine<double> affine{-0.5, offsets};
    if (!kernels_.argmax(scores, affine, winners_.data(), best_.data()))
      block_.refuse(rows, winners_);
    if (is_hard) {
      std::fill_n(scores.data, scores.strips * scores.lines * lanes, 0.0);
    } else {
      kernels_.softmax(scores, affine, winners_.data(), best_.data(), Softmax::posteriors);
    }
    double sum = 0.0;
    for (size_t first = 0; first < rows.size(); first += lanes) {
      // Without weights, one logarithm serves a whole strip.
      double product = 1.0;
      for (size_t row = first; row < std::min(first + lanes, rows.size()); ++row) {
        double& greatest = scores.data[first * scores.lines +
                                       static_cast<size_t>(winners_[row]) * lanes + row - first];
        if (is_hard) greatest = 1.0;
        sum += block_.weight_of(row) * (best_[row] - (has_weights_ ? std::log(greatest) : 0.0));
        product *= greatest;
      }
      if (!has_weights_) sum -= std::log(product);
    }
    return sum;
  }

  // Lists in `chosen_` the rows that count in component i, each with its weight there.
  void choose_rows(Tile<double> responsibilities, size_t rows, size_t i) {
    const size_t lanes = kernels_.strip_rows;
    chosen_.count = 0;
    for (size_t first = 0; first < rows; first += lanes) {
      const double* line = &responsibilities.data[first * responsibilities.lines + i * lanes];
      for (size_t lane = 0, end = std::min(lanes, rows - first); lane < end; ++lane) {
        chosen_.offer(first + lane, line[lane] * block_.weight_of(first + lane),
                      line[lane] > least_responsibility);
      }
    }
  }

  // Finds component i's new mean, and moves its scatter there from the present mean. The two are
  // close, so the subtraction loses few digits.
  void recentre(size_t i, ClassSums& entry, double* scatter) const {
    const double* deviations = &deviations_[i * layout_.stride()];
    for (size_t j = 0; j < d_; ++j) {
      const double step = deviations[j] / entry.weight;
      entry.mean[j] = block_.mean(i)[j] + step;
      double* diagonal = &scatter[layout_.diagonal(j)];
      if (layout_.full()) {
        for (size_t left = 1; left <= j; ++left) *(diagonal - left) -= step * deviations[j - left];
      }
      *diagonal = std::max(*diagonal - step * deviations[j], 0.0);
    }
  }

  const TileKernels<double>& kernels_ = tile_kernels<double>();
  const Question& question_;
  const bool has_weights_;
  const size_t d_;
  const ScatterLayout layout_;
  PassBlock block_;
  // Each component has a padded row here, with the weighted sum of the rows' deviations from its
  // mean.
  Aligned<double> deviations_;
  Aligned<double> best_;
  std::vector<std::int32_t> winners_;
  WeightedPlaces chosen_;
};

}  // namespace

PassSums expect_in_own_class(const std::vector<ClassRows>& classes, const Question& question,
                             const Execution& execution) {
  std::vector<Task> tasks;
  size_t rows = 0;
  for (size_t k = 0; k < classes.size(); ++k) {
    if (question.is_settled[k]) continue;
    const std::vector<size_t>& own = classes[k].rows;
    const size_t task_rows = rows_per_task(own.size());
    for (size_t first = 0; first < own.size(); first += task_rows)
      tasks.push_back({k, {&own[first], std::min(task_rows, own.size() - first)}});
    rows += own.size();
  }
  PassSums pass{{question.summed, question.gaussians.n_features}, Aligned<double>(classes.size())};
  const size_t workers =
      count_workers(execution, tasks.size(), em_row_operations * static_cast<double>(rows));
  std::vector<std::unique_ptr<Worker>> pool(workers);
  std::vector<double> log_likelihoods(tasks.size());
  OrderedMerge merge(pass.sums, 2 * workers);
  run_tasks(tasks.size(), workers, execution, rows, [&](size_t task, size_t worker) {
    merge.add(task, [&] {
      if (!pool[worker]) pool[worker] = std::make_unique<Worker>(*classes.front().data, question);
      return pool[worker]->run(tasks[task], log_likelihoods[task]);
    });
  });
  for (size_t task = 0; task < tasks.size(); ++task)
    pass.totals[tasks[task].k] += log_likelihoods[task];
  return pass;
}

}  // namespace fastbayes::detail

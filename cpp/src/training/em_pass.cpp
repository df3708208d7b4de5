// The cuts depend on the shape alone and tasks merge in order, so the bits do not depend on the
// threads.
#include "training/em_pass.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "estimation/ordered_merge.hpp"
#include "scoring/tiles.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A multiple of every strip's rows.
constexpr size_t block_rows = 192;
// Most of a row's responsibilities are smaller, and leaving those out saves most of the work.
constexpr double least_responsibility = 1e-8;

struct Task {
  size_t k;
  Span<const size_t> rows;
};

class Worker {
 public:
  Worker(const LabelledRows& data, const Guess& guess, const Whitening& whitening, bool hard)
      : data_(data), guess_(guess), whitening_(whitening), hard_(hard), d_(guess.parameters.n_features),
        layout_(guess.parameters.structure.type, d_), zeros_(d_), features_(block_rows * d_), work_(block_rows * d_ + panel_rows),
        best_(block_rows), winners_(block_rows), chosen_(block_rows), weights_(block_rows),
        block_((block_rows + 1) * layout_.stride()), block_mean_(layout_.stride()) {}

  Sums run(const Task& task, double& log_likelihood) {
    first_ = guess_.starts[task.k];
    count_ = guess_.starts[task.k + 1] - first_;
    prepare();
    const bool shared = guess_.parameters.structure.shared;
    Sums part{guess_.parameters.structure, d_};
    part.shared_scatter.resize(shared ? layout_.size() : 0);
    for (size_t m = first_; m < first_ + count_; ++m) {
      part.classes.push_back({m, 0.0, 1, zeros_, zeros_, Aligned<double>(shared ? 0 : layout_.size())});
    }
    for (size_t done = 0; done < task.rows.size(); done += block_rows, checkpoint()) {
      const Span<const size_t> rows(&task.rows[done], std::min(block_rows, task.rows.size() - done));
      const Source source = source_of(gather_rows(data_.rows, rows, gathered_), 0, rows.size());
      log_likelihood += expect(source, rows);
      for (size_t i = 0; i < count_; ++i) {
        add_component(source, rows, i, part.classes[i], shared ? part.shared_scatter : part.classes[i].scatter);
      }
    }
    const auto is_empty = [](const ClassSums& entry) { return entry.weight == 0.0; };
    part.classes.erase(std::remove_if(part.classes.begin(), part.classes.end(), is_empty), part.classes.end());
    return part;
  }

 private:
  const double* mean(size_t i) const { return &guess_.parameters.means[(first_ + i) * d_]; }
  // One whitening then serves all the components, about the first one's mean.
  bool whitens_once() const { return whitening_.shared() && whitening_.type() == CovarianceType::full; }

  void prepare() {
    responsibilities_.resize(block_rows * count_);
    offsets_.assign(count_, 0.0);
    for (size_t i = 0; i < count_ && !hard_; ++i) {
      offsets_[i] = std::log(guess_.counts[first_ + i]) - 0.5 * whitening_.log_determinant(first_ + i);
    }
    whitened_means_.resize(whitens_once() ? count_ * d_ + panel_rows : 0);
    for (size_t i = 0; i < count_ && whitens_once(); ++i) {
      std::transform(mean(i), mean(i) + d_, mean(0), work_.begin(), std::minus<>());
      whitening_.apply(0, work_.data(), &whitened_means_[i * d_]);
    }
  }

  double responsibility(size_t row, size_t i) const {
    if (hard_) return winners_[row] == static_cast<std::int32_t>(i) ? 1.0 : 0.0;
    const size_t lane = row % kernels_.strip_rows;
    return responsibilities_[(row - lane) * count_ + i * kernels_.strip_rows + lane];
  }

  // Returns the block's log-likelihood.
  double expect(const Source& source, Span<const size_t> rows) {
    static constexpr double unit = 1.0;
    const Tile<double> x{features_.data(), divide_up(source.rows, kernels_.strip_rows), d_};
    const Tile<double> scores{responsibilities_.data(), x.strips, count_};
    const double* coefficients = whitening_.coefficients().data() + first_ * whitening_.stride();
    kernels_.load(source, whitens_once() ? mean(0) : zeros_.data(), work_.data(), x.data);
    if (whitens_once()) {
      kernels_.triangular_product(x, coefficients, work_.data());
      kernels_.spherical_distances({work_.data(), x.strips, d_}, {count_, whitened_means_.data(), &unit, 0}, scores.data, {});
    } else {
      tile_distances(kernels_, whitening_.type(), x, {count_, mean(0), coefficients, whitening_.stride()}, work_.data(), scores.data, {});
    }
    const Affine<double> affine{-0.5, offsets_.data()};
    if (!kernels_.argmax(scores, affine, winners_.data(), best_.data())) refuse(rows);
    if (hard_) return 0.0;
    kernels_.softmax(scores, affine, winners_.data(), best_.data(), Softmax::posteriors);
    double sum = 0.0;
    for (size_t row = 0; row < rows.size(); ++row) {
      sum += data_.weight_of(rows[row]) * (best_[row] - std::log(responsibility(row, static_cast<size_t>(winners_[row]))));
    }
    return sum;
  }

  [[noreturn]] void refuse(Span<const size_t> rows) {
    const size_t row = rows[static_cast<size_t>(std::find(winners_.begin(), winners_.end(), no_winner) - winners_.begin())];
    read_row(data_.rows, row, work_.data());
    check_finite_row(work_.data(), d_, row);
    fail("row ", row, " is too far from its class to fit a mixture; drop it");
  }

  void add_component(const Source& source, Span<const size_t> rows, size_t i, ClassSums& entry, Aligned<double>& scatter) {
    size_t count = 0;
    const size_t lanes = kernels_.strip_rows;
    for (size_t first = 0; first < rows.size(); first += lanes) {
      const double* line = &responsibilities_[first * count_ + i * lanes];
      for (size_t row = first; row < std::min(first + lanes, rows.size()); ++row) {
        // Without a branch, which would be mispredicted half the time.
        chosen_[count] = static_cast<std::uint32_t>(row);
        weights_[count] = hard_ ? responsibility(row, i) : line[row - first];
        count += weights_[count] > least_responsibility ? 1 : 0;
      }
    }
    double total = 0.0;
    for (size_t at = 0; at < count; ++at) total += weights_[at] *= data_.weight_of(rows[chosen_[at]]);
    if (total == 0.0) return;
    const Block block{block_.data(), count, d_, layout_.stride()};
    kernels().scatter.gather(source, chosen_.data(), mean(i), block);
    kernels().scatter.centre(block, weights_.data(), total, block_mean_.data());
    join_means(entry, total, mean(i), block_mean_.data(), block.data + count * block.stride);
    layout_.add_rows(block.data, count + 1, scatter.data());
  }

  const TileKernels<double>& kernels_ = tile_kernels<double>();
  const LabelledRows& data_;
  const Guess& guess_;
  const Whitening& whitening_;
  const bool hard_;
  const size_t d_;
  const ScatterLayout layout_;
  const std::vector<double> zeros_;

  // The current class's components.
  size_t first_ = 0;
  size_t count_ = 0;
  std::vector<double> offsets_;
  std::vector<double> whitened_means_;

  std::vector<char> gathered_;
  Aligned<double> features_;
  Aligned<double> work_;
  Aligned<double> responsibilities_;
  Aligned<double> best_;
  std::vector<std::int32_t> winners_;
  std::vector<std::uint32_t> chosen_;
  std::vector<double> weights_;
  Aligned<double> block_;
  Aligned<double> block_mean_;
};

}  // namespace

Pass run_pass(const std::vector<ClassRows>& classes, const std::vector<bool>& active, const Guess& guess,
              const Whitening& whitening, bool hard, const Execution& execution) {
  std::vector<Task> tasks;
  size_t rows = 0;
  for (size_t k = 0; k < classes.size(); ++k) {
    const std::vector<size_t>& own = classes[k].rows;
    const size_t task_rows = block_rows * std::clamp<size_t>(own.size() / (32 * block_rows), 4, 64);
    for (size_t first = 0; first < own.size() && active[k]; first += task_rows) {
      tasks.push_back({k, {&own[first], std::min(task_rows, own.size() - first)}});
      rows += tasks.back().rows.size();
    }
  }
  Pass pass{{guess.parameters.structure, guess.parameters.n_features}, std::vector<double>(classes.size())};
  const size_t workers = count_workers(execution, tasks.size(), 2000.0 * static_cast<double>(rows));
  std::vector<std::unique_ptr<Worker>> pool(workers);
  std::vector<double> log_likelihoods(tasks.size());
  OrderedMerge merge(pass.sums, 2 * workers);
  run_tasks(tasks.size(), workers, execution, rows, [&](size_t task, size_t worker) {
    merge.add(task, [&] {
      if (!pool[worker]) pool[worker] = std::make_unique<Worker>(*classes.front().data, guess, whitening, hard);
      return pool[worker]->run(tasks[task], log_likelihoods[task]);
    });
  });
  for (size_t task = 0; task < tasks.size(); ++task) pass.log_likelihoods[tasks[task].k] += log_likelihoods[task];
  return pass;
}

}  // namespace fastbayes::detail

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
      : data_(data),
        guess_(guess),
        whitening_(whitening),
        hard_(hard),
        d_(guess.parameters.n_features),
        layout_(guess.parameters.structure.type, d_),
        zeros_(d_),
        features_(block_rows * d_),
        work_(block_rows * d_ + panel_rows),
        best_(block_rows),
        winners_(block_rows),
        chosen_(block_rows),
        weights_(block_rows),
        rows_(block_rows * layout_.stride()),
        block_(rows_.size()),
        row_weights_(block_rows) {}

  Sums run(const Task& task, double& log_likelihood) {
    first_ = guess_.starts[task.k];
    count_ = guess_.starts[task.k + 1] - first_;
    prepare();
    const bool shared = guess_.parameters.structure.shared;
    Sums part{guess_.parameters.structure, d_};
    part.shared_scatter.resize(shared ? layout_.size() : 0);
    for (size_t m = first_; m < first_ + count_; ++m) {
      part.classes.push_back(
          {m, 0.0, 1, zeros_, zeros_, Aligned<double>(shared ? 0 : layout_.size())});
    }
    for (size_t done = 0; done < task.rows.size(); done += block_rows, checkpoint()) {
      const Span<const size_t> rows(&task.rows[done],
                                    std::min(block_rows, task.rows.size() - done));
      log_likelihood += expect(gather(rows), rows);
      for (size_t i = 0; i < count_; ++i) {
        add_component(rows.size(), i, part.classes[i],
                      shared ? part.shared_scatter : part.classes[i].scatter);
      }
    }
    for (size_t i = 0; i < count_; ++i)
      recentre(i, part.classes[i], shared ? part.shared_scatter : part.classes[i].scatter);
    const auto is_empty = [](const ClassSums& entry) { return entry.weight == 0.0; };
    part.classes.erase(std::remove_if(part.classes.begin(), part.classes.end(), is_empty),
                       part.classes.end());
    return part;
  }

 private:
  const double* mean(size_t i) const { return &guess_.parameters.means[(first_ + i) * d_]; }
  // One whitening then serves all the components, about the first one's mean.
  bool whitens_once() const {
    return whitening_.shared() && whitening_.type() == CovarianceType::full;
  }

  void prepare() {
    responsibilities_.resize(block_rows * count_);
    anchors_.assign(count_ * layout_.stride(), 0.0);
    gaps_ = anchors_;
    for (size_t i = 0; i < count_; ++i) std::copy_n(mean(i), d_, &anchors_[i * layout_.stride()]);
    offsets_.assign(count_, 0.0);
    for (size_t i = 0; i < count_ && !hard_; ++i) {
      offsets_[i] =
          std::log(guess_.counts[first_ + i]) - 0.5 * whitening_.log_determinant(first_ + i);
    }
    whitened_means_.resize(whitens_once() ? count_ * d_ + panel_rows : 0);
    for (size_t i = 0; i < count_ && whitens_once(); ++i) {
      std::transform(mean(i), mean(i) + d_, mean(0), work_.begin(), std::minus<>());
      whitening_.apply(0, work_.data(), &whitened_means_[i * d_]);
    }
  }

  // In float64. The kernel counts rows in 32 bits, so a very sparse class goes in several runs.
  Source gather(Span<const size_t> rows) {
    for (size_t done = 0, count = 0; done < rows.size(); done += count) {
      for (count = 0; done + count < rows.size() && rows[done + count] - rows[done] <= UINT32_MAX;
           ++count) {
        chosen_[count] = static_cast<std::uint32_t>(rows[done + count] - rows[done]);
        row_weights_[done + count] = data_.weight_of(rows[done + count]);
      }
      kernels().scatter.gather(source_of(data_.rows, rows[done], 0), chosen_.data(), zeros_.data(),
                               {&rows_[done * layout_.stride()], count, d_, layout_.stride()});
    }
    return source_of(
        {rows_.data(), rows.size(), d_, static_cast<std::ptrdiff_t>(layout_.stride()), 1}, 0,
        rows.size());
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
      kernels_.spherical_distances({work_.data(), x.strips, d_},
                                   {count_, whitened_means_.data(), &unit, 0}, scores.data, {});
    } else {
      tile_distances(kernels_, whitening_.type(), x,
                     {count_, mean(0), coefficients, whitening_.stride()}, work_.data(),
                     scores.data, {});
    }
    const Affine<double> affine{-0.5, offsets_.data()};
    if (!kernels_.argmax(scores, affine, winners_.data(), best_.data())) refuse(rows);
    if (hard_) {
      std::fill(responsibilities_.begin(), responsibilities_.end(), 0.0);
    } else {
      kernels_.softmax(scores, affine, winners_.data(), best_.data(), Softmax::posteriors);
    }
    double sum = 0.0;
    for (size_t first = 0; first < rows.size(); first += kernels_.strip_rows) {
      // Without weights, one logarithm serves a whole strip.
      double product = 1.0;
      for (size_t row = first; row < std::min(first + kernels_.strip_rows, rows.size()); ++row) {
        double& greatest =
            responsibilities_[first * count_ +
                              static_cast<size_t>(winners_[row]) * kernels_.strip_rows + row -
                              first];
        if (hard_) greatest = 1.0;
        sum +=
            row_weights_[row] * (best_[row] - (data_.weights.empty() ? 0.0 : std::log(greatest)));
        product *= greatest;
      }
      if (data_.weights.empty()) sum -= std::log(product);
    }
    return sum;
  }

  [[noreturn]] void refuse(Span<const size_t> rows) {
    const size_t row = rows[static_cast<size_t>(
        std::find(winners_.begin(), winners_.end(), no_winner) - winners_.begin())];
    read_row(data_.rows, row, work_.data());
    check_finite_row(work_.data(), d_, row);
    fail("row ", row, " is too far from its class to fit a mixture; drop it");
  }

  // The sums are about the component's present mean, which is close to its next.
  void add_component(size_t rows, size_t i, ClassSums& entry, Aligned<double>& scatter) {
    size_t count = 0;
    const size_t lanes = kernels_.strip_rows;
    std::uint32_t* chosen = chosen_.data();
    double* weights = weights_.data();
    for (size_t first = 0; first < rows; first += lanes) {
      const double* line = &responsibilities_[first * count_ + i * lanes];
      const double* own = &row_weights_[first];
      for (size_t lane = 0, end = std::min(lanes, rows - first); lane < end; ++lane) {
        // Without a branch, which would be mispredicted half the time.
        const double responsibility = line[lane];
        chosen[count] = static_cast<std::uint32_t>(first + lane);
        weights[count] = responsibility * own[lane];
        count += responsibility > least_responsibility ? 1 : 0;
      }
    }
    entry.weight += std::reduce(weights, weights + count);
    const size_t stride = layout_.stride();
    kernels().scatter.weigh(rows_.data(), chosen, weights, &anchors_[i * stride],
                            {block_.data(), count, d_, stride}, &gaps_[i * stride],
                            layout_.full() ? nullptr : scatter.data());
    if (layout_.full()) layout_.add_rows(block_.data(), count, scatter.data());
  }

  void recentre(size_t i, ClassSums& entry, Aligned<double>& scatter) const {
    const double* gaps = &gaps_[i * layout_.stride()];
    for (size_t j = 0; j < d_ && entry.weight > 0.0; ++j) {
      const double step = gaps[j] / entry.weight;
      entry.mean[j] = mean(i)[j] + step;
      double* diagonal = &scatter[layout_.diagonal(j)];
      for (size_t left = 1; left <= j && layout_.full(); ++left)
        *(diagonal - left) -= step * gaps[j - left];
      *diagonal = std::max(*diagonal - step * gaps[j], 0.0);
    }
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
  // Padded: their means, and the weighted sums of the rows' gaps from those.
  Aligned<double> anchors_;
  Aligned<double> gaps_;

  Aligned<double> features_;
  Aligned<double> work_;
  Aligned<double> responsibilities_;
  Aligned<double> best_;
  std::vector<std::int32_t> winners_;
  std::vector<std::uint32_t> chosen_;
  std::vector<double> weights_;
  Aligned<double> rows_;
  Aligned<double> block_;
  std::vector<double> row_weights_;
};

}  // namespace

Pass run_pass(const std::vector<ClassRows>& classes, const std::vector<bool>& active,
              const Guess& guess, const Whitening& whitening, bool hard,
              const Execution& execution) {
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
  Pass pass{{guess.parameters.structure, guess.parameters.n_features},
            std::vector<double>(classes.size())};
  const size_t workers = count_workers(execution, tasks.size(), 2000.0 * static_cast<double>(rows));
  std::vector<std::unique_ptr<Worker>> pool(workers);
  std::vector<double> log_likelihoods(tasks.size());
  OrderedMerge merge(pass.sums, 2 * workers);
  run_tasks(tasks.size(), workers, execution, rows, [&](size_t task, size_t worker) {
    merge.add(task, [&] {
      if (!pool[worker])
        pool[worker] = std::make_unique<Worker>(*classes.front().data, guess, whitening, hard);
      return pool[worker]->run(tasks[task], log_likelihoods[task]);
    });
  });
  for (size_t task = 0; task < tasks.size(); ++task)
    pass.log_likelihoods[tasks[task].k] += log_likelihoods[task];
  return pass;
}

}  // namespace fastbayes::detail

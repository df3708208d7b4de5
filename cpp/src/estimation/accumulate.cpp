// The batch is cut into tasks, each a run of rows and a run of classes. A task sorts its rows by
// class and takes them a block at a time: two passes while the block is in the cache, then the
// merge formula. The cuts depend on the shape alone and tasks merge in order, so the bits do not
// depend on the threads.
#include "estimation/accumulate.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "estimation/ordered_merge.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Rows up to this length are prefetched. A longer one is a stream that the hardware follows itself.
constexpr std::ptrdiff_t most_fetched_row_bytes = 256;
constexpr size_t rows_per_fetch = 8;
// The next block is prefetched from this many features up. Shorter rows arrive in time unaided.
constexpr size_t least_prefetched_features = 32;

// The sizes of tasks and blocks set the order of the sums, so changing one changes the last bits.
// A task holds about this many numbers of full scatters. Fewer would mean more passes over labels.
constexpr size_t scatter_numbers_per_task = 8192;
// A task aims to read this many values or more, so that its overhead is repaid.
constexpr size_t least_values_per_task = size_t{1} << 17;
// A task ends within about 0.1 s, so that a fit can be interrupted.
constexpr double most_operations_per_task = 2e9;
// A block holds about this many numbers, so that both passes over it stay in the cache.
constexpr size_t numbers_per_block = 2048;
// Fewer threads work if their results would take more memory than this.
constexpr size_t most_result_bytes = size_t{512} << 20;

// This holds the sorted, distinct labels, and each code's place among them.
struct Classes {
  explicit Classes(const std::vector<Label>& given) : sorted(given) {
    std::sort(sorted.begin(), sorted.end());
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    for (const Label& label : given) {
      place_of_code.push_back(static_cast<std::uint32_t>(
          std::lower_bound(sorted.begin(), sorted.end(), label) - sorted.begin()));
    }
  }
  std::vector<Label> sorted;
  std::vector<std::uint32_t> place_of_code;
};

// This says how a batch is cut. Each task takes one of the runs of rows and one of the runs of
// classes.
struct Cuts {
  Cuts(size_t rows, size_t classes, const Sums& shape) {
    const size_t d = shape.features;
    const ScatterLayout layout = shape.layout();
    const size_t class_numbers = 2 * d + (shape.structure.shared ? 0 : layout.size());
    row_operations = static_cast<double>((layout.full() ? d * d : 0) + 32 * d + 200);

    // Large scatter matrices are shared out among the tasks, rather than held by each of them.
    const size_t class_runs_wanted =
        shape.structure.shared || !layout.full()
            ? 1
            : divide_up(classes * class_numbers, scatter_numbers_per_task);
    task_classes = divide_up(classes, class_runs_wanted);
    class_runs = divide_up(classes, task_classes);

    // A task wants enough rows of each class to outweigh the merge, if it can afford them.
    const size_t wanted = std::max({least_values_per_task / d, 64 * classes, 1024 * class_runs,
                                    std::min(class_numbers * classes / 2, rows * class_runs / 16)});
    const auto affordable =
        static_cast<size_t>(most_operations_per_task / row_operations) * class_runs;
    row_runs = divide_up(rows, std::max<size_t>(std::min(wanted, affordable), 32));
    if (class_runs == 1 && row_runs > 2) row_runs = round_up(row_runs, 4);
    task_rows = divide_up(rows, row_runs);
    row_runs = divide_up(rows, task_rows);
    block_rows = std::min(task_rows + 1, std::clamp<size_t>(numbers_per_block / layout.stride(),
                                                            layout.full() ? 128 : 32, 256));

    // A thread holds a task's result, and may have one waiting for its turn.
    const size_t task_bytes = 2 * sizeof(double) * (task_classes * class_numbers + layout.size());
    most_workers = std::max<size_t>(2, most_result_bytes / task_bytes);
  }

  size_t task_classes;
  size_t class_runs;
  size_t task_rows;
  size_t row_runs;
  size_t block_rows;
  size_t most_workers;
  double row_operations;
};

class TaskRunner {
 public:
  TaskRunner(const LabelledRows& batch, const Classes& classes, const Cuts& cuts, const Sums& shape)
      : batch_(batch),
        classes_(classes),
        cuts_(cuts),
        shape_(shape),
        layout_(shape.layout()),
        order_(cuts.task_rows),
        block_(cuts.block_rows * layout_.stride()),
        block_weights_(cuts.block_rows),
        anchor_(shape.features),
        block_mean_(layout_.stride()) {}

  Sums run(size_t task) {
    first_row_ = task / cuts_.class_runs * cuts_.task_rows;
    rows_ = std::min(cuts_.task_rows, batch_.rows.rows() - first_row_);
    const size_t first_class = task % cuts_.class_runs * cuts_.task_classes;
    const size_t count = std::min(cuts_.task_classes, classes_.sorted.size() - first_class);
    sort_rows(first_class, count);

    const size_t d = shape_.features;
    const bool shared = shape_.structure.shared;
    Sums part{shape_.structure, d};
    if (shared) part.shared_scatter.resize(layout_.size());
    filled_ = 0;
    for (size_t k = 0, begin = 0; k < count; begin = ends_[k++]) {
      if (begin == ends_[k]) continue;
      ClassSums entry{classes_.sorted[first_class + k],
                      0.0,
                      ends_[k] - begin,
                      std::vector<double>(d),
                      std::vector<double>(d),
                      Aligned<double>(shared ? 0 : layout_.size())};
      add_class(entry, begin, ends_[k], shared ? part.shared_scatter : entry.scatter);
      if (!shared) flush(entry.scatter, ends_[k]);
      part.classes.push_back(std::move(entry));
    }
    flush(part.shared_scatter, ends_.back());
    check(part);
    return part;
  }

 private:
  double weight_of(size_t row) const {
    return batch_.weights.empty() ? 1.0 : batch_.weights[first_row_ + row];
  }

  // Fills order_ with the task's rows, class by class, and ends_ with where each class ends. This
  // counting sort leaves out other classes and rows without weight.
  void sort_rows(size_t first_class, size_t count) {
    const std::uint32_t* codes = batch_.labels.codes().data() + first_row_;
    const std::uint32_t* place_of_code = classes_.place_of_code.data();
    const auto place_of = [&](size_t row) { return place_of_code[codes[row]] - first_class; };
    if (cuts_.class_runs == 1 && batch_.weights.empty())
      return sort_some(
          rows_, [](size_t row) { return row; }, place_of, count);
    // Which rows belong here cannot be foreseen, so they are picked without a branch.
    picked_.resize(cuts_.task_rows);
    std::uint32_t* picked = picked_.data();
    const double* weights = batch_.weights.empty() ? nullptr : &batch_.weights[first_row_];
    size_t found = 0;
    for (size_t row = 0, rows = rows_; row < rows; ++row) {
      picked[found] = static_cast<std::uint32_t>(row);
      const bool has_weight = weights == nullptr || weights[row] > 0.0;
      found += static_cast<size_t>(place_of(row) < count) & static_cast<size_t>(has_weight);
    }
    sort_some(
        found, [&](size_t i) { return picked[i]; }, place_of, count);
  }

  template <class RowAt, class PlaceOf>
  void sort_some(size_t rows, RowAt row_at, PlaceOf place_of, size_t classes) {
    ends_.assign(classes + 1, 0);
    std::uint32_t* next = ends_.data();
    std::uint32_t* order = order_.data();
    // Short rows come from memory much faster in their own order than a class at a time, so each of
    // the two passes fetches half of them.
    const Source source = source_of(batch_.rows, first_row_, rows_);
    const bool fetches =
        cuts_.class_runs == 1 && source.row_bytes > 0 && source.row_bytes <= most_fetched_row_bytes;
    const auto step = fetches ? static_cast<size_t>(source.row_bytes) * rows_per_fetch / 2 : 0;
    const char* ahead = source.data;
    const auto for_each_row = [&](auto visit) {
      size_t i = 0;
      for (; i + rows_per_fetch <= rows; i += rows_per_fetch, ahead += step) {
        for (size_t at = 0; at < step; at += 64) __builtin_prefetch(ahead + at, 0, 2);
        for (size_t j = i; j < i + rows_per_fetch; ++j) visit(row_at(j));
      }
      for (; i < rows; ++i) visit(row_at(i));
    };
    for_each_row([&](size_t row) { ++next[place_of(row) + 1]; });
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    for_each_row(
        [&](size_t row) { order[next[place_of(row)]++] = static_cast<std::uint32_t>(row); });
  }

  void add_class(ClassSums& entry, size_t begin, size_t end, Aligned<double>& scatter) {
    const ScatterKernels& scatter_kernels = kernels().scatter;
    const bool weighted = !batch_.weights.empty();
    while (begin < end) {
      // One row of the block is kept free for the link that join_means writes.
      if (filled_ + 2 > cuts_.block_rows) flush(scatter, begin);
      const size_t count = std::min(end - begin, cuts_.block_rows - 1 - filled_);
      const std::uint32_t* rows = &order_[begin];
      // Differences from one of the rows are exactly zero in a constant feature, and small under
      // any offset. The heaviest row cannot be a weightless outlier.
      size_t heaviest = 0;
      auto total = static_cast<double>(count);
      if (weighted) {
        total = 0.0;
        for (size_t i = 0; i < count; ++i) {
          block_weights_[i] = weight_of(rows[i]);
          total += block_weights_[i];
          if (block_weights_[i] > block_weights_[heaviest]) heaviest = i;
        }
      }
      read_row(batch_.rows, first_row_ + rows[heaviest], anchor_.data());

      const Block block{&block_[filled_ * layout_.stride()], count, shape_.features,
                        layout_.stride()};
      scatter_kernels.gather(source_of(batch_.rows, first_row_, rows_), rows, anchor_.data(),
                             block);
      scatter_kernels.centre(block, weighted ? block_weights_.data() : nullptr, total,
                             block_mean_.data());
      const bool linked = entry.weight > 0.0;
      join_means(entry, total, anchor_.data(), block_mean_.data(),
                 block.data + count * block.stride);
      filled_ += count + (linked ? 1 : 0);
      begin += count;
    }
  }

  // Adds the block's rows to the scatter. `next` is where the following block starts in order_.
  void flush(Aligned<double>& scatter, size_t next) {
    const bool contiguous =
        batch_.rows.column_bytes() == static_cast<std::ptrdiff_t>(item_bytes(batch_.rows.type()));
    const size_t upcoming = contiguous && shape_.features >= least_prefetched_features
                                ? std::min(cuts_.block_rows, ends_.back() - next)
                                : 0;
    layout_.add_rows(block_.data(), std::exchange(filled_, 0), scatter.data(),
                     {source_of(batch_.rows, first_row_, rows_), order_.data() + next, upcoming});
  }

  void check(const Sums& part) const {
    check_scatter(shape_, part.shared_scatter);
    for (const ClassSums& entry : part.classes) check_scatter(shape_, entry.scatter);
  }

  const LabelledRows& batch_;
  const Classes& classes_;
  const Cuts& cuts_;
  const Sums& shape_;
  const ScatterLayout layout_;
  size_t first_row_ = 0;
  size_t rows_ = 0;
  size_t filled_ = 0;
  std::vector<std::uint32_t> picked_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> ends_;
  Aligned<double> block_;
  std::vector<double> block_weights_;
  std::vector<double> anchor_;
  Aligned<double> block_mean_;
};

// NaN and infinity show in the sums as an overflow does. This tells them apart.
void find_non_finite(const LabelledRows& batch, const Execution& execution) {
  std::vector<double> x(batch.rows.columns());
  const size_t rows = batch.rows.rows();
  const size_t task_rows = divide_up(size_t{1} << 20, x.size());
  run_tasks(divide_up(rows, task_rows), 1, unreported(execution), rows, [&](size_t task, size_t) {
    for (size_t row = task * task_rows; row < std::min(rows, (task + 1) * task_rows); ++row) {
      if (!batch.weights.empty() && batch.weights[row] == 0.0) continue;
      read_row(batch.rows, row, x.data());
      check_finite_row(x.data(), x.size(), row);
    }
  });
}

}  // namespace

void check_batch(const LabelledRows& batch) {
  const size_t rows = batch.rows.rows();
  if (batch.labels.codes().size() != rows) {
    fail("there are ", rows, " rows but ", batch.labels.codes().size(), " labels");
  }
  if (!batch.weights.empty() && batch.weights.size() != rows) {
    fail("there are ", rows, " rows but ", batch.weights.size(), " weights");
  }
  double total = 0.0;
  for (size_t row = 0; row < batch.weights.size(); ++row) {
    const double weight = batch.weights[row];
    if (!(weight >= 0.0) || std::isinf(weight)) {
      fail("the weight of row ", row, " is ", weight, "; weights must be finite and not negative");
    }
    total += weight;
  }
  if (total > max_magnitude) fail("the weights overflow; scale them down");
}

std::vector<std::uint32_t> class_indices(const LabelledRows& batch,
                                         const std::vector<Label>& classes) {
  check_batch(batch);
  std::map<Label, std::uint32_t> index_of;
  for (const Label& label : classes) index_of.emplace(label, index_of.size());
  const auto unknown = static_cast<std::uint32_t>(classes.size());
  std::vector<std::uint32_t> of_code;
  for (const Label& label : batch.labels.labels()) {
    const auto found = index_of.find(label);
    of_code.push_back(found != index_of.end() ? found->second : unknown);
  }
  std::vector<std::uint32_t> indices(batch.rows.rows(), 0);
  for (size_t row = 0; row < indices.size(); ++row) {
    if (batch.weight_of(row) == 0.0) continue;
    const std::uint32_t code = batch.labels.codes()[row];
    if ((indices[row] = of_code[code]) != unknown) continue;
    fail("the label ", batch.labels.labels()[code], " of row ", row, " is not one of the classes ",
         listed(classes));
  }
  return indices;
}

Sums accumulate(const LabelledRows& batch, Structure structure,
                const std::vector<std::string>& feature_names, const Execution& execution) {
  check_batch(batch);
  const size_t rows = batch.rows.rows();
  const Classes classes(batch.labels.labels());
  const Sums shape{structure, batch.rows.columns(), feature_names};
  check_model_size(structure, classes.sorted.size(), shape.features);
  Sums total = shape;
  if (rows == 0) return total;

  const Cuts cuts(rows, classes.sorted.size(), shape);
  const size_t tasks = cuts.row_runs * cuts.class_runs;
  const size_t workers =
      std::min(cuts.most_workers,
               count_workers(execution, tasks, cuts.row_operations * static_cast<double>(rows)));
  std::vector<std::unique_ptr<TaskRunner>> runners(workers);
  OrderedMerge merge(total, 2 * workers);
  try {
    run_tasks(tasks, workers, execution, rows, [&](size_t task, size_t worker) {
      merge.add(task, [&] {
        if (!runners[worker]) {
          runners[worker] = std::make_unique<TaskRunner>(batch, classes, cuts, shape);
        }
        return runners[worker]->run(task);
      });
    });
  } catch (const std::invalid_argument&) {
    find_non_finite(batch, execution);
    throw;
  }
  total.saw_float32 = batch.rows.type() == ScalarType::float32;
  return total;
}

}  // namespace fastbayes::detail

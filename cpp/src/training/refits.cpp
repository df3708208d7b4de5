// Builds the sums without each row by adding alone, since subtracting a row would lose digits. The
// n rows are halved again and again, and each half gets the sums of the other. So a row is added
// about log n times, and not n times.
#include "training/refits.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "estimation/estimate.hpp"
#include "fastbayes/error.hpp"
#include "scoring/answer.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Rows = Span<const size_t>;

// Each task first sums all the rows that it does not refit, so there are few tasks, and one more
// only for every so many refits.
constexpr size_t most_tasks = 16;
constexpr size_t refits_per_task = 32;
// One refit takes about this many operations, which decides how many threads repay their start.
constexpr double refit_operations = 1e5;

class Refitter {
 public:
  Refitter(const ModelState& model, const LabelledRows& data, const EstimateOptions& options,
           const RealSink& out)
      : model_(model),
        whole_(model.components->parameters),
        data_(data),
        options_(options),
        out_(out) {}

  // Writes the left-out posteriors of these rows.
  void refit(Rows rows) {
    std::vector<double> weights(data_.rows.rows());
    for (size_t row = 0; row < weights.size(); ++row) weights[row] = data_.weight_of(row);
    for (const size_t row : rows) weights[row] = 0.0;
    refit_halves(accumulate({data_.rows, data_.labels, weights}, whole_.structure,
                            whole_.feature_names, within_task()),
                 rows);
  }

 private:
  // Returns the sums with these rows added, each with its weight less `removed`.
  Sums with_rows(Sums sums, Rows rows, double removed = 0.0) {
    std::vector<std::uint32_t> codes;
    std::vector<double> weights;
    for (const size_t row : rows) {
      codes.push_back(data_.labels.codes()[row]);
      weights.push_back(std::max(data_.weight_of(row) - removed, 0.0));
    }
    if (*std::max_element(weights.begin(), weights.end()) == 0.0) return sums;
    absorb(sums, accumulate({gather_rows(data_.rows, rows, gathered_),
                             LabelColumn(codes, model_.classes()), weights},
                            whole_.structure, {}, Execution{1}));
    return sums;
  }

  // Does the work of refit, given the sums of all the other rows.
  void refit_halves(Sums others, Rows rows) {
    if (rows.size() == 1) return finish(with_rows(std::move(others), rows, 1.0), rows[0]);
    const Rows first(rows.data(), rows.size() / 2);
    const Rows second(first.end(), rows.size() - first.size());
    refit_halves(with_rows(others, second), first);
    refit_halves(with_rows(std::move(others), first), second);
  }

  // Estimates the model that lacks this row and scores the row. An error names the row.
  void finish(const Sums& sums, size_t row) const {
    try {
      write_posteriors(estimate_parameters(sums, options_, Warnings::skipped, Execution{1}), row);
    } catch (const SingularCovarianceError& error) {
      fail<SingularCovarianceError>("without row ", row, ", ", error.what());
    } catch (const std::invalid_argument& error) {
      fail("without row ", row, ", ", error.what());
    }
    checkpoint();
  }

  // If this is the only row of its class, the estimate lacks that class, and its posterior is 0.
  void write_posteriors(Estimate fitted, size_t row) const {
    const size_t classes = model_.priors.size();
    std::vector<double>& priors = fitted.parameters.priors;
    priors = model_.priors;
    const std::ptrdiff_t own = data_.labels.codes()[row];
    const bool is_absent = fitted.parameters.classes.size() < classes;
    if (is_absent) priors.erase(priors.begin() + own);
    const double total = std::accumulate(priors.begin(), priors.end(), 0.0);
    if (total == 0.0) fail("no class has a prior above 0");
    for (double& prior : priors) prior /= total;

    std::vector<double> posteriors(priors.size());
    const RealSink sink{posteriors.data(), posteriors.size()};
    const MatrixView x = rows_of(data_.rows, row, 1);
    std::vector<double> scores;
    if (!fitted.whitening) scores = log_densities_once(fitted.parameters, x);
    if (!scores.empty()) {
      answer_stored(Quantity::posterior, priors, nullptr, {MatrixView(scores), sink}, {});
    } else {
      const SharedModel refitted =
          fitted.whitening
              ? make_model(std::move(fitted.parameters), {}, std::move(*fitted.whitening))
              : make_model(std::move(fitted.parameters), {}, Execution{1});
      answer({Quantity::posterior, refitted.get()}, {x, sink}, {});
    }
    if (is_absent) posteriors.insert(posteriors.begin() + own, 0.0);
    write_reals(out_, row * classes, posteriors.data(), classes);
  }

  const ModelState& model_;
  const ModelParameters& whole_;
  const LabelledRows& data_;
  const EstimateOptions& options_;
  const RealSink& out_;
  std::vector<char> gathered_;
};

}  // namespace

void refit_without_each(std::vector<size_t> rows, const ModelState& model, const LabelledRows& data,
                        const EstimateOptions& options, const RealSink& out,
                        const Execution& execution) {
  // The rows are sorted by class, so that adding a few neighbours touches only one scatter.
  const Span<const std::uint32_t> codes = data.labels.codes();
  std::stable_sort(rows.begin(), rows.end(),
                   [&](size_t a, size_t b) { return codes[a] < codes[b]; });
  const size_t tasks = std::min(divide_up(rows.size(), refits_per_task), most_tasks);
  const double operations = refit_operations * static_cast<double>(rows.size());
  run_tasks(tasks, count_workers(execution, tasks, operations), execution, rows.size(),
            [&](size_t task, size_t) {
              const size_t first = task * rows.size() / tasks;
              Refitter(model, data, options, out)
                  .refit({&rows[first], (task + 1) * rows.size() / tasks - first});
            });
}

}  // namespace fastbayes::detail

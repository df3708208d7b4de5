// Each tile of rows is encoded if need be, centred on the model's baseline, and given to the
// `shares` kernel. Bad rows are found afterwards, by their shares that are not finite.
#include "scoring/explain.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastbayes/error.hpp"
#include "model/encode.hpp"
#include "scoring/tiles.hpp"
#include "support/parallel.hpp"
#include "support/rows.hpp"
#include "support/scratch.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// A tile's features are about this many numbers, so that they stay in the first-level cache.
constexpr size_t explained_tile_numbers = 768;
// A task is long enough to pay for its start, and short enough to answer a cancellation.
constexpr size_t explaining_task_operations = size_t{1} << 21;

// Explains rows a tile at a time, in float64.
class Explainer {
 public:
  Explainer(const ModelState& model, size_t first_class, size_t second_class,
            const MatrixView& rows, const RealSink& out)
      : baseline_(model.baseline()),
        encoder_(model.encoder.get()),
        rows_(rows),
        out_(out),
        d_(model.components->densities.features),
        strip_rows_(kernels().tile64.strip_rows),
        tile_rows_(strip_rows_ * std::clamp<size_t>(explained_tile_numbers / (strip_rows_ * d_), 1,
                                                    divide_up(rows.rows(), strip_rows_))),
        gaussians_(baseline_.gaussians(first_class)) {
    const std::vector<SharesGaussian>& others = baseline_.gaussians(second_class);
    const size_t first_count = gaussians_.size();
    gaussians_.insert(gaussians_.end(), others.begin(), others.end());
    job_ = {gaussians_.data(),
            first_count,
            others.size(),
            baseline_.curvature(),
            first_class == second_class ? 0.0 : 1.0 / model.temperature,
            encoder_ != nullptr ? encoder_->starts.data() : nullptr,
            rows.columns(),
            rows.rows() == 1};
  }

  size_t tile_rows() const { return tile_rows_; }
  size_t row_operations() const { return d_ * (32 + gaussians_.size() * (is_full() ? 2 * d_ : 4)); }

  void explain_rows(size_t first, size_t end) const {
    const size_t width = std::max(d_, job_.columns);
    const size_t tile = tile_rows_ * width;
    const size_t for_kernel = gaussians_.size() + (is_full() ? (gaussians_.size() + 1) * d_ : 0);
    with_scratch(3 * tile + for_kernel * strip_rows_, [&](double* room) {
      for (; first < end; first += tile_rows_) {
        explain_tile(first, std::min(tile_rows_, end - first),
                     {room, room + tile, room + 2 * tile, room + 3 * tile});
      }
    });
  }

 private:
  // The first three each hold a tile. `row_major` has the encoded rows, and later their shares.
  struct Room {
    double* features;
    double* shares;
    double* row_major;
    double* for_kernel;
  };

  bool is_full() const { return job_.curvature == Curvature::full; }

  Source features_of(size_t first, size_t count, double* room) const {
    if (encoder_ == nullptr) return source_of(rows_, first, count);
    const FeatureSink sink{room, rows_.type() == ScalarType::float32, 1, tile_rows_};
    encode(*encoder_, nullptr, rows_, first, count, sink);
    return source_of(sink.view(count, d_), 0, count);
  }

  void explain_tile(size_t first, size_t count, const Room& room) const {
    const TileKernels<double>& tile = kernels().tile64;
    const size_t strips = divide_up(count, strip_rows_);
    tile.load(features_of(first, count, room.row_major), baseline_.row().data(), room.shares,
              room.features);
    const bool are_finite =
        kernels().shares({room.features, strips, d_}, job_, room.for_kernel, room.shares);
    const Tile<double> shares{room.shares, strips, job_.columns};
    if (are_finite && !out_.single)
      return tile.store(shares, count, static_cast<double*>(out_.data) + first * job_.columns);
    tile.store(shares, count, room.row_major);
    if (!are_finite) refuse_first_bad_row(first, count, room.row_major);
    write_reals(out_, first * job_.columns, room.row_major, count * job_.columns);
  }

  FASTBAYES_COLD void refuse_first_bad_row(size_t first, size_t count, const double* shares) const {
    const auto is_finite = [](double share) { return std::isfinite(share); };
    std::vector<double> values(job_.columns);
    for (size_t row = first; row < first + count; ++row, shares += job_.columns) {
      if (std::all_of(shares, shares + job_.columns, is_finite)) continue;
      read_row(rows_, row, values.data());
      // An encoder has checked the values already, and may take NaN for a gap.
      if (encoder_ == nullptr) check_finite_row(values.data(), values.size(), row);
      throw RowInputError(row,
                          "a value lies so far from the classes that the shares of the log-odds "
                          "overflow; check it, or drop the row");
    }
  }

  const Baseline& baseline_;
  const Encoder* encoder_;
  const MatrixView& rows_;
  const RealSink& out_;
  const size_t d_;
  const size_t strip_rows_;
  const size_t tile_rows_;
  std::vector<SharesGaussian> gaussians_;
  SharesJob job_{};
};

}  // namespace

void explain(const ModelState& model, size_t first_class, size_t second_class,
             const MatrixView& rows, const RealSink& out, const Execution& execution) {
  if (model.encoder) {
    check_columns(*model.encoder, rows);
  } else {
    check_width(rows, model.components->densities.features);
  }
  check_output(out, rows.rows(), rows.columns());
  check_threads(execution);
  const size_t count = rows.rows();
  if (count == 0) return;
  const Explainer explainer(model, first_class, second_class, rows, out);
  if (count == 1) return explainer.explain_rows(0, 1);
  const size_t step = round_up(divide_up(explaining_task_operations, explainer.row_operations()),
                               explainer.tile_rows());
  const size_t tasks = divide_up(count, step);
  const double operations =
      static_cast<double>(count) * static_cast<double>(explainer.row_operations());
  run_tasks(tasks, count_workers(execution, tasks, operations), execution, count,
            [&](size_t task, size_t /*worker*/) {
              explainer.explain_rows(task * step, std::min(count, (task + 1) * step));
            });
}

}  // namespace fastbayes::detail

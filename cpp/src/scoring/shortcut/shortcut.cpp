// Each window tries abandoning, then screening, and then the dense path. What the first two save on
// one window decides whether they are tried on the next.
#include "scoring/shortcut/shortcut.hpp"

#include <cmath>

#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Abandoning saves less on a strip that holds two guesses, so a window should have enough rows for
// each guess to fill several strips.
constexpr size_t window_rows_per_class = 192;
// Any window should be this long, to spread the cost of its sample and of redoing its doubtful
// rows.
constexpr size_t usual_window_rows = 960;
// These two shorten a window, so that threads share a batch evenly and a cancellation is answered.
constexpr size_t least_windows = 16;
constexpr double most_window_operations = 4e9;
// At least so many of a window's rows are screened first, to see whether screening the rest pays.
constexpr size_t sampled_rows = 96;

}  // namespace

template <class T>
TileShape Shortcut<T>::shape_for(const Query& query, const Plan<T>& plan, const MatrixView& rows) {
  const double operations = TileScorer<T>::shape_for(query, plan, rows.rows()).row_operations;
  const size_t grouped = ShortcutWork<T>(query, plan.method, rows).abandoning_can_pay()
                             ? window_rows_per_class * query.gaussians()
                             : 0;
  const size_t wanted = std::min({std::max(grouped, usual_window_rows), rows.rows() / least_windows,
                                  static_cast<size_t>(most_window_operations / operations) + 1});
  // The window is rounded down to whole tiles. Rounding up could leave fifteen windows, which would
  // not divide evenly among threads.
  const size_t tile_rows = Screener::tile_rows(query.densities());
  const size_t window_rows = std::max<size_t>(wanted / tile_rows, 1) * tile_rows;
  return {window_rows, operations, window_rows};
}

template <class T>
Shortcut<T>::Shortcut(const Query& query, const Plan<T>& plan, const Batch& like, ErrorBound bound)
    : query_(query),
      window_rows_(shape_for(query, plan, like.rows).rows),
      work_(query, plan.method, like.rows),
      can_abandon_(work_.abandoning_can_pay() &&
                   !query.model->components->screen().guess_panels.empty()),
      screener_(query, plan.method, bound, work_.uses_form()),
      dense_(query, plan, like),
      winners_(window_rows_) {}

template <class T>
void Shortcut<T>::score(const Batch& batch, size_t first, size_t end,
                        std::vector<size_t>& deferred) {
  const Window whole{batch.rows, batch.given_rows != nullptr ? *batch.given_rows : batch.rows};
  for (; first < end; first += window_rows_) {
    const size_t count = std::min(window_rows_, end - first);
    const Window window = whole.part(first, count);
    rows_with_gaps_.clear();
    const bool abandoned = try_abandoning(window);
    if (!abandoned && !try_screening(window)) {
      dense_.score(batch, first, first + count, deferred);
      continue;
    }
    if (query_.trace != nullptr)
      (abandoned ? query_.trace->abandoned : query_.trace->screened) += count;
    if (query_.quantity == Quantity::nearest) write_distances(window.rows, batch.reals, first);
    const auto earlier = static_cast<std::ptrdiff_t>(deferred.size());
    write_winners(batch, first, count, deferred);
    for (const size_t row : rows_with_gaps_) deferred.push_back(first + row);
    std::sort(deferred.begin() + earlier, deferred.end());
  }
}

template <class T>
double Shortcut<T>::doubtful_share(const MatrixView& rows) {
  const auto share = [&] {
    return static_cast<double>(
               std::count(winners_.data(), winners_.data() + rows.rows(), no_winner)) /
           static_cast<double>(rows.rows());
  };
  const Policy* policy = query_.policy;
  if (policy == nullptr ||
      !(policy->options.nodata || policy->options.missing == Missing::marginalize))
    return share();
  std::vector<double> x(rows.columns());
  for (size_t row = 0; row < rows.rows(); ++row) {
    if (winners_[row] != no_winner) continue;
    read_row(rows, row, x.data());
    if (std::none_of(x.begin(), x.end(), [&](double value) { return policy->is_missing(value); }))
      continue;
    winners_[row] = 0;
    rows_with_gaps_.push_back(row);
  }
  return share();
}

template <class T>
bool Shortcut<T>::try_abandoning(const Window& window) {
  if (!can_abandon_ || !abandoning_.is_due()) return false;
  const std::optional<double> work =
      screener_.abandon(window, work_.most_abandoning_work(), winners_.data());
  abandoning_.record(work && work_.abandoning_pays(*work, doubtful_share(window.rows)));
  return work.has_value();
}

template <class T>
bool Shortcut<T>::try_screening(const Window& window) {
  const MatrixView& rows = window.rows;
  if (!work_.screening_pays() || !screening_.is_due()) return false;
  const size_t sample =
      std::min(rows.rows(), round_up(sampled_rows, Screener::tile_rows(query_.densities())));
  screener_.screen(window.part(0, sample), winners_.data());
  if (!work_.screening_pays(doubtful_share(rows_of(rows, 0, sample)))) {
    screening_.record(false);
    return false;
  }
  if (sample < rows.rows()) {
    screener_.screen(window.part(sample, rows.rows() - sample), &winners_[sample]);
  }
  screening_.record(work_.screening_pays(doubtful_share(rows)));
  return true;
}

template <class T>
void Shortcut<T>::write_winners(const Batch& batch, size_t first, size_t count,
                                std::vector<size_t>& deferred) {
  std::vector<size_t> doubtful;
  for (size_t row = 0; row < count; ++row) {
    if (winners_[row] != no_winner) continue;
    doubtful.push_back(first + row);
    winners_[row] = 0;
  }
  write_indices(batch.indices, first, winners_.data(), count);
  if (doubtful.empty()) return;
  if (query_.trace != nullptr) query_.trace->redone += doubtful.size();
  std::vector<size_t> still_doubtful;
  dense_.score(doubtful_.gather(batch, doubtful), 0, doubtful.size(), still_doubtful);
  doubtful_.scatter(batch);
  for (const size_t place : still_doubtful) deferred.push_back(doubtful[place]);
}

// Groups the rows by winner, and runs the dense kernel on that one Gaussian. The distances then
// have the dense path's bits.
template <class T>
void Shortcut<T>::write_distances(const MatrixView& rows, const RealSink& out, size_t first) {
  const Densities& densities = query_.densities();
  const TileKernels<T>& tile = tile_kernels<T>();
  const size_t d = densities.features;
  Aligned<T> x(tile.strip_rows * d);
  Aligned<T> work(x.size());
  Aligned<T> squared(tile.strip_rows);
  const std::vector<size_t> order = sorted_by(winners_.data(), rows.rows(), densities.count);
  for (size_t begin = 0, count = 0; begin < order.size(); begin += count) {
    const std::int32_t winner = winners_[order[begin]];
    count = 1;
    while (count < tile.strip_rows && begin + count < order.size() &&
           winners_[order[begin + count]] == winner) {
      ++count;
    }
    if (winner == no_winner) continue;
    Gaussians<T> one = densities.gaussians<T>();
    one.count = 1;
    one.means += static_cast<size_t>(winner) * d;
    one.coefficients += static_cast<size_t>(winner) * one.coefficient_stride;
    tile.load(source_of(gather_rows(rows, {&order[begin], count}, gathered_), 0, count),
              densities.zeros.as<T>(), work.data(), x.data());
    tile_distances(tile, densities.whitening.type(), {x.data(), 1, d}, one, work.data(),
                   squared.data(), {});
    tile.square_root(squared.data(), count);
    for (size_t i = 0; i < count; ++i) {
      const double distance = squared[i];
      write_reals(out, first + order[begin + i], &distance, 1);
    }
  }
}

template class Shortcut<float>;
template class Shortcut<double>;

}  // namespace fastbayes::detail

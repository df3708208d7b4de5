// Rows are centred, rounded to float32 and scored a tile at a time, and the Judge rules on each
// tile. To abandon classes, they are first regrouped into strips that share a guess at the winner.
#include "scoring/shortcut/screener.hpp"

#include <algorithm>
#include <numeric>

#include "scoring/raw_scores.hpp"
#include "scoring/tiles.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {

using std::size_t;

std::vector<size_t> sorted_by(const std::int32_t* keys, size_t count, size_t limit) {
  const auto bucket = [&](size_t i) { return static_cast<size_t>(keys[i]) + 1; };
  std::vector<size_t> next(limit + 2, 0);
  for (size_t i = 0; i < count; ++i) ++next[bucket(i) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<size_t> order(count);
  for (size_t i = 0; i < count; ++i) order[next[bucket(i)]++] = i;
  return order;
}

size_t Screener::tile_rows(const Densities& densities) {
  const size_t strip_rows = kernels().tile32.strip_rows;
  const size_t products =
      densities.count * densities.features +
      (densities.whitening.shared() ? 0 : densities.whitening.coefficients().size());
  return strip_rows *
         strips_per_tile((2 * densities.features + densities.count) * strip_rows * sizeof(float),
                         products * sizeof(float));
}

Screener::Screener(const Query& query, Method method, ErrorBound bound, bool uses_form)
    : query_(query),
      screen_(query.model->components->screen()),
      densities_(query.densities()),
      uses_form_(uses_form && screen_.form_bound),
      kernels_(kernels()),
      tile_rows_(tile_rows(densities_)),
      gaussians_(densities_.gaussians<float>()),
      judge_(query, method, uses_form_ ? *screen_.form_bound : bound,
             uses_form_ ? screen_.form_constant : 0.0, tile_rows_),
      wide_(kernels_.tile32.strip_rows * densities_.features),
      staging_(kernels_.tile64.strip_rows * densities_.features),
      features_(tile_rows_ * densities_.features),
      centred_(features_.size()),
      raw_(tile_rows_ * densities_.count),
      norms_(tile_rows_),
      best_(tile_rows_),
      tile_winners_(tile_rows_),
      class_order_(densities_.count) {
  gaussians_.means = screen_.means.data();
}

// Returns the centred rows in float32, and fills in norms_ if the bound needs them. A gap becomes
// NaN, which leaves its row in doubt.
Tile<float> Screener::load(const MatrixView& rows, size_t first, size_t count) {
  const size_t d = densities_.features;
  const size_t strip_rows = kernels_.tile32.strip_rows;
  const Tile<float> x{features_.data(), divide_up(count, strip_rows), d};
  const bool is_exact = rows.type() == ScalarType::float32 || item_bytes(rows.type()) <= 2;
  if (is_exact && !screen_.narrow_centre.empty()) {
    load_centred(kernels_.tile32, query_, source_of(rows, first, count),
                 screen_.narrow_centre.data(), centred_.data(), x);
  } else {
    // The rows are centred in float64, and then rounded. Two float64 strips make one of float32.
    for (size_t done = 0; done < count; done += strip_rows) {
      const size_t now = std::min(strip_rows, count - done);
      const Tile<double> wide{wide_.data(), 2 * now > strip_rows ? 2U : 1U, d};
      load_centred(kernels_.tile64, query_, source_of(rows, first + done, now),
                   screen_.centre.data(), staging_.data(), wide);
      kernels_.screen.narrow(wide, &features_[done * d]);
    }
  }
  if (uses_form_ || densities_.whitening.shared())
    kernels_.screen.norms(x, screen_.scales.data(), norms_.data());
  return x;
}

void Screener::screen(const Window& window, std::int32_t* winners) {
  const MatrixView& rows = window.rows;
  for (size_t first = 0; first < rows.rows(); first += tile_rows_) {
    const size_t count = std::min(tile_rows_, rows.rows() - first);
    const Tile<float> x = load(rows, first, count);
    const Tile<float> raw{raw_.data(), x.strips, densities_.count};
    const Upcoming next = upcoming_rows(rows, first, tile_rows_);
    if (uses_form_) {
      kernels_.screen.quadratic(x, screen_.form_panels.data(), screen_.form_slopes.data(), raw.data,
                                next);
    } else if (densities_.whitening.shared()) {
      kernels_.tile32.product(x, densities_.linear_panels.as<float>(), true, raw, next);
    } else {
      tile_distances(kernels_.tile32, densities_.whitening.type(), x, gaussians_, centred_.data(),
                     raw.data, next);
    }
    judge_.decide(source_of(window.given_rows, first, count), raw, norms_.data(), false,
                  tile_winners_.data());
    std::copy_n(tile_winners_.begin(), count, winners + first);
  }
}

// One wrong guess keeps classes in contention for its whole strip, so close guesses are grouped
// apart from clear ones.
std::vector<std::int32_t> Screener::guess(const MatrixView& rows, std::int32_t* winners) {
  // Under this bound, a guess is close unless it leads by about 10 in log-odds.
  constexpr ErrorBound shaky_guess{0.0F, 5.0F, 0.0F};
  std::vector<std::int32_t> groups(rows.rows());
  for (size_t first = 0; first < rows.rows(); first += tile_rows_) {
    const size_t count = std::min(tile_rows_, rows.rows() - first);
    const Tile<float> x = load(rows, first, count);
    const Tile<float> raw{raw_.data(), x.strips, densities_.count};
    kernels_.tile32.product(x, screen_.guess_panels.data(), false, raw,
                            upcoming_rows(rows, first, tile_rows_));
    const Affine<float> scores{1.0F, screen_.guess_offsets.data()};
    kernels_.tile32.argmax(raw, scores, tile_winners_.data(), best_.data());
    std::copy_n(tile_winners_.begin(), count, winners + first);
    kernels_.screen.mark_doubtful(raw, scores, shaky_guess, norms_.data(), best_.data(),
                                  tile_winners_.data());
    for (size_t i = 0; i < count; ++i) {
      const std::int32_t guess = winners[first + i];
      groups[first + i] = 2 * guess + (tile_winners_[i] == no_winner ? 1 : 0);
    }
  }
  return groups;
}

// Orders the classes so that these rows' guesses are scored first. The rows are sorted by guess, so
// each swap finds its class still in its own place.
void Screener::put_guesses_first(Span<const size_t> rows, const std::int32_t* guesses) {
  std::iota(class_order_.begin(), class_order_.end(), 0);
  size_t front = 0;
  std::int32_t previous = no_winner;
  for (const size_t row : rows) {
    if (guesses[row] == previous) continue;
    previous = guesses[row];
    std::swap(class_order_[front++], class_order_[static_cast<size_t>(previous)]);
  }
}

double Screener::abandon_in_strip(const Window& window, Span<const size_t> strip,
                                  std::int32_t* winners) {
  put_guesses_first(strip, winners);
  const MatrixView own = gather_rows(window.rows, strip, gathered_);
  const MatrixView given =
      query_.reads_amounts() ? gather_rows(window.given_rows, strip, gathered_as_given_) : own;
  const Tile<float> x = load(own, 0, strip.size());
  const double work =
      kernels_.screen.abandoning_distances(x, gaussians_, class_order_.data(), judge_.scores(),
                                           judge_.abandoning_bound(), centred_.data(), raw_.data());
  judge_.decide(source_of(given, 0, strip.size()), {raw_.data(), 1, densities_.count},
                norms_.data(), true, tile_winners_.data());
  for (size_t i = 0; i < strip.size(); ++i) winners[strip[i]] = tile_winners_[i];
  return work;
}

std::optional<double> Screener::abandon(const Window& window, double most_work,
                                        std::int32_t* winners) {
  const std::vector<size_t> order =
      sorted_by(guess(window.rows, winners).data(), window.rows.rows(), 2 * densities_.count);
  const size_t strip_rows = kernels_.tile32.strip_rows;
  const size_t strips = divide_up(order.size(), strip_rows);
  double total = 0.0;
  const auto run = [&](size_t strip) {
    const size_t first = strip * strip_rows;
    const double work = abandon_in_strip(
        window, {&order[first], std::min(strip_rows, order.size() - first)}, winners);
    total += work;
    return work;
  };

  // A few strips from all over the window go first. More would judge it better, but waste more.
  constexpr size_t sampled_strips = 3;
  const size_t spacing = divide_up(strips, sampled_strips);
  double least = 1.0;
  for (size_t strip = 0; strip < strips; strip += spacing) least = std::min(least, run(strip));
  if (least > most_work) return std::nullopt;
  for (size_t strip = 0; strip < strips; ++strip) {
    if (strip % spacing != 0) run(strip);
  }
  return total / static_cast<double>(strips);
}

}  // namespace fastbayes::detail

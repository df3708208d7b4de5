// Rows are sorted by their pattern of gaps, so that equal patterns share one small factorisation. A
// diagonal or spherical covariance needs none, since a gap's most likely value is then its mean.
#include "scoring/gap_filler.hpp"

#include <algorithm>
#include <cmath>

#include "model/rounding.hpp"
#include "scoring/tiles.hpp"
#include "support/rows.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;

// Subtracting what the gaps explain rounds a squared distance by about 1e-16 of that amount. Past
// this limit, the row goes to its marginal model.
constexpr double most_explained = 1e5;
// It also goes there if, under a shared covariance, rounding its filled values could add more than
// this to a score.
constexpr double most_fill_error = 1e-10;
// So many gaps side by side, if they are at least a quarter of a row's gaps, are those of a sensor
// or a band. That pattern is likely to recur, so its marginal model is worth making.
constexpr size_t least_block_gaps = 12;
constexpr size_t most_gaps_per_block_gap = 4;
// A pattern's key has its number of gaps in so many top bits, and a hash of their places below.
constexpr int gap_count_bits = 20;
constexpr std::uint64_t pattern_hash_factor = 0x9E3779B97F4A7C15;
// An infinite outlier limit would pass for overflow, so this stands in for it.
constexpr double greatest_outlier_limit = 1e300;

}  // namespace

GapFiller::GapFiller(const Query& query)
    : query_(query),
      densities_(query.densities()),
      precisions_(query.model->components->precisions()),
      kernels_(kernels()),
      d_(densities_.features),
      strip_rows_(kernels_.tile64.strip_rows),
      is_full_(densities_.whitening.type() == CovarianceType::full),
      used_(features_in_use(d_, query.model->components->parameters.ignored_features)),
      limits_(query.finds_outliers() ? d_ : 0),
      explained_(precisions_.padded_count),
      imputed_(step_rows * d_),
      centred_(precisions_.stride) {}

// Lists the row's gaps in the features that are in use, and sets every gap to 0. Returns false for
// a row that has no gaps, nothing but gaps, an infinite value, or a whole block of gaps.
bool GapFiller::find_gaps(double* x, Row& row) {
  const double marker = query_.policy->marker;
  const double narrow_marker = query_.policy->narrow_marker;
  row.first_gap = gaps_used_;
  std::uint32_t* const gaps = &gaps_[row.first_gap];
  const auto d = static_cast<std::uint32_t>(d_);
  if (!std::isnan(marker)) {
    for (std::uint32_t j = 0; j < d; ++j)
      x[j] = x[j] == marker || x[j] == narrow_marker ? std::nan("") : x[j];
  }
  // This loop has no branch, since the CPU could not predict where the gaps are.
  size_t count = 0;
  for (std::uint32_t j = 0; j < d; ++j) {
    gaps[count] = j;
    count += static_cast<size_t>(!std::isfinite(x[j]));
  }
  bool is_sound = count != 0;
  size_t run = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::uint32_t j = gaps[i];
    is_sound = is_sound && std::isnan(x[j]);
    x[j] = 0.0;
    // The model ignores a feature that has no coefficients.
    if (densities_.largest_coefficients[j] == 0.0) continue;
    run = row.gap_count != 0 && gaps[row.gap_count - 1] + 1 == j ? run + 1 : 1;
    const bool is_block = run >= least_block_gaps && most_gaps_per_block_gap * run >= count;
    is_sound = is_sound && !(is_full_ && is_block);
    gaps[row.gap_count++] = j;
    row.pattern_key = (row.pattern_key + j + 1) * pattern_hash_factor;
  }
  gaps_used_ += row.gap_count;
  row.pattern_key >>= gap_count_bits;
  row.pattern_key |= std::uint64_t{row.gap_count} << (64 - gap_count_bits);
  return is_sound && row.gap_count < used_.size();
}

void GapFiller::take(const Batch& batch, Span<const size_t> rows, std::vector<size_t>& left) {
  rows_.clear();
  gaps_used_ = 0;
  gaps_.resize(rows.size() * d_ + 1);
  unsorted_.resize(rows.size() * d_);
  size_t most_gaps = 0;
  for (size_t place = 0; place < rows.size(); ++place) {
    read_row(batch.rows, rows[place], &unsorted_[place * d_]);
    Row row{0, rows[place], place, 0, 0};
    if (find_gaps(&unsorted_[place * d_], row)) {
      rows_.push_back(row);
      most_gaps = std::max(most_gaps, row.gap_count);
    } else {
      left.push_back(rows[place]);
    }
  }
  if (is_full_) {
    factor_.resize((most_gaps + 1) * most_gaps);
    // Equal patterns then share a factor, and equal counts let the CPU foresee the loops.
    std::sort(rows_.begin(), rows_.end(),
              [](const Row& a, const Row& b) { return a.pattern_key < b.pattern_key; });
  }
  row_numbers_.clear();
  values_.clear();
  for (const Row& row : rows_) {
    row_numbers_.push_back(row.number);
    values_.insert(values_.end(), &unsorted_[row.place * d_],
                   unsorted_.data() + (row.place + 1) * d_);
  }
}

bool GapFiller::repeats_pattern(size_t row) const {
  if (row == 0 || rows_[row].pattern_key != rows_[row - 1].pattern_key) return false;
  const std::uint32_t* own = gaps_.data() + rows_[row].first_gap;
  const std::uint32_t* other = gaps_.data() + rows_[row - 1].first_gap;
  return std::equal(own, own + rows_[row].gap_count, other, other + rows_[row - 1].gap_count);
}

GapSystem GapFiller::system(size_t k, const Row& row) {
  const size_t stride = precisions_.stride;
  return {&precisions_.matrices[k * (is_full_ ? d_ : 1) * stride],
          d_,
          stride,
          gaps_.data() + row.first_gap,
          row.gap_count,
          factor_.data()};
}

double GapFiller::log_determinant(size_t k, const Row& row) {
  const GapSystem own = system(k, row);
  if (is_full_) return kernels_.gaps.factor(own);
  double sum = 0.0;
  for (size_t i = 0; i < own.count; ++i) sum += own.precision[own.gaps[i]];
  return sum;
}

// Fills in explained_, and for a full covariance factor_ too. A NaN in explained_ spoils the scores
// of the pattern's rows, which sends them to its marginal model.
void GapFiller::start_shared_pattern(const GapSystem& own) {
  const size_t columns = precisions_.padded_count;
  double fill_rounding = 0.0;
  if (is_full_) {
    std::fill(explained_.begin(), explained_.end(), std::nan(""));
    if (!std::isnan(kernels_.gaps.factor(own)))
      kernels_.gaps.explained(own, precisions_.pulls.data(), columns, imputed_.data(),
                              explained_.data());
    const double* centre = densities_.centre.as<double>();
    for (size_t i = 0; i < own.count; ++i) {
      const double value = wide_roundoff * centre[own.gaps[i]];
      fill_rounding += value * value * own.precision[own.gaps[i] * (own.stride + 1)];
    }
  } else {
    std::fill(explained_.begin(), explained_.end(), 0.0);
    for (size_t i = 0; i < own.count; ++i) {
      const double* pulls = &precisions_.pulls[own.gaps[i] * columns];
      for (size_t k = 0; k < columns; ++k) explained_[k] += pulls[k] * pulls[k];
    }
  }
  const double most = *std::max_element(explained_.begin(), explained_.end());
  if (most > most_explained || most * fill_rounding > most_fill_error * most_fill_error)
    explained_[0] = std::nan("");
}

// Under a shared covariance, the gaps are filled in once for all the Gaussians, with their most
// likely values about the common centre. A Gaussian's own most likely values would give it a
// smaller squared distance, by an amount that depends on the pattern alone. That is its shift.
void GapFiller::start_shared_row(size_t row) {
  const GapSystem own = system(0, rows_[row]);
  if (!repeats_pattern(row)) start_shared_pattern(own);
  const double* centre = densities_.centre.as<double>();
  double* x = &values_[row * d_];
  if (is_full_) kernels_.gaps.impute(own, x, centre, centred_.data(), imputed_.data());
  for (size_t i = 0; i < own.count; ++i)
    x[own.gaps[i]] = centre[own.gaps[i]] + (is_full_ ? imputed_[i] : 0.0);
  double* shift = &shifts_[at(row - first_, 0, densities_.count)];
  for (size_t k = 0; k < densities_.count; ++k) shift[k * strip_rows_] = explained_[k];
}

void GapFiller::start_tile(size_t first, size_t count) {
  first_ = first;
  count_ = count;
  shifts_.assign(round_up(count, strip_rows_) * densities_.count, 0.0);
  if (!densities_.whitening.shared()) return;
  for (size_t row = first; row < first + count; ++row) start_shared_row(row);
}

void GapFiller::distances(Tile<double> x, double* work, double* out) {
  own_distances_.resize(x.strips * strip_rows_);
  Gaussians<double> one = densities_.gaussians<double>();
  one.count = 1;
  for (size_t k = 0; k < densities_.count; ++k) {
    double shift = 0.0;
    for (size_t s = 0, row = 0; row < count_; ++s) {
      for (size_t lane = 0; lane < strip_rows_ && row < count_; ++lane, ++row) {
        const Row& own = rows_[first_ + row];
        const GapSystem gaps = system(k, own);
        if (row == 0 || !repeats_pattern(first_ + row)) shift = log_determinant(k, own);
        shifts_[(s * densities_.count + k) * strip_rows_ + lane] = shift;
        if (is_full_)
          kernels_.gaps.impute(gaps, &values_[(first_ + row) * d_], one.means, centred_.data(),
                               imputed_.data());
        double* values = x.data + s * d_ * strip_rows_ + lane;
        for (size_t i = 0; i < gaps.count; ++i)
          values[gaps.gaps[i] * strip_rows_] =
              one.means[gaps.gaps[i]] + (is_full_ ? imputed_[i] : 0.0);
      }
    }
    tile_distances(kernels_.tile64, densities_.whitening.type(), x, one, work,
                   own_distances_.data(), {});
    for (size_t s = 0; s < x.strips; ++s)
      std::copy_n(&own_distances_[s * strip_rows_], strip_rows_,
                  out + (s * densities_.count + k) * strip_rows_);
    one.means += d_;
    one.coefficients += one.coefficient_stride;
  }
}

void GapFiller::correct(Method method, Tile<double> raw) {
  // A log-determinant is added to a squared distance, and what the gaps explain is subtracted. A
  // linear score moves by minus half as much as a squared distance.
  double factor = 1.0;
  if (densities_.whitening.shared()) factor = method == Method::linear ? 0.5 : -1.0;
  for (size_t i = 0; i < shifts_.size(); ++i) raw.data[i] += factor * shifts_[i];
}

// All patterns with so many gaps have the same limits, so any one of their marginals gives them.
const double* GapFiller::limits(size_t gap_count) {
  if (gap_count == 0) return query_.policy->outlier_limits.as<double>();
  if (limits_[gap_count].as<double>() == nullptr) {
    const std::vector<size_t> pattern(used_.data(), used_.data() + gap_count);
    limits_[gap_count] =
        query_.marginals->get(*query_.model, *query_.policy, pattern).policy.outlier_limits;
  }
  return limits_[gap_count].as<double>();
}

Tile<double> GapFiller::beyond_limits(Tile<double> squared) {
  excesses_.assign(shifts_.size(), 0.0);
  const bool has_determinants = !densities_.whitening.shared();
  for (size_t row = 0; row < count_; ++row) {
    const double* limit = limits(rows_[first_ + row].gap_count);
    for (size_t k = 0, i = at(row, 0, squared.lines); k < squared.lines; ++k, i += strip_rows_) {
      excesses_[i] = squared.data[i] - (has_determinants ? shifts_[i] : 0.0) -
                     std::min(limit[k], greatest_outlier_limit);
    }
  }
  return {excesses_.data(), squared.strips, squared.lines};
}

}  // namespace fastbayes::detail

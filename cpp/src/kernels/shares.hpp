// This kernel finds each column's share of the log-odds of two classes. docs/numerics.md derives
// the formulas.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/products.hpp"
#include "kernels/row_products.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

// Replaces each line of a strip by the one opposite it.
FASTBAYES_INLINE void reverse_lines(double* strip, size_t lines) {
  for (size_t low = 0, high = lines - 1; low < high; ++low, --high) {
    for (size_t part = 0; part < strip_vectors; ++part) {
      const Doubles kept = read_part(strip + low * strip_rows<double>, part);
      write_part(strip + low * strip_rows<double>, part,
                 read_part(strip + high * strip_rows<double>, part));
      write_part(strip + high * strip_rows<double>, part, kept);
    }
  }
}

// Works on one strip of rows v, from which the baseline has been subtracted. A Gaussian's *slopes*
// are the gradient of its log-density halfway from the baseline to the row: its pull, less P v / 2.
template <Curvature Kind>
class StripShares {
 public:
  StripShares(Tile<double> v, const SharesJob& job, double* room)
      : v_(v.data),
        d_(v.lines),
        job_(job),
        count_(job.first_count + job.second_count),
        weights_(room),
        work_(weights_ + count_ * width) {}

  void write_to(double* out) {
    if constexpr (Kind == Curvature::full) {
      if (job_.is_one_row) {
        multiply_one_row();
      } else {
        multiply_by_precisions();
      }
    }
    find_weights(0, job_.first_count, job_.factor);
    find_weights(job_.first_count, job_.second_count, -job_.factor);
    for (size_t column = 0; column < job_.columns; ++column, out += width) {
      const size_t first = job_.starts != nullptr ? job_.starts[column] : column;
      const size_t end = job_.starts != nullptr ? job_.starts[column + 1] : column + 1;
      Doubles shares[strip_vectors] = {};
      for (size_t j = first; j < end; ++j) add_shares_of_feature(j, shares);
      for (size_t part = 0; part < strip_vectors; ++part) write_part(out, part, shares[part]);
    }
  }

 private:
  static constexpr size_t width = strip_rows<double>;

  // Returns the lines of Gaussian m's P v, which have the last feature first.
  double* products(size_t m) const { return work_ + (m + 1) * d_ * width; }

  // P v is W' (W v), and W' is a lower triangle too once its rows and columns are reversed.
  void multiply_by_precisions() {
    for (size_t m = 0; m < count_; ++m) {
      triangular_product<double>({v_, 1, d_}, job_.gaussians[m].whitening, work_);
      reverse_lines(work_, d_);
      triangular_product<double>({work_, 1, d_}, job_.gaussians[m].transposed, products(m));
    }
  }

  // Finds P v with the features in the lanes, for a strip whose rows are all copies of one.
  void multiply_one_row() {
    // The d lines of `work_` must hold two rows of d numbers and three more, even if d is 1.
    static_assert(width >= 5);
    double* row = work_;
    double* product = row + d_;
    for (size_t m = 0; m < count_; ++m) {
      for (size_t j = 0; j < d_; ++j) row[j] = v_[j * width];
      row_triangular_product<double>({row, 1, d_, 0}, job_.gaussians[m].whitening,
                                     {product, 1, d_, 0});
      for (size_t j = 0; j < d_; ++j) row[j] = product[d_ - 1 - j];
      row_triangular_product<double>({row, 1, d_, 0}, job_.gaussians[m].transposed,
                                     {product, 1, d_, 0});
      for (size_t j = 0; j < d_; ++j) {
        for (size_t part = 0; part < strip_vectors; ++part)
          write_part(products(m) + j * width, part, broadcast(product[j]));
      }
    }
  }

  FASTBAYES_INLINE Doubles slope(size_t m, size_t j, size_t part, Doubles v) const {
    const SharesGaussian& gaussian = job_.gaussians[m];
    if constexpr (Kind == Curvature::full)
      return gaussian.pull[j] - 0.5 * read_part(products(m) + (d_ - 1 - j) * width, part);
    if constexpr (Kind == Curvature::diagonal)
      return gaussian.pull[j] - gaussian.half_precisions[j] * v;
    return broadcast(gaussian.pull[j]);
  }

  FASTBAYES_INLINE void add_shares_of_feature(size_t j, Doubles* shares) const {
    Doubles v[strip_vectors];
    Doubles sums[strip_vectors] = {};
    for (size_t part = 0; part < strip_vectors; ++part) v[part] = read_part(v_ + j * width, part);
    for (size_t m = 0; m < count_; ++m) {
      for (size_t part = 0; part < strip_vectors; ++part)
        sums[part] += read_part(weights_ + m * width, part) * slope(m, j, part, v[part]);
    }
    for (size_t part = 0; part < strip_vectors; ++part) shares[part] += v[part] * sums[part];
  }

  // Weighs a class's components so that their changes in log-density average to the class's own.
  // The weights add up to `total`.
  void find_weights(size_t first, size_t count, double total) {
    double* lines = weights_ + first * width;
    if (count > 1) {
      for (size_t m = first; m < first + count; ++m) write_score(m);
    }
    for (size_t part = 0; part < strip_vectors; ++part) {
      if (count == 1) {
        write_part(lines, part, broadcast(total));
      } else {
        weigh_by_logarithmic_means(job_.gaussians + first, count, total,
                                   lines + part * lanes<double>);
      }
    }
  }

  // Writes the logarithm of component m's responsibility for the row to its line of the weights, up
  // to a term that is the same for its whole class.
  void write_score(size_t m) {
    Doubles sums[strip_vectors] = {};
    for (size_t j = 0; j < d_; ++j) {
      for (size_t part = 0; part < strip_vectors; ++part) {
        const Doubles v = read_part(v_ + j * width, part);
        sums[part] += v * slope(m, j, part, v);
      }
    }
    for (size_t part = 0; part < strip_vectors; ++part)
      write_part(weights_ + m * width, part, sums[part] + job_.gaussians[m].log_responsibility);
  }

  // Replaces each component's score by the logarithmic mean (r - s) / (ln r - ln s) of its
  // responsibilities, r at the row and s at the baseline. It then scales those to add up to
  // `total`. It takes one vector of each line.
  static void weigh_by_logarithmic_means(const SharesGaussian* gaussians, size_t count,
                                         double total, double* lines) {
    // If ln r - ln s is smaller than this, the quotient loses digits, and the plain mean is as
    // good.
    constexpr double least_log_ratio = 1e-5;
    const auto line = [&](size_t m) { return read<Doubles>(lines + m * width); };
    Doubles greatest = line(0);
    for (size_t m = 1; m < count; ++m) greatest = line(m) > greatest ? line(m) : greatest;
    Doubles odds = {};
    for (size_t m = 0; m < count; ++m) odds += exp_nonpositive<double>(line(m) - greatest);
    const Doubles log_odds = log1p_nonnegative<double>(odds - 1.0);
    Doubles sum = {};
    for (size_t m = 0; m < count; ++m) {
      const Doubles at_row = (line(m) - greatest) - log_odds;
      const Doubles log_ratio = at_row - gaussians[m].log_responsibility;
      const Doubles own = exp_nonpositive<double>(at_row);
      const double other = gaussians[m].responsibility;
      const Doubles weight = log_ratio * log_ratio < least_log_ratio * least_log_ratio
                                 ? 0.5 * (own + other)
                                 : (own - other) / log_ratio;
      write(lines + m * width, weight);
      sum += weight;
    }
    const Doubles scale = total / sum;
    for (size_t m = 0; m < count; ++m) write(lines + m * width, line(m) * scale);
  }

  double* v_;
  const size_t d_;
  const SharesJob job_;
  const size_t count_;
  double* weights_;
  double* work_;
};

template <Curvature Kind>
bool shares_with(Tile<double> v, const SharesJob& job, double* room, double* out) {
  // This sums zero times each share. It becomes NaN if a row has NaN or infinity, or overflows.
  Doubles zeros = {};
  for (size_t s = 0; s < v.strips; ++s) {
    double* lines = strip_of(out, job.columns, s);
    StripShares<Kind>(strips_of(v, s, 1), job, room).write_to(lines);
    for (size_t at = 0; at < job.columns * strip_vectors; at += strip_vectors) {
      Doubles sum = {};
      for (size_t part = 0; part < strip_vectors; ++part) sum += read_part(lines, at + part) * 0.0;
      zeros += sum;
    }
  }
  return all_set(reinterpret<Words>(zeros == 0.0));
}

bool shares(Tile<double> v, const SharesJob& job, double* room, double* out) {
  switch (job.curvature) {
    case Curvature::shared: break;
    case Curvature::diagonal: return shares_with<Curvature::diagonal>(v, job, room, out);
    case Curvature::full: return shares_with<Curvature::full>(v, job, room, out);
  }
  return shares_with<Curvature::shared>(v, job, room, out);
}

}  // namespace
}  // namespace fastbayes::detail

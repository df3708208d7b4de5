// Scores rows with gaps by the whole model. A Gaussian's distance over the features present is its
// whole distance once the gaps have their most likely values, and its density then differs by the
// determinant of the precision among the gaps. docs/numerics.md has the steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "scoring/batch.hpp"
#include "scoring/query.hpp"

namespace fastbayes::detail {

class GapFiller {
 public:
  // The query must be one that suits_filling().

  explicit GapFiller(const Query& query);

  // Reads these rows of the batch, and keeps those that it can score. The others go to `left`.
  void take(const Batch& batch, Span<const std::size_t> rows, std::vector<std::size_t>& left);
  // The numbers of the rows kept, with equal patterns together, and finite values for them.
  Span<const std::size_t> rows() const { return row_numbers_; }
  MatrixView values() const { return {values_, d_}; }

  // The steps of a tile of those rows. Raw scores become NaN where this way would lose digits.
  void start_tile(std::size_t first, std::size_t count);
  // In place of the kernel's, for covariances that are not shared.
  void distances(Tile<double> x, double* work, double* out);
  void correct(Method method, Tile<double> raw);
  // From corrected distances, each one's excess over its outlier limit.
  Tile<double> beyond_limits(Tile<double> squared);

 private:
  struct Row {
    // Of the pattern, below the count of gaps.
    std::uint64_t pattern_key;
    std::size_t number;
    std::size_t place;
    std::size_t first_gap;
    std::size_t gap_count;
  };

  bool find_gaps(double* x, Row& row);
  bool repeats_pattern(std::size_t row) const;
  GapSystem system(std::size_t k, const Row& row);
  // Leaves the factor in factor_.
  double log_determinant(std::size_t k, const Row& row);
  void start_shared_pattern(const GapSystem& own);
  void start_shared_row(std::size_t row);
  const double* limits(std::size_t gap_count);
  // The tile's entry for one row and Gaussian.
  std::size_t at(std::size_t row, std::size_t line, std::size_t lines) const {
    return (row - row % strip_rows_) * lines + line * strip_rows_ + row % strip_rows_;
  }

  const Query& query_;
  const Densities& densities_;
  const Precisions& precisions_;
  const KernelTable& kernels_;
  const std::size_t d_;
  const std::size_t strip_rows_;
  const bool is_full_;
  const std::vector<std::size_t> used_;

  std::vector<Row> rows_;
  std::vector<std::size_t> row_numbers_;
  std::vector<std::uint32_t> gaps_;
  std::size_t gaps_used_ = 0;
  std::vector<double> unsorted_;
  std::vector<double> values_;
  std::vector<Numbers> limits_;

  // The current tile. For each Gaussian, the shifts are what its gaps take from a squared distance
  // if the covariance is shared, and else their log-determinant.
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  Aligned<double> shifts_;
  Aligned<double> excesses_;
  Aligned<double> own_distances_;
  // Of the latest pattern.
  std::vector<double> factor_;
  std::vector<double> explained_;
  std::vector<double> imputed_;
  Aligned<double> centred_;
};

}  // namespace fastbayes::detail

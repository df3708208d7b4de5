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
  // These give the batch's numbers for the rows that were kept, and those rows with finite values
  // in their gaps. Under a full covariance, rows of equal patterns lie together.
  Span<const std::size_t> rows() const { return row_numbers_; }
  MatrixView values() const { return {values_, d_}; }

  // The next four calls are the steps for one tile of those rows. Raw scores become NaN wherever
  // filling would lose digits.
  void start_tile(std::size_t first, std::size_t count);
  // Finds the squared distances for covariances that are not shared. It fills in the gaps of x anew
  // for each Gaussian.
  void distances(Tile<double> x, double* work, double* out);
  // Turns the raw scores of the filled rows into those of their marginals.
  void correct(Method method, Tile<double> raw);
  // Takes corrected squared distances, and returns each one's excess over its outlier limit.
  Tile<double> beyond_limits(Tile<double> squared);

 private:
  struct Row {
    // Rows sort by this key, first by their number of gaps and then by a hash of the gaps' places.
    std::uint64_t pattern_key;
    // These locate the row in the batch, its values in unsorted_, and its gaps in gaps_.
    std::size_t number;
    std::size_t place;
    std::size_t first_gap;
    std::size_t gap_count;
  };

  bool find_gaps(double* x, Row& row);
  bool repeats_pattern(std::size_t row) const;
  GapSystem system(std::size_t k, const Row& row);
  // Returns ln det of Gaussian k's precision among the gaps. A full one is factored into factor_.
  double log_determinant(std::size_t k, const Row& row);
  void start_shared_pattern(const GapSystem& own);
  void start_shared_row(std::size_t row);
  const double* limits(std::size_t gap_count);
  // Returns where a tile with so many lines has this row's entry in this line.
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
  // These are the features that the model does not ignore.
  const std::vector<std::size_t> used_;

  std::vector<Row> rows_;
  std::vector<std::size_t> row_numbers_;
  std::vector<std::uint32_t> gaps_;
  std::size_t gaps_used_ = 0;
  std::vector<double> unsorted_;
  std::vector<double> values_;
  // The outlier limits for each number of gaps are found when they are first needed.
  std::vector<Numbers> limits_;

  // These describe the current tile. Each row has a shift for each Gaussian. Under a shared
  // covariance it is what the gaps explain of the squared distance, and otherwise it is
  // log_determinant().
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  Aligned<double> shifts_;
  Aligned<double> excesses_;
  Aligned<double> own_distances_;
  // The first two belong to the latest pattern of gaps, and the other two are room for the kernels.
  std::vector<double> factor_;
  std::vector<double> explained_;
  std::vector<double> imputed_;
  Aligned<double> centred_;
};

}  // namespace fastbayes::detail

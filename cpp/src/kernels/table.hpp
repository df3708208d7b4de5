// The interface between the drivers and the kernels of one instruction set.
//
// Kernel files include this header, so it holds plain data only: an inline function emitted by an
// AVX file could be the copy that the linker keeps for every caller.
//
// A *strip* is a group of `strip_rows` rows, transposed so that each row has a vector lane. It is a
// run of *lines*, one per feature or class. A *tile* is a run of strips.
//
// A matrix is packed in *panels* of four rows, column after column. A lower triangle leaves out the
// columns right of each panel, and its first panel has the d mod 4 odd rows, where they cost least.
#pragma once

#include <cstddef>
#include <cstdint>

#include "fastbayes/scalar_type.hpp"

namespace fastbayes::detail {

constexpr std::size_t panel_rows = 4;

// A scatter matrix is a staircase: steps of this many rows, each as wide as its last row's diagonal
// needs, so that vectors of any width can update it in place.
constexpr std::size_t step_rows = 8;
static_assert(step_rows % panel_rows == 0, "A panel's rows must lie in one step.");

struct Source {
  const char* data;
  ScalarType type;
  std::size_t rows;
  std::size_t columns;
  std::ptrdiff_t row_bytes;
  std::ptrdiff_t column_bytes;
};

template <class T>
struct Tile {
  T* data;
  std::size_t strips;
  std::size_t lines;
  // So many rows at the end of the last strip are not needed. A kernel may give them any results.
  std::size_t spare_rows = 0;
};

template <class T>
struct Gaussians {
  std::size_t count;
  const T* means;
  // Full: panels of the inverse Cholesky factor. Diagonal: 1 / deviation. Spherical: 1 / variance.
  const T* coefficients;
  // From one Gaussian's coefficients to the next; 0 when they are shared.
  std::size_t coefficient_stride;
};

// score[k] = factor * raw[k] + offsets[k]. The factor is a power of two, so every kernel that
// forms a score gets the same bits.
template <class T>
struct Affine {
  T factor;
  const T* offsets;
};

// Group k has the members from starts[k] up to starts[k + 1]. Without those, it is line k alone.
struct Groups {
  std::size_t count;
  const std::uint32_t* starts;
  const std::uint32_t* members;
};

// The input of the next tile, to be fetched while this one is in the arithmetic units.
struct Upcoming {
  std::uintptr_t address;
  std::size_t bytes;
};

// In place of an index, for a row that a pass could not settle and a surer one must redo.
constexpr std::int32_t no_winner = -1;

enum class Softmax : unsigned char { odds, posteriors, log_posteriors, log_total };

// What argmax takes and gives.
template <class T>
struct Ranking {
  Tile<T> raw;
  Affine<T> score;
  std::int32_t* index;
  T* best;
};

// The columns of the rows that costs grow with. An amount is usable unless it is one of the
// markers, is NaN, or is above the limit in size.
template <class T>
struct AmountColumns {
  const std::size_t* columns;
  std::size_t count;
  T limit;
  T marker;
  T other_marker;
};

// Below this, a regret in the precision T may have lost terms to underflow.
template <class T>
constexpr T least_trusted_regret = sizeof(T) == sizeof(float) ? T(1e-20) : T(1e-280);

// What weigh_stakes saw in a tile.
template <class T>
struct Weighed {
  T greatest_amount;
  bool are_amounts_usable;
  // Whether some row may have two results below least_trusted_regret.
  bool has_faint_pairs;
};

// fused_linear keeps a sum for each class in a register, and reads 16 bytes of a row at a time.
constexpr std::size_t most_fused_classes = 10;
constexpr std::size_t least_fused_row_bytes = 16;

// A product with more lines than fused_linear takes sums a run of this many features at a time. The
// run stays in the cache, and its rounding does not grow with the rest.
constexpr std::size_t features_per_run = 128;
constexpr std::size_t least_lines_for_runs = 16;
static_assert(most_fused_classes < least_lines_for_runs,
              "fused_linear has no runs, and must give the bits of product.");

template <class T>
struct TileKernels {
  std::size_t strip_rows;
  std::size_t vector_rows;
  // tile = source - centre. `staging` holds one strip. The last row fills any spare lanes.
  void (*load)(const Source& source, const T* centre, T* staging, T* tile);
  // Turns two values into NaN, and subtracts the centre.
  void (*blank)(Tile<T> x, T marker, T other_marker, const T* centre);
  // Squared distances. `centred` is scratch of the size of x.
  void (*full_distances)(Tile<T> x, const Gaussians<T>& gaussians, T* centred, T* out, Upcoming);
  void (*diagonal_distances)(Tile<T> x, const Gaussians<T>& gaussians, T* out, Upcoming);
  void (*spherical_distances)(Tile<T> x, const Gaussians<T>& gaussians, T* out, Upcoming);
  void (*triangular_product)(Tile<T> x, const T* panels, T* out);
  void (*diagonal_product)(Tile<T> x, const T* coefficients, T* out);
  // A first row that is known to be zero is skipped.
  void (*product)(Tile<T> x, const T* panels, bool first_is_zero, Tile<T> out, Upcoming);
  // The first line of the greatest score, or `no_winner`, and that score. Returns whether every
  // row was scored. Spare rows may get a wrong winner and score, which softmax must not be given.
  bool (*argmax)(Tile<T> raw, Affine<T> score, std::int32_t* index, T* best);
  // load, product with a first row of zeros, and argmax, in one pass and with the same bits. It
  // takes rows that are runs of T. If they end in part of a vector, it reads that vector from the
  // last vector_rows rows, which may start before the source does.
  bool (*fused_linear)(const Source& source, const T* centre, const T* panels, const Ranking<T>&);
  void (*affine)(Tile<T> raw, Affine<T> score);
  // out[k] = factor * ln(sum(exp(score))) over group k; NaN if a raw score of it is not finite.
  void (*sum_groups)(Tile<T> raw, Affine<T> score, Groups, T factor, T* out);
  // In place, from argmax's results. `odds` are exp(score - best). `log_total` leaves the tile
  // undefined and makes `best` ln(sum(exp(score))).
  void (*softmax)(Tile<T> raw, Affine<T> score, const std::int32_t* index, T* best, Softmax result);
  // `product` for the stakes of these odds and the rows' amounts (model/costs.hpp). An amount that
  // is not usable makes its row's results NaN. `room` is for a tile with a line for each amount.
  Weighed<T> (*weigh_stakes)(Tile<T> odds, const Source& rows, const AmountColumns<T>&,
                             const T* panels, T* room, Tile<T> out);
  void (*square_root)(T* values, std::size_t count);
  // Back to row-major.
  void (*store)(Tile<T> values, std::size_t rows, T* out);
};

// Rows as they lie in memory, each `stride` numbers after the one before.
template <class T>
struct Rows {
  T* data;
  std::size_t count;
  std::size_t length;
  std::size_t stride;
};

// A kernel for a few rows takes at most this many. It writes whole vectors, so a row of its results
// needs room for this many numbers more than its length.
constexpr std::size_t most_rows_at_once = 15;
constexpr std::size_t spare_numbers = 16;

// For a few rows, which would leave most lanes of a strip empty. These kernels have the features in
// the lanes, and read the same packed model. They sum in another order than those of a tile, but
// a row's bits depend on neither its neighbours nor their number.
template <class T>
struct RowKernels {
  // out = source - centre, with NaN in place of two values.
  void (*load)(const Source& source, const T* centre, T marker, T other_marker, Rows<T> out);
  // Squared distances. `centred` is scratch of the size of x, with its spare numbers.
  void (*full_distances)(Rows<const T> x, const Gaussians<T>& gaussians, T* centred, Rows<T> out);
  void (*diagonal_distances)(Rows<const T> x, const Gaussians<T>& gaussians, Rows<T> out);
  void (*spherical_distances)(Rows<const T> x, const Gaussians<T>& gaussians, Rows<T> out);
  void (*diagonal_product)(Rows<const T> x, const T* coefficients, Rows<T> out);
  // These two write at most three numbers past a row of results.
  void (*triangular_product)(Rows<const T> x, const T* panels, Rows<T> out);
  void (*product)(Rows<const T> x, const T* panels, Rows<T> out);
};

struct Lead {
  // The first of the greatest scores, and that score.
  std::int32_t index;
  // Whether the raw scores are so small that any sum or difference of them is finite.
  bool is_moderate;
  double score;
};

// From one row's raw scores to its odds, with the classes in the lanes. Each array but the offsets
// needs its spare numbers.
struct RowReductions {
  void (*widen)(const float* values, std::size_t count, double* out);
  // Writes the scores to `out`, which may be `raw`.
  Lead (*rank)(const double* raw, std::size_t count, Affine<double> score, double* out);
  // out[k] = ln(sum(exp(score))) over group k. `terms` is room for as many numbers as the scores.
  void (*sum_groups)(const double* scores, Groups, double* terms, double* out);
  // Subtracts the lead's score from all, and makes the odds their exponentials. Returns the sum of
  // all odds but the lead's.
  double (*exponentiate)(double* scores, std::size_t count, Lead, double* odds);
};

// Row-major rows, padded with zeros to a multiple of step_rows columns.
struct Block {
  double* data;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
};

// The rows of the next block, to be fetched while this one is in the arithmetic units.
struct UpcomingRows {
  Source source;
  const std::uint32_t* rows;
  std::size_t count;
};

struct ScatterKernels {
  // block[i] = source[rows[i]] - anchor.
  void (*gather)(const Source& source, const std::uint32_t* rows, const double* anchor, Block);
  // Subtracts the block's mean, which it returns, and scales rows by the roots of their weights.
  // `weights` may be null; `total` is their sum.
  void (*centre)(Block, const double* weights, double total, double* mean);
  void (*add_outer_products)(Block, double* staircase, const UpcomingRows&);
  void (*add_squares)(Block, double* sums);
  // With g = from[rows[i]] - anchor, adds weights[i] * g to `sums`. Then it adds weights[i] * g^2
  // to `squares` or, if that is null, makes row i of `out` sqrt(weights[i]) * g. All are padded.
  void (*weigh)(const double* from, const std::uint32_t* rows, const double* weights,
                const double* anchor, Block out, double* sums, double* squares);
  // Replaces the upper triangle of a symmetric matrix by U, where U'U is that matrix, and any
  // further columns B by U'^-1 B. The block has room for a whole number of panels of rows. What
  // lies below the diagonal is left undefined, and so is all from a pivot that is not positive.
  // If `inverts`, an identity follows the columns, which are padded, and becomes U'^-1.
  void (*cholesky)(Block, bool inverts);
};

// The features that a row lacks, and a Gaussian's precision P, whose rows are padded with zeros to
// a multiple of step_rows.
struct GapSystem {
  const double* precision;
  std::size_t features;
  std::size_t stride;
  const std::uint32_t* gaps;
  std::size_t count;
  // count x count: P's entries among the gaps as L D L', with 1 / D on the diagonal. One more row
  // is scratch.
  double* factor;
};

struct GapKernels {
  // Fills in the factor. Returns the logarithm of its determinant, or NaN if it is ill conditioned.
  double (*factor)(const GapSystem&);
  // out = the most likely values of the gaps, less their means. `centred` is room for a padded row.
  void (*impute)(const GapSystem&, const double* x, const double* mean, double* centred,
                 double* out);
  // out[k] = g' P^-1 g, for g the gaps' entries in column k of a matrix with a row for each
  // feature. Its rows are padded too, and `room` is for step_rows numbers for each gap.
  void (*explained)(const GapSystem&, const double* matrix, std::size_t columns, double* room,
                    double* out);
};

constexpr std::size_t most_knots = 16;

// Linear from each knot to the next, and constant outside them. Unused knots are infinite.
struct Polyline {
  double knots[most_knots];
  double values[most_knots];
  double slopes[most_knots];
  std::size_t count;
};

// For an encoding, which works on one column of some rows at a time.
struct EncodingKernels {
  // Copies the source's first column. Returns whether all of it is finite.
  bool (*read_column)(const Source& source, double* out);
  // NaN gives the first value. A result's bits do not depend on its place.
  void (*interpolate)(const Polyline&, const double* x, std::size_t count, double* out);
};

// How the precisions P of the Gaussians that are explained differ. Under a shared covariance, what
// P adds to each class's shares is the same, and cancels.
enum class Curvature : unsigned char { shared, diagonal, full };

// A Gaussian as seen from a baseline row z.
struct SharesGaussian {
  // P (mean - z).
  const double* pull = nullptr;
  // These are set as the curvature calls for: half of P's diagonal, or the panels of W and those of
  // W' with its rows and columns reversed.
  const double* half_precisions = nullptr;
  const double* whitening = nullptr;
  const double* transposed = nullptr;
  // Its posterior at z, among the components of its class, if that has several.
  double responsibility = 1.0;
  double log_responsibility = 0.0;
};

struct SharesJob {
  // The components of the first class, and then those of the second.
  const SharesGaussian* gaussians;
  std::size_t first_count;
  std::size_t second_count;
  Curvature curvature;
  // It multiplies every share.
  double factor;
  // Column j has the features from starts[j] up to starts[j + 1]. Without those, it is feature j.
  const std::size_t* starts;
  std::size_t columns;
  // Whether the whole batch is one row, which may then get other last bits than in a larger one.
  bool is_one_row;
};

// A scaled F law, or if half_freedom is 0 a scaled chi-square.
struct TailLaw {
  double half_dimensions = 0.0;
  double half_freedom = 0.0;
  double scale = 0.5;
  double log_constant = 0.0;
};

// A score s that the screen computed is within (relative |s| + absolute + per_norm * norm) of the
// dense path's, where norm is the row's, as `narrow` gives it.
struct ErrorBound {
  float relative;
  float absolute;
  float per_norm;
};

// The shortcut for decisions (model/screen.hpp).
struct ScreenKernels {
  // Two strips of `wide` to one of `out`.
  void (*narrow)(Tile<double> wide, float* out);
  // out = sum((x * scales)^2).
  void (*norms)(Tile<float> x, const float* scales, float* out);
  // Two lines: 0, and x' L x + slopes' x for the lower triangle L.
  void (*quadratic)(Tile<float> x, const float* panels, const float* slopes, float* out, Upcoming);
  // Makes `no_winner` the index of each row whose winner the bound leaves in doubt.
  void (*mark_doubtful)(Tile<float> raw, Affine<float> score, ErrorBound, const float* norms,
                        const float* best, std::int32_t* index);
  // The same for actions, of which `least` has minus the least regret. Odds are as exact as a score
  // of the size of `best`, but for those that add no more than `tail` to a regret.
  void (*mark_doubtful_actions)(Tile<float> regrets, const float* offsets, ErrorBound, float tail,
                                const float* norms, const float* best, const float* least,
                                std::int32_t* index);
  // full_distances for one strip, taking the classes in `order`. A class is abandoned, leaving a
  // partial sum, once it is out of contention in every row. Returns the share of the work done.
  double (*abandoning_distances)(Tile<float> x, const Gaussians<float>& gaussians,
                                 const std::int32_t* order, Affine<float> score, ErrorBound,
                                 float* centred, float* out);
};

// What suits today's CPUs, as measured on Zen 2, Zen 3 and Zen 5.
struct Tuning {
  // The bytes of a tile's buffers, and of a model that stays in the second-level cache beside them.
  std::size_t tile_bytes = 16 << 10;
  std::size_t near_model_bytes = 384 << 10;
  // A batch larger than the first figure does not fit the caches. A small model then reads only the
  // second figure's worth of rows into each tile.
  std::size_t cached_batch_bytes = 8 << 20;
  std::size_t streamed_input_bytes = 3 << 10;
  // The most classes for which fused_linear pays on rows of few features.
  std::size_t short_row_fused_classes = 7;
  // Overheads in float32 multiply-adds, rounded up, so that a close call goes to the dense path:
  // rounding a feature to float32, checking a class's lead, and copying a feature or a row.
  double narrowing = 18;
  double checking = 6;
  double gathering_feature = 40;
  double gathering_row = 600;
};

struct KernelTable {
  const char* name;
  Tuning tuning;
  TileKernels<double> tile64;
  TileKernels<float> tile32;
  RowKernels<double> rows64;
  RowKernels<float> rows32;
  RowReductions row;
  ScatterKernels scatter;
  ScreenKernels screen;
  GapKernels gaps;
  EncodingKernels encoding;
  // From rows less the baseline, a tile with each column's share of ln p(x | first class) -
  // ln p(x | second class). Returns whether all are finite. `room` is for a strip's line for each
  // Gaussian and, if the curvature is full, a strip of features for each Gaussian and one more.
  bool (*shares)(Tile<double> x, const SharesJob&, double* room, double* out);
  // Replaces squared distances by the chance of a greater one.
  void (*tails)(const TailLaw&, double* values, std::size_t count);
  void (*widen_indices)(const std::int32_t* indices, std::size_t count, char* int64s);
};

extern const KernelTable baseline_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;
extern const KernelTable portable512_kernels;

// The table in use. Throws if FASTBAYES_ISA names one that this CPU cannot run.
const KernelTable& kernels();
// Those that this CPU can run, worst first, and then null.
const KernelTable* available_kernels(std::size_t index);

}  // namespace fastbayes::detail

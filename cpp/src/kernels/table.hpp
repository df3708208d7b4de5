// This header is the interface between the drivers and the kernels of one instruction set. It gives
// the layouts of their arguments, and a table with a slot for each kernel. Below, d is the number
// of features. The caller owns all memory, and no kernel allocates or throws.
//
// Kernel files include this header, so it holds plain data only: an inline function emitted by an
// AVX file could be the copy that the linker keeps for every caller.
//
// A *strip* is a group of `strip_rows` rows, transposed so that each row has a vector lane. It is a
// run of *lines*, one per feature or class, each of `strip_rows` numbers. A *tile* is a run of
// strips.
//
// A matrix is packed in *panels* of four rows, column after column. A lower triangle leaves out the
// columns right of each panel. If d is not a multiple of four, the triangle's first panel has only
// d mod 4 rows, because its unused places cost least where panels are shortest.
#pragma once

#include <cstddef>
#include <cstdint>

#include "fastbayes/scalar_type.hpp"

namespace fastbayes::detail {

constexpr std::size_t panel_rows = 4;

// The widest strip is three vectors of 16 floats. The rows of every other strip divide this number,
// so it sizes a line on the stack, and a multiple of it is whole strips on every instruction set.
constexpr std::size_t widest_strip_rows = 48;

// The lower triangle of a scatter matrix is stored as a *staircase* of row-major steps with this
// many rows. Each step is as wide as its last row's diagonal needs, so that vectors of any width
// can update it in place. A *padded* row ends in zeros up to a multiple of this many numbers.
constexpr std::size_t step_rows = 8;
static_assert(step_rows % panel_rows == 0, "A panel's rows must lie in one step.");

// A Source describes the caller's matrix where it lies. The steps between rows and between columns
// are in bytes, and may be negative or leave the numbers unaligned.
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
  // This many rows at the end of the last strip are not needed. A kernel may give them any results.
  std::size_t spare_rows = 0;
};

template <class T>
struct Gaussians {
  std::size_t count;
  // The means are row-major, count x d.
  const T* means;
  // A full covariance has the panels of W, the inverse of its Cholesky factor. A diagonal one has
  // 1 / (standard deviation) for each feature, and a spherical one has the single 1 / variance.
  const T* coefficients;
  // This many numbers lie from one Gaussian's coefficients to the next. It is 0 if they are shared.
  std::size_t coefficient_stride;
};

// An Affine turns raw scores into scores: score[k] = factor * raw[k] + offsets[k]. The factor is a
// power of two, so the product is exact, and every kernel that forms a score gets the same bits.
template <class T>
struct Affine {
  T factor;
  const T* offsets;
};

// Group k is made of the lines members[starts[k]] up to, but not including, members[starts[k + 1]].
// If `starts` is null, group k is line k alone.
struct Groups {
  std::size_t count;
  const std::uint32_t* starts;
  const std::uint32_t* members;
};

// A kernel prefetches these bytes, the input of the next tile, while it works on the current one.
struct Upcoming {
  std::uintptr_t address;
  std::size_t bytes;
};

// This stands in place of an index for a row that a pass could not settle, and that a surer pass
// must redo.
constexpr std::int32_t no_winner = -1;

// This says what the softmax kernel leaves in its tile.
enum class Softmax : unsigned char { odds, posteriors, log_posteriors, log_total };

// A Ranking holds the arguments of argmax, for a kernel that also writes the raw scores.
template <class T>
struct Ranking {
  Tile<T> raw;
  Affine<T> score;
  std::int32_t* index;
  T* best;
};

// These columns of the rows hold the amounts that costs grow with. An amount is usable unless it is
// one of the markers, is NaN, or is above the limit in size.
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

// weigh_stakes reports this about a tile.
template <class T>
struct Weighed {
  // This is the greatest absolute value among the amounts.
  T greatest_amount;
  bool are_amounts_usable;
  // This is true if some row may have two results below least_trusted_regret.
  bool has_faint_pairs;
};

// fused_linear keeps a sum for each class in a register, and reads 16 bytes of a row at a time.
constexpr std::size_t most_fused_classes = 10;
constexpr std::size_t least_fused_row_bytes = 16;

// A product with at least least_lines_for_runs lines of results sums a *run* of features_per_run
// features at a time. The run stays in the cache, and its rounding does not grow with the rest.
constexpr std::size_t features_per_run = 128;
constexpr std::size_t least_lines_for_runs = 16;
static_assert(most_fused_classes < least_lines_for_runs,
              "fused_linear has no runs, and must give the bits of product.");

// These kernels have the rows in the lanes. Unless a slot says otherwise, `x` has a line for each
// feature, and `out` is a tile with as many strips. `index` and `best` have one number for each row
// of each strip.
template <class T>
struct TileKernels {
  // A strip holds strip_rows rows, and one vector holds vector_rows of them.
  std::size_t strip_rows;
  std::size_t vector_rows;
  // Writes source - centre to a tile with a line for each column. `centre` has a number for each
  // column, and `staging` is scratch for one strip. Copies of the last row fill any spare lanes.
  void (*load)(const Source& source, const T* centre, T* staging, T* tile);
  // Replaces each number that equals a marker by NaN, and subtracts `centre` from the others.
  void (*blank)(Tile<T> x, T marker, T other_marker, const T* centre);
  // These three write a line for each Gaussian, with the rows' squared Mahalanobis distances from
  // it. `centred` is scratch of the size of x.
  void (*full_distances)(Tile<T> x, const Gaussians<T>& gaussians, T* centred, T* out, Upcoming);
  void (*diagonal_distances)(Tile<T> x, const Gaussians<T>& gaussians, T* out, Upcoming);
  void (*spherical_distances)(Tile<T> x, const Gaussians<T>& gaussians, T* out, Upcoming);
  // Writes the d lines of L x, for the d x d lower triangle L that the panels hold.
  void (*triangular_product)(Tile<T> x, const T* panels, T* out);
  // Writes d lines, of which line j is line j of x times coefficients[j].
  void (*diagonal_product)(Tile<T> x, const T* coefficients, T* out);
  // Writes A x, for the out.lines x d matrix A that the panels hold. If `first_is_zero`, the first
  // row of A is all zeros, and the kernel may write zeros without multiplying by it.
  void (*product)(Tile<T> x, const T* panels, bool first_is_zero, Tile<T> out, Upcoming);
  // Writes each row's greatest score to `best`, and the first line that has it to `index`. A row
  // whose raw scores have no finite sum gets `no_winner`, and the result is true if no row did.
  // Spare rows may get a wrong winner and score, which softmax must not be given.
  bool (*argmax)(Tile<T> raw, Affine<T> score, std::int32_t* index, T* best);
  // Does the work of load, of product with a first row of zeros, and of argmax, in one pass and
  // with the same bits. The score's factor is taken to be 1. Each row must be a run of consecutive
  // numbers of type T. If the rows end in part of a vector, the kernel reads that vector from the
  // last vector_rows rows, which may start before the source does.
  bool (*fused_linear)(const Source& source, const T* centre, const T* panels, const Ranking<T>&);
  // Replaces the raw scores by the scores.
  void (*affine)(Tile<T> raw, Affine<T> score);
  // Writes a line for each group, which is factor * ln(sum(exp(score))) over its members. The
  // result is NaN if a member's raw score is not finite.
  void (*sum_groups)(Tile<T> raw, Affine<T> score, Groups, T factor, T* out);
  // Replaces the raw scores by the result that is asked for, given argmax's `index` and `best`. The
  // odds are exp(score - best). Both logarithmic results change `best` to ln(sum(exp(score))), and
  // `log_total` leaves the tile undefined.
  void (*softmax)(Tile<T> raw, Affine<T> score, const std::int32_t* index, T* best, Softmax result);
  // Writes A s, for a row's stakes s and the panels of a matrix A with a row for each line of
  // `out`. The stakes come from the row's odds and amounts, as model/costs.hpp describes. An amount
  // that is not usable makes its row's results NaN. `room` is for a tile with a line for each
  // amount.
  Weighed<T> (*weigh_stakes)(Tile<T> odds, const Source& rows, const AmountColumns<T>&,
                             const T* panels, T* room, Tile<T> out);
  // Replaces each of `count` numbers by its square root.
  void (*square_root)(T* values, std::size_t count);
  // Copies the first rows of a tile to a row-major matrix of rows x values.lines.
  void (*store)(Tile<T> values, std::size_t rows, T* out);
};

// These rows are not transposed. There are `count` of them, each has `length` numbers, and each
// starts `stride` numbers after the one before.
template <class T>
struct Rows {
  T* data;
  std::size_t count;
  std::size_t length;
  std::size_t stride;
};

// A kernel for a few rows takes at most most_rows_at_once. It writes whole vectors, so a row of its
// results needs room for spare_numbers more than its length.
constexpr std::size_t most_rows_at_once = 15;
constexpr std::size_t spare_numbers = 16;

// These kernels serve a few rows, which would leave most lanes of a strip empty. They have the
// features in the lanes, and read the same packed model. They sum in another order than those of a
// tile, but a row's bits depend on neither its neighbours nor their number. Each row of `x` has d
// numbers, and `out` has a row for each row of `x`.
template <class T>
struct RowKernels {
  // Writes source - centre, with NaN in place of each number that equals a marker.
  void (*load)(const Source& source, const T* centre, T marker, T other_marker, Rows<T> out);
  // These three write each row's squared Mahalanobis distance from each Gaussian. `centred` is
  // scratch of the size and stride of x, with its spare numbers.
  void (*full_distances)(Rows<const T> x, const Gaussians<T>& gaussians, T* centred, Rows<T> out);
  void (*diagonal_distances)(Rows<const T> x, const Gaussians<T>& gaussians, Rows<T> out);
  void (*spherical_distances)(Rows<const T> x, const Gaussians<T>& gaussians, Rows<T> out);
  // Writes x[j] * coefficients[j] for each feature j.
  void (*diagonal_product)(Rows<const T> x, const T* coefficients, Rows<T> out);
  // Writes L x, for the d x d lower triangle L that the panels hold. It writes at most three
  // numbers past a row of results.
  void (*triangular_product)(Rows<const T> x, const T* panels, Rows<T> out);
  // Writes A x, for the out.length x d matrix A that the panels hold. It writes at most three
  // numbers past a row of results.
  void (*product)(Rows<const T> x, const T* panels, Rows<T> out);
};

// A Lead holds one row's greatest score, and the index of the first class that has it.
struct Lead {
  std::int32_t index;
  // This is true if the raw scores are so small that any sum or difference of them is finite.
  bool is_moderate;
  double score;
};

// These kernels take one row from its raw scores to its odds, with the classes in the lanes. Each
// array of scores, terms or odds needs its spare numbers. The offsets need none.
struct RowReductions {
  // Converts `count` floats to doubles.
  void (*widen)(const float* values, std::size_t count, double* out);
  // Writes the `count` scores to `out`, which may be `raw`, and returns their lead.
  Lead (*rank)(const double* raw, std::size_t count, Affine<double> score, double* out);
  // Writes out[k] = ln(sum(exp(score))) over the members of group k. The groups must have their
  // `starts`, and none may be empty. `terms` is room for as many numbers as the scores.
  void (*sum_groups)(const double* scores, Groups, double* terms, double* out);
  // Subtracts the lead's score from all `count` scores, and writes their exponentials to `odds`.
  // Returns the sum of all odds but the lead's.
  double (*exponentiate)(double* scores, std::size_t count, Lead, double* odds);
};

// A Block is row-major, and its rows are padded with zeros to a multiple of step_rows columns.
struct Block {
  double* data;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
};

// A kernel prefetches these rows of the source, which make up the next block, while it works on the
// current one.
struct UpcomingRows {
  Source source;
  const std::uint32_t* rows;
  std::size_t count;
};

// These kernels serve a fit, and have the features in the lanes. Their means and sums are padded
// like a row of the block.
struct ScatterKernels {
  // Makes row i of the block source[rows[i]] - anchor. `anchor` has a number for each column.
  void (*gather)(const Source& source, const std::uint32_t* rows, const double* anchor, Block);
  // Writes the block's weighted mean to `mean`, subtracts it from each row, and scales each row by
  // the root of its weight. `weights` is null if all are 1, and `total` is their sum.
  void (*centre)(Block, const double* weights, double total, double* mean);
  // Adds B'B, for the block B, to a staircase. Only the lower triangle is then defined.
  void (*add_outer_products)(Block, double* staircase, const UpcomingRows&);
  // Adds each column's sum of squares to `sums`.
  void (*add_squares)(Block, double* sums);
  // Takes v = from[rows[i]] - anchor for each i below out.rows, and adds weights[i] * v to `sums`.
  // Then it adds weights[i] * v^2 to `squares` or, if that is null, makes row i of `out`
  // sqrt(weights[i]) * v. `from` has the stride of `out`, and both it and `anchor` are padded.
  void (*weigh)(const double* from, const std::uint32_t* rows, const double* weights,
                const double* anchor, Block out, double* sums, double* squares);
  // Factors the symmetric matrix in the block's first `rows` columns as U'U. It replaces the upper
  // triangle by U, and any further columns B by U'^-1 B. The block must have room for a whole
  // number of panels of rows. What lies below the diagonal is left undefined, and so is everything
  // from the first pivot that is not positive. If `inverts`, `columns` must count the padding, and
  // an identity must follow it, which becomes U'^-1.
  void (*cholesky)(Block, bool inverts);
};

// A GapSystem pairs the `count` features that a row lacks with a Gaussian's precision P. That
// matrix is row-major, and its rows are padded to `stride` numbers. G stands for the count x count
// part of P whose rows and columns are both gaps.
struct GapSystem {
  const double* precision;
  std::size_t features;
  std::size_t stride;
  const std::uint32_t* gaps;
  std::size_t count;
  // This holds G = L D L' in count x count numbers, row-major, with L below the diagonal and 1 / D
  // on it. One more row follows as scratch.
  double* factor;
};

struct GapKernels {
  // Fills in the system's factor. Returns ln(det(G)), or NaN if G is ill conditioned.
  double (*factor)(const GapSystem&);
  // Writes the most likely value of each gap, less its mean, given the other features of the row x.
  // The system must have been factored. `centred` is room for a padded row, whose padding is zero.
  void (*impute)(const GapSystem&, const double* x, const double* mean, double* centred,
                 double* out);
  // Writes out[k] = g' G^-1 g, where g holds the gaps' entries in column k of a row-major matrix
  // with a row for each feature. `columns` counts that matrix's padding, the system must have been
  // factored, and `room` is for step_rows numbers for each gap.
  void (*explained)(const GapSystem&, const double* matrix, std::size_t columns, double* room,
                    double* out);
};

constexpr std::size_t most_knots = 16;

// A Polyline is linear from each of its `count` knots to the next, and constant outside them. It
// has values[i] at knots[i], and slopes[i] from there on. Unused knots are infinite.
struct Polyline {
  double knots[most_knots];
  double values[most_knots];
  double slopes[most_knots];
  std::size_t count;
};

// These kernels serve an encoding, which works on one column of some rows at a time.
struct EncodingKernels {
  // Copies the source's first column to `out`, as doubles. Returns whether all of it is finite.
  bool (*read_column)(const Source& source, double* out);
  // Writes the polyline's value at each of `count` numbers. NaN gives the first knot's value. A
  // result's bits do not depend on its place.
  void (*interpolate)(const Polyline&, const double* x, std::size_t count, double* out);
};

// This says how the precisions P of the Gaussians that are explained differ. Under a shared
// covariance, what P adds to each class's shares is the same, and cancels.
enum class Curvature : unsigned char { shared, diagonal, full };

// This is one Gaussian, as seen from a baseline row z. Its precision is P = W'W.
struct SharesGaussian {
  // The pull is P (mean - z), which has d numbers.
  const double* pull = nullptr;
  // A diagonal curvature needs half of P's diagonal. A full one needs the panels of W, and those of
  // W' with its rows and columns reversed.
  const double* half_precisions = nullptr;
  const double* whitening = nullptr;
  const double* transposed = nullptr;
  // The responsibility is this Gaussian's posterior at z, among the components of its class.
  double responsibility = 1.0;
  double log_responsibility = 0.0;
};

struct SharesJob {
  // The components of the first class come first, and then those of the second.
  const SharesGaussian* gaussians;
  std::size_t first_count;
  std::size_t second_count;
  Curvature curvature;
  // The factor multiplies every share.
  double factor;
  // Column j has the features from starts[j] up to starts[j + 1]. If this is null, it has feature
  // j.
  const std::size_t* starts;
  std::size_t columns;
  // This is true if the whole batch is one row, which may then get other last bits than it would in
  // a larger batch.
  bool is_one_row;
};

// A TailLaw gives u = scale * (squared distance) a density, with a = half_freedom and b =
// half_dimensions. For a scaled F law that is exp(log_constant) u^(b - 1) / (1 + u)^(a + b). If a
// is 0 the law is a scaled chi-square, and the density is exp(log_constant) u^(b - 1) exp(-u).
struct TailLaw {
  double half_dimensions = 0.0;
  double half_freedom = 0.0;
  double scale = 0.5;
  double log_constant = 0.0;
};

// A score s that the screen computed is within (relative |s| + absolute + per_norm * norm) of the
// dense path's, where norm is the row's, as the kernel `norms` gives it.
struct ErrorBound {
  float relative;
  float absolute;
  float per_norm;
};

// These kernels serve the shortcut for decisions, which model/screen.hpp describes. `norms`,
// `best`, `least` and `index` have one number for each row of each strip.
struct ScreenKernels {
  // Rounds a tile to float32, so that two strips of `wide` become one of `out`. If their number is
  // odd, the last one fills both halves.
  void (*narrow)(Tile<double> wide, float* out);
  // Writes each row's norm, sum((x[j] * scales[j])^2) over its features.
  void (*norms)(Tile<float> x, const float* scales, float* out);
  // Writes a tile of two lines. The first is 0, and the second is x' L x + slopes' x, for the lower
  // triangle L that the panels hold.
  void (*quadratic)(Tile<float> x, const float* panels, const float* slopes, float* out, Upcoming);
  // Changes argmax's `index` to `no_winner` for each row whose winner the bound leaves in doubt.
  void (*mark_doubtful)(Tile<float> raw, Affine<float> score, ErrorBound, const float* norms,
                        const float* best, std::int32_t* index);
  // Does the same for a tile with a line for each action's regret. `least` holds minus each row's
  // least regret, and an offset of minus infinity rules its action out. The odds behind the regrets
  // are as exact as a score of the size of `best`, except for some that together add no more than
  // `tail` to a regret.
  void (*mark_doubtful_actions)(Tile<float> regrets, const float* offsets, ErrorBound, float tail,
                                const float* norms, const float* best, const float* least,
                                std::int32_t* index);
  // Does the work of full_distances for one strip, taking the classes in `order`. Once a class is
  // out of contention in every row it is abandoned, and its line keeps a partial sum. Returns the
  // share of the full work that was done.
  double (*abandoning_distances)(Tile<float> x, const Gaussians<float>& gaussians,
                                 const std::int32_t* order, Affine<float> score, ErrorBound,
                                 float* centred, float* out);
};

// These figures suit today's CPUs, as measured on Zen 2, Zen 3 and Zen 5.
struct Tuning {
  // A tile's buffers take about tile_bytes, as long as the model takes at most near_model_bytes and
  // so stays in the second-level cache beside them.
  std::size_t tile_bytes = 16 << 10;
  std::size_t near_model_bytes = 384 << 10;
  // A batch of more than cached_batch_bytes does not fit the caches. A small model then reads only
  // streamed_input_bytes of rows into each tile.
  std::size_t cached_batch_bytes = 8 << 20;
  std::size_t streamed_input_bytes = 3 << 10;
  // On rows of few features, fused_linear pays for at most this many classes.
  std::size_t short_row_fused_classes = 7;
  // These are the overheads of rounding a feature to float32, of checking a class's lead, and of
  // copying a feature or a row. They are counted in float32 multiply-adds and rounded up, so that a
  // close call goes to the dense path.
  double narrowing = 18;
  double checking = 6;
  double gathering_feature = 40;
  double gathering_row = 600;
};

// A KernelTable holds every kernel of one instruction set. FASTBAYES_ISA selects it by its name.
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
  // Takes rows less the baseline, and writes a tile with a line for each of the job's columns. That
  // line is the column's share of ln p(x | first class) - ln p(x | second class). Returns whether
  // all shares are finite. `room` is for one line for each Gaussian. If the curvature is full, it
  // is also for a strip of d lines for each Gaussian, and for one more such strip.
  bool (*shares)(Tile<double> x, const SharesJob&, double* room, double* out);
  // Replaces each of `count` squared distances by the chance of a greater one under the law.
  void (*tails)(const TailLaw&, double* values, std::size_t count);
  // Copies `count` indices to 64-bit integers, which need not be aligned.
  void (*widen_indices)(const std::int32_t* indices, std::size_t count, char* int64s);
};

extern const KernelTable baseline_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;
extern const KernelTable portable512_kernels;

// Returns the table in use. Throws if FASTBAYES_ISA names one that this CPU cannot run.
const KernelTable& kernels();
// Returns one of the tables that this CPU can run, worst first, or null for an index past the last.
const KernelTable* available_kernels(std::size_t index);

}  // namespace fastbayes::detail

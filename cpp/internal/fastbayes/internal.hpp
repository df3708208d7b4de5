// Declares what the Python bindings need beyond the public headers. This header is not installed,
// and may change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "fastbayes/column_map.hpp"
#include "fastbayes/fastbayes.hpp"

namespace fastbayes::internal {

// These are the library's own checks, for use before input is converted.
std::size_t most_classes();
void check_class_count(std::size_t classes);
void check_model_size(Structure structure, std::size_t classes, std::size_t features);
void check_loss_size(std::size_t actions, std::size_t classes);
void check_options(const EstimateOptions& options);
void check_options(const MixtureOptions& options);
void check_strength(double strength);
std::vector<double> checked_priors(std::vector<double> priors, const std::vector<Label>& classes);
// Returns the loss with all its labels filled in, and its classes in the order of these.
Loss matched_to(const std::vector<Label>& classes, const Loss& loss);

// These work as Loss::risk and Loss::decide_index do, with each row's own costs in place of the
// loss's.
void risk_given(const Loss& loss, MatrixView posteriors, const CostsView& costs, RealOutput out,
                const Execution& execution);
void decide_index_given(const Loss& loss, MatrixView posteriors, const CostsView& costs,
                        IndexOutput out, const Execution& execution);

// A purpose says in words what a rule is for, if its priors were made up to move its decisions. It
// is saved with the rule.
const std::string& purpose_of(const Rule& rule);
Rule with_purpose(const Rule& rule, std::string purpose);
// Writes the logarithms of Rule::posteriors, which stay finite where those underflow.
void log_posteriors(const Rule& rule, MatrixView rows, RealOutput out, const Execution& execution);

// A label's storage is a code for the array type that Python held it in.
unsigned char storage_of(const Label& label);
Label stored_as(const Label& label, unsigned char storage);

// Wraps an array that receives indices. Given a table, its item i is written in place of index i.
IndexOutput index_output(void* data, std::size_t size, std::size_t item_bytes,
                         std::uint64_t largest, const void* table);

// Estimates a model and empties the moments, which saves a copy of them. No other thread may have
// them.
Model into_model(Moments& moments, const EstimateOptions& options, const Execution& execution);

// Writes n x K posteriors, each under the fit that lacks one unit of that row's weight. `model` is
// the fit of all the rows with these options, and `classes` are indices into its classes.
void leave_one_out(const Model& model, MatrixView rows, Span<const std::uint32_t> classes,
                   Span<const double> weights, const EstimateOptions& options, RealOutput out,
                   const Execution& execution);

// Writes the action of least risk for each row of log-likelihoods, or without a loss its best
// class.
void decide_from_scores(MatrixView log_likelihoods, const std::vector<double>& priors,
                        const Loss* loss, IndexOutput out, const Execution& execution);

// Returns the temperature and biases for n x K relative log-likelihoods, as Model::calibrated finds
// them. `losses` gets each row's log-loss.
std::pair<double, std::vector<double>> calibrate(Span<const double> scores,
                                                 Span<const std::uint32_t> classes,
                                                 Span<const double> weights, bool with_biases,
                                                 Span<double> losses, const Execution& execution);

// This refines a model without an encoding, and shows the result at each strength on the way. The
// rows, their codes and their weights must outlive it.
class RefinementPath {
 public:
  RefinementPath(const Model& start, MatrixView rows, LabelColumn labels,
                 Span<const double> weights);
  // Given falling powers of 4, each result is what Model::refined would give.
  Model relaxed_to(double strength, const Execution& execution);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Returns the most that Model::n_parameters can count for the Gaussians of classes of these
// weights.
std::size_t count_parameters(Structure structure, std::size_t features,
                             const MixtureOptions& options,
                             const std::vector<double>& class_weights);

bool is_mixture(const Model& model);
// Returns the same model, but its means and covariances are those of its Gaussians, which
// refinement moved.
Model without_class_moments(const Model& model);
// Returns each component's share of its class.
std::vector<double> component_shares(const Model& model);
std::size_t axis_count(const Model& model);
// Returns a row for each axis, with a slope for each encoded feature.
std::vector<double> fisher_axes(const Model& model);
// Returns Gaussian k's W, the inverse of its Cholesky factor: d x d if the covariance is full, and
// else the diagonal. Ignored features have zeros.
std::vector<double> whitening(const Model& model, std::size_t k);

// The bytes hold row-major features, in float32 if `single` and else in float64.
struct EncodedRows {
  bool single;
  std::size_t rows;
  std::size_t features;
  std::vector<char> bytes;

  MatrixView view() const {
    const auto item = static_cast<std::ptrdiff_t>(single ? sizeof(float) : sizeof(double));
    return {bytes.data(), single ? ScalarType::float32 : ScalarType::float64, rows,
            features,     static_cast<std::ptrdiff_t>(features) * item,       item};
  }
};
// Learns the encoding from the rows that have weight, which get the features that fit_table would
// fit to. The others are held out, and get those of new rows.
EncodedRows encode_for_validation(MatrixView rows, const LabelColumn& labels,
                                  const TableOptions& options, Span<const double> weights,
                                  const Execution& execution);
// Returns the number of features that fit_table's encoding would give, and its share of
// n_parameters.
std::pair<std::size_t, std::size_t> encoding_size(MatrixView rows, const LabelColumn& labels,
                                                  const TableOptions& options,
                                                  Span<const double> weights,
                                                  const Execution& execution);

// Fits to rows that lie in blocks elsewhere, starting from a sample that has every class.
// `over_all_blocks` must send its request to every block, and give back their merged sums. Unless
// it `encodes`, the options' encoding and levels are passed over.
using Bytes = std::vector<std::uint8_t>;
Model fit_in_passes(MatrixView sample, const LabelColumn& labels, const TableOptions& options,
                    Span<const double> weights, bool encodes,
                    const std::function<Bytes(const Bytes&)>& over_all_blocks,
                    const Execution& execution);
// A block must have the same number, and its rows the same order, in every pass.
Bytes sums_of_block(const Bytes& request, MatrixView rows, const LabelColumn& labels,
                    Span<const double> weights, std::size_t number, const Execution& execution);
Bytes merged_sums(const std::vector<Bytes>& parts);

// Returns a map for each column, or none if the model has no encoding.
const std::vector<ColumnMap>& column_maps(const Model& model);
// Returns the model whose distances a rule holds against its limit for outliers. It is not for
// saving.
Model outlier_model(const Model& model);
// Estimates what float32 adds to a typical row's log-odds through the encoding. It may be infinite.
double encoding_rounding(const Model& model);
// Returns each column and number at which the rows have an unseen level of a numeric category.
std::vector<std::pair<std::size_t, double>> unseen_numbers(const Model& model, MatrixView rows);

// Benchmarks and tests use these to keep a model on the dense path, and to see which way a call
// goes.
Model without_shortcut(const Model& model);
struct Route {
  std::string precision;
  std::string method;
  std::size_t screened;
  std::size_t abandoned;
  std::size_t redone;
  std::size_t one_by_one;
};
Route route_of(const Rule& rule, MatrixView rows);

// Checks the header first, so that a large foreign file is not read.
std::vector<std::uint8_t> read_saved(const std::filesystem::path& path);
using Saved = std::variant<std::unique_ptr<Moments>, Model, Rule>;
Saved any_from_bytes(Span<const std::uint8_t> bytes, const Execution& execution);

}  // namespace fastbayes::internal

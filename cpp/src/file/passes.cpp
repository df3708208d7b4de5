// Carries a fit to rows that are spread over several processes. Those have the same version of the
// library, and exchange each pass's request and sums as bytes that are never saved.
#include <utility>

#include "api/access.hpp"
#include "fastbayes/internal.hpp"
#include "file/bytes.hpp"
#include "file/encoding.hpp"
#include "file/labels.hpp"
#include "file/payload.hpp"
#include "training/block_pass.hpp"
#include "training/table_fit.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Doubles = std::vector<double>;
using Sizes = std::vector<size_t>;

// The whitening is left out, since it follows from the Gaussians.
void write_question(Writer& out, const Question& question) {
  const ModelParameters& gaussians = question.gaussians;
  out.value(gaussians.structure);
  out.value(gaussians.n_features);
  out.list(gaussians.means);
  out.list(gaussians.covariances);
  out.list(gaussians.ignored_features);
  out.value(question.scope);
  out.list(question.starts);
  out.list(question.offsets);
  out.value(question.summed);
  write_each(out, question.is_settled, [](Writer& to, bool is_settled) { to.flag(is_settled); });
  out.value(question.temperature);
  out.list(question.class_offsets);
}

// A braced list is evaluated in order, here and below.
Question read_question(Reader& in, const Execution& execution) {
  ModelParameters gaussians{in.value<Structure>(), in.value<size_t>(), in.list<Doubles>(),
                            in.list<Doubles>()};
  gaussians.ignored_features = in.list<Sizes>();
  Whitening whitening = factored(gaussians, execution);
  return {in.value<Scope>(),
          in.list<Sizes>(),
          std::move(gaussians),
          std::move(whitening),
          in.list<Doubles>(),
          in.value<Structure>(),
          read_each(in, 1, [](Reader& from) { return from.flag(); }),
          in.value<double>(),
          in.list<Doubles>()};
}

Bytes bytes_of(const BlockRequest& request) {
  Writer out;
  out.value(request.kind);
  write_labels(out, request.classes);
  out.value(request.structure);
  out.value(request.seed);
  write_each(out, request.encoders, write_encoder);
  out.list(request.gap_values);
  if (request.question) write_question(out, *request.question);
  return std::move(out.bytes);
}

BlockRequest request_from(Span<const std::uint8_t> bytes, const Execution& execution) {
  Reader in(bytes);
  BlockRequest request{in.value<BlockRequest::Kind>(), read_labels(in),
                       in.value<Structure>(),          in.value<std::uint64_t>(),
                       read_each(in, 1, read_encoder), in.list<Doubles>()};
  if (!in.at_end()) request.question = read_question(in, execution);
  return request;
}

Bytes bytes_of(const PassSums& pass) {
  Writer out;
  write_sums(out, pass.sums.classes.empty() ? Sums{} : pass.sums);
  out.list(pass.totals);
  return std::move(out.bytes);
}

PassSums pass_sums_from(Span<const std::uint8_t> bytes) {
  Reader in(bytes);
  return {read_sums(in), in.list<Aligned<double>>()};
}

}  // namespace
}  // namespace fastbayes::detail

namespace fastbayes::internal {

Model fit_in_passes(MatrixView sample, const LabelColumn& labels, const TableOptions& options,
                    Span<const double> weights, bool encodes,
                    const std::function<Bytes(const Bytes&)>& over_all_blocks,
                    const Execution& execution) {
  const auto run_pass = [&](const detail::BlockRequest& request) {
    const Bytes sums = over_all_blocks(detail::bytes_of(request));
    return detail::pass_sums_from(sums);
  };
  return detail::Access::model(
      detail::fit_in_passes({sample, labels, weights}, options, encodes, run_pass, execution));
}

Bytes sums_of_block(const Bytes& request, MatrixView rows, const LabelColumn& labels,
                    Span<const double> weights, std::size_t number, const Execution& execution) {
  return detail::bytes_of(detail::sums_of_block(detail::request_from(request, execution),
                                                {rows, labels, weights}, number, execution));
}

Bytes merged_sums(const std::vector<Bytes>& parts) {
  detail::PassSums total = detail::pass_sums_from(parts.at(0));
  for (std::size_t i = 1; i < parts.size(); ++i)
    detail::absorb(total, detail::pass_sums_from(parts[i]));
  return detail::bytes_of(total);
}

}  // namespace fastbayes::internal

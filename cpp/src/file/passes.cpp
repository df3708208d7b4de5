#include "file/passes.hpp"

#include <utility>

#include "file/encoding.hpp"
#include "file/labels.hpp"
#include "file/payload.hpp"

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

}  // namespace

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

}  // namespace fastbayes::detail

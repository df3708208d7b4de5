// Binds the two ends of a fit in passes: the process that drives it, and those that hold the rows.
// They exchange requests and sums as bytes.
#include <string_view>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

internal::Bytes message_from(std::string_view bytes) { return {bytes.begin(), bytes.end()}; }

py::bytes python_message(const internal::Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Model fit_in_passes(const py::array& sample, const Codes& codes, std::vector<Label> labels,
                    const Doubles& weights, const TableOptions& options, bool encodes,
                    const py::function& over_all_blocks, const CallOptions& call) {
  TrainingView data(sample, codes, std::move(labels), weights);
  const auto run_pass = [&](const internal::Bytes& request) {
    const py::gil_scoped_acquire held;
    return message_from(py::bytes(over_all_blocks(python_message(request))));
  };
  return without_gil(call, [&](const Execution& execution) {
    return internal::fit_in_passes(data.rows, data.take_labels(), options, data.weights, encodes,
                                   run_pass, execution);
  });
}

py::bytes sums_of_block(const py::bytes& request, const py::array& rows, const Codes& codes,
                        std::vector<Label> labels, const Doubles& weights, std::size_t number,
                        const CallOptions& call) {
  TrainingView data(rows, codes, std::move(labels), weights);
  const internal::Bytes asked = message_from(request);
  return python_message(without_gil(call, [&](const Execution& execution) {
    return internal::sums_of_block(asked, data.rows, data.take_labels(), data.weights, number,
                                   execution);
  }));
}

py::bytes merged_sums(const std::vector<py::bytes>& given) {
  std::vector<internal::Bytes> parts;
  parts.reserve(given.size());
  for (const py::bytes& part : given) parts.push_back(message_from(part));
  return python_message(internal::merged_sums(parts));
}

}  // namespace

void bind_passes(py::module_& module) {
  module.def("fit_in_passes", &fit_in_passes);
  module.def("sums_of_block", &sums_of_block);
  module.def("merged_sums", &merged_sums);
}

}  // namespace fastbayes::python

// Binds Loss, and the calls that decide from posteriors or likelihoods which the caller already
// has.
#include "bindings.hpp"

namespace fastbayes::python {
namespace {

std::optional<CostsView> costs_view_if_any(const std::optional<py::array>& costs) {
  return costs ? std::optional(costs_view_of(*costs)) : std::nullopt;
}

void fill_risks(const Loss& loss, const py::array& posteriors,
                const std::optional<py::array>& costs, py::array& out, const CallOptions& call) {
  const MatrixView view = view_of(posteriors);
  const RealOutput output = real_output(out);
  without_gil(call, [&, own = costs_view_if_any(costs)](const Execution& execution) {
    if (own) return internal::risk_given(loss, view, *own, output, execution);
    loss.risk(view, output, execution);
  });
}

void fill_decisions(const Loss& loss, const py::array& posteriors,
                    const std::optional<py::array>& costs, py::array& out,
                    const std::optional<py::array>& table, const CallOptions& call) {
  const MatrixView view = view_of(posteriors);
  const IndexOutput output = index_output(out, table);
  without_gil(call, [&, own = costs_view_if_any(costs)](const Execution& execution) {
    if (own) return internal::decide_index_given(loss, view, *own, output, execution);
    loss.decide_index(view, output, execution);
  });
}

}  // namespace

void bind_loss(py::module_& module) {
  py::class_<Loss>(module, "Loss")
      .def(py::init([](const py::array& costs, bool rows_are_actions, std::vector<Label> actions,
                       std::vector<Label> classes) {
        return Loss(view_of(costs), rows_are_actions ? LossRows::actions : LossRows::classes,
                    std::move(actions), std::move(classes));
      }))
      .def_static("zero_one", &Loss::zero_one)
      .def_property_readonly("n_classes", &Loss::n_classes)
      .def(
          "costs",
          [](const py::object& self) { return array_over(self.cast<const Loss&>().costs(), self); })
      .def("matched_to",
           [](const Loss& self, const std::vector<Label>& classes) {
             return internal::matched_to(classes, self);
           })
      .def("actions", &Loss::actions)
      .def("classes", &Loss::classes)
      .def("risk", &fill_risks)
      .def("decide_index", &fill_decisions);

  module.def("check_loss_size", &internal::check_loss_size);
  module.def("decide_from_scores", [](const py::array& scores, const Doubles& priors,
                                      const Loss* loss, py::array& out, const CallOptions& call) {
    const MatrixView view = view_of(scores);
    const IndexOutput output = index_output(out, std::nullopt);
    without_gil(call, [&, copied = vector_of(priors)](const Execution& execution) {
      internal::decide_from_scores(view, copied, loss, output, execution);
    });
  });
  module.def("posterior", [](const py::array& likelihoods, const Doubles& priors, bool are_logs,
                             py::array& out, const CallOptions& call) {
    const MatrixView view = view_of(likelihoods);
    const RealOutput output = real_output(out);
    without_gil(call, [&, copied = vector_of(priors)](const Execution& execution) {
      (are_logs ? posterior_from_logs : posterior)(view, copied, output, execution);
    });
  });
}

}  // namespace fastbayes::python

// Lists the queries that models and rules answer, each with the shape of its answer and the core's
// call.
#include "query.hpp"

namespace fastbayes::python {
namespace {

using std::size_t;

// Makes the queries of a Model or a Rule.
template <class Owner>
class Queries {
 public:
  explicit Queries(Owner owner)
      : owner_(std::move(owner)),
        subject_(std::make_shared<const Subject>(owner_)),
        classes_(subject_->classes.wanted.size()) {}

  // Makes a query that is answered by run(owner, call).
  template <class Run>
  Query make(AnswerShape shape, Run run) const {
    return {subject_, shape, [owner = owner_, run](const Call& call) { run(owner, call); }};
  }

  // The next three make a query from one of the owner's methods. The first is for a method that
  // takes no priors or costs with the rows.
  Query reals(void (Owner::*method)(MatrixView, RealOutput, const Execution&) const,
              std::optional<size_t> width) const {
    return make({Gives::reals, width}, [method](const Owner& self, const Call& call) {
      (self.*method)(call.rows, call.reals, call.execution);
    });
  }

  Query reals(void (Owner::*method)(MatrixView, const RowInputs&, RealOutput, const Execution&)
                  const,
              std::optional<size_t> width) const {
    return make({Gives::reals, width}, [method](const Owner& self, const Call& call) {
      (self.*method)(call.rows, call.inputs, call.reals, call.execution);
    });
  }

  Query indices(void (Owner::*method)(MatrixView, const RowInputs&, IndexOutput, const Execution&)
                    const) const {
    return make({Gives::indices}, [method](const Owner& self, const Call& call) {
      (self.*method)(call.rows, call.inputs, call.indices, call.execution);
    });
  }

  const Owner& owner() const { return owner_; }
  size_t classes() const { return classes_; }

 private:
  Owner owner_;
  std::shared_ptr<const Subject> subject_;
  size_t classes_;
};

using ModelQueries = Queries<Model>;
using RuleQueries = Queries<Rule>;

// Returns a function that makes the query of a method which gives a real number for each class.
template <class Owner, class Method>
auto for_each_class(Method method) {
  return [method](const Queries<Owner>& self) { return self.reals(method, self.classes()); };
}

Query nearest(const ModelQueries& self) {
  return self.make({Gives::pairs}, [](const Model& model, const Call& call) {
    model.nearest(call.rows, call.indices, call.reals, call.execution);
  });
}

Query top(const ModelQueries& self, size_t count) {
  return self.make({Gives::pairs, count}, [count](const Model& model, const Call& call) {
    model.top(call.rows, count, call.indices, call.reals, call.inputs, call.execution);
  });
}

Query log_likelihood_ratio(const ModelQueries& self, const Label& first, const Label& second) {
  return self.make({Gives::reals}, [first, second](const Model& model, const Call& call) {
    model.log_likelihood_ratio(call.rows, first, second, call.reals, call.execution);
  });
}

Query explain(const ModelQueries& self, const Label& first, const Label& second) {
  return self.make({Gives::reals, self.owner().n_features()},
                   [first, second](const Model& model, const Call& call) {
                     model.explain(call.rows, first, second, call.reals, call.execution);
                   });
}

Query transform(const ModelQueries& self, size_t count) {
  return self.make({Gives::reals, count}, [count](const Model& model, const Call& call) {
    model.transform(call.rows, count, call.reals, call.execution);
  });
}

Query least_risk(const RuleQueries& self) {
  return self.make({Gives::pairs}, [](const Rule& rule, const Call& call) {
    rule.least_risk(call.rows, call.indices, call.reals, call.inputs, call.execution);
  });
}

Query risk(const RuleQueries& self) {
  const std::optional<Loss>& loss = self.owner().loss();
  return self.reals(&Rule::risk_given, loss ? loss->n_actions() : self.classes());
}

Query log_posteriors(const RuleQueries& self) {
  return self.make({Gives::reals, self.classes()}, [](const Rule& rule, const Call& call) {
    internal::log_posteriors(rule, call.rows, call.reals, call.execution);
  });
}

}  // namespace

void bind_queries(py::module_& module) {
  py::class_<Query>(module, "Query")
      .def("at_once", &Query::at_once)
      .def("fill", &Query::fill)
      .def("labelled", &Query::labelled)
      .def_property_readonly("reads_text", &Query::reads_text)
      .def_property_readonly("labels", &Query::labels)
      .def_property_readonly("width", [](const Query& self) { return self.shape().width; })
      .def_property_readonly("has_indices",
                             [](const Query& self) { return self.shape().gives != Gives::reals; })
      .def_property_readonly(
          "has_reals", [](const Query& self) { return self.shape().gives != Gives::indices; });

  py::class_<ModelQueries>(module, "ModelQueries")
      .def(py::init<Model>())
      .def("predict_index",
           [](const ModelQueries& self) { return self.indices(&Model::predict_index_given); })
      .def("predict_proba", for_each_class<Model>(&Model::predict_proba_given))
      .def("predict_log_proba", for_each_class<Model>(&Model::predict_log_proba_given))
      .def("log_density", for_each_class<Model>(&Model::log_density))
      .def("discriminants", for_each_class<Model>(&Model::discriminants))
      .def("squared_mahalanobis", for_each_class<Model>(&Model::squared_mahalanobis))
      .def("mahalanobis", for_each_class<Model>(&Model::mahalanobis))
      .def("p_values", for_each_class<Model>(&Model::p_values))
      .def("log_evidence",
           [](const ModelQueries& self) { return self.reals(&Model::log_evidence, std::nullopt); })
      .def("encode",
           [](const ModelQueries& self) {
             return self.reals(&Model::encode, self.owner().encoded().n_features());
           })
      .def("nearest", &nearest)
      .def("top", &top)
      .def("log_likelihood_ratio", &log_likelihood_ratio)
      .def("explain", &explain)
      .def("transform", &transform);

  py::class_<RuleQueries>(module, "RuleQueries")
      .def(py::init<Rule>())
      .def("decide_index",
           [](const RuleQueries& self) { return self.indices(&Rule::decide_index_given); })
      .def("posteriors", for_each_class<Rule>(&Rule::posteriors_given))
      .def("log_posteriors", &log_posteriors)
      .def("least_risk", &least_risk)
      .def("risk", &risk);
}

}  // namespace fastbayes::python

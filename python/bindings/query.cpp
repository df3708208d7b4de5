// Answers a query in its two ways: at once for a few plain rows, or into arrays that the package
// has made.
#include "query.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace fastbayes::python {
namespace {

using std::size_t;

// More rows than this are left to the package, since a bad row makes the package repeat the call.
constexpr size_t most_rows_at_once = 1 << 14;
// A call of up to this many multiply-adds, which is a few microseconds, keeps the GIL. In a
// threaded program, getting the GIL back can take milliseconds.
constexpr size_t most_work_with_gil = 1 << 16;
// A row counts as at least this many multiply-adds, for the work that does not grow with the model.
constexpr size_t least_row_work = 512;
// A greater count of threads is left to the package.
constexpr long most_plain_threads = 1 << 16;

// Returns the number of threads, with 0 for None, or nothing if the package must look at it.
std::optional<int> plain_threads(py::handle threads) {
  if (threads.is_none()) return 0;
  if (!PyLong_CheckExact(threads.ptr())) return std::nullopt;
  int overflow = 0;
  const long count = PyLong_AsLongAndOverflow(threads.ptr(), &overflow);
  if (count < 1 || count > most_plain_threads) return std::nullopt;
  return static_cast<int>(count);
}

// Repeats the values of a single row for all the rows, without a copy. The core checks any other
// size.
MatrixView for_each_row(const MatrixView& given, size_t rows) {
  if (given.rows() != 1) return given;
  return {given.data(), given.type(), rows, given.columns(), 0, given.column_bytes()};
}

CostsView as_costs(const PlainNumbers& given, size_t rows) {
  const MatrixView& of_row = given.matrix;
  const MatrixView first_action(of_row.data(), of_row.type(), given.outer, of_row.columns(),
                                given.outer_bytes, of_row.column_bytes());
  return {for_each_row(first_action, rows), of_row.rows(), of_row.row_bytes()};
}

// Returns an array for the answer about these rows. pybind11's constructor would first allocate the
// shape and the strides, which slows a call on one row.
py::array new_array(py::dtype dtype, const PlainNumbers& rows, std::optional<size_t> width) {
  const std::array<Py_intptr_t, 2> shape = {static_cast<Py_intptr_t>(rows.matrix.rows()),
                                            static_cast<Py_intptr_t>(width.value_or(0))};
  const int axes = rows.axes - 1 + (width ? 1 : 0);
  const auto& numpy = py::detail::npy_api::get();
  PyObject* made =
      numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, dtype.release().ptr(), axes,
                                  &shape[rows.axes == 1 ? 1 : 0], nullptr, nullptr, 0, nullptr);
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::array>(made);
}

py::object scalar_if_alone(py::array values) {
  if (values.ndim() != 0) return std::move(values);
  return values[py::tuple()];
}

IndexOutput no_indices() { return {static_cast<std::int32_t*>(nullptr), 0}; }
RealOutput no_reals() { return {static_cast<double*>(nullptr), 0}; }

py::tuple values_of(const std::vector<Label>& labels) {
  py::list values;
  for (const Label& label : labels) values.append(value_of(label));
  return {values};
}

// Returns the model's text levels as Keys::text_levels holds them.
py::tuple text_levels_of(const Model& model) {
  py::list columns;
  for (const internal::ColumnMap& column : internal::column_maps(model)) {
    if (!column.is_text()) {
      columns.append(py::none());
      continue;
    }
    const py::dict places;
    for (const Label& level : column.levels)
      places[value_of(level)] = static_cast<double>(places.size());
    columns.append(places);
  }
  return {columns};
}

bool has_numeric_levels(const internal::ColumnMap& column) {
  return !column.levels.empty() && !column.is_text();
}

// Returns roughly how many multiply-adds the model takes to score one row.
size_t work_of(const Model& model) {
  size_t d = model.encoding() ? 0 : model.n_features();
  for (const internal::ColumnMap& column : internal::column_maps(model))
    d += column.features.size();
  const bool is_full = model.structure().type == CovarianceType::full;
  const size_t gaussians = model.component_classes().size();
  return gaussians * d + (is_full ? d * d / 2 : d) * (model.structure().shared ? 1 : gaussians);
}

}  // namespace

Subject::Subject(const Model& model)
    : features(model.n_features()),
      row_work(std::max(work_of(model), least_row_work)),
      feature_names{py::tuple(py::cast(model.feature_names())), true, text_levels_of(model)},
      classes{values_of(model.classes()), false} {
  const std::vector<internal::ColumnMap>& columns = internal::column_maps(model);
  has_text_levels =
      std::any_of(columns.begin(), columns.end(), std::mem_fn(&internal::ColumnMap::is_text));
  if (std::any_of(columns.begin(), columns.end(), has_numeric_levels)) with_numeric_levels = model;
}

Subject::Subject(const Rule& rule) : Subject(rule.model()) {
  // A row with gaps may need its covariances factored anew.
  if (rule.options().missing == Missing::marginalize) row_work += work_of(rule.model()) * features;
  // Even a rule without a loss may be given costs.
  row_work += rule.actions().size() * classes.wanted.size();
}

Query::Query(std::shared_ptr<const Subject> subject, AnswerShape shape,
             std::function<void(const Call&)> run)
    : subject_(std::move(subject)), shape_(shape), run_(std::move(run)) {}

Query Query::labelled(const py::array& labels) const {
  Query made = *this;
  made.labels_ = labels;
  made.label_scalars_ = py::tuple(labels);
  // NumPy's kinds 'O' and 'T', objects and strings of any length, cannot be copied as plain bytes.
  const char kind = labels.dtype().kind();
  made.labels_are_objects_ = kind == 'O' || kind == 'T';
  if (!made.labels_are_objects_ && !is_identity(labels)) made.table_ = labels;
  return made;
}

void Query::run(const MatrixView& rows, const RowInputs& inputs, IndexOutput indices,
                RealOutput reals, int threads) const {
  if (rows.rows() * subject_->row_work <= most_work_with_gil)
    return run_({rows, inputs, indices, reals, {threads}});
  without_gil({threads, py::none()}, [&](const Execution& execution) {
    run_({rows, inputs, indices, reals, execution});
  });
}

py::object Query::answer(const PlainNumbers& rows, const RowInputs& inputs, int threads) const {
  if (labels_ && rows.axes == 1) {
    std::int32_t index = 0;
    run(rows.matrix, inputs, {&index, 1}, no_reals(), threads);
    return py::reinterpret_borrow<py::tuple>(label_scalars_)[static_cast<size_t>(index)];
  }
  std::optional<py::array> indices;
  std::optional<py::array> reals;
  if (shape_.gives != Gives::reals)
    indices =
        new_array(table_ ? table_->dtype() : py::dtype::of<std::int64_t>(), rows, shape_.width);
  if (shape_.gives != Gives::indices) {
    const bool is_narrow = rows.matrix.type() == ScalarType::float32;
    reals =
        new_array(is_narrow ? py::dtype::of<float>() : py::dtype::of<double>(), rows, shape_.width);
  }
  run(rows.matrix, inputs, indices ? index_output(*indices, table_) : no_indices(),
      reals ? real_output(*reals) : no_reals(), threads);
  if (labels_are_objects_) return labels_->attr("take")(*indices);
  if (indices && reals) return py::make_tuple(scalar_if_alone(*indices), scalar_if_alone(*reals));
  return scalar_if_alone(indices ? *indices : *reals);
}

py::object Query::at_once(py::handle rows, py::handle threads, py::handle priors,
                          py::handle costs) const {
  std::array<std::vector<double>, 3> copies;
  const std::optional<int> thread_count = plain_threads(threads);
  const std::optional<PlainNumbers> x = read_plain(rows, subject_->feature_names, copies[0]);
  if (!thread_count || !x || x->axes > 2 || x->matrix.columns() != subject_->features ||
      x->matrix.rows() > most_rows_at_once) {
    return py::none();
  }
  const std::optional<Model>& model = subject_->with_numeric_levels;
  if (model && !internal::unseen_numbers(*model, x->matrix).empty()) return py::none();
  RowInputs inputs;
  if (!priors.is_none()) {
    const std::optional<PlainNumbers> given = read_plain(priors, subject_->classes, copies[1]);
    // Priors by label are one dict. The package refuses a list of those.
    const bool is_array = py::isinstance<py::array>(priors);
    if (!given || given->axes > (is_array ? x->axes : 1)) return py::none();
    inputs.priors = for_each_row(given->matrix, x->matrix.rows());
  }
  if (!costs.is_none()) {
    const std::optional<PlainNumbers> given = read_plain(costs, {}, copies[2]);
    if (!given || given->axes < 2 || given->axes > x->axes + 1) return py::none();
    inputs.costs = as_costs(*given, x->matrix.rows());
  }
  try {
    return answer(*x, inputs, *thread_count);
  } catch (const std::invalid_argument&) {
    return py::none();
  }
}

void Query::fill(const py::array& rows, std::optional<py::array> indices,
                 std::optional<py::array> reals, const std::optional<py::array>& table,
                 const CallOptions& options, const std::optional<py::array>& priors,
                 const std::optional<py::array>& costs) const {
  const MatrixView view = view_of(rows);
  RowInputs inputs;
  if (priors) inputs.priors = view_of(*priors);
  if (costs) inputs.costs = costs_view_of(*costs);
  const IndexOutput index_out = indices ? index_output(*indices, table) : no_indices();
  const RealOutput real_out = reals ? real_output(*reals) : no_reals();
  without_gil(options, [&](const Execution& execution) {
    run_({view, inputs, index_out, real_out, execution});
  });
}

}  // namespace fastbayes::python

#include "file/payload.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "api/access.hpp"
#include "estimation/stream.hpp"
#include "model/parameters.hpp"
#include "model/state.hpp"
#include "support/checks.hpp"

namespace fastbayes::detail {
namespace {

using std::size_t;
using Doubles = std::vector<double>;

void write_label(Writer& out, const Label& label) {
  out.value(label.kind());
  out.value(Access::storage(label));
  if (label.kind() == Label::Kind::text) {
    out.list(label.text());
  } else {
    out.value(label.number());
  }
}

constexpr size_t least_label_bytes = 10;

// The array types that docs/file-format.md lists.
enum Storage : std::uint8_t {
  usual,
  int8,
  int16,
  int32,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  object,
  bytes,
  strings
};

template <class Integer>
bool in_range_of(std::int64_t number) {
  return number >= std::numeric_limits<Integer>::min() &&
         number <= std::numeric_limits<Integer>::max();
}

bool is_exact_in(int digits, std::int64_t number) {
  std::uint64_t odd = number < 0 ? -static_cast<std::uint64_t>(number) : number;
  while (odd != 0 && odd % 2 == 0) odd /= 2;
  return odd >> digits == 0;
}

bool holds(std::uint8_t storage, Label::Kind kind, std::int64_t number) {
  const bool integer = kind == Label::Kind::integer;
  const bool real = kind == Label::Kind::real;
  switch (storage) {
    case usual:
    case object: return real ? is_exact_in(53, number) : integer || number == 0 || number == 1;
    case int8: return integer && in_range_of<std::int8_t>(number);
    case int16: return integer && in_range_of<std::int16_t>(number);
    case int32: return integer && in_range_of<std::int32_t>(number);
    case uint8: return integer && in_range_of<std::uint8_t>(number);
    case uint16: return integer && in_range_of<std::uint16_t>(number);
    case uint32: return integer && in_range_of<std::uint32_t>(number);
    case uint64: return integer && number >= 0;
    case float16: return real && is_exact_in(11, number) && number >= -65504 && number <= 65504;
    case float32: return real && is_exact_in(24, number);
    case bytes:
    case strings: return kind == Label::Kind::text;
    default: return false;
  }
}

Label read_label(Reader& in) {
  const auto kind = static_cast<Label::Kind>(in.below(4));
  const auto storage = in.value<std::uint8_t>();
  const bool is_text = kind == Label::Kind::text;
  const Label label = is_text ? Label(in.list<std::string>()) : Label(in.value<std::int64_t>());
  if (!holds(storage, kind, is_text ? 0 : label.number())) {
    fail("the label ", label, " does not fit the type that it is stored as");
  }
  return Access::stored_as(label, kind, storage);
}

template <class Item, class WriteItem>
void write_each(Writer& out, const std::vector<Item>& items, WriteItem write_item) {
  out.count(items.size());
  for (const Item& item : items) write_item(out, item);
}

template <class ReadItem>
auto read_each(Reader& in, size_t least_item_bytes, ReadItem read_item) {
  std::vector<decltype(read_item(in))> items;
  for (size_t left = in.count(least_item_bytes); left > 0; --left) items.push_back(read_item(in));
  return items;
}

std::vector<Label> read_labels(Reader& in) { return read_each(in, least_label_bytes, read_label); }

void write_optional(Writer& out, std::optional<double> value) {
  out.flag(value.has_value());
  if (value) out.value(*value);
}

std::optional<double> read_optional(Reader& in) {
  if (!in.flag()) return std::nullopt;
  return in.value<double>();
}

// What Moments and Model both start with.
struct Layout {
  Structure structure;
  size_t features;
  std::vector<std::string> names;
};

void write_layout(Writer& out, const Layout& layout) {
  out.value(layout.structure.type);
  out.flag(layout.structure.shared);
  out.count(layout.features);
  write_each(out, layout.names, [](Writer& to, const std::string& name) { to.list(name); });
}

Layout read_layout(Reader& in) {
  // A braced list is evaluated in order.
  return {{static_cast<CovarianceType>(in.below(3)), in.flag()},
          in.count(sizeof(double)),
          read_each(in, 8, [](Reader& from) { return from.list<std::string>(); })};
}

void write_scatter(Writer& out, const Sums& sums, const Aligned<double>& scatter) {
  if (scatter.empty()) return;
  if (!sums.layout().full()) return out.values(scatter.data(), sums.features);
  for (size_t i = 0; i < sums.features; ++i)
    out.values(&scatter[ScatterLayout::row_start(i)], i + 1);
}

bool within_magnitude(const double* values, size_t count) {
  return std::all_of(values, values + count,
                     [](double value) { return std::abs(value) <= 2 * max_magnitude; });
}

Aligned<double> read_scatter(Reader& in, const Sums& sums) {
  const size_t d = sums.features;
  const ScatterLayout layout = sums.layout();
  in.expect(layout.full() ? d * (d + 1) / 2 : d, sizeof(double));
  Aligned<double> scatter(layout.size());
  for (size_t i = 0; i < d; ++i) {
    in.values(&scatter[layout.full() ? ScatterLayout::row_start(i) : i], layout.full() ? i + 1 : 1);
    if (scatter[layout.diagonal(i)] < 0.0) fail("a sum of squares is negative");
  }
  if (!within_magnitude(scatter.data(), scatter.size())) fail("a sum of products is not finite");
  return scatter;
}

ClassSums read_class(Reader& in, const Sums& sums) {
  ClassSums entry{read_label(in), in.value<double>(), in.value<std::uint64_t>()};
  if (!(entry.weight > 0.0 && entry.weight <= max_magnitude) || entry.rows == 0) {
    fail("class ", entry.label, " has the weight ", entry.weight, " or no rows");
  }
  for (Doubles* part : {&entry.mean, &entry.mean_tail}) {
    in.expect(sums.features, sizeof(double));
    part->resize(sums.features);
    in.values(part->data(), part->size());
  }
  for (size_t j = 0; j < sums.features; ++j) {
    if (!std::isfinite(entry.mean[j] + entry.mean_tail[j])) fail("a mean is not finite");
  }
  if (!sums.structure.shared) entry.scatter = read_scatter(in, sums);
  return entry;
}

Provenance read_provenance(Reader& in, size_t classes) {
  Provenance provenance{in.list<Doubles>(), in.list<Doubles>(), in.value<double>(), in.flag(), {}};
  const Doubles& counts = provenance.counts;
  const Doubles& shrinkage = provenance.shrinkage;
  const auto is_count = [](double count) { return count > 0.0 && count <= max_magnitude; };
  const auto is_share = [](double share) { return share >= 0.0 && share <= 1.0; };
  if ((!counts.empty() && counts.size() != classes) || shrinkage.size() != counts.size() ||
      !std::all_of(counts.begin(), counts.end(), is_count) ||
      !std::all_of(shrinkage.begin(), shrinkage.end(), is_share) || !is_share(provenance.pooling)) {
    fail("the counts, shrinkage or pooling are impossible");
  }
  return provenance;
}

}  // namespace

void write(Writer& out, const Moments& moments) {
  MomentsState& state = Access::state(moments);
  const std::lock_guard<std::mutex> lock(state.mutex);
  const Sums& sums = state.sums();
  write_layout(out, {sums.structure, sums.features, sums.feature_names});
  out.flag(sums.saw_float32);
  write_each(out, sums.classes, [&](Writer& to, const ClassSums& entry) {
    write_label(to, entry.label);
    to.value(entry.weight);
    to.value(entry.rows);
    to.values(entry.mean.data(), sums.features);
    to.values(entry.mean_tail.data(), sums.features);
    write_scatter(to, sums, entry.scatter);
  });
  write_scatter(out, sums, sums.shared_scatter);
}

Moments read_moments(Reader& in, const Execution& /*execution*/) {
  Layout layout = read_layout(in);
  Moments moments(layout.structure, std::move(layout.names));
  Sums& sums = Access::state(moments).sums();
  sums.saw_float32 = in.flag();
  const size_t classes = in.count(least_label_bytes);
  if ((classes == 0 || sums.features != 0) && sums.features != layout.features) {
    fail("the number of features does not fit the names and classes");
  }
  if (classes == 0) return moments;
  sums.features = layout.features;
  check_model_size(sums.structure, classes, sums.features);
  for (size_t k = 0; k < classes; ++k) sums.classes.push_back(read_class(in, sums));
  if (sums.structure.shared) sums.shared_scatter = read_scatter(in, sums);
  const std::vector<Label> labels = sums.labels();
  check_classes(labels);
  if (!std::is_sorted(labels.begin(), labels.end())) fail("the classes are not sorted");
  return moments;
}

void write(Writer& out, const Model& model) {
  write_layout(out, {model.structure(), model.n_features(), model.feature_names()});
  write_each(out, model.classes(), write_label);
  write_each(out, model.ignored_features(), [](Writer& to, size_t j) { to.count(j); });
  out.list(model.priors());
  out.list(model.means());
  out.list(model.covariances());
  const Provenance& provenance = Access::state(model).components->provenance;
  out.list(provenance.counts);
  out.list(provenance.shrinkage);
  out.value(provenance.pooling);
  out.flag(provenance.unbiased);
}

Model read_model(Reader& in, const Execution& execution) {
  Layout layout = read_layout(in);
  ModelParameters parameters{layout.structure, layout.features};
  parameters.feature_names = std::move(layout.names);
  parameters.classes = read_labels(in);
  parameters.ignored_features = read_each(in, 8, [](Reader& from) { return from.count(1); });
  parameters.priors = in.list<Doubles>();
  parameters.means = in.list<Doubles>();
  parameters.covariances = in.list<Doubles>();
  if (parameters.classes.empty() || parameters.priors.empty()) fail("there are no classes");
  check_parameters(parameters);
  Provenance provenance = read_provenance(in, parameters.classes.size());
  return Access::model(make_model(std::move(parameters), std::move(provenance), execution));
}

void write(Writer& out, const Rule& rule) {
  write(out, rule.model());
  out.flag(rule.loss().has_value());
  if (rule.loss()) {
    write_each(out, rule.loss()->actions(), write_label);
    out.list(rule.loss()->costs());
  }
  write_optional(out, rule.options().outlier_level);
  out.value(rule.options().missing);
  write_optional(out, rule.options().nodata);
}

Rule read_rule(Reader& in, const Execution& execution) {
  const Model model = read_model(in, execution);
  std::optional<Loss> loss;
  if (in.flag()) {
    std::vector<Label> actions = read_labels(in);
    const auto costs = in.list<Doubles>();
    loss.emplace(MatrixView(costs, model.classes().size()), LossRows::actions, std::move(actions),
                 model.classes());
  }
  const RuleOptions options{read_optional(in), static_cast<Missing>(in.below(2)),
                            read_optional(in)};
  return Rule(model, loss, options);
}

}  // namespace fastbayes::detail

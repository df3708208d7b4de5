// Implements the C interface over the public C++ types. Each call checks its pointers, and turns
// any exception into a status and a text.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "fastbayes/fastbayes.h"
#include "fastbayes/fastbayes.hpp"

#ifdef _WIN32
#include <windows.h>
#endif

namespace fb = fastbayes;
using std::size_t;

struct fastbayes_rule {  // NOLINT(readability-identifier-naming)
  explicit fastbayes_rule(const fb::Rule& given) : rule(given) {
    for (const fb::Label& label : rule.model().classes()) classes.push_back(label.to_string());
    for (const fb::Label& label : rule.actions()) actions.push_back(label.to_string());
    levels.resize(rule.model().encoding() ? rule.model().n_features() : 0);
    for (size_t j = 0; j < levels.size(); ++j) {
      for (const fb::Label& level : rule.model().levels(j)) levels[j].push_back(level.to_string());
    }
  }
  fb::Rule rule;
  std::vector<std::string> classes;
  std::vector<std::string> actions;
  std::vector<std::vector<std::string>> levels;
};

struct fastbayes_moments {  // NOLINT(readability-identifier-naming)
  fb::Moments moments;
};

namespace {

#ifdef _WIN32
// The library pins itself, since unloading it would unload OpenMP from under its waiting threads.
HMODULE library;
const BOOL is_pinned =
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       reinterpret_cast<LPCWSTR>(&library), &library);
#endif

// The text has a fixed size, so that it can report that memory has run out.
thread_local std::array<char, 2048> last_error;

fastbayes_status failure(fastbayes_status status, const char* message) noexcept {
  size_t length = std::min(std::strlen(message), last_error.size() - 1);
  // A text that is too long is cut between two characters of UTF-8, and never inside one.
  while (length != 0 && (static_cast<unsigned char>(message[length]) & 0xC0U) == 0x80U) --length;
  std::memcpy(last_error.data(), message, length);
  last_error[length] = 0;
  return status;
}

fastbayes_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const fb::NonFiniteError& error) {
    return failure(FASTBAYES_NON_FINITE, error.what());
  } catch (const fb::SingularCovarianceError& error) {
    return failure(FASTBAYES_SINGULAR, error.what());
  } catch (const std::invalid_argument& error) {
    return failure(FASTBAYES_INVALID_ARGUMENT, error.what());
  } catch (const fb::FileFormatError& error) {
    return failure(FASTBAYES_FILE_FORMAT, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return failure(FASTBAYES_FILE_SYSTEM, error.what());
  } catch (const std::bad_alloc&) {
    return failure(FASTBAYES_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failure(FASTBAYES_INTERNAL, error.what());
  } catch (...) {
    return failure(FASTBAYES_INTERNAL, "an unknown error");
  }
}

template <class Work>
fastbayes_status guarded(Work work) noexcept {
  try {
    work();
    return FASTBAYES_OK;
  } catch (...) {
    return status_of_exception();
  }
}

[[noreturn]] void refuse(const char* name, const char* fault) {
  throw std::invalid_argument(std::string(name) + fault);
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(name, " is null");
  return pointer;
}

template <class Handle, class Make>
fastbayes_status create(Handle** handle, Make make) {
  return guarded([&] {
    required(handle, "the place for the handle");
    *handle = new Handle{make()};
  });
}

template <class Rows>
fb::MatrixView view_of(const Rows* rows) {
  // Under this limit no offset into the rows can overflow. It also catches a negative number that
  // was passed for a size.
  constexpr double most = 0x1p44;
  const auto span = [](size_t count, std::ptrdiff_t stride) {
    return std::max(1.0, static_cast<double>(count)) *
           std::max(1.0, std::abs(static_cast<double>(stride)));
  };
  required(rows, "rows");
  if (span(rows->rows, rows->row_stride) > most || span(rows->columns, rows->column_stride) > most)
    refuse("the sizes or strides of the rows", " are too large");
  // Strides that were left out of an initialiser would silently repeat one number.
  if ((rows->column_stride == 0 && rows->columns > 1) || (rows->row_stride == 0 && rows->rows > 1))
    refuse("a stride of the rows is 0", "; those of row-major data are its columns and 1");
  if (rows->rows != 0) required(rows->data, "the rows' data");
  return {rows->data, rows->rows, rows->columns, rows->row_stride, rows->column_stride};
}

template <class T>
fastbayes_status decide_row(const fastbayes_rule* rule, const T* row, size_t features,
                            std::int32_t* action) noexcept {
  return guarded([&] {
    required(rule, "rule")
        ->rule.decide_index({required(row, "row"), 1, features}, {required(action, "action"), 1});
  });
}

template <class Output, class Rows, class T>
fastbayes_status ask(void (fb::Rule::*query)(fb::MatrixView, Output, const fb::Execution&) const,
                     const fastbayes_rule* rule, const Rows* rows, T* out, size_t size,
                     int threads) noexcept {
  return guarded([&] {
    (required(rule, "rule")->rule.*query)(
        view_of(rows), {size != 0 ? required(out, "out") : out, size}, {threads});
  });
}

// Python could not load a file that holds any other text.
void check_utf8(const std::string& text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; })) return;
  try {
    // The conversion is only made for the exception that it throws on a malformed sequence.
    static_cast<void>(std::filesystem::u8path(text).u32string());
  } catch (const std::runtime_error&) {
    refuse("a label's text", " is not UTF-8");
  }
}

fb::LabelColumn column_of(const fastbayes_labels& labels) {
  if (labels.texts == nullptr) return fb::Span(labels.numbers, labels.count);
  for (size_t row = 0; row < labels.count; ++row) required(labels.texts[row], "a label's text");
  fb::LabelColumn column = fb::Span(labels.texts, labels.count);
  for (const fb::Label& label : column.labels()) check_utf8(label.to_string());
  return column;
}

template <class Rows>
fastbayes_status update(fastbayes_moments* handle, const Rows* rows, const fastbayes_labels* labels,
                        int threads) noexcept {
  return guarded([&] {
    fb::Moments& moments = required(handle, "moments")->moments;
    const fb::MatrixView view = view_of(rows);
    if (required(labels, "labels")->count != view.rows())
      refuse("the count of labels", " is not that of the rows");
    if (labels->count != 0 && (labels->numbers == nullptr) == (labels->texts == nullptr))
      refuse("labels", " must have either numbers or texts");
    if (labels->count == 1 && labels->weights == nullptr && labels->numbers != nullptr)
      return moments.update(view, fb::Label(*labels->numbers));
    const fb::Span<const double> weights(labels->weights,
                                         labels->weights != nullptr ? labels->count : 0);
    moments.update(view, column_of(*labels), weights, {threads});
  });
}

std::filesystem::path path_of(const char* path) {
  return std::filesystem::u8path(required(path, "path"));
}

const char* item(const std::vector<std::string>& texts, size_t index) {
  return index < texts.size() ? texts[index].c_str() : nullptr;
}

}  // namespace

const char* fastbayes_last_error() { return last_error.data(); }
const char* fastbayes_version() { return FASTBAYES_VERSION; }

fastbayes_status fastbayes_rule_load(const char* path, fastbayes_rule** rule) {
  return create(rule, [&] { return fb::load<fb::Rule>(path_of(path)); });
}

fastbayes_status fastbayes_rule_from_bytes(const void* bytes, size_t size, fastbayes_rule** rule) {
  return create(rule, [&] {
    const fb::Span saved(static_cast<const std::uint8_t*>(required(bytes, "bytes")), size);
    return fb::from_bytes<fb::Rule>(saved);
  });
}

fastbayes_status fastbayes_rule_save(const fastbayes_rule* rule, const char* path) {
  return guarded([&] { fb::save(required(rule, "rule")->rule, path_of(path)); });
}

void fastbayes_rule_free(fastbayes_rule* rule) { delete rule; }

size_t fastbayes_feature_count(const fastbayes_rule* rule) {
  return rule != nullptr ? rule->rule.model().n_features() : 0;
}
size_t fastbayes_class_count(const fastbayes_rule* rule) {
  return rule != nullptr ? rule->classes.size() : 0;
}
size_t fastbayes_action_count(const fastbayes_rule* rule) {
  return rule != nullptr ? rule->actions.size() : 0;
}
size_t fastbayes_risk_count(const fastbayes_rule* rule) {
  if (rule == nullptr) return 0;
  const std::optional<fb::Loss>& loss = rule->rule.loss();
  return loss ? loss->n_actions() : rule->classes.size();
}

const char* fastbayes_feature_name(const fastbayes_rule* rule, size_t index) {
  return rule != nullptr ? item(rule->rule.model().feature_names(), index) : nullptr;
}
const char* fastbayes_class_name(const fastbayes_rule* rule, size_t index) {
  return rule != nullptr ? item(rule->classes, index) : nullptr;
}
const char* fastbayes_action_name(const fastbayes_rule* rule, size_t index) {
  return rule != nullptr ? item(rule->actions, index) : nullptr;
}
const char* fastbayes_warning(const fastbayes_rule* rule, size_t index) {
  return rule != nullptr ? item(rule->rule.model().warnings(), index) : nullptr;
}

size_t fastbayes_level_count(const fastbayes_rule* rule, size_t feature) {
  return rule != nullptr && feature < rule->levels.size() ? rule->levels[feature].size() : 0;
}
const char* fastbayes_level_name(const fastbayes_rule* rule, size_t feature, size_t index) {
  return fastbayes_level_count(rule, feature) != 0 ? item(rule->levels[feature], index) : nullptr;
}
fastbayes_status fastbayes_level_number(const fastbayes_rule* rule, size_t feature,
                                        const char* text, double* number) {
  return guarded([&] {
    *required(number, "number") =
        required(rule, "rule")->rule.model().level_number(feature, required(text, "text"));
  });
}

fastbayes_status fastbayes_decide_row_f64(const fastbayes_rule* rule, const double* row,
                                          size_t features, int32_t* action) {
  return decide_row(rule, row, features, action);
}
fastbayes_status fastbayes_decide_row_f32(const fastbayes_rule* rule, const float* row,
                                          size_t features, int32_t* action) {
  return decide_row(rule, row, features, action);
}

fastbayes_status fastbayes_decide_f64(const fastbayes_rule* rule, const fastbayes_rows_f64* rows,
                                      int32_t* out, size_t size, int32_t threads) {
  return ask<fb::IndexOutput>(&fb::Rule::decide_index, rule, rows, out, size, threads);
}
fastbayes_status fastbayes_decide_f32(const fastbayes_rule* rule, const fastbayes_rows_f32* rows,
                                      int32_t* out, size_t size, int32_t threads) {
  return ask<fb::IndexOutput>(&fb::Rule::decide_index, rule, rows, out, size, threads);
}

fastbayes_status fastbayes_posteriors_f64(const fastbayes_rule* rule,
                                          const fastbayes_rows_f64* rows, double* out, size_t size,
                                          int32_t threads) {
  return ask(&fb::Rule::posteriors, rule, rows, out, size, threads);
}
fastbayes_status fastbayes_posteriors_f32(const fastbayes_rule* rule,
                                          const fastbayes_rows_f32* rows, float* out, size_t size,
                                          int32_t threads) {
  return ask(&fb::Rule::posteriors, rule, rows, out, size, threads);
}

fastbayes_status fastbayes_risks_f64(const fastbayes_rule* rule, const fastbayes_rows_f64* rows,
                                     double* out, size_t size, int32_t threads) {
  return ask(&fb::Rule::risk, rule, rows, out, size, threads);
}
fastbayes_status fastbayes_risks_f32(const fastbayes_rule* rule, const fastbayes_rows_f32* rows,
                                     float* out, size_t size, int32_t threads) {
  return ask(&fb::Rule::risk, rule, rows, out, size, threads);
}

fastbayes_status fastbayes_moments_new(int32_t covariance_type, int32_t shared,
                                       fastbayes_moments** moments) {
  return create(moments, [&] {
    if (covariance_type < FASTBAYES_FULL || covariance_type > FASTBAYES_SPHERICAL)
      refuse("covariance_type",
             " must be FASTBAYES_FULL, FASTBAYES_DIAGONAL or FASTBAYES_SPHERICAL");
    return fb::Moments({static_cast<fb::CovarianceType>(covariance_type), shared != 0});
  });
}

fastbayes_status fastbayes_moments_load(const char* path, fastbayes_moments** moments) {
  return create(moments, [&] { return fb::load<fb::Moments>(path_of(path)); });
}

fastbayes_status fastbayes_moments_save(const fastbayes_moments* moments, const char* path) {
  return guarded([&] { fb::save(required(moments, "moments")->moments, path_of(path)); });
}

void fastbayes_moments_free(fastbayes_moments* moments) { delete moments; }

fastbayes_status fastbayes_update_f64(fastbayes_moments* moments, const fastbayes_rows_f64* rows,
                                      const fastbayes_labels* labels, int32_t threads) {
  return update(moments, rows, labels, threads);
}
fastbayes_status fastbayes_update_f32(fastbayes_moments* moments, const fastbayes_rows_f32* rows,
                                      const fastbayes_labels* labels, int32_t threads) {
  return update(moments, rows, labels, threads);
}

fastbayes_status fastbayes_estimate(const fastbayes_moments* moments, double pooling,
                                    double shrinkage, int32_t threads, fastbayes_rule** rule) {
  return create(rule, [&] {
    fb::EstimateOptions options{pooling};
    if (shrinkage != FASTBAYES_SHRINK_IF_NEEDED)
      options.shrinkage =
          shrinkage == FASTBAYES_SHRINK_AUTOMATICALLY ? fb::Shrinkage::automatic() : shrinkage;
    return fb::Rule(required(moments, "moments")->moments.estimate(options, {threads}));
  });
}

// A libFuzzer target for the loader. Each input is tried as it is, and again with its header and
// checksums put right, so that mutations reach the parser. What loads must then work.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fastbayes/fastbayes.hpp>
#include <limits>
#include <optional>
#include <vector>

#include "file/envelope.hpp"

namespace {

namespace fb = fastbayes;

void use(const fb::Rule& rule) {
  const std::size_t d = rule.model().n_features();
  std::vector<double> rows(3 * d, 0.5);
  rows[d] = 1e300;
  if (rule.options().missing == fb::Missing::marginalize) {
    rows[2 * d] = std::numeric_limits<double>::quiet_NaN();
  }
  std::vector<std::size_t> actions(3);
  rule.decide_index({rows, d}, actions);
  for (const std::size_t action : actions) {
    if (action >= rule.actions().size()) std::abort();
  }
}

void use(const fb::Model& model) { use(fb::Rule(model)); }

void use(const fb::Moments& moments) {
  fb::Moments doubled = moments;
  doubled.merge(moments);
  use(doubled.estimate());
}

template <class T>
void try_loading(const std::vector<std::uint8_t>& bytes) {
  std::optional<T> loaded;
  try {
    loaded = fb::from_bytes<T>(bytes);
  } catch (const fb::FileFormatError&) {
    return;
  }
  const std::vector<std::uint8_t> saved = fb::to_bytes(*loaded);
  if (fb::to_bytes(fb::from_bytes<T>(saved)) != saved) std::abort();
  try {
    use(*loaded);
  } catch (const std::invalid_argument&) {
    // Sums that are each possible may still have no model.
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using fb::detail::Content;
  std::vector<std::uint8_t> bytes(data, data + size);
  try_loading<fb::Rule>(bytes);
  if (size < fb::detail::header_bytes) return 0;
  const std::uint32_t version = data[8];
  fb::detail::seal(bytes, Content::moments, version);
  try_loading<fb::Moments>(bytes);
  fb::detail::seal(bytes, Content::model, version);
  try_loading<fb::Model>(bytes);
  fb::detail::seal(bytes, Content::rule, version);
  try_loading<fb::Rule>(bytes);
  return 0;
}

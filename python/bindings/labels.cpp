// Converts labels between Python and C++, and turns a column of them into codes in one pass.
#include <cstring>
#include <string>

#include "bindings.hpp"

namespace fastbayes::python {
namespace {

using std::size_t;

// Ctrl-C is looked for once in so many rows.
constexpr int rows_per_poll = 1 << 14;
// Items whose bytes make a number below this get their codes from a plain array.
constexpr size_t small_label_limit = 1024;
// The hash table starts with 2 to this power slots, and doubles to keep so many for each code. A
// sparse table makes the first probe right, and its branch predictable.
constexpr int first_slot_bits = 8;
constexpr size_t slots_per_code = 16;
const size_t most_classes = internal::most_classes();

Label label_of(py::handle value) {
  if (py::isinstance<py::str>(value)) return {std::string(py::reinterpret_borrow<py::str>(value))};
  if (py::isinstance<py::bool_>(value)) return {value.cast<bool>()};
  if (py::isinstance<py::int_>(value)) return {value.cast<std::int64_t>()};
  return {value.cast<double>()};
}

// Gives equal items equal codes, in order of appearance. `Bytes` is the size of an item, or 0 if
// that is known only at run time.
template <size_t Bytes>
class ItemEncoder {
  static_assert(Bytes <= 8, "An item of a known size is read as one 64-bit word.");

 public:
  ItemEncoder(const char* items, py::ssize_t stride, size_t bytes)
      : items_(items), stride_(stride), bytes_(bytes) {}

  // Returns the first row of each code. It stops at the first code past the limit on classes, and
  // the caller must then refuse the labels, since the later codes are not set.
  std::vector<size_t> encode(size_t rows, std::uint32_t* codes, const Execution& execution) {
    for (size_t first = 0; first < rows; first += rows_per_poll) {
      execution.progress(first, rows);
      const size_t end = std::min<size_t>(rows, first + rows_per_poll);
      for (size_t row = copy_small_codes(first, end, codes); row < end;
           row = copy_small_codes(row + 1, end, codes)) {
        codes[row] = code_of(row);
        if (codes[row] == most_classes) return first_rows_;
      }
    }
    return first_rows_;
  }

 private:
  static constexpr std::uint32_t vacant = ~std::uint32_t{0};
  struct Slot {
    std::uint64_t hash = 0;
    std::uint32_t code = vacant;
  };

  const char* item(size_t row) const { return items_ + static_cast<py::ssize_t>(row) * stride_; }

  // Returns the bytes of an item of a known size, as one number.
  static std::uint64_t word_at(const char* item) {
    std::uint64_t word = 0;
    std::memcpy(&word, item, Bytes);
    return word;
  }

  // Most labels are small integers, which need no hashing once they have been seen. Returns the
  // first row that has another label, or else `end`.
  size_t copy_small_codes(size_t row, size_t end, std::uint32_t* codes) const {
    if constexpr (Bytes != 0) {
      const py::ssize_t stride = stride_;
      for (const char* at = item(row); row < end; ++row, at += stride) {
        const std::uint64_t word = word_at(at);
        if (word >= small_codes_.size() || small_codes_[word] == vacant) break;
        codes[row] = small_codes_[word];
      }
    }
    return row;
  }

  std::uint32_t code_of(size_t row) {
    const std::uint64_t hash = hash_of(row);
    const Slot* slot = &find(hash, row);
    if (slot->code != vacant) return slot->code;
    const std::uint32_t code = insert(hash, row).code;
    if (Bytes != 0 && word_at(item(row)) < small_codes_.size())
      small_codes_[word_at(item(row))] = code;
    return code;
  }

  // The hash is one to one for items of up to eight bytes, so those of a known size need no
  // comparison.
  std::uint64_t hash_of(size_t row) const {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    std::uint64_t hash = 0;
    const auto mix = [&](std::uint64_t word) {
      hash = (hash ^ word ^ (word >> 32)) * golden_ratio;
    };
    std::uint64_t word = 0;
    if constexpr (Bytes != 0) {
      mix(word_at(item(row)));
    } else if (bytes_ < sizeof word) {
      std::memcpy(&word, item(row), bytes_);
      mix(word);
    } else {
      // The last word overlaps the one before, so that it does not read past the item.
      for (size_t at = 0; at < bytes_; at += sizeof word) {
        std::memcpy(&word, item(row) + std::min(at, bytes_ - sizeof word), sizeof word);
        mix(word);
      }
    }
    return hash;
  }

  // Returns the slot of this row's item, or the vacant slot where it belongs. Most slots are always
  // vacant, so the search ends.
  Slot& find(std::uint64_t hash, size_t row) {
    for (size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[at];
      if (slot.code == vacant) return slot;
      if (slot.hash == hash &&
          (Bytes != 0 || std::memcmp(item(first_rows_[slot.code]), item(row), bytes_) == 0)) {
        return slot;
      }
    }
  }

  Slot& insert(std::uint64_t hash, size_t row) {
    if (slots_per_code * first_rows_.size() >= slots_.size()) {
      --shift_;
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.code != vacant) find(slot.hash, first_rows_[slot.code]) = slot;
      }
    }
    Slot& slot = find(hash, row);
    slot = {hash, static_cast<std::uint32_t>(first_rows_.size())};
    first_rows_.push_back(row);
    return slot;
  }

  const char* items_;
  py::ssize_t stride_;
  size_t bytes_;
  // A hash, shifted right by this much, is the first slot to try.
  int shift_ = 64 - first_slot_bits;
  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << first_slot_bits);
  std::vector<std::uint32_t> small_codes_ = std::vector<std::uint32_t>(small_label_limit, vacant);
  std::vector<size_t> first_rows_;
};

// Returns a code for each item of a 1-D array, and the first row of each code. Items are compared
// by their bytes.
std::pair<Codes, std::vector<size_t>> encode_items(const py::array& items) {
  const auto rows = static_cast<size_t>(items.shape(0));
  Codes codes(items.shape(0));
  const auto encode_as = [&, data = static_cast<const char*>(items.data()),
                          stride = items.strides(0), bytes = static_cast<size_t>(items.itemsize()),
                          out = codes.mutable_data()](auto size) {
    return without_gil({1, py::none()}, [&](const Execution& execution) {
      return ItemEncoder<size.value>(data, stride, bytes).encode(rows, out, execution);
    });
  };
  switch (items.itemsize()) {
    case 1: return {codes, encode_as(std::integral_constant<size_t, 1>())};
    case 2: return {codes, encode_as(std::integral_constant<size_t, 2>())};
    case 4: return {codes, encode_as(std::integral_constant<size_t, 4>())};
    case 8: return {codes, encode_as(std::integral_constant<size_t, 8>())};
    default: return {codes, encode_as(std::integral_constant<size_t, 0>())};
  }
}

// Does the work of encode_items for an array of Python objects. It raises what Python does for an
// object that cannot be hashed or compared.
std::pair<Codes, std::vector<size_t>> encode_objects(const py::array& objects) {
  Codes codes(objects.shape(0));
  std::uint32_t* out = codes.mutable_data();
  std::vector<size_t> first_rows;
  const py::dict code_of;
  for (py::ssize_t row = 0; row < codes.size() && first_rows.size() <= most_classes; ++row) {
    if (row % rows_per_poll == 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    PyObject* object = *static_cast<PyObject* const*>(objects.data(row));
    if (PyObject* code = PyDict_GetItemWithError(code_of.ptr(), object)) {
      out[row] = static_cast<std::uint32_t>(PyLong_AsLong(code));
      continue;
    }
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    out[row] = static_cast<std::uint32_t>(first_rows.size());
    first_rows.push_back(static_cast<size_t>(row));
    code_of[object] = out[row];
  }
  return {codes, first_rows};
}

}  // namespace

py::object value_of(const Label& label) {
  switch (label.kind()) {
    case Label::Kind::boolean: return py::bool_(label.number() != 0);
    case Label::Kind::integer: return py::int_(label.number());
    case Label::Kind::real: return py::float_(static_cast<double>(label.number()));
    default: return py::str(label.text());
  }
}

void bind_labels(py::module_& module) {
  py::class_<Label>(module, "Label")
      .def(py::init([](py::handle value, unsigned char storage) {
        return internal::stored_as(label_of(value), storage);
      }))
      .def_property_readonly("value", &value_of)
      .def_property_readonly("storage", &internal::storage_of);
  module.def("encode_items", &encode_items);
  module.def("encode_objects", &encode_objects);
  module.def("check_class_count", &internal::check_class_count);
}

}  // namespace fastbayes::python

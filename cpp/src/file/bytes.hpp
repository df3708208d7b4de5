// Writes and reads the little-endian values and lists that a file is made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "fastbayes/view.hpp"
#include "platform/disk.hpp"
#include "support/text.hpp"

namespace fastbayes::detail {

// The count that starts a list takes this many bytes, and so even an empty list does.
constexpr std::size_t count_bytes = sizeof(std::uint64_t);

class Writer {
 public:
  template <class T>
  void values(const T* data, std::size_t count) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(data);
    bytes.insert(bytes.end(), first, first + count * sizeof(T));
  }
  template <class T>
  void value(T one) {
    values(&one, 1);
  }
  void flag(bool set) { value<std::uint8_t>(set ? 1 : 0); }
  void count(std::size_t size) { value<std::uint64_t>(size); }
  template <class Container>
  void list(const Container& items) {
    count(items.size());
    values(items.data(), items.size());
  }

  Bytes bytes;
  // This is the lowest format version that holds what has been written.
  std::uint32_t version = 1;
};

// A Reader throws std::invalid_argument rather than read, or allocate for, more than is there.
class Reader {
 public:
  explicit Reader(Span<const std::uint8_t> bytes, std::uint32_t version = 1)
      : next_(bytes.begin()), left_(bytes.size()), version_(version) {}

  std::uint32_t version() const { return version_; }

  void expect(std::uint64_t count, std::size_t item_bytes) const {
    if (count > left_ / item_bytes) fail("a list is longer than the rest of the file");
  }
  template <class T>
  void values(T* out, std::size_t count) {
    expect(count, sizeof(T));
    if (count != 0) std::memcpy(out, next_, count * sizeof(T));
    next_ += count * sizeof(T);
    left_ -= count * sizeof(T);
  }
  template <class T>
  T value() {
    T one{};
    values(&one, 1);
    return one;
  }
  // Reads a one-byte code, which must be below the limit.
  std::uint8_t below(unsigned limit) {
    const auto code = value<std::uint8_t>();
    if (code >= limit) fail("the code ", std::size_t{code}, " is unknown");
    return code;
  }
  bool flag() { return below(2) == 1; }
  // Reads the length of a list whose items each take at least this many bytes.
  std::size_t count(std::size_t item_bytes) {
    const auto size = value<std::uint64_t>();
    expect(size, item_bytes);
    return static_cast<std::size_t>(size);
  }
  template <class Container>
  Container list() {
    Container items(count(sizeof(typename Container::value_type)), {});
    values(items.data(), items.size());
    return items;
  }
  bool at_end() const { return left_ == 0; }

 private:
  const std::uint8_t* next_;
  std::size_t left_;
  std::uint32_t version_;
};

template <class Item, class WriteItem>
void write_each(Writer& out, const std::vector<Item>& items, WriteItem write_item) {
  out.count(items.size());
  for (const Item& item : items) write_item(out, item);
}

template <class ReadItem>
auto read_each(Reader& in, std::size_t least_item_bytes, ReadItem read_item) {
  std::vector<decltype(read_item(in))> items;
  for (std::size_t left = in.count(least_item_bytes); left > 0; --left)
    items.push_back(read_item(in));
  return items;
}

inline void write_texts(Writer& out, const std::vector<std::string>& texts) {
  write_each(out, texts, [](Writer& to, const std::string& each) { to.list(each); });
}

inline std::vector<std::string> read_texts(Reader& in) {
  return read_each(in, count_bytes, [](Reader& from) { return from.list<std::string>(); });
}

}  // namespace fastbayes::detail

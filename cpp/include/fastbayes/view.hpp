// Declares the views through which calls read rows and write results. A view owns nothing. Its
// memory must last until the call returns, and the library keeps no pointer to it after that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "fastbayes/export.hpp"
#include "fastbayes/scalar_type.hpp"

namespace fastbayes {
namespace detail {

template <class Container, class = void>
struct HasRows : std::false_type {};
template <class Container>
struct HasRows<Container, std::void_t<decltype(std::declval<Container&>().rows())>>
    : std::true_type {};

// Matrix classes are left out: data() does not tell their storage order, and a guess would
// transpose silently.
template <class Container>
using ElementOf =
    std::enable_if_t<!HasRows<Container>::value,
                     std::remove_pointer_t<decltype(std::declval<Container&>().data())>>;

template <class T>
constexpr ScalarType scalar_type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "rows hold integers, float or double");
  if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? ScalarType::float32 : ScalarType::float64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? ScalarType::int8 : ScalarType::uint8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? ScalarType::int16 : ScalarType::uint16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? ScalarType::int32 : ScalarType::uint32;
  } else {
    return std::is_signed_v<T> ? ScalarType::int64 : ScalarType::uint64;
  }
}

}  // namespace detail

/// Views consecutive elements, given as a pointer and a size, or a container such as std::vector.
template <class T>
class Span {
 public:
  Span() = default;
  Span(T* data, std::size_t size) : data_(data), size_(size) {}
  template <class Container, class = std::enable_if_t<std::is_same_v<
                                 const detail::ElementOf<Container>, std::add_const_t<T>>>>
  Span(Container&& values) : data_(values.data()), size_(values.size()) {}

  T* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  T& operator[](std::size_t index) const noexcept { return data_[index]; }
  T* begin() const noexcept { return data_; }
  T* end() const noexcept { return data_ + size_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Views read-only rows of features, of any ScalarType, with any strides and alignment.
class MatrixView {
 public:
  /// Element (i, j) is data[i * columns + j].
  template <class T>
  MatrixView(const T* data, std::size_t rows, std::size_t columns)
      : MatrixView(data, rows, columns, static_cast<std::ptrdiff_t>(columns), 1) {}

  /// Element (i, j) is data[i * row_stride + j * column_stride].
  template <class T>
  MatrixView(const T* data, std::size_t rows, std::size_t columns, std::ptrdiff_t row_stride,
             std::ptrdiff_t column_stride)
      : MatrixView(data, detail::scalar_type_of<T>(), rows, columns,
                   row_stride * std::ptrdiff_t{sizeof(T)},
                   column_stride * std::ptrdiff_t{sizeof(T)}) {}

  /// Takes a type that is known only at run time. These strides count bytes, not elements.
  MatrixView(const void* data, ScalarType type, std::size_t rows, std::size_t columns,
             std::ptrdiff_t row_bytes, std::ptrdiff_t column_bytes)
      : data_(data),
        type_(type),
        rows_(rows),
        columns_(columns),
        row_bytes_(row_bytes),
        column_bytes_(column_bytes) {}

  /// Views a container of whole rows, one after the other.
  /// Throws std::invalid_argument if the last row is incomplete.
  template <class Container, class = detail::ElementOf<const Container>>
  MatrixView(const Container& values, std::size_t columns)
      : MatrixView(values.data(), columns == 0 ? 0 : values.size() / columns, columns) {
    if (rows_ * columns != values.size()) {
      throw std::invalid_argument("the number of values is not a multiple of the columns");
    }
  }

  /// Views a container as one row.
  template <class Container, class = detail::ElementOf<const Container>>
  MatrixView(const Container& row) : MatrixView(row.data(), 1, row.size()) {}

  const void* data() const noexcept { return data_; }
  ScalarType type() const noexcept { return type_; }
  std::size_t rows() const noexcept { return rows_; }
  std::size_t columns() const noexcept { return columns_; }
  std::ptrdiff_t row_bytes() const noexcept { return row_bytes_; }
  std::ptrdiff_t column_bytes() const noexcept { return column_bytes_; }

 private:
  const void* data_;
  ScalarType type_;
  std::size_t rows_;
  std::size_t columns_;
  std::ptrdiff_t row_bytes_;
  std::ptrdiff_t column_bytes_;
};

/// Views the room for float or double results, which are row-major. It must have exactly the
/// result's size.
class RealOutput {
 public:
  RealOutput(double* data, std::size_t size) : data_(data), size_(size), single_(false) {}
  RealOutput(float* data, std::size_t size) : data_(data), size_(size), single_(true) {}
  template <class Container,
            class = std::enable_if_t<std::is_floating_point_v<detail::ElementOf<Container>>>>
  RealOutput(Container& values) : RealOutput(values.data(), values.size()) {}

 private:
  friend struct detail::Access;
  void* data_;
  std::size_t size_;
  bool single_;
};

/// Views the room for indices, in any integer type that holds the largest index.
class IndexOutput {
 public:
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  IndexOutput(T* data, std::size_t size)
      : data_(data),
        size_(size),
        item_bytes_(sizeof(T)),
        largest_(static_cast<std::uint64_t>(std::numeric_limits<T>::max())) {}
  template <class Container,
            class = std::enable_if_t<std::is_integral_v<detail::ElementOf<Container>>>>
  IndexOutput(Container& values) : IndexOutput(values.data(), values.size()) {}

 private:
  friend struct detail::Access;
  void* data_;
  std::size_t size_;
  std::size_t item_bytes_;
  std::uint64_t largest_;
  const void* table_ = nullptr;
};

}  // namespace fastbayes

#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/aligned.hpp"
#include "support/lazy.hpp"

namespace fastbayes::detail {

// One array in both precisions. The float32 copy is made when a batch first needs it.
class Numbers {
 public:
  Numbers() = default;
  explicit Numbers(Aligned<double> values)
      : own_(std::move(values)), wide_(own_.data()), size_(own_.size()) {}
  explicit Numbers(const std::vector<double>& values)
      : Numbers(Aligned<double>(values.begin(), values.end())) {}

  // Without a copy, of values that outlive it.
  template <class Container>
  static Numbers over(const Container& values) {
    Numbers view;
    view.wide_ = values.data();
    view.size_ = values.size();
    return view;
  }

  template <class T>
  const T* as() const {
    if constexpr (std::is_same_v<T, float>) {
      return narrow_.get([this] { return Aligned<float>(wide_, wide_ + size_); }).data();
    } else {
      return wide_;
    }
  }

 private:
  Aligned<double> own_;
  const double* wide_ = nullptr;
  std::size_t size_ = 0;
  Lazy<Aligned<float>> narrow_;
};

}  // namespace fastbayes::detail

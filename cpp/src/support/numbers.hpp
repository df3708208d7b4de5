// Numbers offers one array of a model in both precisions.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/aligned.hpp"
#include "support/lazy.hpp"

namespace fastbayes::detail {

// The float32 array is made when a batch first needs it. Copies of a Numbers share both arrays, so
// they are cheap.
class Numbers {
 public:
  Numbers() = default;
  explicit Numbers(Aligned<double> values) : Numbers(over(values)) {
    held_->own = std::move(values);
  }
  explicit Numbers(const std::vector<double>& values)
      : Numbers(Aligned<double>(values.begin(), values.end())) {}

  // Views the values without copying them, so they must outlive the result.
  template <class Container>
  static Numbers over(const Container& values) {
    Numbers view;
    view.wide_ = values.data();
    view.held_ = std::make_shared<Held>();
    view.held_->size = values.size();
    return view;
  }

  template <class T>
  const T* as() const {
    if constexpr (std::is_same_v<T, float>) {
      return held_->narrow.get([this] { return Aligned<float>(wide_, wide_ + held_->size); })
          .data();
    } else {
      return wide_;
    }
  }

 private:
  struct Held {
    Aligned<double> own;
    std::size_t size = 0;
    Lazy<Aligned<float>> narrow;
  };
  const double* wide_ = nullptr;
  std::shared_ptr<Held> held_;
};

}  // namespace fastbayes::detail

#pragma once

#include <atomic>
#include <memory>

#include "platform/compiler.hpp"

namespace fastbayes::detail {

// A value of an immutable object that few of its users need. There is no lock for a fork to leave
// held; at worst two threads both make the value.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete held_.load(); }

  template <class Make>
  const T& get(Make make) const {
    const T* held = held_.load(std::memory_order_acquire);
    return held != nullptr ? *held : fill(make);
  }

 private:
  template <class Make>
  FASTBAYES_NOINLINE const T& fill(Make make) const {
    // In place, since T may be one that cannot move.
    std::unique_ptr<const T> made(new T(make()));
    const T* earlier = nullptr;
    return held_.compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
  }

  mutable std::atomic<const T*> held_{nullptr};
};

}  // namespace fastbayes::detail

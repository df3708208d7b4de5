// A Lazy holds a part of an immutable object that few of its users need, and makes it on first use.
#pragma once

#include <atomic>
#include <memory>

#include "platform/compiler.hpp"

namespace fastbayes::detail {

// Threads may share one. There is no lock for a fork to leave held; at worst two threads both make
// the value, and one copy is dropped.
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
    // The value is made in place, since T may be a type that cannot move.
    std::unique_ptr<const T> made(new T(make()));
    const T* earlier = nullptr;
    return held_.compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
  }

  mutable std::atomic<const T*> held_{nullptr};
};

}  // namespace fastbayes::detail

#pragma once

#include <atomic>
#include <memory>

namespace fastbayes::detail {

// A value of an immutable object that few of its users need. There is no lock for a fork to leave
// held; at worst two threads both make the value.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(Lazy&& other) noexcept : held_(other.held_.exchange(nullptr)) {}
  Lazy& operator=(Lazy&& other) noexcept {
    delete held_.exchange(other.held_.exchange(nullptr));
    return *this;
  }
  ~Lazy() { delete held_.load(); }

  template <class Make>
  const T& get(Make make) const {
    const Holder* held = held_.load(std::memory_order_acquire);
    return held != nullptr ? **held : fill(make);
  }

 private:
  // A shared_ptr can be destroyed where T is incomplete.
  using Holder = std::shared_ptr<const T>;

  template <class Make>
  __attribute__((noinline)) const T& fill(Make make) const {
    auto made = std::make_unique<const Holder>(new T(make()));
    const Holder* earlier = nullptr;
    return held_.compare_exchange_strong(earlier, made.get()) ? **made.release() : **earlier;
  }

  mutable std::atomic<const Holder*> held_{nullptr};
};

}  // namespace fastbayes::detail

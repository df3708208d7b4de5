// An Arena keeps several arrays in one allocation, since for a small batch allocating costs more
// than scoring.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "support/aligned.hpp"

namespace fastbayes::detail {

class Arena {
 public:
  // Calls layout(place) twice, first to measure the arrays and then to set their pointers. `layout`
  // must call place(pointer, count) for each array. The arrays start on cache lines, are not
  // initialised, and last until the arena ends or allocates again.
  template <class Layout>
  void allocate(Layout layout) {
    std::size_t bytes = line_bytes;
    layout([&](auto*& array, std::size_t count) { bytes += padded(count * sizeof *array); });
    memory_.reset(::operator new(bytes));
    const auto address = reinterpret_cast<std::uintptr_t>(memory_.get());
    char* next = static_cast<char*>(memory_.get()) + (padded(address) - address);
    layout([&](auto*& array, std::size_t count) {
      array = reinterpret_cast<std::remove_reference_t<decltype(array)>>(next);
      next += padded(count * sizeof *array);
    });
  }

 private:
  static constexpr std::size_t line_bytes = 64;
  static std::size_t padded(std::size_t bytes) { return round_up(bytes, line_bytes); }

  struct Release {
    void operator()(void* memory) const { ::operator delete(memory); }
  };
  std::unique_ptr<void, Release> memory_;
};

}  // namespace fastbayes::detail

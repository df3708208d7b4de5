// This header lends room for the work on a few rows. Small room is on the stack and larger room is
// borrowed, so that one row seldom needs an allocation.
#pragma once

#include <cstddef>
#include <optional>

#include "platform/compiler.hpp"
#include "support/arena.hpp"

namespace fastbayes::detail {

// Borrows one of a fixed set of buffers, without a lock. It allocates only if the size is past
// theirs, or all are in use.
class Scratch {
 public:
  explicit Scratch(std::size_t numbers);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  double* data() const { return data_; }

 private:
  struct Buffer;
  Buffer* borrowed_ = nullptr;
  Arena own_;
  double* data_ = nullptr;
};

// Calls work(room) with room for this many numbers, which starts on a cache line and is not
// initialised. It is never inlined, so that a caller's loop does not pile up the stack.
template <class Work>
FASTBAYES_NOINLINE void with_scratch(std::size_t numbers, Work work) {
  // The room takes at most 16 KiB of the stack, since some hosts give a thread only 128 KiB.
  constexpr std::size_t most_stack_numbers = 2048;
  constexpr std::size_t line_bits = 512;
  std::optional<Scratch> borrowed;
  work(numbers > most_stack_numbers
           ? borrowed.emplace(numbers).data()
           : static_cast<double*>(FASTBAYES_ALLOCA(numbers * sizeof(double), line_bits)));
}

}  // namespace fastbayes::detail

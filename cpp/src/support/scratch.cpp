// This file holds the static buffers that a Scratch borrows. An atomic flag claims each one.
#include "support/scratch.hpp"

#include <array>
#include <atomic>

namespace fastbayes::detail {

struct alignas(64) Scratch::Buffer {
  // A buffer has 256 KiB, which holds the work on a row of 8,000 features, or on one for 5,000
  // classes.
  std::array<double, 32768> numbers;
  std::atomic<bool> in_use;
};

Scratch::Scratch(std::size_t numbers) {
  // Spare buffers cost little, since pages that are never touched take no memory.
  constexpr std::size_t most_borrowers = 64;
  static std::array<Buffer, most_borrowers> buffers;
  for (Buffer& buffer : buffers) {
    if (numbers > buffer.numbers.size()) break;
    if (buffer.in_use.exchange(true, std::memory_order_acquire)) continue;
    borrowed_ = &buffer;
    data_ = buffer.numbers.data();
    return;
  }
  own_.allocate([&](auto place) { place(data_, numbers); });
}

Scratch::~Scratch() {
  if (borrowed_ != nullptr) borrowed_->in_use.store(false, std::memory_order_release);
}

}  // namespace fastbayes::detail

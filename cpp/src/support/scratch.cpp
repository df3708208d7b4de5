#include "support/scratch.hpp"

#include <array>
#include <atomic>

namespace fastbayes::detail {

struct alignas(64) Scratch::Buffer {
  // 192 KiB, which holds a row of 2,048 features with 1,000 classes and as many actions.
  std::array<double, 24576> numbers;
  std::atomic<bool> in_use;
};

Scratch::Scratch(std::size_t numbers) {
  // Pages that are never touched take no memory.
  static std::array<Buffer, 64> buffers;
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

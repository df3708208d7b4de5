// Merges the results of parallel tasks in a fixed order, so that the bits do not depend on threads.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <map>
#include <mutex>
#include <utility>

namespace fastbayes::detail {

// Calls absorb(total, part) for the tasks 0, 1, 2, ... in that order, whenever each one finishes.
template <class Total>
class OrderedMerge {
 public:
  // At most `window` results exist at a time.
  OrderedMerge(Total& total, std::size_t window) : total_(total), window_(window) {}

  // Tasks must be started in increasing order, or this could wait forever.
  template <class Compute>
  void add(std::size_t task, Compute compute) {
    std::unique_lock<std::mutex> lock(mutex_);
    advanced_.wait(lock, [&] { return failed_ || task < next_ + window_; });
    if (failed_) return;
    try {
      lock.unlock();
      Total part = compute();
      lock.lock();
      waiting_.emplace(task, std::move(part));
      while (!waiting_.empty() && waiting_.begin()->first == next_) {
        auto ready = waiting_.extract(waiting_.begin());
        // next_ stays put meanwhile, so no other thread merges.
        lock.unlock();
        absorb(total_, std::move(ready.mapped()));
        lock.lock();
        ++next_;
        advanced_.notify_all();
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      failed_ = true;
      advanced_.notify_all();
      throw;
    }
  }

 private:
  Total& total_;
  const std::size_t window_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::map<std::size_t, Total> waiting_;
  std::size_t next_ = 0;
  bool failed_ = false;
};

}  // namespace fastbayes::detail

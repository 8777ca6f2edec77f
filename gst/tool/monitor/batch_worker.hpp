// Processes items in a thread of its own, so that a slow output blocks no stream.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <vector>

#include "base/units.hpp"

namespace earmark::tool {

template <typename Item>
class BatchWorker {
 public:
  /// `process_items` gets the items in order, at most once in each `min_interval`. If it throws,
  /// the worker ends.
  BatchWorker(std::function<void(std::vector<Item>)> process_items, Duration min_interval)
      : process_items_(std::move(process_items)), min_interval_(min_interval) {}
  BatchWorker(const BatchWorker&) = delete;
  BatchWorker& operator=(const BatchWorker&) = delete;
  ~BatchWorker() { request_stop(); }

  /// Thread-safe.
  void push_item(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
    condition_.notify_one();
  }

  /// The worker ends when it has processed the remaining items.
  void request_stop() { stop_source_.request_stop(); }

  /// Returns whether the worker has ended by `deadline`.
  bool wait_for_thread(std::chrono::steady_clock::time_point deadline) const {
    return thread_result_.wait_until(deadline) == std::future_status::ready;
  }
  /// Waits for the end, and throws the exception of `process_items`, if there was one.
  void rethrow_exception() { thread_result_.get(); }

 private:
  void process_batches() {
    const std::stop_token stop_token = stop_source_.get_token();
    std::unique_lock lock(mutex_);
    while (condition_.wait(lock, stop_token, [this] { return !items_.empty(); })) {
      std::vector<Item> items = std::exchange(items_, {});
      lock.unlock();
      process_items_(std::move(items));
      lock.lock();
      condition_.wait_for(lock, stop_token, min_interval_, [] { return false; });
    }
  }

  std::function<void(std::vector<Item>)> process_items_;
  Duration min_interval_;
  std::mutex mutex_;
  std::condition_variable_any condition_;
  std::vector<Item> items_;
  std::stop_source stop_source_;
  std::future<void> thread_result_ =
      std::async(std::launch::async, &BatchWorker::process_batches, this);
};

}  // namespace earmark::tool

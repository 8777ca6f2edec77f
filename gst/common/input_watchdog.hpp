// Detects that a live source has stopped sending buffers.
#pragma once

#include <atomic>
#include <functional>

#include "common/element.hpp"
#include "common/periodic_timer.hpp"

namespace earmark::gst {

/// Counts the time for which a playing element gets no buffer.
class InputWatchdog {
 public:
  /// `on_timeout` runs in a thread pool, with the stream lock of the element's sink pad held.
  InputWatchdog(const Element& element, std::function<void()> on_timeout)
      : element_(element), on_timeout_(std::move(on_timeout)) {}

  /// The time by which a buffer must be overdue. 0 disables the watchdog.
  void set_timeout(Duration timeout) { timeout_ = timeout; }
  /// Restarts the count. The next buffer is due after `buffer_duration` or upstream's latency,
  /// whichever is longer.
  void record_buffer(Duration buffer_duration);
  void stop_timer() { timer_.stop_timer(); }

 private:
  void handle_tick();
  void check_timeout();

  const Element& element_;
  std::function<void()> on_timeout_;
  Duration buffer_duration_{};
  std::atomic<Duration> timeout_{};
  std::atomic<std::size_t> idle_tick_count_ = 0;
  PeriodicTimer timer_{element_.get_gst_element(), [this] { handle_tick(); }};
};

}  // namespace earmark::gst

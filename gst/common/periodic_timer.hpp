// Calls a function of an element at a fixed interval.
#pragma once

#include <functional>

#include "common/pts_range.hpp"

namespace earmark::gst {

/// It uses the system clock, since a source's own clock stops when the source does. It must be a
/// member of the element's implementation.
class PeriodicTimer {
 public:
  static constexpr std::chrono::milliseconds tick_interval{100};

  /// All timers share the clock's thread, so `on_tick` must not push, query or post. It may still
  /// be running after stop_timer().
  PeriodicTimer(GstElement* element, std::function<void()> on_tick)
      : element_(element), on_tick_(std::move(on_tick)) {}
  PeriodicTimer(const PeriodicTimer&) = delete;
  PeriodicTimer& operator=(const PeriodicTimer&) = delete;
  ~PeriodicTimer() { stop_timer(); }

  bool is_running() const { return clock_id_ != nullptr; }
  /// Does nothing if it is running.
  void start_timer();
  void stop_timer();

 private:
  GstElement* element_;
  std::function<void()> on_tick_;
  GstClockID clock_id_ = nullptr;
};

}  // namespace earmark::gst

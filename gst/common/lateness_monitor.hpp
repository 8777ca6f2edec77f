// Warns when the look-ahead makes a file's audio late for playback.
#pragma once

#include "common/element.hpp"
#include "common/pad_helpers.hpp"

namespace earmark::gst {

/// A pipeline compensates for latency only if it is live. Otherwise the demuxer must read the
/// look-ahead's audio early, which it cannot if another branch's queue is full.
class LatenessMonitor {
 public:
  explicit LatenessMonitor(const Element& element) : element_(element) {}

  /// Call before pushing a buffer with `running_time`, when the input has reached
  /// `input_running_time`. Posts at most one warning until reset().
  void check_buffer(Duration running_time, Duration input_running_time) {
    if (running_time < next_check_time_) return;
    next_check_time_ = running_time + check_interval;
    GstElement* element = element_.get_gst_element();
    const Duration clock_time = get_clock_running_time(element).value_or(Duration{});
    // If the input is late too, the look-ahead is not the cause.
    if (clock_time < running_time + check_interval || clock_time > input_running_time) return;
    next_check_time_ = Duration::max();
    if (query_live_latency(element_.get_sink_pad()) || !has_synchronised_sink()) return;
    const std::string text = fmt::format(
        "the look-ahead makes the audio {:.1f} s late: add \"queue max-size-time={} "
        "max-size-buffers=0 max-size-bytes=0\" to each other branch, such as the video's",
        to_seconds(clock_time - running_time), to_clock_time(max_delay_ + std::chrono::seconds{1}));
    GST_ELEMENT_WARNING(element, CORE, CLOCK, ("%s", text.c_str()), (nullptr));
  }

  void set_max_delay(Duration max_delay) { max_delay_ = max_delay; }
  void reset() { next_check_time_ = {}; }

 private:
  static constexpr std::chrono::milliseconds check_interval{100};

  /// A sink answers a LATENCY query as live if it waits for the clock.
  bool has_synchronised_sink() const {
    const auto query = adopt_ref(gst_query_new_latency());
    gboolean is_live = FALSE;
    if (gst_element_query(find_pipeline(element_.get_gst_element()).get(), query.get()))
      gst_query_parse_latency(query.get(), &is_live, nullptr, nullptr);
    return is_live;
  }

  const Element& element_;
  Duration max_delay_{};
  Duration next_check_time_{};
};

}  // namespace earmark::gst

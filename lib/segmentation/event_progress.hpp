// How far a stream's sound events are known.
#pragma once

#include <algorithm>
#include <vector>

#include "segmentation/segment.hpp"

namespace earmark {

/// Reports that the time from `start` to `end` has been scored. Every event that starts before
/// `end` has been reported as ended, or is one of `open_events`.
struct EventProgress {
  Duration start{};
  Duration end{};
  /// Each ends where it was last present. A later report may extend it from there.
  std::vector<Segment> open_events = {};
  /// The maximum duration by which get_final_time() lags the input.
  Duration max_delay{};
  /// Set in the empty report that starts each contiguous range of audio, whose times may have
  /// jumped.
  bool is_range_start = false;

  /// No later report changes whether an event that `is_selected` accepts covers an earlier time.
  Duration get_final_time(const auto& is_selected) const {
    Duration time = end;
    for (const Segment& event : open_events) {
      if (is_selected(event)) time = std::min(time, event.end);
    }
    return time;
  }
};

}  // namespace earmark

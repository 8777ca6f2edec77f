// Merges the classes and the sound events that open a gate into one sequence in time order.
#pragma once

#include <deque>
#include <string>

#include "segmentation/event_progress.hpp"
#include "segmentation/gate_timeline.hpp"

namespace earmark {

/// Sound events are reported after their audio. While any are selected, each range of audio is
/// held until they are final for it.
class GateSelector {
 public:
  void set_event_labels(std::vector<std::string> labels) { event_labels_ = std::move(labels); }
  /// The maximum duration for which audio is held.
  Duration get_max_delay() const {
    return event_labels_.empty() ? Duration{} : progress_.max_delay;
  }

  /// Audio must be added in time order. `is_selected` is the result for its class.
  void add_audio(Duration start, Duration end, bool is_selected);
  void add_ended_event(const Segment& event) { ended_events_.push_back(event); }
  void add_progress(EventProgress progress) { progress_ = std::move(progress); }
  /// Adds the audio that is final to `timeline`, and any that has been held for `max_hold`.
  void release_audio(GateTimeline& timeline, Duration max_hold);
  /// Discards the audio and the events.
  void reset();

 private:
  struct AudioRange {
    Duration start;
    Duration end;
    bool is_selected;
  };

  bool is_event_selected(const Segment& event) const;
  void add_labels(GateTimeline& timeline, const AudioRange& audio);

  std::vector<std::string> event_labels_;
  std::deque<AudioRange> held_audio_;
  std::vector<Segment> ended_events_;
  EventProgress progress_;
};

}  // namespace earmark

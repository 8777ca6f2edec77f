// Turns each class's probability in each step into sound events.
#pragma once

#include <optional>

#include "base/row_buffer.hpp"
#include "segmentation/segment.hpp"

namespace earmark {

/// The start or the end of an event. At its start, `event` has only the part that is known so far.
struct EventChange {
  Segment event;
  bool has_ended = false;

  bool operator==(const EventChange&) const = default;
};

/// A class's score is its weighted mean probability in a window of steps. An event starts when the
/// score reaches the threshold, and lasts while it stays over 70% of that. Its confidence is its
/// highest score. The classes are independent, so their events may overlap.
class EventTracker {
 public:
  /// The window is centred, and has this many steps on each side.
  static constexpr std::size_t window_radius = 1;

  struct Config {
    double threshold;
    Duration min_gap;  ///< a shorter gap does not end an event
  };

  /// An input row has a column for each of `labels`.
  EventTracker(std::vector<std::string> labels, Duration step_duration, Config config);
  void update_config(Config config) { config_ = config; }

  /// These append to `changes`, in the order in which the changes become known.
  void push_row(FloatSpan probabilities, std::vector<EventChange>& changes);
  void drain(std::vector<EventChange>& changes);

  /// The events that have started and not ended, in the order of the labels.
  std::vector<Segment> get_open_events() const;
  /// The latest score of the class at `label_index`.
  float get_score(std::size_t label_index) const { return states_[label_index].score; }
  /// Every event that starts before this time has been reported.
  Duration get_scored_duration() const { return hops_to_duration(step_count_, step_duration_); }

 private:
  struct ClassState {
    std::string label;
    float score = 0;
    std::optional<Segment> open_event = {};
  };

  void score_next_step(std::vector<EventChange>& changes);

  std::vector<ClassState> states_;
  Duration step_duration_;
  Config config_;
  RowBuffer window_;  ///< the rows from `window_radius` before the next step to score
  std::size_t received_row_count_ = 0;
  std::size_t step_count_ = 0;  ///< of those that are scored
};

}  // namespace earmark

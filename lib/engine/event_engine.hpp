// The engine of the `soundeventdetector` element and `earmark events`.
//
//     EventEngine engine(load_event_model("events"), {.labels = "applause,laughter"});
//     engine.push_samples({format, samples});
//     for (const auto& [event, has_ended] : engine.pull_changes()) ...
#pragma once

#include "engine/engine.hpp"
#include "engine/model_loader.hpp"
#include "model/event_model.hpp"
#include "segmentation/event_tracker.hpp"

namespace earmark {

constexpr const char* default_event_model_name = "events";

struct EventSettings {
  std::string model = default_event_model_name;  ///< the name to pass to load_event_model()
  std::string labels = {};                       ///< with commas between; empty for every class
  double threshold = 0.5;
  Duration min_gap = std::chrono::seconds{1};
  std::size_t channel = 0;  ///< counted from 1, or 0 for the downmix

  static SettingsTable<EventSettings> make_table();
};

/// The parameter `name` of EventSettings as `event-<name>`, for a command that has --events.
ParameterSpec make_prefixed_event_parameter(const std::string& name);

/// Returns the indices in `model` of the classes that `labels` lists, in any letter case, or all of
/// them if it is empty. Throws if a label is unknown.
std::vector<std::size_t> select_event_classes(const EventModel& model, const std::string& labels);

/// Detects sound events, which may overlap. All times in its results are timestamps. An event never
/// spans two ranges.
class EventEngine : public Engine {
 public:
  /// The probabilities of one step, before smoothing, in the order of get_labels().
  struct StepScores {
    TimeRange time_range;
    FloatSpan probabilities;
  };

  EventEngine(SharedEventModel model, const EventSettings& settings);
  /// Applies `threshold` and `min_gap`.
  void update_settings(const EventSettings& settings);

  const std::vector<std::string>& get_labels() const { return labels_; }
  /// The maximum delay from pushing the first frame of an event until its start is reported.
  /// Requires set_format().
  Duration get_max_delay() const;

  /// The starts and the ends since the last call, in the order in which they became known.
  std::vector<EventChange> pull_changes() { return std::exchange(changes_, {}); }
  /// The events that have started and not ended, each with the part that is known so far.
  std::vector<Segment> get_open_events() const;
  /// Every event that starts before this time has been reported.
  Duration get_scored_time() const;
  /// Calls `callback` with the StepScores of each step of the latest push or drain.
  void for_each_step(const auto& callback) const {
    for (std::size_t index = 0; index < step_ranges_.size(); ++index)
      callback(StepScores{step_ranges_[index], step_probabilities_[index]});
  }

 private:
  void clear_results() override;
  void start_range() override;
  void analyse_values(FloatSpan samples) override;
  void finish_range() override;
  void track_events(FloatSpan embeddings);
  void collect_changes();
  Segment to_timestamped_event(Segment event) const;

  SharedEventModel model_;
  std::vector<std::size_t> class_indices_;
  std::vector<std::string> labels_;
  EventTracker::Config tracker_config_{};
  std::unique_ptr<EventEmbedder> embedder_;
  std::unique_ptr<EventTracker> tracker_;
  std::size_t step_count_ = 0;  ///< in this range
  RowBuffer model_probabilities_;
  std::vector<EventChange> tracker_changes_;  ///< Their times are positions.

  std::vector<EventChange> changes_;
  std::vector<TimeRange> step_ranges_;
  RowBuffer step_probabilities_;
};

}  // namespace earmark

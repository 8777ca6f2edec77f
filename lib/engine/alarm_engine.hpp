// The engine of `audioalarm`: applies alarm rules to a stream's labels and samples.
#pragma once

#include "base/settings.hpp"
#include "dsp/channel_meter.hpp"
#include "formats/alarm_rules.hpp"
#include "segmentation/alarm.hpp"
#include "segmentation/event_progress.hpp"

namespace earmark {

/// The parameter `clear-time`, for the `clear_duration` of set_rules().
ParameterSpec make_clear_time_parameter();

/// All times are on one timeline of the caller's choice.
class AlarmEngine {
 public:
  struct RuleChange : AlarmChange {
    std::string rule_name;
  };

  /// A rule that stays keeps its state. An active alarm whose rule is removed clears.
  void set_rules(const std::vector<AlarmRule>& rules, Duration clear_duration);
  bool uses_classes() const;
  bool uses_measurements() const;
  /// The threshold of the rule `input-timeout`, if there is one.
  std::optional<Duration> get_input_timeout() const;

  /// Reports that a buffer has arrived.
  void add_input(Duration start_time, Duration end_time);
  /// Reports that no buffer has arrived for `idle_duration`, since the end of the last one.
  void add_idle_time(Duration idle_duration);
  /// An empty `label` is unknown.
  void add_label(std::string_view label, Duration start_time, Duration end_time);
  /// Sound events follow their audio, so the changes that they cause have earlier times than it.
  void add_ended_event(const Segment& event);
  void add_event_progress(const EventProgress& progress);
  void add_measurement(const ChannelMeasurement& measurement, Duration end_time);
  /// Sets the end of the input so far, from which add_idle_time() counts.
  void set_end_time(Duration end_time) { end_time_ = end_time; }

  /// The changes since the last call, in the order of their times.
  std::vector<RuleChange> pull_changes();

 private:
  struct RuleState {
    AlarmRule rule;
    Alarm alarm = {};
    /// For a rule on a sound event, the time until which `alarm` has been updated.
    std::optional<Duration> position = {};
  };

  /// Returns false if `event` is not that of the rule.
  bool add_event(RuleState& state, const Segment& event);
  void advance_position(RuleState& state, Duration time, bool is_event_present);
  void add_change(const RuleState& state, const std::optional<AlarmChange>& change);

  std::vector<RuleState> states_;
  std::vector<RuleChange> changes_;
  Duration end_time_{};
  std::string label_;
  std::string label_key_;                ///< a cache of make_label_key(label_)
  std::size_t clipping_hold_count_ = 0;  ///< windows for which clipping is still present
};

}  // namespace earmark

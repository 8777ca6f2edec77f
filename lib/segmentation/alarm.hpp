// Decides when a condition has lasted long enough to be an alarm, and when that alarm clears.
#pragma once

#include <optional>

#include "base/units.hpp"

namespace earmark {

/// `unknown` is for audio that is too quiet to measure, or has no label yet.
enum class ConditionState { absent, present, unknown };

struct AlarmChange {
  bool is_active = false;
  Duration time{};                  ///< of the change
  Duration condition_start_time{};  ///< when the condition began
  Duration condition_duration{};    ///< until the trigger, or until the condition ended
};

/// Interruptions of the condition neither restart the count nor clear the alarm, until they add up
/// to `clear_duration`. That sum decays while the condition is present.
class Alarm {
 public:
  static constexpr std::chrono::milliseconds default_clear_duration{1500};

  bool is_active() const { return is_active_; }
  void set_durations(Duration trigger_duration, Duration clear_duration);

  /// Takes the state of the condition from `start_time` to `end_time`.
  std::optional<AlarmChange> update_state(ConditionState state, Duration start_time,
                                          Duration end_time);
  /// Triggers for a condition that the caller has timed. Returns null if it is active already.
  std::optional<AlarmChange> trigger_alarm(Duration condition_start_time);
  /// Clears at once. Returns null unless it was active.
  std::optional<AlarmChange> clear_alarm(Duration time);

 private:
  Duration trigger_duration_{};
  Duration clear_duration_{};
  bool is_active_ = false;
  std::optional<Duration> condition_start_time_;
  std::optional<Duration> condition_end_time_;  ///< null while the condition is present
  Duration last_end_time_{};
  Duration counted_duration_{};
  Duration absent_duration_{};
  Duration unknown_duration_{};  ///< of the current run of ConditionState::unknown
};

}  // namespace earmark

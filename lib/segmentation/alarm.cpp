// Decides when a condition has lasted long enough to be an alarm, and when that alarm clears.
#include "segmentation/alarm.hpp"

#include <algorithm>
#include <utility>

namespace earmark {
namespace {

// A second of interruption is forgotten after this many seconds of the condition.
constexpr int decay_ratio = 10;
// The pauses of speech count towards the trigger, but a long silence does not.
constexpr Duration max_counted_unknown_duration = std::chrono::seconds{1};

}  // namespace

void Alarm::set_durations(Duration trigger_duration, Duration clear_duration) {
  trigger_duration_ = trigger_duration;
  clear_duration_ = clear_duration;
}

std::optional<AlarmChange> Alarm::update_state(ConditionState state, Duration start_time,
                                               Duration end_time) {
  const Duration duration = end_time - start_time;
  const Duration time_jump = abs(start_time - std::exchange(last_end_time_, end_time));
  if (!is_active_ && time_jump > trigger_duration_) condition_start_time_.reset();
  if (!condition_start_time_) {
    if (state != ConditionState::present) return {};
    condition_start_time_ = start_time;
    counted_duration_ = absent_duration_ = {};
  }

  unknown_duration_ = state == ConditionState::unknown ? unknown_duration_ + duration : Duration{};
  if (unknown_duration_ <= max_counted_unknown_duration) counted_duration_ += duration;
  if (state == ConditionState::unknown) return {};
  if (state == ConditionState::absent) {
    if (!condition_end_time_) condition_end_time_ = start_time;
    absent_duration_ += duration;
    if (absent_duration_ < clear_duration_) return {};
    return clear_alarm(std::max(start_time, end_time - (absent_duration_ - clear_duration_)));
  }

  condition_end_time_.reset();
  absent_duration_ = std::max(absent_duration_ - duration / decay_ratio, Duration{});
  if (is_active_ || counted_duration_ < trigger_duration_) return {};
  is_active_ = true;
  const Duration time = std::max(start_time, end_time - (counted_duration_ - trigger_duration_));
  return AlarmChange{true, time, *condition_start_time_,
                     std::max(time - *condition_start_time_, trigger_duration_)};
}

std::optional<AlarmChange> Alarm::trigger_alarm(Duration condition_start_time) {
  absent_duration_ = {};
  condition_end_time_.reset();
  if (std::exchange(is_active_, true)) return {};
  condition_start_time_ = condition_start_time;
  return AlarmChange{true, condition_start_time + trigger_duration_, condition_start_time,
                     trigger_duration_};
}

std::optional<AlarmChange> Alarm::clear_alarm(Duration time) {
  const Duration start_time = std::exchange(condition_start_time_, std::nullopt).value_or(time);
  if (!std::exchange(is_active_, false)) return {};
  const Duration end_time = condition_end_time_.value_or(time);
  return AlarmChange{false, time, start_time, std::max(end_time - start_time, Duration{})};
}

}  // namespace earmark

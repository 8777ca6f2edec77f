// The engine of `audioalarm`: applies alarm rules to a stream's labels and samples.
#include "engine/alarm_engine.hpp"

#include <algorithm>
#include <utility>

#include "formats/programmes.hpp"

namespace earmark {
namespace {

using Type = AlarmRule::Type;

const float min_audible_power = db_to_power(-60);
// A channel is silent if it is this far under the loudest, or the second figure if it is inaudible.
const float silent_channel_ratio = db_to_power(-40);
const float inaudible_channel_ratio = db_to_power(-20);
constexpr float max_out_of_phase_correlation = -0.5F;
// Only the peaks of a programme clip, so each one counts for a second.
constexpr std::size_t clipping_hold_window_count =
    std::chrono::seconds{1} / ChannelMeter::window_duration;

ConditionState to_state(bool is_present) {
  return is_present ? ConditionState::present : ConditionState::absent;
}

ConditionState detect_silent_channel(const ChannelMeasurement& measurement) {
  if (measurement.max_power < min_audible_power) return ConditionState::unknown;
  const float ratio = measurement.min_power / measurement.max_power;
  if (measurement.min_power >= min_audible_power) return to_state(ratio < silent_channel_ratio);
  return ratio < inaudible_channel_ratio ? ConditionState::present : ConditionState::unknown;
}

ConditionState detect_out_of_phase(const ChannelMeasurement& measurement) {
  if (measurement.max_power < min_audible_power) return ConditionState::unknown;
  return to_state(measurement.pair_correlation < max_out_of_phase_correlation &&
                  measurement.pair_power > silent_channel_ratio * measurement.max_power);
}

}  // namespace

ParameterSpec make_clear_time_parameter() {
  return {"clear-time",
          ValueType::seconds,
          to_seconds(Alarm::default_clear_duration),
          0,
          3600,
          "Time for which an alarm's condition must be absent before the alarm clears"};
}

void AlarmEngine::set_rules(const std::vector<AlarmRule>& rules, Duration clear_duration) {
  std::vector<RuleState> previous_states = std::exchange(states_, {});
  for (const AlarmRule& rule : rules) {
    RuleState& state = states_.emplace_back(RuleState{rule});
    for (RuleState& previous : previous_states) {
      if (previous.rule.name != rule.name) continue;
      std::swap(state.alarm, previous.alarm);
      state.position = previous.position;
    }
    // A sound event ends its own absence, however brief it is.
    const bool clears_immediately =
        rule.uses_tier(ResultTier::events) && rule.type == Type::no_label;
    state.alarm.set_durations(rule.threshold, clears_immediately ? Duration{} : clear_duration);
  }
  for (RuleState& previous : previous_states)
    add_change(previous, previous.alarm.clear_alarm(end_time_));
}

bool AlarmEngine::uses_classes() const {
  return std::ranges::any_of(
      states_, [](const RuleState& state) { return state.rule.uses_tier(ResultTier::classes); });
}

bool AlarmEngine::uses_measurements() const {
  return std::ranges::any_of(states_, [](const RuleState& state) {
    return !state.rule.uses_label() && state.rule.type != Type::input_timeout;
  });
}

std::optional<Duration> AlarmEngine::get_input_timeout() const {
  for (const RuleState& state : states_) {
    if (state.rule.type == Type::input_timeout) return state.rule.threshold;
  }
  return {};
}

void AlarmEngine::add_input(Duration start_time, Duration end_time) {
  end_time_ = end_time;
  for (RuleState& state : states_) {
    if (state.rule.type == Type::input_timeout)
      add_change(state, state.alarm.update_state(ConditionState::absent, start_time, end_time));
  }
}

void AlarmEngine::add_idle_time(Duration idle_duration) {
  for (RuleState& state : states_) {
    if (state.rule.type == Type::input_timeout && idle_duration >= state.rule.threshold)
      add_change(state, state.alarm.trigger_alarm(end_time_));
  }
}

void AlarmEngine::add_label(std::string_view label, Duration start_time, Duration end_time) {
  if (label != label_) {
    label_ = label;
    label_key_ = make_label_key(label);
  }
  for (RuleState& state : states_) {
    if (!state.rule.uses_tier(ResultTier::classes)) continue;
    const ConditionState condition =
        label.empty() ? ConditionState::unknown : to_state(state.rule.matches_label(label_key_));
    add_change(state, state.alarm.update_state(condition, start_time, end_time));
  }
}

void AlarmEngine::add_ended_event(const Segment& event) {
  for (RuleState& state : states_) {
    if (state.rule.uses_tier(ResultTier::events)) add_event(state, event);
  }
}

void AlarmEngine::add_event_progress(const EventProgress& progress) {
  for (RuleState& state : states_) {
    if (!state.rule.uses_tier(ResultTier::events)) continue;
    if (!state.position || progress.is_range_start) state.position = progress.start;
    // Whether a pause in an open event is part of it is not known yet.
    bool is_open = false;
    for (const Segment& event : progress.open_events) is_open |= add_event(state, event);
    if (!is_open) advance_position(state, progress.end, /*is_event_present=*/false);
  }
}

bool AlarmEngine::add_event(RuleState& state, const Segment& event) {
  if (make_label_key(event.label) != state.rule.label) return false;
  advance_position(state, event.start, /*is_event_present=*/false);
  advance_position(state, event.end, /*is_event_present=*/true);
  return true;
}

void AlarmEngine::advance_position(RuleState& state, Duration time, bool is_event_present) {
  const Duration start_time = state.position.value_or(time);
  state.position = std::max(start_time, time);
  if (time <= start_time) return;
  const ConditionState condition = to_state(is_event_present == (state.rule.type == Type::label));
  add_change(state, state.alarm.update_state(condition, start_time, time));
}

void AlarmEngine::add_measurement(const ChannelMeasurement& measurement, Duration end_time) {
  if (clipping_hold_count_ > 0) --clipping_hold_count_;
  if (measurement.has_clipping) clipping_hold_count_ = clipping_hold_window_count;
  for (RuleState& state : states_) {
    const auto update_alarm = [&](ConditionState condition) {
      add_change(state, state.alarm.update_state(
                            condition, end_time - ChannelMeter::window_duration, end_time));
    };
    if (state.rule.type == Type::silent_channel) update_alarm(detect_silent_channel(measurement));
    if (state.rule.type == Type::out_of_phase) update_alarm(detect_out_of_phase(measurement));
    if (state.rule.type == Type::clipping) update_alarm(to_state(clipping_hold_count_ > 0));
  }
}

void AlarmEngine::add_change(const RuleState& state, const std::optional<AlarmChange>& change) {
  if (change) changes_.push_back({*change, state.rule.name});
}

std::vector<AlarmEngine::RuleChange> AlarmEngine::pull_changes() {
  if (changes_.size() > 1) std::ranges::stable_sort(changes_, {}, &RuleChange::time);
  return std::exchange(changes_, {});
}

}  // namespace earmark

// One stream's state across all its connections, and the events and log rows that follow from it.
#include "tool/monitor/stream_tracker.hpp"

#include "engine/arrival_clock.hpp"
#include "formats/time_format.hpp"

namespace earmark::tool {
namespace {

double to_rounded_seconds(Duration duration) {
  return static_cast<double>(round_to_milliseconds(duration)) / 1000;
}

/// In an index, speech-over-music lies over speech.
std::string get_base_label(const std::string& label) {
  return label == speech_over_music_label ? speech_label : label;
}

}  // namespace

StreamTracker::StreamTracker(const StreamConfig& config, Outputs outputs)
    : config_(config),
      outputs_(std::move(outputs)),
      analyser_(config, {std::bind_front(&StreamTracker::handle_audio, this),
                         std::bind_front(&StreamTracker::handle_title, this),
                         std::bind_front(&StreamTracker::handle_alarm, this),
                         std::bind_front(&StreamTracker::handle_sound_event, this),
                         [this](const EventProgress& progress) { event_progress_ = progress; }}) {
  for (const std::string& label : analyser_.get_event_labels()) status_.sound_events[label] = {};
  for (const std::string& label : analyser_.get_labels()) status_.label_durations[label] = {};
  for (const AlarmRule& rule : config.rules) {
    status_.alarms[rule.name] = {};
    if (rule.type == AlarmRule::Type::input_timeout)
      timeout_engine_.set_rules({rule}, config.options.clear_duration);
  }
  timeout_engine_.set_end_time(audio_end_time_);
}

Duration StreamTracker::get_stall_timeout() const {
  return std::min(config_.options.stall_timeout,
                  timeout_engine_.get_input_timeout().value_or(Duration::max()));
}

StreamStatus StreamTracker::get_status() const {
  const std::scoped_lock lock(mutex_);
  StreamStatus status = status_;
  if (open_segment_) status.label = open_segment_->label;
  for (const Segment& sound_event : event_progress_.open_events) {
    status.sound_events[sound_event.label].is_active = true;
    status.sound_events[sound_event.label].total_duration += sound_event.end - sound_event.start;
  }
  status.power = analyser_.get_power();
  return status;
}

bool StreamTracker::push_audio(AudioChunk chunk, Duration start_time) {
  const std::scoped_lock lock(mutex_);
  if (is_finished_) return false;
  if (chunk.title) next_title_ = std::exchange(chunk.title, std::nullopt);
  const Duration end_time = start_time + chunk.duration;
  if (start_time <
      std::min(audio_end_time_, reported_end_time_) - ArrivalClock::max_burst_duration) {
    set_offline("the stream's clock was set back");
    last_event_time_ = start_time;
  } else if (end_time <= reported_end_time_) {
    return false;
  } else if (start_time > audio_end_time_ + TimestampMapper::discontinuity_threshold &&
             status_.is_online) {
    set_offline("audio was lost");
  }
  chunk.title = std::exchange(next_title_, std::nullopt);
  analyser_.set_caps(chunk.caps.get());
  if (!status_.is_online) set_online(start_time);
  audio_end_time_ = reported_end_time_ = end_time;
  last_audio_time_ = std::chrono::steady_clock::now();
  analyser_.push_audio(std::move(chunk), start_time);
  if (open_segment_) {
    flush_output_lines(std::min(
        open_segment_->end, event_progress_.get_final_time([](const Segment&) { return true; })));
  }
  return true;
}

void StreamTracker::skip_audio(AudioChunk chunk) {
  const std::scoped_lock lock(mutex_);
  if (chunk.title) next_title_ = std::move(chunk.title);
}

void StreamTracker::report_offline(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (!is_finished_) set_offline(reason);
}

void StreamTracker::set_offline(const std::string& reason) {
  if (outage_start_time_) return;
  analyser_.drain_audio();
  write_segment_rows();
  open_segment_.reset();
  status_.is_online = false;
  outage_start_time_ = reported_end_time_ = audio_end_time_;
  queue_output_line(audio_end_time_, "offline", {{"reason", reason}});
}

void StreamTracker::set_online(Duration time) {
  if (const auto start_time = std::exchange(outage_start_time_, std::nullopt))
    write_detail_row(*start_time, time, offline_label);
  queue_output_line(time, "online", MonitorEvent::object());
  status_.is_online = true;
}

void StreamTracker::count_reconnection() {
  const std::scoped_lock lock(mutex_);
  ++status_.reconnection_count;
}

void StreamTracker::check_input_timeout() {
  const std::scoped_lock lock(mutex_);
  if (!outage_start_time_ || is_finished_) return;
  timeout_engine_.add_idle_time(std::chrono::steady_clock::now() - last_audio_time_);
  for (const auto& change : timeout_engine_.pull_changes()) {
    reported_end_time_ = std::max(reported_end_time_, change.time);
    handle_alarm(change);
  }
}

void StreamTracker::handle_audio(const Segment& audio) {
  if (const auto title = std::exchange(pending_title_, std::nullopt))
    queue_output_line(audio.start, "title", {{"title", *title}});
  if (!open_segment_ || open_segment_->label != audio.label) {
    const Duration start_time = open_segment_ ? open_segment_->end : audio.start;
    write_segment_rows();
    if (!open_segment_ || get_base_label(open_segment_->label) != get_base_label(audio.label))
      base_start_time_ = start_time;
    open_segment_ = {start_time, start_time, audio.label};
    queue_output_line(start_time, "label", {{"label", audio.label}});
  }
  if (open_segment_ && audio.end > open_segment_->end) {
    status_.label_durations[audio.label] +=
        audio.end - std::exchange(open_segment_->end, audio.end);
    open_segment_->confidence = audio.confidence;
  }
  timeout_engine_.add_input(audio.start, audio.end);
  for (const auto& change : timeout_engine_.pull_changes()) handle_alarm(change);
}

void StreamTracker::handle_title(const std::string& title) {
  if (std::exchange(title_, title) != title) pending_title_ = title;
}

void StreamTracker::handle_alarm(const AlarmEngine::RuleChange& change) {
  StreamStatus::AlarmStatus& alarm = status_.alarms[change.rule_name];
  alarm.start_unix_time.reset();
  if (change.is_active) {
    alarm.start_unix_time = change.condition_start_time;
    ++alarm.trigger_count;
  }
  write_detail_row(change.condition_start_time,
                   change.condition_start_time + change.condition_duration,
                   alarm_label_prefix + change.rule_name);
  queue_output_line(change.time, change.is_active ? "alarm" : "alarm-cleared",
                    {{"rule", change.rule_name},
                     {"since", format_date_time(change.condition_start_time)},
                     {"duration", to_rounded_seconds(change.condition_duration)}});
}

void StreamTracker::handle_sound_event(const EventChange& change) {
  const auto& [start, end, label, confidence] = change.event;
  StreamStatus::SoundEventStatus& status = status_.sound_events[label];
  MonitorEvent fields{{"label", label}, {"confidence", std::round(1000 * confidence) / 1000}};
  if (!change.has_ended) {
    ++status.start_count;
    return queue_output_line(start, "sound-event", fields);
  }
  status.total_duration += end - start;
  write_sound_event_row(change.event);
  fields.update(
      {{"since", format_date_time(start)}, {"duration", to_rounded_seconds(end - start)}});
  queue_output_line(end, "sound-event-ended", fields);
}

void StreamTracker::write_sound_event_row(const Segment& sound_event) const {
  outputs_.write_row({config_.name, false, sound_event, ResultTier::events});
}

void StreamTracker::write_segment_rows() const {
  if (!open_segment_) return;
  const std::string base_label = get_base_label(open_segment_->label);
  outputs_.write_row(
      {config_.name,
       false,
       {base_start_time_, open_segment_->end, base_label, open_segment_->confidence}});
  if (base_label != open_segment_->label) outputs_.write_row({config_.name, true, *open_segment_});
}

void StreamTracker::queue_output_line(Duration time, const char* type, const MonitorEvent& fields) {
  MonitorEvent event{{"time", ""}, {"stream", config_.name}, {"type", type}};
  event.update(fields);
  pending_lines_.emplace(time, std::move(event));
  if (!status_.is_online || status_.sound_events.empty()) flush_output_lines();
}

void StreamTracker::flush_output_lines(Duration final_time) {
  while (!pending_lines_.empty() && pending_lines_.begin()->first <= final_time) {
    auto node = pending_lines_.extract(pending_lines_.begin());
    // Events within one buffer may be reported in any order.
    last_event_time_ = std::max(last_event_time_, node.key());
    node.mapped()["time"] = format_date_time(last_event_time_);
    outputs_.write_event(node.mapped());
  }
}

void StreamTracker::write_detail_row(Duration start_time, Duration end_time,
                                     const std::string& label) const {
  // After the clock was set back, the row keeps the length that it had.
  if (end_time < start_time - ArrivalClock::max_burst_duration) return;
  outputs_.write_row({config_.name, true, {start_time, end_time, label, 1}});
}

void StreamTracker::write_open_rows() {
  const std::scoped_lock lock(mutex_);
  if (!is_finished_) write_rows();
}

void StreamTracker::write_rows() const {
  Duration end_time = audio_end_time_;
  write_segment_rows();
  for (const Segment& sound_event : event_progress_.open_events) write_sound_event_row(sound_event);
  if (outage_start_time_) {
    end_time += std::chrono::steady_clock::now() - last_audio_time_;
    write_detail_row(*outage_start_time_, end_time, offline_label);
  }
  for (const auto& [rule_name, alarm] : status_.alarms) {
    if (alarm.start_unix_time)
      write_detail_row(*alarm.start_unix_time, end_time, alarm_label_prefix + rule_name);
  }
}

void StreamTracker::finish_stream() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_finished_, true)) return;
  analyser_.drain_audio();
  flush_output_lines();
  write_rows();
}

}  // namespace earmark::tool

// One stream's state across all its connections, and the events and log rows that follow from it.
#pragma once

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "formats/date_format.hpp"
#include "tool/index/stream_log.hpp"
#include "tool/monitor/stream_analyser.hpp"

namespace earmark::tool {

/// A line of the monitor's output: `time`, `stream`, `type`, and the fields of that type.
using MonitorEvent = nlohmann::ordered_json;

struct StreamStatus {
  struct AlarmStatus {
    std::optional<Duration> start_unix_time;  ///< of its condition, while it is active
    std::size_t trigger_count = 0;
  };

  struct SoundEventStatus {
    bool is_active = false;
    std::size_t start_count = 0;
    Duration total_duration{};
  };

  bool is_online = false;
  std::string label;  ///< empty unless it is online
  std::map<std::string, Duration> label_durations;
  std::map<std::string, AlarmStatus> alarms;
  std::map<std::string, SoundEventStatus> sound_events;
  std::size_t reconnection_count = 0;
  float power = 0;
};

/// Thread-safe. All times are Unix times.
class StreamTracker {
 public:
  /// These must not block.
  struct Outputs {
    std::function<void(const MonitorEvent&)> write_event;
    /// A later row with the same start replaces an earlier one.
    std::function<void(const StreamLogRow&)> write_row;
  };

  StreamTracker(const StreamConfig& config, Outputs outputs);

  /// `--timeout`, or the threshold of `input-timeout` if that is shorter.
  Duration get_stall_timeout() const;
  StreamStatus get_status() const;

  /// Returns false if it drops `chunk`, whose time is already reported. A server's burst repeats
  /// such audio after a reconnection. Throws if the audio cannot be analysed.
  bool push_audio(AudioChunk chunk, Duration start_time);
  /// Drops `chunk`, but keeps its title.
  void skip_audio(AudioChunk chunk);
  /// Does nothing if the stream is offline already.
  void report_offline(const std::string& reason);
  void count_reconnection();
  /// Call it several times a second.
  void check_input_timeout();
  /// Writes the rows that have not ended yet, as far as they have got.
  void write_open_rows();
  /// Reports the remaining audio. Later calls change nothing.
  void finish_stream();

 private:
  // These require the lock.
  void set_offline(const std::string& reason);
  void set_online(Duration time);
  void handle_audio(const Segment& audio);
  void handle_title(const std::string& title);
  void handle_alarm(const AlarmEngine::RuleChange& change);
  void handle_sound_event(const EventChange& change);
  void write_segment_rows() const;
  /// While sound events are detected, the line is held until all earlier ones are known.
  void queue_output_line(Duration time, const char* type, const MonitorEvent& fields);
  void flush_output_lines(Duration final_time = Duration::max());
  void write_sound_event_row(const Segment& sound_event) const;
  void write_detail_row(Duration start_time, Duration end_time, const std::string& label) const;
  void write_rows() const;

  const StreamConfig& config_;
  Outputs outputs_;
  mutable std::mutex mutex_;
  StreamStatus status_;
  AlarmEngine timeout_engine_;  ///< has only the rule `input-timeout`
  std::optional<Segment> open_segment_;
  Duration base_start_time_{};  ///< of the speech that a segment of speech-over-music continues
  std::optional<Duration> outage_start_time_;
  std::optional<std::string> next_title_;  ///< from a chunk that was dropped
  std::string title_;
  std::optional<std::string> pending_title_;   ///< It is reported with the next audio.
  Duration audio_end_time_ = get_unix_time();  ///< at first, the monitor's start
  EventProgress event_progress_;
  std::multimap<Duration, MonitorEvent> pending_lines_;
  Duration last_event_time_{};
  Duration reported_end_time_{};  ///< Audio before it is dropped.
  std::chrono::steady_clock::time_point last_audio_time_ = std::chrono::steady_clock::now();
  bool is_finished_ = false;
  StreamAnalyser analyser_;
};

}  // namespace earmark::tool

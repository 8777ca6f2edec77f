// Runs one stream's audio through `audioclassifier ! audioalarm`, in the caller's thread. If the
// stream needs sound events, `soundeventdetector` precedes them.
#pragma once

#include "common/buffer_reader.hpp"
#include "engine/alarm_engine.hpp"
#include "tool/monitor/pipeline.hpp"
#include "tool/monitor/stream_config.hpp"

namespace earmark::tool {

struct AudioChunk {
  gst::GstPtr<GstBuffer> buffer;  ///< writable
  gst::GstPtr<GstCaps> caps;
  Duration duration{};
  std::optional<std::string> title;   ///< the stream's title from this chunk on, if it sent one
  bool is_in_first_delivery = false;  ///< It arrived before its connection's first pause.
};

/// The pipeline outlives each connection, so alarms keep their state. Its timestamps are Unix
/// times. Audio waits in the classifier for its final label, so its results are in order. Sound
/// events, and their alarms, follow their audio.
class StreamAnalyser {
 public:
  struct Callbacks {
    /// For each buffer, with the mean confidence of its segment so far.
    std::function<void(const Segment&)> on_audio;
    std::function<void(const std::string& title)> on_title;
    std::function<void(const AlarmEngine::RuleChange&)> on_alarm;
    std::function<void(const EventChange&)> on_sound_event;
    std::function<void(const EventProgress&)> on_event_progress;
  };

  /// Throws if the model or the rules are invalid.
  StreamAnalyser(const StreamConfig& config, Callbacks callbacks);
  StreamAnalyser(const StreamAnalyser&) = delete;
  StreamAnalyser& operator=(const StreamAnalyser&) = delete;

  const std::vector<std::string>& get_labels() const { return labels_; }
  /// Empty if no sound events are detected.
  const std::vector<std::string>& get_event_labels() const { return event_labels_; }
  /// The mean square over about the last second.
  float get_power() const { return power_; }

  /// These two throw if an element rejects the audio. `chunk` must have the caps that were last
  /// set.
  void set_caps(GstCaps* caps);
  void push_audio(AudioChunk chunk, Duration unix_time);
  /// Reports all the audio that is still queued.
  void drain_audio();

  // The pipeline calls these, with the classifier's output.
  void handle_buffer(GstBuffer* buffer) const;
  void handle_event(GstEvent* event) const;
  bool handle_message(GstMessage* message);

 private:
  void push_batch();
  void throw_pending_error();

  Callbacks callbacks_;
  bool hides_speech_over_music_ = false;  ///< `detail` is set only for a `tone` rule.
  gst::GstPtr<GstPad> sink_pad_;
  std::vector<std::string> labels_;
  std::vector<std::string> event_labels_;
  gst::GstPtr<GstCaps> caps_;
  std::unique_ptr<gst::BufferReader> reader_;
  std::unique_ptr<ChannelMeter> meter_;
  gst::GstPtr<GstBuffer> batch_;  ///< chunks that have not been pushed yet
  Duration batch_start_time_{};
  Duration batch_duration_{};
  float power_ = 0;
  std::optional<std::string> error_message_;
  Pipeline pipeline_;
};

}  // namespace earmark::tool

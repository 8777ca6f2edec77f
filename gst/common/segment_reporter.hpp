// Reports a labelling element's results: metas, segment events, bus messages and the summary.
#pragma once

#include "base/settings_table.hpp"
#include "common/input_stream.hpp"
#include "common/label_structure_builder.hpp"
#include "common/lateness_monitor.hpp"
#include "common/lookahead_queue.hpp"
#include "common/message_batcher.hpp"
#include "common/output_stream.hpp"
#include "common/stream_summary.hpp"
#include "engine/label_engine.hpp"

namespace earmark::gst {

struct ReporterSettings {
  bool post_messages = true;
  bool post_toc = false;
  Duration input_timeout = std::chrono::milliseconds{500};

  static SettingsTable<ReporterSettings> make_table();
};

/// Whether a segment's fields include the boolean `speech`.
enum class SegmentSpeechField { omitted, included };

class SegmentReporter {
 public:
  SegmentReporter(Element& element, InputStream& input, OutputStream& output, LookaheadQueue& queue,
                  SegmentSpeechField speech_field)
      : element_(element),
        input_(input),
        output_(output),
        queue_(queue),
        speech_field_(speech_field) {}

  /// `max_delay` is the longest time for which a buffer is queued, or 0 without look-ahead.
  void update_settings(const ReporterSettings& settings, Duration max_delay);

  /// Returns the fields of a label meta that covers `time_range`, within `segment`.
  LabelStructureBuilder make_meta_fields(PtsRange time_range, const Segment& segment) const {
    return make_fields(label_meta_name, time_range, segment, speech_field_);
  }
  /// Attaches the label meta to the next output buffer, and updates the property `label`.
  void attach_meta(GstPtr<GstBuffer>& buffer, PtsRange time_range,
                   const LabelStructureBuilder& meta_fields);
  /// Does nothing if post-messages is false. MessageBatcher describes `flush_immediately`.
  void post_message(const LabelStructureBuilder& fields, bool flush_immediately = true);
  /// Posts a `vad` message for each change.
  void post_voice_changes(const std::vector<Segment>& changes);

  /// For each segment that `engine` has finalised, in this order: posts and pushes
  /// `audio-segment-start`, releases its buffers from the queue, and posts and pushes
  /// `audio-segment`. The first two steps also apply to the finalised prefix of the open segment.
  void report_segments(LabelEngine& engine);
  /// Reports the last segments of a drained `engine` and the end of any speech, posts any batched
  /// messages, and empties the queue.
  void finish_range(LabelEngine& engine);
  /// If `event` is a GAP from a live source, releases the queued buffers that would otherwise be
  /// late, with the label of the open segment of `engine`, which may be null.
  void release_overdue_buffers(GstEvent* event, const LabelEngine* engine);
  /// If `event` ends a stream or starts the next, posts the `audio-summary` and the GstToc of the
  /// segments since the last such event or reset(), and returns the summary. Otherwise, or if there
  /// were none, the result is empty.
  StreamSummary finish_stream_at(GstEvent* event);
  /// Posts the end of any speech, and resets the queue and the OutputStream too. Call at a flush
  /// or a stop.
  void reset();

 private:
  LabelStructureBuilder make_fields(const char* name, PtsRange time_range, const Segment& segment,
                                    SegmentSpeechField speech_field) const;
  /// Posts and pushes `audio-segment-start` or `audio-segment`.
  void report_segment(const Segment& segment, bool is_end);
  void report_segment_start(const Segment& segment);
  void report_segment_end(const Segment& segment);
  void post_speech_end();

  Element& element_;
  InputStream& input_;
  OutputStream& output_;
  LookaheadQueue& queue_;
  SegmentSpeechField speech_field_;
  ReporterSettings settings_;
  Duration max_delay_{};
  MessageBatcher message_batcher_{element_};
  LatenessMonitor lateness_monitor_{element_};
  bool is_start_reported_ = false;  ///< of the open segment
  std::string voice_label_;         ///< of the last `vad` message
  StreamSummary summary_;
  ChapterList chapters_{element_.get_gst_element()};
};

}  // namespace earmark::gst

// Reports a labelling element's results: metas, segment events, bus messages and the summary.
#include "common/segment_reporter.hpp"

#include "base/label_names.hpp"

namespace earmark::gst {
namespace {

PtsRange get_pts_range(const Segment& segment) {
  return PtsRange::from_times(segment.start, segment.end);
}

}  // namespace

SettingsTable<ReporterSettings> ReporterSettings::make_table() {
  using S = ReporterSettings;
  return {
      {"post-messages", &S::post_messages, "Post results on the bus"},
      {"post-toc", &S::post_toc, "Post the segments as the chapters of a GstToc, at the end"},
      {"input-timeout",
       &S::input_timeout,
       {Duration{}, std::chrono::hours{1}},
       "End the open segment when a live source's next buffer is this overdue; 0 never does"},
  };
}

void SegmentReporter::update_settings(const ReporterSettings& settings, Duration max_delay) {
  settings_ = settings;
  max_delay_ = max_delay;
  input_.set_timeout(settings.input_timeout);
  lateness_monitor_.set_max_delay(max_delay);
}

void SegmentReporter::attach_meta(GstPtr<GstBuffer>& buffer, PtsRange time_range,
                                  const LabelStructureBuilder& meta_fields) {
  const bool uses_lookahead = max_delay_ > Duration{};
  meta_fields.attach_meta(buffer, /*is_final=*/uses_lookahead);
  element_.set_label(meta_fields.get_label());
  if (!uses_lookahead) return;
  const GstSegment& input_segment = input_.get_gst_segment();
  lateness_monitor_.check_buffer(to_running_time(input_segment, time_range.start),
                                 to_running_time(input_segment, input_.get_end_pts()));
}

LabelStructureBuilder SegmentReporter::make_fields(const char* name, PtsRange time_range,
                                                   const Segment& segment,
                                                   SegmentSpeechField speech_field) const {
  LabelStructureBuilder fields(name, input_.get_gst_segment(), time_range);
  if (speech_field == SegmentSpeechField::included)
    fields.set_speech(segment.label == speech_label);
  fields.set_label(segment.label, segment.confidence);
  return fields;
}

void SegmentReporter::post_message(const LabelStructureBuilder& fields, bool flush_immediately) {
  if (settings_.post_messages) {
    message_batcher_.post_message(fields.make_message(element_.get_gst_element()),
                                  flush_immediately, input_.get_range_duration());
  }
}

void SegmentReporter::post_voice_changes(const std::vector<Segment>& changes) {
  for (const Segment& change : changes) {
    if (std::exchange(voice_label_, change.label) == change.label) continue;
    LOG_ELEMENT(element_, LOG, "decision {} at {:.3f} s, confidence {:.3f}", change.label,
                to_seconds(change.start), change.confidence);
    post_message(make_fields("vad", get_pts_range(change), change, SegmentSpeechField::included));
  }
}

void SegmentReporter::post_speech_end() {
  if (voice_label_ != speech_label) return;
  const Duration end = to_duration(input_.get_end_pts());
  post_voice_changes({{end, end, non_speech_label, 1}});
}

void SegmentReporter::report_segment(const Segment& segment, bool is_end) {
  const GstSegment& input_segment = input_.get_gst_segment();
  const PtsRange time_range = get_pts_range(segment).clip_start(input_segment);
  LabelStructureBuilder fields = make_fields(is_end ? segment_event_name : segment_start_event_name,
                                             time_range, segment, speech_field_);
  fields.set_running_duration(input_segment, time_range);
  // vad's own messages already flush the batch at each change.
  post_message(fields, !is_end && speech_field_ == SegmentSpeechField::omitted);
  output_.push_event(fields.make_event());
}

void SegmentReporter::report_segment_start(const Segment& segment) {
  if (!std::exchange(is_start_reported_, true)) report_segment(segment, /*is_end=*/false);
}

void SegmentReporter::report_segment_end(const Segment& segment) {
  LOG_ELEMENT(element_, DEBUG, "segment {} from {:.3f} s to {:.3f} s, confidence {:.3f}",
              segment.label, to_seconds(segment.start), to_seconds(segment.end),
              segment.confidence);
  is_start_reported_ = false;
  report_segment(segment, /*is_end=*/true);
  summary_.add_segment(segment.label, get_pts_range(segment), input_.get_gst_segment());
  if (settings_.post_toc)
    chapters_.add_chapter(segment.label, get_pts_range(segment), input_.get_gst_segment());
}

void SegmentReporter::report_segments(LabelEngine& engine) {
  for (const FrameAlignedSegment& segment : engine.pull_segments()) {
    report_segment_start(segment);
    queue_.release_items(segment, /*has_ended=*/true);
    report_segment_end(segment);
  }
  if (const FrameAlignedSegment& segment = engine.get_open_segment(); segment.end > segment.start) {
    report_segment_start(segment);
    queue_.release_items(segment, /*has_ended=*/false);
  }
}

void SegmentReporter::finish_range(LabelEngine& engine) {
  report_segments(engine);
  post_speech_end();
  message_batcher_.flush_and_reset();
  is_start_reported_ = false;
  queue_.release_events();
  if (input_.is_interrupted() || speech_field_ == SegmentSpeechField::included)
    element_.set_label(engine.get_gap_label());
}

void SegmentReporter::release_overdue_buffers(GstEvent* event, const LabelEngine* engine) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_GAP || queue_.is_empty() ||
      !input_.get_reader().is_audio() || !query_live_latency(element_.get_sink_pad()))
    return;
  const PtsRange gap = PtsRange::from_gap_event(event);
  if (gap.get_duration() == 0) return;
  const Duration remaining_delay =
      to_duration(input_.get_end_pts()) + max_delay_ - to_duration(gap.end);
  const std::size_t held_frame_count =
      input_.get_reader().get_audio_format().count_frames(std::max(remaining_delay, Duration{}));
  FrameAlignedSegment segment = engine->get_open_segment();
  segment.end_frame_index =
      engine->get_frame_count() - std::min(engine->get_frame_count(), held_frame_count);
  if (segment.end > segment.start) queue_.release_items(segment, /*has_ended=*/false);
}

StreamSummary SegmentReporter::finish_stream_at(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if ((type != GST_EVENT_EOS && type != GST_EVENT_STREAM_START) || summary_.is_empty()) return {};
  post_message(summary_.make_fields());
  chapters_.post_toc();
  return std::exchange(summary_, {});
}

void SegmentReporter::reset() {
  post_speech_end();
  voice_label_.clear();
  element_.set_label("");
  output_.reset();
  queue_.clear();
  message_batcher_.flush_and_reset();
  lateness_monitor_.reset();
  is_start_reported_ = false;
  summary_ = {};
  chapters_.clear();
}

}  // namespace earmark::gst

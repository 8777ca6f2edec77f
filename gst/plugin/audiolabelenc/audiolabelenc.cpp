// audiolabelenc: a labelled stream in; timed text, or the bytes of a label file, out.
//
// Timed text follows each buffer's label meta. Files follow the final segments or sound events, in
// running time.
//
//     gst-launch-1.0 filesrc location=talk.ogg ! decodebin ! audioclassifier !
//         audiolabelenc format=csv ! filesink location=talk.csv
#include "base/settings_table.hpp"
#include "base/text.hpp"
#include "common/buffer_reader.hpp"
#include "common/file_output.hpp"
#include "common/labelled_stream.hpp"
#include "common/pad_helpers.hpp"
#include "plugin/audiolabelenc/cue_builder.hpp"
#include "plugin/audiolabelenc/file_writer.hpp"

namespace earmark::gst {
namespace {

constexpr const char* timed_text_caps = "text/x-raw, format = utf8";

/// Every other value is the Method::enum_value of a registered label file format.
enum class LabelOutputFormat { timed_text = 0 };

enum class TierChoice { nearest = 0, classes = 1, events = 2 };

struct LabelEncoderSettings {
  LabelOutputFormat format = LabelOutputFormat::timed_text;
  TierChoice tier = TierChoice::nearest;
  std::string time_origin = "0";
  std::string recording_name;
  bool is_live = false;

  static SettingsTable<LabelEncoderSettings> make_table() {
    using S = LabelEncoderSettings;
    ParameterSpec format_parameter = get_label_format_registry().get_selector();
    format_parameter.choices.insert(format_parameter.choices.begin(),
                                    {"text", "Timed text for a muxer or textoverlay",
                                     static_cast<int>(LabelOutputFormat::timed_text)});
    return {
        {&S::format, format_parameter},
        {"tier",
         &S::tier,
         "The results to write",
         {{TierChoice::nearest, "nearest", "Those of the nearest labelling element upstream"},
          {TierChoice::classes, "classes", "Those of audioclassifier, vad or audiosegmenter"},
          {TierChoice::events, "events", "Those of soundeventdetector"}}},
        {"time-origin", &S::time_origin,
         "Added to a label file's times: seconds, h:mm:ss, or now for the time of day"},
        {"recording", &S::recording_name,
         "The audio's name in CSV, JSON Lines, RTTM and the timeline"},
        {"live", &S::is_live,
         "Write segment starts immediately in JSON Lines, even if the source is not live"},
    };
  }
};

class AudioLabelEnc : public Element {
 public:
  using Element::Element;

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    if (input_segment_.rate < 0) {
      label_.clear();
    } else if (const GstStructure* meta = meta_reader_.read_meta(buffer.get(), "audiolabelenc")) {
      label_ = get_label_name(meta);
    }
    if (!is_timed_text()) {
      if (!file_.is_started()) start_file();
      return file_.get_flow_status();
    }
    const GstClockTime start = GST_BUFFER_PTS_IS_VALID(buffer.get()) ? GST_BUFFER_PTS(buffer.get())
                                                                     : cue_builder_.get_position();
    return push_cues(cue_builder_.push({start, start + get_buffer_duration(buffer.get())}, label_));
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_SEGMENT)
      input_segment_ = parse_time_segment(event.get());
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS && !tier_) select_tier();
    return is_timed_text() ? handle_timed_text_event(std::move(event))
                           : handle_file_event(std::move(event));
  }

  void validate_settings(const Settings& properties) override {
    TimeOrigin::parse_text(parse_settings<LabelEncoderSettings>(properties).time_origin);
  }

  void stop() override {
    file_.reset();
    is_timed_text_.reset();
    tier_.reset();
    meta_reader_ = {};
    cue_builder_ = CueBuilder();
  }

 private:
  LabelEncoderSettings read_settings() const {
    return parse_settings<LabelEncoderSettings>(get_settings());
  }

  /// The result is fixed from the first event until stop().
  bool is_timed_text() {
    if (!is_timed_text_) is_timed_text_ = read_settings().format == LabelOutputFormat::timed_text;
    return *is_timed_text_;
  }

  void select_tier() {
    const TierChoice choice = read_settings().tier;
    const ResultTier tier = choice == TierChoice::nearest  ? query_nearest_tier(get_sink_pad())
                            : choice == TierChoice::events ? ResultTier::events
                                                           : ResultTier::classes;
    tier_ = tier;
    meta_reader_ = LabelMetaReader(tier);
  }

  bool handle_timed_text_event(GstPtr<GstEvent> event) {
    switch (GST_EVENT_TYPE(event.get())) {
      case GST_EVENT_CAPS:
        event.reset(gst_event_new_caps(adopt_ref(gst_caps_from_string(timed_text_caps)).get()));
        set_latency(to_duration(CueBuilder::max_cue_duration));
        break;
      case GST_EVENT_TAG:  // The tags describe the audio, not the text.
        return true;
      case GST_EVENT_SEGMENT:
        push_cues(cue_builder_.drain());
        cue_builder_ = CueBuilder(input_segment_.start);
        break;
      case GST_EVENT_GAP:
      case GST_EVENT_SEGMENT_DONE:
      case GST_EVENT_EOS:
        push_cues(cue_builder_.drain());
        break;
      case GST_EVENT_FLUSH_STOP:
        cue_builder_ = CueBuilder();
        break;
      default:
        if (is_label_event(event.get()) || is_sound_event_report(event.get())) return true;
    }
    return gst_pad_push_event(get_src_pad(), event.release());
  }

  GstClockTime get_buffer_duration(GstBuffer* buffer) const {
    if (GST_BUFFER_DURATION_IS_VALID(buffer)) return GST_BUFFER_DURATION(buffer);
    const BufferReader reader(adopt_ref(gst_pad_get_current_caps(get_sink_pad())).get());
    return to_clock_time(reader.frames_to_duration(reader.count_frames(buffer)));
  }

  GstFlowReturn push_cues(const std::vector<CueBuilder::Cue>& cues) {
    GstFlowReturn flow_return = GST_FLOW_OK;
    for (const auto& [time_range, label] : cues) {
      if (label.empty()) {
        gst_pad_push_event(get_src_pad(),
                           gst_event_new_gap(time_range.start, time_range.get_duration()));
      } else if (flow_return == GST_FLOW_OK) {
        const std::string text = escape_subtitle(label);
        auto buffer = make_buffer(std::span(text));
        time_range.set_buffer_timestamps(buffer.get());
        flow_return = gst_pad_push(get_src_pad(), buffer.release());
      }
    }
    return flow_return;
  }

  /// For time-origin=now on a live source, returns the time of day at running time 0.
  TimeOrigin compute_time_origin() const {
    const GstClockTime running_time = gst_element_get_current_running_time(get_gst_element());
    const bool has_live_clock =
        GST_CLOCK_TIME_IS_VALID(running_time) && query_live_latency(get_sink_pad());
    return TimeOrigin::parse_text(read_settings().time_origin,
                                  get_unix_time() - to_duration(has_live_clock ? running_time : 0));
  }

  bool handle_file_event(GstPtr<GstEvent> event) {
    if (file_.needs_start(event.get())) start_file();
    if (file_.is_started()) file_.write_bytes(writer_->format_event(event.get()));
    if (file_.is_started() && GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS)
      file_.write_bytes(writer_->format_footer());
    return file_.forward_event(std::move(event));
  }

  /// The running time of the input segment's start, or 0 if that is negative.
  Duration get_segment_start_time() const {
    return std::max(to_running_time(input_segment_, input_segment_.start), Duration{});
  }

  void start_file() {
    const LabelEncoderSettings settings = read_settings();
    const bool is_live = query_live_latency(get_sink_pad()).has_value();
    const FileWriter::Config config{
        get_label_format_registry().find_method(get_settings()).factory, settings.recording_name,
        compute_time_origin(), is_live ? std::nullopt : std::optional(get_segment_start_time()),
        is_live || settings.is_live};
    if (tier_ == ResultTier::events) {
      writer_ = std::make_unique<EventFileWriter>(config);
    } else {
      writer_ = std::make_unique<ClassFileWriter>(config);
    }
    file_.start_file("text/plain", writer_->format_header());
  }

  GstSegment input_segment_{};
  std::optional<bool> is_timed_text_;
  std::optional<ResultTier> tier_;  ///< fixed from the first caps until stop()
  LabelMetaReader meta_reader_;
  std::string label_;  ///< of the latest buffer
  CueBuilder cue_builder_;
  FileOutput file_{*this};
  std::unique_ptr<FileWriter> writer_;
};

const bool is_registered = register_element({
    .name = "audiolabelenc",
    .long_name = "Audio label encoder",
    .classification = "Codec/Encoder/Subtitle",
    .description = "Writes a labelled stream's labels as timed text or as a label file",
    .sink_caps = make_audio_template_caps() + "; " + make_feature_template_caps(),
    .src_caps = timed_text_caps + std::string("; text/plain"),
    .get_parameters = [] { return describe_settings<LabelEncoderSettings>(); },
    .factory = make_element<AudioLabelEnc>,
});

}  // namespace
}  // namespace earmark::gst

// audiosegmenter: finds the change points in audio or features, and passes them on unchanged.
//
// Every message has timestamp, stream-time, running-time and duration, in nanoseconds, and:
//
//     audio-segment-start  each change        label, confidence, running-duration
//     audio-segment        each segment       the same
//     audio-summary        each stream's end  labels, shares
//
//     gst-launch-1.0 -m filesrc location=talk.ogg ! decodebin ! audiosegmenter ! fakesink
#include "common/lookahead_queue.hpp"
#include "common/model_cache.hpp"
#include "common/segment_reporter.hpp"
#include "common/settings_snapshot.hpp"
#include "engine/segmenter_engine.hpp"

namespace earmark::gst {
namespace {

struct SegmenterElementSettings {
  SegmenterSettings engine;
  ReporterSettings reporter;

  static SettingsTable<SegmenterElementSettings> make_table() {
    return {&SegmenterElementSettings::engine, &SegmenterElementSettings::reporter};
  }

  /// Whether buffers are queued until their labels are final.
  bool uses_lookahead() const { return engine.lookahead > Duration{}; }
};

class AudioSegmenter : public Element {
 public:
  explicit AudioSegmenter(GstElement* element) : Element(element) { enable_proxy_caps(); }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    output_.clear_flow_status();
    if (input_.is_reverse_playback()) return output_.push_buffer(std::move(buffer));

    // The engine is drained and replaced after a discontinuity, or a change of a static property.
    const bool needs_restart =
        input_.is_started() && !settings_.try_apply_changes([this] { apply_runtime_settings(); });
    input_.prepare_range(buffer.get(), needs_restart);
    const std::size_t first_frame_index = input_.analyse_buffer(buffer.get());
    if (settings_->uses_lookahead()) {
      queue_.add_buffer(std::move(buffer), first_frame_index);
    } else {
      push_buffer(std::move(buffer), input_.get_pts_range_from(first_frame_index),
                  engine_->get_open_segment());
    }
    reporter_.report_segments(*engine_);  // This releases their buffers from the queue.
    if (settings_->uses_lookahead()) output_.push_preroll_gap_once(input_.get_start_pts());
    return output_.get_flow_status();
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    // This element's label events replace those of any labelling element upstream.
    if (is_label_event(event.get()) || !input_.handle_event(event.get())) return true;
    reporter_.finish_stream_at(event.get());
    reporter_.release_overdue_buffers(event.get(), engine_.get());
    return queue_.forward_event(std::move(event));
  }

  void drain() override {
    if (!queue_.is_empty()) input_.finish_range();
  }

  bool handle_src_query(GstQuery* query) override {
    if (!is_labels_query(query)) return Element::handle_src_query(query);
    return answer_labels_query(
        query, create_engine(parse_settings<SegmenterSettings>(get_settings()))->get_labels());
  }

  void open() override { model_cache_.invalidate_cache(); }

  void validate_settings(const Settings& properties) override {
    input_.validate_engine(
        std::move(*create_engine(parse_settings<SegmenterSettings>(properties))));
  }

  void stop() override {
    input_.stop_stream();
    engine_.reset();
  }

 private:
  void start_range() {
    settings_.reload_all();
    engine_ = create_engine(settings_->engine);
    input_.set_engine(*engine_);
    apply_runtime_settings();
  }

  std::unique_ptr<SegmenterEngine> create_engine(const SegmenterSettings& settings) {
    return std::make_unique<SegmenterEngine>(
        settings.model.empty() ? nullptr : model_cache_.get_model(settings.model), settings);
  }

  void apply_runtime_settings() {
    engine_->update_settings(settings_->engine);
    const Duration max_delay = settings_->uses_lookahead() ? engine_->get_max_delay() : Duration{};
    reporter_.update_settings(settings_->reporter, max_delay);
    set_latency(max_delay);
  }

  void push_buffer(GstPtr<GstBuffer> buffer, PtsRange time_range, const Segment& segment) {
    reporter_.attach_meta(buffer, time_range, reporter_.make_meta_fields(time_range, segment));
    output_.push_buffer(std::move(buffer));
  }

  /// A change of any property that is not listed here restarts the analysis.
  SettingsSnapshot<SegmenterElementSettings> settings_{
      *this, {"threshold", "post-messages", "post-toc", "input-timeout"}};
  ModelCache model_cache_{*this};
  std::unique_ptr<SegmenterEngine> engine_;  ///< a new one for each contiguous range
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { reporter_.finish_range(*engine_); },
                      .discard_output = [this] { reporter_.reset(); }}};
  OutputStream output_{*this};
  LookaheadQueue queue_{input_,
                        {.push_buffer = std::bind_front(&AudioSegmenter::push_buffer, this),
                         .push_event = std::bind_front(&OutputStream::push_event, &output_)}};
  SegmentReporter reporter_{*this, input_, output_, queue_, SegmentSpeechField::omitted};
};

const bool is_registered = register_element({
    .name = "audiosegmenter",
    .long_name = "Audio segmenter",
    .classification = "Filter/Analyzer/Audio",
    .description = "Finds where the talker or the kind of sound changes",
    .sink_caps = make_audio_template_caps() + "; " + make_feature_template_caps(),
    .src_caps = make_audio_template_caps() + "; " + make_feature_template_caps(),
    .get_parameters = [] { return describe_settings<SegmenterElementSettings>(); },
    .factory = make_element<AudioSegmenter>,
    .has_label_property = true,
});

}  // namespace
}  // namespace earmark::gst

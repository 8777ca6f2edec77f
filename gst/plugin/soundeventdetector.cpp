// soundeventdetector: detects sound events, such as applause and sirens, and passes the audio on
// unchanged.
//
//     sound-event  each start and end  timestamp, stream-time, running-time, duration and
//                                      running-duration, in nanoseconds; label, confidence, active
//
//     gst-launch-1.0 -m autoaudiosrc ! soundeventdetector labels=dog,glass ! fakesink
#include <fmt/ranges.h>

#include "base/algorithms.hpp"
#include "common/model_cache.hpp"
#include "common/segment_reporter.hpp"
#include "common/settings_snapshot.hpp"
#include "common/sound_event_stream.hpp"
#include "engine/event_engine.hpp"

namespace earmark::gst {
namespace {

struct DetectorSettings {
  EventSettings engine;
  ReporterSettings reporter;

  static SettingsTable<DetectorSettings> make_table() {
    using S = DetectorSettings;
    return {&S::engine, SettingsField<S>(&S::reporter).omit_parameter("post-toc")};
  }
};

class SoundEventDetector : public Element {
 public:
  explicit SoundEventDetector(GstElement* element) : Element(element) { enable_proxy_caps(); }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    output_.clear_flow_status();
    if (input_.is_reverse_playback()) return output_.push_buffer(std::move(buffer));

    // The engine is drained and replaced after a discontinuity, or a change of a static property.
    const bool needs_restart =
        input_.is_started() && !settings_.try_apply_changes([this] { apply_runtime_settings(); });
    input_.prepare_range(buffer.get(), needs_restart);
    input_.analyse_buffer(buffer.get());
    report_results();
    if (meta_fields_) meta_fields_->attach_meta(buffer, /*is_final=*/false, ResultTier::events);
    return output_.push_buffer(std::move(buffer));
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    // This element's reports replace those of any detector upstream.
    if (is_sound_event_report(event.get()) || !input_.handle_event(event.get())) return true;
    const GstEventType type = GST_EVENT_TYPE(event.get());
    if (type == GST_EVENT_STREAM_START) upstream_tags_.reset(gst_tag_list_new_empty());
    if (type == GST_EVENT_GAP) report_gap(PtsRange::from_gap_event(event.get()));
    if (type == GST_EVENT_TAG && store_stream_tags(event.get()) &&
        (!tagged_labels_.empty() ||
         gst_tag_list_get_tag_size(upstream_tags_.get(), event_tag_name) > 0))
      return push_tags();
    const bool is_pushed = output_.push_event(std::move(event));
    // Pads keep their tag event after a flush, and would send the old labels at the new position.
    if (type == GST_EVENT_FLUSH_STOP) update_tags();
    return is_pushed;
  }

  bool handle_src_query(GstQuery* query) override {
    if (!is_labels_query(query, ResultTier::events)) return Element::handle_src_query(query);
    return answer_labels_query(
        query, create_engine(parse_settings<EventSettings>(get_settings()))->get_labels(),
        ResultTier::events);
  }

  void open() override { model_cache_.invalidate_cache(); }

  void validate_settings(const Settings& properties) override {
    input_.validate_engine(std::move(*create_engine(parse_settings<EventSettings>(properties))));
  }

  void stop() override {
    input_.stop_stream();
    engine_.reset();
    upstream_tags_.reset(gst_tag_list_new_empty());
    tagged_labels_.clear();
  }

 private:
  std::unique_ptr<EventEngine> create_engine(const EventSettings& settings) {
    return std::make_unique<EventEngine>(model_cache_.get_model(settings.model), settings);
  }

  void start_range() {
    settings_.reload_all();
    engine_ = create_engine(settings_->engine);
    input_.set_engine(*engine_);
    apply_runtime_settings();
  }

  void apply_runtime_settings() {
    engine_->update_settings(settings_->engine);
    input_.set_timeout(settings_->reporter.input_timeout);
    progress_.max_delay = engine_->get_max_delay() + settings_->engine.min_gap;
  }

  void finish_range() {
    report_results();
    has_range_input_ = false;
  }

  /// At a flush or a stop, each open event ends where it was last present.
  void discard_output() {
    for (const Segment& event : std::exchange(progress_.open_events, {}))
      post_change({event, /*has_ended=*/true});
    has_range_input_ = false;
    set_label("");
    output_.reset();
  }

  /// Reports what the engine has scored since the last call.
  void report_results() {
    if (!std::exchange(has_range_input_, true))
      report_progress(engine_->get_range_start_time(), engine_->get_range_start_time(),
                      /*is_range_start=*/true);
    const std::vector<EventChange> changes = engine_->pull_changes();
    for (const EventChange& change : changes) {
      post_change(change);
      output_.push_event(make_sound_event_fields(change, input_.get_gst_segment()).make_event());
    }
    const Duration scored_time = engine_->get_scored_time();
    if (changes.empty() && scored_time <= progress_.end) return;
    progress_.open_events = engine_->get_open_events();
    report_progress(std::min(progress_.end, scored_time), scored_time);
  }

  /// A gap that is not within a range has no events.
  void report_gap(PtsRange gap) {
    if (has_range_input_ || gap.get_duration() == 0 || input_.is_reverse_playback() ||
        input_.get_gst_segment().format != GST_FORMAT_TIME)
      return;
    report_progress(to_duration(gap.start), to_duration(gap.end));
  }

  void post_change(const EventChange& change) {
    LOG_ELEMENT(*this, DEBUG, "event {} from {:.3f} s to {:.3f} s, confidence {:.3f}, active={}",
                change.event.label, to_seconds(change.event.start), to_seconds(change.event.end),
                change.event.confidence, !change.has_ended);
    if (settings_->reporter.post_messages)
      make_sound_event_fields(change, input_.get_gst_segment()).post_message(get_gst_element());
  }

  void report_progress(Duration start, Duration end, bool is_range_start = false) {
    progress_.is_range_start = is_range_start;
    progress_.start = start;
    progress_.end = end;
    output_.push_event(make_progress_event(progress_, input_.get_gst_segment()));
    update_meta_fields();
    update_tags();
  }

  std::vector<std::string> get_open_labels() const {
    return transform_to<std::vector<std::string>>(progress_.open_events, &Segment::label);
  }

  /// Also updates the property `label`.
  void update_meta_fields() {
    const std::vector<std::string> labels = get_open_labels();
    const auto confidences = transform_to<std::vector<float>>(
        progress_.open_events,
        [](const Segment& event) { return static_cast<float>(event.confidence); });
    LabelStructureBuilder& fields =
        meta_fields_.emplace(event_meta_name, input_.get_gst_segment(),
                             PtsRange::from_times(progress_.start, progress_.end));
    fields.set_label(fmt::format("{}", fmt::join(labels, " + ")),
                     labels.empty() ? 0 : std::ranges::max(confidences));
    if (!labels.empty()) fields.set_score_arrays(labels, "scores", confidences);
    set_label(fields.get_label());
  }

  /// Returns false if the tags of `event` are global.
  bool store_stream_tags(GstEvent* event) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    if (gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_GLOBAL) return false;
    upstream_tags_.reset(gst_tag_list_ref(tags));
    return true;
  }

  void update_tags() {
    const std::vector<std::string> labels = get_open_labels();
    if (std::exchange(tagged_labels_, labels) != labels) push_tags();
  }

  /// A tag event replaces the previous one, so it has upstream's stream tags too.
  bool push_tags() {
    GstTagList* tags = gst_tag_list_copy(upstream_tags_.get());
    gst_tag_list_remove_tag(tags, event_tag_name);
    for (const std::string& label : tagged_labels_)
      gst_tag_list_add(tags, GST_TAG_MERGE_APPEND, event_tag_name, label.c_str(), nullptr);
    return output_.push_event(adopt_ref(gst_event_new_tag(tags)));
  }

  /// A change of any property that is not listed here restarts the analysis.
  SettingsSnapshot<DetectorSettings> settings_{
      *this, {"threshold", "min-gap", "post-messages", "input-timeout"}};
  EventModelCache model_cache_{*this};
  std::unique_ptr<EventEngine> engine_;  ///< a new one for each contiguous range
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { finish_range(); },
                      .discard_output = [this] { discard_output(); }}};
  OutputStream output_{*this};
  bool has_range_input_ = false;
  EventProgress progress_;  ///< the latest that was pushed, in buffer timestamps
  std::optional<LabelStructureBuilder> meta_fields_;  ///< of progress_
  GstPtr<GstTagList> upstream_tags_{gst_tag_list_new_empty()};
  std::vector<std::string> tagged_labels_;
};

const bool is_registered = register_element({
    .name = "soundeventdetector",
    .long_name = "Sound event detector",
    .classification = "Filter/Analyzer/Audio",
    .description = "Detects sound events: applause, laughter, sirens and more, or your own",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_audio_template_caps(),
    .get_parameters = [] { return describe_settings<DetectorSettings>(); },
    .factory = make_element<SoundEventDetector>,
    .has_label_property = true,
});

}  // namespace
}  // namespace earmark::gst

// audioclassifier: labels audio, spectrum frames, frame features or clip features, and passes them
// on unchanged.
//
// Every message has timestamp, stream-time, running-time and duration, in nanoseconds, and:
//
//     audioclassifier      each decision        label, confidence, labels, scores
//     audio-segment-start  each final start     label, confidence, running-duration
//     audio-segment        each final segment   the same
//     audio-summary        each stream's end    labels, shares (of the time)
//     vad                  with voice-activity  speech, label, confidence
//
//     gst-launch-1.0 -m filesrc location=talk.ogg ! decodebin ! audioclassifier ! fakesink
#include "common/audio_level_tracker.hpp"
#include "common/lookahead_queue.hpp"
#include "common/model_cache.hpp"
#include "common/model_query.hpp"
#include "common/segment_reporter.hpp"
#include "common/settings_snapshot.hpp"
#include "engine/classifier_engine.hpp"
#include "plugin/audioclassifier/class_tag_merger.hpp"

namespace earmark::gst {
namespace {

// With feature input, after `model` changes, the previous model is kept until upstream renegotiates
// its caps, or this much input has arrived.
constexpr std::chrono::seconds model_switch_timeout{30};

struct ClassifierElementSettings {
  ClassifierSettings engine;
  ReporterSettings reporter;
  bool summary_tag = false;
  std::string title_template;

  static SettingsTable<ClassifierElementSettings> make_table() {
    using S = ClassifierElementSettings;
    return {
        &S::engine,
        &S::reporter,
        {"summary-tag", &S::summary_tag,
         "Append each label's fraction of the time to the comment tag at the end"},
        {"title-template", &S::title_template,
         "Text for the title tag, such as \"{title} [{label}]\", in which {title} is upstream's "
         "title (empty = keep the title)"}};
  }

  /// Whether buffers are queued until their labels are final.
  bool uses_lookahead() const { return engine.lookahead > Duration{}; }
};

FeatureType make_feature_type(const Model& model, FeatureKind kind) {
  return FeatureType::from_recipe(model.get_recipe(), model.get_weights(), kind);
}

bool accepts_input(const Model& model, const BufferReader& reader) {
  return reader.is_audio() ||
         make_feature_type(model, reader.get_kind()) == reader.get_feature_type();
}

class AudioClassifier : public Element {
 public:
  explicit AudioClassifier(GstElement* element) : Element(element) { enable_proxy_caps(); }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    output_.clear_flow_status();
    if (input_.is_reverse_playback()) return output_.push_buffer(std::move(buffer));

    // The engine is drained and replaced after a discontinuity, or a change of a static property.
    input_.prepare_range(buffer.get(), input_.is_started() && needs_restart());
    const std::size_t first_frame_index =
        input_.analyse_buffer(buffer.get(), [this] { post_provisional_results(); });
    if (settings_->uses_lookahead()) {
      queue_.add_buffer(std::move(buffer), first_frame_index);
    } else {
      // The meta repeats the last decision. Before the first one, its label is empty.
      const PtsRange time_range = input_.get_pts_range_from(first_frame_index);
      push_buffer(
          std::move(buffer), time_range,
          last_decision_ ? *last_decision_ : reporter_.make_meta_fields(time_range, Segment{}));
    }
    reporter_.report_segments(*engine_);  // This releases their buffers from the queue.
    if (settings_->uses_lookahead()) output_.push_preroll_gap_once(input_.get_start_pts());
    return output_.get_flow_status();
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    // This element's label events replace those of any labelling element upstream.
    if (is_label_event(event.get()) || !input_.handle_event(event.get())) return true;
    push_summary_tags(reporter_.finish_stream_at(event.get()));
    reporter_.release_overdue_buffers(event.get(), engine_.get());
    return queue_.forward_event(std::move(event));
  }

  void drain() override {
    if (!queue_.is_empty()) input_.finish_range();
  }

  bool handle_src_query(GstQuery* query) override {
    if (!is_labels_query(query)) return Element::handle_src_query(query);
    const auto settings = parse_settings<ClassifierSettings>(get_settings());
    return answer_labels_query(
        query, ClassifierEngine(model_cache_.get_model(settings.model), settings).get_labels());
  }

  /// Tells the feature elements upstream which model, and so which features, this element needs.
  bool handle_sink_query(GstQuery* query) override {
    if (is_model_query(query)) {
      answer_model_query(query, model_cache_.try_get_model(get_model_property()));
      return true;
    }
    if (!Element::handle_sink_query(query)) return false;
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) prioritise_model_caps(query);
    return true;
  }

  void open() override { model_cache_.invalidate_cache(); }

  void validate_settings(const Settings& properties) override {
    const auto element_settings = parse_settings<ClassifierElementSettings>(properties);
    const TitleTemplate validated_template(element_settings.title_template);
    const ClassifierSettings& settings = element_settings.engine;
    const SharedModel model = model_cache_.get_model(settings.model);
    ClassifierEngine engine(model, settings);
    // Other features than the current ones are negotiated after the change.
    if (const auto reader = input_.read_current_caps(); reader && accepts_input(*model, *reader))
      input_.validate_engine(std::move(engine));
  }

  void stop() override {
    input_.stop_stream();
    engine_.reset();
    tag_merger_ = {};
  }

 private:
  /// Pushes the last results of a contiguous range, and everything that is queued.
  void finish_range() {
    post_provisional_results();
    // No buffer follows the last decision, so its tags are pushed here.
    if (!settings_->uses_lookahead() && last_decision_) {
      const LabelStructureBuilder& decision = *last_decision_;
      push_class_tags(decision.get_label(), decision.get_confidence());
      set_label(decision.get_label());
    }
    reporter_.finish_range(*engine_);
    if (input_.is_interrupted()) push_class_tags(silence_label, 1);
  }

  void start_range() {
    settings_.reload_all();
    engine_ = std::make_unique<ClassifierEngine>(select_model(), settings_->engine);
    input_.set_engine(*engine_);
    last_decision_.reset();
    queued_scores_.clear();
    audio_levels_ = {};
    apply_runtime_settings();
  }

  bool needs_restart() {
    if (!settings_.try_apply_changes([this] { apply_runtime_settings(); })) {
      if (input_.get_reader().is_audio() ||
          accepts_input(*model_cache_.get_model(get_model_property()), input_.get_reader()))
        return true;
      LOG_ELEMENT(*this, INFO, "keeping the previous model until upstream renegotiates");
      model_switch_deadline_ = input_.get_range_duration() + model_switch_timeout;
    }
    if (model_switch_deadline_ && input_.get_range_duration() > *model_switch_deadline_)
      cancel_model_switch();
    return false;
  }

  void apply_runtime_settings() {
    engine_->update_settings(settings_->engine);
    const Duration max_delay = settings_->uses_lookahead() ? engine_->get_max_delay() : Duration{};
    reporter_.update_settings(settings_->reporter, max_delay);
    set_latency(max_delay);
    title_template_ = TitleTemplate(settings_->title_template);
  }

  /// Posts `audioclassifier` and `vad` for the input that the engine has just analysed.
  void post_provisional_results() {
    const auto& results = engine_->get_provisional_results();
    const auto& labels = engine_->get_labels();
    for (std::size_t index = 0; const Decision& decision : results.decisions) {
      const FloatSpan scores = results.scores[index++];
      const std::string& label = labels[decision.label_index];
      LOG_ELEMENT(*this, LOG, "decision {} at {:.3f} s, confidence {:.3f}", label,
                  to_seconds(decision.start), scores[decision.label_index]);
      const bool has_label_changed = !last_decision_ || last_decision_->get_label() != label;
      last_decision_
          .emplace("audioclassifier", input_.get_gst_segment(),
                   PtsRange::from_times(decision.start, decision.end))
          .set_label(label, scores[decision.label_index])
          .set_score_arrays(labels, "scores", scores);
      reporter_.post_message(*last_decision_, /*flush_immediately=*/has_label_changed);
      if (settings_->uses_lookahead())
        queued_scores_.emplace_back(decision.end, AlignedFloatVector(scores.begin(), scores.end()));
    }
    if (settings_->engine.voice_activity) audio_levels_.add_results(results);
    reporter_.post_voice_changes(results.voice_changes);
  }

  void push_buffer(GstPtr<GstBuffer> buffer, PtsRange time_range,
                   const LabelStructureBuilder& meta_fields) {
    reporter_.attach_meta(buffer, time_range, meta_fields);
    if (!meta_fields.get_label().empty())
      push_class_tags(meta_fields.get_label(), meta_fields.get_confidence());
    if (settings_->engine.voice_activity)
      audio_levels_.set_audio_level_meta(buffer.get(), to_duration(time_range.end));
    output_.push_buffer(std::move(buffer));
  }

  /// The meta gets the label of `segment`, and the scores of the clip in which the buffer starts.
  void push_queued_buffer(GstPtr<GstBuffer> buffer, PtsRange time_range, const Segment& segment) {
    while (queued_scores_.size() > 1 &&
           queued_scores_.front().first <= to_duration(time_range.start))
      queued_scores_.pop_front();
    LabelStructureBuilder fields = reporter_.make_meta_fields(time_range, segment);
    if (!queued_scores_.empty())
      fields.set_score_arrays(engine_->get_labels(), "scores", queued_scores_.front().second);
    push_buffer(std::move(buffer), time_range, fields);
  }

  /// Pushes an upstream event.
  bool push_event(GstPtr<GstEvent> event) {
    const GstEventType type = GST_EVENT_TYPE(event.get());
    if (type == GST_EVENT_STREAM_START) tag_merger_ = {};
    if (type == GST_EVENT_TAG) return push_upstream_tags(std::move(event));
    const bool is_pushed = output_.push_event(std::move(event));
    // Pads keep their tag event after a flush, and would send the old class at the new position.
    if (type == GST_EVENT_FLUSH_STOP) push_class_tags("", 0);
    return is_pushed;
  }

  /// A tag event replaces the previous one, so it gets the class tags too.
  bool push_upstream_tags(GstPtr<GstEvent> upstream_event) {
    bool is_pushed = true;
    for (auto& event : tag_merger_.merge_upstream_tags(std::move(upstream_event)))
      is_pushed = output_.push_event(std::move(event)) && is_pushed;
    return is_pushed;
  }

  /// Pushes a tag event if `label` or the title template has changed. An empty `label` removes the
  /// class tags.
  void push_class_tags(std::string_view label, double confidence) {
    if (auto event = tag_merger_.update_label(label, confidence, title_template_))
      output_.push_event(std::move(event));
  }

  void push_summary_tags(const StreamSummary& summary) {
    if (summary.is_empty() || !settings_->summary_tag) return;
    for (auto& event : tag_merger_.append_comment("Earmark: " + summary.format_text()))
      output_.push_event(std::move(event));
  }

  // The remaining functions negotiate feature input, which must be computed with the model's
  // recipe.

  /// Unlike `settings_`, this is up to date and thread-safe.
  std::string get_model_property() const {
    return parse_settings<ClassifierSettings>(get_settings()).model;
  }

  void on_property_changed(const std::string& name) override {
    if (name == "model") gst_pad_push_event(get_sink_pad(), gst_event_new_reconfigure());
  }

  void prioritise_model_caps(GstQuery* query) {
    GstCaps* allowed_caps = nullptr;
    gst_query_parse_caps_result(query, &allowed_caps);
    const auto feature_caps = adopt_ref(gst_caps_new_empty_simple(feature_media_type));
    if (!gst_caps_can_intersect(allowed_caps, feature_caps.get())) return;
    if (const SharedModel model = model_cache_.try_get_model(get_model_property())) {
      for (const FeatureKind kind : stage_output_kinds)
        prioritise_caps(query, make_feature_type(*model, kind).to_caps().get());
    }
  }

  void cancel_model_switch() {
    model_switch_deadline_.reset();
    const Error error("upstream sent no features for model={} within {} s", get_model_property(),
                      model_switch_timeout.count());
    g_object_set(get_gst_element(), "model", active_model_name_.c_str(), nullptr);
    post_rejection_warning(get_gst_element(), error);
  }

  /// Returns the model that `model` names if it accepts the input. While upstream renegotiates,
  /// returns the previous model. Otherwise throws.
  SharedModel select_model() {
    SharedModel model = model_cache_.get_model(settings_->engine.model);
    if (accepts_input(*model, input_.get_reader())) {
      model_switch_deadline_.reset();
      active_model_name_ = settings_->engine.model;
    } else if (engine_ && accepts_input(*engine_->get_model(), input_.get_reader())) {
      model = engine_->get_model();
    } else {
      const FeatureType& input_type = input_.get_reader().get_feature_type();
      // Always throws. The error names the caps field that differs.
      input_type.require_equal(make_feature_type(*model, input_type.kind));
    }
    return model;
  }

  /// A change of any property that is not listed here restarts the analysis.
  SettingsSnapshot<ClassifierElementSettings> settings_{
      *this,
      {"smoothing", "max-delay", "silence-floor", "post-messages", "post-toc", "input-timeout",
       "summary-tag", "title-template"}};
  ModelCache model_cache_{*this};
  std::unique_ptr<ClassifierEngine> engine_;  ///< a new one for each contiguous range
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { finish_range(); },
                      .discard_output = [this] { reporter_.reset(); }}};
  OutputStream output_{*this};
  LookaheadQueue queue_{input_,
                        {.push_buffer = std::bind_front(&AudioClassifier::push_queued_buffer, this),
                         .push_event = std::bind_front(&AudioClassifier::push_event, this)}};
  SegmentReporter reporter_{*this, input_, output_, queue_, SegmentSpeechField::omitted};
  AudioLevelTracker audio_levels_;
  ClassTagMerger tag_merger_;
  TitleTemplate title_template_;
  std::optional<LabelStructureBuilder> last_decision_;
  /// With look-ahead, the end time and the scores of each clip whose buffers are still queued.
  std::deque<std::pair<Duration, AlignedFloatVector>> queued_scores_;
  std::string active_model_name_;
  std::optional<Duration> model_switch_deadline_;  ///< a position in the contiguous range
};

const bool is_registered = register_element({
    .name = "audioclassifier",
    .long_name = "Audio classifier",
    .classification = "Filter/Analyzer/Audio",
    .description = "Labels a stream as speech, music, noise, silence or your own classes",
    .sink_caps = make_audio_template_caps() + "; " + make_feature_template_caps(),
    .src_caps = make_audio_template_caps() + "; " + make_feature_template_caps(),
    .get_parameters = [] { return describe_settings<ClassifierElementSettings>(); },
    .factory = make_element<AudioClassifier>,
    .has_label_property = true,
});

}  // namespace
}  // namespace earmark::gst

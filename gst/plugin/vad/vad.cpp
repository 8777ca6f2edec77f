// vad: detects speech, and passes the audio on with its non-speech unchanged, muted or dropped.
//
// Every message has the input's timestamp, stream-time, running-time and duration, in
// nanoseconds, and:
//
//     vad                  the first state, each change  speech, label, confidence
//     audio-segment-start  each final start              those, and running-duration
//     audio-segment        each final segment            the same
//     audio-summary        each stream's end             labels, shares (of the time)
//     vad-scores           each step, with post-scores   labels, scores
//
//     gst-launch-1.0 filesrc location=talk.ogg ! decodebin ! vad mode=drop squash=true !
//         audioconvert ! wavenc ! filesink location=speech.wav
#include "common/audio_level_tracker.hpp"
#include "common/gain_ramp.hpp"
#include "common/lookahead_queue.hpp"
#include "common/model_cache.hpp"
#include "common/segment_reporter.hpp"
#include "common/settings_snapshot.hpp"
#include "common/sound_event_stream.hpp"
#include "engine/vad_engine.hpp"
#include "plugin/vad/timestamp_compactor.hpp"

namespace earmark::gst {
namespace {

constexpr double mute_ramp_seconds = 0.01;

enum class VadMode { pass = 0, mute = 1, drop = 2 };

struct VadElementSettings {
  VadSettings engine;
  ReporterSettings reporter;
  VadMode mode = VadMode::pass;
  bool squash = false;
  bool post_scores = false;

  static SettingsTable<VadElementSettings> make_table() {
    using S = VadElementSettings;
    return {
        &S::engine,
        &S::reporter,
        {"mode",
         &S::mode,
         "How non-speech is processed",
         {{VadMode::pass, "pass", "Leave the audio as it is"},
          {VadMode::mute, "mute", "Fade the pauses to silence"},
          {VadMode::drop, "drop", "Replace the pauses with GAP events"}}},
        {"squash", &S::squash, "With mode=drop, shift timestamps to remove the gaps"},
        {"post-scores", &S::post_scores, "Post each step's probability of speech"},
    };
  }

  /// Whether buffers are queued until their labels are final. Speech is detected after its onset,
  /// so muting and dropping always need that.
  bool uses_lookahead() const { return mode != VadMode::pass || engine.lookahead > Duration{}; }
  bool compacts_timestamps() const { return mode == VadMode::drop && squash; }
};

class Vad : public Element {
 public:
  explicit Vad(GstElement* element) : Element(element) { enable_proxy_caps(); }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    output_.clear_flow_status();
    if (input_.is_reverse_playback()) return output_.push_buffer(std::move(buffer));

    // The engine is drained and replaced after a discontinuity, or a change of a static property.
    const bool needs_restart =
        input_.is_started() && !settings_.try_apply_changes([this] { apply_runtime_settings(); });
    input_.prepare_range(buffer.get(), needs_restart);
    const std::size_t first_frame_index =
        input_.analyse_buffer(buffer.get(), [this] { post_provisional_results(); });
    if (settings_->uses_lookahead()) {
      queue_.add_buffer(std::move(buffer), first_frame_index);
    } else {
      push_buffer(std::move(buffer), input_.get_pts_range_from(first_frame_index),
                  audio_levels_.get_last_voice_change());
    }
    reporter_.report_segments(*engine_);  // This releases their buffers from the queue.
    if (settings_->uses_lookahead()) output_.push_preroll_gap_once(input_.get_start_pts());
    return output_.get_flow_status();
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    // This element's label events replace those of any labelling element upstream.
    if (is_label_event(event.get()) || !input_.handle_event(event.get())) return true;
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_STREAM_START) is_new_stream_ = true;
    reporter_.finish_stream_at(event.get());
    reporter_.release_overdue_buffers(event.get(), engine_.get());
    return queue_.forward_event(std::move(event));
  }

  void drain() override {
    if (!queue_.is_empty()) input_.finish_range();
  }

  bool handle_src_query(GstQuery* query) override {
    return is_labels_query(query) ? answer_labels_query(query, {speech_label, non_speech_label})
                                  : Element::handle_src_query(query);
  }

  void open() override { model_cache_.invalidate_cache(); }

  void validate_settings(const Settings& properties) override {
    auto settings = parse_settings<VadSettings>(properties);
    input_.validate_engine(std::move(*create_engine(settings)));
    // An engine checks its durations when it gets a format, which need not be the input's.
    settings.channel = 0;
    create_engine(settings)->set_format(AudioFormat{16000, 1});
  }

  void stop() override {
    input_.stop_stream();
    engine_.reset();
  }

 private:
  /// Pushes the last results of a contiguous range, and everything that is queued.
  void finish_range() {
    post_provisional_results();
    reporter_.finish_range(*engine_);
  }

  /// Discards everything that has not been pushed.
  void discard_output() {
    reporter_.reset();
    mute_ramp_ = {};
    timestamp_compactor_ = {};
  }

  void start_range() {
    settings_.reload_all();
    const bool keeps_talker_level = !std::exchange(is_new_stream_, false) && engine_;
    engine_ = create_engine(settings_->engine,
                            keeps_talker_level ? engine_->get_talker_gate() : TalkerGate{});
    input_.set_engine(*engine_);
    audio_levels_ = {};
    apply_runtime_settings();
  }

  std::unique_ptr<VadEngine> create_engine(const VadSettings& settings,
                                           const TalkerGate& talker_gate = {}) {
    const std::optional<std::string> model_name = settings.get_model_name();
    return std::make_unique<VadEngine>(model_name ? model_cache_.get_model(*model_name) : nullptr,
                                       settings, talker_gate);
  }

  void apply_runtime_settings() {
    engine_->update_settings(settings_->engine);
    const Duration max_delay = settings_->uses_lookahead() ? engine_->get_max_delay() : Duration{};
    reporter_.update_settings(settings_->reporter, max_delay);
    set_latency(max_delay);
  }

  /// Posts `vad-scores` and `vad` for the samples that the engine has just analysed.
  void post_provisional_results() {
    const auto& results = engine_->get_provisional_results();
    for (std::size_t i = 0; settings_->post_scores && i < results.decisions.size(); ++i) {
      const Decision& decision = results.decisions[i];
      LabelStructureBuilder("vad-scores", input_.get_gst_segment(),
                            PtsRange::from_times(decision.start, decision.end))
          .set_score_arrays(engine_->get_labels(), "scores", results.scores[i])
          .post_message(get_gst_element());
    }
    audio_levels_.add_results(results);
    reporter_.post_voice_changes(results.voice_changes);
  }

  /// Attaches the label of `segment` to `buffer`, applies `mode`, and pushes the result.
  void push_buffer(GstPtr<GstBuffer> buffer, PtsRange time_range, const Segment& segment) {
    const bool is_speech = segment.label == speech_label;
    reporter_.attach_meta(buffer, time_range, reporter_.make_meta_fields(time_range, segment));
    audio_levels_.set_audio_level_meta(buffer.get(), to_duration(time_range.end), is_speech);
    if (settings_->mode == VadMode::mute)
      mute_ramp_.apply_ramp(buffer, input_.get_reader().get_audio_info(), is_speech ? 1 : 0,
                            1 / mute_ramp_seconds);
    if (settings_->compacts_timestamps())
      timestamp_compactor_.map_time_range(time_range, is_speech)
          .set_buffer_timestamps(buffer.get());
    if (settings_->mode == VadMode::drop && !is_speech) {
      needs_discont_ = !settings_->compacts_timestamps();
      if (needs_discont_) output_.push_gap(time_range);
      return;
    }
    if (std::exchange(needs_discont_, false))
      GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    output_.push_buffer(std::move(buffer));
  }

  /// Pushes an upstream event. When timestamps are compacted, drops gaps and the progress of sound
  /// events, which an encoder would store until the next speech, and rebases segments.
  bool push_event(GstPtr<GstEvent> event) {
    if (settings_->compacts_timestamps() &&
        (GST_EVENT_TYPE(event.get()) == GST_EVENT_GAP || is_progress_event(event.get())))
      return true;
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_SEGMENT) {
      // The compactor reads every segment, since `squash` can be set later.
      auto rebased_event = timestamp_compactor_.rebase_segment_event(event.get());
      if (settings_->compacts_timestamps()) event = std::move(rebased_event);
    }
    return output_.push_event(std::move(event));
  }

  /// A change of any property that is not listed here restarts the analysis.
  SettingsSnapshot<VadElementSettings> settings_{
      *this,
      {"threshold", "min-speech", "min-pause", "padding", "pre-padding", "post-padding",
       "max-speech", "relative-threshold", "post-messages", "post-toc", "input-timeout",
       "post-scores"}};
  ModelCache model_cache_{*this};
  std::unique_ptr<VadEngine> engine_;  ///< a new one for each contiguous range
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { finish_range(); },
                      .discard_output = [this] { discard_output(); }}};
  OutputStream output_{*this};
  LookaheadQueue queue_{input_,
                        {.push_buffer = std::bind_front(&Vad::push_buffer, this),
                         .push_event = std::bind_front(&Vad::push_event, this)}};
  SegmentReporter reporter_{*this, input_, output_, queue_, SegmentSpeechField::included};
  AudioLevelTracker audio_levels_;
  GainRamp mute_ramp_;
  TimestampCompactor timestamp_compactor_;
  bool is_new_stream_ = false;  ///< whether a stream has started since the last range did
  bool needs_discont_ = false;  ///< whether the last buffer was replaced with a gap
};

const bool is_registered = register_element({
    .name = "vad",
    .long_name = "Voice activity detector",
    .classification = "Filter/Analyzer/Audio",
    .description = "Detects speech, and can mute or drop non-speech",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_audio_template_caps(),
    .get_parameters = [] { return describe_settings<VadElementSettings>(); },
    .factory = make_element<Vad>,
    .has_label_property = true,
});

}  // namespace
}  // namespace earmark::gst

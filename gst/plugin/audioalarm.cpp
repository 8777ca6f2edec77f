// audioalarm: passes audio on unchanged, and posts a message when a rule triggers or clears.
//
//     audio-alarm  rule, active; timestamp, stream-time and running-time of the change;
//                  start-time (a running time) and duration of the rule's condition
//
//     gst-launch-1.0 -m autoaudiosrc ! audioclassifier detail=true !
//         audioalarm rules="silence:10,no-speech:600,tone:5" ! fakesink
#include <mutex>

#include "base/label_names.hpp"
#include "common/buffer_reader.hpp"
#include "common/label_structure_builder.hpp"
#include "common/pad_helpers.hpp"
#include "common/periodic_timer.hpp"
#include "common/settings_snapshot.hpp"
#include "common/sound_event_stream.hpp"
#include "common/upstream_labels.hpp"
#include "engine/alarm_engine.hpp"

namespace earmark::gst {
namespace {

struct AlarmSettings {
  std::string rules = default_alarm_rules;
  Duration clear_duration = Alarm::default_clear_duration;

  static SettingsTable<AlarmSettings> make_table() {
    using S = AlarmSettings;
    return {{"rules", &S::rules,
             "RULE:SECONDS, with commas between. A rule is a class or a sound event, no-LABEL, "
             "silent-channel, out-of-phase, clipping or input-timeout"},
            {&S::clear_duration, make_clear_time_parameter()}};
  }
};

class AudioAlarm : public Element {
 public:
  explicit AudioAlarm(GstElement* element) : Element(element) { enable_proxy_caps(); }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    is_receiving_ = true;
    update_engine([&] { analyse_buffer(buffer.get()); });
    const GstFlowReturn flow_status = gst_pad_push(get_src_pad(), buffer.release());
    idle_tick_count_ = 0;
    is_receiving_ = false;
    return flow_status;
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS) validate_settings(get_settings());
    update_engine([&] { read_event(event.get()); });
    return gst_pad_push_event(get_src_pad(), event.release());
  }

  void validate_settings(const Settings& properties) override {
    const auto rules = parse_alarm_rules(parse_settings<AlarmSettings>(properties).rules);
    if (std::ranges::none_of(rules, &AlarmRule::uses_label)) return;
    const UpstreamLabels labels(get_sink_pad());
    for (const AlarmRule& rule : rules) {
      if (!rule.uses_label()) continue;
      const bool needs_detail = rule.label == tone_label || rule.label == speech_over_music_label;
      labels.require_label(rule.label,
                           fmt::format("alarm rule {} needs {}the label", rule.name,
                                       needs_detail ? "audioclassifier detail=true for " : ""));
    }
  }

  void start() override {
    const std::scoped_lock lock(mutex_);
    stream_ = {};
    gst_segment_init(&stream_.segment, GST_FORMAT_TIME);
    settings_.reload_all();
    apply_settings();
    idle_tick_count_ = 0;
    is_receiving_ = has_ended_ = false;
    timer_.start_timer();
  }

  void stop() override { timer_.stop_timer(); }

 private:
  /// Calls `function`, and posts the engine's changes. The lock is held while posting, so that an
  /// alarm from the timer precedes its end from the streaming thread.
  void update_engine(const auto& function) {
    const std::scoped_lock lock(mutex_);
    settings_.try_apply_changes([this] { apply_settings(); });
    function();
    for (const AlarmEngine::RuleChange& change : stream_.engine.pull_changes()) post_change(change);
  }

  /// Makes the timer read the new rules, even if no buffer arrives.
  void on_property_changed(const std::string& /*name*/) override { input_timeout_ = Duration{}; }

  void apply_settings() {
    std::vector<AlarmRule> rules = parse_alarm_rules(settings_->rules);
    // Upstream need not be linked before the caps.
    if (stream_.reader && std::ranges::any_of(rules, &AlarmRule::uses_label)) {
      const UpstreamLabels labels(get_sink_pad());
      for (AlarmRule& rule : rules) {
        if (labels.find_event_label(rule.label)) rule.tier = ResultTier::events;
      }
    }
    stream_.engine.set_rules(rules, settings_->clear_duration);
    input_timeout_ = stream_.engine.get_input_timeout().value_or(Duration::max());
  }

  void analyse_buffer(GstBuffer* buffer) {
    if (stream_.segment.rate < 0) return;
    AlarmEngine& engine = stream_.engine;
    BufferReader& reader = *stream_.reader;
    const GstClockTime start_pts =
        GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : stream_.end_pts;
    const auto get_time = [&](std::size_t frame_index) {
      return to_running_time(stream_.segment,
                             start_pts + to_clock_time(reader.frames_to_duration(frame_index)));
    };
    const std::size_t frame_count = reader.count_frames(buffer);
    stream_.end_pts = start_pts + to_clock_time(reader.frames_to_duration(frame_count));
    engine.add_input(get_time(0), get_time(frame_count));
    if (engine.uses_classes()) {
      if (const GstStructure* meta =
              stream_.meta_reader.read_meta(buffer, "audioalarm", event_detector_hint))
        stream_.label = get_label_name(meta);
      engine.add_label(stream_.label, get_time(0), get_time(frame_count));
    }
    if (!engine.uses_measurements() || frame_count == 0) return;
    const std::size_t first_frame_index = stream_.meter->get_frame_count();
    const auto add_measurement = [&](const ChannelMeasurement& measurement) {
      engine.add_measurement(measurement,
                             get_time(measurement.end_frame_index - first_frame_index));
    };
    reader.read_samples(buffer, [&](const SampleView& samples) {
      stream_.meter->push_samples(samples, std::cref(add_measurement));
    });
  }

  void read_event(GstEvent* event) {
    switch (GST_EVENT_TYPE(event)) {
      case GST_EVENT_CAPS:
        stream_.reader = std::make_unique<BufferReader>(parse_event_caps(event));
        stream_.meter = std::make_unique<ChannelMeter>(stream_.reader->get_audio_format());
        stream_.gap_label = find_gap_label();
        apply_settings();
        break;
      case GST_EVENT_CUSTOM_DOWNSTREAM:
        if (const auto change = parse_sound_event(event); change && change->has_ended)
          stream_.engine.add_ended_event(change->event);
        if (const auto progress = parse_progress_event(event))
          stream_.engine.add_event_progress(*progress);
        break;
      case GST_EVENT_SEGMENT:
        stream_.segment = parse_time_segment(event);
        stream_.end_pts = stream_.segment.start;
        has_ended_ = false;
        break;
      case GST_EVENT_GAP:
        add_gap(PtsRange::from_gap_event(event));
        break;
      case GST_EVENT_EOS:
        has_ended_ = true;
        break;
      default:
        break;
    }
  }

  /// A gap is silence, which `vad` calls non-speech.
  const char* find_gap_label() const {
    const auto labels = query_upstream_labels(get_sink_pad());
    return labels && std::ranges::count(*labels, non_speech_label) > 0 ? non_speech_label
                                                                       : silence_label;
  }

  void add_gap(PtsRange gap) {
    gap.start = std::max(gap.start, stream_.end_pts);
    if (gap.end <= gap.start || stream_.segment.rate < 0) return;
    stream_.end_pts = gap.end;
    stream_.engine.add_label(stream_.gap_label, to_running_time(stream_.segment, gap.start),
                             to_running_time(stream_.segment, gap.end));
  }

  /// A source that is not live and stalls before its first buffer keeps its pipeline in PAUSED.
  void handle_tick() {
    if (is_receiving_ || has_ended_ || !is_pipeline_set_to_play(get_gst_element())) {
      idle_tick_count_ = 0;
    } else if (hops_to_duration(idle_tick_count_++, PeriodicTimer::tick_interval) >=
                   input_timeout_.load() &&
               !is_check_pending_.exchange(true)) {
      gst_element_call_async(
          get_gst_element(),
          +[](GstElement*, gpointer self) { static_cast<AudioAlarm*>(self)->check_idle_time(); },
          this, nullptr);
    }
  }

  void check_idle_time() {
    catch_exceptions(get_gst_element(), ErrorContext::data, false, [this] {
      update_engine([this] {
        // The first tick may follow a buffer at once.
        const std::size_t tick_count = std::max<std::size_t>(idle_tick_count_, 1) - 1;
        if (is_streaming() && !is_receiving_)
          stream_.engine.add_idle_time(hops_to_duration(tick_count, PeriodicTimer::tick_interval));
      });
      return true;
    });
    is_check_pending_ = false;
  }

  void post_change(const AlarmEngine::RuleChange& change) {
    const GstSegment& segment = stream_.segment;
    LOG_ELEMENT(*this, INFO, "alarm {} active={} at {:.3f} s", change.rule_name, change.is_active,
                to_seconds(change.time));
    const GstClockTime pts = from_running_time(segment, change.time);
    LabelStructureBuilder(alarm_message_name, segment, {pts, pts})
        .set_string("rule", change.rule_name)
        .set_boolean("active", change.is_active)
        .set_time("start-time", change.condition_start_time)
        .set_time("duration", change.condition_duration)
        .post_message(get_gst_element());
  }

  struct StreamState {
    AlarmEngine engine;  ///< Its times are running times.
    GstSegment segment{};
    std::unique_ptr<BufferReader> reader;
    std::unique_ptr<ChannelMeter> meter;
    LabelMetaReader meta_reader;
    std::string label;  ///< of the latest buffer
    const char* gap_label = silence_label;
    GstClockTime end_pts = 0;
  };

  std::mutex mutex_;  ///< for settings_ and stream_, which the timer uses too
  SettingsSnapshot<AlarmSettings> settings_{*this, {"rules", "clear-time"}};
  StreamState stream_;
  std::atomic<Duration> input_timeout_{};
  std::atomic<std::size_t> idle_tick_count_ = 0;
  std::atomic<bool> is_receiving_ = false;  ///< While downstream blocks, upstream is not idle.
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> is_check_pending_ = false;
  PeriodicTimer timer_{get_gst_element(), [this] { handle_tick(); }};
};

const bool is_registered = register_element({
    .name = "audioalarm",
    .long_name = "Audio alarm",
    .classification = "Filter/Analyzer/Audio",
    .description =
        "Posts alarms for dead air, other labels, sound events, channel faults and missing input",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_audio_template_caps(),
    .get_parameters = [] { return describe_settings<AlarmSettings>(); },
    .factory = make_element<AudioAlarm>,
});

}  // namespace
}  // namespace earmark::gst

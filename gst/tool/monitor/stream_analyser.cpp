// Runs one stream's audio through `audioclassifier ! audioalarm`, in the caller's thread. If the
// stream needs sound events, `soundeventdetector` precedes them.
#include "tool/monitor/stream_analyser.hpp"

#include "common/pad_helpers.hpp"
#include "common/sound_event_stream.hpp"

namespace earmark::tool {
namespace {

using gst::adopt_ref;

constexpr const char* title_event_name = "earmark-title";
// The longest wait for a final label. Most take under 2 s.
constexpr Duration lookahead = std::chrono::seconds{5};
// The elements' cost for each buffer exceeds that of analysing one frame of MP3.
constexpr Duration min_batch_duration = std::chrono::milliseconds{150};
constexpr float power_smoothing = 0.2F;

bool has_rule_for(const StreamConfig& config, std::string_view label) {
  return std::ranges::count(config.rules, label, &AlarmRule::label) > 0;
}

/// `input-timeout` is left to StreamTracker, which knows whether the source is offline.
std::string format_element_rules(const std::vector<AlarmRule>& rules) {
  std::string text;
  for (const AlarmRule& rule : rules) {
    if (rule.type != AlarmRule::Type::input_timeout)
      text += fmt::format("{}:{:f},", rule.name, to_seconds(rule.threshold));
  }
  return text;
}

void set_classifier_properties(GstElement* classifier, const StreamOptions& options, bool detail) {
  g_object_set(classifier, "model", options.model.c_str(), "detail", static_cast<gboolean>(detail),
               "lookahead", gst::to_clock_time(lookahead), nullptr);
  const auto set_number = [&](const char* name, auto value) {
    gst_util_set_object_arg(G_OBJECT(classifier), name, fmt::to_string(value).c_str());
  };
  set_number("channel", options.channel);
  const auto& [strength, max_delay, silence_floor_db] = options.smoothing;
  if (strength) set_number("smoothing", *strength);
  if (max_delay) set_number("max-delay", max_delay->count());
  if (silence_floor_db) set_number("silence-floor", *silence_floor_db);
}

void set_detector_properties(GstElement* detector, const EventSettings& settings) {
  g_object_set(detector, "model", settings.model.c_str(), "labels", settings.labels.c_str(),
               "threshold", settings.threshold, "min-gap", gst::to_clock_time(settings.min_gap),
               nullptr);
  gst_util_set_object_arg(G_OBJECT(detector), "channel", fmt::to_string(settings.channel).c_str());
}

Duration get_time_field(const GstStructure* structure, const char* name) {
  guint64 time = 0;
  gst_structure_get_uint64(structure, name, &time);
  return gst::to_duration(time);
}

}  // namespace

StreamAnalyser::StreamAnalyser(const StreamConfig& config, Callbacks callbacks)
    : callbacks_(std::move(callbacks)) {
  const auto model = load_model(config.options.model);
  const auto& classes = model->get_classes();
  std::vector<std::string> class_labels = classes;
  class_labels.insert(class_labels.end(), {silence_label, tone_label, speech_over_music_label});
  const std::optional<EventSettings> event_settings = make_event_settings(config, class_labels);
  pipeline_ = parse_pipeline(fmt::format(
      "{}audioclassifier name=classifier post-messages=false input-timeout=0 ! "
      "audioalarm name=alarm ! fakesink async=false enable-last-sample=false",
      event_settings ? "soundeventdetector name=detector post-messages=false input-timeout=0 ! "
                     : ""));
  const auto classifier = find_element(pipeline_, "classifier");
  const auto alarm = find_element(pipeline_, "alarm");
  const auto first_element = find_element(pipeline_, event_settings ? "detector" : "classifier");
  if (event_settings) set_detector_properties(first_element.get(), *event_settings);
  const bool detail = config.options.detail || has_rule_for(config, speech_over_music_label);
  hides_speech_over_music_ =
      !detail && has_rule_for(config, tone_label) && std::ranges::count(classes, tone_label) == 0;
  set_classifier_properties(classifier.get(), config.options, detail || hides_speech_over_music_);
  g_object_set(alarm.get(), "rules", format_element_rules(config.rules).c_str(), "clear-time",
               gst::to_clock_time(config.options.clear_duration), nullptr);
  set_message_handler(pipeline_, *this);
  const auto labelled_pad = adopt_ref(gst_element_get_static_pad(alarm.get(), "sink"));
  add_data_probe(labelled_pad.get(), *this);

  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  throw_pending_error();
  labels_ = gst::query_upstream_labels(labelled_pad.get()).value_or(labels_);
  if (hides_speech_over_music_) std::erase(labels_, speech_over_music_label);
  event_labels_ =
      gst::query_upstream_labels(labelled_pad.get(), ResultTier::events).value_or(event_labels_);
  sink_pad_.reset(gst_element_get_static_pad(first_element.get(), "sink"));
  gst_pad_send_event(sink_pad_.get(), gst_event_new_stream_start("earmark-monitor"));
}

void StreamAnalyser::push_audio(AudioChunk chunk, Duration unix_time) {
  if (chunk.title) {
    push_batch();
    gst_pad_send_event(
        sink_pad_.get(),
        gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                             gst_structure_new(title_event_name, "title", G_TYPE_STRING,
                                               chunk.title->c_str(), nullptr)));
  }
  // An audio meta would limit the joined buffer to the first one's samples.
  const bool can_join = gst_buffer_get_audio_meta(chunk.buffer.get()) == nullptr;
  if (!can_join) push_batch();
  if (!batch_) batch_start_time_ = unix_time;
  batch_.reset(batch_ ? gst_buffer_append(batch_.release(), chunk.buffer.release())
                      : chunk.buffer.release());
  batch_duration_ += chunk.duration;
  if (batch_duration_ >= min_batch_duration || !can_join) push_batch();
  throw_pending_error();
}

void StreamAnalyser::push_batch() {
  if (!batch_) return;
  reader_->read_samples(batch_.get(), [this](const SampleView& samples) {
    meter_->push_samples(samples, [this](const ChannelMeasurement& measurement) {
      power_ = std::lerp(power_, measurement.mean_power, power_smoothing);
    });
  });
  gst::PtsRange::from_times(batch_start_time_,
                            batch_start_time_ + std::exchange(batch_duration_, {}))
      .set_buffer_timestamps(batch_.get());
  gst_pad_chain(sink_pad_.get(), batch_.release());
}

void StreamAnalyser::set_caps(GstCaps* caps) {
  if (caps_ && gst_caps_is_equal(caps_.get(), caps)) return;
  push_batch();
  caps_.reset();
  reader_ = std::make_unique<gst::BufferReader>(caps);
  meter_ = std::make_unique<ChannelMeter>(reader_->get_audio_format());
  const bool is_accepted = gst_pad_send_event(sink_pad_.get(), gst_event_new_caps(caps));
  throw_pending_error();
  if (!is_accepted) throw Error("cannot analyse {}", GlibString(gst_caps_to_string(caps)).get());
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_send_event(sink_pad_.get(), gst_event_new_segment(&segment));
  caps_.reset(gst_caps_ref(caps));
}

// SEGMENT_DONE drains the elements as EOS does, but more audio may follow it.
void StreamAnalyser::drain_audio() {
  push_batch();
  gst_pad_send_event(sink_pad_.get(), gst_event_new_segment_done(GST_FORMAT_TIME, -1));
}

void StreamAnalyser::handle_event(GstEvent* event) const {
  if (gst_event_has_name(event, title_event_name))
    callbacks_.on_title(gst_structure_get_string(gst_event_get_structure(event), "title"));
  if (const auto change = gst::parse_sound_event(event)) callbacks_.on_sound_event(*change);
  if (const auto progress = gst::parse_progress_event(event))
    callbacks_.on_event_progress(*progress);
}

void StreamAnalyser::handle_buffer(GstBuffer* buffer) const {
  const GstStructure* meta = gst::get_label_meta(buffer);
  auto [label, confidence] = gst::parse_label(meta);
  if (label.empty()) return;
  if (hides_speech_over_music_ && label == speech_over_music_label) label = speech_label;
  const Duration start = get_time_field(meta, "timestamp");
  callbacks_.on_audio({start, start + get_time_field(meta, "duration"), label, confidence});
}

bool StreamAnalyser::handle_message(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && !error_message_)
    error_message_ = parse_message_error(message)->message;
  if (!gst_message_has_name(message, gst::alarm_message_name)) return false;
  const GstStructure* fields = gst_message_get_structure(message);
  gboolean is_active = FALSE;
  gst_structure_get_boolean(fields, "active", &is_active);
  callbacks_.on_alarm({{is_active != FALSE, get_time_field(fields, "running-time"),
                        get_time_field(fields, "start-time"), get_time_field(fields, "duration")},
                       gst_structure_get_string(fields, "rule")});
  return false;
}

void StreamAnalyser::throw_pending_error() {
  if (const auto message = std::exchange(error_message_, std::nullopt)) throw Error("{}", *message);
}

}  // namespace earmark::tool

// The engine of the `vad` element and `earmark vad`.
#include "engine/vad_engine.hpp"

#include "features/network_stage.hpp"
#include "spectrum/spectrum_settings.hpp"

namespace earmark {
namespace {

Settings make_recipe(const SharedModel& model) {
  return VoiceDetector::make_recipe(model ? std::optional(model->get_recipe()) : std::nullopt);
}

}  // namespace

SettingsTable<VadSettings> VadSettings::make_table() {
  using S = VadSettings;
  return {
      {"method",
       &S::method,
       "How speech is found",
       {{VadMethod::neural, "neural", "The model's network"},
        {VadMethod::statistical, "statistical",
         "A likelihood-ratio test against the tracked noise; needs no model"}}},
      {&S::model, make_model_parameter("default")},
      &S::endpointer,
      {&S::channel, make_channel_parameter()},
      {&S::lookahead, make_lookahead_parameter()},
  };
}

VadEngine::VadEngine(SharedModel model, const VadSettings& settings, const TalkerGate& talker_gate)
    : LabelEngine(get_sample_rate_hz(make_recipe(model)), settings.channel),
      model_(std::move(model)),
      endpointer_settings_(settings.endpointer),
      initial_talker_gate_(talker_gate) {}

void VadEngine::update_settings(const VadSettings& settings) {
  endpointer_settings_ = settings.endpointer;
  if (detector_) detector_->update_settings(endpointer_settings_);
}

Duration VadEngine::get_max_delay() const {
  return get_input_latency() + extractor_->get_latency() + detector_->get_delay();
}

void VadEngine::start_range() {
  const Settings recipe = make_recipe(model_);
  extractor_ = std::make_unique<FeatureExtractor>(enable_head_only(recipe),
                                                  model_ ? model_->get_weights() : Weights{},
                                                  FeatureKind::audio, FeatureKind::frames);
  detector_ = std::make_unique<VoiceDetector>(recipe, extractor_->get_format(FeatureKind::frames),
                                              endpointer_settings_, get_talker_gate());
  step_count_ = 0;
  reset_range_state();
}

void VadEngine::analyse_values(FloatSpan samples) {
  extractor_->push(samples);
  detector_->push(extractor_->get_output(FeatureKind::frames), detector_output_);
  collect_results();
}

void VadEngine::finish_range() {
  extractor_->drain();
  detector_->push(extractor_->get_output(FeatureKind::frames), detector_output_);
  detector_->drain(detector_output_);
  collect_results();
}

void VadEngine::collect_results() {
  const FloatSpan frames = extractor_->get_output(FeatureKind::frames);
  const RowFormat format = extractor_->get_format(FeatureKind::frames);
  for_each_row(frames, format.column_count, [&](FloatSpan frame) {
    const Duration start = hops_to_duration(step_count_++, format.hop);
    const auto speech_probability =
        static_cast<float>(to_probability(VoiceDetector::get_log_odds(frame)));
    const std::array scores{speech_probability, 1 - speech_probability};
    add_decision({start, start + format.hop, argmax(scores)}, scores);
  });
  add_voice_activity(detector_output_.state_changes, frames, format);
  add_segments(detector_output_.segments, detector_->get_open_segment_prefix());
}

}  // namespace earmark

// The engine of `audioclassifier` and `earmark label`.
#include "engine/classifier_engine.hpp"

#include "spectrum/spectrum_settings.hpp"

namespace earmark {

SettingsTable<ClassifierSettings> ClassifierSettings::make_table() {
  using S = ClassifierSettings;
  return {
      {&S::model, make_model_parameter("default")},
      {&S::denoise, make_automatic(get_denoise_parameter(), model_default)},
      &S::labeller,
      {&S::channel, make_channel_parameter()},
      {&S::lookahead, make_lookahead_parameter()},
      {"voice-activity", &S::voice_activity,
       "Also post vad messages and set the voice activity flag"},
  };
}

ClassifierEngine::ClassifierEngine(SharedModel model, const ClassifierSettings& settings)
    : LabelEngine(get_sample_rate_hz(model->get_recipe()), settings.channel),
      model_(std::move(model)),
      settings_(settings),
      labeller_(model_, settings.labeller) {}

void ClassifierEngine::start_range() {
  const Settings& recipe = model_->get_recipe();
  const FeatureKind input_kind = get_feature_format().kind;
  if (input_kind != FeatureKind::audio &&
      apply_denoise_setting(recipe, settings_.denoise) != recipe)
    throw Error("denoise requires audio input, but the input is features");
  if (settings_.voice_activity && input_kind > FeatureKind::frames)
    throw Error(
        "voice-activity=true requires audio, spectrum or frames input, but the input is clips");

  extractor_ = std::make_unique<FeatureExtractor>(
      enable_tone_columns(
          apply_denoise_setting(settings_.voice_activity ? recipe : model_->get_inference_recipe(),
                                settings_.denoise),
          settings_.labeller.detail),
      model_->get_weights(), input_kind, FeatureKind::clips);
  labeller_ = Labeller(model_, settings_.labeller);
  if (settings_.voice_activity)
    voice_detector_.emplace(recipe, extractor_->get_format(FeatureKind::frames),
                            EndpointerSettings{});
  reset_range_state();
  update_settings(settings_);
}

// `lookahead` must cover the latency of the analysis. The remainder limits the smoother's delay.
void ClassifierEngine::update_settings(const ClassifierSettings& settings) {
  SmoothingSettings smoothing = settings_.labeller.smoothing = settings.labeller.smoothing;
  if (!extractor_) return;
  const Duration smoother_delay = smoothing.resolve_defaults(model_->get_recipe()).max_delay;
  const Duration hop = model_->get_clip_format().hop;
  const Duration latency = get_input_latency() + extractor_->get_latency() +
                           hops_to_duration(model_->get_prediction_delay_clips(), hop);
  max_delay_ = latency + smoother_delay;
  if (settings_.lookahead > Duration{}) {
    max_delay_ = std::max(settings_.lookahead, latency);
    smoothing.max_delay = std::min(smoother_delay, (max_delay_ - latency) / hop * hop);
  }
  labeller_.update_settings(smoothing);
}

void ClassifierEngine::analyse_values(FloatSpan values) {
  extractor_->push(values);
  consume_rows(*extractor_);
  collect_results();
}

void ClassifierEngine::finish_range() {
  extractor_->drain();
  consume_rows(*extractor_);
  labeller_.drain(labeller_output_);
  if (voice_detector_) voice_detector_->drain(voice_output_);
  collect_results();
}

void ClassifierEngine::consume_rows(const FeatureExtractor& extractor) {
  labeller_.push(extractor.get_output(FeatureKind::clips), labeller_output_);
  if (voice_detector_)
    voice_detector_->push(extractor.get_output(FeatureKind::frames), voice_output_);
}

void ClassifierEngine::collect_results() {
  for (std::size_t index = 0; index < labeller_output_.decisions.size(); ++index)
    add_decision(labeller_output_.decisions[index], labeller_output_.get_scores(index));
  labeller_output_.clear_decisions();
  add_segments(labeller_output_.segments, labeller_.get_open_segment_prefix());
  if (!voice_detector_) return;
  add_voice_activity(voice_output_.state_changes, extractor_->get_output(FeatureKind::frames),
                     extractor_->get_format(FeatureKind::frames));
  voice_output_.segments.clear();
}

}  // namespace earmark

// Voice activity detection on frame features.
#include "segmentation/voice_detector.hpp"

#include "features/frame_features.hpp"
#include "features/network_input.hpp"
#include "model/recipe.hpp"
#include "spectrum/denoising.hpp"

namespace earmark {
namespace {

constexpr float silent_log_odds = -20;

/// The network's second-to-last output is the log odds of speech for the frame this many steps
/// earlier. The likelihood-ratio test has no such output.
std::size_t get_prediction_delay_steps(const Settings& recipe) {
  const auto recipe_includes = [&](const Settings& subset) {
    return subset.merge_defaults(recipe) == recipe;
  };
  if (recipe_includes({{"features", "likelihood-ratio"}})) return 0;
  if (!recipe_includes(VoiceDetector::make_recipe(recipe))) {
    throw Error(
        "voice-activity=true requires a model with features=network and no other frame feature or "
        "filter: use the vad element instead");
  }
  return 10;
}

}  // namespace

Settings VoiceDetector::make_recipe(const std::optional<Settings>& model_recipe) {
  if (model_recipe && !uses_frame_feature(*model_recipe, FrameFeature::network)) {
    throw Error(
        "voice activity detection requires a model with features=network, such as model=default");
  }
  const Settings feature_settings =
      apply_denoise_setting({{"features", model_recipe ? "network" : "likelihood-ratio"}},
                            model_recipe.value_or(Settings{}));
  return resolve_stage_settings(
      FeatureKind::audio, FeatureKind::frames,
      feature_settings.merge_defaults(NetworkInput::get_spectrum_settings()));
}

VoiceDetector::VoiceDetector(const Settings& recipe, RowFormat frame_format,
                             const EndpointerSettings& settings, const TalkerGate& talker_gate)
    : format_(frame_format),
      delay_steps_(get_prediction_delay_steps(recipe)),
      online_endpointer_(settings, frame_format.hop),
      final_endpointer_(online_endpointer_),
      talker_gate_(talker_gate) {
  update_settings(settings);
}

void VoiceDetector::update_settings(const EndpointerSettings& settings) {
  online_endpointer_.update_settings(settings);
  final_endpointer_.update_settings(settings);
  min_talker_power_ratio_.reset();
  if (settings.relative_threshold_db > 0)
    min_talker_power_ratio_ = db_to_power(-settings.relative_threshold_db);
}

float VoiceDetector::apply_talker_gate(float log_odds, Duration delay) const {
  return !min_talker_power_ratio_ || talker_gate_.is_open(delay) ? log_odds : silent_log_odds;
}

float VoiceDetector::get_log_odds(FloatSpan frame) {
  return get_row_energy(frame) > digital_silence_energy ? get_row_features(frame).back()
                                                        : silent_log_odds;
}

void VoiceDetector::push(FloatSpan frames, Output& output) {
  for_each_row(frames, format_.column_count, [&](FloatSpan frame) {
    const float log_odds = pending_log_odds_.emplace_back(get_log_odds(frame));
    if (min_talker_power_ratio_)
      talker_gate_.push(get_row_energy(frame), log_odds > 0, format_.hop, *min_talker_power_ratio_);
    online_endpointer_.push(apply_talker_gate(log_odds, {}), online_segments_);
    online_segments_.clear();
    if (online_endpointer_.has_initial_state()) report_state_change(output);

    if (pending_log_odds_.size() <= delay_steps_) return;
    const bool has_delayed_prediction =
        delay_steps_ > 0 && pending_log_odds_.front() != silent_log_odds;
    const float final_log_odds = has_delayed_prediction ? get_row_features(frame).last(2).front()
                                                        : pending_log_odds_.front();
    final_endpointer_.push(
        apply_talker_gate(final_log_odds, hops_to_duration(delay_steps_, format_.hop)),
        output.segments);
    pending_log_odds_.pop_front();
  });
}

void VoiceDetector::drain(Output& output) {
  for (; !pending_log_odds_.empty(); pending_log_odds_.pop_front()) {
    const Duration delay = hops_to_duration(pending_log_odds_.size() - 1, format_.hop);
    final_endpointer_.push(apply_talker_gate(pending_log_odds_.front(), delay), output.segments);
  }
  final_endpointer_.drain(output.segments);
  if (!output.segments.empty()) report_state_change(output);
}

void VoiceDetector::report_state_change(Output& output) {
  if (reported_state_ == online_endpointer_.is_in_speech()) return;
  reported_state_ = online_endpointer_.is_in_speech();
  output.state_changes.push_back(online_endpointer_.get_open_segment());
}

}  // namespace earmark

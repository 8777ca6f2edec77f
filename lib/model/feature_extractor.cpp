// Feature extraction: a recipe's stages, connected in series.
#include "model/feature_extractor.hpp"

#include "base/algorithms.hpp"
#include "features/composite.hpp"
#include "features/frame_features.hpp"
#include "features/pooling.hpp"
#include "features/tone_detector.hpp"
#include "spectrum/denoising.hpp"
#include "spectrum/spectrum_settings.hpp"

namespace earmark {

// The stages up to `input_kind` are constructed too, but only to determine the input's row type.
FeatureExtractor::FeatureExtractor(const Settings& recipe, const Weights& weights,
                                   FeatureKind input_kind, FeatureKind output_kind)
    : input_kind_(input_kind) {
  for (const FeatureKind kind :
       std::span(stage_output_kinds).first(static_cast<std::size_t>(output_kind))) {
    const StageRegistry& registry = get_stage_registry(kind);
    const auto factory = kind == FeatureKind::frames  ? make_frame_stage
                         : kind == FeatureKind::clips ? make_clip_stage
                                                      : registry.find_method(recipe).factory;
    auto stage =
        factory(recipe, stages_.empty() ? RowType{} : stages_.back().stage->get_output_type(),
                weights / registry.get_key());
    if (auto denoiser = stages_.empty() ? make_denoiser(recipe) : nullptr)
      stage = make_sequential_stage(std::move(denoiser), std::move(stage));
    RowBuffer rows(stage->get_output_type().get_format().column_count);
    stages_.push_back({std::move(stage), std::move(rows)});
  }
  if (output_kind == FeatureKind::clips && recipe.has_key(tone_columns_key))
    tone_detector_ =
        std::make_shared<ToneDetector>(get_sample_rate_hz(recipe), get_format(output_kind));
}

RowFormat FeatureExtractor::get_format(FeatureKind kind) const {
  RowFormat format = get_stage(kind).stage->get_output_type().get_format();
  if (kind == FeatureKind::clips && tone_detector_) format.column_count += tone_column_count;
  return format;
}

Duration FeatureExtractor::get_latency() const {
  return sum_values(
      std::span(stages_).subspan(static_cast<std::size_t>(input_kind_)),
      [](const BufferedStage& buffered_stage) { return buffered_stage.stage->get_latency(); });
}

void FeatureExtractor::push(FloatSpan input) { run_stages(input, false); }

void FeatureExtractor::drain() { run_stages({}, true); }

void FeatureExtractor::run_stages(FloatSpan input, bool is_draining) {
  input_ = input;
  for (auto& [stage, rows] : std::span(stages_).subspan(static_cast<std::size_t>(input_kind_))) {
    rows.clear();
    stage->push(input, rows);
    if (is_draining) stage->drain(rows);
    input = rows.get_values();
  }
  if (tone_detector_)
    clips_with_tones_ = tone_detector_->add_tone_columns(
        input_kind_ == FeatureKind::audio ? input_ : FloatSpan{}, input, is_draining);
}

}  // namespace earmark

// Helpers that run complete signals through the library's stages.
#pragma once

#include <random>

#include "model/feature_extractor.hpp"
#include "segmentation/labeller.hpp"
#include "segmentation/voice_detector.hpp"
#include "support/signals.hpp"
#include "support/test.hpp"

namespace earmark::test {

using Segments = std::vector<Segment>;

inline std::shared_ptr<const Model> load_builtin_model(const std::string& name) {
  return std::make_shared<Model>(ModelFile::from_file(MODELS_DIR "/" + name + ".safetensors"));
}

/// Calls `callback` with chunks of a random number of frames, or with all `values` if `seed` is 0.
template <typename Callback>
void for_each_random_chunk(FloatSpan values, unsigned seed, std::size_t frame_size,
                           const Callback& callback) {
  std::mt19937 rng(seed);
  while (!values.empty()) {
    const std::size_t max_frame_count = std::size_t{1} << (rng() % 13);
    const std::size_t chunk_size =
        seed == 0 ? values.size() : rng() % (max_frame_count + 1) * frame_size;
    callback(values.first(std::min(chunk_size, values.size())));
    values = values.subspan(std::min(chunk_size, values.size()));
  }
}

inline RowBuffer run_extractor(const Signal& signal, const Settings& requested_settings,
                               FeatureKind kind, const Weights& weights = Weights{},
                               unsigned chunk_seed = 0) {
  FeatureExtractor extractor(
      enable_tone_columns(resolve_stage_settings(FeatureKind::audio, kind, requested_settings),
                          requested_settings.has_key(tone_columns_key)),
      weights, FeatureKind::audio, kind);
  RowBuffer rows(extractor.get_format(kind).column_count);
  for_each_random_chunk(signal, chunk_seed, 1, [&](FloatSpan chunk) {
    extractor.push(chunk);
    rows.append(extractor.get_output(kind));
  });
  extractor.drain();
  rows.append(extractor.get_output(kind));
  return rows;
}

inline Columns resolve_columns(const Settings& requested_settings, FeatureKind kind) {
  return FeatureExtractor(resolve_stage_settings(FeatureKind::audio, kind, requested_settings),
                          Weights{}, FeatureKind::audio, kind)
      .get_columns();
}

inline double compute_column_mean(const RowBuffer& rows, std::size_t column_index,
                                  double exponent = 1) {
  double sum = 0;
  for (std::size_t row_index = 0; row_index < rows.get_row_count(); ++row_index)
    sum += std::pow(rows[row_index][column_index], exponent);
  return sum / static_cast<double>(rows.get_row_count());
}

inline Labeller::Output run_labeller(const Signal& signal,
                                     const std::string& model_name = "default",
                                     const LabellerSettings& settings = {}) {
  const auto model = load_builtin_model(model_name);
  Labeller labeller(model, settings);
  Labeller::Output output;
  labeller.push(run_extractor(signal, enable_tone_columns(model->get_recipe(), settings.detail),
                              FeatureKind::clips, model->get_weights())
                    .get_values(),
                output);
  labeller.drain(output);
  return output;
}

inline VoiceDetector::Output run_vad(const Signal& signal, bool is_neural,
                                     const EndpointerSettings& settings = {}) {
  const auto model = load_builtin_model("default");
  const Settings recipe =
      VoiceDetector::make_recipe(is_neural ? std::optional(model->get_recipe()) : std::nullopt);
  const RowBuffer frames = run_extractor(signal, recipe, FeatureKind::frames, model->get_weights());
  VoiceDetector detector(
      recipe, {frames.get_column_count(), std::chrono::milliseconds{is_neural ? 20 : 10}},
      settings);
  VoiceDetector::Output output;
  detector.push(frames.get_values(), output);
  detector.drain(output);
  return output;
}

inline std::string join_labels(const Segments& segments) {
  std::string text;
  for (const Segment& segment : segments) text += (text.empty() ? "" : " ") + segment.label;
  return text;
}

inline double sum_labelled_seconds(const Segments& segments, const std::string& target_label) {
  Duration total_duration{};
  for (const Segment& segment : segments) {
    if (segment.label == target_label) total_duration += segment.end - segment.start;
  }
  return to_seconds(total_duration);
}

}  // namespace earmark::test

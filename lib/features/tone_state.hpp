// The columns that the tone detector adds to clips, for the label `tone`.
#pragma once

#include "base/settings.hpp"

namespace earmark {

/// A `pause` follows a tone, and belongs to it if the tone resumes.
enum class ToneState { none = 0, pause = 1, tone = 2 };

/// Column n is the ToneState of the clip n clips earlier, which later audio may have revised.
constexpr std::size_t tone_column_count = 8;

constexpr const char* tone_columns_key = "tone-columns";

/// If `is_enabled`, returns `recipe` with a setting that makes a FeatureExtractor insert the tone
/// columns before each clip's energy. The setting is for running a model, and is never stored.
inline Settings enable_tone_columns(Settings recipe, bool is_enabled) {
  if (is_enabled) recipe.set_value(tone_columns_key, 1.0);
  return recipe;
}

}  // namespace earmark

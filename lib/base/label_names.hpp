// The class labels that the code treats specially.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace earmark {

constexpr const char* speech_label = "speech";
constexpr const char* non_speech_label = "non-speech";
constexpr const char* speech_over_music_label = "speech-over-music";
constexpr const char* silence_label = "silence";
constexpr const char* tone_label = "tone";

/// Returns the index of `label` in `labels`, or `labels.size()` if it is absent.
inline std::size_t find_label_index(const std::vector<std::string>& labels,
                                    const std::string& label) {
  return static_cast<std::size_t>(std::ranges::find(labels, label) - labels.begin());
}

}  // namespace earmark

// Rejects speech that is much quieter than the main talker, for `relative-threshold`.
#pragma once

#include <array>

#include "base/units.hpp"

namespace earmark {

/// Estimates the main talker's level from the speech that it accepts: the highest level that was
/// sustained for a quarter of any second in the last 20 s of that speech. A shorter sound, such as
/// a door slam, cannot raise the level, and pauses do not lower it.
class TalkerGate {
 public:
  /// How long the gate stays open after a loud step, to cover faint consonants.
  static constexpr std::chrono::milliseconds hold_duration{300};

  /// Takes one step of length `hop`. `energy` is its mean square, and `min_power_ratio` is the
  /// threshold relative to the main talker's level.
  void push(float energy, bool is_speech, Duration hop, float min_power_ratio);
  /// Whether the gate is open at the step that is `delay` before the latest. A loud step after that
  /// one opens it too, which preserves faint onsets.
  bool is_open(Duration delay = {}) const { return time_since_loud_step_ <= hold_duration + delay; }

 private:
  static constexpr std::chrono::milliseconds sample_interval{20};
  static constexpr std::size_t samples_per_block = 50;
  static constexpr std::size_t block_count = 20;

  void add_speech_sample(float energy);

  std::array<float, samples_per_block> speech_energies_{};  ///< a ring buffer
  std::array<float, block_count> block_levels_{};           ///< a ring buffer of mean squares
  float talker_level_ = 0;                                  ///< the maximum of block_levels_
  std::size_t sample_count_ = 0;
  Duration unsampled_speech_duration_{};
  Duration ignored_speech_duration_{};  ///< since the last accepted speech
  Duration loud_duration_{};            ///< of the latest consecutive steps over the threshold
  Duration time_since_loud_step_{};
};

}  // namespace earmark

// Rejects speech that is much quieter than the main talker, for `relative-threshold`.
#include "segmentation/talker_gate.hpp"

#include <algorithm>
#include <functional>

namespace earmark {
namespace {

using namespace std::chrono_literals;

// A click is shorter, and does not open the gate.
constexpr Duration min_loud_duration = 40ms;
// After this much ignored speech the level is learnt again, so that a talker who has moved away, or
// whose gain was lowered, is not ignored for ever.
constexpr Duration max_ignored_speech_duration = 5min;

}  // namespace

void TalkerGate::push(float energy, bool is_speech, Duration hop, float min_power_ratio) {
  const bool is_loud = energy >= talker_level_ * min_power_ratio;
  loud_duration_ = is_loud ? loud_duration_ + hop : Duration{};
  time_since_loud_step_ =
      loud_duration_ >= min_loud_duration ? Duration{} : time_since_loud_step_ + hop;
  if (!is_speech) return;
  if (!is_open()) {
    ignored_speech_duration_ += hop;
    if (ignored_speech_duration_ > max_ignored_speech_duration) *this = {};
    return;
  }
  ignored_speech_duration_ = {};
  for (unsampled_speech_duration_ += hop; unsampled_speech_duration_ >= sample_interval;
       unsampled_speech_duration_ -= sample_interval)
    add_speech_sample(energy);
}

void TalkerGate::add_speech_sample(float energy) {
  float& block_level = block_levels_[sample_count_ / samples_per_block % block_count];
  if (sample_count_ % samples_per_block == 0) block_level = 0;
  speech_energies_[sample_count_++ % samples_per_block] = energy;
  auto energies = speech_energies_;
  const auto upper_quartile = energies.begin() + samples_per_block / 4;
  std::ranges::nth_element(energies, upper_quartile, std::greater{});
  block_level = std::max(block_level, *upper_quartile);
  talker_level_ = std::ranges::max(block_levels_);
}

}  // namespace earmark

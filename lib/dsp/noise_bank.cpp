// Noise recordings for data augmentation and for evaluation in noise.
#include "dsp/noise_bank.hpp"

#include <array>

#include "base/algorithms.hpp"
#include "base/stage.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

float compute_variance(FloatSpan audio) {
  const auto length = static_cast<float>(std::max<std::size_t>(audio.size(), 1));
  return simd::sum_squared_deviations(audio, simd::sum(audio) / length) / length;
}

}  // namespace

// Sums low-pass filtered white noises whose corners are two octaves apart, each with half the gain
// of the one below, which gives -3 dB per octave. The lowest corner is 20 Hz at a rate of 16 kHz.
NoiseBank NoiseBank::make_pink_noise() {
  std::mt19937 generator(1);
  std::normal_distribution<float> normal_distribution;
  std::array<float, 5> filter_states{};
  AlignedFloatVector noise(std::size_t{1} << 19U);
  for (float& sample : noise) {
    float corner_frequency = 0.008F;
    for (float& filter_state : filter_states) {
      const float decay = std::exp(-std::exchange(corner_frequency, 4 * corner_frequency));
      sample += filter_state =
          decay * filter_state + std::sqrt(1 - decay * decay) * normal_distribution(generator);
    }
  }
  NoiseBank bank;
  bank.add_recording(std::move(noise));
  return bank;
}

void NoiseBank::add_recording(AlignedFloatVector recording) {
  if (compute_variance(recording) > digital_silence_energy)
    recordings_.push_back(std::move(recording));
}

AlignedFloatVector NoiseBank::mix_noise(FloatSpan audio, double snr_db, std::size_t seed) const {
  std::mt19937_64 generator(seed);
  const AlignedFloatVector& recording = recordings_[generator() % recordings_.size()];
  AlignedFloatVector mix;
  for (std::size_t start = generator() % recording.size(); mix.size() < audio.size(); start = 0) {
    append_values(mix, FloatSpan(recording).subspan(
                           start, std::min(recording.size() - start, audio.size() - mix.size())));
  }
  const float gain =
      std::sqrt(compute_variance(audio) / (compute_variance(mix) + digital_silence_energy) *
                db_to_power(-snr_db));
  for (std::size_t i = 0; i < mix.size(); ++i) mix[i] = audio[i] + gain * mix[i];
  return mix;
}

}  // namespace earmark

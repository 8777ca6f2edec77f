// A cheap test for tones, which lets the tone detector skip most audio.
#include "features/tone_probe.hpp"

#include <utility>

#include "base/units.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

// A sinusoid at half the decimated rate may vanish, so that must not be a common frequency.
constexpr std::size_t min_decimated_rate_hz = 5333;
constexpr std::chrono::milliseconds probe_frame_duration{48};
// Bins are 21 Hz wide. These are at 146 Hz and 271 Hz.
constexpr std::size_t first_audible_probe_bin = 7;
constexpr std::size_t first_tone_bin = 13;
constexpr std::size_t probe_peak_radius = 4;
constexpr float min_probe_power_fraction = 0.45F;
// A third peak's maximum power relative to the first: -15 dB.
constexpr float max_partial_power_ratio = 0.03F;
// The bins of white noise rarely exceed their mean by this factor.
constexpr float max_noise_peak_ratio = 8;

/// Sets the strongest peak at a tone's frequency to 0 in `power`, and returns its bin.
std::size_t remove_strongest_peak(std::span<float> power) {
  const std::size_t bin = first_tone_bin + simd::find_max_index(power.subspan(first_tone_bin));
  std::fill_n(&power[bin - probe_peak_radius],
              std::min(probe_peak_radius + 1, power.size() - bin) + probe_peak_radius, 0.0F);
  return bin;
}

EARMARK_AVX2_CLONES void decimate_samples(const float* __restrict samples, std::size_t factor,
                                          std::span<float> out) {
  const auto copy_samples = [&](auto stride) {
    for (std::size_t n = 0; n < out.size(); ++n) out[n] = samples[n * stride];
  };
  // The loop is vectorised for a compile-time stride, which is that for 16 kHz.
  factor == 3 ? copy_samples(std::integral_constant<std::size_t, 3>{}) : copy_samples(factor);
}

}  // namespace

ToneProbe::ToneProbe(std::size_t rate_hz, std::size_t hop_length)
    : decimation_factor_(std::max<std::size_t>(rate_hz / min_decimated_rate_hz, 1)),
      frame_length_(to_sample_count(probe_frame_duration, rate_hz) / decimation_factor_),
      decimated_samples_(frame_length_ + hop_length / decimation_factor_),
      power_spectrum_(make_cosine_window(frame_length_, 0.5), frame_length_),
      residual_power_(frame_length_ / 2 + 1) {}

bool ToneProbe::push_frame_pair(FloatSpan samples) {
  decimate_samples(samples.last(decimated_samples_.size() * decimation_factor_).data(),
                   decimation_factor_, decimated_samples_);
  const FloatSpan frames = decimated_samples_;
  const auto& [first, second] =
      power_spectrum_.compute_pair(frames.first(frame_length_), frames.last(frame_length_));
  const bool first_may_have_tone = push_spectrum(first.power);
  return push_spectrum(second.power) || first_may_have_tone;
}

// True if the strongest peak was in the previous frame too, two peaks have much of the power, and
// the rest is weak or is broadband noise.
bool ToneProbe::push_spectrum(FloatSpan spectrum) {
  std::copy_n(spectrum.data(), spectrum.size(), residual_power_.data());
  const std::array peak_bins{remove_strongest_peak(residual_power_),
                             remove_strongest_peak(residual_power_)};
  const auto is_near_strongest_peak = [&](std::size_t bin) {
    return bin + 1 >= peak_bins[0] && bin <= peak_bins[0] + 1;
  };
  if (std::ranges::none_of(std::exchange(previous_peak_bins_, peak_bins), is_near_strongest_peak))
    return false;
  const FloatSpan residual = FloatSpan(residual_power_).subspan(first_audible_probe_bin);
  const float residual_sum = simd::sum(residual);
  const float total_power = simd::sum(spectrum.subspan(first_audible_probe_bin));
  if (residual_sum >= (1 - min_probe_power_fraction) * total_power) return false;
  const float partial_power = residual[simd::find_max_index(residual)];
  return partial_power <= max_partial_power_ratio * spectrum[peak_bins[0]] ||
         partial_power * static_cast<float>(residual.size()) <= max_noise_peak_ratio * residual_sum;
}

}  // namespace earmark

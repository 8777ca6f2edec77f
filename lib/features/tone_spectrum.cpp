// Measures the sinusoids in a power spectrum of 64 ms, for the tone detector.
#include "features/tone_spectrum.hpp"

#include <array>
#include <ranges>

#include "base/units.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

constexpr float bin_hz = 1000.0F / tone_frame_duration.count();
constexpr std::size_t first_audible_bin = 9;
constexpr float min_tone_hz = 280;
constexpr float max_tone_hz = 4200;
// A peak includes this many bins on each side.
constexpr std::size_t peak_radius = 4;
constexpr float min_peak_power_fraction = 0.35F;
// The second sinusoid's minimum power relative to the first: -10 dB.
constexpr float min_twist_ratio = 0.1F;
// That of a steady sinusoid. Noise and the edges of a burst add to it.
constexpr float sinusoid_bandwidth_hz = 9;
constexpr float max_sinusoid_bandwidth_hz = 12.5F;
// The most that the beat of two unresolved sinusoids adds to their variance in one frame.
constexpr float max_beat_variance_hz2 = 190;

struct PeakShape {
  float mean_hz = 0;
  float bandwidth_hz = 0;
};

std::size_t to_bin(float frequency_hz) { return std::lround(frequency_hz / bin_hz); }

bool is_in_peak(std::size_t bin, std::size_t peak_bin) {
  return bin + peak_radius >= peak_bin && bin <= peak_bin + peak_radius;
}

/// The indices of the bins of the peak at `peak_bin`, without those of the one at
/// `excluded_peak_bin`.
auto get_peak_bins(FloatSpan spectrum, std::size_t peak_bin, std::size_t excluded_peak_bin) {
  std::size_t first_bin = peak_bin - peak_radius;
  std::size_t end_bin = std::min(peak_bin + peak_radius + 1, spectrum.size());
  if (excluded_peak_bin <= peak_bin) {
    first_bin = std::max(first_bin, excluded_peak_bin + peak_radius + 1);
  } else {
    end_bin = std::min(end_bin, excluded_peak_bin - peak_radius);
  }
  return std::views::iota(first_bin, std::max(first_bin, end_bin));
}

float sum_peak_power(FloatSpan spectrum, std::size_t peak_bin, std::size_t excluded_peak_bin = 0) {
  float power = 1e-20F;
  for (const std::size_t bin : get_peak_bins(spectrum, peak_bin, excluded_peak_bin))
    power += spectrum[bin];
  return power;
}

/// `power` is the result of sum_peak_power() for the same bins.
PeakShape measure_peak_shape(FloatSpan spectrum, float power, std::size_t peak_bin,
                             std::size_t excluded_peak_bin = 0) {
  float first_moment = 0;
  float second_moment = 0;
  for (const std::size_t bin : get_peak_bins(spectrum, peak_bin, excluded_peak_bin)) {
    const auto offset = static_cast<float>(static_cast<std::ptrdiff_t>(bin - peak_bin));
    first_moment += spectrum[bin] * offset;
    second_moment += spectrum[bin] * offset * offset;
  }
  const float mean_offset = first_moment / power;
  return {(static_cast<float>(peak_bin) + mean_offset) * bin_hz,
          std::sqrt(std::max(second_moment / power - mean_offset * mean_offset, 0.0F)) * bin_hz};
}

/// Returns `first_bin` if the range is empty.
std::size_t find_max_bin(FloatSpan spectrum, std::size_t first_bin, std::size_t end_bin) {
  return first_bin + simd::find_max_index(
                         spectrum.subspan(first_bin, std::max(end_bin, first_bin) - first_bin));
}

bool is_near_any(float frequency_hz, std::initializer_list<float> nominal_frequencies_hz,
                 float relative_tolerance) {
  return std::ranges::any_of(nominal_frequencies_hz, [&](float nominal_hz) {
    return std::abs(frequency_hz - nominal_hz) <= relative_tolerance * nominal_hz;
  });
}

/// Whether `peak` is two unresolved sinusoids at `low_hz` and `high_hz`, whose levels may differ by
/// 5 dB. They add (mean - low_hz) (high_hz - mean) to its variance, which varies with their beat.
bool is_unresolved_pair(PeakShape peak, float low_hz, float high_hz) {
  if (std::abs(peak.mean_hz - (low_hz + high_hz) / 2) > 0.26F * (high_hz - low_hz)) return false;
  const float expected_variance = (peak.mean_hz - low_hz) * (high_hz - peak.mean_hz);
  const float added_variance =
      peak.bandwidth_hz * peak.bandwidth_hz - sinusoid_bandwidth_hz * sinusoid_bandwidth_hz;
  return added_variance > 0.4F * expected_variance &&
         added_variance < expected_variance + max_beat_variance_hz2;
}

/// The greater of the medians on the two sides of `bin`, so that a filter's edge is not a peak.
float estimate_noise_floor(FloatSpan spectrum, std::size_t bin) {
  std::array<float, 15> values{};
  const auto compute_median = [&](std::size_t first_bin) {
    std::ranges::copy(
        spectrum.subspan(std::min(first_bin, spectrum.size() - values.size()), values.size()),
        values.begin());
    std::ranges::nth_element(values, values.begin() + values.size() / 2);
    return values[values.size() / 2];
  };
  return std::max(compute_median(bin - std::min(bin, values.size())), compute_median(bin + 1));
}

}  // namespace

float sum_audible_power(FloatSpan spectrum) {
  return simd::sum(spectrum.subspan(first_audible_bin));
}

std::optional<TonePeaks> TonePeaks::find_peaks(FloatSpan spectrum) {
  const std::size_t first_bin = to_bin(min_tone_hz);
  const std::size_t end_bin = std::min(to_bin(max_tone_hz), spectrum.size());
  if (end_bin < 2 * first_bin) return std::nullopt;
  const float total_power = sum_audible_power(spectrum);
  const std::size_t peak_bin = find_max_bin(spectrum, first_bin, end_bin);
  const float peak_power = sum_peak_power(spectrum, peak_bin);
  if (total_power == 0 || 2 * peak_power < min_peak_power_fraction * total_power)
    return std::nullopt;

  std::size_t second_bin = 0;
  float second_power = 0;
  for (const std::size_t bin :
       {find_max_bin(spectrum, first_bin, peak_bin - peak_radius),
        find_max_bin(spectrum, std::min(peak_bin + peak_radius + 1, end_bin - 1), end_bin)}) {
    const float candidate_power = sum_peak_power(spectrum, bin, peak_bin);
    if (is_in_peak(bin, peak_bin) || candidate_power <= second_power) continue;
    second_bin = bin;
    second_power = candidate_power;
  }
  const bool has_second_peak = second_power >= min_twist_ratio * peak_power;
  const float power = peak_power + (has_second_peak ? second_power : 0);
  if (power < min_peak_power_fraction * total_power) return std::nullopt;

  const auto [peak_hz, bandwidth_hz] = measure_peak_shape(spectrum, peak_power, peak_bin);
  const float second_hz =
      has_second_peak ? measure_peak_shape(spectrum, second_power, second_bin, peak_bin).mean_hz
                      : peak_hz;
  return TonePeaks{std::min(peak_hz, second_hz), std::max(peak_hz, second_hz), power,
                   std::max(total_power - power, 0.0F), bandwidth_hz};
}

bool TonePeaks::matches_frequencies(const TonePeaks& other, float tolerance_hz) const {
  return std::abs(low_hz - other.low_hz) <= tolerance_hz &&
         std::abs(high_hz - other.high_hz) <= tolerance_hz;
}

// The frequencies are those of ITU-T E.180 and Q.23.
ToneKind TonePeaks::get_kind() const {
  if (low_hz == high_hz) {
    // 400 + 450 Hz and 440 + 480 Hz are single peaks, at 425 Hz and 460 Hz.
    if (is_near_any(low_hz, {400, 425, 450, 460}, 0.006F) ||
        is_unresolved_pair({low_hz, bandwidth_hz}, 400, 425) ||
        is_unresolved_pair({low_hz, bandwidth_hz}, 400, 450))
      return ToneKind::call_progress;
    // Line-up tone, the special information tone, and the tones of fax machines and modems.
    return is_near_any(low_hz,
                       {914, 950, 985, 997, 1000, 1020, 1100, 1371, 1400, 1428, 1777, 1800, 2100},
                       0.0012F)
               ? ToneKind::standard_single
               : ToneKind::other;
  }
  if (matches_frequencies({350, 440}, 4) || matches_frequencies({350, 450}, 4) ||
      matches_frequencies({480, 620}, 4))
    return ToneKind::call_progress;
  return is_near_any(low_hz, {697, 770, 852, 941}, 0.012F) &&
                 is_near_any(high_hz, {1209, 1336, 1477, 1633}, 0.012F)
             ? ToneKind::dtmf
             : ToneKind::other;
}

float TonePeaks::measure_power(FloatSpan spectrum) const {
  const std::size_t low_bin = to_bin(low_hz);
  return sum_peak_power(spectrum, low_bin) + sum_peak_power(spectrum, to_bin(high_hz), low_bin);
}

bool TonePeaks::is_pure(FloatSpan spectrum, std::size_t frame_count) const {
  const bool is_standard = get_kind() != ToneKind::other;
  if (!is_standard) {
    const float frequency_ratio = high_hz / low_hz;
    if (bandwidth_hz > max_sinusoid_bandwidth_hz ||
        is_near_any(frequency_ratio, {1.5F, 2, 3, 4, 5}, 0.004F))
      return false;
  }
  // Speech codecs add inharmonic partials to any tone. Harmonics, as from clipping, are accepted
  // only at the standard frequencies.
  const float peak_power = std::max(spectrum[to_bin(low_hz)], spectrum[to_bin(high_hz)]);
  const float max_partial_power = peak_power * db_to_power(is_standard ? -17 : -20);
  const float max_harmonic_power = is_standard ? max_partial_power : peak_power * db_to_power(-32);
  // The bins of broadband noise rarely exceed their median by this factor.
  const float max_noise_ratio = 2 + 22 / std::pow(static_cast<float>(frame_count), 0.7F);
  for (std::size_t bin = first_audible_bin; bin < spectrum.size(); ++bin) {
    if (spectrum[bin] <= max_harmonic_power) continue;
    const bool is_harmonic =
        std::abs(std::remainder(static_cast<float>(bin) * bin_hz, low_hz)) < bin_hz;
    if ((is_harmonic || spectrum[bin] > max_partial_power) && !is_in_peak(bin, to_bin(low_hz)) &&
        !is_in_peak(bin, to_bin(high_hz)) &&
        spectrum[bin] > max_noise_ratio * estimate_noise_floor(spectrum, bin))
      return false;
  }
  return true;
}

}  // namespace earmark

// The input features of the default model's network.
#include "features/network_input.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dsp/dot_products.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

/// Divides `in` into `output_count` equal groups, and writes `offset` plus the sum of each.
template <std::size_t input_count, std::size_t output_count>
void sum_groups(const float* in, float offset, std::span<float, output_count> out) {
  constexpr std::size_t group_size = input_count / output_count;
  for (std::size_t group_index = 0; group_index < output_count; ++group_index) {
    float sum = offset;
    for (std::size_t i = 0; i < group_size; ++i) sum += in[group_index * group_size + i];
    out[group_index] = sum;
  }
}

/// Unlike std::clamp, this compiles to no branches.
float clamp_value(float value, float low, float high) {
  const float raised_value = value > low ? value : low;
  return raised_value < high ? raised_value : high;
}

float clamp_symmetric(float value, float limit) { return clamp_value(value, -limit, limit); }

}  // namespace

EARMARK_AVX2_CLONES void NetworkInput::compute_features(FloatSpan first_frame,
                                                        FloatSpan second_frame) {
  compute_log_powers(first_frame, second_frame);
  write_snr_features(write_fine_structure_features(
      write_dynamics_features(write_envelope_features(features_.begin()))));
  ++step_index_;
}

FloatSpan NetworkInput::extract_features(FloatSpan first_frame, FloatSpan second_frame) {
  compute_features(first_frame, second_frame);
  return features_;
}

void NetworkInput::compute_log_powers(FloatSpan first_frame, FloatSpan second_frame) {
  std::array<Array<32>, 2> coarse_powers;
  sum_groups<band_count>(first_frame.data(), 0, std::span(coarse_powers[0]));
  sum_groups<band_count>(second_frame.data(), 0, std::span(coarse_powers[1]));
  Array<16> wide_powers;
  sum_groups<32>(coarse_powers[0].data(), 0, std::span(wide_powers).first<8>());
  sum_groups<32>(coarse_powers[1].data(), 0, std::span(wide_powers).last<8>());
  // Power 70 dB below the total, or below 16-bit quantisation noise, depends only on the codec.
  const float power_floor = 1e-7F * std::reduce(wide_powers.begin(), wide_powers.end()) + 1e-9F;
  for (std::size_t i = 0; i < 32; ++i)
    log_powers_.get_coarse_bands()[i] = coarse_powers[0][i] + coarse_powers[1][i] + 3 * power_floor;
  for (std::size_t i = 0; i < 16; ++i)
    log_powers_.values[32 + i] = wide_powers[i] + 6 * power_floor;
  Array<band_count> fine_powers;
  for (std::size_t i = 0; i < band_count; ++i) fine_powers[i] = first_frame[i] + second_frame[i];
  for (std::size_t i = 0; i < band_count; ++i)
    log_powers_.get_fine_bands()[i] = fine_powers[i] + power_floor;
  simd::log(std::span(log_powers_.values).first<48 + band_count>());
}

// Writes 32 coarse log powers minus their running means (time constant 1 s), and then those means
// summed in 16 pairs, minus the average pair.
NetworkInput::OutputIterator NetworkInput::write_envelope_features(OutputIterator out) {
  const float smoothing_factor = 1 / static_cast<float>(std::min<std::size_t>(step_index_ + 1, 50));
  for (std::size_t i = 0; i < mean_log_powers_.size(); ++i) {
    mean_log_powers_[i] +=
        smoothing_factor * (log_powers_.get_coarse_bands()[i] - mean_log_powers_[i]);
    *out++ = clamp_symmetric(log_powers_.get_coarse_bands()[i] - mean_log_powers_[i], 12);
  }
  sum_groups<32>(mean_log_powers_.data(),
                 -std::reduce(mean_log_powers_.begin(), mean_log_powers_.end()) / 16,
                 std::span<float, 16>(out, 16));
  return out + 16;
}

// Writes the change in log power from the first frame to the second in 8 bands, and then the
// distances of 4 wide bands from their running maxima and minima.
NetworkInput::OutputIterator NetworkInput::write_dynamics_features(OutputIterator out) {
  for (std::size_t i = 0; i < 8; ++i)
    *out++ = clamp_symmetric(
        log_powers_.get_second_frame_bands()[i] - log_powers_.get_first_frame_bands()[i], 4);
  Array<4> wide_log_powers{};
  sum_groups<32>(log_powers_.get_coarse_bands().data(), 0, std::span(wide_log_powers));
  for (std::size_t i = 0; i < wide_log_powers.size(); ++i) {
    constexpr float decay_per_step = 0.01F;  // 2.2 dB per second
    constexpr float max_range = 12;          // 52 dB
    const float log_power = wide_log_powers[i] / 8;
    const float range = step_index_ == 0 ? 0 : max_range;
    running_max_[i] = clamp_value(running_max_[i] - decay_per_step, log_power, log_power + range);
    running_min_[i] = clamp_value(running_min_[i] + decay_per_step, log_power - range, log_power);
    *out++ = running_max_[i] - log_power;
    *out++ = log_power - running_min_[i];
  }
  return out;
}

// The fine structure is Chu's self-normalisation (eq. 5.17) in the log domain, minus its stationary
// component (hum and resonances). Its correlation with earlier steps stays high for musical notes,
// decays as the pitch of a voice changes, and is near 0 for noise.
NetworkInput::OutputIterator NetworkInput::write_fine_structure_features(OutputIterator out) {
  const auto get_past_fine_structure = [&](std::size_t lag) {
    return &fine_structure_history_[16 + (step_index_ + history_length - lag) % history_length *
                                             (band_count + 16)];
  };
  float* spectral_fine_structure = get_past_fine_structure(0);
  compute_fine_structure(spectral_fine_structure);
  const Array<group_count> stationary_energies =
      remove_stationary_component(spectral_fine_structure);
  // The first 48 bands, up to 1.6 kHz, are narrow enough to resolve harmonics.
  out = std::copy_n(spectral_fine_structure, 48, out);

  constexpr std::size_t correlation_count = 9 * group_count;
  Array<(correlation_count + 7) / 8 * 8> correlations;  // Padded to whole vectors.
  std::fill(correlations.begin() + correlation_count, correlations.end(), 0.0F);
  // Correlation with the gradient along frequency, 2 steps earlier, measures a pitch glide.
  alignas(64) Array<band_count> frequency_gradient;
  std::transform(get_past_fine_structure(2) + 1, get_past_fine_structure(2) + 1 + band_count,
                 get_past_fine_structure(2) - 1, frequency_gradient.begin(), std::minus{});
  std::array<simd::OperandPair, 8> pairs;
  auto* pair = pairs.begin();
  for (const std::size_t lag : {0, 1, 2, 4, 8, 16, 32})
    *pair++ = {spectral_fine_structure, get_past_fine_structure(lag)};
  *pair = {spectral_fine_structure, frequency_gradient.data()};
  simd::compute_mean_products_16(pairs, std::span(correlations).first(pairs.size() * group_count));
  std::ranges::copy(stationary_energies, correlations.begin() + pairs.size() * group_count);
  for (float& value : correlations) value /= std::sqrt(std::abs(value) + 0.25F);
  return std::copy_n(correlations.begin(), correlation_count, out);
}

// Writes each coarse band's log power over its noise floor, which is what remains after noise
// suppression. The floor follows the minimum of the smoothed log power.
void NetworkInput::write_snr_features(OutputIterator out) {
  constexpr float rise_per_step = 0.02F;  // 4.3 dB per second
  constexpr float max_range = 12;         // 52 dB
  const auto log_powers = log_powers_.get_coarse_bands();
  if (step_index_ == 0) {
    std::ranges::copy(log_powers, smoothed_log_powers_.begin());
    log_noise_floors_ = smoothed_log_powers_;
  }
  for (std::size_t i = 0; i < log_powers.size(); ++i) {
    const float smoothed = smoothed_log_powers_[i] +=
        0.3F * (log_powers[i] - smoothed_log_powers_[i]);
    log_noise_floors_[i] =
        std::min(std::max(log_noise_floors_[i] + rise_per_step, smoothed - max_range), smoothed);
    out[i] = std::max(log_powers[i] - log_noise_floors_[i], -3.0F);
  }
}

// Writes each band's log power minus the mean of the 7 bands centred on it. The padding repeats the
// edge bands, and overwrites values of log_powers_ that this step has already used.
void NetworkInput::compute_fine_structure(float* __restrict spectral_fine_structure) {
  const auto fine_bands = log_powers_.get_fine_bands();
  float* padded = fine_bands.data() - 3;
  std::fill_n(padded, 3, fine_bands.front());
  std::fill_n(padded + 3 + band_count, 3, fine_bands.back());
  for (std::size_t i = 0; i < band_count; ++i) {
    const float neighbourhood_sum = (padded[i] + padded[i + 1]) + (padded[i + 2] + padded[i + 3]) +
                                    (padded[i + 4] + padded[i + 5]) + padded[i + 6];
    spectral_fine_structure[i] = clamp_symmetric(padded[i + 3] - neighbourhood_sum * (1.0F / 7), 3);
  }
}

// Subtracts only the projection onto the stationary component. Subtracting the whole component
// would leave a negative image of a sound after it stops.
NetworkInput::Array<NetworkInput::group_count> NetworkInput::remove_stationary_component(
    float* __restrict spectral_fine_structure) {
  Array<16> products;
  simd::compute_mean_products_16(
      std::array<simd::OperandPair, 2>{
          {{spectral_fine_structure, stationary_component_.data()},
           {stationary_component_.data(), stationary_component_.data()}}},
      products);
  Array<8> projection_gains;  // Padded to a whole vector.
  for (std::size_t i = 0; i < projection_gains.size(); ++i)
    projection_gains[i] = clamp_value(products[i] / (products[group_count + i] + 1e-3F), 0, 1);
  Array<group_count> group_energies;
  std::copy_n(products.begin() + group_count, group_count, group_energies.begin());
  for (std::size_t group_index = 0; group_index < group_count; ++group_index) {
    const float projection_gain = projection_gains[group_index];
    for (std::size_t i = 16 * group_index; i < 16 * group_index + 16; ++i) {
      const float updated_component =
          stationary_component_[i] +
          0.01F * (spectral_fine_structure[i] - stationary_component_[i]);
      spectral_fine_structure[i] -= projection_gain * stationary_component_[i];
      stationary_component_[i] =
          std::abs(updated_component) < 1e-12F ? 0 : updated_component;  // Denormals are slow.
    }
    group_energies[group_index] *= projection_gain;
  }
  return group_energies;
}

}  // namespace earmark

// Mixes any number of channels to mono, without attenuating or cancelling dialogue.
#include "dsp/downmix.hpp"

#include <utility>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

constexpr std::size_t min_analysis_rate_hz = 4000;
constexpr float correlation_decay = 0.98F;  // for each block: a time constant of 0.5 s
constexpr float peak_decay = 0.993F;        // for each block: 3 dB/s
// A channel is active within 10 dB of the loudest. Below that it counts in proportion to its power.
constexpr float active_power_ratio = 0.1F;
constexpr float only_signal_power_ratio = 300;  // 25 dB
// The power of the second difference over that of the first: 0.035 at 120 Hz, 0.15 at 250 Hz.
constexpr float wideband_power_ratio = 0.15F;
// The correlation of wide stereo fluctuates about 0, so the polarity needs hysteresis.
constexpr float inverting_correlation = -0.4F;
constexpr float restoring_correlation = 0.1F;
// Keeps decaying sums from becoming denormal, and ratios from being 0 / 0.
constexpr float epsilon_power = 1e-15F;

float get_role_weight(ChannelRole role) {
  switch (role) {
    case ChannelRole::centre:
      return 4;
    case ChannelRole::surround:
      return 0.5;
    case ChannelRole::low_frequency:
      return 0;
    default:
      return 1;
  }
}

}  // namespace

Downmix::Downmix(const AudioFormat& format)
    : block_length_(format.rate_hz / blocks_per_second),
      analysis_stride_(std::max<std::size_t>(format.rate_hz / min_analysis_rate_hz, 1)),
      channels_(format.channel_count),
      pending_planes_(format.channel_count * block_length_) {
  for (std::size_t index = 0; index < format.channel_roles.size(); ++index) {
    channels_[index].is_low_frequency = format.channel_roles[index] == ChannelRole::low_frequency;
    channels_[index].weight = get_role_weight(format.channel_roles[index]);
  }
}

FloatSpan Downmix::push(FloatSpan planes) {
  const std::size_t frame_count = planes.size() / channels_.size();
  output_.clear();
  output_.reserve(frame_count + block_length_);
  for (std::size_t first_frame = 0; first_frame < frame_count;) {
    const std::size_t copy_count =
        std::min(block_length_ - pending_frame_count_, frame_count - first_frame);
    for (std::size_t index = 0; index < channels_.size(); ++index) {
      std::copy_n(&planes[index * frame_count + first_frame], copy_count,
                  &pending_planes_[index * block_length_ + pending_frame_count_]);
    }
    first_frame += copy_count;
    pending_frame_count_ += copy_count;
    if (pending_frame_count_ == block_length_) mix_pending_block();
  }
  return output_.get_values();
}

FloatSpan Downmix::drain() {
  output_.clear();
  if (pending_frame_count_ > 0) mix_pending_block();
  return output_.get_values();
}

FloatSpan Downmix::get_pending_samples(std::size_t channel_index) const {
  return FloatSpan(pending_planes_).subspan(channel_index * block_length_, pending_frame_count_);
}

// Level and phase are measured on the second difference at about 4 kHz, which removes DC and puts
// 50 Hz hum 40 dB under 500 Hz. Aliasing affects all channels alike, so it needs no filter.
void Downmix::update_channel(Channel& channel, FloatSpan samples) {
  auto [previous, second_previous] =
      channel.filter_history.value_or(std::array{samples[0], samples[0]});
  float first_difference_power = 0;
  for (std::size_t i = 0; i < filtered_channel_.size(); ++i) {
    const float sample = samples[i * analysis_stride_];
    first_difference_power += (sample - previous) * (sample - previous);
    filtered_channel_[i] = sample - 2 * previous + second_previous;
    second_previous = std::exchange(previous, sample);
  }
  channel.filter_history = {previous, second_previous};

  const auto accumulate = [](float& sum, float term) {
    sum = correlation_decay * sum + term + epsilon_power;
  };
  accumulate(channel.power, simd::dot(filtered_channel_, filtered_channel_));
  accumulate(channel.first_difference_power, first_difference_power);
  accumulate(channel.mix_power, simd::dot(filtered_mix_, filtered_mix_));
  accumulate(channel.cross_power, simd::dot(filtered_mix_, filtered_channel_));
  const float correlation =
      channel.cross_power / (std::sqrt(channel.power) * std::sqrt(channel.mix_power));
  if (correlation < inverting_correlation) channel.sign = -1;
  if (correlation > restoring_correlation) channel.sign = 1;
  channel.peak_power = std::max(channel.power, peak_decay * channel.peak_power);

  const float gain = channel.sign * channel.weight;
  simd::add_matrix_product({&gain, 1}, filtered_channel_, filtered_mix_);
}

// FLAC, AAC and GStreamer's WAV parser imply a layout from the channel count, so a multitrack
// recording's only microphone may be marked as the LFE. A real LFE has nothing above 120 Hz.
float Downmix::update_weights() {
  float max_power = epsilon_power;
  for (const Channel& channel : channels_) {
    if (!channel.is_low_frequency) max_power = std::max(max_power, channel.peak_power);
  }
  for (Channel& channel : channels_) {
    if (!channel.is_low_frequency) continue;
    const bool is_only_signal = channel.peak_power > only_signal_power_ratio * max_power;
    const bool is_wideband = channel.power > wideband_power_ratio * channel.first_difference_power;
    channel.weight = is_only_signal && is_wideband ? 1 : 0;
    max_power = std::max(max_power, channel.weight * channel.peak_power);
  }
  return max_power;
}

void Downmix::mix_pending_block() {
  filtered_mix_.assign((pending_frame_count_ + analysis_stride_ - 1) / analysis_stride_, 0);
  filtered_channel_.resize(filtered_mix_.size());
  for (std::size_t index = 0; index < channels_.size(); ++index)
    update_channel(channels_[index], get_pending_samples(index));
  const float max_power = update_weights();
  const float active_weight = sum_values(channels_, [&](const Channel& channel) {
    return channel.weight * std::min(channel.peak_power / (active_power_ratio * max_power), 1.0F);
  });
  const auto mono = output_.append_zero_rows(pending_frame_count_);
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    if (channels_[index].weight == 0) continue;
    const float gain = channels_[index].sign * channels_[index].weight / active_weight;
    simd::add_matrix_product({&gain, 1}, get_pending_samples(index), mono);
  }
  pending_frame_count_ = 0;
}

}  // namespace earmark

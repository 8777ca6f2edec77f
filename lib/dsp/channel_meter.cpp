// Measures a stream's channels in short windows: their levels, their correlation and clipping.
#include "dsp/channel_meter.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <limits>
#include <utility>

namespace earmark {
namespace {

constexpr float full_scale = 0.9999F;
constexpr std::size_t min_clipped_sample_count = 3;

}  // namespace

ChannelMeter::ChannelMeter(AudioFormat format)
    : format_(std::move(format)),
      window_frame_count_(std::max<std::size_t>(format_.count_frames(window_duration), 1)),
      channels_(format_.channel_count) {}

void ChannelMeter::push_samples(const SampleView& samples, const Callback& on_measurement) {
  if (const auto* integers = std::get_if<std::span<const std::int16_t>>(&samples)) {
    push_interleaved(*integers, 1.0F / 32768, on_measurement);
  } else {
    push_interleaved(std::get<FloatSpan>(samples), 1, on_measurement);
  }
}

template <typename Sample>
void ChannelMeter::push_interleaved(std::span<const Sample> samples, float scale,
                                    const Callback& on_measurement) {
  const std::size_t stride = channels_.size();
  while (samples.size() >= stride) {
    const std::size_t frame_count =
        std::min(samples.size() / stride, window_frame_count_ - frame_count_ % window_frame_count_);
    planes_.resize(frame_count * stride);
    for (std::size_t channel_index = 0; channel_index < stride; ++channel_index) {
      float* plane = &planes_[channel_index * frame_count];
      for (std::size_t index = 0; index < frame_count; ++index)
        plane[index] = static_cast<float>(samples[index * stride + channel_index]);
    }
    measure_planes(scale);
    samples = samples.subspan(planes_.size());
    frame_count_ += frame_count;
    if (frame_count_ % window_frame_count_ == 0) on_measurement(finish_window());
  }
}

void ChannelMeter::measure_planes(float scale) {
  // A corrupt sample, such as NaN, counts as 0.
  for (float& sample : planes_)
    sample = std::abs(sample * scale) <= max_sample_magnitude ? sample * scale : 0;
  const Eigen::Map<const Eigen::MatrixXf> planes(
      planes_.data(), std::ssize(planes_) / std::ssize(channels_), std::ssize(channels_));
  if (planes.cols() > 1) product_sum_ += planes.col(0).dot(planes.col(1));
  for (Eigen::Index index = 0; Channel & channel : channels_) {
    const auto plane = planes.col(index++);
    channel.square_sum += plane.squaredNorm();
    if (plane.cwiseAbs().maxCoeff() < full_scale) {
      channel.full_scale_count = 0;
      continue;
    }
    for (const float sample : plane) {
      channel.full_scale_count = std::abs(sample) >= full_scale ? channel.full_scale_count + 1 : 0;
      has_clipping_ |= channel.full_scale_count >= min_clipped_sample_count;
    }
  }
}

ChannelMeasurement ChannelMeter::finish_window() {
  ChannelMeasurement measurement{.end_frame_index = frame_count_,
                                 .min_power = std::numeric_limits<float>::max(),
                                 .has_clipping = std::exchange(has_clipping_, false)};
  const auto frame_count = static_cast<double>(window_frame_count_);
  if (channels_.size() > 1) {
    const auto [low_sum, high_sum] = std::minmax(channels_[0].square_sum, channels_[1].square_sum);
    measurement.pair_power = static_cast<float>(low_sum / frame_count);
    if (low_sum > 0)
      measurement.pair_correlation =
          static_cast<float>(product_sum_ / std::sqrt(low_sum * high_sum));
  }
  product_sum_ = 0;
  float measured_count = 0;
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    const auto power =
        static_cast<float>(std::exchange(channels_[index].square_sum, 0) / frame_count);
    if (!format_.channel_roles.empty() &&
        format_.channel_roles[index] == ChannelRole::low_frequency)
      continue;
    measurement.min_power = std::min(measurement.min_power, power);
    measurement.max_power = std::max(measurement.max_power, power);
    measurement.mean_power += (power - measurement.mean_power) / ++measured_count;
  }
  return measurement;
}

}  // namespace earmark

// Converts audio in any format to the mono samples that a recipe analyses.
#include "dsp/mono_converter.hpp"

#include "base/algorithms.hpp"
#include "base/error.hpp"
#include "dsp/simd.hpp"

namespace earmark {

ParameterSpec make_channel_parameter() {
  return {"channel", ValueType::count,
          0.0,       0,
          1024,      "The channel to analyse, counted from 1; 0 mixes them all"};
}

MonoConverter::MonoConverter(const AudioFormat& input, std::size_t rate_hz,
                             std::size_t channel_number)
    : channel_count_(input.channel_count), channel_number_(channel_number) {
  if (input.rate_hz < min_rate_hz || input.rate_hz > max_rate_hz) {
    throw Error("the sample rate is {} Hz, but must be from {} to {}", input.rate_hz, min_rate_hz,
                max_rate_hz);
  }
  if (channel_number_ > channel_count_)
    throw Error("there is no channel {}: the audio has {}", channel_number_, channel_count_);
  if (channel_count_ > 1 && channel_number_ == 0) downmix_.emplace(input);
  if (input.rate_hz != rate_hz) resampler_.emplace(input.rate_hz, rate_hz);
}

Duration MonoConverter::get_latency() const {
  return from_samples(downmix_ ? 1 : 0, Downmix::blocks_per_second) +
         (resampler_ ? resampler_->get_latency() : Duration{});
}

FloatSpan MonoConverter::push(const SampleView& samples) {
  FloatSpan mono =
      std::visit([this](const auto& view) { return convert_to_planes(view); }, samples);
  if (downmix_) {
    mono = downmix_->push(mono);
  } else if (channel_count_ > 1) {
    const std::size_t frame_count = mono.size() / channel_count_;
    mono = mono.subspan((channel_number_ - 1) * frame_count, frame_count);
  }
  return resampler_ ? resampler_->push(mono) : mono;
}

FloatSpan MonoConverter::drain() {
  const FloatSpan mono = downmix_ ? downmix_->drain() : FloatSpan{};
  if (!resampler_) return mono;
  const FloatSpan resampled = resampler_->push(mono);
  float_samples_.assign(resampled.begin(), resampled.end());
  append_values(float_samples_, resampler_->drain());
  return float_samples_;
}

FloatSpan MonoConverter::convert_to_planes(std::span<const std::int16_t> samples) {
  float_samples_.resize(samples.size());
  simd::to_float(samples, float_samples_);
  return deinterleave_floats();
}

FloatSpan MonoConverter::convert_to_planes(FloatSpan samples) {
  float_samples_.resize(samples.size());
  simd::to_float(samples, FloatNormaliser::max_input_magnitude, float_samples_);
  normaliser_.normalise_samples(float_samples_);
  return deinterleave_floats();
}

FloatSpan MonoConverter::convert_to_planes(const PlanarSamples& samples) {
  const std::size_t frame_count = samples.frame_count;
  planes_.resize(channel_count_ * frame_count);
  for (std::size_t index = 0; index < channel_count_; ++index) {
    simd::to_float({samples.planes[index], frame_count}, FloatNormaliser::max_input_magnitude,
                   std::span(planes_).subspan(index * frame_count, frame_count));
  }
  normaliser_.normalise_samples(planes_);
  return planes_;
}

FloatSpan MonoConverter::deinterleave_floats() {
  if (channel_count_ == 1) return float_samples_;
  planes_.resize(float_samples_.size());
  simd::deinterleave(float_samples_, channel_count_, planes_);
  return planes_;
}

}  // namespace earmark

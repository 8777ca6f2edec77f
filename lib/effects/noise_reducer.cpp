// Noise reduction by spectral subtraction or the Wiener filter (Pohjalainen 2007, section 3.2).
#include "effects/noise_reducer.hpp"

#include "base/stage.hpp"
#include "dsp/power_spectrum.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

using namespace std::chrono_literals;

constexpr Duration window_length = 32ms;
constexpr float max_crosstalk = 1e-12F;  ///< a power ratio

/// The smallest multiple of 4 from `min_size` whose prime factors are 2, 3 and 5, for FFT speed.
std::size_t find_fast_fft_size(std::size_t min_size) {
  for (std::size_t size = (min_size + 3) / 4 * 4;; size += 4) {
    std::size_t cofactor = size;
    for (const std::size_t factor : {2, 3, 5}) {
      while (cofactor % factor == 0) cofactor /= factor;
    }
    if (cofactor == 1) return size;
  }
}

NoiseTracker::AdaptationConfig make_adaptation_config(Duration hop) {
  return {400ms, static_cast<float>(std::exp(-to_seconds(hop) / 0.04)), true};
}

}  // namespace

SettingsTable<NoiseReducerSettings> NoiseReducerSettings::make_table() {
  using S = NoiseReducerSettings;
  return {
      {"method",
       &S::method,
       "How the noise is removed",
       {{GainRule::wiener, "wiener", "The Wiener filter"},
        {GainRule::power, "power", "Power subtraction, which attenuates least"},
        {GainRule::magnitude, "magnitude", "Magnitude subtraction, which attenuates most"}}},
      {"floor",
       &S::floor_db,
       {-60, 0},
       "Lowest gain, in dB; a lower one leaves more musical noise"},
      {"over-subtraction",
       &S::over_subtraction,
       {0.1, 10},
       "Factor by which the estimated noise power is multiplied"},
      {"delay", &S::delay, {2ms, 32ms}, "Longest delay; a longer one is cleaner"},
  };
}

NoiseReducer::NoiseReducer(const AudioFormat& format, const NoiseReducerSettings& settings)
    : format_(format),
      hop_length_(std::max<std::size_t>(format.count_frames(settings.delay) / 2, 1)),
      fft_size_(find_fast_fft_size(format.count_frames(window_length))),
      forward_fft_(fft_size_),
      inverse_fft_(fft_size_, Fft::Direction::backward),
      input_history_(2 * fft_size_),
      spectra_(2 * fft_size_),
      overlap_(2 * hop_length_),
      left_power_(fft_size_ / 2 + 1),
      right_power_(left_power_),
      channels_(format.channel_count,
                {NoiseTracker(left_power_.size(), format.to_duration(hop_length_),
                              make_adaptation_config(format.to_duration(hop_length_))),
                 left_power_}),
      channel_linker_(format.channel_count, fft_size_, format.to_duration(hop_length_)),
      gains_(left_power_.size()),
      output_queue_(format.channel_count) {
  update_settings(settings);
  for (RowBuffer* rows : {&input_history_, &spectra_, &overlap_})
    rows->resize((format.channel_count + 1) / 2);
  gains_.resize(format.channel_count);
  output_queue_.reserve(3 * hop_length_);

  // The two windows multiply to a Hann window over the last two hops, which overlap-adds to one.
  const AlignedFloatVector long_window = make_cosine_window(2 * (fft_size_ - hop_length_), 0.5);
  const AlignedFloatVector short_window = make_cosine_window(2 * hop_length_, 0.5);
  for (std::size_t n = 0, synthesis_start = fft_size_ - 2 * hop_length_; n < fft_size_; ++n) {
    const float weight =
        n < fft_size_ - hop_length_ ? long_window[n] : std::sqrt(short_window[n - synthesis_start]);
    analysis_window_.insert(analysis_window_.end(), 2, weight);
    if (n < synthesis_start) continue;
    synthesis_window_.insert(synthesis_window_.end(), 2,
                             short_window[n - synthesis_start] / std::max(weight, 1e-9F) /
                                 static_cast<float>(fft_size_));
  }
}

void NoiseReducer::update_settings(const NoiseReducerSettings& settings) {
  gain_rule_ = settings.method;
  gain_floor_ = std::sqrt(db_to_power(settings.floor_db));
  over_subtraction_ = static_cast<float>(settings.over_subtraction);
}

void NoiseReducer::push(FloatSpan samples, RowBuffer& output) {
  const std::size_t channel_count = format_.channel_count;
  while (!samples.empty()) {
    const std::size_t frame_count =
        std::min(samples.size() / channel_count, hop_length_ - hop_position_);
    for (std::size_t channel = 0; channel < channel_count; ++channel) {
      float* destination = &input_history_.get_row(
          channel / 2)[2 * (fft_size_ - hop_length_ + hop_position_) + channel % 2];
      for (std::size_t n = 0; n < frame_count; ++n)
        destination[2 * n] = samples[n * channel_count + channel];
    }
    samples = samples.subspan(frame_count * channel_count);
    const std::size_t sent_frame_count =
        input_frame_count_ - std::min(input_frame_count_, get_delay_frames());
    input_frame_count_ += frame_count;
    hop_position_ = input_frame_count_ % hop_length_;
    if (hop_position_ == 0) {
      compute_spectra();
      channel_linker_.link_channels(spectra_, channels_);
      for (std::size_t channel = 0; channel < channel_count; ++channel) compute_gains(channel);
      synthesise_hop();
    }
    const std::size_t output_frame_count =
        input_frame_count_ - std::min(input_frame_count_, get_delay_frames()) - sent_frame_count;
    output.append(output_queue_.get_values().first(output_frame_count * channel_count));
    output_queue_.remove_first_rows(output_frame_count);
  }
}

void NoiseReducer::drain(RowBuffer& output) {
  push(AlignedFloatVector(get_delay_frames() * format_.channel_count), output);
}

// Each pair of channels is transformed as one complex signal.
void NoiseReducer::compute_spectra() {
  for (std::size_t pair_index = 0; pair_index < input_history_.get_row_count(); ++pair_index) {
    const auto history = input_history_.get_row(pair_index);
    std::ranges::transform(history, analysis_window_, forward_fft_.get_input().begin(),
                           std::multiplies{});
    std::shift_left(history.begin(), history.end(), static_cast<std::ptrdiff_t>(2 * hop_length_));
    const FloatSpan spectrum = forward_fft_.execute();
    std::copy_n(spectrum.begin(), 2 * fft_size_, spectra_.get_row(pair_index).begin());
    simd::unpack_power(spectrum, left_power_, right_power_);
    // The rounding errors of each channel leak into the other.
    const float silence_threshold = std::max(
        digital_silence_energy, max_crosstalk * (simd::sum(left_power_) + simd::sum(right_power_)));
    if (2 * pair_index + 1 < format_.channel_count) {
      update_snr(2 * pair_index + 1, right_power_, silence_threshold);
    } else {
      std::ranges::transform(left_power_, right_power_, left_power_.begin(), std::plus{});
    }
    update_snr(2 * pair_index, left_power_, silence_threshold);
  }
}

void NoiseReducer::update_snr(std::size_t channel, FloatSpan power, float silence_threshold) {
  auto& [noise_tracker, prior_snr, is_silent] = channels_[channel];
  // Skip digital silence, so that the noise estimate is still valid when the audio resumes.
  is_silent = simd::sum(power) <= silence_threshold;
  if (!is_silent) noise_tracker.update(power, voice_activity_);
  std::ranges::copy(noise_tracker.get_prior_snr(), prior_snr.begin());
}

// The gain rules are written in terms of the decision-directed SNR. Smoothing that over three bins
// reduces musical noise, as does the gain floor.
void NoiseReducer::compute_gains(std::size_t channel) {
  const FloatSpan snr = channels_[channel].prior_snr;
  const auto gains = gains_.get_row(channel);
  const std::size_t last_bin = snr.size() - 1;
  gains[0] = 2 * (snr[0] + snr[1]);
  gains[last_bin] = 2 * (snr[last_bin] + snr[last_bin - 1]);
  for (std::size_t k = 1; k < last_bin; ++k) gains[k] = snr[k - 1] + 2 * snr[k] + snr[k + 1];

  // A stream may start in the middle of a word, so the noise estimate is faded in over 0.6 s.
  const auto confidence = static_cast<float>(std::min(
      to_seconds(
          format_.to_duration(channels_[channel].noise_tracker.get_frame_count() * hop_length_)) /
          0.6,
      1.0));
  const float noise_level = 4 * over_subtraction_ * (confidence * confidence * confidence + 1e-6F);
  const float gain_floor = gain_floor_;
  const auto apply_gain_rule = [&](const auto& gain_rule) {
    for (float& value : gains)
      value = std::max(gain_rule(noise_level / (noise_level + value)), gain_floor);
  };
  if (gain_rule_ == GainRule::wiener)
    apply_gain_rule([](float noise_fraction) { return 1 - noise_fraction; });
  if (gain_rule_ == GainRule::power)
    apply_gain_rule([](float noise_fraction) { return std::sqrt(1 - noise_fraction); });
  if (gain_rule_ == GainRule::magnitude)
    apply_gain_rule([](float noise_fraction) { return 1 - std::sqrt(noise_fraction); });
}

// The spectrum of a + jb is Z. With the gains g for a and h for b, bin k becomes
// (g + h) / 2 Z[k] + (g - h) / 2 conj(Z[-k]).
void NoiseReducer::filter_pair(std::size_t pair_index) {
  const FloatSpan spectrum = spectra_[pair_index];
  const FloatSpan left_gains = gains_[2 * pair_index];
  const FloatSpan right_gains = gains_[std::min(2 * pair_index + 1, format_.channel_count - 1)];
  const auto filtered = inverse_fft_.get_input();
  const std::size_t last_bin = fft_size_ / 2;
  if (std::ranges::equal(left_gains, right_gains)) {
    const auto scale_bin = [&](std::size_t k, float gain) {
      filtered[2 * k] = gain * spectrum[2 * k];
      filtered[2 * k + 1] = gain * spectrum[2 * k + 1];
    };
    for (std::size_t k = 0; k <= last_bin; ++k) scale_bin(k, left_gains[k]);
    for (std::size_t k = last_bin + 1; k < fft_size_; ++k) scale_bin(k, left_gains[fft_size_ - k]);
    return;
  }
  for (std::size_t k = 0; k <= last_bin; ++k) {
    const float mean_gain = (left_gains[k] + right_gains[k]) / 2;
    const float half_difference = (left_gains[k] - right_gains[k]) / 2;
    const auto filter_bin = [&](std::size_t bin, std::size_t mirror_bin) {
      filtered[2 * bin] =
          mean_gain * spectrum[2 * bin] + half_difference * spectrum[2 * mirror_bin];
      filtered[2 * bin + 1] =
          mean_gain * spectrum[2 * bin + 1] - half_difference * spectrum[2 * mirror_bin + 1];
    };
    const std::size_t negative_bin = k == 0 ? 0 : fft_size_ - k;
    filter_bin(k, negative_bin);
    filter_bin(negative_bin, k);
  }
}

void NoiseReducer::synthesise_hop() {
  const std::size_t channel_count = format_.channel_count;
  // The first completed output hop precedes the start of the input, and is discarded.
  const auto frames =
      output_queue_.append_zero_rows(input_frame_count_ > hop_length_ ? hop_length_ : 0);
  for (std::size_t pair_index = 0; pair_index < spectra_.get_row_count(); ++pair_index) {
    filter_pair(pair_index);
    const FloatSpan tail =
        inverse_fft_.execute().subspan(2 * (fft_size_ - 2 * hop_length_), 4 * hop_length_);
    const auto overlap = overlap_.get_row(pair_index);
    for (std::size_t i = 0; i < 2 * hop_length_; ++i) overlap[i] += tail[i] * synthesis_window_[i];
    for (std::size_t channel = 2 * pair_index;
         channel < std::min(2 * pair_index + 2, channel_count); ++channel) {
      for (std::size_t n = 0; n < frames.size() / channel_count; ++n)
        frames[n * channel_count + channel] = overlap[2 * n + channel % 2];
    }
    for (std::size_t i = 0; i < 2 * hop_length_; ++i)
      overlap[i] = tail[2 * hop_length_ + i] * synthesis_window_[2 * hop_length_ + i];
  }
}

}  // namespace earmark

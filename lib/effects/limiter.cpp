// A look-ahead peak limiter, with a ceiling in dBFS or in dB SPL.
#include "effects/limiter.hpp"

#include "base/algorithms.hpp"
#include "base/error.hpp"
#include "base/parse_number.hpp"
#include "base/text.hpp"

namespace earmark {
namespace {

using namespace std::chrono_literals;

constexpr double default_ceiling_dbfs = -1;
constexpr double default_ceiling_db_spl = 100;

DoubleVector parse_full_scales_db(const std::string& text, std::size_t channel_count) {
  if (text.empty()) return DoubleVector(channel_count);
  auto levels_db =
      transform_to<DoubleVector>(split_and_trim(text, ','), [](const std::string& item) {
        const double level_db = parse_number<double>(item).value_or(0);
        if (level_db >= 40 && level_db <= 160) return level_db;
        throw Error("full-scale has {:?}, but each item must be a level from 40 to 160 dB SPL",
                    item);
      });
  if (levels_db.size() == 1) levels_db.resize(channel_count, levels_db[0]);
  if (levels_db.size() != channel_count)
    throw Error("full-scale has {} levels, but the audio has {} channels", levels_db.size(),
                channel_count);
  return levels_db;
}

}  // namespace

SettingsTable<LimiterSettings> LimiterSettings::make_table() {
  using S = LimiterSettings;
  return {
      {"limiter", &S::is_enabled, "Keep the output under the ceiling"},
      {"ceiling",
       &S::ceiling_db,
       {-100, 140},
       "Highest peak, in dBFS, or with full-scale in dB SPL",
       default_ceiling_dbfs,
       fmt::format("{} dBFS, or with full-scale {} dB SPL", default_ceiling_dbfs,
                   default_ceiling_db_spl)},
      {"full-scale", &S::full_scale,
       "The dB SPL of a sine at full scale, for each channel or for all, with commas between"},
  };
}

// The hold spans a period of 100 Hz, so that the gain does not follow the waveform.
Limiter::Limiter(const AudioFormat& format, const LimiterSettings& settings,
                 float max_rounding_error)
    : max_rounding_error_(max_rounding_error),
      ceilings_(format.channel_count),
      clip_levels_(ceilings_),
      hold_frame_count_(format.count_frames(10ms)),
      release_rate_(1 / static_cast<double>(format.count_frames(80ms))),
      gain_history_(format.count_frames(1ms) + 1, 1),
      gain_sum_(static_cast<double>(gain_history_.size())),
      delay_line_(format.channel_count) {
  delay_line_.resize(gain_history_.size());
  update_settings(settings);
}

void Limiter::update_settings(const LimiterSettings& settings) {
  const bool is_calibrated = !settings.full_scale.empty();
  const double ceiling_db =
      settings.ceiling_db.value_or(is_calibrated ? default_ceiling_db_spl : default_ceiling_dbfs);
  if (ceiling_db > 0 && !is_calibrated)
    throw Error("ceiling is {} dB, but must be at most 0 dBFS: for dB SPL, set full-scale",
                ceiling_db);
  if (ceiling_db <= 0 && is_calibrated)
    throw Error("ceiling is {} dB, but with full-scale it is in dB SPL and must be over 0",
                ceiling_db);
  const DoubleVector full_scale_levels_db =
      parse_full_scales_db(settings.full_scale, ceilings_.size());
  for (std::size_t channel = 0; channel < ceilings_.size(); ++channel) {
    // The factor 1 - 1e-7 keeps the peak under the ceiling after it is rounded to a float.
    const double peak =
        std::pow(10.0, std::min(ceiling_db - full_scale_levels_db[channel], 0.0) / 20) * (1 - 1e-7);
    ceilings_[channel] = settings.is_enabled
                             ? static_cast<float>(std::max(peak - max_rounding_error_, 0.0))
                             : max_sample_magnitude;
    clip_levels_[channel] = std::max(clip_levels_[channel], ceilings_[channel]);
  }
  transition_frame_count_ = gain_history_.size();
}

// No gain in gain_history_ exceeds the required gain of the frame that now leaves the delay line,
// so neither does their mean.
float Limiter::compute_next_gain(float required_gain) {
  if (++hold_position_ == hold_frame_count_) {
    hold_position_ = 0;
    previous_min_gain_ = std::exchange(current_min_gain_, 1.0F);
  }
  current_min_gain_ = std::min(current_min_gain_, required_gain);
  envelope_ = std::min<double>(envelope_ + release_rate_ * (1.001 - envelope_),
                               std::min(current_min_gain_, previous_min_gain_));
  const auto gain = static_cast<float>(envelope_);
  gain_sum_ += 1.0 * gain - std::exchange(gain_history_[ring_index_], gain);
  return static_cast<float>(gain_sum_ / static_cast<double>(gain_history_.size()));
}

void Limiter::push(FloatSpan samples, RowBuffer& output) {
  const std::size_t channel_count = ceilings_.size();
  std::size_t frame_count = samples.size() / channel_count;
  frame_count -= std::min(frame_count, is_delay_line_full_ ? 0 : get_delay_frames() - ring_index_);
  float* out = output.append_zero_rows(frame_count).data();
  for_each_row(samples, channel_count, [&](FloatSpan frame) {
    float required_gain = 1;
    for (std::size_t i = 0; i < channel_count; ++i) {
      const float magnitude = std::abs(delay_line_.get_row(ring_index_)[i] = frame[i]);
      if (magnitude > ceilings_[i])
        required_gain = std::min(required_gain, ceilings_[i] / magnitude);
    }
    if (transition_frame_count_ == 1) clip_levels_ = ceilings_;
    if (transition_frame_count_ > 0) --transition_frame_count_;
    const float gain = compute_next_gain(required_gain);
    if (++ring_index_ == gain_history_.size()) {
      ring_index_ = 0;
      is_delay_line_full_ = true;
    }
    if (!is_delay_line_full_) return;
    for (std::size_t i = 0; i < channel_count; ++i)
      *out++ = std::clamp(gain * delay_line_[ring_index_][i], -clip_levels_[i], clip_levels_[i]);
  });
}

void Limiter::drain(RowBuffer& output) {
  push(AlignedFloatVector(get_delay_frames() * ceilings_.size()), output);
}

}  // namespace earmark

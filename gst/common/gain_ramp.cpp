// Fades audio buffers, for vad's mode=mute and labelgate's mode=duck.
#include "common/gain_ramp.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "common/audio_level_tracker.hpp"

namespace earmark::gst {
namespace {

/// `Sample` is the type to which the format unpacks.
template <typename Sample>
void apply_gains(void* plane, const GstAudioFormatInfo* format, std::span<const double> gains,
                 std::size_t channel_count) {
  std::vector<Sample> samples(gains.size() * channel_count);
  const auto sample_count = static_cast<int>(samples.size());
  format->unpack_func(format, GST_AUDIO_PACK_FLAG_TRUNCATE_RANGE, samples.data(), plane,
                      sample_count);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i] = static_cast<Sample>(samples[i] * gains[i / channel_count]);
  }
  format->pack_func(format, GST_AUDIO_PACK_FLAG_NONE, samples.data(), plane, sample_count);
}

}  // namespace

void GainRamp::apply_ramp(GstPtr<GstBuffer>& buffer, const GstAudioInfo& info, double target_gain,
                          double gain_per_second) {
  double& gain = gain_ ? *gain_ : gain_.emplace(target_gain);
  if ((gain == 1 && target_gain == 1) || gst_buffer_get_size(buffer.get()) == 0) return;

  buffer.reset(gst_buffer_make_writable(buffer.release()));
  GstAudioLevelMeta* level_meta = gst_buffer_get_audio_level_meta(buffer.get());
  const AudioBufferMap buffer_map(buffer.get(), info, GST_MAP_READWRITE);
  const std::size_t frame_count = buffer_map.get_frame_count();
  const double max_step = gain_per_second / info.rate;
  // Once the gain is constant at 0 or 1, the remaining frames need no multiplication.
  std::vector<double> gains;
  while (gains.size() < frame_count && (gain != target_gain || (gain != 0 && gain != 1)))
    gains.push_back(gain = std::clamp(target_gain, gain - max_step, gain + max_step));
  const std::size_t remaining_frame_count = frame_count - gains.size();

  const std::size_t channel_count =
      static_cast<std::size_t>(info.channels) / buffer_map.get_planes().size();
  const std::size_t stride = static_cast<std::size_t>(info.bpf) / buffer_map.get_planes().size();
  const bool is_float = info.finfo->unpack_format == GST_AUDIO_FORMAT_F64;
  for (void* plane : buffer_map.get_planes()) {
    if (!gains.empty())
      (is_float ? apply_gains<double> : apply_gains<gint32>)(plane, info.finfo, gains,
                                                             channel_count);
    if (gain == 0 && remaining_frame_count > 0) {
      gst_audio_format_info_fill_silence(info.finfo,
                                         static_cast<char*>(plane) + gains.size() * stride,
                                         remaining_frame_count * stride);
    }
  }
  if (level_meta == nullptr) return;
  const double power_gain = std::inner_product(gains.begin(), gains.end(), gains.begin(),
                                               gain * static_cast<double>(remaining_frame_count)) /
                            static_cast<double>(frame_count);
  level_meta->level = to_audio_level(power_gain * db_to_power(-1.0 * level_meta->level));
}

}  // namespace earmark::gst

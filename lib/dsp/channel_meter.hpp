// Measures a stream's channels in short windows: their levels, their correlation and clipping.
#pragma once

#include <functional>

#include "dsp/audio_format.hpp"

namespace earmark {

struct ChannelMeasurement {
  std::size_t end_frame_index = 0;  ///< of the first frame after the window
  /// Mean squares. An LFE channel, which is often silent, is not among them.
  float min_power = 0;
  float max_power = 0;
  float mean_power = 0;
  /// Of the first two channels: the lower of their mean squares, and their normalised correlation.
  /// Both are 0 for mono.
  float pair_power = 0;
  float pair_correlation = 0;
  bool has_clipping = false;  ///< three consecutive samples of a channel are at full scale
};

class ChannelMeter {
 public:
  static constexpr std::chrono::milliseconds window_duration{200};
  using Callback = std::function<void(const ChannelMeasurement&)>;

  explicit ChannelMeter(AudioFormat format);

  std::size_t get_frame_count() const { return frame_count_; }
  /// Calls `on_measurement` for each window that `samples` complete. They must be interleaved.
  void push_samples(const SampleView& samples, const Callback& on_measurement);

 private:
  struct Channel {
    double square_sum = 0;
    std::size_t full_scale_count = 0;  ///< consecutive samples
  };

  template <typename Sample>
  void push_interleaved(std::span<const Sample> samples, float scale,
                        const Callback& on_measurement);
  void measure_planes(float scale);
  ChannelMeasurement finish_window();

  AudioFormat format_;
  std::size_t window_frame_count_;
  std::size_t frame_count_ = 0;
  std::vector<Channel> channels_;
  AlignedFloatVector planes_;  ///< the current block, one channel after another
  double product_sum_ = 0;
  bool has_clipping_ = false;
};

}  // namespace earmark

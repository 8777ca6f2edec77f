// The format of raw audio, and views of its samples.
#pragma once

#include <cstdint>
#include <variant>

#include "base/row_buffer.hpp"
#include "base/units.hpp"

namespace earmark {

enum class ChannelRole { front, centre, surround, low_frequency };

struct AudioFormat {
  std::size_t rate_hz = 0;
  std::size_t channel_count = 0;
  std::vector<ChannelRole> channel_roles = {};  ///< empty if the layout is unknown

  /// Returns the number of frames (one sample of each channel) in `time`, rounded to nearest.
  std::size_t count_frames(Duration time) const { return to_sample_count(time, rate_hz); }
  Duration to_duration(std::size_t frame_count) const {
    return from_samples(static_cast<std::int64_t>(frame_count), static_cast<std::int64_t>(rate_hz));
  }
  bool operator==(const AudioFormat&) const = default;
};

/// A sample of greater magnitude is corrupt. Full scale is 1.
constexpr float max_sample_magnitude = 65536;

struct PlanarSamples {
  std::span<const float* const> planes;  ///< one for each channel
  std::size_t frame_count = 0;
};

/// Interleaved 16-bit integers, interleaved floats, or planar floats.
using SampleView = std::variant<std::span<const std::int16_t>, FloatSpan, PlanarSamples>;

}  // namespace earmark

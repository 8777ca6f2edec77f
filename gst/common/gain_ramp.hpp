// Fades audio buffers, for vad's mode=mute and labelgate's mode=duck.
#pragma once

#include <optional>

#include "common/buffer_map.hpp"

namespace earmark::gst {

/// Ramps the gain linearly, in any sample format. At a gain of 1, the buffer is not modified.
class GainRamp {
 public:
  /// Moves the gain towards `target_gain` by `gain_per_second`, and lowers the level in any
  /// GstAudioLevelMeta to match. The first call sets the gain without a ramp.
  void apply_ramp(GstPtr<GstBuffer>& buffer, const GstAudioInfo& info, double target_gain,
                  double gain_per_second);

 private:
  std::optional<double> gain_;
};

}  // namespace earmark::gst

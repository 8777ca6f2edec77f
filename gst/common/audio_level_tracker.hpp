// Computes the GstAudioLevelMeta that `vad` and `audioclassifier` attach to their buffers.
#pragma once

#include <deque>

#include "common/gst_ptr.hpp"
#include "engine/label_engine.hpp"

namespace earmark::gst {

/// Returns the level of RFC 6464: whole decibels below full scale, from 0 to 127.
guint8 to_audio_level(double mean_square);

/// Stores the voice activity and frame energies of one contiguous range, until the buffers that
/// they describe are pushed.
class AudioLevelTracker {
 public:
  /// Returns the most recent change of voice activity. Its label is empty before the first.
  const Segment& get_last_voice_change() const { return state_changes_.back(); }

  void add_results(const LabelEngine::ProvisionalResults& results);

  /// Sets the GstAudioLevelMeta of the next output buffer, which ends at `end_time`. The voice flag
  /// is `is_speech` if that is set, and otherwise the voice activity just before `end_time`.
  void set_audio_level_meta(GstBuffer* buffer, Duration end_time,
                            std::optional<bool> is_speech = {});

 private:
  std::deque<Segment> state_changes_{Segment{}};
  std::deque<LabelEngine::FrameEnergy> frame_energies_;
  guint8 audio_level_ = 127;  ///< in dB below full scale (RFC 6464)
};

}  // namespace earmark::gst

// Computes the GstAudioLevelMeta that `vad` and `audioclassifier` attach to their buffers.
#include "common/audio_level_tracker.hpp"

#include <algorithm>
#include <cmath>

namespace earmark::gst {

guint8 to_audio_level(double mean_square) {
  const double attenuation_db = -10 * std::log10(mean_square + 1e-20);
  return static_cast<guint8>(std::lround(std::fmin(std::fmax(attenuation_db, 0), 127)));
}

void AudioLevelTracker::add_results(const LabelEngine::ProvisionalResults& results) {
  std::ranges::copy(results.voice_changes, std::back_inserter(state_changes_));
  std::ranges::copy(results.frame_energies, std::back_inserter(frame_energies_));
}

void AudioLevelTracker::set_audio_level_meta(GstBuffer* buffer, Duration end_time,
                                             std::optional<bool> is_speech) {
  while (state_changes_.size() > 1 && state_changes_[1].start < end_time)
    state_changes_.pop_front();
  const bool has_voice_activity = is_speech.value_or(state_changes_.front().label == speech_label);
  float energy_sum = 0;
  float frame_count = 0;
  while (!frame_energies_.empty() && frame_energies_.front().start_time < end_time) {
    energy_sum += frame_energies_.front().mean_square;
    frame_count += 1;
    frame_energies_.pop_front();
  }
  if (frame_count > 0) audio_level_ = to_audio_level(energy_sum / frame_count);
  if (GstAudioLevelMeta* meta = gst_buffer_get_audio_level_meta(buffer)) {
    meta->voice_activity = has_voice_activity;
  } else {
    gst_buffer_add_audio_level_meta(buffer, audio_level_, has_voice_activity);
  }
}

}  // namespace earmark::gst

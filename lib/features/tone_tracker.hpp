// Follows sinusoids through successive spectra, and decides which frames belong to a tone.
#pragma once

#include <array>

#include "features/tone_spectrum.hpp"

namespace earmark {

/// A tone is one or two sinusoids with a constant frequency and level, and no harmonics. The less
/// other evidence there is, the longer they must last: see get_required_frame_count().
class ToneTracker {
 public:
  static constexpr std::chrono::milliseconds frame_hop{25};

  /// The indices of frames, without `end`.
  struct FrameRange {
    std::size_t start = 0;
    std::size_t end = 0;
  };

  /// What one frame showed about itself and earlier frames. Either range may be empty.
  struct Update {
    FrameRange tone_frames;
    FrameRange retracted_frames;  ///< reported as a tone before, but the first note of a melody
  };

  explicit ToneTracker(std::size_t bin_count);

  Update push_spectrum(FloatSpan spectrum);
  /// The index of the next frame.
  std::size_t get_frame_index() const { return frame_index_; }
  /// If `frame_index` is after the next frame, the frames before it count as having no tone.
  void skip_to(std::size_t frame_index);
  /// Whether a cadence or a pure burst is in progress, so that no frame may be skipped.
  bool is_active() const {
    return is_in_cadence() || (burst_.count_frames() > 0 && burst_.is_pure) ||
           (ended_burst_.count_frames() > 0 && ended_burst_.is_pure);
  }
  /// Whether there has been only background noise since a tone, whose cadence may continue.
  bool is_in_cadence() const { return cadence_.has_value(); }

 private:
  /// A gated sinusoid rises or falls within this many frames.
  static constexpr std::size_t edge_frame_count = 3;

  /// Consecutive frames whose peaks have the same frequencies and level.
  struct Burst {
    FrameRange frames;
    TonePeaks peaks;  ///< the mean over the frames
    AlignedFloatVector spectrum_sum;
    bool has_abrupt_onset = false;
    float power_before_onset = 0;  ///< of the whole spectrum
    bool is_pure = false;          ///< false until the burst is as long as a note
    bool is_tone = false;

    std::size_t count_frames() const { return frames.end - frames.start; }
  };

  /// The state after the latest frame of a tone.
  struct Cadence {
    TonePeaks peaks;
    FrameRange tone_frames;           ///< of the latest bursts with no pause between them
    std::size_t end_frame_index = 0;  ///< at which the pause is too long
    float background_power = 0;
    std::size_t foreground_frame_count = 0;
  };

  /// The latest pure burst at frequencies that are not standard.
  struct Note {
    FrameRange frames;
    TonePeaks peaks;
    bool is_in_melody = false;
  };

  bool continues_burst(const TonePeaks& peaks) const;
  void start_burst(const TonePeaks& peaks);
  void extend_burst(const TonePeaks& peaks, FloatSpan spectrum, Update& update);
  void check_burst_offset(FloatSpan spectrum, Update& update);
  std::size_t get_required_frame_count(const Burst& burst,
                                       std::optional<float> power_after_offset) const;
  static bool has_steady_background(const Burst& burst, float power_after_offset);
  bool is_in_melody(const Burst& burst) const;
  void record_note(Update& update);
  void report_tone(const Burst& burst, Update& update);
  void update_cadence(Cadence& cadence, float total_power, bool has_peaks);

  std::size_t frame_index_ = 0;
  bool has_skipped_frames_ = false;  ///< directly before the next frame
  std::array<AlignedFloatVector, edge_frame_count> recent_spectra_;  ///< a ring buffer
  Burst burst_;        ///< has no frames if the latest frame had no peaks
  Burst ended_burst_;  ///< not yet a tone, and waiting for its offset
  std::optional<Cadence> cadence_;
  std::optional<Note> note_;
};

}  // namespace earmark

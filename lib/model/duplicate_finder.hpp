// Finds recordings that are copies of one another, even if rescaled, re-encoded or trimmed.
#pragma once

#include <cstdint>
#include <vector>

#include "dsp/power_spectrum.hpp"

namespace earmark {

/// It is finer in time and frequency than AudioSignature, so that it identifies a single word.
struct RecordingFingerprint {
  /// A bit is set if a band's log power rose more than the next band's (Haitsma and Kalker 2002).
  struct Frame {
    std::uint32_t bits = 0;
    std::uint32_t reliability_mask = 0;  ///< the bits whose difference is not near 0
  };

  std::vector<Frame> frames;
  /// Identifies exact copies of steady tones, which have no reliable bits. 0 for digital silence.
  std::uint64_t sample_hash = 0;
};

class FingerprintExtractor {
 public:
  static constexpr std::size_t rate_hz = 8000;

  FingerprintExtractor();

  void push(FloatSpan samples);
  RecordingFingerprint finish_fingerprint();

 private:
  void extract_frames();
  void add_spectrum(FloatSpan power);

  PowerSpectrum power_spectrum_;
  RowBuffer samples_;
  RowBuffer log_powers_;  ///< of the latest frames
  RecordingFingerprint fingerprint_;
};

/// Returns, for each fingerprint, the lowest index among its copies and itself. Two recordings are
/// copies if they match over at least half of the shorter one, or if a chain of copies links them.
std::vector<std::size_t> find_duplicate_groups(
    const std::vector<RecordingFingerprint>& fingerprints);

}  // namespace earmark

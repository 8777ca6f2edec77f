// Runs the sound event network on one stream.
#pragma once

#include "nn/network.hpp"
#include "spectrum/log_mel_spectrum.hpp"

namespace earmark {

/// Converts mono audio to one embedding for each step: a non-negative vector of unit length that
/// describes the sounds in that step. Row k is that of step k, so the output lags the input.
class EventEmbedder {
 public:
  static constexpr std::size_t rate_hz = LogMelSpectrum::fft_settings.frames.rate_hz;
  static constexpr std::chrono::milliseconds step_duration{200};

  /// `weights` are the network's. Throws if a tensor is missing or has the wrong shape.
  explicit EventEmbedder(const Weights& weights);

  std::size_t get_embedding_size() const { return output_.column_count; }
  /// The maximum duration of input, from the start of a step, that is needed to output its row.
  Duration get_latency() const;

  /// These return the completed rows, which are valid until the next call.
  FloatSpan push(FloatSpan samples);
  FloatSpan drain();

 private:
  void append_frames();
  FloatSpan process_complete_steps();

  LogMelSpectrum spectrum_;
  Network network_;
  const LayerOutput& output_;
  RowBuffer spectrum_rows_{LogMelSpectrum::band_count + 1};
  RowBuffer pending_frames_{LogMelSpectrum::band_count};
  std::size_t output_row_count_ = 0;  ///< including those that precede step 0
  RowBuffer embeddings_;
};

}  // namespace earmark

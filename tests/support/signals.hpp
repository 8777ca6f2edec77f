// Test audio: generated, or from Debian's Asterisk sounds, on which no model was trained.
#pragma once

#include <string>
#include <vector>

namespace earmark::test {

using Signal = std::vector<float>;

constexpr std::size_t rate_hz = 16000;

Signal make_silence(double seconds);
Signal make_sine(double frequency_hz, double seconds, double amplitude = 0.1,
                 std::size_t sample_rate_hz = rate_hz);
Signal make_white_noise(double seconds, double rms_amplitude = 0.05, unsigned seed = 1);
/// Up to 30 s of one speaker, starting at the first word.
Signal load_speech(double seconds);
/// One recorded prompt, with leading and trailing silence removed.
Signal load_prompt(const std::string& name);
Signal load_music(double seconds);
/// Six seconds each of speech, music, noise and digital silence.
Signal make_four_class_signal();
/// The signal that models/default/export.py generates.
Signal make_reference_signal();

Signal resample_signal(const Signal& signal, std::size_t input_rate_hz, std::size_t output_rate_hz);
double compute_rms(const Signal& signal);
double get_duration_seconds(const Signal& signal);
Signal scale_to_dbfs(Signal signal, double dbfs);
Signal mix_signals(Signal first, const Signal& second);
Signal concatenate_signals(std::initializer_list<Signal> signals);
Signal interleave_channels(const std::vector<Signal>& channels);

}  // namespace earmark::test

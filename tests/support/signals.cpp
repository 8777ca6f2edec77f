// Test audio: generated, or from Debian's Asterisk sounds, on which no model was trained.
#include "support/signals.hpp"

#include <filesystem>
#include <fstream>
#include <numbers>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "dsp/mono_converter.hpp"

namespace earmark::test {
namespace {

std::size_t count_samples(double seconds, std::size_t sample_rate_hz = rate_hz) {
  return static_cast<std::size_t>(std::llround(seconds * static_cast<double>(sample_rate_hz)));
}

/// These files are all 8 kHz, 16-bit mono, after a header of 44 bytes.
Signal load_asterisk_wav(const std::string& relative_path, double start_seconds, double seconds) {
  std::ifstream file("/usr/share/asterisk/" + relative_path, std::ios::binary);
  if (!file) throw Error("install asterisk-core-sounds-en-wav and asterisk-moh-opsound-wav");
  std::vector<std::int16_t> samples(count_samples(seconds, 8000));
  file.seekg(static_cast<std::streamoff>(44 + 2 * count_samples(start_seconds, 8000)));
  file.read(reinterpret_cast<char*>(samples.data()), 2 * std::ssize(samples));
  Signal signal(samples.begin(), samples.begin() + file.gcount() / 2);
  for (float& sample : signal) sample /= 32768;
  return scale_to_dbfs(resample_signal(signal, 8000, rate_hz), -24);
}

Signal trim_silence(const Signal& signal) {
  const auto is_above_threshold = [](float sample) { return std::abs(sample) > 0.02F; };
  return {std::ranges::find_if(signal, is_above_threshold),
          std::find_if(signal.rbegin(), signal.rend(), is_above_threshold).base()};
}

}  // namespace

Signal make_silence(double seconds) { return Signal(count_samples(seconds)); }

Signal make_sine(double frequency_hz, double seconds, double amplitude,
                 std::size_t sample_rate_hz) {
  Signal signal(count_samples(seconds, sample_rate_hz));
  const double phase_increment =
      2 * std::numbers::pi * frequency_hz / static_cast<double>(sample_rate_hz);
  for (double n = 0; float& sample : signal)
    sample = static_cast<float>(amplitude * std::sin(phase_increment * n++));
  return signal;
}

Signal make_white_noise(double seconds, double rms_amplitude, unsigned seed) {
  std::mt19937 rng(seed);
  std::normal_distribution<float> normal(0, static_cast<float>(rms_amplitude));
  Signal signal(count_samples(seconds));
  for (float& sample : signal) sample = normal(rng);
  return signal;
}

Signal load_speech(double seconds) {
  Signal signal =
      trim_silence(load_asterisk_wav("sounds/en_US_f_Allison/demo-instruct.wav", 0, seconds + 2));
  signal.resize(count_samples(seconds));
  return signal;
}

Signal load_prompt(const std::string& name) {
  return trim_silence(load_asterisk_wav("sounds/en_US_f_Allison/" + name + ".wav", 0, 30));
}

Signal load_music(double seconds) {
  return load_asterisk_wav("moh/reno_project-system.wav", 60, seconds);
}

Signal make_reference_signal() {
  Signal signal;
  for (std::size_t n = 0; n < 4 * rate_hz; ++n) {
    const double t = static_cast<double>(n) / rate_hz;
    const double phase_cycles = 140 * t + 4 * std::sin(9 * t);
    const double pulse_train = 0.2 * (1.05 + std::sin(23 * t)) *
                               std::pow(std::sin(2 * std::numbers::pi * phase_cycles), 15);
    signal.push_back(static_cast<float>(pulse_train + 0.01 * std::sin(9000 * t * t)));
  }
  return signal;
}

Signal make_four_class_signal() {
  return concatenate_signals({load_speech(6), load_music(6), make_white_noise(6), make_silence(6)});
}

Signal resample_signal(const Signal& signal, std::size_t input_rate_hz,
                       std::size_t output_rate_hz) {
  MonoConverter converter({input_rate_hz, 1}, output_rate_hz);
  const FloatSpan converted = converter.push(FloatSpan(signal));
  Signal result(converted.begin(), converted.end());
  std::ranges::copy(converter.drain(), std::back_inserter(result));
  return result;
}

double compute_rms(const Signal& signal) {
  const double energy = std::inner_product(signal.begin(), signal.end(), signal.begin(), 0.0);
  return std::sqrt(energy / static_cast<double>(signal.size()));
}

double get_duration_seconds(const Signal& signal) {
  return static_cast<double>(signal.size()) / rate_hz;
}

Signal scale_to_dbfs(Signal signal, double dbfs) {
  const auto gain = static_cast<float>(std::pow(10, dbfs / 20) / compute_rms(signal));
  for (float& sample : signal) sample *= gain;
  return signal;
}

Signal mix_signals(Signal first, const Signal& second) {
  for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) first[i] += second[i];
  return first;
}

Signal concatenate_signals(std::initializer_list<Signal> signals) {
  Signal result;
  for (const Signal& signal : signals) result.insert(result.end(), signal.begin(), signal.end());
  return result;
}

Signal interleave_channels(const std::vector<Signal>& channels) {
  Signal samples;
  for (std::size_t i = 0; i < channels.front().size(); ++i) {
    for (const Signal& channel : channels) samples.push_back(channel[i]);
  }
  return samples;
}

}  // namespace earmark::test

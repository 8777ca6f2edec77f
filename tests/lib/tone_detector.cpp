// ToneDetector, and the label `tone` that the Labeller makes from its columns.
#include "features/tone_detector.hpp"

#include <numbers>

#include "lib/analysis.hpp"

using namespace earmark;
using namespace earmark::test;
using namespace std::chrono_literals;

namespace {

Signal make_dual_tone(double low_hz, double high_hz, double seconds) {
  return mix_signals(make_sine(low_hz, seconds), make_sine(high_hz, seconds));
}

Signal make_cadence(const Signal& burst, double pause_seconds, std::size_t burst_count) {
  Signal signal = burst;
  for (std::size_t i = 1; i < burst_count; ++i)
    signal = concatenate_signals({signal, make_silence(pause_seconds), burst});
  return signal;
}

/// `get_frequency_hz` and `get_amplitude` are functions of the time in seconds.
Signal make_modulated_sine(double seconds, auto get_frequency_hz, auto get_amplitude) {
  Signal signal = make_silence(seconds);
  double phase = 0;
  for (std::size_t n = 0; n < signal.size(); ++n) {
    const double time = static_cast<double>(n) / rate_hz;
    phase += 2 * std::numbers::pi * get_frequency_hz(time) / rate_hz;
    signal[n] = static_cast<float>(get_amplitude(time) * std::sin(phase));
  }
  return signal;
}

/// A character for each clip of 0.2 s, after all revisions: '#' is a tone, and '-' a pause.
std::string detect_tones(const Signal& signal, unsigned chunk_seed = 0) {
  constexpr std::size_t clip_length = rate_hz / 5;
  ToneDetector detector(rate_hz, {1, 200ms});
  std::string pattern;
  std::size_t sample_count = 0;
  for_each_random_chunk(signal, chunk_seed, 1, [&](FloatSpan samples) {
    sample_count += samples.size();
    const Signal energies(sample_count / clip_length - pattern.size());
    for_each_row(
        detector.add_tone_columns(samples, energies), tone_column_count + 1, [&](FloatSpan row) {
          pattern += ' ';
          for (std::size_t age = 0; age < std::min(tone_column_count, pattern.size()); ++age)
            pattern[pattern.size() - 1 - age] = ".-#"[static_cast<int>(row[age])];
        });
  });
  return pattern;
}

Signal make_tone_case(int case_index) {
  switch (case_index) {
    case 0:
      return make_sine(1000, 3);  // Line-up tone.
    case 1:
      return make_sine(2345, 0.2);  // A beep.
    case 2:
      return make_dual_tone(350, 440, 3);  // Dial tone.
    case 3:
      return make_cadence(make_dual_tone(480, 620, 0.5), 0.5, 4);  // Busy tone.
    case 4:
      return make_cadence(make_dual_tone(440, 480, 2), 4, 2);  // American ringback.
    case 5:
      return make_cadence(make_sine(425, 1), 4, 2);  // European ringback.
    case 6:
      return make_cadence(make_sine(1000, 0.1), 0.9, 4);  // A time signal.
    default:
      return make_cadence(concatenate_signals({make_dual_tone(697, 1209, 0.06), make_silence(0.06),
                                               make_dual_tone(941, 1336, 0.06)}),
                          0.3, 4);  // DTMF.
  }
}

Signal make_non_tone_case(int case_index) {
  const auto get_constant_amplitude = [](double /*time*/) { return 0.1; };
  switch (case_index) {
    case 0:  // A flute's note, whose second harmonic is 20 dB down.
      return mix_signals(make_sine(880, 3), make_sine(1760, 3, 0.01));
    case 1:  // Two organ stops, an octave apart.
      return make_dual_tone(523, 1046, 3);
    case 2:  // A chord.
      return mix_signals(make_dual_tone(523, 659, 3), make_sine(784, 3));
    case 3:  // Mains hum.
      return mix_signals(make_dual_tone(50, 100, 3), make_dual_tone(150, 300, 3));
    case 4:  // A siren.
      return make_modulated_sine(
          6, [](double time) { return 900 + 300 * std::sin(1.5 * time); }, get_constant_amplitude);
    case 5:  // A two-tone siren.
      return make_modulated_sine(
          4, [](double time) { return std::fmod(time, 1) < 0.5 ? 435 : 580; },
          get_constant_amplitude);
    case 6:  // A melody of sinusoids.
      return make_modulated_sine(
          4, [](double time) { return 523.25 * std::exp2(std::floor(3 * time) / 12); },
          get_constant_amplitude);
    case 7:  // Vibrato.
      return make_modulated_sine(
          3, [](double time) { return 660 + 6 * std::sin(33 * time); }, get_constant_amplitude);
    case 8:  // A struck bar, which decays at 17 dB a second.
      return make_modulated_sine(
          3, [](double /*time*/) { return 1319; },
          [](double time) { return 0.3 * std::exp(-2 * time); });
    case 9:
      return load_speech(15);
    default:
      return load_music(15);
  }
}

}  // namespace

// The second half of the cases has white noise, 10 dB under each sinusoid.
TEST_EACH(tone_is_one_final_segment_and_one_run_of_decisions, 16) {
  const Signal tone = make_tone_case(case_index % 8);
  Signal signal = concatenate_signals({make_silence(1), tone, make_silence(2)});
  if (case_index >= 8)
    signal = mix_signals(signal, make_white_noise(get_duration_seconds(signal), 0.022));
  const Labeller::Output output = run_labeller(signal, "default", {.detail = true});
  CHECK_EQ(std::ranges::count(output.segments, "tone", &Segment::label), 1);
  const Segment& segment = *std::ranges::find(output.segments, "tone", &Segment::label);
  const double end_seconds = 1 + get_duration_seconds(tone);
  CHECK_NEAR(to_seconds(segment.start), 1, 0.21);
  // In noise, the model's scores decide where in the next pause the segment ends.
  CHECK_NEAR(to_seconds(segment.end), end_seconds, case_index < 8 ? 0.21 : 2);
  CHECK_EQ(segment.confidence, 1);

  const auto labels = Labeller(load_builtin_model("default"), {.detail = true}).get_labels();
  for (std::size_t index = 0; index < output.decisions.size(); ++index) {
    const Decision& decision = output.decisions[index];
    const bool is_tone = labels[decision.label_index] == "tone";
    if (decision.end <= 1s) CHECK(!is_tone);
    if (decision.start >= 1400ms && to_seconds(decision.start) < end_seconds) CHECK(is_tone);
    CHECK_EQ(output.get_scores(index).back(), is_tone ? 1 : 0);
  }
}

TEST_EACH(music_hum_sirens_and_speech_are_not_tones, 11) {
  const std::string pattern = detect_tones(
      concatenate_signals({make_silence(0.5), make_non_tone_case(case_index), make_silence(0.5)}));
  CHECK_EQ(pattern, std::string(pattern.size(), '.'));
}

TEST(tone_states_do_not_depend_on_chunk_sizes) {
  const Signal signal = concatenate_signals({make_silence(0.4), make_tone_case(3)});
  for (const unsigned seed : {0, 1, 2}) CHECK_EQ(detect_tones(signal, seed), ".-###--###--###--##");
}

// The cadence is that of ITU-T E.180. The frequencies of each case are unresolved in the spectrum.
TEST_EACH(australian_ringback_is_one_segment, 6) {
  const auto make_burst = [](double high_hz, double high_gain_db) {
    return mix_signals(make_sine(400, 0.4, 0.1),
                       make_sine(high_hz, 0.4, 0.1 * std::pow(10, high_gain_db / 20)));
  };
  const Signal modulated_burst = make_modulated_sine(
      0.4, [](double /*time*/) { return 425; },
      [](double time) { return 0.1 * (1 + std::sin(2 * std::numbers::pi * 25 * time)); });
  const std::array bursts{make_burst(425, 0),  make_burst(425, -3), make_burst(450, 0),
                          make_burst(450, -3), make_burst(450, 3),  modulated_burst};
  const Signal ringback = make_cadence(make_cadence(bursts[case_index], 0.2, 2), 2, 3);
  const Segments segments =
      run_labeller(concatenate_signals({make_silence(1), ringback, make_silence(1)}), "default",
                   {.detail = true})
          .segments;
  CHECK_EQ(std::ranges::count(segments, "tone", &Segment::label), 1);
  CHECK_NEAR(sum_labelled_seconds(segments, "tone"), get_duration_seconds(ringback), 0.41);
}

// The stream ends at each quarter of a clip.
TEST_EACH(beep_that_ends_with_the_stream_is_a_tone, 8) {
  const double beep_seconds = 0.15;
  const Signal signal =
      concatenate_signals({make_silence(1 + 0.05 * (case_index % 4)),
                           make_sine(case_index < 4 ? 1000 : 2345, beep_seconds)});
  const Segments segments = run_labeller(signal, "default", {.detail = true}).segments;
  CHECK_EQ(join_labels(segments), "silence tone");
  CHECK_NEAR(sum_labelled_seconds(segments, "tone"), beep_seconds, 0.26);
}

// The frequencies include those that ToneProbe's decimation aliases, and its Nyquist frequency.
TEST_EACH(beep_is_detected_at_every_frequency_and_onset_time, 8) {
  const double frequency_hz =
      std::array{290.0, 2000.0, 2600.0, 8000.0 / 3, 2700.0, 3500.0, 4000.0, 4150.0}[case_index];
  const Signal beep = make_sine(frequency_hz, 0.15);
  const std::string pattern = detect_tones(
      concatenate_signals({make_silence(1 + 0.007 * case_index), beep, make_silence(0.6)}));
  CHECK_EQ(pattern.find('#'), 5);
}

TEST(tone_probe_rejects_white_noise_and_harmonics) {
  constexpr std::size_t hop_length = rate_hz / 40;
  const auto count_passed_pairs = [&](const Signal& signal) {
    ToneProbe probe(rate_hz, hop_length);
    std::size_t passed_count = 0;
    for (std::size_t end = 4 * hop_length; end <= signal.size(); end += 2 * hop_length)
      passed_count += probe.push_frame_pair(FloatSpan(signal).first(end)) ? 1 : 0;
    return passed_count;
  };
  CHECK_EQ(count_passed_pairs(make_sine(1000, 5)), 99);
  CHECK_EQ(count_passed_pairs(make_white_noise(5, 0.1)), 0);
  CHECK_EQ(count_passed_pairs(mix_signals(make_dual_tone(400, 800, 5), make_sine(1200, 5))), 0);
}

TEST(speech_ends_a_ringback_cadence) {
  const std::string pattern =
      detect_tones(concatenate_signals({make_sine(425, 1), make_silence(0.4), load_speech(2)}));
  CHECK_EQ(pattern, "#####............");
}

TEST(beep_within_speech_is_a_segment_only_with_detail) {
  const Signal signal = concatenate_signals({load_speech(4), make_sine(1000, 0.4), load_speech(4)});
  for (const Smoother smoother : {Smoother::hmm, Smoother::shortest}) {
    const LabellerSettings settings{{.strength = 0.4}, smoother, true};
    CHECK_NEAR(sum_labelled_seconds(run_labeller(signal, "default", settings).segments, "tone"),
               0.6, 0.21);
  }
  CHECK_EQ(sum_labelled_seconds(run_labeller(signal).segments, "tone"), 0);
}

TEST(tone_under_the_silence_floor_is_silence) {
  const Labeller::Output output =
      run_labeller(make_sine(1000, 3, 0.001), "default",
                   {.smoothing = {.silence_floor_db = -50}, .detail = true});
  CHECK_EQ(join_labels(output.segments), "silence");
  for (std::size_t index = 0; index < output.decisions.size(); ++index)
    CHECK_EQ(output.get_scores(index).back(), 0);
}

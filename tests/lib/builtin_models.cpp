// The built-in models' labels and boundaries for known signals.
#include "lib/analysis.hpp"

using namespace earmark;
using namespace earmark::test;
using namespace std::chrono_literals;

namespace {

Signal apply_leaky_integrator(Signal signal, float feedback_gain) {
  for (std::size_t i = 1; i < signal.size(); ++i) signal[i] += feedback_gain * signal[i - 1];
  return signal;
}

Signal apply_periodic_gate(Signal signal, std::size_t period_sample_count,
                           std::size_t open_sample_count) {
  for (std::size_t i = 0; i < signal.size(); ++i)
    signal[i] = i % period_sample_count < open_sample_count ? signal[i] : 0;
  return signal;
}

Signal make_noise_case(int case_index) {
  const Signal background_noise = make_white_noise(8, 0.0005, 2);
  switch (case_index) {
    case 0:
      return make_white_noise(8, 0.3);
    case 1:  // road rumble
      return scale_to_dbfs(
          apply_leaky_integrator(apply_leaky_integrator(make_white_noise(8), 0.98F), 0.9F), -15);
    case 2:  // mains hum
      return mix_signals(mix_signals(make_sine(50, 8, 0.2), make_sine(150, 8, 0.06)),
                         mix_signals(make_sine(250, 8, 0.03), background_noise));
    case 3:
      return mix_signals(mix_signals(make_sine(60, 8, 0.2), make_sine(120, 8, 0.1)),
                         make_sine(180, 8, 0.05));
    case 4:  // beeps
      return mix_signals(apply_periodic_gate(make_sine(1000, 8, 0.3), 8000, 2400),
                         background_noise);
    case 5:  // line-up tone
      return make_sine(1000, 8);
    default:  // taps
      return mix_signals(
          scale_to_dbfs(
              apply_leaky_integrator(apply_periodic_gate(make_white_noise(8), 7013, 150), 0.97F),
              -20),
          background_noise);
  }
}

Signal make_speech_case(int case_index) {
  if (case_index == 0) return scale_to_dbfs(load_speech(8), -50);
  if (case_index == 1)
    return resample_signal(load_speech(11), 22000, rate_hz);  // a child's pitch and formants
  if (case_index == 2)
    return resample_signal(load_speech(6), 11000, rate_hz);  // a low male pitch and formants
  return mix_signals(load_speech(8), scale_to_dbfs(make_white_noise(8), -27));
}

Signal corrupt_signal(Signal signal, int corruption_index) {
  for (std::size_t i = 0; i < signal.size(); ++i) {
    const bool is_in_corrupt_range = i > 40000 && i < 42000;
    if (corruption_index == 0 && is_in_corrupt_range) signal[i] = i % 2 == 0 ? NAN : INFINITY;
    if (corruption_index == 1 && is_in_corrupt_range)
      signal[i] = std::clamp(100 * signal[i], -1.0F, 1.0F);
    if (corruption_index == 2) signal[i] += 0.3F;
  }
  return resample_signal(signal, rate_hz, rate_hz);
}

}  // namespace

TEST(default_model_finds_boundaries_within_500_ms_and_decides_within_2_s) {
  const auto [decisions, segments, scores] = run_labeller(make_four_class_signal());
  CHECK_EQ(join_labels(segments), "speech music noise silence");
  const Labeller labeller(load_builtin_model("default"), {});
  for (std::size_t i = 1; i < 4; ++i) {
    CHECK_NEAR(to_seconds(segments[i].start), 6.0 * static_cast<double>(i), 0.5);
    const auto decision_after_2_s =
        std::ranges::find(decisions, hops_to_duration(i, 6s) + 2s, &Decision::end);
    CHECK(decision_after_2_s != decisions.end());
    CHECK_EQ(labeller.get_labels()[decision_after_2_s->label_index], segments[i].label);
  }
}

TEST(chu2008_model_labels_four_class_signal_correctly) {
  CHECK_EQ(join_labels(run_labeller(make_four_class_signal(), "chu2008").segments),
           "speech music noise silence");
}

TEST_EACH(default_model_labels_noise_hum_and_sines_as_noise_and_non_speech, 7) {
  CHECK_EQ(join_labels(run_labeller(make_noise_case(case_index)).segments), "noise");
  CHECK_EQ(join_labels(run_vad(make_noise_case(case_index), true).segments), "non-speech");
}

TEST_EACH(default_model_detects_low_level_pitch_shifted_and_noisy_speech, 4) {
  CHECK_EQ(join_labels(run_labeller(make_speech_case(case_index)).segments), "speech");
  CHECK(sum_labelled_seconds(run_vad(make_speech_case(case_index), true).segments, "speech") > 6);
}

TEST_EACH(vad_detects_400_ms_pause_and_pads_utterance_boundaries, 2) {
  const Signal first_prompt = load_prompt("vm-goodbye");
  const Signal second_prompt = load_prompt("auth-thankyou");
  const Signal clean_signal = concatenate_signals(
      {make_silence(1), first_prompt, make_silence(0.4), second_prompt, make_silence(1)});
  const auto [transitions, segments] =
      run_vad(mix_signals(clean_signal, make_white_noise(10, 0.002)), case_index == 0);
  CHECK_EQ(join_labels(segments), "non-speech speech non-speech speech non-speech");
  CHECK_EQ(join_labels(transitions), join_labels(segments));
  const double pause_start_seconds = 1 + get_duration_seconds(first_prompt);
  CHECK_NEAR(to_seconds(segments[1].start), 1 - 0.05, 0.06);
  CHECK_NEAR(to_seconds(segments[1].end), pause_start_seconds + 0.09, 0.1);
  CHECK_NEAR(to_seconds(segments[3].start), pause_start_seconds + 0.4 - 0.05, 0.06);
  CHECK_NEAR(to_seconds(segments[3].end),
             pause_start_seconds + 0.4 + get_duration_seconds(second_prompt) + 0.09, 0.1);
  CHECK(transitions[1].end < 1s + 130ms);  // The latency of the frames adds 20 ms.
}

// The prompt ends in "moment", whose "t" is hardly above the noise and comes after 0.1 s of
// closure.
TEST(neural_vad_ends_speech_within_160_ms_of_low_energy_final_plosive) {
  const Signal prompt = load_prompt("vm-nobodyavail");
  const Segments segments = run_vad(mix_signals(concatenate_signals({prompt, make_silence(1)}),
                                                make_white_noise(10, 0.002)),
                                    true)
                                .segments;
  CHECK_NEAR(to_seconds(segments.back().start), get_duration_seconds(prompt), 0.16);
}

TEST(vad_and_labeller_output_one_speech_segment_for_cropped_utterance) {
  const Signal prompt = load_prompt("vm-nobodyavail");
  const Signal cropped_prompt(prompt.begin() + 1500, prompt.end() - 2500);
  CHECK_EQ(join_labels(run_vad(cropped_prompt, true).segments), "speech");
  CHECK_EQ(join_labels(run_labeller(cropped_prompt).segments), "speech");
}

TEST(labeller_outputs_speech_for_isolated_word_over_faint_noise) {
  const Signal word = concatenate_signals({make_silence(3), load_prompt("hello"), make_silence(4)});
  const Signal signal = mix_signals(word, make_white_noise(get_duration_seconds(word), 0.002));
  CHECK_EQ(join_labels(run_labeller(signal).segments), "noise speech noise");
}

TEST(labeller_outputs_speech_over_music_only_with_detail_enabled) {
  const Signal signal = concatenate_signals(
      {load_speech(8), mix_signals(load_speech(8), scale_to_dbfs(load_music(8), -34)),
       load_music(8)});
  CHECK_EQ(join_labels(run_labeller(signal, "default", {.detail = true}).segments),
           "speech speech-over-music music");
  CHECK_EQ(join_labels(run_labeller(signal).segments), "speech music");
}

TEST_EACH(labels_are_unchanged_by_non_finite_samples_clipping_and_dc_offset, 6) {
  const Signal signal = corrupt_signal(make_four_class_signal(), case_index % 3);
  CHECK_EQ(join_labels(run_labeller(signal, case_index < 3 ? "default" : "chu2008").segments),
           "speech music noise silence");
}

TEST_EACH(default_model_segments_are_unchanged_by_resampling_round_trip, 3) {
  const std::size_t sample_rate_hz = std::array{8000, 44100, 48000}[case_index];
  const Segments expected = run_labeller(make_four_class_signal()).segments;
  const Segments actual = run_labeller(resample_signal(resample_signal(make_four_class_signal(),
                                                                       rate_hz, sample_rate_hz),
                                                       sample_rate_hz, rate_hz))
                              .segments;
  CHECK_EQ(join_labels(actual), "speech music noise silence");
  CHECK_EQ(join_labels(actual), join_labels(expected));
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CHECK_NEAR(to_seconds(actual[i].end), to_seconds(expected[i].end), 0.21);
  }
}

// NoiseReducer, Limiter and CrossFader.
#include "effects/cross_fader.hpp"
#include "effects/limiter.hpp"
#include "effects/noise_reducer.hpp"
#include "lib/analysis.hpp"

using namespace earmark;
using namespace earmark::test;
using namespace std::chrono_literals;

namespace {

template <typename Effect>
using EffectSettings =
    std::conditional_t<std::is_same_v<Effect, Limiter>, LimiterSettings, NoiseReducerSettings>;

template <typename Effect>
Signal apply_effect(const Signal& signal, const EffectSettings<Effect>& settings = {},
                    AudioFormat format = {rate_hz, 1}, unsigned chunk_seed = 0) {
  Effect effect(format, settings);
  RowBuffer output(format.channel_count);
  std::size_t pushed_frame_count = 0;
  for_each_random_chunk(signal, chunk_seed, format.channel_count, [&](FloatSpan chunk) {
    effect.push(chunk, output);
    pushed_frame_count += chunk.size() / format.channel_count;
    CHECK_EQ(output.get_row_count(),
             pushed_frame_count - std::min(pushed_frame_count, effect.get_delay_frames()));
  });
  effect.drain(output);
  return {output.get_values().begin(), output.get_values().end()};
}

Signal scale_signal(Signal signal, float gain) {
  for (float& sample : signal) sample *= gain;
  return signal;
}

double compute_level_ratio_db(const Signal& signal, const Signal& reference) {
  return 20 * std::log10(compute_rms(signal) / compute_rms(reference));
}
double compute_sdr_db(const Signal& output, const Signal& clean) {
  return compute_level_ratio_db(clean, mix_signals(scale_signal(clean, -1), output));
}
Signal get_last_second(const Signal& signal) { return {signal.end() - rate_hz, signal.end()}; }

/// Returns each channel's output.
std::vector<Signal> reduce_noise(const std::vector<Signal>& channels) {
  const Signal output =
      apply_effect<NoiseReducer>(interleave_channels(channels), {}, {rate_hz, channels.size()});
  std::vector<Signal> output_channels(channels.size());
  for (std::size_t i = 0; i < output.size(); ++i)
    output_channels[i % channels.size()].push_back(output[i]);
  return output_channels;
}

Signal skip_adaptation(const Signal& signal) {
  return {signal.begin() + 3 * rate_hz, signal.end()};
}

}  // namespace

TEST_EACH(noise_reducer_reconstructs_input_when_floor_is_0_db, 6) {
  const AudioFormat format{
      std::array<std::size_t, 6>{1000, 8000, 11025, 16000, 44100, 96000}[case_index],
      1 + case_index % 3UL};
  const Signal signal = make_white_noise(0.75);
  const NoiseReducerSettings settings{.floor_db = 0, .delay = 2ms + 6ms * case_index};
  const Signal output = apply_effect<NoiseReducer>(signal, settings, format, case_index);
  CHECK(output.size() == signal.size() && compute_sdr_db(output, signal) > 90);
}

TEST_EACH(noise_reducer_methods_improve_noisy_sdr_and_preserve_clean_speech, 3) {
  const NoiseReducerSettings settings{.method = static_cast<GainRule>(case_index)};
  const Signal clean = scale_to_dbfs(load_speech(8), -25);
  const Signal noisy = mix_signals(clean, scale_to_dbfs(make_white_noise(8), -30));
  const Signal output = apply_effect<NoiseReducer>(noisy, settings);
  CHECK(compute_sdr_db(output, clean) > 5 + 3);
  CHECK(output == apply_effect<NoiseReducer>(noisy, settings, {rate_hz, 1}, 1));
  CHECK(compute_sdr_db(apply_effect<NoiseReducer>(clean, settings), clean) >
        (case_index < 2 ? 20 : 15));
}

TEST(noise_reducer_attenuation_of_stationary_noise_is_bounded_by_floor) {
  const Signal noise = make_white_noise(4);
  const auto measure_gain_db = [&](const NoiseReducerSettings& settings) {
    return compute_level_ratio_db(get_last_second(apply_effect<NoiseReducer>(noise, settings)),
                                  noise);
  };
  CHECK(measure_gain_db({}) < -9 && measure_gain_db({}) > -15);
  CHECK_NEAR(measure_gain_db({.floor_db = -3}), -3, 0.2);
  CHECK(measure_gain_db({.method = GainRule::magnitude}) < measure_gain_db({}) &&
        measure_gain_db({}) < measure_gain_db({.method = GainRule::power}));
}

TEST(noise_reducer_applies_same_gain_to_both_stereo_channels) {
  const Signal left = mix_signals(load_speech(2), make_white_noise(2, 0.02));
  const Signal output = apply_effect<NoiseReducer>(
      interleave_channels({left, scale_signal(left, -0.25F)}), {}, {rate_hz, 2});
  for (std::size_t i = 0; i < output.size(); i += 2)
    CHECK_NEAR(output[i + 1], -0.25 * output[i], 1e-6);
  // The gains depend only on the SNR, which is the same in both channels.
  const Signal mono_output = apply_effect<NoiseReducer>(left);
  CHECK(compute_sdr_db(output,
                       interleave_channels({mono_output, scale_signal(mono_output, -0.25F)})) > 60);
}

TEST_EACH(noise_reducer_treats_channels_of_different_scenes_as_mono_streams, 5) {
  const Signal speech = mix_signals(scale_to_dbfs(load_speech(6), -25), make_white_noise(6, 0.001));
  const Signal noise = make_white_noise(6, 0.05, 2);
  const std::vector<Signal> channels = std::array<std::vector<Signal>, 5>{
      {{speech, noise},
       {mix_signals(speech, noise), speech},
       {speech, mix_signals(make_white_noise(6, 0.001, 3),
                            skip_adaptation(scale_to_dbfs(load_speech(9), -25)))},
       {make_silence(6), noise, speech},
       {speech, noise, scale_signal(speech, 0.5F), noise}}}[case_index];
  const std::vector<Signal> outputs = reduce_noise(channels);
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    const Signal error = mix_signals(scale_signal(outputs[channel], -1),
                                     apply_effect<NoiseReducer>(channels[channel]));
    CHECK(compute_rms(skip_adaptation(error)) < 1e-4);
  }
}

// Equal gains are a linear filter that is the same in each channel. So if the third channel is the
// sum of the others, so is its output.
TEST_EACH(noise_reducer_gives_equal_gains_to_a_panned_source_in_shared_noise, 2) {
  const Signal speech = scale_to_dbfs(load_speech(6), -25);
  const Signal noise = make_white_noise(6, 0.02);
  const bool is_noise_diffuse = case_index == 0;
  const Signal left = mix_signals(
      speech, is_noise_diffuse ? make_white_noise(6, 0.02, 2) : scale_signal(noise, 0.2F));
  const Signal right = mix_signals(scale_signal(speech, 0.3F), noise);
  const std::vector<Signal> outputs = reduce_noise({left, right, mix_signals(left, right)});
  CHECK(compute_sdr_db(skip_adaptation(mix_signals(outputs[0], outputs[1])),
                       skip_adaptation(outputs[2])) > 60);
}

TEST(denoise_setting_reduces_clip_energy_of_white_noise) {
  const Signal noise = make_white_noise(4);
  const RowBuffer unprocessed = run_extractor(noise, {}, FeatureKind::clips);
  const RowBuffer denoised =
      run_extractor(noise, {{"denoise", "wiener"}}, FeatureKind::clips, Weights{}, 1);
  CHECK(denoised.get_row_count() == 4 &&
        get_row_energy(denoised[3]) < get_row_energy(unprocessed[3]) / 8);
  CHECK(get_row_energy(denoised[3]) >
        get_row_energy(unprocessed[3]) * db_to_power(NoiseReducerSettings{}.floor_db));
}

TEST_EACH(limiter_keeps_each_channel_within_ceiling_using_linked_gain, 20) {
  std::mt19937 rng(case_index);
  Signal signal = make_white_noise(0.5, 0.1, case_index);
  for (float& sample : signal)
    sample *= rng() % 500 == 0 ? std::exp2(static_cast<float>(rng() % 16)) : 1;
  const double ceiling_db_spl = 60.0 + 2 * case_index;
  const Signal output = apply_effect<Limiter>(
      signal, {.ceiling_db = ceiling_db_spl, .full_scale = "100, 106"}, {rate_hz, 2}, case_index);
  CHECK_EQ(output.size(), signal.size());
  double max_ceiling_fraction = 0;
  for (std::size_t i = 0; i < output.size(); ++i) {
    const double ceiling = std::pow(10, (ceiling_db_spl - (i % 2 == 0 ? 100 : 106)) / 20);
    CHECK(std::abs(output[i]) <= ceiling);
    max_ceiling_fraction = std::max(max_ceiling_fraction, std::abs(output[i]) / ceiling);
    // Both channels have one gain, so none was clipped.
    CHECK_NEAR(output[i] / signal[i], output[i ^ 1U] / signal[i ^ 1U], 1e-5);
  }
  CHECK_NEAR(max_ceiling_fraction, 1, 1e-3);
}

TEST(limiter_attenuates_sine_only_above_ceiling_and_without_distortion) {
  const Signal below_ceiling_sine = make_sine(200, 2, 0.5);
  const Signal output = apply_effect<Limiter>(
      concatenate_signals({make_sine(200, 2, 4), below_ceiling_sine}), {.ceiling_db = -2});
  CHECK(compute_sdr_db({&output[rate_hz], &output[2 * rate_hz]},
                       make_sine(200, 1, std::pow(10, -0.1))) > 60);
  CHECK(get_last_second(output) == get_last_second(below_ceiling_sine));
}

TEST(limiter_rejects_invalid_ceiling_and_full_scale_settings) {
  CHECK_ERROR("set full-scale", Limiter({rate_hz, 2}, {.ceiling_db = 90}));
  CHECK_ERROR("has 3 levels", Limiter({rate_hz, 2}, {.full_scale = "99,99,99"}));
  CHECK_ERROR("has \"nan\", but each item must be a level from 40 to 160",
              Limiter({rate_hz, 2}, {.full_scale = "nan"}));
}

TEST(cross_fader_ramps_linearly_when_target_changes_mid_fade) {
  const std::array inputs{Signal(100, 0), Signal(100, 1), Signal(100, -1)};
  const auto get_input = [&](std::size_t i) { return FloatSpan(inputs[i]); };
  CrossFader fader(3, 0);
  Signal mix(100);
  fader.select_input(1, 40);
  fader.mix_inputs(get_input, 1, std::span(mix).first(20));
  fader.select_input(2, 40);
  fader.mix_inputs(get_input, 1, std::span(mix).last(80));
  for (int n = 1; n <= 100; ++n)
    CHECK_NEAR(mix[n - 1], n <= 20 ? n / 40.0 : std::max(0.5 - 1.5 * (n - 20) / 40, -1.0), 1e-6);
}

TEST(limiter_ramps_gain_when_ceiling_is_lowered_at_runtime) {
  Limiter limiter({rate_hz, 1}, {});
  RowBuffer output;
  limiter.push(Signal(100, 0.5), output);
  limiter.update_settings({.ceiling_db = -20});
  limiter.push(Signal(100, 0.5), output);
  for (std::size_t i = 1; i < output.get_row_count(); ++i)
    CHECK(output[i - 1][0] - output[i][0] < 0.4 / 16);
  CHECK_NEAR(output[100][0], 0.1, 1e-6);
  CHECK_ERROR("in dB SPL", limiter.update_settings({.ceiling_db = -20, .full_scale = "100"}));
}

TEST(limiter_default_ceiling_is_minus_1_dbfs_or_100_db_spl_with_full_scale) {
  const auto measure_peak_db = [](const LimiterSettings& settings) {
    return 20 *
           std::log10(std::ranges::max(apply_effect<Limiter>(make_sine(200, 0.5, 2), settings)));
  };
  CHECK_NEAR(measure_peak_db({}), -1, 0.01);
  CHECK_NEAR(measure_peak_db({.full_scale = "112"}), 100 - 112, 0.01);
  CHECK_NEAR(measure_peak_db({.is_enabled = false}), 20 * std::log10(2), 0.01);
}

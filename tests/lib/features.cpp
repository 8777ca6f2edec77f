// Tests of the poolings, the network input, and properties that every recipe must have.
#include <fftw3.h>

#include "features/network_input.hpp"
#include "features/pooling.hpp"
#include "lib/analysis.hpp"
#include "model/named_recipes.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

/// Pools frames of 10 ms whose one feature counts up from 0, and whose energy is 4.
RowBuffer pool_ramp(std::size_t frame_count, const Settings& requested_settings) {
  const Settings settings = get_pooling_registry().resolve_settings(requested_settings);
  const auto stage =
      make_clip_stage(settings, {{{"ramp", 1}}, std::chrono::milliseconds{10}}, Weights{});
  RowBuffer clips(stage->get_output_type().get_format().column_count);
  for (std::size_t i = 0; i < frame_count; ++i)
    stage->push(std::array{static_cast<float>(i), 4.0F}, clips);
  stage->drain(clips);
  return clips;
}

constexpr int recipe_count = 13;

std::vector<Settings> make_recipes() {
  std::vector<Settings> recipes{
      Settings{{"features", "network"}, {"pooling", "mean"}}.merge_defaults(
          NetworkInput::get_spectrum_settings()),
      {{"spectrum", "simplified"}},
      {{"spectrum", "waveform"},
       {"features",
        "energy,log-energy,autocorrelation,zcr,gradient-index,band-energies,band-ratios,chroma,"
        "loudness,flatness,plp"},
       {"deltas", 2.0},
       {"pooling", "mean-variance,moments,ar1,hzcrr,lster,modulation,beat"}},
      {{"spectrum", "waveform"},
       {"features", "lpc,reflection,lsf,residual,lp-cepstrum,cepstrum"},
       {"pre-emphasis", 0.5},
       {"pooling", "sequence"}},
      {{"spectrum", "waveform"}, {"features", "mfcc,pitch"}, {"rasta", 1.0}}};
  for (const ParameterSpec recipe_parameter = make_recipe_name_parameter({});
       const Choice& choice : recipe_parameter.choices) {
    if (const auto recipe = find_named_recipe({{"recipe", choice.name}}))
      recipes.push_back(*recipe);
  }
  CHECK_EQ(recipes.size(), recipe_count);
  return recipes;
}

/// One clip for each clip-hop that starts within the signal.
std::size_t count_expected_clips(const Settings& recipe, double signal_seconds) {
  return static_cast<std::size_t>(std::ceil(signal_seconds / to_seconds(get_clip_hop(recipe))));
}

}  // namespace

TEST(dct_features_match_fftw_redft10) {
  const Signal noise = make_white_noise(0.1);
  const RowBuffer spectrum = run_extractor(noise, {}, FeatureKind::spectrum);
  Signal input(spectrum[3].begin(), spectrum[3].end() - 1);
  Signal expected(120);
  fftwf_plan plan =
      fftwf_plan_r2r_1d(120, input.data(), expected.data(), FFTW_REDFT10, FFTW_ESTIMATE);
  fftwf_execute(plan);
  fftwf_destroy_plan(plan);
  const RowBuffer dct = run_extractor(noise, {}, FeatureKind::frames);
  CHECK_EQ(dct.get_column_count(), 14);
  for (std::size_t l = 0; l < 13; ++l) {
    CHECK_NEAR(dct[3][l], expected[l] / 2 * std::sqrt((l == 0 ? 1.0 : 2.0) / 120), 1e-5);
  }
}

TEST(default_pooling_outputs_mean_and_variance_at_unit_rms) {
  const RowBuffer clips = pool_ramp(200, {});
  CHECK_EQ(clips.get_row_count(), 2);
  CHECK_NEAR(clips[1][0], 149.5 / 2, 1e-3);
  CHECK_NEAR(clips[1][1], (100 * 100 - 1) / 12.0 / 4, 1e-2);
  CHECK_NEAR(clips[1][2], 4, 1e-5);
}

TEST(pooling_windows_are_clamped_to_stream_boundaries) {
  const RowBuffer clips = pool_ramp(430, {{"pooling", "mean"}, {"clip-hop", 0.5}});
  const std::vector<double> start_frame_indices{0, 25, 75, 125, 175, 225, 275, 325, 330};
  CHECK_EQ(clips.get_row_count(), start_frame_indices.size());
  for (std::size_t i = 0; i < start_frame_indices.size(); ++i)
    CHECK_NEAR(clips[i][0], start_frame_indices[i] + 49.5, 1e-3);
  CHECK_NEAR(pool_ramp(11, {{"pooling", "mean"}})[0][0], 5, 1e-5);
  CHECK_ERROR("clip-hop=0.125 s is not a multiple of the frame features' hop, 0.01 s",
              pool_ramp(1, {{"clip-hop", 0.125}}));
  CHECK_ERROR("clip-length=1 s is shorter than clip-hop=2 s", pool_ramp(1, {{"clip-hop", 2.0}}));
}

TEST_EACH(clip_features_are_independent_of_chunk_sizes, recipe_count) {
  const Signal signal = load_speech(1.217);
  const auto extract_clips = [&](unsigned chunk_seed) {
    return run_extractor(signal, make_recipes()[case_index], FeatureKind::clips,
                         load_builtin_model("default")->get_weights(), chunk_seed);
  };
  const RowBuffer unchunked_clips = extract_clips(0);
  CHECK_EQ(unchunked_clips.get_row_count(),
           count_expected_clips(make_recipes()[case_index], 1.217));
  CHECK(
      std::ranges::equal(unchunked_clips.get_values(), extract_clips(1 + case_index).get_values()));
}

TEST_EACH(clip_features_are_invariant_to_input_gain, recipe_count) {
  const Signal signal = mix_signals(load_speech(2), make_white_noise(2, 0.003));
  const auto extract_clips = [&](double dbfs) {
    return run_extractor(scale_to_dbfs(signal, dbfs), make_recipes()[case_index],
                         FeatureKind::clips, load_builtin_model("default")->get_weights());
  };
  const RowBuffer full_scale_clips = extract_clips(0);
  const RowBuffer attenuated_clips = extract_clips(-45);
  CHECK_EQ(full_scale_clips.get_row_count(), count_expected_clips(make_recipes()[case_index], 2));
  CHECK_EQ(attenuated_clips.get_row_count(), full_scale_clips.get_row_count());
  for (std::size_t row_index = 0; row_index < full_scale_clips.get_row_count(); ++row_index) {
    for (std::size_t i = 0; i + 1 < full_scale_clips.get_column_count(); ++i) {
      CHECK_NEAR(attenuated_clips[row_index][i], full_scale_clips[row_index][i],
                 0.01 * (1 + std::abs(full_scale_clips[row_index][i])));
    }
  }
}

TEST_EACH(clip_features_are_finite_for_silence_and_single_sample, recipe_count) {
  for (const Signal& signal : {make_silence(1.5), Signal{0.5},
                               concatenate_signals({make_sine(440, 0.5), make_silence(2)})}) {
    const RowBuffer clips = run_extractor(signal, make_recipes()[case_index], FeatureKind::clips,
                                          load_builtin_model("default")->get_weights());
    CHECK(!clips.is_empty() &&
          std::ranges::all_of(clips.get_values(), [](float x) { return std::isfinite(x); }));
  }
}

TEST(named_recipes_have_feature_counts_of_chu_table_6_3) {
  for (const auto& [name, feature_count] : std::map<std::string, std::size_t>{{"mfcc-con", 26},
                                                                              {"mfcc-cms", 26},
                                                                              {"spec-con", 20},
                                                                              {"spec-fft2", 20},
                                                                              {"dct-aud", 26},
                                                                              {"dct-fft1", 26},
                                                                              {"dct-fft2", 26}}) {
    CHECK_EQ(run_extractor({}, find_named_recipe({{"recipe", name}}).value_or(Settings{}),
                           FeatureKind::clips)
                 .get_column_count(),
             feature_count + 1);
  }
}

// Stored networks depend on the index and the definition of each input feature.
TEST(network_input_matches_closed_form_for_level_step_in_flat_spectrum) {
  NetworkInput network_input;
  const Signal low_level_frame(100, 1);
  const Signal high_level_frame(100, std::exp(2.0F));
  CHECK_NEAR(std::ranges::max(network_input.extract_features(low_level_frame, low_level_frame), {},
                              [](float value) { return std::abs(value); }),
             0, 1e-5);
  const double log_level_step = std::log((1 + std::exp(2.0)) / 2);
  const FloatSpan step_response = network_input.extract_features(low_level_frame, high_level_frame);
  for (std::size_t i = 0; i < NetworkInput::feature_count; ++i) {
    const bool is_above_minimum = i >= 56 && i < 64 && i % 2 == 1;
    const double expected = i < 32              ? log_level_step / 2
                            : i >= 48 && i < 56 ? 2
                            : is_above_minimum  ? log_level_step - 0.01
                            : i >= 166          ? log_level_step - 0.02
                                                : 0;
    CHECK_NEAR(step_response[i], expected, 1e-4);
  }
}

TEST(network_input_matches_closed_form_for_single_spectral_peak) {
  Signal frame(100, 1);
  frame[20] = std::exp(2.1F);
  NetworkInput network_input;
  const FloatSpan row = network_input.extract_features(frame, frame);
  CHECK_NEAR(row[64 + 20], 2.1 * 6 / 7, 1e-4);
  CHECK_NEAR(row[64 + 23], -2.1 / 7, 1e-4);
  const double energy = (1.8 * 1.8 + 6 * 0.3 * 0.3) / 16;
  CHECK_NEAR(row[112 + 1], energy / std::sqrt(energy + 0.25), 1e-4);
  CHECK_NEAR(row[112 + 7], 0, 1e-6);
}

TEST(moments_and_ar1_pooling_match_closed_form_for_ramp) {
  const RowBuffer clips = pool_ramp(100, {{"pooling", "moments,ar1"}});
  CHECK_NEAR(clips[0][0], 0, 1e-5);
  CHECK_NEAR(clips[0][1], 3 - 1.2 * (100 * 100 + 1) / (100 * 100 - 1), 1e-5);
  CHECK_NEAR(clips[0][2], 1 - 3.0 / 100, 1e-5);
}

// Clip k is centred on frames 10 k to 10 k + 9, and shifted to lie within the 45 frames.
TEST(last_pooling_follows_overlapping_clips_to_the_end_of_the_stream) {
  const RowBuffer clips =
      pool_ramp(45, {{"pooling", "last"}, {"clip-length", 0.3}, {"clip-hop", 0.1}});
  const std::array expected_frame_indices{29, 29, 39, 44, 44};
  CHECK_EQ(clips.get_row_count(), expected_frame_indices.size());
  for (std::size_t k = 0; k < clips.get_row_count(); ++k) {
    CHECK_EQ(clips[k][0], expected_frame_indices[k]);
    CHECK_NEAR(get_row_energy(clips[k]), 4, 1e-5);
  }
}

TEST(last_pooling_outputs_the_final_frame_of_the_clip) {
  CHECK_EQ(pool_ramp(60, {{"pooling", "last"}})[0][0], 59);
}

TEST(sequence_pooling_outputs_evenly_spaced_frames_at_unit_rms) {
  const RowBuffer clips = pool_ramp(60, {{"pooling", "sequence"}, {"steps", 3.0}});
  for (std::size_t i = 0; i < 3; ++i) CHECK_NEAR(clips[0][i], (10 + 20 * i) / 2.0, 1e-4);
}

TEST(find_sequence_step_count_requires_only_sequence_pooling_and_all_columns) {
  CHECK(find_sequence_step_count({{"pooling", "sequence"}, {"steps", 7.0}}) == 7U);
  CHECK(!find_sequence_step_count({{"pooling", "mean"}}));
  CHECK(!find_sequence_step_count({{"pooling", "sequence,mean"}}));
  CHECK(!find_sequence_step_count({{"pooling", "sequence"}, {"select", "dct0-step0"}}));
}

TEST(registered_stages_have_distinct_enum_values) {
  for (const FeatureKind kind : stage_output_kinds) {
    const ParameterSpec& selector = get_stage_registry(kind).get_selector();
    for (const Choice& choice : selector.choices)
      CHECK_EQ(selector.find_choice(choice.enum_value).name, choice.name);
  }
}

TEST(select_setting_keeps_named_column_and_rejects_unknown_name) {
  CHECK_NEAR(pool_ramp(100, {{"pooling", "mean,ar1"}, {"select", "ramp-ar1"}})[0][0], 0.97, 1e-5);
  CHECK_ERROR("no such column", pool_ramp(1, {{"select", "ramp"}}));
}

TEST(hzcrr_and_lster_equal_fraction_of_frames_beyond_thresholds) {
  const Signal signal = concatenate_signals({make_sine(200, 0.7), make_sine(4000, 0.3, 0.01)});
  const RowBuffer clips = run_extractor(
      signal, {{"spectrum", "waveform"}, {"features", "zcr"}, {"pooling", "hzcrr,lster"}},
      FeatureKind::clips);
  CHECK_NEAR(clips[0][0], 0.3, 0.021);
  CHECK_NEAR(clips[0][1], 0.3, 1e-6);
}

// An envelope of 1 + m cos has a power of m^2 / 2 there, out of 1 + m^2 / 2.
TEST_EACH(modulation_pooling_responds_to_4_hz_but_not_8_hz_envelope, 2) {
  Signal signal = make_sine(1000, 1);
  const Signal modulator = make_sine(case_index == 0 ? 4 : 8, 1, 0.5);
  for (std::size_t n = 0; n < signal.size(); ++n) signal[n] *= 1 + modulator[n];
  CHECK_NEAR(run_extractor(signal, {{"pooling", "modulation"}}, FeatureKind::clips)[0][0],
             case_index == 0 ? 0.125 / 1.125 : 0, 0.002);
}

TEST(beat_pooling_is_high_for_periodic_bursts_and_low_for_noise) {
  const auto measure_beat_strength = [](const Signal& signal) {
    return run_extractor(signal, {{"pooling", "beat"}, {"clip-length", 4.0}},
                         FeatureKind::clips)[0][0];
  };
  Signal periodic_bursts = make_sine(1000, 4);
  for (std::size_t n = 0; n < periodic_bursts.size(); ++n)
    periodic_bursts[n] *= (n + 4000) % 8000 < 800 ? 1 : 0;
  CHECK(measure_beat_strength(periodic_bursts) > 0.95);
  CHECK(measure_beat_strength(make_white_noise(4)) < 0.3);
}

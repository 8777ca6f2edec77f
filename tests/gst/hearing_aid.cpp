// Tests of noisereduce and sceneswitch.

#include <algorithm>

#include "element_harness.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

constexpr std::array filter_pipelines{"noisereduce floor=0", "sceneswitch programme=music"};

float compute_peak_amplitude(const Signal& signal) {
  return std::abs(std::ranges::max(signal, {}, [](float x) { return std::abs(x); }));
}

float compute_max_difference(const Signal& a, const Signal& b) {
  CHECK_EQ(a.size(), b.size());
  float max_difference = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    max_difference = std::max(max_difference, std::abs(a[i] - b[i]));
  return max_difference;
}

}  // namespace

TEST_EACH(unity_gain_filters_preserve_samples_and_timestamps_in_each_format,
          filter_pipelines.size()) {
  const Signal signal = interleave_channels({make_sine(300, 0.3), make_sine(500, 0.3)});
  for (const char* format : {"F32LE", "S16LE", "S24BE", "F64LE,layout=non-interleaved"}) {
    ElementHarness harness(
        fmt::format("audioconvert dithering=none ! audio/x-raw,format={} ! {} ! audioconvert ! "
                    "capsfilter caps={}",
                    format, filter_pipelines[case_index], make_audio_caps(rate_hz, 2)),
        make_audio_caps(rate_hz, 2));
    harness.next_pts = second;
    const Buffers buffers = harness.push_and_send_eos(signal, 37).pull_buffers();
    CHECK(compute_max_difference(concatenate_samples(buffers), signal) < 1e-4);
    const char* factory_name = case_index == 0 ? "noisereduce" : "sceneswitch";
    CHECK_EQ(harness.get_pad_caps(factory_name, "src"), harness.get_pad_caps(factory_name, "sink"));
    GstClockTime expected_pts = second;
    for (const auto& buffer : buffers) {
      CHECK_EQ(GST_BUFFER_PTS(buffer.get()), expected_pts);
      expected_pts += GST_BUFFER_DURATION(buffer.get());
    }
    CHECK_EQ(expected_pts, 1300 * ms);
  }
}

TEST_EACH(filters_discard_queued_audio_on_seek_and_drain_single_sample, filter_pipelines.size()) {
  ElementHarness harness(filter_pipelines[case_index]);
  harness.push(make_white_noise(0.1));
  harness.pull_buffers();
  harness.simulate_seek(5 * second);
  const Buffers buffers = harness.push_and_send_eos({0.25}).pull_buffers();
  CHECK(compute_max_difference(concatenate_samples(buffers), {0.25}) < 1e-5);
  CHECK_EQ(GST_BUFFER_PTS(buffers[0].get()), 5 * second);
}

TEST_EACH(filter_output_after_seek_equals_that_of_new_instance, 2) {
  const char* description = std::array{"noisereduce", "sceneswitch programme=noise"}[case_index];
  ElementHarness reused_harness(description);
  reused_harness.push(make_white_noise(1, 0.2, 2));
  reused_harness.pull_buffers();
  reused_harness.simulate_seek(5 * second);
  const Signal signal = mix_signals(load_speech(1), make_white_noise(1, 0.01));
  const Signal output =
      concatenate_samples(reused_harness.push_and_send_eos(signal).pull_buffers());
  CHECK(compute_max_difference(output, signal) > 0.01);
  CHECK(output ==
        concatenate_samples(ElementHarness(description).push_and_send_eos(signal).pull_buffers()));
}

TEST_EACH(sceneswitch_impulse_delay_is_at_most_10_ms_and_matches_latency_query, 3) {
  const std::size_t sample_rate_hz = std::array{16000, 44100, 48000}[case_index];
  ElementHarness harness("audioclassifier model=scenes ! sceneswitch",
                         make_audio_caps(sample_rate_hz));
  harness.push(Signal(1000));
  harness.push({0.5});
  std::size_t delay_frame_count = 0;
  for (; delay_frame_count <= sample_rate_hz / 100 &&
         compute_peak_amplitude(concatenate_samples(harness.pull_buffers())) < 0.4;
       ++delay_frame_count)
    harness.push({0});
  const double delay_seconds =
      static_cast<double>(delay_frame_count) / static_cast<double>(sample_rate_hz);
  CHECK(delay_seconds > 0 && delay_seconds <= 0.01);
  CHECK_NEAR(static_cast<double>(gst_harness_query_latency(harness.get_gst_harness())),
             1e9 * delay_seconds, 1);
}

TEST(noisereduce_tracks_noise_level_step_faster_with_upstream_vad) {
  const Signal noise =
      concatenate_signals({make_white_noise(2, 0.002), make_white_noise(2, 0.05, 2)});
  const auto measure_residual_rms = [&](const std::string& description) {
    const Signal output = concatenate_samples(
        ElementHarness(description).push_and_send_eos(noise, 160).pull_buffers());
    return compute_rms({output.end() - rate_hz / 2, output.end()});
  };
  CHECK(measure_residual_rms("vad ! noisereduce") < measure_residual_rms("noisereduce") / 2);
}

TEST(sceneswitch_selects_programme_by_label_and_keeps_it_during_silence) {
  ElementHarness harness(
      "audioclassifier ! sceneswitch programmes=\"Speech: volume volume=0.5; *: volume "
      "volume=0.25\"");
  const Signal signal =
      concatenate_signals({load_speech(6), make_silence(3), load_speech(3), load_music(6)});
  const Buffers buffers = harness.push_and_send_eos(signal, 320).pull_buffers();
  const Signal output = concatenate_samples(buffers);
  const Structures switch_messages = harness.get_messages("sceneswitch");
  CHECK_EQ(join_labels(switch_messages), "* Speech *");
  CHECK_NEAR(static_cast<double>(get_time_field(switch_messages[2], "timestamp")), 13.5e9, 1.5e9);
  CHECK_EQ(gst_structure_get_string(switch_messages[2].get(), "previous"), "Speech");
  for (std::size_t i = 3 * rate_hz; i < 12 * rate_hz; ++i)
    CHECK(std::abs(output[i] - signal[i] / 2) < 1e-9);
  CHECK_EQ(output.back(), signal.back() / 4);
  CHECK_EQ(get_label(copy_label_meta(buffers.back())), "music");
}

// A misalignment between two programmes would change the samples during their cross-fade.
TEST(sceneswitch_aligns_programmes_with_reported_and_declared_delays) {
  ElementHarness harness(
      "sceneswitch programme=a programmes=\"a: identity; b: noisereduce floor=0; c +0.25ms: "
      "audioecho delay=250000 max-delay=250000 surround-delay=true surround-mask=1; d: "
      "audiobuffersplit\"");
  const Signal noise = make_white_noise(0.2);
  for (const char* programme : {"b", "c", "d", "a"}) {
    harness.push(noise, 100);
    harness.set_property("sceneswitch", "programme", programme);
  }
  CHECK(compute_max_difference(concatenate_samples(harness.push_and_send_eos(noise).pull_buffers()),
                               concatenate_signals({noise, noise, noise, noise, noise})) < 1e-5);
  CHECK_EQ(join_labels(harness.get_messages("sceneswitch")), "a b c d a");
}

TEST(sceneswitch_crossfades_when_programme_override_is_set_and_cleared) {
  ElementHarness harness(
      "vad ! sceneswitch fade=100000000 programmes=\"manual-off: volume volume=0\"");
  for (const char* programme : {"manual-off", ""}) {
    harness.push(Signal(8000, 0.5), 160);
    harness.set_property("sceneswitch", "programme", programme);
  }
  const Signal output =
      concatenate_samples(harness.push_and_send_eos(Signal(8000, 0.5)).pull_buffers());
  CHECK(output[4000] == 0.5 && output[12000] == 0 && output.back() == 0.5);
  CHECK_NEAR(compute_max_difference({output.begin() + 1, output.end()},
                                    {output.begin(), output.end() - 1}),
             0.5 / 1600, 1e-6);
}

TEST_EACH(sceneswitch_output_is_finite_and_within_ceiling_for_extreme_input, 2) {
  const std::string format = case_index == 0 ? "F32LE" : "S8";
  ElementHarness harness(
      fmt::format("audioconvert ! audio/x-raw,format={} ! sceneswitch programme=a full-scale=110 "
                  "ceiling=90 programmes=\"a: volume volume=10; b: audioamplify amplification=3e38 "
                  "clipping-method=none ! volume volume=10\" ! audioconvert ! capsfilter caps={}",
                  format, make_audio_caps()));
  Signal signal = make_white_noise(0.5, 0.5);
  if (case_index == 0) std::ranges::copy(std::array{NAN, INFINITY, -1e38F, 5e4F}, &signal[100]);
  harness.push(signal);
  harness.set_property("sceneswitch", "programme", "b");
  const Signal output = concatenate_samples(harness.push_and_send_eos(signal).pull_buffers());
  CHECK(std::ranges::all_of(output, [](float sample) { return std::abs(sample) <= 0.1; }));
  CHECK(compute_peak_amplitude(output) > 0.08);
}

TEST(sceneswitch_error_names_label_and_cause_for_invalid_programme) {
  for (const auto& [filter, expected_error] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"nonesuch", "no element \"nonesuch\""},
           {"volume loud=1", "no property \"loud\""},
           {"volume volume=20", "volume has volume=20, but volume must be from 0 to 10"},
           {"identity ! audio/x-raw,rate=8000 ! volume name=\"a b=c\" volume = \"-1\"",
            "volume has volume=-1, but volume must be from 0 to 10"},
           {"volume volume=0,5", "volume has volume=0,5, but volume must be from 0 to 10"},
           {"volume volume=nan", "volume has volume=nan, but volume must be from 0 to 10"},
           {"volume mute=maybe", "volume has mute=maybe, but mute must be true or false"},
           {"audiocheblimit mode=7",
            "audiocheblimit has mode=7, but mode must be one of: low-pass, high-pass"},
           {"noisereduce delay=5",
            "noisereduce has delay=5, but delay must be from 2000000 to 32000000"},
           {"equalizer-nbands band19::gain=13 num-bands=20",
            "equalizer-nbands has band19::gain=13, but band19::gain must be from -24 to 12"},
           {"audioconvert mix-matrix=\"<<(float)2>>\"",
            "audioconvert has mix-matrix=<<(float)2>>, but mix-matrix must be an array"},
           {"identity last-message=a",
            "identity has last-message=a, but last-message is read-only"},
           {"volume ! queue", "queue is a queue"},
           {"audiotestsrc", "audiotestsrc is a source"},
           {"fakesink", "fakesink is a sink"},
           {"volume volume", "filter \"volume volume\" is not one chain"},
           {"tee", "tee must have exactly one"},
           {"vorbisenc", "could not link"},
           {"identity error-after=2", "Failed after"},
           {"identity drop-probability=1", "output length differs from input length"}}) {
    ElementHarness harness("sceneswitch programme=music");
    harness.set_property("sceneswitch", "programmes",
                         fmt::format("music: identity; my scene: {}", filter));
    harness.push(make_white_noise(2));
    // A filter that cannot start is rejected with a warning. One that fails later is an error.
    CHECK_CONTAINS(harness.get_warning_messages() + harness.get_error_message(),
                   fmt::format("the programme for my scene: {}", expected_error));
  }
  ElementHarness unlabelled_harness("sceneswitch");
  unlabelled_harness.push(make_white_noise(0.1));
  CHECK_CONTAINS(unlabelled_harness.get_error_message(),
                 "put audioclassifier or vad before sceneswitch, or set programme");
}

TEST(sceneswitch_keeps_output_when_programme_is_set_to_unknown_label) {
  ElementHarness harness("sceneswitch programme=music");
  const Signal noise = make_white_noise(0.1);
  harness.push(noise);
  harness.set_property("sceneswitch", "programme", "musak");
  CHECK(concatenate_samples(harness.push_and_send_eos(noise).pull_buffers()) ==
        concatenate_signals({noise, noise}));
}

TEST(noisereduce_posts_error_for_64_channels) {
  CHECK_CONTAINS(ElementHarness("noisereduce", make_audio_caps(rate_hz, 64)).get_error_message(),
                 "channels=64, expected at most 63");
}

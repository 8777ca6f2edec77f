// Tests of audioalarm, on signals whose faults start and end at known times.
#include <algorithm>
#include <random>

#include "pipeline_helpers.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

struct ExpectedChange {
  const char* rule;
  bool is_active;
  double seconds;
};

double get_seconds(const GstPtr<GstStructure>& fields, const char* name) {
  return static_cast<double>(get_time_field(fields, name)) / second;
}

void check_change(const GstPtr<GstStructure>& message, const ExpectedChange& expected,
                  double tolerance_seconds) {
  gboolean is_active = FALSE;
  CHECK(gst_structure_get_boolean(message.get(), "active", &is_active));
  CHECK_EQ(gst_structure_get_string(message.get(), "rule"), expected.rule);
  CHECK_EQ(is_active != FALSE, expected.is_active);
  CHECK_NEAR(get_seconds(message, "running-time"), expected.seconds, tolerance_seconds);
}

void check_changes(ElementHarness& harness, const std::vector<ExpectedChange>& expected,
                   double tolerance_seconds = 0.5) {
  const Structures messages = harness.get_messages("audio-alarm");
  CHECK_EQ(messages.size(), expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index)
    check_change(messages[index], expected[index], tolerance_seconds);
}

Signal apply_gain(Signal signal, float gain) {
  for (float& sample : signal) sample = std::clamp(gain * sample, -1.0F, 1.0F);
  return signal;
}

TEST_EACH(audioalarm_is_not_cleared_by_a_brief_sound, 2) {
  const Signal signal = concatenate_signals(
      {load_speech(4), make_silence(8), make_white_noise(0.5), make_silence(5.5), load_speech(6)});
  ElementHarness harness(fmt::format(
      "audioclassifier lookahead={} ! audioalarm rules=\"Silence:5, no-speech:10,music:3\"",
      case_index * 5 * second));
  harness.push_and_send_eos(signal);
  check_changes(harness,
                {{"Silence", true, 9},
                 {"no-speech", true, 14},
                 {"Silence", false, 19.5},
                 {"no-speech", false, 19.5}},
                case_index == 0 ? 1.2 : 0.5);
  const Structures messages = harness.get_messages("audio-alarm");
  CHECK_NEAR(get_seconds(messages[2], "start-time"), 4, 1);
  CHECK_NEAR(get_seconds(messages[2], "duration"), 14, 1);
  CHECK(concatenate_samples(harness.pull_buffers()) == signal);
}

TEST(audioalarm_counts_through_clicks_but_not_through_sparse_sounds) {
  for (const double sound_seconds : {0.1, 1.0}) {
    Signal signal;
    for (int index = 0; index < 6; ++index)
      signal = concatenate_signals(
          {signal, make_silence(4 - sound_seconds), make_white_noise(sound_seconds)});
    ElementHarness harness("audioclassifier lookahead=5000000000 ! audioalarm rules=silence:14");
    harness.push_and_send_eos(signal);
    CHECK_EQ(harness.get_messages("audio-alarm").size(), sound_seconds < 0.5 ? 1 : 0);
  }
}

TEST(audioalarm_detects_tone_and_takes_speech_over_music_for_speech) {
  ElementHarness harness("audioclassifier detail=true ! audioalarm rules=tone:2,no-speech:5");
  harness.push_and_send_eos(concatenate_signals(
      {mix_signals(scale_to_dbfs(load_speech(10), -20), scale_to_dbfs(load_music(10), -32)),
       make_sine(1000, 4)}));
  check_changes(harness, {{"tone", true, 12}}, 0.8);
}

TEST_EACH(audioalarm_detects_channel_faults_in_any_buffer_size, 4) {
  std::mt19937 random(case_index);
  const Signal music = scale_to_dbfs(load_music(5), -20);
  const Signal hiss = scale_to_dbfs(make_white_noise(5), -68);
  const Signal clipped = apply_gain(music, 10);
  const Signal healthy = interleave_channels({music, apply_gain(music, 0.3F)});
  ElementHarness harness(fmt::format("audioconvert dithering=none ! audio/x-raw,format={} ! "
                                     "audioalarm rules=silent-channel:3,out-of-phase:3,clipping:3",
                                     std::array{"F32LE", "S16LE", "S24BE",
                                                "F64LE,layout=non-interleaved"}[case_index]),
                         make_audio_caps(rate_hz, 2));
  harness.push_and_send_eos(
      concatenate_signals({interleave_channels({hiss, music}), healthy,
                           interleave_channels({music, apply_gain(music, -0.7F)}), healthy,
                           interleave_channels({clipped, clipped}), healthy, make_silence(10)}),
      100 + random() % 20000);
  check_changes(harness, {{"silent-channel", true, 3},
                          {"silent-channel", false, 6.5},
                          {"out-of-phase", true, 13},
                          {"out-of-phase", false, 16.5},
                          {"clipping", true, 23},
                          {"clipping", false, 27.3}});
}

TEST(audioalarm_finds_no_fault_in_a_full_scale_mono_sinusoid) {
  ElementHarness harness("audioalarm rules=silent-channel:1,out-of-phase:1,clipping:1");
  harness.push_and_send_eos(make_sine(997, 5, 1));
  check_changes(harness, {});
}

TEST(audioalarm_takes_a_gap_event_for_silence) {
  ElementHarness harness("audioclassifier ! audioalarm rules=silence:5");
  harness.push(load_speech(3));
  harness.send_event(gst_event_new_gap(3 * second, 10 * second));
  check_changes(harness, {{"silence", true, 8}});
}

TEST(audioalarm_keeps_the_state_of_remaining_rules_and_clears_removed_ones) {
  ElementHarness harness("audioclassifier ! audioalarm rules=silence:2,no-music:2");
  harness.push(make_silence(4));
  harness.set_property("audioalarm", "rules", "no-speach:1");
  CHECK_CONTAINS(harness.get_warning_messages(), "the labels upstream are");
  harness.set_property("audioalarm", "rules", "no-music:3");
  harness.push_and_send_eos(make_silence(4));
  check_changes(harness, {{"silence", true, 2}, {"no-music", true, 2}, {"silence", false, 4}});
}

TEST_EACH(audioalarm_input_timeout_triggers_before_and_between_buffers, 2) {
  const auto pipeline = parse_pipeline(
      fmt::format("audiotestsrc is-live=true ! valve name=valve drop=true ! {} audioalarm "
                  "rules=input-timeout:0.5 clear-time=100000000 ! fakesink",
                  case_index == 0 ? "" : "audioclassifier post-messages=false !"));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  for (const bool is_active : {true, false, true, false}) {
    g_object_set(find_element(pipeline, "valve").get(), "drop", static_cast<gboolean>(is_active),
                 nullptr);
    const auto message = wait_for_message(pipeline);
    check_change(message, {"input-timeout", is_active, 0}, 60);
    if (is_active) CHECK_NEAR(get_seconds(message, "duration"), 0.5, 1e-9);
  }
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

TEST_EACH(audioalarm_errors_name_their_cause, 4) {
  const auto [description, expected_text] = std::array<std::pair<const char*, const char*>, 4>{{
      {"audioalarm rules=silence:1",
       "put audioclassifier or vad before audioalarm, or soundeventdetector"},
      {"audioclassifier ! audioalarm rules=tone:5", "detail=true"},
      {"audioalarm rules=clipping:0", "greater than 0"},
      {"audioalarm rules=clipping:soon", "is not a time"},
  }}[case_index];
  const auto pipeline = parse_pipeline(fmt::format("audiotestsrc ! {} ! fakesink", description));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const auto message = adopt_ref(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 30 * second, GST_MESSAGE_ERROR));
  GError* error = nullptr;
  gst_message_parse_error(message.get(), &error, nullptr);
  CHECK_CONTAINS(GlibPtr<GError>(error)->message, expected_text);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

}  // namespace

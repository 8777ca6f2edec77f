// Tests of vad's messages, metas and modes.
#include <algorithm>

#include "element_harness.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

Signal make_two_utterances() {
  const Signal clean_signal =
      concatenate_signals({make_silence(1), load_prompt("auth-thankyou"), make_silence(1),
                           load_prompt("vm-goodbye"), make_silence(1)});
  return mix_signals(clean_signal, make_white_noise(10, 0.002));
}

std::size_t to_sample_index(GstClockTime time) { return time * rate_hz / second; }

Signal extract_speech_samples(const Signal& signal, const Structures& segments) {
  Signal speech_samples;
  for (const auto& segment : segments) {
    if (get_label(segment) != "speech") continue;
    speech_samples.insert(speech_samples.end(),
                          &signal[to_sample_index(get_time_field(segment, "timestamp"))],
                          &signal[to_sample_index(get_end_time(segment))]);
  }
  return speech_samples;
}

}  // namespace

TEST(vad_posts_message_for_initial_state_and_each_transition) {
  const Structures transitions =
      ElementHarness("vad").push_and_send_eos(make_two_utterances()).get_messages("vad");
  CHECK_EQ(join_labels(transitions), "non-speech speech non-speech speech non-speech");
  CHECK_EQ(get_time_field(transitions[0], "timestamp"), 0);
  CHECK_CONTAINS(serialise_messages(transitions), "speech=(boolean)true, label=(string)speech");
}

TEST(vad_sets_level_and_voice_activity_in_audio_level_meta) {
  const Buffers buffers = ElementHarness("vad")
                              .push_and_send_eos(concatenate_signals(
                                  {make_sine(1000, 1, std::sqrt(2) / 100), load_speech(1)}))
                              .pull_buffers();
  const auto get_level_meta = [&](std::size_t buffer_index) {
    return *gst_buffer_get_audio_level_meta(buffers[buffer_index].get());
  };
  CHECK_EQ(get_level_meta(5).level, 40);
  CHECK(!get_level_meta(5).voice_activity && get_level_meta(15).voice_activity);
}

TEST_EACH(vad_mute_mode_ramps_non_speech_to_zero_and_preserves_speech, 4) {
  const Signal signal = make_two_utterances();
  ElementHarness harness(fmt::format(
      "audioconvert dithering=none ! audio/x-raw,{} ! vad mode=mute ! audioconvert ! {} ! identity",
      std::array{"format=F32LE", "format=U16BE", "format=S24LE,channels=2,layout=non-interleaved",
                 "format=F64LE"}[case_index],
      make_audio_caps()));
  const Structures segments = harness.push_and_send_eos(signal).get_messages("audio-segment");
  const Signal muted = concatenate_samples(harness.pull_buffers());
  CHECK_EQ(muted.size(), signal.size());
  CHECK_EQ(join_labels(segments), "non-speech speech non-speech speech non-speech");
  CHECK(to_sample_index(get_time_field(segments[1], "timestamp")) + 160 <= rate_hz);
  // The gain rises over the first 160 samples of speech, and falls over the 160 after it.
  const auto compute_gain = [](const GstPtr<GstStructure>& segment, std::size_t sample_index) {
    const auto start = static_cast<double>(to_sample_index(get_time_field(segment, "timestamp")));
    const auto end = static_cast<double>(to_sample_index(get_end_time(segment)));
    const auto n = static_cast<double>(sample_index + 1);
    return std::clamp(std::min(n - start, end + 160 - n) / 160, 0.0, 1.0);
  };
  for (std::size_t i = 0; i < signal.size(); ++i) {
    const double gain = compute_gain(segments[1], i) + compute_gain(segments[3], i);
    CHECK_NEAR(muted[i], gain * signal[i], 1e-4);
  }
}

TEST(vad_drop_mode_replaces_non_speech_with_gap_events_and_keeps_pts) {
  const Signal signal = make_two_utterances();
  ElementHarness harness("vad mode=drop");
  const Structures segments = harness.push_and_send_eos(signal).get_messages("audio-segment");
  const Buffers buffers = harness.pull_buffers();
  CHECK(concatenate_samples(buffers) == extract_speech_samples(signal, segments));
  CHECK_EQ(buffers.front()->pts, get_time_field(segments[1], "timestamp"));
  CHECK_EQ(buffers.back()->pts + buffers.back()->duration, get_end_time(segments[3]));
  GstClockTime total_gap_duration = 0;
  for (const auto& event : harness.pull_events(GST_EVENT_GAP)) {
    GstClockTime duration = 0;
    gst_event_parse_gap(event.get(), nullptr, &duration);
    total_gap_duration += duration;
  }
  CHECK_EQ(to_sample_index(total_gap_duration),
           signal.size() - concatenate_samples(buffers).size());
}

TEST(vad_squash_compacts_buffer_timestamps_but_not_message_times) {
  const Signal signal = make_two_utterances();
  ElementHarness harness("vad mode=drop squash=true");
  const Structures segments = harness.push_and_send_eos(signal).get_messages("audio-segment");
  CHECK_EQ(serialise_messages(segments),
           serialise_messages(
               ElementHarness("vad").push_and_send_eos(signal).get_messages("audio-segment")));
  const Buffers buffers = harness.pull_buffers();
  CHECK(concatenate_samples(buffers) == extract_speech_samples(signal, segments));
  GstClockTime expected_pts = 0;
  for (const auto& buffer : buffers)
    CHECK_EQ(buffer->pts, std::exchange(expected_pts, expected_pts + buffer->duration));
}

TEST(vad_squash_compacts_timestamps_across_gap_events_and_segment_loops) {
  ElementHarness harness("vad mode=drop squash=true");
  harness.push(make_two_utterances());
  harness.send_event(gst_event_new_gap(harness.next_pts, 3 * second));
  harness.next_pts += 3 * second;
  harness.push(make_two_utterances());
  GstSegment loop_segment;
  gst_segment_init(&loop_segment, GST_FORMAT_TIME);
  loop_segment.base = std::exchange(harness.next_pts, 0);
  harness.send_event(gst_event_new_segment(&loop_segment));
  GstClockTime output_duration = 0;
  for (const auto& buffer : harness.pull_buffers())
    CHECK_EQ(buffer->pts, std::exchange(output_duration, output_duration + buffer->duration));
  CHECK_EQ(harness.push_and_send_eos(make_two_utterances()).pull_buffers().front()->pts, 0);
  gst_event_copy_segment(harness.pull_events(GST_EVENT_SEGMENT).back().get(), &loop_segment);
  CHECK_EQ(loop_segment.base, output_duration);
}

TEST(vad_latency_follows_pre_padding_but_not_post_padding) {
  const auto query_latency = [](const std::string& properties) {
    ElementHarness harness("vad mode=drop " + properties);
    harness.push(make_silence(0.1));
    return gst_harness_query_latency(harness.get_gst_harness());
  };
  // The padding replaces min-pause, 120 ms, in the latency.
  CHECK_EQ(query_latency("pre-padding=1000000000"), query_latency("") + 880 * ms);
  CHECK_EQ(query_latency("padding=1000000000"), query_latency("") + 880 * ms);
  CHECK_EQ(query_latency("padding=1000000000 pre-padding=0"), query_latency(""));
  CHECK_EQ(query_latency("post-padding=1000000000"), query_latency(""));
}

TEST(vad_keeps_the_talker_level_across_a_gap_but_not_into_a_new_stream) {
  const Signal quiet_speech = scale_to_dbfs(load_speech(3), -50);
  ElementHarness harness("vad relative-threshold=20");
  const auto has_speech_since = [&](GstClockTime start) {
    return std::ranges::any_of(harness.get_messages("vad"), [&](const auto& message) {
      return get_label(message) == "speech" && get_time_field(message, "timestamp") >= start;
    });
  };
  harness.push(concatenate_signals({scale_to_dbfs(load_speech(3), -20), make_silence(1)}));
  harness.next_pts = 60 * second;
  harness.push(quiet_speech);
  harness.send_event(gst_event_new_stream_start("second"));
  CHECK(has_speech_since(0) && !has_speech_since(60 * second));
  harness.simulate_seek(100 * second);
  harness.push_and_send_eos(quiet_speech);
  CHECK(has_speech_since(100 * second));
}

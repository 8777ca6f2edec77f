// Tests of soundeventdetector and of the elements that read its sound events, with the model of
// support/write_tone_event_model.cpp.
#include "pipeline_helpers.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

constexpr double low_hz = 700;
constexpr double high_hz = 3900;

struct Tone {
  double start_seconds;
  double end_seconds;
  double frequency_hz;
};

Signal make_tones(double seconds, const std::vector<Tone>& tones) {
  Signal signal = make_silence(seconds);
  for (const auto& [start, end, frequency_hz] : tones) {
    std::ranges::transform(make_sine(frequency_hz, end - start, 0.3),
                           std::span(signal).subspan(std::lround(start * rate_hz)),
                           signal.begin() + std::lround(start * rate_hz), std::plus{});
  }
  return signal;
}

Signal make_overlapping_tones() {
  return make_tones(10, {{1, 5, low_hz}, {2, 3, high_hz}, {7, 8, high_hz}});
}

constexpr const char* overlapping_tone_messages =
    "+low-tone 1;+high-tone 2;-high-tone 2 3;-low-tone 1 5;+high-tone 7;-high-tone 7 8;";

/// Replaces the `{}` of `description` with a detector of tones.
std::string insert_detector(const std::string& description) {
  return fmt::format(fmt::runtime(description),
                     fmt::format("soundeventdetector model=\"{}\"", g_getenv("TONE_EVENT_MODEL")));
}

double get_seconds(const GstPtr<GstStructure>& fields, const char* name) {
  return std::round(static_cast<double>(get_time_field(fields, name)) / ms) / 1000;
}

bool get_flag(const GstPtr<GstStructure>& fields, const char* name) {
  gboolean value = FALSE;
  CHECK(gst_structure_get_boolean(fields.get(), name, &value));
  return value != FALSE;
}

std::string format_sound_events(ElementHarness& harness) {
  std::string text;
  for (const auto& fields : harness.get_messages("sound-event")) {
    const double start = get_seconds(fields, "timestamp");
    text += get_flag(fields, "active") ? fmt::format("+{} {:g};", get_label(fields), start)
                                       : fmt::format("-{} {:g} {:g};", get_label(fields), start,
                                                     start + get_seconds(fields, "duration"));
  }
  return text;
}

std::string format_alarms(ElementHarness& harness) {
  std::string text;
  for (const auto& fields : harness.get_messages("audio-alarm")) {
    text += fmt::format("{}{} {:g};", get_flag(fields, "active") ? '+' : '-',
                        gst_structure_get_string(fields.get(), "rule"),
                        get_seconds(fields, "running-time"));
  }
  return text;
}

/// labelgate pushes from its own thread. Returns the type of each event up to EOS.
std::vector<GstEventType> wait_for_event_types(ElementHarness& harness) {
  std::vector<GstEventType> types;
  while (types.empty() || types.back() != GST_EVENT_EOS) {
    const auto event = adopt_ref(gst_harness_pull_event(harness.get_gst_harness()));
    CHECK(event != nullptr);
    types.push_back(GST_EVENT_TYPE(event.get()));
  }
  return types;
}

/// Returns the times at which labelgate opened and closed.
std::string wait_for_gate_changes(ElementHarness& harness) {
  wait_for_event_types(harness);
  std::string text;
  for (const auto& fields : harness.get_messages("labelgate"))
    text += fmt::format("{}{:g};", get_flag(fields, "open") ? '+' : '-',
                        get_seconds(fields, "running-time"));
  return text;
}

TEST_EACH(soundeventdetector_posts_the_same_events_for_any_buffer_size, 3) {
  ElementHarness harness(insert_detector("{}"));
  harness.push_and_send_eos(make_overlapping_tones(), std::array{97, 1600, 160000}[case_index]);
  CHECK_EQ(format_sound_events(harness), overlapping_tone_messages);
  CHECK(concatenate_samples(harness.pull_buffers()) == make_overlapping_tones());
  CHECK_EQ(gst_harness_query_latency(harness.get_gst_harness()), 0);
}

TEST(soundeventdetector_reports_a_start_within_two_seconds_without_holding_audio) {
  ElementHarness harness(insert_detector("{}"));
  harness.push(make_tones(2.5, {{1, 2.5, low_hz}}), 160);
  CHECK_EQ(format_sound_events(harness), "+low-tone 1;");
  CHECK_EQ(harness.get_property("soundeventdetector", "label"), "low-tone");
  CHECK_EQ(harness.pull_buffers().size(), 250);
}

TEST_EACH(sound_event_ends_at_a_gap_eos_flush_or_stop, 4) {
  ElementHarness harness(insert_detector("{}"));
  harness.push(make_tones(4, {{1, 4, low_hz}}));
  if (case_index == 0) harness.send_event(gst_event_new_gap(4 * second, second));
  if (case_index == 1) harness.send_eos();
  if (case_index == 2) harness.simulate_seek(20 * second);
  if (case_index == 3) gst_element_set_state(harness.get_gst_harness()->element, GST_STATE_READY);
  // A flush and a stop discard the audio that is not scored yet.
  CHECK_EQ(format_sound_events(harness),
           case_index < 2 ? "+low-tone 1;-low-tone 1 4;" : "+low-tone 1;-low-tone 1 2.6;");
  CHECK_EQ(harness.get_property("soundeventdetector", "label"), "");
}

TEST(sound_event_ends_when_a_live_source_stops_sending) {
  const auto pipeline = parse_pipeline(insert_detector(fmt::format(
      "appsrc name=source is-live=true format=time caps={} ! {{}} input-timeout=1000000 ! fakesink",
      make_audio_caps())));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const Signal tone = make_tones(0.6, {{0, 0.6, low_hz}});
  const auto buffer = gst::make_buffer(std::span(tone));
  gst::PtsRange{0, 600 * ms}.set_buffer_timestamps(buffer.get());
  GstFlowReturn flow = GST_FLOW_ERROR;
  g_signal_emit_by_name(find_element(pipeline, "source").get(), "push-buffer", buffer.get(), &flow);
  CHECK(get_flag(wait_for_message(pipeline), "active"));
  CHECK_EQ(get_end_time(wait_for_message(pipeline)), 600 * ms);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

TEST(sound_event_times_follow_a_seek_its_rate_and_a_timestamp_jump) {
  ElementHarness harness(insert_detector("{}"));
  harness.simulate_seek(10 * second, 2);
  harness.push(make_tones(2, {{1, 2, low_hz}}));
  harness.next_pts = 20 * second;
  harness.push_and_send_eos(make_tones(1, {{0, 1, low_hz}}));
  CHECK_EQ(format_sound_events(harness),
           "+low-tone 11;-low-tone 11 12;+low-tone 20;-low-tone 20 21;");
  const Structures messages = harness.get_messages("sound-event");
  CHECK_EQ(get_time_field(messages[1], "running-time"), 500 * ms);
  CHECK_EQ(get_time_field(messages[1], "running-duration"), 500 * ms);
}

TEST(soundeventdetector_passes_reverse_playback_without_events) {
  ElementHarness harness(insert_detector("{}"));
  harness.simulate_seek(0, -1);
  harness.push_and_send_eos(make_overlapping_tones());
  CHECK(concatenate_samples(harness.pull_buffers()) == make_overlapping_tones());
  CHECK(harness.pull_events(GST_EVENT_CUSTOM_DOWNSTREAM).empty());
}

TEST(min_gap_changes_without_ending_the_open_event) {
  ElementHarness harness(insert_detector("{}"));
  harness.push(make_tones(3, {{1, 3, low_hz}}));
  harness.set_property("soundeventdetector", "min-gap", "3000000000");
  harness.push_and_send_eos(make_tones(5, {{0, 1, low_hz}, {3, 4, low_hz}}));
  CHECK_EQ(format_sound_events(harness), "+low-tone 1;-low-tone 1 7;");
}

TEST(threshold_changes_while_playing) {
  ElementHarness harness(insert_detector("{}"));
  harness.push(make_tones(5, {{1, 2, low_hz}}));
  harness.set_property("soundeventdetector", "threshold", "0.9");
  harness.push_and_send_eos(make_tones(3, {{1, 2, low_hz}}));
  // The first step of a tone has a score of 2/3.
  CHECK_EQ(format_sound_events(harness),
           "+low-tone 1;-low-tone 1 2;+low-tone 6.2;-low-tone 6.2 7;");
}

TEST_EACH(both_tiers_keep_their_metas_and_tags_in_either_order, 2) {
  ElementHarness harness(insert_detector(case_index == 0 ? "{} ! audioclassifier ! audioconvert"
                                                         : "audioclassifier ! {} ! audioconvert"));
  harness.send_event(gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "News", nullptr)));
  harness.push(make_tones(4, {{1, 4, low_hz}, {2, 4, high_hz}}));
  const Buffers buffers = harness.pull_buffers();
  const auto get_event_label = [&](const GstPtr<GstBuffer>& buffer) {
    GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer.get(), "EarmarkEventMeta");
    CHECK(meta != nullptr);
    return gst_structure_get_string(gst_custom_meta_get_structure(meta), "label");
  };
  CHECK_EQ(get_event_label(buffers.front()), "");
  CHECK_EQ(get_event_label(buffers.back()), "low-tone + high-tone");
  CHECK(!get_label(copy_label_meta(buffers.back())).empty());
  const auto get_last_tags = [&] {
    const auto events = harness.pull_events(GST_EVENT_TAG);
    GstTagList* tags = nullptr;
    gst_event_parse_tag(events.back().get(), &tags);
    return std::string(adopt_ref(gst_tag_list_to_string(tags)).get());
  };
  const std::string tags = get_last_tags();
  for (const char* expected_text :
       {"News", "audio-class=", "sound-event=", "low-tone", "high-tone"})
    CHECK_CONTAINS(tags, expected_text);
  harness.simulate_seek(0);
  harness.push(make_silence(0.1));
  CHECK(get_last_tags().find("sound-event") == std::string::npos);
}

TEST(a_later_detector_replaces_the_events_of_an_earlier_one) {
  ElementHarness harness(
      insert_detector("{0} ! {0} labels=low-tone ! audiolabelenc format=audacity"));
  CHECK_EQ(harness.push_and_send_eos(make_overlapping_tones()).pull_bytes(),
           "1.000\t5.000\tlow-tone\n");
}

TEST(a_later_detector_removes_the_tags_of_an_earlier_one) {
  ElementHarness harness(insert_detector("{0} ! {0} labels=low-tone"));
  harness.push_and_send_eos(make_tones(5, {{1, 2, high_hz}}));
  for (const auto& event : harness.pull_events(GST_EVENT_TAG)) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event.get(), &tags);
    CHECK_EQ(gst_tag_list_get_tag_size(tags, "sound-event"), 0);
  }
}

TEST_EACH(audiolabelenc_writes_the_nearest_or_the_selected_tier, 4) {
  ElementHarness harness(insert_detector(
      std::array{"vad ! {} ! audiolabelenc", "{} ! vad ! audiolabelenc tier=events",
                 "{} ! vad ! audiolabelenc", "vad ! {} ! audiolabelenc tier=classes"}[case_index] +
      std::string(" format=audacity")));
  CHECK_EQ(harness.push_and_send_eos(make_tones(3, {{1, 2, high_hz}})).pull_bytes(),
           case_index < 2 ? "1.000\t2.000\thigh-tone\n" : "0.000\t3.000\tnon-speech\n");
}

TEST(audiolabelenc_writes_timed_text_only_during_events) {
  ElementHarness harness(insert_detector("{} ! audiolabelenc"));
  const Buffers cues = harness.push_and_send_eos(make_tones(6, {{1, 2, low_hz}})).pull_buffers();
  // The meta has the event from the buffer that reports its start to the one that reports its end.
  CHECK_NEAR(1.0 * cues.front()->pts / second, 2.4, 0.11);
  CHECK_NEAR(1.0 * (cues.back()->pts + cues.back()->duration) / second, 4.2, 0.11);
  CHECK(gst_buffer_memcmp(cues.front().get(), 0, "low-tone", 8) == 0);
}

TEST_EACH(labelgate_passes_exactly_the_events_and_their_margins, 3) {
  const Signal signal = make_tones(
      12, {{1, 2, low_hz}, {4, 5, high_hz}, {7, 8, low_hz}, {8.6, 9, low_hz}, {11, 12, low_hz}});
  ElementHarness harness(
      insert_detector("{} ! labelgate labels=Low-Tone pre-roll=250000000 post-roll=0"));
  harness.push_and_send_eos(signal, std::array{160, 4001, 200000}[case_index]);
  CHECK_EQ(wait_for_gate_changes(harness), "+0.75;-2;+6.75;-9;+10.75;-12;");
  const auto slice_signal = [&](double start, double end) {
    return Signal(signal.begin() + std::lround(start * rate_hz),
                  signal.begin() + std::lround(end * rate_hz));
  };
  CHECK(
      concatenate_samples(harness.pull_buffers()) ==
      concatenate_signals({slice_signal(0.75, 2), slice_signal(6.75, 9), slice_signal(10.75, 12)}));
}

TEST_EACH(labelgate_opens_on_a_class_and_on_an_event, 2) {
  ElementHarness harness(
      insert_detector(std::array{"{} ! audioclassifier lookahead=2000000000",
                                 "audioclassifier lookahead=2000000000 ! {}"}[case_index] +
                      std::string(" ! labelgate labels=silence,high-tone pre-roll=0 post-roll=0")));
  harness.push_and_send_eos(make_tones(10, {{0, 7, low_hz}, {2, 3, high_hz}}));
  CHECK(wait_for_gate_changes(harness).starts_with("+2;-3;+7"));
}

TEST(labelgate_passes_a_whole_event_across_a_small_backward_timestamp_jump) {
  ElementHarness harness(insert_detector("{} ! labelgate labels=low-tone pre-roll=0 post-roll=0"));
  harness.push(make_tones(4.1, {{4, 4.1, low_hz}}));
  harness.next_pts = 3800 * ms;
  harness.push_and_send_eos(make_tones(5.9, {{0, 2.9, low_hz}}));
  wait_for_event_types(harness);
  CHECK_NEAR(1.0 * concatenate_samples(harness.pull_buffers()).size() / rate_hz, 3, 0.31);
}

TEST(labelgate_warns_when_the_detector_no_longer_has_its_label) {
  ElementHarness harness(insert_detector("{} ! labelgate labels=low-tone"));
  harness.push(make_silence(1));
  CHECK_EQ(harness.get_warning_messages(), "");
  harness.set_property("soundeventdetector", "labels", "high-tone");
  harness.push_and_send_eos(make_silence(1));
  CHECK_CONTAINS(harness.get_warning_messages(), "\"low-tone\", but the labels upstream are");
}

TEST_EACH(vad_drops_progress_events_only_with_squash, 2) {
  ElementHarness harness(
      insert_detector(case_index == 0 ? "{} ! vad mode=drop squash=true" : "{} ! vad mode=drop"));
  const auto events =
      harness.push_and_send_eos(make_silence(5)).pull_events(GST_EVENT_CUSTOM_DOWNSTREAM);
  CHECK_EQ(std::ranges::none_of(events,
                                [](const auto& event) {
                                  return gst_event_has_name(event.get(), "sound-event-progress");
                                }),
           case_index == 0);
}

TEST(a_closed_labelgate_forwards_only_the_first_progress_event) {
  ElementHarness harness(insert_detector("{} ! labelgate labels=low-tone"));
  harness.push_and_send_eos(make_silence(10));
  CHECK_EQ(std::ranges::count(wait_for_event_types(harness), GST_EVENT_CUSTOM_DOWNSTREAM), 1);
}

TEST(labelgate_adds_the_detection_delay_to_its_latency) {
  ElementHarness harness(
      insert_detector("{} ! labelgate labels=low-tone pre-roll=0 max-size-time=2000000000"));
  harness.push(make_silence(1));
  CHECK_NEAR(1.0 * gst_harness_query_latency(harness.get_gst_harness()) / second, 2.5, 0.1);
  CHECK_CONTAINS(harness.get_warning_messages(), "max-size-time is 2 s, but sound events need");
}

TEST_EACH(audioalarm_dates_event_alarms_by_the_audio, 2) {
  ElementHarness harness(
      insert_detector("{} ! audioalarm rules=low-tone:3,high-tone:0,no-high-tone:5"));
  harness.push_and_send_eos(
      make_tones(20, {{1, 2, low_hz}, {6, 6.4, high_hz}, {10, 11, low_hz}, {11.6, 14, low_hz}}),
      std::array{160, 8000}[case_index]);
  CHECK_EQ(format_alarms(harness),
           "+no-high-tone 5;+high-tone 6;-no-high-tone 6;-high-tone 7.9;+no-high-tone 11.4;"
           "+low-tone 13;-low-tone 15.5;");
}

TEST_EACH(audioalarm_mixes_class_rules_and_event_rules, 2) {
  ElementHarness harness(
      insert_detector(std::array{"{} ! vad lookahead=1", "vad lookahead=1 ! {}"}[case_index] +
                      std::string(" ! audioalarm rules=no-speech:1,low-tone:0")));
  harness.push_and_send_eos(make_tones(6, {{3, 6, low_hz}}));
  CHECK_EQ(format_alarms(harness), "+no-speech 1;+low-tone 3;");
}

TEST(audioalarm_counts_a_gap_but_not_a_timestamp_jump_as_the_absence_of_an_event) {
  ElementHarness harness(insert_detector("{} ! audioalarm rules=no-low-tone:5"));
  harness.push(make_silence(3));
  harness.next_pts = 60 * second;
  harness.push(make_silence(1));
  harness.send_event(gst_event_new_gap(61 * second, 10 * second));
  CHECK_EQ(format_alarms(harness), "+no-low-tone 65;");
}

}  // namespace

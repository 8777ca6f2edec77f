// Tests of what players and mixers rely on: starts and ends, the label property, tracks and times.
#include <gst/base/gstadapter.h>

#include "pipeline_helpers.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

constexpr std::array voice_detectors{"vad", "vad mode=drop", "audioclassifier voice-activity=true"};

struct LabellerCase {
  const char* factory_name;
  const char* description;
};

constexpr std::array<LabellerCase, 3> labellers{{
    {"audioclassifier", "audioclassifier lookahead=4000000000"},
    {"vad", "vad lookahead=1"},
    {"audiosegmenter", "audiosegmenter model=default lookahead=1"},
}};

constexpr std::array queueing_pipelines{"audioclassifier lookahead=4000000000", "vad mode=mute",
                                        "audiosegmenter lookahead=1",           "noisereduce",
                                        "sceneswitch programme=music",          "vad ! labelgate"};

std::size_t count_label_metas(const GstPtr<GstBuffer>& buffer) {
  return gst_buffer_get_n_meta(buffer.get(), gst_meta_get_info("EarmarkLabelMeta")->api);
}

void send_time_segment(ElementHarness& harness, GstClockTime base) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.base = base;
  harness.send_event(gst_event_new_segment(&segment));
  harness.next_pts = 0;
}

}  // namespace

TEST_EACH(speech_ends_at_a_gap_eos_flush_or_stop, 4 * voice_detectors.size()) {
  ElementHarness harness(voice_detectors[case_index / 4]);
  harness.push(load_speech(1));
  CHECK_EQ(join_labels(harness.get_messages("vad")), "speech");
  // The gaps are those of `valve drop-mode=transform-to-gap`.
  for (GstClockTime pts = second; case_index % 4 == 0 && pts < 1600 * ms; pts += 20 * ms)
    harness.send_event(gst_event_new_gap(pts, 20 * ms));
  if (case_index % 4 == 1) harness.send_eos();
  if (case_index % 4 == 2) harness.simulate_seek(20 * second);
  if (case_index % 4 == 3)
    gst_element_set_state(harness.get_gst_harness()->element, GST_STATE_READY);
  const Structures changes = harness.get_messages("vad");
  CHECK_EQ(join_labels(changes), "speech non-speech");
  CHECK_EQ(get_time_field(changes.back(), "running-time"), second);
}

TEST_EACH(speech_and_its_segment_end_when_a_live_source_stops_sending, voice_detectors.size()) {
  const auto pipeline = parse_pipeline(
      fmt::format("appsrc name=source is-live=true format=time caps={} ! {} name=x ! fakesink",
                  make_audio_caps(), voice_detectors[case_index]));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const Signal speech = load_speech(1);
  const auto buffer = gst::make_buffer(std::span(speech));
  gst::PtsRange{0, second}.set_buffer_timestamps(buffer.get());
  GstFlowReturn flow = GST_FLOW_ERROR;
  g_signal_emit_by_name(find_element(pipeline, "source").get(), "push-buffer", buffer.get(), &flow);
  std::string text;
  while (!text.ends_with("vad non-speech;")) {
    const auto fields = wait_for_message(pipeline);
    if (!gst_structure_has_name(fields.get(), "audioclassifier"))
      text += fmt::format("{} {};", gst_structure_get_name(fields.get()), get_label(fields));
  }
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  CHECK_EQ(text, "vad speech;audio-segment-start speech;audio-segment speech;vad non-speech;");
}

TEST(queued_audio_leaves_within_the_latency_when_a_live_source_is_muted) {
  ElementHarness harness("vad lookahead=1");
  harness.push(load_speech(2), 160);
  const GstClockTime latency = gst_harness_query_latency(harness.get_gst_harness());
  GstClockTime output_end = 0;
  for (GstClockTime time = 2010 * ms; time < 2500 * ms; time += 10 * ms) {
    harness.send_event(gst_event_new_gap(time - 10 * ms, 10 * ms));
    for (const auto& buffer : harness.pull_buffers()) output_end = buffer->pts + buffer->duration;
    CHECK(output_end + latency + 10 * ms >= std::min(time, 2 * second + latency));
  }
}

TEST_EACH(label_property_and_start_messages_follow_the_segments, labellers.size()) {
  const auto [factory_name, description] = labellers[case_index];
  std::string notified_labels;
  ElementHarness harness(description);
  CHECK_EQ(harness.get_property(factory_name, "label"), "");
  const auto on_notify = +[](GObject* element, GParamSpec*, std::string* labels) {
    char* label = nullptr;
    g_object_get(element, "label", &label, nullptr);
    *labels += fmt::format("{}{}", labels->empty() ? "" : " ", adopt_ref(label).get());
  };
  g_signal_connect(harness.find_element(factory_name).get(), "notify::label", G_CALLBACK(on_notify),
                   &notified_labels);
  harness.push(concatenate_signals({load_speech(6), make_silence(14)}));
  // The last segment has been announced, but has not ended.
  const Structures starts = harness.get_messages("audio-segment-start");
  CHECK_EQ(starts.size(), harness.get_messages("audio-segment").size() + 1);
  harness.send_eos();
  const Structures segments = harness.get_messages("audio-segment");
  CHECK_EQ(join_labels(starts), join_labels(segments));
  CHECK_EQ(notified_labels, join_labels(segments));
  for (std::size_t i = 0; i < starts.size(); ++i)
    CHECK_EQ(get_time_field(starts[i], "timestamp"), get_time_field(segments[i], "timestamp"));
}

TEST(label_property_is_silence_during_a_gap_and_empty_after_a_flush) {
  ElementHarness harness("audioclassifier");
  harness.push(load_speech(2));
  CHECK_EQ(harness.get_property("audioclassifier", "label"), "speech");
  harness.send_event(gst_event_new_gap(harness.next_pts, second));
  CHECK_EQ(harness.get_property("audioclassifier", "label"), "silence");
  harness.simulate_seek(0);
  CHECK_EQ(harness.get_property("audioclassifier", "label"), "");
}

TEST_EACH(toc_has_a_chapter_for_each_segment_in_stream_time, labellers.size()) {
  ElementHarness harness(fmt::format("{} post-toc=true", labellers[case_index].description));
  harness.simulate_seek(100 * second, 2);
  const Structures segments =
      harness.push_and_send_eos(make_four_class_signal()).get_messages("audio-segment");
  CHECK_EQ(harness.get_tocs().size(), 1);
  GList* node = gst_toc_entry_get_sub_entries(
      static_cast<GstTocEntry*>(gst_toc_get_entries(harness.get_tocs()[0].get())->data));
  CHECK_EQ(g_list_length(node), segments.size());
  for (const auto& segment : segments) {
    const auto* chapter = static_cast<GstTocEntry*>(std::exchange(node, node->next)->data);
    gint64 start = 0;
    gint64 stop = 0;
    const char* title = nullptr;
    gst_toc_entry_get_start_stop_times(chapter, &start, &stop);
    gst_tag_list_peek_string_index(gst_toc_entry_get_tags(chapter), GST_TAG_TITLE, 0, &title);
    CHECK_EQ(fmt::format("{} {} {}", title, start, stop),
             fmt::format("{} {} {}", get_label(segment), get_time_field(segment, "stream-time"),
                         get_end_time(segment)));
  }
}

TEST_EACH(each_track_gets_its_own_summary, labellers.size()) {
  ElementHarness harness(labellers[case_index].description);
  harness.push(load_speech(6));
  harness.send_event(gst_event_new_stream_start("second"));
  send_time_segment(harness, 6 * second);
  const Structures summaries =
      harness.push_and_send_eos(make_silence(4)).get_messages("audio-summary");
  CHECK_EQ(summaries.size(), 2);
  CHECK_EQ(get_time_field(summaries[0], "running-time"), 0);
  CHECK_EQ(get_time_field(summaries[0], "duration"), 6 * second);
  CHECK_EQ(get_time_field(summaries[1], "running-time"), 6 * second);
  CHECK_EQ(get_time_field(summaries[1], "duration"), 4 * second);
  CHECK_EQ(gst_value_array_get_size(gst_structure_get_value(summaries[1].get(), "shares")), 1);
}

TEST(summary_of_a_loop_starts_at_its_first_iteration_and_covers_all) {
  ElementHarness harness("vad");
  harness.push(load_speech(2));
  send_time_segment(harness, 2 * second);
  const Structures summaries =
      harness.push_and_send_eos(load_speech(2)).get_messages("audio-summary");
  CHECK_EQ(get_time_field(summaries.at(0), "running-time"), 0);
  CHECK_EQ(get_time_field(summaries.at(0), "duration"), 4 * second);
}

TEST(flush_removes_the_class_from_the_tags_and_keeps_the_others) {
  ElementHarness harness("audioclassifier");
  const auto send_title = [&] {
    harness.send_event(gst_event_new_tag(gst_tag_list_new("title", "One", nullptr)));
  };
  send_title();
  harness.push(load_speech(2));
  harness.pull_events(GST_EVENT_TAG);
  harness.simulate_seek(30 * second);
  send_title();
  const auto events = harness.pull_events(GST_EVENT_TAG);
  CHECK_EQ(events.size(), 2);
  for (const auto& event : events) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event.get(), &tags);
    CHECK_EQ(adopt_ref(gst_tag_list_to_string(tags)).get(), "taglist, title=(string)One;");
  }
}

TEST_EACH(label_file_is_in_running_time_at_any_rate_or_offset, 4) {
  const auto [rate, offset_pad, expected_rows] = std::array{
      std::tuple{2.0, "", "0.000\t1.000\tnon-speech\n1.000\t2.000\tnon-speech\n"},
      std::tuple{0.5, "", "0.000\t4.000\tnon-speech\n4.000\t8.000\tnon-speech\n"},
      std::tuple{1.0, "sink", "0.000\t1.500\tnon-speech\n1.500\t3.500\tnon-speech\n"},
      std::tuple{1.0, "src", "0.000\t1.500\tnon-speech\n1.500\t3.500\tnon-speech\n"}}[case_index];
  ElementHarness harness("vad ! audiolabelenc format=audacity");
  if (const auto pad =
          adopt_ref(gst_element_get_static_pad(harness.find_element("vad").get(), offset_pad)))
    gst_pad_set_offset(pad.get(), -500 * GST_MSECOND);
  harness.simulate_seek(10 * second, rate);
  harness.push(make_silence(2));
  harness.set_property("vad", "channel", "1");  // This ends the first segment.
  CHECK_EQ(harness.push_and_send_eos(make_silence(2)).pull_bytes(), expected_rows);
}

TEST(feature_file_is_in_running_time_at_any_rate_or_offset) {
  ElementHarness harness("auditoryspectrum ! clipfeatures coefficients=1 ! audiofeatureenc");
  gst_pad_set_offset(harness.get_gst_harness()->srcpad, -250 * GST_MSECOND);
  harness.simulate_seek(10 * second, 2);
  CHECK_CONTAINS(harness.push_and_send_eos(make_silence(3), 48000).pull_bytes(),
                 "\n-0.250,0,0,0\n0.250,0,0,0\n0.750,0,0,0\n");
}

TEST_EACH(readers_of_the_label_meta_accept_the_buffer_that_a_resampler_drains, 5) {
  ElementHarness harness(fmt::format(
      "audioclassifier ! audioresample ! audio/x-raw,rate=44100 ! {}",
      std::array{"audiolabelenc", "audiolabelenc format=csv", "sceneswitch", "labelgate mode=duck",
                 "auditoryscope ! video/x-raw,width=160,height=120 ! identity"}[case_index]));
  harness.push_and_send_eos(load_speech(2));
  CHECK(adopt_ref(gst_harness_pull(harness.get_gst_harness())) != nullptr);
}

TEST(joined_buffers_have_only_the_latest_label_meta) {
  const Buffers buffers =
      ElementHarness("audioclassifier")
          .push_and_send_eos(concatenate_signals({load_speech(3), make_silence(4)}))
          .pull_buffers();
  const std::unique_ptr<GstAdapter, decltype(&g_object_unref)> adapter(gst_adapter_new(),
                                                                       g_object_unref);
  for (const auto& buffer : buffers) gst_adapter_push(adapter.get(), gst_buffer_ref(buffer.get()));
  const auto joined_buffer =
      adopt_ref(gst_adapter_take_buffer(adapter.get(), gst_adapter_available(adapter.get())));
  CHECK_EQ(count_label_metas(joined_buffer), 1);
  CHECK_EQ(get_label(copy_label_meta(joined_buffer)), "silence");
}

TEST(lookahead_meta_is_final_and_has_the_scores_of_its_clip) {
  ElementHarness harness("audioclassifier lookahead=4000000000");
  const Buffers buffers = harness.push_and_send_eos(make_four_class_signal()).pull_buffers();
  const Structures decisions = harness.get_messages("audioclassifier");
  for (const auto& buffer : buffers) {
    const auto meta = copy_label_meta(buffer);
    gboolean is_final = FALSE;
    CHECK(gst_structure_get_boolean(meta.get(), "final", &is_final) && is_final);
    CHECK(gst_value_compare(gst_structure_get_value(meta.get(), "scores"),
                            gst_structure_get_value(decisions.at(buffer->pts / (200 * ms)).get(),
                                                    "scores")) == GST_VALUE_EQUAL);
  }
}

TEST_EACH(delayed_audio_keeps_the_label_of_its_own_time, 2 * 2) {
  ElementHarness harness(fmt::format(
      "vad lookahead=1 ! {}", case_index / 2 == 0 ? "noisereduce" : "sceneswitch programme=noise"));
  const Structures segments =
      harness.push_and_send_eos(make_four_class_signal(), case_index % 2 == 0 ? 32 : 1600)
          .get_messages("audio-segment");
  auto segment = segments.begin();
  for (const auto& buffer : harness.pull_buffers()) {
    if (buffer->pts == get_end_time(*segment)) ++segment;
    CHECK(buffer->pts + buffer->duration <= get_end_time(*segment));
    CHECK_EQ(get_label(copy_label_meta(buffer)), get_label(*segment));
  }
  CHECK(segments.size() > 1 && segment + 1 == segments.end());
}

TEST_EACH(audio_level_meta_describes_the_modified_audio, 3) {
  const auto [description, expected_level] = std::array{
      std::pair{"vad mode=mute", 127}, std::pair{"vad ! vad mode=mute", 127},
      std::pair{"vad ! sceneswitch programmes=\"*: volume volume=0.1\"", 60}}[case_index];
  const Buffers buffers = ElementHarness(description)
                              .push_and_send_eos(make_sine(1000, 1, std::sqrt(2) / 100))
                              .pull_buffers();
  CHECK_EQ(gst_buffer_get_audio_level_meta(buffers.at(5).get())->level, expected_level);
}

TEST_EACH(queueing_elements_hold_no_buffer_of_a_limited_pool, queueing_pipelines.size()) {
  constexpr guint frame_count = 32;
  ElementHarness harness(queueing_pipelines[case_index]);
  const std::unique_ptr<GstBufferPool, decltype(&gst_object_unref)> pool(gst_buffer_pool_new(),
                                                                         gst_object_unref);
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, nullptr, frame_count * sizeof(float), 1, 1);
  CHECK(gst_buffer_pool_set_config(pool.get(), config) &&
        gst_buffer_pool_set_active(pool.get(), TRUE));
  GstBufferPoolAcquireParams parameters{};
  parameters.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT;
  for (int i = 0; i < 100; ++i) {
    GstBuffer* buffer = nullptr;
    CHECK(gst_buffer_pool_acquire_buffer(pool.get(), &buffer, &parameters) == GST_FLOW_OK);
    gst_buffer_memset(buffer, 0, 0, frame_count * sizeof(float));
    CHECK(gst_harness_push(harness.get_gst_harness(), buffer) == GST_FLOW_OK);
  }
  gst_buffer_pool_set_active(pool.get(), FALSE);
}

TEST_EACH(queueing_elements_push_all_their_audio_at_a_drain_query, queueing_pipelines.size()) {
  ElementHarness harness(queueing_pipelines[case_index]);
  const Signal speech = load_speech(1);
  harness.push(speech);
  gst_pad_peer_query(harness.get_gst_harness()->srcpad, adopt_ref(gst_query_new_drain()).get());
  CHECK_EQ(concatenate_samples(harness.pull_buffers()).size(), speech.size());
  harness.push_and_send_eos(speech);
  CHECK(adopt_ref(gst_harness_pull(harness.get_gst_harness())) != nullptr);
}

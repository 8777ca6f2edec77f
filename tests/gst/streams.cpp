// Tests of the elements' handling of seeks, loops, gaps, caps changes and latency.
#include "element_harness.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

constexpr std::array labeller_pipelines{"audioclassifier",
                                        "audioclassifier lookahead=3000000000",
                                        "auditoryspectrum ! clipfeatures ! audioclassifier",
                                        "vad",
                                        "vad method=statistical mode=mute",
                                        "audiosegmenter model=default lookahead=1",
                                        "framefeatures ! audiosegmenter"};
constexpr std::array converter_pipelines{
    "framefeatures features=pitch,lsf deltas=2",
    "auditoryspectrum",
    "auditoryspectrum ! clipfeatures",
    "auditoryscope ! video/x-raw,width=160,height=120 ! identity",
    "audioclassifier lookahead=1 ! audiolabelenc",
    "soundeventdetector",
    "vad mode=mute"};

/// Formats `ranges` in milliseconds, after merging adjacent ones.
std::string format_merged_ranges(const std::vector<gst::PtsRange>& ranges) {
  std::vector<gst::PtsRange> merged_ranges;
  for (const gst::PtsRange range : ranges) {
    if (merged_ranges.empty() || merged_ranges.back().end != range.start)
      merged_ranges.push_back(range);
    merged_ranges.back().end = range.end;
  }
  std::string text;
  for (const auto [start, end] : merged_ranges)
    text += fmt::format("[{} {}]", 1.0 * start / ms, 1.0 * end / ms);
  return text;
}

/// Reports the time ranges of a labeller's segments, or of any other element's buffers.
class ElementUnderTest : public ElementHarness {
 public:
  static constexpr int pipeline_count = labeller_pipelines.size() + converter_pipelines.size();

  explicit ElementUnderTest(std::size_t pipeline_index)
      : ElementHarness(pipeline_index < labeller_pipelines.size()
                           ? labeller_pipelines[pipeline_index]
                           : converter_pipelines[pipeline_index - labeller_pipelines.size()]),
        is_labeller_(pipeline_index < labeller_pipelines.size()) {}

  void discard_output() {
    discarded_segment_count_ = get_messages("audio-segment").size();
    pull_buffers();
  }

  /// Returns the segments since discard_output().
  Structures get_segments() {
    Structures segments = get_messages("audio-segment");
    segments.erase(segments.begin(), segments.begin() + discarded_segment_count_);
    return segments;
  }

  std::string get_output_ranges() {
    std::vector<gst::PtsRange> ranges;
    if (is_labeller_) {
      for (const auto& fields : get_segments()) {
        ranges.push_back({get_time_field(fields, "timestamp"), get_end_time(fields)});
      }
    } else {
      for (const auto& buffer : pull_buffers())
        ranges.push_back({buffer->pts, buffer->pts + buffer->duration});
    }
    return format_merged_ranges(ranges);
  }

 private:
  bool is_labeller_;
  std::size_t discarded_segment_count_ = 0;
};

}  // namespace

TEST_EACH(elements_output_only_post_seek_range_after_flushing_seek,
          ElementUnderTest::pipeline_count) {
  ElementUnderTest element(case_index);
  element.push(load_music(1.55));
  element.discard_output();
  element.simulate_seek(60 * second + 5 * ms);
  element.push_and_send_eos(load_speech(2.125));
  CHECK_EQ(element.get_output_ranges(), "[60005 62130]");
}

TEST_EACH(element_output_after_seek_equals_that_of_new_instance, ElementUnderTest::pipeline_count) {
  ElementUnderTest reused_element(case_index);
  reused_element.push(load_music(0.5));
  reused_element.discard_output();
  ElementUnderTest new_element(case_index);
  for (ElementUnderTest* element : {&reused_element, &new_element}) {
    element->simulate_seek(10 * second);
    element->push_and_send_eos(load_speech(2));
  }
  const std::string bytes = reused_element.pull_bytes();
  CHECK(!bytes.empty() && bytes == new_element.pull_bytes());
  if (case_index < std::ssize(labeller_pipelines)) {
    CHECK_EQ(serialise_messages(reused_element.get_segments()),
             serialise_messages(new_element.get_segments()));
  }
}

TEST_EACH(segment_running_time_scales_with_playback_rate, labeller_pipelines.size() - 2) {
  ElementHarness harness(labeller_pipelines[case_index]);
  harness.simulate_seek(10 * second, 2);
  const Structures segments =
      harness.push_and_send_eos(concatenate_signals({load_speech(2), make_silence(2)}))
          .get_messages("audio-segment");
  const GstClockTime start_pts = get_time_field(segments.back(), "timestamp");
  CHECK_NEAR(1.0 * start_pts / second, 12, 0.45);
  CHECK_EQ(get_time_field(segments.back(), "stream-time"), start_pts);
  CHECK_EQ(get_time_field(segments.back(), "running-time"), (start_pts - 10 * second) / 2);
}

TEST_EACH(elements_output_full_range_for_each_iteration_of_segment_loop,
          ElementUnderTest::pipeline_count) {
  ElementUnderTest element(case_index);
  element.push(load_speech(1.25));
  element.send_event(gst_event_new_segment_done(GST_FORMAT_TIME, 1250 * ms));
  GstSegment loop_segment;
  gst_segment_init(&loop_segment, GST_FORMAT_TIME);
  loop_segment.base = 1250 * ms;
  element.send_event(gst_event_new_segment(&loop_segment));
  element.next_pts = 0;
  element.push_and_send_eos(load_speech(1.25));
  CHECK_EQ(element.get_output_ranges(), "[0 1250][0 1250]");
}

TEST_EACH(element_output_stays_contiguous_across_caps_change, ElementUnderTest::pipeline_count) {
  ElementUnderTest element(case_index);
  element.push(load_speech(1.125));
  element.set_caps(make_audio_caps(48000, 2));
  const Signal resampled_speech = resample_signal(load_speech(1.5), rate_hz, 48000);
  element.push_and_send_eos(interleave_channels({resampled_speech, resampled_speech}));
  CHECK_EQ(element.get_output_ranges(), "[0 2625]");
}

TEST_EACH(element_output_excludes_timestamp_jumps_and_gap_events,
          2 * ElementUnderTest::pipeline_count) {
  ElementUnderTest element(case_index / 2);
  element.push(load_speech(1.125));
  if (case_index % 2 == 1) element.send_event(gst_event_new_gap(element.next_pts, 3875 * ms));
  element.next_pts = 5 * second;
  element.push_and_send_eos(load_speech(1));
  CHECK_EQ(element.get_output_ranges(), "[0 1125][5000 6000]");
}

TEST_EACH(elements_derive_missing_timestamps_from_sample_count,
          ElementUnderTest::pipeline_count - 2) {
  ElementUnderTest element(case_index);
  element.simulate_seek(3 * second);
  element.next_pts = GST_CLOCK_TIME_NONE;
  element.push_and_send_eos(load_speech(1.125));
  CHECK_EQ(element.get_output_ranges(), "[3000 4125]");
}

// Upstream would report any other failure as "Internal data stream error".
TEST_EACH(event_that_a_flush_interrupts_gives_flushing_status, ElementUnderTest::pipeline_count) {
  ElementUnderTest element(case_index);
  GstPad* upstream_pad = element.get_gst_harness()->srcpad;
  // The flush reaches the first element's source pad after the event has passed its sink pad.
  const auto sink_pad = adopt_ref(gst_ghost_pad_get_target(GST_GHOST_PAD(upstream_pad->peer)));
  const auto src_pad = adopt_ref(gst_element_get_static_pad(GST_PAD_PARENT(sink_pad.get()), "src"));
  gst_pad_unlink(upstream_pad, upstream_pad->peer);
  gst_ghost_pad_set_target(GST_GHOST_PAD(element.get_gst_harness()->element->sinkpads->data),
                           nullptr);
  gst_pad_link_full(upstream_pad, sink_pad.get(), GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_push_event(src_pad.get(), gst_event_new_flush_start());
  gst_pad_store_sticky_event(upstream_pad,
                             adopt_ref(gst_event_new_tag(gst_tag_list_new_empty())).get());
  CHECK(element.push(load_speech(0.1)) == GST_FLOW_FLUSHING);
}

TEST(audioclassifier_resyncs_after_60_ms_jump_without_splitting_segment) {
  ElementHarness harness("audioclassifier");
  harness.push(load_speech(2));
  harness.next_pts += 60 * ms;
  const Structures segments =
      harness.push_and_send_eos(load_speech(2)).get_messages("audio-segment");
  CHECK_EQ(join_labels(segments), "speech");
  CHECK_EQ(get_end_time(segments[0]), 4060 * ms);
}

TEST(audioclassifier_does_not_split_segment_at_zero_duration_gap_event) {
  ElementHarness harness("audioclassifier");
  harness.push(load_speech(2));
  harness.send_event(gst_event_new_gap(3 * second, 0));
  CHECK_EQ(join_labels(harness.push_and_send_eos(load_speech(2)).get_messages("audio-segment")),
           "speech");
}

TEST_EACH(elements_post_no_segments_and_keep_audio_in_reverse_playback,
          ElementUnderTest::pipeline_count) {
  ElementUnderTest element(case_index);
  element.simulate_seek(0, -1);
  element.push_and_send_eos(load_speech(1));
  CHECK(element.get_messages("audio-segment").empty());
  const bool is_passthrough = case_index < 2 || (case_index > 2 && case_index < 6) ||
                              case_index >= ElementUnderTest::pipeline_count - 2;
  const Buffers buffers = element.pull_buffers();
  CHECK(concatenate_samples(buffers) == (is_passthrough ? load_speech(1) : Signal{}));
  for (const auto& buffer : buffers)
    CHECK(gst_buffer_get_custom_meta(buffer.get(), "EarmarkLabelMeta") == nullptr);
  CHECK(element.pull_events(GST_EVENT_CUSTOM_DOWNSTREAM).empty());
}

TEST_EACH(element_output_delay_does_not_exceed_reported_latency, converter_pipelines.size() + 1) {
  ElementHarness harness(case_index < std::ssize(converter_pipelines)
                             ? converter_pipelines[case_index]
                             : labeller_pipelines[1],
                         make_audio_caps(48000, 2));
  const Signal mono =
      resample_signal(concatenate_signals({load_speech(4), load_music(3)}), rate_hz, 48000);
  const Signal stereo = interleave_channels({mono, mono});
  GstClockTime max_delay = 0;
  for (auto block_begin = stereo.begin(); block_begin != stereo.end(); block_begin += 96) {
    harness.push({block_begin, block_begin + 96});
    for (const auto& buffer : harness.pull_buffers())
      max_delay = std::max(max_delay, harness.next_pts - buffer->pts);
  }
  const GstClockTime latency = gst_harness_query_latency(harness.get_gst_harness());
  CHECK(max_delay > latency / 3);
  CHECK(max_delay <= latency + 2 * ms);
}

TEST(audioclassifier_and_vad_add_no_latency_by_default) {
  ElementHarness harness("audioclassifier ! vad");
  harness.push(load_speech(0.1));
  CHECK_EQ(harness.pull_buffers().size(), 1);
  CHECK_EQ(gst_harness_query_latency(harness.get_gst_harness()), 0);
}

TEST(vad_posts_error_for_buffer_with_partial_frame) {
  ElementHarness harness("vad");
  CHECK(gst_harness_push(harness.get_gst_harness(), gst_buffer_new_memdup("12345", 5)) ==
        GST_FLOW_ERROR);
  CHECK_CONTAINS(harness.get_error_message(), "buffer size is 5 bytes");
}

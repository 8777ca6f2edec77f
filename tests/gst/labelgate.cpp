// Tests of labelgate, on labels and streams whose contents state their own input time.
#include <latch>
#include <random>

#include "pipeline_helpers.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

using LabelFunction = std::function<bool(GstClockTime)>;

constexpr GstClockTime sample_period = second / 8000;

/// Buffers of 20 ms.
std::string make_audio_source(GstClockTime duration, const char* properties = "") {
  return fmt::format(
      "audiotestsrc wave=silence samplesperbuffer=160 num-buffers={} {} ! "
      "audio/x-raw,format=S32LE,rate=8000,channels=1 ! identity name=audio_in ",
      duration / (20 * ms), properties);
}

std::string make_video_source(int frame_count, const char* frame_rate,
                              const char* properties = "") {
  return fmt::format(
      "videotestsrc pattern=black num-buffers={} {} ! "
      "video/x-raw,format=GRAY8,width=16,height=16,framerate={} ! identity name=video_in ",
      frame_count, properties, frame_rate);
}

GstBuffer* make_probed_buffer_writable(GstPadProbeInfo* info) {
  info->data = gst_buffer_make_writable(GST_BUFFER(info->data));
  return GST_BUFFER(info->data);
}

/// Sets each sample at `audio_in` to its own index, and labels each buffer.
PadProbe::Callback make_audio_writer(LabelFunction is_speech) {
  return [is_speech = std::move(is_speech)](GstPadProbeInfo* info) {
    if (!GST_IS_BUFFER(info->data)) return;
    GstBuffer* buffer = make_probed_buffer_writable(info);
    gst_structure_set(
        gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, "EarmarkLabelMeta")),
        "label", G_TYPE_STRING, is_speech(buffer->pts) ? "speech" : "music", nullptr);
    const gst::BufferMap buffer_map(buffer, GST_MAP_WRITE);
    auto index = static_cast<std::int32_t>(buffer->pts / sample_period);
    for (std::int32_t& sample : buffer_map.as_span<std::int32_t>()) sample = index++;
  };
}

/// Writes each frame's timestamp into its first bytes.
void write_frame_time(GstPadProbeInfo* info) {
  if (!GST_IS_BUFFER(info->data)) return;
  GstBuffer* buffer = make_probed_buffer_writable(info);
  gst_buffer_fill(buffer, 0, &buffer->pts, sizeof buffer->pts);
}

/// Runs a gate with audio and video, and records its output.
class GateRun {
 public:
  struct Frame {
    GstClockTime input_time;
    GstClockTime output_time;
    bool is_key_frame;
  };

  GateRun(const std::string& description, LabelFunction is_speech,
          PadProbe::Callback write_frame = write_frame_time)
      : pipeline(parse_pipeline(description + " gate.src ! queue ! fakesink name=audio_out "
                                              "gate.src_0 ! queue ! fakesink name=video_out")),
        audio_writer_(pipeline, "audio_in.src", make_audio_writer(std::move(is_speech))),
        video_writer_(pipeline, "video_in.src", std::move(write_frame)) {}

  /// The input time of the audio that is played at `output_time`, by counting samples.
  GstClockTime get_audio_input_time(GstClockTime output_time) const {
    return samples.at((output_time + sample_period / 2) / sample_period) * sample_period;
  }

  /// The ranges of the input that the audio has, in milliseconds.
  std::string format_audio_ranges() const {
    std::string text;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (i == 0 || samples[i] != samples[i - 1] + 1) text += fmt::format("[{}", samples[i] / 8.0);
      if (i + 1 == samples.size() || samples[i + 1] != samples[i] + 1)
        text += fmt::format(" {}]", (samples[i] + 1) / 8.0);
    }
    return text;
  }

  GstPtr<GstElement> pipeline;
  std::vector<std::int32_t> samples;
  GstClockTime max_audio_timestamp_error = 0;
  std::vector<Frame> frames;

 private:
  static GstClockTime get_running_time(GstPadProbeInfo* info, GstSegment& segment) {
    if (GST_IS_BUFFER(info->data))
      return gst_segment_to_running_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(info->data));
    if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT)
      gst_event_copy_segment(GST_EVENT(info->data), &segment);
    return GST_CLOCK_TIME_NONE;
  }

  void record_audio(GstPadProbeInfo* info) {
    const GstClockTime running_time = get_running_time(info, audio_segment_);
    if (GST_IS_EVENT(info->data)) {
      if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT) samples.clear();
      return;
    }
    max_audio_timestamp_error = std::max<GstClockTime>(
        max_audio_timestamp_error,
        std::abs(GST_CLOCK_DIFF(running_time, samples.size() * sample_period)));
    const gst::BufferMap buffer_map(GST_BUFFER(info->data));
    std::ranges::copy(buffer_map.as_span<const std::int32_t>(), std::back_inserter(samples));
  }

  void record_video(GstPadProbeInfo* info) {
    const GstClockTime running_time = get_running_time(info, video_segment_);
    if (GST_IS_EVENT(info->data)) {
      if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT) frames.clear();
      return;
    }
    Frame& frame = frames.emplace_back(
        Frame{0, running_time, !GST_BUFFER_FLAG_IS_SET(info->data, GST_BUFFER_FLAG_DELTA_UNIT)});
    gst_buffer_extract(GST_BUFFER(info->data), 0, &frame.input_time, sizeof frame.input_time);
  }

  GstSegment audio_segment_{};
  GstSegment video_segment_{};
  PadProbe audio_writer_;
  PadProbe video_writer_;
  PadProbe audio_recorder_{pipeline, "audio_out.sink",
                           std::bind_front(&GateRun::record_audio, this)};
  PadProbe video_recorder_{pipeline, "video_out.sink",
                           std::bind_front(&GateRun::record_video, this)};
};

bool is_in_two_utterances(GstClockTime pts) {
  return (pts >= 2500 * ms && pts < 3 * second) || (pts >= 6500 * ms && pts < 7 * second);
}

/// Makes raw frames look encoded, with a key frame each second.
void write_encoded_frame(GstPadProbeInfo* info) {
  write_frame_time(info);
  if (GST_IS_BUFFER(info->data) && GST_BUFFER_PTS(info->data) % second != 0)
    GST_BUFFER_FLAG_SET(info->data, GST_BUFFER_FLAG_DELTA_UNIT);
  if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) {
    gst_event_unref(GST_EVENT(info->data));
    info->data =
        gst_event_new_caps(adopt_ref(gst_caps_from_string("video/x-vp8,framerate=25/1")).get());
  }
}

void check_frames_match_audio(const GateRun& run) {
  CHECK(!run.frames.empty());
  for (const auto& frame : run.frames)
    CHECK_EQ(run.get_audio_input_time(frame.output_time), frame.input_time);
}

}  // namespace

TEST(labelgate_keeps_the_rolls_and_whole_frames_and_posts_each_change) {
  GateRun run(make_audio_source(10 * second) +
                  "! labelgate name=gate pre-roll=210000000 post-roll=130000000 " +
                  make_video_source(250, "25/1") + "! gate.sink_0",
              is_in_two_utterances);
  const std::string messages = run_until_eos(run.pipeline);
  // 2290 ms is in the frame from 2280 ms, and 3130 ms in that up to 3160 ms.
  CHECK_EQ(run.format_audio_ranges(), "[2280 3160][6280 7160]");
  CHECK_EQ(run.frames.size(), 44);
  check_frames_match_audio(run);
  CHECK_EQ(run.max_audio_timestamp_error, 0);
  CHECK_CONTAINS(
      messages,
      "open=(boolean)false, running-time=(guint64)3160000000, output-running-time="
      "(guint64)880000000;labelgate, open=(boolean)true, running-time=(guint64)6280000000");
}

TEST(labelgate_keeps_audio_and_video_in_sync_over_1000_utterances) {
  constexpr GstClockTime period = 400 * ms;
  constexpr double frame_period = 1001.0 * second / 30000;
  std::mt19937 rng(1);
  std::vector<GstClockTime> durations(1000);
  for (GstClockTime& duration : durations) duration = (1 + rng() % 10) * 20 * ms;
  GateRun run(make_audio_source(1000 * period) +
                  "! labelgate name=gate pre-roll=30000000 post-roll=30000000 " +
                  make_video_source(12000, "30000/1001") + "! gate.sink_0",
              [&](GstClockTime pts) { return pts % period < durations.at(pts / period); });
  run_until_eos(run.pipeline);
  CHECK_EQ(std::ranges::count(run.format_audio_ranges(), '['), 1000);
  // A player that only counts frames and samples stays in sync too. Each cut is rounded to a
  // sample.
  CHECK(run.max_audio_timestamp_error <= 2 * sample_period);
  CHECK_NEAR(run.samples.size() * sample_period, run.frames.size() * frame_period,
             2.0 * sample_period);
  for (std::size_t i = 0; i < run.frames.size(); ++i) {
    const auto& frame = run.frames[i];
    CHECK_NEAR(frame.output_time, i * frame_period, 1.0 * ms);
    CHECK_NEAR(run.get_audio_input_time(frame.output_time + 16 * ms), frame.input_time + 16 * ms,
               5.0 * ms);
  }
}

TEST_EACH(labelgate_resumes_encoded_video_at_the_previous_key_frame_or_else_the_next, 2) {
  const bool is_within_limit = case_index == 0;
  GateRun run(
      make_audio_source(10 * second) +
          fmt::format("! labelgate name=gate pre-roll=0 post-roll=200000000 max-size-time={} ",
                      (is_within_limit ? 30 : 1) * second) +
          make_video_source(250, "25/1") + "! gate.sink_0",
      [](GstClockTime pts) { return pts >= 2800 * ms && is_in_two_utterances(pts % (4 * second)); },
      write_encoded_frame);
  run_until_eos(run.pipeline);
  CHECK_EQ(run.format_audio_ranges(),
           is_within_limit ? "[2000 3200][6000 7200]" : "[2800 3200][6000 7200]");
  CHECK_EQ(run.frames.size(), is_within_limit ? 60 : 35);
  CHECK(run.frames.front().is_key_frame);
  check_frames_match_audio(run);
}

TEST(labelgate_restarts_all_streams_at_zero_after_a_flushing_seek) {
  GateRun run(make_audio_source(1000 * second) + "! labelgate name=gate pre-roll=0 post-roll=0 " +
                  make_video_source(-1, "25/1") + "! gate.sink_0",
              [](GstClockTime pts) { return pts % (2 * second) < second; });
  gst_element_set_state(run.pipeline.get(), GST_STATE_PAUSED);
  CHECK(gst_element_get_state(run.pipeline.get(), nullptr, nullptr, 60 * second) ==
        GST_STATE_CHANGE_SUCCESS);
  CHECK(gst_element_seek(run.pipeline.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                         GST_SEEK_TYPE_SET, 51 * second, GST_SEEK_TYPE_SET, 56 * second));
  run_until_eos(run.pipeline);
  CHECK_EQ(run.format_audio_ranges(), "[52000 53000][54000 55000]");
  CHECK_EQ(run.frames.size(), 50);
  check_frames_match_audio(run);
}

TEST(labelgate_gates_live_streams_and_ends_the_video_when_the_labels_end) {
  GateRun run(make_audio_source(second, "is-live=true") +
                  "! labelgate name=gate pre-roll=0 post-roll=0 " +
                  make_video_source(-1, "25/1", "is-live=true") + "! gate.sink_0",
              [count = 0](GstClockTime) mutable { return count++ / 10 == 2; });
  run_until_eos(run.pipeline);
  CHECK(run.frames.size() == 5 || run.frames.size() == 6);
  CHECK_NEAR(run.samples.size() * sample_period, run.frames.size() * 40 * ms, 1.0 * ms);
  for (const auto& frame : run.frames)
    CHECK_NEAR(run.get_audio_input_time(frame.output_time), frame.input_time, 1.0 * ms);
}

TEST(labelgate_does_not_block_video_when_a_live_microphone_sends_nothing) {
  const auto pipeline = parse_pipeline(
      "appsrc is-live=true format=time ! labelgate name=gate ! fakesink async=false " +
      make_video_source(2000, "25/1") +
      "! tee name=t ! gate.sink_0 gate.src_0 ! fakesink async=false "
      "t. ! queue ! fakesink name=sink async=false");
  const PadProbe probe(pipeline, "sink.sink", [&](GstPadProbeInfo* info) {
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
      gst_element_post_message(pipeline.get(), gst_message_new_eos(nullptr));
  });
  CHECK_EQ(run_until_eos(pipeline), "");
}

TEST(labelgate_queues_a_stream_for_the_lookahead_of_the_labels_behind_one_tee) {
  const auto pipeline = parse_pipeline(
      "audiotestsrc wave=silence num-buffers=500 ! tee name=t ! audioclassifier "
      "lookahead=5000000000 ! labelgate name=gate labels=silence ! fakesink "
      "t. ! gate.sink_0 gate.src_0 ! fakesink name=sink");
  std::size_t byte_count = 0;
  const PadProbe probe(pipeline, "sink.sink", [&](GstPadProbeInfo* info) {
    if (GST_IS_BUFFER(info->data)) byte_count += gst_buffer_get_size(GST_BUFFER(info->data));
  });
  run_until_eos(pipeline);
  CHECK_EQ(byte_count, 500 * 1024 * 2);
}

TEST(labelgate_ducks_other_audio_with_linear_attack_and_release) {
  const auto pipeline = parse_pipeline(
      make_audio_source(5 * second) +
      "! labelgate name=gate mode=duck attenuation=20 pre-roll=100000000 post-roll=200000000 "
      "attack=50000000 release=400000000 ! fakesink name=voice audiotestsrc wave=square freq=0.01 "
      "volume=1 samplesperbuffer=1000 num-buffers=48 ! "
      "audio/x-raw,format=F32LE,rate=8000,channels=1 ! "
      "gate.sink_0 gate.src_0 ! fakesink name=music");
  const PadProbe writer(pipeline, "audio_in.src", make_audio_writer(is_in_two_utterances));
  std::size_t voice_byte_count = 0;
  const PadProbe voice_probe(pipeline, "voice.sink", [&](GstPadProbeInfo* info) {
    if (GST_IS_BUFFER(info->data)) voice_byte_count += gst_buffer_get_size(GST_BUFFER(info->data));
  });
  Buffers buffers;
  const PadProbe music_probe(pipeline, "music.sink", [&](GstPadProbeInfo* info) {
    if (GST_IS_BUFFER(info->data))
      buffers.emplace_back(gst_buffer_copy_deep(GST_BUFFER(info->data)));
  });
  run_until_eos(pipeline);
  CHECK_EQ(voice_byte_count, 5 * 8000 * 4);
  for (std::size_t i = 1; i < buffers.size(); ++i)
    CHECK_EQ(buffers[i]->pts, buffers[i - 1]->pts + buffers[i - 1]->duration);
  const Signal gains = concatenate_samples(buffers);
  CHECK_EQ(gains.size(), 48000);
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const double time = static_cast<double>(i + 1) / 8000;
    const double depth = std::clamp(std::min((time - 2.4) / 0.05, (3.6 - time) / 0.4), 0.0, 1.0);
    CHECK_NEAR(gains[i], 1 - 0.9 * depth, 1e-4);
  }
}

TEST(labelgate_keeps_playing_ducked_audio_when_a_live_microphone_sends_nothing) {
  const auto pipeline = parse_pipeline(
      "appsrc is-live=true format=time ! labelgate name=gate mode=duck ! fakesink async=false "
      "audiotestsrc num-buffers=10 ! gate.sink_0 gate.src_0 ! fakesink name=sink async=false");
  int buffer_count = 0;
  const PadProbe probe(pipeline, "sink.sink", [&](GstPadProbeInfo* info) {
    if (GST_IS_BUFFER(info->data)) ++buffer_count;
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
      gst_element_post_message(pipeline.get(), gst_message_new_eos(nullptr));
  });
  run_until_eos(pipeline);
  CHECK(buffer_count >= 10);
}

TEST(labelgate_continues_after_a_pad_is_released_while_playing) {
  GateRun run(make_audio_source(10 * second) + "! labelgate name=gate pre-roll=0 post-roll=0 " +
                  make_video_source(250, "25/1") + "! gate.sink_0 appsrc format=time ! gate.sink_1",
              is_in_two_utterances);
  gst_element_set_state(run.pipeline.get(), GST_STATE_PLAYING);
  // The gate waits for this pad, since its stream may be video.
  gst_element_release_request_pad(find_element(run.pipeline, "gate").get(),
                                  find_pad(run.pipeline, "gate.sink_1").get());
  CHECK(find_pad(run.pipeline, "gate.src_1") == nullptr);
  run_until_eos(run.pipeline);
  CHECK_EQ(run.format_audio_ranges(), "[2480 3000][6480 7000]");
}

TEST_EACH(labelgate_releases_a_pad_whose_output_is_paused_or_from_its_own_thread, 2) {
  const auto pipeline = parse_pipeline(
      "audiotestsrc num-buffers=50 ! vad ! labelgate name=gate mode=duck ! fakesink "
      "appsrc name=source format=time caps=text/x-raw ! gate.sink_0 gate.src_0 ! fakesink "
      "name=sink");
  const auto release_pad = [&] {
    gst_element_release_request_pad(find_element(pipeline, "gate").get(),
                                    find_pad(pipeline, "gate.sink_0").get());
  };
  std::latch buffer_latch(1);
  const PadProbe probe(pipeline, "sink.sink", [&](GstPadProbeInfo* info) {
    if (!GST_IS_BUFFER(info->data)) return;
    if (case_index == 1) release_pad();
    buffer_latch.count_down();
  });
  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  GstFlowReturn flow = GST_FLOW_ERROR;
  g_signal_emit_by_name(find_element(pipeline, "source").get(), "push-buffer",
                        adopt_ref(gst_buffer_new()).get(), &flow);
  buffer_latch.wait();
  if (case_index == 0) release_pad();
  CHECK(find_pad(pipeline, "gate.src_0") == nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}

TEST_EACH(labelgate_does_not_deadlock_downstream_when_a_stream_starts_after_its_limit, 3) {
  const char* late_audio =
      "audiotestsrc num-buffers=10 timestamp-offset=10000000000 ! audio/x-raw,rate=8000,channels=1";
  const auto [properties, late_source, output] = std::array{
      std::tuple{"", late_audio, "matroskamux"}, std::tuple{"mode=duck", late_audio, "audiomixer"},
      std::tuple{"", "videotestsrc num-buffers=10 timestamp-offset=10000000000",
                 "matroskamux"}}[case_index];
  const auto pipeline = parse_pipeline(fmt::format(
      "{} ! labelgate name=gate max-size-time=2000000000 {} ! {} name=output ! fakesink "
      "{} ! gate.sink_0 gate.src_0 ! {} ! output.",
      make_audio_source(15 * second), properties, output, late_source,
      case_index == 2 ? "jpegenc" : "audioconvert"));
  const PadProbe writer(pipeline, "audio_in.src",
                        make_audio_writer([](GstClockTime) { return true; }));
  CHECK_CONTAINS(run_until_eos(pipeline), "open=(boolean)false, running-time=(guint64)15");
}

TEST(labelgate_passes_the_last_label_event_when_the_stream_ends_closed) {
  ElementHarness harness("vad ! labelgate ! audiolabelenc format=audacity");
  harness.push_and_send_eos(concatenate_signals({load_speech(2), make_silence(3)}));
  while (GST_EVENT_TYPE(adopt_ref(gst_harness_pull_event(harness.get_gst_harness())).get()) !=
         GST_EVENT_EOS) {
  }
  CHECK_CONTAINS(harness.pull_bytes(), "\t5.000\tnon-speech\n");
}

TEST(labelgate_ignores_an_empty_gap_ahead_of_the_audio) {
  ElementHarness harness("vad min-pause=2000000000 ! labelgate");
  harness.push(load_speech(1));
  harness.send_event(gst_event_new_gap(3 * second, 0));
  harness.push(load_speech(3));
  gst_pad_peer_query(harness.get_gst_harness()->srcpad, adopt_ref(gst_query_new_drain()).get());
  CHECK_EQ(concatenate_samples(harness.pull_buffers()).size(), 4 * rate_hz);
}

TEST_EACH(labelgate_posts_its_closing_when_live_labels_stall_or_it_stops, 2) {
  ElementHarness harness("vad ! labelgate");
  harness.push(load_speech(1));
  if (case_index == 1) gst_element_set_state(harness.get_gst_harness()->element, GST_STATE_READY);
  while (harness.get_messages("labelgate").size() < 2) g_usleep(10000);
  CHECK_CONTAINS(serialise_messages(harness.get_messages("labelgate")),
                 "open=(boolean)false, running-time=(guint64)1300000000");
}

TEST_EACH(closed_labelgate_warns_if_a_muxer_after_it_keeps_a_preview_from_playing, 2) {
  const auto pipeline = parse_pipeline(
      fmt::format("audiotestsrc wave=silence is-live={} ! tee name=t ! queue ! fakesink sync=true "
                  "t. ! vad ! labelgate ! audioconvert ! vorbisenc ! oggmux ! fakesink",
                  case_index == 1));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const auto message = adopt_ref(gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()),
                                                            60 * second, GST_MESSAGE_WARNING));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  CHECK(message != nullptr);
  GError* warning = nullptr;
  gst_message_parse_warning(message.get(), &warning, nullptr);
  CHECK_CONTAINS(adopt_ref(warning)->message, "set async=false");
}

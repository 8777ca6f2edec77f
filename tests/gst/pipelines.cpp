// Tests of whole pipelines, with their streaming threads, clocks and state changes.
#include <gst/check/gsttestclock.h>

#include <atomic>
#include <filesystem>
#include <latch>
#include <thread>

#include "pipeline_helpers.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

constexpr std::array branch_pipelines{
    "audioclassifier",
    "audioclassifier lookahead=5000000000",
    "vad",
    "vad mode=drop",
    "vad mode=drop squash=true",
    "auditoryspectrum",
    "auditoryspectrum ! clipfeatures clip-length=3000000000",
    "auditoryspectrum ! clipfeatures ! audioclassifier model=chu2008",
    "audioclassifier ! audiolabelenc",
    "audioclassifier ! audiolabelenc format=textgrid",
    "auditoryspectrum ! clipfeatures clip-length=3000000000 ! audiofeatureenc",
    "audiosegmenter",
    "soundeventdetector",
    "soundeventdetector ! audiolabelenc format=textgrid",
    "framefeatures",
    "noisereduce",
    "audioclassifier model=scenes ! sceneswitch",
    "vad ! labelgate",
    "vad ! labelgate mode=duck",
    "auditoryscope ! video/x-raw,width=160,height=120"};

/// Returns the element messages, and the timestamp and a hash of each buffer at the sink.
std::string run_and_describe_output(const GstPtr<GstElement>& pipeline) {
  std::string buffers;
  const PadProbe probe(pipeline, "sink.sink", [&](GstPadProbeInfo* info) {
    if (!GST_IS_BUFFER(info->data)) return;
    const gst::BufferMap buffer_map(GST_BUFFER(info->data));
    const auto bytes = buffer_map.as_span<const char>();
    buffers += fmt::format("{} {}\n", GST_BUFFER_PTS(info->data),
                           std::hash<std::string_view>{}({bytes.data(), bytes.size()}));
  });
  const std::string messages = run_until_eos(pipeline);
  CHECK(!messages.empty() || !buffers.empty());
  return messages + buffers;
}

/// Returns the timestamp of a buffer, or of a GAP event that has a duration. Otherwise returns
/// GST_CLOCK_TIME_NONE.
GstClockTime get_data_pts(GstPadProbeInfo* info) {
  if (GST_IS_BUFFER(info->data)) return GST_BUFFER_PTS(info->data);
  GstClockTime pts = 0;
  GstClockTime duration = 0;
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_GAP)
    gst_event_parse_gap(GST_EVENT(info->data), &pts, &duration);
  return duration > 0 ? pts : GST_CLOCK_TIME_NONE;
}

/// Returns the minimum latency upstream of the element named `sink`. Fails unless it is live.
GstClockTime query_live_latency(const GstPtr<GstElement>& pipeline) {
  const auto query = adopt_ref(gst_query_new_latency());
  CHECK(gst_pad_peer_query(find_pad(pipeline, "sink.sink").get(), query.get()));
  gboolean is_live = FALSE;
  GstClockTime latency = 0;
  gst_query_parse_latency(query.get(), &is_live, &latency, nullptr);
  CHECK(is_live);
  return latency;
}

std::ptrdiff_t count_open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

TEST_EACH(playback_branch_receives_every_buffer_with_each_element_behind_the_same_tee,
          branch_pipelines.size()) {
  const auto pipeline =
      parse_pipeline(fmt::format("audiotestsrc num-buffers=300 wave=pink-noise ! tee name=t ! "
                                 "queue ! fakesink name=sink t. ! queue ! {} ! fakesink",
                                 branch_pipelines[case_index]));
  int buffer_count = 0;
  const PadProbe probe(pipeline, "sink.sink", [&](GstPadProbeInfo* info) {
    buffer_count += GST_IS_BUFFER(info->data) ? 1 : 0;
  });
  run_until_eos(pipeline);
  CHECK_EQ(buffer_count, 300);
}

// The test clock advances only while the source waits for it, so processing takes no clock time.
TEST_EACH(live_output_arrives_by_its_running_time_plus_the_reported_latency,
          branch_pipelines.size()) {
  constexpr int buffer_count = 700;  // of 10 ms, which exceeds the longest latency
  const std::string branch = branch_pipelines[case_index];
  const auto pipeline =
      parse_pipeline(fmt::format("audiotestsrc is-live=true num-buffers={} samplesperbuffer=160 ! "
                                 "audio/x-raw,rate=16000 ! {} ! fakesink name=sink sync=false",
                                 buffer_count, branch));
  const std::unique_ptr<GstClock, decltype(&gst_object_unref)> clock(gst_test_clock_new(),
                                                                     gst_object_unref);
  gst_pipeline_use_clock(GST_PIPELINE(pipeline.get()), clock.get());
  std::vector<GstClockTimeDiff> delays;  // The segment and the base time are both 0.
  std::atomic<GstClockTime> next_pts = 0;
  const PadProbe probe(pipeline, "sink.sink", [&](GstPadProbeInfo* info) {
    if (const GstClockTime pts = get_data_pts(info); GST_CLOCK_TIME_IS_VALID(pts)) {
      delays.push_back(GST_CLOCK_DIFF(pts, gst_clock_get_time(clock.get())));
      next_pts = pts + 10 * ms;
      next_pts.notify_one();
    }
  });
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  for (int i = 0; i < buffer_count; ++i) {
    gst_test_clock_wait_for_next_pending_id(GST_TEST_CLOCK(clock.get()), nullptr);
    // labelgate pushes from its own thread. Before the clock advances, wait for each buffer that
    // would then be late. The test times out if the gate does not release it.
    if (branch.ends_with("mode=duck") && i > 0) {
      const GstClockTime next_time =
          gst_test_clock_get_next_entry_time(GST_TEST_CLOCK(clock.get()));
      const GstClockTime latency = query_live_latency(pipeline);
      for (GstClockTime pts = next_pts; pts + latency < next_time; pts = next_pts)
        next_pts.wait(pts);
    }
    gst_test_clock_crank(GST_TEST_CLOCK(clock.get()));
  }
  wait_for_eos(pipeline);

  const GstClockTime latency = query_live_latency(pipeline);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  CHECK(gst_clock_get_time(clock.get()) >= (buffer_count - 1) * 10 * ms);
  // Files have no timestamps, and squash=true and labelgate drop all of this input, a sine.
  const bool has_timed_output = !branch.ends_with("textgrid") &&
                                !branch.ends_with("audiofeatureenc") &&
                                !branch.ends_with("squash=true") && !branch.ends_with("labelgate");
  CHECK_EQ(!delays.empty(), has_timed_output);
  for (const GstClockTimeDiff delay : delays) CHECK(delay <= GST_CLOCK_DIFF(0, latency));
}

TEST_EACH(pipeline_reaches_eos_with_each_element_after_live_source, branch_pipelines.size()) {
  // A synchronised sink would wait for the latency of cases 1 and 6, which is several seconds.
  run_until_eos(parse_pipeline(
      fmt::format("audiotestsrc is-live=true num-buffers=8 ! {} ! fakesink sync={}",
                  branch_pipelines[case_index], case_index != 1 && case_index != 6)));
}

TEST_EACH(pipeline_repeats_its_output_and_leaks_no_descriptors_over_100_restarts,
          branch_pipelines.size()) {
  const auto pipeline = parse_pipeline(
      fmt::format("audiotestsrc num-buffers=2 samplesperbuffer=400 ! audio/x-raw,rate=16000 ! {} ! "
                  "fakesink name=sink",
                  branch_pipelines[case_index]));
  const std::string expected_output = run_and_describe_output(pipeline);
  const std::ptrdiff_t descriptor_count = count_open_descriptors();
  for (int iteration = 1; iteration < 100; ++iteration)
    CHECK_EQ(run_and_describe_output(pipeline), expected_output);
  CHECK_EQ(count_open_descriptors(), descriptor_count);
}

TEST(all_pipelines_started_concurrently_give_the_same_output_as_alone) {
  const auto run_branch = [](std::size_t index) {
    return run_and_describe_output(parse_pipeline(fmt::format(
        "audiotestsrc num-buffers=50 ! {} ! fakesink name=sink", branch_pipelines[index])));
  };
  std::latch start_latch(branch_pipelines.size());
  std::array<std::string, branch_pipelines.size()> outputs;
  std::vector<std::jthread> threads(outputs.size());
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([&, index] {
      start_latch.arrive_and_wait();
      outputs[index] = run_branch(index);
    });
  }
  threads.clear();
  for (std::size_t index = 0; index < outputs.size(); ++index)
    CHECK_EQ(outputs[index], run_branch(index));
}

TEST(audioclassifier_fails_ready_state_change_when_model_is_missing) {
  const auto pipeline =
      parse_pipeline("audiotestsrc ! audioclassifier name=classifier model=absent ! fakesink");
  CHECK(gst_element_set_state(pipeline.get(), GST_STATE_READY) == GST_STATE_CHANGE_FAILURE);
  const auto message =
      adopt_ref(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_MESSAGE_ERROR));
  CHECK(message != nullptr);
  CHECK_EQ(GST_MESSAGE_SRC_NAME(message.get()), "classifier");
  GError* error = nullptr;
  gst_message_parse_error(message.get(), &error, nullptr);
  CHECK_CONTAINS(adopt_ref(error)->message, "model absent");
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
}
